//! Device memory that two processes share.

use std::ptr::null_mut;
use std::{array, env};

use hip_sys::{hipError_t, hipIpcMemHandle_t};
use testkit::{Outcome, isolated};

use crate::support::*;

const FLAGS: u32 = hip_sys::hipIpcMemLazyEnablePeerAccess;

/// Runs `body` in a process of its own, with the `handle` that this process has.
fn in_another_process(handle: hipIpcMemHandle_t, body: impl FnOnce(hipIpcMemHandle_t)) -> Outcome {
    let bytes = handle.reserved.map(|byte| byte.to_string()).join(" ");
    isolated(&[("SHARED_HANDLE", &bytes)], || {
        let bytes = env::var("SHARED_HANDLE").unwrap();
        let mut bytes = bytes.split(' ').map(|byte| byte.parse().unwrap());
        let reserved = array::from_fn(|_| bytes.next().unwrap());
        body(hipIpcMemHandle_t { reserved });
    })
}

#[test]
fn another_process_sees_earlier_and_running_writes_and_makes_its_own() {
    let words = random_words(300_001);
    let address = upload(&words);
    Kernels::load().increment(NULL_STREAM, address, words.len());
    let handle = get!(hipIpcGetMemHandle(address));
    hip!(hipStreamSynchronize(NULL_STREAM));

    in_another_process(handle, |handle| {
        let theirs = get!(hipIpcOpenMemHandle(handle, FLAGS));
        Kernels::load().increment(NULL_STREAM, theirs, words.len());
        hip!(hipStreamSynchronize(NULL_STREAM));
        hip!(hipIpcCloseMemHandle(theirs));
    })
    .assert_success();
    assert!(download(address, words.len()) == incremented(&incremented(&words)));
}

#[test]
fn the_handle_of_freed_memory_is_refused() {
    let address = upload(&[1]);
    let handle = get!(hipIpcGetMemHandle(address));
    hip!(hipFree(address));
    // This one may get the same file descriptor.
    let _: hipIpcMemHandle_t = get!(hipIpcGetMemHandle(upload(&[2])));

    in_another_process(handle, |handle| {
        let opened = status!(hipIpcOpenMemHandle(&mut null_mut(), handle, FLAGS));
        assert_ne!(opened, hipError_t::hipSuccess);
    })
    .assert_success()
    .assert_stderr("has been freed");
}
