//! Runs kernels and copies under the checker, and remembers them for later reports.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rocm_sim_isa::check::{Checks, Finding, Observer, Work};
use rocm_sim_isa::{Device, Dispatch, Fault, Region, Stats};

use super::order::Clock;
use super::source::Lines;
use super::{origin, report, settings};
use crate::loader::CodeObject;
use crate::memory;
use crate::sync::Mutex;
use crate::topology::Gpu;

/// How many kernels and copies a report can look back on.
const HISTORY: usize = 1 << 14;

static RECENT: Mutex<BTreeMap<u32, Arc<Task>>> = Mutex::new(BTreeMap::new());

/// What a piece of work is.
#[derive(Debug)]
pub(super) enum Task {
    Kernel {
        name: String,
        lines: Arc<Lines>,
        /// Workgroups along each axis of the grid.
        workgroups: [u32; 3],
        /// Threads along each axis of a workgroup.
        threads: [u32; 3],
    },
    /// By the copy engine, or by one of HIP's own kernels.
    Copy,
    /// By one of HIP's own kernels.
    Fill,
}

/// The work with this number, unless it was long ago.
pub(super) fn task(number: u32) -> Option<Arc<Task>> {
    RECENT.lock().get(&number).cloned()
}

/// Runs a kernel after what `clock` knows, and adds it to that.
pub(crate) fn run_kernel(
    object: &CodeObject,
    dispatch: &Dispatch<'_>,
    gpu: Gpu,
    clock: &mut Clock,
) -> Result<Stats, Fault> {
    let Some(settings) = settings() else {
        return object.code.run(dispatch, &gpu);
    };
    let name = object.kernel_name(dispatch.kernel_object).unwrap_or("?");
    let threads = dispatch.workgroup_size.map(|size| u32::from(size).max(1));
    let library = LibraryGpu {
        gpu,
        is_watched: settings.libraries,
    };
    let device: &dyn Device = if object.is_of_library { &library } else { &gpu };
    let task = match name {
        _ if origin::is_hips(name) && name.contains("copy") => Task::Copy,
        _ if origin::is_hips(name) => Task::Fill,
        _ if object.is_of_library && !settings.libraries => {
            return object.code.run(dispatch, device);
        }
        _ => Task::Kernel {
            name: name.to_owned(),
            lines: object.lines.clone(),
            workgroups: [0, 1, 2].map(|axis| dispatch.grid_size[axis].div_ceil(threads[axis])),
            threads,
        },
    };
    watch(task, settings.checks, clock, |work| {
        let mut dispatch = *dispatch;
        dispatch.checked = Some(work);
        object.code.run(&dispatch, device)
    })
}

/// Has `follow` tell the checker of a copy that runs after what `clock` knows, and adds it to that.
pub(crate) fn follow_copy(clock: &mut Clock, follow: impl FnOnce(&Work<'_>)) {
    if let Some(settings) = settings() {
        watch(Task::Copy, settings.checks, clock, follow);
    }
}

fn watch<T>(task: Task, checks: Checks, clock: &mut Clock, run: impl FnOnce(&Work<'_>) -> T) -> T {
    let (number, chain) = clock.begin();
    let reporter = {
        let mut when_done = clock.clone();
        when_done.advance(chain.into(), number);
        Reporter {
            when_done,
            is_programs: matches!(task, Task::Kernel { .. }),
        }
    };
    let mut recent = RECENT.lock();
    recent.insert(number, Arc::new(task));
    if recent.len() > HISTORY {
        recent.pop_first();
    }
    drop(recent);

    let work = Work {
        checks,
        number,
        chain,
        after: clock.as_slice(),
        has_synchronised: AtomicBool::new(false),
        observer: &reporter,
    };
    let result = run(&work);
    if work.has_synchronised.into_inner() {
        clock.join_everything();
    }
    clock.join(&reporter.when_done);
    result
}

struct Reporter {
    when_done: Clock,
    /// Whether the work is a kernel that is checked in full. Of HIP's own only the order matters.
    is_programs: bool,
}

impl Observer for Reporter {
    fn found(&self, finding: &Finding) {
        let is_between_streams =
            matches!(finding, Finding::Race { accesses: [(a, _), (b, _)], .. } if a.work != b.work);
        if self.is_programs || is_between_streams {
            report::show(finding);
        }
    }

    fn signals_host(&self) {
        self.when_done.tell_host();
    }
}

/// A GPU for the kernels of AMD's libraries.
struct LibraryGpu {
    gpu: Gpu,
    /// A kernel that is not checked may write all that it touches.
    is_watched: bool,
}

impl Device for LibraryGpu {
    fn region(&self, address: u64) -> Option<Region> {
        let extent = memory::resolve(address, Some(self.gpu))?;
        if let Some(shadow) = extent.shadow().filter(|_| !self.is_watched) {
            shadow.assume_written();
        }
        Some(extent.into_region())
    }

    fn interrupt(&self, event: u32) {
        self.gpu.interrupt(event);
    }

    /// RCCL loads bytes and halves by the word, which on a GPU cannot reach another page.
    fn allows_cut_words(&self) -> bool {
        true
    }
}
