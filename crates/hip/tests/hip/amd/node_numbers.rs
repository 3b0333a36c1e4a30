//! HIP 7.2 numbers all graphs' nodes from one counter, which it does not lock.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use hip::{HipVersion, result};

use crate::support::*;

#[testkit::needs(amd)]
#[test]
fn threads_take_turns_to_add_nodes_where_hip_needs_that() {
    alone(|| {
        let (inside, most_inside) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let all_capture = Barrier::new(3);
        let capture = || {
            let stream = new_stream();
            let mut x = stream.alloc_zeros::<u32>(20).unwrap();
            let add_node = |index| {
                let mut work = stream.work();
                let word = work.write(&mut x).wrapping_add(index);
                work.submit(|raw| {
                    most_inside.fetch_max(inside.fetch_add(1, SeqCst) + 1, SeqCst);
                    thread::sleep(Duration::from_millis(2));
                    inside.fetch_sub(1, SeqCst);
                    // SAFETY: the word is inside the buffer that the work declares.
                    unsafe { result::memory::set_32_async(word.cast(), 9, 1, raw) }
                })
            };
            let graph = stream.capture(|| {
                all_capture.wait();
                (0..20).try_for_each(add_node)
            });
            graph.unwrap().launch().unwrap();
            assert_eq!(stream.clone_dtoh(&x).unwrap(), [9; 20]);
        };
        thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(capture))));
        let is_faulty =
            (HipVersion::new(7, 2)..HipVersion::new(7, 14)).contains(&hip::version().unwrap());
        assert_eq!(most_inside.into_inner() == 1, is_faulty);
    });
}

/// Such a call cannot take turns, so the graph's numbers are checked instead.
#[testkit::needs(amd)]
#[test]
fn nodes_that_threads_add_in_blocking_calls_all_run() {
    alone(|| {
        let both_inside = Barrier::new(2);
        let capture = || {
            let stream = new_stream();
            let mut x = stream.alloc_zeros::<u32>(20).unwrap();
            let add_node = |index| {
                let mut work = stream.work();
                let word = work.write(&mut x).wrapping_add(index);
                work.submit_blocking(|raw| {
                    both_inside.wait();
                    // SAFETY: the word is inside the buffer that the work declares.
                    unsafe { result::memory::set_32_async(word.cast(), 9, 1, raw) }
                })
            };
            let graph = stream.capture(|| (0..20).try_for_each(add_node));
            graph.unwrap().launch().unwrap();
            assert_eq!(stream.clone_dtoh(&x).unwrap(), [9; 20]);
        };
        thread::scope(|scope| (0..2).for_each(|_| drop(scope.spawn(capture))));
    });
}
