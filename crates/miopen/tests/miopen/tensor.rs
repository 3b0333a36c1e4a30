use half::{bf16, f16};
use miopen::{BinaryOp, Reduction, Shape};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::host::{Host, max, mean};
use crate::support::*;

/// A shape whose axes lie in `order`, each with up to `gap` elements unused after it.
fn arranged(gpu: &Gpu, dims: &[usize], order: &[usize], gap: usize) -> Shape {
    let (mut strides, mut stride) = (vec![0; dims.len()], 1);
    for &axis in order {
        strides[axis] = stride + gpu.rng().random_range(0..=gap);
        stride = strides[axis] * dims[axis];
    }
    Shape::strided(dims, &strides).unwrap()
}

fn shuffled(gpu: &Gpu, rank: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..rank);
    order.shuffle(&mut *gpu.rng());
    order
}

#[test]
fn shapes_that_miopen_could_not_index_are_refused() {
    assert_refused(Shape::new(&[]), "1 to 5 dimensions");
    assert_refused(Shape::new(&[1; 6]), "1 to 5 dimensions");
    assert_refused(Shape::new(&[2, 0]), "none of them 0");
    assert_refused(Shape::new(&[usize::MAX, usize::MAX]), "2^30");
    assert_refused(Shape::new(&[1 << 15, 1 << 15, 2]), "2^30");
    assert_refused(Shape::strided(&[2, 2], &[usize::MAX, 1]), "2^30");
    assert_refused(Shape::strided(&[2, 2], &[0, 1]), "overlap");
    assert_refused(Shape::strided(&[2, 2], &[1]), "2 strides");
    assert_refused(shape(&[2, 3]).permuted(&[1, 1]), "not an order");
    assert_eq!(Shape::strided(&[1, 2], &[usize::MAX, 1]).unwrap().span(), 2);
}

#[test]
fn a_layout_survives_dimensions_of_one() {
    for dims in [[2, 1, 3, 4], [2, 3, 1, 1], [1, 3, 4, 5]] {
        for layout in [FIRST, LAST] {
            assert_eq!(laid_out(&dims, layout).layout(), Some(layout));
        }
    }
}

fn set_and_copy<T: Number>(gpu: &Gpu, from: Shape, to: Shape) {
    let (x, mut y) = (gpu.random::<T>(from), gpu.output::<T>(to));
    gpu.miopen.fill(y.view_mut(), 0.375).unwrap();
    y.assert_within(0.0, &x.host.map(|_| 0.375), "set");
    gpu.miopen
        .transform((1.0, x.view()), (0.0, y.view_mut()))
        .unwrap();
    y.assert_within(0.0, &x.host, ("copy", from));
}

fn scale_and_blend<T: Number>(gpu: &Gpu, from: Shape, to: Shape) {
    let (x, mut y) = (gpu.random::<T>(from), gpu.random::<T>(to));
    gpu.miopen.scale(y.view_mut(), -0.7).unwrap();
    y.assert_is(&y.host.map(|y| -0.7 * y), "scale");
    gpu.miopen
        .transform((1.003, x.view()), (2.0, y.view_mut()))
        .unwrap();
    y.assert_is(
        &x.host.zip(&y.host, |x, y| 1.003 * x - 1.4 * y),
        ("blend", from),
    );
}

#[test]
fn set_scale_and_transform_serve_each_type() {
    let gpu = Gpu::new();
    let [from, to] = [FIRST, LAST].map(|layout| laid_out(&[2, 3, 2, 2], layout));
    set_and_copy::<f32>(&gpu, from, to);
    set_and_copy::<f16>(&gpu, from, to);
    set_and_copy::<bf16>(&gpu, from, to);
    scale_and_blend::<f32>(&gpu, from, to);
    scale_and_blend::<f16>(&gpu, from, to);
}

#[test]
fn set_and_transform_follow_any_strides() {
    let gpu = Gpu::new();
    // 7 / 2 rounds to the length of a row, which MIOpen takes for no gap between rows.
    let misread = Shape::strided(&[3, 3], &[7, 2]).unwrap();
    set_and_copy::<f32>(&gpu, misread, misread);
    set_and_copy::<f32>(&gpu, shape(&[3, 3]), misread);
    for round in 0..40 {
        // Lengths of 3 and 4 share their kernels.
        let dims = Vec::from_iter((0..round % 5 + 1).map(|_| gpu.rng().random_range(3..=4)));
        let [from, to] = [(); 2].map(|()| arranged(&gpu, &dims, &shuffled(&gpu, dims.len()), 2));
        set_and_copy::<f32>(&gpu, from, to);
        scale_and_blend::<f16>(&gpu, from, to);
    }
}

