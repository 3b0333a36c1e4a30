//! Launches the kernel beneath reductions, softmax and normalisation, which is in `fold.h`.
//!
//! A tensor's elements are the *members* of equal *groups*, such as rows or channels. The kernel
//! folds each group into a sum, and may then go over the members again with the result.
//!
//! A *team* of 1 to 256 threads of a workgroup takes a group, and merges its sums in shared memory.
//! Neighbouring threads take neighbouring addresses: members of one group if those lie side by
//! side, and otherwise different groups. If there are too few groups to fill a GPU, several teams
//! each take a *slice* of one. That takes two launches, of which the first saves each slice's sum.
//!
//! There are no atomics, and the plan depends only on the shape, so results repeat to the bit.

use std::ffi::c_void;

use hip::{HipFunction, HipSlice, LaunchConfig};
use rocm_kernels::KernelFile;

use super::Walk;
use crate::kernel::Queue;
use crate::operation::Operation;
use crate::{HandleGuard, Result};

const WORKGROUP: usize = 256;
/// About as many threads as keep a large GPU's memory busy.
const ENOUGH_THREADS: usize = 1 << 18;
/// As many neighbouring elements as make good use of an access to memory.
const RUN: usize = 32;
/// With this many members for each thread, merging costs little beside them.
const AMPLE_SHARE: usize = 32;
/// A thread takes as few as this only where the GPU would otherwise stand idle.
const LEAST_SHARE: usize = 8;

/// A file of operations for `fold.h`, beside the file that names it.
macro_rules! fold_kernels {
    ($name:literal) => {
        rocm_kernels::KernelFile::new(
            $name,
            concat!(
                include_str!("../tensor/walk.h"),
                include_str!("../tensor/fold.h"),
                "#line 1\n",
                include_str!($name)
            ),
        )
    };
}
pub(crate) use fold_kernels;

/// The groups of a tensor, and how threads share them. `fold.h` has its twin.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct Fold {
    groups: Walk,
    members: Walk,
    group_count: u32,
    member_count: u32,
    team_bits: u32,
    slices: u32,
    is_team_adjacent: u32,
}

impl Fold {
    /// Each argument has the lengths and strides of some axes of one tensor, outermost first.
    pub(crate) fn new(groups: &[(usize, usize)], members: &[(usize, usize)]) -> Self {
        let [group_count, len] =
            [groups, members].map(|steps| steps.iter().map(|&(len, _)| len).product::<usize>());
        let [group_stride, member_stride] = [groups, members].map(|steps| {
            let innermost = steps.iter().rfind(|&&(len, _)| len > 1);
            innermost.map_or(usize::MAX, |&(_, stride)| stride)
        });
        let is_team_adjacent = member_stride < group_stride;

        let to_fill = ENOUGH_THREADS.div_ceil(group_count);
        let wanted = to_fill.min(len.div_ceil(LEAST_SHARE));
        let team = match is_team_adjacent {
            true => wanted
                .max(len.min(RUN))
                .max(len / AMPLE_SHARE)
                .min(WORKGROUP),
            false => wanted.min(WORKGROUP / group_count.min(RUN).next_power_of_two()),
        };
        let team = team.next_power_of_two();
        // Every slice merges the sums of all, which the root keeps small beside its own members.
        let slices = (to_fill.min(len / AMPLE_SHARE) / team).min(len.isqrt() / 2);
        Self {
            groups: Walk::new(groups),
            members: Walk::new(members),
            group_count: group_count as u32,
            member_count: len as u32,
            team_bits: team.ilog2(),
            slices: slices.max(1) as u32,
            is_team_adjacent: is_team_adjacent.into(),
        }
    }

    /// Folds the middle axis of a row-major tensor.
    pub(crate) fn along_middle([outer, len, inner]: [usize; 3]) -> Self {
        Self::new(&[(outer, len * inner), (inner, 1)], &[(len, inner)])
    }

    /// Folds all but the middle axis of a row-major tensor.
    pub(crate) fn around_middle([outer, len, inner]: [usize; 3]) -> Self {
        Self::new(&[(len, inner)], &[(outer, len * inner), (inner, 1)])
    }

    /// Loads the kernel for the class `op` of `file`, and allocates what it needs.
    pub(crate) fn prepare(
        self,
        guard: &HandleGuard<'_>,
        file: &KernelFile,
        op: &str,
    ) -> Result<PreparedFold> {
        let sums = self.group_count as usize * self.slices as usize;
        Ok(PreparedFold {
            fold: self,
            kernel: file.function(guard.raw.context(), &format!("fold<{op}>"))?,
            partial_sums: (self.slices > 1).then(|| guard.scratch(sums)).transpose()?,
        })
    }
}

/// A fold with its kernel and its memory.
pub(crate) struct PreparedFold {
    fold: Fold,
    kernel: HipFunction,
    partial_sums: Option<HipSlice<[u64; 2]>>,
}

impl PreparedFold {
    /// Makes the fold a part of `operation`.
    pub(crate) fn declare<'a>(&'a mut self, operation: &mut Operation<'a>) -> DeclaredFold<'a> {
        let partial_sums = self.partial_sums.as_mut();
        DeclaredFold {
            fold: self.fold,
            kernel: &self.kernel,
            partial_sums: partial_sums.map_or(std::ptr::null_mut(), |sums| {
                operation.work.write(sums).cast()
            }),
        }
    }
}

/// A fold that can be launched while its operation is submitted.
pub(crate) struct DeclaredFold<'a> {
    fold: Fold,
    kernel: &'a HipFunction,
    partial_sums: *mut c_void,
}

#[derive(Clone, Copy)]
#[repr(u32)]
enum Stage {
    Whole,
    Slices,
    Rest,
}

#[repr(C)]
struct Task<O> {
    fold: Fold,
    stage: Stage,
    partial_sums: *mut c_void,
    operands: O,
}

impl DeclaredFold<'_> {
    /// Queues the kernel, once or twice.
    ///
    /// # Safety
    ///
    /// `O` must be laid out as the `Operands` of the kernel's class. They must point into memory that
    /// the operation has declared, and that holds what the class uses of each group and member.
    pub(crate) unsafe fn launch<O: Copy>(&self, queue: &Queue, operands: O) -> Result<()> {
        let Self {
            fold,
            kernel,
            partial_sums,
        } = *self;
        let teams = WORKGROUP as u32 >> fold.team_bits;
        let config = LaunchConfig::new(
            fold.group_count.div_ceil(teams) * fold.slices,
            WORKGROUP as u32,
        );
        let stages: &[_] = match fold.slices {
            1 => &[Stage::Whole],
            _ => &[Stage::Slices, Stage::Rest],
        };
        stages.iter().try_for_each(|&stage| {
            let task = Task {
                fold,
                stage,
                partial_sums,
                operands,
            };
            // SAFETY: there is a declared sum for each slice, and the caller vouches for the operands.
            unsafe { queue.launch(kernel, config, &task) }
        })
    }
}
