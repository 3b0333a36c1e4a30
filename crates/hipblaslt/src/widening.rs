//! Copies `f16` factors to `f32`, where the library would
//! [flush their subnormals](crate::faults::FLUSHED_SUBNORMALS).

use std::ffi::c_void;

use hip::matrix::{MatrixLayout, Order};
use hip::sys::hipStream_t;
use hip::{HipContext, HipFunction};
use rocm_kernels::{KernelFile, grid_stride};

use crate::faults::{self, Platform};
use crate::problem::Spec;
use crate::{DataType, Result};

static KERNELS: KernelFile = KernelFile::new("widening.hip", include_str!("widening.hip"));

pub(crate) fn is_needed(spec: &Spec, platform: Platform) -> bool {
    platform.flushes_subnormals
        && [spec.types.a, spec.types.b] == [DataType::F16; 2]
        && faults::FLUSHED_SUBNORMALS.is_present()
}

/// The layout of a factor's copy. It has no padding, and one matrix if the whole batch shares that.
pub(crate) fn layout_of_copy(factor: MatrixLayout) -> MatrixLayout {
    let count = match factor.batch_stride() {
        0 => factor.batch_count().min(1),
        _ => factor.batch_count(),
    };
    MatrixLayout::new(factor.rows(), factor.cols(), factor.order()).batched(count)
}

/// The kernel's `Arguments`.
#[repr(C)]
struct Arguments {
    sizes: [usize; 3],
    from: *mut c_void,
    steps: [usize; 2],
    to: *mut c_void,
}

pub(crate) struct Widening(HipFunction);

// It never changes once loaded, so a panic cannot leave it broken.
impl std::panic::UnwindSafe for Widening {}
impl std::panic::RefUnwindSafe for Widening {}

impl Widening {
    pub(crate) fn new(context: &HipContext) -> Result<Self> {
        Ok(Self(KERNELS.function(context, "widen")?))
    }

    /// # Safety
    ///
    /// `from` must hold `f16` in `layout`, and `to` have room for `f32` in [the layout of its
    /// copy](layout_of_copy), both ordered on `stream`.
    pub(crate) unsafe fn queue(
        &self,
        layout: MatrixLayout,
        [from, to]: [*mut c_void; 2],
        stream: hipStream_t,
    ) -> Result<()> {
        let [along, across] = match layout.order() {
            Order::ColumnMajor => layout.shape(),
            Order::RowMajor => layout.transposed().shape(),
        };
        let sizes = [along, across, layout_of_copy(layout).batch_count()];
        if sizes.contains(&0) {
            return Ok(());
        }
        let steps = [layout.leading_dimension(), layout.batch_stride()];
        let mut arguments = Arguments {
            sizes,
            from,
            steps,
            to,
        };
        let config = grid_stride(sizes.iter().product());
        let (kernel, mut parameters) = (self.0.hip_function(), [(&raw mut arguments).cast()]);
        // SAFETY: `Arguments` has the layout of the kernel's one parameter, and the kernel touches only
        // the elements of the two layouts, which the caller vouches for.
        Ok(
            unsafe {
                hip::result::module::launch(kernel, config, stream, parameters.as_mut_ptr())
            }?,
        )
    }
}
