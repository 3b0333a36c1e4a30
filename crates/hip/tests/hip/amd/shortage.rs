//! A device whose memory is all in the cache, or all in use.

use std::sync::Barrier;

use hip::{AllocationMode, Error, HipSlice, HipStream, LaunchConfig};

use crate::support::*;

const DEVICE: usize = 512 * MIB;

fn on_a_small_device(body: impl FnOnce()) {
    alone_with(
        &[("ROCM_SIM_MEMORY", "512M"), ("ROCM_RS_NO_CACHE", "0")],
        body,
    );
}

/// Buffers that leave the driver nothing.
fn take_everything(stream: &HipStream) -> Vec<HipSlice<u8>> {
    let all_of = |bytes| std::iter::from_fn(move || uninit(stream, bytes).ok());
    [64 * MIB, 2 * MIB, 64 << 10, 4096]
        .into_iter()
        .flat_map(all_of)
        .collect()
}

#[testkit::needs(set_memory)]
#[test]
fn threads_that_trim_at_once_all_get_their_memory() {
    on_a_small_device(|| {
        let streams = new_streams::<4>();
        for mode in [AllocationMode::Cached, AllocationMode::Virtual] {
            device(0).set_allocation_mode(mode).unwrap();
            for _ in 0..if mode == AllocationMode::Cached {
                40
            } else {
                3
            } {
                device(0).trim().unwrap();
                // Small buffers, whose segments can serve none of the requests.
                drop(Vec::from_iter(
                    (0..DEVICE * 9 / 10 / MIB).map(|_| uninit(&streams[0], MIB).unwrap()),
                ));
                let start = &Barrier::new(streams.len());
                std::thread::scope(|scope| {
                    let threads = streams.each_ref().map(|stream| {
                        scope.spawn(move || {
                            start.wait();
                            uninit(stream, DEVICE / 5)
                        })
                    });
                    threads.map(|thread| thread.join().unwrap().unwrap())
                });
            }
        }
    });
}

#[testkit::needs(set_memory)]
#[test]
fn a_thread_that_keeps_filling_the_cache_starves_no_other() {
    on_a_small_device(|| {
        let [small, large] = new_streams();
        std::thread::scope(|scope| {
            let asking = scope.spawn(|| {
                (0..60).for_each(|turn| drop(uninit(&large, DEVICE / 2 + turn * 2 * MIB).unwrap()));
            });
            while !asking.is_finished() {
                drop([(); 100].map(|()| uninit(&small, MIB).unwrap()));
            }
        });
    });
}

#[testkit::needs(set_memory)]
#[test]
fn the_error_says_where_the_memory_is() {
    on_a_small_device(|| {
        let stream = new_stream();
        let _held = [100 * MIB, 1].map(|bytes| uninit(&stream, bytes).unwrap());
        uninit(&stream, 200 * MIB).unwrap();
        let error = uninit(&stream, 450 * MIB).unwrap_err();
        let Error::OutOfMemory {
            bytes,
            usage: Some(usage),
            ..
        } = &error
        else {
            panic!("{error:?}");
        };
        assert_eq!(*bytes, Some(450 * MIB));
        assert_eq!(
            (usage.live_bytes, usage.cached_bytes),
            (100 * MIB + 512, 2 * MIB - 512)
        );
        assert_eq!(
            (usage.free_bytes, usage.total_bytes),
            device(0).mem_get_info().unwrap()
        );
        let start = "hipMalloc ran out of memory for 471859200 bytes (450.0 MiB), with 100.0 MiB live, 2.0 MiB cached, ";
        assert!(error.to_string().starts_with(start), "{error}");

        device(0).set_memory_limit(Some(128 * MIB));
        let error = uninit(&stream, 64 * MIB).unwrap_err();
        assert!(
            error.to_string().ends_with("and a limit of 128.0 MiB"),
            "{error}"
        );
    });
}

#[testkit::needs(set_memory)]
#[test]
fn whatever_needs_memory_takes_it_from_the_cache_or_says_that_there_is_none() {
    on_a_small_device(|| {
        let ([stream], mixer) = warm_streams();
        let context = device(0);
        let source = r#"
            __device__ char table[64 << 20];
            extern "C" __global__ void touch() { table[threadIdx.x] = 1; }"#;
        let large = hiprtc::compile(source, context.target()).unwrap();
        let (x, mut y) = (
            stream.alloc_zeros(8).unwrap(),
            stream.alloc_zeros(8).unwrap(),
        );
        let mut streams = Vec::new();
        let attempts: [(&str, &mut dyn FnMut() -> hip::Result<()>); 6] = [
            ("a small module", &mut || {
                context.load_module(code())?.load_function("mix").map(drop)
            }),
            ("a large module", &mut || {
                let touch = context.load_module(&large)?.load_function("touch")?;
                // SAFETY: the kernel writes one byte of its global.
                unsafe {
                    stream
                        .launch_builder(&touch)
                        .launch(LaunchConfig::new(1, 1))
                }
            }),
            ("a stream", &mut || {
                streams.push(context.new_stream()?);
                streams[streams.len() - 1].clone_dtoh(&x).map(drop)
            }),
            ("a graph", &mut || {
                stream
                    .capture(|| mix(&stream, &mixer, 0, &x, &mut y))?
                    .launch()
            }),
            ("unified memory", &mut || {
                context.alloc_unified::<u8>(8 * MIB).map(drop)
            }),
            ("an event", &mut || stream.record_event(None)?.synchronize()),
        ];
        for (name, attempt) in attempts {
            let everything = take_everything(&stream);
            let outcome = attempt();
            assert!(
                matches!(outcome, Ok(()) | Err(Error::OutOfMemory { .. })),
                "{name}: {outcome:?}"
            );
            assert!(outcome.is_err() || name != "a large module");
            let more = take_everything(&stream);
            drop((everything, more));
            attempt().unwrap_or_else(|error| panic!("{name}: {error}"));
            stream.synchronize().unwrap();
        }
    });
}

#[testkit::needs(set_memory)]
#[test]
fn mapping_pages_leaves_the_room_that_was_made_for_a_library() {
    on_a_small_device(|| {
        let (context, stream) = (device(0), new_stream());
        context
            .set_allocation_mode(AllocationMode::Virtual)
            .unwrap();
        hip::interop::make_room(&context, "a library", 16 * MIB).unwrap();
        let _ballast = Vec::from_iter(std::iter::from_fn(|| uninit(&stream, 8 * MIB).ok()));
        let free = context.mem_get_info().unwrap().0;
        assert!((16 * MIB..24 * MIB).contains(&free), "{free}");
    });
}
