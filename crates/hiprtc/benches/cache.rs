//! A hit in the disk cache against a cold compilation, as a ratio within one run.

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant, SystemTime};

use hiprtc::{Cache, CompileOptions};

const TARGET: &str = "gfx1201";
const TARGET_RATIO: f64 = 20.0;
const ROUNDS: usize = 9;

const KERNELS: [(&str, &str); 2] = [
    (
        "saxpy",
        r#"extern "C" __global__ void saxpy(unsigned n, float a, const float* x, float* y) {
            unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) y[i] += a * x[i];
        }"#,
    ),
    (
        "fp16, bf16 and fp8 headers",
        r#"#include <hip/hip_fp16.h>
        #include <hip/hip_bf16.h>
        #include <hip/hip_fp8.h>
        extern "C" __global__ void widen(const __hip_fp8_e4m3* x, __hip_bfloat16 scale, __half* y) {
            y[threadIdx.x] = float(x[threadIdx.x]) * float(scale);
        }"#,
    ),
];

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let started = Instant::now();
    let version = hiprtc::sys::library()?.hip_version();
    println!(
        "Loading HIP {version}'s hipRTC, once a process: {:.1?}",
        started.elapsed()
    );

    let folder = tempfile::tempdir()?;
    let cached = CompileOptions::new().cache(Cache::new(folder.path()));
    let uncached = CompileOptions::new().cache(None);
    // Starting the compiler is not counted against a cold compilation.
    cached.compile("", TARGET)?;

    println!("Median (least to most) of {ROUNDS} rounds; the target is {TARGET_RATIO} times.");
    let mut exit = ExitCode::SUCCESS;
    for (name, kernel) in KERNELS {
        let [mut cold, mut again, mut hit] = [(); 3].map(|()| Times::default());
        for _ in 0..ROUNDS {
            // A source that the compiler's own cache has not seen either.
            let unique = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos();
            let source = format!("{kernel}\n__device__ int unique_{unique};");
            assert!(
                !cold
                    .measure(|| cached.compile(&source, TARGET))?
                    .is_cached()
            );
            again.measure(|| uncached.compile(&source, TARGET))?;
            assert!(hit.measure(|| cached.compile(&source, TARGET))?.is_cached());
        }
        println!("{name}");
        for (clock, cold, again, hit) in [
            ("elapsed", cold.elapsed, again.elapsed, hit.elapsed),
            ("CPU time", cold.cpu, again.cpu, hit.cpu),
        ] {
            let [Some(cold), Some(again), Some(hit)] = [cold, again, hit].map(summary) else {
                continue;
            };
            let ratio = cold.0.div_duration_f64(hit.0);
            println!(
                "  {clock}: cold {}, again with no cache of ours {}, cache hit {}: {ratio:.0} times as fast",
                cold.1, again.1, hit.1
            );
            if ratio < TARGET_RATIO {
                exit = ExitCode::FAILURE;
            }
        }
    }
    Ok(exit)
}

/// A busy machine stretches a long compilation more than a short hit, but not its CPU time.
#[derive(Default)]
struct Times {
    elapsed: Vec<Duration>,
    cpu: Vec<Duration>,
}

impl Times {
    fn measure<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let (started, cpu) = (Instant::now(), cpu_time());
        let value = work();
        self.cpu
            .extend(cpu.zip(cpu_time()).map(|(before, after)| after - before));
        self.elapsed.push(started.elapsed());
        value
    }
}

#[cfg(unix)]
fn cpu_time() -> Option<Duration> {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a live `timespec`.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

#[cfg(not(unix))]
fn cpu_time() -> Option<Duration> {
    None
}

/// The median, and its description.
fn summary(mut times: Vec<Duration>) -> Option<(Duration, String)> {
    times.sort();
    let (least, most) = (times.first()?, times.last()?);
    let median = times[times.len() / 2];
    Some((median, format!("{median:.1?} ({least:.1?} to {most:.1?})")))
}
