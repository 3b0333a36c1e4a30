//! What an out-of-memory error tells of the device.

use std::fmt;

/// Where a device's memory was when a request for more failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// The bytes in this process's buffers and graphs.
    pub live_bytes: usize,
    /// The bytes that the allocator held besides. After a failure they are mostly gaps between live buffers,
    /// which [`memory_snapshot`](crate::HipContext::memory_snapshot) shows.
    pub cached_bytes: usize,
    /// The bytes that the driver had free.
    pub free_bytes: usize,
    /// The size of the device's memory. What the other fields leave of it is with libraries or other processes.
    pub total_bytes: usize,
    /// What [`set_memory_limit`](crate::HipContext::set_memory_limit) allowed.
    pub limit: Option<usize>,
}

impl fmt::Display for MemoryUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (live, cached) = (Bytes(self.live_bytes), Bytes(self.cached_bytes));
        let (free, total) = (Bytes(self.free_bytes), Bytes(self.total_bytes));
        write!(
            f,
            "{live} live, {cached} cached, {free} free of the device's {total}"
        )?;
        (self.limit).map_or(Ok(()), |limit| {
            write!(f, ", and a limit of {}", Bytes(limit))
        })
    }
}

/// The message of an out-of-memory error, for every library's.
#[doc(hidden)]
pub fn out_of_memory_message(
    call: &str,
    bytes: Option<usize>,
    usage: Option<&MemoryUsage>,
) -> String {
    let request = bytes.map_or_else(String::new, |bytes| match bytes {
        0..1024 => format!(" for {bytes} bytes"),
        _ => format!(" for {bytes} bytes ({})", Bytes(bytes)),
    });
    let usage = usage.map_or_else(String::new, |usage| format!(", with {usage}"));
    format!("{call} ran out of memory{request}{usage}")
}

/// A size, which prints in the unit that suits it.
pub(crate) struct Bytes(pub(crate) usize);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
        match units.into_iter().find(|&(shift, _)| self.0 >> shift > 0) {
            Some((shift, unit)) => write!(f, "{:.1} {unit}", self.0 as f64 / f64::from(1 << shift)),
            None => write!(f, "{} B", self.0),
        }
    }
}
