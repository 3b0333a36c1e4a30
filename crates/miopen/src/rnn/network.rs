use std::ops::Range;

use crate::descriptor::{Descriptor, int};
use crate::element::is_f32;
use crate::error::ensure;
use crate::result::rnn as raw;
use crate::sys::*;
use crate::{Element, Result, Shape, faults};

/// What a recurrent layer computes at each step, from the input `x` and its last output `h`.
///
/// Each gate is `W x + b + R h + c`, with the four [weights](RnnWeight) of that gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RnnCell {
    /// `max(0, gate)`.
    Relu,
    /// `tanh(gate)`.
    Tanh,
    /// Long short-term memory. Its gates are in the order input, forget, output, candidate.
    Lstm,
    /// A gated recurrent unit. Its gates are in the order update, reset, candidate, and the reset
    /// gate multiplies the candidate's `R h + c`.
    Gru,
}

impl RnnCell {
    /// The number of gates.
    pub fn gates(self) -> usize {
        match self {
            Self::Relu | Self::Tanh => 1,
            Self::Lstm => 4,
            Self::Gru => 3,
        }
    }
}

/// The way that one half of a layer runs through time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum RnnDirection {
    /// From the first step to the last.
    Forward,
    /// From the last to the first, in a bidirectional network.
    Reverse,
}

/// One of a layer's weights. Each is row-major, with `hidden` rows for one gate after another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RnnWeight {
    /// `W`, with a column for each of the layer's inputs.
    Input,
    /// `R`, with `hidden` columns.
    Recurrent,
    /// `b`.
    InputBias,
    /// `c`.
    RecurrentBias,
}

/// The structure of a recurrent network.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Rnn {
    pub(super) cell: RnnCell,
    pub(super) inputs: usize,
    pub(super) hidden: usize,
    pub(super) layers: usize,
    pub(super) directions: usize,
    pub(super) has_bias: bool,
}

impl Rnn {
    /// One layer in one direction, with biases, from `inputs` features to `hidden`.
    pub fn new(cell: RnnCell, inputs: usize, hidden: usize) -> Self {
        Self {
            cell,
            inputs,
            hidden,
            layers: 1,
            directions: 1,
            has_bias: true,
        }
    }

    /// Stacks this many layers, each reading the outputs of the one before.
    pub fn with_layers(self, layers: usize) -> Self {
        Self { layers, ..self }
    }

    /// Runs each layer in both directions. Its output is the forward features, then the reverse.
    pub fn bidirectional(self) -> Self {
        Self {
            directions: 2,
            ..self
        }
    }

    /// Leaves out the biases.
    pub fn without_bias(self) -> Self {
        Self {
            has_bias: false,
            ..self
        }
    }

    /// Checks that MIOpen, which counts in `int`, can index all that it needs for `rows` steps.
    pub(super) fn check(&self, rows: usize) -> Result<()> {
        let (inputs, hidden, layers) = (self.inputs, self.hidden, self.layers);
        ensure!(
            inputs > 0 && hidden > 0 && layers > 0,
            "{self:?} needs at least one input, hidden feature and layer"
        );
        let fits = |count: usize, each: usize| {
            let factors = [count, layers, self.directions, hidden, each];
            factors.into_iter().fold(1, usize::saturating_mul) <= Shape::MAX_SPAN
        };
        let columns = hidden.saturating_mul(3).saturating_add(inputs);
        // MIOpen keeps at most eight values for each feature of each step.
        ensure!(
            fits(8, rows) && fits(self.cell.gates(), columns.saturating_add(2)),
            "{self:?} over {rows} steps in all needs more memory than MIOpen can index"
        );
        Ok(())
    }

    /// Whether MIOpen gets a pass right for any data on this processor, given the rows of each step.
    pub(super) fn suits_miopen<T: Element>(
        &self,
        steps: &[Range<usize>],
        processor: &str,
        is_training: bool,
    ) -> bool {
        /// MIOpen rounds the rows up as it lays them along an axis of 65,535 workgroups.
        const MOST_ROWS: usize = (1 << 16) - 256;
        const MOST_SUMMED_ROWS: usize = 1 << 13;
        /// From this many steps on, MIOpen spreads an LSTM's layers over streams.
        const FEWEST_SPREAD_STEPS: usize = 32;
        let rows = steps.last().map_or(0, |last| last.end);
        let is_sound = matches!(self.cell, RnnCell::Tanh | RnnCell::Lstm);
        let fits = rows <= MOST_ROWS || !processor.starts_with("gfx12");
        let has_short_sums = rows <= MOST_SUMMED_ROWS || !is_training;
        let is_spread = self.cell == RnnCell::Lstm
            && self.layers > 1
            && self.directions == 1
            && steps.len() >= FEWEST_SPREAD_STEPS;
        is_f32::<T>()
            && (is_sound || !faults::RNN_ARITHMETIC.is_present())
            && (fits || !faults::RNN_ROWS.is_present())
            && (has_short_sums || !faults::RNN_WEIGHT_SUMS.is_present())
            && !(is_spread && self.has_bias && faults::LSTM_BIAS_RACE.is_present())
    }

    /// Describes it for `f32`. Call [`check`](Self::check) first.
    pub(super) fn describe(&self) -> Result<Descriptor<miopenRNNDescriptor>> {
        let cell = match self.cell {
            RnnCell::Relu => miopenRNNMode_t::miopenRNNRELU,
            RnnCell::Tanh => miopenRNNMode_t::miopenRNNTANH,
            RnnCell::Lstm => miopenRNNMode_t::miopenLSTM,
            RnnCell::Gru => miopenRNNMode_t::miopenGRU,
        };
        let direction = match self.directions {
            1 => miopenRNNDirectionMode_t::miopenRNNunidirection,
            _ => miopenRNNDirectionMode_t::miopenRNNbidirection,
        };
        let bias = match self.has_bias {
            true => miopenRNNBiasMode_t::miopenRNNwithBias,
            false => miopenRNNBiasMode_t::miopenRNNNoBias,
        };
        let (hidden, layers, element) = (int(self.hidden), int(self.layers), f32::DATA_TYPE);
        // SAFETY: the descriptor is new, and this is its destructor.
        unsafe {
            let rnn = Descriptor::own(raw::create()?, raw::destroy);
            raw::describe(rnn.raw(), hidden, layers, direction, cell, bias, element)?;
            Ok(rnn)
        }
    }

    /// How many features a layer's output has.
    pub(super) fn features(&self) -> usize {
        self.directions * self.hidden
    }

    /// The rows of each of a layer's weights.
    pub(super) fn gate_width(&self) -> usize {
        self.cell.gates() * self.hidden
    }

    /// The columns of a layer's weights, in the order of [`RnnWeight`].
    pub(super) fn columns(&self, layer: usize) -> [usize; 4] {
        match layer {
            0 => [self.inputs, self.hidden, 1, 1],
            _ => [self.features(), self.hidden, 1, 1],
        }
    }
}
