//! The distributions.

use std::ops::Range;

use hip::{DevicePtrMut, interop};

use crate::engine::Position;
use crate::sys::rocrand_generator;
use crate::{Element, Error, Float, HandleGuard, Result, RocRand, result};

/// The largest mean whose Poisson numbers all fit `u32`, with room to spare.
const MAX_LAMBDA: f64 = 4e9;
/// rocRAND sizes its Poisson table for a mean of 4000. Some means in this range need one entry more,
/// and overrun it; the whole numbers do not.
const OVERRUNNING_LAMBDAS: Range<f64> = 3994.0..4000.0;
/// An engine's kernels, which HIP loads all at once, take about 1 MiB.
const ROOM_FOR_KERNELS: usize = 8 << 20;

/// The fills. Each takes a buffer of any length and alignment, and goes on with the sequence.
impl RocRand {
    /// Fills `buffer` with floats in (0, 1], or with integers over their whole range.
    ///
    /// # Errors
    ///
    /// As [every fill](Self#errors-of-every-fill), and [`Error::NotSupported`] for 64-bit integers
    /// from a 32-bit Sobol engine.
    pub fn fill_with_uniform<T: Element>(&self, buffer: &mut impl DevicePtrMut<T>) -> Result<()> {
        let (engine, mut guard) = (self.engine(), self.lock()?);
        if !T::IS_WIDE || engine.has_64_bits() {
            // SAFETY: `fill` passes a locked generator and the whole buffer.
            return guard.fill(buffer, None, |raw, out, len| unsafe {
                T::uniform(raw, out, len)
            });
        }
        if engine.is_quasi_random() {
            return Err(engine.lacks("64-bit integers"));
        }
        // SAFETY: as above; each element is two words.
        guard.fill(buffer, None, |raw, out, len| unsafe {
            result::generate_u32(raw, out.cast(), 2 * len)
        })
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
        // SAFETY: `fill` passes a locked generator and the whole buffer.
        self.lock()?.fill(buffer, None, |raw, out, len| unsafe {
            T::normal(raw, out, len, [mean, std_dev])
        })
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
        // SAFETY: `fill` passes a locked generator and the whole buffer.
        self.lock()?.fill(buffer, None, |raw, out, len| unsafe {
            T::log_normal(raw, out, len, [mean, std_dev])
        })
    }

    /// Fills `buffer` from the Poisson distribution with mean `lambda`.
    ///
    /// A `lambda` other than the last first waits for the stream. Above 4000, rocRAND rounds normal
    /// numbers instead. Between 3994 and 4000, `lambda` is rounded to a whole number, because rocRAND
    /// writes past its table for some of the others.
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
        let lambda = if OVERRUNNING_LAMBDAS.contains(&lambda) {
            lambda.round()
        } else {
            lambda
        };
        let mut guard = self.lock()?;
        // rocRAND builds its table in a host callback, and until that has run believes that the table
        // is still an earlier mean's. Returning to that mean would draw from the wrong table.
        if guard.state.lambda.is_some_and(|last| last != lambda) {
            guard.stream().synchronize()?;
        }
        guard.state.lambda = Some(lambda);
        // SAFETY: `fill` passes a locked generator and the whole buffer, and the table fits.
        guard.fill(buffer, Some("a Poisson fill"), |raw, out, len| unsafe {
            result::poisson(raw, out, len, lambda)
        })
    }
}

impl HandleGuard<'_> {
    /// Runs `generate` on all of `buffer`. `calls_back` names a fill that queues a host callback.
    fn fill<T>(
        &mut self,
        buffer: &mut impl DevicePtrMut<T>,
        calls_back: Option<&'static str>,
        generate: impl FnOnce(rocrand_generator, *mut T, usize) -> Result<()>,
    ) -> Result<()> {
        let (options, len) = (self.state.options, buffer.len());
        let next_point = options.advance(self.state.next_point, len)?;
        if len == 0 {
            return Ok(());
        }
        if !self.state.has_kernels {
            let context = self.stream().context();
            interop::make_room(context, "the loader of rocRAND's kernels", ROOM_FOR_KERNELS)?;
        }
        let mut work = self.work();
        if options.engine.position() != Position::Device {
            work.not_capturable(
                "a fill by an engine that, unlike `Engine::Xorwow`, would repeat itself in every replay",
            );
        }
        if let Some(name) = calls_back {
            work.not_capturable(name);
            work.waits_on_others();
        }
        let out = work.write(buffer);
        work.submit(|_| generate(self.handle(), out, len))?;
        self.state.next_point = next_point;
        self.state.has_kernels = true;
        Ok(())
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
