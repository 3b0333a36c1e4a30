//! Links hipRTC under the feature `link`.

fn main() {
    rocm_build::configure(&rocm_build::components::HIPRTC);
}
