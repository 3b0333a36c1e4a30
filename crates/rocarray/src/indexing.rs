//! Gather and scatter.

use hip::{DevicePtr, HipSlice, HipView};

use crate::handle::grid;
use crate::kernel::{Call, Kernel, divisor, record_size};
use crate::layout::Layout;
use crate::operand::{Arrays, Source};
use crate::{Error, Integer, Outputs, Record, Result, RocArray, Values};

/// Whether the indices of a gather or scatter were in range, which is known only once it has run.
///
/// If the call was captured, this tells of the graph's latest launch.
#[derive(Debug)]
#[must_use = "if an index was out of range, the call did nothing, and only this tells of it"]
pub struct IndexCheck {
    /// `Verdict` of `kernels/indices.h`.
    verdict: HipSlice<u64>,
    count: usize,
    rows: usize,
    is_signed: bool,
}

impl IndexCheck {
    /// Waits for the call.
    ///
    /// # Errors
    ///
    /// [`Error::IndexOutOfRange`] for the first index that was.
    pub fn wait(&self) -> Result<()> {
        let mut verdict = [0; 2];
        self.verdict
            .stream()
            .memcpy_dtoh(&self.verdict, &mut verdict)?;
        match verdict {
            [0, _] => Ok(()),
            [distance, index] => Err(Error::IndexOutOfRange {
                position: self.count - distance as usize,
                index: if self.is_signed {
                    (index as i64).into()
                } else {
                    index.into()
                },
                len: self.rows,
            }),
        }
    }
}

/// `Owners` of `kernels/indices.h`, with 2^`bits` slots.
struct Owners {
    slots: HipSlice<u64>,
    bits: u32,
    is_direct: bool,
}

/// The length of the first axis, and the shape with `count` in its place.
fn with_rows(shape: &Layout, count: usize) -> Result<(usize, Layout)> {
    let others = shape.iter().skip(1).map(|axis| axis.len);
    Ok((
        shape.axis(0)?.len,
        Layout::row_major([count].into_iter().chain(others))?,
    ))
}

