//! Parts of the runtime that are AMD's own.

use std::io::Write;

use hip::profile::{NestedRange, Profiler, Range, mark};
use hip::{CacheConfig, Error};

use crate::support::*;

#[testkit::needs(amd)]
#[test]
fn ranges_nest_and_the_profiler_guard_is_not_supported() {
    let (outer, inner) = (
        NestedRange::push("outer").unwrap(),
        NestedRange::push("inner").unwrap(),
    );
    assert_eq!((outer.depth(), inner.depth()), (0, 1));
    drop((inner, outer));
    assert_eq!(NestedRange::push("again").unwrap().depth(), 0);
    let range = Range::start("anywhere").unwrap();
    std::thread::spawn(|| drop(range)).join().unwrap();
    assert_err!(mark("a\0b"), Error::InvalidInput(_));
    assert_err!(Profiler::new(), Error::NotSupported { .. });
}

#[testkit::needs(amd)]
#[test]
fn settings_are_accepted() {
    alone(|| {
        let context = device(0);
        context.set_cache_config(CacheConfig::PreferNone).unwrap();
        assert_eq!(context.get_cache_config().unwrap(), CacheConfig::PreferNone);
        context.set_blocking_synchronize().unwrap();
        assert!(
            context
                .set_limit(hip::Limit::StackSize, usize::MAX)
                .is_err()
        );
        assert!(
            context
                .attribute(hip::sys::hipDeviceAttribute_t(999_999))
                .is_err()
        );
        crate::capture::assert_works(&new_stream());
    });
}

#[testkit::needs(amd)]
#[test]
fn the_device_works_after_a_reset() {
    alone(|| {
        crate::capture::assert_works(&new_stream());
        // SAFETY: everything has been dropped, and no other thread uses the device.
        unsafe { device(0).reset() }.unwrap();
        crate::capture::assert_works(&new_stream());
        device(0).synchronize().unwrap();
        device(0).check_err().unwrap();
    });
}

/// The simulator takes any file for exported memory.
#[testkit::needs(simulator)]
#[test]
fn external_memory_is_mapped_like_any_buffer() {
    alone(|| {
        let (context, stream, data) = (device(0), new_stream(), random_words(1, 2048));
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytemuck::cast_slice(&data)).unwrap();
        // SAFETY: the file has this size, and nobody else uses it.
        let memory = unsafe { context.import_external_memory(file, 8192) }.unwrap();
        let memory = memory
            .map_range(4096..8193)
            .expect_err("it is out of bounds")
            .into_inner();
        let mut mapped = memory.map_range(4096..8192).unwrap();
        let mut words = mapped.transmute_mut::<u32>(1024).unwrap();
        stream.fill(&mut words.slice_mut(1000..), 0).unwrap();
        assert_eq!(
            stream.clone_dtoh(&words).unwrap(),
            [&data[1024..2024], &[0; 24]].concat()
        );
        drop(mapped);
        context.synchronize().unwrap();
        context.check_err().unwrap();
    });
}
