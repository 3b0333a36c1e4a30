//! Data that strains a sum or a comparison, in tensors that start at an odd element.

use std::fmt::Debug;

use hip::{HipSlice, HipView, HipViewMut};
use miopen::{Shape, TensorView, TensorViewMut};
use rand::RngExt;

use crate::host::{Host, indices};
use crate::support::{Gpu, Number};

/// The values that are extreme for a type.
pub(crate) struct Range {
    /// The largest relative error of one rounding.
    pub(crate) rounding: f64,
    /// The distance between subnormal numbers.
    pub(crate) step: f64,
    pub(crate) tiny: f64,
    /// A hundred of these can be summed in `f32`.
    pub(crate) huge: f64,
}

impl Range {
    pub(crate) fn of<T: Number>() -> Self {
        let survives = |value: f64| T::from_f64(value).to_f64() == value;
        let last = |holds: &dyn Fn(f64) -> bool| {
            let halves = std::iter::successors(Some(1.0), |value| Some(value / 2.0));
            halves.take_while(|&value| holds(value)).last().unwrap()
        };
        let is_f16 = !survives(65536.0);
        Self {
            rounding: last(&|epsilon| survives(1.0 + epsilon)) / 2.0,
            step: last(&survives),
            tiny: if is_f16 { 1e-4 } else { 1e-36 },
            huge: if is_f16 { 6e4 } else { 1e36 },
        }
    }
}

impl Gpu {
    /// Magnitudes from a quarter to 1, of either sign.
    pub(crate) fn ordinary(&self, dims: &[usize]) -> Host {
        Host::from_fn(dims, |_| {
            let value: f64 = self.rng().random_range(-0.75..0.75);
            value + 0.25f64.copysign(value)
        })
    }

    /// Each kind of hard data for `T`, with its name.
    pub(crate) fn extremes<T: Number>(&self, dims: &[usize]) -> Vec<(&'static str, Host)> {
        let (range, ordinary) = (Range::of::<T>(), self.ordinary(dims));
        let with_one = |value: f64| {
            let mut host = ordinary.clone();
            host.data[ordinary.data.len() / 2] = value;
            host
        };
        let spread = 40_000.0 * range.rounding.max(1e-6);
        vec![
            ("a large mean", ordinary.map(|x| 10_000.0 + spread * x)),
            ("a constant", ordinary.map(|_| 33.3)),
            ("huge", ordinary.map(|x| range.huge * x)),
            ("tiny", ordinary.map(|x| range.tiny * x)),
            ("one ∞", with_one(f64::INFINITY)),
            ("one −∞", with_one(f64::NEG_INFINITY)),
            ("one NaN", with_one(f64::NAN)),
            ("all −∞", ordinary.map(|_| f64::NEG_INFINITY)),
        ]
    }

    pub(crate) fn shifted<T: Number>(&self, shape: Shape, values: &Host) -> Shifted<T> {
        let offset = |index: Vec<usize>| {
            let steps = index.iter().zip(shape.strides());
            1 + steps.map(|(i, stride)| i * stride).sum::<usize>()
        };
        let offsets = Vec::from_iter(indices(shape.dims()).map(offset));
        let mut memory = vec![T::from_f64(UNWRITTEN); 1 + shape.span()];
        for (&offset, &value) in offsets.iter().zip(&values.data) {
            memory[offset] = T::from_f64(value);
        }
        Shifted {
            shape,
            host: values.map(|value| T::from_f64(value).to_f64()),
            buffer: self.stream.clone_htod(&memory).unwrap(),
            offsets,
        }
    }

    pub(crate) fn shifted_output<T: Number>(&self, shape: Shape) -> Shifted<T> {
        self.shifted(shape, &Host::zeros(shape.dims()).map(|_| UNWRITTEN))
    }
}

/// Not NaN, which is a right result here.
const UNWRITTEN: f64 = -77.0;

/// A tensor that starts at the second element of its buffer, and ends with it.
pub(crate) struct Shifted<T> {
    pub(crate) shape: Shape,
    /// What was uploaded.
    pub(crate) host: Host,
    buffer: HipSlice<T>,
    offsets: Vec<usize>,
}

impl<T: Number> Shifted<T> {
    pub(crate) fn data(&self) -> HipView<'_, T> {
        self.buffer.slice(1..)
    }

    pub(crate) fn data_mut(&mut self) -> HipViewMut<'_, T> {
        self.buffer.slice_mut(1..)
    }

    pub(crate) fn view(&self) -> TensorView<'_, T> {
        TensorView::from_view(self.data(), self.shape).unwrap()
    }

    pub(crate) fn view_mut(&mut self) -> TensorViewMut<'_, T> {
        let shape = self.shape;
        TensorViewMut::from_view(self.data_mut(), shape).unwrap()
    }

    pub(crate) fn download(&self) -> Host {
        let memory = self.buffer.stream().clone_dtoh(&self.buffer).unwrap();
        assert_eq!(memory[0].to_f64(), UNWRITTEN, "the element before");
        Host {
            dims: self.shape.dims().into(),
            data: Vec::from_iter(self.offsets.iter().map(|&at| memory[at].to_f64())),
        }
    }
}

/// The comparisons of a test that failed. Dropping it reports them all.
#[derive(Default)]
pub(crate) struct Misses(Vec<String>);

impl Misses {
    /// Each element may be off by one rounding to `T`, and by the error of `f32` arithmetic on terms
    /// whose magnitudes sum to its element of `scale`. What is not finite must match in kind.
    pub(crate) fn compare<T: Number>(
        &mut self,
        found: &Shifted<T>,
        expected: &Host,
        scale: &Host,
        case: impl Debug,
    ) {
        let (range, found) = (Range::of::<T>(), found.download());
        assert_eq!(found.data.len(), expected.data.len(), "{case:?}");
        let is_right = |&i: &usize| {
            let (found, expected) = (found.data[i], expected.data[i]);
            let rounded = T::from_f64(expected).to_f64();
            if !rounded.is_finite() {
                return found == rounded || found.is_nan() && rounded.is_nan();
            }
            let scale = Some(scale.data[i]).filter(|scale| scale.is_finite());
            let allowed = range.rounding * expected.abs() + 2e-6 * scale.unwrap_or(0.0);
            (found - expected).abs() <= allowed + range.step
        };
        if let Some(i) = (0..found.data.len()).find(|i| !is_right(i)) {
            let (found, expected) = (found.data[i], expected.data[i]);
            let name = std::any::type_name::<T>().rsplit(':').next().unwrap();
            let miss = format!("{name} {case:?}: element {i} is {found:e}, not {expected:e}");
            self.0.push(miss);
        }
    }
}

impl Drop for Misses {
    fn drop(&mut self) {
        let misses = self.0.join("\n");
        if std::thread::panicking() {
            eprintln!("{misses}");
        } else {
            assert!(misses.is_empty(), "{misses}");
        }
    }
}
