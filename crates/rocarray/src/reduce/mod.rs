//! Reductions.

mod passes;
mod traced;

use self::passes::Extents;
pub(crate) use self::traced::TracedReduction;
use crate::operand::{Arrays, Source};
use crate::record::Fields;
use crate::reduction::{All, Any, ArgMax, ArgMin, Max, Mean, Min, Product, Sum, Variance};
use crate::{
    Apply, Error, Expr, Number, Outputs, Record, Reduction, Result, RocArray, Values, mapped,
};

type Output<R, V> = <R as Reduction<<V as Values>::Item>>::Output;

macro_rules! shorthands {
    ($($(#[$doc:meta])* $name:ident($reduction:expr) -> $output:ty;)*) => {$(
        $(#[$doc])*
        ///
        /// # Errors
        ///
        /// As [`reduce`](Self::reduce).
        pub fn $name<T: Number>(&self, values: impl Values<Item = T>) -> Result<$output> {
            self.reduce($reduction, values)
        }
    )*};
}

impl RocArray {
    /// Combines all `values` into one, and waits for it. The same values give the same bits on every run.
    ///
    /// ```
    /// use rocarray::reduction::Operator;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let flags = stream.clone_htod(&[0b001u8, 0b100, 0b101])?;
    /// assert_eq!(gpu.reduce(Operator::new(0u8, |a, b| a | b), &flags)?, 0b101);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::TooFew`] if the [reduction](crate::reduction) has no result for so few values; in a capture; and
    /// [as any method](Self#errors).
    pub fn reduce<R: Reduction<V::Item>, V: Values>(
        &self,
        reduction: R,
        values: V,
    ) -> Result<Output<R, V>> {
        self.check_may_wait("a reduction to the host")?;
        Fields::download(&self.stream, &self.reduce_on_device(reduction, values)?)
    }

    /// As [`reduce`](Self::reduce), but leaves the result in a buffer of one element. Later calls can
    /// broadcast that, so the host need not wait.
    ///
    /// ```
    /// use rocarray::reduction::Sum;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let mut weights = stream.clone_htod(&[1.0f32, 3.0])?;
    /// let total = gpu.reduce_on_device(Sum, &weights)?;
    /// gpu.update((&mut weights, &total), |weight, total| weight / total)?;
    /// assert_eq!(stream.clone_dtoh(&weights)?, [0.25, 0.75]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::TooFew`], and [as any method](Self#errors).
    pub fn reduce_on_device<R: Reduction<V::Item>, V: Values>(
        &self,
        reduction: R,
        values: V,
    ) -> Result<<Output<R, V> as Record>::Buffers> {
        Job::new(&reduction, values, None)?.produce::<Output<R, V>>(self)
    }

    /// As [`reduce_on_device`](Self::reduce_on_device), into `outputs` of one element.
    ///
    /// # Errors
    ///
    /// Also [`Error::Shape`] if they have another number.
    pub fn reduce_into<R: Reduction<V::Item>, V: Values>(
        &self,
        reduction: R,
        values: V,
        outputs: impl Outputs<Item = <Output<R, V> as Record>::Stored>,
    ) -> Result<()> {
        Job::new(&reduction, values, None)?.run(self, &mut outputs.into_arrays())
    }

    /// Combines the values along `axis`. The results are in row-major order of the other axes.
    ///
    /// ```
    /// use rocarray::{ArrayView, reduction::{ArgMax, Sum}};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let scores = stream.clone_htod(&[1i32, 9, 2, 7, 3, 4])?;
    /// let scores = ArrayView::new(&scores, [2, 3])?;
    /// assert_eq!(stream.clone_dtoh(&gpu.reduce_axis(Sum, scores, 0)?)?, [8, 12, 6]);
    /// assert_eq!(stream.clone_dtoh(&gpu.reduce_axis(ArgMax, scores, 1)?)?, [1, 0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no such axis; [`Error::TooFew`] if it is too short; and [as any method](Self#errors).
    pub fn reduce_axis<R: Reduction<V::Item>, V: Values>(
        &self,
        reduction: R,
        values: V,
        axis: usize,
    ) -> Result<<Output<R, V> as Record>::Buffers> {
        Job::new(&reduction, values, Some(axis))?.produce::<Output<R, V>>(self)
    }

    /// As [`reduce_axis`](Self::reduce_axis), into `outputs`.
    ///
    /// # Errors
    ///
    /// Also [`Error::Shape`] unless each has an element for each result.
    pub fn reduce_axis_into<R: Reduction<V::Item>, V: Values>(
        &self,
        reduction: R,
        values: V,
        axis: usize,
        outputs: impl Outputs<Item = <Output<R, V> as Record>::Stored>,
    ) -> Result<()> {
        Job::new(&reduction, values, Some(axis))?.run(self, &mut outputs.into_arrays())
    }

    shorthands! {
        /// The [`Sum`], on the host.
        sum(Sum) -> T::Total;
        /// The [`Product`], on the host.
        product(Product) -> T::Total;
        /// The [`Min`], on the host.
        min(Min) -> T;
        /// The [`Max`], on the host.
        max(Max) -> T;
        /// The [`ArgMin`] in row-major order, on the host.
        argmin(ArgMin) -> usize;
        /// The [`ArgMax`] in row-major order, on the host.
        argmax(ArgMax) -> usize;
        /// The [`Mean`], on the host.
        mean(Mean) -> T::Real;
        /// The [`Variance::Population`], on the host.
        variance(Variance::Population) -> T::Real;
    }

    /// Whether `predicate` holds for any element.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let loss = stream.clone_htod(&[0.5, f32::NAN])?;
    /// assert!(gpu.any(&loss, |x| x.is_nan())?);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`reduce`](Self::reduce).
    pub fn any<F>(&self, operands: impl Apply<F, Expr<bool>>, predicate: F) -> Result<bool> {
        self.reduce(Any, mapped(operands, predicate))
    }

    /// Whether `predicate` holds for all elements.
    ///
    /// # Errors
    ///
    /// As [`reduce`](Self::reduce).
    pub fn all<F>(&self, operands: impl Apply<F, Expr<bool>>, predicate: F) -> Result<bool> {
        self.reduce(All, mapped(operands, predicate))
    }
}

/// A reduction whose arguments have been checked.
struct Job<'a> {
    reduction: TracedReduction,
    source: Source<'a>,
    extents: Extents,
}

impl<'a> Job<'a> {
    fn new<V: Values + 'a>(
        reduction: &impl Reduction<V::Item>,
        values: V,
        axis: Option<usize>,
    ) -> Result<Self> {
        let mut source = values.into_source()?;
        let extents = match axis {
            Some(axis) => Extents::along(&mut source.arrays, axis)?,
            None => Extents::of_all(source.len()),
        };
        let (len, needed) = (extents.len, reduction.fewest_values());
        if len < needed && extents.results() > 0 {
            return Err(Error::TooFew { len, needed });
        }
        Ok(Self {
            reduction: TracedReduction::new(reduction)?,
            source,
            extents,
        })
    }

    fn produce<R: Record>(&self, gpu: &RocArray) -> Result<R::Buffers> {
        // SAFETY: `run` writes every element of its outputs.
        unsafe { gpu.produce::<R>(self.extents.results(), |outputs| self.run(gpu, outputs)) }
    }

    fn run(&self, gpu: &RocArray, outputs: &mut Arrays<'_>) -> Result<()> {
        outputs.check_count(self.extents.results())?;
        passes::reduce(gpu, &self.reduction, &self.source, self.extents, outputs)
    }
}
