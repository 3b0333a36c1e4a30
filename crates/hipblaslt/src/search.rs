//! Asks the library which algorithms suit a problem.

use hip::interop::beside_captures;
use hip::matrix::Order;

use crate::descriptors::{Descriptors, preference};
use crate::epilogue::bare_product;
use crate::flaws::is_flawed;
use crate::fusion::Fusion;
use crate::kernel_name::kernel_name;
use crate::lowering::Lowered;
use crate::plan::{Kernel, OwnKernels, Plan};
use crate::problem::Spec;
use crate::sys::{hipblasLtMatmulHeuristicResult_t, hipblasStatus_t};
use crate::{
    Algorithm, AlgorithmId, Error, HipBlasLT, MatmulPlan, MatmulProblem, Result, faults, pieces,
    result,
};

/// More than any device has, and far from overflowing.
const MAX_WORKSPACE: usize = usize::MAX >> 16;
/// The most results that the first question asks for. Each further one asks for more.
const FIRST_QUESTION: usize = 64;

impl HipBlasLT {
    /// Checks `problem`, and prepares to run it with the algorithm that the library expects to be
    /// fastest. It also reserves the workspace.
    ///
    /// # Errors
    ///
    /// [`Error::NoAlgorithm`]; or if the layouts or options contradict one another, an output
    /// overlaps itself, or a size or stride does not fit the kernels' 32 bits.
    pub fn plan<A, B, C, D>(
        &self,
        problem: &MatmulProblem<A, B, C, D>,
    ) -> Result<MatmulPlan<A, B, C, D>> {
        let plan = self.first_plan(&Lowered::new(problem.spec)?, self.workspace_limit()?)?;
        self.finish(plan)
    }

    /// Like [`plan`](Self::plan), with an algorithm of the caller's choice.
    ///
    /// ```
    /// use hip::matrix::MatrixLayout;
    /// use hipblaslt::{HipBlasLT, MatmulProblem};
    /// # let lt = HipBlasLT::new(hip::HipContext::new(0)?.new_stream()?)?;
    ///
    /// let square = MatrixLayout::row_major(32, 32);
    /// let problem = MatmulProblem::<f32>::new(square, square, square);
    /// let algorithms = lt.algorithms(&problem, 2)?;
    /// let saved = algorithms[algorithms.len() - 1].id().to_string();
    ///
    /// let plan = lt.plan_with(&problem, saved.parse()?)?;
    /// assert_eq!(plan.algorithm().unwrap().id().to_string(), saved);
    /// # Ok::<(), hipblaslt::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Also [`Error::AlgorithmUnavailable`].
    pub fn plan_with<A, B, C, D>(
        &self,
        problem: &MatmulProblem<A, B, C, D>,
        id: AlgorithmId,
    ) -> Result<MatmulPlan<A, B, C, D>> {
        let problem = Lowered::new(problem.spec)?;
        let mut found = Vec::new();
        if id.library_version == self.version {
            found = self.search(&problem, self.workspace_limit()?, usize::MAX)?;
        }
        let algorithm = found.into_iter().find(|algorithm| algorithm.id() == id);
        let algorithm = algorithm.ok_or(Error::AlgorithmUnavailable { id })?;
        self.finish(self.plan_for(&problem, Some(algorithm))?)
    }

    /// Up to `most` algorithms for `problem` within the workspace limit, those that the library
    /// expects to be fastest first. An empty problem has none.
    ///
    /// # Errors
    ///
    /// As [`plan`](Self::plan).
    #[doc(alias = "hipblasLtMatmulAlgoGetHeuristic")]
    pub fn algorithms<A, B, C, D>(
        &self,
        problem: &MatmulProblem<A, B, C, D>,
        most: usize,
    ) -> Result<Vec<Algorithm>> {
        self.search(&Lowered::new(problem.spec)?, self.workspace_limit()?, most)
    }

    pub(crate) fn finish<A, B, C, D>(&self, plan: Plan) -> Result<MatmulPlan<A, B, C, D>> {
        self.handle
            .lock()?
            .reserve_workspace(plan.workspace_size())?;
        Ok(MatmulPlan::new(plan))
    }

    pub(crate) fn first_plan(&self, problem: &Lowered, workspace_limit: usize) -> Result<Plan> {
        self.plan_for(problem, self.search(problem, workspace_limit, 1)?.pop())
    }

    /// `algorithm` is from a search for this very problem, or `None` if the problem is empty.
    pub(crate) fn plan_for(&self, problem: &Lowered, algorithm: Option<Algorithm>) -> Result<Plan> {
        let kernel = algorithm.map(|algorithm| {
            let bare = bare_product(problem, self.platform).transpose()?;
            let own = bare
                .map(|bare| OwnKernels::new(self.context(), problem, &bare))
                .transpose()?;
            let given = bare.unwrap_or(*problem);
            let pieces = pieces::cut(&given, &algorithm, self.platform);
            Kernel::new(algorithm, given, pieces, own, |size| {
                self.describe(&given, size)
            })
        });
        Ok(Plan::new(
            self.context().clone(),
            *problem,
            kernel.transpose()?,
        ))
    }

