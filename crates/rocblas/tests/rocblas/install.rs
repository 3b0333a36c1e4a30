//! Installs and devices on which rocBLAS itself would end the process.

use std::os::unix::process::ExitStatusExt;

use rocblas::*;

use crate::suite::run;
use crate::trial::Style;
use crate::{setup, square};

const NO_KERNELS: (&str, &str) = ("ROCBLAS_TENSILE_LIBPATH", env!("CARGO_MANIFEST_DIR"));

#[test]
fn missing_kernels_are_an_error_for_what_needs_them() {
    testkit::isolated(&[NO_KERNELS], || {
        let (stream, blas) = setup();
        let n = 260;
        let (a, mut c) = (
            stream.alloc_zeros::<f32>(n * n).unwrap(),
            stream.alloc_zeros(n * n).unwrap(),
        );
        let (side, uplo, trans, diag) = (
            SideMode::Left,
            FillMode::Lower,
            Operation::None,
            DiagType::Unit,
        );
        let (m, k, lda, ldb, ldc, alpha, beta) = (n, n, n, n, n, 1.0, 0.0);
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
        let outcomes = [
            blas.gemm(square(n), &a, &a, &mut c),
            blas.gemm_batched(
                square(n),
                &[a.as_view()],
                &[a.as_view()],
                &mut [c.as_view_mut()],
            ),
            blas.symm(
                SymmConfig {
                    side,
                    uplo,
                    m,
                    n,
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
            blas.syrk(syrk, &a, &mut c),
            blas.herk(syrk, &a, &mut c),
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
        ];
        for outcome in outcomes {
            let Err(Error::NoKernels {
                processor, folder, ..
            }) = outcome
            else {
                panic!("{outcome:?}")
            };
            assert_eq!(
                (&*processor, folder.to_str().unwrap()),
                (blas.context().target().processor(), NO_KERNELS.1)
            );
        }

        // The rest must not touch them, even at sizes where it works in blocks.
        let elementwise = crate::level3::ALL
            .iter()
            .filter(|cases| ["geam", "dgmm"].contains(&&cases[0].0[..4]));
        let others = crate::level1::ALL
            .iter()
            .chain(crate::level2::ALL)
            .chain(elementwise);
        run(
            &Vec::from_iter(others.map(|cases| &cases[..1])),
            Style::Large,
            1,
        );
    })
    .assert_success();
}

#[test]
fn with_the_check_turned_off_rocblas_aborts() {
    let outcome = testkit::isolated(&[NO_KERNELS, ("ROCM_RS_SKIP_KERNEL_CHECK", "1")], || {
        let (stream, blas) = setup();
        let (a, mut c) = (
            stream.alloc_zeros(64).unwrap(),
            stream.alloc_zeros(64).unwrap(),
        );
        blas.gemm(square(8), &a, &a, &mut c).unwrap();
    });
    assert_eq!(
        outcome.assert_stderr("TensileLibrary").status.signal(),
        Some(6),
        "{outcome}"
    );
}

/// 6.4's rocBLAS has no code at all for this device, and 7.2's has.
#[testkit::needs(set_processor)]
#[test]
fn a_device_that_is_too_new_is_an_error() {
    testkit::isolated(&[("ROCM_SIM_ARCH", "gfx1201")], || {
        let (stream, blas) = setup();
        let (a, mut c) = (
            stream.clone_htod(&[1.0; 4]).unwrap(),
            stream.alloc_zeros(4).unwrap(),
        );
        let is_known = !result::get_version_string().unwrap().starts_with("4.");
        let product = blas.gemm(square(2), &a, &a, &mut c);
        let scaled = blas.scal(
            ScalConfig {
                n: 4,
                alpha: 2.0,
                incx: 1,
            },
            &mut c,
        );
        for outcome in [product, scaled] {
            match outcome {
                Ok(()) => assert!(is_known),
                Err(error) => assert!(
                    !is_known && matches!(error, Error::NoKernels { .. }),
                    "{error}"
                ),
            }
        }
        assert_eq!(
            stream.clone_dtoh(&c).unwrap(),
            [if is_known { 4.0 } else { 0.0 }; 4]
        );
    })
    .assert_success();
}

#[testkit::needs(set_memory)]
#[test]
fn running_out_of_memory_is_an_error_and_loses_nothing() {
    testkit::isolated(&[("ROCM_SIM_MEMORY", "200M")], || {
        let (stream, blas) = setup();
        let context = stream.context();
        let is_out = |error: &Error| matches!(error, Error::OutOfMemory { .. });
        let mut handles = Vec::new();
        let error = loop {
            match RocBlas::new(stream.clone()) {
                Ok(handle) => handles.push(handle),
                Err(error) => break error,
            }
        };
        assert!(is_out(&error), "{error}");
        let count = handles.len();
        drop(handles);
        for _ in 0..2 * count {
            RocBlas::new(stream.clone()).unwrap();
        }

        let x = stream.clone_htod(&[1.0f32; 5000]).unwrap();
        assert!(is_out(&blas.set_workspace_size(1 << 30).unwrap_err()));
        assert_eq!(
            blas.asum(AsumConfig { n: 5000, incx: 1 }, &x).unwrap(),
            5000.0
        );

        // With a little less workspace than it asks for, `trsm` would get this wrong.
        let (m, n) = (256, 140);
        let (a, mut b) = (
            stream.alloc_zeros::<f32>(m * m).unwrap(),
            stream.clone_htod(&vec![1.0; m * n]).unwrap(),
        );
        let (side, uplo, trans, diag) = (
            SideMode::Left,
            FillMode::Lower,
            Operation::None,
            DiagType::Unit,
        );
        let cfg = TrsmConfig {
            side,
            uplo,
            trans,
            diag,
            m,
            n,
            alpha: 2.0,
            lda: m,
            ldb: m,
        };
        blas.set_workspace_size(0).unwrap();
        blas.trsm(cfg, &a, &mut b).unwrap();
        let preferred = blas.workspace_size().unwrap();
        blas.set_workspace_size(preferred - 64).unwrap();
        context.trim().unwrap();
        context.set_memory_limit(Some(context.memory_stats().reserved_bytes));
        assert!(is_out(&blas.trsm(cfg, &a, &mut b).unwrap_err()));
        context.set_memory_limit(None);
        blas.trsm(cfg, &a, &mut b).unwrap();
        assert!(stream.clone_dtoh(&b).unwrap() == vec![4.0; m * n]);
    })
    .assert_success();
}

#[test]
fn the_version_is_that_of_the_loaded_file() {
    let version = version().unwrap();
    let file = sys::library().unwrap().path().canonicalize().unwrap();
    let suffix = format!(".so.{}.{}", version.major(), version.minor());
    assert!(
        file.to_str().unwrap().contains(&suffix),
        "{version} {file:?}"
    );
}

/// HIP loads a kernel into the device's memory on first use, and crashes if it cannot.
#[testkit::needs(set_memory)]
#[test]
fn a_full_device_does_not_end_the_process() {
    testkit::isolated(&[("ROCM_SIM_MEMORY", "1G")], || {
        let (stream, blas) = setup();
        let context = stream.context();
        let a = stream.clone_htod(&[3.0f32; 64]).unwrap();
        let [mut c, mut y] = [0; 2].map(|_| stream.alloc_zeros(64).unwrap());
        let (n, incx, incy) = (64, 1, -1);
        blas.scal(
            ScalConfig {
                n,
                alpha: 2.0,
                incx,
            },
            &mut y,
        )
        .unwrap();

        context
            .set_allocation_mode(hip::AllocationMode::default())
            .unwrap();
        let fill = || {
            // SAFETY: nothing reads them.
            let take = |size| unsafe { stream.alloc::<u8>(size) }.ok();
            let sizes = [64 << 20, 1 << 20, 4 << 10].into_iter();
            Vec::from_iter(sizes.flat_map(|size| std::iter::from_fn(move || take(size))))
        };
        let mut both = || {
            [
                blas.copy(CopyConfig { n, incx, incy }, &a, &mut y),
                blas.gemm(square(8), &a, &a, &mut c),
            ]
        };
        let ballast = fill();
        let _last = testkit::take_last_memory();
        for outcome in both() {
            assert!(
                matches!(outcome, Err(Error::OutOfMemory { .. })),
                "{outcome:?}"
            );
        }
        // Now it is the cache that fills the device.
        drop(ballast);
        assert!(context.mem_get_info().unwrap().0 < 32 << 20);
        both().into_iter().for_each(Result::unwrap);
        assert_eq!(stream.clone_dtoh(&y).unwrap(), [3.0; 64]);
        assert_eq!(stream.clone_dtoh(&c).unwrap(), [72.0; 64]);
    })
    .assert_success();
}
