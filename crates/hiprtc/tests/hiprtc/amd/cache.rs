//! The cache's inputs that only clang can report.

use std::time::Duration;
use std::{env, thread};

use super::TARGET;
use crate::cache::assert_misses_then_hits;
use crate::{REVEAL_N, Sandbox};

/// A header that only the compiler can find counts as read intact if it is older than the compilation.
fn let_files_settle() {
    thread::sleep(Duration::from_millis(50));
}

#[testkit::needs(amd)]
#[test]
fn a_header_that_a_macro_names_is_watched() {
    let sandbox = Sandbox::new();
    let options = sandbox
        .options()
        .define("CONFIG", "<n.h>")
        .include_path(sandbox.path("first"))
        .include_path(sandbox.path("second"));
    for (value, file) in [(1, "second/n.h"), (2, "second/n.h"), (3, "first/n.h")] {
        sandbox.write(file, format!("#define N {value}"));
        let_files_settle();
        assert_misses_then_hits(&options, &format!("#include CONFIG\n{REVEAL_N}"), value);
    }
}

#[testkit::needs(amd)]
#[test]
fn a_new_file_that_would_win_over_one_that_a_macro_names_is_noticed() {
    let sandbox = Sandbox::new();
    let options = sandbox.options().include_path(sandbox.path("include"));
    sandbox.write(
        "include/deep/outer.h",
        "#define NAME \"float.h\"\n#include NAME\n#ifndef N\n#define N 1\n#endif",
    );
    let source = format!("#include <deep/outer.h>\n{REVEAL_N}");
    // At first it is the compiler's own, and last it is beside the file that includes it.
    assert_misses_then_hits(&options, &source, 1);
    for (value, file) in [(2, "include/float.h"), (3, "include/deep/float.h")] {
        sandbox.write(file, format!("#define N {value}"));
        let_files_settle();
        assert_misses_then_hits(&options, &source, value);
    }
}

#[testkit::needs(amd)]
#[test]
fn a_header_that_is_looked_for_under_a_macros_name_is_never_missed() {
    let sandbox = Sandbox::new();
    let options = sandbox
        .options()
        .include_path(sandbox.path(""))
        .define("NAME", "<a.h>");
    let source =
        format!("#if __has_include(NAME)\n#define N 2\n#else\n#define N 1\n#endif\n{REVEAL_N}");
    assert_eq!(crate::n(&options.compile(&source, TARGET).unwrap()), 1);
    sandbox.write("a.h", "");
    assert_eq!(crate::n(&options.compile(&source, TARGET).unwrap()), 2);
}

#[testkit::needs(amd)]
#[test]
fn it_works_where_only_tmp_names_the_temporary_folder() {
    testkit::isolated(&[], || {
        let sandbox = Sandbox::new();
        // SAFETY: no other thread of this process is doing anything.
        unsafe {
            env::remove_var("TMPDIR");
            env::set_var("TMP", sandbox.path(""));
        }
        assert_misses_then_hits(&sandbox.options().define("N", 1), REVEAL_N, 1);
    })
    .assert_success();
}

#[testkit::needs(amd)]
#[test]
fn the_environment_is_in_the_key_and_its_headers_are_watched() {
    testkit::isolated(&[], || {
        let sandbox = Sandbox::new();
        let source = format!("#include <system.h>\n{REVEAL_N}");
        // SAFETY: no other thread of this process is doing anything.
        unsafe { env::set_var("CPATH", "headers") };
        for (value, folder) in [(1, "a"), (2, "a"), (3, "b")] {
            sandbox.write(
                format!("{folder}/headers/system.h"),
                format!("#define N {value}"),
            );
            env::set_current_dir(sandbox.path(folder)).unwrap();
            let_files_settle();
            assert_misses_then_hits(&sandbox.options(), &source, value);
        }
        // SAFETY: as above.
        unsafe { env::set_var("CPATH", sandbox.path("a/headers")) };
        assert_misses_then_hits(&sandbox.options(), &source, 2);
    })
    .assert_success();
}

