//! Keeping some values, in their order.

use hip::HipSlice;

use crate::expr::{Expr, parameter, trace};
use crate::handle::grid;
use crate::kernel::{Call, Kernel, Side, record_size, widest};
use crate::operand::{Arrays, Columns, Kind, Place, Source};
use crate::scalar::Type;
use crate::{Apply, Exprs, Maybe, Number, Operand, Outputs, Record, Result, RocArray};

type Buffers<A> = <<A as crate::Operands>::Item as Record>::Buffers;

impl RocArray {
    /// The elements for which `predicate` holds, in row-major order, with a buffer for each operand.
    ///
    /// It reads the operands twice, and in between waits to learn the length. [`select_into`](Self::select_into)
    /// does neither.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let x = stream.clone_htod(&[3, -1, 4, -1, -5])?;
    /// assert_eq!(stream.clone_dtoh(&gpu.select(&x, |x| x.gt(0))?)?, [3, 4]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// In a capture, and [as any method](Self#errors).
    #[doc(alias("filter", "copy_if", "compact"))]
    pub fn select<A: Apply<F, Expr<bool>>, F>(
        &self,
        operands: A,
        predicate: F,
    ) -> Result<Buffers<A>> {
        self.kept::<A::Item>(&judged(operands, predicate)?)
    }

    /// As [`select`](Self::select), but the closure also says what to keep.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let x = stream.clone_htod(&[0u8, 7, 0, 9])?;
    /// let nonzero = gpu.select_map((&x, 0u32..), |x, index| x.ne(0).then_some(index))?;
    /// assert_eq!(stream.clone_dtoh(&nonzero)?, [1, 3]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`select`](Self::select).
    #[doc(alias("filter_map", "nonzero"))]
    pub fn select_map<A: Apply<F, Maybe<E>>, F, E: Exprs>(
        &self,
        operands: A,
        closure: F,
    ) -> Result<<E::Record as Record>::Buffers> {
        self.kept::<E::Record>(&Source::new(operands, closure)?)
    }

    /// As [`select_map`](Self::select_map), into the start of `outputs`, in one pass and with no wait.
    ///
    /// Returns a buffer with the number of values that the closure kept. If the outputs are too short, they get
    /// the first of those. Their other elements stay as they are.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`](crate::Error::Shape) if the outputs differ in shape, and [as any method](Self#errors).
    pub fn select_into<A: Apply<F, Maybe<E>>, F, E: Exprs>(
        &self,
        operands: A,
        closure: F,
        outputs: impl Outputs<Item = <E::Record as Record>::Stored>,
    ) -> Result<HipSlice<usize>> {
        self.split(
            &Source::new(operands, closure)?,
            &mut outputs.into_arrays(),
            None,
        )
    }

