//! Makes numbers from an engine's words with the kernels of `convert.hip`, where rocRAND's own
//! conversion is wrong.

use std::ffi::c_void;

use hip::sys::hipStream_t;
use hip::{HipContext, HipFunction};
use rocm_kernels::{KernelFile, grid_stride};

use crate::distribution::{Distribution, LARGE_LAMBDA};
use crate::sys::{self, rocrand_direction_vector_set as VectorSet};
use crate::{GeneratorOptions, Result, result};

static KERNELS: KernelFile = KernelFile::new("convert.hip", include_str!("convert.hip"));

/// `Conversion` in `convert.hip`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Arguments {
    words: u64,
    out: u64,
    len: u64,
    flips: u64,
    points: u64,
    mean: f64,
    std_dev: f64,
    at_mode: f64,
    up_to_mode: f64,
}

/// A kernel for one distribution and type, with its parameters.
pub(crate) struct Conversion {
    kernel: HipFunction,
    arguments: Arguments,
    dimensions: usize,
    /// 4 or 8 bytes.
    pub(crate) word_size: usize,
}

impl Conversion {
    /// For elements of `size` bytes.
    pub(crate) fn new(
        distribution: Distribution,
        size: usize,
        options: GeneratorOptions,
        context: &HipContext,
    ) -> Result<Self> {
        let shape = |mean, std_dev| Arguments {
            mean,
            std_dev,
            ..Arguments::default()
        };
        let (name, letter, arguments) = match distribution {
            Distribution::Integers => ("leading_bits", 'u', Arguments::default()),
            Distribution::Uniform => ("uniform", 'f', Arguments::default()),
            Distribution::Normal(mean, std_dev) => ("normal", 'f', shape(mean, std_dev)),
            Distribution::LogNormal(mean, std_dev) => ("log_normal", 'f', shape(mean, std_dev)),
            Distribution::Poisson(lambda) if lambda >= LARGE_LAMBDA => {
                ("large_poisson", 'u', shape(lambda, lambda.sqrt()))
            }
            Distribution::Poisson(lambda) => ("small_poisson", 'u', around_mode(lambda)),
        };
        let is_wide = size == 8 && options.engine.has_64_bits();
        let word_size = if is_wide { 8 } else { 4 };
        let expression = format!("{name}<u{}, {letter}{}>", 8 * word_size, 8 * size);
        Ok(Self {
            kernel: KERNELS.function(context, &expression)?,
            arguments,
            dimensions: options.dimensions,
            word_size,
        })
    }

    /// # Safety
    ///
    /// This must be called inside [`Work::submit`](hip::interop::Work::submit), of work that names
    /// the buffers. `words` and `out` must hold `len` elements, and be the same or lie apart. `flips`
    /// must be null or the generator's [`scramble_flips`], and then `len` a whole number of points.
    pub(crate) unsafe fn launch(
        &self,
        words: *const c_void,
        out: *mut c_void,
        len: usize,
        flips: *const u64,
        stream: hipStream_t,
    ) -> hip::Result<()> {
        let mut arguments = Arguments {
            words: words as u64,
            out: out as u64,
            len: len as u64,
            flips: flips as u64,
            points: (len / self.dimensions) as u64,
            ..self.arguments
        };
        let mut locations = [(&raw mut arguments).cast()];
        let (kernel, config) = (self.kernel.hip_function(), grid_stride(len));
        // SAFETY: the kernel takes one `Arguments` and is never unloaded. Each thread reads a word and
        // its dimension's flips, and writes the element with the word's index.
        unsafe { hip::result::module::launch(kernel, config, stream, locations.as_mut_ptr()) }
    }
}

/// Finds the probability of the likeliest Poisson count by summing the others as multiples of it.
fn around_mode(lambda: f64) -> Arguments {
    fn sum_of_products(ratios: impl Iterator<Item = f64>) -> f64 {
        let products = ratios.scan(1.0, |product, ratio| {
            *product *= ratio;
            Some(*product)
        });
        products.take_while(|&product| product > 1e-20).sum()
    }
    let mode = lambda as u32;
    let below = sum_of_products((1..=mode).rev().map(|count| f64::from(count) / lambda));
    let above = sum_of_products((mode + 1..).map(|count| lambda / f64::from(count)));
    let at_mode = (below + 1.0 + above).recip();
    Arguments {
        mean: lambda,
        at_mode,
        up_to_mode: (below + 1.0) * at_mode,
        ..Arguments::default()
    }
}

/// For each dimension of the checked `options`, the bits in which the constant that rocRAND scrambles
/// with differs from the right one, starting at the top. It is `None` if there is no such fault.
pub(crate) fn scramble_flips(options: GeneratorOptions) -> Result<Option<Vec<u64>>> {
    if !options.engine.is_scrambled_wrongly() {
        return Ok(None);
    }
    macro_rules! flips {
        ($vectors:ident($set:ident), $constants:ident, $shift:literal) => {{
            let (mut wrong, mut right) = (std::ptr::null(), std::ptr::null());
            // SAFETY: each function gives a static table on the host, with at least one word for each
            // dimension that `options` may have.
            unsafe {
                result::check(stringify!($vectors), sys::$vectors(&mut wrong, VectorSet::$set))?;
                result::check(stringify!($constants), sys::$constants(&mut right))?;
                let flips = |at| u64::from(*wrong.add(at) ^ *right.add(at)) << $shift;
                (0..options.dimensions).map(flips).collect()
            }
        }};
    }
    Ok(Some(match options.engine.has_64_bits() {
        true => flips!(
            rocrand_get_direction_vectors64(ROCRAND_SCRAMBLED_DIRECTION_VECTORS_64_JOEKUO6),
            rocrand_get_scramble_constants64,
            0
        ),
        false => flips!(
            rocrand_get_direction_vectors32(ROCRAND_SCRAMBLED_DIRECTION_VECTORS_32_JOEKUO6),
            rocrand_get_scramble_constants32,
            32
        ),
    }))
}
