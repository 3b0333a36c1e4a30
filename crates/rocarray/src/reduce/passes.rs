//! Reduces an axis in passes, each of which leaves a shorter one.
//!
//! Where the axis is cut depends only on the shape and the tuning. No thread combines more than about a hundred
//! states in a chain, so the rounding error of a sum grows with the logarithm of its length.

use super::TracedReduction;
use crate::handle::grid;
use crate::kernel::{Call, Kernel, widest};
use crate::operand::{Arrays, Columns, Kind, Source};
use crate::tuning::Geometry;
use crate::{Result, RocArray};

/// A shape as three axes, of which the middle one is reduced.
#[derive(Debug, Clone, Copy)]
pub(super) struct Extents {
    outer: usize,
    pub(super) len: usize,
    inner: usize,
}

impl Extents {
    pub(super) fn of_all(len: usize) -> Self {
        Self {
            outer: 1,
            len,
            inner: 1,
        }
    }

    /// Neighbouring threads read along the last axis, so this may move `axis` to there or away from there. The
    /// other axes keep their order, and so do the results.
    pub(super) fn along(arrays: &mut Arrays<'_>, axis: usize) -> Result<Self> {
        let shape = *arrays.shape();
        let (len, last) = (shape.axis(axis)?.len, shape.len() - 1);
        let is_consecutive = |axis: usize| {
            let mut buffers = arrays
                .places
                .iter()
                .filter(|place| place.kind == Kind::Buffer);
            shape[axis].len > 1
                && buffers.all(|place| place.layout[axis].stride.unsigned_abs() <= 1)
        };
        let to = match is_consecutive(axis) {
            true => last,
            false if axis == last && last > 0 && is_consecutive(last - 1) => last - 1,
            false => axis,
        };
        let mut order = Vec::from_iter((0..=last).filter(|&other| other != axis));
        order.insert(to, axis);
        arrays.permute(&order);

        let count = |axes: &[usize]| axes.iter().map(|&axis| shape[axis].len).product();
        let (outer, inner) = (count(&order[..to]), count(&order[to + 1..]));
        Ok(Self { outer, len, inner })
    }

    pub(super) fn results(self) -> usize {
        self.outer * self.inner
    }
}

/// Rows up to this long are each left to one thread.
const SHORT_ROW: usize = 64;
/// Enough blocks to keep the largest GPU evenly busy, and few enough for one block to finish their results.
const ENOUGH_BLOCKS: usize = 8192;
const ENOUGH_THREADS: usize = 1 << 17;
/// Up to this many steps, one team takes a whole row, which saves a launch.
const FEW_STEPS: usize = 4;
const MOST_STEPS: usize = 64;
/// How many values a thread of `reduce_columns` takes, at the least and at the most.
const COLUMN_SPANS: (usize, usize) = (32, 256);

/// Who makes each result of a pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Team {
    Thread,
    Wave,
    Block,
}

struct Pass {
    extents: Extents,
    geometry: Geometry,
    team: Team,
    /// The values that a thread takes, or a wave in a team of waves.
    span: usize,
    /// The length of the axis that is left.
    parts: usize,
}

