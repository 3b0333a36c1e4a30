//! Gives the library the name and the symbol version that ROCm's libraries were linked against.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libhsa-runtime64.so.1");
    // Our threads outlive any `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");

    // Without the version the library still works, but the dynamic loader warns at each start.
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let script = out.join("versions.map");
    fs::write(&script, "ROCR_1 { };\n")?;
    let argument = format!("-Wl,--version-script={}", script.display());
    if linker_accepts(&argument, &out)? {
        println!("cargo::rustc-link-arg-cdylib={argument}");
    }
    Ok(())
}

/// lld merges our version script with rustc's own; GNU ld refuses to.
fn linker_accepts(argument: &str, out: &Path) -> io::Result<bool> {
    let source = out.join("probe.rs");
    fs::write(&source, "")?;
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    rustc.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(env::var("TARGET").map(|target| format!("--target={target}")));
    rustc.args(["--crate-type=cdylib", &format!("-Clink-arg={argument}")]);
    rustc.arg("--out-dir").arg(out).arg(source);
    Ok(rustc.output()?.status.success())
}
