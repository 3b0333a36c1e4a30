//! Decides what rocFFT is asked to do, and what kernels of ours do before and after it.
//!
//! Most problems go to rocFFT as they are. One that would meet a [fault](crate::faults) is turned
//! into a dense problem that does not, the *inner* one, with a *stage* in the plan's work buffer:
//!
//! ```text
//! input ── pass ──► stage ── rocFFT ──► output
//! input ── rocFFT ──► stage ── pass ──► output
//! input ── pass ──► stage ── rocFFT, in place ── pass ──► output
//! ```

use crate::element::Precision;
use crate::layout::{Layout, Placement, Side, Transform};
use crate::{Error, FftDirection, Result, faults, tiles};

/// The largest prime that rocFFT has a butterfly for. It does larger ones by Bluestein's convolution.
const LARGEST_RADIX: usize = 17;
/// Up to this length, Bluestein's convolution is a single kernel.
const LONGEST_SINGLE_CONVOLUTION: usize = 1024;

/// What a route depends on, apart from the problem and the release.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    /// The bytes of shared memory that a block may have.
    pub(crate) shared_memory: usize,
    /// How many elements one call may index, where [`faults::NARROW_INDICES`] is present.
    pub(crate) indices: usize,
}

/// How a problem is solved.
#[derive(Debug)]
pub(crate) struct Route {
    /// Fills the stage from the input.
    pub(crate) before: Option<Pass>,
    pub(crate) inner: Layout,
    pub(crate) precision: Precision,
    /// How many transforms of the batch one call of rocFFT takes.
    pub(crate) batch_per_call: usize,
    /// Fills the output from the stage.
    pub(crate) after: Option<Pass>,
    /// How far rocFFT may read past the stage and its work buffer.
    pub(crate) spare_bytes: usize,
}

/// One run of a kernel of ours over all elements.
#[derive(Debug)]
pub(crate) struct Pass {
    pub(crate) operation: Operation,
    pub(crate) from: (Side, Precision),
    pub(crate) to: (Side, Precision),
    pub(crate) scale: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Copy,
    /// From the spectrum of real numbers to that of their pairs, taken as complex numbers.
    PairSpectrum,
    /// The reverse of [`PairSpectrum`](Self::PairSpectrum).
    UnpairSpectrum,
}

impl Route {
    pub(crate) fn new(layout: &Layout, precision: Precision, limits: Limits) -> Result<Self> {
        let inner_precision = match precision {
            Precision::Half if outgrows_half(layout) => Precision::Single,
            other => other,
        };
        let is_paired = is_small_real_plane(layout, inner_precision, limits);
        let scales_after = cannot_scale(layout, inner_precision);
        let is_converted = inner_precision != precision;
        let pairs = is_paired.then(|| as_pairs(layout));
        let overread = tiles::overread(pairs.as_ref().unwrap_or(layout));
        let spare_bytes = overread.elements * 2 * inner_precision.size();
        let needs_stage = is_paired || scales_after || is_converted || overread.reaches_data;
        let dense = |placement| layout.dense(placement);
        if !needs_stage && (*layout == dense(layout.placement)? || takes_strides(layout)) {
            return Ok(Self {
                before: None,
                inner: layout.clone(),
                precision,
                batch_per_call: batch_per_call(layout, limits)?,
                after: None,
                spare_bytes,
            });
        }

        let (first, last) = match layout.transform {
            Transform::RealForward if is_paired => (Operation::Copy, Operation::UnpairSpectrum),
            Transform::RealInverse if is_paired => (Operation::PairSpectrum, Operation::Copy),
            _ => (Operation::Copy, Operation::Copy),
        };
        let apart = dense(Placement::OutOfPlace)?;
        let stages_both =
            is_converted || overread.reaches_data || layout.placement == Placement::InPlace;
        let stages_input = stages_both || first != Operation::Copy || layout.input != apart.input;
        let stages_output =
            stages_both || last != Operation::Copy || layout.output != apart.output || scales_after;
        let placement = match stages_input && stages_output {
            true => Placement::InPlace,
            false => Placement::OutOfPlace,
        };

        let mut inner = pairs.as_ref().unwrap_or(layout).dense(placement)?;
        let scale = match scales_after {
            true => std::mem::replace(&mut inner.scale, 1.0),
            false => 1.0,
        };
        // Dense pairs are also dense real numbers, which is how a copy sees them.
        let stage = |operation, inner: &Side, real: &Side| match operation {
            Operation::Copy if is_paired => (real.clone(), inner_precision),
            _ => (inner.clone(), inner_precision),
        };
        Ok(Self {
            before: stages_input.then(|| Pass {
                operation: first,
                from: (layout.input.clone(), precision),
                to: stage(first, &inner.input, &apart.input),
                scale: 1.0,
            }),
            after: stages_output.then(|| Pass {
                operation: last,
                from: stage(last, &inner.output, &apart.output),
                to: (layout.output.clone(), precision),
                scale,
            }),
            precision: inner_precision,
            batch_per_call: batch_per_call(&inner, limits)?,
            inner,
            spare_bytes,
        })
    }