#[testkit::needs(amd)]
#[test]
fn a_new_header_earlier_in_the_environments_path_is_noticed() {
    testkit::isolated(&[], || {
        let sandbox = Sandbox::new();
        let source = format!("#include <system.h>\n{REVEAL_N}");
        for (value, folder) in [(1, "last"), (2, "second"), (3, "first")] {
            let cpath = env::join_paths(["first", "second"].map(|name| sandbox.path(name)));
            // SAFETY: no other thread of this process is doing anything.
            unsafe {
                env::set_var("CPATH", cpath.unwrap());
                env::set_var("CPLUS_INCLUDE_PATH", sandbox.path("last"));
            }
            sandbox.write(format!("{folder}/system.h"), format!("#define N {value}"));
            let_files_settle();
            assert_misses_then_hits(&sandbox.options(), &source, value);
        }
    })
    .assert_success();
}

#[testkit::needs(amd)]
#[test]
fn what_cannot_be_watched_is_not_cached() {
    let sandbox = Sandbox::new();
    let table = sandbox.path("table.bin");
    let source = format!(
        r#"extern "C" __global__ void k() {{ asm volatile(".incbin \"{}\""); }}"#,
        table.display()
    );
    for contents in [b"1st one!", b"2nd one!"] {
        sandbox.write("table.bin", contents);
        let compiled = sandbox.options().compile(&source, TARGET).unwrap();
        assert!(
            compiled
                .output()
                .as_bytes()
                .windows(8)
                .any(|bytes| bytes == contents)
        );
    }
    assert!(sandbox.options().compile("int broken = ;", TARGET).is_err());
    assert!(sandbox.entries().is_empty());
}

#[testkit::needs(amd)]
#[test]
fn a_header_that_a_macro_looks_for_is_watched() {
    let sandbox = Sandbox::new();
    let options = sandbox
        .options()
        .include_path(sandbox.path(""))
        .define("FOUND", "__has_include(<a.h>)");
    let source = format!("#if FOUND\n#define N 2\n#else\n#define N 1\n#endif\n{REVEAL_N}");
    assert_misses_then_hits(&options, &source, 1);
    sandbox.write("a.h", "");
    assert_misses_then_hits(&options, &source, 2);
}

#[testkit::needs(amd)]
#[test]
fn the_target_and_its_features_are_in_the_key() {
    let sandbox = Sandbox::new();
    let targets = ["gfx90a", "gfx90a:xnack-", "gfx942", "GFX90A"];
    let hits = targets.map(|target| sandbox.options().compile("", target).unwrap().is_cached());
    assert_eq!(hits, [false, false, false, true]);
}

/// The fixture stands for the entries on users' disks: never regenerate it.
#[testkit::needs(amd)]
#[test]
fn an_entry_written_by_the_first_release_is_used() {
    const KEY: std::ops::Range<usize> = 12..44;
    let sandbox = Sandbox::new();
    sandbox.options().compile("", TARGET).unwrap();
    // A key names the installed compiler, so the fixture borrows one from this machine.
    let path = sandbox.entries().remove(0);
    let mut stored = include_bytes!("../../fixtures/v1.kernel").to_vec();
    stored[KEY].copy_from_slice(&std::fs::read(&path).unwrap()[KEY]);
    std::fs::write(&path, stored).unwrap();

    let compiled = sandbox.options().compile("", TARGET).unwrap();
    assert!(compiled.is_cached());
    assert!(compiled.log().contains("warning: kept with the code"));
    let kernel = crate::object(&compiled).kernel("ops::add<float>").unwrap();
    assert_eq!(kernel.name(), "_ZN3ops3addIfEEvPT_");
}

/// The cache would hand them to a program that runs elsewhere, whose reports would then name a file that does not exist.
#[testkit::needs(amd)]
#[test]
fn line_tables_for_the_checker_leave_out_the_working_directory() {
    let variables = [("ROCM_RS_CHECKABLE", "1"), ("AMD_COMGR_CACHE", "0")];
    testkit::isolated(&variables, || {
        let sandbox = Sandbox::new();
        sandbox.write("first-checkout/empty", "");
        env::set_current_dir(sandbox.path("first-checkout")).unwrap();
        let source = hiprtc::Source::new("__global__ void idle() {}").with_name("idling.hip");
        let compiled = sandbox.options().compile(source, TARGET).unwrap();
        let text = String::from_utf8_lossy(compiled.output().as_bytes());
        assert!(text.contains("idling.hip") && !text.contains("first-checkout"));
    })
    .assert_success();
}
