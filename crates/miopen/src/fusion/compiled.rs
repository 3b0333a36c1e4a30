//! A fusion plan of MIOpen's.

use hip::interop::{Retained, check_room_to_compile};

use crate::descriptor::{Descriptor, TensorDescriptor};
use crate::guard::Guard;
use crate::layers::Formula;
use crate::operation::Operation;
use crate::result::fusion as raw;
use crate::sys::*;
use crate::{Activation, Element, Error, Result, Shape, TensorView, TensorViewMut};

/// A compiled plan whose last step is an activation.
#[derive(Debug)]
pub(super) struct Fusion {
    /// It shares the modules of its kernels, which must outlive their work.
    plan: Retained<Descriptor<miopenFusionPlanDescriptor>>,
    /// They belong to the plan.
    pub(super) steps: Vec<miopenFusionOpDescriptor_t>,
    activation: [f64; 3],
    shapes: [Shape; 2],
    /// `None` in ROCm 6.4, which takes no workspace.
    workspace_bytes: Option<usize>,
}

// SAFETY: the pointers are to parts of the plan, which is `Send`.
unsafe impl Send for Fusion {}
// SAFETY: the pointers are to parts of the plan, which is `Sync`.
unsafe impl Sync for Fusion {}

impl Fusion {
    /// The `shapes` of the input and output are row-major. `add_steps` adds those before the activation.
    ///
    /// It gives `None` if MIOpen has no kernel for these steps, or none that is right for any data.
    pub(super) fn compile<T: Element>(
        guard: &Guard<'_>,
        shapes: [Shape; 2],
        activation: Activation,
        add_steps: impl FnOnce(miopenFusionPlanDescriptor_t) -> Result<Vec<miopenFusionOpDescriptor_t>>,
    ) -> Result<Option<Self>> {
        // The fused kernels share their code for activations with the plain ones.
        if !activation.suits_miopen::<T>(guard) {
            return Ok(None);
        }
        check_room_to_compile()?;
        let Formula(mode, settings) = activation.formula();
        let input = TensorDescriptor::new::<T>(&shapes[0])?;
        // SAFETY: the plan is new, this is its destructor, and it copies the descriptor.
        let plan = unsafe { Descriptor::own(raw::create(input.raw())?, raw::destroy) };
        let plan = Retained::new(guard.context(), plan);
        let mut steps = add_steps(plan.raw())?;
        // SAFETY: the plan is live.
        steps.push(unsafe { raw::add_activation(plan.raw(), mode) }?);

        let mut operation = guard.operation();
        operation.work.keep(&plan);
        // SAFETY: the plan is live. MIOpen times its kernels on memory that it allocates itself.
        let compiled = operation.submit_alone("compiling a fusion plan", (), |handle| unsafe {
            raw::compile(handle, plan.raw())
        });
        if let Err(error @ (Error::NoAlgorithm { .. } | Error::Call { .. })) = &compiled {
            tracing::debug!(%error, "MIOpen cannot fuse these steps");
            return Ok(None);
        }
        compiled?;
        // SAFETY: the handle is locked, and the plan is compiled.
        let size = |handle| unsafe { raw::workspace_size(handle, plan.raw()) };
        let takes_workspace = library()?.has_symbol("miopenExecuteFusionPlan_v2");
        let workspace_bytes = takes_workspace.then(|| guard.set_up(size)).transpose()?;
        Ok(Some(Self {
            plan,
            steps,
            activation: settings.map(f64::from),
            shapes,
            workspace_bytes,
        }))
    }

    pub(super) fn workspace_bytes(&self) -> usize {
        self.workspace_bytes.unwrap_or(0)
    }

    /// The handle's workspace must be [long enough](Self::workspace_bytes).
    ///
    /// # Safety
    ///
    /// `set_arguments` must set those of each step before the activation, to memory of the planned
    /// size that `operation` has declared.
    pub(super) unsafe fn execute<'a, T: Element>(
        &'a self,
        mut operation: Operation<'a>,
        x: TensorView<'a, T>,
        y: TensorViewMut<'a, T>,
        set_arguments: impl FnOnce(miopenOperatorArgs_t) -> Result<()>,
    ) -> Result<()> {
        let workspace = operation.workspace(operation.guard.workspace(), self.workspace_bytes());
        let x = operation.input(x, &self.shapes[0])?;
        let y = operation.output(y, &self.shapes[1])?;
        operation.work.keep(&self.plan);
        // SAFETY: the arguments are new, this is their destructor, and every step gets its own.
        operation.submit("fusion", |handle| unsafe {
            let owned = Descriptor::own(raw::create_arguments()?, raw::destroy_arguments);
            let (plan, arguments) = (self.plan.raw(), owned.raw());
            set_arguments(arguments)?;
            raw::set_activation(arguments, self.steps[self.steps.len() - 1], self.activation)?;
            match self.workspace_bytes {
                Some(_) => raw::execute_with_workspace(handle, plan, x, y, arguments, workspace),
                None => raw::execute(handle, plan, x, y, arguments),
            }
        })
    }
}
