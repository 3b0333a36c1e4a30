//! Swapping rows and columns.

use crate::handle::grid;
use crate::kernel::{Call, Kernel, record_size};
use crate::operand::{Arrays, Source};
use crate::{Error, Outputs, Record, Result, RocArray, Values};

/// With fewer rows or columns, most of each square would be empty, and a strided copy is faster.
const NARROWEST: usize = 8;

impl RocArray {
    /// Stores `values` with their last two axes swapped. It is faster than [collecting](Self::collect) a
    /// [permuted](crate::ArrayView::permuted) view, as it both reads and writes consecutive elements.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let x = stream.clone_htod(&[1, 2, 3, 4, 5, 6])?;
    /// let turned = gpu.transpose(rocarray::ArrayView::new(&x, [2, 3])?)?;
    /// assert_eq!(stream.clone_dtoh(&turned)?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there are fewer than two axes, and [as any method](Self#errors).
    pub fn transpose<V: Values>(&self, values: V) -> Result<<V::Item as Record>::Buffers> {
        let mut source = values.into_source()?;
        // SAFETY: `turn` writes every element of its outputs.
        unsafe { self.produce::<V::Item>(source.len(), |outputs| self.turn(&mut source, outputs)) }
    }

    /// As [`transpose`](Self::transpose), into `outputs`.
    ///
    /// # Errors
    ///
    /// Also [`Error::Shape`] unless each has an element for each value.
    pub fn transpose_into<V: Values>(
        &self,
        values: V,
        outputs: impl Outputs<Item = <V::Item as Record>::Stored>,
    ) -> Result<()> {
        self.turn(&mut values.into_source()?, &mut outputs.into_arrays())
    }

    fn turn(&self, source: &mut Source<'_>, outputs: &mut Arrays<'_>) -> Result<()> {
        let (shape, len) = (*source.arrays.shape(), source.len());
        let [.., down, across] = *shape else {
            let message = format!("the shape {:?} has no two axes to swap", shape.shape());
            return Err(Error::invalid(message));
        };
        outputs.check_count(len)?;
        let (rows, columns) = (down.len, across.len);
        if rows.min(columns) < NARROWEST || len == 0 {
            let mut order = Vec::from_iter(0..shape.len());
            order.swap(shape.len() - 2, shape.len() - 1);
            source.arrays.permute(&order);
            return self.store(source, outputs);
        }

        // A square must fit in shared memory.
        let item_bytes = record_size(outputs.types());
        let side: u8 = match item_bytes {
            ..=4 => 64,
            5..=32 => 32,
            _ => 16,
        };
        let (geometry, batches) = (self.tuning.map.unpacked(item_bytes), len / (rows * columns));
        let squares = batches * rows.div_ceil(side.into()) * columns.div_ceil(side.into());
        let mut call = Call::new(self, Kernel::Transpose { side }, geometry);
        call.reading(source).writing(outputs);
        // SAFETY: each array has `batches × rows × columns` elements, and the kernel touches no others.
        unsafe {
            call.launch(grid(squares, geometry.threads), |launch| {
                launch.arg(batches).arg(rows).arg(columns);
                source.arrays.declare_read(launch);
                outputs.declare_written(launch);
            })
        }
    }
}
