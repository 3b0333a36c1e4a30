//! Starting up, and what holds for the whole runtime.

use std::ffi::{c_char, c_void};

use super::{Attribute, Out, call, unknown_attribute};
use crate::check::verdict;
use crate::clock;
use crate::status::Status;
use crate::topology::{AgentHandle, Machine};

const VERSION_MAJOR: u32 = 0;
const VERSION_MINOR: u32 = 1;
const TIMESTAMP: u32 = 2;
const TIMESTAMP_FREQUENCY: u32 = 3;
const SIGNAL_MAX_WAIT: u32 = 4;
const EXTENSIONS: u32 = 7;
const SVM_SUPPORTED: u32 = 0x201;
const SVM_ACCESSIBLE_BY_DEFAULT: u32 = 0x202;
const DMABUF_SUPPORTED: u32 = 0x204;
const VIRTUAL_MEM_API_SUPPORTED: u32 = 0x205;
const XNACK_ENABLED: u32 = 0x206;
const EXT_VERSION_MAJOR: u32 = 0x207;
const EXT_VERSION_MINOR: u32 = 0x208;

#[unsafe(no_mangle)]
extern "C" fn hsa_init() -> Status {
    call(|| {
        if Machine::start()?.config.check.is_some() {
            verdict::watch_exit();
        }
        Ok(())
    })
}

/// Frees nothing: libraries keep calling in from their exit handlers.
#[unsafe(no_mangle)]
extern "C" fn hsa_shut_down() -> Status {
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_status_string(status: Status, text: Out<*const c_char>) -> Status {
    call(|| text.set(status.description().unwrap_or(c"unknown status").as_ptr()))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_system_get_info(attribute: u32, value: Attribute) -> Status {
    call(|| match attribute {
        VERSION_MAJOR | VERSION_MINOR | EXT_VERSION_MAJOR => value.set(1u16),
        EXT_VERSION_MINOR => value.set(14u16),
        TIMESTAMP => value.set(clock::now()),
        TIMESTAMP_FREQUENCY => value.set(clock::TICKS_PER_SECOND),
        SIGNAL_MAX_WAIT => value.set(u64::MAX),
        EXTENSIONS => value.set([0u8; 128]),
        SVM_SUPPORTED | VIRTUAL_MEM_API_SUPPORTED => value.set(true),
        SVM_ACCESSIBLE_BY_DEFAULT | DMABUF_SUPPORTED | XNACK_ENABLED => value.set(false),
        _ => unknown_attribute("the system", attribute),
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_system_extension_supported(
    _extension: u16,
    _major: u16,
    _minor: u16,
    supported: Out<bool>,
) -> Status {
    call(|| supported.set(false))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_extension_supported(
    _extension: u16,
    _agent: AgentHandle,
    _major: u16,
    _minor: u16,
    supported: Out<bool>,
) -> Status {
    call(|| supported.set(false))
}

/// HIP asks for the loader's table at each start, and does without it.
#[unsafe(no_mangle)]
extern "C" fn hsa_system_get_major_extension_table(
    _extension: u16,
    _major: u16,
    _len: usize,
    _table: *mut c_void,
) -> Status {
    Status::NOT_SUPPORTED
}
