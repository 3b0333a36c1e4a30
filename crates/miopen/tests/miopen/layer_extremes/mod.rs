//! Layers and tensor operations on hard data, against their definitions in `f64`.
//!
//! Each tensor starts one element into its buffer, and each element is judged by itself: it may be
//! off by its own rounding, and by a few roundings in `f32` of the terms that make it up.

mod activation;
mod data;
mod lrn;
mod normalization;
mod reduce;
mod softmax;
mod tensor;

use std::cell::RefCell;
use std::fmt::Debug;

use hip::{HipSlice, HipView, HipViewMut};
use miopen::{Shape, TensorView, TensorViewMut};

use self::data::{Data, Float};
use crate::support::Gpu;

/// Longer than `f16` can count, and a prime.
const LONG: usize = 100_003;

/// What the terms of a result may be off by, as a share of their size.
const SLACK: f64 = 16.0 * f32::EPSILON as f64;

/// A dense tensor at an odd offset.
struct Odd<T> {
    shape: Shape,
    buffer: HipSlice<T>,
    /// What was uploaded, as it lies in memory.
    values: Vec<f64>,
}

impl<T: Float> Odd<T> {
    fn slice(&self) -> HipView<'_, T> {
        self.buffer.slice(1..)
    }

    fn slice_mut(&mut self) -> HipViewMut<'_, T> {
        self.buffer.slice_mut(1..)
    }

    fn view(&self) -> TensorView<'_, T> {
        TensorView::from_view(self.slice(), self.shape).unwrap()
    }

    fn view_mut(&mut self) -> TensorViewMut<'_, T> {
        TensorViewMut::from_view(self.buffer.slice_mut(1..), self.shape).unwrap()
    }

    fn download(&self) -> Vec<f64> {
        let memory = self.buffer.stream().clone_dtoh(&self.buffer).unwrap();
        assert_eq!(memory[0].to_f64(), GUARD, "written before {}", self.shape);
        memory[1..].iter().map(|value| value.to_f64()).collect()
    }
}

/// What lies before a tensor.
const GUARD: f64 = -77.0;

/// The right value of an element.
#[derive(Debug, Clone, Copy)]
struct Expected {
    value: f64,
    /// The size of the terms that it is computed from.
    terms: f64,
}

impl Expected {
    fn from_terms(value: f64, terms: f64) -> Self {
        Self { value, terms }
    }

    /// A result in which nothing cancels.
    fn relative(value: f64) -> Self {
        Self::from_terms(value, value.abs())
    }

    fn allows<T: Float>(self, found: f64) -> bool {
        if !self.value.is_finite() || found.is_nan() {
            return found == self.value || found.is_nan() && self.value.is_nan();
        }
        let allowed = T::EPSILON * (self.value.abs() + T::MIN_POSITIVE) + SLACK * self.terms;
        match found.is_infinite() {
            true => self.value * found.signum() + allowed > T::MAX,
            false => (found - self.value).abs() <= allowed,
        }
    }
}

/// A device, and the misses so far. A test shows them all at its end.
struct Bench {
    gpu: Gpu,
    misses: RefCell<Vec<String>>,
}

impl Bench {
    fn run(test: impl FnOnce(&Self)) {
        let bench = Self {
            gpu: Gpu::new(),
            misses: RefCell::default(),
        };
        test(&bench);
        let misses = bench.misses.take();
        assert!(misses.is_empty(), "{}", misses.join("\n"));
    }

    fn upload<T: Float>(&self, shape: Shape, values: impl IntoIterator<Item = f64>) -> Odd<T> {
        let memory = Vec::from_iter([GUARD].into_iter().chain(values).map(T::from_f64));
        assert_eq!(memory.len(), 1 + shape.span());
        Odd {
            shape,
            buffer: self.gpu.stream.clone_htod(&memory).unwrap(),
            values: memory[1..].iter().map(|value| value.to_f64()).collect(),
        }
    }

    fn input<T: Float>(&self, shape: Shape, data: Data) -> Odd<T> {
        self.upload(shape, data.generate::<T>(shape.span(), &mut self.gpu.rng()))
    }

    /// No case expects these values, so an element that is left unwritten shows.
    fn output<T: Float>(&self, shape: Shape) -> Odd<T> {
        self.upload(shape, vec![GUARD; shape.span()])
    }

    /// Notes the first element that is not as `expected` says for its offset.
    fn check<T: Float>(&self, case: impl Debug, y: &Odd<T>, expected: impl Fn(usize) -> Expected) {
        let mut found = y.download().into_iter().enumerate();
        if let Some((at, found)) = found.find(|&(at, found)| !expected(at).allows::<T>(found)) {
            self.misses.borrow_mut().push(format!(
                "{case:?}: element {at} of {} {} is {found:e}, not {:e}",
                std::any::type_name::<T>(),
                y.shape,
                expected(at).value
            ));
        }
    }
}

/// The elements of a dense tensor, sorted by which element of a smaller one they go with.
struct Groups {
    /// The offsets of each group's elements, in row-major order.
    members: Vec<Vec<usize>>,
    /// The group of the element at each offset.
    of: Vec<usize>,
}

impl Groups {
    /// Each dimension of the dense shape `part` is 1 or that of `whole`.
    fn new(whole: Shape, part: Shape) -> Self {
        let mut groups = Self {
            members: vec![Vec::new(); part.span()],
            of: vec![0; whole.span()],
        };
        for mut rest in 0..whole.span() {
            let (mut offset, mut group) = (0, 0);
            for axis in (0..whole.rank()).rev() {
                let i = rest % whole.dims()[axis];
                rest /= whole.dims()[axis];
                offset += i * whole.strides()[axis];
                group += i % part.dims()[axis] * part.strides()[axis];
            }
            groups.members[group].push(offset);
            groups.of[offset] = group;
        }
        groups
    }

    fn sum(&self, term: impl Fn(usize) -> f64) -> Vec<f64> {
        let sum = |members: &Vec<usize>| members.iter().map(|&at| term(at)).sum();
        self.members.iter().map(sum).collect()
    }

    fn mean(&self, term: impl Fn(usize) -> f64) -> Vec<f64> {
        let len = self.members[0].len() as f64;
        self.sum(term).into_iter().map(|sum| sum / len).collect()
    }
}

/// Runs a generic function for each element type.
macro_rules! each_type {
    ($function:ident($($argument:expr),*)) => {{
        $function::<f32>($($argument),*);
        $function::<half::f16>($($argument),*);
        $function::<half::bf16>($($argument),*);
    }};
}
use each_type;
