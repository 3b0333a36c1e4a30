//! Matrices that an operation reads, and how they are put into a form that rocBLAS takes.
//!
//! rocBLAS knows only column-major matrices. A row-major one is the transpose of a column-major one, so an
//! operation first transposes its whole formula if its output is row-major. Each input is then stated as
//! an [`Operation`] on what is stored. Where the routine has no such operation, the input is copied.

use std::ops::Range;

use hip::HipSlice;

use crate::element::is_complex;
use crate::options::Mirror;
use crate::{
    DiagType, Element, FillMode, Matrix, MatrixLayout, MatrixView, Operation, Order, Result,
    RocBlas, own,
};

/// A matrix that an operation reads: a [`MatrixView`], a reference to a [`Matrix`], or the [`adjoint`] of either.
#[derive(Debug, Clone, Copy)]
pub struct MatrixInput<'a, T> {
    pub(crate) view: MatrixView<'a, T>,
    pub(crate) is_conjugated: bool,
}

/// `Aᴴ`: the transpose, with complex elements conjugated. It moves no data.
#[doc(alias = "conjugate_transpose")]
pub fn adjoint<'a, T: Element>(a: impl Into<MatrixInput<'a, T>>) -> MatrixInput<'a, T> {
    a.into().after(Operation::ConjugateTranspose)
}

impl<'a, T> From<MatrixView<'a, T>> for MatrixInput<'a, T> {
    #[inline]
    fn from(view: MatrixView<'a, T>) -> Self {
        Self {
            view,
            is_conjugated: false,
        }
    }
}

impl<'a, T> From<&'a Matrix<T>> for MatrixInput<'a, T> {
    fn from(matrix: &'a Matrix<T>) -> Self {
        matrix.as_view().into()
    }
}

impl<'a, T: Element> MatrixInput<'a, T> {
    #[inline]
    pub(crate) fn layout(self) -> MatrixLayout {
        self.view.layout()
    }

    #[inline]
    pub(crate) fn is_row_major(self) -> bool {
        self.layout().order() == Order::RowMajor
    }

    /// Whether the values differ from those that are stored.
    #[inline]
    pub(crate) fn changes_values(self) -> bool {
        self.is_conjugated && is_complex::<T>()
    }

    #[inline]
    pub(crate) fn transposed_if(mut self, condition: bool) -> Self {
        if condition {
            self.view = self.view.transposed();
        }
        self
    }

    #[inline]
    pub(crate) fn conjugated_if(mut self, condition: bool) -> Self {
        self.is_conjugated ^= condition;
        self
    }

    #[inline]
    pub(crate) fn after(self, op: Operation) -> Self {
        self.transposed_if(op != Operation::None)
            .conjugated_if(op == Operation::ConjugateTranspose)
    }

    pub(crate) fn columns(mut self, range: &Range<usize>) -> Result<Self> {
        self.view = self.view.block(.., range.clone())?;
        Ok(self)
    }

    /// What turns the stored column-major matrix into this one. BLAS cannot conjugate without transposing.
    #[inline]
    pub(crate) fn operation(self) -> Option<Operation> {
        match (self.is_row_major(), self.is_conjugated) {
            (false, _) => (!self.changes_values()).then_some(Operation::None),
            (true, false) => Some(Operation::Transpose),
            (true, true) => Some(Operation::ConjugateTranspose),
        }
    }

    /// This matrix, or if it has no operation a copy in `spare`, and the operation.
    #[inline]
    pub(crate) fn with_operation(
        self,
        blas: &RocBlas,
        spare: &'a mut Option<HipSlice<T>>,
    ) -> Result<(Self, Operation)> {
        match self.operation() {
            Some(op) => Ok((self, op)),
            None => Ok((self.plain(blas, spare)?, Operation::None)),
        }
    }

    /// This matrix if it needs no operation, or else a column-major copy in `spare`.
    pub(crate) fn plain(self, blas: &RocBlas, spare: &'a mut Option<HipSlice<T>>) -> Result<Self> {
        match self.operation() {
            Some(Operation::None) => Ok(self),
            _ => own::copy(&blas.stream(), self, spare),
        }
    }
}

/// One triangle of a square matrix, taken as a matrix that is zero elsewhere. The other is never used.
#[derive(Debug, Clone, Copy)]
pub struct Triangular<'a, T> {
    pub(crate) matrix: MatrixInput<'a, T>,
    pub(crate) fill: FillMode,
    pub(crate) diag: DiagType,
}

impl<'a, T: Element> Triangular<'a, T> {
    /// This triangle of `a`, with its diagonal.
    pub fn new(fill: FillMode, a: impl Into<MatrixInput<'a, T>>) -> Self {
        let (matrix, diag) = (a.into(), DiagType::NonUnit);
        Self { matrix, fill, diag }
    }

    /// Takes the diagonal to be ones, whatever is stored there.
    #[must_use]
    pub fn with_unit_diagonal(mut self) -> Self {
        self.diag = DiagType::Unit;
        self
    }

    /// The transpose, which is upper triangular if this is lower.
    #[must_use]
    pub fn transposed(self) -> Self {
        self.transposed_if(true)
    }

    /// The transpose, with complex elements conjugated.
    #[must_use]
    pub fn adjoint(mut self) -> Self {
        self.matrix = self.matrix.conjugated_if(true);
        self.transposed()
    }

    pub(crate) fn transposed_if(mut self, condition: bool) -> Self {
        self.matrix = self.matrix.transposed_if(condition);
        self.fill = self.fill.flipped_if(condition);
        self
    }

    /// On `condition`, the other triangle of the symmetric or Hermitian matrix that this one stands for.
    pub(crate) fn mirrored_if(mut self, mirror: Mirror, condition: bool) -> Self {
        let conjugates = condition && matches!(mirror, Mirror::Hermitian);
        self.matrix = self.matrix.conjugated_if(conjugates);
        self.transposed_if(condition)
    }

    /// The column-major triangle that is stored, perhaps as a copy in `spare`, and what to do to it.
    pub(crate) fn stored(
        self,
        blas: &RocBlas,
        spare: &'a mut Option<HipSlice<T>>,
    ) -> Result<(Self, Operation)> {
        let (matrix, op) = self.matrix.with_operation(blas, spare)?;
        Ok((
            Self { matrix, ..self }.transposed_if(op != Operation::None),
            op,
        ))
    }
}
