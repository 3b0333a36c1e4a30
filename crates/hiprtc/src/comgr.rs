//! Asks comgr, the library that hipRTC compiles with, whether it knows a target.
//!
//! hipRTC cannot be asked. Given an unknown target, 6.4 goes on to use an object that it has freed
//! and crashes, and 7.2 fails with an empty log.

use std::ffi::{CString, OsStr, c_char, c_uint};

use hsaco::Target;
use libloading::Library;

use crate::toolchain::Toolchain;

/// `amd_comgr_action_info_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct ActionInfo(u64);

type Create = unsafe extern "C" fn(*mut ActionInfo) -> c_uint;
type SetIsaName = unsafe extern "C" fn(ActionInfo, *const c_char) -> c_uint;
type Destroy = unsafe extern "C" fn(ActionInfo) -> c_uint;

const SUCCESS: c_uint = 0;
const NAMES: [&str; 6] = [
    "libamd_comgr.so.4",
    "libamd_comgr.so.3",
    "libamd_comgr.so.2",
    "amd_comgr.dll",
    "amd_comgr_3.dll",
    "amd_comgr_2.dll",
];

/// `None` if hipRTC has not loaded comgr, which it does when it creates its first program.
pub(crate) fn knows(toolchain: &Toolchain, target: &Target) -> Option<bool> {
    let is_comgr = |name: &OsStr| name.to_string_lossy().contains("amd_comgr");
    let beside = toolchain
        .parts
        .iter()
        .filter(|path| path.file_name().is_some_and(is_comgr));
    let comgr = beside
        .map(|path| path.as_os_str())
        .chain(NAMES.map(OsStr::new))
        .find_map(already_loaded)?;
    let isa = CString::new(format!("amdgcn-amd-amdhsa--{target}")).ok()?;
    // SAFETY: these are the signatures in `amd_comgr.h`, unchanged since comgr 1.8. The object is
    // used only between its creation and its destruction, and comgr copies the name.
    unsafe {
        let create = comgr.get::<Create>(c"amd_comgr_create_action_info").ok()?;
        let set_isa_name = comgr
            .get::<SetIsaName>(c"amd_comgr_action_info_set_isa_name")
            .ok()?;
        let destroy = comgr
            .get::<Destroy>(c"amd_comgr_destroy_action_info")
            .ok()?;
        let mut info = ActionInfo(0);
        if create(&mut info) != SUCCESS {
            return None;
        }
        let status = set_isa_name(info, isa.as_ptr());
        destroy(info);
        Some(status == SUCCESS)
    }
}

#[cfg(unix)]
fn already_loaded(name: &OsStr) -> Option<Library> {
    use libloading::os::unix;
    // SAFETY: nothing is loaded, so no initialiser runs, and hipRTC's own handle outlives ours.
    unsafe { unix::Library::open(Some(name), libc::RTLD_NOLOAD | unix::RTLD_LAZY) }
        .ok()
        .map(Library::from)
}

#[cfg(windows)]
fn already_loaded(name: &OsStr) -> Option<Library> {
    libloading::os::windows::Library::open_already_loaded(name)
        .ok()
        .map(Library::from)
}
