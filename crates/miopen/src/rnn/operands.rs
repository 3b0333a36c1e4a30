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

#[derive(Debug, Clone, Copy)]
pub(super) struct Sequence<V> {
    pub(super) steps: V,
    pub(super) hidden: Option<V>,
    pub(super) cell: Option<V>,
}

impl<V> Sequence<V> {
    fn new(steps: V) -> Self {
        Self {
            steps,
            hidden: None,
            cell: None,
        }
    }

    pub(super) fn has_states(&self) -> [bool; 2] {
        [self.hidden.is_some(), self.cell.is_some()]
    }
}

impl<V> RnnInputs<V> {
    /// The steps and the weights. Initial states that are left out are zero, and gradients that
    /// are left out are not stored.
    pub fn new(x: V, weights: V) -> Self {
        Self {
            sequence: Sequence::new(x),
            weights,
        }
    }

    /// Adds the hidden state before the first step.
    pub fn hidden(mut self, hidden: V) -> Self {
        self.sequence.hidden = Some(hidden);
        self
    }

    /// Adds an LSTM's cell state before the first step.
    pub fn cell(mut self, cell: V) -> Self {
        self.sequence.cell = Some(cell);
        self
    }
}

impl<V> RnnOutputs<V> {
    /// The last layer's output for each step. Final states that are left out are not stored, and
    /// gradients that are left out are zero.
    pub fn new(y: V) -> Self {
        Self(Sequence::new(y))
    }

    /// Adds the hidden state after each sequence's last step.
    pub fn hidden(mut self, hidden: V) -> Self {
        self.0.hidden = Some(hidden);
        self
    }

    /// Adds an LSTM's cell state after each sequence's last step.
    pub fn cell(mut self, cell: V) -> Self {
        self.0.cell = Some(cell);
        self
    }
}