impl RocArray {
    /// For each index, that element of `values`, or that whole row if they have several axes.
    ///
    /// It waits to learn whether the indices were in range. [`queue_gather`](Self::queue_gather) does not.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let table = stream.clone_htod(&[10, 11, 20, 21, 30, 31])?;
    /// let table = rocarray::ArrayView::new(&table, [3, 2])?;
    /// let rows = gpu.gather(table, &stream.clone_htod(&[2u32, 0])?)?;
    /// assert_eq!(stream.clone_dtoh(&rows)?, [30, 31, 10, 11]);
    ///
    /// let error = gpu.gather(table, &stream.clone_htod(&[1, -1])?).unwrap_err();
    /// assert_eq!(error.to_string(), "the index -1 at position 1 is out of range for a length of 3");
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::IndexOutOfRange`]; in a capture; and [as any method](Self#errors).
    #[doc(alias("take", "index_select", "embedding"))]
    pub fn gather<V: Values, I: Integer>(
        &self,
        values: V,
        indices: &impl DevicePtr<I>,
    ) -> Result<<V::Item as Record>::Buffers> {
        self.check_may_wait("a gather that waits for its check")?;
        let (source, indices) = (values.into_source()?, indices.as_view());
        let (_, shape) = with_rows(source.arrays.shape(), indices.len())?;
        let fill = |outputs: &mut Arrays<'_>| self.gather_rows(&source, indices, outputs)?.wait();
        // SAFETY: a gather whose check passes has written every element of its outputs.
        unsafe { self.produce::<V::Item>(shape.count(), fill) }
    }

    /// As [`gather`](Self::gather), into `outputs` and with no wait. If any index is out of range, the outputs
    /// stay as they are.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless each output has an element for each that is gathered, and [as any method](Self#errors).
    pub fn queue_gather<V: Values, I: Integer>(
        &self,
        values: V,
        indices: &impl DevicePtr<I>,
        outputs: impl Outputs<Item = <V::Item as Record>::Stored>,
    ) -> Result<IndexCheck> {
        self.gather_rows(
            &values.into_source()?,
            indices.as_view(),
            &mut outputs.into_arrays(),
        )
    }

    /// Writes each of `values` to the element of `outputs` that its index names, or each row to that row if the
    /// outputs have several axes. Where indices repeat, the last one wins, as in a loop.
    ///
    /// The values are broadcast. It waits to learn whether the indices were in range, and if any is not, the outputs
    /// stay as they are. [`queue_scatter`](Self::queue_scatter) does not wait.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let mut slots = stream.alloc_zeros::<i32>(4)?;
    /// gpu.scatter(7..10, &stream.clone_htod(&[3u8, 0, 3])?, &mut slots)?;
    /// assert_eq!(stream.clone_dtoh(&slots)?, [8, 0, 0, 9]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::IndexOutOfRange`]; in a capture; and as [`queue_scatter`](Self::queue_scatter).
    #[doc(alias("put", "index_copy"))]
    pub fn scatter<V: Values, I: Integer>(
        &self,
        values: V,
        indices: &impl DevicePtr<I>,
        outputs: impl Outputs<Item = <V::Item as Record>::Stored>,
    ) -> Result<()> {
        self.check_may_wait("a scatter that waits for its check")?;
        self.queue_scatter(values, indices, outputs)?.wait()
    }

    /// As [`scatter`](Self::scatter), with no wait.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the outputs differ in shape, or the values are not a row of them for each index; and
    /// [as any method](Self#errors).
    pub fn queue_scatter<V: Values, I: Integer>(
        &self,
        values: V,
        indices: &impl DevicePtr<I>,
        outputs: impl Outputs<Item = <V::Item as Record>::Stored>,
    ) -> Result<IndexCheck> {
        let (mut source, indices) = (values.into_source()?, indices.as_view());
        let mut outputs = outputs.into_arrays();
        outputs.check_same_shape()?;
        let (rows, shape) = with_rows(outputs.shape(), indices.len())?;
        source.arrays.broadcast_to(&shape)?;

        // A table that is at most half full, unless it has a slot for each row.
        let slots = rows
            .min(indices.len().saturating_mul(2))
            .max(2)
            .next_power_of_two();
        let mut owners = Owners {
            slots: self.stream.alloc_zeros(slots)?,
            bits: slots.ilog2(),
            is_direct: slots >= rows,
        };
        let check = self.check_indices(indices, rows, Some(&mut owners))?;
        self.move_rows(
            &source,
            indices,
            shape.count(),
            &mut outputs,
            check,
            Some(&mut owners),
        )
    }

    fn gather_rows<I: Integer>(
        &self,
        source: &Source<'_>,
        indices: HipView<'_, I>,
        outputs: &mut Arrays<'_>,
    ) -> Result<IndexCheck> {
        let (rows, shape) = with_rows(source.arrays.shape(), indices.len())?;
        outputs.check_count(shape.count())?;
        let check = self.check_indices(indices, rows, None)?;
        self.move_rows(source, indices, shape.count(), outputs, check, None)
    }

    fn check_indices<I: Integer>(
        &self,
        indices: HipView<'_, I>,
        rows: usize,
        owners: Option<&mut Owners>,
    ) -> Result<IndexCheck> {
        let (count, geometry) = (indices.len(), self.tuning.map.unpacked(size_of::<u64>()));
        let function = Call::new(self, Kernel::CheckIndices { index: I::TYPE }, geometry).load()?;
        let (bits, is_direct) = owners
            .as_ref()
            .map_or((0, false), |it| (it.bits, it.is_direct));
        let mut verdict = self.stream.alloc_zeros::<u64>(2)?;

        let mut launch = self.stream.launch_builder(&function);
        launch.arg(indices).arg(count).arg(rows).arg(&mut verdict);
        launch
            .arg(owners.map(|it| &mut it.slots))
            .arg(bits)
            .arg(is_direct);
        // SAFETY: there are `count` indices. Only those below `rows` claim a slot, and the table has room for all.
        unsafe { launch.launch(grid(count.div_ceil(geometry.len()), geometry.threads)) }?;
        drop(launch);
        Ok(IndexCheck {
            verdict,
            count,
            rows,
            is_signed: !I::TYPE.is_unsigned(),
        })
    }

    /// Moves `len` elements, a row for each index. With `owners` it scatters, and otherwise it gathers.
    fn move_rows<I: Integer>(
        &self,
        source: &Source<'_>,
        indices: HipView<'_, I>,
        len: usize,
        outputs: &mut Arrays<'_>,
        mut check: IndexCheck,
        owners: Option<&mut Owners>,
    ) -> Result<IndexCheck> {
        let (count, index) = (indices.len(), I::TYPE);
        let width = len.checked_div(count).unwrap_or(0);
        let by_width = divisor(width.max(1));
        let kernel = if owners.is_some() {
            Kernel::Scatter { index }
        } else {
            Kernel::Gather { index }
        };
        let geometry = self.tuning.map.unpacked(record_size(outputs.types()));
        let is_direct = owners.as_ref().is_some_and(|it| it.is_direct);
        let covered = if is_direct { check.rows * width } else { len };

        let mut call = Call::new(self, kernel, geometry);
        call.reading(source).writing(outputs);
        // Even with nothing to move, one block must note a bad index.
        let config = grid(covered.div_ceil(geometry.len()).max(1), geometry.threads);
        // SAFETY: the indexed arrays have `check.rows` rows, and the kernel follows no index beyond those. The
        // others have a row for each index, and it follows no position beyond those. Direct owners have a slot for each row.
        unsafe {
            call.launch(config, |launch| {
                launch.arg(indices).arg(count).arg(check.rows).arg(width);
                launch.arg(&by_width).arg(&mut check.verdict);
                if let Some(owners) = owners {
                    launch
                        .arg(&mut owners.slots)
                        .arg(owners.bits)
                        .arg(owners.is_direct);
                }
                source.arrays.declare_read(launch);
                outputs.declare_written(launch);
            })
        }?;
        Ok(check)
    }
}
