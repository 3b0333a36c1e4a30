use std::ptr;

use rocm_kernels::KernelFile;

use crate::descriptor::Descriptor;
use crate::guard::Guard;
use crate::kernel::kernel_file;
use crate::result::layers as raw;
use crate::sys::miopenActivationMode_t as Mode;
use crate::{Element, Miopen, Result, Shape, TensorView, TensorViewMut, faults};

static KERNELS: KernelFile = kernel_file!("activation.hip", "activation.h");

/// How many elements a thread of our kernel takes at a time.
const RUN: usize = 4;

/// An activation as MIOpen and `activation.h` take it: a mode, and its alpha, beta and gamma.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct Formula(pub(crate) Mode, pub(crate) [f32; 3]);

#[repr(C)]
struct Operands<T> {
    x: *const T,
    y_and_dy: [*const T; 2],
    output: *mut T,
    count: u32,
    activation: Formula,
}

/// A function of one element.
///
/// It is computed in `f32`, has its limit at ±∞, and gives NaN for NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Activation {
    /// `x`.
    Identity,
    /// `1 / (1 + exp(-x))`.
    #[doc(alias = "logistic")]
    Sigmoid,
    /// `tanh(x)`.
    Tanh,
    /// `scale * tanh(slope * x)`.
    ScaledTanh {
        /// The factor inside.
        slope: f32,
        /// The factor outside.
        scale: f32,
    },
    /// `max(0, x)`.
    Relu,
    /// `min(ceiling, max(0, x))`.
    ClippedRelu {
        /// The largest result.
        ceiling: f32,
    },
    /// `x` if it is positive, else `slope * x`.
    LeakyRelu {
        /// The factor for negative `x`.
        slope: f32,
    },
    /// `x` if it is positive, else `alpha * (exp(x) - 1)`.
    Elu {
        /// The magnitude of the lowest result.
        alpha: f32,
    },
    /// `ln(1 + exp(x))`.
    Softplus,
    /// `|x|`.
    Abs,
    /// `(shift + scale * x) ^ exponent`, and 0 where the base is not positive.
    Power {
        /// What is added.
        shift: f32,
        /// The factor of `x`.
        scale: f32,
        /// The exponent.
        exponent: f32,
    },
}

impl Activation {
    pub(crate) fn formula(self) -> Formula {
        let (mode, values) = match self {
            Self::Identity => (Mode::miopenActivationPASTHRU, [0.0; 3]),
            Self::Sigmoid => (Mode::miopenActivationLOGISTIC, [0.0; 3]),
            Self::Tanh => (Mode::miopenActivationTANH, [1.0, 1.0, 0.0]),
            Self::ScaledTanh { slope, scale } => (Mode::miopenActivationTANH, [slope, scale, 0.0]),
            Self::Relu => (Mode::miopenActivationRELU, [0.0; 3]),
            Self::ClippedRelu { ceiling } => {
                (Mode::miopenActivationCLIPPEDRELU, [ceiling, 0.0, 0.0])
            }
            Self::LeakyRelu { slope } => (Mode::miopenActivationLEAKYRELU, [slope, 0.0, 0.0]),
            Self::Elu { alpha } => (Mode::miopenActivationELU, [alpha, 0.0, 0.0]),
            Self::Softplus => (Mode::miopenActivationSOFTRELU, [0.0; 3]),
            Self::Abs => (Mode::miopenActivationABS, [0.0; 3]),
            Self::Power {
                shift,
                scale,
                exponent,
            } => (Mode::miopenActivationPOWER, [shift, scale, exponent]),
        };
        Formula(mode, values)
    }

    /// Whether MIOpen's kernels, forwards and backwards, are now right for any data.
    pub(crate) fn suits_miopen<T: Element>(self, guard: &Guard<'_>) -> bool {
        let is_sound = matches!(self, Self::Identity | Self::Sigmoid | Self::Tanh);
        (is_sound || !faults::ACTIVATION_EDGES.is_present()) && guard.suits_miopen::<T>()
    }
}

/// Activation functions. All tensors of a call have one dense shape, in any layout.
impl Miopen {
    /// Computes `y = activation(x)`.
    ///
    /// # Errors
    ///
    /// If the shapes differ or have gaps, and as [every operation](crate#errors).
    pub fn activation<T: Element>(
        &self,
        activation: Activation,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        y.shape().check_is("y", &x.shape())?;
        self.activate(activation, Some(x), None, y)
    }

    /// Computes `x = activation(x)`.
    ///
    /// # Errors
    ///
    /// As [`activation`](Self::activation).
    pub fn activation_in_place<T: Element>(
        &self,
        activation: Activation,
        x: TensorViewMut<'_, T>,
    ) -> Result<()> {
        self.activate(activation, None, None, x)
    }

    /// Computes `dx` from `dy`, where `y = activation(x)`.
    ///
    /// # Errors
    ///
    /// As [`activation`](Self::activation).
    pub fn activation_backward<T: Element>(
        &self,
        activation: Activation,
        x: TensorView<'_, T>,
        y: TensorView<'_, T>,
        dy: TensorView<'_, T>,
        dx: TensorViewMut<'_, T>,
    ) -> Result<()> {
        y.shape().check_is("y", &x.shape())?;
        dy.shape().check_is("dy", &x.shape())?;
        dx.shape().check_is("dx", &x.shape())?;
        self.activate(activation, Some(x), Some([y, dy]), dx)
    }

    /// Runs forwards, or backwards if it is given `y` and `dy`. With no `x`, `output` stands in for
    /// it. The caller has checked that all have one shape.
    fn activate<T: Element>(
        &self,
        activation: Activation,
        x: Option<TensorView<'_, T>>,
        y_and_dy: Option<[TensorView<'_, T>; 2]>,
        output: TensorViewMut<'_, T>,
    ) -> Result<()> {
        output.shape().check_dense("x")?;
        let (count, formula) = (output.shape().span(), activation.formula());
        let pass = y_and_dy.map_or("activation_forward", |_| "activation_backward");
        let guard = self.guard()?;
        let mut operation = guard.operation();
        let output = operation.work.write_view(output.into_data());
        let mut read = |tensor| operation.work.read_view(TensorView::data(&tensor));
        let x = x.map_or(output.cast_const(), &mut read);
        let y_and_dy = y_and_dy.map(|both| both.map(read));
        if !activation.suits_miopen::<T>(&guard) {
            let operands = Operands {
                x,
                y_and_dy: y_and_dy.unwrap_or([ptr::null(); 2]),
                output,
                count: count as u32,
                activation: formula,
            };
            // SAFETY: each tensor holds `count` elements, and one thread reads and then writes each.
            return unsafe {
                operation.launch::<T>(&KERNELS, pass, count.div_ceil(RUN), &operands)
            };
        }
        // MIOpen sees every tensor as one row, because of `faults::SHAPES_SHARE_A_KERNEL`.
        let row = operation.describe::<T>(&Shape::new(&[1, 1, 1, count])?)?;
        let (x, output) = ((row, x.cast()), (row, output.cast()));
        // SAFETY: the descriptor is new, and this is its destructor. Each tensor holds the row.
        operation.submit((pass, formula.0), |handle| unsafe {
            let owned = Descriptor::own(raw::create_activation()?, raw::destroy_activation);
            raw::describe_activation(owned.raw(), formula.0, formula.1.map(f64::from))?;
            match y_and_dy.map(|both| both.map(|address| (row, address.cast()))) {
                None => raw::activation_forward(handle, owned.raw(), x, output),
                Some([y, dy]) => raw::activation_backward(handle, owned.raw(), x, y, dy, output),
            }
        })
    }
}
