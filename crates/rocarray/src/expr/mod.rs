//! Symbolic values.

mod float;
mod integer;
mod op;
mod operators;
mod trace;

use std::fmt;
use std::marker::PhantomData;

pub(crate) use self::op::Op;
pub(crate) use self::trace::{Handle, Node, Results, Traced, trace, trace_into};
use crate::record::Fields;
use crate::{Exprs, Number, Scalar};

/// Stands for one element, in a closure that says what is to be done with every element.
///
/// The closure runs once for each call, on the host, and what it does with its `Expr`s becomes the kernel. It is
/// ordinary Rust: it may call functions, and its loops are unrolled. As an `Expr` has no value yet,
/// it cannot be the condition of an `if`. Compare with [`lt`](Self::lt) and its like, and choose with
/// [`select`](Self::select).
///
/// ```
/// use rocarray::Expr;
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// # let gpu = rocarray::RocArray::new(stream.clone());
///
/// fn leaky_relu(x: Expr<f32>, slope: f32) -> Expr<f32> {
///     x.gt(0.0).select(x, slope * x)
/// }
///
/// let x = stream.clone_htod(&[-4.0f32, 2.0])?;
/// let y = gpu.map(&x, |x| leaky_relu(x, 0.25).cast::<i8>())?;
/// assert_eq!(stream.clone_dtoh(&y)?, [-1, 2]);
/// # Ok::<(), rocarray::Error>(())
/// ```
///
/// Types are never mixed without a [`cast`](Self::cast):
///
/// ```compile_fail,E0277
/// fn add(x: rocarray::Expr<f32>, i: rocarray::Expr<u32>) { x + i; }
/// ```
///
/// # Plain numbers
///
/// A plain number can stand wherever an `Expr` can. It is an argument of the kernel, so another value does not
/// compile another kernel. [`Expr::constant`] compiles one in.
///
/// # Results
///
/// Every operation has a result for all operands, and none can fault.
///
/// | Operation | Result |
/// |---|---|
/// | Integer overflow | It wraps, as with `wrapping_add` and its like. |
/// | Integer `x / 0` and `x % 0` | `0` and `x`, so that `x == x / y * y + x % y` always holds |
/// | Shifts by the type's width or more | All bits are shifted out, as with `unbounded_shl` and `unbounded_shr`. |
/// | `+ - * / %`, `sqrt` and `mul_add` of floats | Rust's, to the bit, but for a NaN's payload. Nothing is fused or reordered, and subnormals are kept. |
/// | Other functions of floats | Those of the device's math library, within a few units in the last place |
/// | `f16` and `bf16` | Each operation is done in `f32`, and rounded. Cast first to round only once. |
#[derive(Clone, Copy)]
#[must_use = "an expression does nothing unless the closure returns it"]
pub struct Expr<T> {
    handle: Handle,
    ty: PhantomData<T>,
}

impl<T: Scalar> Expr<T> {
    #[inline]
    fn new(handle: Handle) -> Self {
        Self {
            handle,
            ty: PhantomData,
        }
    }

    #[inline]
    fn unary<R: Scalar>(self, op: Op) -> Expr<R> {
        Expr::new(Handle::operation(op, R::TYPE, &[self.handle]))
    }

    #[inline]
    fn binary<U: Scalar, R: Scalar>(self, op: Op, other: Expr<U>) -> Expr<R> {
        Expr::new(Handle::operation(op, R::TYPE, &[self.handle, other.handle]))
    }

    #[inline]
    pub(crate) fn parameter(argument: u32, field: u32) -> Self {
        Self::new(Handle::parameter(T::TYPE, argument, field))
    }

    #[inline]
    pub(crate) fn cast_of(handle: Handle) -> Self {
        let is_same = handle.ty() == T::TYPE;
        Self::new(match is_same {
            true => handle,
            false => Handle::operation(Op::Cast, T::TYPE, &[handle]),
        })
    }

    /// A number that is part of the kernel, so that each value compiles a kernel of its own. That makes a
    /// division by it much cheaper, and suits numbers that never change. Make it inside the closure.
    #[inline]
    pub fn constant(value: T) -> Self {
        Self::new(Handle::constant(T::TYPE, value.to_word()))
    }

    /// Converts as `as` does: a float saturates to an integer, and NaN gives 0. A half type is
    /// rounded to once, but from a 64-bit integer by way of `f64`.
    #[inline]
    pub fn cast<U: Number>(self) -> Expr<U> {
        Expr::cast_of(self.handle)
    }

    /// `self == other`.
    #[inline]
    pub fn eq(self, other: impl Into<Self>) -> Expr<bool> {
        self.binary(Op::Equal, other.into())
    }

