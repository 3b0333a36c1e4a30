//! The outcome of an operation for each member of its batch, which kernels leave on the device.

use hip::{HipStream, HipView, HipViewMut};

use crate::operand::{uninitialized, vectors};
use crate::{Error, Matrix, MatrixLayout, MatrixViewMut, Result, RocSolver};

/// The kernels' `Problem`.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Problem {
    NotFinite,
    Singular,
    NotPositiveDefinite,
    NoConvergence,
}

/// A word for each member, packed as `own/batch.h` says. Zero is success.
#[derive(Debug)]
pub(crate) struct Status(Matrix<i32>);

impl Status {
    pub(crate) fn new(stream: &HipStream, count: usize) -> Result<Self> {
        Ok(Self(vectors(stream, 1, count)?))
    }

    /// # Safety
    ///
    /// It must be written before it is read.
    pub(crate) unsafe fn uninitialized(stream: &HipStream, count: usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self(unsafe { uninitialized(stream, [1, 1], count) }?))
    }

    pub(crate) fn count(&self) -> usize {
        self.0.layout().batch_count()
    }

    /// The words for a kernel that reports on a batch like `layout`, which must be as many.
    pub(crate) fn of(&mut self, layout: MatrixLayout) -> HipViewMut<'_, i32> {
        assert_eq!(layout.batch_count(), self.count());
        self.as_info().into_data()
    }

    /// The words as the `info` of `getrf`. Whatever a kernel of ours then reports is greater.
    pub(crate) fn as_info(&mut self) -> MatrixViewMut<'_, i32> {
        self.0.as_view_mut()
    }

    pub(crate) fn with<V>(self, value: V) -> Pending<V> {
        let status = self;
        Pending { value, status }
    }
}

fn unpack(member: usize, word: i32) -> Option<Error> {
    const LAST_INDEX: i32 = (1 << 26) - 1;
    let (index, problem) = match word {
        0 => return None,
        1..=LAST_INDEX => (word - 1, Problem::Singular as i32),
        _ => (LAST_INDEX - (word >> 3 & LAST_INDEX), word & 7),
    };
    let (index, is) = (index as usize, |known: Problem| problem == known as i32);
    Some(if is(Problem::NotFinite) {
        Error::NotFinite { member }
    } else if is(Problem::Singular) {
        Error::Singular { member, index }
    } else if is(Problem::NotPositiveDefinite) {
        Error::NotPositiveDefinite { member, index }
    } else {
        Error::NoConvergence { member, index }
    })
}

/// A result whose work is queued, and whose status is still on the device.
///
/// Making one never waits, so it can be captured. Each launch of the graph then renews both. It also gives
/// the good members of a batch in which some fail.
///
/// ```
/// # use rocsolver::*;
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let solver = RocSolver::new(stream.clone())?;
/// let pair = MatrixLayout::row_major(1, 1).batched(2);
/// let a = Matrix::from_host(&stream, pair, &[0.0f32, 4.0])?;
/// let b = Matrix::from_host(&stream, pair, &[1.0, 1.0])?;
///
/// let (graph, x) = stream.capture_with(|| solver.queue_solve(&a, &b))?;
/// graph.launch()?;
/// assert!(matches!(x.failures()?[..], [Error::Singular { member: 0, .. }]));
/// assert_eq!(x.unchecked().to_host()?[1], 0.25);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a singular matrix goes unnoticed unless the status is checked"]
pub struct Pending<V> {
    value: V,
    status: Status,
}

impl<V> Pending<V> {
    /// Waits for the status, and returns the result if every member succeeded.
    pub fn wait(self) -> Result<V> {
        self.check().map(|()| self.value)
    }

    /// Waits for the status, and returns the error of the first member that failed.
    pub fn check(&self) -> Result<()> {
        self.errors()?.next().map_or(Ok(()), Err)
    }

    /// Waits for the status, and returns an error for each member that failed.
    pub fn failures(&self) -> Result<Vec<Error>> {
        Ok(self.errors()?.collect())
    }

    /// The result, with no wait. It is safe to use, but the members that failed hold meaningless numbers.
    pub fn unchecked(&self) -> &V {
        &self.value
    }

    /// A word for each member, for kernels of your own to read. It is 0 if the member succeeded.
    #[doc(alias = "info")]
    pub fn status(&self) -> HipView<'_, i32> {
        self.status.0.as_view().data()
    }

    fn errors(&self) -> Result<impl Iterator<Item = Error>> {
        let words = self.status.0.to_host()?.into_iter().enumerate();
        Ok(words.filter_map(|(member, word)| unpack(member, word)))
    }

    /// Queues more work on the result, which may add to the status.
    pub(crate) fn then<W>(
        mut self,
        next: impl FnOnce(V, &mut Status) -> Result<W>,
    ) -> Result<Pending<W>> {
        let value = next(self.value, &mut self.status)?;
        Ok(self.status.with(value))
    }
}

impl RocSolver {
    /// Runs `queue` and waits for its status. In a capture it fails first, and so adds nothing to the graph.
    pub(crate) fn checked<V>(&self, queue: impl FnOnce() -> Result<Pending<V>>) -> Result<V> {
        let stream = self.stream();
        let mut nothing = stream.work();
        nothing.not_capturable("a solver's wait for its status, which the `queue_` methods omit,");
        nothing.submit(|_| Ok::<_, Error>(()))?;
        queue()?.wait()
    }
}
