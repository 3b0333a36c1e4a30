//! The CUDA dialect at work. The crate's README says what each module shows.

mod candle;
mod habits;
mod intrinsics;
mod libraries;
mod published;
mod registry;

use std::sync::Arc;

use hip::{HipContext, HipFunction, HipModule, HipStream, LaunchConfig};
use hiprtc::{CompileOptions, Source};
use sha2::{Digest, Sha256};

/// Makes a test for waves of 32 and one for waves of 64, from a function that takes the size.
macro_rules! on_both_waves {
    ($name:ident) => {
        mod $name {
            #[testkit::needs(waves_of_32)]
            #[test]
            fn wave32() {
                super::$name(32);
            }

            #[test]
            fn wave64() {
                super::$name(64);
            }
        }
    };
}
pub(crate) use on_both_waves;

/// The size of the first device's waves, unless an option asks for another.
fn usual_wave() -> u32 {
    HipContext::new(0).unwrap().properties().warp_size()
}

/// A source that is compiled for the first device, and loaded there.
struct Loaded {
    stream: Arc<HipStream>,
    module: Arc<HipModule>,
    kernels: Vec<String>,
}

impl Loaded {
    fn new(options: CompileOptions, source: impl Into<Source>, wave: u32) -> Self {
        let context = HipContext::new(0).unwrap();
        let options = match wave {
            64 => options.option("-mwavefrontsize64"),
            _ => options,
        };
        let compiled = options.compile(source, context.target());
        let code = compiled
            .unwrap_or_else(|error| panic!("{error}"))
            .into_output();
        let kernels = code.code_objects()[0].kernels();
        assert!(
            kernels
                .iter()
                .all(|kernel| kernel.wave_size() == Some(wave))
        );
        Self {
            kernels: kernels.iter().map(|kernel| kernel.name().into()).collect(),
            stream: context.default_stream(),
            module: context.load_module(code).unwrap(),
        }
    }

    /// Runs one block of a kernel that works on a buffer in place.
    fn run_block<T: bytemuck::Pod>(&self, kernel: &str, threads: usize, values: &[T]) -> Vec<T> {
        let (function, mut buffer) = (
            self.function(kernel),
            self.stream.clone_htod(values).unwrap(),
        );
        let config = LaunchConfig::new(1, threads as u32);
        // SAFETY: each caller gives as many values as its kernel touches.
        unsafe {
            self.stream
                .launch_builder(&function)
                .arg(&mut buffer)
                .launch(config)
        }
        .unwrap();
        self.stream.clone_dtoh(&buffer).unwrap()
    }

    fn function(&self, name: &str) -> HipFunction {
        self.module.load_function(name).unwrap()
    }
}

fn sha256(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The digest that the files in `nvidia/` hold.
fn short_digest(bytes: &[u8]) -> String {
    sha256(bytes)[..16].into()
}
