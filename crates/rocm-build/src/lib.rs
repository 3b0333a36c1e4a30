#![doc = include_str!("../README.md")]

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rocm_loader::__private::{Platform, find_for_linking};
pub use rocm_loader::{Component, components};
use rocm_loader::{Install, Release};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// What the search reads. `ROCM_VERSION` is compiled into `rocm-loader`, so Cargo tracks it.
const VARIABLES: [&str; 5] = [
    "ROCM_PATH",
    "HIP_PATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "ROCM_RS_ALLOW_UNKNOWN_MAJOR",
];

/// Links `component` if the calling crate's feature `link` is on. For a sys crate's build script.
///
/// The build fails, and says why, if no install holds the library and satisfies the crate's
/// `rocm-X-Y` features and `ROCM_VERSION`.
pub fn configure(component: &Component) {
    println!("cargo::rerun-if-changed=build.rs");
    if has_feature("link") {
        report(|| link(component));
    }
}

/// Makes the calling crate's programs look for ROCm where the build found it. For their build
/// script, as Cargo lets no dependency do this.
///
/// The build fails if there is no install. On Windows, which has no such path, this does nothing.
pub fn embed_rpath() {
    if target() == Platform::Unix {
        report(|| {
            let (install, _) = find(&components::HIP)?;
            let dir = install.library_dir().display();
            println!("cargo::rustc-link-arg=-Wl,-rpath,{dir}");
            Ok(())
        });
    }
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
        .map_err(|error| format!("the feature `link` needs {component} to build, but {error}"))?;
    let name = component.link_name();
    match target() {
        Platform::Unix => {
            // The install's folder stays off the search path: a runtime-only install lacks the
            // name that the linker wants, and an unpacked SDK holds a libc of its own there.
            let dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
            let alias = dir.join(format!("lib{name}.so"));
            make_alias(&file, &alias)
                .map_err(|error| format!("cannot create {}: {error}", alias.display()))?;
            println!("cargo::rustc-link-search=native={}", dir.display());
            println!("cargo::rustc-link-lib=dylib={name}");
        }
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

fn find(component: &Component) -> Result<(Install, PathBuf)> {
    for variable in VARIABLES {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let mut releases = Release::all().iter().copied();
    let floor = releases.rfind(|release| has_feature(&release.feature()));
    let (install, file) = find_for_linking(component, target(), floor, pkg_config_dirs)?;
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

fn make_alias(file: &Path, alias: &Path) -> io::Result<()> {
    match fs::remove_file(alias) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    #[cfg(unix)]
    return std::os::unix::fs::symlink(file, alias);
    #[cfg(not(unix))]
    fs::copy(file, alias).map(drop)
}

fn has_feature(name: &str) -> bool {
    let name = name.to_uppercase().replace('-', "_");
    env::var_os(format!("CARGO_FEATURE_{name}")).is_some()
}

fn target() -> Platform {
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        Platform::Windows
    } else {
        Platform::Unix
    }
}
