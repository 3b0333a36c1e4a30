#![doc = include_str!("../README.md")]

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rocm_loader::__private::{Platform, find_for_linking, link_name};
use rocm_loader::{Component, Install, LoadError, components};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// What the search reads, but for `PATH` and `HOME`, which change too often for other reasons.
/// `ROCM_RS_PIN` is compiled into `rocm-loader`, so Cargo tracks it.
const VARIABLES: [&str; 7] = [
    "ROCM_PATH",
    "HIP_PATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYTHONUSERBASE",
    "NIX_LDFLAGS",
    "ROCM_RS_ALLOW_UNKNOWN_MAJOR",
];

/// For the sys crates and `hiprtc`, which depend on this exact version. No part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use rocm_loader::components;

    /// Links `component` if the calling crate's feature `link` is on.
    ///
    /// The build fails, and says why, if no install holds the library and satisfies the `rocm-X-Y`
    /// features and `ROCM_RS_PIN`.
    pub fn configure(component: &rocm_loader::Component) {
        println!("cargo::rerun-if-changed=build.rs");
        if std::env::var_os("CARGO_FEATURE_LINK").is_some() {
            super::report(|| super::link(component));
        }
    }

    /// The install that a build uses, and its HIP.
    ///
    /// # Errors
    ///
    /// If there is none that satisfies the pins.
    pub fn find_hip() -> Result<(rocm_loader::Install, std::path::PathBuf), rocm_loader::LoadError>
    {
        super::find(&components::HIP)
    }

    /// Links the calling crate to the HIP in `file`, on Unix.
    ///
    /// # Errors
    ///
    /// The message, if no linker script can be written for it.
    pub fn link_hip(file: &std::path::Path) -> Result<(), String> {
        super::link_file(super::link_name(&components::HIP), file)
            .map_err(|error| error.to_string())
    }
}

/// Makes the calling crate's programs look for ROCm where the build found it. For their build
/// script, as Cargo lets no dependency do this.
///
/// The build fails if there is no install, or if its path holds a colon or is not UTF-8. On Windows,
/// which records no such path, this does nothing.
///
/// It tells Cargo when to run the script again, so the script must name its own inputs too.
pub fn embed_rpath() {
    if target() == Platform::Unix {
        report(|| {
            let (install, _) = find(&components::HIP)?;
            // pip keeps HIP and the other libraries in folders of their own.
            let files = components::ALL.iter().flat_map(|c| install.library_path(c));
            let mut dirs = vec![install.library_dir().to_owned()];
            for dir in files.flat_map(|file| file.parent().map(Path::to_owned)) {
                if !dirs.contains(&dir) {
                    dirs.push(dir);
                }
            }
            for dir in dirs {
                // `-Wl` would split the path at a comma.
                println!("cargo::rustc-link-arg=-Xlinker");
                println!("cargo::rustc-link-arg=-rpath={}", rpath_entry(&dir)?);
            }
            Ok(())
        });
    }
}

/// The system's loader would split the path at a colon, and Cargo at the end of a line.
fn rpath_entry(dir: &Path) -> Result<&str> {
    let entry = dir.to_str().filter(|dir| !dir.contains([':', '\n']));
    Ok(entry.ok_or_else(|| {
        format!(
            "cannot record {dir:?} in a program: the path must be UTF-8, on one line, and hold no \
             colon. Set ROCM_PATH to a link that leads there"
        )
    })?)
}

