//! What the entry point that `#[kernel]` writes is made of. Nothing here is for users, or stable.
//!
//! rustc passes only numbers and pointers to a kernel reliably, and a macro cannot see sizes. So an entry point
//! has a fixed list of arguments for each parameter, of which those that the type does not need are `()`, and vanish.

mod description;
mod parameters;

use bytemuck::Pod;

pub use self::description::{Description, Parameter, Role};
pub use self::parameters::{ByMut, ByRef, Passed};
use crate::sys::{self, Axis};

/// Shared memory is handed out in multiples of this.
const SHARED_ALIGNMENT: usize = 16;

/// Defines a kernel's entry point.
#[cfg(target_arch = "amdgpu")]
#[doc(hidden)]
#[macro_export]
macro_rules! entry_point {
    ($symbol:literal $name:ident $arguments:tt $body:block) => {
        #[allow(improper_ctypes_definitions, improper_gpu_kernel_arg)]
        #[unsafe(export_name = $symbol)]
        unsafe extern "gpu-kernel" fn $name $arguments $body
    };
}

/// Defines a function like a kernel's entry point, which is checked and never called.
#[cfg(not(target_arch = "amdgpu"))]
#[doc(hidden)]
#[macro_export]
macro_rules! entry_point {
    ($symbol:literal $name:ident $arguments:tt $body:block) => {
        unsafe fn $name $arguments $body
    };
}

/// The shape that a kernel's attribute asks for.
pub const fn block([x, y, z]: [usize; 3]) -> Option<[u32; 3]> {
    let threads = x.saturating_mul(y).saturating_mul(z);
    assert!(matches!(threads, 1..=1024), "a block has 1 to 1024 threads");
    Some([x as u32, y as u32, z as u32])
}

/// One thread's progress through making its parameters.
#[derive(Debug)]
pub struct Setup {
    shared_bytes: usize,
    has_zeroed: bool,
}

impl Setup {
    /// # Safety
    ///
    /// If `block` is given, it must be the shape of the launch's blocks.
    #[inline(always)]
    pub unsafe fn begin(block: Option<[u32; 3]>) -> Self {
        if let Some([x, y, z]) = block {
            let assume = |axis, size| {
                // SAFETY: the caller vouches for the size, and a thread lies inside its block.
                unsafe {
                    core::hint::assert_unchecked(sys::block_size(axis) == size);
                    core::hint::assert_unchecked(sys::thread_index(axis) < size);
                }
            };
            // A loop would be unrolled too late for the compiler to use what it says.
            assume(Axis::X, x);
            assume(Axis::Y, y);
            assume(Axis::Z, z);
        }
        Self {
            shared_bytes: 0,
            has_zeroed: false,
        }
    }

    /// The next `count` elements of shared memory. The host adds up the same sizes.
    #[inline(always)]
    fn take_shared<T>(&mut self, count: usize) -> *mut T {
        const {
            let is_aligned = align_of::<T>() <= SHARED_ALIGNMENT;
            assert!(is_aligned, "shared memory is aligned to 16 bytes at most");
        }
        let start = sys::shared_memory().wrapping_add(self.shared_bytes);
        self.shared_bytes += (count * size_of::<T>()).next_multiple_of(SHARED_ALIGNMENT);
        start.cast()
    }

    /// # Safety
    ///
    /// Every thread must make this call, after making its parameters and before using them.
    #[inline(always)]
    pub unsafe fn finish(self) {
        if self.has_zeroed {
            // SAFETY: all threads are here.
            unsafe { crate::block::uniform_barrier() };
        }
    }
}

/// Chooses whether an argument exists.
#[derive(Debug)]
pub struct If<const NEEDED: bool>;

pub trait Arguments {
    type Word: Given<u64>;
    type Address: Given<*mut u8>;
}

impl Arguments for If<true> {
    type Word = u64;
    type Address = *mut u8;
}

impl Arguments for If<false> {
    type Word = ();
    type Address = ();
}

/// An argument, or the lack of one.
pub trait Given<T> {
    fn get(self) -> T;
}

impl Given<u64> for u64 {
    #[inline(always)]
    fn get(self) -> u64 {
        self
    }
}

impl Given<*mut u8> for *mut u8 {
    #[inline(always)]
    fn get(self) -> *mut u8 {
        self
    }
}

impl Given<u64> for () {
    #[inline(always)]
    fn get(self) -> u64 {
        0
    }
}

impl Given<*mut u8> for () {
    #[inline(always)]
    fn get(self) -> *mut u8 {
        core::ptr::dangling_mut()
    }
}

/// A number, which is one argument.
pub trait Number: Pod {}

macro_rules! numbers {
    ($($type:ty),*) => {$(impl Number for $type {})*};
}

numbers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64);

/// Any other value, which arrives as 64-bit words.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}` by value",
    note = "a value must be `bytemuck::Pod`; buffers and shared memory are taken by `&` or `&mut`"
)]
pub trait Value: Pod {
    #[inline(always)]
    fn from_words<const N: usize>(words: [u64; N]) -> Self {
        const { assert!(size_of::<Self>() <= 8 * N) };
        // SAFETY: the words cover the value, and any bytes are one.
        unsafe { words.as_ptr().cast::<Self>().read_unaligned() }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Pod> Value for T {}
