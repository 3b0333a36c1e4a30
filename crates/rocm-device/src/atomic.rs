//! Numbers that any thread may change.

use core::cell::UnsafeCell;
use core::fmt;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

use bytemuck::{Pod, must_cast};

use crate::sys;

/// A number that all threads may read and change. For `&[Atomic<u32>]`, the host passes `&mut` of a buffer of `u32`.
///
/// Each operation is indivisible, and *relaxed*: it orders no other access. Integers wrap around. For
/// other orderings, [`as_ptr`](Self::as_ptr) leads to the types of `core::sync::atomic`.
///
/// ```
/// use rocm_device::prelude::*;
///
/// #[kernel]
/// pub fn count_threads(count: &[Atomic<u64>]) {
///     count[0].fetch_add(1);
/// }
/// ```
#[repr(transparent)]
pub struct Atomic<T: AtomicNumber>(T::Cell);

/// What an [`Atomic`] can hold: `u32`, `i32`, `u64`, `i64`, `f32` and `f64`. Sealed.
pub trait AtomicNumber: Pod + sealed::Number {}

/// The integers among the [`AtomicNumber`]s. Sealed.
pub trait AtomicInteger: AtomicNumber + sealed::Integer {}

mod sealed {
    pub trait Number: Sized {
        /// An atomic integer of the same size.
        type Cell: Send + Sync;

        fn cell(self) -> Self::Cell;
        fn load(cell: &Self::Cell) -> Self;
        fn store(self, cell: &Self::Cell);
        fn swap(self, cell: &Self::Cell) -> Self;
        fn replace_if(self, cell: &Self::Cell, current: Self) -> Result<Self, Self>;
        fn fetch_add(self, cell: &Self::Cell) -> Self;
    }

    pub trait Integer: Number {
        fn fetch_sub(self, cell: &Self::Cell) -> Self;
        fn fetch_min(self, cell: &Self::Cell) -> Self;
        fn fetch_max(self, cell: &Self::Cell) -> Self;
        fn fetch_and(self, cell: &Self::Cell) -> Self;
        fn fetch_or(self, cell: &Self::Cell) -> Self;
        fn fetch_xor(self, cell: &Self::Cell) -> Self;
    }
}

impl<T: AtomicNumber> Atomic<T> {
    /// One that holds `value`.
    #[inline]
    pub fn new(value: T) -> Self {
        Self(value.cell())
    }

    /// The number's address.
    #[inline]
    pub fn as_ptr(&self) -> *mut T {
        // An atomic integer is an `UnsafeCell` of its number.
        UnsafeCell::raw_get(core::ptr::from_ref(self).cast())
    }

    /// The number.
    #[inline]
    pub fn load(&self) -> T {
        T::load(&self.0)
    }

    /// Replaces the number.
    #[inline]
    pub fn store(&self, value: T) {
        value.store(&self.0);
    }

    /// Replaces the number, and returns what it was.
    #[inline]
    pub fn swap(&self, value: T) -> T {
        value.swap(&self.0)
    }

    /// Replaces the number if it has the bits of `current`, and returns what it was.
    ///
    /// # Errors
    ///
    /// The number, if it was another.
    #[inline]
    #[doc(alias = "atomicCAS")]
    pub fn compare_exchange(&self, current: T, new: T) -> Result<T, T> {
        new.replace_if(&self.0, current)
    }

    /// Replaces the number with what `change` makes of it, and returns what it was. `change` may be called again.
    #[inline]
    pub fn update(&self, change: impl Fn(T) -> T) -> T {
        let mut seen = self.load();
        while let Err(other) = self.compare_exchange(seen, change(seen)) {
            seen = other;
        }
        seen
    }

    /// Adds to the number, and returns what it was.
    #[inline]
    #[doc(alias = "atomicAdd")]
    pub fn fetch_add(&self, value: T) -> T {
        value.fetch_add(&self.0)
    }
}

impl<T: AtomicNumber + fmt::Debug> fmt::Debug for Atomic<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.load().fmt(f)
    }
}

macro_rules! number {
    ($type:ty, $cell:ty, |$place:ident, $value:ident| $add:expr) => {
        impl AtomicNumber for $type {}

        impl sealed::Number for $type {
            type Cell = $cell;

            #[inline]
            fn cell(self) -> $cell {
                <$cell>::new(must_cast(self))
            }

            #[inline]
            fn load(cell: &$cell) -> Self {
                must_cast(cell.load(Relaxed))
            }

            #[inline]
            fn store(self, cell: &$cell) {
                cell.store(must_cast(self), Relaxed);
            }

            #[inline]
            fn swap(self, cell: &$cell) -> Self {
                must_cast(cell.swap(must_cast(self), Relaxed))
            }

            #[inline]
            fn replace_if(self, cell: &$cell, current: Self) -> Result<Self, Self> {
                let before =
                    cell.compare_exchange(must_cast(current), must_cast(self), Relaxed, Relaxed);
                before.map(must_cast).map_err(must_cast)
            }

            #[inline]
            fn fetch_add(self, $place: &$cell) -> Self {
                let $value = self;
                $add
            }
        }
    };
}

number!(f32, AtomicU32, |cell, value| {
    // SAFETY: the cell is aligned, and is only accessed atomically.
    unsafe { sys::atomic_add_f32(cell.as_ptr().cast(), value) }
});
number!(f64, AtomicU64, |cell, value| {
    // SAFETY: the cell is aligned, and is only accessed atomically.
    unsafe { sys::atomic_add_f64(cell.as_ptr().cast(), value) }
});

macro_rules! integers {
    ($methods:tt for $($type:ty: $cell:ty),*) => {
        $(integers!(@one $methods $type, $cell);)*
        integers!(@public $methods);
    };
    (@one [$($method:ident $what:literal),*] $type:ty, $cell:ty) => {
        number!($type, $cell, |cell, value| cell.fetch_add(value, Relaxed));

        impl AtomicInteger for $type {}

        impl sealed::Integer for $type {$(
            #[inline]
            fn $method(self, cell: &$cell) -> Self {
                cell.$method(self, Relaxed)
            }
        )*}
    };
    (@public [$($method:ident $what:literal),*]) => {
        impl<T: AtomicInteger> Atomic<T> {$(
            #[doc = concat!("Replaces the number with ", $what, " of it and `value`, and returns what it was.")]
            #[inline]
            pub fn $method(&self, value: T) -> T {
                value.$method(&self.0)
            }
        )*}
    };
}

integers! {
    [
        fetch_sub "the difference", fetch_min "the lesser", fetch_max "the greater",
        fetch_and "the bitwise and", fetch_or "the bitwise or", fetch_xor "the exclusive or"
    ]
    for u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64
}
