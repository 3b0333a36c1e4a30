//! Making matrices, and converting them. Nothing is rounded, so all must be exact.

use rocsparse::{BsrMatrix, CooMatrix, CscMatrix, CsrMatrix, Matrix, Order};

use crate::handle;

for_each_type!(formats, dense, triplets);

mod generic {
    use ndarray::Array2;
    use rand::RngExt;
    use rocsparse::format::{Csc, Csr};
    use rocsparse::{BsrMatrix, CooMatrix, CscMatrix, CsrMatrix, Index, RocSparse};
    use sprs::TriMat;

    use crate::host::{Draw, Host, Number, Wide};
    use crate::operands::{
        ORDERS, block_sizes, download, download_dense, each_view, upload, upload_dense,
    };

    pub(super) fn formats<T: Number, I: Index>(sparse: &RocSparse) {
        for mut draw in Draw::rounds() {
            for a in draw.assortment::<T>() {
                let (csr, transpose) =
                    (upload::<Csr, T, I>(sparse, &a), a.transpose_view().to_csr());
                assert_eq!(download(&sparse.transpose(&csr).unwrap()), transpose);
                assert_eq!(
                    download(&sparse.transpose(&upload::<Csc, T, I>(sparse, &a)).unwrap()),
                    transpose
                );
                assert_eq!(download(&sparse.to_coo(&csr).unwrap()), a);
                assert_eq!(
                    download(&sparse.convert_indices::<i32, _, _, _>(&csr).unwrap()),
                    a
                );
                for size in block_sizes(&a).take(1) {
                    let bsr = sparse.to_bsr(&csr, size).unwrap();
                    let blocks = std::collections::BTreeSet::from_iter(
                        a.iter().map(|(_, (row, col))| (row / size, col / size)),
                    );
                    assert_eq!(
                        (bsr.block_size(), bsr.nnz()),
                        (size, blocks.len() * size * size)
                    );
                    assert_eq!(
                        download(&sparse.transpose(&bsr).unwrap()).to_dense(),
                        transpose.to_dense()
                    );
                }
            }
            let a = draw.sparse::<T>([6, 12], 0.3);
            each_view::<T, I>(sparse, &a, |what, view| {
                let (csr, csc) = (sparse.to_csr(view).unwrap(), sparse.to_csc(view).unwrap());
                // Taking the buffers back checks that they are sorted.
                let csr = CsrMatrix::from_buffers(
                    sparse,
                    [6, 12],
                    &csr.offsets(),
                    &csr.indices(),
                    &csr.values(),
                );
                let csc = CscMatrix::from_buffers(
                    sparse,
                    [6, 12],
                    &csc.offsets(),
                    &csc.indices(),
                    &csc.values(),
                );
                let bsr = sparse.to_bsr(view, 3).unwrap();
                let bsr = BsrMatrix::from_buffers(
                    sparse,
                    [6, 12],
                    3,
                    &bsr.offsets(),
                    &bsr.indices(),
                    &bsr.values(),
                );
                for found in [
                    download(&csr.unwrap()),
                    download(&csc.unwrap()),
                    download(&bsr.unwrap()),
                ] {
                    assert_eq!(found.to_dense(), a.to_dense(), "{what}");
                }
            });
        }
    }

    pub(super) fn dense<T: Number, I: Index>(sparse: &RocSparse) {
        for mut draw in Draw::rounds() {
            for (turn, a) in draw.assortment::<T>().iter().enumerate() {
                let dense = upload_dense::<T>(sparse, &a.to_dense(), ORDERS[turn % 2], turn % 3);
                assert_eq!(
                    download(&CsrMatrix::<T, I>::from_dense(sparse, &dense).unwrap()),
                    *a
                );
                assert_eq!(
                    download(&CscMatrix::<T, I>::from_dense(sparse, &dense).unwrap()),
                    *a
                );
                each_view::<T, I>(sparse, a, |what, view| {
                    let nans = Array2::from_elem(a.shape(), f64::NAN.into());
                    let mut dense = upload_dense::<T>(sparse, &nans, ORDERS[turn % 2], 1);
                    sparse.write_dense(view, &mut dense).unwrap();
                    assert_eq!(download_dense(&dense), a.to_dense(), "{what}");
                });
            }
        }
    }

