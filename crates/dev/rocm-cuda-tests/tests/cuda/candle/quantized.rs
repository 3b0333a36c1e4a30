//! GGML's quantized formats. The weights are random bytes, which the CPU decodes by each format's layout.

use half::f16;
use hip::HipSlice;
use rand::RngExt;

use super::element::Element;
use super::{File, grid, launch};

const ROWS: usize = 8;
const COLUMNS: usize = 512;

struct Format {
    name: &'static str,
    /// The bytes of a block, and the weights in it.
    size: (usize, usize),
    /// Where the block has its scales, which are `f16`.
    scales: &'static [usize],
    /// A weight of a block, as the two terms whose sum it is.
    decode: fn(&[u8], usize) -> [f64; 2],
}

fn half_at(block: &[u8], at: usize) -> f64 {
    f16::from_le_bytes([block[at], block[at + 1]]).into()
}

/// The low nibbles of `run` bytes come first, then their high nibbles, and so on.
fn nibble(bytes: &[u8], index: usize, run: usize) -> u8 {
    bytes[index / (2 * run) * run + index % run] >> (index / run % 2 * 4) & 15
}

fn five_bits(bytes: &[u8], index: usize) -> f64 {
    (nibble(&bytes[4..], index, 16) | (bytes[index / 8] >> (index % 8) & 1) << 4).into()
}

#[rustfmt::skip]
const FORMATS: [Format; 7] = [
    Format { name: "q4_0", size: (18, 32), scales: &[0], decode: |block, index| {
        [f64::from(nibble(&block[2..], index, 16)), -8.0].map(|term| term * half_at(block, 0))
    } },
    Format { name: "q4_1", size: (20, 32), scales: &[0, 2], decode: |block, index| {
        [f64::from(nibble(&block[4..], index, 16)) * half_at(block, 0), half_at(block, 2)]
    } },
    Format { name: "q5_0", size: (22, 32), scales: &[0], decode: |block, index| {
        [five_bits(&block[2..], index), -16.0].map(|term| term * half_at(block, 0))
    } },
    Format { name: "q5_1", size: (24, 32), scales: &[0, 2], decode: |block, index| {
        [five_bits(&block[4..], index) * half_at(block, 0), half_at(block, 2)]
    } },
    Format { name: "q8_0", size: (34, 32), scales: &[0], decode: |block, index| {
        [f64::from(block[2 + index] as i8) * half_at(block, 0), 0.0]
    } },
    Format { name: "q4_K", size: (144, 256), scales: &[0, 2], decode: |block, index| {
        // Eight scales and eight minima, of six bits each.
        let (packed, part) = (&block[4..16], index / 32);
        let [scale, minimum] = [0, 4].map(|at| match part {
            0..4 => packed[part + at] & 63,
            _ => packed[part + 4] >> at & 15 | packed[part - 4 + at] >> 6 << 4,
        });
        let step = half_at(block, 0) * f64::from(scale);
        [step * f64::from(nibble(&block[16..], index, 32)), -half_at(block, 2) * f64::from(minimum)]
    } },
    Format { name: "q6_K", size: (210, 256), scales: &[208], decode: |block, index| {
        let high = block[128 + index / 128 * 32 + index % 32] >> (index / 32 % 4 * 2) & 3;
        let step = half_at(block, 208) * f64::from(block[192 + index / 16] as i8);
        [f64::from(nibble(block, index, 64) | high << 4), -32.0].map(|term| term * step)
    } },
];

/// Whole numbers up to 127, times a power of two, so that quantizing them loses nothing.
fn vector(file: &File) -> Vec<f32> {
    let mut random = file.random.borrow_mut();
    let mut whole = |index| {
        if index % 32 == 7 {
            127
        } else {
            random.random_range(-60..=60)
        }
    };
    (0..COLUMNS)
        .map(|index| whole(index) as f32 / (8 << (index / 32 % 3)) as f32)
        .collect()
}

