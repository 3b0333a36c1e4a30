//! The report that a kernel written in Rust leaves when it panics.
//!
//! The process has one, in pinned memory, whose address is put into each such module as it is loaded. So a launch
//! pays nothing, and one from a graph is covered too. What a kernel failed to write may since have gone to
//! any stream or device, so every call that hands results to the host looks here, until the report is taken.

use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use hsaco::{CodeObject, Hsaco};

use crate::thread::{is_forked, lock, relaxed};
use crate::{Error, HipContext, KernelPanic, Result, result, sys};

/// The layout is that of `rocm-device`'s `panic/mod.rs`, and [`MARK`] names its version.
#[repr(C)]
struct Report {
    state: AtomicU32,
    contents: Contents,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Contents {
    line: u32,
    column: u32,
    block: [u32; 3],
    thread: [u32; 3],
    len: u32,
    pieces: [u8; 2008],
}

const EMPTY: u32 = 0;
const WRITTEN: u32 = 2;
/// The variable of a module that begins with [`MARK`], and has the report's address behind that.
const LINK: &str = "rocm.panic.link";
const MARK: &[u8] = b"rocm-device panic report 1 is at";
/// A thread writes its report in microseconds, unless a fault has stopped it.
const PATIENCE: Duration = Duration::from_secs(10);

/// Null until a module needs it, and never freed.
static REPORT: AtomicPtr<Report> = AtomicPtr::new(null_mut());
/// The last report that was taken. It is held to make, read or empty the report.
static TURN: Mutex<Option<KernelPanic>> = Mutex::new(None);
/// Goes up by one before the report is emptied, and by one after.
static TAKES: AtomicU64 = AtomicU64::new(0);

/// Whether the process has loaded a module that can panic.
#[inline]
pub(crate) fn can_panic() -> bool {
    !REPORT.load(Acquire).is_null()
}

/// The present moment, for [`taken_since`]. A take that is under way counts as later.
pub(crate) fn takes() -> u64 {
    TAKES.load(SeqCst) & !1
}

/// The last report that was taken, if that was after `moment`.
pub(crate) fn taken_since(moment: u64) -> Option<KernelPanic> {
    (TAKES.load(SeqCst) > moment).then(|| lock(&TURN).clone())?
}

/// A copy of `code` that knows where the report is, if it is a module that can panic.
pub(crate) fn link_panic_report(
    context: &HipContext,
    code: &CodeObject,
) -> Result<Option<CodeObject>> {
    if code.global(LINK).is_none() {
        return Ok(None);
    }
    let mut image = code.as_bytes().to_vec();
    let is_link = |bytes: &[u8]| bytes.starts_with(MARK);
    let Some(start) = image.windows(MARK.len() + 8).position(is_link) else {
        let why =
            "the kernels were built with a release of rocm-device that is newer than this `hip`";
        return Err(Error::invalid(why));
    };
    let address = report(context)?.expose_provenance() as u64;
    image[start + MARK.len()..][..8].copy_from_slice(&address.to_le_bytes());
    Ok(Hsaco::from_binary(image)?.code_objects().first().cloned())
}

fn report(context: &HipContext) -> Result<*mut Report> {
    context.bind_to_thread()?;
    let _turn = lock(&TURN);
    if REPORT.load(Acquire).is_null() {
        let flags =
            sys::hipHostMallocPortable | sys::hipHostMallocMapped | sys::hipHostMallocCoherent;
        let memory = relaxed(|| result::memory::malloc_host(size_of::<Report>(), flags))?;
        // SAFETY: the memory is new, and holds a report.
        unsafe { memory.cast::<Report>().write_bytes(0, 1) };
        REPORT.store(memory.cast(), Release);
    }
    Ok(REPORT.load(Acquire))
}

/// Fails if a kernel has panicked. Call it after waiting for work whose results the host is to see.
#[inline]
pub(crate) fn check_no_kernel_panicked() -> Result<()> {
    if !can_panic() {
        return Ok(());
    }
    read(false).map_or(Ok(()), |panic| Err(Error::KernelPanicked(panic.into())))
}

/// Takes the report of a kernel that has panicked, after which waits and downloads succeed again.
///
/// What that kernel was to write is incomplete, and so is all that was computed from it. Call this once those
/// results are given up, and the kernel has finished: while it runs, another of its threads may panic.
///
/// It hides nothing from other threads. A stream whose kernels in Rust or graphs have not been waited for by
/// then may be the one that panicked, so its next wait fails with this report, once.
///
/// ```
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// if let Err(hip::Error::KernelPanicked(panic)) = stream.synchronize() {
///     eprintln!("dropping the batch: {panic}");
///     hip::take_kernel_panic();
/// }
/// # Ok::<(), hip::Error>(())
/// ```
pub fn take_kernel_panic() -> Option<KernelPanic> {
    read(true)
}

fn read(then_empty: bool) -> Option<KernelPanic> {
    let report = REPORT.load(Acquire);
    // The child of a `fork` does not have the pinned memory.
    if report.is_null() || is_forked() {
        return None;
    }
    // SAFETY: the report is never freed, and its state is only accessed atomically.
    let state = unsafe { &(*report).state };
    if state.load(Acquire) == EMPTY {
        return None;
    }
    let (mut taken, start) = (lock(&TURN), Instant::now());
    loop {
        match state.load(Acquire) {
            EMPTY => return None,
            WRITTEN => break,
            _ if start.elapsed() > PATIENCE => return Some(KernelPanic::unfinished()),
            _ => std::thread::yield_now(),
        }
    }
    // SAFETY: no kernel touches a written report, and only the holder of the turn empties it.
    let contents = unsafe { (*report).contents };
    let panic = KernelPanic::from(&contents);
    if then_empty {
        *taken = Some(panic.clone());
        TAKES.fetch_add(1, SeqCst);
        state.store(EMPTY, SeqCst);
        TAKES.fetch_add(1, SeqCst);
    }
    Some(panic)
}

impl KernelPanic {
    fn unfinished() -> Self {
        Self {
            message: "its report was never finished".into(),
            file: "an unknown place".into(),
            line: 0,
            column: 0,
            block: (0, 0, 0),
            thread: (0, 0, 0),
        }
    }
}

impl From<&Contents> for KernelPanic {
    fn from(contents: &Contents) -> Self {
        let mut rest = (contents.pieces.get(..contents.len as usize)).unwrap_or_default();
        let mut pieces = std::iter::from_fn(|| {
            let (&[kind, low, high], after) = rest.split_first_chunk()?;
            let whole = after.split_at_checked(u16::from_le_bytes([low, high]).into());
            rest = whole.map_or(&[], |(_, others)| others);
            Some(match whole {
                Some((bytes, _)) => show(kind, bytes),
                None if matches!(kind, b't' | b'q') => show(b't', after) + "…",
                None => "…".into(),
            })
        });
        Self {
            file: pieces.next().unwrap_or_default(),
            message: pieces.collect(),
            line: contents.line,
            column: contents.column,
            block: contents.block.into(),
            thread: contents.thread.into(),
        }
    }
}

/// One piece of a message. `rocm-device-build` chooses the kinds, in `formatters.rs`.
fn show(kind: u8, bytes: &[u8]) -> String {
    let bits = (bytes.iter().rev()).fold(0, |bits: u128, &byte| bits << 8 | u128::from(byte));
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
    let letter = char::from_u32(bits as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
    match (kind, bytes.len()) {
        (b't', _) => String::from_utf8_lossy(bytes).into(),
        (b'q', _) => format!("{:?}", String::from_utf8_lossy(bytes)),
        (b'u', _) => bits.to_string(),
        (b'i', len @ 1..=16) => {
            let unused = 128 - 8 * len;
            ((bits << unused).cast_signed() >> unused).to_string()
        }
        (b'x', _) => format!("{bits:#x}"),
        (b'f', 4) => single.to_string(),
        (b'f', 8) => double.to_string(),
        (b'F', 4) => format!("{single:?}"),
        (b'F', 8) => format!("{double:?}"),
        (b'b', _) => (bits != 0).to_string(),
        (b'c', _) => letter.to_string(),
        (b'C', _) => format!("{letter:?}"),
        _ => "_".into(),
    }
}
