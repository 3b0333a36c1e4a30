//! Strides that do not fit 32 bits. The buffers span many gigabytes, of which little is touched.

use rocblas::*;

use crate::products::{self, right_or_unsupported};
use crate::suite::{Cases, run};
use crate::trial::Style;
use crate::{level1, level2, level3};

/// Too much for 32 bits as bytes, as a signed count, and as any count.
const STRIDES: [usize; 3] = [1 << 30, 1 << 31, 1 << 32];

fn with_vast_memory(body: impl FnOnce()) {
    testkit::isolated(&[("ROCM_SIM_MEMORY", "4T")], body).assert_success();
}

#[test]
fn increments_and_leading_dimensions() {
    with_vast_memory(|| {
        for far in STRIDES {
            run(
                &[level1::ALL, level2::ALL, level3::ALL].concat(),
                Style::Far(far),
                2,
            );
        }
    });
}

#[test]
fn leading_dimensions_of_products() {
    const WIDE: Cases = &[
        ("f32", right_or_unsupported::<f32, f32>),
        ("c64", right_or_unsupported::<Complex<f64>, Complex<f64>>),
        ("f16", right_or_unsupported::<f16, f16>),
        ("i8", right_or_unsupported::<i8, i32>),
    ];
    with_vast_memory(|| {
        for power in [16, 22, 24, 26, 28, 29, 30] {
            run(&[WIDE], Style::Far(1 << power), 2);
        }
        let all = [products::UNIFORM, products::MIXED]
            .concat()
            .into_iter()
            .flat_map(|cases| cases.chunks(1));
        let mut cases = Vec::from_iter(all.filter(|case| !case[0].0.ends_with("bf16 >")));
        cases.push(&[("bf16", products::bf16_with_no_beta)]);
        for far in [1 << 31, 1 << 32] {
            run(&cases, Style::Far(far), 2);
        }
    });
}

#[test]
fn batch_strides() {
    let strided = [products::UNIFORM, products::MIXED, level2::ALL]
        .concat()
        .into_iter();
    let strided = Vec::from_iter(strided.filter(|cases| cases[0].0.contains("strided")));
    assert_eq!(strided.len(), 3);
    with_vast_memory(|| {
        STRIDES
            .into_iter()
            .for_each(|far| run(&strided, Style::FarBatches(far), 2))
    });
}

#[test]
fn blocks_too_far_apart_for_rocblas_are_refused() {
    with_vast_memory(|| {
        let (stream, blas) = crate::setup();
        let (n, ld) = (260, 1 << 25);
        // SAFETY: nothing reads them.
        let [a, mut c] = [0; 2].map(|_| unsafe { stream.alloc::<f32>(n * ld) }.unwrap());
        let (side, uplo, trans, diag) = (
            SideMode::Right,
            FillMode::Lower,
            Operation::Transpose,
            DiagType::Unit,
        );
        let (m, k, lda, ldb, ldc, alpha, beta) = (n, n, ld, n, n, 1.0, 0.0);
        let trmm = TrmmConfig {
            side,
            uplo,
            trans,
            diag,
            m,
            n,
            alpha,
            lda,
            ldb,
            ldc,
        };
        let syrk = SyrkConfig {
            uplo,
            trans,
            n,
            k,
            alpha,
            lda,
            beta,
            ldc,
        };
        for outcome in [
            blas.symm(
                SymmConfig {
                    side,
                    uplo,
                    m,
                    n,
                    alpha,
                    lda: n,
                    ldb: ld,
                    beta,
                    ldc,
                },
                &a,
                &a,
                &mut c,
            ),
            blas.syrk(syrk, &a, &mut c),
            blas.herk(
                SyrkConfig {
                    lda: n,
                    ldc: ld,
                    ..syrk
                },
                &a,
                &mut c,
            ),
            blas.syr2k(
                Syr2kConfig {
                    uplo,
                    trans,
                    n,
                    k,
                    alpha,
                    lda,
                    ldb,
                    beta,
                    ldc,
                },
                &a,
                &a,
                &mut c,
            ),
            blas.her2k(
                Her2kConfig {
                    uplo,
                    trans,
                    n,
                    k,
                    alpha,
                    lda,
                    ldb,
                    beta,
                    ldc,
                },
                &a,
                &a,
                &mut c,
            ),
            blas.trmm(trmm, &a, &a, &mut c),
            blas.trmm_in_place(trmm, &a, &mut c),
            blas.trsm(
                TrsmConfig {
                    side,
                    uplo,
                    trans,
                    diag,
                    m,
                    n,
                    alpha,
                    lda,
                    ldb,
                },
                &a,
                &mut c,
            ),
        ] {
            let Err(Error::NotSupported { call, .. }) = outcome else {
                panic!("{outcome:?}")
            };
            assert!(!call.starts_with("rocblas_"), "{call} was called");
        }
    });
}
