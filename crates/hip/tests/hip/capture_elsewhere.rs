//! Work that a capturing thread gives to another stream of the device.

use std::num::NonZero;
use std::sync::Arc;

use hip::interop::Retained;
use hip::{BulkTransfer, CaptureError, CaptureMode, Error, HipStream, result, sys};

use crate::support::*;

#[test]
fn it_is_in_the_graph_and_does_not_run_before() {
    alone(|| {
        let ([stream, second, third], mixer) = warm_streams();
        let (addend, mut expected) = (random_words(1, 64), vec![0; 64]);
        let [mut x, mut y] = [(); 2].map(|()| stream.alloc_zeros::<u32>(64).unwrap());
        let (graph, uploaded) = stream
            .capture_with(|| {
                assert!(second.is_capturing());
                let uploaded = third.clone_htod(&addend)?;
                mix(&second, &mixer, 1, &x, &mut y)?;
                mix(&stream, &mixer, 2, &uploaded, &mut y)?;
                mix(&second, &mixer, 3, &x, &mut y)?;
                Ok::<_, Error>(uploaded)
            })
            .unwrap();
        assert!(!second.is_capturing());
        assert_eq!(second.clone_dtoh(&y).unwrap(), expected);
        assert_err!(
            third.clone_dtoh(&uploaded),
            Error::Capture(CaptureError::NotLaunchedYet)
        );

        for seed in 2..5 {
            let input = random_words(seed, 64);
            third.memcpy_htod(&input, &mut x).unwrap();
            graph.launch().unwrap();
            for (salt, src) in [(1, &input), (2, &addend), (3, &input)] {
                mix_on_host(salt, src, &mut expected);
            }
            assert_eq!(second.clone_dtoh(&y).unwrap(), expected);
        }
    });
}

#[test]
fn what_a_graph_cannot_hold_is_refused_and_the_capture_goes_on() {
    alone(|| {
        let (context, [stream, other]) = (device(0), new_streams());
        let raw = result::stream::create(sys::hipStreamNonBlocking, 0).unwrap();
        // SAFETY: the stream is never destroyed.
        let borrowed = unsafe { context.wrap_borrowed_stream(raw) }.unwrap();
        let mut x = stream.clone_htod(&[1u32; 4]).unwrap();
        let earlier = other.capture(|| other.fill(&mut x, 3)).unwrap();
        let mut bulk = BulkTransfer::new(other.clone());
        let raw_event = other.record_event(None).unwrap();
        assert!(!raw_event.hip_event().is_null());

        let graph = stream.capture(|| {
            let outcomes = [
                other.clone_dtoh(&x).map(drop),
                other.launch_host_fn(|| ()),
                earlier.launch(),
                other.wait(&raw_event),
                bulk.memcpy_htod(&[4; 4], &mut x),
                context.default_stream().fill(&mut x, 5),
                context.default_stream().clone_htod(&[6]).map(drop),
                borrowed.fill(&mut x, 7),
            ];
            for outcome in outcomes {
                assert_err!(outcome, Error::Capture(CaptureError::NotCapturable(_)));
            }
            borrowed.join(&stream)?;
            borrowed.fill(&mut x, 2)
        });
        assert_eq!(other.clone_dtoh(&x).unwrap(), [1; 4]);
        graph.unwrap().launch().unwrap();
        assert_eq!(other.clone_dtoh(&x).unwrap(), [2; 4]);
    });
}

#[test]
fn what_it_was_told_to_wait_for_holds_up_the_graph() {
    alone(|| {
        let ([stream, other, slow], _) = warm_streams();
        let mut x = stream.clone_htod(&[1u32; 4]).unwrap();
        stream.synchronize().unwrap();
        let (gate, late) = (Gate::on(&slow), slow.record_event(None).unwrap());
        let graph = stream.capture(|| {
            other.wait(&late)?;
            other.fill(&mut x, 2)
        });
        graph.unwrap().launch().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(300));
        assert!(!stream.is_idle().unwrap());
        drop(gate);
        assert_eq!(stream.clone_dtoh(&x).unwrap(), [2; 4]);
    });
}

#[test]
fn a_second_capture_does_not_lose_it_to_the_first() {
    alone(|| {
        let [outer, inner, shared] = new_streams();
        let mut x = outer.clone_htod(&[1u32; 4]).unwrap();
        let graph = outer.capture(|| {
            shared.fill(&mut x, 2)?;
            assert_err!(
                inner.capture(|| shared.fill(&mut x, 3)),
                Error::Capture(CaptureError::AlreadyCapturing)
            );
            Ok::<_, Error>(())
        });
        graph.unwrap().launch().unwrap();
        assert_eq!(outer.clone_dtoh(&x).unwrap(), [2; 4]);
    });
}

/// The rest of the upload would be recorded, and the new buffer left with its last owner's data.
#[test]
fn a_transfer_fails_if_its_callback_begins_a_capture() {
    alone(|| {
        let [stream, other] = new_streams();
        let mut transfer = BulkTransfer::new(stream)
            .threads(NonZero::<usize>::MIN)
            .chunk_bytes(NonZero::new(64).unwrap())
            .on_progress(move |_| drop(other.begin_capture(CaptureMode::Relaxed)));
        assert_err!(
            transfer.clone_htod(&[1u8; 256]),
            Error::Capture(CaptureError::NotCapturable(_))
        );
    });
}

/// Such a destructor can run between an allocation that trims and the work that initialises it.
#[test]
fn a_deferred_destructor_cannot_begin_a_capture() {
    struct Captures(Arc<HipStream>);
    impl Drop for Captures {
        fn drop(&mut self) {
            let begun = self.0.begin_capture(CaptureMode::Relaxed);
            self.0.context().record_err(begun);
        }
    }
    alone(|| {
        let (context, [stream, other]) = (device(0), new_streams());
        drop(Retained::holding(
            &context,
            Captures(other.clone()),
            1 << 30,
        ));
        let zeros = stream.alloc_zeros::<u8>(4).unwrap();
        context.trim().unwrap();
        assert_err!(
            context.check_err(),
            Error::Capture(CaptureError::NotCapturable(_))
        );
        assert_eq!(stream.clone_dtoh(&zeros).unwrap(), [0; 4]);
    });
}

#[test]
fn a_subscriber_cannot_begin_a_capture_between_an_allocation_and_its_fill() {
    use tracing::span::{Attributes, Id, Record};

    struct BeginsACapture(std::sync::Arc<hip::HipStream>);
    impl tracing::Subscriber for BeginsACapture {
        fn event(&self, _: &tracing::Event<'_>) {
            let begun = self.0.begin_capture(hip::CaptureMode::Relaxed);
            eprintln!("refused: {}", begun.is_err());
        }
        fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
            true
        }
        fn new_span(&self, _: &Attributes<'_>) -> Id {
            Id::from_u64(1)
        }
        fn record(&self, _: &Id, _: &Record<'_>) {}
        fn record_follows_from(&self, _: &Id, _: &Id) {}
        fn enter(&self, _: &Id) {}
        fn exit(&self, _: &Id) {}
    }
    let outcome = testkit::isolated(&[], || {
        let stream = new_stream();
        let _subscribed = tracing::subscriber::set_default(BeginsACapture(stream.clone()));
        let zeros = stream.alloc_zeros::<u8>(2).unwrap();
        assert_eq!(stream.clone_dtoh(&zeros).unwrap(), [0; 2]);
    });
    outcome.assert_success().assert_stderr("refused: true");
}
