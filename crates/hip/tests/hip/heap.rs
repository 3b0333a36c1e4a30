//! Counts what Rust's heap is asked for.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

use hip::LaunchConfig;

use crate::support::{device, kernel, new_stream};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.fetch_add(layout.size(), Ordering::Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Ordering::Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

pub(crate) fn live_bytes() -> usize {
    LIVE_BYTES.load(Ordering::Relaxed)
}

pub(crate) fn allocations_in(body: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.get();
    body();
    ALLOCATIONS.get() - before
}

/// Returns a closure that builds and makes a launch with three buffers and a scalar, once warm.
pub(crate) fn warm_launch() -> impl FnMut() {
    let (stream, add) = (new_stream(), kernel(&device(0), "add3"));
    let [a, b, mut sum] = [(); 3].map(|()| stream.alloc_zeros::<u32>(32).unwrap());
    let mut launch = move || {
        let mut launch = stream.launch_builder(&add);
        launch.arg(&32u32).arg(&a).arg(&b).arg(&mut sum);
        // SAFETY: each buffer holds 32 elements, and only `sum` is written.
        unsafe { launch.launch(LaunchConfig::new(1, 32)) }.unwrap();
    };
    launch();
    launch
}

#[test]
fn a_warm_launch_makes_no_heap_allocation() {
    assert_eq!(
        allocations_in(|| drop(std::hint::black_box(Box::new(1)))),
        1
    );
    let mut launch = warm_launch();
    assert_eq!(allocations_in(|| (0..100).for_each(|_| launch())), 0);
}

#[test]
fn submitting_work_makes_no_heap_allocation() {
    let stream = new_stream();
    let (a, mut b) = (
        stream.alloc_zeros::<u8>(1).unwrap(),
        stream.alloc_zeros::<u8>(1).unwrap(),
    );
    let mut submit = || {
        let mut work = stream.work();
        work.read(&a);
        work.write(&mut b);
        work.submit(|_| Ok::<_, hip::Error>(())).unwrap();
    };
    submit();
    assert_eq!(allocations_in(submit), 0);
}