    /// The elements for which `predicate` holds, and the others, both in row-major order. It waits as
    /// [`select`](Self::select) does.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let (even, odd) = gpu.partition(0..5u32, |x| (x % 2).eq(0))?;
    /// assert_eq!((stream.clone_dtoh(&even)?, stream.clone_dtoh(&odd)?), (vec![0, 2, 4], vec![1, 3]));
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`select`](Self::select).
    pub fn partition<A: Apply<F, Expr<bool>>, F>(
        &self,
        operands: A,
        predicate: F,
    ) -> Result<(Buffers<A>, Buffers<A>)> {
        let source = judged(operands, predicate)?;
        let count = self.count_kept(&source)?;
        let mut kept = self.zeros::<A::Item>(count)?;
        let mut rejected = self.zeros::<A::Item>(source.len() - count)?;
        let arrays = Arrays::of::<A::Item>;
        self.split(
            &source,
            &mut arrays(&mut kept),
            Some(&mut arrays(&mut rejected)),
        )?;
        Ok((kept, rejected))
    }

    /// As [`partition`](Self::partition), into the starts of `kept` and `rejected`, which are filled as
    /// [`select_into`](Self::select_into) fills its outputs. Returns a buffer with the number that were kept.
    ///
    /// # Errors
    ///
    /// As [`select_into`](Self::select_into).
    pub fn partition_into<A: Apply<F, Expr<bool>>, F>(
        &self,
        operands: A,
        predicate: F,
        kept: impl Outputs<Item = A::Item>,
        rejected: impl Outputs<Item = A::Item>,
    ) -> Result<HipSlice<usize>> {
        let source = judged(operands, predicate)?;
        self.split(
            &source,
            &mut kept.into_arrays(),
            Some(&mut rejected.into_arrays()),
        )
    }

    /// The first of each run of equal elements, as [`Vec::dedup`] leaves. Of a sorted array, those are its
    /// distinct values. It waits as [`select`](Self::select) does.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// let x = stream.clone_htod(&[7, 7, 2, 2, 2, 7])?;
    /// assert_eq!(stream.clone_dtoh(&gpu.unique(&x)?)?, [7, 2, 7]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`select`](Self::select).
    #[doc(alias = "dedup")]
    pub fn unique<T: Number>(&self, operand: impl Operand<Item = T>) -> Result<HipSlice<T>> {
        self.kept::<T>(&firsts_of_runs(operand)?)
    }

    /// As [`unique`](Self::unique), into the start of `output`, as [`select_into`](Self::select_into) fills that.
    ///
    /// # Errors
    ///
    /// [As any method](Self#errors).
    pub fn unique_into<T: Number>(
        &self,
        operand: impl Operand<Item = T>,
        output: impl Outputs<Item = T>,
    ) -> Result<HipSlice<usize>> {
        self.split(&firsts_of_runs(operand)?, &mut output.into_arrays(), None)
    }

    fn kept<R: Record>(&self, source: &Source<'_>) -> Result<R::Buffers> {
        let mut kept = self.zeros::<R>(self.count_kept(source)?)?;
        self.split(source, &mut Arrays::of::<R>(&mut kept), None)?;
        Ok(kept)
    }

    /// A selection might not fill its buffers, if another thread launches a graph that rewrites the operands
    /// after they have been counted. So they are not left uninitialised.
    fn zeros<R: Record>(&self, len: usize) -> Result<R::Buffers> {
        // SAFETY: `clear` writes every element.
        unsafe { self.produce::<R>(len, |outputs| outputs.clear(&self.stream)) }
    }

    /// Runs the kernel with no room for its results, which saves compiling another.
    fn count_kept(&self, source: &Source<'_>) -> Result<usize> {
        self.check_may_wait("a selection that returns new buffers")?;
        let mut types = Vec::from_iter(source.function.result_types());
        types.pop();
        // SAFETY: they have no elements.
        let mut nowhere = unsafe { Columns::new(&self.stream, types.into_iter(), 0) }?;
        let count = self.split(source, &mut nowhere.arrays(), None)?;
        crate::record::Fields::download(&self.stream, &count)
    }

    /// The last result of the source's function says whether the others are kept.
    fn split(
        &self,
        source: &Source<'_>,
        outputs: &mut Arrays<'_>,
        mut rejects: Option<&mut Arrays<'_>>,
    ) -> Result<HipSlice<usize>> {
        outputs.check_same_shape()?;
        rejects
            .as_deref_mut()
            .map(Arrays::check_same_shape)
            .transpose()?;
        let room_for_rejects = rejects.as_ref().map_or(0, |it| it.shape().count());
        let (len, inputs) = (source.len(), source.arrays.types_in_memory());
        let item_bytes = record_size(inputs.clone()).max(record_size(outputs.types()));
        let geometry = self
            .tuning
            .select
            .staged()
            .packed(widest(inputs), item_bytes);
        let tiles = len.div_ceil(geometry.len()).max(1);
        let mut board = self.board(tiles)?;
        // SAFETY: the last tile writes it.
        let mut count = unsafe { self.stream.alloc::<usize>(1) }?;

        let mut call = Call::new(self, Kernel::Select, geometry);
        call.reading(source).writing(outputs);
        call.arrays(Side::Rejects, rejects.iter().flat_map(|it| &it.places));
        let room = outputs.shape().count();
        // SAFETY: the source has `len` values, the kernel writes no more than there is room for, and the board
        // is a new one for these tiles.
        unsafe {
            call.launch(grid(tiles, geometry.threads), |launch| {
                launch.arg(len).arg(room).arg(room_for_rejects);
                launch.arg(&mut count).arg(tiles).arg(board.as_mut());
                source.arrays.declare_read(launch);
                outputs.declare_written(launch);
                if let Some(rejects) = rejects {
                    rejects.declare_written(launch);
                }
            })
        }?;
        Ok(count)
    }
}

/// The operands, and whether `predicate` holds for them.
fn judged<'a, A: Apply<F, Expr<bool>> + 'a, F>(operands: A, predicate: F) -> Result<Source<'a>> {
    Source::traced(operands, |item| A::apply(predicate, item).then_some(item))
}

fn firsts_of_runs<'a, T: Number>(operand: impl Operand<Item = T> + 'a) -> Result<Source<'a>> {
    let mut arrays = operand.into_arrays();
    arrays.broadcast()?;
    let place = arrays.places[0];
    if place.kind == Kind::Counter {
        // The values of a range all differ.
        let function = trace(|| Expr::constant(true).then_some(parameter::<T>(0)))?;
        return Ok(Source { arrays, function });
    }
    arrays.places.push(Place {
        kind: Kind::Lagging,
        ..place
    });
    arrays.push_counter(Type::U64, Kind::Counter, 0, place.layout.to_row_major());
    let function = trace(|| {
        let (value, previous, index) = parameter::<(T, T, usize)>(0);
        (value.ne(previous) | index.eq(Expr::constant(0))).then_some(value)
    })?;
    Ok(Source { arrays, function })
}
