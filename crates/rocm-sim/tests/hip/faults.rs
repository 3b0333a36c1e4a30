//! A kernel's mistakes are explained, and end in an error.

use std::os::unix::process::ExitStatusExt;

use hip_sys::hipError_t;
use testkit::{Outcome, isolated};

use crate::support::*;

/// Runs `launch` in a process of its own, and checks how its fault reaches the caller.
fn fault(expected: hipError_t, launch: impl FnOnce(&Kernels)) -> Outcome {
    let outcome = isolated(&[], || {
        launch(&Kernels::load());
        assert_eq!(status!(hipDeviceSynchronize()), expected);
    });
    if hip_major() >= 7 {
        outcome.assert_success();
    } else {
        // HIP 6 has no error for a fault: its handler aborts.
        assert_eq!(outcome.status.signal(), Some(libc::SIGABRT), "{outcome}");
    }
    outcome
}

fn memory_fault(launch: impl FnOnce(&Kernels)) -> Outcome {
    fault(hipError_t::hipErrorIllegalAddress, launch)
}

#[test]
fn one_element_too_many_names_the_kernel_the_instruction_and_the_allocation() {
    memory_fault(|kernels| kernels.increment(NULL_STREAM, get!(hipMalloc(4000)), 1001))
        .assert_stderr("device 0: kernel `increment` faulted: invalid read of 4 bytes at 0x")
        .assert_stderr("global_load_b32")
        .assert_stderr("0 bytes after the end of the 4000-byte allocation at 0x");
}

#[test]
fn an_access_that_straddles_the_end_is_a_fault() {
    memory_fault(|kernels| kernels.increment(NULL_STREAM, get!(hipMalloc(6)), 2))
        .assert_stderr("at offset 4 of the 6-byte allocation")
        .assert_stderr("runs past its end");
}

#[test]
fn a_null_pointer_is_called_that() {
    memory_fault(|kernels| kernels.increment(NULL_STREAM, Address::default(), 1))
        .assert_stderr("a null pointer");
}

#[test]
fn freed_memory_is_called_that() {
    memory_fault(|kernels| {
        let freed = upload(&[0; 25]);
        kernels.increment(NULL_STREAM, freed, 1);
        hip!(hipFree(freed));
        kernels.increment(NULL_STREAM, freed, 1);
    })
    .assert_stderr("the 100-byte allocation at")
    .assert_stderr("which was freed");
}

#[test]
fn plain_host_memory_is_out_of_reach() {
    memory_fault(|kernels| {
        let word = Box::leak(Box::new(0u32));
        kernels.increment(NULL_STREAM, (&raw mut *word).cast(), 1);
    })
    .assert_stderr("invalid read");
}

#[test]
fn another_devices_memory_needs_peer_access() {
    memory_fault(|kernels| {
        hip!(hipSetDevice(1));
        let theirs = get!(hipMalloc(4));
        hip!(hipSetDevice(0));
        kernels.increment(NULL_STREAM, theirs, 1);
    })
    .assert_stderr("on device 1, to which device 0 has been given no access");
}

#[test]
fn a_trap_fails_the_launch() {
    let launch = |kernels: &Kernels| kernels.launch(c"trap", NULL_STREAM, 1, &[]);
    fault(hipError_t::hipErrorLaunchFailure, launch).assert_stderr("kernel `trap` faulted: trap 2");
}

#[test]
fn an_unknown_instruction_is_shown() {
    let launch = |kernels: &Kernels| kernels.launch(c"illegal", NULL_STREAM, 1, &[]);
    fault(hipError_t::hipErrorLaunchFailure, launch)
        .assert_stderr("kernel `illegal` faulted: unknown instruction")
        .assert_stderr("ffffffff");
}

#[test]
fn a_kernel_that_waits_for_the_faulted_one_does_not_hang() {
    memory_fault(|kernels| {
        let (waiting, faulting, flag) = (new_stream(), new_stream(), upload(&[0]));
        kernels.launch(c"wait_for", waiting, 1, &[flag as u64]);
        kernels.increment(faulting, flag.wrapping_byte_add(4), 1);
    })
    .assert_stderr("after the end of the 4-byte allocation");
}