/// Runs a step that needs ROCm, except on docs.rs, which has none and links nothing.
fn report(step: impl FnOnce() -> Result) {
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    if env::var_os("DOCS_RS").is_none()
        && let Err(error) = step()
    {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
}

fn link(component: &Component) -> Result {
    let (install, file) = find(component)
        .map_err(|error| format!("the feature `link` needs {component} at build time: {error}"))?;
    let name = link_name(component);
    match target() {
        Platform::Unix => link_file(name, &file)?,
        Platform::Windows => {
            let dir = install.prefix().join("lib");
            let import = [format!("{name}.lib"), format!("lib{name}.dll.a")]
                .into_iter()
                .find(|import| dir.join(import).is_file())
                .ok_or_else(|| format!("{} has no import library {name}.lib", dir.display()))?;
            println!("cargo::rustc-link-search=native={}", dir.display());
            println!("cargo::rustc-link-lib=dylib:+verbatim={import}");
        }
    }
    Ok(())
}

fn link_file(name: &str, file: &Path) -> Result {
    let dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let alias = write_alias(&dir, name, file)?;
    println!("cargo::rustc-link-search=native={}", dir.display());
    println!("cargo::rustc-link-lib=dylib={alias}");
    Ok(())
}

fn find(component: &Component) -> std::result::Result<(Install, PathBuf), LoadError> {
    for variable in VARIABLES {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let (install, file) = find_for_linking(component, target(), pkg_config_dirs)?;
    println!("cargo::rerun-if-changed={}", file.display());
    Ok((install, file))
}

/// The folders in which pkg-config places HIP. Every crate asks for HIP, so all get one install.
fn pkg_config_dirs() -> Vec<PathBuf> {
    let mut config = pkg_config::Config::new();
    config.cargo_metadata(false).env_metadata(true);
    let found = ["hip", "amdhip64"]
        .into_iter()
        .flat_map(|name| config.probe(name));
    found.flat_map(|package| package.link_paths).collect()
}

/// Writes a linker script into `dir` that stands for `file`, and returns the name to link it by.
///
/// The install's folder stays off the search path: a runtime-only install lacks the name that the
/// linker wants, and an unpacked SDK holds a libc of its own there. A symbolic link would not do,
/// as GNU ld would look for the library's dependencies beside the link.
fn write_alias(dir: &Path, name: &str, file: &Path) -> Result<String> {
    let quotable = file.to_str().filter(|file| !file.contains('"'));
    let file = quotable.ok_or_else(|| {
        let file = file.display();
        format!("cannot link {file}: its path must be UTF-8 and hold no double quote")
    })?;
    // Not the library's own name, as `cargo run` shows this folder to the system's loader.
    let alias = format!("rocm_sys_{name}");
    let script = dir.join(format!("lib{alias}.so"));
    fs::write(&script, format!("INPUT(\"{file}\")\n"))
        .map_err(|error| format!("cannot write {}: {error}", script.display()))?;
    Ok(alias)
}

fn target() -> Platform {
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        Platform::Windows
    } else {
        Platform::Unix
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::process::Command;

    use super::*;

    /// As in AMD's packages, the library finds its dependency through `$ORIGIN` alone.
    #[test]
    fn gnu_ld_follows_an_alias_to_the_library_and_its_dependencies() {
        let out = tempfile::tempdir().unwrap();
        let lib = out.path().join("my röcm (7.2)");
        fs::create_dir(&lib).unwrap();
        let cc = |source: &str, arguments: &str| {
            fs::write(lib.join("source.c"), source).unwrap();
            let mut cc = Command::new("cc");
            cc.args(["-fuse-ld=bfd", "-fPIC", "source.c"]);
            let status = cc.args(arguments.split(' ')).current_dir(&lib).status();
            assert!(status.unwrap().success(), "cc {arguments}");
        };
        cc("int low(void) { return 40; }", "-shared -o liblow.so.1");
        cc(
            "int low(void); int high(void) { return low() + 2; }",
            "-shared -o libhigh.so.7 -Wl,-soname,libhigh.so.7,-rpath,$ORIGIN -L. -l:liblow.so.1",
        );

        let alias = write_alias(out.path(), "high", &lib.join("libhigh.so.7")).unwrap();
        cc(
            "int high(void); int main(void) { return high(); }",
            &format!("-o program -L.. -l{alias}"),
        );
        let mut program = Command::new(lib.join("program"));
        let status = program.env("LD_LIBRARY_PATH", &lib).status().unwrap();
        assert_eq!(status.code(), Some(42));
    }

    #[test]
    fn a_path_that_the_loader_would_split_is_an_error() {
        let error = rpath_entry(Path::new("/rocm:7.2/lib")).unwrap_err();
        assert!(error.to_string().contains("colon"), "{error}");
    }

    #[test]
    fn a_path_that_no_script_can_name_is_an_error() {
        let out = tempfile::tempdir().unwrap();
        let error = write_alias(out.path(), "hip", Path::new("/a\"b/libhip.so")).unwrap_err();
        assert!(error.to_string().contains("double quote"), "{error}");
    }
}
