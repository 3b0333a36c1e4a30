//! Which arguments a kernel's parameter takes.
//!
//! [`fits`] is the whole rule. Loading a function asks it about every type that this crate knows, and
//! keeps the answers as bits, so a launch tests one bit for each argument. Only a buffer of the user's
//! own type, or a mismatch, is put to the rule again.

use hsaco::{Argument, ArgumentKind, Scalar, Type};

use crate::order::Access;
use crate::{DeviceAddress, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, LaunchProblem};

/// What is known of a Rust type, be it an argument's or that of a buffer's elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    /// An integer is listed as unsigned, since the sign never matters.
    Scalar(Scalar),
    Complex(Scalar),
    Address,
    /// A struct or an array, of which only the size is known.
    Other(usize),
}

/// How an argument is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Passing {
    Value,
    Buffer,
    /// A buffer that the caller says is only read.
    ReadOnly,
}

/// A [`Passing`] and an [`Element`], in the form that is quickest to check.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Class {
    /// The position of its bit.
    Known(u8),
    /// A struct or an array by value, and its size.
    OtherValue(u16),
    Other,
}

macro_rules! known_elements {
    ($($element:expr => [$($(#[$feature:meta])? $type:ty),*],)*) => {
        const KNOWN: &[Element] = &[$($element),*];

        /// The place of `T` in [`KNOWN`]. The optimiser makes a constant of it.
        #[inline]
        fn place_of<T>() -> Option<usize> {
            // Unlike `TypeId::of`, it asks no bound of a buffer's elements.
            let (id, mut place) = (typeid::of::<T>(), 0..);
            $(
                let here = place.next();
                $($(#[$feature])? if id == std::any::TypeId::of::<$type>() {
                    return here;
                })*
                let _ = here;
            )*
            None
        }
    };
}

known_elements! {
    Element::Scalar(Scalar::F32) => [f32],
    Element::Scalar(Scalar::U32) => [u32, i32],
    Element::Scalar(Scalar::U64) => [u64, i64, usize, isize],
    Element::Scalar(Scalar::U8) => [u8, i8],
    Element::Scalar(Scalar::U16) => [u16, i16],
    Element::Scalar(Scalar::U128) => [u128, i128],
    Element::Scalar(Scalar::F64) => [f64],
    Element::Scalar(Scalar::Bool) => [bool],
    Element::Scalar(Scalar::F16) => [#[cfg(feature = "f16")] half::f16],
    Element::Scalar(Scalar::BF16) => [#[cfg(feature = "f16")] half::bf16],
    Element::Scalar(Scalar::F8E4M3) => [F8E4M3],
    Element::Scalar(Scalar::F8E5M2) => [F8E5M2],
    Element::Scalar(Scalar::F8E4M3Fnuz) => [F8E4M3Fnuz],
    Element::Scalar(Scalar::F8E5M2Fnuz) => [F8E5M2Fnuz],
    Element::Complex(Scalar::F32) => [#[cfg(feature = "complex")] num_complex::Complex32],
    Element::Complex(Scalar::F64) => [#[cfg(feature = "complex")] num_complex::Complex64],
    Element::Address => [DeviceAddress],
}

const PASSINGS: [Passing; 3] = [Passing::Value, Passing::Buffer, Passing::ReadOnly];

#[inline]
fn bit_of(passing: Passing, place: usize) -> u8 {
    const { assert!(PASSINGS.len() * KNOWN.len() <= 64) };
    (passing as usize * KNOWN.len() + place) as u8
}

impl Class {
    #[inline]
    pub(crate) fn of<T>(passing: Passing) -> Self {
        match (place_of::<T>(), u16::try_from(size_of::<T>())) {
            (Some(place), _) => Self::Known(bit_of(passing, place)),
            (None, Ok(size)) if passing == Passing::Value => Self::OtherValue(size),
            (None, _) => Self::Other,
        }
    }
}

impl Element {
    #[inline]
    pub(crate) fn of<T>() -> Self {
        place_of::<T>().map_or(Self::Other(size_of::<T>()), |place| KNOWN[place])
    }

    fn size(self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Complex(part) => 2 * part.size(),
            Self::Address => size_of::<DeviceAddress>(),
            Self::Other(size) => size,
        }
    }

    /// The numbers that it is made of, if they are known.
    fn scalar(self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) | Self::Complex(scalar) => Some(scalar),
            Self::Address => Some(Scalar::U64),
            Self::Other(_) => None,
        }
    }
}

/// What a launch needs to know of one parameter.
#[derive(Clone, Copy)]
pub(crate) struct Parameter {
    /// A bit for each [`Class`] that fits.
    classes: u64,
    /// Any struct or array of this size fits, by value.
    size: u32,
    /// How a buffer that is given by a shared borrow is ordered.
    pub(crate) shared_access: Access,
}

impl Parameter {
    pub(super) fn new(declared: &Argument) -> Self {
        let mut classes = 0;
        for passing in PASSINGS {
            for (place, &element) in KNOWN.iter().enumerate() {
                let fits = fits(passing, element, declared, 0).is_ok();
                classes |= u64::from(fits) << bit_of(passing, place);
            }
        }
        let shared_access = match declared.is_read_only() {
            true => Access::Read,
            false => Access::Write,
        };
        Self {
            classes,
            size: declared.size() as u32,
            shared_access,
        }
    }

    /// `false` leaves the answer to [`fits`].
    #[inline]
    pub(crate) fn is_known_to_take(&self, class: Class) -> bool {
        match class {
            Class::Known(bit) => self.classes.wrapping_shr(bit.into()) & 1 != 0,
            Class::OtherValue(size) => self.size == size.into(),
            Class::Other => false,
        }
    }
}

/// Checks that parameter `index`, which is `declared`, can be given such an argument.
pub(crate) fn fits(
    passing: Passing,
    element: Element,
    declared: &Argument,
    index: usize,
) -> Result<(), LaunchProblem> {
    let kind = match declared.ty() {
        Some(Type::Pointer { .. }) => ArgumentKind::Pointer,
        Some(Type::Scalar(_) | Type::Vector { .. }) => ArgumentKind::Value,
        // The compiler passes a struct of one pointer as that pointer.
        _ => declared.kind(),
    };
    let given = match (passing, kind) {
        (Passing::Value, ArgumentKind::Pointer) if !can_be_an_address(element) => {
            return Err(LaunchProblem::ExpectedPointer { index });
        }
        (Passing::Value, _) => element.size(),
        (_, ArgumentKind::Value) => return Err(LaunchProblem::ExpectedValue { index }),
        (Passing::ReadOnly, _) if declared.is_written() => {
            return Err(LaunchProblem::ExpectedMutable { index });
        }
        _ => size_of::<DeviceAddress>(),
    };
    let expected = declared.size();
    if given != expected {
        return Err(LaunchProblem::ArgumentSize {
            index,
            expected,
            given,
        });
    }
    let is_right = declared
        .ty()
        .is_none_or(|ty| match (passing, ty.pointee()) {
            (Passing::Value, _) => can_be_a(element, ty),
            (_, Some(pointee)) => can_hold(element, pointee),
            (_, None) => true,
        });
    (is_right.then_some(())).ok_or(LaunchProblem::ArgumentType { index })
}

fn can_be_an_address(element: Element) -> bool {
    matches!(
        element,
        Element::Address | Element::Scalar(Scalar::U64) | Element::Other(8)
    )
}

/// Whether a value of the right size can be given for a `ty`.
fn can_be_a(element: Element, ty: &Type) -> bool {
    match (element.scalar(), ty) {
        (Some(ours), &Type::Scalar(theirs)) => stands_for(ours, theirs),
        (Some(ours), &Type::Vector { element, .. }) => {
            stands_for(ours, element) || packs(ours, element, ty)
        }
        _ => true,
    }
}

/// Whether a buffer of `element` can be given for a pointer to `pointee`.
fn can_hold(element: Element, pointee: &Type) -> bool {
    let theirs = match *pointee {
        _ if element == Element::Scalar(Scalar::U8) => return true,
        Type::Scalar(scalar) => scalar,
        // `int4` is how kernels load sixteen bytes of anything.
        Type::Vector {
            element: Scalar::I32 | Scalar::U32,
            lanes: 4,
        } => return true,
        Type::Vector { element, .. } => element,
        Type::Pointer { .. } => Scalar::U64,
        Type::Struct {
            size: Some(size), ..
        } => {
            return match element {
                Element::Other(ours) => ours.is_multiple_of(size as usize),
                // Words are how a workspace of structs is aligned.
                Element::Scalar(word) if word.is_integer() => true,
                number => (size as usize).is_multiple_of(number.size()),
            };
        }
        _ => return true,
    };
    match element.scalar() {
        _ if matches!(theirs, Scalar::U8 | Scalar::I8) => true,
        Some(ours) => stands_for(ours, theirs) || packs(ours, theirs, pointee),
        None => element.size().is_multiple_of(theirs.size()),
    }
}

/// Whether the bits of one number mean the other. Small floats are commonly kept in integers, on
/// either side, as neither language always had them.
fn stands_for(ours: Scalar, theirs: Scalar) -> bool {
    let is_bits =
        |one: Scalar, other: Scalar| one.is_integer() && (other.is_integer() || other.size() <= 2);
    ours == theirs
        || (ours.size() == theirs.size() && (is_bits(ours, theirs) || is_bits(theirs, ours)))
}

/// Whether `ours` is an integer that holds a whole `vector` of small numbers, as `u32` does a `__half2`.
fn packs(ours: Scalar, lane: Scalar, vector: &Type) -> bool {
    ours.is_integer() && lane.size() <= 2 && vector.size() == Some(ours.size())
}
