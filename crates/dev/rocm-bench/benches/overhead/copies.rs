//! The stream's copies of ordinary memory, against the runtime's own.

use std::cell::RefCell;
use std::ffi::c_void;
use std::time::Instant;

use anyhow::{Result, ensure};
use hip::sys::{self, hipMemcpyKind};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocm_bench::{Comparison, Report, Target, Unit, ours};

/// Where the runtime's copy is the faster, both sides make it, and differ only by chance.
const NO_SLOWER: Target = Target::TimeAtMost(1.05);

#[derive(Clone, Copy)]
enum Work {
    Upload,
    Download,
    DownloadToNew,
}

pub(crate) fn add_to(report: &mut Report) -> Result<()> {
    for (title, work, mebibytes) in [
        ("Copy 8 MiB to the device", Work::Upload, 8),
        ("Copy 8 MiB into a slice", Work::Download, 8),
        ("Copy 8 MiB into a new Vec", Work::DownloadToNew, 8),
        ("Copy 256 MiB to the device", Work::Upload, 256),
        ("Copy 256 MiB into a slice", Work::Download, 256),
        ("Copy 256 MiB into a new Vec", Work::DownloadToNew, 256),
    ] {
        report.add(title, || compare(work, mebibytes << 20))?;
    }
    Ok(())
}

/// # Safety
///
/// Both sides must hold `bytes`, and be in no other use.
unsafe fn raw_copy(dst: *mut c_void, src: *const c_void, bytes: usize) -> hip::Result<()> {
    // SAFETY: the caller's promise.
    let status = unsafe { sys::hipMemcpy(dst, src, bytes, hipMemcpyKind::hipMemcpyDefault) };
    hip::result::check("hipMemcpy", status)
}

fn compare(work: Work, bytes: usize) -> Result<bool> {
    let mut data = vec![0u8; bytes];
    StdRng::seed_from_u64(4).fill(&mut data[..]);
    let stream = ours::new_stream()?;
    // Both use the same memory, as its place can matter more than the way of copying.
    let mut device = stream.clone_htod(&data)?;
    let (address, host) = (
        device.address().as_ptr::<c_void>(),
        RefCell::new(data.clone()),
    );
    // A new vector is checked and freed after the clock has stopped.
    let time = |copy: &mut dyn FnMut() -> Result<Option<Vec<u8>>>| {
        let start = Instant::now();
        let new = copy()?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(new.is_none_or(|new| new == data), "the download is wrong");
        Ok(seconds)
    };
    let mut raw = || {
        let mut new = matches!(work, Work::DownloadToNew).then(|| Vec::<u8>::with_capacity(bytes));
        let mut host = host.borrow_mut();
        let dst = new.as_mut().unwrap_or(&mut host);
        // SAFETY: every side holds `bytes`, no copy is left running, and a download fills all of `dst`.
        unsafe {
            if let Work::Upload = work {
                raw_copy(address, dst.as_ptr().cast(), bytes)?;
            } else {
                raw_copy(dst.as_mut_ptr().cast(), address, bytes)?;
                dst.set_len(bytes);
            }
        }
        Ok(new)
    };
    let mut safe = || {
        match work {
            Work::Upload => stream.memcpy_htod(&*host.borrow(), &mut device)?,
            Work::Download => stream.memcpy_dtoh(&device, &mut *host.borrow_mut())?,
            Work::DownloadToNew => return Ok(Some(stream.clone_dtoh(&device)?)),
        }
        Ok(None)
    };
    let is_met = Comparison::new(Unit::Bytes(bytes), ((2 << 30) / bytes).max(20))
        .with("raw", || time(&mut raw))
        .with("ours", || time(&mut safe))
        .ratio("ours", "raw", NO_SLOWER)
        .run()?;
    let is_right = *host.borrow() == data && stream.clone_dtoh(&device)? == data;
    ensure!(is_right, "the copy is wrong");
    Ok(is_met)
}
