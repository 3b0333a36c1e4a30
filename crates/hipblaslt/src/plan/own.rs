//! Our kernels before and after the library's, where that computes only a bare product.

use std::ffi::c_void;

use hip::HipContext;
use hip::sys::hipStream_t;

use crate::Result;
use crate::epilogue::Epilogue;
use crate::lowering::Lowered;
use crate::operands::{ByRole, Role};
use crate::widening::Widening;

pub(crate) struct OwnKernels {
    widening: Option<Widening>,
    epilogue: Epilogue,
    /// The bytes of the bare product and of the copies of A and B, which lie in the workspace in that order.
    sizes: [usize; 3],
}

impl OwnKernels {
    pub(crate) fn new(context: &HipContext, problem: &Lowered, bare: &Lowered) -> Result<Self> {
        let is_widened = bare.spec.types.a != problem.spec.types.a;
        let size = |role| match bare.needs[role] {
            Some(need) if role == Role::D || is_widened => need.bytes.saturating_add(255) & !255,
            _ => 0,
        };
        Ok(Self {
            widening: is_widened.then(|| Widening::new(context)).transpose()?,
            epilogue: Epilogue::new(context, problem)?,
            sizes: [Role::D, Role::A, Role::B].map(size),
        })
    }

    /// The bytes of workspace that they need.
    pub(super) fn room(&self) -> usize {
        self.sizes.into_iter().fold(0, usize::saturating_add)
    }

    /// Queues them around `multiply`, which is given the operands of the bare product.
    ///
    /// # Safety
    ///
    /// It must be the problem that they are for. `addresses` must be those of operands that meet its
    /// needs, and `room` have [that many](Self::room) bytes, all ordered on `stream`.
    pub(super) unsafe fn queue(
        &self,
        problem: &Lowered,
        addresses: ByRole<*mut c_void>,
        room: *mut c_void,
        beta: f32,
        stream: hipStream_t,
        multiply: impl FnOnce(ByRole<*mut c_void>) -> Result<()>,
    ) -> Result<()> {
        let mut bare = addresses;
        bare[Role::D] = room;
        if let Some(widening) = &self.widening {
            bare[Role::A] = room.wrapping_byte_add(self.sizes[0]);
            bare[Role::B] = bare[Role::A].wrapping_byte_add(self.sizes[1]);
            for (role, layout) in [(Role::A, problem.spec.a), (Role::B, problem.spec.b)] {
                // SAFETY: the caller vouches for the factor, and `sizes` has room for its copy.
                unsafe { widening.queue(layout, [addresses[role], bare[role]], stream) }?;
            }
        }
        multiply(bare)?;
        // SAFETY: the caller vouches for the operands, and `room` starts with the bare product.
        unsafe { self.epilogue.queue(problem, &addresses, room, beta, stream) }
    }
}
