//! Launches that must not compile, which `--cfg types` or `--cfg sizes` turns on. Each follows what the compiler must say about it.

use ported::kernels::Kernels;
use rocm::hip::{HipContext, HipSlice, LaunchConfig, Result};

#[rustfmt::skip]
#[allow(unused)]
fn main() -> Result<()> {
    let ctx = HipContext::new(0)?;
    let (s, k, c) = (ctx.new_stream()?, Kernels::load(&ctx)?, LaunchConfig::new(1, 1));
    let (x, mut y): (HipSlice<f32>, HipSlice<f32>) = (s.alloc_zeros(4)?, s.alloc_zeros(4)?);
    let (doubles, bytes): (HipSlice<f64>, HipSlice<u8>) = (s.alloc_zeros(4)?, s.alloc_zeros(4)?);
    #[cfg(types)]
    unsafe {
        // says: expected `f32`, found integer
        k.axpy_f32(&s, c, 1, 2, &x, &x, &mut y)?;
        // says: cannot be passed for a kernel's pointer to `f32`
        k.axpy_f32(&s, c, 1, 2.0, &doubles, &x, &mut y)?;
        // says: cannot be passed for a pointer to `f32` that the kernel may write
        k.axpy_f32(&s, c, 1, 2.0, &x, &x, &y)?;
        // says: takes 7 arguments but 6 arguments were supplied
        k.axpy_f32(&s, c, 1, 2.0, &x, &mut y)?;
    }
    // Sizes are checked only once all types are right.
    #[cfg(sizes)]
    unsafe {
        // says: `affine` must have 8 bytes
        k.dequantize(&s, c, &[1.0f32; 3], &bytes, false, [1.0; 2], &mut y)?;
        // says: `in_` must point to bytes, or to a type of 3 bytes as Block is
        k.dequantize(&s, c, &[1.0f32; 2], &x, false, [1.0; 2], &mut y)?;
    }
    Ok(())
}
