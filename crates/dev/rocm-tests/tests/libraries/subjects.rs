//! One small operation of each library, for the tests that all must pass.

use std::sync::Arc;

use rocm::hip::matrix::{MatrixView, MatrixViewMut};
use rocm::miopen::Shape;
use rocm::prelude::*;
use rocm::rocrand::{Engine, GeneratorOptions};

/// A library's handle.
pub(crate) trait Subject: Sized + Send + Sync + 'static {
    fn create(stream: Arc<HipStream>) -> rocm::Result<Self>;
    fn stream(&self) -> Arc<HipStream>;
    fn set_stream(&self, stream: Arc<HipStream>) -> rocm::Result<()>;
    /// Queues work that fills `y` from `x`, whose four elements are equal.
    fn run(&self, x: &HipSlice<f32>, y: &mut HipSlice<f32>) -> rocm::Result<()>;
    /// What that leaves in the first element of `y`, if it depends on `x`.
    fn expected(x: f32) -> Option<f32>;
}

macro_rules! subject {
    (
        $type:ty: |$stream:ident| $create:expr,
        |$this:ident, $x:pat_param, $y:ident| $run:expr,
        $expected:expr
    ) => {
        impl Subject for $type {
            fn create($stream: Arc<HipStream>) -> rocm::Result<Self> {
                Ok($create?)
            }
            fn stream(&self) -> Arc<HipStream> {
                self.stream()
            }
            fn set_stream(&self, stream: Arc<HipStream>) -> rocm::Result<()> {
                Ok(self.set_stream(stream)?)
            }
            fn run(&self, $x: &HipSlice<f32>, $y: &mut HipSlice<f32>) -> rocm::Result<()> {
                let $this = self;
                Ok($run?)
            }
            fn expected(x: f32) -> Option<f32> {
                $expected(x)
            }
        }
    };
}

fn square(x: &HipSlice<f32>) -> MatrixView<'_, f32> {
    MatrixView::row_major(x, 2, 2).unwrap()
}

fn square_mut(y: &mut HipSlice<f32>) -> MatrixViewMut<'_, f32> {
    MatrixViewMut::row_major(y, 2, 2).unwrap()
}

subject!(RocBlas: |stream| RocBlas::new(stream),
    |blas, x, y| blas.matmul_views(1.0, square(x), square(x), 0.0, square_mut(y)),
    |x| Some(2.0 * x * x));

subject!(RocSolver: |stream| RocSolver::new(stream),
    |solver, x, y| {
        solver.stream().fill(y, 6.0)?;
        let a = MatrixView::column_major(x, 1, 1)?;
        let lu = solver.queue_lu(a)?;
        lu.unchecked().solve_in_place(MatrixViewMut::column_major(y, 1, 4)?)
    },
    |x| Some(6.0 / x));

subject!(HipBlasLT: |stream| HipBlasLT::new(stream),
    |lt, x, y| lt.matmul_views(1.0, square(x), square(x), 0.0, square_mut(y)),
    |x| Some(2.0 * x * x));

subject!(Miopen: |stream| Miopen::new(stream),
    |miopen, x, y| {
        miopen.stream().memcpy_dtod(x, y)?;
        miopen.scale(Shape::new(&[4])?.view_mut(y)?, 2.0)
    },
    |x| Some(2.0 * x));

pub(crate) type Fft = FftPlan<f32, rocm::hip::Complex<f32>>;

subject!(Fft: |stream| FftPlan::real_forward(&FftProblem::new([2]), stream),
    |plan, x, y| plan.run_keeping_input(x, &mut y.transmute_mut(2).unwrap()),
    |x| Some(2.0 * x));

subject!(Comm: |stream| Comm::from_devices([stream]).map(|mut comms| comms.remove(0)),
    |comm, x, y| comm.all_reduce(x, y, ReduceOp::Sum),
    Some);

subject!(RocRand: |stream| RocRand::with_options(GeneratorOptions::new(Engine::Mtgp32), stream),
    |rng, _, y| rng.fill_with_uniform(y),
    |_| None);

/// A handle, and twice the identity.
pub(crate) struct Sparse(RocSparse, CsrMatrix<f32>);

impl Sparse {
    fn new(stream: Arc<HipStream>) -> rocm::Result<Self> {
        let sparse = RocSparse::new(stream)?;
        let matrix = CsrMatrix::from_triplets(&sparse, [4, 4], (0..4).map(|k| (k, k, 2.0)))?;
        Ok(Self(sparse, matrix))
    }

    fn stream(&self) -> Arc<HipStream> {
        self.0.stream()
    }

    fn set_stream(&self, stream: Arc<HipStream>) -> rocm::rocsparse::Result<()> {
        self.0.set_stream(stream)
    }
}

subject!(Sparse: |stream| Sparse::new(stream),
    |sparse, x, y| sparse.0.spmv(1.0, &sparse.1, x, 0.0, y),
    |x| Some(2.0 * x));
