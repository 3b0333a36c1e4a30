//! Address spaces, atomics, buffers and calls.

use std::sync::LazyLock;

use hiprtc::CompileOptions;
use rocm_sim_tests::{Buffer, Config, Launch, Module};

use crate::{GFX1201, modules, random_words};

const SOURCE: &str = include_str!("kernels/memory.hip");

static MODULES: LazyLock<Vec<(Config, Module)>> = LazyLock::new(|| modules(SOURCE));

#[test]
fn unaligned_records_read_alike_from_global_shared_and_private_memory() {
    let words = random_words(4, 96 * 27 / 4);
    let checksums: Vec<u32> = bytemuck::cast_slice::<_, u8>(&words)
        .chunks(27)
        .map(|record| {
            let word = |offset: usize| bytemuck::pod_read_unaligned::<u32>(&record[offset..][..4]);
            let large = bytemuck::pod_read_unaligned::<u64>(&record[3..11]);
            let parts = [
                record[0] as i8 as u32,
                word(1) as i16 as u32,
                (large >> 20) as u32,
                word(11),
                word(23),
            ];
            parts.into_iter().fold(0, u32::wrapping_add)
        })
        .collect();
    let expected: Vec<[u32; 3]> = (0..96)
        .map(|i| [i, 95 - i, (i + i % 3) % 96].map(|i| checksums[i]))
        .collect();
    for (config, module) in &*MODULES {
        let output = Buffer::new(&[[0_u32; 3]; 96]);
        module
            .run(
                "spaces",
                Launch::linear(96, 96),
                &[&Buffer::new(&words), &output],
            )
            .unwrap();
        assert_eq!(output.read::<[u32; 3]>(), expected, "{config:?}");
    }
}

#[test]
fn atomics_lose_no_update() {
    let values: Vec<i32> = bytemuck::cast_slice(&random_words(5, 2048)).to_vec();
    let cells = |values: &[i32], factor: i64| -> Vec<i64> {
        let set = |first: usize| {
            values[first..]
                .iter()
                .step_by(2)
                .map(|&x| i64::from(x) * factor)
                .fold([0; 6], |cells, x| {
                    let [sum, xor, max, min, or, count] = cells;
                    [
                        sum + x,
                        xor ^ x,
                        x.max(max),
                        x.min(min),
                        or | x & 0x10101 << (x & 1),
                        count + 1,
                    ]
                })
        };
        [set(0), set(1)].concat()
    };
    let groups = values.chunks(128).flat_map(|group| cells(group, 1));
    let expected: Vec<i32> = cells(&values, 1)
        .into_iter()
        .chain(groups)
        .map(|cell| cell as i32)
        .collect();
    let total = |first: usize, step| {
        values[first..]
            .iter()
            .step_by(step)
            .map(|x| (x & 15) as f32)
            .sum::<f32>()
    };
    for (config, module) in &*MODULES {
        let (narrow, wide, sums) = (
            Buffer::new(&vec![0; expected.len()]),
            Buffer::new(&[0_i64; 12]),
            Buffer::new(&[0.0_f32; 3]),
        );
        module
            .run(
                "atomics",
                Launch::linear(values.len(), 128),
                &[&Buffer::new(&values), &narrow, &wide, &sums],
            )
            .unwrap();
        assert_eq!(narrow.read::<i32>(), expected, "{config:?}");
        assert_eq!(wide.read::<i64>(), cells(&values, 65537), "{config:?}");
        assert_eq!(
            sums.read::<f32>(),
            [total(0, 2), total(1, 2), total(0, 1)],
            "{config:?}"
        );
    }
}

#[test]
fn buffer_accesses_are_range_checked_word_by_word() {
    let words = random_words(6, 10);
    for (config, module) in &*MODULES {
        let (stored, loaded) = (Buffer::new(&[0_u32; 12]), Buffer::new(&[9_u32; 16]));
        module
            .run(
                "buffers",
                Launch::linear(4, 4),
                &[&Buffer::new(&words), &stored, &loaded],
            )
            .unwrap();
        assert_eq!(
            loaded.read::<u32>(),
            [&words[..], &[0; 6]].concat(),
            "{config:?}"
        );
        assert_eq!(
            stored.read::<u32>(),
            [1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 0, 0],
            "{config:?}"
        );
    }
}

#[test]
fn lanes_recurse_and_call_through_pointers() {
    let fibonacci = |n| (0..n).fold((0, 1), |(a, b), _| (b, a + b)).0;
    let expected: Vec<u32> = (0..70)
        .map(|i| {
            if i % 2 == 0 {
                fibonacci(i % 11)
            } else {
                (i % 11) * (i % 11)
            }
        })
        .collect();
    for (config, module) in &*MODULES {
        let output = Buffer::new(&[0_u32; 70]);
        module
            .run("calls", Launch::linear(70, 70), &[&output])
            .unwrap();
        assert_eq!(output.read::<u32>(), expected, "{config:?}");
    }
}

#[test]
fn registers_are_indexed() {
    let words = random_words(7, 16 * 40);
    let expected: Vec<u32> = words
        .chunks(16)
        .map(|values| values[13].wrapping_add(1000))
        .collect();
    for (config, module) in &*MODULES {
        let output = Buffer::new(&[0_u32; 40]);
        module
            .run(
                "indexed",
                Launch::linear(40, 40),
                &[&Buffer::new(&words), &Buffer::new(&[6, 13, 6]), &output],
            )
            .unwrap();
        assert_eq!(output.read::<u32>(), expected, "{config:?}");
    }
}

#[test]
fn denormals_are_flushed_only_if_the_kernel_asks() {
    let products = |module: &Module| {
        let values = Buffer::new(&[1e-20_f32, 1e-40, 1e-20, 1e10]);
        module
            .run("multiply", Launch::linear(2, 2), &[&values])
            .unwrap();
        values.read::<[f32; 2]>()[0]
    };
    let flushing = CompileOptions::new().option("-fgpu-flush-denormals-to-zero");
    assert_eq!(
        products(&Module::compile(SOURCE, GFX1201, flushing)),
        [0.0; 2]
    );
    assert_eq!(products(&MODULES[0].1), [1e-20 * 1e-20, 1e-40 * 1e10]);
}
