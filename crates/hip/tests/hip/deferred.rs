//! What has been dropped is destroyed in the background: after its work, and in no caller's way.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Duration;

use hip::interop::Retained;
use hip::sys::{self, hipStreamCaptureMode};
use hip::{CaptureMode, Error, HipContext, result};

use crate::support::*;

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Drops a value that is large enough to be worth destroying at once, and makes a call that notices.
fn drop_large(context: &HipContext, destructor: impl FnMut() + Send + Sync + 'static) {
    drop(Retained::holding(context, OnDrop(destructor), 1 << 30));
    drop(context.alloc_pinned::<u8>(1).unwrap());
}

/// Like [`drop_large`]. The flag tells whether the value has been destroyed.
fn drop_flag(context: &HipContext) -> Arc<AtomicBool> {
    let flag = Arc::new(AtomicBool::new(false));
    let set = flag.clone();
    drop_large(context, move || set.store(true, SeqCst));
    flag
}

fn is_destroyed_only_after(gate: Gate, context: &HipContext) {
    let flag = drop_flag(context);
    thread::sleep(Duration::from_millis(200));
    assert!(!flag.load(SeqCst), "work that may use it is still queued");
    drop(gate);
    eventually("it is destroyed", || flag.load(SeqCst));
    context.check_err().unwrap();
}

#[test]
fn a_value_waits_for_the_work_queued_before_its_drop() {
    alone(|| {
        let stream = new_stream();
        is_destroyed_only_after(Gate::on(&stream), &device(0));
    });
}

#[testkit::needs(two_gpus)]
#[test]
fn a_value_waits_for_a_stream_whose_raw_handle_is_out() {
    alone(|| {
        for context in [device(0), device(1)] {
            let stream = context.new_stream().unwrap();
            assert!(!stream.hip_stream().is_null());
            is_destroyed_only_after(Gate::on(&stream), &context);
        }
    });
}

#[test]
fn a_device_that_is_never_idle_still_gets_rid_of_things() {
    alone(|| {
        let stream = new_stream();
        let mut gate = Gate::on(&stream);
        let flag = drop_flag(&device(0));
        // The next gate is always in place before the last one opens.
        eventually("it is destroyed", || {
            gate = Gate::on(&stream);
            assert!(!stream.is_idle().unwrap());
            flag.load(SeqCst)
        });
    });
}

#[test]
fn trimming_waits_for_a_destructor_that_another_thread_is_running() {
    alone(|| {
        let (context, is_done) = (device(0), Arc::new(AtomicBool::new(false)));
        let ((begun, has_begun), done) = (mpsc::channel(), is_done.clone());
        drop_large(&context, move || {
            begun.send(()).unwrap();
            thread::sleep(Duration::from_millis(300));
            done.store(true, SeqCst);
        });
        has_begun.recv().unwrap();
        thread::scope(|scope| {
            for wait in [HipContext::trim, HipContext::synchronize] {
                let (context, is_done) = (&context, &is_done);
                scope.spawn(move || {
                    wait(context).unwrap();
                    assert!(is_done.load(SeqCst));
                });
            }
        });
    });
}

#[test]
fn threads_that_trim_at_once_all_find_the_memory_free() {
    alone(|| {
        let (context, stream, together) = (device(0), new_stream(), Barrier::new(3));
        for _ in 0..20 {
            drop([1, 2, 3, 4].map(|n| stream.alloc_zeros::<u8>(n << 18).unwrap()));
            thread::scope(|scope| {
                for _ in 0..3 {
                    scope.spawn(|| {
                        together.wait();
                        context.trim().unwrap();
                        assert_eq!(context.memory_stats().reserved_bytes, 0);
                    });
                }
            });
        }
    });
}

#[test]
fn a_destructor_may_trim_and_drop_more() {
    alone(|| {
        let (count, stream) = (Arc::new(AtomicUsize::new(0)), new_stream());
        let counter = count.clone();
        drop_large(&device(0), move || {
            let inner = counter.clone();
            let count_it = OnDrop(move || _ = inner.fetch_add(1, SeqCst));
            stream.synchronize().unwrap();
            device(0).trim().unwrap();
            drop(Retained::new(&device(0), count_it));
            counter.fetch_add(1, SeqCst);
        });
        eventually("both are destroyed", || count.load(SeqCst) == 2);
    });
}

