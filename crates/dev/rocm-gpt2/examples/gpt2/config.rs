use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// The shape of a model, from its `config.json`.
#[derive(Debug, Clone, Copy, Deserialize)]
pub(crate) struct Config {
    #[serde(rename = "n_layer")]
    pub(crate) layers: u16,
    #[serde(rename = "n_head")]
    pub(crate) heads: u16,
    #[serde(rename = "n_embd")]
    pub(crate) width: u16,
    #[serde(rename = "n_positions")]
    pub(crate) positions: u16,
    #[serde(rename = "vocab_size")]
    pub(crate) vocabulary: u32,
    #[serde(rename = "layer_norm_epsilon")]
    pub(crate) epsilon: f32,
    #[serde(rename = "eos_token_id")]
    pub(crate) end_of_text: Option<u32>,
}

impl Config {
    /// With no token that ends the text, so that a measurement runs its full length.
    pub(crate) const DISTILGPT2: Self = Self {
        layers: 6,
        heads: 12,
        width: 768,
        positions: 1024,
        vocabulary: 50257,
        epsilon: 1e-5,
        end_of_text: None,
    };

    pub(crate) fn read(path: &Path) -> Result<Self> {
        let config: Self = serde_json::from_slice(&fs::read(path)?)
            .with_context(|| format!("{} does not describe a GPT-2", path.display()))?;
        let Self { width, heads, .. } = config;
        ensure!(
            width > 0 && width.is_multiple_of(heads),
            "a width of {width} cannot be split into {heads} heads"
        );
        Ok(config)
    }
}
