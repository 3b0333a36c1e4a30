//! What the checker remembers of a dispatch, of a workgroup and of a wave, and how that orders accesses.
//!
//! A workgroup numbers its memory instructions in the order in which they run; such a number is a *step*.
//! An earlier access precedes a later one if both are of one wave, or if
//!
//! - in one workgroup, a barrier lies between them, or the later wave has since read a flag;
//! - in two workgroups, the first has *published* its step, by an atomic operation or by a store that was then
//!   read as a flag, and the second has read a flag.
//!
//! Nothing asks whether the flag that was read is the one that was set. So this orders all that a program
//! orders, and some more, at a cost that does not grow with the number of threads.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, OnceLock, PoisonError};

use super::Work;
use super::barriers::Barriers;
use super::global::Ticket;
use super::lds::LdsState;
use super::registers::Tags;
use super::storing::Storers;
use super::twins::Twins;
use super::unknown::UnknownBytes;
use crate::kernel::Launch;
use crate::wave::Wave;

/// Workgroups that are this far apart share what they publish.
const PUBLISHERS: u64 = 1 << 18;

/// The offset of an instruction, and whether its workgroup [has met others](Progress::has_met_others).
pub(super) type TicketKey = (u32, bool);

/// What the threads that run a dispatch share.
pub(crate) struct GridState<'a> {
    pub(super) work: &'a Work<'a>,
    pub(super) published: Published,
    pub(super) storers: Storers,
    tickets: Mutex<BTreeMap<TicketKey, Ticket>>,
}

impl<'a> GridState<'a> {
    pub(crate) fn new(work: &'a Work<'a>, launch: &Launch<'_>, threads: usize) -> Self {
        Self {
            work,
            published: Published::new(launch.workgroup_count),
            storers: Storers::new(threads),
            tickets: Mutex::default(),
        }
    }

    pub(super) fn ticket(&self, key: TicketKey) -> Ticket {
        let mut tickets = self.tickets.lock().unwrap_or_else(PoisonError::into_inner);
        *tickets.entry(key).or_insert_with(Ticket::new)
    }
}

/// The last step that each workgroup has published.
pub(super) struct Published {
    steps: OnceLock<Box<[AtomicU32]>>,
    len: usize,
}

impl Published {
    pub(super) fn new(workgroups: u64) -> Self {
        Self {
            steps: OnceLock::new(),
            len: workgroups.clamp(1, PUBLISHERS) as usize,
        }
    }

    pub(super) fn publish(&self, workgroup: u32, step: u32) {
        let zeros = || (0..self.len).map(|_| AtomicU32::new(0)).collect();
        self.steps.get_or_init(zeros)[workgroup as usize % self.len].fetch_max(step, Release);
    }

    pub(super) fn includes(&self, workgroup: u32, step: u32) -> bool {
        let steps = self.steps.get();
        steps.is_some_and(|steps| step <= steps[workgroup as usize % self.len].load(Acquire))
    }
}

/// How far a workgroup has come.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Progress {
    pub(super) workgroup: u32,
    pub(super) step: u32,
    /// The last step before the last barrier.
    pub(super) barrier: u32,
    /// The step of the last atomic operation.
    pub(super) last_atomic: u32,
    /// Whether any wave has read a flag in device memory.
    pub(super) has_read_flag: bool,
    /// Whether there has been any barrier, or an access that shows itself to be a flag or atomic. Until then, one step is as good as another.
    pub(super) has_met_others: bool,
}

#[derive(Debug, Default)]
pub(crate) struct GroupState {
    pub(super) progress: Progress,
    pub(super) lds: LdsState,
    pub(super) barriers: Barriers,
    pub(super) waves: Vec<WaveState>,
}

#[derive(Debug, Default)]
pub(super) struct WaveState {
    /// The steps of other waves up to this one precede it, through a flag.
    pub(super) follows: u32,
    /// The first address of its last load.
    pub(super) last_load: u64,
    pub(super) tags: Tags,
    pub(super) twins: Option<Twins>,
    pub(super) scratch: UnknownBytes,
}

impl GroupState {
    /// Becomes that of the `index`th workgroup of `launch`, whose `waves` have just been started.
    pub(crate) fn start(&mut self, launch: &Launch<'_>, index: u64, waves: &[Box<Wave>]) {
        self.progress = Progress {
            workgroup: index as u32,
            ..Progress::default()
        };
        self.lds.reset(launch.lds_size);
        self.barriers.reset(waves.iter().map(|wave| wave.exec()));
        self.waves.resize_with(waves.len(), WaveState::default);
        for (state, wave) in self.waves.iter_mut().zip(waves) {
            (state.follows, state.last_load) = (0, u64::MAX);
            state.twins = None;
            state.tags.reset(launch.given_sgprs(), wave.exec());
            state.scratch.reset(wave.scratch.0.len());
        }
    }

    /// All waves that have not ended have reached the barrier.
    pub(crate) fn pass_barrier(&mut self) {
        self.progress.barrier = self.progress.step;
        self.progress.has_met_others = true;
        self.lds.forget_accesses();
        self.lds.unknown.survey();
        self.barriers.pass();
    }
}
