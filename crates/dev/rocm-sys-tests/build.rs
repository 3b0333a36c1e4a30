//! Lets a linked probe start without `LD_LIBRARY_PATH`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(feature = "link") {
        rocm_build::embed_rpath();
    }
}