    /// `self != other`.
    #[inline]
    pub fn ne(self, other: impl Into<Self>) -> Expr<bool> {
        self.binary(Op::Unequal, other.into())
    }

    /// `self < other`.
    #[inline]
    pub fn lt(self, other: impl Into<Self>) -> Expr<bool> {
        self.binary(Op::Less, other.into())
    }

    /// `self <= other`.
    #[inline]
    pub fn le(self, other: impl Into<Self>) -> Expr<bool> {
        self.binary(Op::AtMost, other.into())
    }

    /// `self > other`.
    #[inline]
    pub fn gt(self, other: impl Into<Self>) -> Expr<bool> {
        other.into().lt(self)
    }

    /// `self >= other`.
    #[inline]
    pub fn ge(self, other: impl Into<Self>) -> Expr<bool> {
        other.into().le(self)
    }
}

impl<T: Number> Expr<T> {
    /// The magnitude. That of a signed type's least integer wraps to itself.
    #[inline]
    pub fn abs(self) -> Self {
        if T::TYPE.is_unsigned() {
            return self;
        }
        self.unary(Op::Abs)
    }

    /// The lesser. As in `f32::min`, a NaN gives way to the other.
    #[inline]
    pub fn min(self, other: impl Into<Self>) -> Self {
        self.binary(Op::Min, other.into())
    }

    /// The greater. As in `f32::max`, a NaN gives way to the other.
    #[inline]
    pub fn max(self, other: impl Into<Self>) -> Self {
        self.binary(Op::Max, other.into())
    }

    /// The lesser, as IEEE 754 has it: NaN if either is, and -0 is less than +0.
    #[inline]
    pub fn minimum(self, other: impl Into<Self>) -> Self {
        self.binary(Op::Minimum, other.into())
    }

    /// The greater, as IEEE 754 has it: NaN if either is, and +0 is greater than -0.
    #[inline]
    pub fn maximum(self, other: impl Into<Self>) -> Self {
        self.binary(Op::Maximum, other.into())
    }

    /// The nearest value from `least` to `greatest`. A NaN stays one. If the bounds are the wrong way
    /// round, `greatest` wins.
    pub fn clamp(self, least: impl Into<Self>, greatest: impl Into<Self>) -> Self {
        let (least, greatest) = (least.into(), greatest.into());
        let raised: Self = self.lt(least).select(least, self);
        raised.gt(greatest).select(greatest, raised)
    }

    /// The power, by repeated squaring. The exponent is part of the kernel, as a [`constant`](Self::constant) is.
    pub fn pow(self, exponent: u32) -> Self {
        match exponent {
            0 => Self::constant(T::ONE),
            1 => self,
            even if even % 2 == 0 => (self * self).pow(even / 2),
            odd => self * self.pow(odd - 1),
        }
    }
}

impl Expr<bool> {
    /// `if self { then } else { otherwise }`. Both are computed.
    #[inline]
    #[doc(alias("where", "if"))]
    pub fn select<T: Scalar>(
        self,
        then: impl Into<Expr<T>>,
        otherwise: impl Into<Expr<T>>,
    ) -> Expr<T> {
        let operands = [self.handle, then.into().handle, otherwise.into().handle];
        Expr::new(Handle::operation(Op::Select, T::TYPE, &operands))
    }

    /// `value` where this is true, and elsewhere nothing. It is for [`select_map`](crate::RocArray::select_map).
    pub fn then_some<E: Exprs>(self, value: E) -> Maybe<E> {
        Maybe {
            value,
            is_some: self,
        }
    }
}

/// Stands for an `Option`, as an [`Expr`] does for a number. [`Expr::then_some`] makes one.
#[derive(Debug, Clone, Copy)]
#[must_use = "an expression does nothing unless the closure returns it"]
pub struct Maybe<E> {
    value: E,
    is_some: Expr<bool>,
}

/// The condition is the last field.
impl<E: Exprs> Results for Maybe<E> {
    fn for_each(self, visit: &mut impl FnMut(Handle)) {
        (self.value, self.is_some).for_each(visit);
    }
}

impl<T> Results for Expr<T> {
    #[inline]
    fn for_each(self, visit: &mut impl FnMut(Handle)) {
        visit(self.handle);
    }
}

/// An argument of the kernel.
impl<T: Scalar> From<T> for Expr<T> {
    #[inline]
    fn from(value: T) -> Self {
        Self::new(Handle::scalar(T::TYPE, value.to_word()))
    }
}

impl<T> fmt::Debug for Expr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr<{}>", std::any::type_name::<T>())
    }
}

/// The `argument`th parameter of the function that is being traced.
#[inline]
pub(crate) fn parameter<R: crate::Record>(argument: u32) -> R::Exprs {
    <R as Fields<_, _>>::parameter(argument)
}
