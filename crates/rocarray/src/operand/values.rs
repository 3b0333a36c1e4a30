//! Arrays, with a closure that is applied as they are read.

use std::fmt;
use std::marker::PhantomData;

use super::{Apply, Arrays, Operands};
use crate::expr::{Results, Traced, parameter, trace};
use crate::{Exprs, Record, Result};

/// What an algorithm reads: [`Operands`], or the result of [`mapped`]. Sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array of numbers on the device",
    note = "pass `&buffer`, a view, a range of integers, a tuple of those, or `mapped(operands, closure)`"
)]
pub trait Values: Evaluate<<<Self as Values>::Item as Record>::Exprs> {
    /// One value.
    type Item: Record;
}

/// Arrays of one shape, and the function that makes a value of one element of each.
#[derive(Debug, Default)]
pub(crate) struct Source<'a> {
    pub(crate) arrays: Arrays<'a>,
    pub(crate) function: Traced,
}

impl<'a> Source<'a> {
    /// Arrays of one shape, as they are.
    pub(crate) fn plain(arrays: Arrays<'a>) -> Self {
        let function = Traced::identity(arrays.types());
        Self { arrays, function }
    }

    #[inline]
    pub(crate) fn new<A: Apply<F, R> + 'a, F, R: Results>(operands: A, closure: F) -> Result<Self> {
        Self::traced(operands, |item| A::apply(closure, item))
    }

    #[inline]
    pub(crate) fn traced<A: Operands + 'a, R: Results>(
        operands: A,
        closure: impl FnOnce(<A::Item as Record>::Exprs) -> R,
    ) -> Result<Self> {
        let function = trace(|| closure(parameter::<A::Item>(0)))?;
        let mut arrays = operands.into_arrays();
        arrays.broadcast()?;
        Ok(Self { arrays, function })
    }

    /// The number of values.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.arrays.shape().count()
    }
}

pub(crate) trait Evaluate<E: Results>: Sized {
    /// These values, passed through `closure`.
    fn then<'a, R: Results>(self, closure: impl FnOnce(E) -> R) -> Result<Source<'a>>
    where
        Self: 'a;

    #[inline]
    fn into_source<'a>(self) -> Result<Source<'a>>
    where
        Self: 'a,
    {
        self.then(|value| value)
    }
}

impl<A: Operands> Values for A {
    type Item = A::Item;
}

impl<A: Operands> Evaluate<<A::Item as Record>::Exprs> for A {
    #[inline]
    fn then<'a, R: Results>(
        self,
        closure: impl FnOnce(<A::Item as Record>::Exprs) -> R,
    ) -> Result<Source<'a>>
    where
        Self: 'a,
    {
        Source::traced(self, closure)
    }
}

/// Operands and a closure whose results are never stored. [`mapped`] makes one.
#[must_use = "nothing is computed until an algorithm is given this"]
pub struct Mapped<A, F, E> {
    operands: A,
    closure: F,
    results: PhantomData<fn() -> E>,
}

/// The results of [`map`](crate::RocArray::map), computed inside whichever algorithm is given them.
///
/// ```
/// use rocarray::mapped;
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let gpu = rocarray::RocArray::new(stream.clone());
/// let x = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
/// let y = stream.clone_htod(&[4.0f32, 5.0, 6.0])?;
/// assert_eq!(gpu.sum(mapped((&x, &y), |x, y| x * y))?, 32.0);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[doc(alias("transform_iterator", "lazy"))]
pub fn mapped<A: Apply<F, E>, F, E: Exprs>(operands: A, closure: F) -> Mapped<A, F, E> {
    Mapped {
        operands,
        closure,
        results: PhantomData,
    }
}

impl<A: Apply<F, E>, F, E: Exprs> Values for Mapped<A, F, E> {
    type Item = E::Record;
}

impl<A: Apply<F, E>, F, E: Exprs> Evaluate<E> for Mapped<A, F, E> {
    #[inline]
    fn then<'a, R: Results>(self, closure: impl FnOnce(E) -> R) -> Result<Source<'a>>
    where
        Self: 'a,
    {
        Source::traced(self.operands, |item| closure(A::apply(self.closure, item)))
    }
}

impl<A: Clone, F: Clone, E> Clone for Mapped<A, F, E> {
    fn clone(&self) -> Self {
        Self {
            operands: self.operands.clone(),
            closure: self.closure.clone(),
            results: PhantomData,
        }
    }
}

impl<A: Copy, F: Copy, E> Copy for Mapped<A, F, E> {}

impl<A: fmt::Debug, F, E> fmt::Debug for Mapped<A, F, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Mapped");
        fields.field("operands", &self.operands);
        fields.finish_non_exhaustive()
    }
}
