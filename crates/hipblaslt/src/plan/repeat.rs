//! The short way to run a plan again, for a product of A and B alone that takes one call.
//!
//! A small product costs the library a few microseconds, and leaves the processor's caches without our
//! code. What we add then depends on how much code runs, so this is one straight line. It makes every
//! check that [`Plan::run_fully`] makes, and hands over to that wherever one does not pass.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hip::interop::lock;

use super::{Plan, Scalar};
use crate::handle::Locked;
use crate::operands::Untyped;
use crate::{Result, result};

impl Plan {
    pub(crate) fn run(&self, locked: &mut Locked<'_>, operands: &mut Untyped<'_>) -> Result<()> {
        if let Some(queued) = self.repeat(locked, operands) {
            return queued;
        }
        self.hand_over(locked, operands)
    }

    /// Being cold, it tells the compiler that the checks pass. `run_fully` itself is still optimised for speed.
    #[cold]
    #[inline(never)]
    fn hand_over(&self, locked: &mut Locked<'_>, operands: &mut Untyped<'_>) -> Result<()> {
        self.run_fully(locked, operands)
    }

    /// `None`, with nothing queued, if this run is not of that simple kind.
    #[inline(always)]
    fn repeat(&self, locked: &Locked<'_>, operands: &mut Untyped<'_>) -> Option<Result<()>> {
        let (needs, kernel) = (self.plain_needs.as_ref()?, self.kernel.as_ref()?);
        let accumulator = self.problem.spec.types.a.accumulator();
        let alpha = Scalar::convert(operands.alpha, accumulator)?;
        let beta = Scalar::convert(operands.beta, accumulator)?;
        let (a, b, d) = operands.plain(needs)?;
        let (workspace, workspace_size) = (locked.workspace(), kernel.algorithm.workspace_size());
        let is_ready = self.has_run.load(Ordering::Relaxed)
            && Arc::ptr_eq(&self.context, locked.context())
            && workspace.len() >= workspace_size
            && locked.state().streams.is_direct(locked.stream());
        if !is_ready {
            return None;
        }
        let descriptors = lock(&kernel.descriptors);
        let descriptors = descriptors.first()?;
        let factors = kernel.given.sides([a, b]);
        let [left, right] = factors.map(|factor| factor.address().as_ptr::<c_void>());
        let output = d.address().as_ptr();
        locked.submit_again(
            [a, b],
            d.as_view_mut(),
            #[inline(always)]
            |stream| {
                let [left_layout, right_layout, c_layout, d_layout] = descriptors.layouts();
                // SAFETY: as in `run_fully`. The one piece is the whole product, its descriptors hold
                // no address, and D serves as C.
                unsafe {
                    result::matmul(
                        locked.raw(),
                        descriptors.desc(),
                        alpha.as_ptr(),
                        left,
                        left_layout,
                        right,
                        right_layout,
                        beta.as_ptr(),
                        output,
                        c_layout,
                        output,
                        d_layout,
                        &kernel.algorithm.raw,
                        workspace.address().as_ptr(),
                        workspace_size,
                        stream,
                    )
                }
            },
        )
    }
}
