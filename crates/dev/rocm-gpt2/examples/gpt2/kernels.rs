//! The kernels of `kernels.hip`, compiled for the device or taken from hipRTC's disk cache.

use std::sync::Arc;

use anyhow::Result;
use rocm::hip::f16;
use rocm::prelude::*;

const THREADS: u32 = 256;
pub(crate) const ONE_BLOCK: LaunchConfig = LaunchConfig::new(1, THREADS);

pub(crate) struct Kernels {
    pub(crate) stream: Arc<HipStream>,
    narrow: HipFunction,
    pub(crate) embed: HipFunction,
    pub(crate) layer_norm: HipFunction,
    pub(crate) attend: HipFunction,
    pub(crate) choose: HipFunction,
}

impl Kernels {
    pub(crate) fn compile(stream: Arc<HipStream>) -> Result<Self> {
        let (context, options) = (
            stream.context(),
            CompileOptions::new().define("THREADS", THREADS),
        );
        let module =
            context.load_module(options.compile(include_str!("kernels.hip"), context.target())?)?;
        Ok(Self {
            narrow: module.load_function("narrow")?,
            embed: module.load_function("embed")?,
            layer_norm: module.load_function("layer_norm")?,
            attend: module.load_function("attend")?,
            choose: module.load_function("choose")?,
            stream,
        })
    }

    /// The same numbers in half precision.
    pub(crate) fn narrow(&self, from: &HipSlice<f32>) -> Result<HipSlice<f16>> {
        let len = from.len();
        let mut to = self.stream.alloc_zeros(len)?;
        let mut launch = self.stream.launch_builder(&self.narrow);
        launch.arg(&len).arg(from).arg(&mut to);
        // SAFETY: both buffers have `len` elements, over which any number of blocks may stride.
        unsafe { launch.launch(LaunchConfig::new(128, THREADS)) }?;
        Ok(to)
    }
}
