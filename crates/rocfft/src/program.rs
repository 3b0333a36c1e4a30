//! A route, made ready to run on a device.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard};

use hip::interop::{self, Footprint, Handle, Library};
use hip::sys::hipStream_t;
use hip::{Complex, HipStream};

use crate::FftDirection::{Forward, Inverse};
use crate::element::Precision;
use crate::layout::{Layout, Placement, Side, Transform};
use crate::passes::LoadedPass;
use crate::route::{Pass, Route};
use crate::sys::{
    rocfft_array_type as ArrayType, rocfft_execution_info, rocfft_plan,
    rocfft_result_placement as RawPlacement, rocfft_transform_type as RawTransform,
};
use crate::{Error, Result, faults, result};

/// The raw plans and the kernels of an [`FftPlan`](crate::FftPlan). Its workspace holds the stage, and
/// then rocFFT's work buffer.
#[derive(Debug)]
pub struct Program {
    route: Route,
    before: Option<LoadedPass>,
    after: Option<LoadedPass>,
    /// The first takes `batch_per_call` transforms. A second takes those that are left over, if any.
    plans: Vec<rocfft_plan>,
    /// Tells rocFFT the stream and the work buffer.
    info: rocfft_execution_info,
    /// The size of a work buffer that serves both plans.
    work_bytes: usize,
}

// SAFETY: neither a plan nor an execution record is tied to a thread.
unsafe impl Library for Program {
    type Raw = rocfft_plan;
    type State = ();
    type Error = Error;

    const NAME: &str = "rocFFT";
    /// A plan loads its kernels as it is made.
    const ROOM_FOR_KERNELS: usize = 8 << 20;
    /// Destroying waits for the device, and meanwhile no plan can be made.
    const DESTROYS_IN_BACKGROUND: bool = false;
    const COMPILES: bool = true;

    /// Null, unless one plan does the whole problem by itself.
    fn raw(&self) -> rocfft_plan {
        match self.route.is_direct() {
            true => self.plans[0],
            false => std::ptr::null_mut(),
        }
    }

    unsafe fn bind(&self, stream: &Arc<HipStream>) -> Result<()> {
        // SAFETY: the caller has sole use of the record, and keeps the stream alive.
        unsafe { result::execution_info_set_stream(self.info, stream.hip_stream()) }
    }

    unsafe fn use_workspace(&self, address: *mut c_void, _bytes: usize) -> Result<()> {
        if self.work_bytes == 0 {
            return Ok(());
        }
        let buffer = address.wrapping_byte_add(self.route.stage_bytes());
        // SAFETY: the caller has sole use of the record, and the workspace has `workspace_size` bytes.
        unsafe { result::execution_info_set_work_buffer(self.info, buffer, self.work_bytes) }
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        let _turn = planning_turn();
        // SAFETY: the caller has seen that nothing uses the plans or the record any more.
        unsafe {
            let plans = self.plans.drain(..).map(|plan| result::plan_destroy(plan));
            plans.fold(result::execution_info_destroy(self.info), Result::and)
        }
    }
}

impl Program {
    pub(crate) fn create(route: Route, stream: Arc<HipStream>) -> Result<Handle<Self>> {
        // rocFFT gives no cause if it has no room for its kernels or its tables.
        let tables = route.inner.lengths.iter().sum::<usize>() * size_of::<Complex<f64>>();
        let footprint = Footprint {
            to_create: Self::ROOM_FOR_KERNELS + tables,
            ..Footprint::default()
        };
        let load = |pass: &Pass| LoadedPass::new(pass, stream.context());
        let before = route.before.as_ref().map(load).transpose()?;
        let after = route.after.as_ref().map(load).transpose()?;
        let handle = Handle::create(stream, footprint, (), || {
            result::setup()?;
            let mut program = Self {
                route,
                before,
                after,
                plans: Vec::new(),
                // SAFETY: rocFFT is set up.
                info: unsafe { result::execution_info_create() }?,
                work_bytes: 0,
            };
            // SAFETY: the program has queued no work, and is dropped after a failure.
            let planned = program
                .plan()
                .inspect_err(|_| drop(unsafe { program.destroy() }));
            planned.map(|()| program)
        })?;
        let bytes = handle.library().workspace_size();
        handle.lock()?.reserve_workspace(bytes)?;
        Ok(handle)
    }

