//! The parameters of GPT-2 on the device.
//!
//! Matrices are `f16`. What is added to the residual stream stays `f32`, as that grows large.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use rocm::hip::f16;
use rocm::prelude::*;

use crate::config::Config;
use crate::kernels::Kernels;
use crate::weights::Weights;

/// Every buffer has the shape that `config` gives it.
pub(crate) struct Model {
    pub(crate) config: Config,
    /// A row for each token. They also turn the last state into logits.
    pub(crate) words: HipSlice<f16>,
    /// A row for each position.
    pub(crate) places: HipSlice<f32>,
    pub(crate) layers: Vec<Layer>,
    pub(crate) last_norm: Norm,
}

pub(crate) struct Layer {
    pub(crate) attention_norm: Norm,
    pub(crate) qkv: Linear<f16>,
    pub(crate) mix: Linear<f32>,
    pub(crate) mlp_norm: Norm,
    pub(crate) expand: Linear<f16>,
    pub(crate) contract: Linear<f32>,
}

pub(crate) struct Norm {
    pub(crate) weight: HipSlice<f32>,
    pub(crate) bias: HipSlice<f32>,
}

/// `x · weight + bias`, with a result of type `T`.
pub(crate) struct Linear<T> {
    pub(crate) weight: HipSlice<f16>,
    pub(crate) bias: HipSlice<T>,
}

impl Model {
    pub(crate) fn load(config: Config, weights: Weights, kernels: &Kernels) -> Result<Self> {
        let (width, vocabulary) = (usize::from(config.width), config.vocabulary as usize);
        let style = ProgressStyle::with_template("loading {wide_bar} {pos}/{len} tensors")?;
        let progress = ProgressBar::new(12 * u64::from(config.layers) + 4).with_style(style);
        let mut loader = Loader {
            weights,
            kernels,
            progress,
            width,
        };
        Ok(Self {
            config,
            words: kernels.narrow(&loader.tensor("wte.weight", &[vocabulary, width])?)?,
            places: loader.tensor("wpe.weight", &[config.positions.into(), width])?,
            layers: (0..config.layers)
                .map(|index| loader.layer(index))
                .collect::<Result<_>>()?,
            last_norm: loader.norm("ln_f")?,
        })
    }
}

struct Loader<'a> {
    weights: Weights,
    kernels: &'a Kernels,
    progress: ProgressBar,
    width: usize,
}

impl Loader<'_> {
    fn layer(&mut self, index: u16) -> Result<Layer> {
        let (width, name) = (self.width, |part| format!("h.{index}.{part}"));
        Ok(Layer {
            attention_norm: self.norm(&name("ln_1"))?,
            qkv: self.narrow_linear(&name("attn.c_attn"), width, 3 * width)?,
            mix: self.linear(&name("attn.c_proj"), width, width)?,
            mlp_norm: self.norm(&name("ln_2"))?,
            expand: self.narrow_linear(&name("mlp.c_fc"), width, 4 * width)?,
            contract: self.linear(&name("mlp.c_proj"), 4 * width, width)?,
        })
    }

    fn norm(&mut self, name: &str) -> Result<Norm> {
        Ok(Norm {
            weight: self.tensor(&format!("{name}.weight"), &[self.width])?,
            bias: self.tensor(&format!("{name}.bias"), &[self.width])?,
        })
    }

    fn linear(&mut self, name: &str, inputs: usize, outputs: usize) -> Result<Linear<f32>> {
        let weight = self.tensor(&format!("{name}.weight"), &[inputs, outputs])?;
        Ok(Linear {
            weight: self.kernels.narrow(&weight)?,
            bias: self.tensor(&format!("{name}.bias"), &[outputs])?,
        })
    }

    fn narrow_linear(&mut self, name: &str, inputs: usize, outputs: usize) -> Result<Linear<f16>> {
        let Linear { weight, bias } = self.linear(name, inputs, outputs)?;
        Ok(Linear {
            weight,
            bias: self.kernels.narrow(&bias)?,
        })
    }

    fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<HipSlice<f32>> {
        self.progress.inc(1);
        self.weights.tensor(name, shape)
    }
}
