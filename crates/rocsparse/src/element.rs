//! The types of values and of indices.

use std::fmt::Debug;
use std::ops::Add;

use bytemuck::Pod;
use num_complex::Complex;

use crate::sys::{rocsparse_datatype, rocsparse_indextype};
use crate::{Error, Result};

/// A type of values: `f32`, `f64`, or a [`Complex`] of either.
pub trait Element: sealed::Element {}

/// A type of indices and offsets: `i32` or `i64`. It must hold a matrix's sizes and its number of values.
pub trait Index: sealed::Index {}

pub(crate) mod sealed {
    use super::*;

    pub trait Named: Pod + Debug + PartialEq + Send + Sync {
        /// What our kernels call it.
        const NAME: &'static str;
    }

    pub trait Element: Named + Add<Output = Self> {
        const DATA_TYPE: rocsparse_datatype;
        const IS_COMPLEX: bool;
        const ZERO: Self;
        const ONE: Self;

        /// The nearest value. A real type drops the imaginary part.
        fn nearest(value: Complex<f64>) -> Self;
        fn is_finite(self) -> bool;
    }

    pub trait Index: Named + Ord + Into<i64> + std::fmt::Display {
        const INDEX_TYPE: rocsparse_indextype;
        const MAX: usize;

        /// `value`, which must be at most `MAX`.
        fn from_usize(value: usize) -> Self;
        /// The index, which must not be negative.
        fn to_usize(self) -> usize;
    }
}

macro_rules! elements {
    ($($type:ty: $name:literal, $data_type:ident, $is_complex:literal, $zero:expr, $one:expr, $nearest:expr;)*) => {$(
        impl Element for $type {}

        impl sealed::Named for $type {
            const NAME: &'static str = $name;
        }

        impl sealed::Element for $type {
            const DATA_TYPE: rocsparse_datatype = rocsparse_datatype::$data_type;
            const IS_COMPLEX: bool = $is_complex;
            const ZERO: Self = $zero;
            const ONE: Self = $one;

            fn nearest(value: Complex<f64>) -> Self {
                $nearest(value.re, value.im)
            }

            fn is_finite(self) -> bool {
                <$type>::is_finite(self)
            }
        }
    )*};
}

elements! {
    f32: "f32", rocsparse_datatype_f32_r, false, 0.0, 1.0, |re, _| re as f32;
    f64: "f64", rocsparse_datatype_f64_r, false, 0.0, 1.0, |re, _| re;
    Complex<f32>: "c32", rocsparse_datatype_f32_c, true, Self::new(0.0, 0.0), Self::new(1.0, 0.0),
        |re, im| Self::new(re as f32, im as f32);
    Complex<f64>: "c64", rocsparse_datatype_f64_c, true, Self::new(0.0, 0.0), Self::new(1.0, 0.0),
        Self::new;
}

macro_rules! indices {
    ($($type:ident: $index_type:ident;)*) => {$(
        impl Index for $type {}

        impl sealed::Named for $type {
            const NAME: &'static str = stringify!($type);
        }

        impl sealed::Index for $type {
            const INDEX_TYPE: rocsparse_indextype = rocsparse_indextype::$index_type;
            // One less than the type holds, as a matrix has one more offset than rows.
            const MAX: usize = $type::MAX as usize - 1;

            fn from_usize(value: usize) -> Self {
                value as Self
            }

            fn to_usize(self) -> usize {
                self as usize
            }
        }
    )*};
}

indices! {
    i32: rocsparse_indextype_i32;
    i64: rocsparse_indextype_i64;
}

/// Checks that indices of type `I` can number `count` of `what`, such as `"rows"`.
pub(crate) fn check_fits<I: Index>(what: &str, count: usize) -> Result<()> {
    match count <= I::MAX {
        true => Ok(()),
        false => Err(too_many::<I>(&format!("{count} {what}"))),
    }
}

/// Says that `these`, such as `"the product's entries"`, are more than `I` can number.
pub(crate) fn too_many<I: Index>(these: &str) -> Error {
    let remedy = match size_of::<I>() {
        4 => "; use i64",
        _ => "",
    };
    Error::invalid(format!(
        "{these} are too many for indices of type {}{remedy}",
        I::NAME
    ))
}
