//! Matrix instructions.

use half::f16;
use hiprtc::CompileOptions;
use rocm_sim_isa::Arch;
use rocm_sim_tests::{Buffer, Config, Launch, Module};

use crate::{GFX1201, random_words};

/// Three row-major matrices of small integers, and the product of the first two.
fn matrices() -> (Vec<i32>, Vec<i32>) {
    let small = |word: &u32| (word % 15).cast_signed() - 7;
    let input: Vec<i32> = random_words(3, 3 * 256).iter().map(small).collect();
    let term = |i: usize, k: usize| input[i / 16 * 16 + k] * input[256 + k * 16 + i % 16];
    let product = (0..256)
        .map(|i| (0..16).map(|k| term(i, k)).sum())
        .collect();
    (input, product)
}

#[test]
fn transposing_loads_feed_wmma() {
    let (input, expected) = matrices();
    let halves: Vec<f16> = input.iter().map(|&x| f16::from_f32(x as f32)).collect();
    let bytes: Vec<i8> = input.iter().map(|&x| x as i8).collect();
    let source = include_str!("kernels/transpose.hip");
    let module = Module::compile(source, GFX1201, CompileOptions::new());
    for (kernel, input) in [
        ("halves", Buffer::new(&halves)),
        ("bytes", Buffer::new(&bytes)),
    ] {
        let output = Buffer::new(&[0_i32; 256]);
        module
            .run(kernel, Launch::linear(32, 32), &[&input, &output])
            .unwrap();
        assert_eq!(output.read::<i32>(), expected, "{kernel}");
    }
}

#[test]
fn every_kind_of_wmma_multiplies() {
    let (input, product) = matrices();
    let expected: Vec<i32> = product
        .iter()
        .zip(&input[512..])
        .map(|(ab, c)| ab + c)
        .collect();
    for config in Config::all().filter(|config| !config.arch.is_cdna()) {
        let module = Module::compile(
            include_str!("kernels/matrix.hip"),
            config,
            CompileOptions::new(),
        );
        let kinds = if config.arch == Arch::Gfx1201 { 8 } else { 4 };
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
