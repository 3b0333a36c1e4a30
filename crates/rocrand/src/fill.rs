//! The fills, one for each distribution.

use hip::DevicePtrMut;

use crate::distribution::Distribution;
use crate::queue::fill;
use crate::{Element, Error, Float, Result, RocRand, faults};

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
        let (engine, buffer) = (self.engine(), buffer.as_view_mut());
        let is_wide = T::UNIFORM == Distribution::Integers && size_of::<T>() == 8;
        if !is_wide || engine.has_64_bits() {
            return fill(self.handle.lock()?, buffer, T::UNIFORM);
        }
        if engine.is_quasi_random() {
            return Err(engine.lacks("64-bit integers"));
        }
        let len = 2 * buffer.len();
        let words = buffer.into_transmuted::<u32>(len);
        let words = words.expect("a 64-bit integer is two words");
        fill(self.handle.lock()?, words, Distribution::Integers)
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
        let distribution = Distribution::Normal(mean.into(), std_dev.into());
        fill(self.handle.lock()?, buffer.as_view_mut(), distribution)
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
        let distribution = Distribution::LogNormal(mean.into(), std_dev.into());
        fill(self.handle.lock()?, buffer.as_view_mut(), distribution)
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
        let (distribution, mut guard) = (Distribution::Poisson(lambda), self.handle.lock()?);
        if !distribution.needs_conversion(self.engine(), size_of::<u32>()) {
            let is_another = guard.state().lambda.is_some_and(|last| last != lambda);
            if is_another && faults::STALE_POISSON_TABLE.is_present() {
                guard.stream().synchronize()?;
            }
            guard.state_mut().lambda = Some(lambda);
        }
        fill(guard, buffer.as_view_mut(), distribution)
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
