//! Tests on code objects that the real compiler made, and on damaged copies of them.

mod bundles;
mod damage;
mod invariants;
mod metadata;
mod newer;
mod signatures;
mod synthetic;
mod targets;

use hsaco::{CodeObject, Hsaco, Target};

const FIXTURES: [&str; 8] = [
    "gfx1201.hsaco",
    "gfx90a.hsaco",
    "initializer.hsaco",
    "bundle.co",
    "bundle-zstd.co",
    "bundle-zstd-v2.co",
    "spirv.co",
    "typed.hsaco",
];

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!(
        "{}/tests/fixtures/{name}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn only_object(bytes: Vec<u8>) -> CodeObject {
    let hsaco = Hsaco::from_binary(bytes).unwrap();
    assert_eq!(hsaco.code_objects().len(), 1);
    hsaco.code_objects()[0].clone()
}

fn target(id: &str) -> Target {
    id.parse().unwrap()
}

#[track_caller]
fn assert_refused(bytes: Vec<u8>, reason: &str) {
    let message = Hsaco::from_binary(bytes).unwrap_err().to_string();
    assert!(
        message.contains(reason),
        "{message:?} does not mention {reason:?}"
    );
}

static_assertions::assert_impl_all!(Hsaco: Send, Sync, Clone);
static_assertions::assert_impl_all!(CodeObject: Send, Sync, Clone);
static_assertions::assert_impl_all!(hsaco::Error: Send, Sync, std::error::Error);
