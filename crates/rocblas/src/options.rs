use hip::matrix::Operation;

use crate::Scalar;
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

impl Mirror {
    /// This one of a symmetric and a Hermitian thing.
    pub(crate) fn pick<T: Copy>(self, pair: [T; 2]) -> T {
        pair[self as usize]
    }

    /// Whether mirroring changes the values of `T`.
    pub(crate) fn conjugates<T: Scalar>(self) -> bool {
        T::IS_COMPLEX && matches!(self, Self::Hermitian)
    }

    /// The operation that leaves such a matrix as it is.
    pub(crate) fn operation<T: Scalar>(self) -> Operation {
        if self.conjugates::<T>() {
            Operation::ConjugateTranspose
        } else {
            Operation::Transpose
        }
    }
}

impl FillMode {
    /// The triangle that this becomes if the matrix `is_transposed`.
    pub(crate) fn flipped_if(self, is_transposed: bool) -> Self {
        if (self == Self::Upper) == is_transposed {
            Self::Lower
        } else {
            Self::Upper
        }
    }
}

impl SideMode {
    /// The side that this becomes if the product `is_transposed`.
    pub(crate) fn flipped_if(self, is_transposed: bool) -> Self {
        if (self == Self::Left) == is_transposed {
            Self::Right
        } else {
            Self::Left
        }
    }

    /// The order of the square matrix that multiplies an `m × n` one.
    pub(crate) fn order(self, [m, n]: [usize; 2]) -> usize {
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
    fn from_raw(raw: Self::Raw) -> Self;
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

            fn from_raw(raw: $raw) -> Self {
                let all = [$(Self::$variant),*];
                all.into_iter().find(|option| option.raw() == raw).unwrap_or(all[0])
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
