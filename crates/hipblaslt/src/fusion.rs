//! What a kernel does besides multiplying.

use std::fmt;

use crate::DataType;
use crate::sys::hipblasLtEpilogue_t as Epilogue;

/// A function applied to each element of the result, after the bias.
///
/// GELU and SiLU are `x` times a factor that falls to 0, so of −∞ they give NaN, as their formulas do.
///
/// There is no sigmoid, because hipBLASLt renumbered it without changing its own file name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// `max(x, 0)`, which is 0 for NaN.
    Relu,
    /// GELU in its `tanh` approximation.
    Gelu,
    /// `x / (1 + exp(-x))`. It needs hipBLASLt 1.1, and has no auxiliary output.
    #[doc(alias = "Swish")]
    Silu,
}

/// The axis of D along which a bias varies.
///
/// hipBLASLt adds it along contiguous memory only, so it has to match the order of D.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BiasAxis {
    /// One value for each row of a column-major D.
    PerRow,
    /// One value for each column of a row-major D, as in a linear layer.
    PerColumn,
}

/// How many `f32` factors scale A and B.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scaling {
    /// One for A and one for B.
    PerTensor,
    /// One for each row of A and one for each column of B.
    #[doc(alias = "rowwise")]
    PerVector,
}

/// How much accuracy the factors may lose for speed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// None.
    #[default]
    Full,
    /// `f32` factors may be cut to 10 bits of mantissa. Other types are unaffected.
    #[doc(alias = "xf32")]
    Tf32,
}

/// The options of a problem that involve no layout.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fusion {
    pub(crate) bias: Option<(BiasAxis, DataType)>,
    pub(crate) activation: Option<Activation>,
    pub(crate) scaling: Option<Scaling>,
    pub(crate) c_scale: bool,
    pub(crate) d_scale: bool,
    pub(crate) amax: bool,
    pub(crate) precision: Precision,
}

impl Fusion {
    /// Every [`tag`](Self::tag) is less than this.
    pub(crate) const TAGS: usize = 1 << 13;

    /// 0 for none, and otherwise its place in [`Activation`] from 1, as our kernel numbers them too.
    pub(crate) fn activation_code(&self) -> u32 {
        self.activation.map_or(0, |it| it as u32 + 1)
    }

    /// The type of the bias, or `f32` if there is none.
    pub(crate) fn bias_type(&self) -> DataType {
        self.bias.map_or(DataType::F32, |(_, data_type)| data_type)
    }

    /// A number that differs wherever two fusions need different kernels.
    pub(crate) fn tag(&self) -> usize {
        let (activation, bias) = (self.activation_code(), self.bias);
        let fields = [
            (self.precision as usize, 1),
            (self.amax.into(), 1),
            (self.d_scale.into(), 1),
            (self.c_scale.into(), 1),
            (self.scaling.map_or(0, |scaling| scaling as usize + 1), 2),
            (activation as usize, 3),
            (bias.map_or(0, |(_, data_type)| data_type as usize + 1), 4),
        ];
        fields
            .into_iter()
            .fold(0, |tag, (value, bits)| tag << bits | value)
    }

    /// The epilogue's code, unless hipBLASLt `version` lacks it. It would ignore an unknown one.
    pub(crate) fn epilogue(&self, aux: bool, version: u32) -> Option<Epilogue> {
        const VERSION_1_1: u32 = 100_100;
        let [plain, biased] = match (self.activation, aux) {
            (None, false) => [
                Epilogue::HIPBLASLT_EPILOGUE_DEFAULT,
                Epilogue::HIPBLASLT_EPILOGUE_BIAS,
            ],
            (Some(Activation::Relu), false) => [
                Epilogue::HIPBLASLT_EPILOGUE_RELU,
                Epilogue::HIPBLASLT_EPILOGUE_RELU_BIAS,
            ],
            (Some(Activation::Gelu), false) => [
                Epilogue::HIPBLASLT_EPILOGUE_GELU,
                Epilogue::HIPBLASLT_EPILOGUE_GELU_BIAS,
            ],
            (Some(Activation::Gelu), true) => [
                Epilogue::HIPBLASLT_EPILOGUE_GELU_AUX,
                Epilogue::HIPBLASLT_EPILOGUE_GELU_AUX_BIAS,
            ],
            (Some(Activation::Relu), true) if version >= VERSION_1_1 => [
                Epilogue::HIPBLASLT_EPILOGUE_RELU_AUX,
                Epilogue::HIPBLASLT_EPILOGUE_RELU_AUX_BIAS,
            ],
            (Some(Activation::Silu), false) if version >= VERSION_1_1 => [
                Epilogue::HIPBLASLT_EPILOGUE_SWISH_EXT,
                Epilogue::HIPBLASLT_EPILOGUE_SWISH_BIAS_EXT,
            ],
            _ => return None,
        };
        Some(if self.bias.is_some() { biased } else { plain })
    }
}

/// Each option that is set, after a comma.
impl fmt::Display for Fusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((_, data_type)) = self.bias {
            write!(f, ", {data_type} bias")?;
        }
        if let Some(activation) = self.activation {
            write!(f, ", {activation:?}")?;
        }
        if let Some(scaling) = self.scaling {
            write!(f, ", {scaling:?} scales")?;
        }
        let flags = [
            (self.c_scale, "C scale"),
            (self.d_scale, "D scale"),
            (self.amax, "amax"),
            (self.precision == Precision::Tf32, "TF32"),
        ];
        flags
            .iter()
            .filter(|(is_set, _)| *is_set)
            .try_for_each(|(_, name)| write!(f, ", {name}"))
    }
}
