//! Runs a wave beside its [twins](super::twins), which may go another way.
//!
//! A branch on a value that was never written is harmless if both ways only compute, as inside `sinf`: what
//! they compute may yet be discarded. So a twin that leaves the wave runs on alone, up to the first instruction
//! that does more. It is a finding if the wave does not get there too, with the same lanes.

use super::Usage;
use super::checker::Site;
use crate::Code;
use crate::semantics::footprint::Role;
use crate::semantics::{Context, Outcome, Step};
use crate::wave::Wave;

/// The most instructions that a twin runs alone.
const MAX_DETOUR: usize = 4096;

/// Where twins left their wave. Each waits with its `pc` at the instruction where it stopped.
#[derive(Debug, Clone, Copy)]
pub(super) struct Detour {
    pc: u32,
    /// A lane that went another way.
    lane: usize,
}

impl Site<'_, '_> {
    /// Runs an instruction that accesses no memory, for a wave that has twins.
    #[inline(never)]
    pub(super) fn run_with_twins(
        &mut self,
        step: &Step,
        role: &Role,
        wave: &mut Wave,
        context: &mut Context<'_>,
    ) -> Outcome {
        let (code, launch, pc) = (self.checker.code, self.checker.launch, self.pc);
        let (twins, block_end) = (self.twins(wave), wave.pc);
        if twins.detour.is_some() {
            return step(wave, context);
        }
        let mut repeat = |twin: &mut Wave| {
            twin.pc = block_end;
            // The wave itself is about to meet any fault that is real.
            let _ = step(twin, context);
        };
        match role {
            Role::Pure | Role::Indexes => twins.waves.iter_mut().for_each(|twin| repeat(twin)),
            Role::Compares(test) => twins.compare(wave, test, repeat),
            _ => {
                let flow = step(wave, context)?;
                if let &Role::ReadsHardware(first, count) = role {
                    for twin in &mut twins.waves {
                        (first..first + count)
                            .for_each(|register| twin.sgprs[register] = wave.sgprs[register]);
                    }
                }
                return Ok(flow);
            }
        }
        let flow = step(wave, context)?;
        let astray = |twin: &Wave| match twin.pc == wave.pc {
            true => twin.exec() ^ wave.exec(),
            false => wave.exec() | 1 << 63,
        };
        let lanes = astray(&twins.waves[0]) | astray(&twins.waves[1]);
        if lanes != 0 {
            let lane = lanes.trailing_zeros() as usize % wave.lane_count();
            twins.detour = Some(Detour { pc, lane });
            let address = code.start() + u64::from(pc);
            let next = address
                + code
                    .instruction(address)
                    .map_or(0, |instruction| instruction.size() as u64);
            for twin in &mut twins.waves {
                let start = if twin.pc == block_end { next } else { twin.pc };
                twin.pc = run_alone(code, twin, start, context).unwrap_or(0);
            }
        } else if twins.have_converged(wave, launch) {
            self.drop_twins();
        }
        Ok(flow)
    }

    /// The wave has reached an instruction that does more than compute, so twins that left it must be there too.
    #[cold]
    pub(super) fn end_detour(&mut self, wave: &Wave) {
        let (code, pc) = (self.checker.code, self.pc);
        let twins = self.twins(wave);
        let Some(detour) = twins.detour.take() else {
            return;
        };
        let here = code.start() + u64::from(pc);
        let ends = |pc| {
            code.instruction(pc)
                .is_some_and(|instruction| instruction.name == "s_endpgm")
        };
        let has_rejoined = |twin: &Wave| {
            twin.pc == here && twin.exec() == wave.exec() || ends(twin.pc) && ends(here)
        };
        if !twins.waves.iter().all(|twin| has_rejoined(twin)) {
            self.pc = detour.pc;
            self.report_unwritten(detour.lane, Usage::Branch);
            self.pc = pc;
            self.drop_twins();
        }
    }
}

/// Runs `twin` from `pc` on, and returns the address of the first instruction that does more than compute.
fn run_alone(code: &Code, twin: &mut Wave, mut pc: u64, context: &mut Context<'_>) -> Option<u64> {
    let mut instructions = 0;
    while instructions < MAX_DETOUR {
        let block = code.fetch(pc).ok()?;
        twin.pc = block.end;
        for (stretch, steps) in block.stretches(code, twin.is_wave64) {
            for (step, address) in steps {
                if stretch.groups.is_none() {
                    return Some(*address);
                }
                step(twin, context).ok()?;
            }
        }
        (pc, instructions) = (twin.pc, instructions + block.instructions as usize);
    }
    None
}
