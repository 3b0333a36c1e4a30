//! Tests on the real hipRTC. Those outside `amd` hold for any library with its C interface.

mod amd;
mod cache;
mod cache_files;
mod exit;
mod on_device;
mod options;
mod refusals;
mod sources;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use hiprtc::hsaco::CodeObject;
use hiprtc::{Cache, CompileOptions, Compiled, Error, Target};
use tempfile::TempDir;

/// The target of the first device, which the compiler is sure to know.
fn target() -> &'static Target {
    static TARGET: LazyLock<Target> = LazyLock::new(on_device::device_target);
    &TARGET
}

/// Makes the value of `N` visible with no launch, as the size of an argument: see [`n`].
const REVEAL_N: &str =
    "struct Bytes { char bytes[N]; }; extern \"C\" __global__ void n(Bytes) {}\n";

fn n(compiled: &Compiled) -> usize {
    object(compiled).kernel("n").unwrap().arguments()[0].size()
}

fn object(compiled: &Compiled) -> &CodeObject {
    &compiled.output().code_objects()[0]
}

/// Options under which the compiler always runs.
fn uncached() -> CompileOptions {
    CompileOptions::new().cache(None)
}

/// A folder for one test's files and cache.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(
            tempfile::Builder::new()
                .prefix("a folder ")
                .tempdir()
                .unwrap(),
        )
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    fn cache(&self) -> Cache {
        Cache::new(self.path("cache"))
    }

    fn options(&self) -> CompileOptions {
        CompileOptions::new().cache(self.cache())
    }

    fn entries(&self) -> Vec<PathBuf> {
        fs::read_dir(self.path("cache/v1"))
            .into_iter()
            .flatten()
            .map(|file| file.unwrap().path())
            .collect()
    }
}

#[track_caller]
fn assert_mentions(error: &Error, text: &str) {
    assert!(error.to_string().contains(text), "no {text:?} in: {error}");
}

static_assertions::assert_impl_all!(CompileOptions: Send, Sync, Clone);
static_assertions::assert_impl_all!(Compiled<hiprtc::Bitcode>: Send, Sync, Clone);
static_assertions::assert_impl_all!(hiprtc::Source: Send, Sync, Clone);
static_assertions::assert_impl_all!(Error: Send, Sync, std::error::Error);
