//! A kernel that faults.

use hip::{Error, LaunchConfig};

use crate::support::*;

#[testkit::needs(faults)]
#[test]
fn a_fault_fails_later_calls_and_everything_can_still_be_dropped() {
    // With one device, a launch makes no other call that could report the fault.
    let variables = [("ROCM_RS_NO_CACHE", "1"), ("HIP_VISIBLE_DEVICES", "0")];
    let outcome = testkit::isolated(&variables, || {
        let ([stream, other], mixer) = warm_streams();
        let (x, mut y) = (
            stream.alloc_zeros::<u32>(8).unwrap(),
            stream.alloc_zeros::<u32>(8).unwrap(),
        );
        let context = device(0);
        let mut pinned = context.alloc_pinned::<u32>(8).unwrap();
        let gate = Gate::on(&stream);
        let mut launch = stream.launch_builder(&mixer);
        // SAFETY: it is not, but the simulator stops the kernel at the end of the buffer.
        unsafe {
            launch
                .arg(9u32)
                .arg(0u32)
                .arg(&x)
                .arg(&mut y)
                .launch(LaunchConfig::new(1, 32))
        }
        .unwrap();
        stream.memcpy_dtoh(&y, &mut pinned).unwrap();
        let completion = stream.completion();
        drop(gate);

        let outcomes = [
            pollster::block_on(completion),
            stream.synchronize(),
            pinned.as_slice().map(drop),
            other.clone_dtoh(&y).map(drop),
            context.synchronize(),
            mix(&stream, &mixer, 0, &x, &mut y),
        ];
        outcomes
            .into_iter()
            .for_each(|outcome| assert_err!(outcome, Error::DeviceFault { .. }));
        drop((x, y, pinned, stream, other, mixer));
    });
    outcome.assert_stderr("kernel `mix` faulted");
    // HIP 6 aborts from its own thread, and nothing can stop that.
    assert_eq!(
        outcome.status.success(),
        hip::result::device::runtime_version().unwrap() >= 70_000_000,
        "{outcome}"
    );
}

#[testkit::needs(set_memory)]
#[test]
fn the_device_running_out_of_memory_empties_the_cache() {
    alone_with(&[("ROCM_SIM_MEMORY", "256M")], || {
        let stream = new_stream();
        // SAFETY: nothing is read.
        let alloc = |mib: usize| unsafe { stream.alloc::<u8>(mib << 20) };
        let held = alloc(100).unwrap();
        assert_err!(
            alloc(176),
            Error::OutOfMemory {
                call: "hipMalloc",
                ..
            }
        );
        drop(held);
        let _large = alloc(176).unwrap();
        assert!(device(0).mem_get_info().unwrap().0 <= 80 << 20);
    });
}

#[testkit::needs(amd)]
#[test]
fn a_machine_without_a_gpu_says_so() {
    alone_with(
        &[("ROCM_SIM_DEVICES", "0"), ("HIP_VISIBLE_DEVICES", "-1")],
        || {
            assert_eq!(hip::HipContext::device_count().unwrap(), 0);
            assert_err!(hip::HipContext::new(0), Error::NoDevice);
        },
    );
}

#[testkit::needs(amd)]
#[test]
fn a_missing_temporary_folder_is_an_error() {
    alone_with(&[("TMPDIR", "/nonexistent")], || {
        let stream = hip::HipContext::new(0).and_then(|context| context.new_stream());
        assert_err!(stream, Error::TempFile(error) if error.to_string().contains("/nonexistent"));
    });
}

#[cfg(unix)]
#[testkit::needs(amd)]
#[test]
fn a_removed_working_directory_is_an_error() {
    alone(|| {
        let folder = tempfile::tempdir().unwrap();
        std::env::set_current_dir(&folder).unwrap();
        folder.close().unwrap();
        let stream = hip::HipContext::new(0).and_then(|context| context.new_stream());
        assert_err!(stream, Error::TempFile(error) if error.to_string().contains("working directory"));
    });
}

/// A limit on the size of files stands in for a full disk: either fails a write, and LLVM exits.
#[cfg(target_os = "linux")]
#[testkit::needs(amd)]
#[test]
fn a_full_disk_is_an_error_until_there_is_room() {
    alone(|| {
        let start_with_files_of = |bytes| {
            let limit = libc::rlimit {
                rlim_cur: bytes,
                rlim_max: libc::RLIM_INFINITY,
            };
            // SAFETY: it changes only a setting of this process.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
            hip::HipContext::new(0)?.new_stream()
        };
        assert_err!(start_with_files_of(1000), Error::TempFile(_));
        start_with_files_of(libc::RLIM_INFINITY).unwrap();
    });
}

#[testkit::needs(set_memory)]
#[test]
fn other_threads_cannot_take_the_room_that_was_made_for_a_library() {
    alone_with(&[("ROCM_SIM_MEMORY", "256M")], || {
        let (context, stream) = (device(0), new_stream());
        hip::interop::make_room(&context, "a library", 16 << 20).unwrap();
        // SAFETY: nothing is read.
        let take = || unsafe { stream.alloc::<u8>(1 << 20) }.ok();
        let fill = || Vec::from_iter(std::iter::from_fn(take));
        let _ballast = std::thread::scope(|scope| {
            [(); 4]
                .map(|()| scope.spawn(fill))
                .map(|filler| filler.join().unwrap())
        });
        let free = context.mem_get_info().unwrap().0;
        assert!((16 << 20..18 << 20).contains(&free), "{free}");
    });
}

/// HIP frees pinned and unified memory once for each device, and a later turn can meet a new buffer at that address.
#[testkit::needs(amd, two_gpus)]
#[test]
fn freeing_host_memory_frees_no_other_threads_buffer() {
    alone_with(&[("ROCM_RS_NO_CACHE", "1")], || {
        let (streams, context) = (new_streams::<5>(), device(1));
        std::thread::scope(|scope| {
            let freeing = scope.spawn(|| {
                for _ in 0..300 {
                    drop([(); 8].map(|()| context.alloc_pinned::<u8>(1).unwrap()));
                    drop(context.alloc_unified::<u8>(1).unwrap());
                    context.trim().unwrap();
                }
            });
            let freeing = std::sync::Arc::new(freeing);
            for stream in &streams {
                let freeing = freeing.clone();
                scope.spawn(move || {
                    while !freeing.is_finished() {
                        for buffer in [(); 32].map(|()| uninit(stream, 1).unwrap()) {
                            // SAFETY: HIP only looks the address up.
                            unsafe {
                                hip::result::sharing::address_range(buffer.address().as_ptr())
                            }
                            .unwrap();
                        }
                    }
                });
            }
        });
        device(0).trim().unwrap();
        device(0).check_err().unwrap();
    });
}
