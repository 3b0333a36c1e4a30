//! What the user and HIP are told when a packet fails, and how the process outlives that.

use std::fmt::Write;
use std::sync::Once;
use std::thread;
use std::time::{Duration, Instant};

use rocm_sim_isa::{Dispatch, Fault, FaultKind};

use crate::check::source::demangled;
use crate::loader::CodeObject;
use crate::status::Status;
use crate::sync::Mutex;
use crate::topology::Gpu;
use crate::watcher::HANDLERS;
use crate::{check, memory};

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
        let name = demangled(object.kernel_name(dispatch.kernel_object).unwrap_or("?"));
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
            let location = object.lines.locate(offset);
            if location.is_known() {
                let _ = write!(message, ", and {location}");
            }
        }
        if matches!(fault.kind, FaultKind::Trap(_)) && check::settings().is_some() {
            message += "\n  unless that line asserts or aborts, an index is outside its shared or private array";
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

/// Runs HIP's error callback, which aborts instead of recording the error if that would dump core.
pub(super) fn without_core_dumps(callback: impl FnOnce()) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _guard = ONE_AT_A_TIME.lock();
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_CORE, &mut limit) };
    let set = |rlim_cur| {
        // SAFETY: the argument is readable. Moving a soft limit below the hard one cannot fail.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur, ..limit }) };
    };
    set(0);
    callback();
    set(limit.rlim_cur);
}

/// After a fault HIP no longer waits for its streams at exit, and a signal handler that ran beside
/// its destructors would crash. This has the exit wait, before them, for what is still completing.
/// It then stops the handlers: a stream's destructor queues one more marker, and frees what its handler uses.
pub(super) fn drain_at_exit() {
    /// A host callback may block for ever.
    const PATIENCE: Duration = Duration::from_secs(5);
    extern "C" fn drain() {
        let start = Instant::now();
        while !super::all_idle() && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
        HANDLERS.finish(PATIENCE.saturating_sub(start.elapsed()));
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: this library is never unloaded.
    REGISTERED.call_once(|| _ = unsafe { libc::atexit(drain) });
}
