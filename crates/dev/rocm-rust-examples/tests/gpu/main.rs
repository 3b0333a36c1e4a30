//! Tests of kernels written in Rust.
//!
//! Their host functions come of compiling them. So where there is no toolchain for that, each module is one test that is not run.

macro_rules! modules {
    ($($name:ident),*) => {$(
        #[cfg(not(has_kernels))]
        #[test]
        #[ignore = "needs rust-src and a nightly toolchain, for kernels in Rust"]
        fn $name() {
            panic!("{}", include_str!(concat!(env!("OUT_DIR"), "/missing.txt")));
        }
    )*};
}

modules!(examples, instructions, launches, numbers, panics, sharing);

#[cfg(has_kernels)]
mod examples;
#[cfg(has_kernels)]
mod instructions;
#[cfg(has_kernels)]
mod launches;
#[cfg(has_kernels)]
mod numbers;
#[cfg(has_kernels)]
mod panics;
#[cfg(has_kernels)]
mod setup;
#[cfg(has_kernels)]
mod sharing;
