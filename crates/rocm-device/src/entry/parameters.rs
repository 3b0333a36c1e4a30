//! How each kind of parameter is made of its arguments.

use core::slice;

use bytemuck::Pod;

use super::{Role, Setup};
use crate::matrix::Layout;
use crate::{
    Atomic, AtomicNumber, BlockOutput, Matrix, Output, OutputMatrix, RawShared, RawSlice, Shared,
    SharedAtomics, block,
};

mod sealed {
    pub trait Sealed {}
}

/// What a kernel's parameter can refer to.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a reference to `{Self}`",
    note = "it takes `Pod` values, `&[T]`, `&mut Output<T>`, and the others that rocm-device lists"
)]
pub trait Passed: sealed::Sealed {
    /// The host's elements, or what there is one of in shared memory.
    type Element: Pod;
    /// What the entry point keeps, and lends the kernel. A borrow of it cannot outlast the launch.
    type Held;
    const ROLE: Role;

    /// # Safety
    ///
    /// The arguments must be what the host's function passes for the role. Each thread must make this call
    /// once, for the parameters in their order.
    unsafe fn hold(address: *mut u8, words: [u64; 4], setup: &mut Setup) -> Self::Held;
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `&{Self}`",
    note = "outputs and `Shared` are taken by `&mut`, and a `Pod` struct by value"
)]
pub trait ByRef: Passed {
    /// # Safety
    ///
    /// `held` must come from [`Passed::hold`].
    unsafe fn lend(held: &Self::Held) -> &Self;
}

#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `&mut {Self}`, as all its threads would have it at once",
    note = "`&mut Output<T>` gives each thread its own elements, and `&[Atomic<T>]` lets all change any"
)]
pub trait ByMut: Passed<Held = Self> {}

macro_rules! passed {
    (
        [$($generics:tt)*] $type:ty: $role:expr, $element:ty => $held:ty,
        |$address:pat_param, $words:pat_param, $setup:pat_param| $hold:expr
    ) => {
        impl<$($generics)*> sealed::Sealed for $type {}

        impl<$($generics)*> Passed for $type {
            type Element = $element;
            type Held = $held;
            const ROLE: Role = $role;

            #[inline(always)]
            unsafe fn hold(address: *mut u8, words: [u64; 4], $setup: &mut Setup) -> $held {
                // SAFETY: the host passes no null address. Knowing that spares a test of each `Option<&T>`.
                unsafe { core::hint::assert_unchecked(!address.is_null()) };
                let ($address, $words) = (address.cast::<$element>(), words.map(|word| word as usize));
                $hold
            }
        }
    };
}

#[inline(always)]
fn layout<T>(start: *mut T, [rows, cols, row_stride, col_stride]: [usize; 4]) -> Layout<T> {
    Layout {
        start,
        rows,
        cols,
        row_stride,
        col_stride,
    }
}

passed!([T: Pod] [T]: Role::Read, T => (*mut T, usize), |start, [len, ..], _| (start, len));
passed!([T: AtomicNumber] [Atomic<T>]: Role::Write, T => (*mut T, usize), |start, [len, ..], _| (start, len));
passed!([T: Pod] RawSlice<T>: Role::Write, T => Self, |start, [len, ..], _| Self { start, len });
passed!([T: Pod] Output<T>: Role::Output, T => Self, |start, [len, row, ..], _| {
    // SAFETY: the host borrows the buffer mutably, orders the launch as writing it, and knows its shape.
    unsafe { Self::new(start, len, row as u32) }
});
passed!([T: Pod] BlockOutput<T>: Role::Write, T => Self, |start, [len, ..], _| {
    // SAFETY: the host borrows the buffer mutably, and orders the launch as writing it.
    unsafe { Self::new(start, len) }
});
passed!([T: Pod] Matrix<T>: Role::ReadMatrix, T => Self, |start, words, _| {
    // SAFETY: the host's view lies inside its buffer, and the launch is ordered as reading that.
    unsafe { Self::new(layout(start, words)) }
});
passed!([T: Pod] OutputMatrix<T>: Role::WriteMatrix, T => Self, |start, words, _| {
    // SAFETY: the host's mutable view lies inside its buffer and does not overlap itself.
    unsafe { Self::new(layout(start, words)) }
});
passed!([T: Pod] Shared<T>: Role::SharedPerThread, T => Self, |_, _, setup| {
    setup.has_zeroed = true;
    // SAFETY: the memory is this parameter's, and `Setup::finish` has the barrier.
    unsafe { Self::zeroed(setup.take_shared(block::threads())) }
});
passed!([T: AtomicNumber, const N: usize] SharedAtomics<T, N>: Role::SharedPerBlock, [T; N] => *mut T, |_, _, setup| {
    setup.has_zeroed = true;
    let start = setup.take_shared(N);
    // SAFETY: the memory is this parameter's, and `Setup::finish` has the barrier.
    unsafe { Self::zero(start) };
    start
});
passed!([T: Pod] RawShared<T>: Role::SharedPerBlock, T => Self, |_, _, setup| Self(setup.take_shared(1)));

impl<T: Pod> ByRef for [T] {
    #[inline(always)]
    unsafe fn lend(&(start, len): &(*mut T, usize)) -> &Self {
        // SAFETY: the host passes an aligned address that is never null, and orders the launch as reading it.
        unsafe { slice::from_raw_parts(start, len) }
    }
}

impl<T: AtomicNumber> ByRef for [Atomic<T>] {
    #[inline(always)]
    unsafe fn lend(&(start, len): &(*mut T, usize)) -> &Self {
        // SAFETY: the host borrows the buffer mutably, and an atomic has its number's layout here.
        unsafe { slice::from_raw_parts(start.cast(), len) }
    }
}

impl<T: AtomicNumber, const N: usize> ByRef for SharedAtomics<T, N> {
    #[inline(always)]
    unsafe fn lend(start: &*mut T) -> &Self {
        // SAFETY: the numbers have been zeroed, and are only accessed atomically from now on.
        unsafe { &*start.cast() }
    }
}

macro_rules! held_as_they_are {
    ($($type:ident),*) => {$(
        impl<T: Pod> ByRef for $type<T> {
            #[inline(always)]
            unsafe fn lend(held: &Self) -> &Self {
                held
            }
        }
    )*};
}

held_as_they_are!(Matrix, RawSlice, RawShared);

impl<T: Pod> ByMut for Output<T> {}
impl<T: Pod> ByMut for BlockOutput<T> {}
impl<T: Pod> ByMut for OutputMatrix<T> {}
impl<T: Pod> ByMut for Shared<T> {}
