//! Runs of instructions that execute one after the other.

use std::sync::OnceLock;

use crate::decode::{Instruction, MAX_SIZE};
use crate::semantics::footprint::Footprint;
use crate::semantics::{self, Context, Flow, Meaning, Step, modes};
use crate::wave::Wave;
use crate::{Code, FaultKind};

/// Waves take turns between blocks, so this bounds how far one can get ahead.
const MAX_INSTRUCTIONS: u64 = 24;

/// Instructions of which only the last may steer the wave.
pub(crate) struct Block {
    /// Each step with the address of its instruction. Hints have none.
    steps: Box<[(Step, u64)]>,
    /// One for each step, once the checker has asked.
    footprints: OnceLock<Box<[Footprint]>>,
    /// The address that follows the block.
    pub(crate) end: u64,
    /// How many instructions it holds, hints included.
    pub(crate) instructions: u64,
    /// How much of a wave's turn it takes. Where matrices are multiplied that is next to nothing: such
    /// waves wait for each other at barriers, and each one's sums fill the host's nearest cache.
    pub(crate) weight: u64,
}

impl Block {
    /// The block that begins at `start`. It ends in a fault where an instruction cannot be run.
    pub(crate) fn compile(code: &Code, start: u64) -> Self {
        Self::compile_with(code, start, MAX_INSTRUCTIONS, semantics::compile)
    }

    /// The next instruction of a wave that is in one of the [`modes`], for this one time.
    #[cold]
    pub(crate) fn compile_for(code: &Code, wave: &Wave) -> Self {
        Self::compile_with(code, wave.pc, 1, |next| modes::compile_for(wave, next))
    }

    fn compile_with(
        code: &Code,
        start: u64,
        limit: u64,
        compile: impl Fn(&Instruction) -> Meaning,
    ) -> Self {
        let (mut steps, mut pc, mut instructions) = (Vec::new(), start, 0);
        let mut multiplies = false;
        while instructions < limit {
            let (bytes, count) = code.read::<MAX_SIZE>(pc);
            let instruction = Instruction::decode(code.arch(), &bytes[..count]);
            let meaning = instruction.as_ref().map(&compile);
            multiplies |= instruction
                .as_ref()
                .is_some_and(semantics::multiplies_matrices);
            let address = pc;
            pc += instruction.map_or(0, |instruction| instruction.size() as u64);
            instructions += 1;
            let last = match meaning {
                Some(Meaning::Hint) => continue,
                Some(Meaning::Data(step)) => {
                    steps.push((step, address));
                    continue;
                }
                Some(Meaning::Control(step)) => step,
                Some(Meaning::Unsupported(kind)) => semantics::fault(kind),
                None if count == 0 => semantics::fault(FaultKind::InvalidJump),
                None => semantics::fault(FaultKind::UnknownInstruction),
            };
            steps.push((last, address));
            break;
        }
        Self {
            steps: steps.into(),
            footprints: OnceLock::new(),
            end: pc,
            instructions,
            weight: if multiplies { 1 } else { instructions },
        }
    }

    /// Each step with its instruction's address and footprint.
    #[inline(always)]
    pub(crate) fn with_footprints(
        &self,
        code: &Code,
    ) -> impl Iterator<Item = (&(Step, u64), &Footprint)> {
        let all = || {
            self.steps
                .iter()
                .map(|&(_, pc)| Footprint::at(code, pc))
                .collect()
        };
        self.steps.iter().zip(self.footprints.get_or_init(all))
    }

    /// Runs the block. A fault comes with the address of its instruction.
    #[inline(always)]
    pub(crate) fn run(
        &self,
        wave: &mut Wave,
        context: &mut Context<'_>,
    ) -> Result<Flow, (FaultKind, u64)> {
        wave.pc = self.end;
        let mut flow = Flow::Next;
        for (step, address) in &self.steps {
            flow = step(wave, context).map_err(|kind| (*kind, *address))?;
        }
        Ok(flow)
    }
}
