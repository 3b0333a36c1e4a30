//! Which route a large copy takes, by HIP's own log.

use super::calls::{calls_with, measured};
use crate::large_copies::*;
use crate::support::*;

/// How many chunks a [`LARGE`] upload has.
const CHUNKS: usize = 6;

/// For each measured part of `body`, how many copies it queues, and chunks it pins and frees.
#[track_caller]
fn counts_in(variables: &[(&str, &str)], body: impl FnOnce()) -> Vec<[usize; 3]> {
    let count = |calls: Vec<String>| {
        ["hipMemcpyAsync", "hipHostMalloc", "hipHostFree"]
            .map(|name| calls.iter().filter(|call| *call == name).count())
    };
    calls_with(variables, body).into_iter().map(count).collect()
}

fn measured_upload(stream: &hip::HipStream, data: &[u8]) -> hip::HipSlice<u8> {
    let mut device = stream.alloc_zeros(data.len()).unwrap();
    measured(|| stream.memcpy_htod(data, &mut device).unwrap());
    device
}

fn chunks_for_all_cores() -> usize {
    2 * CHUNKS.min(std::thread::available_parallelism().unwrap().get())
}

#[testkit::needs(amd)]
#[test]
fn chunks_are_pinned_once_serve_both_directions_and_are_freed_by_trim() {
    let counts = counts_in(&[STAGED], || {
        let (stream, data) = (new_stream(), pattern(1, LARGE));
        measured_upload(&stream, &data);
        let device = measured_upload(&stream, &data);
        measured(|| drop(stream.clone_dtoh(&device).unwrap()));
        measured(|| stream.context().trim().unwrap());
    });
    let pinned = chunks_for_all_cores();
    assert_eq!(counts[..2], [[CHUNKS, pinned, 0], [CHUNKS, 0, 0]]);
    // A download is cut where the pages of its vector are.
    assert!(matches!(counts[2], [6 | 7, 0, 0]), "{counts:?}");
    assert_eq!(counts[3], [0, 0, pinned]);
}

#[testkit::needs(amd)]
#[test]
fn the_runtime_gets_the_first_copies_and_a_huge_one_in_parts() {
    let counts = counts_in(&[MEASURED], || {
        let stream = new_stream();
        measured_upload(&stream, &pattern(1, LARGE));
        measured_upload(&stream, &vec![0; 513 * MIB]);
    });
    assert_eq!(counts, [[1, 0, 0], [2, 0, 0]]);
}

#[testkit::needs(amd)]
#[test]
fn the_user_can_leave_every_copy_to_the_runtime() {
    let counts = counts_in(&[RUNTIME], || {
        measured_upload(&new_stream(), &vec![0; 513 * MIB]);
    });
    assert_eq!(counts, [[1, 0, 0]]);
}

#[testkit::needs(amd)]
#[test]
fn memory_that_is_pinned_or_unified_on_either_side_is_never_staged() {
    let counts = counts_in(&[STAGED], || {
        let (stream, data) = (new_stream(), pattern(1, LARGE));
        let mut pinned = device(0).alloc_pinned(LARGE).unwrap();
        let registered = device(0).register_host(data.clone()).unwrap();
        let mut unified = device(0).alloc_unified(LARGE).unwrap();
        measured(|| stream.memcpy_htod(&data, &mut unified).unwrap());
        measured_upload(&stream, &unified.as_slice().unwrap());
        let device = measured_upload(&stream, &registered.as_slice().unwrap()[1..]);
        let mut elements = pinned.as_mut_slice().unwrap();
        measured(|| stream.memcpy_dtoh(&device, &mut elements[1..]).unwrap());
        assert!(elements[1..] == data[1..]);
    });
    assert_eq!(counts, [[1, 0, 0]; 4]);
}

#[cfg(target_os = "linux")]
#[testkit::needs(amd)]
#[test]
fn one_core_takes_one_pair_of_chunks() {
    let counts = counts_in(&[STAGED], || {
        // SAFETY: an empty set is all zeros, and the number of a running processor is within it.
        unsafe {
            let mut this_processor = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut this_processor);
            let size = size_of_val(&this_processor);
            assert_eq!(libc::sched_setaffinity(0, size, &this_processor), 0);
        }
        let (stream, data) = (new_stream(), pattern(1, LARGE));
        assert!(stream.clone_dtoh(&measured_upload(&stream, &data)).unwrap() == data);
    });
    assert_eq!(counts, [[CHUNKS, 2, 0]]);
}

/// Runs `body` with room for neither a chunk nor a thread's stack.
#[cfg(target_os = "linux")]
fn without_address_space(body: impl FnOnce()) {
    let limit_to = |bytes| {
        let limit = libc::rlimit {
            rlim_cur: bytes,
            rlim_max: libc::RLIM_INFINITY,
        };
        // SAFETY: the call reads the record.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
    };
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: u64 = statm.split(' ').next().unwrap().parse().unwrap();
    limit_to(pages * 4096 + MIB as u64);
    body();
    limit_to(libc::RLIM_INFINITY);
}

#[cfg(target_os = "linux")]
#[testkit::needs(simulator)]
#[test]
fn the_calling_thread_does_it_all_if_no_other_can_start() {
    let no_spare_stacks = ("GLIBC_TUNABLES", "glibc.pthread.stack_cache_size=0");
    let counts = counts_in(&[STAGED, no_spare_stacks], || {
        let (stream, data) = (new_stream(), pattern(1, LARGE));
        let mut device = stream.clone_htod(&pattern(2, LARGE)).unwrap();
        without_address_space(|| {
            assert!(std::thread::Builder::new().spawn(|| ()).is_err());
            measured(|| stream.memcpy_htod(&data, &mut device).unwrap());
        });
        assert!(stream.clone_dtoh(&device).unwrap() == data);
    });
    assert_eq!(counts, [[CHUNKS, 0, 0]]);
}

#[cfg(target_os = "linux")]
#[testkit::needs(simulator)]
#[test]
fn the_runtime_does_it_if_nothing_can_be_pinned() {
    let counts = counts_in(&[STAGED], || {
        let (stream, data) = (new_stream(), pattern(1, LARGE));
        let mut device = stream.alloc_zeros(LARGE).unwrap();
        stream.memcpy_htod(&data[..3 * MIB], &mut device).unwrap();
        without_address_space(|| measured(|| stream.memcpy_htod(&data, &mut device).unwrap()));
        assert!(stream.clone_dtoh(&device).unwrap() == data);
    });
    assert_eq!(counts, [[1, 1, 0]]);
}
