//! Each product and the sum, by its error in each element.

for_each_type!(spmv, spmm, sddmm, spgemm, sum);

mod generic {
    use ndarray::{Array2, s};
    use rocsparse::format::{Coo, Csc, Csr, Format};
    use rocsparse::{Index, Order, RocSparse, SparseMatrix};

    use crate::host::{Draw, Host, Number, Wide, assert_close, dense_sizes, sizes};
    use crate::operands::{
        ORDERS, block_sizes, download, download_dense, each_view, upload, upload_dense,
    };

    /// Checks that `found` is `α·A·B + β·C`.
    #[track_caller]
    fn assert_product<T: Number>(
        what: &str,
        found: &Array2<Wide>,
        [alpha, beta]: [Wide; 2],
        a: &Host,
        b: &Array2<Wide>,
        c: &Array2<Wide>,
    ) {
        let exact = (a * b) * alpha + c * beta;
        let size = (&sizes(a) * &dense_sizes(b)) * alpha.norm() + dense_sizes(c) * beta.norm();
        assert_close::<T>(what, found, &exact, &size, a.cols());
    }

    /// `c`, or NaNs if `beta` says that it is not read.
    fn poisoned(c: &Array2<Wide>, beta: Wide) -> Array2<Wide> {
        c.mapv(|value| {
            if beta == Wide::ZERO {
                f64::NAN.into()
            } else {
                value
            }
        })
    }

    pub(super) fn spmv<T: Number, I: Index>(sparse: &RocSparse) {
        for mut draw in Draw::rounds() {
            for a in draw.assortment::<T>() {
                let (x, y) = (draw.dense::<T>(a.cols(), 1), draw.dense::<T>(a.rows(), 1));
                let [alpha, beta] = [(); 2].map(|()| draw.value::<T>(0));
                each_view::<T, I>(sparse, &a, |what, view| {
                    let plan = sparse.plan_spmv(view).unwrap();
                    // A gap makes a vector strided.
                    let cases = [
                        (alpha, beta, 0, true),
                        (alpha, Wide::ZERO, 0, true),
                        (alpha, beta, 0, false),
                        (alpha, Wide::ZERO, 2, false),
                        (Wide::ZERO, beta, 0, true),
                    ];
                    for (alpha, beta, gap, is_planned) in cases {
                        let input = upload_dense::<T>(sparse, &x, Order::RowMajor, gap);
                        let mut output =
                            upload_dense::<T>(sparse, &poisoned(&y, beta), Order::RowMajor, gap);
                        let (from, to) = (
                            input.as_view().column(0).unwrap(),
                            output.as_view_mut().column(0).unwrap(),
                        );
                        match is_planned {
                            true => plan.run(T::narrow(alpha), view, from, T::narrow(beta), to),
                            false => sparse.spmv(T::narrow(alpha), view, from, T::narrow(beta), to),
                        }
                        .unwrap();
                        assert_product::<T>(
                            what,
                            &download_dense(&output),
                            [alpha, beta],
                            &a,
                            &x,
                            &y,
                        );
                    }
                });
            }
            let (a, x) = (draw.sparse::<T>([5, 9], 0.5), draw.dense::<T>(9, 1));
            let backwards = upload_dense::<T>(
                sparse,
                &x.slice(s![..;-1, ..]).to_owned(),
                Order::RowMajor,
                1,
            );
            let (zeros, csr) = (Array2::zeros((5, 1)), upload::<Csr, T, I>(sparse, &a));
            let mut y = upload_dense::<T>(sparse, &zeros, Order::RowMajor, 0);
            let (from, to) = (
                backwards.as_view().column(0).unwrap(),
                y.as_view_mut().column(0).unwrap(),
            );
            sparse
                .spmv(
                    T::real(1.0),
                    &csr,
                    from.reversed(),
                    T::real(0.0),
                    to.reversed(),
                )
                .unwrap();
            let y = download_dense(&y).slice(s![..;-1, ..]).to_owned();
            assert_product::<T>("reversed", &y, [Wide::ONE, Wide::ZERO], &a, &x, &zeros);
        }
    }

    pub(super) fn spmm<T: Number, I: Index>(sparse: &RocSparse) {
        for mut draw in Draw::rounds() {
            // These are coprime in length with the orders, and cross the widths at which rocSPARSE changes kernels.
            let mut widths = [1, 3, 0, 17, 35, 2, 66].into_iter().cycle().enumerate();
            for a in draw.assortment::<T>() {
                each_view::<T, I>(sparse, &a, |what, view| {
                    for (turn, cols) in widths.by_ref().take(2) {
                        let (b, c) = (
                            draw.dense::<T>(a.cols(), cols),
                            draw.dense::<T>(a.rows(), cols),
                        );
                        let (alpha, beta) = (
                            draw.value::<T>(0),
                            draw.value::<T>(0) * f64::from(turn % 3 != 0),
                        );
                        let input = upload_dense::<T>(sparse, &b, ORDERS[turn % 2], turn % 5);
                        let mut output = upload_dense::<T>(
                            sparse,
                            &poisoned(&c, beta),
                            ORDERS[turn / 2 % 2],
                            turn % 3,
                        );
                        sparse
                            .spmm(T::narrow(alpha), view, &input, T::narrow(beta), &mut output)
                            .unwrap();
                        assert_product::<T>(
                            what,
                            &download_dense(&output),
                            [alpha, beta],
                            &a,
                            &b,
                            &c,
                        );
                    }
                });
            }
        }
    }

