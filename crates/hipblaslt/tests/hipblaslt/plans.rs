use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use hipblaslt::DataType::F32;
use hipblaslt::{Activation, Algorithm, Error, HipBlasLT, MatmulPlan, MatmulProblem};
use static_assertions::assert_impl_all;

use crate::case::{Case, FAVOURED};
use crate::handle;

assert_impl_all!(HipBlasLT: Send, Sync);
assert_impl_all!(MatmulPlan<f32>: Send, Sync, std::panic::UnwindSafe, std::panic::RefUnwindSafe);
assert_impl_all!(MatmulProblem<f32>: Send, Sync, Copy, Eq, std::hash::Hash);
assert_impl_all!(Algorithm: Send, Sync);
assert_impl_all!(Error: Send, Sync, std::error::Error);

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn allocations(body: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.get();
    body();
    ALLOCATIONS.get() - before
}

pub(crate) fn layer() -> Case {
    Case {
        activation: Some(Activation::Relu),
        ..Case::new(F32, F32, [12, 5, 8], FAVOURED)
    }
    .biased(F32)
}

#[test]
fn each_run_uses_its_own_buffers_even_after_the_plan_and_handle_are_gone() {
    let (lt, case) = (handle(), layer());
    let plan = lt.plan(&case.problem()).unwrap();
    assert_eq!(plan.problem(), case.problem());
    let mut runs: Vec<_> = (0..4).map(|seed| case.data(&lt.stream(), seed)).collect();
    for data in &mut runs {
        data.with(|operands| lt.run(&plan, operands)).unwrap();
    }
    drop((plan, lt));
    runs.iter().for_each(|data| data.verify());
}

#[test]
fn running_a_plan_or_a_cached_problem_allocates_nothing() {
    let (lt, case) = (handle(), layer());
    let problem = case.problem();
    let mut plan = None;
    assert_ne!(allocations(|| plan = lt.plan(&problem).ok()), 0);
    let plan = plan.unwrap();
    let mut runs = [1, 2].map(|seed| case.data(&lt.stream(), seed));
    runs[0]
        .with(|operands| lt.run_cached(&problem, operands))
        .unwrap();

    let count = allocations(|| {
        for index in 0..20 {
            runs[index % 2]
                .with(|operands| lt.run(&plan, operands))
                .unwrap();
            runs[index % 2]
                .with(|operands| lt.run_cached(&problem, operands))
                .unwrap();
        }
    });
    assert_eq!(count, 0);
}
