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
    let recorded = fs::read_to_string(file("nvidia/intrinsics.txt")).unwrap();
    let manual = fs::read_to_string(file("../../../docs/cuda.md")).unwrap();
    assert_eq!(recorded.lines().count(), ours.len());

    let mut failures = Vec::new();
    for line in recorded.lines() {
        let (case, expected) = match line.split(' ').collect::<Vec<_>>()[..] {
            [case, nvidias] => (case, nvidias),
            [case, _, _, known, ..] => {
                let name = case.split_once('_').unwrap().1;
                let name = name
                    .trim_end_matches("_half")
                    .trim_end_matches("_bfloat16")
                    .trim_end_matches("_float");
                if !manual.contains(&format!("`{name}`")) {
                    failures.push(format!("docs/cuda.md does not say how {name} differs"));
                }
                (case, known)
            }
            _ => panic!("cannot read {line:?}"),
        };
        if digest(&ours[case]) != expected {
            failures.push(format!("{case} has other results"));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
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

/// Writes NVIDIA's digest for each case. Where ours differs, it follows, with the size of the difference.
fn record(ours: &Results, nvidias: &Results) {
    let mut text = String::new();
    for (case, theirs) in nvidias {
        write!(text, "{case} {}", digest(theirs)).unwrap();
        let pairs = ours[case].iter().zip(theirs).enumerate();
        let unlike: Vec<_> = pairs.filter(|(_, (a, b))| a != b).collect();
        if let Some(distance) = unlike.iter().map(|(_, (a, b))| a.abs_diff(**b)).max() {
            let (count, all) = (unlike.len(), theirs.len());
            let digest = digest(&ours[case]);
            write!(
                text,
                " ours {digest} ({count} of {all} differ, by at most {distance} in their bits)"
            )
            .unwrap();
            let some: Vec<_> = unlike.iter().step_by(count.div_ceil(5)).collect();
            println!("{case}: {count} differ, as (thread, (ours, NVIDIA's)): {some:x?}");
        }
        text.push('\n');
    }
    fs::write(file("nvidia/intrinsics.txt"), text).unwrap();
}
