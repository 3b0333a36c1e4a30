//! How much memory the allocator takes from the driver, against the most that a program has alive.

mod scenes;
mod traces;

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use hip::{AllocationMode, HipContext};

use self::traces::{Step, Trace};
use crate::Report;

const MIB: usize = 1 << 20;
/// Each trace that draws random numbers is run with this many seeds, and the worst counts.
const SEEDS: u64 = 3;
/// How far we may be above PyTorch.
const MARGIN: f64 = 1.02;

/// What PyTorch 2.11 reserves, as a multiple of the peak: by default, and with expandable segments.
type PyTorch = Option<[f64; 2]>;

/// A title, a program, and how many seeds to run it with.
type Row = (&'static str, fn(&mut Trace), u64, PyTorch);
type Scene = fn(&HipContext) -> Result<usize>;

const TRACES: [Row; 11] = [
    ("Memory: growing", traces::growing, 1, Some([1.98, 1.14])),
    ("Memory: varying", traces::varying, 1, Some([1.69, 1.01])),
    (
        "Memory: shrinking",
        traces::shrinking,
        1,
        Some([1.00, 1.02]),
    ),
    ("Memory: appending", traces::appending, 1, None),
    ("Memory: few random", traces::few_random, SEEDS, None),
    ("Memory: many random", traces::many_random, SEEDS, None),
    (
        "Memory: random lifetimes",
        traces::random_lifetimes,
        SEEDS,
        None,
    ),
    ("Memory: reducing", traces::reducing, SEEDS, None),
    ("Memory: serving", traces::serving, SEEDS, None),
    ("Memory: training", traces::training, SEEDS, None),
    ("Memory: phases", traces::phases, SEEDS, None),
];

const SCENES: [(&str, Scene); 6] = [
    ("Memory: 300 streams", scenes::passing_streams),
    ("Memory: a pipeline of streams", scenes::pipeline),
    ("Memory: a capture, sizes rising", scenes::rising_capture),
    ("Memory: a capture, sizes falling", scenes::falling_capture),
    ("Memory: 32 graphs, smallest first", scenes::rising_batches),
    ("Memory: 32 graphs, largest first", scenes::falling_batches),
];

const MODES: [AllocationMode; 2] = [AllocationMode::Cached, AllocationMode::Virtual];

/// Adds every trace and scene to `report`. Nothing else may be alive on the first device.
pub fn compare(report: &mut Report) -> Result<()> {
    for (title, program, seeds, pytorch) in TRACES {
        report.add(title, || {
            let mut are_met = true;
            for mode in MODES {
                let run =
                    |seed| measure(mode, |context| replay(context, &Trace::of(program, seed)));
                let runs = (0..seeds).map(run).collect::<Result<Vec<_>>>()?;
                let most = pytorch.map(|[default, expandable]| match mode {
                    AllocationMode::Virtual => MARGIN * default.min(expandable),
                    _ => MARGIN * default,
                });
                let worst = runs
                    .iter()
                    .max_by(|a, b| a.share_of_bound().total_cmp(&b.share_of_bound()));
                are_met &= worst.is_some_and(|usage| usage.judge(mode, most));
            }
            Ok(are_met)
        })?;
    }
    for (title, scene) in SCENES {
        report.add(title, || {
            let judge = |mode| anyhow::Ok(measure(mode, scene)?.judge(mode, None));
            MODES
                .into_iter()
                .try_fold(true, |all, mode| Ok(all & judge(mode)?))
        })?;
    }
    HipContext::new(0)?.set_allocation_mode(AllocationMode::default())?;
    Ok(())
}

/// Whether the program has the argument `--traces`.
pub fn are_traces_wanted() -> bool {
    std::env::args().any(|word| word == "--traces")
}

/// Prints each trace as a line, for another allocator to replay: its title and a tab, and then `+bytes` for each
/// allocation and `-number` for each free.
pub fn print_traces() -> Result<ExitCode> {
    let mut out = BufWriter::new(std::io::stdout());
    for (title, program, seeds, _) in TRACES {
        for seed in 0..seeds {
            write!(out, "{title}\t")?;
            for step in Trace::of(program, seed).steps {
                match step {
                    Step::Allocate(bytes) => write!(out, "+{bytes} ")?,
                    Step::Free(buffer) => write!(out, "-{buffer} ")?,
                }
            }
            writeln!(out)?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// Runs a trace on one stream, with work queued on every buffer. Returns the most bytes that it had alive.
fn replay(context: &HipContext, trace: &Trace) -> Result<usize> {
    let stream = context.new_stream()?;
    let (mut buffers, mut live, mut peak) = (Vec::new(), 0, 0);
    for &step in &trace.steps {
        match step {
            Step::Allocate(bytes) => {
                // SAFETY: it is never read.
                let mut buffer = unsafe { stream.alloc::<u8>(bytes) }?;
                stream.memset_zeros(&mut buffer.slice_mut(..1))?;
                buffers.push(Some(buffer));
                live += bytes;
                peak = peak.max(live);
            }
            Step::Free(number) => live -= buffers[number].take().map_or(0, |buffer| buffer.len()),
        }
    }
    Ok(peak)
}

struct Usage {
    live: usize,
    reserved: usize,
    driver_allocations: u64,
}

/// Runs `program`, which returns its own count of the peak, with an empty cache.
fn measure(
    mode: AllocationMode,
    program: impl FnOnce(&HipContext) -> Result<usize>,
) -> Result<Usage> {
    let context = HipContext::new(0)?;
    context.set_allocation_mode(mode)?;
    context.trim()?;
    context.reset_peak_memory();
    let before = context.memory_stats();
    anyhow::ensure!(before.reserved_bytes == 0, "memory is in use: {before:?}");
    let live = program(&context)?;
    context.synchronize()?;
    let after = context.memory_stats();
    Ok(Usage {
        live,
        reserved: after.peak_reserved_bytes,
        driver_allocations: after.driver_allocations - before.driver_allocations,
    })
}

impl Usage {
    fn bound(&self) -> usize {
        self.live + self.live / 2 + 32 * MIB
    }

    fn share_of_bound(&self) -> f64 {
        self.reserved as f64 / self.bound() as f64
    }

    /// Prints it, and returns whether it is within the bound and at `most` that many times the peak.
    fn judge(&self, mode: AllocationMode, most: Option<f64>) -> bool {
        let most = (self.bound() as f64 / self.live as f64).min(most.unwrap_or(f64::INFINITY));
        let ratio = self.reserved as f64 / self.live as f64;
        println!(
            "  {:<8} {:>5} MiB for {:>4} live, in {:>4} calls: {ratio:.3} ×; at most {most:.3}: {}",
            format!("{mode:?}"),
            self.reserved / MIB,
            self.live / MIB,
            self.driver_allocations,
            if ratio <= most { "met" } else { "MISSED" },
        );
        ratio <= most
    }
}
