/// The median of some samples, and the range of their middle half.
#[derive(Debug, PartialEq)]
pub struct Quartiles {
    /// A quarter of the samples are below this.
    pub lower: f64,
    /// Half are.
    pub median: f64,
    /// Three quarters are.
    pub upper: f64,
}

impl Quartiles {
    /// There must be a sample.
    pub fn of(samples: impl Iterator<Item = f64>) -> Self {
        let mut sorted: Vec<_> = samples.collect();
        sorted.sort_by(f64::total_cmp);
        let [lower, median, upper] = [0.25, 0.5, 0.75].map(|share| {
            let at = share * (sorted.len() - 1) as f64;
            let (below, above) = (sorted[at.floor() as usize], sorted[at.ceil() as usize]);
            below + (above - below) * at.fract()
        });
        Self {
            lower,
            median,
            upper,
        }
    }

    /// Such as `3.30 µs (3.28 to 3.35)`, to three digits.
    pub fn describe(&self, unit: &str) -> String {
        let Self {
            lower,
            median,
            upper,
        } = self;
        let places = (2.0 - median.abs().log10().floor()).clamp(0.0, 6.0) as usize;
        format!("{median:.places$} {unit} ({lower:.places$} to {upper:.places$})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_nothing() {
        let quartiles = Quartiles::of([4.0, 1e9, 1.0, 3.0, 2.0].into_iter());
        assert_eq!(quartiles.describe("s"), "3.00 s (2.00 to 4.00)");
    }

    #[test]
    fn values_between_samples_are_interpolated() {
        let quartiles = Quartiles::of([100.0, 500.0].into_iter());
        assert_eq!(quartiles.describe("s"), "300 s (200 to 400)");
    }
}
