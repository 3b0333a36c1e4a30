//! Work on several streams sees what it would on one.

use std::sync::Arc;
use std::thread;

use hip::{DevicePtr, DevicePtrMut, EventKind, result, sys};

use crate::support::*;

#[test]
fn a_writer_waits_for_every_reader() {
    // Whichever reader is held up, the writer must not pass it.
    alone(|| {
        let ([writer, readers @ ..], _) = warm_streams::<4>();
        for slow in &readers {
            let data = random_words(1, 64);
            let mut x = writer.clone_htod(&data).unwrap();
            let mut copies = readers
                .each_ref()
                .map(|reader| reader.alloc_zeros::<u32>(64).unwrap());
            let gate = Gate::on(slow);
            for (reader, copy) in readers.iter().zip(&mut copies) {
                reader.memcpy_dtod(&x, copy).unwrap();
            }
            writer.fill(&mut x, 7).unwrap();
            gate.open_late();
            for copy in &copies {
                assert_eq!(writer.clone_dtoh(copy).unwrap(), data);
            }
            assert_eq!(slow.clone_dtoh(&x).unwrap(), [7; 64]);
        }
    });
}

#[test]
fn every_reader_waits_for_the_writer() {
    alone(|| {
        let ([writer, readers @ ..], _) = warm_streams::<3>();
        let mut x = writer.alloc_zeros::<u32>(64).unwrap();
        let mut copies = readers
            .each_ref()
            .map(|reader| reader.alloc_zeros::<u32>(64).unwrap());
        let gate = Gate::on(&writer);
        writer.fill(&mut x, 7).unwrap();
        for (reader, copy) in readers.iter().zip(&mut copies) {
            reader.memcpy_dtod(&x, copy).unwrap();
        }
        gate.open_late();
        for (reader, copy) in readers.iter().zip(&copies) {
            assert_eq!(reader.clone_dtoh(copy).unwrap(), [7; 64]);
        }
    });
}

#[test]
fn a_reader_does_not_wait_for_a_callback_queued_after_the_write() {
    alone(|| {
        let ([writer, reader], _) = warm_streams();
        let data = random_words(2, 64);
        let x = writer.clone_htod(&data).unwrap();
        let _gate = Gate::on(&writer);
        assert_eq!(reader.clone_dtoh(&x).unwrap(), data);
        assert!(!writer.is_idle().unwrap());
    });
}

#[test]
fn a_reader_does_not_wait_for_a_callback_that_the_writer_joined_later() {
    alone(|| {
        let ([writer, reader, blocked], _) = warm_streams();
        let x = writer.clone_htod(&[3u32; 8]).unwrap();
        let _gate = Gate::on(&blocked);
        writer.join(&blocked).unwrap();
        assert_eq!(reader.clone_dtoh(&x).unwrap(), [3; 8]);
        assert!(!writer.is_idle().unwrap());
    });
}

#[test]
fn readers_do_not_wait_for_each_other() {
    alone(|| {
        let ([first, second], _) = warm_streams();
        let x = first.clone_htod(&[3u32; 8]).unwrap();
        let mut copy = first.alloc_zeros::<u32>(8).unwrap();
        let _gate = Gate::on(&first);
        first.memcpy_dtod(&x, &mut copy).unwrap();
        assert_eq!(second.clone_dtoh(&x).unwrap(), [3; 8]);
    });
}

#[test]
fn join_and_wait_order_work_that_shares_no_buffer() {
    alone(|| {
        let ([blocked, joined, waiting, early], _) = warm_streams();
        let before = blocked.record_event(None).unwrap();
        let gate = Gate::on(&blocked);
        let after = blocked.record_event(EventKind::Blocking).unwrap();
        joined.join(&blocked).unwrap();
        waiting.wait(&after).unwrap();
        early.wait(&before).unwrap();
        let ends = [&joined, &waiting].map(|stream| stream.record_event(None).unwrap());
        early.synchronize().unwrap();
        thread::sleep(std::time::Duration::from_millis(50));
        assert!(
            ends.iter()
                .chain([&after])
                .all(|event| !event.is_complete().unwrap())
        );
        drop(gate);
        ends.iter().for_each(|event| event.synchronize().unwrap());
        assert!(after.is_complete().unwrap());
    });
}

