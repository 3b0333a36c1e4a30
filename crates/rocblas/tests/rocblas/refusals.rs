//! Bad arguments, apart from buffers that are too short, which every trial tries.

use hip::{HipContext, HipSlice};
use rocblas::*;

use crate::{setup, square};

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, message: &str) {
    let error = outcome.unwrap_err();
    assert!(
        matches!(error, Error::Hip(_)) && error.to_string().contains(message),
        "{error:?}: {error}"
    );
}

#[test]
fn increments_that_blas_lacks_or_that_would_race() {
    let (stream, blas) = setup();
    let (x, mut y) = (
        stream.clone_htod(&[1.0f32; 4]).unwrap(),
        stream.clone_htod(&[2.0f32; 4]).unwrap(),
    );
    for incx in [0, -1] {
        let message = format!("vector x is {incx}, but must be positive");
        assert_refused(
            blas.scal(
                ScalConfig {
                    n: 2,
                    alpha: 0.0,
                    incx,
                },
                &mut y,
            ),
            &message,
        );
        assert_refused(blas.asum(AsumConfig { n: 2, incx }, &x), &message);
        assert_refused(blas.nrm2(Nrm2Config { n: 2, incx }, &x), &message);
        assert_refused(blas.iamin(IaminConfig { n: 2, incx }, &x), &message);
    }
    let overlap = |outcome| {
        matches!(
            outcome,
            Err(Error::Hip(hip::Error::Overlapping {
                buffer: "vector y",
                ..
            }))
        )
    };
    assert!(overlap(blas.axpy(
        AxpyConfig {
            n: 2,
            alpha: 1.0,
            incx: 1,
            incy: 0
        },
        &x,
        &mut y
    )));
    assert!(overlap(blas.copy(
        CopyConfig {
            n: 2,
            incx: 1,
            incy: 0
        },
        &x,
        &mut y
    )));
    let mut other = stream.clone_dtod(&x).unwrap();
    assert!(overlap(blas.swap(
        SwapConfig {
            n: 2,
            incx: 1,
            incy: 0
        },
        &mut other,
        &mut y
    )));
    let cfg = GerConfig {
        m: 2,
        n: 2,
        alpha: 1.0,
        incx: 1,
        incy: 0,
        lda: 2,
    };
    assert_refused(blas.ger(cfg, &x, &x, &mut y), "vector y must not be 0");
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [2.0; 4]);
}

#[test]
fn sizes_that_would_wrap() {
    let (stream, blas) = setup();
    let (x, mut y) = (
        stream.alloc_zeros::<f32>(4).unwrap(),
        stream.alloc_zeros::<f32>(4).unwrap(),
    );
    let overflows = |outcome| matches!(outcome, Err(Error::Hip(hip::Error::ExtentOverflow { .. })));
    assert_refused(
        blas.scal(
            ScalConfig {
                n: (1 << 32) + 1,
                alpha: 2.0,
                incx: 1,
            },
            &mut y,
        ),
        "4294967297 are needed",
    );
    assert!(overflows(blas.copy(
        CopyConfig {
            n: 3,
            incx: isize::MIN,
            incy: 1
        },
        &x,
        &mut y
    )));
    assert!(overflows(blas.gemm(
        GemmConfig {
            lda: usize::MAX,
            ..square(2)
        },
        &x,
        &x,
        &mut y
    )));
    let cfg = StridedBatchedConfig {
        gemm: square(1),
        batch_count: 3,
        stride_a: 0,
        stride_b: 0,
        stride_c: 1 << 63,
    };
    assert!(overflows(blas.gemm_strided_batched(cfg, &x, &x, &mut y)));
    assert_refused(
        blas.dot(
            DotConfig {
                n: usize::MAX,
                incx: 0,
                incy: 0,
            },
            &x,
            &x,
        ),
        "63 bits",
    );
    // A step that is never taken may be anything.
    blas.copy(
        CopyConfig {
            n: 1,
            incx: isize::MIN,
            incy: 0,
        },
        &x,
        &mut y,
    )
    .unwrap();
}

#[test]
fn vast_operations_on_nothing_return_at_once() {
    let (stream, blas) = setup();
    let (x, mut y) = (
        stream.alloc_zeros::<f32>(0).unwrap(),
        stream.alloc_zeros::<f32>(0).unwrap(),
    );
    let vast = isize::MAX as usize;
    let gemm = GemmConfig {
        k: vast,
        ldb: vast,
        lda: 1,
        ldc: 1,
        ..square(0)
    };
    let cfg = StridedBatchedConfig {
        gemm,
        batch_count: vast,
        stride_a: 0,
        stride_b: 0,
        stride_c: 0,
    };
    blas.gemm_strided_batched(cfg, &x, &x, &mut y).unwrap();
    let (halves, mut sums) = (
        stream.alloc_zeros::<f16>(0).unwrap(),
        stream.alloc_zeros::<f32>(0).unwrap(),
    );
    let gemm = GemmConfig {
        lda: 1,
        ldb: 1,
        ldc: 1,
        ..square(0)
    };
    blas.gemm_strided_batched_ex(
        StridedBatchedConfig { gemm, ..cfg },
        &halves,
        &halves,
        &mut sums,
    )
    .unwrap();
    let (side, uplo, trans, diag) = (
        SideMode::Left,
        FillMode::Lower,
        Operation::None,
        DiagType::Unit,
    );
    blas.trsm(
        TrsmConfig {
            side,
            uplo,
            trans,
            diag,
            m: 0,
            n: vast,
            alpha: 1.0,
            lda: 1,
            ldb: 1,
        },
        &x,
        &mut y,
    )
    .unwrap();
    let gemv = GemvConfig {
        trans,
        m: 0,
        n: 0,
        alpha: 1.0,
        lda: 1,
        incx: 1,
        beta: 0.0,
        incy: 1,
    };
    let cfg = GemvStridedBatchedConfig {
        gemv,
        batch_count: vast,
        stride_a: 0,
        stride_x: 0,
        stride_y: 0,
    };
    blas.gemv_strided_batched(cfg, &x, &x, &mut y).unwrap();
}

