//! Triangular solves, and the incomplete factorisations that are used through them.
//!
//! rocSPARSE takes a zero on the diagonal for a one, and never clears its
//! record of that. So a solver keeps its own copy of the values, whose
//! pivots our kernels have checked. A solve then cannot fail, and can be captured.

mod analysis;
mod factorization;
mod hermitian;
mod incomplete;
mod pivots;
mod substitution;
mod triangular;

pub use self::incomplete::{Ic0, Ilu0};
pub use self::triangular::TriangularSolver;

/// The part of a square matrix that a [`TriangularSolver`] reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "rocsparse_fill_mode")]
pub enum Triangle {
    /// The diagonal and what lies below it.
    Lower,
    /// The diagonal and what lies above it.
    Upper,
}

/// What the diagonal of a triangular matrix is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "rocsparse_diag_type")]
pub enum Diagonal {
    /// What the matrix stores there.
    Stored,
    /// Ones, whatever the matrix stores there.
    Unit,
}