#[test]
fn raw_work_counts_until_its_guard_ends_or_its_use_is_recorded() {
    alone(|| {
        let ([raw, other], _) = warm_streams();
        let mut x = raw.alloc_zeros::<u32>(8).unwrap();
        let set = |address: hip::DeviceAddress, value| {
            // SAFETY: the buffer holds eight words, and outlives the work.
            unsafe { result::memory::set_32_async(address.as_ptr(), value, 8, raw.hip_stream()) }
                .unwrap();
        };

        let (address, guard) = x.device_ptr_mut(&raw).unwrap();
        // This leaves an event that covers the guard's start, but not the work.
        let gate = Gate::on(&raw);
        set(address, 1);
        drop(guard);
        let copy = other.clone_dtod(&x).unwrap();
        gate.open_late();
        assert_eq!(other.clone_dtoh(&copy).unwrap(), [1; 8]);

        let gate = Gate::on(&raw);
        set(address, 2);
        x.record_use_mut(&raw).unwrap();
        let copy = other.clone_dtod(&x).unwrap();
        gate.open_late();
        assert_eq!(other.clone_dtoh(&copy).unwrap(), [2; 8]);
        assert_eq!(x.device_ptr(&other).unwrap().0, address);
    });
}

#[test]
fn a_per_thread_stream_keeps_its_meaning_on_another_thread() {
    alone(|| {
        let context = device(0);
        let (ours, mixer) = (
            context.per_thread_stream().unwrap(),
            kernel(&context, "mix"),
        );
        warm(&ours, &mixer);
        let mut x = ours.alloc_zeros::<u32>(8).unwrap();
        let gate = Gate::on(&ours);
        ours.fill(&mut x, 1).unwrap();
        let theirs = thread::scope(|scope| {
            let elsewhere = scope.spawn(|| {
                assert!(!ours.is_idle().unwrap());
                ours.fill(&mut x.slice_mut(4..), 2).unwrap();
                gate.open_late();
                context.per_thread_stream().unwrap()
            });
            elsewhere.join().unwrap()
        });
        assert_ne!(ours, theirs);
        assert_eq!(theirs.clone_dtoh(&x).unwrap(), [1, 1, 1, 1, 2, 2, 2, 2]);
    });
}

#[test]
fn the_default_stream_is_ordered_with_the_others() {
    let (default, other) = (device(0).default_stream(), new_stream());
    let (mixer, data) = (kernel(&device(0), "mix"), random_words(3, 4096));
    let (x, mut y, mut expected) = (
        other.clone_htod(&data).unwrap(),
        default.alloc_zeros(4096).unwrap(),
        vec![0; 4096],
    );
    for (salt, stream) in (0..8).zip([&default, &other].into_iter().cycle()) {
        mix(stream, &mixer, salt, &x, &mut y).unwrap();
        mix_on_host(salt, &data, &mut expected);
    }
    assert_eq!(default.clone_dtoh(&y).unwrap(), expected);
}

#[test]
fn a_borrowed_stream_may_be_destroyed_while_its_work_is_still_awaited() {
    alone(|| {
        let (([blocked, reader], mixer), context) = (warm_streams(), device(0));
        let raw = result::stream::create(sys::hipStreamNonBlocking, 0).unwrap();
        // SAFETY: the stream is destroyed after the last reference is dropped.
        let wrap = || unsafe { context.wrap_borrowed_stream(raw) }.unwrap();
        let borrowed = wrap();
        assert!(Arc::ptr_eq(&borrowed, &wrap()));
        warm(&borrowed, &mixer);

        let mut x = reader.alloc_zeros::<u32>(8).unwrap();
        let gate = Gate::on(&blocked);
        borrowed.join(&blocked).unwrap();
        borrowed.fill(&mut x, 9).unwrap();
        drop(borrowed);
        let copy = reader.clone_dtod(&x).unwrap();
        gate.open_late();
        // SAFETY: nothing refers to it any more.
        unsafe { result::stream::destroy(raw) }.unwrap();
        assert_eq!(reader.clone_dtoh(&copy).unwrap(), [9; 8]);
        blocked.fill(&mut x, 1).unwrap();
        context.synchronize().unwrap();
        context.check_err().unwrap();
    });
}

#[test]
fn work_on_globals_is_ordered_with_the_modules_kernels() {
    alone(|| {
        let ([launcher, editor], _) = warm_streams();
        let module = module(&device(0));
        let count = module.load_function("count").unwrap();
        let (args, one) = (
            launcher.launch_builder(&count),
            hip::LaunchConfig::new(1, 1),
        );
        // SAFETY: the kernel touches only its globals.
        let launch = || unsafe { args.launch(one) }.unwrap();
        launch();
        let mut seen = editor.alloc_zeros::<u8>(4).unwrap();
        drop(module.get_global("step", &editor).unwrap());

        // Launched before anyone holds `total`.
        let gate = Gate::on(&launcher);
        launch();
        let total = module.get_global("total", &editor).unwrap();
        editor.memcpy_dtod(&total, &mut seen).unwrap();
        gate.open_late();
        assert_eq!(editor.clone_dtoh(&seen).unwrap(), 7u32.to_ne_bytes());

        let mut step = module.get_global("step", &editor).unwrap();
        let gate = Gate::on(&editor);
        editor
            .memcpy_htod(&100u32.to_ne_bytes(), &mut step)
            .unwrap();
        launch();
        gate.open_late();
        assert_eq!(editor.clone_dtoh(&total).unwrap(), 107u32.to_ne_bytes());
        assert_err!(
            module.get_global("total", &editor),
            hip::Error::GlobalInUse(_)
        );
    });
}

