//! Marking regions of a program for profilers such as `rocprofv3`.
//!
//! Ranges and marks go to roctx, which is loaded on first use: rocprofiler-sdk's, which
//! `rocprofv3 --marker-trace` records, unless there is none or an older profiler is running.
//!
//! ```
//! use hip::profile::{Range, mark};
//!
//! let _step = Range::start("training step")?;
//! mark("loss computed")?;
//! # Ok::<(), hip::Error>(())
//! ```

use std::ffi::CString;
use std::marker::PhantomData;

use roctx_sys::profiler;

use crate::thread::check_unrestricted;
use crate::{Error, Result, result};

fn message(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::invalid("a profiler's label cannot contain NUL"))
}

/// Marks an instant.
///
/// # Errors
///
/// If roctx cannot be loaded, or `label` contains NUL.
#[doc(alias = "roctxMark")]
pub fn mark(label: &str) -> Result<()> {
    let label = message(label)?;
    // SAFETY: the string is terminated, and outlives the call.
    Ok(unsafe { profiler::roctxMarkA(label.as_ptr()) }?)
}

/// A labelled span of time, which ends when it is dropped, on any thread.
#[derive(Debug)]
#[must_use = "the range ends when it is dropped"]
#[doc(alias = "roctxRangeStart")]
pub struct Range(roctx_sys::roctx_range_id_t);

impl Range {
    /// Begins a range.
    ///
    /// # Errors
    ///
    /// As [`mark`].
    pub fn start(label: &str) -> Result<Self> {
        let label = message(label)?;
        // SAFETY: the string is terminated, and outlives the call.
        Ok(Self(unsafe { profiler::roctxRangeStartA(label.as_ptr()) }?))
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        // SAFETY: roctx gave us the number. The library is loaded, so this cannot fail.
        let _ = unsafe { profiler::roctxRangeStop(self.0) };
    }
}

/// A labelled span of one thread's time, which profilers show nested in those around it.
#[derive(Debug)]
#[must_use = "the range ends when it is dropped"]
#[doc(alias = "roctxRangePush")]
pub struct NestedRange {
    depth: u32,
    _same_thread: PhantomData<*const ()>,
}

impl NestedRange {
    /// Begins a range inside this thread's current one.
    ///
    /// # Errors
    ///
    /// As [`mark`].
    pub fn push(label: &str) -> Result<Self> {
        let label = message(label)?;
        // SAFETY: the string is terminated, and outlives the call.
        let depth = unsafe { profiler::roctxRangePushA(label.as_ptr()) }?;
        Ok(Self {
            depth: depth.try_into().unwrap_or(0),
            _same_thread: PhantomData,
        })
    }

    /// How many ranges it is inside.
    pub fn depth(&self) -> u32 {
        self.depth
    }
}

impl Drop for NestedRange {
    fn drop(&mut self) {
        // SAFETY: takes no arguments. The library is loaded, so this cannot fail.
        let _ = unsafe { profiler::roctxRangePop() };
    }
}

/// Asks an attached profiler to collect until this is dropped.
///
/// AMD's runtime answers [`Error::NotSupported`], as its profilers go by [`Range`]s.
#[derive(Debug)]
#[must_use = "profiling stops when it is dropped"]
pub struct Profiler(());

impl Profiler {
    /// Starts collecting.
    ///
    /// ```
    /// let _collecting = match hip::profile::Profiler::new() {
    ///     Err(hip::Error::NotSupported { .. }) => None,
    ///     started => Some(started?),
    /// };
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`profiler_start`].
    pub fn new() -> Result<Self> {
        profiler_start().map(Self)
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if let Err(error) = profiler_stop() {
            tracing::error!(%error, "cannot stop the profiler");
        }
    }
}

/// Asks an attached profiler to start collecting.
///
/// # Errors
///
/// [`Error::NotSupported`] on AMD's runtime.
pub fn profiler_start() -> Result<()> {
    check_unrestricted()?;
    result::device::profiler_start()
}

/// Asks an attached profiler to stop collecting.
///
/// # Errors
///
/// [`Error::NotSupported`] on AMD's runtime.
pub fn profiler_stop() -> Result<()> {
    check_unrestricted()?;
    result::device::profiler_stop()
}