    /// Whether one call of rocFFT does the whole problem, in the caller's buffers.
    pub(crate) fn is_direct(&self) -> bool {
        self.stage_bytes() == 0 && self.batch_per_call == self.inner.batch
    }

    /// The size of the stage, rounded up so that the work buffer after it is aligned.
    pub(crate) fn stage_bytes(&self) -> usize {
        let input = self.before.as_ref().map_or(0, |_| self.inner.input.reals());
        let output = self.after.as_ref().map_or(0, |_| self.inner.output.reals());
        (input.max(output) * self.precision.size()).next_multiple_of(256)
    }
}

/// Whether `length` has no prime factor above `largest`.
fn is_smooth(mut length: usize, largest: usize) -> bool {
    for factor in 2..=largest {
        while length.is_multiple_of(factor) {
            length /= factor;
        }
    }
    length == 1
}

fn needs_convolution(length: usize) -> bool {
    !is_smooth(length, LARGEST_RADIX)
}

pub(crate) fn needs_long_convolution(length: usize) -> bool {
    length > LONGEST_SINGLE_CONVOLUTION && needs_convolution(length)
}

/// Whether rocFFT is right with the strides of `layout`: it is for one axis that fits one kernel,
/// where no step hands the data on to another in a layout of its own choosing.
fn takes_strides(layout: &Layout) -> bool {
    let Layout { input, output, .. } = layout;
    let is_short = match layout.lengths[..] {
        [length] if length.is_power_of_two() => length <= 4096,
        [length] => length <= 1024 && is_smooth(length, 13),
        _ => false,
    };
    // rocFFT takes real rows as complex ones, and rounds an odd distance down as it halves it.
    let has_plain_rows = |real: &Side| {
        (input.strides[0], output.strides[0]) == (1, 1) && real.distance.is_multiple_of(2)
    };
    let is_trusted = is_short
        && i32::try_from(input.len.max(output.len)).is_ok()
        && [input, output]
            .into_iter()
            .filter(|side| side.is_real)
            .all(has_plain_rows);
    (is_trusted || !faults::STRIDED_LAYOUTS.is_present())
        && (layout.placement == Placement::OutOfPlace || layout.rows_coincide())
}

/// Whether rocFFT may do the two innermost axes of a real transform in one kernel. This covers every
/// pair of lengths in its list of such kernels.
fn is_small_real_plane(layout: &Layout, precision: Precision, limits: Limits) -> bool {
    let [row, rows, ..] = layout.lengths[..] else {
        return false;
    };
    let is_listed = |length| (4..=256).contains(&length) && is_smooth(length, 13);
    !matches!(layout.transform, Transform::Complex(_))
        && row.is_multiple_of(2)
        && is_listed(row / 2)
        && is_listed(rows)
        && row / 2 * rows <= 10_000
        && row * rows * precision.size() < limits.shared_memory
        && faults::SMALL_REAL_PLANES.is_present()
}

