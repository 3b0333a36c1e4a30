//! Solves `A·x = b` by conjugate gradients, with an incomplete Cholesky factor as the preconditioner.
//!
//! `A` is a Poisson problem, or a symmetric positive definite matrix from a Matrix Market file. One iteration
//! is captured as a graph and replayed. Its scalars stay on the device, so the host only watches the residual.

use std::error::Error;
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use rocm::prelude::*;
use rocm::rocsparse::sprs::{CsMat, TriMat};
use rocm::rocsparse::{self, Ic0};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SOURCE: &str = r#"
// y = a x + b y, where one of a and b is sign * top / bottom and the other is 1.
extern "C" __global__ void mix(unsigned n, bool scales_x, double sign, const double *top, const double *bottom,
                               const double *x, double *y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    double ratio = sign * *top / *bottom;
    if (i < n) y[i] = scales_x ? ratio * x[i] + y[i] : x[i] + ratio * y[i];
}"#;

/// Solves A·x = b, where b is all ones
#[derive(Parser)]
struct Options {
    /// A Matrix Market file of a symmetric positive definite matrix [default: a Poisson problem]
    file: Option<PathBuf>,
    /// The points along each side of the Poisson problem's square
    #[arg(long, default_value_t = 16, conflicts_with = "file")]
    grid: u16,
    /// The norm of the residual to reach, as a share of that of b
    #[arg(long, default_value_t = 1e-8)]
    tolerance: f64,
    /// When to give up
    #[arg(long, default_value_t = 10_000)]
    iterations: u32,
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

fn run(options: &Options) -> Result<()> {
    let matrix: CsMat<f64> = match &options.file {
        Some(path) => {
            let file = File::open(path).map_err(|error| format!("{}: {error}", path.display()))?;
            rocsparse::read_matrix_market(file)?.to_csr()
        }
        None => poisson(options.grid.into()).to_csr(),
    };
    check_symmetric(&matrix)?;
    println!("{} unknowns, {} entries", matrix.rows(), matrix.nnz());

    let sparse = RocSparse::new(HipContext::new(0)?.new_stream()?)?;
    let x = solve(&sparse, &matrix, options)?;

    // The iteration's own residual drifts from the true one, which the host computes here.
    let squares = matrix
        .outer_iterator()
        .map(|row| (1.0 - row.dot_dense(&x)).powi(2));
    let residual = (squares.sum::<f64>() / x.len() as f64).sqrt();
    println!(
        "residual on the host: {residual:.1e}; sum of x: {:.6e}",
        x.iter().sum::<f64>()
    );
    match residual <= 10.0 * options.tolerance {
        true => Ok(()),
        false => Err("the matrix is too ill-conditioned for this --tolerance".into()),
    }
}

/// The five-point Laplacian on a square of `side` × `side` points.
fn poisson(side: usize) -> TriMat<f64> {
    let mut matrix = TriMat::new((side * side, side * side));
    for point in 0..side * side {
        matrix.add_triplet(point, point, 4.0);
        let left = (point % side > 0).then(|| point - 1);
        for neighbour in left.into_iter().chain(point.checked_sub(side)) {
            matrix.add_triplet(point, neighbour, -1.0);
            matrix.add_triplet(neighbour, point, -1.0);
        }
    }
    matrix
}

fn check_symmetric(matrix: &CsMat<f64>) -> Result<()> {
    let (rows, cols) = matrix.shape();
    if rows != cols || rows == 0 {
        return Err(
            format!("the matrix is {rows} × {cols}, but must be square and not empty").into(),
        );
    }
    for (&value, (row, col)) in matrix {
        let mirror = matrix.get(col, row).copied().unwrap_or(0.0);
        if (value - mirror).abs() > 1e-12 * value.abs() {
            let (row, col) = (row + 1, col + 1);
            return Err(format!(
                "the matrix is not symmetric: ({row}, {col}) is {value}, and its mirror {mirror}"
            )
            .into());
        }
    }
    Ok(())
}

/// IC(0) can break down on a definite matrix. One with a heavier diagonal then serves nearly as well.
fn precondition(sparse: &RocSparse, a: &CsrMatrix<f64>, matrix: &CsMat<f64>) -> Result<Ic0<f64>> {
    let diagonal = matrix.iter().filter(|(_, (row, col))| row == col);
    let diagonal = CsrMatrix::from_triplets(
        sparse,
        a.shape(),
        diagonal.map(|(&value, (k, _))| (k, k, value)),
    )?;
    let mut outcome = sparse.ic0(a);
    for shift in [0.001, 0.01, 0.1, 1.0, 10.0] {
        if let Err(rocsparse::Error::NotPositiveDefinite { .. }) = outcome {
            println!("IC(0) broke down; trying with {shift} times the diagonal added");
            outcome = sparse.ic0(&sparse.sum(1.0, a, shift, &diagonal)?);
        }
    }
    Ok(outcome?)
}

fn solve(sparse: &RocSparse, matrix: &CsMat<f64>, options: &Options) -> Result<Vec<f64>> {
    let (stream, n) = (sparse.stream(), u32::try_from(matrix.rows())?);
    let blas = RocBlas::new(stream.clone())?;
    let a = CsrMatrix::from_sprs(sparse, matrix)?;
    let (product, preconditioner) = (sparse.plan_spmv(&a)?, precondition(sparse, &a, matrix)?);

    let code = rocm::hiprtc::compile(SOURCE, stream.context().target())?;
    let kernel = stream.context().load_module(code)?.load_function("mix")?;
    type Buffer = HipSlice<f64>;
    let mix =
        |scales_x: bool, sign: f64, [top, bottom]: [&Buffer; 2], x: &Buffer, y: &mut Buffer| {
            let mut launch = stream.launch_builder(&kernel);
            launch
                .arg(n)
                .arg(scales_x)
                .arg(sign)
                .arg(top)
                .arg(bottom)
                .arg(x)
                .arg(y);
            // SAFETY: every scalar below has one element, and every vector `n`.
            unsafe { launch.launch(LaunchConfig::for_num_elems(n)) }
        };

    let (ones, zeros) = (
        |len| stream.clone_htod(&vec![1.0; len]),
        |len| stream.alloc_zeros::<f64>(len),
    );
    let len = matrix.rows();
    let (mut x, mut r, mut z, mut p, mut q) = (
        zeros(len)?,
        ones(len)?,
        zeros(len)?,
        zeros(len)?,
        zeros(len)?,
    );
    let (mut rz, mut last_rz, mut pq, mut rr) = (zeros(1)?, ones(1)?, zeros(1)?, zeros(1)?);
    let iteration = stream.capture(|| -> rocm::Result<()> {
        preconditioner.solve(&r, &mut z)?;
        blas.inner_product_into(&r, &z, &mut rz)?;
        mix(false, 1.0, [&rz, &last_rz], &z, &mut p)?;
        product.run(1.0, &a, &p, 0.0, &mut q)?;
        blas.inner_product_into(&p, &q, &mut pq)?;
        mix(true, 1.0, [&rz, &pq], &p, &mut x)?;
        mix(true, -1.0, [&rz, &pq], &q, &mut r)?;
        blas.inner_product_into(&r, &r, &mut rr)?;
        Ok(stream.memcpy_dtod(&rz, &mut last_rz)?)
    })?;

    for count in 1..=options.iterations {
        iteration.launch()?;
        let residual = (stream.clone_dtoh(&rr)?[0] / f64::from(n)).sqrt();
        if residual <= options.tolerance {
            println!("converged in {count} iterations");
            return Ok(stream.clone_dtoh(&x)?);
        }
        if !residual.is_finite() || stream.clone_dtoh(&pq)?[0] <= 0.0 {
            return Err("the matrix is not positive definite".into());
        }
    }
    Err(format!("no convergence in {} --iterations", options.iterations).into())
}
