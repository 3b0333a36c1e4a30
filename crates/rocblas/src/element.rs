#![expect(
    private_bounds,
    reason = "generic code could reach the items of a public seal"
)]

use std::fmt::Debug;

use bytemuck::Pod;
use half::{bf16, f16};
use num_complex::Complex;

use crate::sys::{rocblas_datatype, rocblas_handle, rocblas_operation as Op};
use crate::{Result, result};

/// Keeps [`Element`] to the types below.
trait Sealed {
    const NAME: &str;
}

/// What our kernels call `T`.
pub fn name<T: Element>() -> &'static str {
    T::NAME
}

#[inline]
pub(crate) fn is_complex<T: Element>() -> bool {
    T::NAME.starts_with('c')
}

/// `result::gemm_strided_batched`, for input `I`, output `O` and scalars `S`.
#[rustfmt::skip]
type Strided<I, O, S> = unsafe fn(
    rocblas_handle, Op, Op, i64, i64, i64, *const S, *const I, i64, i64, *const I, i64, i64,
    *const S, *mut O, i64, i64, i64,
) -> Result<()>;

/// `result::gemm_batched`, for input `I`, output `O` and scalars `S`.
#[rustfmt::skip]
type Batched<I, O, S> = unsafe fn(
    rocblas_handle, Op, Op, i64, i64, i64, *const S, *const *const I, i64, *const *const I, i64,
    *const S, *const *mut O, i64, i64,
) -> Result<()>;

/// The routines that multiply this type into `O`, with scalars `S`. The typed ones are preferred
/// where they exist, as the `_ex` ones want complex elements aligned to their whole size.
///
/// ```compile_fail,E0624
/// fn peek<T: rocblas::GemmScalar>() {
///     let _ = T::STRIDED;
/// }
/// ```
pub(crate) trait Routines<O, S> {
    const STRIDED: Strided<Self, O, S>;
    const BATCHED: Batched<Self, O, S>;
}

/// The little arithmetic that is done on the host.
///
/// ```compile_fail,E0624
/// fn peek<T: rocblas::Scalar>(value: T) -> T {
///     value.conjugated()
/// }
/// ```
pub(crate) trait Arithmetic {
    const MINUS_ONE: Self;

    fn conjugated(self) -> Self;

    /// Whether this, as the root of a plain sum of `terms` squares, has lost nothing to overflow or
    /// underflow.
    fn is_sound_norm(&self, terms: usize) -> bool;
}

/// A type that rocBLAS knows. Sealed.
pub trait Element: Pod + Debug + PartialEq + Send + Sync + Sealed {
    /// What rocBLAS calls it.
    const DATA_TYPE: rocblas_datatype;
}

/// A type that has every operation: `f32`, `f64`, `Complex<f32>` or `Complex<f64>`. Sealed.
///
/// ```
/// use rocblas::{Complex, RocBlas, Scalar};
///
/// fn length<T: Scalar>(blas: &RocBlas, values: &[T]) -> rocblas::Result<T::Real> {
///     let x = blas.stream().clone_htod(values)?;
///     blas.norm(&x)
/// }
///
/// let blas = RocBlas::new(hip::HipContext::new(0)?.new_stream()?)?;
/// assert_eq!(length(&blas, &[3.0f32, 4.0])?, 5.0);
/// assert_eq!(length(&blas, &[Complex::new(3.0f32, 4.0)])?, 5.0);
/// # Ok::<(), rocblas::Error>(())
/// ```
#[doc(alias("Asum", "Axpy", "Copy", "Dot", "Gemv", "Nrm2", "Scal"))]
pub trait Scalar: GemmScalar<Compute = Self> + Arithmetic {
    /// The type itself if it is real, or else that of its parts.
    type Real: Scalar<Real = Self::Real>;

    /// Whether it has an imaginary part.
    const IS_COMPLEX: bool;
}

