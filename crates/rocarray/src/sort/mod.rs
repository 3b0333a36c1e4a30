//! Sorting.

mod radix;
mod top_k;

use hip::HipSlice;

use self::radix::Payload;
use crate::operand::{Arrays, Bind, Columns, Source};
use crate::scalar::Type;
use crate::{Error, Integer, Number, OperandMut, Result, RocArray, Values};

/// Which end comes first. Either way, equal keys keep their order.
///
/// Floats are ordered as by `total_cmp`: -0 is less than +0, and NaNs lie beyond the infinity of their sign.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    /// The least first.
    Ascending,
    /// The greatest first.
    Descending,
}

impl Direction {
    /// `Ordering` of `kernels/keys.h`, for keys of this type.
    fn ordering(self, key: Type) -> [u64; 2] {
        let sign = 1 << (8 * key.size() - 1);
        let flip_if_negative = if key.is_float() { sign - 1 } else { 0 };
        let flip = if key.is_unsigned() { 0 } else { sign };
        [
            flip_if_negative,
            if self == Self::Descending {
                !flip
            } else {
                flip
            },
        ]
    }
}

impl RocArray {
    /// Sorts `keys` in place. If they have several axes, each row along the last is sorted by itself.
    ///
    /// It is a radix sort. Rows of more than a few thousand keys take scratch memory: for keys of 32 bits, from
    /// 1.8 times their size down to 1.1 for long ones. A view that is not contiguous is also copied.
    ///
    /// ```
    /// use rocarray::{ArrayViewMut, Direction::{Ascending, Descending}};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let mut x = stream.clone_htod(&[3, -1, 4, 1, -5, 9])?;
    /// gpu.sort(&mut x, Ascending)?;
    /// assert_eq!(stream.clone_dtoh(&x)?, [-5, -1, 1, 3, 4, 9]);
    /// gpu.sort(ArrayViewMut::new(&mut x, [2, 3])?, Descending)?;
    /// assert_eq!(stream.clone_dtoh(&x)?, [1, -1, -5, 9, 4, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [As any method](Self#errors).
    pub fn sort(&self, keys: impl OperandMut, direction: Direction) -> Result<()> {
        self.sort_arrays(keys.into_arrays(), direction)
    }

    /// As [`sort`](Self::sort), and moves each of `values` with its key.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the two differ in shape, and [as any method](Self#errors).
    #[doc(alias = "sort_by_key")]
    pub fn sort_pairs(
        &self,
        keys: impl OperandMut,
        values: impl OperandMut,
        direction: Direction,
    ) -> Result<()> {
        self.sort_arrays((keys, values).into_arrays(), direction)
    }

    /// The positions of `keys` in the order that [`sort`](Self::sort) would give them. Each counts from the start of its row.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let x = stream.clone_htod(&[0.5f32, 2.0, 0.5, -1.0])?;
    /// let order = gpu.argsort(&x, rocarray::Direction::Descending)?;
    /// assert_eq!(stream.clone_dtoh(&order)?, [1, 0, 2, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [As any method](Self#errors).
    pub fn argsort(
        &self,
        keys: impl Values<Item: Number>,
        direction: Direction,
    ) -> Result<HipSlice<usize>> {
        self.argsort_as(keys, direction)
    }

    /// As [`argsort`](Self::argsort), with positions of another type. Narrower ones are faster.
    ///
    /// # Errors
    ///
    /// Also if a row is too long for that type.
    pub fn argsort_as<I: Integer>(
        &self,
        keys: impl Values<Item: Number>,
        direction: Direction,
    ) -> Result<HipSlice<I>> {
        let source = keys.into_source()?;
        let (_, row_len) = source.arrays.shape().rows();
        if row_len.saturating_sub(1) as u64 > I::GREATEST.to_word() {
            let name = std::any::type_name::<I>();
            return Err(Error::invalid(format!(
                "`{name}` cannot hold the positions of {row_len} keys"
            )));
        }
        Ok(self.sorted_copy::<I>(&source, direction)?.1)
    }

    /// The source's values, each row sorted, and where in its row each was.
    fn sorted_copy<I: Integer>(
        &self,
        source: &Source<'_>,
        direction: Direction,
    ) -> Result<(Columns, HipSlice<I>)> {
        let (len, (_, row_len)) = (source.len(), source.arrays.shape().rows());
        // SAFETY: `store` writes the keys, and the sort writes the positions without reading them.
        let (mut keys, mut positions) = unsafe {
            (
                Columns::new(&self.stream, source.function.result_types(), len)?,
                self.stream.alloc::<I>(len)?,
            )
        };
        let mut arrays = keys.arrays();
        self.store(source, &mut arrays)?;
        (&mut positions).bind(&mut arrays);
        radix::sort(self, arrays, Payload::Positions, row_len, direction)?;
        Ok((keys, positions))
    }

    /// The first array has the keys, and the second, if there is one, their values.
    fn sort_arrays(&self, mut arrays: Arrays<'_>, direction: Direction) -> Result<()> {
        arrays.check_same_shape()?;
        let (len, (_, row_len)) = (arrays.shape().count(), arrays.shape().rows());
        if arrays.places.iter().all(|place| place.layout.is_dense()) {
            return radix::sort(self, arrays, Payload::Values, row_len, direction);
        }
        // SAFETY: `store` writes them first.
        let mut dense = unsafe { Columns::new(&self.stream, arrays.types(), len) }?;
        let mut strided = Source::plain(arrays);
        self.store(&strided, &mut dense.arrays())?;
        radix::sort(self, dense.arrays(), Payload::Values, row_len, direction)?;
        self.store(&Source::plain(dense.arrays()), &mut strided.arrays)
    }
}
