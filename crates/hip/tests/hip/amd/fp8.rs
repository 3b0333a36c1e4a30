//! The fp8 types against the conversions of AMD's header.

use hip::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, LaunchConfig};

use crate::support::*;

/// These internal functions are software on every target, and take all four formats.
const SOURCE: &str = r#"
#include <hip/hip_fp8.h>
template <bool fnuz>
__device__ void convert(int exponent, const float *x, unsigned char *encoded, float *decoded) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    encoded[i] = internal::cast_to_f8<float, fnuz>(x[i], 7 - exponent, exponent, true);
    if (i < 256) decoded[i] = internal::cast_from_f8<float, fnuz>(i, 7 - exponent, exponent);
}
extern "C" __global__ void fp8(bool fnuz, int exponent, const float *x, unsigned char *encoded, float *decoded) {
    fnuz ? convert<true>(exponent, x, encoded, decoded) : convert<false>(exponent, x, encoded, decoded);
}"#;

#[testkit::needs(amd)]
#[test]
fn conversions_match_the_header() {
    let (context, stream) = (device(0), new_stream());
    let module = context
        .load_module(hiprtc::compile(SOURCE, context.target()).unwrap())
        .unwrap();
    let kernel = module.load_function("fp8").unwrap();
    let check = |fnuz: bool, exponent: i32, encode: fn(f32) -> u8, decode: fn(u8) -> f32| {
        // Every number, every tie between two and its neighbours, and random ones around the range.
        let ties = (0..255)
            .map(|bits| decode(bits).midpoint(decode(bits + 1)))
            .flat_map(|tie| [tie.next_down(), tie, tie.next_up()]);
        let random = random_words(1, 2048)
            .into_iter()
            .map(|bits| f32::from_bits((bits & 0x807f_ffff) | (105 + (bits >> 23) % 42) << 23));
        let inputs: Vec<f32> = (0..=255)
            .map(decode)
            .chain(ties)
            .chain(random)
            .filter(|x| x.is_finite())
            .take(2560)
            .collect();

        let x = stream.clone_htod(&inputs).unwrap();
        let (mut encoded, mut decoded) = (
            stream.alloc_zeros::<u8>(x.len()).unwrap(),
            stream.alloc_zeros::<f32>(256).unwrap(),
        );
        let mut launch = stream.launch_builder(&kernel);
        launch
            .arg(fnuz)
            .arg(exponent)
            .arg(&x)
            .arg(&mut encoded)
            .arg(&mut decoded);
        assert_eq!(x.len(), 2560);
        // SAFETY: there is an input and an output for each thread.
        unsafe { launch.launch(LaunchConfig::for_num_elems(2560)) }.unwrap();

        for (input, bits) in inputs.iter().zip(stream.clone_dtoh(&encoded).unwrap()) {
            assert_eq!(
                encode(*input),
                bits,
                "{input} with {exponent} bits of exponent, fnuz {fnuz}"
            );
        }
        for (bits, value) in (0..=255).zip(stream.clone_dtoh(&decoded).unwrap()) {
            assert!(
                decode(bits).to_bits() == value.to_bits()
                    || (decode(bits).is_nan() && value.is_nan()),
                "{bits:#x}"
            );
        }
        assert!(decode(encode(f32::NAN)).is_nan());
    };
    check(
        false,
        4,
        |x| F8E4M3::from_f32(x).to_bits(),
        |bits| F8E4M3::from_bits(bits).to_f32(),
    );
    check(
        false,
        5,
        |x| F8E5M2::from_f32(x).to_bits(),
        |bits| F8E5M2::from_bits(bits).to_f32(),
    );
    check(
        true,
        4,
        |x| F8E4M3Fnuz::from_f32(x).to_bits(),
        |bits| F8E4M3Fnuz::from_bits(bits).to_f32(),
    );
    check(
        true,
        5,
        |x| F8E5M2Fnuz::from_f32(x).to_bits(),
        |bits| F8E5M2Fnuz::from_bits(bits).to_f32(),
    );
}
