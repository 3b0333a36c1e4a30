//! The end of the process, while other threads are inside the libraries.

use std::sync::Arc;

use rocm::hip::matrix::{MatrixView, MatrixViewMut};
use rocm::prelude::*;
use testkit::{exits_cleanly, keep_busy};

use crate::new_stream;

/// Keeps two threads running `step`, each with a stream of its own.
fn on_two_threads<S>(step: impl Fn(Arc<HipStream>) -> rocm::Result<S>)
where
    S: FnMut() -> rocm::Result<()> + Send + 'static,
{
    (0..2).for_each(|_| keep_busy(step(new_stream()).unwrap()));
}

#[test]
fn main_returns_while_threads_run_rocblas() {
    exits_cleanly(&[], || {
        on_two_threads(|stream| {
            let (a, mut c) = (
                stream.alloc_zeros::<f32>(64)?,
                stream.alloc_zeros::<f32>(64)?,
            );
            Ok(move || {
                let a = MatrixView::row_major(&a, 8, 8)?;
                let c = MatrixViewMut::row_major(&mut c, 8, 8)?;
                RocBlas::new(stream.clone())?.matmul_views(1f32, a, a, 0.0, c)?;
                Ok(stream.synchronize()?)
            })
        })
    });
}

#[test]
fn main_returns_while_threads_run_rocsolver() {
    exits_cleanly(&[], || {
        on_two_threads(|stream| {
            let a = stream.clone_htod(&[2.0f32, 1.0, 1.0, 3.0])?;
            let solver = RocSolver::new(stream)?;
            Ok(move || {
                solver.singular_values(MatrixView::row_major(&a, 2, 2)?)?;
                Ok(())
            })
        })
    });
}

#[testkit::needs(hipblaslt)]
#[test]
fn main_returns_while_threads_run_hipblaslt() {
    exits_cleanly(&[], || {
        on_two_threads(|stream| {
            let (a, mut c) = (
                stream.alloc_zeros::<f32>(64)?,
                stream.alloc_zeros::<f32>(64)?,
            );
            Ok(move || {
                let a = MatrixView::row_major(&a, 8, 8)?;
                let c = MatrixViewMut::row_major(&mut c, 8, 8)?;
                HipBlasLT::new(stream.clone())?.matmul_views(1f32, a, a, 0.0, c)?;
                Ok(stream.synchronize()?)
            })
        })
    });
}

#[test]
fn main_returns_while_threads_run_rocrand() {
    exits_cleanly(&[], || {
        on_two_threads(|stream| {
            let mut numbers = stream.alloc_zeros::<f32>(64)?;
            Ok(move || {
                RocRand::new(1, stream.clone())?.fill_with_uniform(&mut numbers)?;
                Ok(stream.synchronize()?)
            })
        })
    });
}

#[test]
fn main_returns_while_threads_run_rocsparse() {
    exits_cleanly(&[], || {
        on_two_threads(|stream| {
            let (x, mut y) = (stream.alloc_zeros::<f32>(1)?, stream.alloc_zeros(1)?);
            Ok(move || {
                let sparse = RocSparse::new(stream.clone())?;
                let a = CsrMatrix::<f32>::from_triplets(&sparse, [1, 1], [(0, 0, 1.0)])?;
                sparse.plan_spmv(&a)?.run(1.0, &a, &x, 0.0, &mut y)?;
                Ok(stream.synchronize()?)
            })
        })
    });
}

#[test]
fn main_returns_while_a_thread_connects_and_runs_rccl() {
    exits_cleanly(&[], || {
        let stream = new_stream();
        let mut numbers = stream.alloc_zeros::<f32>(64).unwrap();
        keep_busy(move || {
            let comm = Comm::from_devices([stream.clone()])?.remove(0);
            comm.all_reduce_in_place(&mut numbers, ReduceOp::Sum)?;
            drop(comm);
            Ok::<_, rocm::Error>(stream.synchronize()?)
        });
    });
}

/// rocFFT's destructors throw if HIP refuses to free a plan's tables.
#[test]
fn main_returns_with_a_live_fft_plan_after_a_device_fault() {
    exits_cleanly(&[], || {
        let stream = new_stream();
        let problem = FftProblem::new([64]);
        std::mem::forget(FftPlan::<f32, _>::real_forward(&problem, stream.clone()).unwrap());

        let source = r#"extern "C" __global__ void trap() { __builtin_trap(); }"#;
        let code = rocm::hiprtc::compile(source, stream.context().target()).unwrap();
        let module = stream.context().load_module(code).unwrap();
        let trap = module.load_function("trap").unwrap();
        // SAFETY: the kernel touches no memory. Nothing waits for it, so it may fault during the exit.
        let launched = unsafe { stream.launch_builder(&trap).launch(LaunchConfig::new(1, 1)) };
        assert!(matches!(
            launched,
            Ok(()) | Err(rocm::hip::Error::DeviceFault { .. })
        ));
    });
}
