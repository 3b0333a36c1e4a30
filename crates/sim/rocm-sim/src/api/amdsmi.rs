//! The part of `libamd_smi` that reads a GPU, in the form of its version 27.
//!
//! It tells what the simulator knows: the devices, and their memory. Each process has devices of its own,
//! so this process is the only one on them. There are no sensors.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, process};

use super::{Out, call};
use crate::status::Status;
use crate::topology::{Agent, AgentHandle, Gpu, Machine, machine};

/// `amdsmi_status_t`.
#[derive(Clone, Copy)]
#[repr(u32)]
enum SmiStatus {
    Success = 0,
    Invalid = 1,
    NotSupported = 2,
    InternalException = 16,
    InitError = 18,
    NotFound = 31,
    NotInitialized = 32,
}

impl From<Status> for SmiStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::INVALID_AGENT => Self::NotFound,
            _ => Self::Invalid,
        }
    }
}

type SmiResult<T = ()> = Result<T, SmiStatus>;
/// A `char[AMDSMI_MAX_STRING_LENGTH]`.
type Name = [u8; 256];

/// How many more times it was started than shut down.
static USERS: AtomicU32 = AtomicU32::new(0);

/// Runs the body of a function that needs the library to be started.
fn smi(body: impl FnOnce(&Machine) -> SmiResult) -> SmiStatus {
    if USERS.load(Ordering::SeqCst) == 0 {
        return SmiStatus::NotInitialized;
    }
    let mut status = SmiStatus::InternalException;
    call(|| {
        status = body(machine()?).err().unwrap_or(SmiStatus::Success);
        Ok(())
    });
    status
}

fn name(text: &str) -> Name {
    let mut name = [0; 256];
    let len = text.len().min(name.len() - 1);
    name[..len].copy_from_slice(&text.as_bytes()[..len]);
    name
}

/// A C array that the caller wants filled. It comes with its capacity, which is replaced by a length.
#[repr(transparent)]
struct List<T>(*mut T);

