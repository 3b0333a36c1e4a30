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

/// RCCL prints its version as it creates a communicator, from other code than `ncclGetVersion`.
#[test]
fn the_version_is_the_one_that_rccl_announces() {
    let _turn = world::turn();
    let outcome = testkit::isolated(&[("NCCL_DEBUG", "VERSION")], || {
        rccl::Comm::from_devices([world::stream(0)]).unwrap();
    });
    let mut lines = outcome.assert_success().stdout.lines();
    let banner = lines.find_map(|line| line.split_once("RCCL version"));
    let (_, text) = banner.unwrap_or_else(|| panic!("RCCL announced no version: {outcome}"));
    let announced = text
        .trim_start_matches([' ', ':'])
        .split(['-', '+', ' '])
        .next();
    assert_eq!(announced, Some(&*rccl::version().unwrap().to_string()));
}

#[testkit::needs(set_processor)]
#[test]
fn a_refusal_of_old_firmware_names_the_remedy() {
    let _turn = world::turn();
    let old = [
        ("ROCM_SIM_ARCH", "gfx942"),
        ("ROCM_SIM_FIRMWARE", "176"),
        ("HSA_NO_SCRATCH_RECLAIM", "0"),
    ];
    testkit::isolated(&old, || {
        let error = rccl::Comm::from_devices([world::stream(0)]).unwrap_err();
        assert!(
            error.to_string().contains("HSA_NO_SCRATCH_RECLAIM=1"),
            "{error}"
        );
    })
    .assert_success();
}