#[test]
fn blocking_work_leaves_its_stream_usable_and_holds_back_conflicts() {
    let [stream, other] = new_streams();
    let mut x = stream.alloc_zeros::<u32>(8).unwrap();
    let (mut left, right) = x.split_at_mut(4);
    let mut work = stream.work();
    let words = work.write(&mut left);
    let read = thread::scope(|scope| {
        let reader = work.submit_blocking(|raw| {
            scope
                .spawn(|| stream.alloc_zeros::<u8>(1).map(drop))
                .join()
                .unwrap()?;
            // The other half of the same allocation.
            let reader = scope.spawn(|| other.clone_dtoh(&right));
            thread::sleep(std::time::Duration::from_millis(50));
            assert!(!reader.is_finished());
            assert_err!(stream.synchronize(), hip::Error::InSubmit);
            // SAFETY: the view holds four words.
            unsafe { result::memory::set_32_async(words.cast(), 5, 4, raw) }.map(|()| reader)
        });
        reader.unwrap().join().unwrap()
    });
    assert_eq!(read.unwrap(), [0; 4]);
    assert_eq!(other.clone_dtoh(&x).unwrap(), [5, 5, 5, 5, 0, 0, 0, 0]);
}

#[test]
fn work_submitted_together_must_not_conflict_across_streams() {
    let [first, second] = new_streams();
    let mut x = first.alloc_zeros::<u32>(2).unwrap();
    for (stream, fits) in [(&first, true), (&second, false)] {
        let (mut a, mut b) = (first.work(), stream.work());
        let (left, right) = x.split_at_mut(1);
        a.write_view(left);
        b.write_view(right);
        assert_eq!(
            hip::interop::Work::submit_all([a, b], || Ok::<_, hip::Error>(())).is_ok(),
            fits
        );
    }
}

#[test]
fn every_use_in_a_long_run_on_one_stream_is_seen_by_the_next_stream() {
    // Each stream's early uses have finished, so only its last one can hold the other back.
    alone(|| {
        let ([first, second], mixer) = warm_streams();
        let data = random_words(7, 64);
        let [mut x, mut y] = [(); 2].map(|()| first.clone_htod(&data).unwrap());
        let mut expected = data.clone();
        for (salt, [busy, other]) in (0..).zip([[&first, &second], [&second, &first]]) {
            for _ in 0..3 {
                mix(busy, &mixer, salt, &x, &mut y).unwrap();
                mix_on_host(salt, &data, &mut expected);
            }
            for last_is_overwritten in [false, true] {
                mix(busy, &mixer, salt, &x, &mut y).unwrap();
                busy.synchronize().unwrap();
                let gate = Gate::on(busy);
                mix(busy, &mixer, salt, &x, &mut y).unwrap();
                (0..2).for_each(|_| mix_on_host(salt, &data, &mut expected));
                let mut copy = other.alloc_zeros(64).unwrap();
                if last_is_overwritten {
                    other.fill(&mut x, 0).unwrap();
                }
                other.memcpy_dtod(&y, &mut copy).unwrap();
                gate.open_late();
                assert_eq!(other.clone_dtoh(&copy).unwrap(), expected);
                other.memcpy_htod(&data, &mut x).unwrap();
                other.synchronize().unwrap();
            }
        }
    });
}

#[test]
fn work_that_two_threads_race_to_queue_on_one_buffer_takes_turns() {
    const TURNS: u32 = 1500;
    let source = r#"extern "C" __global__ void bump(unsigned *x) { *x += 1; }"#;
    let context = device(0);
    let code = hiprtc::compile(source, context.target()).unwrap();
    let bump = context.load_module(code).unwrap().load_function("bump");
    let (bump, streams) = (bump.unwrap(), new_streams::<2>());
    let counter = streams[0].alloc_zeros::<u8>(4).unwrap();
    let launch = |raw, mut address: *mut u8| {
        let mut arguments = [(&raw mut address).cast()];
        let (kernel, one) = (bump.hip_function(), hip::LaunchConfig::new(1, 1));
        // SAFETY: the kernel touches one word, which the work has declared.
        unsafe { result::module::launch(kernel, one, raw, arguments.as_mut_ptr()) }
    };
    thread::scope(|scope| {
        for stream in &streams {
            scope.spawn(|| {
                for _ in 0..TURNS {
                    let mut work = stream.work();
                    let address = work.write_workspace(&counter);
                    work.submit(|raw| launch(raw, address)).unwrap();
                }
            });
        }
    });
    let total = streams[0].clone_dtoh(&counter).unwrap();
    assert_eq!(total, (2 * TURNS).to_le_bytes());
}
