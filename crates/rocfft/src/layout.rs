//! Checks a problem, and turns it into rocFFT's terms.

use hip::interop::Extent;

use crate::problem::Strides;
use crate::{Error, FftDirection, FftProblem, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transform {
    Complex(FftDirection),
    RealForward,
    RealInverse,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    InPlace,
    OutOfPlace,
}

/// A checked problem. Its axes go from the innermost to the outermost.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Layout {
    pub(crate) transform: Transform,
    pub(crate) placement: Placement,
    pub(crate) lengths: Vec<usize>,
    pub(crate) batch: usize,
    pub(crate) scale: f64,
    pub(crate) input: Side,
    pub(crate) output: Side,
}

/// Where the elements of the input or the output lie. No two coincide.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Side {
    pub(crate) is_real: bool,
    /// The elements along each axis.
    pub(crate) counts: Vec<usize>,
    pub(crate) batch: usize,
    pub(crate) strides: Vec<usize>,
    pub(crate) distance: usize,
    /// The shortest buffer that holds them.
    pub(crate) len: usize,
}

impl Layout {
    pub(crate) fn new(
        problem: &FftProblem,
        transform: Transform,
        placement: Placement,
    ) -> Result<Self> {
        check_shape(problem)?;
        let is_complex = matches!(transform, Transform::Complex(_));
        // An axis of one element changes nothing, and its stride may be anything. The innermost axis of
        // a real transform is the one that is halved, so it stays.
        let innermost = problem.shape.len() - 1;
        let matters = |&axis: &usize| problem.shape[axis] > 1 || (axis == innermost && !is_complex);
        let mut axes: Vec<usize> = (0..=innermost).rev().filter(matters).collect();
        if axes.is_empty() {
            axes.push(innermost);
        }
        // The other axes can be transformed in any order. In that of their strides, a column-major
        // array is dense. A side without strides fixes the order.
        let is_shared = is_complex && placement == Placement::InPlace;
        if let Some(input) = &problem.input
            && (problem.output.is_some() || is_shared)
        {
            axes[usize::from(!is_complex)..].sort_by_key(|&axis| input.axes[axis]);
        }
        let lengths: Vec<usize> = axes.iter().map(|&axis| problem.shape[axis]).collect();

        let side = |name, given: &Option<Strides>, is_real: bool| {
            let mut counts = [&lengths[..], &[problem.batch]].concat();
            let halved = counts[0] / 2 + 1;
            if !is_complex && !is_real {
                counts[0] = halved;
            }
            let row = match is_real && placement == Placement::InPlace {
                true => halved.saturating_mul(2),
                false => counts[0],
            };
            let steps = given.as_ref().map(|given| {
                let strides = axes.iter().map(|&axis| given.axes[axis]);
                strides.chain([given.distance]).collect()
            });
            Side::new(name, is_real, &counts, row, steps)
        };
        let input = side("input", &problem.input, transform == Transform::RealForward)?;
        let output = match &problem.output {
            None if is_shared => input.clone(),
            given => side("output", given, transform == Transform::RealInverse)?,
        };
        Ok(Self {
            transform,
            placement,
            lengths,
            batch: problem.batch,
            scale: problem.scale(),
            input,
            output,
        })
    }

    /// The same transform, with no gaps but the padding of real rows in place.
    pub(crate) fn dense(&self, placement: Placement) -> Result<Self> {
        let shape = Vec::from_iter(self.lengths.iter().rev().copied());
        let problem = FftProblem::new(shape).batched(self.batch);
        Self::new(&problem.with_scale(self.scale), self.transform, placement)
    }

    /// Whether each row of the output starts where the input's does, as rocFFT needs in place.
    pub(crate) fn rows_coincide(&self) -> bool {
        let (real, complex) = match self.transform {
            Transform::Complex(_) => return self.input == self.output,
            Transform::RealForward => (&self.input, &self.output),
            Transform::RealInverse => (&self.output, &self.input),
        };
        let doubles = |real: usize, complex: usize| complex.checked_mul(2) == Some(real);
        let mut outer = real.strides.iter().zip(&complex.strides).skip(1);
        (real.strides[0], complex.strides[0]) == (1, 1)
            && outer.all(|(&real, &complex)| doubles(real, complex))
            && (self.batch == 1 || doubles(real.distance, complex.distance))
    }
}

impl Side {
    /// `counts` and `steps` end with the batch's. A step that is not given, or that no element takes,
    /// leaves no gap, where the innermost axis takes up `row` steps.
    fn new(
        name: &'static str,
        is_real: bool,
        counts: &[usize],
        row: usize,
        steps: Option<Vec<usize>>,
    ) -> Result<Self> {
        let (mut strides, mut packed) = (Vec::with_capacity(counts.len()), 1usize);
        for (axis, &count) in counts.iter().enumerate() {
            let stride = match &steps {
                Some(steps) if count > 1 => steps[axis],
                _ => packed,
            };
            packed = packed.max(stride.saturating_mul(if axis == 0 { row } else { count }));
            strides.push(stride);
        }
        let extent = Extent::new(counts.iter().copied().zip(strides.iter().copied()));
        // Twice the widest element, so that the bytes of any buffer fit an `isize`.
        extent.bytes(name, 2 * size_of::<[f64; 2]>())?;
        extent.check_output(name, usize::MAX)?;
        let distance = strides.pop().unwrap_or(packed);
        Ok(Self {
            is_real,
            counts: counts[..strides.len()].to_vec(),
            batch: counts[strides.len()],
            strides,
            distance,
            len: extent.bytes(name, 1)?,
        })
    }

    /// How many real numbers an element has.
    pub(crate) fn parts(&self) -> usize {
        if self.is_real { 1 } else { 2 }
    }

    /// `len`, counted in real numbers.
    pub(crate) fn reals(&self) -> usize {
        self.len * self.parts()
    }
}

fn check_shape(problem: &FftProblem) -> Result<()> {
    let (shape, batch, scale) = (&problem.shape, problem.batch, problem.scale());
    let axes = shape.len();
    let given = problem.input.iter().chain(&problem.output);
    let misfit = given.map(|given| &given.axes).find(|all| all.len() != axes);
    let complaint = if !(1..=3).contains(&axes) {
        format!("a transform has one to three axes, not {axes}")
    } else if shape.contains(&0) || batch == 0 {
        format!("a plan needs elements, and a batch of {batch} with the shape {shape:?} has none")
    } else if let Some(strides) = misfit {
        format!("the shape {shape:?} needs {axes} strides, not {strides:?}")
    } else if !scale.is_finite() {
        format!("the scale must be finite, not {scale}")
    } else {
        return Ok(());
    };
    Err(Error::invalid(complaint))
}
