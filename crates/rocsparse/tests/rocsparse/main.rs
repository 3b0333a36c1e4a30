//! AMD's rocSPARSE on a device, against `sprs` on the host.

/// Runs each generic test for every type of value, with both types of index among them.
macro_rules! for_each_type {
    ($($test:ident),* $(,)?) => {$(
        #[test]
        fn $test() {
            let sparse = &crate::handle();
            self::generic::$test::<f32, i32>(sparse);
            self::generic::$test::<f64, i64>(sparse);
            self::generic::$test::<rocsparse::Complex<f32>, i64>(sparse);
            self::generic::$test::<rocsparse::Complex<f64>, i32>(sparse);
        }
    )*};
}

mod conversions;
mod faults;
mod host;
mod matrix_market;
mod operands;
mod pivots;
mod plans;
mod products;
mod refusals;
mod solves;

use std::sync::Mutex;

use hip::interop::lock;
use hip::{AllocationMode, HipContext};
use rocsparse::{BsrMatrix, Ic0, RocSparse, SpgemmPlan, SpmvPlan, SumPlan};

static_assertions::assert_impl_all!(RocSparse: Send, Sync);
static_assertions::assert_impl_all!(rocsparse::Error: Send, Sync);
static_assertions::assert_impl_all!(BsrMatrix<f32>: Send, Sync);
static_assertions::assert_impl_all!(SpmvPlan<f32>: Send, Sync);
static_assertions::assert_impl_all!(SpgemmPlan<f32>: Send, Sync);
static_assertions::assert_impl_all!(SumPlan: Send, Sync);
static_assertions::assert_impl_all!(Ic0<f32>: Send, Sync);

/// A new handle, on a device where each buffer is an allocation of exactly its size.
fn handle() -> RocSparse {
    let _no_capture = lock(&CAPTURES);
    let context = HipContext::new(0).unwrap();
    context
        .set_allocation_mode(AllocationMode::Uncached)
        .unwrap();
    RocSparse::new(context.new_stream().unwrap()).unwrap()
}

/// Held by a test that captures, as no handle can be created meanwhile.
static CAPTURES: Mutex<()> = Mutex::new(());

#[test]
fn the_version_is_one_of_rocsparse() {
    let version = handle().version().unwrap();
    assert!(version.major() >= 3 && version.minor() < 100, "{version}");
}
