//! From a matrix's values to those of its incomplete factors.

use std::marker::PhantomData;

use hip::{HipSlice, HipStream};

use super::factorization::Factorization;
use super::hermitian::{Hermitian, not_definite};
use super::pivots::Pivots;
use crate::rearrange::Rearranged;
use crate::{CsrMatrix, Diagonal, Element, Index, Result, RocSparse, SparseView, Triangle};

/// One of the two ways to analyse a square matrix.
pub(super) type Analyse<T, I> =
    fn(&RocSparse, &HipStream, SparseView<'_, T, I>) -> Result<Analysis<T, I>>;

#[derive(Debug)]
pub(super) struct Analysis<T, I> {
    pub(super) sparse: RocSparse,
    /// What the method reads of the matrix, which is also the structure of the factors.
    pub(super) part: Rearranged<I>,
    method: Method<I>,
    factorization: Option<Factorization>,
    element: PhantomData<T>,
}

#[derive(Debug)]
enum Method<I> {
    Lu(Pivots<I>),
    Cholesky(Hermitian<I>),
}

impl<I> Method<I> {
    /// The structure that rocSPARSE factors.
    fn whole(&self) -> &Pivots<I> {
        match self {
            Self::Lu(whole) | Self::Cholesky(Hermitian { whole, .. }) => whole,
        }
    }
}

impl<T: Element, I: Index> Analysis<T, I> {
    pub(super) fn lu(
        sparse: &RocSparse,
        stream: &HipStream,
        a: SparseView<'_, T, I>,
    ) -> Result<Self> {
        let part = Rearranged::by_rows(sparse, stream, a.pattern())?;
        let method = Method::Lu(Pivots::of(stream, &part.structure)?);
        Self::new(sparse, stream, part, method)
    }

    pub(super) fn cholesky(
        sparse: &RocSparse,
        stream: &HipStream,
        a: SparseView<'_, T, I>,
    ) -> Result<Self> {
        let part = Rearranged::triangle(
            sparse,
            stream,
            a.pattern(),
            Triangle::Lower,
            Diagonal::Stored,
        )?;
        let lower = Pivots::of(stream, &part.structure).map_err(not_definite)?;
        // SAFETY: it is a lower triangle.
        let method = Method::Cholesky(unsafe { Hermitian::new(sparse, stream, lower) }?);
        Self::new(sparse, stream, part, method)
    }

    fn new(
        sparse: &RocSparse,
        stream: &HipStream,
        part: Rearranged<I>,
        method: Method<I>,
    ) -> Result<Self> {
        let factorization = Factorization::new::<T, I>(sparse, stream, method.whole().structure())?;
        Ok(Self {
            sparse: sparse.clone(),
            part,
            method,
            factorization,
            element: PhantomData,
        })
    }

    /// The values of the factors of `a`, whose pivots have been checked.
    pub(super) fn factor(
        &self,
        stream: &HipStream,
        a: SparseView<'_, T, I>,
    ) -> Result<HipSlice<T>> {
        let values = self.part.values(stream, a)?;
        match &self.method {
            Method::Lu(whole) => {
                let factors = self.factor_whole(stream, values)?;
                whole.check(stream, &factors).map(|()| factors)
            }
            Method::Cholesky(hermitian) => {
                let factors = self.factor_whole(stream, hermitian.mirror(stream, &values)?)?;
                hermitian.cholesky_factor(stream, &factors)
            }
        }
    }

    /// The LU factors of `values`, which are those of the whole.
    ///
    /// Rows are balanced by the diagonal at first. Elimination can leave a pivot far from that, which spoils the
    /// rows after it, so they are then balanced by the pivots that were found, and factored again.
    fn factor_whole(&self, stream: &HipStream, values: HipSlice<T>) -> Result<HipSlice<T>> {
        let (whole, mut guide, mut last_stray) = (self.method.whole(), None, None);
        while let Some((balanced, balanced_by)) =
            whole.balance(stream, &values, guide.as_ref().unwrap_or(&values))?
        {
            let mut factors = self.eliminate(balanced)?;
            let stray = whole.first_stray(stream, &factors)?;
            whole.unbalance(stream, &mut factors, &balanced_by)?;
            // A pivot that strays twice is beyond the type's range, and fails the caller's check.
            if stray <= last_stray {
                return Ok(factors);
            }
            (guide, last_stray) = (Some(factors), stray);
        }
        self.eliminate(values)
    }

    fn eliminate(&self, mut values: HipSlice<T>) -> Result<HipSlice<T>> {
        if let Some(factorization) = &self.factorization {
            // SAFETY: it was made with this handle, for this type.
            unsafe { factorization.factor(&self.sparse, &mut values) }?;
        }
        Ok(values)
    }

    /// The diagonal of the left one of `factors`, and the matrix whose upper triangle is the right one.
    pub(super) fn read<'a>(
        &self,
        factors: &'a CsrMatrix<T, I>,
    ) -> (Diagonal, SparseView<'a, T, I>) {
        match self.method {
            Method::Lu(_) => (Diagonal::Unit, factors.as_view()),
            Method::Cholesky(_) => (Diagonal::Stored, factors.adjoint()),
        }
    }
}
