//! Engines and distributions against rocRAND's generators for the host. `quantiles` checks the numbers
//! that those get wrong too.

use std::fmt::Debug;

use hip::{HipViewMut, Pod, bytemuck, f16};
use rocrand::sys::{self, rocrand_generator, rocrand_rng_type as Raw};
use rocrand::{Engine, GeneratorOptions, Result, RocRand, result};

use crate::stream;

/// A device generator, and one for the host that has made the same numbers so far.
struct Twins {
    device: RocRand,
    host: rocrand_generator,
    dimensions: usize,
}

impl Twins {
    fn new(engine: Engine, raw: Raw) -> Self {
        const SEED: u64 = 0x1234_5678_9abc_def1;
        const OFFSET: u64 = 1001;
        let dimensions = if engine.is_quasi_random() { 3 } else { 1 };
        let mut options = GeneratorOptions::new(engine).dimensions(dimensions);
        let mut host = std::ptr::null_mut();
        // SAFETY: the generator is created first, and is this thread's alone.
        unsafe {
            result::check(
                "create",
                sys::rocrand_create_generator_host_blocking(&mut host, raw),
            )
            .unwrap();
            if engine.is_quasi_random() {
                result::set_dimensions(host, 3).unwrap();
            } else if engine != Engine::Lfsr113 {
                // LFSR113 keeps its default seed, as the crate mixes any other.
                result::set_seed(host, SEED).unwrap();
                options = options.seed(SEED);
            }
            if engine != Engine::Mtgp32 {
                result::set_offset(host, OFFSET).unwrap();
                options = options.offset(OFFSET);
            }
        }
        Self {
            device: RocRand::with_options(options, stream()).unwrap(),
            host,
            dimensions,
        }
    }

    /// Fills views of odd lengths and alignments. All of their buffers must be `close` to the host's.
    fn compare<T: Pod + Debug>(
        &self,
        on_device: impl Fn(&RocRand, &mut HipViewMut<'_, T>) -> Result<()>,
        on_host: impl Fn(rocrand_generator, *mut T, usize) -> Result<()>,
        close: impl Fn(T, T) -> bool,
    ) {
        let stream = self.device.stream();
        for (start, points) in [(1, 1), (3, 1029)] {
            let len = points * self.dimensions;
            let mut buffer = stream.alloc_zeros::<T>(start + len + 8).unwrap();
            on_device(&self.device, &mut buffer.slice_mut(start..start + len)).unwrap();

            // The host's generator is right only where it is aligned.
            let mut room = vec![T::zeroed(); buffer.len() + 128];
            let aligned = room[start..].as_ptr().align_offset(64);
            let expected = &mut room[aligned..][..buffer.len()];
            on_host(self.host, expected[start..].as_mut_ptr(), len).unwrap();
            assert!(
                points == 1
                    || bytemuck::cast_slice::<T, u8>(expected)
                        .iter()
                        .any(|&byte| byte != 0)
            );

            for (at, (&got, &expected)) in stream
                .clone_dtoh(&buffer)
                .unwrap()
                .iter()
                .zip(&*expected)
                .enumerate()
            {
                let element = std::any::type_name::<T>();
                assert!(
                    close(got, expected),
                    "{element} {at} of {len} is {got:?}, not {expected:?}"
                );
            }
        }
    }
}

impl Drop for Twins {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        unsafe { result::destroy_generator(self.host) }.unwrap();
    }
}

/// Whether they differ by at most `tolerance`, relative to the larger of `b` and 1.
fn within<T: Into<f64>>(tolerance: f64) -> impl Fn(T, T) -> bool + Copy {
    move |a, b| {
        let (a, b): (f64, f64) = (a.into(), b.into());
        (a - b).abs() <= tolerance * b.abs().max(1.0)
    }
}

