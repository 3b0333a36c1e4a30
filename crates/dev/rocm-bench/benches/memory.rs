//! What the allocator reserves. With the argument `--traces`, it only prints the traces.

use std::process::ExitCode;

use anyhow::Result;
use rocm_bench::{Report, memory, ours};

fn main() -> Result<ExitCode> {
    if memory::are_traces_wanted() {
        return memory::print_traces();
    }
    println!("{}", ours::describe_device()?);
    let mut report = Report::from_arguments();
    memory::compare(&mut report)?;
    Ok(report.finish())
}
