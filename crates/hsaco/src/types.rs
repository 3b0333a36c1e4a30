use std::fmt;

/// The C++ type of a kernel's [`Argument`](crate::Argument), with typedefs resolved.
///
/// It prints as C++ would spell it.
///
/// ```
/// use hsaco::{Scalar, Type};
///
/// let input = Type::Pointer { pointee: Box::new(Type::Scalar(Scalar::F32)), is_const: true };
/// assert_eq!((input.to_string(), input.size()), ("const float*".to_owned(), Some(8)));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// What a `void*` points to.
    Void,
    /// A number, or a `bool`. That includes the classes that stand for one, such as `__half`.
    Scalar(Scalar),
    /// Numbers packed together, such as `float4`, `__half2` or one of clang's own vectors.
    Vector {
        /// The type of each.
        element: Scalar,
        /// How many it has room for.
        lanes: u32,
    },
    /// A pointer or a reference. One to an array counts as one to its elements.
    Pointer {
        /// What it points to.
        pointee: Box<Type>,
        /// Whether that is `const`.
        is_const: bool,
    },
    /// A struct, class or union. In a mangled name an enum looks the same.
    Struct {
        /// Its name, with its namespaces and template arguments.
        name: Box<str>,
        /// Its size in bytes. That of a pointee is unknown if it is incomplete, or if the type comes
        /// from a mangled name.
        size: Option<u32>,
    },
    /// A type of which only the spelling is known, such as `Traits<float>::Sum` in a mangled name.
    /// It may be any of the others.
    Unknown {
        /// The spelling.
        name: Box<str>,
    },
}

impl Type {
    /// Its size in bytes, if that is known.
    pub fn size(&self) -> Option<usize> {
        match self {
            Self::Void | Self::Unknown { .. } => None,
            Self::Scalar(scalar) => Some(scalar.size()),
            Self::Vector { element, lanes } => element.size().checked_mul(*lanes as usize),
            Self::Pointer { .. } => Some(8),
            Self::Struct { size, .. } => size.map(|size| size as usize),
        }
    }

    /// What it points to, if it is a pointer.
    pub fn pointee(&self) -> Option<&Self> {
        match self {
            Self::Pointer { pointee, .. } => Some(pointee),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Vector { element, lanes } => match element.vector_stem() {
                Some(stem) => write!(f, "{stem}{lanes}"),
                None => write!(f, "{element} __vector({lanes})"),
            },
            Self::Pointer { pointee, is_const } => match (is_const, pointee.pointee()) {
                (false, _) => write!(f, "{pointee}*"),
                (true, None) => write!(f, "const {pointee}*"),
                (true, Some(_)) => write!(f, "{pointee} const*"),
            },
            Self::Struct { name, .. } | Self::Unknown { name } => f.write_str(name),
        }
    }
}

/// A kind and width of number. It prints as C++ would spell it.
///
/// ```
/// use hsaco::Scalar;
///
/// assert_eq!((Scalar::BF16.size(), Scalar::BF16.is_float()), (2, true));
/// assert_eq!(Scalar::U32.to_string(), "unsigned int");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scalar {
    /// `bool`.
    Bool,
    /// `char` or `signed char`.
    I8,
    /// `unsigned char`.
    U8,
    /// `short`.
    I16,
    /// `unsigned short`.
    U16,
    /// `int`.
    I32,
    /// `unsigned int`.
    U32,
    /// `int64_t`.
    I64,
    /// `uint64_t` or `size_t`.
    U64,
    /// `__int128`.
    I128,
    /// `unsigned __int128`.
    U128,
    /// `__half` or `_Float16`.
    F16,
    /// `__hip_bfloat16`, `__nv_bfloat16` or `__bf16`.
    BF16,
    /// `float`.
    F32,
    /// `double`.
    F64,
    /// OCP's E4M3: `__hip_fp8_e4m3` or `__nv_fp8_e4m3`.
    F8E4M3,
    /// OCP's E5M2: `__hip_fp8_e5m2` or `__nv_fp8_e5m2`.
    F8E5M2,
    /// `__hip_fp8_e4m3_fnuz`.
    F8E4M3Fnuz,
    /// `__hip_fp8_e5m2_fnuz`.
    F8E5M2Fnuz,
}

impl Scalar {
    /// Its size in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::F8E4M3 | Self::F8E5M2 | Self::F8E4M3Fnuz | Self::F8E5M2Fnuz => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::I128 | Self::U128 => 16,
        }
    }

    /// Whether it is an integer, signed or not. `bool` is not.
    pub const fn is_integer(self) -> bool {
        use Scalar::*;
        matches!(
            self,
            I8 | U8 | I16 | U16 | I32 | U32 | I64 | U64 | I128 | U128
        )
    }

    /// Whether it is a floating-point number.
    pub const fn is_float(self) -> bool {
        !self.is_integer() && !matches!(self, Self::Bool)
    }

    /// The `float` of `float4`.
    fn vector_stem(self) -> Option<&'static str> {
        Some(match self {
            Self::I8 => "char",
            Self::U8 => "uchar",
            Self::I16 => "short",
            Self::U16 => "ushort",
            Self::I32 => "int",
            Self::U32 => "uint",
            Self::I64 => "longlong",
            Self::U64 => "ulonglong",
            Self::F16 => "__half",
            Self::BF16 => "__hip_bfloat16",
            Self::F32 => "float",
            Self::F64 => "double",
            _ => return None,
        })
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "bool",
            Self::I8 => "char",
            Self::U8 => "unsigned char",
            Self::I16 => "short",
            Self::U16 => "unsigned short",
            Self::I32 => "int",
            Self::U32 => "unsigned int",
            Self::I64 => "int64_t",
            Self::U64 => "uint64_t",
            Self::I128 => "__int128",
            Self::U128 => "unsigned __int128",
            Self::F16 => "__half",
            Self::BF16 => "__hip_bfloat16",
            Self::F32 => "float",
            Self::F64 => "double",
            Self::F8E4M3 => "__hip_fp8_e4m3",
            Self::F8E5M2 => "__hip_fp8_e5m2",
            Self::F8E4M3Fnuz => "__hip_fp8_e4m3_fnuz",
            Self::F8E5M2Fnuz => "__hip_fp8_e5m2_fnuz",
        })
    }
}
