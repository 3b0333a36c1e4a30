use std::env;

use hiprtc::{CompileOptions, Hsaco};

use crate::{REVEAL_N, Sandbox};

#[testkit::needs(amd)]
#[test]
fn a_build_script_gets_a_bundle_and_tells_cargo_what_to_watch() {
    let outcome = testkit::isolated(&[("ROCM_RS_KERNEL_CACHE", "off")], || {
        let sandbox = Sandbox::new();
        sandbox.write(
            "kernels/add.v2.hip",
            format!("#include \"n.h\"\n#warning take care\n{REVEAL_N}"),
        );
        sandbox.write("kernels/n.h", "#define N 3");
        env::set_current_dir(sandbox.path("")).unwrap();
        // SAFETY: no other thread of this process is doing anything.
        unsafe { env::set_var("OUT_DIR", sandbox.path("")) };

        let path = CompileOptions::new()
            .build("kernels/add.v2.hip", ["gfx942", "gfx1100"])
            .unwrap();
        assert_eq!(path, sandbox.path("add.v2.hsaco"));
        let bundle = Hsaco::from_file(path).unwrap();
        let sizes: Vec<_> = bundle
            .code_objects()
            .iter()
            .map(|object| object.kernel("n").unwrap().arguments()[0].size())
            .collect();
        assert_eq!(sizes, [3, 3]);

        let other = CompileOptions::new().build(sandbox.write("other/add.v2.hip", ""), ["gfx942"]);
        crate::assert_mentions(&other.unwrap_err(), "already written other code");
    });
    outcome
        .assert_success()
        .assert_stdout("cargo::warning=kernels/add.v2.hip:2:2: warning: take care");
    let watched: Vec<_> = outcome
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix("cargo::rerun-if-changed="))
        .collect();
    for file in ["kernels/add.v2.hip", "kernels/n.h"] {
        assert!(watched.iter().any(|path| path.ends_with(file)), "{outcome}");
    }
    outcome.assert_stdout("cargo::rerun-if-env-changed=ROCM_PATH");
}

/// `ci/kernels` builds and runs a whole crate. This is what must fail before anything is written.
#[testkit::needs(amd)]
#[test]
fn what_cannot_be_built_is_refused_with_the_cause() {
    let outcome = testkit::isolated(&[("ROCM_RS_KERNEL_CACHE", "off")], || {
        let sandbox = Sandbox::new();
        // SAFETY: no other thread of this process is doing anything.
        unsafe { env::set_var("OUT_DIR", sandbox.path("")) };
        let source = "#ifdef __gfx942__\n#define REAL double\n#else\n#define REAL float\n#endif\n\
                      extern \"C\" __global__ void k(REAL* x) {}";
        let (file, options) = (sandbox.write("k.hip", source), CompileOptions::new());

        let error = options
            .build_typed(&file, ["gfx942", "gfx1100"])
            .unwrap_err();
        crate::assert_mentions(
            &error,
            "`k(float* x)` for gfx1100, and `k(double* x)` for gfx942",
        );
        assert!(!sandbox.path("k.rs").exists());

        let missing = sandbox.path("missing.cu");
        for (name, files, targets, cause) in [
            ("a/b", &[&file][..], &["gfx942"][..], "letters, digits"),
            ("a", &[], &["gfx942"], "list of files"),
            ("a", &[&file], &[], "list of targets"),
            ("a", &[&missing], &["gfx942"], "missing.cu"),
            ("a", &[&file], &["sm 90"], "sm 90"),
        ] {
            crate::assert_mentions(
                &options.build_launchers(name, files, targets).unwrap_err(),
                cause,
            );
        }
    });
    outcome.assert_success();
}
