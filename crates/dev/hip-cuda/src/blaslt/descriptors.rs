//! The descriptions of a matmul, of its matrices, and of a search.

use std::ffi::c_void;

use cudarc::cublaslt::sys as lt;
use hip_sys::hipDataType;
use hipblaslt_sys::{
    hipblasComputeType_t, hipblasLtEpilogue_t, hipblasLtMatmulDesc_t,
    hipblasLtMatmulDescAttributes_t as MatmulAttribute, hipblasLtMatmulMatrixScale_t,
    hipblasLtMatmulPreference_t, hipblasLtMatmulPreferenceAttributes_t, hipblasLtMatrixLayout_t,
    hipblasLtMatrixLayoutAttribute_t as LayoutAttribute, hipblasLtOrder_t, hipblasLtPointerMode_t,
    hipblasOperation_t,
};

use super::{INVALID, Result, UNSUPPORTED, check, tables};

/// Allowed far more than this, cuBLASLt offers only algorithms that need none.
const MOST_WORKSPACE: u64 = 1 << 30;

/// Turns one of HIP's constants into CUDA's.
type Translate = fn(u32) -> Option<u32>;

macro_rules! by {
    ($table:ident, $hip:ident) => {
        Some(|value| tables::$table.to_cuda($hip(value)).map(|cuda| cuda as u32))
    };
}

/// `None` for an attribute whose value is a number or an address.
fn matmul_values(attribute: MatmulAttribute) -> Option<Translate> {
    match attribute {
        MatmulAttribute::HIPBLASLT_MATMUL_DESC_TRANSA
        | MatmulAttribute::HIPBLASLT_MATMUL_DESC_TRANSB => by!(OPERATIONS, hipblasOperation_t),
        MatmulAttribute::HIPBLASLT_MATMUL_DESC_EPILOGUE => by!(EPILOGUES, hipblasLtEpilogue_t),
        MatmulAttribute::HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE
        | MatmulAttribute::HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE => {
            by!(DATA_TYPES, hipDataType)
        }
        MatmulAttribute::HIPBLASLT_MATMUL_DESC_POINTER_MODE => {
            by!(POINTER_MODES, hipblasLtPointerMode_t)
        }
        MatmulAttribute::HIPBLASLT_MATMUL_DESC_A_SCALE_MODE
        | MatmulAttribute::HIPBLASLT_MATMUL_DESC_B_SCALE_MODE => {
            by!(SCALE_MODES, hipblasLtMatmulMatrixScale_t)
        }
        _ => None,
    }
}

fn layout_values(attribute: LayoutAttribute) -> Option<Translate> {
    match attribute {
        LayoutAttribute::HIPBLASLT_MATRIX_LAYOUT_TYPE => by!(DATA_TYPES, hipDataType),
        LayoutAttribute::HIPBLASLT_MATRIX_LAYOUT_ORDER => by!(ORDERS, hipblasLtOrder_t),
        _ => None,
    }
}

/// Calls `set` with the address of `value` as CUDA spells it.
///
/// # Safety
///
/// `value` must be null or valid for reading `size` bytes.
unsafe fn translated(
    translate: Option<Translate>,
    value: *const c_void,
    size: usize,
    set: impl FnOnce(*const c_void) -> lt::cublasStatus_t,
) -> Result {
    let Some(translate) = translate else {
        return check(set(value));
    };
    if value.is_null() || size != size_of::<u32>() {
        return Err(INVALID);
    }
    // SAFETY: the caller's promise, and the size was checked.
    let cuda = translate(unsafe { value.cast::<u32>().read_unaligned() }).ok_or(UNSUPPORTED)?;
    check(set((&raw const cuda).cast()))
}

