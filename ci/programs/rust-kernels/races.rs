//! Kernels that must not compile, which `--cfg types` or `--cfg borrows` turns on. Each follows what the compiler must say about it.
#![allow(unused)]

use rocm_device::prelude::*;

#[cfg(types)]
#[rustfmt::skip]
mod types {
    use super::*;

    // says: a kernel cannot take `&mut [f32]`, as all its threads would have it at once
    #[kernel] fn slice(y: &mut [f32]) {}
    // says: the trait bound `Cell<f32>: Pod` is not satisfied
    #[kernel] fn cells(y: &[core::cell::Cell<f32>]) {}
    // says: a kernel cannot take `*mut f32` by value
    #[kernel] fn pointer(y: *mut f32) {}
    // says: cannot index into a value of type `&mut rocm_device::Output<f32>`
    #[kernel] fn index(y: &mut Output<f32>) { y[0] = 1.0 }
    // says: the trait bound `&mut f32: Pod` is not satisfied
    #[kernel] fn shuffled(y: &mut Output<f32>) { for (_, y) in y { *wave::shuffle(y, 0) = 1.0 } }
    // says: the trait bound `&'static mut u8: Pod` is not satisfied
    #[kernel] fn shared(tile: &mut Shared<&'static mut u8>) {}
    // says: associated function `new` is private
    #[kernel] fn forged(y: &mut Output<f32>) { Output::<f32>::new; }
    // says: a kernel cannot be generic
    #[kernel] fn generic<T>(x: &[T]) {}
    // says: a block has 1 to 1024 threads
    #[kernel(block = (64, 32))] fn large() {}
}

#[cfg(borrows)]
#[rustfmt::skip]
mod borrows {
    use super::*;

    // says: cannot borrow `*y` as mutable more than once
    #[kernel] fn twice(y: &mut Output<f32>) { let both = (y.get_mut(0), y.get_mut(0)); }
    // says: cannot assign to data in an index of `rocm_device::Matrix<f32>`
    #[kernel] fn input(x: &Matrix<f32>) { x[(0, 0)] = 1.0 }
    // says: borrowed data escapes outside of function
    #[kernel] fn published(y: &mut Output<f32>) { PLACE.lock().unwrap().extend(y.get_mut(0)) }
    static PLACE: std::sync::Mutex<Vec<&mut f32>> = std::sync::Mutex::new(Vec::new());
    // says: argument requires that
    #[kernel] fn kept(y: &'static mut Output<f32>) {}
    // says: cannot move out of `*z`
    #[kernel] fn taken(z: &mut Output<f32>) { let own = *z; }
    // says: call to unsafe function `RawSlice::<T>::write` is unsafe
    #[kernel] fn raw(y: &rocm_device::RawSlice<f32>) { y.write(0, 1.0) }
}

fn main() {}
