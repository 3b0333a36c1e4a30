//! Scans.

use hip::HipSlice;

use crate::handle::grid;
use crate::kernel::{Call, Kernel, widest};
use crate::operand::{Arrays, Source};
use crate::reduce::TracedReduction;
use crate::{Outputs, Record, Reduction, Result, RocArray, Values};

type Output<R, V> = <R as Reduction<<V as Values>::Item>>::Output;

/// Whether a value counts towards its own result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Own {
    Included,
    Excluded,
}

impl RocArray {
    /// For each value in row-major order, the [reduction](crate::reduction) of all up to and including it. The
    /// same values give the same bits on every run.
    ///
    /// Neighbouring results group their values differently. So by rounding, a sum of floats that are not negative
    /// can come out just below the one before it.
    ///
    /// ```
    /// use rocarray::reduction::{Max, Sum};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let x = stream.clone_htod(&[3u32, 1, 4, 1])?;
    /// assert_eq!(stream.clone_dtoh(&gpu.inclusive_scan(Sum, &x)?)?, [3, 4, 8, 9]);
    /// assert_eq!(stream.clone_dtoh(&gpu.exclusive_scan(Sum, &x)?)?, [0, 3, 4, 8]);
    /// assert_eq!(stream.clone_dtoh(&gpu.inclusive_scan(Max, &x)?)?, [3, 3, 4, 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [As any method](Self#errors).
    #[doc(alias("cumsum", "prefix_sum"))]
    pub fn inclusive_scan<R: Reduction<V::Item>, V: Values>(
        &self,
        reduction: R,
        values: V,
    ) -> Result<<Output<R, V> as Record>::Buffers> {
        self.scan(Own::Included, reduction, values)
    }

    /// For each value, the reduction of all before it. The first result is the finished identity, such as 0 for a sum.
    ///
    /// # Errors
    ///
    /// [As any method](Self#errors).
    pub fn exclusive_scan<R: Reduction<V::Item>, V: Values>(
        &self,
        reduction: R,
        values: V,
    ) -> Result<<Output<R, V> as Record>::Buffers> {
        self.scan(Own::Excluded, reduction, values)
    }

    /// As [`inclusive_scan`](Self::inclusive_scan), into `outputs`.
    ///
    /// # Errors
    ///
    /// Also [`Error::Shape`](crate::Error::Shape) unless each has an element for each value.
    pub fn inclusive_scan_into<R: Reduction<V::Item>, V: Values>(
        &self,
        reduction: R,
        values: V,
        outputs: impl Outputs<Item = <Output<R, V> as Record>::Stored>,
    ) -> Result<()> {
        let (reduction, source) = (TracedReduction::new(&reduction)?, values.into_source()?);
        self.scan_into(
            Own::Included,
            &reduction,
            &source,
            &mut outputs.into_arrays(),
        )
    }

    /// As [`exclusive_scan`](Self::exclusive_scan), into `outputs`.
    ///
    /// # Errors
    ///
    /// Also [`Error::Shape`](crate::Error::Shape) unless each has an element for each value.
    pub fn exclusive_scan_into<R: Reduction<V::Item>, V: Values>(
        &self,
        reduction: R,
        values: V,
        outputs: impl Outputs<Item = <Output<R, V> as Record>::Stored>,
    ) -> Result<()> {
        let (reduction, source) = (TracedReduction::new(&reduction)?, values.into_source()?);
        self.scan_into(
            Own::Excluded,
            &reduction,
            &source,
            &mut outputs.into_arrays(),
        )
    }

    fn scan<R: Reduction<V::Item>, V: Values>(
        &self,
        own: Own,
        reduction: R,
        values: V,
    ) -> Result<<Output<R, V> as Record>::Buffers> {
        let (reduction, source) = (TracedReduction::new(&reduction)?, values.into_source()?);
        let fill = |outputs: &mut Arrays<'_>| self.scan_into(own, &reduction, &source, outputs);
        // SAFETY: `scan_into` writes every element of its outputs.
        unsafe { self.produce::<Output<R, V>>(source.len(), fill) }
    }

    fn scan_into(
        &self,
        own: Own,
        reduction: &TracedReduction,
        source: &Source<'_>,
        outputs: &mut Arrays<'_>,
    ) -> Result<()> {
        let len = source.len();
        outputs.check_count(len)?;
        if len == 0 {
            return Ok(());
        }
        let widest = widest(source.arrays.types_in_memory().chain(outputs.types()));
        let geometry = self
            .tuning
            .scan
            .packed(widest, reduction.item_bytes(source));
        let tiles = len.div_ceil(geometry.len());
        let mut board = self.board(tiles)?;

        let mut call = Call::new(self, Kernel::Scan, geometry);
        reduction.add_to(call.reading(source).writing(outputs));
        // SAFETY: each array has `len` elements, and the board is a new one for these tiles.
        unsafe {
            call.launch(grid(tiles, geometry.threads), |launch| {
                launch.arg(len).arg(own == Own::Included);
                launch.arg(tiles).arg(board.as_mut());
                source.arrays.declare_read(launch);
                outputs.declare_written(launch);
            })
        }
    }

    /// The memory through which `tiles` pass each other their states, as `kernels/look_back.h` lays it out.
    pub(crate) fn board(&self, tiles: usize) -> Result<Option<HipSlice<u64>>> {
        const LINE_WORDS: usize = 16;
        let posts = tiles + tiles.div_ceil(self.tuning.wave.lanes());
        let allocate = || self.stream.alloc_zeros((1 + posts) * LINE_WORDS);
        Ok((tiles > 1).then(allocate).transpose()?)
    }
}
