//! A problem in the library's own objects. They live on the host, and queued work does not need
//! them, so they are destroyed at once.

use std::ffi::c_void;

use bytemuck::NoUninit;
use hip::matrix::{MatrixLayout, Operation};

use crate::element::Accumulator;
use crate::lowering::Lowered;
use crate::operands::{ByRole, Role};
use crate::sys::{
    hipDataType, hipblasComputeType_t as Compute, hipblasLtEpilogue_t, hipblasLtMatmulDesc_t,
    hipblasLtMatmulDescAttributes_t as Attribute, hipblasLtMatmulDescOpaque_t,
    hipblasLtMatmulMatrixScale_t, hipblasLtMatmulPreferenceAttributes_t,
    hipblasLtMatmulPreferenceOpaque_t, hipblasLtMatrixLayout_t,
    hipblasLtMatrixLayoutAttribute_t as LayoutAttribute, hipblasLtMatrixLayoutOpaque_t,
    hipblasOperation_t,
};
use crate::{DataType, DataTypes, Precision, Result, Scaling, pieces, result};

/// Stands for a buffer during the search, which only looks at whether there is one.
const PLACEHOLDER: usize = 256;

/// One of the library's objects, and how to destroy it.
pub(crate) struct Owned<T> {
    raw: *mut T,
    destroy: unsafe fn(*mut T) -> Result<()>,
}

// SAFETY: the objects are plain host memory, tied to no thread.
unsafe impl<T> Send for Owned<T> {}

impl<T> Owned<T> {
    fn new(raw: *mut T, destroy: unsafe fn(*mut T) -> Result<()>) -> Self {
        Self { raw, destroy }
    }

    pub(crate) fn raw(&self) -> *mut T {
        self.raw
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: we own the object, and `destroy` is the function for its kind.
        if let Err(error) = unsafe { (self.destroy)(self.raw) } {
            tracing::warn!(%error, "leaking a descriptor");
        }
    }
}

/// What a search and a run are given. The library writes to them in both.
pub(crate) struct Descriptors {
    desc: Owned<hipblasLtMatmulDescOpaque_t>,
    layouts: [Owned<hipblasLtMatrixLayoutOpaque_t>; 4],
    /// The buffers whose addresses are in `desc`, with the attribute and its value.
    pointers: Vec<(Role, Attribute, usize)>,
}

impl Descriptors {
    /// Describes a [piece](crate::pieces) of a problem that is not empty, whose sizes are thus known
    /// to fit their C types.
    pub(crate) fn new(
        problem: &Lowered,
        size: [usize; 2],
        epilogue: hipblasLtEpilogue_t,
    ) -> Result<Self> {
        let (types, fusion, product) = (problem.spec.types, problem.spec.fusion, problem.product);
        let [left, right] = problem.sides([types.a, types.b]);
        let layouts = pieces::layouts(problem, size);
        let (compute, scale) = arithmetic(types, fusion.precision);
        let mut this = Self {
            desc: Owned::new(
                result::create_matmul_desc(compute, scale)?,
                result::destroy_matmul_desc,
            ),
            layouts: [
                layout(left, layouts[0])?,
                layout(right, layouts[1])?,
                layout(types.c, layouts[2])?,
                layout(types.d, layouts[3])?,
            ],
            pointers: pointers(problem),
        };
        let [op_a, op_b] = [product.left, product.right].map(|it| operation(it.operation).0);
        this.set(Attribute::HIPBLASLT_MATMUL_DESC_TRANSA, op_a)?;
        this.set(Attribute::HIPBLASLT_MATMUL_DESC_TRANSB, op_b)?;
        this.set(Attribute::HIPBLASLT_MATMUL_DESC_EPILOGUE, epilogue.0)?;
        if let Some((_, data_type)) = fusion.bias {
            let code = hipDataType::from(data_type).0;
            this.set(Attribute::HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, code)?;
        }
        if let Some(aux) = problem.aux {
            let (ld, stride) = (aux.leading_dimension() as i64, aux.batch_stride() as i64);
            this.set(Attribute::HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, ld)?;
            if layouts[3].batch_count() > 1 {
                let attribute = Attribute::HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE;
                this.set(attribute, stride)?;
            }
        }
        if fusion.scaling == Some(Scaling::PerVector) {
            let mode = hipblasLtMatmulMatrixScale_t::HIPBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
            this.set(Attribute::HIPBLASLT_MATMUL_DESC_A_SCALE_MODE, mode.0)?;
            this.set(Attribute::HIPBLASLT_MATMUL_DESC_B_SCALE_MODE, mode.0)?;
        }
        this.point_at(&ByRole([PLACEHOLDER as *mut c_void; Role::ALL.len()]))?;
        Ok(this)
    }

