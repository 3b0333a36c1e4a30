//! Chooses an algorithm by measuring.

use std::sync::Arc;
use std::time::Duration;

use hip::{EventKind, HipSlice, HipStream};

use crate::lowering::Lowered;
use crate::operands::{Role, Untyped};
use crate::plan::Plan;
use crate::{Error, HipBlasLT, MatmulPlan, MatmulProblem, Result};

/// A round repeats a product until it lasts about this long, to drown the cost of its events.
const ROUND: Duration = Duration::from_millis(1);
const MAX_REPEATS: u32 = 32;
/// The best round counts, since disturbances only slow one down.
const ROUNDS: usize = 3;

impl HipBlasLT {
    /// Like [`plan`](Self::plan), but [times](Self::time) the first `candidates` of the library's
    /// [algorithms](Self::algorithms) and takes the fastest.
    ///
    /// ```
    /// use hip::matrix::MatrixLayout;
    /// use hipblaslt::{HipBlasLT, MatmulProblem};
    /// # let lt = HipBlasLT::new(hip::HipContext::new(0)?.new_stream()?)?;
    ///
    /// let square = MatrixLayout::row_major(32, 32);
    /// let plan = lt.plan_fastest(&MatmulProblem::<f32>::new(square, square, square), 3)?;
    /// println!("{:?} takes {:?}", plan.algorithm(), lt.time(&plan)?);
    /// # Ok::<(), hipblaslt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of `plan` and `time`, or if `candidates` is 0. A candidate that the library then
    /// refuses to run is passed over, unless all are.
    #[doc(alias = "autotune", alias = "tune")]
    pub fn plan_fastest<A, B, C, D>(
        &self,
        problem: &MatmulProblem<A, B, C, D>,
        candidates: usize,
    ) -> Result<MatmulPlan<A, B, C, D>> {
        let problem = Lowered::new(problem.spec)?;
        if problem.is_empty() {
            return self.finish(self.plan_for(&problem, None)?);
        }
        let algorithms = self.search(&problem, self.workspace_limit()?, candidates)?;
        let mut bench = Bench::new(self, &problem)?;
        let mut timed = Vec::new();
        let mut refusal = Error::invalid("there must be at least one candidate to time");
        for algorithm in algorithms {
            let plan = self.plan_for(&problem, Some(algorithm))?;
            match bench.time(&plan) {
                Ok(time) => {
                    tracing::debug!(algorithm = %algorithm.id(), ?time, "timed a matmul");
                    timed.push((time, plan));
                }
                Err(error @ Error::Call { .. }) => refusal = error,
                Err(error) => return Err(error),
            }
        }
        let (_, fastest) = timed
            .into_iter()
            .min_by_key(|(time, _)| *time)
            .ok_or(refusal)?;
        self.finish(fastest)
    }

    /// How long one run of `plan` takes on the handle's stream.
    ///
    /// It waits for the stream, and runs the plan from five to a hundred times on buffers of zeros
    /// that it allocates.
    ///
    /// # Errors
    ///
    /// If memory runs out, the stream is being captured, or the plan is for another device.
    pub fn time<A, B, C, D>(&self, plan: &MatmulPlan<A, B, C, D>) -> Result<Duration> {
        Bench::new(self, &plan.plan.problem)?.time(&plan.plan)
    }
}

/// Buffers on which to time the plans of one problem.
struct Bench<'a> {
    lt: &'a HipBlasLT,
    stream: Arc<HipStream>,
    buffers: Vec<(Role, HipSlice<u8>)>,
}

impl<'a> Bench<'a> {
    fn new(lt: &'a HipBlasLT, problem: &Lowered) -> Result<Self> {
        let stream = lt.handle.lock()?.stream().clone();
        // This refuses a capture before anything is added to it.
        stream.synchronize()?;
        let mut buffers = Vec::new();
        for role in Role::ALL {
            if let Some(need) = problem.needs[role] {
                buffers.push((role, stream.alloc_zeros(need.bytes)?));
            }
        }
        Ok(Self {
            lt,
            stream,
            buffers,
        })
    }

    fn time(&mut self, plan: &Plan) -> Result<Duration> {
        // The first run loads the kernel.
        self.round(plan, 1)?;
        let estimate = self.round(plan, 1)?;
        let repeats = (ROUND.div_duration_f32(estimate) as u32).clamp(1, MAX_REPEATS);
        (0..ROUNDS).try_fold(Duration::MAX, |best, _| {
            Ok(best.min(self.round(plan, repeats)?))
        })
    }

    /// The mean time of `repeats` runs.
    fn round(&mut self, plan: &Plan, repeats: u32) -> Result<Duration> {
        let mut operands = Untyped::scratch(
            self.buffers
                .iter_mut()
                .map(|(role, buffer)| (*role, buffer.as_view_mut())),
        );
        operands.beta = plan.problem.spec.c.is_some().into();
        let start = self.stream.record_event(EventKind::Timing)?;
        for _ in 0..repeats {
            plan.run(&mut self.lt.handle.lock()?, &mut operands)?;
        }
        let end = self.stream.record_event(EventKind::Timing)?;
        end.synchronize()?;
        Ok(start.elapsed(&end)? / repeats)
    }
}
