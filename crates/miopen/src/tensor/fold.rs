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

use hip::LaunchConfig;
use rocm_kernels::KernelFile;
use smallvec::SmallVec;

use super::Walk;
use crate::Result;
use crate::operation::Operation;

const WORKGROUP: usize = 256;
/// About as many threads as keep a large GPU's memory busy.
const ENOUGH_THREADS: usize = 1 << 18;
/// As many neighbouring elements as make good use of an access to memory.
const RUN: usize = 32;
/// With this many members for each thread, merging costs little beside them.
const AMPLE_SHARE: usize = 32;
/// A thread takes as few as this only where the GPU would otherwise stand idle.
const LEAST_SHARE: usize = 8;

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

    pub(crate) fn group_count(&self) -> usize {
        self.group_count as usize
    }

    /// The workspace that holds the sum of each slice, which `fold.h` keeps to 16 bytes.
    pub(crate) fn workspace_bytes(&self) -> usize {
        match self.slices {
            1 => 0,
            slices => 16 * slices as usize * self.group_count(),
        }
    }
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

impl Operation<'_> {
    /// Submits each fold with the class of `file` that it names. The handle's workspace must be
    /// [long enough](Fold::workspace_bytes) for each.
    ///
    /// # Safety
    ///
    /// `O` must be laid out as the `Operands` of each class. They must point into memory that the
    /// operation has declared, and that holds what the class uses of each group and member.
    pub(crate) unsafe fn fold<O: Copy>(
        mut self,
        file: &KernelFile,
        folds: &[(Fold, String)],
        operands: O,
    ) -> Result<()> {
        let mut launches = SmallVec::<[_; 2]>::new();
        for (fold, class) in folds {
            let kernel = file.function(self.guard.context(), &format!("fold<{class}>"))?;
            let (partial_sums, _) = self.workspace(self.guard.workspace(), fold.workspace_bytes());
            launches.push((*fold, kernel, partial_sums));
        }
        self.submit_kernels(|queue| {
            for (fold, kernel, partial_sums) in launches {
                let teams = WORKGROUP as u32 >> fold.team_bits;
                let workgroups = fold.group_count.div_ceil(teams) * fold.slices;
                let config = LaunchConfig::new(workgroups, WORKGROUP as u32);
                let stages: &[_] = match fold.slices {
                    1 => &[Stage::Whole],
                    _ => &[Stage::Slices, Stage::Rest],
                };
                for &stage in stages {
                    let task = Task {
                        fold,
                        stage,
                        partial_sums,
                        operands,
                    };
                    // SAFETY: each slice has a sum in the workspace. The caller vouches for the operands.
                    unsafe { queue.launch(&kernel, config, &task) }?;
                }
            }
            Ok(())
        })
    }
}
