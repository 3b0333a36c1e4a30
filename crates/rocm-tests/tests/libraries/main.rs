//! What all the libraries must do alike.

use std::sync::Arc;

use rocm::prelude::*;

mod capture;
mod exit;
mod loading;

fn new_stream() -> Arc<HipStream> {
    HipContext::new(0).unwrap().new_stream().unwrap()
}