    pub(super) fn triplets<T: Number, I: Index + TryFrom<usize, Error: std::fmt::Debug>>(
        sparse: &RocSparse,
    ) {
        let stream = sparse.stream();
        for mut draw in Draw::rounds() {
            for ((rows, cols), count) in [((0, 0), 0), ((3, 2), 0), ((1, 1), 3), ((9, 30), 600)] {
                let mut all = TriMat::new((rows, cols));
                for _ in 0..count {
                    // Small integers add up exactly in any order.
                    let value = Wide::new(
                        draw.0.random_range(1..9).into(),
                        draw.0.random_range(1..9).into(),
                    );
                    all.add_triplet(
                        draw.0.random_range(0..rows),
                        draw.0.random_range(0..cols),
                        T::narrow(value).wide(),
                    );
                }
                let exact: Host = all.to_csr();
                let values = Vec::from_iter(all.data().iter().map(|&value| T::narrow(value)));
                let listed = TriMat::from_triplets(
                    (rows, cols),
                    all.row_inds().into(),
                    all.col_inds().into(),
                    values.clone(),
                );
                assert_eq!(
                    download(&CscMatrix::<T, I>::from_sprs(sparse, &listed).unwrap()),
                    exact
                );

                let upload = |indices: &[usize]| {
                    stream.clone_htod(&Vec::from_iter(
                        indices.iter().map(|&index| I::try_from(index).unwrap()),
                    ))
                };
                let (down, across) = (
                    upload(all.row_inds()).unwrap(),
                    upload(all.col_inds()).unwrap(),
                );
                let (shape, values) = ([rows, cols], stream.clone_htod(&values).unwrap());
                assert_eq!(
                    download(
                        &CooMatrix::from_device_triplets(sparse, shape, &down, &across, &values)
                            .unwrap()
                    ),
                    exact
                );
                assert_eq!(
                    download(
                        &CscMatrix::from_device_triplets(sparse, shape, &down, &across, &values)
                            .unwrap()
                    ),
                    exact
                );
            }
        }
    }
}

#[test]
fn each_format_is_laid_out_as_documented() {
    let sparse = handle();
    let stream = sparse.stream();
    let indices = |view| stream.clone_dtoh::<i32>(&view).unwrap();
    let values = |view| stream.clone_dtoh::<f32>(&view).unwrap();
    let triplets = [(1, 3, 3.0), (1, 0, 2.0), (0, 3, 1.0)];

    let csc = CscMatrix::from_triplets(&sparse, [2, 4], triplets).unwrap();
    assert_eq!(
        (indices(csc.offsets()), indices(csc.indices())),
        (vec![0, 1, 1, 1, 3], vec![1, 0, 1])
    );
    assert_eq!(values(csc.values()), [2.0, 1.0, 3.0]);
    let coo = CooMatrix::from_triplets(&sparse, [2, 4], triplets).unwrap();
    assert_eq!(
        (indices(coo.row_indices()), indices(coo.col_indices())),
        (vec![0, 1, 1], vec![3, 0, 3])
    );
    let bsr = BsrMatrix::from_triplets(&sparse, [2, 4], 2, triplets).unwrap();
    assert_eq!(
        (indices(bsr.offsets()), indices(bsr.indices())),
        (vec![0, 2], vec![0, 1])
    );
    assert_eq!(
        values(bsr.values()),
        [0.0, 0.0, 2.0, 0.0, 0.0, 1.0, 0.0, 3.0]
    );
}

#[test]
fn columns_beyond_32_bits_are_sorted() {
    let sparse = handle();
    let stream = sparse.stream();
    let cols = stream
        .clone_htod(&[1i64 << 32, 5, 1 << 22, 1 << 32, 4])
        .unwrap();
    let (rows, values) = (
        stream.alloc_zeros(5).unwrap(),
        stream.clone_htod(&[1f32, 2.0, 3.0, 4.0, 6.0]).unwrap(),
    );
    let a = CsrMatrix::from_device_triplets(&sparse, [1, (1 << 32) + 1], &rows, &cols, &values)
        .unwrap();
    assert_eq!(
        a.to_triplets().unwrap(),
        [
            (0, 4, 6.0),
            (0, 5, 2.0),
            (0, 1 << 22, 3.0),
            (0, 1 << 32, 5.0)
        ]
    );
    let error = sparse.convert_indices::<i32, _, _, _>(&a).unwrap_err();
    assert!(error.to_string().contains("use i64"), "{error}");
}

#[test]
fn arrays_of_any_strides_go_there_and_back() {
    let sparse = handle();
    let array = ndarray::array![
        [1f32, 0.0, 2.0, 0.0],
        [0.0, 3.0, 0.0, 0.0],
        [4.0, 0.0, 0.0, 0.0],
        [0.0; 4]
    ];
    for view in [
        array.view(),
        array.t(),
        array.slice(ndarray::s![..;-1, ..;2]),
        array.slice(ndarray::s![..0, ..]),
    ] {
        let dense = Matrix::from_ndarray(&sparse.stream(), view).unwrap();
        let a = BsrMatrix::<f32>::from_dense(&sparse, &dense, 2).unwrap();
        assert_eq!(
            sparse
                .to_dense(&a, Order::ColumnMajor)
                .unwrap()
                .to_ndarray()
                .unwrap(),
            view
        );
    }
}
