//! The habits of hipRTC that this crate is built around.

use std::env;
use std::ffi::CStr;
use std::path::Path;

use hiprtc::sys::{self, hiprtcProgram, hiprtcResult};
use hiprtc::{Error, result};

use super::TARGET;
use crate::refusals::EMPTY;
use crate::{REVEAL_N, assert_mentions, n, uncached};

const ARCH: &CStr = c"--offload-arch=gfx1100";

fn is_hip_6() -> bool {
    sys::library().unwrap().hip_version().major() < 7
}

/// Gives `body` a live program.
fn with_program<T>(source: &CStr, body: impl FnOnce(hiprtcProgram) -> T) -> T {
    // SAFETY: the name is a plain file name.
    let program = unsafe { result::create_program(source, c"raw.hip", &[]) }.unwrap();
    let value = body(program);
    // SAFETY: this is the program's last use.
    unsafe { result::destroy_program(program) }.unwrap();
    value
}

/// The log of a raw compilation, as an error if it failed.
fn compile_raw(source: &CStr, options: &[&CStr]) -> Result<String, String> {
    // SAFETY: the program is live, and the options name a known target or none.
    with_program(source, |program| unsafe {
        let status = result::compile_program(program, options);
        let log = result::get_program_log(program).unwrap();
        if status.is_ok() { Ok(log) } else { Err(log) }
    })
}

#[testkit::needs(amd)]
#[test]
fn the_log_has_no_terminating_nul() {
    // SAFETY: the program is live, and the buffer is longer than the log.
    with_program(c"#error stop", |program| unsafe {
        result::compile_program(program, &[ARCH]).unwrap_err();
        let mut len = 0;
        sys::hiprtcGetProgramLogSize(program, &mut len).unwrap();
        let mut buffer = vec![b'?'; len + 1];
        sys::hiprtcGetProgramLog(program, buffer.as_mut_ptr().cast()).unwrap();
        assert!(len > 0 && !buffer.contains(&0));
        assert_eq!(
            result::get_program_log(program).unwrap().as_bytes(),
            &buffer[..len]
        );
    });
}

#[testkit::needs(amd)]
#[test]
fn with_no_device_it_needs_the_target_and_does_not_say_so() {
    let no_device = [("ROCM_SIM_DEVICES", "0"), ("HIP_VISIBLE_DEVICES", "-1")];
    testkit::isolated(&no_device, || {
        assert_eq!(compile_raw(c"int x;", &[]), Err(String::new()));

        let bitcode = uncached().compile_bitcode(EMPTY, TARGET).unwrap();
        uncached().link([bitcode.output()]).unwrap();
    })
    .assert_success();
}

#[testkit::needs(amd)]
#[test]
fn it_does_not_find_rocms_headers_by_itself() {
    for name in ["hip/hip_fp16.h", "hip/hip_runtime.h"] {
        let source = format!(
            "#if __has_include(<{name}>)\n#define N 2\n#else\n#define N 1\n#endif\n{REVEAL_N}"
        );
        let is_found = |enabled| {
            n(&uncached()
                .default_includes(enabled)
                .compile(&source, TARGET)
                .unwrap())
                == 2
        };
        // The exceptions are a distribution's own packages, and `ROCM_PATH` before HIP 7.
        let is_exception = Path::new("/usr/include").join(name).exists()
            || (is_hip_6() && env::var_os("ROCM_PATH").is_some());
        assert_eq!(is_found(false), is_exception);
        assert!(is_found(true));
    }
}

#[testkit::needs(amd)]
#[test]
fn clangs_headers_are_found_without_llvm_path() {
    testkit::isolated(&[], || {
        // SAFETY: no other thread of this process is doing anything.
        unsafe { env::remove_var("LLVM_PATH") };
        let source = format!("#include <stddef.h>\n#define N sizeof(ptrdiff_t)\n{REVEAL_N}");
        assert_eq!(n(&uncached().compile(source, TARGET).unwrap()), 8);
    })
    .assert_success();
}

#[testkit::needs(amd)]
#[test]
fn a_lowered_name_exists_only_after_compiling_and_for_the_same_spelling() {
    let source = c"template <typename, int> __global__ void k() {}";
    // SAFETY: the program is live, and no expression is empty.
    let copied = with_program(source, |program| unsafe {
        let is_refused = |spelling| {
            matches!(
                result::get_lowered_name(program, spelling),
                Err(Error::Call {
                    status: hiprtcResult::HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID,
                    ..
                })
            )
        };
        result::add_name_expression(program, c"k<int, 1>").unwrap();
        assert!(is_refused(c"k<int, 1>"));
        result::compile_program(program, &[ARCH]).unwrap();
        assert!(is_refused(c"k<signed, 1>"));
        result::get_lowered_name(program, c"k<int, 1>").unwrap()
    });
    assert_eq!(&*copied, c"_Z1kIiLi1EEvv");
}

#[testkit::needs(amd)]
#[test]
fn hip_7_drops_the_sized_integers_and_the_constant_warp_size() {
    for source in ["__device__ uint64_t x;", "__device__ char lanes[warpSize];"] {
        let compiled = uncached().compile(source, TARGET);
        assert_eq!(compiled.is_ok(), is_hip_6(), "{source}: {compiled:?}");
    }
}

#[testkit::needs(amd)]
#[test]
fn an_unknown_llvm_flag_ends_the_process() {
    let outcome = testkit::isolated(&[], || {
        let refused = uncached().option("-mllvm=-bogus").compile(EMPTY, TARGET);
        assert_mentions(&refused.unwrap_err(), "raw_option");
        println!("refused");
        // SAFETY: the process is there to be ended. It must not hang, waiting for its own compiler.
        let _ = unsafe { uncached().raw_option("-mllvm=-bogus") }.compile(EMPTY, TARGET);
    });
    assert_eq!(
        outcome.assert_stdout("refused").status.code(),
        Some(1),
        "{outcome}"
    );
}

#[testkit::needs(amd)]
#[test]
fn the_compiler_has_a_cache_of_its_own_which_never_hides_a_change() {
    testkit::isolated(&[("AMD_COMGR_CACHE", "1")], || {
        let sandbox = crate::Sandbox::new();
        let folder = sandbox.path("comgr");
        // SAFETY: no other thread of this process is doing anything.
        unsafe { env::set_var("AMD_COMGR_CACHE_DIR", &folder) };
        let [first, second] = [(); 2].map(|()| {
            compile_raw(c"__global__ void k() {}", &[ARCH]).unwrap();
            std::fs::read_dir(&folder).unwrap().count()
        });
        assert!(
            first > 0 && second == first,
            "{first} entries, then {second}"
        );

        let options = uncached().include_path(sandbox.path(""));
        let counts = [1, 2, 1].map(|value| {
            let header = sandbox.write("n.h", format!("#define N {value}"));
            let compiled = options
                .compile(format!("#include <n.h>\n{REVEAL_N}"), TARGET)
                .unwrap();
            assert_eq!(n(&compiled), value);
            assert!(compiled.dependencies().contains(&header));
            std::fs::read_dir(&folder).unwrap().count()
        });
        assert_eq!(counts[2], counts[1], "the third should have added nothing");
    })
    .assert_success();
}
