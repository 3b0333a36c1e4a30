use std::sync::Arc;

use hip::HipSlice;
use hip::interop::Work;

use super::format::Format;
use super::{Pattern, SparseMatrix, Storage, Structure, flip_if};
use crate::sys::rocsparse_operation;
use crate::{Element, Error, Index, Result};

/// A sparse matrix of any format, or its transpose or adjoint, as operations read one. A reference to a
/// matrix converts into it.
#[derive(Debug, Clone, Copy)]
pub struct SparseView<'a, T, I = i32> {
    pub(crate) storage: &'a Storage<T, I>,
    /// Whether the view's columns are the storage's rows.
    pub(crate) is_transposed: bool,
    /// Never set for real values.
    pub(crate) is_conjugated: bool,
}

impl<'a, T: Element, I: Index> SparseView<'a, T, I> {
    /// The numbers of rows and columns.
    #[inline]
    pub fn shape(self) -> [usize; 2] {
        flip_if(self.is_transposed, self.structure().shape())
    }

    /// The transpose. It moves no data.
    #[inline]
    #[must_use]
    pub fn transposed(self) -> Self {
        Self {
            is_transposed: !self.is_transposed,
            ..self
        }
    }

    /// The conjugate transpose. It moves no data.
    #[inline]
    #[must_use]
    pub fn adjoint(self) -> Self {
        Self {
            is_conjugated: T::IS_COMPLEX && !self.is_conjugated,
            ..self.transposed()
        }
    }

    #[inline]
    pub(crate) fn structure(self) -> &'a Structure<I> {
        &self.storage.structure
    }

    #[inline]
    pub(crate) fn values(self) -> &'a HipSlice<T> {
        &self.storage.values
    }

    /// Declares that `work` reads the matrix, and returns the address of its values.
    #[inline]
    pub(crate) fn declare(self, work: &mut Work<'a>) -> *const T {
        self.structure().declare(work);
        work.read(self.values())
    }

    pub(crate) fn pattern(self) -> Pattern<I> {
        Pattern {
            structure: self.storage.structure.clone(),
            is_transposed: self.is_transposed,
        }
    }

    /// Refuses this operand, which is called `name`, unless a plan for `pattern` serves it.
    #[inline]
    pub(crate) fn check_has(self, name: &str, pattern: &Pattern<I>) -> Result<()> {
        let is_shared = Arc::ptr_eq(&self.storage.structure, &pattern.structure);
        if is_shared && self.is_transposed == pattern.is_transposed {
            return Ok(());
        }
        Err(Error::invalid(match is_shared {
            true => format!("the plan was made for the transpose of {name}"),
            false => format!(
                "{name} does not share the structure that the plan was made for; \
                 `with_values` and `try_clone` make matrices that do"
            ),
        }))
    }

    /// What rocSPARSE must do to the storage, if it can: it does not conjugate alone, or transpose blocks.
    #[inline]
    pub(crate) fn operation(self) -> Option<rocsparse_operation> {
        match (
            self.is_transposed,
            self.is_conjugated,
            self.structure().block(),
        ) {
            (false, false, _) => Some(rocsparse_operation::rocsparse_operation_none),
            (true, false, 1) => Some(rocsparse_operation::rocsparse_operation_transpose),
            (true, true, 1) => Some(rocsparse_operation::rocsparse_operation_conjugate_transpose),
            _ => None,
        }
    }
}

impl<'a, F: Format, T, I> From<&'a SparseMatrix<F, T, I>> for SparseView<'a, T, I> {
    #[inline]
    fn from(matrix: &'a SparseMatrix<F, T, I>) -> Self {
        Self {
            storage: &matrix.storage,
            is_transposed: F::BY_COLUMNS,
            is_conjugated: false,
        }
    }
}
