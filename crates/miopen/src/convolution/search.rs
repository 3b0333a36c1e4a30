use std::sync::Mutex;
use std::time::Duration;

use hip::interop::{check_room_to_compile, lock};
use hip::{ErrorKind, EventKind, HipSlice};

use super::flaws::{Flaw, Offer, Profile};
use super::task::{Solution, Task, for_pass};
use crate::convert::converters;
use crate::error::ensure;
use crate::guard::Guard;
use crate::sys::{miopenConvAlgorithm_t, miopenConvSolution_t, miopenStatus_t};
use crate::{Element, Error, Result, Shape, faults};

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
///
/// Either way it passes over those that would get the problem wrong. Where only the element type is
/// at fault, it runs them on `f32` copies, for which each call takes temporary memory.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Search {
    /// Takes the best that MIOpen has on record, or else its guess. It runs nothing.
    #[default]
    Immediate,
    /// Times the candidates on buffers of its own, unless they are on record, and records the
    /// result on disk. It waits for the device, and can fail during any capture.
    ///
    /// Where MIOpen's search breaks off, as Debian's does at a Winograd kernel, the plan times the
    /// candidates that compile and records nothing.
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

/// More than MIOpen offers for any problem.
const MAX_SOLUTIONS: usize = 32;

/// Where the order of the candidates comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ranking {
    /// MIOpen's list, in which a Find may have put this algorithm first.
    Listed(Option<Algorithm>),
    /// Timings of our own.
    Timed,
}

#[derive(Debug, Clone, Copy)]
enum Candidate {
    Solver(Offer),
    Widened,
}