    pub(super) fn sddmm<T: Number, I: Index>(sparse: &RocSparse) {
        fn check<F: Format, T: Number, I: Index>(
            sparse: &RocSparse,
            draw: &mut Draw,
            turn: usize,
            mut c: SparseMatrix<F, T, I>,
        ) {
            let ([rows, cols], inner, old) = (c.shape(), [3, 1, 0, 20, 70][turn % 5], download(&c));
            let (a, b) = (draw.dense::<T>(rows, inner), draw.dense::<T>(inner, cols));
            let (alpha, beta) = (
                draw.value::<T>(0),
                draw.value::<T>(0) * f64::from(!turn.is_multiple_of(3)),
            );
            if beta == Wide::ZERO {
                sparse
                    .stream()
                    .fill(&mut c.values_mut(), T::real(f64::NAN))
                    .unwrap();
            }
            let left = upload_dense::<T>(sparse, &a, ORDERS[turn % 2], turn % 3);
            let right = upload_dense::<T>(sparse, &b, ORDERS[turn / 2 % 2], turn % 2);
            sparse
                .sddmm(T::narrow(alpha), &left, &right, T::narrow(beta), &mut c)
                .unwrap();
            let exact = a.dot(&b) * old.map(|_| alpha).to_dense() + old.to_dense() * beta;
            let size = dense_sizes(&a).dot(&dense_sizes(&b)) * alpha.norm()
                + sizes(&old).to_dense() * beta.norm();
            assert_close::<T>(
                &format!("{c:?}"),
                &download(&c).to_dense(),
                &exact,
                &size,
                inner,
            );
        }
        for mut draw in Draw::rounds() {
            for (turn, c) in draw.assortment::<T>().iter().enumerate() {
                let csr = upload::<Csr, T, I>(sparse, c);
                for size in block_sizes(c) {
                    check(
                        sparse,
                        &mut draw,
                        turn + size,
                        sparse.to_bsr(&csr, size).unwrap(),
                    );
                }
                check(sparse, &mut draw, turn, csr);
                check(sparse, &mut draw, turn + 3, upload::<Csc, T, I>(sparse, c));
                check(sparse, &mut draw, turn + 9, upload::<Coo, T, I>(sparse, c));
            }
        }
    }

    pub(super) fn spgemm<T: Number, I: Index>(sparse: &RocSparse) {
        for mut draw in Draw::rounds() {
            for (a, cols) in draw
                .assortment::<T>()
                .iter()
                .zip([3, 2, 5, 4, 1, 0, 12, 30])
            {
                let (b, alpha) = (draw.sparse::<T>([a.cols(), cols], 0.5), draw.value::<T>(0));
                let exact = a.to_dense().dot(&b.to_dense()) * alpha;
                let size = sizes(a).to_dense().dot(&sizes(&b).to_dense()) * alpha.norm();
                let check = |what: &str, product| {
                    let product = download::<Csr, T, I>(&product);
                    assert_close::<T>(what, &product.to_dense(), &exact, &size, a.cols());
                    product
                };
                let (left, right) = (
                    upload::<Csr, T, I>(sparse, a),
                    upload::<Csc, T, I>(sparse, &b),
                );
                let product = check(
                    "CSR by CSC",
                    sparse.spgemm(T::narrow(alpha), &left, &right).unwrap(),
                );
                assert_eq!(product.structure_view(), (a * &b).structure_view());
                if cols == 12 {
                    each_view(sparse, a, |what, left| {
                        drop(check(
                            what,
                            sparse.spgemm(T::narrow(alpha), left, &right).unwrap(),
                        ))
                    });
                }
            }
        }
    }

    pub(super) fn sum<T: Number, I: Index>(sparse: &RocSparse) {
        for mut draw in Draw::rounds() {
            for a in draw.assortment::<T>() {
                let b = draw.sparse::<T>(a.shape().into(), 0.3);
                let [alpha, beta] = [(); 2].map(|()| draw.value::<T>(0));
                let exact = &a.map(|value| value * alpha) + &b.map(|value| value * beta);
                let size = sizes(&a).to_dense() * alpha.norm() + sizes(&b).to_dense() * beta.norm();
                let right = upload::<Csc, T, I>(sparse, &b);
                let check = |what: &str, left: rocsparse::SparseView<'_, T, I>| {
                    let sum = download(
                        &sparse
                            .sum(T::narrow(alpha), left, T::narrow(beta), &right)
                            .unwrap(),
                    );
                    assert_close::<T>(what, &sum.to_dense(), &exact.to_dense(), &size, 2);
                    sum
                };
                assert_eq!(
                    check("CSR", upload::<Csr, T, I>(sparse, &a).as_view()).structure_view(),
                    exact.structure_view()
                );
                if a.rows() == 15 {
                    each_view(sparse, &a, |what, left| drop(check(what, left)));
                }
            }
        }
    }
}