impl<T> List<T> {
    /// Writes as many of `items` as fit. With no array or no capacity, the caller asks how many there are.
    fn fill(self, count: Option<&mut u32>, items: Vec<T>) -> SmiResult {
        let count = count.ok_or(SmiStatus::Invalid)?;
        if self.0.is_null() || *count == 0 {
            *count = items.len() as u32;
            return Ok(());
        }
        *count = (*count).min(items.len() as u32);
        for (index, item) in (0..*count as usize).zip(items) {
            Out(self.0.wrapping_add(index)).set(item)?;
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn amdsmi_init(_flags: u64) -> SmiStatus {
    if call(|| Machine::start().map(drop)) != Status::SUCCESS {
        return SmiStatus::InitError;
    }
    USERS.fetch_add(1, Ordering::SeqCst);
    SmiStatus::Success
}

#[unsafe(no_mangle)]
extern "C" fn amdsmi_shut_down() -> SmiStatus {
    let _ = USERS.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |users| {
        users.checked_sub(1)
    });
    SmiStatus::Success
}

/// `amdsmi_version_t`.
#[repr(C)]
struct Version {
    numbers: [u32; 3],
    build: *const std::ffi::c_char,
}

#[unsafe(no_mangle)]
extern "C" fn amdsmi_get_lib_version(version: Out<Version>) -> SmiStatus {
    let ours = Version {
        numbers: [27, 1, 0],
        build: c"27.1.0".as_ptr(),
    };
    version
        .set(ours)
        .map_or_else(SmiStatus::from, |()| SmiStatus::Success)
}

/// Each GPU is a socket of its own, with the same handle.
#[unsafe(no_mangle)]
extern "C" fn amdsmi_get_socket_handles(
    count: Option<&mut u32>,
    sockets: List<AgentHandle>,
) -> SmiStatus {
    smi(|machine| {
        let gpus = machine.agents().filter(|agent| agent.gpu().is_some());
        sockets.fill(count, gpus.map(Agent::handle).collect())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amdsmi_get_processor_handles(
    socket: AgentHandle,
    count: Option<&mut u32>,
    processors: List<AgentHandle>,
) -> SmiStatus {
    smi(|_| {
        socket.gpu()?;
        processors.fill(count, vec![socket])
    })
}

#[unsafe(no_mangle)]
extern "C" fn amdsmi_get_processor_type(processor: AgentHandle, kind: Out<u32>) -> SmiStatus {
    const AMD_GPU: u32 = 1;
    smi(|_| Ok(processor.gpu().and_then(|_| kind.set(AMD_GPU))?))
}

#[unsafe(no_mangle)]
extern "C" fn amdsmi_get_gpu_bdf_id(processor: AgentHandle, id: Out<u64>) -> SmiStatus {
    smi(|_| Ok(id.set(processor.gpu()?.pci_id().into())?))
}

/// Fills in the product's name, with which an `amdsmi_asic_info_t` begins.
#[unsafe(no_mangle)]
extern "C" fn amdsmi_get_gpu_asic_info(processor: AgentHandle, info: Out<Name>) -> SmiStatus {
    smi(|machine| {
        processor.gpu()?;
        Ok(info.set(name(&super::agent::product_name(machine.config.arch)))?)
    })
}

/// The simulator takes the driver's place. An `amdsmi_driver_info_t` is a version, a date and a name.
#[unsafe(no_mangle)]
extern "C" fn amdsmi_get_gpu_driver_info(
    processor: AgentHandle,
    info: Out<[Name; 3]>,
) -> SmiStatus {
    smi(|_| {
        processor.gpu()?;
        let version = concat!("rocm-sim ", env!("CARGO_PKG_VERSION"));
        Ok(info.set([version, "N/A", "rocm-sim"].map(name))?)
    })
}

/// The GPU, if `kind` of `amdsmi_memory_type_t` is its own memory. The host's is not counted.
fn with_own_memory(processor: AgentHandle, kind: u32) -> SmiResult<Gpu> {
    const VRAM: u32 = 0;
    let gpu = processor.gpu()?;
    (kind == VRAM).then_some(gpu).ok_or(SmiStatus::NotSupported)
}

fn used_memory(machine: &Machine, gpu: Gpu) -> u64 {
    machine.config.memory - machine.free_memory(gpu)
}

#[unsafe(no_mangle)]
extern "C" fn amdsmi_get_gpu_memory_total(
    processor: AgentHandle,
    kind: u32,
    bytes: Out<u64>,
) -> SmiStatus {
    smi(|machine| {
        with_own_memory(processor, kind)?;
        Ok(bytes.set(machine.config.memory)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn amdsmi_get_gpu_memory_usage(
    processor: AgentHandle,
    kind: u32,
    bytes: Out<u64>,
) -> SmiStatus {
    smi(|machine| Ok(bytes.set(used_memory(machine, with_own_memory(processor, kind)?))?))
}

/// `amdsmi_proc_info_t`.
#[repr(C)]
struct Process {
    name: Name,
    pid: u32,
    memory: u64,
    engine_usage: [u64; 8],
    gtt_and_cpu_memory: [u64; 2],
    vram: u64,
    rest: [u32; 86],
}

#[unsafe(no_mangle)]
extern "C" fn amdsmi_get_gpu_process_list(
    processor: AgentHandle,
    count: Option<&mut u32>,
    processes: List<Process>,
) -> SmiStatus {
    const PAGE: u64 = 4096;
    smi(|machine| {
        let memory = used_memory(machine, processor.gpu()?).next_multiple_of(PAGE);
        // The kernel's name for the process may be that of the SDK's dynamic loader.
        let program = env::args_os().next().unwrap_or_default();
        let program = Path::new(&program).file_name().unwrap_or_default();
        let this = (memory > 0).then(|| Process {
            name: name(&program.to_string_lossy()),
            pid: process::id(),
            memory,
            engine_usage: [0; 8],
            gtt_and_cpu_memory: [0; 2],
            vram: memory,
            rest: [0; 86],
        });
        processes.fill(count, Vec::from_iter(this))
    })
}

/// What a software GPU lacks. They read no arguments.
macro_rules! sensors {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> SmiStatus {
            smi(|_| Err(SmiStatus::NotSupported))
        }
    )*};
}

sensors! {
    amdsmi_get_clock_info
    amdsmi_get_energy_count
    amdsmi_get_gpu_activity
    amdsmi_get_gpu_busy_percent
    amdsmi_get_gpu_ecc_enabled
    amdsmi_get_gpu_total_ecc_count
    amdsmi_get_power_cap_info
    amdsmi_get_power_info
    amdsmi_get_temp_metric
}
