//! Large copies of ordinary memory. `amd/copy_routes.rs` shows that each route is the one taken.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use hip::{CaptureError, CaptureMode, Error, HipStream};

use crate::support::*;

/// Enough for every thread of a small machine to use a chunk twice.
pub(crate) const LARGE: usize = 11 * MIB + 5;
pub(crate) const STAGED: (&str, &str) = ("ROCM_RS_LARGE_COPIES", "staged");
pub(crate) const RUNTIME: (&str, &str) = ("ROCM_RS_LARGE_COPIES", "runtime");
pub(crate) const MEASURED: (&str, &str) = ("ROCM_RS_LARGE_COPIES", "");

/// Random bytes that repeat with an odd period, so that no two chunks are alike.
pub(crate) fn pattern(seed: u64, len: usize) -> Vec<u8> {
    let period = &bytemuck::pod_collect_to_vec(&random_words(seed, 2502))[..10_007];
    let mut bytes = period.repeat(len.div_ceil(period.len()));
    bytes.truncate(len);
    bytes
}

#[track_caller]
pub(crate) fn round_trip(stream: &HipStream, data: &[u8]) {
    assert!(
        stream
            .clone_dtoh(&stream.clone_htod(data).unwrap())
            .unwrap()
            == data
    );
}

/// Each copy is checked against one through pinned memory, which takes neither route.
fn arrives_whole_and_nothing_beyond_it(lengths: &[usize]) {
    let stream = new_stream();
    for &len in lengths {
        let data = pattern(len as u64, len + 1);
        let framed = [&[0; 3][..], &data[1..], &[0; 5]].concat();
        let mut device = stream.alloc_zeros(framed.len()).unwrap();
        let mut pinned = stream.context().alloc_pinned(framed.len()).unwrap();
        stream
            .memcpy_htod(&data[1..], &mut device.slice_mut(3..))
            .unwrap();
        stream.memcpy_dtoh(&device, &mut pinned).unwrap();
        assert!(*pinned.as_slice().unwrap() == framed, "{len} up");

        let (part, mut host) = (device.slice(3..3 + len), vec![0; framed.len()]);
        stream.memcpy_dtoh(&part, &mut host[3..]).unwrap();
        assert!(host == framed, "{len} down");
        assert!(stream.clone_dtoh(&part).unwrap() == data[1..], "{len} new");
    }
}

const AROUND_CHUNKS: [usize; 5] = [4 * MIB - 1, 4 * MIB, 4 * MIB + 1, 6 * MIB - 1, LARGE];

#[test]
fn the_staged_route_copies_every_byte_and_no_other() {
    alone_with(&[STAGED], || {
        arrives_whole_and_nothing_beyond_it(&AROUND_CHUNKS)
    });
}

#[test]
fn the_runtimes_route_copies_every_byte_and_no_other() {
    alone_with(&[RUNTIME], || {
        arrives_whole_and_nothing_beyond_it(&AROUND_CHUNKS)
    });
}

#[test]
fn a_copy_in_several_parts_copies_every_byte_and_no_other() {
    alone_with(&[MEASURED], || {
        arrives_whole_and_nothing_beyond_it(&[513 * MIB + 1])
    });
}

#[test]
fn it_is_ordered_with_other_streams_and_done_with_the_slice() {
    alone_with(&[STAGED], || {
        let ([ours, other], _) = warm_streams();
        let mut data = pattern(1, LARGE);
        let mut device = ours.clone_htod(&data).unwrap();
        let mut before = other.alloc_zeros(LARGE).unwrap();

        let gate = Gate::on(&other);
        other.memcpy_dtod(&device, &mut before).unwrap();
        thread::spawn(|| gate.open_late());
        data.copy_from_slice(&pattern(2, LARGE));
        ours.memcpy_htod(&data, &mut device).unwrap();
        data.fill(0);
        assert!(other.clone_dtoh(&device).unwrap() == pattern(2, LARGE));

        let gate = Gate::on(&other);
        other.memcpy_dtod(&before, &mut device).unwrap();
        thread::spawn(|| gate.open_late());
        assert!(ours.clone_dtoh(&device).unwrap() == pattern(1, LARGE));
    });
}

#[test]
fn it_waits_for_no_other_stream_nor_for_that_streams_copies() {
    alone_with(&[STAGED], || {
        let ([ours, held], _) = warm_streams();
        let data = pattern(1, LARGE);
        let [mut x, mut y] = [&ours, &held].map(|stream| stream.clone_htod(&data).unwrap());
        // Pinning must not be the moment at which these are destroyed.
        let dropped = [(); 40].map(|()| device(0).alloc_pinned::<u8>(1).unwrap());
        let gate = Gate::on(&held);
        drop(dropped);
        thread::scope(|scope| {
            scope.spawn(|| held.memcpy_htod(&data, &mut y).unwrap());
            for seed in 2..5 {
                ours.memcpy_htod(&pattern(seed, LARGE), &mut x).unwrap();
                assert!(ours.clone_dtoh(&x).unwrap() == pattern(seed, LARGE));
            }
            drop(gate);
        });
    });
}

#[test]
fn more_threads_than_there_are_chunks_for_copy_at_once_while_another_trims() {
    alone_with(&[STAGED], || {
        let streams = new_streams::<3>();
        thread::scope(|scope| {
            for (seed, stream) in (0..16).zip(streams.iter().cycle()) {
                scope.spawn(move || round_trip(stream, &pattern(seed, 5 * MIB)));
            }
            (0..4).for_each(|_| device(0).trim().unwrap());
        });
    });
}

