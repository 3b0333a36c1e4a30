//! Where memory comes from: a cache of device memory, and pinned memory for copies to pass through.
//!
//! A dropped buffer's [block](block::Block) returns to the cache together with the numbers of the work that
//! used it. Its next owner inherits those, so reuse needs no wait on the host, and is ordered like any other
//! conflict. A stream prefers blocks that it can use at once. Memory goes back to the driver only when it
//! runs out, or on [`trim`](crate::HipContext::trim).

mod allocator;
mod block;
mod cache;
mod headroom;
mod pinned;
mod settings;
mod staging;
mod stats;

pub(crate) use self::allocator::ALIGNMENT;
pub(crate) use self::pinned::allocate_pinned;
pub(crate) use self::staging::{CHUNK_BYTES, Loan, MOST_LENT, Staged};
pub use self::stats::MemoryStats;
