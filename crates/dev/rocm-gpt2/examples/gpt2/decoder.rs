//! Feeds the model one token at a time.
//!
//! The position and the tokens live on the device. So every step queues the very same work, and
//! one graph can replay them all.

use anyhow::{Result, ensure};
use rocm::hip::f16;
use rocm::hipblaslt::Element;
use rocm::prelude::*;

use crate::config::Config;
use crate::kernels::{Kernels, ONE_BLOCK};
use crate::model::{Model, Norm};

pub(crate) struct Decoder {
    model: Model,
    kernels: Kernels,
    lt: HipBlasLT,
    plans: Plans,
    state: State,
    graph: Option<HipGraph>,
    prompt_len: u32,
    /// How many tokens there are so far, and will be in the end.
    len: usize,
    final_len: usize,
}

/// All layers share them.
struct Plans {
    qkv: MatmulPlan<f16>,
    mix: MatmulPlan<f16, f16, f32>,
    expand: MatmulPlan<f16>,
    contract: MatmulPlan<f16, f16, f32>,
    logits: MatmulPlan<f16, f16, f32>,
}

struct State {
    position: HipSlice<u32>,
    tokens: HipSlice<u32>,
    /// For each layer, the key and the value of each position.
    caches: Vec<HipSlice<f16>>,
    /// The residual stream.
    x: HipSlice<f32>,
    normed: HipSlice<f16>,
    qkv: HipSlice<f16>,
    mixed: HipSlice<f16>,
    expanded: HipSlice<f16>,
    logits: HipSlice<f32>,
}

impl Decoder {
    /// Checks that the model can add `count` tokens to `prompt`.
    pub(crate) fn check(config: &Config, prompt: &[u32], count: usize) -> Result<()> {
        let (len, most) = (prompt.len(), config.positions);
        ensure!(len > 0, "the prompt is empty");
        ensure!(
            prompt.iter().all(|&token| token < config.vocabulary),
            "the tokenizer is not this model's"
        );
        ensure!(
            len.saturating_add(count) <= most.into(),
            "{len} + {count} tokens exceed the model's {most}"
        );
        Ok(())
    }

    pub(crate) fn new(
        model: Model,
        kernels: Kernels,
        prompt: &[u32],
        count: usize,
    ) -> Result<Self> {
        Self::check(&model.config, prompt, count)?;
        let (stream, final_len) = (&kernels.stream, prompt.len() + count);
        let (width, vocabulary) = (
            usize::from(model.config.width),
            model.config.vocabulary as usize,
        );

        // On an MI200, keeping the few subnormal weights would mean copying all of them for each token.
        let lt = HipBlasLT::new(stream.clone())?.allow_flushing_subnormals();
        let words = MatrixLayout::row_major(vocabulary, width);
        let plans = Plans {
            qkv: lt.plan(&linear(width, 3 * width))?,
            mix: lt.plan(&linear(width, width))?,
            expand: lt.plan(&linear(width, 4 * width).with_activation(Activation::Gelu))?,
            contract: lt.plan(&linear(4 * width, width))?,
            logits: lt.plan(&MatmulProblem::new(
                row(width),
                words.transposed(),
                row(vocabulary),
            ))?,
        };

        let caches = model
            .layers
            .iter()
            .map(|_| stream.alloc_zeros(final_len * 2 * width));
        let mut state = State {
            position: stream.alloc_zeros(1)?,
            tokens: stream.alloc_zeros(final_len)?,
            caches: caches.collect::<Result<_, _>>()?,
            x: stream.alloc_zeros(width)?,
            normed: stream.alloc_zeros(width)?,
            qkv: stream.alloc_zeros(3 * width)?,
            mixed: stream.alloc_zeros(width)?,
            expanded: stream.alloc_zeros(4 * width)?,
            logits: stream.alloc_zeros(vocabulary)?,
        };
        stream.memcpy_htod(prompt, &mut state.tokens)?;
        let prompt_len = prompt.len().try_into()?;
        Ok(Self {
            model,
            kernels,
            lt,
            plans,
            state,
            graph: None,
            prompt_len,
            len: 1,
            final_len,
        })
    }

    /// Records a step, which from now on is replayed.
    pub(crate) fn capture(&mut self) -> Result<()> {
        let stream = self.kernels.stream.clone();
        self.graph = Some(stream.capture(|| self.step())?);
        Ok(())
    }

