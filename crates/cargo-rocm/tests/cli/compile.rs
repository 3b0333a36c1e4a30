use hip::{HipContext, Hsaco, LaunchConfig};
use serde_json::json;

use crate::{Expect, KERNELS, NO_DEVICE, Sandbox, code_when_bare, named};

fn with_kernels() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("src/kernels.hip", KERNELS);
    sandbox
}

#[test]
fn its_bundle_runs_on_the_device() {
    let sandbox = with_kernels();
    let line = "compile src/kernels.hip -t native,gfx908 -D FACTOR=7 -n ops::scale<int>";
    sandbox
        .run(line)
        .assert_success()
        .assert_stderr("Wrote kernels.hsaco: 2 kernels for");

    let hsaco = Hsaco::from_binary(sandbox.read("kernels.hsaco")).unwrap();
    assert!(hsaco.targets().any(|target| target.as_str() == "gfx908"));
    let context = HipContext::new(0).unwrap();
    let stream = context.new_stream().unwrap();
    let scale = context
        .load_module(hsaco)
        .unwrap()
        .load_function("ops::scale<int>")
        .unwrap();
    let mut x = stream.clone_htod(&[3, -5, 11]).unwrap();
    let config = LaunchConfig {
        grid_dim: (1, 1, 1),
        block_dim: (3, 1, 1),
        shared_mem_bytes: 0,
    };
    let mut launch = stream.launch_builder(&scale);
    launch.arg(&mut x);
    // SAFETY: each of three threads touches one of three elements.
    unsafe { launch.launch(config) }.unwrap();
    assert_eq!(stream.clone_dtoh(&x).unwrap(), [21, -35, 77]);
}

#[test]
fn only_native_needs_a_device() {
    let sandbox = with_kernels();
    let run = |line| testkit::run(sandbox.command(line).envs([NO_DEVICE]));
    run("compile src/kernels.hip -t native")
        .assert_code(4)
        .assert_stderr("`native`: HIP found no GPU")
        .assert_stderr("remedy: run `cargo rocm doctor`");
    run("compile src/kernels.hip -t gfx942 -t gfx942 -o one.co").assert_success();
    assert!(sandbox.read("one.co").starts_with(b"\x7fELF"));
}

#[test]
fn without_rocm_it_exits_with_3() {
    let sandbox = with_kernels();
    sandbox
        .run_bare("compile src/kernels.hip -t gfx942")
        .assert_code(code_when_bare());
}

#[test]
fn options_reach_the_compiler() {
    let sandbox = Sandbox::new();
    sandbox.write("headers/size.h", "#define SIZE 3");
    sandbox.write(
        "a.hip",
        r#"#include <size.h>
        static_assert(FLAG == 1 && SIZE == 3 && __cplusplus == 202002L);
        #if !defined(__FAST_MATH__) || !defined(__OPTIMIZE_SIZE__)
        #error
        #endif
        #warning take care
        extern "C" __global__ void nothing() {}"#,
    );
    let line = "compile a.hip -t gfx1100 -DFLAG -Iheaders -Os --std c++20 --fast-math -g --json -- -mwavefrontsize64";
    let outcome = sandbox.run(line);
    let summary = outcome
        .assert_success()
        .assert_stderr("warning: take care")
        .json();

    assert_eq!(
        named(&summary["code_objects"][0]["kernels"], "nothing")["wave_size"],
        64
    );
    assert_eq!(summary["size"], sandbox.read("a.hsaco").len());
    assert!(summary["log"].as_str().unwrap().contains("take care"));
    assert!(
        summary["dependencies"]
            .to_string()
            .contains("headers/size.h")
    );
    assert!(
        sandbox
            .read("a.hsaco")
            .windows(11)
            .any(|name| name == b".debug_info")
    );
    assert!(
        !sandbox.path("cache").exists(),
        "a raw option turns the cache off"
    );
}

#[test]
fn the_cache_serves_unless_it_is_refused() {
    let sandbox = with_kernels();
    let cached = ["", "", "--no-cache"].map(|option| {
        let outcome = sandbox.run(&format!(
            "compile src/kernels.hip -t gfx1201 --json {option}"
        ));
        outcome.assert_success().json()["cached"].clone()
    });
    assert_eq!(json!(cached), json!([false, true, false]));
}

