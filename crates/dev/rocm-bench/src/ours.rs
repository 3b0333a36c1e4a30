//! This workspace's safe API, with its defaults.

use std::sync::Arc;

use anyhow::Result;
use hip::matrix::{MatrixLayout, Operation};
use hip::{HipContext, HipFunction, HipGraph, HipSlice, HipStream, Hsaco, LaunchConfig, bf16};
use hipblaslt::{HipBlasLT, MatmulConfig, MatmulOperands, MatmulPlan, MatmulProblem};

use crate::kernel::{self, LEN, Launcher, TEMPORARY_LEN};
use crate::matmul::{Multiplier, Problem};

/// A line about the first device.
pub fn describe_device() -> Result<String> {
    let (context, cores) = (HipContext::new(0)?, std::thread::available_parallelism()?);
    let library = hip::sys::library()?;
    let (name, target, version) = (context.name(), context.target(), library.hip_version());
    Ok(format!(
        "{name} ({target}), {cores} cores, HIP {version} from {}",
        library.path().display()
    ))
}

/// A stream on the first device.
pub fn new_stream() -> Result<Arc<HipStream>> {
    Ok(HipContext::new(0)?.new_stream()?)
}

/// The kernel, for the first device.
pub fn compile() -> Result<Hsaco> {
    Ok(hiprtc::compile(
        kernel::SOURCE,
        HipContext::new(0)?.target(),
    )?)
}

/// A [`Launcher`].
#[derive(Debug)]
pub struct Kernel {
    inputs: Inputs,
    sum: HipSlice<f32>,
}

/// All that a launch needs but its output.
#[derive(Debug)]
pub struct Inputs {
    /// Where the work goes.
    pub stream: Arc<HipStream>,
    function: HipFunction,
    a: HipSlice<f32>,
    b: HipSlice<f32>,
}

impl Inputs {
    /// On a new stream.
    pub fn new() -> Result<Self> {
        let stream = new_stream()?;
        let function = stream
            .context()
            .load_module(compile()?)?
            .load_function("add")?;
        let [a, b] = kernel::inputs().map(|input| stream.clone_htod(&input));
        Ok(Self {
            stream,
            function,
            a: a?,
            b: b?,
        })
    }

    /// Queues the kernel.
    pub fn add_into(&self, sum: &mut HipSlice<f32>) -> Result<()> {
        let len = sum.len().min(LEN as usize) as u32;
        let mut launch = self.stream.launch_builder(&self.function);
        launch.arg(&self.a).arg(&self.b).arg(sum).arg(&len);
        // SAFETY: the kernel touches `len` elements of each buffer.
        Ok(unsafe { launch.launch(LaunchConfig::new(1, LEN)) }?)
    }
}

impl Kernel {
    /// On a new stream.
    pub fn new() -> Result<Self> {
        let inputs = Inputs::new()?;
        Ok(Self {
            sum: inputs.stream.alloc_zeros(LEN as usize)?,
            inputs,
        })
    }

    /// A graph of launches in a row.
    pub fn capture(&mut self, kernels: usize) -> Result<HipGraph> {
        let stream = self.inputs.stream.clone();
        stream.capture(|| (0..kernels).try_for_each(|_| self.launch()))
    }
}

impl Launcher for Kernel {
    fn launch(&mut self) -> Result<()> {
        self.inputs.add_into(&mut self.sum)
    }

    fn allocate_and_free(&mut self) -> Result<()> {
        // SAFETY: it is never read.
        std::hint::black_box(unsafe { self.inputs.stream.alloc::<f32>(TEMPORARY_LEN) }?);
        Ok(())
    }

    fn launch_into_temporary(&mut self) -> Result<()> {
        // SAFETY: it is never read.
        self.inputs
            .add_into(&mut unsafe { self.inputs.stream.alloc(TEMPORARY_LEN) }?)
    }

    fn synchronize(&mut self) -> Result<()> {
        Ok(self.inputs.stream.synchronize()?)
    }

    fn sum(&mut self) -> Result<Vec<f32>> {
        Ok(self.inputs.stream.clone_dtoh(&self.sum)?)
    }
}

/// A [`Multiplier`].
#[derive(Debug)]
pub struct Matmul {
    stream: Arc<HipStream>,
    blas: HipBlasLT,
    config: MatmulConfig,
    plan: Option<MatmulPlan<bf16>>,
    matrices: [HipSlice<bf16>; 3],
}

impl Matmul {
    /// Runs a plan that is made once.
    pub fn planned(problem: &Problem) -> Result<Self> {
        let unplanned = Self::unplanned(problem)?;
        let layout = MatrixLayout::column_major(problem.size, problem.size);
        let plan = unplanned
            .blas
            .plan(&MatmulProblem::new(layout, layout, layout))?;
        Ok(Self {
            plan: Some(plan),
            ..unplanned
        })
    }

    /// Makes the call that the peers have, which looks its plan up each time.
    pub fn unplanned(problem: &Problem) -> Result<Self> {
        let (stream, size) = (new_stream()?, problem.size);
        let config = MatmulConfig {
            transa: Operation::None,
            transb: Operation::None,
            m: size,
            n: size,
            k: size,
            alpha: 1.0,
            beta: 0.0,
            lda: size,
            ldb: size,
            ldc: size,
            stride_a: None,
            stride_b: None,
            stride_c: None,
            batch_size: None,
        };
        let matrices = [
            stream.clone_htod(&problem.a)?,
            stream.clone_htod(&problem.b)?,
            stream.alloc_zeros(problem.a.len())?,
        ];
        Ok(Self {
            // The raw calls that it is compared with flush them too.
            blas: HipBlasLT::new(stream.clone())?.allow_flushing_subnormals(),
            stream,
            config,
            plan: None,
            matrices,
        })
    }
}

impl Multiplier for Matmul {
    fn multiply(&mut self) -> Result<()> {
        let [a, b, c] = &mut self.matrices;
        Ok(match &self.plan {
            Some(plan) => self.blas.run(plan, MatmulOperands::new(a, b, c)),
            None => self.blas.matmul(self.config, a, b, c, None, None),
        }?)
    }

    fn synchronize(&mut self) -> Result<()> {
        Ok(self.stream.synchronize()?)
    }

    fn product(&mut self) -> Result<Vec<bf16>> {
        Ok(self.stream.clone_dtoh(&self.matrices[2])?)
    }
}
