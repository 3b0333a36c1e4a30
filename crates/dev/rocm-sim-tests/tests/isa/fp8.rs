//! 8-bit floats.

use hiprtc::CompileOptions;
use rocm_sim_isa::Arch;
use rocm_sim_tests::{Buffer, Config, Launch, Module};

#[test]
fn ocp_conversions_match_amds_software_ones() {
    check(Arch::Gfx1201, 448.0);
}

#[test]
fn fnuz_conversions_match_amds_software_ones() {
    check(Arch::Gfx942, 240.0);
}

fn check(arch: Arch, greatest: f32) {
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
        .map(|bits| f32::from_bits(bits).clamp(-greatest, greatest))
        .collect();
    let module = Module::compile(
        include_str!("kernels/fp8.hip"),
        Config::usual(arch),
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
