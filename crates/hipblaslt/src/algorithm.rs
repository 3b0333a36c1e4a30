use std::fmt;
use std::str::FromStr;

use crate::lowering::Lowered;
use crate::sys::{hipblasLtMatmulAlgo_t, hipblasLtMatmulHeuristicResult_t};
use crate::{Error, flaws};

/// One way to compute a problem, from [`HipBlasLT::algorithms`](crate::HipBlasLT::algorithms).
#[derive(Clone, Copy)]
#[doc(alias = "hipblasLtMatmulAlgo_t", alias = "solution")]
pub struct Algorithm {
    id: AlgorithmId,
    workspace_size: usize,
    pub(crate) raw: hipblasLtMatmulAlgo_t,
    /// The `m`, `n` and `k` that a workgroup takes at a time, if the kernel's name tells.
    pub(crate) tile: Option<[usize; 3]>,
}

impl Algorithm {
    pub(crate) fn new(
        found: &hipblasLtMatmulHeuristicResult_t,
        library_version: u32,
        name: Option<&str>,
    ) -> Self {
        // The other bytes include padding, which may differ between two searches.
        let [a, b, c, d, ..] = found.algo.data;
        let id = AlgorithmId {
            library_version,
            index: u32::from_ne_bytes([a, b, c, d]),
        };
        Self {
            id,
            workspace_size: found.workspaceSize,
            raw: found.algo,
            tile: name.and_then(flaws::tile),
        }
    }

    /// Among how many workgroups it may split each sum. Each leaves a whole D in the workspace.
    pub(crate) fn most_splits(&self, problem: &Lowered) -> usize {
        let output = problem.product.output;
        let one = output.rows().saturating_mul(output.cols());
        let elements = one.saturating_mul(output.batch_count());
        (self.workspace_size / size_of::<f32>() / elements.max(1)).max(1)
    }

    /// What to [ask for it by](crate::HipBlasLT::plan_with).
    pub fn id(&self) -> AlgorithmId {
        self.id
    }

    /// The bytes of workspace that it needs.
    pub fn workspace_size(&self) -> usize {
        self.workspace_size
    }
}

impl fmt::Debug for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Algorithm")
            .field("id", &self.id)
            .field("workspace_size", &self.workspace_size)
            .finish()
    }
}

/// The name of an algorithm in one version of hipBLASLt. Print it to save it, and parse it back.
///
/// An id that is stale or made up does no harm: planning looks it up among the algorithms that the
/// library offers for the problem.
///
/// The text is hipBLASLt's version and its index of the algorithm. Later releases of this crate read it.
///
/// ```
/// let saved: hipblaslt::AlgorithmId = "100202-84514".parse()?;
/// assert_eq!(saved.to_string(), "100202-84514");
/// # Ok::<(), hipblaslt::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct AlgorithmId {
    pub(crate) library_version: u32,
    index: u32,
}

impl fmt::Display for AlgorithmId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}-{}", self.library_version, self.index))
    }
}

impl FromStr for AlgorithmId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = |(version, index): (&str, &str)| {
            Some(Self {
                library_version: version.parse().ok()?,
                index: index.parse().ok()?,
            })
        };
        let id = text.split_once('-').and_then(parse);
        id.ok_or_else(|| {
            Error::invalid(format!(
                "`{text}` is not an algorithm id such as `100202-84514`"
            ))
        })
    }
}
