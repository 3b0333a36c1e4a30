use std::ffi::c_void;

use crate::handle::HandleGuard;
use crate::result::Bytes;
use crate::result::convolution::Problem;
use crate::sys::{miopenConvAlgorithm_t, miopenConvSolution_t, miopenHandle_t};
use crate::{Element, Error, Result, Shape};

/// One of the three computations of a convolution.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Pass {
    /// The output.
    Forward,
    /// The gradient of the input.
    BackwardData,
    /// The gradient of the weights.
    BackwardWeights,
}

/// How a plan chooses its kernels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Search {
    /// Takes the best that MIOpen has on record, or else its guess. It runs nothing.
    #[default]
    Immediate,
    /// Times the candidates on buffers of its own, unless they are on record, and records the
    /// result on disk. It waits for the device, and fails during any capture.
    Find,
}

/// The method of a convolution's kernels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// A matrix product by rocBLAS, on unfolded input.
    Gemm,
    /// The sums as they are defined.
    Direct,
    /// A product of Fourier transforms.
    Fft,
    /// Winograd's minimal filtering.
    Winograd,
    /// A matrix product that unfolds the input as it goes.
    ImplicitGemm,
    /// One that is newer than this crate.
    Other,
}

impl Algorithm {
    fn from_raw(raw: miopenConvAlgorithm_t) -> Self {
        match raw {
            miopenConvAlgorithm_t::miopenConvolutionAlgoGEMM => Self::Gemm,
            miopenConvAlgorithm_t::miopenConvolutionAlgoDirect => Self::Direct,
            miopenConvAlgorithm_t::miopenConvolutionAlgoFFT => Self::Fft,
            miopenConvAlgorithm_t::miopenConvolutionAlgoWinograd => Self::Winograd,
            miopenConvAlgorithm_t::miopenConvolutionAlgoImplicitGEMM => Self::ImplicitGemm,
            _ => Self::Other,
        }
    }
}

/// Calls the function of this name that serves a pass.
macro_rules! for_pass {
    ($pass:expr, $function:ident $arguments:tt) => {
        match $pass {
            Pass::Forward => crate::result::convolution::forward::$function $arguments,
            Pass::BackwardData => crate::result::convolution::backward_data::$function $arguments,
            Pass::BackwardWeights => {
                crate::result::convolution::backward_weights::$function $arguments
            }
        }
    };
}

/// A compiled choice for one pass.
#[derive(Debug, Clone, Copy)]
pub(super) struct Solution {
    id: u64,
    pub(super) algorithm: Algorithm,
    pub(super) workspace_bytes: usize,
}

/// One pass of an untransposed convolution. Its descriptors are live, and agree with each other.
#[derive(Clone, Copy)]
pub(super) struct Task {
    pub(super) pass: Pass,
    pub(super) problem: Problem,
    /// The number of elements of the two inputs and of the output.
    pub(super) lens: [usize; 3],
}

/// More than MIOpen offers for any problem.
const MAX_SOLUTIONS: usize = 32;

impl Task {
    /// Compiles the best solution that works. MIOpen offers some that it then cannot build.
    pub(super) fn choose<T: Element>(
        self,
        guard: &HandleGuard<'_>,
        search: Search,
    ) -> Result<Solution> {
        let fastest = match search {
            Search::Immediate => None,
            Search::Find => self.find::<T>(guard)?,
        };
        // Find's own interface runs whatever the last Find left in the handle, whose workspace may
        // be another. So it only ranks, and its record is then read like any other.
        let mut offers = [miopenConvSolution_t::default(); MAX_SOLUTIONS];
        // SAFETY: the handle is locked, and the descriptors are live.
        let list =
            |handle| unsafe { for_pass!(self.pass, solutions(handle, self.problem, &mut offers)) };
        let count = guard.set_up(list)?;
        let offers = &mut offers[..count.min(MAX_SOLUTIONS)];
        offers.sort_by_key(|offer| Some(offer.algorithm) != fastest);

        let mut failure = Error::NoAlgorithm {
            call: "MIOpen's search for a convolution",
        };
        for offer in offers {
            match self.compile::<T>(guard, offer) {
                Ok(solution) => return Ok(solution),
                Err(error) => {
                    tracing::debug!(%error, id = offer.solution_id, "passed over a convolution");
                    failure = error;
                }
            }
        }
        Err(failure)
    }

    fn compile<T>(self, guard: &HandleGuard<'_>, offer: &miopenConvSolution_t) -> Result<Solution> {
        let (id, algorithm) = (offer.solution_id, Algorithm::from_raw(offer.algorithm));
        // Some of Winograd's methods multiply with rocBLAS too.
        if matches!(
            algorithm,
            Algorithm::Gemm | Algorithm::Winograd | Algorithm::Other
        ) {
            guard.check_blas()?;
        }
        // SAFETY: the handle is locked, the descriptors are live, and MIOpen offered the solution.
        let workspace_bytes = guard.set_up(|handle| unsafe {
            let bytes = for_pass!(self.pass, workspace_size(handle, self.problem, id))?;
            check_workspace::<T>(bytes)?;
            for_pass!(self.pass, compile(handle, self.problem, id)).map(|()| bytes)
        })?;
        Ok(Solution {
            id,
            algorithm,
            workspace_bytes,
        })
    }

    /// Find overwrites its output, so it gets tensors of its own.
    fn find<T: Element>(self, guard: &HandleGuard<'_>) -> Result<Option<miopenConvAlgorithm_t>> {
        guard.check_blas()?;
        // SAFETY: the handle is locked, and the descriptors are live.
        let size =
            |handle| unsafe { for_pass!(self.pass, find_workspace_size(handle, self.problem)) };
        // Find passes over the kernels that would need more.
        let bytes = guard.set_up(size)?.min(Shape::MAX_SPAN * size_of::<T>());
        let [a, b, output] = self.lens.map(|len| guard.workspace(len * size_of::<T>()));
        let mut buffers = [a?, b?, output?, guard.workspace(bytes)?];

        let mut operation = guard.operation();
        let [a, b, output, workspace] = buffers
            .each_mut()
            .map(|buffer| operation.write_bytes(buffer.as_view_mut()));
        let inputs = [a.0.cast_const(), b.0.cast_const()];
        // SAFETY: the buffers hold the described tensors, whose values are only multiplied. Each
        // member of the union is an enum with the values of `miopenConvAlgorithm_t`.
        operation.submit_alone("a convolution's Find", |handle| unsafe {
            let (count, best) = for_pass!(
                self.pass,
                find(handle, self.problem, inputs, output.0, workspace)
            )?;
            Ok((count > 0).then_some(miopenConvAlgorithm_t(best.anon_1.fwd_algo.0)))
        })
    }

    /// # Safety
    ///
    /// As the C function, with a solution that was chosen for this task and this handle.
    pub(super) unsafe fn run(
        self,
        handle: miopenHandle_t,
        solution: Solution,
        inputs: [*const c_void; 2],
        output: *mut c_void,
        workspace: Bytes,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            for_pass!(
                self.pass,
                run(handle, self.problem, inputs, output, workspace, solution.id)
            )
        }
    }
}

fn check_workspace<T>(bytes: usize) -> Result<()> {
    crate::error::ensure!(
        bytes / size_of::<T>() <= Shape::MAX_SPAN,
        "the convolution needs a workspace of {bytes} bytes, more than MIOpen can index"
    );
    Ok(())
}
