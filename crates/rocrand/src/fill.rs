//! The distributions.

use hip::DevicePtrMut;

use crate::convert::Distribution;
use crate::queue::fill;
use crate::{Element, Error, Float, Result, RocRand, faults, result};

/// The largest mean whose Poisson numbers all fit `u32`, with room to spare.
const MAX_LAMBDA: f64 = 4e9;

/// The fills. Each takes a buffer of any length and alignment, and goes on with the sequence.
impl RocRand {
    /// Fills `buffer` with floats in (0, 1], or with integers over their whole range.
    ///
    /// # Errors
    ///
    /// As [every fill](Self#errors-of-every-fill), and [`Error::NotSupported`] for 64-bit integers
    /// from a 32-bit Sobol engine.
    pub fn fill_with_uniform<T: Element>(&self, buffer: &mut impl DevicePtrMut<T>) -> Result<()> {
        let (engine, mut guard) = (self.engine(), self.handle.lock()?);
        if !T::IS_WIDE || engine.has_64_bits() {
            // SAFETY: `fill` passes a locked generator and room for `len` elements.
            return fill(
                &mut guard,
                buffer,
                T::DISTRIBUTION,
                |raw, out, len| unsafe { T::uniform(raw, out, len) },
            );
        }
        if engine.is_quasi_random() {
            return Err(engine.lacks("64-bit integers"));
        }
        // SAFETY: `fill` passes a locked generator and room for `len` elements of two words each.
        fill(
            &mut guard,
            buffer,
            T::DISTRIBUTION,
            |raw, out, len| unsafe { result::generate_u32(raw, out.cast(), 2 * len) },
        )
    }

    /// Fills `buffer` from the normal distribution with this mean and standard deviation.
    ///
    /// # Errors
    ///
    /// As [every fill](Self#errors-of-every-fill), and if either is not finite or `std_dev` is
    /// negative.
    pub fn fill_with_normal<T: Float>(
        &self,
        buffer: &mut impl DevicePtrMut<T>,
        mean: T,
        std_dev: T,
    ) -> Result<()> {
        check_normal(mean.into(), std_dev.into())?;
        let distribution = Distribution::Normal {
            mean: mean.into(),
            std_dev: std_dev.into(),
        };
        // SAFETY: `fill` passes a locked generator and room for `len` elements.
        fill(
            &mut self.handle.lock()?,
            buffer,
            distribution,
            |raw, out, len| unsafe { T::normal(raw, out, len, [mean, std_dev]) },
        )
    }

    /// Fills `buffer` with numbers whose *logarithms* are normal with this mean and standard deviation.
    ///
    /// # Errors
    ///
    /// As [`fill_with_normal`](Self::fill_with_normal).
    pub fn fill_with_log_normal<T: Float>(
        &self,
        buffer: &mut impl DevicePtrMut<T>,
        mean: T,
        std_dev: T,
    ) -> Result<()> {
        check_normal(mean.into(), std_dev.into())?;
        let distribution = Distribution::LogNormal {
            mean: mean.into(),
            std_dev: std_dev.into(),
        };
        // SAFETY: `fill` passes a locked generator and room for `len` elements.
        fill(
            &mut self.handle.lock()?,
            buffer,
            distribution,
            |raw, out, len| unsafe { T::log_normal(raw, out, len, [mean, std_dev]) },
        )
    }

    /// Fills `buffer` from the Poisson distribution with mean `lambda`.
    ///
    /// A `lambda` below 3994 and other than the last such first waits for the stream.
    ///
    /// # Errors
    ///
    /// As [every fill](Self#errors-of-every-fill), and unless `lambda` is above 0 and at most
    /// 4 × 10⁹. It cannot be captured.
    pub fn fill_with_poisson(
        &self,
        buffer: &mut impl DevicePtrMut<u32>,
        lambda: f64,
    ) -> Result<()> {
        if !(lambda > 0.0 && lambda <= MAX_LAMBDA) {
            return Err(Error::invalid(format!(
                "a Poisson mean must be above 0 and at most {MAX_LAMBDA:e}, not {lambda}"
            )));
        }
        let (distribution, mut guard) = (Distribution::Poisson { lambda }, self.handle.lock()?);
        if !distribution.needs_conversion(self.engine(), size_of::<u32>()) {
            let is_another = guard.state().lambda.is_some_and(|last| last != lambda);
            if is_another && faults::STALE_POISSON_TABLE.is_present() {
                guard.stream().synchronize()?;
            }
            guard.state_mut().lambda = Some(lambda);
        }
        // SAFETY: `fill` passes a locked generator and room for `len` elements, and does not call this
        // for a mean whose table would not fit.
        fill(&mut guard, buffer, distribution, |raw, out, len| unsafe {
            result::poisson(raw, out, len, lambda)
        })
    }
}

fn check_normal(mean: f64, std_dev: f64) -> Result<()> {
    if mean.is_finite() && std_dev.is_finite() && std_dev >= 0.0 {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the mean must be finite, and the standard deviation finite and not negative; they are \
         {mean} and {std_dev}"
    )))
}
