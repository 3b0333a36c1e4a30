//! Runs the real library. Everything outside `amd` holds for any implementation of its interface.

mod algorithms;
mod amd;
mod cache;
mod capture;
mod case;
mod fusion;
mod numbers;
mod one_call;
mod plans;
mod products;
mod refusals;
mod repeats;
mod streams;

use std::sync::Arc;

use hip::matrix::MatrixLayout;
use hip::{HipContext, HipStream};
use hipblaslt::{HipBlasLT, MatmulProblem};

fn stream() -> Arc<HipStream> {
    HipContext::new(0).unwrap().new_stream().unwrap()
}

fn handle() -> HipBlasLT {
    HipBlasLT::new(stream()).unwrap()
}

/// A handle that gives `f16` to the library's own kernels on every processor.
fn flushing_handle() -> HipBlasLT {
    handle().allow_flushing_subnormals()
}

/// A product of two row-major `n × n` matrices.
fn square(n: usize) -> MatmulProblem<f32> {
    let layout = MatrixLayout::row_major(n, n);
    MatmulProblem::new(layout, layout, layout)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: hipblaslt::Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "no {words:?} in {message:?}");
}
