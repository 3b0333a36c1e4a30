//! RCCL, which the SDK of 6.4 lacks: run with `--skip rccl` there.

use std::ptr::null_mut;

use rccl_sys::*;

use crate::symbols::assert_bindings_match;

#[test]
fn the_bindings_match_the_exports() {
    assert_bindings_match(&rocm_loader::components::RCCL);
}

#[test]
fn a_communicator_starts_from_an_id_passed_by_value() {
    let (mut id, mut communicator) = (ncclUniqueId::default(), null_mut());
    check!(ncclGetUniqueId(&mut id));
    let mut config = NCCL_CONFIG_INITIALIZER;
    check!(ncclCommInitRankConfig(
        &mut communicator,
        1,
        id,
        0,
        &mut config
    ));
    let mut ranks = 0;
    check!(ncclCommCount(communicator, &mut ranks));
    assert_eq!(ranks, 1);
    check!(ncclCommDestroy(communicator));
}
