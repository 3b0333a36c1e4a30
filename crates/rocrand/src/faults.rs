//! What rocRAND gets wrong, in which releases, and what this crate does about it.

use hip::HipVersion;
use hip::interop::Fault;

/// A pseudo-random engine writes whole vectors, and treats the elements before the first one apart.
/// Philox, Threefry and MT19937 then use words twice, so that numbers repeat within a fill or in the
/// next; the others reorder them.
///
/// Remedy: a misaligned view is filled by way of an aligned buffer. Run, but MT19937 was read.
pub(crate) const MISALIGNED_VIEWS: Fault = Fault::EVERY_RELEASE;

/// Where rocRAND makes a normal number from one word, it uses a rough inverse of the error function.
/// That is off by up to 0.2%, and gives the mean in place of the farthest numbers. The Sobol engines
/// do so for every type, and Threefry 2 × 32 for `f64`.
///
/// Remedy: rocRAND makes the words, and a kernel of ours the numbers. Run.
pub(crate) const ROUGH_QUANTILES: Fault = Fault::EVERY_RELEASE;

/// rocRAND sizes its Poisson table for a mean of 4000, and some means from 3994 on need one entry more
/// and overrun it. Above 4000 it rounds rough normal numbers, which lack the distribution's skew.
///
/// Remedy: from 3994 on, rocRAND makes words, and a kernel of ours the numbers. Run.
pub(crate) const LARGE_POISSON_MEANS: Fault = Fault::EVERY_RELEASE;

/// rocRAND builds its Poisson table in a host callback, and until that has run believes that the table
/// is still an earlier mean's. Returning to that mean would draw from the wrong table.
///
/// Remedy: a change of the mean waits for the stream. Run.
pub(crate) const STALE_POISSON_TABLE: Fault = Fault::EVERY_RELEASE;

/// The scrambled Sobol engines take their scramble constants from the table of direction vectors.
///
/// Remedy: rocRAND makes the words, and a kernel of ours corrects and converts them. Run.
pub(crate) const WRONG_SCRAMBLE_CONSTANTS: Fault =
    Fault::EVERY_RELEASE.mended_in(HipVersion::new(7, 17));

/// LFSR113's four registers are cut straight from the seed. Seeds that differ in the last bit give one
/// sequence, and any seed below 2⁵⁵ leaves a register at zero for ever.
///
/// Remedy: the registers are made by mixing the seed. Run.
pub(crate) const WEAK_LFSR_SEEDS: Fault = Fault::EVERY_RELEASE;

/// rocRAND keeps one table for each Sobol engine, on the first device to use it. Any other faults.
///
/// Remedy: other devices get peer access to that one. Run.
pub(crate) const ONE_SOBOL_TABLE: Fault = Fault::EVERY_RELEASE;
