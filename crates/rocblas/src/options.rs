use hip::matrix::Operation;

use crate::sys::{
    rocblas_atomics_mode, rocblas_diagonal, rocblas_fill, rocblas_operation, rocblas_pointer_mode,
    rocblas_side,
};

/// The triangle of a symmetric, Hermitian or triangular matrix that is stored. The other is
/// neither used nor changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "uplo")]
pub enum FillMode {
    /// The diagonal and what is above it.
    Upper,
    /// The diagonal and what is below it.
    Lower,
}

/// The side from which a square matrix multiplies the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SideMode {
    /// `A · B`, so that `A` is `m × m`.
    Left,
    /// `B · A`, so that `A` is `n × n`.
    Right,
}

/// What the diagonal of a triangular matrix is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum DiagType {
    /// What is stored there.
    #[default]
    NonUnit,
    /// All ones, whatever is stored there.
    Unit,
}

/// Where raw calls on a handle find `alpha` and `beta`, and put the result of a reduction.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum PointerMode {
    /// In the host's memory.
    #[default]
    Host,
    /// In the device's memory.
    Device,
}

/// Whether rocBLAS may add with atomics, which can be faster and rounds differently on each run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum AtomicsMode {
    /// Results are reproducible. The default from ROCm 7.0.
    NotAllowed,
    /// Results may vary in their last bits. The default before.
    Allowed,
}

/// Which of a pair of routines is meant: the one that transposes, or the one that also conjugates.
#[derive(Clone, Copy)]
pub(crate) enum Mirror {
    Symmetric,
    Hermitian,
}

impl SideMode {
    /// The order of the square matrix that multiplies an `m × n` one.
    pub(crate) fn order(self, m: usize, n: usize) -> usize {
        match self {
            Self::Left => m,
            Self::Right => n,
        }
    }
}

/// An option that rocBLAS has a constant for.
pub(crate) trait Raw {
    type Raw;

    fn raw(self) -> Self::Raw;
}

macro_rules! raw {
    ($($option:ty => $raw:ident { $($variant:ident => $constant:ident),* })*) => {$(
        impl Raw for $option {
            type Raw = $raw;

            #[inline]
            fn raw(self) -> $raw {
                match self {
                    $(Self::$variant => $raw::$constant,)*
                }
            }
        }
    )*};
}

raw! {
    AtomicsMode => rocblas_atomics_mode { NotAllowed => rocblas_atomics_not_allowed, Allowed => rocblas_atomics_allowed }
    DiagType => rocblas_diagonal { NonUnit => rocblas_diagonal_non_unit, Unit => rocblas_diagonal_unit }
    FillMode => rocblas_fill { Upper => rocblas_fill_upper, Lower => rocblas_fill_lower }
    Operation => rocblas_operation {
        None => rocblas_operation_none,
        Transpose => rocblas_operation_transpose,
        ConjugateTranspose => rocblas_operation_conjugate_transpose
    }
    PointerMode => rocblas_pointer_mode { Host => rocblas_pointer_mode_host, Device => rocblas_pointer_mode_device }
    SideMode => rocblas_side { Left => rocblas_side_left, Right => rocblas_side_right }
}