impl Task<'_> {
    /// Compiles the best solution that works and is right.
    pub(super) fn choose<T: Element>(&self, guard: &Guard<'_>, search: Search) -> Result<Solution> {
        static CHOOSING: Mutex<()> = Mutex::new(());
        check_room_to_compile()?;
        let is_gfx9 = guard.processor().starts_with("gfx9");
        let _alone = (is_gfx9 && faults::HEURISTICS_RACE.is_present()).then(|| lock(&CHOOSING));
        self.best::<T>(guard, search)
    }

    fn best<T: Element>(&self, guard: &Guard<'_>, search: Search) -> Result<Solution> {
        let profile = Profile::new::<T>(self, guard)?;
        let ranking = match search {
            Search::Immediate => Ranking::Listed(None),
            Search::Find => self.find::<T>(guard, &profile)?,
        };
        let mut offers = self.offers::<T>(guard)?;
        if let Ranking::Listed(fastest) = ranking {
            offers.sort_by_key(|offer| Some(offer.algorithm) != fastest);
        }

        let mut timed = Vec::new();
        for candidate in candidates(&profile, &offers) {
            let compiled = match candidate {
                Candidate::Solver(offer) => self.compile::<T>(guard, offer),
                Candidate::Widened => {
                    converters::<T>(guard.context())?;
                    self.best::<f32>(guard, search)
                        .map(Box::new)
                        .map(Solution::Widened)
                }
            };
            match compiled {
                Ok(solution) if ranking != Ranking::Timed => return Ok(solution),
                Ok(solution) => timed.push((self.time::<T>(guard, &solution)?, solution)),
                // MIOpen offers some that it then cannot build.
                Err(error) if concerns_one_solver(&error) => {
                    tracing::debug!(%error, ?candidate, "passed over a convolution");
                }
                Err(error) => return Err(error),
            }
        }
        match timed.into_iter().min_by_key(|&(time, _)| time) {
            Some((_, fastest)) => Ok(fastest),
            None => self.compile_direct::<T>(guard),
        }
    }

    /// What MIOpen has on record or else would guess, best first.
    fn offers<T: Element>(&self, guard: &Guard<'_>) -> Result<Vec<Offer>> {
        let tensors = self.describe::<T>()?;
        let problem = self.problem(&tensors);
        let mut offers = [miopenConvSolution_t::default(); MAX_SOLUTIONS];
        // SAFETY: the handle is locked, and the descriptors are live.
        let list =
            |handle| unsafe { for_pass!(self.pass, solutions(handle, problem, &mut offers)) };
        let count = match guard.set_up(list) {
            Err(Error::NoAlgorithm { .. }) => 0,
            count => count?,
        };
        let offers = offers.iter().take(count).map(|offer| Offer {
            id: offer.solution_id,
            algorithm: Algorithm::from_raw(offer.algorithm),
        });
        Ok(offers.collect())
    }

    fn compile<T: Element>(&self, guard: &Guard<'_>, offer: Offer) -> Result<Solution> {
        use Algorithm::{Gemm, Other, Winograd};
        // Some of Winograd's methods multiply with rocBLAS too.
        if matches!(offer.algorithm, Gemm | Winograd | Other) {
            guard.check_blas()?;
        }
        let tensors = self.describe::<T>()?;
        let problem = self.problem(&tensors);
        // SAFETY: the handle is locked, the descriptors are live, and MIOpen offered the solution.
        let workspace_bytes = guard.set_up(|handle| unsafe {
            let bytes = for_pass!(self.pass, workspace_size(handle, problem, offer.id))?;
            ensure!(
                bytes / size_of::<T>() <= Shape::MAX_SPAN,
                "the convolution needs a workspace of {bytes} bytes, more than MIOpen can index"
            );
            for_pass!(self.pass, compile(handle, problem, offer.id)).map(|()| bytes)
        })?;
        Ok(Solution::Solver {
            offer,
            workspace_bytes,
            tensors,
        })
    }

    /// Find's own interface runs whatever the last Find left in the handle, whose workspace may be
    /// another. So it only ranks, and its record is then read like any other.
    fn find<T: Element>(&self, guard: &Guard<'_>, profile: &Profile<'_>) -> Result<Ranking> {
        const NAME: &str = "a convolution's Find";
        guard.refuse_capture(NAME)?;
        if profile.endangers_find() {
            return Ok(Ranking::Timed);
        }
        guard.check_blas()?;
        let tensors = self.describe::<T>()?;
        let problem = self.problem(&tensors);
        // SAFETY: the handle is locked, and the descriptors are live.
        let size = |handle| unsafe { for_pass!(self.pass, find_workspace_size(handle, problem)) };
        // Find passes over the kernels that would need more.
        let bytes = guard.set_up(size)?.min(Shape::MAX_SPAN * size_of::<T>());
        // It overwrites its output, so it gets tensors of its own.
        let lens = self.shapes().map(|shape| shape.span() * size_of::<T>());
        let [a, b, output] = lens.map(|len| guard.scratch(len));
        let buffers = [a?, b?, output?, guard.scratch(bytes)?];

        let mut operation = guard.operation();
        let [a, b, output, workspace] = buffers
            .each_ref()
            .map(|it| operation.workspace(it, it.len()));
        let inputs = [a.0.cast_const(), b.0.cast_const()];
        // SAFETY: the buffers hold the described tensors, whose values are only multiplied. Each
        // member of the union is an enum with the values of `miopenConvAlgorithm_t`.
        let found = operation.submit_alone(NAME, (), |handle| unsafe {
            let (count, best) = for_pass!(
                self.pass,
                find(handle, problem, inputs, output.0, workspace)
            )?;
            if faults::FIND_ABANDONS_KERNELS.is_present() {
                hip::result::device::synchronize()?;
            }
            Ok((count > 0).then_some(miopenConvAlgorithm_t(best.anon_1.fwd_algo.0)))
        });
        match found {
            Ok(fastest) => Ok(Ranking::Listed(fastest.map(Algorithm::from_raw))),
            // It ends at the first kernel that does not compile.
            Err(Error::Call {
                status: miopenStatus_t::miopenStatusUnknownError,
                ..
            }) => Ok(Ranking::Timed),
            Err(error) => Err(error),
        }
    }

    /// How long `solution` takes on zeros, once its kernels are loaded.
    fn time<T: Element>(&self, guard: &Guard<'_>, solution: &Solution) -> Result<Duration> {
        let stream = guard.stream();
        let [a, b, output] = self.shapes().map(|shape| stream.alloc_zeros(shape.span()));
        let (inputs, mut output): ([HipSlice<T>; 2], _) = ([a?, b?], output?);
        let workspace = guard.scratch(solution.workspace_bytes())?;
        let mut run = || -> Result<_> {
            let inputs = inputs.each_ref().map(HipSlice::as_view);
            // SAFETY: the solution is this task's, and the buffers have just been sized for both.
            unsafe { self.run(guard, solution, inputs, output.as_view_mut(), &workspace) }?;
            Ok(stream.record_event(EventKind::Timing)?)
        };
        let (start, end) = (run()?, run()?);
        end.synchronize()?;
        Ok(start.elapsed(&end)?)
    }
}

/// The offers that are right, in their order. If one would be right in `f32`, widening takes the
/// place after all the fast ones.
fn candidates(profile: &Profile<'_>, offers: &[Offer]) -> Vec<Candidate> {
    let (mut candidates, mut would_widen) = (Vec::new(), false);
    for &offer in offers {
        match profile.flaw(offer) {
            Some(Flaw::Wrong) => {}
            Some(Flaw::HalfOnly) => would_widen = true,
            None => {
                if offer.is_naive() && std::mem::take(&mut would_widen) {
                    candidates.push(Candidate::Widened);
                }
                candidates.push(Candidate::Solver(offer));
            }
        }
    }
    candidates.extend(would_widen.then_some(Candidate::Widened));
    candidates
}

/// Whether another solver could succeed where one failed with `error`.
fn concerns_one_solver(error: &Error) -> bool {
    use ErrorKind::{InvalidInput, Unsupported};
    matches!(error, Error::Call { .. }) || matches!(error.kind(), InvalidInput | Unsupported)
}
