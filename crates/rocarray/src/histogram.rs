//! Counting values.

use std::ops::Range;

use hip::HipSlice;

use crate::handle::grid;
use crate::kernel::{Call, Kernel, record_size, widest};
use crate::operand::Source;
use crate::{Error, Expr, Integer, Number, Result, RocArray, Values};

/// Up to this many bins, each block counts them all in shared memory.
const MOST_LOCAL_BINS: usize = 8192;
/// Of more bins, it counts this many there.
const CACHED_BINS: usize = 2048;
/// Each block adds all its bins to the result, so there are only enough to fill a large GPU.
const ENOUGH_BLOCKS: usize = 2048;
/// Keeps a block's counts within 32 bits.
const MOST_STEPS: usize = 1 << 16;

impl RocArray {
    /// How often each of the numbers `0..bins` occurs. Other values are not counted.
    ///
    /// With [`mapped`](crate::mapped), a closure can choose the bins.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let labels = stream.clone_htod(&[2, 0, 2, -1, 7])?;
    /// assert_eq!(stream.clone_dtoh(&gpu.bincount(&labels, 3)?)?, [1, 0, 2]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [As any method](Self#errors).
    pub fn bincount<T: Integer>(
        &self,
        values: impl Values<Item = T>,
        bins: usize,
    ) -> Result<HipSlice<usize>> {
        self.count_bins(&values.then(Expr::cast::<usize>)?, bins)
    }

    /// How many values fall in each of `bins` equal parts of `range`. Those outside it are not counted, and nor is NaN.
    ///
    /// A value's bin is `(value - range.start) * bins / (range.end - range.start)`, computed in `f64` and
    /// rounded down. For integers of any size, in a range with whole ends, that is exact while the product is below 2⁵³.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let pixels = stream.clone_htod(&[0u8, 63, 64, 255])?;
    /// assert_eq!(stream.clone_dtoh(&gpu.histogram(&pixels, 0.0..256.0, 4)?)?, [2, 1, 0, 1]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the range is empty or its width is not finite, and [as any method](Self#errors).
    pub fn histogram<T: Number>(
        &self,
        values: impl Values<Item = T>,
        range: Range<f64>,
        bins: usize,
    ) -> Result<HipSlice<usize>> {
        let Range { start, end } = range;
        if !(start < end && (end - start).is_finite()) {
            let message =
                format!("the range {range:?} of a histogram must have a positive, finite width");
            return Err(Error::invalid(message));
        }
        // A power of two changes no quotient, and keeps the product from overflowing.
        let scale = if ((end - start) * bins as f64).is_finite() {
            1.0
        } else {
            0.5f64.powi(64)
        };
        let source = values.then(|value| {
            let (offset, is_inside) = locate(value, range);
            let bin = offset * (bins as f64 * scale) / ((end - start) * scale);
            // Just below the end, rounding can reach it.
            let bin = bin.cast::<usize>().min(bins.saturating_sub(1));
            is_inside.select::<usize>(bin, bins)
        })?;
        self.count_bins(&source, bins)
    }

    /// The source's values are `usize`.
    fn count_bins(&self, source: &Source<'_>, bins: usize) -> Result<HipSlice<usize>> {
        let (len, mut counts) = (source.len(), self.stream.alloc_zeros(bins)?);
        if len == 0 || bins == 0 {
            return Ok(counts);
        }
        let inputs = source.arrays.types_in_memory();
        let geometry = self
            .tuning
            .reduce
            .packed(widest(inputs.clone()), record_size(inputs).max(4));
        let steps = len.div_ceil(geometry.len() * ENOUGH_BLOCKS).min(MOST_STEPS);
        let (span, is_cached) = (steps * geometry.len(), bins > MOST_LOCAL_BINS);
        let slots = if is_cached { CACHED_BINS } else { bins };
        let mut config = grid(len.div_ceil(span), geometry.threads);
        config.shared_mem_bytes = (slots * size_of::<u32>()) as u32 * (1 + u32::from(is_cached));

        let mut call = Call::new(self, Kernel::Histogram, geometry);
        call.reading(source);
        // SAFETY: the source has `len` values, and the kernel counts only those below `bins`, for which
        // there is room in `counts`. Shared memory has a count for each slot, and a tag if `is_cached`.
        unsafe {
            call.launch(config, |launch| {
                launch.arg(len).arg(span).arg(bins).arg(slots as u32);
                launch.arg(is_cached).arg(&mut counts);
                source.arrays.declare_read(launch);
            })
        }?;
        Ok(counts)
    }
}

/// How far `value` is from the start of `range`, and whether it is inside.
fn locate<T: Number>(value: Expr<T>, range: Range<f64>) -> (Expr<f64>, Expr<bool>) {
    let Range { start, end } = range;
    if T::TYPE.is_float() || size_of::<T>() < size_of::<u64>() {
        let value = value.cast::<f64>();
        return (value - start, value.ge(start) & value.lt(end));
    }
    // An `f64` would round the value, so it is counted from the first integer of its type in the range.
    let (least, greatest) = match T::TYPE.is_unsigned() {
        true => (u64::MIN.into(), u64::MAX.into()),
        false => (i64::MIN.into(), i64::MAX.into()),
    };
    let first = (start.ceil() as i128).max(least);
    let last = (end.ceil() as i128).saturating_sub(1).min(greatest);
    let steps = value.cast::<u64>() - first as u64;
    let is_inside = steps.le(last.wrapping_sub(first) as u64) & (first <= last);
    (steps.cast::<f64>() + (first as f64 - start), is_inside)
}
