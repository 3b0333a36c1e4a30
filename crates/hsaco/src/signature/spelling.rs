//! The names under which C++, HIP and CUDA know numbers and vectors.

use std::ffi::c_long;

use crate::{Scalar, Type};

/// The type that is spelled `name`, unless it is one of the program's own.
pub(super) fn known(name: &str) -> Option<Type> {
    let vector = |element, lanes| Some(Type::Vector { element, lanes });
    if name == "void" {
        Some(Type::Void)
    } else if let Some(scalar) = scalar(name) {
        Some(Type::Scalar(scalar))
    } else if let Some(arguments) = name.strip_prefix("HIP_vector_type<") {
        let (element, lanes) = arguments.strip_suffix('>')?.rsplit_once(", ")?;
        // It is `4`, `4u` or `(unsigned int)4`.
        let lanes = lanes.trim_matches(|c: char| !c.is_ascii_digit());
        vector(scalar(element)?, lanes.parse().ok()?)
    } else if let Some((element, lanes)) = name.rsplit_once(" __vector(") {
        let lanes: u32 = lanes.strip_suffix(')')?.parse().ok()?;
        vector(scalar(element)?, lanes.checked_next_power_of_two()?)
    } else if let Some((lanes, format)) =
        fp8_class(name).and_then(|rest| rest.strip_prefix('x')?.split_once('_'))
    {
        vector(fp8(format)?, lanes.parse().ok()?)
    } else {
        match name {
            "__half2" | "__half2_raw" => vector(Scalar::F16, 2),
            "__hip_bfloat162" | "__hip_bfloat162_raw" | "__nv_bfloat162" | "__nv_bfloat162_raw" => {
                vector(Scalar::BF16, 2)
            }
            _ => cuda_vector(name),
        }
    }
}

/// In CUDA, `float4` and its kin are plain structs.
fn cuda_vector(name: &str) -> Option<Type> {
    let (stem, lanes @ ("1" | "2" | "3" | "4")) =
        name.split_at_checked(name.len().checked_sub(1)?)?
    else {
        return None;
    };
    let element = match stem {
        "char" | "short" | "int" | "long" | "float" | "double" => scalar(stem)?,
        "uchar" | "ushort" | "uint" | "ulong" => scalar(&format!("unsigned {}", &stem[1..]))?,
        "longlong" => Scalar::I64,
        "ulonglong" => Scalar::U64,
        _ => return None,
    };
    Some(Type::Vector {
        element,
        lanes: lanes.parse().ok()?,
    })
}

/// Whether it is one of the compiler's own types that have no [`Scalar`], and look like a class.
pub(super) fn is_builtin(name: &str) -> bool {
    name.starts_with("_Float") || matches!(name, "__float128" | "wchar_t" | "std::nullptr_t")
}

fn scalar(name: &str) -> Option<Scalar> {
    // On the device `long` is what it is on the host.
    let (long, unsigned_long) = match size_of::<c_long>() {
        4 => (Scalar::I32, Scalar::U32),
        _ => (Scalar::I64, Scalar::U64),
    };
    Some(match name {
        "bool" => Scalar::Bool,
        "char" | "signed char" => Scalar::I8,
        "unsigned char" | "char8_t" | "std::byte" => Scalar::U8,
        "short" => Scalar::I16,
        "unsigned short" | "char16_t" => Scalar::U16,
        "int" => Scalar::I32,
        "unsigned int" | "char32_t" => Scalar::U32,
        "long" => long,
        "unsigned long" => unsigned_long,
        "long long" => Scalar::I64,
        "unsigned long long" => Scalar::U64,
        "__int128" => Scalar::I128,
        "unsigned __int128" => Scalar::U128,
        "__half" | "__half_raw" | "_Float16" | "__fp16" | "half" => Scalar::F16,
        "__hip_bfloat16" | "__hip_bfloat16_raw" | "hip_bfloat16" | "__bf16" | "std::bfloat16_t" => {
            Scalar::BF16
        }
        "__nv_bfloat16" | "__nv_bfloat16_raw" => Scalar::BF16,
        "float" => Scalar::F32,
        "double" => Scalar::F64,
        _ => fp8(fp8_class(name)?.strip_prefix('_')?)?,
    })
}

/// The `x2_e4m3` of `__hip_fp8x2_e4m3`.
fn fp8_class(name: &str) -> Option<&str> {
    name.strip_prefix("__hip_fp8")
        .or(name.strip_prefix("__nv_fp8"))
}

fn fp8(format: &str) -> Option<Scalar> {
    match format {
        "e4m3" => Some(Scalar::F8E4M3),
        "e5m2" => Some(Scalar::F8E5M2),
        "e4m3_fnuz" => Some(Scalar::F8E4M3Fnuz),
        "e5m2_fnuz" => Some(Scalar::F8E5M2Fnuz),
        _ => None,
    }
}
