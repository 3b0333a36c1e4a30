//! A route, made ready to run on a device.

use std::ffi::c_void;
use std::sync::Arc;

use hip::sys::hipStream_t;
use hip::{Complex, HipContext, interop};

use crate::layout::{Layout, Side};
use crate::owned::OwnedPlan;
use crate::passes::LoadedPass;
use crate::route::{Pass, Route};
use crate::sys::rocfft_plan;
use crate::{Result, result};

/// The plans and kernels of a [`Route`]. Its workspace holds the stage, and then rocFFT's work buffer.
pub(crate) struct Program {
    route: Route,
    before: Option<LoadedPass>,
    after: Option<LoadedPass>,
    /// Takes `batch_per_call` transforms.
    plan: OwnedPlan,
    /// Takes the transforms that are left over, if any.
    last_plan: Option<OwnedPlan>,
}

impl Program {
    pub(crate) fn new(route: Route, context: &Arc<HipContext>) -> Result<Self> {
        make_room(&route.inner, context)?;
        let plan_for = |batch| {
            let (inner, precision) = (&route.inner, route.precision.raw());
            // rocFFT copies synchronously as it plans, which would spoil any capture.
            interop::without_captures(context, || OwnedPlan::new(inner, batch, precision, context))
        };
        let load = |pass: &Option<Pass>| {
            let loaded = pass.as_ref().map(|pass| LoadedPass::new(pass, context));
            loaded.transpose()
        };
        let left_over = route.inner.batch % route.batch_per_call;
        Ok(Self {
            plan: plan_for(route.batch_per_call)?,
            last_plan: (left_over > 0).then(|| plan_for(left_over)).transpose()?,
            before: load(&route.before)?,
            after: load(&route.after)?,
            route,
        })
    }

    /// The raw plan, if it does the whole problem by itself.
    pub(crate) fn sole_plan(&self) -> Option<rocfft_plan> {
        self.route.is_direct().then_some(self.plan.plan.raw)
    }

    pub(crate) fn workspace_size(&self) -> usize {
        let last = self.last_plan.as_ref().map_or(0, |plan| plan.work_bytes);
        self.work_buffer_offset() + self.plan.work_bytes.max(last) + self.route.spare_bytes
    }

    fn work_buffer_offset(&self) -> usize {
        self.route.stage_bytes().next_multiple_of(256)
    }

    /// Queues the transform. In place, `input` and `output` are the same.
    ///
    /// # Safety
    ///
    /// No other thread may be using the program. This must be called inside
    /// [`Work::submit`](interop::Work::submit), of work that names it and writes all three buffers,
    /// which must hold the problem's two sides and [`workspace_size`](Self::workspace_size) bytes.
    pub(crate) unsafe fn queue(
        &self,
        input: *mut c_void,
        output: *mut c_void,
        workspace: *mut c_void,
        stream: hipStream_t,
    ) -> Result<()> {
        let Route {
            inner,
            precision,
            batch_per_call,
            ..
        } = &self.route;
        let (stage, work_buffer) = (
            workspace,
            workspace.wrapping_byte_add(self.work_buffer_offset()),
        );
        let from = if self.before.is_some() { stage } else { input };
        let to = if self.after.is_some() { stage } else { output };

        if let Some(pass) = &self.before {
            // SAFETY: the caller's work names the input, and the stage is sized for the pass.
            unsafe { pass.launch(input, stage, stream) }?;
        }
        for first in (0..inner.batch).step_by(*batch_per_call) {
            let is_short = inner.batch - first < *batch_per_call;
            let plan = self.last_plan.as_ref().filter(|_| is_short);
            let plan = plan.unwrap_or(&self.plan);
            let start = |buffer: *mut c_void, side: &Side| {
                buffer.wrapping_byte_add(first * side.distance * side.parts() * precision.size())
            };
            let (mut from, mut to) = (start(from, &inner.input), start(to, &inner.output));
            let info = plan.info.raw;
            // SAFETY: the plan and its record are this thread's for now. It was made for the
            // transforms of `inner` from `first` on, which both buffers hold.
            unsafe {
                if plan.work_bytes > 0 {
                    result::execution_info_set_work_buffer(info, work_buffer, plan.work_bytes)?;
                }
                result::execution_info_set_stream(info, stream)?;
                result::execute(plan.plan.raw, &mut from, &mut to, info)?;
            }
        }
        if let Some(pass) = &self.after {
            // SAFETY: the caller's work names the output, and the stage is sized for the pass.
            unsafe { pass.launch(stage, output, stream) }?;
        }
        Ok(())
    }
}

/// Makes sure that rocFFT can load the plan's kernels and tables. If it fails to, it gives no cause,
/// and leaves threads compiling that can crash the process as it exits.
fn make_room(layout: &Layout, context: &HipContext) -> Result<()> {
    const KERNELS: usize = 8 << 20;
    let tables = layout
        .lengths
        .iter()
        .sum::<usize>()
        .saturating_mul(size_of::<Complex<f64>>());
    interop::make_room(
        context,
        "rocfft_plan_create",
        tables.saturating_add(KERNELS),
    )?;
    Ok(())
}
