//! Runs one example.

use anyhow::{Result, bail};

#[cfg(has_kernels)]
fn main() -> Result<()> {
    use rocm_rust_examples::{histogram, mandelbrot, product, saxpy, sum};

    let arguments = Vec::from_iter(std::env::args().skip(1));
    let result = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["saxpy"] => saxpy(),
        ["sum"] => sum(),
        ["product"] => product(),
        ["histogram"] => histogram(),
        ["mandelbrot", file] => mandelbrot(file.as_ref(), 480),
        _ => bail!("usage: rust-example saxpy | sum | product | histogram | mandelbrot FILE.pgm"),
    };
    println!("{}", result?);
    Ok(())
}

#[cfg(not(has_kernels))]
fn main() -> Result<()> {
    bail!(include_str!(concat!(env!("OUT_DIR"), "/missing.txt")))
}