#[test]
fn a_failure_names_its_cause_and_loses_nothing() {
    let sandbox = Sandbox::new();
    let source = "#include \"a.h\"";
    sandbox.write("a.hip", source);
    sandbox.write("a.h", "// nothing");
    sandbox.write("broken.hip", "\nint x = ;");
    sandbox.write("binary.hip", b"\x7fELF\0\0");
    sandbox.write("out", "old");
    for (line, cause) in [
        ("missing.hip -t gfx1201 -o out", "missing.hip: No such file"),
        (". -t gfx1201 -o out", "Is a directory"),
        ("binary.hip -t gfx1201 -o out", "NUL"),
        (
            "broken.hip -t gfx1201 -o out",
            "broken.hip:2:9: error: expected expression",
        ),
        (
            "a.hip -t gfx1201,gfx9999 -o out",
            "does not know the target gfx9999",
        ),
        (
            "a.hip -t gfx1201 -o out -- -mllvm -no-such-flag",
            "-no-such-flag",
        ),
        (
            "a.hip -t gfx1201 -o nowhere/out",
            "cannot write nowhere/out",
        ),
        ("a.hip -t gfx1201 -o .", "cannot write ."),
        ("a.hip -t gfx1201 -o ./a.hip", "is an input"),
        ("a.hip -t gfx1201 -o a.h", "is an input"),
    ] {
        sandbox
            .run(&format!("compile {line}"))
            .assert_code(1)
            .assert_stderr(cause);
    }
    assert_eq!(sandbox.read("out"), b"old");
    assert_eq!(sandbox.read("a.hip"), source.as_bytes());
    assert_eq!(sandbox.read("a.h"), b"// nothing");
}

#[test]
fn the_files_name_chooses_the_dialect_unless_an_option_does() {
    let sandbox = Sandbox::new();
    let source = "#ifdef __CUDA_ARCH__\n#error it is CUDA\n#else\n#error it is HIP\n#endif";
    for (file, option, message) in [
        ("a.cu", "", "error: it is CUDA"),
        ("a.cu", " --dialect hip", "error: it is HIP"),
        ("a.hip", " --dialect cuda", "error: it is CUDA"),
    ] {
        sandbox.write(file, source);
        sandbox
            .run(&format!("compile {file} -t gfx1100{option}"))
            .assert_stderr(message);
    }
}

#[test]
fn an_ordinary_mistake_comes_with_its_remedy() {
    let sandbox = Sandbox::new();
    let launch = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }";
    for (source, options, remedy) in [
        ("#include <cuda_runtime.h>", "-t gfx1100", "--dialect cuda"),
        ("#include \"mine.h\"", "-t gfx1100", "folder with -I"),
        (launch, "-t gfx1100", "leave out the host's code"),
        ("", "-t gfx110", "--target native"),
        ("", "-t gfx1100 -o out/a.hsaco", "no folder out; create it"),
        ("", "-t gfx1100 -o .", "the name of a file"),
    ] {
        sandbox.write("a.hip", source);
        sandbox
            .run(&format!("compile a.hip {options}"))
            .assert_code(1)
            .assert_stderr(remedy);
    }
}

#[cfg(unix)]
#[test]
fn the_output_is_an_ordinary_file_and_a_link_stays_one() {
    let sandbox = Sandbox::new();
    sandbox.write("a.hip", "template <int> __global__ void never() {}");
    sandbox.write("real", "old");
    std::os::unix::fs::symlink("real", sandbox.path("link")).unwrap();
    sandbox
        .run("compile a.hip -t gfx1201 -o link")
        .assert_success()
        .assert_stderr("there is no kernel");

    assert!(sandbox.path("link").is_symlink() && sandbox.read("real").starts_with(b"\x7fELF"));
    let permissions = |name| sandbox.path(name).metadata().unwrap().permissions();
    assert_eq!(permissions("real"), permissions("a.hip"));
}

/// `ci/rust-kernels` compiles one, as that needs a toolchain.
#[test]
fn a_crate_that_cannot_be_compiled_is_told_why() {
    let sandbox = with_kernels();
    sandbox.write("crate/Cargo.toml", "[package]\nname = 'kernels'");
    sandbox.write("crate/src/lib.rs", "");
    for (line, message) in [
        (
            "crate",
            "rustup toolchain install absent --profile minimal --component rust-src",
        ),
        ("crate/Cargo.toml -D N=1", "--define is for C++"),
        (
            "crate/src/lib.rs",
            "give the folder that has its Cargo.toml",
        ),
        ("other/Cargo.toml", "give the folder of the crate"),
        ("src/kernels.hip -F big", "are for a crate"),
    ] {
        let mut command = sandbox.command(&format!("compile -t gfx1201 {line}"));
        let outcome = testkit::run(command.env("ROCM_RS_TOOLCHAIN", "absent"));
        assert_eq!(outcome.assert_stderr(message).status.code(), Some(1));
    }
}