    fn describe(&self, problem: &Lowered, size: [usize; 2]) -> Result<Descriptors> {
        let Spec {
            types, fusion, aux, ..
        } = problem.spec;
        // The library has no kernel that mixes kinds of arithmetic, and reports some as its fault.
        let agree = [types.b, types.c, types.d]
            .iter()
            .all(|other| other.accumulator() == types.a.accumulator());
        match fusion
            .epilogue(aux.is_some(), self.version)
            .filter(|_| agree)
        {
            Some(epilogue) => Descriptors::new(problem, size, epilogue),
            None => Err(self.no_algorithm(&problem.spec)),
        }
    }

    /// Finds nothing only if the problem is empty or `most` is 0.
    pub(crate) fn search(
        &self,
        problem: &Lowered,
        workspace_limit: usize,
        most: usize,
    ) -> Result<Vec<Algorithm>> {
        if problem.is_empty() || most == 0 {
            return Ok(Vec::new());
        }
        let bare = bare_product(problem, self.platform).transpose()?;
        let given = bare.as_ref().unwrap_or(problem);
        let found = beside_captures(self.context(), || {
            let found = self.ask(given, workspace_limit, most)?;
            if !found.is_empty() || workspace_limit == 0 {
                return Ok(found);
            }
            // The question rounds the limit up, so every answer may have needed a little too much.
            let lower = workspace_limit.saturating_sub(2 * Fusion::TAGS);
            self.ask(given, lower, most)
        });
        // The problem is valid, so a refusal means that the library lacks something: an option, or
        // every kernel for this target.
        let refusals = [
            hipblasStatus_t::HIPBLAS_STATUS_NOT_SUPPORTED,
            hipblasStatus_t::HIPBLAS_STATUS_INVALID_VALUE,
        ];
        let is_refusal = |error: &Error| error.status().is_some_and(|it| refusals.contains(&it));
        match found {
            Ok(found) if !found.is_empty() => Ok(found),
            Err(error) if !is_refusal(&error) => Err(error),
            _ => Err(self.no_algorithm(&problem.spec)),
        }
    }

    fn ask(
        &self,
        problem: &Lowered,
        workspace_limit: usize,
        most: usize,
    ) -> Result<Vec<Algorithm>> {
        let mut asked = workspace_limit.min(MAX_WORKSPACE);
        if faults::CONFUSED_SEARCH.is_present() {
            asked = asked.next_multiple_of(Fusion::TAGS) + problem.spec.fusion.tag();
        }
        let preference = preference(asked)?;
        let output = problem.product.output;
        let descriptors = self.describe(problem, [output.cols(), output.batch_count()])?;
        let locked = self.handle.lock()?;
        let (handle, preference) = (locked.raw(), preference.raw());
        let mut room = most.min(FIRST_QUESTION);
        loop {
            let mut results = vec![hipblasLtMatmulHeuristicResult_t::default(); room];
            let (desc, layouts) = (descriptors.desc(), descriptors.layouts());
            // SAFETY: all objects are alive, the handle is locked, and its device is current.
            let count = unsafe {
                result::get_matmul_algo_heuristic(handle, desc, layouts, preference, &mut results)
            }?;
            results.truncate(count.try_into().unwrap_or(0));
            let if_usable = |found: &hipblasLtMatmulHeuristicResult_t| {
                if found.state != hipblasStatus_t::HIPBLAS_STATUS_SUCCESS
                    || found.workspaceSize > workspace_limit
                {
                    return None;
                }
                // SAFETY: the handle is locked, its device is current, and its search has just
                // returned the algorithm.
                let name = unsafe { kernel_name(handle, found.algo) };
                let algorithm = Algorithm::new(found, self.version, name.as_deref());
                // Each piece would replace the amax of the last.
                let loses_amax = problem.spec.fusion.amax
                    && pieces::cut(problem, &algorithm, self.platform).len() > 1;
                (!loses_amax && !is_flawed(&algorithm, name.as_deref(), problem, self.platform))
                    .then_some(algorithm)
            };
            let usable: Vec<_> = results.iter().filter_map(if_usable).take(most).collect();
            if results.len() < room || usable.len() == most {
                return Ok(usable);
            }
            room *= 8;
        }
    }

    #[cold]
    pub(crate) fn no_algorithm(&self, spec: &Spec) -> Error {
        let limit = match self.workspace_limit() {
            Ok(limit) => limit,
            Err(error) => return error,
        };
        let [a, b, d] = [spec.a, spec.b, spec.d].map(|layout| match layout.order() {
            Order::RowMajor => "row",
            Order::ColumnMajor => "column",
        });
        let (batch, fusion) = (spec.d.batch_count(), spec.fusion);
        let aux = if spec.aux.is_some() {
            ", auxiliary output"
        } else {
            ""
        };
        Error::NoAlgorithm {
            types: spec.types,
            shape: [spec.d.rows(), spec.d.cols(), spec.a.cols()],
            processor: self.context().target().processor().to_owned(),
            details: format!(
                "A {a}-major, B {b}-major, D {d}-major, batch of {batch}{fusion}{aux}, \
                 at most {limit} bytes of workspace"
            ),
        }
    }
}
