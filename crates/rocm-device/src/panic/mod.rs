//! A panic leaves a report in the host's memory, and ends its wave.
//!
//! A trap would make the device unusable, and on ROCm 6 abort the process. The hardware counts a wave that has
//! ended out of every barrier, so the block's other waves run on to their end.
//!
//! Nothing here may panic or call through a pointer: either would leave the size of the stack unknown.

mod message;

use core::panic::PanicInfo;
use core::ptr::null_mut;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::sys::{self, Axis};

/// The layout is that of `hip`'s `device/kernel_panic.rs`, and the link's mark names its version.
#[repr(C)]
struct Report {
    state: AtomicU32,
    line: u32,
    column: u32,
    block: [u32; 3],
    thread: [u32; 3],
    len: u32,
    /// The file's name, and then the message's pieces.
    pieces: [u8; CAPACITY],
}

const CAPACITY: usize = 2008;
const EMPTY: u32 = 0;
const CLAIMED: u32 = 1;
const WRITTEN: u32 = 2;

/// When `hip` loads the code, it finds the mark and puts the report's address behind it.
#[repr(C)]
struct Link {
    mark: [u8; 32],
    report: *mut Report,
}

// SAFETY: nothing changes it once the code is loaded.
unsafe impl Sync for Link {}

#[unsafe(export_name = "rocm.panic.link")]
static LINK: Link = Link {
    mark: *b"rocm-device panic report 1 is at",
    report: null_mut(),
};

#[panic_handler]
#[inline(never)]
fn panic(info: &PanicInfo<'_>) -> ! {
    // SAFETY: it is a static. The read is volatile, as the compiler believes that it knows the value.
    let report = unsafe { (&raw const LINK.report).read_volatile() };
    if report.is_null() {
        // Another loader than ours has nowhere to put a report.
        sys::trap();
    }
    // SAFETY: the host keeps the report for as long as the process lives.
    unsafe { write(report, info) };
    sys::end_wave()
}

/// A call of its own, so that the lanes which do not write wait for the one that does before they end the wave.
///
/// # Safety
///
/// `report` must be the host's.
#[inline(never)]
unsafe fn write(report: *mut Report, info: &PanicInfo<'_>) {
    // SAFETY: the state is only accessed atomically.
    let state = unsafe { &(*report).state };
    let claim = || state.compare_exchange(EMPTY, CLAIMED, Acquire, Relaxed);
    // The load spares the bus, when a whole grid panics.
    if state.load(Relaxed) != EMPTY || claim().is_err() {
        return;
    }
    let axes = [Axis::X, Axis::Y, Axis::Z];
    // SAFETY: the claim makes the other fields this thread's.
    unsafe {
        let mut pieces = message::Pieces::new(&mut (*report).pieces);
        let location = info.location();
        pieces.text(location.map_or("", |at| at.file()));
        pieces.message(info.message());
        (*report).len = pieces.len() as u32;
        (*report).line = location.map_or(0, |at| at.line());
        (*report).column = location.map_or(0, |at| at.column());
        (*report).block = axes.map(sys::block_index);
        (*report).thread = axes.map(sys::thread_index);
    }
    state.store(WRITTEN, Release);
}
