//! Operands on the device, in every form that stands for one on the host.

use ndarray::Array2;
use rocsparse::format::{Coo, Csc, Csr, Format, Unblocked};
use rocsparse::{
    Index, Matrix, MatrixLayout, MatrixView, Order, RocSparse, SparseMatrix, SparseView,
};

use crate::host::{Host, Number, Wide, adjoint};

pub(crate) const ORDERS: [Order; 2] = [Order::RowMajor, Order::ColumnMajor];

pub(crate) fn upload<F: Unblocked, T: Number, I: Index>(
    sparse: &RocSparse,
    a: &Host,
) -> SparseMatrix<F, T, I> {
    SparseMatrix::from_sprs(sparse, &a.map(|&value| T::narrow(value))).unwrap()
}

pub(crate) fn download<F: Format, T: Number, I: Index>(a: &SparseMatrix<F, T, I>) -> Host {
    a.to_sprs().unwrap().map(|value| value.wide()).into_csr()
}

/// The sizes of block that `a` divides into.
pub(crate) fn block_sizes(a: &Host) -> impl Iterator<Item = usize> {
    [2, 3, 7, 8]
        .into_iter()
        .filter(|&size| a.rows().is_multiple_of(size) && a.cols().is_multiple_of(size))
}

/// Calls `check` with views of every format and operation, all of which equal `a`.
pub(crate) fn each_view<T: Number, I: Index>(
    sparse: &RocSparse,
    a: &Host,
    mut check: impl FnMut(&str, SparseView<'_, T, I>),
) {
    let mut check =
        |name: &str, view: SparseView<'_, T, I>| check(&format!("{name} of {:?}", a.shape()), view);
    let (csr, csr_of_adjoint) = (
        upload::<Csr, T, I>(sparse, a),
        upload::<Csr, T, I>(sparse, &adjoint(a)),
    );
    check("CSR", csr.as_view());
    check("CSC", upload::<Csc, T, I>(sparse, a).as_view());
    check("COO", upload::<Coo, T, I>(sparse, a).as_view());
    check("adjoint CSR", csr_of_adjoint.adjoint());
    check(
        "adjoint CSC",
        upload::<Csc, T, I>(sparse, &adjoint(a)).adjoint(),
    );
    for size in block_sizes(a).take(2) {
        check("BSR", sparse.to_bsr(&csr, size).unwrap().as_view());
        check(
            "adjoint BSR",
            sparse.to_bsr(&csr_of_adjoint, size).unwrap().adjoint(),
        );
    }
}

/// `a` in `order`, with `gap` NaNs between its lines and nothing after the last.
pub(crate) fn upload_dense<T: Number>(
    sparse: &RocSparse,
    a: &Array2<Wide>,
    order: Order,
    gap: usize,
) -> Matrix<T> {
    let layout = MatrixLayout::new(a.nrows(), a.ncols(), order);
    let layout = layout.with_leading_dimension(layout.leading_dimension() + gap);
    let mut values = vec![T::real(f64::NAN); layout.extent().span().unwrap()];
    for ((row, col), &value) in a.indexed_iter() {
        values[row * layout.strides()[0] + col * layout.strides()[1]] = T::narrow(value);
    }
    Matrix::from_host(&sparse.stream(), layout, &values).unwrap()
}

pub(crate) fn download_dense<'a, T: Number>(a: impl Into<MatrixView<'a, T>>) -> Array2<Wide> {
    a.into().to_ndarray().unwrap().mapv(T::wide)
}
