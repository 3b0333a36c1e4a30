//! Buffers whose elements are dealt out to the threads.
//!
//! Who owns an element follows from the launch's shape alone, which is the same for all threads. So every
//! element has exactly one owner in a launch of any shape, and no argument can change that.

use core::marker::PhantomData;

use crate::{block, thread};

/// The indices below `len` that are dealt to one of several takers, in turn.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Turns {
    next: usize,
    takers: usize,
    len: usize,
}

impl Turns {
    /// `len` must be at most `isize::MAX`, and `takers` at most `u32::MAX`, so that no sum wraps.
    #[inline(always)]
    pub(crate) fn new(first: usize, takers: usize, len: usize) -> Self {
        let next = first;
        Self { next, takers, len }
    }

    /// No indices unless `has_any`.
    #[inline(always)]
    pub(crate) fn only_if(self, has_any: bool) -> Self {
        let len = if has_any { self.len } else { 0 };
        Self { len, ..self }
    }

    /// Whether `index` is among them, when none has been taken yet.
    #[inline(always)]
    pub(crate) fn has(self, index: usize) -> bool {
        index < self.len
            && (index == self.next || index.checked_rem(self.takers) == Some(self.next))
    }
}

impl Iterator for Turns {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let index = self.next;
        if index >= self.len {
            return None;
        }
        self.next = index.wrapping_add(self.takers);
        Some(index)
    }
}

/// A buffer of which each thread has its own elements. The host passes `&mut buffer` or a mutable view.
///
/// With `n` threads along x, thread `i` has the elements `i`, `i + n`, `i + 2n` and so on. A loop over it
/// thus covers the buffer once, whatever the launch's size. Threads with a y or z above zero have none.
///
/// ```
/// use rocm_device::prelude::*;
///
/// #[kernel]
/// pub fn differences(x: &[f32], y: &mut Output<f32>) {
///     for (i, y) in y {
///         *y = x[i + 1] - x[i];
///     }
/// }
/// ```
///
/// A thread cannot name another's element,
///
/// ```compile_fail,E0608
/// fn first(y: &mut rocm_device::Output<f32>) { y[0] = 1.0 }
/// ```
///
/// borrow one of its own twice,
///
/// ```compile_fail,E0499
/// fn twice(y: &mut rocm_device::Output<f32>) { let both = (y.iter_mut(), y.iter_mut()); }
/// ```
///
/// or hand its elements to another:
///
/// ```compile_fail,E0277
/// fn pass(y: &mut rocm_device::Output<f32>) { rocm_device::wave::shuffle(y.get_mut(0), 0); }
/// ```
#[derive(Debug)]
pub struct Output<T> {
    start: *mut T,
    len: usize,
    /// The launch's threads if they all lie along x, as most launches' do, and else zero.
    row: u32,
}

impl<T> Output<T> {
    /// # Safety
    ///
    /// The elements must be valid, and be used only through the value that each thread makes of them, once.
    /// `row` must be zero, or as the field says.
    #[inline(always)]
    pub(crate) unsafe fn new(start: *mut T, len: usize, row: u32) -> Self {
        Self { start, len, row }
    }

    /// How many elements the whole buffer has.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the whole buffer is empty.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    fn own(&self) -> Turns {
        let first = thread::in_grid().x;
        // Working this out would be a fifth of the instructions of a small kernel.
        if self.row != 0 {
            return Turns::new(first, self.row as usize, self.len);
        }
        let first = if is_on_x_axis() { first } else { usize::MAX };
        Turns::new(first, thread::count().x, self.len)
    }

    /// This thread's elements, with their indices.
    #[inline]
    pub fn iter_mut(&mut self) -> Elements<'_, T> {
        Elements {
            start: self.start,
            indices: self.own(),
            borrow: PhantomData,
        }
    }

    /// The element at `index`, if there is one and it is this thread's.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        // SAFETY: the element is inside the buffer and is this thread's, whose handle is borrowed.
        (self.own().has(index)).then(|| unsafe { &mut *self.start.add(index) })
    }

    /// Like [`iter_mut`](Self::iter_mut), but all threads of a block go round equally often, so the loop may
    /// [share](crate::Shared::share) values. A thread that has no element in a round gets `None`.
    #[inline]
    pub fn tiles(&mut self) -> impl Iterator<Item = (usize, Option<&mut T>)> {
        let (start, len, offset) = (self.start, self.len, thread::in_block().x);
        let corners = Turns::new(block::corner().x, thread::count().x, len);
        corners.map(move |corner| {
            let index = corner + offset;
            let is_own = index < len && is_on_x_axis();
            // SAFETY: it is one of this thread's indices, each comes once, and the handle is borrowed.
            (index, is_own.then(|| unsafe { &mut *start.add(index) }))
        })
    }
}

#[inline(always)]
fn is_on_x_axis() -> bool {
    let (thread, block) = (thread::in_block(), block::index());
    thread.y | thread.z | block.y | block.z == 0
}

impl<'a, T> IntoIterator for &'a mut Output<T> {
    type Item = (usize, &'a mut T);
    type IntoIter = Elements<'a, T>;

    #[inline]
    fn into_iter(self) -> Elements<'a, T> {
        self.iter_mut()
    }
}

/// One thread's elements of an [`Output`], with their indices.
#[derive(Debug)]
pub struct Elements<'a, T> {
    start: *mut T,
    indices: Turns,
    borrow: PhantomData<&'a mut T>,
}

impl<'a, T> Iterator for Elements<'a, T> {
    type Item = (usize, &'a mut T);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let index = self.indices.next()?;
        // SAFETY: it is one of this thread's indices, each comes once, and the handle is borrowed.
        Some((index, unsafe { &mut *self.start.add(index) }))
    }
}

/// A buffer of which each block has its own elements, such as partial sums. The host passes `&mut buffer`
/// or a mutable view.
///
/// With `n` blocks along x, block `i` has the elements `i`, `i + n` and so on. Its first thread writes them.
/// Blocks with a y or z above zero have none.
#[derive(Debug)]
pub struct BlockOutput<T> {
    start: *mut T,
    len: usize,
}

impl<T> BlockOutput<T> {
    /// # Safety
    ///
    /// The elements must be valid, and be used only through the value that each thread makes of them, once.
    #[inline(always)]
    pub(crate) unsafe fn new(start: *mut T, len: usize) -> Self {
        Self { start, len }
    }

    /// How many elements the whole buffer has.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the whole buffer is empty.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The indices of this block's elements. Its first thread also gets the elements, and the others `None`.
    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (usize, Option<&mut T>)> {
        let (start, at) = (self.start, block::index());
        let indices = Turns::new(at.x, block::count().x, self.len).only_if(at.y | at.z == 0);
        indices.map(move |index| {
            let is_first = thread::rank() == 0;
            // SAFETY: it is one of this block's indices, each comes once to one thread, and the handle is borrowed.
            (index, is_first.then(|| unsafe { &mut *start.add(index) }))
        })
    }
}