impl Pass {
    fn plan(
        gpu: &RocArray,
        reduction: &TracedReduction,
        source: &Source<'_>,
        extents: Extents,
    ) -> Self {
        let Extents { outer, len, inner } = extents;
        let (widest, wave) = (
            widest(source.arrays.types_in_memory()),
            gpu.tuning.wave.lanes(),
        );
        let mut geometry = gpu
            .tuning
            .reduce
            .packed(widest, reduction.item_bytes(source));
        let (team, span, part_len);
        if inner > 1 || (outer > 1 && len <= SHORT_ROW) {
            span = (extents.results() * len / ENOUGH_THREADS).clamp(COLUMN_SPANS.0, COLUMN_SPANS.1);
            (team, part_len) = (
                Team::Thread,
                if len <= SHORT_ROW { SHORT_ROW } else { span },
            );
        } else if outer > 1 && len < geometry.len() {
            // Only whole steps load packs, so short rows take small ones.
            geometry.items = geometry.pack;
            (team, span, part_len) = (Team::Wave, len, len);
        } else {
            let tiles = len.div_ceil(geometry.len());
            let steps = match tiles {
                ..=FEW_STEPS => tiles.max(1),
                _ => tiles
                    .div_ceil(ENOUGH_BLOCKS.div_ceil(outer))
                    .min(MOST_STEPS),
            };
            (team, span, part_len) = (
                Team::Block,
                steps * wave * geometry.items,
                steps * geometry.len(),
            );
        }
        Self {
            extents,
            geometry,
            team,
            span: if team == Team::Thread { part_len } else { span },
            parts: len.div_ceil(part_len).max(1),
        }
    }

    /// `count` is the length of the axis before the first pass.
    fn run(
        &self,
        gpu: &RocArray,
        reduction: &TracedReduction,
        source: &Source<'_>,
        count: usize,
        outputs: &mut Arrays<'_>,
    ) -> Result<()> {
        let (Extents { outer, len, inner }, threads) = (self.extents, self.geometry.threads);
        let (results, is_commutative) = (
            self.extents.results() * self.parts,
            reduction.is_commutative,
        );
        let (kernel, results_per_block) = match self.team {
            Team::Thread => (Kernel::ReduceColumns, threads),
            Team::Wave => (
                Kernel::ReduceRows { is_commutative },
                threads / gpu.tuning.wave.lanes(),
            ),
            Team::Block => (Kernel::ReduceRows { is_commutative }, 1),
        };
        let mut call = Call::new(gpu, kernel, self.geometry);
        reduction.add_to(call.reading(source).writing(outputs));
        let (parts, span, is_team_a_block) = (self.parts, self.span, self.team == Team::Block);
        // SAFETY: the source has `outer × len × inner` values and the outputs have `results` elements. The kernel
        // touches no others.
        unsafe {
            call.launch(
                grid(results.div_ceil(results_per_block), threads),
                |launch| {
                    match self.team {
                        Team::Thread => {
                            launch.arg(results).arg(len).arg(inner).arg(parts).arg(span)
                        }
                        _ => launch
                            .arg(outer)
                            .arg(len)
                            .arg(parts)
                            .arg(span)
                            .arg(is_team_a_block),
                    };
                    source.arrays.declare_read(launch.arg(count));
                    outputs.declare_written(launch);
                },
            )
        }
    }
}

/// Writes every element of `outputs`, which has `extents.results()`.
pub(super) fn reduce(
    gpu: &RocArray,
    reduction: &TracedReduction,
    source: &Source<'_>,
    extents: Extents,
    outputs: &mut Arrays<'_>,
) -> Result<()> {
    if extents.results() == 0 {
        return Ok(());
    }
    reduce_rest(gpu, reduction, source, extents, extents.len, outputs)
}

fn reduce_rest(
    gpu: &RocArray,
    reduction: &TracedReduction,
    source: &Source<'_>,
    extents: Extents,
    count: usize,
    outputs: &mut Arrays<'_>,
) -> Result<()> {
    let pass = Pass::plan(gpu, reduction, source, extents);
    if pass.parts == 1 {
        return pass.run(gpu, reduction, source, count, outputs);
    }
    let left = Extents {
        len: pass.parts,
        ..extents
    };
    // SAFETY: the pass writes them all before the next reads them.
    let mut states =
        unsafe { Columns::new(&gpu.stream, reduction.state(), left.results() * left.len) }?;
    pass.run(
        gpu,
        &reduction.unfinished(),
        source,
        count,
        &mut states.arrays(),
    )?;
    reduce_rest(
        gpu,
        &reduction.resumed(),
        &Source::plain(states.arrays()),
        left,
        count,
        outputs,
    )
}
