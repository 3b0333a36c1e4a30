//! A [`Reduction`], with its methods traced.

use crate::expr::{Traced, parameter, trace};
use crate::kernel::{Call, Role, record_size};
use crate::operand::Source;
use crate::scalar::Type;
use crate::{Record, Reduction, Result};

#[derive(Debug, Clone)]
pub(crate) struct TracedReduction {
    identity: Traced,
    start: Traced,
    combine: Traced,
    finish: Traced,
    pub(super) state: &'static [Type],
    pub(super) is_commutative: bool,
}

impl TracedReduction {
    pub(crate) fn new<T: Record, R: Reduction<T>>(reduction: &R) -> Result<Self> {
        let (state, number) = (parameter::<R::State>, parameter::<usize>);
        Ok(Self {
            identity: trace(|| reduction.identity())?,
            start: trace(|| reduction.start(parameter::<T>(0), number(1)))?,
            combine: trace(|| reduction.combine(state(0), state(1)))?,
            finish: trace(|| reduction.finish(state(0), number(1)))?,
            state: <R::State as crate::record::Fields<_, _>>::TYPES,
            is_commutative: R::IS_COMMUTATIVE,
        })
    }

    /// The same, for a pass whose results are states, to be combined further.
    pub(super) fn unfinished(&self) -> Self {
        let finish = Traced::identity(self.state.iter().copied());
        Self {
            finish,
            ..self.clone()
        }
    }

    /// The same, for a pass whose values are states.
    pub(super) fn resumed(&self) -> Self {
        let start = Traced::identity(self.state.iter().copied());
        Self {
            start,
            ..self.clone()
        }
    }

    pub(crate) fn state(&self) -> impl Iterator<Item = Type> + Clone + use<> {
        self.state.iter().copied()
    }

    /// How much of a thread's registers each item takes.
    pub(crate) fn item_bytes(&self, source: &Source<'_>) -> usize {
        record_size(source.arrays.types_in_memory()).max(record_size(self.state()))
    }

    pub(crate) fn add_to(&self, call: &mut Call<'_>) {
        call.function(Role::Identity, &self.identity);
        call.function(Role::Start, &self.start);
        call.function(Role::Combine, &self.combine);
        call.function(Role::Finish, &self.finish);
    }
}
