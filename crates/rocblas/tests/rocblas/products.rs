//! The GEMM family, for every pair of input and output types.

use rocblas::{
    GemmConfig, GemmInput, GemmScalar, MatrixLayout, MatrixView, MatrixViewMut, Operation,
    StridedBatchedConfig,
};

use crate::dense::Dense;
use crate::level3::stored;
use crate::number::Number;
use crate::operand::{Operand, Placement};
use crate::trial::{Trial, slack};

suite!(
    UNIFORM = gemm, gemm_strided_batched, gemm_batched;
    [
        (f32), (f64), (rocblas::Complex<f32>), (rocblas::Complex<f64>), (rocblas::f16),
        (rocblas::bf16)
    ]
);
suite!(
    MIXED = gemm_ex, gemm_strided_batched_ex, gemm_batched_ex, matmul_views;
    [
        (rocblas::f16, rocblas::f16), (rocblas::f16, f32), (rocblas::bf16, rocblas::bf16),
        (rocblas::bf16, f32), (i8, i32), (f32, f32)
    ]
);

fn draw<S: Number>(t: &mut Trial<'_>) -> (GemmConfig<S>, [Placement; 3]) {
    let options = (t.operation(), t.operation());
    draw_with(t, options)
}

fn draw_with<S: Number>(
    t: &mut Trial<'_>,
    (transa, transb): (Operation, Operation),
) -> (GemmConfig<S>, [Placement; 3]) {
    let (m, n, k, alpha, beta) = (t.size(), t.size(), t.size(), t.scalar(), t.scalar());
    let [a, b, c] =
        [stored(transa, [m, k]), stored(transb, [k, n]), [m, n]].map(|shape| t.grid(shape));
    (
        GemmConfig {
            transa,
            transb,
            m,
            n,
            k,
            alpha,
            lda: a.ld,
            ldb: b.ld,
            beta,
            ldc: c.ld,
        },
        [a, b, c],
    )
}

struct Matrices<I, O> {
    a: Operand<I>,
    b: Operand<I>,
    c: Operand<O>,
}

impl<I: Number + GemmInput<O, Compute: Number>, O: Number> Matrices<I, O> {
    fn new<S: Number>(t: &mut Trial<'_>, cfg: GemmConfig<S>, [a, b, c]: [Placement; 3]) -> Self {
        Self {
            a: t.random(a),
            b: t.random(b),
            c: t.scaled(c, cfg.beta.exact()),
        }
    }

    fn single<S: Number>(t: &mut Trial<'_>) -> (GemmConfig<S>, Self) {
        let (cfg, at) = draw(t);
        (cfg, Self::new(t, cfg, at))
    }

    fn strided<S: Number>(
        t: &mut Trial<'_>,
        (gemm, [a, b, c]): (GemmConfig<S>, [Placement; 3]),
    ) -> (StridedBatchedConfig<S>, Self) {
        let batch_count = t.batch_count();
        let at = [
            t.inputs(a, batch_count),
            t.inputs(b, batch_count),
            t.outputs(c, batch_count),
        ];
        let [stride_a, stride_b, stride_c] = at.map(|at| at.stride);
        (
            StridedBatchedConfig {
                gemm,
                batch_count,
                stride_a,
                stride_b,
                stride_c,
            },
            Self::new(t, gemm, at),
        )
    }

    fn list<S: Number>(t: &mut Trial<'_>) -> (GemmConfig<S>, Vec<Self>) {
        let (cfg, at) = draw(t);
        (
            cfg,
            (0..t.batch_count())
                .map(|_| Self::new(t, cfg, at))
                .collect(),
        )
    }

    /// The slack is that of the compute type, so sums in a narrower one would fail.
    #[track_caller]
    fn expect<S: Number>(&self, cfg: GemmConfig<S>) {
        let Self { a, b, c } = self;
        let expected = |i| -> Dense {
            let product = &a.member(i).op(cfg.transa) * &b.member(i).op(cfg.transb);
            product.times(cfg.alpha.exact()) + c.member(i).times(cfg.beta.exact())
        };
        c.expect(
            &Vec::from_iter((0..c.at.count).map(expected)),
            slack::<I::Compute>(cfg.k),
        );
    }
}

fn gemm<T: Number + GemmScalar<Compute: Number>>(t: &mut Trial<'_>) {
    let (cfg, mut it) = Matrices::<T, T>::single(t);
    t.run(cfg, |blas, cfg| {
        blas.gemm(cfg, &it.a.view(), &it.b.view(), &mut it.c.view_mut())
    });
    it.expect(cfg);
}

fn gemm_ex<I: Number + GemmInput<O, Compute: Number>, O: Number>(t: &mut Trial<'_>) {
    let (cfg, mut it) = Matrices::<I, O>::single(t);
    t.run(cfg, |blas, cfg| {
        blas.gemm_ex(cfg, &it.a.view(), &it.b.view(), &mut it.c.view_mut())
    });
    it.expect(cfg);
}

fn gemm_strided_batched<T: Number + GemmScalar<Compute: Number>>(t: &mut Trial<'_>) {
    let one = draw(t);
    let (cfg, mut it) = Matrices::<T, T>::strided(t, one);
    t.run(cfg, |blas, cfg| {
        blas.gemm_strided_batched(cfg, &it.a.view(), &it.b.view(), &mut it.c.view_mut())
    });
    it.expect(cfg.gemm);
}

