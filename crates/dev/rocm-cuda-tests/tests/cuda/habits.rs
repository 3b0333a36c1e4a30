//! The habits of CUDA's programmers keep their meaning.

use hiprtc::{CompileOptions, CppStandard, OptLevel};

use crate::{Loaded, on_both_waves};

fn check(options: CompileOptions, wave: u32) {
    let loaded = Loaded::new(options, include_str!("habits.cu"), wave);
    let second_warp = (32..64).sum::<i32>() as f32;
    assert_eq!(
        loaded.run_block("habits", 64, &[0f32; 6]),
        [second_warp, 223.0, 1.0, 6.0, 1.0, 136.0]
    );
}

on_both_waves!(keep_their_meaning);
fn keep_their_meaning(wave: u32) {
    check(CompileOptions::cuda(), wave);
}

#[test]
fn other_options_change_nothing() {
    let options = CompileOptions::cuda().option("-Wall").option("-Werror");
    check(
        options
            .clone()
            .opt_level(OptLevel::O0)
            .cpp_standard(CppStandard::Cpp14),
        32,
    );
    check(
        options
            .debug_info(true)
            .cpp_standard(CppStandard::Cpp20)
            .define("T", "float"),
        32,
    );
}
