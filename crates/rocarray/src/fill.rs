//! New buffers that follow a rule.

use hip::HipSlice;

use crate::{Expr, Float, Number, Result, RocArray};

impl RocArray {
    /// `len` copies of `value`. For a buffer that exists, there is [`HipStream::fill`](hip::HipStream::fill).
    ///
    /// # Errors
    ///
    /// [As any method](Self#errors).
    pub fn full<T: Number>(&self, len: usize, value: T) -> Result<HipSlice<T>> {
        self.map(0..len, |_| Expr::from(value))
    }

    /// `len` evenly spaced numbers, the first of which is `first` and the last `last`. They are
    /// computed in `f64`. For integers, [`collect`](Self::collect) a range.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let gpu = rocarray::RocArray::new(stream.clone());
    /// assert_eq!(stream.clone_dtoh(&gpu.linspace(1.0f32, 0.0, 5)?)?, [1.0, 0.75, 0.5, 0.25, 0.0]);
    /// # Ok::<(), rocarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [As any method](Self#errors).
    pub fn linspace<T: Float>(&self, first: T, last: T, len: usize) -> Result<HipSlice<T>> {
        let steps = len.saturating_sub(1).max(1);
        self.map(0..len, |index| {
            let [first, last] = [first, last].map(|end| Expr::<T>::from(end).cast::<f64>());
            // Dividing first keeps ends that are far apart from overflowing. Each half counts from its own end,
            // which makes both ends exact.
            let half_step = (last * 0.5 - first * 0.5) / steps as f64;
            let (ahead, behind) = (index * 2, (steps - index) * 2);
            let rising = first + ahead.cast::<f64>() * half_step;
            let falling = last - behind.cast::<f64>() * half_step;
            ahead.le(behind).select::<f64>(rising, falling).cast::<T>()
        })
    }
}
