//! The tests, the checker's cases and the benchmark, gathered for a machine with no Rust.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rocm_sdk::process;

use super::{artifacts, strip};
use crate::{cargo, test};

const TESTED: [&str; 5] = ["hip", "hiprtc", "hipblaslt", "rocarray", "hip-cuda"];
/// They need no GPU, and two of them read the workspace's sources.
const STAY_BEHIND: [&str; 4] = [
    "hip-layers",
    "rocarray-unit",
    "hip-cuda-unit",
    "hip-cuda-adapter",
];
/// What a machine with one NVIDIA GPU lacks, in the words of `testkit::needs`.
const LACKS: &str = "amd,simulator,two_gpus";
const SIZE_LIMIT: u64 = 60_000_000;

pub(super) fn add_to(prefix: &Path) -> Result<()> {
    let build = |targets: &[&str]| {
        let mut tests = cargo::in_workspace("test");
        tests.env(test::LACKS, LACKS).arg("--no-run").args(targets);
        artifacts(tests.args(TESTED.map(|package| format!("--package={package}"))))
    };
    // Beside `--tests`, Cargo passes over one that is built only by name.
    let (usual, huge) = (build(&["--lib", "--tests"])?, build(&["--test=huge"])?);
    fs::create_dir(prefix.join("tests"))?;
    for artifact in usual.into_iter().chain(huge) {
        let package = artifact.manifest_path.parent().and_then(Path::file_name);
        if let (Some(program), Some(package)) = (&artifact.executable, package) {
            let (package, target) = (package.display(), &artifact.target);
            let name = match target.kind[0].as_str() {
                "test" if target.name == package.to_string() => target.name.clone(),
                "test" => format!("{package}-{}", target.name),
                _ => format!("{package}-unit"),
            };
            if !STAY_BEHIND.contains(&&*name) {
                add_program(program, &prefix.join("tests").join(name))?;
            }
        }
    }

    // Packed, the programs take a third of the room. `run` unpacks them.
    let mut pack = Command::new("tar");
    pack.current_dir(prefix);
    process::run(pack.args([
        "--create",
        "--gzip",
        "--remove-files",
        "--file=tests.tar.gz",
        "tests",
    ]))?;

    let mut bench = cargo::in_workspace("bench");
    bench.args([
        "--no-run",
        "--package=rocm-bench",
        "--features=cudarc",
        "--bench=nvidia",
    ]);
    add_built(&mut bench, &prefix.join("bench"))?;

    let mut cases = cargo::in_workspace("build");
    cases.args(["--package=rocm-sim-tests", "--bin=checker-cases"]);
    add_built(&mut cases, &prefix.join("checker-cases"))?;

    for file in fs::read_dir(cargo::workspace_root().join("crates/dev/hip-cuda/bundle"))? {
        let file = file?;
        fs::copy(file.path(), prefix.join(file.file_name()))?;
    }

    let size = size(prefix)?;
    eprintln!("The bundle has {:.1} MB", size as f64 / 1e6);
    ensure!(size < SIZE_LIMIT, "that is more than {SIZE_LIMIT} bytes");
    Ok(())
}

/// Adds the one program that `cargo` builds.
fn add_built(cargo: &mut Command, to: &Path) -> Result<()> {
    let program = artifacts(cargo)?
        .into_iter()
        .find_map(|artifact| artifact.executable)
        .with_context(|| format!("Cargo built nothing for {}", to.display()))?;
    add_program(&program, to)
}

fn add_program(from: &Path, to: &Path) -> Result<()> {
    fs::copy(from, to).with_context(|| format!("cannot write {}", to.display()))?;
    strip(to)
}

fn size(path: &Path) -> Result<u64> {
    let file = fs::symlink_metadata(path)?;
    if !file.is_dir() {
        return Ok(file.len());
    }
    fs::read_dir(path)?.map(|entry| size(&entry?.path())).sum()
}
