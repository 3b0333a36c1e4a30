//! Bad arguments are refused, and cost nothing.

use hip::{HipContext, f16};
use rocrand::{Engine, Error, GeneratorOptions, RocRand};

use crate::{draw, generator, stream};

#[track_caller]
fn assert_refused<T>(outcome: rocrand::Result<T>, message: &str) {
    let error = outcome.err().expect("it was accepted").to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn options_must_suit_the_engine() {
    let (options, create) = (GeneratorOptions::new, |options| {
        RocRand::with_options(options, stream())
    });
    assert_refused(
        create(options(Engine::Sobol32).seed(1)),
        "Sobol32 does not support a seed",
    );
    assert_refused(
        create(options(Engine::Xorwow).dimensions(2)),
        "does not support dimensions",
    );
    assert_refused(
        create(options(Engine::Mt19937).offset(1)),
        "does not support an offset",
    );
    for dimensions in [0, 20_001, 1 << 32 | 1] {
        assert_refused(
            create(options(Engine::Sobol64).dimensions(dimensions)),
            "from 1 to 20000",
        );
    }
    assert_refused(
        generator(Engine::Sobol32).set_seed(1),
        "does not support a seed",
    );
    assert_refused(
        generator(Engine::Mtgp32).set_offset(1),
        "does not support an offset",
    );
}

#[test]
fn a_refused_fill_uses_up_no_numbers() {
    let options = GeneratorOptions::new(Engine::Sobol32)
        .dimensions(2)
        .offset(5);
    let [rng, twin] = [(); 2].map(|()| RocRand::with_options(options, stream()).unwrap());
    let stream = rng.stream();
    let (mut floats, mut counts) = (
        stream.alloc_zeros::<f32>(4).unwrap(),
        stream.alloc_zeros(4).unwrap(),
    );

    assert_refused(
        rng.fill_with_uniform(&mut floats.slice_mut(1..)),
        "no whole number of points",
    );
    assert_refused(
        rng.fill_with_uniform(&mut stream.alloc_zeros::<u64>(2).unwrap()),
        "64-bit integers",
    );
    for (mean, std_dev) in [
        (f32::NAN, 1.0),
        (f32::INFINITY, 1.0),
        (0.0, -1.0),
        (0.0, f32::NAN),
    ] {
        assert_refused(
            rng.fill_with_normal(&mut floats, mean, std_dev),
            "must be finite",
        );
        assert_refused(
            rng.fill_with_log_normal(&mut floats, mean, std_dev),
            "must be finite",
        );
    }
    let mut halves = floats.transmute_mut(4).unwrap();
    assert_refused(
        rng.fill_with_normal(&mut halves, f16::ZERO, f16::INFINITY),
        "must be finite",
    );
    for lambda in [0.0, -1.0, 4.1e9, f64::INFINITY, f64::NAN] {
        assert_refused(
            rng.fill_with_poisson(&mut counts, lambda),
            "a Poisson mean must be above 0",
        );
    }
    assert_eq!(stream.clone_dtoh(&floats).unwrap(), [0.0; 4]);
    assert_eq!(draw::<u32>(&rng, 8), draw::<u32>(&twin, 8));
}

#[testkit::needs(two_gpus)]
#[test]
fn a_buffer_of_another_device_is_refused() {
    let far = HipContext::new(1).unwrap().new_stream().unwrap();
    let outcome =
        generator(Engine::Philox4x32).fill_with_uniform(&mut far.alloc_zeros::<u8>(1).unwrap());
    assert!(matches!(
        outcome,
        Err(Error::Hip(hip::Error::WrongDevice { .. }))
    ));
}

#[testkit::needs(set_memory)]
#[test]
fn running_out_of_memory_loses_nothing() {
    let outcome = testkit::isolated(
        &[("ROCM_SIM_MEMORY", "64M"), ("ROCM_RS_NO_CACHE", "1")],
        || {
            let (rng, twin) = (generator(Engine::Mtgp32), generator(Engine::Mtgp32));
            let (stream, expected) = (rng.stream(), draw::<u32>(&twin, 4));
            let ballast = ballast(&stream);
            assert!(matches!(rng.set_seed(2), Err(Error::OutOfMemory { .. })));
            for engine in [
                Engine::Xorwow,
                Engine::Mrg32k3a,
                Engine::Lfsr113,
                Engine::Mt19937,
                Engine::Sobol64,
            ] {
                let outcome = RocRand::with_options(GeneratorOptions::new(engine), stream.clone());
                assert!(
                    matches!(outcome, Err(Error::OutOfMemory { .. })),
                    "{engine:?}: {outcome:?}"
                );
            }
            drop(ballast);
            stream.context().synchronize().unwrap();
            assert_eq!(draw::<u32>(&rng, 4), expected);
        },
    );
    outcome.assert_success();
}

/// HIP alone would crash as it loads the kernels.
#[testkit::needs(set_memory)]
#[test]
fn a_first_fill_needs_room_and_takes_it_from_the_cache() {
    let outcome = testkit::isolated(&[("ROCM_SIM_MEMORY", "64M")], || {
        let rng = generator(Engine::Philox4x32);
        let stream = rng.stream();
        let mut floats = stream.alloc_zeros::<f32>(4).unwrap();
        let mut counts = stream.alloc_zeros(4).unwrap();
        let held = ballast(&stream);
        let refused = rng.fill_with_uniform(&mut floats);
        assert!(
            matches!(refused, Err(Error::OutOfMemory { .. })),
            "{refused:?}"
        );
        drop(held.0);
        rng.fill_with_uniform(&mut floats).unwrap();
        drop(held.1);

        // The other distributions came with that one.
        let held = ballast(&stream);
        rng.fill_with_log_normal(&mut floats, 0.0, 1.0).unwrap();
        rng.fill_with_poisson(&mut counts, 3.0).unwrap();
        drop(held);
        generator(Engine::Mtgp32);
        assert!(stream.clone_dtoh(&floats).unwrap().iter().all(|&x| x > 0.0));
    });
    outcome.assert_success();
}

/// All the memory that the device has left.
fn ballast(stream: &hip::HipStream) -> (Vec<hip::HipSlice<u8>>, testkit::Ballast) {
    let take = |bytes| {
        // SAFETY: it is never read.
        std::iter::from_fn(move || unsafe { stream.alloc::<u8>(bytes) }.ok())
    };
    let buffers = [1 << 30, 1 << 20, 1 << 12].into_iter().flat_map(take);
    (buffers.collect(), testkit::take_last_memory())
}
