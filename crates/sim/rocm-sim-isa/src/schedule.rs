//! Spreads the workgroups of a dispatch over threads.
//!
//! A thread takes workgroups in order and normally finishes one before it starts the next. When
//! all that it holds are waiting, it starts another beside them, since that may be the one that
//! they wait for.

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{LazyLock, OnceLock};
use std::thread;
use std::time::Duration;

use crate::check::{Checker, GridState};
use crate::kernel::Launch;
use crate::order;
use crate::semantics::Context;
use crate::workgroup::{Progress, Workgroup};
use crate::{Code, Device, Fault, FaultKind, Stats};

/// A dispatch that ends within this many instructions is not worth starting threads for.
const INLINE_INSTRUCTIONS: u64 = 1 << 14;
/// The most waves that a thread holds, unless the launch is cooperative or it has claimed more.
const MAX_RESIDENT_WAVES: usize = 512;
/// The most waves that a thread claims at once.
const MAX_BATCH_WAVES: usize = 2048;
/// A workgroup that stores while it waits looks busy. After this many rounds in which none
/// finished, another is started regardless.
const PATIENCE_ROUNDS: u32 = 64;
/// Rounds of waiting after which a thread sleeps instead of yielding.
const YIELD_ROUNDS: u32 = 256;
const NAP: Duration = Duration::from_micros(50);

static CORES: LazyLock<u64> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get) as u64);

struct Schedule<'a> {
    code: &'a Code,
    launch: &'a Launch<'a>,
    device: &'a dyn Device,
    next_workgroup: AtomicU64,
    /// Whether a workgroup has waited, perhaps for one at the far end of another thread's batch.
    has_waited: AtomicBool,
    grid_arrivals: AtomicU64,
    instructions: AtomicU64,
    fault: OnceLock<Fault>,
    checked: Option<GridState<'a>>,
}

pub(crate) fn run(code: &Code, launch: &Launch<'_>, device: &dyn Device) -> Result<Stats, Fault> {
    let schedule = Schedule {
        code,
        launch,
        device,
        next_workgroup: AtomicU64::new(0),
        has_waited: AtomicBool::new(false),
        grid_arrivals: AtomicU64::new(0),
        instructions: AtomicU64::new(0),
        fault: OnceLock::new(),
        checked: (launch.dispatch.checked)
            .map(|work| GridState::new(work, launch, *CORES as usize)),
    };
    thread::scope(|scope| {
        schedule.work(Some(&|| {
            let unclaimed = launch
                .workgroup_count
                .saturating_sub(schedule.next_workgroup.load(Relaxed));
            for _ in 0..unclaimed.min(*CORES - 1) {
                // If no thread can be had, this one does the work.
                let builder = thread::Builder::new().name("rocm-sim-core".to_owned());
                let _ = builder.spawn_scoped(scope, || schedule.work(None));
            }
        }));
    });
    match schedule.fault.into_inner() {
        Some(fault) => Err(fault),
        None => Ok(Stats {
            instructions: schedule.instructions.into_inner(),
        }),
    }
}

impl Schedule<'_> {
    /// Runs workgroups until none is left, and calls `recruit` if that takes long.
    fn work(&self, recruit: Option<&dyn Fn()>) {
        let mut context = Context::new(self.device, &self.grid_arrivals);
        if let Err(fault) = self.run_workgroups(&mut context, recruit) {
            self.fault.get_or_init(|| fault);
        }
        self.instructions.fetch_add(context.instructions, Relaxed);
    }

    fn run_workgroups(
        &self,
        context: &mut Context<'_>,
        mut recruit: Option<&dyn Fn()>,
    ) -> Result<(), Fault> {
        let mut resident: Vec<Workgroup> = Vec::new();
        let mut checker = (self.checked.as_ref())
            .map(|grid| Checker::new(self.code, self.launch, grid, &mut context.memory));
        let mut claimed = 0..0;
        let mut spare = None;
        let mut unfinished_rounds = 0_u32;
        let mut idle_rounds = 0_u32;
        while self.fault.get().is_none() {
            if self
                .launch
                .dispatch
                .cancel
                .is_some_and(|cancel| cancel.load(Relaxed))
            {
                return Err(FaultKind::Cancelled.into());
            }
            let stuck = idle_rounds > 0 || unfinished_rounds >= PATIENCE_ROUNDS;
            if stuck {
                self.has_waited.store(true, Relaxed);
            }
            // No other thread can start what this one has claimed.
            if resident.is_empty() || stuck && (!claimed.is_empty() || self.has_room(&resident)) {
                if let Some(index) = self.claim(&mut claimed) {
                    let mut workgroup: Workgroup = spare.take().unwrap_or_default();
                    workgroup.start(self.launch, index);
                    resident.push(workgroup);
                    (unfinished_rounds, idle_rounds) = (0, 0);
                } else if resident.is_empty() {
                    break;
                }
            }
            match idle_rounds {
                0 => {}
                1..YIELD_ROUNDS => thread::yield_now(),
                _ => thread::sleep(NAP),
            }

            unfinished_rounds = unfinished_rounds.saturating_add(1);
            idle_rounds = idle_rounds.saturating_add(1);
            for index in (0..resident.len()).rev() {
                match resident[index].take_turn(self.code, context, checker.as_mut())? {
                    Progress::Finished => {
                        spare = Some(resident.swap_remove(index));
                        (unfinished_rounds, idle_rounds) = (0, 0);
                    }
                    Progress::Working => idle_rounds = 0,
                    Progress::Waiting => {}
                }
            }
            if let Some(recruit) = recruit.take_if(|_| context.instructions > INLINE_INSTRUCTIONS) {
                recruit();
            }
        }
        Ok(())
    }

    fn has_room(&self, resident: &[Workgroup]) -> bool {
        self.launch.dispatch.cooperative
            || resident.iter().map(Workgroup::wave_count).sum::<usize>() < MAX_RESIDENT_WAVES
    }

    /// How many workgroups to claim at once. Under the checker neighbours share pages of a shadow, whose locks would
    /// pass to and fro between the host's cores. Batches shrink towards the end, so that all threads finish together.
    fn batch(&self) -> u64 {
        let dispatch = self.launch.dispatch;
        let is_interleaved = dispatch.cooperative || dispatch.order_seed.is_some();
        if self.checked.is_none() || is_interleaved || self.has_waited.load(Relaxed) {
            return 1;
        }
        let claimed = self.next_workgroup.load(Relaxed);
        let unclaimed = self.launch.workgroup_count.saturating_sub(claimed);
        let most = (MAX_BATCH_WAVES / self.launch.waves_in_workgroup()) as u64;
        (unclaimed / (4 * *CORES)).min(most).max(1)
    }

    /// The next workgroup of a thread whose turns so far are `claimed`.
    fn claim(&self, claimed: &mut Range<u64>) -> Option<u64> {
        let count = self.launch.workgroup_count;
        if claimed.is_empty() {
            let batch = self.batch();
            let first = self.next_workgroup.fetch_add(batch, Relaxed);
            *claimed = first..count.min(first + batch);
        }
        let turn = claimed.next()?;
        // A workgroup that waits for earlier ones, as a GPU lets it, must leave room for them.
        let window = (MAX_RESIDENT_WAVES / self.launch.waves_in_workgroup()) as u64;
        let shuffled = |seed| order::workgroup(turn, count, window, seed);
        Some(self.launch.dispatch.order_seed.map_or(turn, shuffled))
    }
}
