//! Kernels that work on each element alone. Their first operand is a transposed matrix.

use half::{bf16, f16};

use super::element::{E4M3, Element};
use super::{File, for_elements, launch};

const ROWS: usize = 13;
const COLUMNS: usize = 29;
const LEN: usize = ROWS * COLUMNS;

/// The dimensions, the strides of a transposed matrix, and those of two that are contiguous.
const LAYOUT: [usize; 8] = [ROWS, COLUMNS, 1, ROWS, COLUMNS, 1, COLUMNS, 1];

fn transposed(index: usize) -> usize {
    index % COLUMNS * ROWS + index / COLUMNS
}

pub(super) fn affine<T: Element>(file: &File) {
    let name = format!("affine_{}", T::NAME);
    let (x, input) = file.numbers::<T>(LEN, -8.0, 8.0);
    let (layout, mut out) = (file.upload(&LAYOUT), file.zeros::<T>(LEN));
    let (scale, shift) = (T::nearest(1.75), T::nearest(-0.375));
    launch!(
        file,
        name,
        for_elements(LEN),
        LEN,
        2usize,
        &layout,
        &input,
        &mut out,
        &scale,
        &shift
    );
    file.expect(&name, &out, |index| {
        let product = 1.75 * x[transposed(index)];
        (product - 0.375, 2.0 * T::ROUNDING * (product.abs() + 0.375))
    });
}

pub(super) fn binary<T: Element>(file: &File) {
    type Operation = fn(f64, f64) -> f64;
    let operations: [(_, Operation); 6] = [
        ("badd", |a, b| a + b),
        ("bsub", |a, b| a - b),
        ("bmul", |a, b| a * b),
        ("bdiv", |a, b| a / b),
        ("bmaximum", f64::max),
        ("bminimum", f64::min),
    ];
    let (a, left) = file.numbers::<T>(LEN, -20.0, 20.0);
    let (b, right) = file.numbers::<T>(LEN, 0.1, 20.0);
    let layout = file.upload(&LAYOUT);
    for (name, operation) in operations {
        let (name, mut out) = (format!("{name}_{}", T::NAME), file.zeros::<T>(LEN));
        launch!(
            file,
            name,
            for_elements(LEN),
            LEN,
            2usize,
            &layout,
            &left,
            &right,
            &mut out
        );
        file.expect_exact(&name, &out, |index| {
            operation(a[transposed(index)], b[index])
        });
    }
    let (name, mut out) = (format!("le_{}", T::NAME), file.zeros::<u8>(LEN));
    launch!(
        file,
        name,
        for_elements(LEN),
        LEN,
        2usize,
        &layout,
        &left,
        &right,
        &mut out
    );
    file.expect_exact(&name, &out, |index| {
        (a[transposed(index)] <= b[index]).into()
    });
}

pub(super) fn casts(file: &File) {
    fn cast<From: Element, To: Element>(file: &File, low: f64, high: f64) {
        let name = format!("cast_{}_{}", From::NAME, To::NAME);
        let (x, input) = file.numbers::<From>(LEN, low, high);
        // Contiguous, which some of them load as `float4`.
        let (layout, mut out) = (file.upload(&[LEN, 1]), file.zeros::<To>(LEN));
        launch!(
            file,
            name,
            for_elements(LEN),
            LEN,
            1usize,
            &layout,
            &input,
            &mut out
        );
        file.expect_exact(&name, &out, |index| x[index]);
    }
    cast::<f32, f16>(file, -6e4, 6e4);
    cast::<f16, f32>(file, -1e-4, 1e-4);
    cast::<f64, f16>(file, -1e-4, 1e-4);
    cast::<f16, f64>(file, -9.0, 9.0);
    cast::<f32, bf16>(file, -1e30, 1e30);
    cast::<bf16, f32>(file, -9.0, 9.0);
    cast::<f64, bf16>(file, -9.0, 9.0);
    cast::<bf16, f16>(file, -1e-4, 1e-4);
    cast::<u32, bf16>(file, 0.0, 4e9);
    cast::<bf16, u32>(file, 0.0, 900.0);
    cast::<u8, f16>(file, 0.0, 255.0);
    cast::<f32, E4M3>(file, -500.0, 500.0);
    cast::<f16, E4M3>(file, -0.1, 0.1);
    cast::<E4M3, f32>(file, -448.0, 448.0);
    cast::<E4M3, bf16>(file, -0.1, 0.1);
}

pub(super) fn fill<T: Element>(file: &File) {
    let (name, mut out) = (format!("fill_{}", T::NAME), file.zeros::<T>(LEN));
    let value = T::nearest(-2.7);
    launch!(file, name, for_elements(LEN), &mut out, &value, LEN);
    file.expect_exact(&name, &out, |_| -2.7);

    let (name, mut out) = (format!("copy2d_{}", T::NAME), file.zeros::<T>(ROWS * 5));
    let (x, input) = file.numbers::<T>(LEN, -1.0, 1.0);
    launch!(
        file,
        name,
        for_elements(LEN),
        &input,
        &mut out,
        ROWS as u32,
        5u32,
        COLUMNS as u32,
        5u32
    );
    file.expect_exact(&name, &out, |index| x[index / 5 * COLUMNS + index % 5]);
}

pub(super) fn ternary<T: Element>(file: &File) {
    let name = format!("where_u8_{}", T::NAME);
    let (choice, choices) = file.numbers::<u8>(LEN, 0.0, 2.0);
    let (a, first) = file.numbers::<T>(LEN, 1.0, 2.0);
    let (b, second) = file.numbers::<T>(LEN, -2.0, -1.0);
    let (layout, mut out) = (file.upload(&LAYOUT), file.zeros::<T>(LEN));
    launch!(
        file,
        name,
        for_elements(LEN),
        LEN,
        2usize,
        &layout,
        &choices,
        &first,
        &second,
        &mut out
    );
    file.expect_exact(&name, &out, |index| {
        if choice[transposed(index)] != 0.0 {
            a[index]
        } else {
            b[index]
        }
    });
}

pub(super) fn unary<T: Element>(file: &File) {
    type Function = fn(f64) -> f64;
    let functions: [(_, f64, Function); 8] = [
        ("uexp", -6.0, f64::exp),
        ("ulog", 0.01, f64::ln),
        ("usin", -6.0, f64::sin),
        ("utanh", -6.0, f64::tanh),
        ("usqrt", 0.0, f64::sqrt),
        ("uround", -6.0, f64::round),
        ("urelu", -6.0, |x| x.max(0.0)),
        ("usilu", -6.0, |x| x / (1.0 + (-x).exp())),
    ];
    let layout = file.upload(&LAYOUT);
    for (name, low, function) in functions {
        let (name, mut out) = (format!("{name}_{}", T::NAME), file.zeros::<T>(LEN));
        let (x, input) = file.numbers::<T>(LEN, low, 6.0);
        launch!(
            file,
            name,
            for_elements(LEN),
            LEN,
            2usize,
            &layout,
            &input,
            &mut out
        );
        file.expect(&name, &out, |index| {
            let result = function(x[transposed(index)]);
            (result, 4.0 * T::ROUNDING * result.abs())
        });
    }
}
