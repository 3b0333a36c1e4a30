//! Approximates a matrix by one of low rank, with the SVD, and checks that the error is the least possible.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocm::prelude::*;

/// Approximates a matrix by one of low rank.
#[derive(Parser)]
struct Options {
    /// A text file with a row of numbers on each line, between commas, semicolons or spaces
    /// [default: noisy readings of three travelling waves]
    file: Option<PathBuf>,
    /// The least rank is chosen whose error is at most this share of the matrix's norm
    #[arg(long, default_value_t = 0.02)]
    tolerance: f64,
    /// Write the approximation to this file, with commas
    #[arg(long)]
    output: Option<PathBuf>,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let table = match &options.file {
        Some(file) => read(file).map_err(|error| format!("{}: {error}", file.display()))?,
        None => waves(),
    };
    let (rows, cols, values) = (table.len(), table[0].len(), table.concat());

    let stream = HipContext::new(0)?.new_stream()?;
    println!("device:  {}", stream.context().name());
    let solver = RocSolver::new(stream.clone())?;
    let a = Matrix::from_host(&stream, MatrixLayout::row_major(rows, cols), &values)?;
    let svd = solver.svd(&a, Basis::Thin)?;

    // By the theorem of Eckart and Young, the least error at a rank is the norm of the singular values beyond it.
    let spectrum = svd.values.to_host()?;
    let least_error = |rank: usize| norm(spectrum[rank..].iter().copied());
    let is_enough = |&rank: &usize| least_error(rank) <= options.tolerance * least_error(0);
    let rank = (0..spectrum.len())
        .find(is_enough)
        .unwrap_or(spectrum.len());

    let (blas, kept) = (
        solver.blas(),
        svd.values.as_view().column(0)?.slice(..rank)?,
    );
    let mut weighted = Matrix::zeros(&stream, MatrixLayout::row_major(rows, rank))?;
    let left = svd.u.as_view().block(.., ..rank)?;
    blas.diagonal_matmul(SideMode::Right, kept, left, &mut weighted)?;
    let mut approximation = Matrix::<f64>::zeros(&stream, a.layout())?;
    let right = svd.v_adjoint.as_view().block(..rank, ..)?;
    blas.matmul_views(1.0, &weighted, right, 0.0, &mut approximation)?;

    let approximation = approximation.to_host()?;
    let error = norm(values.iter().zip(&approximation).map(|(a, b)| a - b));
    println!("matrix:  {rows} × {cols}, of norm {:.4e}", least_error(0));
    println!(
        "rank:    {rank}, in {} numbers for {}",
        rank * (rows + cols),
        rows * cols
    );
    println!(
        "error:   {error:.4e}; the least possible is {:.4e}",
        least_error(rank)
    );
    let is_least = (error - least_error(rank)).abs() <= 1e-10 * least_error(0);
    if !is_least {
        return Err("the approximation is not the best of its rank".into());
    }
    if let Some(output) = &options.output {
        let line = |row: &[f64]| Vec::from_iter(row.iter().map(f64::to_string)).join(",") + "\n";
        fs::write(
            output,
            String::from_iter(approximation.chunks(cols).map(line)),
        )
        .map_err(|error| format!("{}: {error}", output.display()))?;
    }
    Ok(())
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::hypot)
}

/// The rows of a file, of which there is at least one, and which are equally long.
fn read(file: &Path) -> Result<Vec<Vec<f64>>, Box<dyn Error>> {
    let (text, mut table) = (fs::read_to_string(file)?, Vec::<Vec<f64>>::new());
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        // With semicolons between the numbers, a comma is a decimal one.
        let fields: Vec<_> = match line.trim() {
            "" => continue,
            line if line.contains(';') => line.split(';').map(|it| it.replace(',', ".")).collect(),
            line if line.contains(',') => line.split(',').map(String::from).collect(),
            line => line.split_whitespace().map(String::from).collect(),
        };
        let parse = |field: &String| {
            let value = field.trim().trim_matches('"').parse();
            value.map_err(|_| format!("{field:?} in line {number} is not a number"))
        };
        table.push(fields.iter().map(parse).collect::<Result<_, _>>()?);
        let (found, first) = (fields.len(), table[0].len());
        if found != first {
            return Err(
                format!("line {number} has {found} numbers, but the first has {first}").into(),
            );
        }
    }
    if table.is_empty() {
        return Err("it has no numbers".into());
    }
    Ok(table)
}

/// What 20 sensors read at 60 times. A wave has rank 2, so three of them have rank 6.
fn waves() -> Vec<Vec<f64>> {
    let mut rng = StdRng::seed_from_u64(0);
    let mut reading = |time: f64, place: f64| {
        let wave = |k: f64| (0.4 * k * place - 0.2 * k * k * time).sin() / k;
        wave(1.0) + wave(2.0) + wave(3.0) + rng.random_range(-0.01..0.01)
    };
    let mut row = |time: u32| {
        (0..20)
            .map(|place| reading(time.into(), place.into()))
            .collect()
    };
    (0..60).map(&mut row).collect()
}
