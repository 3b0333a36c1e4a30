//! A fusion plan of MIOpen's.

use std::sync::Mutex;

use hip::interop::Retained;
use hip::{HipSlice, HipViewMut};

use crate::descriptor::{Descriptor, TensorDescriptor};
use crate::operation::Operation;
use crate::result::fusion as raw;
use crate::sys::*;
use crate::{Activation, Element, Error, Miopen, Result, Shape, TensorView, TensorViewMut};

/// A compiled plan whose last step is an activation.
#[derive(Debug)]
pub(super) struct Fusion {
    /// It shares the modules of its kernels, which must outlive their work.
    plan: Retained<Descriptor<miopenFusionPlanDescriptor>>,
    /// They belong to the plan.
    pub(super) steps: Vec<miopenFusionOpDescriptor_t>,
    activation: [f64; 3],
    x: Shape,
    y: Shape,
    /// Locked after the handle.
    pub(super) workspace: Mutex<HipSlice<u8>>,
    /// ROCm 6.4 takes none.
    takes_workspace: bool,
}

// SAFETY: the steps are parts of the plan, which is `Send`.
unsafe impl Send for Fusion {}
// SAFETY: and `Sync`.
unsafe impl Sync for Fusion {}

impl Fusion {
    /// `x` and `y` are row-major. `add_steps` adds those before the activation, which lead to `y`.
    ///
    /// It gives `None` if MIOpen has no kernel for these steps, or none that is right for any data.
    pub(super) fn compile<T: Element>(
        miopen: &Miopen,
        [x, y]: [Shape; 2],
        activation: Activation,
        add_steps: impl FnOnce(miopenFusionPlanDescriptor_t) -> Result<Vec<miopenFusionOpDescriptor_t>>,
    ) -> Result<Option<Self>> {
        // The fused kernels share their code for activations with the plain ones.
        if !activation.suits_miopen::<T>() {
            return Ok(None);
        }
        let (mode, activation) = activation.raw();
        let input = TensorDescriptor::new::<T>(&x)?;
        // SAFETY: the plan is new, this is its destructor, and it copies the descriptor.
        let plan = unsafe { Descriptor::own(raw::create(input.raw())?, raw::destroy) };
        let plan = Retained::new(miopen.context(), plan);
        let mut steps = add_steps(plan.raw())?;
        // SAFETY: the plan is live.
        steps.push(unsafe { raw::add_activation(plan.raw(), mode) }?);

        let guard = miopen.lock()?;
        let mut operation = guard.operation();
        operation.work.keep(&plan);
        // SAFETY: the plan is live. MIOpen times its kernels on memory that it allocates itself.
        let compiled = operation.submit_alone("compiling a fusion plan", |handle| unsafe {
            raw::compile(handle, plan.raw())
        });
        if let Err(error @ (Error::NoAlgorithm { .. } | Error::Call { .. })) = &compiled {
            tracing::debug!(%error, "MIOpen cannot fuse these steps");
            return Ok(None);
        }
        compiled?;
        let takes_workspace = library()?.has_symbol("miopenExecuteFusionPlan_v2");
        // SAFETY: the handle is locked, and the plan is compiled.
        let size = |handle| unsafe { raw::workspace_size(handle, plan.raw()) };
        let bytes = if takes_workspace {
            guard.set_up(size)?
        } else {
            0
        };
        Ok(Some(Self {
            plan,
            steps,
            activation,
            x,
            y,
            workspace: Mutex::new(guard.workspace(bytes)?),
            takes_workspace,
        }))
    }

    /// # Safety
    ///
    /// `set_arguments` must set those of each step before the activation, to memory of the planned
    /// size that `operation` has declared. `workspace` must be the plan's.
    pub(super) unsafe fn execute<'a, T: Element>(
        &'a self,
        mut operation: Operation<'a>,
        workspace: HipViewMut<'a, u8>,
        x: TensorView<'a, T>,
        y: TensorViewMut<'a, T>,
        set_arguments: impl FnOnce(miopenOperatorArgs_t) -> Result<()>,
    ) -> Result<()> {
        let workspace = operation.write_bytes(workspace);
        let (x, y) = (
            operation.read(x.recast(self.x)?)?,
            operation.write(y.recast(self.y)?)?,
        );
        operation.work.keep(&self.plan);
        // SAFETY: the arguments are new, this is their destructor, and every step gets its own.
        operation.submit(|handle| unsafe {
            let arguments = Descriptor::own(raw::create_arguments()?, raw::destroy_arguments);
            set_arguments(arguments.raw())?;
            raw::set_activation(
                arguments.raw(),
                self.steps[self.steps.len() - 1],
                self.activation,
            )?;
            let (plan, arguments) = (self.plan.raw(), arguments.raw());
            match self.takes_workspace {
                true => raw::execute_with_workspace(handle, plan, x, y, arguments, workspace),
                false => raw::execute(handle, plan, x, y, arguments),
            }
        })
    }
}