/// The complex transform of each two neighbours of a real transform's rows. Its sides are stale.
fn as_pairs(layout: &Layout) -> Layout {
    let mut pairs = layout.clone();
    pairs.lengths[0] /= 2;
    pairs.transform = Transform::Complex(match layout.transform {
        Transform::RealInverse => FftDirection::Inverse,
        _ => FftDirection::Forward,
    });
    pairs
}

fn outgrows_half(layout: &Layout) -> bool {
    let convolves = layout.lengths.iter().copied().any(needs_convolution);
    (convolves || layout.scale.abs() < 1.0) && faults::HALF_SUMS.is_present()
}

fn cannot_scale(layout: &Layout, precision: Precision) -> bool {
    let convolves = layout.lengths.iter().copied().any(needs_long_convolution);
    (convolves && layout.scale != 1.0 && faults::SCALED_LARGE_PRIMES.is_present())
        || (!precision.holds(layout.scale) && faults::ROUNDED_SCALE.is_present())
}

fn batch_per_call(layout: &Layout, limits: Limits) -> Result<usize> {
    if !faults::NARROW_INDICES.is_present() {
        return Ok(layout.batch);
    }
    let longest = |length| 1u64 << if needs_convolution(length) { 31 } else { 32 };
    let mut lengths = layout.lengths.iter().copied();
    if let Some(length) = lengths.clone().find(|&n| n as u64 > longest(n)) {
        return Err(Error::invalid(format!(
            "an axis of {length} elements needs the rocFFT of ROCm 10.2 or later"
        )));
    }
    let padded = 4 * lengths.clone().product::<usize>();
    Ok(match lengths.any(needs_convolution) {
        true => (limits.indices / padded).clamp(1, layout.batch),
        false => layout.batch,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FftProblem;

    const COMPLEX: Transform = Transform::Complex(FftDirection::Forward);

    fn route(problem: &FftProblem, transform: Transform) -> Result<Route> {
        let limits = Limits {
            shared_memory: 64 << 10,
            indices: 1 << 31,
        };
        let layout = Layout::new(problem, transform, Placement::OutOfPlace)?;
        Route::new(&layout, Precision::Single, limits)
    }

    #[test]
    fn problems_that_meet_no_fault_go_straight_to_rocfft() {
        let new = |shape: &[usize]| FftProblem::new(shape).batched(5);
        let column_major = new(&[19, 16])
            .with_input_strides([1, 19], 304)
            .with_output_strides([1, 19], 304);
        for (problem, transform) in [
            (new(&[4099]), COMPLEX),
            (new(&[8, 8]).normalized(), COMPLEX),
            (new(&[1000]).with_input_strides([5], 1), COMPLEX),
            (column_major, COMPLEX),
            (new(&[192, 192, 64]), COMPLEX),
            (new(&[192, 192, 192]), Transform::RealForward),
            (new(&[128, 128]), Transform::RealForward),
            (new(&[8, 15]), Transform::RealInverse),
            (
                new(&[64]).with_input_strides([1], 70),
                Transform::RealForward,
            ),
        ] {
            let route = route(&problem, transform).unwrap();
            assert!(route.is_direct(), "{route:?}");
        }
    }

    #[test]
    fn a_dense_side_is_not_copied() {
        let padded = FftProblem::new([8, 16]).with_input_strides([20, 1], 0);
        let route = route(&padded, COMPLEX).unwrap();
        assert!(route.before.is_some() && route.after.is_none());
        assert_eq!(route.stage_bytes(), 8 * 16 * 8);
    }

    #[test]
    fn no_call_outgrows_32_bits_where_rocfft_cannot() {
        let batch = route(&FftProblem::new([4099]).batched(1 << 20), COMPLEX).unwrap();
        let axis = route(&FftProblem::new([1 << 33]), COMPLEX);
        let is_narrow = faults::NARROW_INDICES.is_present();
        assert_eq!(batch.batch_per_call * 16_384 <= 1 << 31, is_narrow);
        assert_eq!(axis.is_err(), is_narrow);
    }
}