#[test]
fn matrices_that_overlap_themselves() {
    let (stream, blas) = setup();
    let (a, mut c) = (
        stream.alloc_zeros::<f32>(16).unwrap(),
        stream.clone_htod(&[1.0f32; 16]).unwrap(),
    );
    assert_refused(
        blas.gemm(
            GemmConfig {
                lda: 1,
                ..square(2)
            },
            &a,
            &a,
            &mut c,
        ),
        "matrix a is 1, but must be at least 2",
    );
    assert_refused(
        blas.gemm(
            GemmConfig {
                ldc: 1,
                ..square(2)
            },
            &a,
            &a,
            &mut c,
        ),
        "matrix c is 1",
    );
    let overlap = |outcome| matches!(outcome, Err(Error::Hip(hip::Error::Overlapping { .. })));
    for stride in 0..4 {
        let cfg = StridedBatchedConfig {
            gemm: square(2),
            batch_count: 2,
            stride_a: 0,
            stride_b: 0,
            stride_c: stride,
        };
        assert!(
            overlap(blas.gemm_strided_batched(cfg, &a, &a, &mut c)),
            "{stride}"
        );
        let trans = Operation::None;
        let gemv = GemvConfig {
            trans,
            m: 4,
            n: 1,
            alpha: 1.0,
            lda: 4,
            incx: 1,
            beta: 0.0,
            incy: -1,
        };
        let cfg = GemvStridedBatchedConfig {
            gemv,
            batch_count: 2,
            stride_a: 0,
            stride_x: 0,
            stride_y: stride,
        };
        assert!(
            overlap(blas.gemv_strided_batched(cfg, &a, &a, &mut c)),
            "{stride}"
        );
    }
    assert_eq!(stream.clone_dtoh(&c).unwrap(), [1.0; 16]);
}

#[test]
fn arguments_that_disagree() {
    let (stream, blas) = setup();
    let (a, mut c) = (
        stream.alloc_zeros::<f32>(12).unwrap(),
        stream.alloc_zeros::<f32>(12).unwrap(),
    );
    let wide = MatrixView::row_major(&a, 2, 3).unwrap();
    let out = MatrixViewMut::row_major(&mut c, 2, 2).unwrap();
    assert_refused(
        blas.matmul_views(1.0, wide, wide, 0.0, out),
        "a (2 × 3) by b (2 × 3) into an output of 2 × 2",
    );
    let pair = MatrixView::new(&a, wide.layout().batched(2)).unwrap();
    let out = MatrixViewMut::new(&mut c, MatrixLayout::row_major(2, 2).batched(3)).unwrap();
    assert_refused(
        blas.matmul_views(1.0, pair, wide.transposed(), 0.0, out),
        "2 of 2 × 3",
    );

    let list = [a.as_view(); 2];
    assert_refused(
        blas.gemm_batched(square(2), &list, &list, &mut [c.as_view_mut()]),
        "2, 2 and 1 matrices",
    );

    let (side, uplo, trans, diag) = (
        SideMode::Left,
        FillMode::Lower,
        Operation::None,
        DiagType::Unit,
    );
    let cfg = TrmmConfig {
        side,
        uplo,
        trans,
        diag,
        m: 2,
        n: 2,
        alpha: 1.0,
        lda: 2,
        ldb: 2,
        ldc: 3,
    };
    assert_refused(blas.trmm_in_place(cfg, &a, &mut c), "must be equal");

    let (a, mut c) = (
        a.transmute::<Complex<f32>>(4).unwrap(),
        c.transmute_mut(4).unwrap(),
    );
    let cfg = HerkConfig {
        uplo,
        trans: Operation::Transpose,
        n: 2,
        k: 2,
        alpha: 1.0,
        lda: 2,
        beta: 0.0,
        ldc: 2,
    };
    assert_refused(
        blas.herk(cfg, &a, &mut c),
        "takes None or ConjugateTranspose",
    );
    let (trans, one) = (Operation::ConjugateTranspose, Complex::ONE);
    let cfg = SyrkConfig {
        uplo,
        trans,
        n: 2,
        k: 2,
        alpha: one,
        lda: 2,
        beta: one,
        ldc: 2,
    };
    assert_refused(blas.syrk(cfg, &a, &mut c), "takes None or Transpose");
}

#[testkit::needs(two_gpus)]
#[test]
fn buffers_and_streams_of_another_device() {
    let (stream, blas) = setup();
    let foreign = HipContext::new(1).unwrap().new_stream().unwrap();
    let ones = |stream: &hip::HipStream| -> HipSlice<f32> { stream.clone_htod(&[1.0; 4]).unwrap() };
    let (here, there, mut c) = (ones(&stream), ones(&foreign), ones(&stream));
    assert_refused(blas.gemm(square(2), &here, &there, &mut c), "of device 1");
    let lists = ([here.as_view()], [there.as_view()]);
    assert_refused(
        blas.gemm_batched(square(2), &lists.0, &lists.1, &mut [c.as_view_mut()]),
        "of device 1",
    );
    assert_refused(blas.set_stream(foreign), "cannot use a stream of device 1");
    assert_eq!(blas.stream(), stream);
    blas.gemm(square(2), &here, &here, &mut c).unwrap();
    assert_eq!(stream.clone_dtoh(&c).unwrap(), [2.0; 4]);
}
