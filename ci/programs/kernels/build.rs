//! Compiles the kernels ahead, so that the crate needs no compiler where it runs.

use hiprtc::CompileOptions;

const TARGETS: [&str; 2] = ["gfx1201", "gfx1100"];

fn main() -> hiprtc::Result<()> {
    let options = CompileOptions::new().define("BLOCK", 64);
    options.build_launchers("launchers", ["row_sums.cu", "count.hip"], TARGETS)?;
    options
        .name_expression("ops::fill<double>")
        .build_typed("kernels.cu", TARGETS)?;
    Ok(())
}
