//! Continues a text with GPT-2, always taking the likeliest token.
//!
//! `cargo xtask run --example gpt2 -- --tokens 6 "The capital of France is"`

mod config;
mod decoder;
mod hub;
mod kernels;
mod model;
mod weights;

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use rocm::prelude::*;
use tokenizers::Tokenizer;

use crate::config::Config;
use crate::decoder::Decoder;
use crate::kernels::Kernels;
use crate::model::Model;
use crate::weights::Weights;

/// Continues a text with GPT-2, always taking the likeliest token.
#[derive(Parser)]
struct Options {
    /// The text to continue.
    #[arg(required_unless_present = "random")]
    prompt: Option<String>,
    /// The most tokens to add.
    #[arg(long, default_value_t = 20)]
    tokens: usize,
    /// A model on the hub, or a folder with config.json, tokenizer.json and model.safetensors.
    #[arg(long, default_value = "distilbert/distilgpt2")]
    model: String,
    /// Queue each kernel of each step, instead of replaying a graph.
    #[arg(long)]
    no_graph: bool,
    /// Write each step's token and logits to this file, as a line of JSON.
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Only measure speed, with random weights in the shape of distilgpt2.
    #[arg(long, conflicts_with_all = ["prompt", "model"])]
    random: bool,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let stream = HipContext::new(0)?.new_stream()?;
    eprintln!("device: {}", stream.context().name());

    let Some(prompt) = &options.prompt else {
        let weights = Weights::random(stream);
        return generate(&options, Config::DISTILGPT2, weights, &[0], |_| Ok(()));
    };
    let file = |name| {
        hub::find(&options.model, name)
            .with_context(|| format!("cannot get {name} of {}", options.model))
    };
    let config = Config::read(&file("config.json")?)?;
    let tokenizer =
        Tokenizer::from_file(file("tokenizer.json")?).map_err(|error| anyhow!(error))?;
    let encoded = tokenizer
        .encode(prompt.as_str(), false)
        .map_err(|error| anyhow!(error))?;
    Decoder::check(&config, encoded.get_ids(), options.tokens)?;
    let weights = file("model.safetensors")?;
    eprintln!("weights: {}", weights.display());
    let weights = Weights::open(stream, &weights)?;

    let mut text = tokenizer.decode_stream(true);
    generate(&options, config, weights, encoded.get_ids(), |token| {
        let piece = text.step(token).map_err(|error| anyhow!(error))?;
        write!(io::stdout(), "{}", piece.unwrap_or_default())?;
        Ok(io::stdout().flush()?)
    })
}

/// Calls `show` with each token of the text, the prompt's included.
fn generate(
    options: &Options,
    config: Config,
    weights: Weights,
    prompt: &[u32],
    mut show: impl FnMut(u32) -> Result<()>,
) -> Result<()> {
    let trace = options.trace.as_ref().map(File::create).transpose();
    let mut trace = trace.context("cannot create the trace")?;
    let kernels = Kernels::compile(weights.stream().clone())?;
    let model = Model::load(config, weights, &kernels)?;
    let mut decoder = Decoder::new(model, kernels, prompt, options.tokens)?;
    if !options.no_graph {
        decoder.capture()?;
    }

    show(prompt[0])?;
    let mut times = Vec::new();
    while let Some(token) = decoder.next_token()? {
        times.push(Instant::now());
        show(token)?;
        if let Some(file) = &mut trace {
            let step = serde_json::json!({ "token": token, "logits": decoder.logits()? });
            file.write_all(format!("{step}\n").as_bytes())?;
        }
    }
    writeln!(io::stdout())?;

    // The first step loads the kernels, so the clock starts after it.
    if let [first, .., last] = times[..] {
        let rate = (times.len() - 1) as f64 / (last - first).as_secs_f64();
        let how = if options.no_graph { "without" } else { "with" };
        eprintln!("speed: {rate:.1} tokens a second, {how} a graph");
    }
    Ok(())
}
