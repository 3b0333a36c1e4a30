//! When the cache answers, and when it must not.

use std::time::Duration;
use std::{env, fs, thread};

use hiprtc::{Cache, CompileOptions};
use tracing::span::{Attributes, Id, Record};

use crate::{REVEAL_N, Sandbox, n, target};

/// Compiles twice: the compiler must give `expected`, and then the cache.
#[track_caller]
pub(crate) fn assert_misses_then_hits(options: &CompileOptions, source: &str, expected: usize) {
    for is_cached in [false, true] {
        let compiled = options.compile(source, target()).unwrap();
        assert_eq!((n(&compiled), compiled.is_cached()), (expected, is_cached));
    }
}

#[test]
fn a_hit_has_the_code_the_names_and_the_warnings() {
    let sandbox = Sandbox::new();
    let options = sandbox.options().name_expression("k<int>");
    let source = "#warning mind\ntemplate <typename> __global__ void k() {}";
    let [first, second] = [(); 2].map(|()| options.compile(source, target()).unwrap());
    assert!(!first.is_cached() && second.is_cached());
    assert_eq!(second.output().as_bytes(), first.output().as_bytes());
    assert_eq!(second.output().lowered_name("k<int>"), Some("_Z1kIiEvv"));
    assert!(second.log().contains("mind") && second.log() == first.log());
}

#[test]
fn every_input_is_in_the_key() {
    let sandbox = Sandbox::new();
    let source = format!("#include \"a.h\"\n#define N (A + B)\n{REVEAL_N}");
    let base = || sandbox.options().header("a.h", "#define A 1");
    let options = base().define("B", 10);
    assert_misses_then_hits(&options, &source, 11);
    assert_misses_then_hits(&base().define("B", 20), &source, 21);
    assert_misses_then_hits(&options.clone().header("a.h", "#define A 2"), &source, 12);
    assert_misses_then_hits(&options, &source.replace('+', "*"), 10);
    assert_misses_then_hits(&options.clone().name_expression("n"), &source, 11);
    assert!(options.compile(&source, target()).unwrap().is_cached());
}

#[test]
fn a_header_on_disk_is_watched_by_its_contents() {
    let sandbox = Sandbox::new();
    // They include each other, by paths that get longer each time round.
    sandbox.write("include/outer.h", "#pragma once\n#include \"deep/inner.h\"");
    let inner = |value| format!("#pragma once\n#include \"../outer.h\"\n#define N {value}");
    let path = sandbox.write("include/deep/inner.h", inner(1));
    let options = sandbox.options().include_path(sandbox.path("include"));
    let source = format!("#include <outer.h>\n{REVEAL_N}");
    // Old enough for the cache to rely on its timestamps.
    thread::sleep(Duration::from_millis(2100));
    assert_misses_then_hits(&options, &source, 1);

    // The same size and time of writing, as `cp -p` or `rsync` can leave.
    let written = fs::metadata(&path).unwrap().modified().unwrap();
    fs::write(&path, inner(2)).unwrap();
    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_modified(written)
        .unwrap();
    assert_misses_then_hits(&options, &source, 2);

    fs::write(&path, inner(2)).unwrap();
    let compiled = options.compile(&source, target()).unwrap();
    assert!(compiled.is_cached() && compiled.dependencies().contains(&path));

    fs::remove_file(&path).unwrap();
    assert!(options.compile(&source, target()).is_err());
}

#[test]
fn a_header_that_appears_is_noticed() {
    let sandbox = Sandbox::new();
    sandbox.write("second/a.h", "#define A 1");
    let options = sandbox
        .options()
        .include_path(sandbox.path("first"))
        .include_path(sandbox.path("second"));
    let source = format!(
        "#include <a.h>\n#if __has_include(<extra.h>)\n#define N 10 * A\n#else\n#define N A\n#endif\n{REVEAL_N}"
    );
    assert_misses_then_hits(&options, &source, 1);
    sandbox.write("first/a.h", "#define A 2");
    assert_misses_then_hits(&options, &source, 2);
    sandbox.write("second/extra.h", "");
    assert_misses_then_hits(&options, &source, 20);
}

#[test]
fn variables_choose_the_default_cache() {
    testkit::isolated(&[("HOME", "/home/someone")], || {
        let with = |name, value| {
            // SAFETY: no other thread of this process is doing anything.
            unsafe { env::set_var(name, value) };
            Cache::from_env()
        };
        with("ROCM_RS_KERNEL_CACHE_MIB", "");
        with("ROCM_RS_KERNEL_CACHE", "");
        assert_eq!(
            with("XDG_CACHE_HOME", "relative"),
            Some(Cache::new("/home/someone/.cache/rocm-rs/kernels"))
        );
        assert_eq!(
            with("XDG_CACHE_HOME", "/fast"),
            Some(Cache::new("/fast/rocm-rs/kernels"))
        );
        assert_eq!(
            with("ROCM_RS_KERNEL_CACHE", "/mine"),
            Some(Cache::new("/mine"))
        );
        assert_eq!(
            with("ROCM_RS_KERNEL_CACHE_MIB", "3").unwrap().max_size(),
            3 << 20
        );
        assert_eq!(
            with("ROCM_RS_KERNEL_CACHE_MIB", "lots").unwrap().max_size(),
            512 << 20
        );
        assert_eq!(with("ROCM_RS_KERNEL_CACHE", "off"), None);
    })
    .assert_success();
}

/// Prints each event.
struct Printer;

impl tracing::Subscriber for Printer {
    fn event(&self, event: &tracing::Event<'_>) {
        event.record(
            &mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
                println!("{field}={value:?}")
            },
        );
    }
    fn enabled(&self, _: &tracing::Metadata<'_>) -> bool {
        true
    }
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn tracing_reports_misses_compilations_and_hits() {
    testkit::isolated(&[], || {
        tracing::subscriber::set_global_default(Printer).unwrap();
        assert_misses_then_hits(
            &Sandbox::new().options(),
            &format!("#warning mind\n#define N 1\n{REVEAL_N}"),
            1,
        );
    })
    .assert_success()
    .assert_stdout("message=kernel cache miss")
    .assert_stdout("reason=there is no entry")
    .assert_stdout("message=compiled a kernel")
    .assert_stdout("mind")
    .assert_stdout("message=kernel cache hit");
}
