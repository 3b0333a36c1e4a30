//! A user's build script is the one call of `build`. This one also lets the workspace build with no toolchain for kernels.

use rocm_device_build::{Options, Result, Toolchain};

fn main() -> Result<()> {
    println!("cargo::rustc-check-cfg=cfg(has_kernels)");
    println!("cargo::rerun-if-env-changed=ROCM_TEST_TARGETS");
    Toolchain::watch();
    if let Err(missing) = Toolchain::find(false) {
        std::fs::write(out("missing.txt"), missing.to_string()).expect("OUT_DIR is writable");
        return Ok(());
    }
    let targets = std::env::var("ROCM_TEST_TARGETS").unwrap_or("gfx1201,gfx1100,gfx942".into());
    // With line tables always, the checker needs no second build.
    let options = Options::new().line_tables(true);
    options.build("kernels", targets.split(','))?;
    options.build("tests/kernels", targets.split(','))?;
    println!("cargo::rustc-cfg=has_kernels");
    Ok(())
}

fn out(file: &str) -> std::path::PathBuf {
    std::path::Path::new(&std::env::var_os("OUT_DIR").expect("Cargo sets it")).join(file)
}