    /// Makes the raw plans for the current device. rocFFT is set up.
    fn plan(&mut self) -> Result<()> {
        let (inner, per_call) = (&self.route.inner, self.route.batch_per_call);
        let batches = [per_call, inner.batch % per_call];
        for batch in batches.into_iter().filter(|&batch| batch > 0) {
            let plan = create_plan(inner, batch, self.route.precision)?;
            self.plans.push(plan);
            // SAFETY: the plan is alive, and no other thread has it.
            let bytes = unsafe { result::plan_get_work_buffer_size(plan) }?;
            self.work_bytes = self.work_bytes.max(bytes);
        }
        Ok(())
    }

    pub(crate) fn workspace_size(&self) -> usize {
        self.route.stage_bytes() + self.work_bytes + self.route.spare_bytes
    }

    /// Queues the transform. In place, `input` and `output` are the same.
    ///
    /// # Safety
    ///
    /// This must be called inside [`Work::submit`](interop::Work::submit), of work that the locked handle
    /// began and that writes both buffers. They must hold the problem's two sides, and `stage` must be
    /// the handle's workspace.
    pub(crate) unsafe fn queue(
        &self,
        input: *mut c_void,
        output: *mut c_void,
        stage: *mut c_void,
        stream: hipStream_t,
    ) -> Result<()> {
        let (inner, per_call) = (&self.route.inner, self.route.batch_per_call);
        let from = if self.before.is_some() { stage } else { input };
        let to = if self.after.is_some() { stage } else { output };
        if let Some(pass) = &self.before {
            // SAFETY: the caller's work names the input, and the stage is sized for the pass.
            unsafe { pass.launch(input, stage, stream) }?;
        }
        for first in (0..inner.batch).step_by(per_call) {
            let plan = self.plans[usize::from(inner.batch - first < per_call)];
            let start = |buffer: *mut c_void, side: &Side| {
                let element = side.parts() * self.route.precision.size();
                buffer.wrapping_byte_add(first * side.distance * element)
            };
            let (mut from, mut to) = (start(from, &inner.input), start(to, &inner.output));
            // SAFETY: the plan and the record are locked. Both buffers hold as many transforms of
            // `inner` from `first` on as the plan was made for.
            unsafe { result::execute(plan, &mut from, &mut to, self.info) }?;
        }
        if let Some(pass) = &self.after {
            // SAFETY: the caller's work names the output, and the stage is sized for the pass.
            unsafe { pass.launch(stage, output, stream) }?;
        }
        Ok(())
    }
}

/// Keeps other threads from creating and destroying plans, where rocFFT does not.
fn planning_turn() -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    let is_needed = faults::CONCURRENT_PLANNING.is_present();
    is_needed.then(|| interop::lock(&TURN))
}

/// Plans `batch` transforms of `layout` for the current device. rocFFT is set up.
fn create_plan(layout: &Layout, batch: usize, precision: Precision) -> Result<rocfft_plan> {
    let placement = match layout.placement {
        Placement::InPlace => RawPlacement::rocfft_placement_inplace,
        Placement::OutOfPlace => RawPlacement::rocfft_placement_notinplace,
    };
    let transform = match layout.transform {
        Transform::Complex(Forward) => RawTransform::rocfft_transform_type_complex_forward,
        Transform::Complex(Inverse) => RawTransform::rocfft_transform_type_complex_inverse,
        Transform::RealForward => RawTransform::rocfft_transform_type_real_forward,
        Transform::RealInverse => RawTransform::rocfft_transform_type_real_inverse,
    };
    let array_type = |side: &Side| match layout.transform {
        Transform::Complex(_) => ArrayType::rocfft_array_type_complex_interleaved,
        _ if side.is_real => ArrayType::rocfft_array_type_real,
        _ => ArrayType::rocfft_array_type_hermitian_interleaved,
    };
    let (input, output, lengths) = (&layout.input, &layout.output, &layout.lengths);
    // SAFETY: the description is this thread's alone, and is given a stride for each length.
    unsafe {
        let description = result::description_create()?;
        let create = || {
            result::description_set_scale_factor(description, layout.scale)?;
            result::description_set_data_layout(
                description,
                array_type(input),
                &input.strides,
                input.distance,
                array_type(output),
                &output.strides,
                output.distance,
            )?;
            let (_turn, precision) = (planning_turn(), precision.raw());
            result::plan_create(placement, transform, precision, lengths, batch, description)
        };
        let plan = create();
        // This only frees host memory, and a failure must not lose the plan.
        let _ = result::description_destroy(description);
        plan
    }
}
