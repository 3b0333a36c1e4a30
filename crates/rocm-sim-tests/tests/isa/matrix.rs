//! Matrix instructions and 8-bit floats.

use hiprtc::CompileOptions;
use rocm_sim_isa::Arch;
use rocm_sim_tests::{Buffer, Config, Launch, Module};

use crate::{modules, random_words};

#[test]
fn every_kind_of_wmma_multiplies() {
    let input: Vec<i32> = random_words(3, 3 * 256)
        .iter()
        .map(|word| (word % 15).cast_signed() - 7)
        .collect();
    let (a, b, c) = (&input[..256], &input[256..512], &input[512..]);
    let expected: Vec<i32> = (0..256)
        .map(|i| {
            c[i] + (0..16)
                .map(|k| a[i / 16 * 16 + k] * b[k * 16 + i % 16])
                .sum::<i32>()
        })
        .collect();
    for (config, module) in modules(include_str!("kernels/matrix.hip")) {
        let kinds = if config.arch == Arch::Gfx1201 { 6 } else { 4 };
        let output = Buffer::new(&vec![0_i32; kinds * 256]);
        module
            .run(
                "products",
                Launch::linear(config.lanes, config.lanes),
                &[&Buffer::new(&input), &output],
            )
            .unwrap();
        for (kind, actual) in output.read::<i32>().chunks(256).enumerate() {
            assert_eq!(actual, expected, "{config:?}, product {kind}");
        }
    }
}

#[test]
fn fp8_conversions_match_amds_software_ones() {
    // Every exponent near the formats' ranges, with ties and their neighbours. The header leaves
    // what lies beyond the greatest finite value to its callers.
    let values: Vec<f32> = (105_u32 << 6..136 << 6)
        .flat_map(|high| {
            [
                (high << 17) - 1,
                high << 17,
                (high << 17) + 1,
                high << 17 | 1 << 31,
            ]
        })
        .map(|bits| f32::from_bits(bits).clamp(-448.0, 448.0))
        .collect();
    let module = Module::compile(
        include_str!("kernels/fp8.hip"),
        Config {
            arch: Arch::Gfx1201,
            lanes: 32,
        },
        CompileOptions::new(),
    );
    let output = Buffer::new(&vec![[[0_u32; 2]; 6]; values.len()]);
    module
        .run(
            "convert",
            Launch::linear(values.len(), 256),
            &[&Buffer::new(&values), &output],
        )
        .unwrap();
    for (index, (value, pairs)) in values
        .iter()
        .zip(output.read::<[[u32; 2]; 6]>())
        .enumerate()
    {
        assert_eq!(
            pairs.map(|pair| pair[0]),
            pairs.map(|pair| pair[1]),
            "{value} and byte {:#x}",
            index % 256
        );
    }
}
