//! Creating and destroying a raw plan.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hip::HipContext;

use crate::layout::{Layout, Placement, Side, Transform};
use crate::sys::{
    rocfft_array_type, rocfft_execution_info, rocfft_plan, rocfft_plan_description,
    rocfft_precision, rocfft_result_placement, rocfft_transform_type,
};
use crate::{FftDirection, Result, faults, result};

/// A raw plan, and the record through which it gets its stream and work buffer.
pub(crate) struct OwnedPlan {
    pub(crate) plan: Owned<rocfft_plan>,
    pub(crate) info: Owned<rocfft_execution_info>,
    /// The size of the work buffer that it needs.
    pub(crate) work_bytes: usize,
}

// SAFETY: neither is tied to a thread.
unsafe impl Send for OwnedPlan {}
// SAFETY: sharing it gives out only the pointers, which `FftPlan` uses under its lock.
unsafe impl Sync for OwnedPlan {}

/// One of rocFFT's handles, which must be dropped only once it is unused.
pub(crate) struct Owned<H: Copy> {
    pub(crate) raw: H,
    destroy: unsafe fn(H) -> Result<()>,
    context: Arc<HipContext>,
}

impl<H: Copy> Owned<H> {
    fn new(raw: H, destroy: unsafe fn(H) -> Result<()>, context: &Arc<HipContext>) -> Self {
        Self {
            raw,
            destroy,
            context: context.clone(),
        }
    }
}

impl<H: Copy> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: the handle is ours. A plan that has run is dropped by `Retained`, once no owner,
        // graph or queued work is left.
        let destroyed = unsafe { (self.destroy)(self.raw) };
        self.context
            .record_err(destroyed.map_err(|error| hip::Error::Library(error.into())));
    }
}

impl OwnedPlan {
    /// Plans `batch` transforms of `layout` for the device of `context`, which must be current.
    pub(crate) fn new(
        layout: &Layout,
        batch: usize,
        precision: rocfft_precision,
        context: &Arc<HipContext>,
    ) -> Result<Self> {
        result::setup()?;
        let description = describe(layout, context)?;
        let placement = match layout.placement {
            Placement::InPlace => rocfft_result_placement::rocfft_placement_inplace,
            Placement::OutOfPlace => rocfft_result_placement::rocfft_placement_notinplace,
        };
        let transform = match layout.transform {
            Transform::Complex(FftDirection::Forward) => {
                rocfft_transform_type::rocfft_transform_type_complex_forward
            }
            Transform::Complex(FftDirection::Inverse) => {
                rocfft_transform_type::rocfft_transform_type_complex_inverse
            }
            Transform::RealForward => rocfft_transform_type::rocfft_transform_type_real_forward,
            Transform::RealInverse => rocfft_transform_type::rocfft_transform_type_real_inverse,
        };
        // SAFETY: rocFFT is set up. The description is alive, and has a stride for each length.
        unsafe {
            let info = Owned::new(
                result::execution_info_create()?,
                result::execution_info_destroy,
                context,
            );
            let turn = planning_turn();
            let plan = result::plan_create(
                placement,
                transform,
                precision,
                &layout.lengths,
                batch,
                description.raw,
            );
            drop(turn);
            let plan = Owned::new(plan?, destroy_plan, context);
            Ok(Self {
                work_bytes: result::plan_get_work_buffer_size(plan.raw)?,
                plan,
                info,
            })
        }
    }
}

/// Keeps other threads from creating and destroying plans, where rocFFT does not.
fn planning_turn() -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    let take = || TURN.lock().unwrap_or_else(PoisonError::into_inner);
    faults::CONCURRENT_PLANNING.is_present().then(take)
}

/// # Safety
///
/// As [`result::plan_destroy`].
unsafe fn destroy_plan(plan: rocfft_plan) -> Result<()> {
    let _turn = planning_turn();
    // SAFETY: the caller gives up a live plan.
    unsafe { result::plan_destroy(plan) }
}

fn describe(layout: &Layout, context: &Arc<HipContext>) -> Result<Owned<rocfft_plan_description>> {
    let array_type = |side: &Side| match layout.transform {
        Transform::Complex(_) => rocfft_array_type::rocfft_array_type_complex_interleaved,
        _ if side.is_real => rocfft_array_type::rocfft_array_type_real,
        _ => rocfft_array_type::rocfft_array_type_hermitian_interleaved,
    };
    let Layout { input, output, .. } = layout;
    // SAFETY: rocFFT is set up, and the description is this thread's alone.
    unsafe {
        let description = Owned::new(
            result::description_create()?,
            result::description_destroy,
            context,
        );
        result::description_set_scale_factor(description.raw, layout.scale)?;
        result::description_set_data_layout(
            description.raw,
            array_type(input),
            &input.strides,
            input.distance,
            array_type(output),
            &output.strides,
            output.distance,
        )?;
        Ok(description)
    }
}
