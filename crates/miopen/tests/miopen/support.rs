//! Moves tensors between the references and the device.

use std::cell::{RefCell, RefMut};
use std::fmt::Debug;
use std::sync::Arc;

use half::{bf16, f16};
use hip::{AllocationMode, HipContext, HipSlice, HipStream};
use miopen::{Element, Error, Layout, Miopen, Shape, TensorView, TensorViewMut};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::host::{Host, indices};

pub(crate) const FIRST: Layout = Layout::ChannelsFirst;
pub(crate) const LAST: Layout = Layout::ChannelsLast;

pub(crate) trait Number: Element + Debug {
    /// The error allowed, as a share of the largest expected value or of 1.
    const TOLERANCE: f64;
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
}

impl Number for f32 {
    const TOLERANCE: f64 = 2e-5;
    fn from_f64(value: f64) -> Self {
        value as f32
    }
    fn to_f64(self) -> f64 {
        self.into()
    }
}

macro_rules! half_number {
    ($type:ty, $significant_bits:literal) => {
        impl Number for $type {
            const TOLERANCE: f64 = 8.0 / (1 << $significant_bits) as f64;
            fn from_f64(value: f64) -> Self {
                <$type>::from_f64(value)
            }
            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    };
}
half_number!(f16, 11);
half_number!(bf16, 8);

pub(crate) fn shape(dims: &[usize]) -> Shape {
    Shape::new(dims).unwrap()
}

pub(crate) fn laid_out(dims: &[usize], layout: Layout) -> Shape {
    Shape::with_layout(dims, layout).unwrap()
}

/// A handle whose buffers have their exact sizes, so that the simulator sees any overrun.
pub(crate) struct Gpu {
    pub(crate) stream: Arc<HipStream>,
    pub(crate) miopen: Miopen,
    rng: RefCell<StdRng>,
}

impl Gpu {
    pub(crate) fn new() -> Self {
        let context = HipContext::new(0).unwrap();
        context
            .set_allocation_mode(AllocationMode::Uncached)
            .unwrap();
        let stream = context.new_stream().unwrap();
        let miopen = Miopen::new(stream.clone()).unwrap();
        Self {
            stream,
            miopen,
            rng: StdRng::seed_from_u64(6).into(),
        }
    }

    pub(crate) fn rng(&self) -> RefMut<'_, StdRng> {
        self.rng.borrow_mut()
    }

    /// Values between -1 and 1.
    pub(crate) fn random<T: Number>(&self, shape: Shape) -> Tensor<T> {
        self.random_in(shape, -1.0..1.0)
    }

    pub(crate) fn random_in<T: Number>(
        &self,
        shape: Shape,
        range: std::ops::Range<f64>,
    ) -> Tensor<T> {
        self.upload(
            shape,
            &Host::from_fn(shape.dims(), |_| self.rng().random_range(range.clone())),
        )
    }

    /// All NaN, so that an element that is left unwritten shows.
    pub(crate) fn output<T: Number>(&self, shape: Shape) -> Tensor<T> {
        self.upload(shape, &Host::zeros(shape.dims()).map(|_| f64::NAN))
    }

    pub(crate) fn upload<T: Number>(&self, shape: Shape, values: &Host) -> Tensor<T> {
        let host = values.map(|value| T::from_f64(value).to_f64());
        let mut memory = vec![T::from_f64(f64::NAN); shape.span()];
        for (offset, &value) in offsets(&shape).zip(&host.data) {
            memory[offset] = T::from_f64(value);
        }
        Tensor {
            shape,
            buffer: self.stream.clone_htod(&memory).unwrap(),
            host,
        }
    }
}

fn offsets(shape: &Shape) -> impl Iterator<Item = usize> {
    indices(shape.dims()).map(|index| {
        index
            .iter()
            .zip(shape.strides())
            .map(|(i, stride)| i * stride)
            .sum()
    })
}

pub(crate) struct Tensor<T> {
    pub(crate) shape: Shape,
    pub(crate) buffer: HipSlice<T>,
    /// What was uploaded.
    pub(crate) host: Host,
}

impl<T: Number> Tensor<T> {
    pub(crate) fn view(&self) -> TensorView<'_, T> {
        self.shape.view(&self.buffer).unwrap()
    }

    pub(crate) fn view_mut(&mut self) -> TensorViewMut<'_, T> {
        self.shape.view_mut(&mut self.buffer).unwrap()
    }

    /// Also checks that the gaps between the elements are untouched.
    #[track_caller]
    pub(crate) fn download(&self) -> Host {
        let memory = self.buffer.stream().clone_dtoh(&self.buffer).unwrap();
        let mut memory = Vec::from_iter(memory.into_iter().map(T::to_f64));
        let take = |offset: usize| std::mem::replace(&mut memory[offset], f64::NAN);
        let data = offsets(&self.shape).map(take).collect();
        assert!(
            memory.iter().all(|gap| gap.is_nan()),
            "a gap of {} was written",
            self.shape
        );
        Host {
            dims: self.shape.dims().to_vec(),
            data,
        }
    }

    #[track_caller]
    pub(crate) fn assert_is(&self, expected: &Host, case: impl Debug) {
        self.assert_within(T::TOLERANCE, expected, case);
    }

    #[track_caller]
    pub(crate) fn assert_within(&self, tolerance: f64, expected: &Host, case: impl Debug) {
        let found = self.download();
        assert_eq!(found.dims, expected.dims, "{case:?}");
        let allowed = tolerance * expected.data.iter().fold(1.0, |most, x| x.abs().max(most));
        for (index, (found, expected)) in
            indices(&found.dims).zip(found.data.iter().zip(&expected.data))
        {
            assert!(
                (found - expected).abs() <= allowed,
                "{case:?}: {index:?} of {} {} is {found}, not {expected}",
                std::any::type_name::<T>(),
                self.shape
            );
        }
    }
}

/// Asserts that a call failed with a message that contains `text`.
#[track_caller]
pub(crate) fn assert_refused<R>(result: Result<R, Error>, text: &str) {
    match result {
        Ok(_) => panic!("succeeded, where {text:?} was expected"),
        Err(error) => assert!(error.to_string().contains(text), "no {text:?} in: {error}"),
    }
}