fn combine<T: Number>(gpu: &Gpu, op: BinaryOp, whole: Shape, part: Shape) {
    let (mut a, b, mut c) = (
        gpu.random::<T>(whole),
        gpu.random::<T>(part),
        gpu.random::<T>(whole),
    );
    let joined = a.host.zip(&b.host, |a, b| match op {
        BinaryOp::Add => 2.0 * a + -0.5 * b,
        BinaryOp::Mul => 2.0 * a * (-0.5 * b),
        BinaryOp::Min => (2.0 * a).min(-0.5 * b),
        _ => (2.0 * a).max(-0.5 * b),
    });
    gpu.miopen
        .combine(op, (2.0, a.view()), (-0.5, b.view()), (0.25, c.view_mut()))
        .unwrap();
    c.assert_is(
        &joined.zip(&c.host, |joined, c| joined + 0.25 * c),
        (op, part),
    );
    gpu.miopen
        .combine_in_place(op, (2.0, a.view_mut()), (-0.5, b.view()))
        .unwrap();
    a.assert_is(&joined, (op, part, "in place"));
}

#[test]
fn each_element_wise_operation_matches() {
    let gpu = Gpu::new();
    for op in [BinaryOp::Add, BinaryOp::Mul, BinaryOp::Min, BinaryOp::Max] {
        combine::<f32>(&gpu, op, shape(&[3, 4]), shape(&[3, 4]));
    }
    combine::<f16>(&gpu, BinaryOp::Add, shape(&[3, 4]), shape(&[1, 4]));
}

#[test]
fn every_pattern_of_broadcasting_matches() {
    let gpu = Gpu::new();
    for dims in [&[3, 2, 5, 2, 3][..], &[3, 300, 2], &[1]] {
        for pattern in 0..1 << dims.len() {
            let kept = |(axis, &len): (usize, _)| if pattern >> axis & 1 == 1 { len } else { 1 };
            let part = Vec::from_iter(dims.iter().enumerate().map(kept));
            for order in [Vec::from_iter(0..dims.len()), shuffled(&gpu, dims.len())] {
                let [whole, part] = [dims, &part].map(|dims| arranged(&gpu, dims, &order, 0));
                combine::<f32>(&gpu, BinaryOp::Add, whole, part);
            }
        }
    }
}

fn fold(reduction: Reduction, values: &[f64]) -> f64 {
    let each = values.iter();
    match reduction {
        Reduction::Sum => each.sum(),
        Reduction::Product => each.product(),
        Reduction::Min => each.copied().fold(f64::INFINITY, f64::min),
        Reduction::Max => max(values),
        Reduction::AbsMax => each.fold(0.0, |most, x| x.abs().max(most)),
        Reduction::Mean => mean(values),
        Reduction::Norm1 => each.map(|x| x.abs()).sum(),
        _ => each.map(|x| x * x).sum::<f64>().sqrt(),
    }
}

fn reduce<T: Number>(gpu: &Gpu, reduction: Reduction, from: Shape, to: &[usize]) {
    let (x, mut y) = (gpu.random::<T>(from), gpu.output::<T>(shape(to)));
    gpu.miopen
        .reduce(reduction, x.view(), y.view_mut())
        .unwrap();
    y.assert_is(
        &x.host.fold(to, |values| fold(reduction, values)),
        reduction,
    );
}

#[test]
fn each_reduction_matches() {
    use Reduction::*;
    let gpu = Gpu::new();
    for reduction in [Sum, Product, Min, AbsMax, Mean, Norm1, Norm2] {
        reduce::<f32>(&gpu, reduction, shape(&[5, 3]), &[5, 1]);
    }
    reduce::<f32>(
        &gpu,
        Sum,
        Shape::strided(&[3, 5], &[17, 2]).unwrap(),
        &[1, 5],
    );
    reduce::<f16>(&gpu, Sum, shape(&[5, 3]), &[5, 1]);
}

#[test]
fn a_reduction_in_two_stages_matches() {
    reduce::<f32>(&Gpu::new(), Reduction::Sum, shape(&[20_000]), &[1]);
}

#[test]
fn a_maximum_comes_with_its_index() {
    let gpu = Gpu::new();
    let (x, mut y) = (
        gpu.random::<f32>(shape(&[5, 3])),
        gpu.output(shape(&[5, 1])),
    );
    let mut found = gpu.stream.alloc_zeros(5).unwrap();
    gpu.miopen
        .reduce_with_indices(Reduction::Max, x.view(), y.view_mut(), &mut found)
        .unwrap();
    y.assert_is(&x.host.fold(&[5, 1], max), "max");
    let found = gpu.stream.clone_dtoh(&found).unwrap();
    y.assert_is(
        &Host::from_fn(&[5, 1], |row| x.host.at(&[row[0], found[row[0]] as usize])),
        "index",
    );
}
