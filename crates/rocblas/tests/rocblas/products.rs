//! The GEMM family, for every pair of input and output types.

use rocblas::{
    GemmConfig, GemmInput, GemmScalar, MatrixLayout, MatrixView, MatrixViewMut, Operation,
    StridedBatchedConfig, bf16,
};

use crate::dense::Dense;
use crate::level3::stored;
use crate::number::Number;
use crate::operand::{Operand, Placement};
use crate::suite::run;
use crate::trial::{Style, Trial, slack};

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
    let ([m, n, k], alpha, beta) = (t.sizes(), t.scalar(), t.scalar());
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
        let (a, b, c) = (t.random(a), t.random(b), t.scaled(c, cfg.beta.exact()));
        Self { a, b, c }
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

/// On gfx1100 rocBLAS 7.2 would give most of these to `gemv`.
#[test]
fn a_product_of_one_row_or_column_is_rounded_once() {
    let (stream, blas) = crate::setup();
    // 1 + 2⁻⁹ rounds to 1 in `bf16`.
    let a = stream
        .clone_htod(&[1.0, 1.0 / 512.0].map(bf16::from_f32))
        .unwrap();
    let ones = stream.clone_htod(&[bf16::ONE; 6]).unwrap();
    let operations = [Operation::None, Operation::Transpose];
    for (transa, transb) in operations
        .into_iter()
        .flat_map(|a| operations.map(|b| (a, b)))
    {
        for (m, n, left, right) in [(1, 1, &a, &ones), (1, 3, &a, &ones), (3, 1, &ones, &a)] {
            let (lda, ldb) = (stored(transa, [m, 2])[0], stored(transb, [2, n])[0]);
            let cfg = GemmConfig {
                transa,
                transb,
                m,
                n,
                k: 2,
                alpha: 1.0,
                lda,
                ldb,
                beta: -1.0,
                ldc: m,
            };
            let mut c = [0; 2].map(|_| stream.clone_htod(&vec![bf16::ONE; m * n]).unwrap());
            blas.gemm_ex(cfg, left, right, &mut c[0]).unwrap();
            blas.gemm_batched_ex(cfg, &[left.as_view()], &[right.as_view()], &mut c[1..])
                .unwrap();
            for c in c {
                let expected = vec![bf16::from_f32(1.0 / 512.0); m * n];
                assert_eq!(stream.clone_dtoh(&c).unwrap(), expected, "{cfg:?}");
            }
        }
    }
}

/// This rocBLAS has no hipBLASLt to hand products to, so this shows only that the guards for one
/// that has keep them right: the copies of factors, and the wait for a list of addresses.
#[test]
fn the_guards_against_hipblaslt_keep_products_right() {
    testkit::isolated(&[("ROCBLAS_USE_HIPBLASLT", "1")], || {
        let cases = Vec::from_iter(MIXED.iter().flat_map(|cases| [&cases[2..3], &cases[4..5]]));
        run(&cases, Style::Odd, 3);
        run(&cases, Style::Edges, 8);
        run(&cases, Style::Captured, 1);
    })
    .assert_success();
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
        // With no transpose, our own kernel for a matrix and a vector would take it.
        gemm: GemmConfig {
            transa: Operation::Transpose,
            ..crate::square(1)
        },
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
