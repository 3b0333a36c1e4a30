//! Kernels whose results depend on many elements.

use super::element::Element;
use super::{File, for_elements, grid, launch};

/// The sum, and how far off it may be after `roundings` roundings to `T` along any path.
fn sum<T: Element>(terms: impl Iterator<Item = f64>, roundings: usize) -> (f64, f64) {
    let (sum, size) = terms.fold((0.0, 0.0), |(sum, size), term| {
        (sum + term, size + term.abs())
    });
    (sum, roundings as f64 * T::ROUNDING * size)
}

/// The same for a sum in `f32`, which is rounded to `T` at the end.
fn wide_sum<T: Element>(terms: impl Iterator<Item = f64>, roundings: usize) -> (f64, f64) {
    let (sum, bound) = sum::<f32>(terms, roundings);
    (sum, bound + T::ROUNDING * sum.abs())
}

pub(super) fn convolutions<T: Element>(file: &File) {
    let (inputs, outputs, len, taps) = (3, 4, 40, 5);
    let (x, input) = file.numbers::<T>(inputs * len, -1.0, 1.0);
    let (w, weights) = file.numbers::<T>(outputs * inputs * taps, -1.0, 1.0);
    let (name, width) = (format!("conv1d_{}", T::NAME), len - taps + 1);
    let layout = file.upload(&[
        1,
        inputs,
        len,
        inputs * len,
        len,
        1,
        outputs,
        inputs,
        taps,
        inputs * taps,
        taps,
        1,
    ]);
    let mut out = file.zeros::<T>(outputs * width);
    launch!(
        file,
        name,
        for_elements(out.len()),
        x.len(),
        width,
        1usize,
        0usize,
        1usize,
        &layout,
        &input,
        &weights,
        &mut out
    );
    file.expect(&name, &out, |index| {
        let term =
            |k| w[index / width * inputs * taps + k] * x[k / taps * len + index % width + k % taps];
        wide_sum::<T>((0..inputs * taps).map(term), inputs * taps)
    });

    // The same numbers as an image of 12 by 10.
    let (name, mut out) = (format!("max_pool2d_{}", T::NAME), file.zeros::<T>(6 * 5));
    let layout = file.upload(&[1usize, 1, 12, 10, 120, 120, 10, 1]);
    launch!(
        file,
        name,
        for_elements(30),
        x.len(),
        2usize,
        2usize,
        2usize,
        2usize,
        &layout,
        &input,
        &mut out
    );
    file.expect_exact(&name, &out, |index| {
        let window = [0, 1, 10, 11].map(|offset| x[index / 5 * 20 + index % 5 * 2 + offset]);
        window.into_iter().fold(f64::MIN, f64::max)
    });
}

pub(super) fn indexing<T: Element>(file: &File) {
    let (rows, columns, picks) = (9, 37, 12);
    let (x, input) = file.numbers::<T>(rows * columns, -1.0, 1.0);
    let len = picks * columns;

    let (name, mut out) = (format!("is_u32_{}", T::NAME), file.zeros::<T>(len));
    let (row, ids) = file.numbers::<u32>(picks, 0.0, rows as f64);
    let layout = file.upload(&[rows, columns, columns, 1]);
    launch!(
        file,
        name,
        for_elements(len),
        len,
        2usize,
        &layout,
        &ids,
        &input,
        &mut out,
        1usize,
        rows,
        picks,
        columns
    );
    file.expect_exact(&name, &out, |index| {
        x[row[index / columns] as usize * columns + index % columns]
    });

    let (name, mut out) = (format!("gather_u32_{}", T::NAME), file.zeros::<T>(len));
    let (row, ids) = file.numbers::<u32>(len, 0.0, rows as f64);
    launch!(
        file,
        name,
        for_elements(len),
        len,
        &ids,
        &input,
        &mut out,
        1usize,
        rows,
        picks,
        columns
    );
    file.expect_exact(&name, &out, |index| {
        x[row[index] as usize * columns + index % columns]
    });
}

