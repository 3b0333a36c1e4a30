//! Runs of instructions that execute one after the other.

use std::sync::OnceLock;

use crate::decode::{Instruction, MAX_SIZE};
use crate::semantics::footprint::{Footprint, Stretch};
use crate::semantics::{self, Context, Flow, Meaning, Step, modes};
use crate::wave::Wave;
use crate::{Code, FaultKind};

/// Waves take turns between blocks, so this bounds how far one can get ahead.
const MAX_INSTRUCTIONS: u64 = 24;

/// Instructions of which only the last may steer the wave.
pub(crate) struct Block {
    /// Each step with the address of its instruction. Hints have none.
    steps: Box<[(Step, u64)]>,
    /// For waves of 32 and of 64, once the checker has asked.
    stretches: [OnceLock<Box<[Stretch]>>; 2],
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
            stretches: Default::default(),
            end: pc,
            instructions,
            weight: if multiplies { 1 } else { instructions },
        }
    }

    /// Each stretch with its steps and their addresses.
    #[inline(always)]
    pub(crate) fn stretches(
        &self,
        code: &Code,
        is_wave64: bool,
    ) -> impl Iterator<Item = (&Stretch, &[(Step, u64)])> {
        let all = self.stretches[usize::from(is_wave64)].get_or_init(|| {
            let footprints = self.steps.iter().map(|&(_, pc)| Footprint::at(code, pc));
            Stretch::all_of(footprints, is_wave64)
        });
        all.iter().scan(&*self.steps, |steps, stretch| {
            Some((stretch, steps.split_off(..stretch.footprints.len())?))
        })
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
