//! Links rocSOLVER under the feature `link`.

use rocm_build::__private::{components, configure};

fn main() {
    configure(&components::ROCSOLVER);
}