/// A type whose matrix products can be written as `Output`. Sealed.
///
/// | Input | `Output` | [`Compute`](Self::Compute) |
/// |---|---|---|
/// | any [`Scalar`] | the same | the same |
/// | `f16`, `bf16` | the same, or `f32` | `f32` |
/// | `i8` | `i32` | `i32` |
pub trait GemmInput<Output: Element>:
    Element + Routines<Output, <Self as GemmInput<Output>>::Compute>
{
    /// The type of the sums, and of `alpha` and `beta`.
    type Compute: Element;
}

/// A type whose matrix products are of the same type: a [`Scalar`], `f16` or `bf16`. Sealed.
#[doc(alias = "Gemm")]
pub trait GemmScalar: GemmInput<Self> {
    /// The same value in the type of the sums.
    fn widen(self) -> Self::Compute;
}

macro_rules! elements {
    ($($type:ty => $datatype:ident, $name:literal;)*) => {$(
        impl Sealed for $type {
            const NAME: &str = $name;
        }

        impl Element for $type {
            const DATA_TYPE: rocblas_datatype = rocblas_datatype::$datatype;
        }
    )*};
}

elements! {
    f32 => rocblas_datatype_f32_r, "f32";
    f64 => rocblas_datatype_f64_r, "f64";
    Complex<f32> => rocblas_datatype_f32_c, "c32";
    Complex<f64> => rocblas_datatype_f64_c, "c64";
    f16 => rocblas_datatype_f16_r, "f16";
    bf16 => rocblas_datatype_bf16_r, "bf16";
    i8 => rocblas_datatype_i8_r, "i8";
    i32 => rocblas_datatype_i32_r, "i32";
}

macro_rules! products {
    ($strided:ident, $batched:ident: $($input:ty => $output:ty, in $compute:ty;)*) => {$(
        impl Routines<$output, $compute> for $input {
            const STRIDED: Strided<Self, $output, $compute> = result::$strided;
            const BATCHED: Batched<Self, $output, $compute> = result::$batched;
        }

        impl GemmInput<$output> for $input {
            type Compute = $compute;
        }
    )*};
}

products! {
    gemm_strided_batched, gemm_batched:
    f32 => f32, in f32;
    f64 => f64, in f64;
    Complex<f32> => Complex<f32>, in Complex<f32>;
    Complex<f64> => Complex<f64>, in Complex<f64>;
}

products! {
    gemm_strided_batched_ex, gemm_batched_ex:
    f16 => f16, in f32;
    f16 => f32, in f32;
    bf16 => bf16, in f32;
    bf16 => f32, in f32;
    i8 => i32, in i32;
}

macro_rules! gemm_scalars {
    ($($type:ty),*) => {$(
        impl GemmScalar for $type {
            #[inline]
            fn widen(self) -> Self::Compute {
                self.into()
            }
        }
    )*};
}

gemm_scalars!(f32, f64, Complex<f32>, Complex<f64>, f16, bf16);

macro_rules! scalars {
    ($($real:ty),*) => {$(
        impl Scalar for $real {
            type Real = $real;
            const IS_COMPLEX: bool = false;
        }

        impl Arithmetic for $real {
            const MINUS_ONE: Self = -1.0;

            fn conjugated(self) -> Self {
                self
            }

            fn is_sound_norm(&self, terms: usize) -> bool {
                // Each square loses less than the least normal number.
                let least = terms as $real * (<$real>::MIN_POSITIVE / <$real>::EPSILON);
                self.is_finite() && *self >= least.sqrt()
            }
        }

        impl Scalar for Complex<$real> {
            type Real = $real;
            const IS_COMPLEX: bool = true;
        }

        impl Arithmetic for Complex<$real> {
            const MINUS_ONE: Self = Self::new(-1.0, 0.0);

            fn conjugated(self) -> Self {
                self.conj()
            }

            fn is_sound_norm(&self, terms: usize) -> bool {
                self.re.is_sound_norm(terms)
            }
        }
    )*};
}

scalars!(f32, f64);
