//! Each intrinsic gives the bits that it gives on NVIDIA's H100, or differs as documented.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use hip::LaunchConfig;
use hiprtc::{CompileOptions, Source};

use crate::{Loaded, on_both_waves, short_digest};

/// Each case's results, by its name.
type Results = BTreeMap<String, Vec<u64>>;

/// As in `intrinsics/harness.cuh`.
const BLOCK: usize = 128;

fn threads(case: &str) -> usize {
    if case.starts_with("all_") {
        65536
    } else {
        4096
    }
}

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn run_cases(wave: u32) -> Results {
    let source = Source::from_file(file("intrinsics/cases.cu")).unwrap();
    let loaded = Loaded::new(CompileOptions::new(), source, wave);
    let run = |case: &String| {
        let mut out = loaded.stream.alloc_zeros::<u64>(threads(case)).unwrap();
        let config = LaunchConfig::new((out.len() / BLOCK) as u32, BLOCK as u32);
        let function = loaded.function(case);
        // SAFETY: each thread touches only its own element.
        unsafe {
            loaded
                .stream
                .launch_builder(&function)
                .arg(&mut out)
                .launch(config)
        }
        .unwrap();
        let results = loaded.stream.clone_dtoh(&out);
        (
            case.clone(),
            results.unwrap_or_else(|error| panic!("{case}: {error}")),
        )
    };
    loaded.kernels.iter().map(run).collect()
}

fn digest(results: &[u64]) -> String {
    short_digest(bytemuck::cast_slice(results))
}

on_both_waves!(match_nvidias);
fn match_nvidias(wave: u32) {
    let ours = run_cases(wave);
    if let Some(path) = env::var_os("NVIDIA_RESULTS") {
        record(&ours, &read_results(&fs::read(path).unwrap()));
    }
    let mut expected = digests(&file("nvidia/intrinsics.txt"));
    assert!(expected.keys().eq(ours.keys()), "the cases have changed");

    let manual = fs::read_to_string(file("../../../docs/cuda.md")).unwrap();
    for (case, digest) in digests(&differences_file()) {
        let (_, name) = case.split_once('_').unwrap();
        let (function, _) = (name.rsplit_once('_'))
            .filter(|(_, kind)| ["half", "bfloat16", "float"].contains(kind))
            .unwrap_or((name, ""));
        let is_documented = manual.contains(&format!("`{function}`"));
        assert!(
            is_documented,
            "docs/cuda.md must say how {function} differs"
        );
        expected.insert(case, digest);
    }
    expected.retain(|case, expected| digest(&ours[case]) != *expected);
    assert!(
        expected.is_empty(),
        "{:?} have other results",
        expected.keys()
    );
}

/// Where the last bit of a function of ROCm's decides, the differences depend on the release.
fn differences_file() -> PathBuf {
    let release = hip::version().unwrap().major();
    file(&format!("nvidia/differences-hip{release}.txt"))
}

/// Reads a file whose lines begin with a case and a digest.
fn digests(path: &Path) -> BTreeMap<String, String> {
    let text = fs::read_to_string(path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    let pair = |line: &str| {
        let mut words = line.split(' ').map(String::from);
        words.next().zip(words.next()).unwrap()
    };
    text.lines().map(pair).collect()
}

/// Parses what the program of `cases.cu` prints.
fn read_results(mut bytes: &[u8]) -> Results {
    let mut cases = Results::new();
    while let Some(end) = bytes.iter().position(|&byte| byte == b'\n') {
        let case = str::from_utf8(&bytes[..end]).unwrap();
        let (results, rest) = bytes[end + 1..].split_at(8 * threads(case));
        let results = results.chunks(8).map(bytemuck::pod_read_unaligned);
        cases.insert(case.into(), results.collect());
        bytes = rest;
    }
    cases
}

/// Writes NVIDIA's digest for each case, and ours for each that differs.
fn record(ours: &Results, nvidias: &Results) {
    let (mut all, mut differences) = (String::new(), String::new());
    for (case, theirs) in nvidias {
        writeln!(all, "{case} {}", digest(theirs)).unwrap();
        let pairs = ours[case].iter().zip(theirs).enumerate();
        let unlike: Vec<_> = pairs.filter(|(_, (a, b))| a != b).collect();
        if let Some(distance) = unlike.iter().map(|(_, (a, b))| a.abs_diff(**b)).max() {
            let (count, len, digest) = (unlike.len(), theirs.len(), digest(&ours[case]));
            let size = format!("{count} of {len} differ, by at most {distance} in their bits");
            writeln!(differences, "{case} {digest} {size}").unwrap();
            let some: Vec<_> = unlike.iter().step_by(count.div_ceil(5)).collect();
            println!("{case}: {size}. Some, as (thread, (ours, NVIDIA's)): {some:x?}");
        }
    }
    fs::write(file("nvidia/intrinsics.txt"), all).unwrap();
    fs::write(differences_file(), differences).unwrap();
}
