//! Small jobs that use ROCm as a program would, and whose results are known.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use hip::matrix::{MatrixView, MatrixViewMut};
use hip::{HipContext, HipStream, LaunchConfig, f16};
use hipblaslt::HipBlasLT;
use hiprtc::{CompileOptions, Hsaco};
use rocblas::RocBlas;

use super::probe::Answer;
use super::report::Finding;

pub(super) const MEND_COMPILER: &str = "install hipRTC and its compiler (comgr, the device libraries) again, and check that TMPDIR can be written";
pub(super) const MEND_DEVICE: &str = "check that this release of ROCm supports the GPU and the driver, and look for amdgpu's errors in `dmesg`";
pub(super) const MEND_ROCBLAS: &str =
    "install a rocBLAS with kernels for this GPU, or name their folder in ROCBLAS_TENSILE_LIBPATH";
pub(super) const MEND_HIPBLASLT: &str = "install a hipBLASLt with kernels for this GPU, or name their folder in HIPBLASLT_TENSILE_LIBPATH. \
     It supports fewer GPUs than rocBLAS: if you do not use it, leave it out with --only";
const FREE_MEMORY: &str =
    "end the programs that hold the device's memory; `rocm-smi --showpids` lists them";

const KERNEL: &str = r#"
extern "C" __global__ void trial(unsigned n, const float* x, float* y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = 3 * sqrtf(x[i]) + i;
}"#;
const LEN: u16 = 1000;
/// The rows and columns of each matrix.
const SIDE: usize = 16;

/// A cached result would prove nothing of the compiler.
fn build(source: &str, target: &str) -> hiprtc::Result<Hsaco> {
    Ok(CompileOptions::new()
        .cache(None)
        .compile(source, target)?
        .into())
}

pub(super) fn compile(target: &str) -> Answer<String> {
    match build(KERNEL, target) {
        Ok(_) => Ok(format!("hipRTC compiles for {target}")),
        Err(error @ hiprtc::Error::UnsupportedTarget { .. }) => Err(Finding::failed(
            error,
            "install a release of ROCm that supports this GPU",
        )),
        Err(error) => Err(Finding::failed(error, MEND_COMPILER)),
    }
}

pub(super) fn headers(target: &str) -> Answer<String> {
    match build("#include <hip/hip_fp16.h>\n#include <stdint.h>\n", target) {
        Ok(_) => Ok("kernels can include ROCm's and the compiler's headers".into()),
        Err(error) => Err(Finding::warning(
            error,
            "for kernels that include headers, install HIP's development package (hip-dev, hip-devel or libamdhip64-dev)",
        )),
    }
}

pub(super) fn launch(ordinal: usize) -> Answer<String> {
    on_device(ordinal, MEND_DEVICE, |stream| {
        let context = stream.context();
        let module = context.load_module(build(KERNEL, context.target().as_str())?)?;
        let kernel = module.load_function("trial")?;

        let numbers = || (0..LEN).map(f32::from);
        let x = stream.clone_htod(&Vec::from_iter(numbers().map(|i| i * i)))?;
        let (n, mut y) = (u32::from(LEN), stream.alloc_zeros::<f32>(LEN.into())?);
        let mut launch = stream.launch_builder(&kernel);
        launch.arg(&n).arg(&x).arg(&mut y);
        // SAFETY: the kernel reads `n` elements of `x` and writes `n` of `y`, which have that many.
        unsafe { launch.launch(LaunchConfig::for_num_elems(n)) }?;
        compare(&stream.clone_dtoh(&y)?, numbers().map(|i| 4.0 * i))?;
        Ok("a kernel gives the right result".into())
    })
}

