//! A solver with its random numbers, and the checks that all tests make.

use std::marker::PhantomData;
use std::sync::Arc;

use hip::{AllocationMode, HipContext, HipStream};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocsolver::{Determinant, ErrorKind, FillMode, Matrix, MatrixLayout, Order, RocSolver};

use crate::host::{C64, Host, Kind, Number, Widen, norm, real};

/// `quick`, and with `ROCSOLVER_TEST_LARGE=1` also `large`, which reach rocSOLVER's blocked algorithms.
pub(crate) fn cases<C: Copy>(quick: &[C], large: &[C]) -> Vec<C> {
    let is_large = std::env::var_os("ROCSOLVER_TEST_LARGE").is_some_and(|value| value == "1");
    [quick, if is_large { large } else { &[] }].concat()
}

pub(crate) struct Trial<T> {
    pub(crate) stream: Arc<HipStream>,
    pub(crate) solver: RocSolver,
    pub(crate) rng: StdRng,
    element: PhantomData<T>,
}

impl<T: Number> Trial<T> {
    /// Buffers and the workspace have their exact sizes, so the simulator sees every overrun.
    pub(crate) fn new() -> Self {
        let context = HipContext::new(0).unwrap();
        (context.set_allocation_mode(AllocationMode::Uncached)).unwrap();
        let stream = context.new_stream().unwrap();
        let solver = loop {
            match RocSolver::new(stream.clone()) {
                Err(error) if error.kind() == ErrorKind::Capture => {} // another test's
                other => break other.unwrap(),
            }
        };
        solver.blas().set_workspace_size(1).unwrap();
        let seed = std::env::var("ROCSOLVER_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
        let variant = size_of::<T>() as u64 + u64::from(T::IS_COMPLEX);
        Self {
            stream,
            solver,
            rng: StdRng::seed_from_u64(seed << 8 | variant),
            element: PhantomData,
        }
    }

    pub(crate) fn draw(&mut self, kinds: &[Kind], shape: [usize; 2]) -> Vec<Host> {
        println!("{kinds:?} of {shape:?}");
        let draw = |kind: &Kind| kind.draw::<T>(&mut self.rng, shape);
        kinds.iter().map(draw).collect()
    }

    pub(crate) fn draw_hermitian(&mut self, kinds: &[Kind], n: usize, definite: bool) -> Vec<Host> {
        println!("{kinds:?} of order {n}");
        let draw = |kind: &Kind| kind.draw_hermitian::<T>(&mut self.rng, n, definite);
        kinds.iter().map(draw).collect()
    }

    /// A batch in a random order, perhaps padded with NaN, that ends with its last element.
    pub(crate) fn upload(&mut self, batch: &[Host]) -> Matrix<T> {
        let (rows, cols) = batch[0].shape();
        let order = [Order::RowMajor, Order::ColumnMajor][self.rng.random_range(0..2)];
        let layout = MatrixLayout::new(rows, cols, order).batched(batch.len());
        let [gap, between] = [(); 2].map(|()| 3 * self.rng.random_range(0..2));
        let layout = layout.with_leading_dimension(layout.leading_dimension() + gap);
        let layout = layout.with_batch_stride(layout.batch_stride() + between);
        let mut values = vec![T::narrow(real(f64::NAN)); layout.extent().span().unwrap()];
        for (member, a) in batch.iter().enumerate() {
            for (i, j) in (0..rows).flat_map(|i| (0..cols).map(move |j| (i, j))) {
                values[offset(layout, member, i, j)] = T::narrow(a[(i, j)]);
            }
        }
        Matrix::from_host(&self.stream, layout, &values).unwrap()
    }

    pub(crate) fn fill(&mut self) -> FillMode {
        [FillMode::Lower, FillMode::Upper][self.rng.random_range(0..2)]
    }

    /// A batch with NaN outside its triangle `fill`.
    pub(crate) fn upload_triangle(&mut self, fill: FillMode, batch: &[Host]) -> Matrix<T> {
        let is_kept = |i, j| i == j || (i > j) == (fill == FillMode::Lower);
        let mask = |i, j, value| if is_kept(i, j) { value } else { real(f64::NAN) };
        let masked: Vec<_> = batch.iter().map(|a| a.map_with_location(mask)).collect();
        self.upload(&masked)
    }

    /// Checks that `found` is within a few roundings of `expected`, where `scale` bounds the terms of both.
    #[track_caller]
    pub(crate) fn assert_near(&self, found: &Host, expected: &Host, scale: f64) {
        assert_eq!(found.shape(), expected.shape());
        let roundings = 8.0 + found.nrows().max(found.ncols()) as f64;
        let (error, unit) = (norm(&(found - expected)), T::EPSILON * scale);
        assert!(
            error <= roundings * unit,
            "off by {:.3e} roundings, of {roundings} allowed",
            error / unit
        );
    }

    #[track_caller]
    pub(crate) fn assert_solves(&self, a: &Host, x: &Host, b: &Host) {
        self.assert_near(&(a * x), b, norm(a) * norm(x));
    }

    #[track_caller]
    pub(crate) fn assert_inverts(&self, a: &Host, inverse: &Host) {
        self.assert_solves(a, inverse, &Host::identity(a.nrows(), a.nrows()));
    }

    #[track_caller]
    pub(crate) fn assert_orthonormal(&self, q: &Host) {
        let identity = Host::identity(q.ncols(), q.ncols());
        self.assert_near(&(q.adjoint() * q), &identity, norm(q));
    }

    /// Compares with nalgebra's, as far as the condition of each matrix allows.
    #[track_caller]
    pub(crate) fn assert_determinants(&self, batch: &[Host], found: Determinant<T>) {
        let (values, signs) = (download(&found.value), download(&found.sign));
        for (member, (a, ln_abs)) in batch.iter().zip(download(&found.ln_abs)).enumerate() {
            let (n, size) = (a.nrows() as f64, norm(a).max(f64::MIN_POSITIVE));
            let unit = a.unscale(size);
            let (mut sign, mut ln, mut condition) = (real(1.0), 0.0, 1.0);
            if !a.is_empty() {
                let lu = unit.lu();
                sign = lu.p().determinant();
                for pivot in lu.u().diagonal().iter() {
                    (sign, ln) = (sign * pivot / pivot.norm(), ln + (pivot.norm() * size).ln());
                }
                condition = norm(&lu.try_inverse().unwrap());
            }
            let bound = T::EPSILON * ((8.0 + n) * condition + 4.0 * ln.abs());
            let error = (ln_abs[0].re - ln).hypot((signs[member][0] - sign).norm());
            assert!(error <= bound, "{error:e} exceeds {bound:e}");
            let value: C64 = values[member][0];
            let is_in_range = ln.abs() < T::HUGE.ln();
            assert!(!is_in_range || (value.unscale(ln.exp()) - sign).norm() <= 2.0 * bound);
        }
    }
}

fn offset(layout: MatrixLayout, member: usize, i: usize, j: usize) -> usize {
    let [down, across] = layout.strides();
    member * layout.batch_stride() + i * down + j * across
}

pub(crate) fn download<T: Widen>(batch: &Matrix<T>) -> Vec<Host> {
    let (layout, values) = (batch.layout(), batch.to_host().unwrap());
    let member = |member| {
        let element = |i, j| values[offset(layout, member, i, j)].wide();
        Host::from_fn(layout.rows(), layout.cols(), element)
    };
    (0..layout.batch_count()).map(member).collect()
}

/// Downloads a result, which must have the order of `source`.
#[track_caller]
pub(crate) fn like<T: Number>(
    source: &Matrix<T>,
    result: rocsolver::Result<Matrix<T>>,
) -> Vec<Host> {
    let result = result.unwrap();
    assert_eq!(result.layout().order(), source.layout().order());
    download(&result)
}
