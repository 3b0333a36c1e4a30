//! AMD's RCCL on two devices.

mod collectives;
mod failures;
mod groups;
mod hard_data;
mod one_rank;
mod ordering;
mod processes;
mod refusals;
mod split;
mod world;

static_assertions::assert_impl_all!(rccl::Comm: Send, Sync);
static_assertions::assert_impl_all!(rccl::Error: Send, Sync);
static_assertions::assert_impl_all!(rccl::CommId: Send, Sync, Copy);

#[test]
fn the_version_is_that_of_the_library() {
    let version = rccl::version().unwrap();
    let code = version.major() * 10_000 + version.minor() * 100 + version.patch();
    assert_eq!(code as i32, rccl::result::get_version().unwrap());
    assert_eq!(version.major(), 2, "{version}");
}
