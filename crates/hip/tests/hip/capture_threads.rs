//! What other threads can do during a capture.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::thread;

use hip::{CaptureError, CaptureMode, CaptureStatus, Error, HipStream};

use crate::capture::assert_works;
use crate::support::*;

fn elsewhere<R: Send>(body: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| scope.spawn(body).join().unwrap())
}

#[test]
fn another_thread_allocates_copies_and_reads_earlier_results() {
    alone(|| {
        let (context, stream) = (device(0), new_stream());
        for (seed, mode) in (0..).zip([
            CaptureMode::Global,
            CaptureMode::ThreadLocal,
            CaptureMode::Relaxed,
        ]) {
            let (data, large) = (random_words(seed, 64), random_words(seed, 200_000));
            let (written, mut target) = (
                stream.clone_htod(&data).unwrap(),
                stream.alloc_zeros(64).unwrap(),
            );
            let before = stream.record_event(None).unwrap();
            stream.begin_capture(mode).unwrap();
            stream.memcpy_dtod(&written, &mut target).unwrap();
            elsewhere(|| {
                let other = new_stream();
                assert_eq!(other.clone_dtoh(&written).unwrap(), data);
                assert!(
                    other
                        .clone_dtoh(&other.clone_htod(&large).unwrap())
                        .unwrap()
                        == large
                );
                assert!(before.is_complete().unwrap());
                other.join(&stream).unwrap();
                assert!(!other.is_capturing());
                let mut pinned = context.alloc_pinned(64).unwrap();
                mix(&other, &kernel(&context, "mix"), 0, &written, &mut pinned).unwrap();
                assert_eq!(*pinned.as_slice().unwrap(), data);
                assert_eq!(context.default_stream().clone_dtoh(&written).unwrap(), data);
                assert_works(&other);
                stream.synchronize().unwrap();
                drop((pinned, other));
                context.synchronize().unwrap();
                context.trim().unwrap();
            });
            let graph = stream.end_capture().unwrap();
            assert_eq!(graph.nodes().unwrap().len(), 1);
            graph.launch().unwrap();
            assert_eq!(stream.clone_dtoh(&target).unwrap(), data);
        }
        context.check_err().unwrap();
    });
}

#[test]
fn a_reader_still_waits_for_a_write_that_was_pending_when_the_capture_began() {
    alone(|| {
        let ([stream, reader], _) = warm_streams();
        assert_works(&stream);
        let [mut x, mut copy] = [(); 2].map(|()| stream.alloc_zeros::<u32>(8).unwrap());
        let gate = Gate::on(&stream);
        stream.fill(&mut x, 3).unwrap();
        stream.begin_capture(CaptureMode::Global).unwrap();
        elsewhere(|| {
            reader.memcpy_dtod(&x, &mut copy).unwrap();
            gate.open_late();
            assert_eq!(reader.clone_dtoh(&copy).unwrap(), [3; 8]);
        });
        stream.end_capture().unwrap();
    });
}

#[test]
fn another_threads_work_on_a_captured_stream_is_refused() {
    let [stream, side] = new_streams();
    let mut x = stream.alloc_zeros::<u32>(1).unwrap();
    let graph = stream.capture(|| {
        side.join(&stream)?;
        elsewhere(|| {
            for captured in [&stream, &side] {
                let refusals = [
                    captured.fill(&mut x, 1),
                    captured.memcpy_htod(&[1], &mut x),
                    captured.clone_dtoh(&x).map(drop),
                    captured.alloc_zeros::<u8>(1).map(drop),
                    captured.record_event(None).map(drop),
                    captured.join(&new_stream()),
                ];
                refusals.into_iter().for_each(|refusal| {
                    assert_err!(refusal, Error::Capture(CaptureError::OtherThread))
                });
                assert_eq!(captured.capture_status().unwrap(), CaptureStatus::Active);
            }
            assert_err!(
                stream.end_capture(),
                Error::Capture(CaptureError::OtherThread)
            );
        });
        side.fill(&mut x, 2)
    });
    graph.unwrap().launch().unwrap();
    assert_eq!(stream.clone_dtoh(&x).unwrap(), [2]);
}

