//! What the checker costs: a kernel's CPU time, and the memory of its process, with all checks against none.
//!
//! Each kernel and setting gets a process. `SIM_BASELINE` may name a folder that `cargo xtask runner` wrote at another
//! commit, whose time is then compared with ours under no check.

use std::error::Error;
use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, thread};

use hip::{HipContext, LaunchConfig};
use hiprtc::CompileOptions;
use rocm_sim_tests::cpu_time;

/// Each kernel, with the side of its square matrices.
const KERNELS: [(&str, usize); 7] = [
    ("saxpy", 2048),
    ("reduce", 2048),
    ("math", 2048),
    ("transpose", 2048),
    ("scatter", 2048),
    ("sgemm", 512),
    ("matrix", 1024),
];
const ROUNDS: usize = 5;
/// The contenders take turns this often, as a shared core's speed changes for seconds at a time.
const PASSES: usize = 7;
/// The most that all checks may multiply time and memory by.
const TARGET: f64 = 4.0;
/// Set in a child, to the kernel that it measures.
const KERNEL: &str = "CHECKER_BENCH_KERNEL";
const SEARCH_PATH: &str = "ROCM_SIM_LIBRARY_PATH";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Debug, Clone, Copy)]
struct Cost {
    seconds: f64,
    /// The growth of resident memory, over the size of the buffers.
    memory: f64,
}

fn main() -> Result<ExitCode> {
    if let Some((kernel, side)) = KERNELS
        .into_iter()
        .find(|(name, _)| env::var(KERNEL).as_deref() == Ok(name))
    {
        let Cost { seconds, memory } = measure(kernel, side)?;
        println!("{seconds} {memory}");
        return Ok(ExitCode::SUCCESS);
    }
    println!(
        "With all checks: CPU time against none, the best of {PASSES} × {ROUNDS}, and memory against the buffers (target {TARGET})"
    );
    let mut has_missed = false;
    for processor in ["gfx1201", "gfx942"] {
        for (kernel, _) in KERNELS {
            let mut settings = vec![("none", None), ("all", None)];
            settings.extend(env::var_os("SIM_BASELINE").map(|folder| ("none", Some(folder))));
            let costs = best_costs(kernel, processor, &settings)?;
            let (plain, checked) = (costs[0], costs[1]);
            let time = checked.seconds / plain.seconds;
            // What HIP and the decoded kernel take is the same in both.
            let memory = 1.0 + checked.memory - plain.memory;
            print!("  {processor:<8}{kernel:<10} time {time:.2} ×  memory {memory:.2} ×");
            if let Some(baseline) = costs.get(2) {
                print!(
                    "  none {:.2} × the baseline",
                    plain.seconds / baseline.seconds
                );
            }
            let is_missed = time.max(memory) > TARGET;
            println!("{}", if is_missed { "  MISSED" } else { "" });
            has_missed |= is_missed;
        }
    }
    Ok(ExitCode::from(u8::from(has_missed)))
}

/// For each check and simulator's folder in `settings`, the least time and the most memory.
fn best_costs(
    kernel: &str,
    processor: &str,
    settings: &[(&str, Option<OsString>)],
) -> Result<Vec<Cost>> {
    let none_yet = Cost {
        seconds: f64::INFINITY,
        memory: 0.0,
    };
    let mut costs = vec![none_yet; settings.len()];
    for _ in 0..PASSES {
        for ((check, folder), best) in settings.iter().zip(&mut costs) {
            let cost = in_child(kernel, processor, check, folder.clone())?;
            best.seconds = best.seconds.min(cost.seconds);
            best.memory = best.memory.max(cost.memory);
        }
    }
    Ok(costs)
}

/// The cost in a new process, on the simulator in `folder` or else on ours.
fn in_child(kernel: &str, processor: &str, check: &str, folder: Option<OsString>) -> Result<Cost> {
    let mut child = testkit::command(testkit::current_exe());
    child.envs([
        (KERNEL, kernel),
        ("ROCM_SIM_ARCH", processor),
        ("ROCM_SIM_CHECK", check),
        ("ROCM_RS_NO_CACHE", "1"),
    ]);
    if let Some(mut path) = folder {
        path.push(":");
        path.push(env::var_os(SEARCH_PATH).unwrap_or_default());
        child.env(SEARCH_PATH, path);
    }
    let outcome = testkit::run(&mut child);
    let (seconds, memory) = outcome
        .assert_success()
        .stdout
        .trim()
        .split_once(' ')
        .ok_or("the child printed no cost")?;
    Ok(Cost {
        seconds: seconds.parse()?,
        memory: memory.parse()?,
    })
}

fn measure(kernel: &str, side: usize) -> Result<Cost> {
    let context = HipContext::new(0)?;
    let lanes = if context.target().processor().starts_with("gfx9") {
        64
    } else {
        32
    };
    let options = CompileOptions::new()
        .define("SIDE", side)
        .define("LANES", lanes);
    let compiled = options.compile(include_str!("kernels.hip"), context.target())?;
    let function = context
        .load_module(compiled.output())?
        .load_function(kernel)?;
    let stream = context.new_stream()?;
    let values = Vec::from_iter((0..side * side).map(|i| (i % 1013) as f32 / 300.0 - 1.5));
    // The first copy sets up HIP's and our staging memory.
    drop(stream.clone_htod(&values)?);
    context.synchronize()?;

    let before = resident_bytes()?;
    let (a, b, mut c) = (
        stream.clone_htod(&values)?,
        stream.clone_htod(&values)?,
        stream.clone_htod(&values)?,
    );
    context.synchronize()?;
    let config = LaunchConfig {
        grid_dim: ((side * side / 256) as u32, 1, 1),
        block_dim: (256, 1, 1),
        shared_mem_bytes: 0,
    };
    let mut best = Duration::MAX;
    for _ in 0..ROUNDS {
        let start = cpu_time();
        let mut launch = stream.launch_builder(&function);
        launch.arg(&a).arg(&b).arg(&mut c);
        // SAFETY: no kernel goes beyond `SIDE × SIDE` elements, which each buffer has.
        unsafe { launch.launch(config) }?;
        // HIP would spin for part of its wait.
        while !stream.is_idle()? {
            thread::sleep(Duration::from_millis(5));
        }
        best = best.min(cpu_time() - start);
    }
    Ok(Cost {
        seconds: best.as_secs_f64(),
        memory: (resident_bytes()? - before) / (3 * size_of_val(&*values)) as f64,
    })
}

fn resident_bytes() -> Result<f64> {
    let pages = fs::read_to_string("/proc/self/statm")?;
    Ok(4096.0
        * pages
            .split(' ')
            .nth(1)
            .ok_or("statm is cut short")?
            .parse::<f64>()?)
}
