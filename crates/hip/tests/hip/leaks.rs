//! What is made and dropped over and over leaves nothing on the heap, ours or HIP's.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use hip::{HipSlice, HipStream};

use crate::heap::live_bytes;
use crate::support::*;

/// That of C and C++ too.
fn whole_heap() -> usize {
    // SAFETY: it takes no arguments.
    let info = unsafe { libc::mallinfo2() };
    info.uordblks + info.hblkhd
}

/// The bytes that a `turn` leaves on `heap`, or a negative number.
///
/// What another thread has yet to destroy only adds to the heap, so each run counts with its lowest level. Pools
/// raise that now and then, but a leak does so from every run to the next.
fn leak_of(heap: fn() -> usize, mut turn: impl FnMut()) -> isize {
    const TURNS: isize = 30;
    let mut level = |_| {
        turn();
        device(0).synchronize().map(|()| heap() as isize).unwrap()
    };
    let lowest = [(); 8].map(|()| (0..TURNS).map(&mut level).min().unwrap());
    // In the first runs HIP still frees what its start has left.
    let rises = lowest[2..].windows(2).map(|pair| pair[1] - pair[0]);
    rises.min().unwrap() / TURNS
}

#[testkit::needs(amd)]
#[test]
fn a_capture_with_a_fork_and_copies_leaks_nothing() {
    type Copy = fn(&HipStream, &HipSlice<u64>, &mut HipSlice<u64>) -> hip::Result<()>;
    let copies: [(_, Copy); 3] = [
        ("upload", |stream, _, y| stream.memcpy_htod(&[1; 2], y)),
        ("copy", |stream, x, y| stream.memcpy_dtod(x, y)),
        ("wide fill", |stream, _, y| stream.fill(y, 1)),
    ];
    alone(|| {
        let stream = new_stream();
        let [x, mut y, mut z] = [(); 3].map(|()| stream.alloc_zeros::<u64>(2).unwrap());
        let forget = |bytes| move || std::mem::forget(std::hint::black_box(vec![1u8; bytes]));
        assert!(leak_of(live_bytes, forget(16)) > 0);
        assert!(leak_of(whole_heap, forget(20 * 200)) / 20 >= 100);
        for (name, copy) in copies {
            let mut capture = |copies| {
                let graph = stream.capture(|| {
                    let side = stream.fork()?;
                    (0..copies).try_for_each(|_| copy(&side, &x, &mut y))?;
                    stream.memset_zeros(&mut z)
                });
                graph.unwrap().upload().unwrap();
            };
            let leak = leak_of(live_bytes, || capture(1));
            assert!(leak <= 0, "each {name} leaks {leak} bytes of Rust's heap");
            // HIP's own pools swing by a few hundred bytes a turn. A node that it forgets takes 500.
            let leak = leak_of(whole_heap, || capture(20)) / 20;
            assert!(leak < 100, "each {name} leaks {leak} bytes");
        }
    });
}
