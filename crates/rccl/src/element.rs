#![expect(
    private_bounds,
    reason = "generic code could reach the items of a public seal"
)]

use std::fmt::Debug;

use hip::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, HipContext, Pod, bf16, f16};

use crate::sys::{ncclDataType_t, ncclRedOp_t};
use crate::{Error, Result};

/// How the ranks' elements are combined.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReduceOp {
    /// Their sum. Integers wrap.
    Sum,
    /// Their product. Integers wrap.
    Prod,
    /// The greatest. NaN counts only if every rank has it.
    Max,
    /// The least. NaN counts only if every rank has it.
    Min,
    /// Their mean. For integers it is the wrapped sum, divided and rounded towards zero. Floats
    /// are divided first, so that their sum cannot overflow.
    Avg,
}

impl ReduceOp {
    pub(crate) fn raw(self) -> ncclRedOp_t {
        match self {
            Self::Sum => ncclRedOp_t::ncclSum,
            Self::Prod => ncclRedOp_t::ncclProd,
            Self::Max => ncclRedOp_t::ncclMax,
            Self::Min => ncclRedOp_t::ncclMin,
            Self::Avg => ncclRedOp_t::ncclAvg,
        }
    }
}

/// A type that RCCL can reduce. Sealed. Operations that only move data take any [`Pod`].
///
/// An fp8 type needs a device that has its format: OCP on gfx950, gfx1200 and gfx1201, and FNUZ on
/// gfx942.
#[doc(alias = "NcclType")]
pub trait Element: Pod + Debug + Send + Sync + Sealed {
    /// RCCL's code for the type.
    const DATA_TYPE: ncclDataType_t;
}

/// What only this crate may know of an [`Element`].
///
/// ```compile_fail,E0624
/// fn peek<T: rccl::Element>() {
///     let _ = T::PROCESSORS;
/// }
/// ```
trait Sealed {
    const NAME: &str;

    /// The processors on which RCCL reads its code as this type, unless that is all of them.
    const PROCESSORS: Option<&[&str]>;
}

const OCP: Option<&[&str]> = Some(&["gfx950", "gfx1200", "gfx1201"]);
const FNUZ: Option<&[&str]> = Some(&["gfx942"]);

macro_rules! elements {
    ($($type:ty => $code:ident, $processors:expr;)*) => {$(
        impl Sealed for $type {
            const NAME: &str = stringify!($type);
            const PROCESSORS: Option<&[&str]> = $processors;
        }

        impl Element for $type {
            const DATA_TYPE: ncclDataType_t = ncclDataType_t::$code;
        }
    )*};
}

elements! {
    i8 => ncclInt8, None;
    u8 => ncclUint8, None;
    i32 => ncclInt32, None;
    u32 => ncclUint32, None;
    i64 => ncclInt64, None;
    u64 => ncclUint64, None;
    f16 => ncclFloat16, None;
    bf16 => ncclBfloat16, None;
    f32 => ncclFloat32, None;
    f64 => ncclFloat64, None;
    F8E4M3 => ncclFloat8e4m3, OCP;
    F8E5M2 => ncclFloat8e5m2, OCP;
    F8E4M3Fnuz => ncclFloat8e4m3, FNUZ;
    F8E5M2Fnuz => ncclFloat8e5m2, FNUZ;
}

/// The code for `T`, if it means `T` on this device.
pub(crate) fn data_type<T: Element>(context: &HipContext) -> Result<ncclDataType_t> {
    let processor = context.target().processor();
    if T::PROCESSORS.is_none_or(|processors| processors.contains(&processor)) {
        return Ok(T::DATA_TYPE);
    }
    Err(Error::NotSupported {
        element: T::NAME,
        processor: processor.to_owned(),
    })
}
