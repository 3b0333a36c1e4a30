//! What all the libraries must do alike.

use std::sync::Arc;

use rocm::prelude::*;

mod exit;
mod handles;
mod loading;
mod subjects;

fn new_stream() -> Arc<HipStream> {
    HipContext::new(0).unwrap().new_stream().unwrap()
}
