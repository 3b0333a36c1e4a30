/// The sign of a complex transform's exponent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FftDirection {
    /// Negative: `X[k] = Σ x[j] exp(−2πi jk/n)`.
    Forward,
    /// Positive. It undoes a forward transform but for a factor of `n`.
    Inverse,
}

/// The shape of a batch of transforms, and where their elements lie.
///
/// Axes are listed from the outermost to the innermost, as in a row-major array. Nothing is checked
/// until a [plan](crate::FftPlan) is made. It can serve as the key of a cache of plans.
///
/// The columns of a row-major 4 × 3 matrix, each transformed into a row of its own:
///
/// ```
/// use rocfft::{Complex, FftPlan, FftProblem};
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let columns = FftProblem::new([4]).batched(3).with_input_strides([3], 1);
/// let plan = FftPlan::real_forward(&columns, stream.clone())?;
/// assert_eq!((plan.input_len(), plan.output_len()), (12, 9));
///
/// let mut matrix = stream.clone_htod(&[1.0f32, 2.0, 3.0].repeat(4))?;
/// let mut spectra = stream.alloc_zeros::<Complex<f32>>(9)?;
/// plan.run(&mut matrix, &mut spectra)?;
/// let sums: Vec<f32> = stream.clone_dtoh(&spectra)?.iter().step_by(3).map(|z| z.re).collect();
/// assert_eq!(sums, [4.0, 8.0, 12.0]);
/// # Ok::<(), rocfft::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[must_use]
pub struct FftProblem {
    pub(crate) shape: Vec<usize>,
    pub(crate) batch: usize,
    pub(crate) input: Option<Strides>,
    pub(crate) output: Option<Strides>,
    scale: Scale,
}

/// In elements: between neighbours along each axis, and between the starts of transforms.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Strides {
    pub(crate) axes: Vec<usize>,
    pub(crate) distance: usize,
}

/// An `f64` that can be hashed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Scale(u64);

impl std::fmt::Debug for Scale {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f64::from_bits(self.0).fmt(f)
    }
}

impl FftProblem {
    /// One unscaled transform over one to three axes of these lengths, with no gaps in its buffers.
    ///
    /// For a real transform this is the shape of the real side. If that ends in `n`, the complex
    /// side's ends in `n / 2 + 1`, and the other elements follow by symmetry.
    pub fn new(shape: impl AsRef<[usize]>) -> Self {
        Self {
            shape: shape.as_ref().to_vec(),
            batch: 1,
            input: None,
            output: None,
            scale: Scale(1f64.to_bits()),
        }
    }

    /// Makes it `count` transforms, which lie one after another unless strides say otherwise.
    pub fn batched(mut self, count: usize) -> Self {
        self.batch = count;
        self
    }

    /// Places the input: `strides` has one step for each axis, and transforms start `distance` apart.
    /// Both count elements of the input's own type. No element may be named twice, as rocFFT may write
    /// to its input.
    pub fn with_input_strides(mut self, strides: impl AsRef<[usize]>, distance: usize) -> Self {
        let axes = strides.as_ref().to_vec();
        self.input = Some(Strides { axes, distance });
        self
    }

    /// Like [`with_input_strides`](Self::with_input_strides), for the output.
    pub fn with_output_strides(mut self, strides: impl AsRef<[usize]>, distance: usize) -> Self {
        let axes = strides.as_ref().to_vec();
        self.output = Some(Strides { axes, distance });
        self
    }

    /// Multiplies the result by `scale`, [mostly](crate#where-rocfft-is-wrong) within the transform's
    /// own kernels.
    pub fn with_scale(mut self, scale: f64) -> Self {
        self.scale = Scale(scale.to_bits());
        self
    }

    /// [Scales](Self::with_scale) by one over the number of elements of the shape, so that an inverse
    /// transform undoes an unscaled forward one.
    pub fn normalized(self) -> Self {
        let elements: f64 = self.shape.iter().map(|&length| length as f64).product();
        self.with_scale(elements.recip())
    }

    pub(crate) fn scale(&self) -> f64 {
        f64::from_bits(self.scale.0)
    }
}