fn gemm_strided_batched_ex<I: Number + GemmInput<O, Compute: Number>, O: Number>(
    t: &mut Trial<'_>,
) {
    let one = draw(t);
    let (cfg, mut it) = Matrices::<I, O>::strided(t, one);
    t.run(cfg, |blas, cfg| {
        blas.gemm_strided_batched_ex(cfg, &it.a.view(), &it.b.view(), &mut it.c.view_mut())
    });
    it.expect(cfg.gemm);
}

type Lists<'a, I, O> = (
    Vec<hip::HipView<'a, I>>,
    Vec<hip::HipView<'a, I>>,
    Vec<hip::HipViewMut<'a, O>>,
);

fn views<I: Number, O: Number>(list: &mut [Matrices<I, O>]) -> Lists<'_, I, O> {
    list.iter_mut()
        .map(|it| (it.a.view(), it.b.view(), it.c.view_mut()))
        .collect()
}

fn gemm_batched<T: Number + GemmScalar<Compute: Number>>(t: &mut Trial<'_>) {
    let (cfg, mut list) = Matrices::<T, T>::list(t);
    t.run(cfg, |blas, cfg| {
        let (a, b, mut c) = views(&mut list);
        blas.gemm_batched(cfg, &a, &b, &mut c)
    });
    list.iter().for_each(|it| it.expect(cfg));
}

fn gemm_batched_ex<I: Number + GemmInput<O, Compute: Number>, O: Number>(t: &mut Trial<'_>) {
    let (cfg, mut list) = Matrices::<I, O>::list(t);
    t.run(cfg, |blas, cfg| {
        let (a, b, mut c) = views(&mut list);
        blas.gemm_batched_ex(cfg, &a, &b, &mut c)
    });
    list.iter().for_each(|it| it.expect(cfg));
}

/// A transposed column-major matrix is a row-major one, so this reaches all eight orders.
fn matmul_views<I: Number + GemmInput<O, Compute: Number>, O: Number>(t: &mut Trial<'_>) {
    let plain = [Operation::None, Operation::Transpose];
    let (options, by_rows) = ((t.pick(&plain), t.pick(&plain)), t.pick(&[false, true]));
    let one = draw_with(t, options);
    let (StridedBatchedConfig { gemm: cfg, .. }, mut it) = Matrices::<I, O>::strided(t, one);
    let layout = |at: Placement, operation| {
        let count = if at.stride == 0 && at.count > 1 && at.len() > at.offset {
            1
        } else {
            at.count
        };
        let stored =
            MatrixLayout::column_major(at.shape[0], at.shape[1]).with_leading_dimension(at.ld);
        let stored = stored.batched(count).with_batch_stride(at.stride);
        if operation == Operation::None {
            stored
        } else {
            stored.transposed()
        }
    };
    let layouts = [
        layout(it.a.at, cfg.transa),
        layout(it.b.at, cfg.transb),
        layout(it.c.at, Operation::None),
    ];
    t.run((layouts, by_rows), |blas, _| {
        let a = MatrixView::from_view(it.a.view(), layouts[0])?;
        let b = MatrixView::from_view(it.b.view(), layouts[1])?;
        let c = MatrixViewMut::from_view(it.c.view_mut(), layouts[2])?;
        match by_rows {
            true => blas.matmul_views(
                cfg.alpha,
                b.transposed(),
                a.transposed(),
                cfg.beta,
                c.transposed(),
            ),
            false => blas.matmul_views(cfg.alpha, a, b, cfg.beta, c),
        }
    });
    it.expect(cfg);
}

/// For leading dimensions that rocBLAS may have no kernel for, but must not get wrong.
pub(crate) fn right_or_unsupported<I: Number + GemmInput<O, Compute: Number>, O: Number>(
    t: &mut Trial<'_>,
) {
    let (cfg, mut it) = Matrices::<I, O>::single(t);
    match t
        .blas()
        .gemm_ex(cfg, &it.a.view(), &it.b.view(), &mut it.c.view_mut())
    {
        Ok(()) => it.expect(cfg),
        Err(rocblas::Error::NotSupported { .. }) => it.c.expect(&[it.c.dense()], 0.0),
        Err(error) => panic!("{error}"),
    }
}

/// Beyond 32 bits rocBLAS rounds to `bf16` before it adds `β·C`, so this leaves that out.
pub(crate) fn bf16_with_no_beta(t: &mut Trial<'_>) {
    let (cfg, at) = draw(t);
    let (cfg, mut it) =
        Matrices::<rocblas::bf16, rocblas::bf16>::strided(t, (GemmConfig { beta: 0.0, ..cfg }, at));
    t.run(cfg, |blas, cfg| {
        blas.gemm_strided_batched_ex(cfg, &it.a.view(), &it.b.view(), &mut it.c.view_mut())
    });
    it.expect(cfg.gemm);
}

/// More than a grid has room for in its third dimension.
#[test]
fn a_batch_may_exceed_16_bits() {
    let (stream, blas) = crate::setup();
    let values = Vec::from_iter((0..66_000).map(|index| index as f32));
    let (a, b) = (
        stream.clone_htod(&values).unwrap(),
        stream.clone_htod(&[2.0]).unwrap(),
    );
    let mut c = stream.alloc_zeros(values.len()).unwrap();
    let cfg = StridedBatchedConfig {
        gemm: crate::square(1),
        batch_count: values.len(),
        stride_a: 1,
        stride_b: 0,
        stride_c: 1,
    };
    blas.gemm_strided_batched(cfg, &a, &b, &mut c).unwrap();
    assert!(
        stream
            .clone_dtoh(&c)
            .unwrap()
            .into_iter()
            .eq(values.iter().map(|value| 2.0 * value))
    );
}
