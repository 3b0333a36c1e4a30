//! Loads and launches the kernels of `passes.hip`.

use std::ffi::c_void;

use hip::sys::hipStream_t;
use hip::{HipContext, HipFunction};
use rocm_kernels::{KernelFile, grid_stride};

use crate::layout::Side;
use crate::route::{Operation, Pass};

static KERNELS: KernelFile = KernelFile::new("passes.hip", include_str!("passes.hip"));

/// `Pass` in `passes.hip`. Each array has three axes, innermost first, and then the batch.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
struct Arguments {
    from: u64,
    to: u64,
    counts: [u64; 4],
    from_strides: [u64; 4],
    to_strides: [u64; 4],
    scale: f64,
}

/// A [`Pass`] that is ready to run.
#[derive(Debug)]
pub(crate) struct LoadedPass {
    kernel: HipFunction,
    arguments: Arguments,
}

impl LoadedPass {
    pub(crate) fn new(pass: &Pass, context: &HipContext) -> hip::Result<Self> {
        let ((from, from_type), (to, to_type)) = (&pass.from, &pass.to);
        let types = format!("f{}, f{}", 8 * from_type.size(), 8 * to_type.size());
        let expression = match pass.operation {
            Operation::Copy => format!("copy<{types}, {}>", to.parts()),
            Operation::PairSpectrum => format!("pair_spectrum<{types}>"),
            Operation::UnpairSpectrum => format!("unpair_spectrum<{types}>"),
        };
        let strides = |side: &Side| four(&side.strides, 0, side.distance);
        Ok(Self {
            kernel: KERNELS.function(context, &expression)?,
            arguments: Arguments {
                from: 0,
                to: 0,
                counts: four(&to.counts, 1, to.batch),
                from_strides: strides(from),
                to_strides: strides(to),
                scale: pass.scale,
            },
        })
    }

    /// # Safety
    ///
    /// This must be called inside [`Work::submit`](hip::interop::Work::submit), of work that names
    /// both buffers. They must not overlap, and must hold the sides of the pass.
    pub(crate) unsafe fn launch(
        &self,
        from: *const c_void,
        to: *mut c_void,
        stream: hipStream_t,
    ) -> hip::Result<()> {
        let mut arguments = Arguments {
            from: from as u64,
            to: to as u64,
            ..self.arguments
        };
        let mut locations = [(&raw mut arguments).cast()];
        let elements = self.arguments.counts.iter().product::<u64>() as usize;
        let (kernel, config) = (self.kernel.hip_function(), grid_stride(elements));
        // SAFETY: the kernel takes one `Arguments`, touches only the elements of the two sides, and
        // is never unloaded.
        unsafe { hip::result::module::launch(kernel, config, stream, locations.as_mut_ptr()) }
    }
}

/// The values for three axes, with `absent` for those that the transform lacks, and then `batch`.
fn four(axes: &[usize], absent: usize, batch: usize) -> [u64; 4] {
    let mut all = [absent, absent, absent, batch];
    all[..axes.len()].copy_from_slice(axes);
    all.map(|value| value as u64)
}
