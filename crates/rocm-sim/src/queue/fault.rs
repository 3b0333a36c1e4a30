//! What the user and HIP are told when a packet fails.

use std::fmt::Write;

use rocm_sim_isa::{Dispatch, Fault, FaultKind};

use crate::loader::CodeObject;
use crate::memory;
use crate::status::Status;
use crate::topology::Gpu;

#[derive(Debug)]
pub(super) struct Failure {
    /// For the queue's error callback, from which HIP derives its own error.
    pub(super) status: Status,
    pub(super) message: String,
}

impl Failure {
    pub(super) fn new(status: Status, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { status, message }
    }

    pub(super) fn of_kernel(
        fault: &Fault,
        object: &CodeObject,
        dispatch: &Dispatch<'_>,
        gpu: Gpu,
    ) -> Self {
        let name = object.kernel_name(dispatch.kernel_object).unwrap_or("?");
        let mut message = format!("kernel `{name}` faulted: {fault}");
        if let FaultKind::Memory { address, .. } = fault.kind {
            let _ = write!(
                message,
                "\n  {address:#x} is {}",
                memory::explain(address, gpu)
            );
        }
        if fault.pc != 0 && fault.kind != FaultKind::InvalidJump {
            let offset = fault.pc.wrapping_sub(object.start);
            let _ = write!(
                message,
                "\n  the instruction is at {offset:#x} in its code object"
            );
        }

        let status = match fault.kind {
            FaultKind::UnknownInstruction | FaultKind::InvalidJump => Status::ILLEGAL_INSTRUCTION,
            FaultKind::Trap(_) => Status::EXCEPTION,
            FaultKind::InvalidDispatch(_) => Status::INVALID_PACKET_FORMAT,
            _ => Status::MEMORY_APERTURE_VIOLATION,
        };
        Self { status, message }
    }
}
