//! Vectors and dense matrices, as our kernels take both.

use hip::interop::Work;
use hip::{DeviceRepr, HipStream, HipView, HipViewMut};

use crate::kernels::launch;
use crate::{
    Element, Error, MatrixLayout, MatrixView, MatrixViewMut, Result, VectorView, VectorViewMut,
};

/// A shape, and where its elements lie in a buffer. It is `Grid` in the kernels too.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct Grid {
    rows: u64,
    cols: u64,
    first: u64,
    down: i64,
    across: i64,
}

// SAFETY: it is five integers, as in the kernels.
unsafe impl DeviceRepr for Grid {}

impl Grid {
    #[inline]
    fn of_vector(len: usize, step: isize) -> Self {
        let first = match step {
            ..0 => len.saturating_sub(1) * step.unsigned_abs(),
            _ => 0,
        };
        Self {
            rows: len as u64,
            cols: 1,
            first: first as u64,
            down: step as i64,
            across: 0,
        }
    }

    fn of_matrix(layout: MatrixLayout) -> Result<Self> {
        if layout.batch_count() != 1 {
            return Err(Error::invalid(
                "rocSPARSE takes one dense matrix at a time: choose it with `batches`",
            ));
        }
        let [rows, cols] = layout.shape().map(|size| size as u64);
        let [down, across] = layout.strides().map(|stride| stride as i64);
        Ok(Self {
            rows,
            cols,
            first: 0,
            down,
            across,
        })
    }

    #[inline]
    pub(crate) fn shape(self) -> [usize; 2] {
        [self.rows as usize, self.cols as usize]
    }

    /// The number of elements.
    #[inline]
    pub(crate) fn len(self) -> usize {
        (self.rows * self.cols) as usize
    }

    /// Whether this is a vector with no gaps, as rocSPARSE needs one.
    #[inline]
    pub(crate) fn is_contiguous_vector(self) -> bool {
        self.cols == 1 && (self.down == 1 || self.rows <= 1)
    }

    pub(crate) fn transposed(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            down: self.across,
            across: self.down,
            ..self
        }
    }
}

/// A buffer that holds every element of `grid`.
#[derive(Clone, Copy)]
pub(crate) struct Dense<'a, T> {
    pub(crate) data: HipView<'a, T>,
    pub(crate) grid: Grid,
}

/// A buffer that holds every element of `grid`, each in a place of its own.
pub(crate) struct DenseMut<'a, T> {
    pub(crate) data: HipViewMut<'a, T>,
    pub(crate) grid: Grid,
}

impl<'a, T> Dense<'a, T> {
    #[inline]
    pub(crate) fn vector(view: impl Into<VectorView<'a, T>>) -> Self {
        let view = view.into();
        Self {
            grid: Grid::of_vector(view.len(), view.step()),
            data: view.data(),
        }
    }

    pub(crate) fn matrix(view: MatrixView<'a, T>) -> Result<Self> {
        Ok(Self {
            grid: Grid::of_matrix(view.layout())?,
            data: view.data(),
        })
    }
}

impl<'a, T: Element> DenseMut<'a, T> {
    #[inline]
    pub(crate) fn vector(view: impl Into<VectorViewMut<'a, T>>) -> Self {
        let view = view.into();
        Self {
            grid: Grid::of_vector(view.len(), view.step()),
            data: view.into_data(),
        }
    }

    pub(crate) fn matrix(view: MatrixViewMut<'a, T>) -> Result<Self> {
        Ok(Self {
            grid: Grid::of_matrix(view.layout())?,
            data: view.into_data(),
        })
    }

    /// Multiplies each element by `factor`. With 0 it reads none.
    pub(crate) fn scale(&mut self, stream: &HipStream, factor: T) -> Result<()> {
        if factor == T::ONE {
            return Ok(());
        }
        // SAFETY: it touches the elements of the grid.
        unsafe {
            launch!(stream, scale<T>(self.grid.len(); &factor, self.data.as_view_mut(), &self.grid))
        }
    }

    /// Sets each element to that of `from`, times the factor of its row if there are any.
    pub(crate) fn assign(
        &mut self,
        stream: &HipStream,
        from: Dense<'_, T>,
        factors: Option<HipView<'_, T>>,
    ) -> Result<()> {
        debug_assert_eq!(from.grid.shape(), self.grid.shape());
        debug_assert!(factors.is_none_or(|factors| factors.len() == self.grid.shape()[0]));
        let (is_scaled, factors) = (factors.is_some(), factors.unwrap_or(from.data));
        // SAFETY: it touches the elements of two grids of one shape, and a factor for each row.
        unsafe {
            launch!(stream, assign<T>(
                self.grid.len(); is_scaled, factors, from.data, &from.grid, self.data.as_view_mut(), &self.grid
            ))
        }
    }
}

/// Fails if `stream` would refuse work that reads what `declare` names. An operation of several steps asks this
/// before the first changes its output.
pub(crate) fn check_readable<'a>(
    stream: &'a HipStream,
    declare: impl FnOnce(&mut Work<'a>),
) -> Result<()> {
    let mut work = stream.work();
    declare(&mut work);
    work.submit(|_| Ok(()))
}
