use std::sync::Arc;

use hip::{HipStream, LaunchConfig};

use crate::operand::Arrays;
use crate::{Record, Result, Tuning};

/// The algorithms, on one stream.
///
/// It is only a stream and a [`Tuning`], so it is free to make or clone, and threads can share one.
/// Kernels belong to the process: each is compiled or taken from the disk cache when it is first needed, and then serves
/// all streams of its device.
///
/// A method that returns numbers, or buffers whose length depends on the data, waits for the stream, and is
/// refused in a capture. All others queue their work, return at once, and can be captured.
///
/// # Errors
///
/// Besides what it lists, any method fails if operands cannot be broadcast to one shape, if a buffer is another
/// device's or is borrowed by the host, if memory runs out, or if hipRTC is missing.
#[derive(Debug, Clone)]
pub struct RocArray {
    pub(crate) stream: Arc<HipStream>,
    pub(crate) tuning: Tuning,
}

impl RocArray {
    /// Queues its work on `stream`.
    pub fn new(stream: Arc<HipStream>) -> Self {
        let tuning = Tuning::for_device(stream.context().properties());
        Self { stream, tuning }
    }

    /// As [`new`](Self::new), with other values than the built-in ones.
    ///
    /// # Errors
    ///
    /// If the device cannot run that size of wave.
    pub fn with_tuning(stream: Arc<HipStream>, tuning: Tuning) -> Result<Self> {
        tuning.check(stream.context().properties())?;
        Ok(Self { stream, tuning })
    }

    /// The stream.
    pub fn stream(&self) -> &Arc<HipStream> {
        &self.stream
    }

    /// The tuning.
    pub fn tuning(&self) -> Tuning {
        self.tuning
    }

    /// How many kernels this process has loaded so far. If it keeps growing in a program that repeats its work,
    /// a closure changes from call to call, as by an [`Expr::constant`](crate::Expr::constant) that does.
    pub fn kernels_loaded() -> u64 {
        crate::kernel::loads()
    }

    /// New buffers of `len` records, written by `fill`.
    ///
    /// # Safety
    ///
    /// If `fill` succeeds, it must have queued work that writes every element.
    #[inline]
    pub(crate) unsafe fn produce<R: Record>(
        &self,
        len: usize,
        fill: impl FnOnce(&mut Arrays<'_>) -> Result<()>,
    ) -> Result<R::Buffers> {
        // SAFETY: the buffers are returned only once `fill` has written them.
        let mut buffers = unsafe { R::allocate(&self.stream, len) }?;
        fill(&mut Arrays::of::<R>(&mut buffers))?;
        Ok(buffers)
    }

    /// Fails if this stream's work is being captured, so that `operation` is refused before it has queued any.
    pub(crate) fn check_may_wait(&self, operation: &'static str) -> Result<()> {
        let mut nothing = self.stream.work();
        nothing.not_capturable(operation);
        nothing.submit(|_| Ok(()))
    }
}

/// At least `blocks` blocks, numbered as `block_index()` in `kernels/platform.h` does.
#[inline]
pub(crate) fn grid(blocks: usize, threads: usize) -> LaunchConfig {
    /// A row of the grid must have fewer than 2³² threads.
    const LONGEST_ROW: usize = 1 << 22;
    let rows = blocks.div_ceil(LONGEST_ROW).max(1);
    // A grid that is too large stays so, and the launch is refused.
    let narrow = |count: usize| u32::try_from(count).unwrap_or(u32::MAX);
    LaunchConfig {
        grid_dim: (narrow(blocks.div_ceil(rows)), narrow(rows), 1),
        ..LaunchConfig::new(1, narrow(threads))
    }
}
