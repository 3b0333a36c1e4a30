//! Runs one transform on random data, and compares it with the host's.

use std::any::{Any, type_name};
use std::sync::Arc;

use hip::{HipSlice, HipStream, HipViewMut, Pod, bytemuck, f16};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocfft::{Complex, FftPlan, FftProblem, Float, Result};
use rustfft::FftDirection;

use crate::reference::transform;

pub(crate) trait Real: Float + Into<f64> {
    /// The error allowed, as a fraction of the result's root mean square. Where a mean puts most of
    /// the result into one element, it is a fraction of that.
    const TOLERANCE: f64;

    fn from_f64(value: f64) -> Self;
}

macro_rules! reals {
    ($($type:ty => $convert:expr,)*) => {$(
        impl Real for $type {
            const TOLERANCE: f64 = 20.0 * reals!(@epsilon $type);

            fn from_f64(value: f64) -> Self {
                $convert(value)
            }
        }
    )*};
    (@epsilon $type:ty) => { 1.0 / (1u64 << (<$type>::MANTISSA_DIGITS - 1)) as f64 };
}

reals! {
    f16 => f16::from_f64,
    f32 => |value| value as f32,
    f64 => std::convert::identity,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Forward,
    Inverse,
    RealForward,
    RealInverse,
}

/// The signal. A real inverse transform is given its spectrum.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Data {
    Noise { mean: f64, spread: f64 },
    Constant(f64),
}

#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub(crate) kind: Kind,
    pub(crate) in_place: bool,
    pub(crate) shape: Vec<usize>,
    pub(crate) batch: usize,
    pub(crate) scale: f64,
    pub(crate) data: Data,
    /// The distance, and then the strides.
    pub(crate) input: Option<Vec<usize>>,
    pub(crate) output: Option<Vec<usize>>,
}

/// Where each element of one side lies, and which element of the whole row-major array it is.
struct Side {
    is_real: bool,
    places: Vec<(usize, usize)>,
}

/// Elements, each with its index in the whole array.
type Elements = Vec<(usize, Complex<f64>)>;

/// Fills the gaps and the margins of every buffer.
const UNTOUCHED: f64 = 777.0;
/// In real numbers. It leaves complex buffers no better aligned than their parts.
const MARGIN: usize = 33;

impl Case {
    pub(crate) fn new(kind: Kind, shape: &[usize]) -> Self {
        Self {
            kind,
            in_place: false,
            shape: shape.to_vec(),
            batch: 1,
            scale: 1.0,
            data: Data::Noise {
                mean: 0.0,
                spread: 1.0,
            },
            input: None,
            output: None,
        }
    }

    pub(crate) fn in_place(self) -> Self {
        Self {
            in_place: true,
            ..self
        }
    }

