//! Strides that do not fit 32 bits. The buffers span many gigabytes, of which little is touched.

use rocblas::*;

use crate::suite::run;
use crate::trial::Style;
use crate::{level1, level2, level3, products};

/// Too much for 32 bits as bytes, as a signed count, and as any count.
const STRIDES: [usize; 3] = [1 << 30, 1 << 31, 1 << 32];

fn with_vast_memory(body: impl FnOnce()) {
    testkit::isolated(&[("ROCM_SIM_MEMORY", "4T")], body).assert_success();
}

#[testkit::needs(set_memory)]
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

#[testkit::needs(set_memory)]
#[test]
fn leading_dimensions_of_products() {
    let wide = [products::UNIFORM[0], &products::MIXED[0][4..5]];
    with_vast_memory(|| {
        for power in [16, 22, 24, 26, 28, 29, 30] {
            run(&wide, Style::Far(1 << power), 2);
        }
        for far in [1 << 31, 1 << 32] {
            run(
                &[products::UNIFORM, products::MIXED].concat(),
                Style::Far(far),
                2,
            );
        }
    });
}

#[testkit::needs(set_memory)]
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

#[testkit::needs(set_memory)]
#[test]
fn blocks_too_far_apart_for_rocblas_are_refused() {
    with_vast_memory(|| {
        let (stream, blas) = crate::setup();
        let (n, ld) = (260, 1 << 25);
        // SAFETY: the host reads neither.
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

/// Several tiles of our kernel, and several steps along the sum.
#[testkit::needs(set_memory)]
#[test]
fn wide_products_with_far_columns() {
    let cases = [products::UNIFORM[1], &products::MIXED[0][4..5]];
    with_vast_memory(|| run(&cases, Style::FarAndWide, 1));
}
