//! The CPU time that the simulator takes for a product of two `f16` matrices of 1024 × 1024.
//!
//! Each processor gets a process. `SIM_BASELINE` may name a folder that `cargo xtask runner` wrote
//! at another commit, whose simulator is then measured too, as gfx1201.

use std::env;
use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use half::f16;
use hip::HipContext;
use hip::matrix::{Matrix, MatrixLayout};
use hipblaslt::HipBlasLT;
use rocblas::RocBlas;

const SIDE: usize = 1024;
const ROUNDS: usize = 5;
/// The contenders take turns this often, as a shared core's speed changes for seconds at a time.
const PASSES: usize = 7;
/// Set in a child, to the library that it measures.
const LIBRARY: &str = "SIM_BENCH_LIBRARY";
const SEARCH_PATH: &str = "ROCM_SIM_LIBRARY_PATH";

/// Each library, with the processors for which Debian's build has kernels.
const CASES: [(&str, &[&str]); 2] = [
    ("hipblaslt", &["gfx1201", "gfx1100", "gfx90a"]),
    ("rocblas", &["gfx1201", "gfx1100", "gfx90a", "gfx942"]),
];

fn main() -> Result<()> {
    if let Ok(library) = env::var(LIBRARY) {
        println!("{}", measure(&library)?.as_secs_f64());
        return Ok(());
    }
    println!(
        "An f16 product of {SIDE}³: milliseconds of user CPU time, the best of {PASSES} × {ROUNDS}"
    );
    let folder = env::var_os("SIM_BASELINE");
    for (library, processors) in CASES {
        let (mut baseline, mut times) = (f64::INFINITY, vec![f64::INFINITY; processors.len()]);
        for _ in 0..PASSES {
            if folder.is_some() {
                baseline = baseline.min(in_child(library, "gfx1201", folder.clone())?);
            }
            for (processor, best) in processors.iter().zip(&mut times) {
                *best = best.min(in_child(library, processor, None)?);
            }
        }
        let baseline = folder.as_ref().map(|_| baseline);
        if let Some(seconds) = baseline {
            println!("  {library:<10}baseline{:7.0}", seconds * 1e3);
        }
        for (processor, seconds) in processors.iter().zip(times) {
            let ratio = baseline.map(|baseline| format!("  {:.2} ×", seconds / baseline));
            let ratio = ratio.unwrap_or_default();
            println!("  {library:<10}{processor:<8}{:7.0}{ratio}", seconds * 1e3);
        }
    }
    Ok(())
}

/// The seconds that a product takes in a new process, on the simulator in `folder` or else on ours.
fn in_child(library: &str, processor: &str, folder: Option<OsString>) -> Result<f64> {
    let runner = env::var_os("ROCM_SIM_RUNNER").context("this needs the simulator: add --sim")?;
    let mut child = Command::new(runner);
    child.args(env::args_os().take(1));
    child.env(LIBRARY, library).env("ROCM_SIM_ARCH", processor);
    if let Some(mut path) = folder {
        path.push(":");
        path.push(env::var_os(SEARCH_PATH).unwrap_or_default());
        child.env(SEARCH_PATH, path);
    }
    let output = child.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{library} as {processor}: {errors}"
    );
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

fn measure(library: &str) -> Result<Duration> {
    let stream = HipContext::new(0)?.new_stream()?;
    let layout = MatrixLayout::row_major(SIDE, SIDE);
    let number = |index: usize| (index * 7 % 11 % 3) as f32 - 1.0;
    let values = Vec::from_iter((0..SIDE * SIDE).map(|index| f16::from_f32(number(index))));
    let a = Matrix::from_host(&stream, layout, &values)?;
    let b = Matrix::from_host(&stream, layout, &values)?;
    let mut c = Matrix::<f16>::zeros(&stream, layout)?;

    let best_of = |multiply: &mut dyn FnMut() -> Result<()>| {
        let mut best = Duration::MAX;
        // The first round also loads and decodes the kernel.
        for _ in 0..=ROUNDS {
            let start = user_time();
            multiply()?;
            // HIP would spin for part of its wait.
            while !stream.is_idle()? {
                std::thread::sleep(Duration::from_millis(5));
            }
            best = best.min(user_time() - start);
        }
        anyhow::Ok(best)
    };
    let best = if library == "rocblas" {
        let blas = RocBlas::new(stream.clone())?.allow_flushing_subnormals();
        best_of(&mut || Ok(blas.matmul_views(1.0, &a, &b, 0.0, &mut c)?))?
    } else {
        let lt = HipBlasLT::new(stream.clone())?.allow_flushing_subnormals();
        best_of(&mut || Ok(lt.matmul_views(1.0, &a, &b, 0.0, &mut c)?))?
    };

    for (index, actual) in c.to_host()?.into_iter().enumerate().step_by(1021) {
        let term = |k| number(index / SIDE * SIDE + k) * number(k * SIDE + index % SIDE);
        let expected: f32 = (0..SIDE).map(term).sum();
        ensure!(actual.to_f32() == expected, "element {index} is wrong");
    }
    Ok(best)
}

/// That of all threads.
fn user_time() -> Duration {
    // SAFETY: zeros are a valid `rusage`, which outlives the call.
    let time = unsafe {
        let mut usage = std::mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_SELF, &mut usage), 0);
        usage.ru_utime
    };
    Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)
}
