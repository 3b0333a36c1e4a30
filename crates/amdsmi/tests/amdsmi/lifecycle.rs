//! Other users of the library, other threads, `fork` and exit.

use std::thread;

use amdsmi::Gpu;
use amdsmi::sys::{self, amdsmi_status_t as Status};
use testkit::isolated;

/// What another user of the library in this process would call.
fn shut_down() {
    // SAFETY: no other thread is calling the library.
    let status = unsafe { sys::amdsmi_shut_down() };
    assert_eq!(status.unwrap(), Status::AMDSMI_STATUS_SUCCESS);
}

fn is_running() -> bool {
    // SAFETY: with no array, it writes only the count.
    let status = unsafe { sys::amdsmi_get_socket_handles(&mut 0, std::ptr::null_mut()) };
    status.unwrap() == Status::AMDSMI_STATUS_SUCCESS
}

#[test]
fn a_gpu_outlasts_a_shutdown_by_other_code() {
    isolated(&[], || {
        let gpu = Gpu::all().unwrap()[0];
        let total = || gpu.memory().unwrap().unwrap().total;
        let before = total();
        assert_eq!(Gpu::all().unwrap()[0], gpu);
        shut_down();
        assert!(!is_running(), "it was started more than once");
        assert_eq!(total(), before);
    })
    .assert_success();
}

/// Releases before ROCm 7.0.2 do not count.
#[testkit::needs(simulator)]
#[test]
fn it_counts_as_a_user_even_if_the_library_was_running() {
    isolated(&[], || {
        // SAFETY: it takes no pointer.
        unsafe { sys::amdsmi_init(sys::amdsmi_init_flags_t::AMDSMI_INIT_AMD_GPUS.0.into()) }
            .unwrap();
        drop(Gpu::all().unwrap());
        shut_down();
        assert!(is_running());
    })
    .assert_success();
}

#[test]
fn threads_that_begin_together_start_it_once_and_agree() {
    isolated(&[], || {
        let read = || {
            let gpus = Gpu::all().unwrap().into_iter();
            Vec::from_iter(gpus.map(|gpu| (gpu, gpu.memory().unwrap().unwrap().total)))
        };
        let lists = [(); 8]
            .map(|()| thread::spawn(read))
            .map(|thread| thread.join().unwrap());
        assert!(!lists[0].is_empty() && lists.iter().all(|list| *list == lists[0]));
        shut_down();
        assert!(!is_running());
    })
    .assert_success();
}

#[test]
fn main_may_exit_while_a_thread_reads() {
    testkit::exits_cleanly(&[], || {
        let gpu = Gpu::all().unwrap()[0];
        testkit::keep_busy(move || gpu.processes().and(gpu.power()).map(drop));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn the_child_of_a_fork_reads_or_is_refused_and_never_hangs() {
    const REFUSED: i32 = 7;
    isolated(&[], || {
        let gpu = Gpu::all().unwrap()[0];
        let code_of_a_child = || {
            let mut status = -1;
            // SAFETY: the child leaves by `_exit`, and the alarm ends one that hangs.
            unsafe {
                let child = libc::fork();
                if child == 0 {
                    libc::alarm(20);
                    libc::_exit(match gpu.memory() {
                        Ok(_) => 0,
                        Err(amdsmi::Error::Hip(hip::Error::Forked)) => REFUSED,
                        Err(_) => 1,
                    });
                }
                assert_eq!(libc::waitpid(child, &mut status, 0), child);
            }
            assert!(
                libc::WIFEXITED(status),
                "the child's wait status is {status}"
            );
            libc::WEXITSTATUS(status)
        };
        assert_eq!(code_of_a_child(), 0);
        // Nearly every child now inherits the lock.
        testkit::keep_busy(move || gpu.processes().map(drop));
        let codes = Vec::from_iter((0..40).map(|_| code_of_a_child()));
        assert!(codes.contains(&REFUSED), "{codes:?}");
        assert!(
            codes.iter().all(|code| [0, REFUSED].contains(code)),
            "{codes:?}"
        );
    })
    .assert_success();
}
