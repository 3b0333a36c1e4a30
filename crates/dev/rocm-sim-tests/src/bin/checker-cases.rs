//! Runs kernels with a classic mistake, and their right counterparts, for a checker to watch.
//!
//! Usage: `checker-cases NAME...`, or with no name to list the cases. It uses HIP's C interface, as the `hip`
//! crate would order the streams.

use std::ffi::{CString, c_void};
use std::process::ExitCode;
use std::ptr::null_mut;
use std::time::Duration;
use std::{env, thread};

use hip_sys::{hipError_t, hipMemcpyKind, hipStream_t};
use hiprtc::{CompileOptions, Source};
use rocm_sim_tests::cases::{self, FILES, HEADER};

const THREADS: u32 = 256;
const BLOCKS: u32 = 4;
const BYTES: usize = 4 * (THREADS * BLOCKS) as usize;
const DYNAMIC_SHARED_BYTES: u32 = 4 * THREADS;

/// Calls HIP, and returns its error.
macro_rules! hip {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: the host's memory outlives the calls, and a kernel can only harm the device's.
        match unsafe { hip_sys::$function($($argument),*) }.map_err(|error| error.to_string())? {
            hipError_t::hipSuccess => {}
            status => return Err(format!("{}: {status:?}", stringify!($function))),
        }
    };
}

/// Calls a function of HIP whose first argument is its result.
macro_rules! get {
    ($function:ident($($argument:expr),*)) => {{
        let mut result = Default::default();
        hip!($function(&mut result $(, $argument)*));
        result
    }};
}

/// What the host does before a case, on a stream of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Plan {
    Nothing,
    Kernel,
    KernelAndEvent,
    KernelAndSignal,
    Copy,
    CopyAndWait,
}

impl Plan {
    fn of(case: &str) -> Self {
        match case {
            "second_stream_wrong" => Self::Kernel,
            "second_stream_right" => Self::KernelAndEvent,
            "ignored_signal_wrong" | "ignored_signal_right" => Self::KernelAndSignal,
            "copy_beside_wrong" => Self::Copy,
            "copy_beside_right" => Self::CopyAndWait,
            _ => Self::Nothing,
        }
    }
}

fn main() -> ExitCode {
    let names = Vec::from_iter(env::args().skip(1));
    if names.is_empty() {
        cases::all().for_each(|case| println!("{}", case.name));
    } else if let Err(error) = run_all(&names) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run_all(names: &[String]) -> Result<(), String> {
    let properties: hip_sys::hipDeviceProp_t = get!(hipGetDeviceProperties(0));
    let target = properties.gcnArchName.iter().take_while(|&&byte| byte != 0);
    let target = String::from_iter(target.map(|&byte| char::from(byte as u8)));
    let options = FILES
        .iter()
        .fold(CompileOptions::new(), |options, &(name, text)| {
            options.header(name, text)
        });
    let includes = String::from_iter(FILES.map(|(name, _)| format!("#include \"{name}\"\n")));
    let compiled = options
        .header("case.h", HEADER)
        .compile(Source::new(includes), &target);
    let compiled = compiled.map_err(|error| error.to_string())?;
    let module = get!(hipModuleLoadData(
        compiled.output().as_bytes().as_ptr().cast()
    ));
    let streams = [get!(hipStreamCreate()), get!(hipStreamCreate())];
    for name in names {
        eprintln!("case {name}");
        run(module, name, streams)?;
    }
    Ok(())
}

fn run(
    module: hip_sys::hipModule_t,
    name: &str,
    [stream, other]: [hipStream_t; 2],
) -> Result<(), String> {
    let buffers: [*mut c_void; 4] = [
        get!(hipMalloc(BYTES)),
        get!(hipMalloc(BYTES)),
        get!(hipMalloc(BYTES)),
        get!(hipMalloc(BYTES)),
    ];
    let [input, _, zeros, _] = buffers;
    let indices = Vec::from_iter(0..THREADS * BLOCKS);
    hip!(hipMemcpy(
        input,
        indices.as_ptr().cast(),
        BYTES,
        hipMemcpyKind::hipMemcpyHostToDevice
    ));
    hip!(hipMemsetAsync(zeros, 0, BYTES, stream));
    hip!(hipDeviceSynchronize());

    let (gap, one) = ((zeros as i64 - input as i64) / 4, 1_i32);
    let launch = |name: &str, stream| {
        let name = CString::new(name).map_err(|error| error.to_string())?;
        let function = get!(hipModuleGetFunction(module, name.as_ptr()));
        let mut arguments = Vec::from_iter(
            buffers
                .iter()
                .map(|buffer| (&raw const *buffer).cast_mut().cast()),
        );
        arguments.extend([
            (&raw const gap).cast_mut().cast::<c_void>(),
            (&raw const one).cast_mut().cast(),
        ]);
        let arguments = arguments.as_mut_ptr();
        hip!(hipModuleLaunchKernel(
            function,
            BLOCKS,
            1,
            1,
            THREADS,
            1,
            1,
            DYNAMIC_SHARED_BYTES,
            stream,
            arguments,
            null_mut()
        ));
        Ok(())
    };
    let plan = Plan::of(name);
    match plan {
        Plan::Nothing => {}
        Plan::Kernel | Plan::KernelAndEvent => launch("produce", other)?,
        Plan::KernelAndSignal => {
            for kernel in ["produce", "set_signal", "read_beside_signal"] {
                launch(kernel, other)?;
            }
            // To ask HIP whether they have ended would order the streams.
            thread::sleep(Duration::from_millis(100));
        }
        Plan::Copy | Plan::CopyAndWait => hip!(hipMemcpyAsync(
            zeros,
            input,
            BYTES,
            hipMemcpyKind::hipMemcpyDeviceToDevice,
            other
        )),
    }
    if plan == Plan::KernelAndEvent {
        let event = get!(hipEventCreate());
        hip!(hipEventRecord(event, other));
        hip!(hipStreamWaitEvent(stream, event, 0));
    } else if plan == Plan::CopyAndWait {
        hip!(hipStreamSynchronize(other));
    }
    launch(name, stream)?;
    hip!(hipDeviceSynchronize());
    for buffer in buffers {
        hip!(hipFree(buffer));
    }
    Ok(())
}
