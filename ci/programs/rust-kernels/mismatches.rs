//! Launches that must not compile, which `--cfg types` or `--cfg borrows` turns on. Each follows what the compiler must say about it.

use rocm::hip::{HipContext, HipSlice, LaunchConfig, Result};
use scaler::gpu::Kernels;

/// The file can be included beside code that would otherwise see its private fields.
#[cfg(types)]
mod beside {
    use rocm::hip;
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

    fn confuse(kernels: &mut Kernels) {
        // says: field `functions` of struct
        kernels.functions.reverse();
    }
}

#[rustfmt::skip]
#[allow(unused)]
fn main() -> Result<()> {
    let ctx = HipContext::new(0)?;
    let (s, k, c) = (ctx.new_stream()?, Kernels::load(&ctx)?, LaunchConfig::new(1, 1));
    let (x, mut y): (HipSlice<f32>, HipSlice<f32>) = (s.alloc_zeros(4)?, s.alloc_zeros(4)?);
    let doubles: HipSlice<f64> = s.alloc_zeros(4)?;
    let line = kernels::Line { slope: 1.0, offset: 0.0 };
    #[cfg(types)]
    {
        // says: expected `Line`, found `[f32; 2]`
        k.apply(&s, c, [1.0_f32, 0.0], &x, &mut y)?;
        // says: the trait `DevicePtr<f32>` is not implemented for `HipSlice<f64>`
        k.apply(&s, c, line, &doubles, &mut y)?;
        // says: `HipViewMut<'_, f32>: From<&HipSlice<f32>>` is not satisfied
        k.apply(&s, c, line, &x, &y)?;
        // says: takes 5 arguments but 4 arguments were supplied
        k.apply(&s, c, line, &x)?;
    }
    #[cfg(borrows)]
    {
        // says: cannot borrow `y` as mutable because it is also borrowed as immutable
        k.apply(&s, c, line, y.slice(1..), &mut y)?;
        // says: ::trusting` is unsafe and requires unsafe
        k.trusting(&s, c)?;
    }
    Ok(())
}