    pub(crate) fn desc(&self) -> hipblasLtMatmulDesc_t {
        self.desc.raw
    }

    /// Those of the library's A, B, C and D.
    pub(crate) fn layouts(&self) -> [hipblasLtMatrixLayout_t; 4] {
        self.layouts.each_ref().map(Owned::raw)
    }

    /// Replaces each address that has changed since the last run.
    pub(crate) fn point_at(&mut self, addresses: &ByRole<*mut c_void>) -> Result<()> {
        for (role, attribute, last) in &mut self.pointers {
            let address = addresses[*role].expose_provenance();
            if *last != address {
                // SAFETY: the descriptor is alive and ours alone, and only stores the address.
                unsafe { result::set_matmul_desc_attribute(self.desc.raw, *attribute, address) }?;
                *last = address;
            }
        }
        Ok(())
    }

    fn set(&mut self, attribute: Attribute, value: impl NoUninit) -> Result<()> {
        // SAFETY: the descriptor is alive and ours alone, and the library checks the value's size.
        unsafe { result::set_matmul_desc_attribute(self.desc.raw, attribute, value) }
    }
}

/// The preference of a search that may use `workspace` bytes.
pub(crate) fn preference(workspace: usize) -> Result<Owned<hipblasLtMatmulPreferenceOpaque_t>> {
    let raw = result::create_matmul_pref()?;
    let preference = Owned::new(raw, result::destroy_matmul_pref);
    let attribute =
        hipblasLtMatmulPreferenceAttributes_t::HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES;
    // SAFETY: the preference is alive, and the attribute is a `u64`.
    unsafe { result::set_matmul_pref_attribute(raw, attribute, workspace as u64) }?;
    Ok(preference)
}

fn layout(
    data_type: DataType,
    layout: MatrixLayout,
) -> Result<Owned<hipblasLtMatrixLayoutOpaque_t>> {
    let [rows, cols] = layout.shape().map(|size| size as u64);
    let ld = layout.leading_dimension() as i64;
    let raw = result::create_matrix_layout(data_type.into(), rows, cols, ld)?;
    let owned = Owned::new(raw, result::destroy_matrix_layout);
    if layout.batch_count() > 1 {
        let (count, stride) = (layout.batch_count() as i32, layout.batch_stride() as i64);
        let of_count = LayoutAttribute::HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT;
        let of_stride = LayoutAttribute::HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET;
        // SAFETY: the layout is alive, and each value has its attribute's type.
        unsafe {
            result::set_matrix_layout_attribute(raw, of_count, count)?;
            result::set_matrix_layout_attribute(raw, of_stride, stride)?;
        }
    }
    Ok(owned)
}

fn pointers(problem: &Lowered) -> Vec<(Role, Attribute, usize)> {
    let [left, right] = problem.sides([Role::AScale, Role::BScale]);
    #[rustfmt::skip]
    let all = [
        (Role::Bias, Attribute::HIPBLASLT_MATMUL_DESC_BIAS_POINTER),
        (Role::Aux, Attribute::HIPBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER),
        (left, Attribute::HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER),
        (right, Attribute::HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER),
        (Role::CScale, Attribute::HIPBLASLT_MATMUL_DESC_C_SCALE_POINTER),
        (Role::DScale, Attribute::HIPBLASLT_MATMUL_DESC_D_SCALE_POINTER),
        (Role::Amax, Attribute::HIPBLASLT_MATMUL_DESC_AMAX_D_POINTER),
    ];
    let if_used = |(role, attribute)| problem.needs[role].map(|_| (role, attribute, 0));
    all.into_iter().filter_map(if_used).collect()
}

/// The type of the sums, and that of `alpha` and `beta`.
fn arithmetic(types: DataTypes, precision: Precision) -> (Compute, hipDataType) {
    let all_f32 = types == DataTypes::new(DataType::F32, DataType::F32);
    match types.a.accumulator() {
        Accumulator::F32 if all_f32 && precision == Precision::Tf32 => (
            Compute::HIPBLAS_COMPUTE_32F_FAST_TF32,
            hipDataType::HIP_R_32F,
        ),
        Accumulator::F32 => (Compute::HIPBLAS_COMPUTE_32F, hipDataType::HIP_R_32F),
        Accumulator::F64 => (Compute::HIPBLAS_COMPUTE_64F, hipDataType::HIP_R_64F),
        Accumulator::I32 => (Compute::HIPBLAS_COMPUTE_32I, hipDataType::HIP_R_32I),
    }
}

fn operation(operation: Operation) -> hipblasOperation_t {
    match operation {
        Operation::None => hipblasOperation_t::HIPBLAS_OP_N,
        Operation::Transpose | Operation::ConjugateTranspose => hipblasOperation_t::HIPBLAS_OP_T,
    }
}
