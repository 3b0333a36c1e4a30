//! What the allocator reserves. With the argument `--traces`, it only prints the traces.

use std::io::{BufWriter, stdout};
use std::process::ExitCode;

use anyhow::Result;
use rocm_bench::{Report, memory, ours};

fn main() -> Result<ExitCode> {
    if std::env::args().any(|word| word == "--traces") {
        memory::write_traces(BufWriter::new(stdout()))?;
        return Ok(ExitCode::SUCCESS);
    }
    println!("{}", ours::describe_device()?);
    let mut report = Report::from_arguments();
    memory::compare(&mut report)?;
    Ok(report.finish())
}
