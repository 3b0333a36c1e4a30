//! No call that returns at once waits for another stream's work, however much has been dropped.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use hip::{Advice, AllocationMode, EventKind, HipStream, Limit, Location, result, sys};

use crate::support::*;

/// Holds up a stream, and gives in if a call is still waiting for it after a long time.
struct Stall {
    _open_on_drop: mpsc::Sender<()>,
    gave_in: Arc<AtomicBool>,
}

impl Stall {
    fn on(stream: &HipStream) -> Self {
        let ((_open_on_drop, closed), gave_in) = (mpsc::channel(), Arc::<AtomicBool>::default());
        let (flag, (begun, has_begun)) = (gave_in.clone(), mpsc::channel());
        let hold = move || {
            begun.send(()).unwrap();
            let outcome = closed.recv_timeout(Duration::from_secs(40));
            flag.store(outcome == Err(mpsc::RecvTimeoutError::Timeout), SeqCst);
        };
        stream.launch_host_fn(hold).unwrap();
        has_begun.recv().unwrap();
        Self {
            _open_on_drop,
            gave_in,
        }
    }

    #[track_caller]
    fn passes<T>(&self, outcome: hip::Result<T>) -> T {
        assert!(!self.gave_in.load(SeqCst), "it waited for the held stream");
        outcome.unwrap()
    }
}

/// Makes one of each call that returns at once, and drops what they make.
fn make_every_call(stall: &Stall, held: &HipStream) {
    let context = device(0);
    let stream = stall.passes(context.new_stream());
    let highest = *stall.passes(context.stream_priority_range()).start();
    stall.passes(context.new_stream_with_priority(highest));
    stall.passes(context.per_thread_stream());
    stall.passes(held.fork());
    assert!(!stall.passes(held.is_idle()));
    let raw = stall.passes(result::stream::create(sys::hipStreamNonBlocking, 0));
    // SAFETY: the stream is never destroyed.
    drop(stall.passes(unsafe { context.wrap_borrowed_stream(raw) }));

    for kind in [EventKind::Ordering, EventKind::Timing, EventKind::Blocking] {
        let event = stall.passes(context.new_event(kind));
        stall.passes(event.record(held));
        stall.passes(held.record_event(kind));
        assert!(!stall.passes(event.is_complete()));
        drop((event.completion(), held.completion()));
    }

    stall.passes(context.mem_get_info());
    stall.passes(context.get_limit(Limit::StackSize));
    let mut pinned = stall.passes(context.alloc_pinned::<u32>(8));
    stall.passes(pinned.as_mut_slice()).fill(1);
    stall.passes(
        context
            .register_host(vec![0u8; 1 << 16])
            .map_err(Into::into),
    );
    let unified = stall.passes(context.alloc_unified::<u32>(8));
    stall.passes(unified.advise(Advice::PreferredLocation(Location::Host)));
    let mut y = stall.passes(stream.alloc_zeros::<u32>(8));
    let x = stall.passes(stream.clone_htod(&[1u32; 8]));
    stall.passes(stream.alloc_zeros::<u8>(40 << 20));
    stall.passes(stream.memcpy_dtod(&x, &mut y));
    stall.passes(stream.memcpy_htod(&pinned, &mut y));
    stall.passes(stream.memcpy_dtoh(&y, &mut pinned));
    stall.passes(stream.fill(&mut y, 0x0102_0304));

    let module = stall.passes(context.load_module(code()));
    let mixer = stall.passes(module.load_function("mix"));
    stall.passes(module.get_global("total", &stream));
    stall.passes(mixer.occupancy_max_active_blocks_per_multiprocessor(64, 0));
    stall.passes(mix(&stream, &mixer, 0, &x, &mut y));

    let graph = stall.passes(stream.capture(|| {
        let side = stream.fork()?;
        let uploaded = side.clone_htod(&[2u32; 8])?;
        stream.alloc_zeros::<u8>(1)?;
        mix(&stream, &mixer, 0, &uploaded, &mut y)
    }));
    stall.passes(graph.upload());
    stall.passes(graph.launch());
    stall.passes(graph.to_dot());
    let mut builder = stall.passes(stream.graph_builder());
    stall.passes(builder.fill(&mut y, 7, &[]));
    stall.passes(builder.child(&graph, &[]));
    stall.passes(stall.passes(builder.build()).launch());
    stall.passes(stream.launch_host_fn(|| ()));

    stall.passes(context.set_allocation_mode(AllocationMode::Uncached));
    stall.passes(stream.alloc_zeros::<u8>(80 << 20));
    stall.passes(context.set_allocation_mode(AllocationMode::Cached));
}

/// From the second turn on, there is enough to destroy that it is under way.
#[test]
fn no_call_waits_for_a_held_stream() {
    alone(|| {
        let held = new_stream();
        code();
        let stall = Stall::on(&held);
        (0..3).for_each(|_| make_every_call(&stall, &held));
        drop(stall);
        device(0).synchronize().unwrap();
        device(0).check_err().unwrap();
    });
}

