//! Takes the steps that its arguments name, and prints a paragraph on each.
//!
//! It is for stand-in libraries, whose functions ignore their arguments and return a number.

use std::ptr::{null, null_mut};

use hip_sys::{Library, LoadError};

fn main() {
    for step in std::env::args().skip(1) {
        match take(&step) {
            Ok(outcome) => println!("{outcome}\n"),
            Err(error) => println!("{:?}: {error}\n", error.kind()),
        }
    }
}

fn take(step: &str) -> Result<String, LoadError> {
    match step {
        "hip" => hip_sys::library().map(describe),
        "hiprtc" => hiprtc_sys::library().map(describe),
        "rocfft" => rocfft_sys::library().map(describe),
        "has-hip" => {
            let maps = std::fs::read_to_string("/proc/self/maps").expect("this is Linux");
            Ok(maps.contains("libamdhip64").to_string())
        }
        "load-while-compiling" => {
            let compiler = std::thread::spawn(|| call("hipStreamCreate"));
            while call("hipDeviceSynchronize")? == 0 && !compiler.is_finished() {
                std::thread::yield_now();
            }
            call("rocfft_cleanup").map(|overlapped| (overlapped != 0).to_string())
        }
        "leave-folder" => Ok(format!("{:?}", std::env::set_current_dir("/"))),
        "exit-while-loading" => {
            // Resolving would wait for the load.
            call("hipGetLastError")?;
            let loader = std::thread::spawn(rocfft_sys::library);
            while call("hipGetLastError")? == 0 && !loader.is_finished() {
                std::thread::yield_now();
            }
            Ok(loader.is_finished().to_string())
        }
        function => call(function).map(|number| number.to_string()),
    }
}

fn describe(library: &Library) -> String {
    let (path, origin) = (library.path().display(), library.install().origin());
    format!("{path} {} {origin:?}", library.hip_version())
}

fn call(function: &str) -> Result<u32, LoadError> {
    let (node, graph, context) = (null_mut(), null_mut(), null_mut());
    // SAFETY: a stand-in reads no argument.
    Ok(unsafe {
        match function {
            "hipInit" => hip_sys::hipInit(0)?.0,
            "hipDeviceSynchronize" => hip_sys::hipDeviceSynchronize()?.0,
            "hipGetLastError" => hip_sys::hipGetLastError()?.0,
            "hipStreamCreate" => hip_sys::hipStreamCreate(null_mut())?.0,
            "hipStreamGetId" => hip_sys::hipStreamGetId(null_mut(), null_mut())?.0,
            "memset-6.4" => {
                hip_sys::hipDrvGraphExecMemsetNodeSetParams_v6_4(graph, node, null(), context)?.0
            }
            "memset-7.2" => {
                hip_sys::hipDrvGraphExecMemsetNodeSetParams_v7_2(graph, node, null(), context)?.0
            }
            "hiprtcVersion" => hiprtc_sys::hiprtcVersion(null_mut(), null_mut())?.0,
            "push" => roctx_sys::profiler::roctxRangePushA(null())?.cast_unsigned(),
            "rocfft_cleanup" => rocfft_sys::rocfft_cleanup()?.0,
            "rocfft_setup" => rocfft_sys::rocfft_setup()?.0,
            _ => panic!("there is no step `{function}`"),
        }
    })
}
