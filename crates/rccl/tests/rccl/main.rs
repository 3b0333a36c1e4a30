//! AMD's RCCL on two devices.

mod collectives;
mod failures;
mod groups;
mod ordering;
mod processes;
mod refusals;
mod split;
mod world;

static_assertions::assert_impl_all!(rccl::Comm: Send, Sync);
static_assertions::assert_impl_all!(rccl::Error: Send, Sync);
static_assertions::assert_impl_all!(rccl::CommId: Send, Sync, Copy);