    /// The next token after the first: those of the prompt, and then new ones.
    pub(crate) fn next_token(&mut self) -> Result<Option<u32>> {
        if self.len == self.final_len {
            return Ok(None);
        }
        self.len += 1;
        match &self.graph {
            Some(graph) => graph.launch()?,
            None => self.step()?,
        }
        let mut token = [0];
        self.kernels
            .stream
            .memcpy_dtoh(&self.state.tokens.slice(self.len - 1..self.len), &mut token)?;
        let is_end =
            self.len > self.prompt_len as usize && self.model.config.end_of_text == Some(token[0]);
        Ok((!is_end).then_some(token[0]))
    }

    /// The score that the last step gave to each token of the vocabulary.
    pub(crate) fn logits(&self) -> Result<Vec<f32>> {
        Ok(self.kernels.stream.clone_dtoh(&self.state.logits)?)
    }

    /// Queues a step. It must run fewer than `final_len` times, which `next_token` sees to: the
    /// position then stays inside the tokens, the caches and the model's positions.
    fn step(&mut self) -> rocm::Result<()> {
        let Self {
            model,
            kernels,
            lt,
            plans,
            state,
            ..
        } = self;
        let State {
            position,
            tokens,
            caches,
            x,
            normed,
            qkv,
            mixed,
            expanded,
            logits,
        } = state;
        let (stream, config) = (&kernels.stream, model.config);
        let width = u32::from(config.width);

        let normalize = |x: &HipSlice<f32>, norm: &Norm, normed: &mut HipSlice<f16>| {
            let mut launch = stream.launch_builder(&kernels.layer_norm);
            launch
                .arg(width)
                .arg(config.epsilon)
                .arg(x)
                .arg(&norm.weight)
                .arg(&norm.bias)
                .arg(normed);
            // SAFETY: each buffer has `width` elements.
            unsafe { launch.launch(ONE_BLOCK) }
        };
        let per_head = LaunchConfig {
            grid_dim: (config.heads.into(), 1, 1),
            shared_mem_bytes: (self.final_len * size_of::<f32>()) as u32,
            ..ONE_BLOCK
        };

        let mut embed = stream.launch_builder(&kernels.embed);
        embed
            .arg(width)
            .arg(&*position)
            .arg(&*tokens)
            .arg(&model.words)
            .arg(&model.places)
            .arg(&mut *x);
        // SAFETY: the position is in range, and so is each token: checked if it is the prompt's,
        // and otherwise chosen from the vocabulary.
        unsafe { embed.launch(ONE_BLOCK) }?;

        for (layer, cache) in model.layers.iter().zip(caches) {
            normalize(x, &layer.attention_norm, normed)?;
            lt.run(
                &plans.qkv,
                MatmulOperands::new(normed, &layer.qkv.weight, qkv).bias(&layer.qkv.bias),
            )?;
            let mut attend = stream.launch_builder(&kernels.attend);
            attend
                .arg(width)
                .arg(&*position)
                .arg(&*qkv)
                .arg(cache)
                .arg(&mut *mixed);
            // SAFETY: the heads divide the width, and the cache and shared memory have room for
            // the position.
            unsafe { attend.launch(per_head) }?;
            // With a beta of 1, a product is added to the residual stream.
            lt.run(
                &plans.mix,
                MatmulOperands::new(mixed, &layer.mix.weight, x)
                    .bias(&layer.mix.bias)
                    .beta(1.0),
            )?;

            normalize(x, &layer.mlp_norm, normed)?;
            let (expand, contract) = (&layer.expand, &layer.contract);
            lt.run(
                &plans.expand,
                MatmulOperands::new(normed, &expand.weight, expanded).bias(&expand.bias),
            )?;
            lt.run(
                &plans.contract,
                MatmulOperands::new(expanded, &contract.weight, x)
                    .bias(&contract.bias)
                    .beta(1.0),
            )?;
        }

        normalize(x, &model.last_norm, normed)?;
        lt.run(
            &plans.logits,
            MatmulOperands::new(normed, &model.words, logits),
        )?;
        let mut choose = stream.launch_builder(&kernels.choose);
        choose
            .arg(config.vocabulary)
            .arg(self.prompt_len)
            .arg(&*logits)
            .arg(position)
            .arg(tokens);
        // SAFETY: there is a logit for each token, and room for a token after the position.
        Ok(unsafe { choose.launch(ONE_BLOCK) }?)
    }
}

fn row(len: usize) -> MatrixLayout {
    MatrixLayout::row_major(1, len)
}

fn linear<T: Element>(inputs: usize, outputs: usize) -> MatmulProblem<f16, f16, T> {
    MatmulProblem::new(
        row(inputs),
        MatrixLayout::row_major(inputs, outputs),
        row(outputs),
    )
    .with_bias(BiasAxis::PerColumn)
}
