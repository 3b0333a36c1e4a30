/// What a recurrent network reads, or the gradients of that.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct RnnInputs<V> {
    pub(super) sequence: Sequence<V>,
    pub(super) weights: V,
}

/// What a recurrent network writes, or the gradients of that.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct RnnOutputs<V>(pub(super) Sequence<V>);

/// The steps, which are always given, the hidden state and the cell state.
pub(super) type Sequence<V> = [Option<V>; 3];

impl<V> RnnInputs<V> {
    /// The steps and the weights. Initial states that are left out are zero, and gradients that
    /// are left out are not stored.
    pub fn new(x: V, weights: V) -> Self {
        let sequence = [Some(x), None, None];
        Self { sequence, weights }
    }

    /// Adds the hidden state before the first step.
    pub fn hidden(mut self, hidden: V) -> Self {
        self.sequence[1] = Some(hidden);
        self
    }

    /// Adds an LSTM's cell state before the first step.
    pub fn cell(mut self, cell: V) -> Self {
        self.sequence[2] = Some(cell);
        self
    }
}

impl<V> RnnOutputs<V> {
    /// The last layer's output for each step. Final states that are left out are not stored, and
    /// gradients that are left out are zero.
    pub fn new(y: V) -> Self {
        Self([Some(y), None, None])
    }

    /// Adds the hidden state after each sequence's last step.
    pub fn hidden(mut self, hidden: V) -> Self {
        self.0[1] = Some(hidden);
        self
    }

    /// Adds an LSTM's cell state after each sequence's last step.
    pub fn cell(mut self, cell: V) -> Self {
        self.0[2] = Some(cell);
        self
    }
}
