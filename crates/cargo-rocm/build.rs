//! Builds the simulator, optimised in any profile, for the command to carry.
//!
//! `cargo install` keeps only programs, and a stable Cargo cannot hand one package another's shared
//! library. So this runs a second Cargo.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

const TARGET: &str = "x86_64-unknown-linux-gnu";
const SOURCES: [&str; 4] = [
    "Cargo.lock",
    "Cargo.toml",
    "crates/sim/rocm-sim",
    "crates/sim/rocm-sim-isa",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    let path = |name| env::var_os(name).map(PathBuf::from).ok_or(name);
    let (package, out) = (path("CARGO_MANIFEST_DIR")?, path("OUT_DIR")?);
    let root = package.ancestors().nth(2).unwrap_or(&package);
    let sources = SOURCES.map(|source| root.join(source));

    let mut library = Vec::new();
    let is_wanted = env::var("TARGET")? == TARGET && env::var_os("DOCS_RS").is_none();
    if is_wanted && sources.iter().all(|source| source.exists()) {
        for source in sources {
            println!("cargo::rerun-if-changed={}", source.display());
        }
        library = fs::read(build(root, &out)?)?;
    }
    Ok(fs::write(out.join("simulator"), library)?)
}

/// Returns the path of the library.
fn build(root: &Path, out: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let mut cargo = Command::new(env::var_os("CARGO").ok_or("CARGO")?);
    cargo.args(["build", "--locked", "--package=rocm-sim", "--profile=sim"]);
    cargo.arg("--message-format=json-render-diagnostics");
    if env::var("HOST")? != TARGET {
        cargo.args(["--target", TARGET]);
    }
    // In a checkout, share the build of `cargo xtask`. Cargo locks only the folder of its own profile.
    let shared = root.join("target");
    if out.starts_with(&shared) && !out.starts_with(shared.join("sim")) {
        cargo.arg("--target-dir").arg(shared);
        // Some dependencies are built again whenever it comes or goes.
        cargo.env_remove("RUSTC");
    } else {
        cargo.arg("--target-dir").arg(out.join("target"));
        cargo.env("CARGO_INCREMENTAL", "0");
    }
    // Clippy sets it.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");

    let output = cargo.current_dir(root).stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err("cannot build the simulator".into());
    }
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let mut messages = messages.flatten();
    let library = messages.find_map(|message: serde_json::Value| {
        let file = message["filenames"][0].as_str()?;
        (message["target"]["name"] == "rocm_sim").then(|| file.into())
    });
    Ok(library.ok_or("Cargo named no library of the simulator")?)
}