fn matches_host(engine: Engine, raw: Raw) {
    let twins = Twins::new(engine, raw);
    macro_rules! compare {
        ($type:ty, $method:ident($($argument:expr),*), $host:ident($($raw:expr),*), $close:expr) => {
            twins.compare::<$type>(
                |rng, buffer| rng.$method(buffer, $($argument),*),
                // SAFETY: `compare` passes its own generator, and room for `len` elements.
                |host, out, len| unsafe { result::$host(host, out.cast(), len, $($raw),*) },
                $close,
            )
        };
    }
    compare!(u8, fill_with_uniform(), generate_u8(), |a, b| a == b);
    compare!(i16, fill_with_uniform(), generate_u16(), |a, b| a == b);
    compare!(u32, fill_with_uniform(), generate_u32(), |a, b| a == b);
    if format!("{engine:?}").ends_with("64") {
        compare!(u64, fill_with_uniform(), generate_u64(), |a, b| a == b);
    }
    compare!(f16, fill_with_uniform(), uniform_f16(), within(0.0));
    compare!(f32, fill_with_uniform(), uniform_f32(), within(0.0));
    compare!(f64, fill_with_uniform(), uniform_f64(), within(0.0));

    compare!(u32, fill_with_poisson(3.5), poisson(3.5), |a, b| a == b);
    if engine.is_quasi_random() {
        return;
    }

    let (mean, std_dev) = (f16::from_f32(0.25), f16::from_f32(0.5));
    let [raw_mean, raw_std_dev] = [mean, std_dev].map(|value| sys::half {
        bits: value.to_bits(),
    });
    // Near the mean, a normal number is the square root of something that rounding has touched. That
    // shows in `f16`, which only the device computes in.
    let half = within(0.5 * f64::from(f16::EPSILON).sqrt());
    let (single, double) = (2e-6, 1e-12);
    compare!(
        f16,
        fill_with_normal(mean, std_dev),
        normal_f16(raw_mean, raw_std_dev),
        half
    );
    compare!(
        f16,
        fill_with_log_normal(mean, std_dev),
        log_normal_f16(raw_mean, raw_std_dev),
        half
    );
    compare!(
        f32,
        fill_with_normal(0.25, 0.5),
        normal_f32(0.25, 0.5),
        within(single)
    );
    compare!(
        f32,
        fill_with_log_normal(0.25, 0.5),
        log_normal_f32(0.25, 0.5),
        within(single)
    );
    if engine == Engine::Threefry2x32 {
        return;
    }
    compare!(
        f64,
        fill_with_normal(0.25, 0.5),
        normal_f64(0.25, 0.5),
        within(double)
    );
    compare!(
        f64,
        fill_with_log_normal(0.25, 0.5),
        log_normal_f64(0.25, 0.5),
        within(double)
    );
}

macro_rules! engines {
    ($($test:ident: $engine:ident = $raw:ident;)*) => {$(
        #[test]
        fn $test() {
            matches_host(Engine::$engine, Raw::$raw);
        }
    )*};
}

engines! {
    philox: Philox4x32 = ROCRAND_RNG_PSEUDO_PHILOX4_32_10;
    threefry_2x32: Threefry2x32 = ROCRAND_RNG_PSEUDO_THREEFRY2_32_20;
    threefry_2x64: Threefry2x64 = ROCRAND_RNG_PSEUDO_THREEFRY2_64_20;
    threefry_4x32: Threefry4x32 = ROCRAND_RNG_PSEUDO_THREEFRY4_32_20;
    threefry_4x64: Threefry4x64 = ROCRAND_RNG_PSEUDO_THREEFRY4_64_20;
    xorwow: Xorwow = ROCRAND_RNG_PSEUDO_XORWOW;
    mrg31k3p: Mrg31k3p = ROCRAND_RNG_PSEUDO_MRG31K3P;
    mrg32k3a: Mrg32k3a = ROCRAND_RNG_PSEUDO_MRG32K3A;
    lfsr113: Lfsr113 = ROCRAND_RNG_PSEUDO_LFSR113;
    mtgp32: Mtgp32 = ROCRAND_RNG_PSEUDO_MTGP32;
    sobol32: Sobol32 = ROCRAND_RNG_QUASI_SOBOL32;
    sobol64: Sobol64 = ROCRAND_RNG_QUASI_SOBOL64;
}