pub(super) fn sort<T: Element>(file: &File) {
    let (rows, columns, padded) = (3, 100, 128);
    let (x, input) = file.numbers::<T>(rows * columns, -50.0, 50.0);
    let (name, mut out) = (format!("asort_asc_{}", T::NAME), file.zeros::<u32>(x.len()));
    let mut config = grid((rows, 1), (padded, 1));
    config.shared_mem_bytes = 4 * padded as u32;
    launch!(
        file,
        name,
        config,
        &input,
        &mut out,
        columns as i32,
        padded as i32
    );

    // The sort is not stable, so equal numbers are put in the order that it chose.
    let mut expected = file.download(&out);
    for (order, row) in expected.chunks_mut(columns).zip(x.chunks(columns)) {
        let mut all: Vec<_> = (0..columns as u32).collect();
        all.sort_by_key(|index| order.iter().position(|found| found == index));
        all.sort_by(|&a, &b| row[a as usize].partial_cmp(&row[b as usize]).unwrap());
        order.copy_from_slice(&all);
    }
    file.expect_exact(&name, &out, |index| expected[index].into());
}

const ROWS: usize = 6;
const COLUMNS: usize = 200;

/// The blocks have several warps, so that a wave of 64 holds two.
pub(super) fn reductions<T: Element>(file: &File) {
    let (x, input) = file.numbers::<T>(ROWS * COLUMNS, -1.0, 3.0);
    let row = |index: usize| x[index * COLUMNS..][..COLUMNS].iter().copied();
    let (layout, by_row) = (
        file.upload(&[ROWS, COLUMNS, COLUMNS, 1]),
        grid((ROWS, 1), (128, 1)),
    );

    let (name, mut out) = (format!("fast_sum_{}", T::NAME), file.zeros::<T>(ROWS));
    launch!(
        file,
        name,
        by_row,
        x.len(),
        COLUMNS,
        2usize,
        &layout,
        &input,
        &mut out
    );
    file.expect(&name, &out, |index| sum::<T>(row(index), 8));

    let name = format!("fast_max_{}", T::NAME);
    launch!(
        file,
        name,
        by_row,
        x.len(),
        COLUMNS,
        2usize,
        &layout,
        &input,
        &mut out
    );
    file.expect_exact(&name, &out, |index| row(index).fold(f64::MIN, f64::max));

    // With `atomicAdd`, down the columns.
    let (name, mut out) = (format!("sum_{}", T::NAME), file.zeros::<T>(COLUMNS));
    let layout = file.upload(&[ROWS, COLUMNS, COLUMNS, 1, ROWS, COLUMNS]);
    launch!(
        file,
        name,
        for_elements(x.len()),
        x.len(),
        2usize,
        1usize,
        &layout,
        &input,
        &mut out
    );
    file.expect(&name, &out, |index| {
        sum::<T>(x[index..].iter().copied().step_by(COLUMNS), ROWS)
    });

    let (name, mut out) = (format!("softmax_{}", T::NAME), file.zeros::<T>(x.len()));
    launch!(
        file,
        name,
        grid((ROWS, 1), (1, 32)),
        &input,
        &mut out,
        COLUMNS as i32
    );
    file.expect(&name, &out, |index| {
        let share = x[index].exp() / row(index / COLUMNS).map(f64::exp).sum::<f64>();
        (share, share * (8.0 * T::ROUNDING + 16.0 * f32::ROUNDING))
    });

    // A warp for each row, and two rows in a block. And then 32 warps for each row.
    let (scale, scales) = file.numbers::<T>(COLUMNS, 0.5, 2.0);
    let (shift, shifts) = file.numbers::<T>(COLUMNS, -1.0, 1.0);
    for config in [grid((ROWS / 2, 1), (32, 2)), grid((ROWS, 1), (1024, 1))] {
        let (columns, threads) = (COLUMNS as i32, config.block_dim.0 as i32);
        let mean = |index: usize, power| {
            row(index / COLUMNS).map(|x| x.powi(power)).sum::<f64>() / COLUMNS as f64
        };

        let name = format!("rmsnorm_{}", T::NAME);
        launch!(
            file, name, config, &input, &mut out, &scales, columns, threads, 0.25f32
        );
        file.expect(&name, &out, |index| {
            let scaled = x[index] * scale[index % COLUMNS] / (mean(index, 2) + 0.25).sqrt();
            wide_sum::<T>([scaled].into_iter(), 16)
        });

        let name = format!("layernorm_{}", T::NAME);
        launch!(
            file, name, config, &input, &mut out, &scales, &shifts, columns, threads, 0.25f32
        );
        file.expect(&name, &out, |index| {
            let factor =
                scale[index % COLUMNS] / (mean(index, 2) - mean(index, 1).powi(2) + 0.25).sqrt();
            let terms = [
                x[index] * factor,
                -mean(index, 1) * factor,
                shift[index % COLUMNS],
            ];
            wide_sum::<T>(terms.into_iter(), 32)
        });
    }
}
