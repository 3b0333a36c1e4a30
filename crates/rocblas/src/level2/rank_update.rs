use hip::HipSlice;

use crate::operand::{A, X, Y, by_columns, check_shape, check_vector};
use crate::options::{Mirror, Raw};
use crate::sys::rocblas_fill;
use crate::{
    FillMode, MatrixInput, MatrixLayout, MatrixView, MatrixViewMut, Result, RocBlas, Scalar,
    VectorView, result,
};

/// # Updates of a matrix by vectors
///
/// Of a symmetric or Hermitian matrix, only the triangle `fill` is read and written.
impl RocBlas {
    /// `A ← α·x·yᵀ + A`.
    #[doc(alias = "ger", alias = "geru")]
    pub fn add_outer_product<'a, T: Scalar>(
        &self,
        alpha: T,
        x: impl Into<VectorView<'a, T>>,
        y: impl Into<VectorView<'a, T>>,
        a: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        self.outer_product(Mirror::Symmetric, alpha, x.into(), y.into(), a.into())
    }

    /// `A ← α·x·yᴴ + A`.
    #[doc(alias = "gerc")]
    pub fn add_conjugate_outer_product<'a, T: Scalar>(
        &self,
        alpha: T,
        x: impl Into<VectorView<'a, T>>,
        y: impl Into<VectorView<'a, T>>,
        a: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        self.outer_product(Mirror::Hermitian, alpha, x.into(), y.into(), a.into())
    }

    /// `A ← α·x·xᵀ + A` for a symmetric `A`.
    #[doc(alias = "syr")]
    pub fn symmetric_rank_1_update<'a, T: Scalar>(
        &self,
        fill: FillMode,
        alpha: T,
        x: impl Into<VectorView<'a, T>>,
        a: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let x = x.into();
        let (uplo, n, a, _) = check_update(fill, x, a.into())?;
        // SAFETY: `x` has `n` elements, and `a` is column-major and `n × n`.
        self.call().run((x, a), |h, (x, a)| unsafe {
            result::syr(h, uplo, n, &alpha, x.ptr, x.step, a.ptr, a.step)
        })
    }

    /// `A ← α·x·xᴴ + A` for a Hermitian `A`.
    #[doc(alias = "her")]
    pub fn hermitian_rank_1_update<'a, T: Scalar>(
        &self,
        fill: FillMode,
        alpha: T::Real,
        x: impl Into<VectorView<'a, T>>,
        a: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        let (x, mut spare) = (x.into(), None);
        let (uplo, n, a, flips) = check_update(fill, x, a.into())?;
        // The transpose of a Hermitian matrix is its conjugate.
        let x = self.conjugated_if(flips && T::IS_COMPLEX, x, &mut spare)?;
        // SAFETY: `x` has `n` elements, and `a` is column-major and `n × n`.
        self.call().run((x, a), |h, (x, a)| unsafe {
            result::her(h, uplo, n, &alpha, x.ptr, x.step, a.ptr, a.step)
        })
    }

    /// `A ← α·x·yᵀ + α·y·xᵀ + A` for a symmetric `A`.
    #[doc(alias = "syr2")]
    pub fn symmetric_rank_2_update<'a, T: Scalar>(
        &self,
        fill: FillMode,
        alpha: T,
        x: impl Into<VectorView<'a, T>>,
        y: impl Into<VectorView<'a, T>>,
        a: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        self.rank_two(
            Mirror::Symmetric,
            fill,
            alpha,
            [x.into(), y.into()],
            a.into(),
        )
    }

    /// `A ← α·x·yᴴ + conj(α)·y·xᴴ + A` for a Hermitian `A`.
    #[doc(alias = "her2")]
    pub fn hermitian_rank_2_update<'a, T: Scalar>(
        &self,
        fill: FillMode,
        alpha: T,
        x: impl Into<VectorView<'a, T>>,
        y: impl Into<VectorView<'a, T>>,
        a: impl Into<MatrixViewMut<'a, T>>,
    ) -> Result<()> {
        self.rank_two(
            Mirror::Hermitian,
            fill,
            alpha,
            [x.into(), y.into()],
            a.into(),
        )
    }

    fn outer_product<T: Scalar>(
        &self,
        mirror: Mirror,
        alpha: T,
        x: VectorView<'_, T>,
        y: VectorView<'_, T>,
        a: MatrixViewMut<'_, T>,
    ) -> Result<()> {
        let [m, n] = check_shape(A, a.layout(), [x.len(), y.len()])?;
        check_vector(X, x, x.len())?;
        check_vector(Y, y, y.len())?;
        let ((a, flips), conjugates, mut spare) = (by_columns(a), mirror.conjugates::<T>(), None);
        // In the transpose `y` comes first, where rocBLAS cannot conjugate it.
        let y = self.conjugated_if(flips && conjugates, y, &mut spare)?;
        let (m, n, x, y) = if flips { (n, m, y, x) } else { (m, n, x, y) };
        let routine = if conjugates && !flips {
            result::gerc
        } else {
            result::ger
        };
        // SAFETY: `x` has `m` elements, `y` has `n`, and `a` is column-major and `m × n`.
        self.call().run((x, y, a), |h, (x, y, a)| unsafe {
            routine(h, m, n, &alpha, x.ptr, x.step, y.ptr, y.step, a.ptr, a.step)
        })
    }

    fn rank_two<T: Scalar>(
        &self,
        mirror: Mirror,
        fill: FillMode,
        alpha: T,
        [x, y]: [VectorView<'_, T>; 2],
        a: MatrixViewMut<'_, T>,
    ) -> Result<()> {
        let (mut spare_x, mut spare_y) = (None, None);
        let (uplo, n, a, flips) = check_update(fill, x, a)?;
        check_vector(Y, y, x.len())?;
        // The transpose of `α·x·yᴴ` is `α·conj(y)·conj(x)ᴴ`.
        let conjugates = flips && mirror.conjugates::<T>();
        let x = self.conjugated_if(conjugates, x, &mut spare_x)?;
        let y = self.conjugated_if(conjugates, y, &mut spare_y)?;
        let operands = if flips { (y, x, a) } else { (x, y, a) };
        let routine = mirror.pick([result::syr2, result::her2]);
        // SAFETY: both vectors have `n` elements, and `a` is column-major and `n × n`.
        self.call().run(operands, |h, (x, y, a)| unsafe {
            routine(
                h, uplo, n, &alpha, x.ptr, x.step, y.ptr, y.step, a.ptr, a.step,
            )
        })
    }

    /// `x`, or on `condition` a copy of its conjugate in `spare`. Its step must not be 0.
    fn conjugated_if<'a, T: Scalar>(
        &self,
        condition: bool,
        x: VectorView<'a, T>,
        spare: &'a mut Option<HipSlice<T>>,
    ) -> Result<VectorView<'a, T>> {
        if !condition {
            return Ok(x);
        }
        let column =
            MatrixLayout::row_major(x.len(), 1).with_leading_dimension(x.step().unsigned_abs());
        let column = MatrixInput::from(MatrixView::from_view(x.data(), column)?);
        let copy = column.conjugated_if(true).plain(self, spare)?.view.data();
        Ok(VectorView::new(copy, x.len(), x.step().signum())?)
    }
}

/// Checks that `a` is square, with a row for each element of `x`. It returns the triangle, the order and the
/// matrix once that is column-major, and whether that transposed it.
fn check_update<'a, T>(
    fill: FillMode,
    x: VectorView<'_, T>,
    a: MatrixViewMut<'a, T>,
) -> Result<(rocblas_fill, i64, MatrixViewMut<'a, T>, bool)> {
    check_shape(A, a.layout(), [x.len(); 2])?;
    let (n, (a, flips)) = (check_vector(X, x, x.len())?, by_columns(a));
    Ok((fill.flipped_if(flips).raw(), n, a, flips))
}
