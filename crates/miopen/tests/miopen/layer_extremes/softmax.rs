use miopen::Softmax;

use super::*;
use crate::support::shape;

/// Along axis 1, both plain and as logarithms.
fn softmax<T: Float>(bench: &Bench, dims: [usize; 3], sets: &[Data]) {
    let (miopen, whole) = (&bench.gpu.miopen, shape(&dims));
    let rows = Groups::new(whole, shape(&[dims[0], 1, dims[2]]));
    for &data in sets {
        let x = bench.input::<T>(whole, data);
        let largest =
            |row: &Vec<usize>| row.iter().map(|&at| x.values[at]).fold(f64::MIN, f64::max);
        let largest = Vec::from_iter(rows.members.iter().map(largest));
        let below = |at: usize| x.values[at] - largest[rows.of[at]];
        let totals = rows.sum(|at| below(at).exp());
        let log = |at: usize| below(at) - totals[rows.of[at]].ln();

        let [mut y, mut logs] = [(); 2].map(|()| bench.output(whole));
        miopen
            .softmax(Softmax::along(1), x.view(), y.view_mut())
            .unwrap();
        bench.check(data, &y, |at| {
            let y = log(at).exp();
            Expected::from_terms(y, y * (1.0 - below(at).max(-1e3) / 16.0))
        });
        miopen
            .softmax(Softmax::log_along(1), x.view(), logs.view_mut())
            .unwrap();
        bench.check((data, "log"), &logs, |at| {
            Expected::from_terms(log(at), 1.0 - log(at))
        });
    }
}

fn softmax_backward<T: Float>(bench: &Bench, dims: [usize; 3], sets: &[Data]) {
    let (miopen, whole) = (&bench.gpu.miopen, shape(&dims));
    let rows = Groups::new(whole, shape(&[dims[0], 1, dims[2]]));
    let x = bench.input::<T>(whole, Data::ORDINARY).values;
    let totals = rows.sum(|at| x[at].exp());
    let shares = (0..x.len()).map(|at| x[at].exp() / totals[rows.of[at]]);
    let y = bench.upload::<T>(whole, shares.clone());
    let logs = bench.upload::<T>(whole, shares.map(f64::ln));
    for &data in sets {
        let dy = bench.input::<T>(whole, data);
        let [mut dx, mut from_logs] = [(); 2].map(|()| bench.output(whole));
        miopen
            .softmax_backward(Softmax::along(1), y.view(), dy.view(), dx.view_mut())
            .unwrap();
        miopen
            .softmax_backward(
                Softmax::log_along(1),
                logs.view(),
                dy.view(),
                from_logs.view_mut(),
            )
            .unwrap();

        let (y, logs, dy) = (&y.values, &logs.values, &dy.values);
        let sums = rows.sum(|at| y[at] * dy[at]);
        let sizes = rows.sum(|at| y[at] * dy[at].abs() + T::MIN_POSITIVE * T::EPSILON / SLACK);
        bench.check((data, "dx"), &dx, |at| {
            let row = rows.of[at];
            Expected::from_terms(
                y[at] * (dy[at] - sums[row]),
                y[at] * (dy[at].abs() + sizes[row]),
            )
        });
        let sums = rows.sum(|at| dy[at]);
        bench.check((data, "dx of log"), &from_logs, |at| {
            let share = logs[at].exp() * sums[rows.of[at]];
            Expected::from_terms(dy[at] - share, dy[at].abs() + share.abs())
        });
    }
}

#[test]
fn short_rows_and_columns() {
    Bench::run(|bench| {
        for dims in [[5, 300, 1], [2, 7, 3]] {
            each_type!(softmax(bench, dims, &Data::all()));
            each_type!(softmax_backward(bench, dims, &Data::HARD));
        }
    });
}

#[test]
fn a_long_axis() {
    Bench::run(|bench| {
        each_type!(softmax(bench, [1, LONG, 1], &Data::FOR_LONG));
        each_type!(softmax_backward(
            bench,
            [1, LONG, 1],
            &[Data::Constant(0.3)]
        ));
    });
}

#[test]
fn more_rows_than_24_bits_can_number() {
    let (gpu, rows) = (Gpu::new(), shape(&[(1 << 23) + 1, 1]));
    let [x, mut y] = [(); 2].map(|()| gpu.stream.alloc_zeros::<f32>(rows.span()).unwrap());
    let (x, output) = (rows.view(&x).unwrap(), rows.view_mut(&mut y).unwrap());
    gpu.miopen.softmax(Softmax::along(1), x, output).unwrap();
    assert!(gpu.stream.clone_dtoh(&y).unwrap().iter().all(|&y| y == 1.0));
}
