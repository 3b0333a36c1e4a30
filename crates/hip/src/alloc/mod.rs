//! Where memory comes from: a heap of device memory, and pinned memory for copies to pass through.
//!
//! Memory is taken from the driver in *segments*, which the [`heap`] divides into *ranges*. A buffer is
//! one range. When it is dropped, the range keeps its [`past`]: the numbers of the work that used it.
//! Its next owner inherits those, so reuse needs no wait on the host, and is ordered like any other conflict.
//!
//! An allocation goes on to each of these steps only if the one before finds nothing:
//!
//! 1. A block of the same size that its stream has just dropped ([`store`]).
//! 2. The smallest free range that it can use at once.
//! 3. A run of neighbouring ranges, after asking HIP which work has finished ([`search`]).
//! 4. If the [`budget`] is spent, a run that it must queue behind.
//! 5. New memory, in exchange for idle memory that is of no use to it ([`growth`]).
//! 6. Anything at all, after waiting for the device and giving back all that is idle ([`shortage`]).

mod allocator;
mod budget;
mod graph_pool;
mod growth;
mod headroom;
mod heap;
mod ownership;
mod pages;
mod past;
mod picture;
mod pinned;
mod request;
mod search;
mod settings;
mod shortage;
mod snapshot;
mod spare;
mod staging;
mod stats;
mod store;

pub(crate) use self::allocator::Allocator;
pub use self::graph_pool::GraphPool;
pub(crate) use self::graph_pool::Share;
pub(crate) use self::pinned::allocate_pinned;
pub(crate) use self::request::ALIGNMENT;
pub use self::snapshot::{MemoryRange, MemorySegment, MemorySnapshot, RangeState};
pub(crate) use self::staging::{CHUNK_BYTES, Loan, MOST_LENT, Staged};
pub use self::stats::MemoryStats;