pub(super) fn rocblas(ordinal: usize) -> Answer<String> {
    on_device(ordinal, MEND_ROCBLAS, |stream| {
        let blas = RocBlas::new(stream.clone())?;
        product(&stream, |a, b, c| {
            match blas.matmul_views(1.0, a, b, 0.0, c) {
                Err(rocblas::Error::NoKernels {
                    processor, folder, ..
                }) => {
                    bail!(
                        "there are no kernels for {processor} in {}",
                        folder.display()
                    )
                }
                other => Ok(other?),
            }
        })
    })
}

pub(super) fn hipblaslt(ordinal: usize) -> Answer<String> {
    on_device(ordinal, MEND_HIPBLASLT, |stream| {
        let lt = HipBlasLT::new(stream.clone())?;
        product(&stream, |a, b, c| {
            match lt.matmul_views(1.0, a, b, 0.0, c) {
                Err(hipblaslt::Error::NoAlgorithm {
                    processor: target, ..
                }) => {
                    bail!("there are no kernels for {target}, even for a plain product")
                }
                other => Ok(other?),
            }
        })
    })
}

fn on_device(
    ordinal: usize,
    remedy: &str,
    trial: impl FnOnce(Arc<HipStream>) -> Result<String>,
) -> Answer<String> {
    let stream = HipContext::new(ordinal).and_then(|context| context.new_stream());
    stream.map_err(Into::into).and_then(trial).map_err(|error| {
        let remedy = if is_out_of_memory(&error) {
            FREE_MEMORY
        } else {
            remedy
        };
        Finding::failed(error, remedy)
    })
}

fn is_out_of_memory(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(hip::Error::OutOfMemory { .. }))
        || matches!(
            error.downcast_ref(),
            Some(rocblas::Error::OutOfMemory { .. })
        )
        || matches!(
            error.downcast_ref(),
            Some(hipblaslt::Error::OutOfMemory { .. })
        )
}

/// Multiplies in half precision, which both libraries offer on every GPU that they support. The
/// numbers are small integers, so the result is exact.
fn product(
    stream: &Arc<HipStream>,
    multiply: impl FnOnce(
        MatrixView<'_, f16>,
        MatrixView<'_, f16>,
        MatrixViewMut<'_, f16>,
    ) -> Result<()>,
) -> Result<String> {
    let matrix = |period| {
        Vec::from_iter(
            (0..period)
                .cycle()
                .take(SIDE * SIDE)
                .map(<f16 as From<u8>>::from),
        )
    };
    let (left, right) = (matrix(7), matrix(5));
    let (a, b) = (stream.clone_htod(&left)?, stream.clone_htod(&right)?);
    let mut c = stream.alloc_zeros::<f16>(SIDE * SIDE)?;
    multiply(
        MatrixView::row_major(&a, SIDE, SIDE)?,
        MatrixView::row_major(&b, SIDE, SIDE)?,
        MatrixViewMut::row_major(&mut c, SIDE, SIDE)?,
    )?;

    let term = |at: usize, k: usize| {
        left[at / SIDE * SIDE + k].to_f32() * right[k * SIDE + at % SIDE].to_f32()
    };
    let expected = (0..SIDE * SIDE).map(|at| (0..SIDE).map(|k| term(at, k)).sum());
    let computed = Vec::from_iter(stream.clone_dtoh(&c)?.into_iter().map(f16::to_f32));
    compare(&computed, expected)?;
    Ok(format!(
        "a product of matrices on {} is right",
        stream.context().target()
    ))
}

fn compare(computed: &[f32], expected: impl Iterator<Item = f32>) -> Result<()> {
    let right = computed
        .iter()
        .zip(expected)
        .filter(|&(&gpu, cpu)| gpu == cpu)
        .count();
    let len = computed.len();
    ensure!(right == len, "{} of {len} results are wrong", len - right);
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_wrong_result_is_noticed() {
        let error = super::compare(&[1.0, f32::NAN, 0.0], [1.0, 2.0, 3.0].into_iter()).unwrap_err();
        assert_eq!(error.to_string(), "2 of 3 results are wrong");
    }
}
