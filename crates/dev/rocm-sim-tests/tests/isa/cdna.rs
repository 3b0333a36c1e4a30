//! What only CDNA has, apart from arithmetic and matrices.

use std::sync::LazyLock;

use hiprtc::CompileOptions;
use rocm_sim_isa::Arch;
use rocm_sim_tests::{Buffer, Config, Launch, Module};

use crate::random_words;

static MODULES: LazyLock<[Module; 2]> = LazyLock::new(|| {
    let source = include_str!("kernels/cdna.hip");
    [Arch::Gfx90a, Arch::Gfx942]
        .map(|arch| Module::compile(source, Config::usual(arch), CompileOptions::new()))
});

#[test]
fn permutations_cross_rows_and_halves() {
    let values = random_words(8, 64);
    let at = |lane: usize| values.get(lane).copied().unwrap_or(7);
    let expected = Vec::from_iter((0..64).map(|lane: usize| {
        let row = lane / 16 * 16;
        [
            lane + 1,
            (lane + 1) % 64,
            lane.wrapping_sub(1),
            (lane + 63) % 64,
            row.wrapping_sub(1),
            if lane >= 32 { 31 } else { usize::MAX },
            row + 5,
            row + 3,
        ]
        .map(at)
    }));
    for module in &*MODULES {
        let output = Buffer::new(&[[0_u32; 8]; 64]);
        let buffers = [&Buffer::new(&values), &output];
        module
            .run("cross_rows", Launch::linear(64, 64), &buffers)
            .unwrap();
        assert_eq!(output.read::<[u32; 8]>(), expected);
    }
}

#[test]
fn loads_fill_lds_and_give_zeros_beyond_their_buffer() {
    let values = random_words(9, 64);
    let reversed = Vec::from_iter(values.iter().rev().copied());
    for module in &*MODULES {
        let output = Buffer::new(&[0_u32; 128]);
        let buffers = [&Buffer::new(&values), &output];
        module
            .run("fill_lds", Launch::linear(64, 64), &buffers)
            .unwrap();
        assert_eq!(
            output.read::<u32>(),
            [&values[..50], &[0; 14], &reversed].concat()
        );
    }
}

#[test]
fn the_scalar_unit_stores_and_has_atomics() {
    for module in &*MODULES {
        let output = Buffer::new(&[0_u32; 32]);
        let buffers = [&Buffer::new(&[10_u32]), &output];
        module
            .run("tickets", Launch::linear(32, 1), &buffers)
            .unwrap();
        let mut tickets = output.read::<u32>();
        tickets.sort_unstable();
        assert_eq!(tickets, Vec::from_iter(11..43));
    }
}

#[test]
fn doubles_have_atomics() {
    let values = Vec::from_iter((0..128).map(|index| f64::from(index - 50) * 1e10));
    let expected = [
        13.0 * 64.0,
        -50.0,
        76.0,
        14.0 * 64.0,
        -49.0,
        77.0,
        27.0 * 64.0,
    ];
    for module in &*MODULES {
        let cells = Buffer::new(&[0.0_f64; 7]);
        let buffers = [&Buffer::new(&values), &cells];
        module
            .run("doubles", Launch::linear(128, 128), &buffers)
            .unwrap();
        assert_eq!(cells.read::<f64>(), expected.map(|value| value * 1e10));
    }
}

#[test]
fn workgroups_meet_at_the_barrier_of_the_grid() {
    let mut values = random_words(10, 20);
    let buffer = Buffer::new(&values);
    let launch = Launch {
        cooperative: true,
        ..Launch::linear(20, 1)
    };
    MODULES[0].run("grid_barrier", launch, &[&buffer]).unwrap();
    values.rotate_left(2);
    assert_eq!(buffer.read::<u32>(), values);
}