/// The janitor passes its barrier while the device is idle, and is then caught inside HIP's destructors.
#[test]
fn no_call_waits_for_a_destructor_that_waits_for_a_held_stream() {
    struct Pause(std::sync::Mutex<(mpsc::Sender<()>, mpsc::Receiver<()>)>);
    impl Drop for Pause {
        fn drop(&mut self) {
            let (reached, go_on) = self.0.get_mut().unwrap();
            reached.send(()).unwrap();
            go_on.recv().unwrap_err();
        }
    }
    alone(|| {
        let (context, held) = (device(0), new_stream());
        let ((reached, has_reached), (go_on, paused)) = (mpsc::channel(), mpsc::channel());
        let (module, large) = (module(&context), context.alloc_pinned::<u8>(64 << 20));
        drop(module.get_global("total", &held).unwrap());
        drop(hip::interop::Retained::new(
            &context,
            Pause((reached, paused).into()),
        ));
        drop((module, large));
        let _wakes_the_janitor = new_stream();
        has_reached.recv().unwrap();
        let stall = Stall::on(&held);
        drop(go_on);
        std::thread::sleep(Duration::from_millis(100));
        make_every_call(&stall, &held);
    });
}

#[test]
fn thousands_of_pinned_buffers_use_the_same_few() {
    alone(|| {
        let ([held, stream], context) = (new_streams(), device(0));
        let mut x = held.alloc_zeros::<u8>(5000).unwrap();
        let stall = Stall::on(&held);
        let mut in_use = HashSet::new();
        for _ in 0..10 {
            let pinned = stall.passes(context.alloc_pinned::<u8>(5000));
            assert!(in_use.insert(pinned.address()), "its work is still queued");
            stall.passes(held.memcpy_htod(&pinned, &mut x));
        }
        let mut addresses = HashSet::new();
        for turn in 0..3000 {
            let mut pinned = stall.passes(context.alloc_pinned::<u8>(4100 + turn));
            let mut bytes = stall.passes(pinned.as_mut_slice());
            assert!(bytes.iter().all(|&byte| byte == 0));
            bytes.fill(1);
            drop(bytes);
            addresses.insert(pinned.address());
        }
        assert!(
            addresses.len() <= 10 && addresses.is_disjoint(&in_use),
            "{addresses:?}"
        );
        stall.passes(stream.synchronize());
    });
}

#[test]
fn thousands_of_streams_use_the_same_few() {
    alone(|| {
        let held = new_stream();
        let stall = Stall::on(&held);
        let stuck = [(); 5].map(|()| stall.passes(held.fork()));
        let stuck = HashSet::from(stuck.map(|stream| stream.hip_stream()));
        let mut handles = HashSet::new();
        for turn in 0..3000 {
            let stream = stall.passes(device(0).new_stream());
            if turn % 100 == 0 {
                let x = stall.passes(stream.clone_htod(&[turn]));
                assert_eq!(stall.passes(stream.clone_dtoh(&x)), [turn]);
            }
            handles.insert(stream.hip_stream());
        }
        assert!(
            handles.len() <= 16 && handles.is_disjoint(&stuck),
            "{handles:?}"
        );
    });
}

/// Futures of one stream's events share a stream of the crate's, but none may end up behind a later one.
#[testkit::needs(amd)]
#[test]
fn a_future_waits_for_no_later_event() {
    alone(|| {
        let stream = new_stream();
        let (first, early) = (Gate::on(&stream), stream.record_event(None).unwrap());
        let flag = device(0).alloc_pinned::<u32>(1).unwrap();
        let wait = hip::sys::hipStreamWaitValueEq;
        // SAFETY: the flag outlives the wait. Unlike a callback, that leaves HIP's thread free to wake futures.
        unsafe {
            let (raw, address) = (stream.hip_stream(), flag.address().as_ptr());
            let status = sys::hipStreamWaitValue32(raw, address, 1, wait, u32::MAX);
            result::check("hipStreamWaitValue32", status).unwrap();
        }
        let late = stream.record_event(None).unwrap();
        stream.record_event(None).unwrap();
        let (later, earlier) = (late.completion(), early.completion());
        drop(first);
        pollster::block_on(earlier).unwrap();
        assert!(!late.is_complete().unwrap());
        // SAFETY: the flag is alive, and the device only reads it.
        unsafe { flag.address().as_ptr::<u32>().write_volatile(1) };
        pollster::block_on(later).unwrap();
    });
}

/// If each capture queued something for every earlier one, HIP's queue would fill and the next call would wait.
#[test]
fn captures_of_a_busy_stream_do_not_wait_for_it() {
    alone(|| {
        let [held] = new_streams();
        let mut x = held.alloc_zeros::<u8>(1).unwrap();
        let stall = Stall::on(&held);
        for _ in 0..200 {
            stall.passes(held.capture(|| held.memset_zeros(&mut x)));
        }
        assert!(!stall.passes(held.is_idle()));
    });
}

#[test]
fn a_thousand_dropped_graphs_hold_up_nothing() {
    alone(|| {
        let [held, stream] = new_streams();
        let mut x = stream.alloc_zeros::<u8>(1).unwrap();
        let stall = Stall::on(&held);
        for _ in 0..1100 {
            stall.passes(stream.capture(|| stream.memset_zeros(&mut x)));
        }
        stall.passes(stream.synchronize());
    });
}
