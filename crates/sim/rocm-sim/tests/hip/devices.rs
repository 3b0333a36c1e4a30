//! Which devices there are, and what they may do with each other's memory.

use hip_sys::hipError_t;
use testkit::isolated;

use crate::support::*;

#[test]
fn the_devices_are_the_configured_ones_and_say_that_they_are_simulated() {
    isolated(
        &[("ROCM_SIM_DEVICES", "3"), ("ROCM_SIM_ARCH", "gfx1100")],
        || {
            let count: i32 = get!(hipGetDeviceCount());
            assert_eq!(
                (count, &*device_name()),
                (3, "rocm-sim gfx1100 (simulated)")
            );
        },
    )
    .assert_success();
}

#[test]
fn instinct_devices_have_their_features_waves_and_compute_units() {
    let describe = |arch, compute_units| {
        let settings = [
            ("ROCM_SIM_ARCH", arch),
            ("ROCM_SIM_COMPUTE_UNITS", compute_units),
        ];
        isolated(&settings, || {
            let mut device = hip_sys::hipDeviceProp_t::default();
            hip!(hipGetDeviceProperties(&mut device, 0));
            let target = device.gcnArchName.map(|byte| byte as u8);
            let target = std::ffi::CStr::from_bytes_until_nul(&target).unwrap();
            let (lanes, units) = (device.warpSize, device.multiProcessorCount);
            println!("{target:?} {lanes} {units} {}.", device.sharedMemPerBlock);
        })
    };
    for (arch, compute_units, expected) in [
        ("gfx942", "", r#""gfx942:sramecc+:xnack-" 64 304 65536."#),
        ("gfx90a", "", r#""gfx90a:sramecc+:xnack-" 64 104 65536."#),
        ("gfx90a", "110", r#""gfx90a:sramecc+:xnack-" 64 110 65536."#),
    ] {
        describe(arch, compute_units)
            .assert_success()
            .assert_stdout(expected);
    }
}

#[test]
fn with_no_devices_hip_says_so() {
    isolated(&[("ROCM_SIM_DEVICES", "0")], || {
        assert_eq!(
            status!(hipGetDeviceCount(&mut 0)),
            hipError_t::hipErrorNoDevice
        );
    })
    .assert_success();
}

#[test]
fn a_bad_setting_is_named_and_fails_the_start() {
    isolated(&[("ROCM_SIM_MEMORY", "lots")], || {
        assert_ne!(status!(hipInit(0)), hipError_t::hipSuccess);
    })
    .assert_success()
    .assert_stderr("rocm-sim: ROCM_SIM_MEMORY is `lots`");
}

#[testkit::needs(two_gpus)]
#[test]
fn copies_between_devices_need_no_peer_access() {
    for len in [3, 5_000, 1 << 19] {
        let words = random_words(len);
        hip!(hipSetDevice(0));
        let from = upload(&words);
        hip!(hipSetDevice(1));
        let to = get!(hipMalloc(len * 4));
        hip!(hipMemcpyPeer(to, 1, from, 0, len * 4));
        assert!(download(to, len) == words);
    }
}

#[testkit::needs(two_gpus)]
#[test]
fn peer_access_opens_old_and_new_allocations_to_kernels() {
    isolated(&[], || {
        let old = get!(hipMalloc(400));
        hip!(hipSetDevice(1));
        hip!(hipDeviceEnablePeerAccess(0, 0));
        hip!(hipSetDevice(0));
        let new = get!(hipMalloc(400));
        hip!(hipSetDevice(1));
        assert_kernels_reach(old, 100);
        assert_kernels_reach(new, 100);
    })
    .assert_success();
}
