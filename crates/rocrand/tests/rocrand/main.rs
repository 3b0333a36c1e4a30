//! AMD's rocRAND on a device.

mod definitions;
mod hard_parameters;
mod host;
mod ordering;
mod quantiles;
mod refusals;
mod views;

use std::sync::Arc;

use hip::{HipContext, HipStream};
use rocrand::{Element, Engine, GeneratorOptions, RocRand};

static_assertions::assert_impl_all!(RocRand: Send, Sync);
static_assertions::assert_impl_all!(rocrand::Error: Send, Sync);

fn stream() -> Arc<HipStream> {
    HipContext::new(0).unwrap().new_stream().unwrap()
}

fn generator(engine: Engine) -> RocRand {
    RocRand::with_options(GeneratorOptions::new(engine), stream()).unwrap()
}

/// The next `len` uniform numbers.
fn draw<T: Element>(rng: &RocRand, len: usize) -> Vec<T> {
    let mut buffer = rng.stream().alloc_zeros(len).unwrap();
    rng.fill_with_uniform(&mut buffer).unwrap();
    rng.stream().clone_dtoh(&buffer).unwrap()
}

#[test]
fn the_version_is_that_of_the_library() {
    let version = rocrand::version().unwrap();
    let code = version.major() * 100_000 + version.minor() * 100 + version.patch();
    assert_eq!(code as i32, rocrand::result::get_version().unwrap());
    assert!(version.major() >= 3 && version.minor() < 100, "{version}");
}