with_cublas! {
    fn hipblasLtMatmulDescCreate(
        matmul: *mut hipblasLtMatmulDesc_t, compute: hipblasComputeType_t, scale: hipDataType,
    ) {
        let compute = tables::COMPUTE_TYPES.to_cuda(compute).ok_or(UNSUPPORTED)?;
        let scale = tables::DATA_TYPES.to_cuda(scale).ok_or(UNSUPPORTED)?;
        check(lt::cublasLtMatmulDescCreate(matmul.cast(), compute, scale))
    }
    fn hipblasLtMatmulDescDestroy(matmul: hipblasLtMatmulDesc_t) {
        check(lt::cublasLtMatmulDescDestroy(matmul.cast()))
    }
    fn hipblasLtMatmulDescSetAttribute(
        matmul: hipblasLtMatmulDesc_t, attribute: MatmulAttribute, value: *const c_void, size: usize,
    ) {
        let cuda = tables::MATMUL_ATTRIBUTES.to_cuda(attribute).ok_or(UNSUPPORTED)?;
        translated(matmul_values(attribute), value, size, |value| {
            lt::cublasLtMatmulDescSetAttribute(matmul.cast(), cuda, value, size)
        })
    }

    fn hipblasLtMatrixLayoutCreate(
        layout: *mut hipblasLtMatrixLayout_t, element: hipDataType, rows: u64, columns: u64, ld: i64,
    ) {
        let element = tables::DATA_TYPES.to_cuda(element).ok_or(UNSUPPORTED)?;
        check(lt::cublasLtMatrixLayoutCreate(layout.cast(), element, rows, columns, ld))
    }
    fn hipblasLtMatrixLayoutDestroy(layout: hipblasLtMatrixLayout_t) {
        check(lt::cublasLtMatrixLayoutDestroy(layout.cast()))
    }
    fn hipblasLtMatrixLayoutSetAttribute(
        layout: hipblasLtMatrixLayout_t, attribute: LayoutAttribute, value: *const c_void, size: usize,
    ) {
        let cuda = tables::LAYOUT_ATTRIBUTES.to_cuda(attribute).ok_or(UNSUPPORTED)?;
        translated(layout_values(attribute), value, size, |value| {
            lt::cublasLtMatrixLayoutSetAttribute(layout.cast(), cuda, value, size)
        })
    }

    fn hipblasLtMatmulPreferenceCreate(preference: *mut hipblasLtMatmulPreference_t) {
        check(lt::cublasLtMatmulPreferenceCreate(preference.cast()))
    }
    fn hipblasLtMatmulPreferenceDestroy(preference: hipblasLtMatmulPreference_t) {
        check(lt::cublasLtMatmulPreferenceDestroy(preference.cast()))
    }
    fn hipblasLtMatmulPreferenceSetAttribute(
        preference: hipblasLtMatmulPreference_t, attribute: hipblasLtMatmulPreferenceAttributes_t,
        value: *const c_void, size: usize,
    ) {
        let cuda = tables::PREFERENCE_ATTRIBUTES.to_cuda(attribute).ok_or(UNSUPPORTED)?;
        let set = |value| check(lt::cublasLtMatmulPreferenceSetAttribute(preference.cast(), cuda, value, size));
        let is_workspace = attribute == hipblasLtMatmulPreferenceAttributes_t::HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
        if is_workspace && size == size_of::<u64>() && !value.is_null() {
            let bytes = value.cast::<u64>().read_unaligned().min(MOST_WORKSPACE);
            return set((&raw const bytes).cast());
        }
        set(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What cuBLASLt is given when hipBLASLt's caller sets `attribute` to `value`.
    fn set<T>(attribute: MatmulAttribute, value: T) -> Result<u32> {
        let mut received = 0;
        // SAFETY: the size is the value's, and every value here has at least 32 bits.
        unsafe {
            translated(
                matmul_values(attribute),
                (&raw const value).cast(),
                size_of::<T>(),
                |value| {
                    received = value.cast::<u32>().read();
                    lt::cublasStatus_t::CUBLAS_STATUS_SUCCESS
                },
            )
        }?;
        Ok(received)
    }

    #[test]
    fn constants_are_translated_and_numbers_are_not() {
        let transpose = MatmulAttribute::HIPBLASLT_MATMUL_DESC_TRANSB;
        assert_eq!(set(transpose, 111u32), Ok(0));
        assert_eq!(set(transpose, 112u32), Ok(1));
        assert_eq!(set(transpose, 1u32), Err(UNSUPPORTED));
        assert_eq!(set(transpose, 112u64), Err(INVALID));
        assert_eq!(
            set(
                MatmulAttribute::HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD,
                112u64
            ),
            Ok(112)
        );
        let swish = hipblasLtEpilogue_t::HIPBLASLT_EPILOGUE_SWISH_EXT;
        assert_eq!(
            set(MatmulAttribute::HIPBLASLT_MATMUL_DESC_EPILOGUE, swish),
            Err(UNSUPPORTED)
        );
    }
}