    pub(crate) fn batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    pub(crate) fn scale(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    pub(crate) fn strides(self, input: &[usize], output: &[usize]) -> Self {
        Self {
            input: Some(input.to_vec()),
            output: Some(output.to_vec()),
            ..self
        }
    }

    pub(crate) fn data(self, data: Data) -> Self {
        Self { data, ..self }
    }

    /// Returns the plan, for those who would keep it alive.
    pub(crate) fn check<T: Real>(&self) -> Box<dyn Any> {
        self.check_on::<T>(crate::stream())
    }

    pub(crate) fn check_on<T: Real>(&self, stream: Arc<HipStream>) -> Box<dyn Any> {
        let (signal, result) = self.reference::<T>();
        let (plan, got) = self.transform::<T>(stream, &signal);
        // The largest part comes out first, so that the squares stay in range.
        let parts: &[f64] = bytemuck::cast_slice(&result);
        let peak = parts.iter().fold(0.0, |peak, x| x.abs().max(peak));
        let squares: f64 = parts.iter().map(|x| (x / peak).powi(2)).sum();
        let size = match self.data {
            Data::Noise { mean: 0.0, .. } => peak * (squares / result.len() as f64).sqrt(),
            _ => peak,
        };
        for (index, got) in got {
            let expected = result[index];
            let error = (got.re - expected.re, got.im - expected.im);
            assert!(
                error.0.abs() <= T::TOLERANCE * size && error.1.abs() <= T::TOLERANCE * size,
                "{self:?} of {}: element {index} is {got}, not {expected}, among sizes of {size}",
                type_name::<T>()
            );
        }
        plan
    }

    /// Transforms the whole array `signal` on the device, and checks that nothing around or between
    /// the elements changes. Returns the plan, and the output.
    pub(crate) fn transform<T: Real>(
        &self,
        stream: Arc<HipStream>,
        signal: &[Complex<f64>],
    ) -> (Box<dyn Any>, Elements) {
        let input = self.side(self.input.as_deref(), self.kind == Kind::RealForward);
        let output = self.side(self.output.as_deref(), self.kind == Kind::RealInverse);
        let shared = if self.in_place { output.reals() } else { 0 };
        let mut before = vec![UNTOUCHED; 2 * MARGIN + input.reals().max(shared)];
        input.scatter(signal, &mut before[MARGIN..]);

        let upload = |data: &[f64]| {
            stream
                .clone_htod(&Vec::from_iter(data.iter().map(|&x| T::from_f64(x))))
                .unwrap()
        };
        let mut from = upload(&before);
        let mut to = upload(&vec![UNTOUCHED; 2 * MARGIN + output.reals()]);
        let plan = self
            .run(stream.clone(), &mut from, &mut to)
            .unwrap_or_else(|error| panic!("{self:?}: {error}"));
        let download = |buffer| match stream.clone_dtoh(buffer) {
            Ok(numbers) => Vec::<f64>::from_iter(numbers.into_iter().map(T::into)),
            Err(error) => panic!("{self:?}: {error}"),
        };
        let (mut from, mut to) = (download(&from), download(&to));

        let holder = if self.in_place { &mut from } else { &mut to };
        let got = output.gather(&holder[MARGIN..]);
        let blank = vec![Complex::new(UNTOUCHED, UNTOUCHED); signal.len()];
        output.scatter(&blank, &mut holder[MARGIN..]);
        input.scatter(&blank, &mut from[MARGIN..]);
        for (name, buffer) in [("input", from), ("output", to)] {
            let touched = buffer.iter().filter(|&&x| x != UNTOUCHED).count();
            assert!(
                touched == 0,
                "{self:?} wrote {touched} numbers beside the elements of its {name}"
            );
        }
        (plan, got)
    }

    /// The whole input and output, with no use made of symmetry.
    fn reference<T: Real>(&self) -> (Vec<Complex<f64>>, Vec<Complex<f64>>) {
        let mut rng = StdRng::seed_from_u64(4);
        let is_complex = matches!(self.kind, Kind::Forward | Kind::Inverse);
        let mut part = || match self.data {
            Data::Noise { mean, spread } => mean + spread * rng.random_range(-1.0..1.0),
            Data::Constant(value) => value,
        };
        let mut signal = Vec::from_iter(
            (0..self.len()).map(|_| Complex::new(part(), if is_complex { part() } else { 0.0 })),
        );
        if self.kind == Kind::RealInverse {
            signal = transform::<T>(signal, &self.shape, FftDirection::Forward);
        }
        for part in bytemuck::cast_slice_mut::<_, f64>(&mut signal) {
            *part = T::from_f64(*part).into();
        }
        let direction = match self.kind {
            Kind::Forward | Kind::RealForward => FftDirection::Forward,
            Kind::Inverse | Kind::RealInverse => FftDirection::Inverse,
        };
        let mut result = transform::<T>(signal.clone(), &self.shape, direction);
        for z in &mut result {
            *z *= self.scale;
            if self.kind == Kind::RealInverse {
                z.im = 0.0;
            }
        }
        (signal, result)
    }

    /// How many elements the whole array has.
    pub(crate) fn len(&self) -> usize {
        self.batch * self.shape.iter().product::<usize>()
    }

    fn side(&self, steps: Option<&[usize]>, is_real: bool) -> Side {
        let whole = [&[self.batch], &self.shape[..]].concat();
        let (mut stored, last) = (whole.clone(), self.shape.len());
        let half = whole[last] / 2 + 1;
        if !is_real && matches!(self.kind, Kind::RealForward | Kind::RealInverse) {
            stored[last] = half;
        }
        let mut room = stored.clone();
        if is_real && self.in_place {
            room[last] = 2 * half;
        }
        let packed = |counts: &[usize], axis: usize| counts[axis + 1..].iter().product::<usize>();
        let mut places = vec![(0, 0)];
        for (axis, &count) in stored.iter().enumerate() {
            let (step, index_step) = (
                steps.map_or(packed(&room, axis), |steps| steps[axis]),
                packed(&whole, axis),
            );
            let along = |(offset, index)| {
                (0..count).map(move |i| (offset + i * step, index + i * index_step))
            };
            places = places.into_iter().flat_map(along).collect();
        }
        Side { is_real, places }
    }

    fn run<T: Real>(
        &self,
        stream: Arc<HipStream>,
        from: &mut HipSlice<T>,
        to: &mut HipSlice<T>,
    ) -> Result<Box<dyn Any>> {
        let mut problem = FftProblem::new(&self.shape)
            .batched(self.batch)
            .with_scale(self.scale);
        if let Some(steps) = &self.input {
            problem = problem.with_input_strides(&steps[1..], steps[0]);
        }
        if let Some(steps) = &self.output {
            problem = problem.with_output_strides(&steps[1..], steps[0]);
        }
        let direction = if self.kind == Kind::Forward {
            rocfft::FftDirection::Forward
        } else {
            rocfft::FftDirection::Inverse
        };
        let _turn = crate::turn();
        match (self.kind, self.in_place) {
            (Kind::RealForward, false) => {
                apart(FftPlan::<T, _>::real_forward(&problem, stream)?, from, to)
            }
            (Kind::RealInverse, false) => {
                apart(FftPlan::<_, T>::real_inverse(&problem, stream)?, from, to)
            }
            (_, false) => apart(
                FftPlan::<Complex<T>, _>::complex(&problem, direction, stream)?,
                from,
                to,
            ),
            (Kind::RealForward, true) => together(
                FftPlan::<T, _>::real_forward_in_place(&problem, stream)?,
                from,
            ),
            (Kind::RealInverse, true) => together(
                FftPlan::<T, _>::real_inverse_in_place(&problem, stream)?,
                from,
            ),
            (_, true) => together(
                FftPlan::<Complex<T>, _>::complex_in_place(&problem, direction, stream)?,
                from,
            ),
        }
    }
}

fn apart<T: Pod, I: Pod, O: Pod>(
    plan: FftPlan<I, O>,
    from: &mut HipSlice<T>,
    to: &mut HipSlice<T>,
) -> Result<Box<dyn Any>> {
    let (mut from, mut to) = (inside::<T, I>(from), inside::<T, O>(to));
    assert_eq!(
        (plan.input_len(), plan.output_len()),
        (from.len(), to.len())
    );
    plan.run(&mut from, &mut to)?;
    Ok(Box::new(plan))
}

fn together<T: Pod, I: Pod>(
    plan: FftPlan<I, rocfft::InPlace>,
    buffer: &mut HipSlice<T>,
) -> Result<Box<dyn Any>> {
    let mut buffer = inside::<T, I>(buffer);
    assert_eq!(plan.input_len(), buffer.len());
    plan.run_in_place(&mut buffer)?;
    Ok(Box::new(plan))
}

/// What lies between the margins.
fn inside<T, U: Pod>(buffer: &mut HipSlice<T>) -> HipViewMut<'_, U> {
    let view = buffer.slice_mut(MARGIN..buffer.len() - MARGIN);
    let len = view.num_bytes() / size_of::<U>();
    view.into_transmuted(len).unwrap()
}

impl Side {
    /// How many real numbers it spans.
    fn reals(&self) -> usize {
        let last = self.places.iter().map(|&(offset, _)| offset).max().unwrap();
        (last + 1) * if self.is_real { 1 } else { 2 }
    }

    fn gather(&self, buffer: &[f64]) -> Elements {
        let element = |offset: usize| match self.is_real {
            true => Complex::new(buffer[offset], 0.0),
            false => Complex::new(buffer[2 * offset], buffer[2 * offset + 1]),
        };
        let places = self.places.iter();
        Vec::from_iter(places.map(|&(offset, index)| (index, element(offset))))
    }

    fn scatter(&self, whole: &[Complex<f64>], buffer: &mut [f64]) {
        let width = if self.is_real { 1 } else { 2 };
        for &(offset, index) in &self.places {
            let parts: [f64; 2] = bytemuck::cast(whole[index]);
            buffer[offset * width..][..width].copy_from_slice(&parts[..width]);
        }
    }
}
