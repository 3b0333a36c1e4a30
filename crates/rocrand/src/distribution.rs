//! What a fill asks for, and which of rocRAND's functions gives that.

use std::ffi::c_void;

use hip::f16;

use crate::result::*;
use crate::sys::{half, rocrand_generator};
use crate::{Engine, Result, faults};

/// The least mean for which rocRAND's Poisson table may be too short.
pub(crate) const LARGE_LAMBDA: f64 = 3994.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Distribution {
    Integers,
    Uniform,
    /// With this mean and standard deviation, which the elements' type holds exactly.
    Normal(f64, f64),
    /// The logarithms are [`Normal`](Self::Normal).
    LogNormal(f64, f64),
    /// With this mean. The elements are `u32`.
    Poisson(f64),
}

impl Distribution {
    /// Has rocRAND write `len` elements of `size` bytes to `out`.
    ///
    /// # Safety
    ///
    /// The generator must be locked, `out` must hold the elements until they are written, and a Poisson
    /// mean must not [need conversion](Self::needs_conversion).
    pub(crate) unsafe fn generate(
        self,
        rng: rocrand_generator,
        out: *mut c_void,
        len: usize,
        size: usize,
    ) -> Result<()> {
        let half = |value| half {
            bits: f16::from_f64(value).to_bits(),
        };
        // SAFETY: each function writes `len` elements of `size` bytes, which the caller has room for.
        unsafe {
            match (self, size) {
                (Self::Integers, 1) => generate_u8(rng, out.cast(), len),
                (Self::Integers, 2) => generate_u16(rng, out.cast(), len),
                (Self::Integers, 4) => generate_u32(rng, out.cast(), len),
                (Self::Integers, _) => generate_u64(rng, out.cast(), len),
                (Self::Uniform, 2) => uniform_f16(rng, out.cast(), len),
                (Self::Uniform, 4) => uniform_f32(rng, out.cast(), len),
                (Self::Uniform, _) => uniform_f64(rng, out.cast(), len),
                (Self::Normal(m, s), 2) => normal_f16(rng, out.cast(), len, half(m), half(s)),
                (Self::Normal(m, s), 4) => normal_f32(rng, out.cast(), len, m as f32, s as f32),
                (Self::Normal(m, s), _) => normal_f64(rng, out.cast(), len, m, s),
                (Self::LogNormal(m, s), 2) => {
                    log_normal_f16(rng, out.cast(), len, half(m), half(s))
                }
                (Self::LogNormal(m, s), 4) => {
                    log_normal_f32(rng, out.cast(), len, m as f32, s as f32)
                }
                (Self::LogNormal(m, s), _) => log_normal_f64(rng, out.cast(), len, m, s),
                (Self::Poisson(lambda), _) => poisson(rng, out.cast(), len, lambda),
            }
        }
    }

    /// Whether rocRAND gets it wrong for `engine` and elements of `size` bytes.
    pub(crate) fn needs_conversion(self, engine: Engine, size: usize) -> bool {
        let is_wrong = match self {
            Self::Integers | Self::Uniform => false,
            Self::Normal(..) | Self::LogNormal(..) => {
                (engine.is_quasi_random() || (engine == Engine::Threefry2x32 && size == 8))
                    && faults::ROUGH_QUANTILES.is_present()
            }
            Self::Poisson(lambda) => {
                lambda >= LARGE_LAMBDA && faults::LARGE_POISSON_MEANS.is_present()
            }
        };
        is_wrong || engine.is_scrambled_wrongly()
    }
}