#[test]
fn a_capture_that_nobody_can_end_is_ended() {
    alone(|| {
        let stream = new_stream();
        elsewhere(|| stream.begin_capture(CaptureMode::Global).unwrap());
        assert_works(&stream);

        stream.begin_capture(CaptureMode::Global).unwrap();
        drop(stream);
        device(0).synchronize().unwrap();
        hip::interop::without_captures(&device(0), || Ok::<_, hip::Error>(())).unwrap();
        device(0).check_err().unwrap();
    });
}

#[test]
fn captures_race_with_waits_and_allocations_on_other_threads() {
    alone(|| {
        let (context, stream, done) = (device(0), new_stream(), AtomicBool::new(false));
        let shared = stream.clone_htod(&[7u32; 16]).unwrap();
        let repeat = |body: &dyn Fn()| {
            while !done.load(Ordering::SeqCst) {
                body();
                thread::sleep(std::time::Duration::from_micros(200));
            }
        };
        thread::scope(|scope| {
            scope
                .spawn(|| repeat(&|| context.synchronize().and_then(|()| context.trim()).unwrap()));
            scope.spawn(|| repeat(&|| stream.synchronize().unwrap()));
            scope.spawn(|| {
                let other = new_stream();
                repeat(&|| {
                    assert_eq!(
                        other
                            .clone_dtoh(&other.clone_dtod(&shared).unwrap())
                            .unwrap(),
                        [7; 16]
                    )
                });
            });
            let capturer = scope.spawn(|| {
                for _ in 0..60 {
                    stream.begin_capture(CaptureMode::Global).unwrap();
                    let copy = stream.clone_dtod(&shared).unwrap();
                    stream.end_capture().unwrap().launch().unwrap();
                    assert_eq!(stream.clone_dtoh(&copy).unwrap(), [7; 16]);
                }
            });
            let outcome = capturer.join();
            done.store(true, Ordering::SeqCst);
            outcome.unwrap();
        });
        context.check_err().unwrap();
    });
}

#[test]
fn an_exiting_thread_ends_its_capture_whatever_it_called_first() {
    // Freed memory is overwritten, in case HIP's thread-locals go before ours.
    alone_with(&[("MALLOC_PERTURB_", "165")], || {
        let stream = new_stream();
        elsewhere(|| {
            // The outcome depends on the device.
            let _ = stream.context().set_cache_config(Default::default());
            stream.begin_capture(CaptureMode::ThreadLocal).unwrap();
        });
        assert_works(&stream);
    });
}

#[test]
fn unified_memory_is_allocated_or_refused_and_the_capture_goes_on() {
    alone(|| {
        let stream = new_stream();
        let allocate = || match stream.context().alloc_unified::<u8>(1) {
            Ok(buffer) => assert_eq!(*buffer.as_slice().unwrap(), [0]),
            refused => assert_err!(refused, Error::Capture(CaptureError::InProgress)),
        };
        stream.begin_capture(CaptureMode::Global).unwrap();
        allocate();
        elsewhere(allocate);
        stream.end_capture().unwrap();
    });
}

#[test]
fn a_capture_cannot_begin_once_the_thread_has_ended_its_last() {
    struct CaptureOnDrop(Arc<HipStream>, Sender<hip::Result<()>>);
    impl Drop for CaptureOnDrop {
        fn drop(&mut self) {
            let outcome = self.0.begin_capture(CaptureMode::ThreadLocal);
            self.1.send(outcome).unwrap();
        }
    }
    thread_local!(static LAST: OnceCell<CaptureOnDrop> = const { OnceCell::new() });

    alone(|| {
        let (stream, (sender, outcome)) = (new_stream(), channel());
        elsewhere(|| {
            LAST.with(|last| drop(last.set(CaptureOnDrop(stream.clone(), sender))));
            assert_works(&stream);
        });
        assert_err!(
            outcome.recv().unwrap(),
            Error::Capture(CaptureError::NotCapturable(_))
        );
        assert_works(&stream);
    });
}

#[test]
fn a_buffer_can_be_cloned_while_another_thread_captures_its_stream() {
    alone(|| {
        let (stream, data) = (new_stream(), random_words(1, 16));
        let x = stream.clone_htod(&data).unwrap();
        let (graph, copy) = stream.capture_with(|| elsewhere(|| x.try_clone())).unwrap();
        assert_eq!(graph.nodes().unwrap(), []);
        assert_eq!(stream.clone_dtoh(&copy).unwrap(), data);
    });
}
