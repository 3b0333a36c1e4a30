//! Runs AMD's rocBLAS through the safe API, on a GPU or on the simulator.

#[macro_use]
mod suite;

mod capture;
mod dense;
mod extremes;
mod far;
mod handle;
mod infinities;
mod install;
mod instinct;
mod level1;
mod level2;
mod level3;
mod long;
mod number;
mod operand;
mod products;
mod refusals;
mod trial;
mod views;

use std::sync::Arc;

use hip::{AllocationMode, HipContext, HipStream};
use rocblas::{GemmConfig, Operation, RocBlas};

/// A new stream and handle. Buffers have their exact size, so the simulator sees every overrun.
fn setup() -> (Arc<HipStream>, RocBlas) {
    let context = HipContext::new(0).unwrap();
    context
        .set_allocation_mode(AllocationMode::Uncached)
        .unwrap();
    let stream = context.new_stream().unwrap();
    (stream.clone(), new_handle(&stream))
}

/// Tries again while other tests are capturing.
fn new_handle(stream: &Arc<HipStream>) -> RocBlas {
    loop {
        match RocBlas::new(stream.clone()) {
            Err(rocblas::Error::Hip(hip::Error::Capture(hip::CaptureError::InProgress))) => {}
            other => return other.unwrap(),
        }
    }
}

/// `C ← A·B` for unpadded matrices of order `n`.
fn square(n: usize) -> GemmConfig<f32> {
    let (transa, transb) = (Operation::None, Operation::None);
    GemmConfig {
        transa,
        transb,
        m: n,
        n,
        k: n,
        alpha: 1.0,
        lda: n,
        ldb: n,
        beta: 0.0,
        ldc: n,
    }
}
