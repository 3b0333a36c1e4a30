//! Runs the waves of one workgroup in turn, and keeps their barrier.

use std::sync::{Mutex, PoisonError};

use crate::block::Block;
use crate::check::{Checker, GroupState};
use crate::kernel::{LDS_GRANULE, Launch};
use crate::order;
use crate::semantics::{Context, Flow, modes};
use crate::wave::{LocalMemory, Wave};
use crate::{Code, Fault, FaultKind};

/// A wave's turn ends with the block in which it reaches this many instructions. Some kernels,
/// MIOpen's softmax among them, only work if waves stay about this close together, as they do in
/// hardware.
const WAVE_TURN: u64 = 32;
/// Instructions that a workgroup runs before the scheduler looks at it again.
const WORKGROUP_TURN: u64 = 1 << 15;
const MAX_SPARE_WAVES: usize = 128;

type Waves = Vec<Box<Wave>>;

/// Allocating registers would be most of the cost of a small dispatch.
static SPARE_WAVES: Mutex<Waves> = Mutex::new(Vec::new());

/// How a workgroup's turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    Finished,
    Working,
    /// It slept or stored nothing, so it is probably waiting for someone else.
    Waiting,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    /// Has signalled the barrier, and not yet waited for it.
    Arrived,
    Blocked,
    Ended,
}

#[derive(Debug, Default)]
pub(crate) struct Workgroup {
    id: [u32; 3],
    waves: Waves,
    states: Vec<State>,
    /// The order in which the waves take turns.
    turns: Vec<usize>,
    lds: LocalMemory,
    checked: GroupState,
}

impl Workgroup {
    /// Becomes the `index`th workgroup of `launch`.
    pub(crate) fn start(&mut self, launch: &Launch<'_>, index: u64) {
        self.id = launch.workgroup_id(index);
        self.lds
            .reset(launch.lds_size.next_multiple_of(LDS_GRANULE) as usize);
        launch.start(self.id, |count| {
            while self.waves.len() < count {
                let spare = SPARE_WAVES
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .pop();
                self.waves
                    .push(spare.unwrap_or_else(|| Box::new(Wave::new())));
            }
            self.states.clear();
            self.states.resize(count, State::Running);
            &mut self.waves
        });
        let count = self.states.len();
        self.turns.clear();
        self.turns.extend(0..count);
        if let Some(seed) = launch.dispatch.order_seed {
            order::shuffle(&mut self.turns, !seed, index);
        }
        if launch.dispatch.checked.is_some() {
            self.checked.start(launch, index, &self.waves[..count]);
        }
    }

    pub(crate) fn wave_count(&self) -> usize {
        self.states.len()
    }

    pub(crate) fn take_turn(
        &mut self,
        code: &Code,
        context: &mut Context<'_>,
        checker: Option<&mut Checker<'_>>,
    ) -> Result<Progress, Fault> {
        std::mem::swap(&mut self.lds, &mut context.lds);
        let progress = self.run_waves(code, context, checker);
        std::mem::swap(&mut self.lds, &mut context.lds);
        progress.map_err(|(kind, pc)| Fault {
            kind,
            pc,
            instruction: code.describe(pc),
            workgroup: self.id,
        })
    }

    fn run_waves(
        &mut self,
        code: &Code,
        context: &mut Context<'_>,
        mut checker: Option<&mut Checker<'_>>,
    ) -> Result<Progress, (FaultKind, u64)> {
        let end = context.instructions + WORKGROUP_TURN;
        context.has_stored = false;
        while context.instructions < end {
            let mut all_slept = true;
            for turn in 0..self.turns.len() {
                let index = self.turns[turn];
                if matches!(self.states[index], State::Running | State::Arrived) {
                    let (wave, state) = (&mut self.waves[index], &mut self.checked);
                    let flow = match &mut checker {
                        None => run_wave(code, wave, context, Block::run)?,
                        Some(checker) => run_wave(code, wave, context, |block, wave, context| {
                            checker.run(block, wave, context, state, index)
                        })?,
                    };
                    all_slept &= flow == Flow::Sleep;
                    self.follow(index, flow);
                }
            }
            if self.states.iter().all(|&state| state == State::Ended) {
                return Ok(Progress::Finished);
            }
            if all_slept {
                return Ok(Progress::Waiting);
            }
        }
        Ok(if context.has_stored {
            Progress::Working
        } else {
            Progress::Waiting
        })
    }

    fn follow(&mut self, index: usize, flow: Flow) {
        self.states[index] = match (flow, self.states[index]) {
            (Flow::End, _) => State::Ended,
            (Flow::SignalBarrier, _) => State::Arrived,
            (Flow::Barrier, _) | (Flow::WaitForBarrier, State::Arrived) => State::Blocked,
            (Flow::Next | Flow::Sleep | Flow::WaitForBarrier, _) => return,
        };
        if !self.states.contains(&State::Running) {
            self.checked.pass_barrier();
            for state in self
                .states
                .iter_mut()
                .filter(|state| **state != State::Ended)
            {
                *state = State::Running;
            }
        }
    }
}

impl Drop for Workgroup {
    fn drop(&mut self) {
        let mut spare = SPARE_WAVES.lock().unwrap_or_else(PoisonError::into_inner);
        let room = MAX_SPARE_WAVES.saturating_sub(spare.len());
        for mut wave in self.waves.drain(..).take(room) {
            wave.scratch = LocalMemory::default();
            spare.push(wave);
        }
    }
}

fn run_wave<'a>(
    code: &Code,
    wave: &mut Wave,
    context: &mut Context<'a>,
    mut run: impl FnMut(&Block, &mut Wave, &mut Context<'a>) -> Result<Flow, (FaultKind, u64)>,
) -> Result<Flow, (FaultKind, u64)> {
    let mut taken = 0;
    loop {
        let single;
        let block = if modes::apply_to(wave) && code.arch().is_cdna() {
            single = Block::compile_for(code, wave);
            &single
        } else {
            code.fetch(wave.pc).map_err(|kind| (kind, wave.pc))?
        };
        context.instructions += block.instructions;
        taken += block.weight;
        let flow = run(block, wave, context)?;
        if flow != Flow::Next || taken >= WAVE_TURN {
            return Ok(flow);
        }
    }
}