/// Each warp reduces a block of 32 with shuffles.
fn quantize(file: &File, x: &[f32]) -> HipSlice<u8> {
    let (input, mut out) = (file.upload(x), file.zeros::<u8>(COLUMNS / 32 * 36));
    launch!(
        file,
        "quantize_q8_1",
        grid((COLUMNS / 256, 1), (256, 1)),
        &input,
        &mut out,
        COLUMNS as i32,
        COLUMNS as i32
    );
    let mut expected = Vec::new();
    for block in x.chunks(32) {
        let step = block[7] / 127.0;
        expected.extend(
            [step, block.iter().sum()]
                .into_iter()
                .flat_map(|x| f16::from_f32(x).to_le_bytes()),
        );
        expected.extend(block.iter().map(|x| (x / step) as i8 as u8));
    }
    file.expect_exact("quantize_q8_1", &out, |index| expected[index].into());
    out
}

pub(super) fn all(file: &File) {
    let x = vector(file);
    let (floats, quantized) = (file.upload(&x), quantize(file, &x));
    for Format {
        name: format,
        size: (bytes, weights),
        scales,
        decode,
    } in FORMATS
    {
        let mut random = file.random.borrow_mut();
        let mut data: Vec<u8> = (0..ROWS * COLUMNS / weights * bytes)
            .map(|_| random.random())
            .collect();
        for block in data.chunks_mut(bytes) {
            for &at in scales {
                block[at..at + 2]
                    .copy_from_slice(&f16::from_f32(random.random_range(0.01..0.1)).to_le_bytes());
            }
        }
        let matrix = file.upload(&data);
        let terms = |index: usize| decode(&data[index / weights * bytes..], index % weights);
        let weight = |index| {
            (
                terms(index).iter().sum::<f64>(),
                terms(index).map(f64::abs).iter().sum::<f64>(),
            )
        };
        let product = |row: usize| {
            let term = |column: usize| {
                let ((weight, size), x) = (weight(row * COLUMNS + column), f64::from(x[column]));
                (weight * x, size * x.abs())
            };
            let (sum, size) = (0..COLUMNS)
                .map(term)
                .fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
            (sum, 32.0 * f32::ROUNDING * size)
        };
        let (rows, columns) = (ROWS as i32, COLUMNS as i32);

        let (name, mut out) = (
            format!("dequantize_block_{format}_f16"),
            file.zeros::<f16>(ROWS * COLUMNS),
        );
        let blocks = (out.len() / 256, 1);
        match format {
            "q4_K" => launch!(file, name, grid(blocks, (32, 1)), &matrix, &mut out),
            "q6_K" => launch!(file, name, grid(blocks, (64, 1)), &matrix, &mut out),
            "q5_0" | "q5_1" => launch!(
                file,
                name,
                grid(blocks, (128, 1)),
                &matrix,
                &mut out,
                rows * columns
            ),
            _ => launch!(
                file,
                name,
                grid(blocks, (32, 1)),
                &matrix,
                &mut out,
                rows * columns / 32
            ),
        }
        file.expect(&name, &out, |index| {
            let (weight, size) = weight(index);
            (
                weight,
                weight.abs() * f16::ROUNDING + 4.0 * f32::ROUNDING * size,
            )
        });

        // A warp for each row, and two rows in a block.
        let name = match weights {
            32 => format!("dequantize_mul_mat_vec_{format}_cuda"),
            _ => format!("dequantize_mul_mat_vec_{}", format.to_lowercase()),
        };
        let mut out = file.zeros::<f32>(ROWS);
        launch!(
            file,
            name,
            grid((ROWS / 2, 1), (32, 2)),
            &matrix,
            &floats,
            &mut out,
            columns,
            rows
        );
        file.expect(&name, &out, product);

        // Four warps for each row, with `__dp4a` and `__vsubss4`.
        let (name, mut out) = (
            format!("mul_mat_vec_{format}_q8_1_cuda1"),
            file.zeros::<f32>(ROWS),
        );
        launch!(
            file,
            name,
            grid((ROWS, 1), (32, 4)),
            &matrix,
            &quantized,
            &mut out,
            columns,
            rows,
            columns,
            rows
        );
        file.expect(&name, &out, product);
    }
}
