//! A block's shared memory, which AMD calls LDS.

use core::fmt;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Deref;

use bytemuck::Pod;

use crate::block::{self, between_barriers};
use crate::{Atomic, AtomicNumber, sys, thread, words};

/// Shared memory with one `T` for each thread of the block. The host passes nothing for it.
///
/// A thread writes only its own value, with [`share`](Self::share), and then reads everyone's. For several
/// values to a thread, let `T` be an array. All start as zero bits.
///
/// ```
/// use rocm_device::prelude::*;
///
/// #[kernel]
/// pub fn reverse_each_block(y: &mut Output<u32>, tile: &mut Shared<u32>) {
///     for (_, y) in y.tiles() {
///         let values = tile.share(y.as_deref().copied().unwrap_or(0));
///         if let Some(y) = y {
///             *y = values.get(values.len() - 1 - thread::rank());
///         }
///     }
/// }
/// ```
///
/// There is no way to write another thread's value:
///
/// ```compile_fail,E0608
/// fn first(tile: &mut rocm_device::Shared<u32>) { tile.share(1)[0] = 2 }
/// ```
#[derive(Debug)]
#[doc(alias = "__shared__", alias = "LDS")]
pub struct Shared<T> {
    start: *mut T,
}

impl<T: Pod> Shared<T> {
    /// # Safety
    ///
    /// `start` must be shared memory for one `T` to each thread, which only this value uses. Every thread
    /// must make this call, and then pass a barrier.
    #[inline(always)]
    pub(crate) unsafe fn zeroed(start: *mut T) -> Self {
        let shared = Self { start };
        // SAFETY: nobody reads before the caller's barrier.
        unsafe { shared.write(T::zeroed()) };
        shared
    }

    /// # Safety
    ///
    /// No thread of the block may be reading.
    #[inline(always)]
    unsafe fn write(&self, value: T) {
        // SAFETY: there is a place for each rank, and no other thread has this one.
        unsafe { self.start.add(thread::rank()).write(value) }
    }

    #[inline(always)]
    fn values(&self) -> Values<'_, T> {
        Values {
            start: self.start,
            borrow: PhantomData,
        }
    }

    /// Gives the block this thread's `value`, waits for the others', and returns them all.
    ///
    /// All threads of the block should make the call. One that does not, as it has returned or has taken
    /// another branch, leaves its last value in place. Nothing races or hangs in that case either.
    #[inline]
    pub fn share(&mut self, value: T) -> Values<'_, T> {
        // SAFETY: it writes only this thread's place, and reads happen outside the pair.
        unsafe { between_barriers(|| self.write(value)) };
        self.values()
    }
}

/// Does [`Shared::share`] for two at once, and waits only as often as for one.
#[inline]
pub fn share_both<'a, 'b, A: Pod, B: Pod>(
    first: &'a mut Shared<A>,
    a: A,
    second: &'b mut Shared<B>,
    b: B,
) -> (Values<'a, A>, Values<'b, B>) {
    // SAFETY: it writes only this thread's places, and reads happen outside the pair.
    unsafe {
        between_barriers(|| {
            first.write(a);
            second.write(b);
        });
    }
    (first.values(), second.values())
}

/// What the threads of a block have [shared](Shared::share), by [rank](thread::rank).
///
/// It gives copies and no references, since a thread that has taken another branch may share again meanwhile.
#[derive(Debug, Clone, Copy)]
pub struct Values<'a, T> {
    start: *const T,
    borrow: PhantomData<&'a T>,
}

impl<T: Pod> Values<'_, T> {
    /// How many there are: as many as the block has threads.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "a block has a thread")]
    pub fn len(&self) -> usize {
        block::threads()
    }

    /// The value of the thread of this rank.
    ///
    /// # Panics
    ///
    /// If the block has no such thread.
    #[inline]
    #[track_caller]
    pub fn get(&self, rank: usize) -> T {
        if rank >= self.len() {
            no_such_thread(rank, self.len());
        }
        // SAFETY: there is a place for each rank, and no wave writes while this one is outside a pair of barriers.
        let value = unsafe { self.start.add(rank).cast::<MaybeUninit<T>>().read() };
        // A lane that sat out its wave's barrier sees a change that the compiler knows no cause for.
        // Frozen, the value is at least one value.
        words::map(value, sys::freeze)
    }

    /// The value of the thread at `(x, y)` of the block, which is [`get`](Self::get) of `y * width + x`.
    ///
    /// # Panics
    ///
    /// If the block has no thread of that rank.
    #[inline]
    #[track_caller]
    pub fn at(&self, x: usize, y: usize) -> T {
        self.get(y.saturating_mul(block::size().x).saturating_add(x))
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn no_such_thread(rank: usize, threads: usize) -> ! {
    panic!("index out of bounds: the block has {threads} threads but the rank is {rank}")
}

/// `N` [`Atomic`] numbers in shared memory, which start as zero. The host passes nothing for it.
///
/// It derefs to an array. Call [`block::barrier`] before reading what the other threads have added.
#[repr(transparent)]
pub struct SharedAtomics<T: AtomicNumber, const N: usize>([Atomic<T>; N]);

impl<T: AtomicNumber, const N: usize> SharedAtomics<T, N> {
    /// # Safety
    ///
    /// `start` must be shared memory for `N` numbers. Every thread must make this call, and then pass a barrier.
    #[inline(always)]
    pub(crate) unsafe fn zero(start: *mut T) {
        let mut index = thread::rank();
        while index < N {
            // SAFETY: the index is in bounds and is this thread's alone, and nobody reads before the barrier.
            unsafe { start.add(index).write(T::zeroed()) };
            index += block::threads();
        }
    }
}

impl<T: AtomicNumber, const N: usize> Deref for SharedAtomics<T, N> {
    type Target = [Atomic<T>; N];

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T: AtomicNumber + fmt::Debug, const N: usize> fmt::Debug for SharedAtomics<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
