//! What `inspect` says of SPIR-V, that HIP is given it at load, holds.

use hip::{Error, HipContext, LaunchConfig};
use hsaco::Hsaco;

pub(crate) const BUNDLE: &[u8] = include_bytes!("spirv.co");

/// Debian builds ROCm without its translator of SPIR-V, so only the refusal has ever run.
#[test]
fn spirv_reaches_hips_compiler() {
    let ctx = HipContext::new(0).unwrap();
    let module = match ctx.load_module(Hsaco::from_binary(BUNDLE.to_vec()).unwrap()) {
        Ok(module) => module,
        Err(error) => {
            assert!(
                matches!(
                    error,
                    Error::Call {
                        call: "hipLinkComplete",
                        ..
                    }
                ),
                "{error}"
            );
            assert!(error.to_string().contains("no translator"), "{error}");
            return ctx.synchronize().unwrap();
        }
    };
    let (stream, negate) = (
        ctx.new_stream().unwrap(),
        module.load_function("negate").unwrap(),
    );
    let mut x = stream.clone_htod(&[7i32]).unwrap();
    // SAFETY: the kernel reads and writes one `int`.
    unsafe {
        stream
            .launch_builder(&negate)
            .arg(&mut x)
            .launch(LaunchConfig::new(1, 1))
    }
    .unwrap();
    assert_eq!(stream.clone_dtoh(&x).unwrap(), [-7]);
}
