//! The first few of a sort, without sorting the rest.

use hip::HipSlice;

use super::Direction;
use super::radix::{self, Payload, SHORT_ROW};
use crate::handle::grid;
use crate::kernel::{Call, Kernel, Sorted};
use crate::layout::{Axis, Layout};
use crate::operand::{Bind, Source};
use crate::tuning::Geometry;
use crate::{Error, Number, Result, RocArray, Values};

/// A round must leave at most this share of a tile to be worth more than sorting.
const LEAST_SHRINKING: usize = 4;
/// With more bytes of keys in a thread, too few blocks run at once to hide their barriers.
const MOST_BYTES: usize = 64;

/// Keys, and the positions that they had at first.
type Candidates<T> = (HipSlice<T>, HipSlice<usize>);

impl RocArray {
    /// The first `k` keys that [`sort`](Self::sort) would give, and their positions, as
    /// [`argsort`](Self::argsort) would. With several axes, there are `k` for each row along the last.
    ///
    /// For a `k` of up to several hundred it reads the keys once. For a larger one, or for short rows, it sorts them all.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let logits = stream.clone_htod(&[0.1f32, 2.5, -1.0, 0.7])?;
    /// let (best, tokens) = gpu.top_k(&logits, 2, rocarray::Direction::Descending)?;
    /// assert_eq!(stream.clone_dtoh(&best)?, [2.5, 0.7]);
    /// assert_eq!(stream.clone_dtoh(&tokens)?, [1, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::TooFew`] if a row has fewer than `k` keys, and [as any method](Self#errors).
    pub fn top_k<T: Number>(
        &self,
        keys: impl Values<Item = T>,
        k: usize,
        direction: Direction,
    ) -> Result<(HipSlice<T>, HipSlice<usize>)> {
        let source = keys.into_source()?;
        let (rows, len) = source.arrays.shape().rows();
        if k > len {
            return Err(Error::TooFew { len, needed: k });
        }
        if rows == 0 || k == 0 {
            return Ok((self.stream.null()?, self.stream.null()?));
        }
        let geometry = self
            .tuning
            .sort
            .at_most(MOST_BYTES)
            .unpacked(size_of::<T>());
        // A round gives each row a whole tile, where a sort packs short rows side by side.
        if len <= SHORT_ROW || k > geometry.len() / LEAST_SHRINKING {
            return self.start_of_sort(&source, k, direction);
        }

        let round = Round {
            gpu: self,
            geometry: geometry.shrunk_to(len),
            rows,
            k,
            direction,
        };
        let mut best = round.run::<T>(&source, None)?;
        while best.0.len() > rows * k {
            let (keys, positions) = best;
            best = round.run(&Source::plain((&keys).into_arrays()), Some(&positions))?;
        }
        radix::sort(
            self,
            (&mut best.0, &mut best.1).into_arrays(),
            Payload::Values,
            k,
            direction,
        )?;
        Ok(best)
    }

    fn start_of_sort<T: Number>(
        &self,
        source: &Source<'_>,
        k: usize,
        direction: Direction,
    ) -> Result<Candidates<T>> {
        let (rows, row_len) = source.arrays.shape().rows();
        let (mut keys, positions) = self.sorted_copy::<usize>(source, direction)?;
        let mut arrays = keys.arrays();
        (&positions).bind(&mut arrays);
        let starts = Layout::new([
            Axis {
                len: rows,
                stride: row_len as isize,
            },
            Axis { len: k, stride: 1 },
        ])?;
        arrays
            .places
            .iter_mut()
            .for_each(|place| place.layout = starts);
        self.evaluate::<(T, usize)>(&Source::plain(arrays))
    }
}

/// Keeps the best `k` of each tile.
struct Round<'g> {
    gpu: &'g RocArray,
    geometry: Geometry,
    rows: usize,
    k: usize,
    direction: Direction,
}

impl Round<'_> {
    /// `positions` has one for each of the source's keys, unless those are the original ones.
    fn run<T: Number>(
        &self,
        source: &Source<'_>,
        positions: Option<&HipSlice<usize>>,
    ) -> Result<Candidates<T>> {
        let Self {
            gpu,
            geometry,
            rows,
            k,
            ..
        } = *self;
        let (row_len, ordering) = (source.len() / rows, self.direction.ordering(T::TYPE));
        let tiles = row_len.div_ceil(geometry.len());
        let kept_len = (tiles - 1) * k + k.min(row_len - (tiles - 1) * geometry.len());
        // SAFETY: the kernel writes every element of both.
        let mut kept: Candidates<T> = unsafe {
            (
                gpu.stream.alloc(rows * kept_len)?,
                gpu.stream.alloc(rows * kept_len)?,
            )
        };

        let sorted = Sorted {
            key: T::TYPE.bits(),
            payload: None,
        };
        let mut call = Call::new(gpu, Kernel::TopK(sorted), geometry);
        call.reading(source);
        // SAFETY: the source has `rows` rows of `row_len`. Each tile keeps `k` keys, or all if it has fewer,
        // which comes to `kept_len` in each row.
        unsafe {
            call.launch(grid(rows * tiles, geometry.threads), |launch| {
                launch.arg(positions).arg(&mut kept.0).arg(&mut kept.1);
                launch.arg(&ordering).arg(rows).arg(row_len).arg(tiles);
                source
                    .arrays
                    .declare_read(launch.arg(k as u32).arg(kept_len));
            })
        }?;
        Ok(kept)
    }
}
