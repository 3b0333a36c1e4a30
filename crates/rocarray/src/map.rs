//! Element-wise work.

use std::cmp::Reverse;

use crate::expr::{parameter, trace_into};
use crate::handle::grid;
use crate::kernel::{Call, Kernel, Side, widest_and_record_size};
use crate::operand::{Arrays, Source};
use crate::tuning::Geometry;
use crate::{Apply, Error, Exprs, Outputs, Record, Result, RocArray, Values};

impl RocArray {
    /// Applies `closure` to each element, in one kernel, and returns the results in row-major order.
    ///
    /// It takes an [`Expr`](crate::Expr) for each of the [`Operands`](crate::Operands). If it returns a tuple,
    /// so does this.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let x = stream.clone_htod(&[7u32, 8, 9])?;
    /// let (quotients, remainders) = gpu.map((&x, 2u32..), |x, divisor| (x / divisor, x % divisor))?;
    /// assert_eq!(stream.clone_dtoh(&quotients)?, [3, 2, 2]);
    /// assert_eq!(stream.clone_dtoh(&remainders)?, [1, 2, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [As any method](Self#errors).
    #[doc(alias("transform", "ElementwiseKernel"))]
    pub fn map<A: Apply<F, E>, F, E: Exprs>(
        &self,
        operands: A,
        closure: F,
    ) -> Result<<E::Record as Record>::Buffers> {
        self.evaluate::<E::Record>(&Source::new(operands, closure)?)
    }

    /// As [`map`](Self::map), but stores the results in those operands that are mutable, in their order.
    /// An operand that the closure ignores is not read.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let gradient = stream.clone_htod(&[2.0f32, -4.0])?;
    /// let mut weights = stream.clone_htod(&[1.0f32, 1.0])?;
    /// let mut velocity = stream.alloc_zeros::<f32>(2)?;
    /// let rate = 0.25;
    /// gpu.update((&mut weights, &mut velocity, &gradient), |w, v, g| {
    ///     let v = 0.9 * v + g;
    ///     (w - rate * v, v)
    /// })?;
    /// assert_eq!(stream.clone_dtoh(&weights)?, [0.5, 2.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// The results must have the types of the mutable operands:
    ///
    /// ```compile_fail,E0271
    /// # fn f(gpu: &rocarray::RocArray, x: &mut hip::HipSlice<f32>) {
    /// gpu.update(x, |x| x.cast::<f64>());
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// If broadcasting would repeat a mutable operand, and [as any method](Self#errors).
    #[doc(alias("map_into", "map_in_place", "for_each"))]
    pub fn update<A, F, E>(&self, operands: A, closure: F) -> Result<()>
    where
        A: Apply<F, E>,
        E: Exprs<Record: Record<List = A::Written>>,
    {
        let mut source = Source::default();
        trace_into(&mut source.function, || {
            A::apply(closure, parameter::<A::Item>(0))
        })?;
        operands.bind(&mut source.arrays);
        self.update_source(&mut source)
    }

    fn update_source(&self, source: &mut Source<'_>) -> Result<()> {
        if !source.arrays.are_flat() {
            arrange_for_update(&mut source.arrays)?;
        }

        let (len, geometry) = (source.len(), self.map_geometry(source));
        if len == 0 {
            return Ok(());
        }
        let mut call = Call::new(self, Kernel::Map, geometry);
        let outputs = source.arrays.places.iter().filter(|place| place.is_mutable);
        call.reading(source).arrays(Side::Outputs, outputs);
        let config = grid(len.div_ceil(geometry.len()), geometry.threads);
        // SAFETY: each array has `len` elements, and those that are written are borrowed mutably and repeat none.
        unsafe {
            call.launch(config, |launch| {
                source.arrays.declare_written(launch.arg(len))
            })
        }
    }

    /// Stores `values` in new buffers, in row-major order. That makes a view contiguous, or fills a buffer with a range.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// assert_eq!(stream.clone_dtoh(&gpu.collect(-1..3i16)?)?, [-1, 0, 1, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [As any method](Self#errors).
    #[doc(alias("contiguous", "range", "arange", "iota", "sequence"))]
    pub fn collect<V: Values>(&self, values: V) -> Result<<V::Item as Record>::Buffers> {
        self.evaluate::<V::Item>(&values.into_source()?)
    }

    /// Stores `values` in `outputs`, both in row-major order. Their shapes may differ.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless each output has an element for each value, and [as any method](Self#errors).
    pub fn copy<V: Values>(
        &self,
        values: V,
        outputs: impl Outputs<Item = <V::Item as Record>::Stored>,
    ) -> Result<()> {
        self.store(&values.into_source()?, &mut outputs.into_arrays())
    }

    pub(crate) fn evaluate<R: Record>(&self, source: &Source<'_>) -> Result<R::Buffers> {
        // SAFETY: `store` writes every element of its outputs.
        unsafe { self.produce::<R>(source.len(), |outputs| self.store(source, outputs)) }
    }

    /// The outputs have the types of the values, as the kernel would not compile otherwise.
    pub(crate) fn store(&self, source: &Source<'_>, outputs: &mut Arrays<'_>) -> Result<()> {
        let (len, geometry) = (source.len(), self.map_geometry(source));
        outputs.check_count(len)?;
        if len == 0 {
            return Ok(());
        }
        let mut call = Call::new(self, Kernel::Map, geometry);
        call.reading(source).writing(outputs);
        let config = grid(len.div_ceil(geometry.len()), geometry.threads);
        // SAFETY: each array has `len` elements, and the kernel touches no others.
        unsafe {
            call.launch(config, |launch| {
                source.arrays.declare_read(launch.arg(len));
                outputs.declare_written(launch);
            })
        }
    }

    #[inline]
    fn map_geometry(&self, source: &Source<'_>) -> Geometry {
        let inputs = widest_and_record_size(source.arrays.types_in_memory());
        let results = widest_and_record_size(source.function.result_types());
        (self.tuning.map).packed(inputs.0.max(results.0), inputs.1.max(results.1))
    }
}

/// Broadcasts the operands. The order of an update does not matter, so it takes that of its first output's memory.
#[inline(never)]
fn arrange_for_update(arrays: &mut Arrays<'_>) -> Result<()> {
    let mutable = |arrays: &Arrays<'_>| arrays.places.iter().filter(|it| it.is_mutable).count();
    let given = mutable(arrays);
    arrays.broadcast()?;
    if mutable(arrays) != given {
        let shape = arrays.shape().shape();
        return Err(Error::invalid(format!(
            "the operands come to the shape {shape:?}, which a mutable one does not fill"
        )));
    }
    let output = arrays.places.iter().find(|place| place.is_mutable);
    if let Some(layout) = output
        .map(|place| &place.layout)
        .filter(|it| !it.is_dense())
    {
        let mut order = Vec::from_iter(0..layout.len());
        order.sort_by_key(|&axis| Reverse(layout[axis].stride.unsigned_abs()));
        arrays.permute(&order);
    }
    Ok(())
}
