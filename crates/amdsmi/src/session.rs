//! The one way into the library.
//!
//! It is started once and never shut down. Before ROCm 7.0.2 it does not count its users, so a shutdown
//! would end it for RCCL or PyTorch in the same process. They can do the same to us, so a handle is checked
//! each time before it is used, and the library is started again if it must be.
//!
//! Its start and its list of processes change shared state with no lock, so one thread calls it at a time.

use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rocm_loader::__private::Call;
use rocm_loader::components::AMDSMI;

use crate::error::{Outcome, check, is_offered};
use crate::layout::{self, Layout};
use crate::record::{Fill, Record};
use crate::sys::{self, amdsmi_init_flags_t, amdsmi_processor_type_t, amdsmi_status_t as Status};
use crate::{Error, Gpu, Result, Version};

/// A socket or a processor. The library looks a handle up before it uses it, so a stale one is refused.
#[derive(Clone, Copy)]
pub(crate) struct Handle(pub(crate) sys::amdsmi_processor_handle);

// SAFETY: it is only passed to the library, under the lock, and is tied to no thread.
unsafe impl Send for Handle {}

struct State {
    /// Whether one of the library's users is us, so that the others' shutdowns leave it running.
    has_started: bool,
    gpus: Vec<(Gpu, Handle)>,
}

static STATE: Mutex<State> = Mutex::new(State {
    has_started: false,
    gpus: Vec::new(),
});

/// A thread's turn at the library.
pub(crate) struct Session {
    state: MutexGuard<'static, State>,
    /// Spans the lock, so that the child of a `fork` is refused where it would find that held for good.
    _call: Call,
}

impl Session {
    pub(crate) fn open() -> Result<Self> {
        sys::library()?;
        let _call = Call::enter(&AMDSMI)?;
        let state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(Self { state, _call })
    }

    /// Lists the GPUs afresh.
    pub(crate) fn gpus(&mut self) -> Result<&[(Gpu, Handle)]> {
        self.state.gpus.clear();
        let Some(sockets) = self.sockets()? else {
            return Ok(&[]);
        };
        for socket in sockets {
            let processors = list("amdsmi_get_processor_handles", |count, handles| {
                // SAFETY: `list` passes null, or room for `count` handles.
                unsafe { sys::amdsmi_get_processor_handles(socket.0, count, handles) }
            })?;
            for processor in processors {
                // Whoever started the library first may have asked for CPUs too.
                if is_gpu(processor)? {
                    let (id, gpus) = (id_of(processor)?, &mut self.state.gpus);
                    let twin = gpus.iter().filter(|(gpu, _)| gpu.id == id).count();
                    gpus.push((Gpu { id, twin }, processor));
                }
            }
        }
        self.state.gpus.sort_by_key(|&(gpu, _)| gpu);
        Ok(&self.state.gpus)
    }

    /// `None` if the machine has no driver.
    fn sockets(&mut self) -> Result<Option<Vec<Handle>>> {
        let sockets = || {
            list("amdsmi_get_socket_handles", |count, handles| {
                // SAFETY: `list` passes null, or room for `count` handles.
                unsafe { sys::amdsmi_get_socket_handles(count, handles) }
            })
        };
        if self.state.has_started {
            match sockets() {
                Err(error) if error.status() == Some(Status::AMDSMI_STATUS_NOT_INIT) => {}
                sockets => return sockets.map(Some),
            }
        }
        self.state.has_started = false;
        let flags = amdsmi_init_flags_t::AMDSMI_INIT_AMD_GPUS.0.into();
        // SAFETY: it takes no pointer.
        match unsafe { sys::amdsmi_init(flags) } {
            Ok(Status::AMDSMI_STATUS_DRIVER_NOT_LOADED) => return Ok(None),
            outcome => check("amdsmi_init", outcome)?,
        }
        self.state.has_started = true;
        sockets().map(Some)
    }

