//! A hit in the disk cache against a cold compilation, as a ratio within one run.

use std::error::Error;
use std::ffi::CString;
use std::process::ExitCode;
use std::time::{Duration, Instant, SystemTime};

use hiprtc::{Cache, CompileOptions, result};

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
            compile_raw(&source)?;
            again.measure(|| compile_raw(&source))?;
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
                "  {clock}: cold {}, raw hipRTC repeated {}, cache hit {}: {ratio:.0} times as fast",
                cold.1, again.1, hit.1
            );
            if ratio < TARGET_RATIO {
                exit = ExitCode::FAILURE;
            }
        }
    }
    Ok(exit)
}

/// What a caller of hipRTC itself does. A repeat is served by the compiler's own cache, if it has one.
fn compile_raw(source: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut options = vec![CString::new(format!("--offload-arch={TARGET}"))?];
    if let Some(folder) = hiprtc::sys::library()?.install().include_dir() {
        options.push(CString::new(format!("-I{}", folder.display()))?);
    }
    // SAFETY: the name is a plain file name, the target is known, and the program is live.
    unsafe {
        let program = result::create_program(&CString::new(source)?, c"raw.hip", &[])?;
        let code =
            result::compile_program(program, &options).and_then(|()| result::get_code(program));
        result::destroy_program(program)?;
        Ok(code?)
    }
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
