//! Host callbacks and futures.

use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::task::{Context, Poll, Wake, Waker};

use hip::{Error, HipContext};

use crate::support::*;

#[test]
fn calls_fail_inside_a_callback() {
    let (stream, (sender, receiver)) = (new_stream(), channel());
    let (inner, mut x, pinned) = (
        stream.clone(),
        stream.alloc_zeros::<u8>(1).unwrap(),
        device(0).alloc_pinned::<u8>(1).unwrap(),
    );
    let event = stream.record_event(None).unwrap();
    let callback = move || {
        let outcomes = [
            HipContext::new(0).map(drop),
            inner.synchronize(),
            inner.alloc_zeros::<u8>(1).map(drop),
            inner.memcpy_htod(&[1], &mut x),
            inner.clone_dtoh(&x).map(drop),
            inner.context().trim(),
            inner.begin_capture(hip::CaptureMode::Relaxed),
            event.synchronize(),
            pinned.as_slice().map(drop),
        ];
        sender.send(outcomes).unwrap();
    };
    stream.launch_host_fn(callback).unwrap();
    for outcome in receiver.recv().unwrap() {
        assert_err!(outcome, Error::InCallback);
    }
}

#[test]
fn a_panic_in_a_callback_is_reported_and_later_work_runs() {
    alone(|| {
        let stream = new_stream();
        stream.launch_host_fn(|| panic!("on purpose")).unwrap();
        assert_eq!(
            stream
                .clone_dtoh(&stream.clone_htod(&[1u8]).unwrap())
                .unwrap(),
            [1]
        );
        assert_err!(device(0).check_err(), Error::CallbackPanicked(message) if message == "on purpose");
        device(0).check_err().unwrap();
    });
}

struct Notify(Sender<()>);

impl Wake for Notify {
    fn wake(self: Arc<Self>) {
        self.0.send(()).unwrap();
    }
}

#[test]
fn futures_are_woken_when_the_work_has_finished() {
    alone(|| {
        let ([stream], _) = warm_streams();
        let mut x = stream.alloc_zeros::<u32>(8).unwrap();
        let gate = Gate::on(&stream);
        let earlier = stream.record_event(None).unwrap();
        stream.fill(&mut x, 1).unwrap();
        let last = stream.record_event(None).unwrap();
        let mut futures = [last.completion(), earlier.completion(), stream.completion()];

        let (sender, woken) = channel();
        let waker = Waker::from(Arc::new(Notify(sender)));
        let mut task = Context::from_waker(&waker);
        for future in &mut futures {
            assert!(pin!(future).poll(&mut task).is_pending());
        }
        assert!(woken.try_recv().is_err());
        drop(gate);
        futures.iter().for_each(|_| woken.recv().unwrap());
        for future in &mut futures {
            assert!(matches!(pin!(future).poll(&mut task), Poll::Ready(Ok(()))));
        }
    });
}

#[test]
fn a_future_may_be_dropped_or_awaited_elsewhere() {
    let stream = new_stream();
    drop(stream.completion());
    let _zeros = stream.alloc_zeros::<u32>(1 << 12).unwrap();
    let event = stream.record_event(None).unwrap();
    let elsewhere = std::thread::spawn(move || pollster::block_on(async { (&*stream).await }));
    elsewhere.join().unwrap().unwrap();
    assert!(event.is_complete().unwrap());
}

#[test]
fn a_handle_that_cannot_be_adopted_there_is_destroyed() {
    use hip::interop::{Handle, Library};

    struct Reports(std::sync::mpsc::Sender<()>);
    // SAFETY: a sender may be used and shared on any thread.
    unsafe impl Library for Reports {
        type Raw = ();
        type State = ();
        type Error = hip::Error;
        const NAME: &str = "a library";
        const ROOM_FOR_KERNELS: usize = 0;

        fn raw(&self) {}

        unsafe fn destroy(&mut self) -> hip::Result<()> {
            self.0.send(()).unwrap();
            Ok(())
        }
    }
    alone(|| {
        let (stream, (sender, destroyed)) = (new_stream(), std::sync::mpsc::channel());
        let own = stream.clone();
        let adopt = move || assert!(Handle::adopt(own, Reports(sender), ()).is_err());
        stream.launch_host_fn(adopt).unwrap();
        stream.context().synchronize().unwrap();
        stream.context().check_err().unwrap();
        assert_eq!(destroyed.try_recv(), Ok(()));
    });
}