    /// The handle that stands for `gpu` now.
    pub(crate) fn handle(&mut self, gpu: Gpu) -> Result<Handle> {
        let find = |gpus: &[(Gpu, Handle)]| Some(gpus.iter().find(|entry| entry.0 == gpu)?.1);
        let is_current = |&handle: &Handle| id_of(handle).is_ok_and(|id| id == gpu.id);
        match find(&self.state.gpus).filter(is_current) {
            Some(handle) => Ok(handle),
            None => find(self.gpus()?).ok_or(Error::NotListed {
                address: gpu.pci_address(),
            }),
        }
    }

    pub(crate) fn version(&self) -> Result<Version> {
        let mut record = Record::new(Fill::Zeros, 1);
        // SAFETY: a record has room for the struct of any release.
        let outcome = unsafe { sys::amdsmi_get_lib_version(record.as_mut_ptr()) };
        check("amdsmi_get_lib_version", outcome)?;
        Ok(layout::version(record.number(0)))
    }

    pub(crate) fn layout(&self) -> Result<Layout> {
        let is_early = sys::library()?.has_symbol(Layout::BEFORE_ROCM_6_1_1);
        Ok(Layout::of(self.version()?, is_early))
    }
}

/// The handles that `fill` writes. It first gets null, for which it sets only the count.
fn list(
    call: &'static str,
    fill: impl Fn(&mut u32, *mut sys::amdsmi_processor_handle) -> Outcome,
) -> Result<Vec<Handle>> {
    let mut count = 0;
    check(call, fill(&mut count, null_mut()))?;
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        check(call, fill(&mut count, handles.as_mut_ptr()))?;
    }
    Ok(handles
        .into_iter()
        .take(count as usize)
        .map(Handle)
        .collect())
}

fn is_gpu(processor: Handle) -> Result<bool> {
    let mut kind = amdsmi_processor_type_t::default();
    // SAFETY: it writes one enum.
    let outcome = unsafe { sys::amdsmi_get_processor_type(processor.0, &mut kind) };
    check("amdsmi_get_processor_type", outcome)?;
    Ok(kind == amdsmi_processor_type_t::AMDSMI_PROCESSOR_TYPE_AMD_GPU)
}

/// The address and the partition. `amdsmi_get_gpu_device_bdf` lacks the second, and before ROCm 7.1 needs
/// access to the device's file.
fn id_of(gpu: Handle) -> Result<u64> {
    let mut id = 0;
    // SAFETY: it writes one `uint64_t`.
    check("amdsmi_get_gpu_bdf_id", unsafe {
        sys::amdsmi_get_gpu_bdf_id(gpu.0, &mut id)
    })?;
    Ok(id)
}

/// What a function made of a record, and how it ended.
pub(crate) struct Reply {
    pub(crate) record: Record,
    pub(crate) call: &'static str,
    pub(crate) outcome: Outcome,
}

impl Reply {
    /// The record, if the device offers it.
    pub(crate) fn offered(self) -> Result<Option<Record>> {
        Ok(is_offered(self.call, self.outcome)?.then_some(self.record))
    }
}

/// Calls a function that takes a GPU, then these plain values, and then one output. Gives its [`Reply`].
macro_rules! ask {
    ($session:expr, $gpu:expr, $fill:ident, $function:ident($($value:expr),*)) => {{
        let handle = $session.handle($gpu)?;
        let mut record = $crate::record::Record::new($crate::record::Fill::$fill, 1);
        // SAFETY: the only pointer is the output, and a record has room for that of any release.
        let outcome = unsafe { $crate::sys::$function(handle.0, $($value,)* record.as_mut_ptr()) };
        $crate::session::Reply { record, call: stringify!($function), outcome }
    }};
}
pub(crate) use ask;

/// The version of AMD SMI: 25 in ROCm 6.4, 26 in ROCm 7, and 27 in ROCm 10.
///
/// # Errors
///
/// If the library cannot be loaded. Before ROCm 6.4, also if the machine has no driver.
pub fn version() -> Result<Version> {
    let mut session = Session::open()?;
    // Those releases tell it only once they have started.
    session.version().or_else(|_| match session.sockets()? {
        Some(_) => session.version(),
        None => Err(Error::Call {
            call: "amdsmi_init",
            status: Status::AMDSMI_STATUS_DRIVER_NOT_LOADED,
        }),
    })
}
