//! The host's matrix views, in any layout.

use core::ops::Index;

use crate::output::Turns;
use crate::{block, thread};

/// Where a matrix's elements are. The host has checked that its buffer holds them all.
#[derive(Debug)]
pub(crate) struct Layout<T> {
    pub(crate) start: *mut T,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) row_stride: usize,
    pub(crate) col_stride: usize,
}

impl<T> Layout<T> {
    #[inline(always)]
    fn has(&self, row: usize, col: usize) -> bool {
        row < self.rows && col < self.cols
    }

    /// # Safety
    ///
    /// The matrix must have that element.
    #[inline(always)]
    unsafe fn place(&self, row: usize, col: usize) -> *mut T {
        // SAFETY: the buffer holds every element.
        unsafe { (self.start).add(row * self.row_stride + col * self.col_stride) }
    }
}

/// A matrix that all threads read. The host passes `&matrix` or a `MatrixView`.
#[derive(Debug)]
pub struct Matrix<T>(Layout<T>);

impl<T> Matrix<T> {
    /// # Safety
    ///
    /// The elements must be valid, and nothing may write them.
    #[inline(always)]
    pub(crate) unsafe fn new(layout: Layout<T>) -> Self {
        Self(layout)
    }

    /// How many rows it has.
    #[inline]
    pub fn rows(&self) -> usize {
        self.0.rows
    }

    /// How many columns it has.
    #[inline]
    pub fn cols(&self) -> usize {
        self.0.cols
    }

    /// The element, if there is one. `matrix[(row, col)]` panics if there is none.
    #[inline]
    pub fn get(&self, row: usize, col: usize) -> Option<&T> {
        // SAFETY: the matrix has the element, and nothing writes it.
        (self.0.has(row, col)).then(|| unsafe { &*self.0.place(row, col) })
    }
}

impl<T> Index<(usize, usize)> for Matrix<T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, (row, col): (usize, usize)) -> &T {
        match self.get(row, col) {
            Some(element) => element,
            None => outside(row, col, self.rows(), self.cols()),
        }
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn outside(row: usize, col: usize, rows: usize, cols: usize) -> ! {
    panic!("index out of bounds: the matrix is {rows} by {cols} but the index is ({row}, {col})")
}

/// A matrix of which each thread has its own elements. The host passes `&mut matrix` or a `MatrixViewMut`.
///
/// Columns are dealt out along x and rows along y, as an [`Output`](crate::Output) deals out its elements. A
/// loop over it thus covers the matrix once, whatever the launch's size. Threads with a z above zero have none.
///
/// ```
/// use rocm_device::prelude::*;
///
/// #[kernel]
/// pub fn blur(from: &Matrix<f32>, to: &mut OutputMatrix<f32>) {
///     for (row, col, to) in to.iter_mut() {
///         *to = (from[(row, col)] + from[(row, col + 1)] + from[(row + 1, col)]) / 3.0;
///     }
/// }
/// ```
#[derive(Debug)]
pub struct OutputMatrix<T>(Layout<T>);

impl<T> OutputMatrix<T> {
    /// # Safety
    ///
    /// The elements must be valid and distinct, and be used only through the value that each thread makes
    /// of them, once.
    #[inline(always)]
    pub(crate) unsafe fn new(layout: Layout<T>) -> Self {
        Self(layout)
    }

    /// How many rows the whole matrix has.
    #[inline]
    pub fn rows(&self) -> usize {
        self.0.rows
    }

    /// How many columns the whole matrix has.
    #[inline]
    pub fn cols(&self) -> usize {
        self.0.cols
    }

    /// The rows and the columns that are dealt to the thread at `(y, x)` of the grid.
    #[inline(always)]
    fn dealt_to(&self, y: usize, x: usize) -> (Turns, Turns) {
        let count = thread::count();
        // Without this, a matrix of no columns and `usize::MAX` rows would be walked for ever.
        let has_elements = self.rows() != 0 && self.cols() != 0;
        let rows = Turns::new(y, count.y, self.rows()).only_if(has_elements);
        (rows, Turns::new(x, count.x, self.cols()))
    }

    /// This thread's elements, each after its row and its column.
    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (usize, usize, &mut T)> {
        let at = thread::in_grid();
        let (rows, cols) = self.dealt_to(at.y, at.x);
        let layout = &self.0;
        pairs(rows.only_if(at.z == 0), cols).map(move |(row, col)| {
            // SAFETY: it is one of this thread's elements, each comes once, and the handle is borrowed.
            (row, col, unsafe { &mut *layout.place(row, col) })
        })
    }

    /// The element, if there is one and it is this thread's.
    #[inline]
    pub fn get_mut(&mut self, row: usize, col: usize) -> Option<&mut T> {
        let at = thread::in_grid();
        let (rows, cols) = self.dealt_to(at.y, at.x);
        let is_own = at.z == 0 && rows.has(row) && cols.has(col);
        // SAFETY: the element is inside the matrix and is this thread's, whose handle is borrowed.
        is_own.then(|| unsafe { &mut *self.0.place(row, col) })
    }

    /// Like [`iter_mut`](Self::iter_mut), but all threads of a block go round equally often, so the loop may
    /// [share](crate::Shared::share) values. A thread that has no element in a round gets `None`.
    #[inline]
    pub fn tiles(&mut self) -> impl Iterator<Item = (usize, usize, Option<&mut T>)> {
        let (corner, offset) = (block::corner(), thread::in_block());
        let (tops, lefts) = self.dealt_to(corner.y, corner.x);
        let layout = &self.0;
        pairs(tops.only_if(block::index().z == 0), lefts).map(move |(top, left)| {
            let (row, col) = (top + offset.y, left + offset.x);
            let is_own = offset.z == 0 && layout.has(row, col);
            // SAFETY: it is one of this thread's elements, each comes once, and the handle is borrowed.
            let element = is_own.then(|| unsafe { &mut *layout.place(row, col) });
            (row, col, element)
        })
    }
}

/// Each row with each column. It compiles to less than `flat_map` does.
#[inline(always)]
fn pairs(mut rows: Turns, cols: Turns) -> impl Iterator<Item = (usize, usize)> {
    let (mut row, mut rest) = (rows.next(), cols);
    core::iter::from_fn(move || {
        let col = rest.next().or_else(|| {
            (row, rest) = (rows.next(), cols);
            rest.next()
        });
        Some((row?, col?))
    })
}
