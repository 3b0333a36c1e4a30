//! A kernel's mistakes are explained, and end in an error.

use std::os::unix::process::ExitStatusExt;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use hip_sys::{hipError_t, hipStream_t};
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

/// Holds a stream up until it is dropped, so that work can be queued behind a fault.
struct Gate;

static OPENED: Barrier = Barrier::new(2);

impl Gate {
    fn close(stream: hipStream_t) -> Self {
        extern "C" fn hold(_: Address) {
            OPENED.wait();
        }
        hip!(hipLaunchHostFunc(stream, Some(hold), Address::default()));
        Self
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        OPENED.wait();
    }
}

#[test]
fn one_element_too_many_names_the_kernel_the_instruction_and_the_allocation() {
    memory_fault(|kernels| kernels.increment(NULL_STREAM, get!(hipMalloc(4000)), 1001))
        .assert_stderr("device 0: kernel `increment` faulted: invalid read of 4 bytes at 0x")
        .assert_stderr("`global_load_")
        .assert_stderr("0 bytes after the end of the 4000-byte allocation at 0x");
}

#[test]
fn an_access_that_straddles_the_end_is_a_fault() {
    memory_fault(|kernels| kernels.increment(NULL_STREAM, get!(hipMalloc(6)), 2))
        .assert_stderr("at offset 4 of the 6-byte allocation")
        .assert_stderr("runs past its end");
}

/// The checker lets only AMD's libraries load such a word.
#[test]
fn a_load_that_straddles_the_end_is_a_fault_under_the_checker_too() {
    isolated(&[("ROCM_SIM_CHECK", "all")], || {
        Kernels::load().increment(NULL_STREAM, get!(hipMalloc(6)), 2);
        let status = status!(hipDeviceSynchronize());
        assert_eq!(status, hipError_t::hipErrorIllegalAddress);
    })
    .assert_stderr("invalid read of 4 bytes")
    .assert_stderr("at offset 4 of the 6-byte allocation");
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

#[testkit::needs(two_gpus)]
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

#[test]
fn what_was_queued_behind_a_fault_completes_but_no_kernel_runs() {
    static CALLED: Barrier = Barrier::new(2);
    extern "C" fn note(_: Address) {
        CALLED.wait();
    }
    memory_fault(|kernels| {
        let (stream, other, event) = (new_stream(), new_stream(), get!(hipEventCreate()));
        let (word, null): (Address, _) = (get!(hipHostMalloc(4, 0)), Address::default());
        let gate = Gate::close(stream);
        kernels.increment(stream, null, 1);
        hip!(hipEventRecord(event, stream));
        hip!(hipStreamWaitEvent(other, event, 0));
        kernels.increment(other, word, 1);
        hip!(hipLaunchHostFunc(other, Some(note), null));
        drop(gate);

        CALLED.wait();
        // SAFETY: it is pinned memory that no kernel is using.
        assert_eq!(unsafe { word.cast::<u32>().read() }, 0);
    })
    .assert_stderr("a null pointer");
}

#[test]
fn a_fault_is_an_error_even_where_core_dumps_are_on() {
    memory_fault(|kernels| {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: `limit` is readable and writable.
        unsafe {
            assert_eq!(libc::getrlimit(libc::RLIMIT_CORE, &mut limit), 0);
            limit.rlim_cur = limit.rlim_max.min(1);
            assert_eq!(libc::setrlimit(libc::RLIMIT_CORE, &limit), 0);
        }
        kernels.increment(NULL_STREAM, Address::default(), 1);
    })
    .assert_stderr("a null pointer");
}

/// HIP's destructors queue a marker, and after a fault do not wait for its handler before they free its stream.
#[test]
fn no_handler_runs_beside_the_destructors_after_a_fault() {
    type Handler = extern "C" fn(Address);
    extern "C" fn handler(_: Address) {
        println!("the handler has run");
    }
    extern "C" fn destructor() {
        // SAFETY: the simulator has this function, with this type.
        let submit: extern "C" fn(Handler, Address) -> u32 = unsafe {
            std::mem::transmute(libc::dlsym(
                libc::RTLD_DEFAULT,
                c"hsa_amd_async_function".as_ptr(),
            ))
        };
        println!("submitted: {}", submit(handler, Address::default()));
        thread::sleep(Duration::from_millis(100));
    }
    let outcome = memory_fault(|kernels| {
        // SAFETY: the function is this program's own.
        unsafe { libc::atexit(destructor) };
        kernels.increment(NULL_STREAM, Address::default(), 1);
    });
    if hip_major() >= 7 {
        outcome.assert_stdout("submitted: 0");
        assert!(!outcome.stdout.contains("the handler has run"));
    }
}

#[test]
fn the_exit_waits_for_callbacks_behind_a_fault() {
    extern "C" fn slow(_: Address) {
        thread::sleep(Duration::from_millis(100));
        println!("the callback has ended");
    }
    let outcome = memory_fault(|kernels| {
        let stream = new_stream();
        let gate = Gate::close(stream);
        kernels.increment(stream, Address::default(), 1);
        hip!(hipLaunchHostFunc(stream, Some(slow), Address::default()));
        drop(gate);
        while status!(hipGetDeviceCount(&mut 0)) == hipError_t::hipSuccess {
            thread::yield_now();
        }
    });
    if hip_major() >= 7 {
        outcome.assert_stdout("the callback has ended");
    }
}
