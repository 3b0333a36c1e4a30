//! A kernel from the disk cache, loaded onto the device, against a cold compilation alone.

use std::error::Error;
use std::ffi::{CStr, CString};
use std::process::ExitCode;
use std::ptr::null_mut;
use std::time::{Duration, Instant, SystemTime};

use hip_sys::{LoadError, hipDeviceProp_t, hipError_t, hipModule_t};
use hiprtc::{Cache, CompileOptions, Hsaco, Target, result};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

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

fn main() -> Result<ExitCode> {
    let started = Instant::now();
    let version = hiprtc::sys::library()?.hip_version();
    println!(
        "Loading HIP {version}'s hipRTC, once a process: {:.1?}",
        started.elapsed()
    );

    let target = &device_target()?;
    let folder = tempfile::tempdir()?;
    let cached = CompileOptions::new().cache(Cache::new(folder.path()));
    // Starting the compiler and the device is counted against neither side.
    unload(load(cached.compile(KERNELS[0].1, target)?.output())?)?;

    println!(
        "{target}; median (least to most) of {ROUNDS} rounds; the goal is {TARGET_RATIO} times."
    );
    let mut exit = ExitCode::SUCCESS;
    for (name, kernel) in KERNELS {
        let [mut cold, mut raw, mut again, mut hit, mut loaded] =
            [(); 5].map(|()| Times::default());
        for _ in 0..ROUNDS {
            // A source that the compiler's own cache has not seen either.
            let unique = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos();
            let source = format!("{kernel}\n__device__ int unique_{unique};");
            let compile = || cached.compile(&source, target);
            assert!(!cold.measure(compile)?.is_cached());
            raw.measure(|| compile_raw(&source, target))?;
            again.measure(|| compile_raw(&source, target))?;
            assert!(hit.measure(compile)?.is_cached());
            unload(loaded.measure(|| load(compile()?.output()))?)?;
        }
        let all = [cold, raw, again, hit, loaded];
        for (clock, summaries) in [
            (
                "elapsed",
                all.each_ref().map(|times| summary(&times.elapsed)),
            ),
            ("CPU time", all.each_ref().map(|times| summary(&times.cpu))),
        ] {
            let [Some(cold), Some(raw), Some(again), Some(hit), Some(loaded)] = summaries else {
                continue;
            };
            let ratio = cold.0.div_duration_f64(loaded.0);
            println!("{name}, {clock}: {ratio:.0} times as fast");
            println!("  cold compilation      {}", cold.1);
            let overhead = cold.0.div_duration_f64(raw.0);
            println!(
                "  raw hipRTC, cold      {}; ours ÷ this is {overhead:.2}",
                raw.1
            );
            println!("  raw hipRTC, repeated  {}", again.1);
            println!("  cache hit             {}", hit.1);
            println!("  cache hit and load    {}", loaded.1);
            if ratio < TARGET_RATIO {
                exit = ExitCode::FAILURE;
            }
        }
    }
    Ok(exit)
}

fn check(status: std::result::Result<hipError_t, LoadError>) -> Result<()> {
    match status? {
        hipError_t::hipSuccess => Ok(()),
        code => Err(format!("HIP failed with {code:?}").into()),
    }
}

fn device_target() -> Result<Target> {
    let mut properties = hipDeviceProp_t::default();
    // SAFETY: HIP fills the struct, whose name field is a C string.
    let name = unsafe {
        check(hip_sys::hipGetDevicePropertiesR0600(&mut properties, 0))?;
        CStr::from_ptr(properties.gcnArchName.as_ptr())
    };
    Ok(name.to_str()?.parse()?)
}

/// A loaded module, and the image that HIP keeps pointing to.
struct Module {
    raw: hipModule_t,
    _image: Hsaco,
}

/// Goes as far as a function that could be launched.
fn load(hsaco: &Hsaco) -> Result<Module> {
    let object = &hsaco.code_objects()[0];
    let name = CString::new(object.kernels()[0].name())?;
    let mut raw = null_mut();
    // SAFETY: the image is whole and outlives the module, and the name is a C string.
    unsafe {
        check(hip_sys::hipModuleLoadData(
            &mut raw,
            object.as_bytes().as_ptr().cast(),
        ))?;
        check(hip_sys::hipModuleGetFunction(
            &mut null_mut(),
            raw,
            name.as_ptr(),
        ))?;
    }
    Ok(Module {
        raw,
        _image: hsaco.clone(),
    })
}

fn unload(module: Module) -> Result<()> {
    // SAFETY: the module is live, and nothing has been launched from it.
    check(unsafe { hip_sys::hipModuleUnload(module.raw) })
}

/// What a caller of hipRTC itself does. A repeat is served by the compiler's own cache, if it has one.
fn compile_raw(source: &str, target: &Target) -> Result<Vec<u8>> {
    let mut options = vec![CString::new(format!("--offload-arch={target}"))?];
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
fn summary(times: &[Duration]) -> Option<(Duration, String)> {
    let mut times = times.to_vec();
    times.sort();
    let (least, most) = (times.first()?, times.last()?);
    let median = times[times.len() / 2];
    Some((median, format!("{median:.1?} ({least:.1?} to {most:.1?})")))
}