#[test]
fn a_destructor_that_panics_is_reported_and_stops_nothing() {
    alone(|| {
        let context = device(0);
        drop_large(&context, || panic!("in a destructor"));
        let flag = drop_flag(&context);
        eventually("the next is destroyed", || flag.load(SeqCst));
        assert_err!(context.check_err(), Error::CallbackPanicked(text) if text == "in a destructor");
    });
}

/// As when the destructor needs Python's lock, which the synchronising thread holds.
#[test]
fn synchronising_a_stream_does_not_wait_for_ever_for_a_destructor() {
    alone(|| {
        let (stream, held) = (new_stream(), Arc::new(std::sync::Mutex::new(())));
        let (guard, needed) = (held.lock().unwrap(), held.clone());
        drop(Retained::new(
            &device(0),
            OnDrop(move || drop(needed.lock())),
        ));
        (0..100).for_each(|_| stream.synchronize().unwrap());
        drop(guard);
        device(0).synchronize().unwrap();
        assert_eq!(Arc::strong_count(&held), 1);
    });
}

#[test]
fn destruction_in_the_background_spoils_no_global_capture() {
    alone(|| {
        let ([stream, other], mixer) = warm_streams();
        let (x, mut y) = (
            stream.clone_htod(&[1, 2]).unwrap(),
            stream.alloc_zeros::<u32>(2).unwrap(),
        );
        let doomed = (
            other.capture(|| other.memset_zeros(&mut y)).unwrap(),
            device(0).alloc_pinned::<u8>(1 << 16).unwrap(),
            module(&device(0)),
            other,
        );
        stream.begin_capture(CaptureMode::Global).unwrap();
        drop(doomed);
        let flag = drop_flag(&device(0));
        eventually("all is destroyed", || flag.load(SeqCst));
        mix(&stream, &mixer, 0, &x, &mut y).unwrap();
        stream.end_capture().unwrap().launch().unwrap();
        assert_eq!(stream.clone_dtoh(&y).unwrap(), [1, 2]);
        device(0).check_err().unwrap();
    });
}

#[test]
fn destruction_in_the_background_spoils_no_raw_capture() {
    alone(|| {
        let context = device(0);
        context.bind_to_thread().unwrap();
        let foreign = result::stream::create(sys::hipStreamNonBlocking, 0).unwrap();
        // SAFETY: the stream is never destroyed, and no safe call uses it.
        let wrapped = unsafe { context.wrap_borrowed_stream(foreign) }.unwrap();
        for raw in [&wrapped, &new_stream()].map(|stream| {
            std::mem::forget(stream.clone());
            stream.hip_stream()
        }) {
            let mode = hipStreamCaptureMode::hipStreamCaptureModeGlobal;
            // SAFETY: the stream is alive.
            unsafe { result::stream::begin_capture(raw, mode) }.unwrap();
            let flag = drop_flag(&context);
            eventually("it is destroyed", || flag.load(SeqCst));
            // SAFETY: this thread began the capture.
            unsafe { result::stream::end_capture(raw) }.unwrap();
        }
    });
}

#[test]
fn the_process_can_exit_while_things_are_being_destroyed() {
    alone(|| {
        let (context, stream) = (device(0), new_stream());
        let buffers =
            Vec::from_iter((0..500).map(|_| context.alloc_pinned::<u8>(1 << 14).unwrap()));
        let mut x = stream.alloc_zeros::<u8>(1).unwrap();
        let first = drop_flag(&context);
        for buffer in buffers.into_iter().step_by(10) {
            let graph = stream.capture(|| stream.memset_zeros(&mut x)).unwrap();
            graph.launch().unwrap();
            drop((buffer, graph));
        }
        drop_flag(&context);
        eventually("destruction begins", || first.load(SeqCst));
    });
}