/// A graph writes its buffers without borrowing them.
#[test]
fn no_write_comes_between_two_chunks() {
    alone_with(&[STAGED], || {
        let [ours, other] = new_streams();
        let sources = [1, 2].map(|seed| pattern(seed, LARGE));
        let mut device = ours.clone_htod(&sources[0]).unwrap();
        let graphs = sources.each_ref().map(|source| {
            let source = other.clone_htod(source).unwrap();
            other
                .capture(|| other.memcpy_dtod(&source, &mut device))
                .unwrap()
        });
        let is_done = AtomicBool::new(false);
        let are_whole = thread::scope(|scope| {
            scope.spawn(|| {
                for graph in graphs.iter().cycle().take_while(|_| !is_done.load(Relaxed)) {
                    graph.launch().unwrap();
                    other.synchronize().unwrap();
                }
            });
            let is_whole = |_| {
                ours.clone_dtoh(&device)
                    .is_ok_and(|all| sources.contains(&all))
            };
            let are_whole = (0..10).all(is_whole);
            is_done.store(true, Relaxed);
            are_whole
        });
        assert!(are_whole);
    });
}

#[test]
fn a_graph_keeps_its_own_copy_and_another_threads_capture_is_not_disturbed() {
    alone_with(&[STAGED], || {
        let [ours, other] = new_streams();
        let mut device = ours.alloc_zeros(LARGE).unwrap();
        ours.begin_capture(CaptureMode::Global).unwrap();
        ours.memcpy_htod(&pattern(1, LARGE), &mut device).unwrap();
        assert_err!(
            ours.clone_dtoh(&device),
            Error::Capture(CaptureError::NotCapturable(_))
        );
        let elsewhere = thread::spawn(move || round_trip(&other, &pattern(2, LARGE)));
        elsewhere.join().unwrap();
        ours.end_capture().unwrap().launch().unwrap();
        assert!(ours.clone_dtoh(&device).unwrap() == pattern(1, LARGE));
    });
}

#[test]
fn it_is_refused_in_a_callback() {
    alone_with(&[STAGED], || {
        let (stream, (sender, outcome)) = (new_stream(), std::sync::mpsc::channel());
        let device = stream.alloc_zeros::<u8>(LARGE).unwrap();
        let download = move || sender.send(device.stream().clone_dtoh(&device)).unwrap();
        stream.launch_host_fn(download).unwrap();
        assert_err!(outcome.recv().unwrap(), Error::InCallback);
    });
}

#[testkit::needs(two_gpus)]
#[test]
fn the_threads_work_on_the_streams_device() {
    alone_with(&[STAGED], || {
        for ordinal in [1, 0] {
            round_trip(&device(ordinal).default_stream(), &pattern(1, LARGE));
        }
    });
}

#[test]
fn a_thread_may_copy_as_it_ends() {
    struct CopyOnDrop;
    impl Drop for CopyOnDrop {
        fn drop(&mut self) {
            round_trip(&new_stream(), &pattern(1, LARGE));
            print!("copied");
        }
    }
    thread_local!(static LAST: CopyOnDrop = const { CopyOnDrop });
    let outcome = testkit::isolated(&[STAGED], || {
        let stream = new_stream();
        let work = move || LAST.with(|_| round_trip(&stream, &pattern(2, LARGE)));
        thread::spawn(work).join().unwrap();
    });
    outcome.assert_success().assert_stdout("copied");
}

#[test]
fn main_returns_while_threads_copy() {
    testkit::exits_cleanly(&[STAGED], || {
        for stream in new_streams::<2>() {
            let data = pattern(1, LARGE);
            testkit::keep_busy(move || stream.clone_dtoh(&stream.clone_htod(&data)?).map(drop));
        }
    });
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn an_exit_handler_may_copy_though_no_other_thread_may_help() {
    static SAVED: std::sync::OnceLock<hip::HipSlice<u8>> = std::sync::OnceLock::new();
    extern "C" fn handler() {
        let saved = SAVED.get().unwrap();
        let is_right = saved.stream().clone_dtoh(saved).unwrap() == pattern(1, LARGE);
        eprintln!("right: {is_right}");
    }
    let outcome = testkit::isolated(&[STAGED], || {
        let stream = new_stream();
        // SAFETY: the handler is newer than HIP's, so it runs before them.
        assert_eq!(unsafe { libc::atexit(handler) }, 0);
        SAVED.get_or_init(|| stream.clone_htod(&pattern(1, LARGE)).unwrap());
    });
    outcome.assert_success().assert_stderr("right: true");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn the_child_of_a_fork_is_refused_while_its_parent_copies() {
    alone_with(&[STAGED], || {
        let ([stream, busy], data) = (new_streams(), pattern(1, LARGE));
        let mut device = stream.clone_htod(&data).unwrap();
        testkit::keep_busy(move || busy.clone_htod(&vec![1u8; LARGE]).map(drop));
        for _ in 0..3 {
            crate::fork::in_a_child(|| {
                assert_err!(stream.memcpy_htod(&data, &mut device), Error::Forked);
                assert_err!(stream.clone_dtoh(&device), Error::Forked);
            });
        }
        round_trip(&stream, &data);
    });
}
