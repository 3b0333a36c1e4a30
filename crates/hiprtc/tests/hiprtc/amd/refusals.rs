//! Inputs on which AMD's compiler would exit, crash or misread.

use hiprtc::{Error, Source};

use super::TARGET;
use crate::refusals::{EMPTY, assert_invalid};
use crate::{Sandbox, assert_mentions, uncached};

#[testkit::needs(amd)]
#[test]
fn a_target_that_the_compiler_does_not_know() {
    for target in [
        "gfx9999",
        "gfx1100:xnack+",
        "gfx90a:novel+",
        "sm_90",
        "native",
    ] {
        for error in [
            uncached().compile(EMPTY, target).unwrap_err(),
            uncached().compile_bitcode(EMPTY, target).unwrap_err(),
        ] {
            assert!(matches!(error, Error::UnsupportedTarget { .. }), "{error}");
            assert_mentions(&error, target);
        }
    }
    assert!(matches!(
        hiprtc::compile(EMPTY, "gfx1100 -mllvm"),
        Err(Error::InvalidTarget(_))
    ));
}

#[testkit::needs(amd)]
#[test]
fn values_that_end_the_compiler() {
    for version in ["5", "4", "05", "0x5", "none"] {
        let options = uncached().option(format!("-mcode-object-version={version}"));
        assert_mentions(
            &options.compile(EMPTY, "gfx11-generic").unwrap_err(),
            "must be from 6",
        );
    }
    assert_invalid(
        uncached().option("--gpu-max-threads-per-block=0"),
        EMPTY,
        "from 1 to 1024",
    );
    assert_mentions(
        &uncached().compile(EMPTY, "gfx600").unwrap_err(),
        "older than any",
    );
}

#[testkit::needs(amd)]
#[test]
fn an_option_that_hiprtc_would_drop() {
    let error = uncached()
        .option("-ffp-contract=sometimes")
        .compile(EMPTY, TARGET)
        .unwrap_err();
    assert_mentions(&error, "unsupported argument 'sometimes'");
}

#[testkit::needs(amd)]
#[test]
fn errors_of_the_back_end_are_errors() {
    let source = r#"
        extern "C" __global__ void assembly() { asm volatile("no_such_instruction"); }
        extern "C" __global__ void greedy(int* x) { __shared__ volatile int big[100000]; big[*x] = 1; }"#;
    let error = uncached().compile(source, TARGET).unwrap_err();
    assert_mentions(&error, "invalid instruction");
    assert_mentions(&error, "exceeds limit");
}

#[testkit::needs(amd)]
#[test]
fn pragmas_that_ask_the_compiler_to_crash() {
    let pragmas = [
        "crash",
        "parser_crash",
        "llvm_fatal_error",
        "llvm_unreachable",
        "overflow_stack",
    ];
    let source = pragmas
        .map(|name| format!("#pragma clang __debug {name}\n"))
        .concat();
    let compiled = uncached().compile(source + EMPTY, TARGET).unwrap();
    assert_eq!(crate::object(&compiled).kernels().len(), 1);
}

#[testkit::needs(amd)]
#[test]
fn a_header_in_the_temporary_folder_never_stands_in_for_the_users() {
    testkit::isolated(&[], || {
        let sandbox = Sandbox::new();
        sandbox.write("project/n.h", "#define N 1");
        let text = format!("#include \"../../n.h\"\n{}", crate::REVEAL_N);
        let source = Source::from_file(sandbox.write("project/a/b/k.hip", text)).unwrap();
        sandbox.write("temporary/other.h", "");
        // SAFETY: no other thread of this process is doing anything.
        unsafe { std::env::set_var("TMPDIR", sandbox.path("temporary")) };
        assert_eq!(crate::n(&uncached().compile(&source, TARGET).unwrap()), 1);

        sandbox.write("temporary/n.h", "#define N 2");
        assert_invalid(uncached(), &source, "\"../../n.h\" is not valid");
    })
    .assert_success();
}

/// A limit on the size of files stands in for a full disk: either fails a write, and LLVM exits.
#[cfg(unix)]
#[testkit::needs(amd)]
#[test]
fn a_disk_with_no_room() {
    testkit::isolated(&[], || {
        let sandbox = Sandbox::new();
        sandbox.options().compile(EMPTY, TARGET).unwrap();
        let limit = libc::rlimit {
            rlim_cur: 100_000,
            rlim_max: 100_000,
        };
        // SAFETY: both calls only change settings of this process, which runs nothing else.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &limit), 0);
        }
        let error = uncached().compile(EMPTY, TARGET).unwrap_err();
        assert!(matches!(error, Error::Io { .. }), "{error}");
        assert_mentions(&error, "room for the compiler's temporary files");
        assert!(
            sandbox
                .options()
                .compile(EMPTY, TARGET)
                .unwrap()
                .is_cached()
        );
    })
    .assert_success();
}

#[cfg(unix)]
#[testkit::needs(amd)]
#[test]
fn the_folder_that_comgr_caches_in_is_the_one_that_is_tried() {
    testkit::isolated(&[("AMD_COMGR_CACHE", "1")], || {
        let home = tempfile::tempdir().unwrap();
        // SAFETY: no other thread of this process is doing anything.
        unsafe {
            std::env::remove_var("AMD_COMGR_CACHE_DIR");
            std::env::set_var("XDG_CACHE_HOME", home.path());
        }
        let options = hiprtc::CompileOptions::new().cache(None);
        options.compile("", "gfx1100").unwrap();
        let folder = rocm_scratch::compiler_cache().unwrap();
        assert_ne!(std::fs::read_dir(&folder).unwrap().count(), 0);

        let limit = libc::rlimit {
            rlim_cur: 1000,
            rlim_max: 1000,
        };
        // SAFETY: this changes only a setting of this process.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
        let error = rocm_scratch::check_compiler_cache().unwrap_err();
        assert_eq!(error.path, folder);
        // SAFETY: no other thread of this process is doing anything.
        unsafe { std::env::set_var("AMD_COMGR_CACHE", "0") };
        rocm_scratch::check_compiler_cache().unwrap();
    })
    .assert_success();
}
