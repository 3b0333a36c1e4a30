//! Puts the disk cache of [a faulty comgr](crate::faults::CONFUSED_CACHE) out of its reach.
//!
//! comgr has no call for that. Before each action it looks up `AMD_COMGR_CACHE_DIR`, and goes without
//! its cache if that is no folder. `setenv` would free memory that other threads may be reading, so the
//! process is given a new list of variables instead, and the old one is left as it is. POSIX allows that,
//! and a later `setenv` or `unsetenv` goes on from the new list.

use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::Once;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::faults;

const VARIABLE: &[u8] = b"AMD_COMGR_CACHE_DIR=";
const SETTING: &CStr = c"AMD_COMGR_CACHE_DIR=/dev/null";

unsafe extern "C" {
    static mut environ: *mut *mut c_char;
}

/// HIP must have loaded comgr, as it has once there is a stream.
pub(crate) fn avoid_if_faulty() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        if faults::CONFUSED_CACHE.is_present() && uses_shared_llvm() {
            publish_setting();
        }
    });
}

/// The fault came with fitting comgr to a distribution's LLVM. AMD's builds hide a copy of their own.
fn uses_shared_llvm() -> bool {
    // SAFETY: the names are C strings, `RTLD_NOLOAD` runs no initialiser, and HIP keeps comgr loaded.
    unsafe {
        let comgr = libc::dlopen(
            c"libamd_comgr.so.3".as_ptr(),
            libc::RTLD_LAZY | libc::RTLD_NOLOAD,
        );
        if comgr.is_null() {
            return false;
        }
        let hash = libc::dlsym(comgr, c"_ZN4llvm6SHA2566updateENS_9StringRefE".as_ptr());
        libc::dlclose(comgr);
        !hash.is_null()
    }
}

fn publish_setting() {
    // SAFETY: `environ` is an aligned pointer that lives as long as the process.
    let list = unsafe { AtomicPtr::from_ptr(&raw mut environ) };
    let with_setting = |mut next: *mut *mut c_char| {
        let mut entries = vec![SETTING.as_ptr().cast_mut()];
        // SAFETY: it is null, or a list of C strings that ends with null. This reads no more than `getenv`,
        // and whoever calls `set_var` or `setenv` must know that no other thread is in that.
        unsafe {
            while !next.is_null() && !(*next).is_null() {
                if !CStr::from_ptr(*next).to_bytes().starts_with(VARIABLE) {
                    entries.push(*next);
                }
                next = next.add(1);
            }
        }
        entries.push(ptr::null_mut());
        entries.leak().as_mut_ptr()
    };
    // A reader finds the old list or the new, and both stay valid. If another copy of this crate has
    // swapped the list meanwhile, that one is copied instead.
    let mut old = list.load(Acquire);
    while let Err(newer) = list.compare_exchange(old, with_setting(old), Release, Acquire) {
        old = newer;
    }
}

#[cfg(test)]
mod tests {
    use std::env;

    #[test]
    fn the_setting_replaces_the_folder_and_nothing_else() {
        const NAME: &str = "AMD_COMGR_CACHE_DIR";
        testkit::isolated(&[(NAME, "/nowhere")], || {
            let others = || Vec::from_iter(env::vars_os().filter(|(name, _)| name != NAME));
            let before = others();
            super::publish_setting();
            assert_eq!(env::var(NAME).unwrap(), "/dev/null");
            assert_eq!(
                (env::vars_os().count(), others()),
                (before.len() + 1, before)
            );
            // SAFETY: this process runs one test, and has loaded nothing that starts a thread.
            unsafe { env::set_var("LATER", "1") };
            assert_eq!(
                [NAME, "LATER"].map(|name| env::var(name).unwrap()),
                ["/dev/null", "1"]
            );
        })
        .assert_success();
    }
}
