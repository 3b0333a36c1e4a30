//! Plans that run several steps in fewer kernels. Each takes MIOpen's fused kernel where there is
//! one that is right, and else a kernel of ours that ends in the activation.

mod batch_norm;
mod compiled;
mod convolution;

use hip::{HipContext, HipFunction};
use rocm_kernels::KernelFile;

pub use self::batch_norm::BatchNormActivationPlan;
pub use self::convolution::ConvolutionBiasActivationPlan;
use crate::{Activation, Element, Result, Shape};

static KERNELS: KernelFile = KernelFile::new(
    "fusion.hip",
    concat!(
        include_str!("../layers/activation.hip"),
        include_str!("fusion.hip")
    ),
);

/// The kernels' `Ending`: what they know from the plan alone.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
struct Ending {
    len: u32,
    channels: u32,
    inner: u32,
    mode: u32,
    settings: [f32; 3],
}

/// One of our kernels, for a row-major tensor with a parameter for each of `channels`.
#[derive(Debug)]
struct OwnKernel {
    function: HipFunction,
    ending: Ending,
}

impl OwnKernel {
    fn new<T: Element>(
        context: &HipContext,
        name: &str,
        shape: &Shape,
        channels: usize,
        activation: Activation,
    ) -> Result<Self> {
        let (mode, settings) = activation.raw();
        Ok(Self {
            function: KERNELS.function(context, &format!("{name}<{}>", T::NAME))?,
            ending: Ending {
                len: shape.span() as u32,
                channels: channels as u32,
                inner: (shape.span() / shape.dims()[0] / channels) as u32,
                mode: mode.0,
                settings: settings.map(|setting| setting as f32),
            },
        })
    }
}
