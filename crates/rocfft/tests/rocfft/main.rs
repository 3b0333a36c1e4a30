//! AMD's rocFFT on a device.

mod case;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod exit;
mod faults;
mod hard_data;
mod ordering;
mod reference;
mod refusals;
mod sweep;
mod transforms;

use std::sync::{Arc, Mutex, MutexGuard};

use hip::{HipContext, HipStream};

static_assertions::assert_impl_all!(rocfft::FftPlan<f32, rocfft::InPlace>: Send, Sync);
static_assertions::assert_impl_all!(rocfft::Error: Send, Sync);

fn stream() -> Arc<HipStream> {
    HipContext::new(0).unwrap().new_stream().unwrap()
}

/// Plans cannot be made during a capture, so a test that does either takes this first.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    hip::interop::lock(&TURN)
}

#[test]
fn the_version_is_that_of_the_library() {
    let version = rocfft::version().unwrap();
    let text = rocfft::result::get_version_string().unwrap();
    assert!(text.starts_with(&version.to_string()), "{version} {text}");
    assert!(version >= rocfft::Version::new(1, 0, 0), "{version}");
}
