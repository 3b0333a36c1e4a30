//! Launches of any shape, and arguments of every kind.

use hip::matrix::{Matrix, MatrixLayout, MatrixViewMut};
use hip::{Error, LaunchConfig, LaunchProblem};
use test_kernels::Particle;

use crate::setup::{Shape, config, open};

/// Smaller and larger than the data, in every dimension, with whole and partial waves.
const LAUNCHES: [(Shape, Shape); 8] = [
    ((1, 1, 1), (1, 1, 1)),
    ((2, 1, 1), (7, 1, 1)),
    ((3, 1, 1), (100, 1, 1)),
    ((1, 1, 1), (1024, 1, 1)),
    ((2, 3, 1), (5, 3, 1)),
    ((2, 2, 3), (3, 2, 4)),
    ((1, 5, 1), (1, 70, 1)),
    ((1, 1, 2), (33, 1, 2)),
];

#[test]
fn every_element_has_one_owner_in_a_launch_of_any_shape() {
    let (kernels, stream) = open();
    for ((grid, block), len) in LAUNCHES
        .into_iter()
        .flat_map(|it| [(it, 0), (it, 1), (it, 75)])
    {
        // The two outputs are neighbours in one buffer, with an element to spare on each side.
        let mut all = stream.alloc_zeros::<u32>(2 * len + 2).unwrap();
        let mut owners = stream.alloc_zeros::<u32>(len).unwrap();
        let mut inner = all.slice_mut(1..2 * len + 1);
        let (y, blocks) = inner.split_at_mut(len);
        (kernels.visit(&stream, config(grid, block), y, blocks, &mut owners)).unwrap();

        let expected = [vec![0], vec![111; len], vec![1; len], vec![0]].concat();
        assert_eq!(
            stream.clone_dtoh(&all).unwrap(),
            expected,
            "{grid:?} {block:?}"
        );
        assert_eq!(stream.clone_dtoh(&owners).unwrap(), vec![1111; len]);
    }
}

#[test]
fn every_element_of_a_matrix_has_one_owner_in_any_layout() {
    let (kernels, stream) = open();
    let layouts = [
        MatrixLayout::row_major(5, 9),
        MatrixLayout::column_major(11, 4).with_leading_dimension(13),
        MatrixLayout::row_major(usize::MAX, 0).with_leading_dimension(1),
        MatrixLayout::column_major(0, usize::MAX).with_leading_dimension(1),
    ];
    for ((grid, block), layout) in LAUNCHES
        .into_iter()
        .flat_map(|it| layouts.map(|layout| (it, layout)))
    {
        let ([rows, cols], [down, right]) = (layout.shape(), layout.strides());
        let mut all = stream.alloc_zeros::<u32>(60).unwrap();
        let mut owners = stream.alloc_zeros::<u32>(rows * cols).unwrap();
        let y = MatrixViewMut::new(&mut all, layout).unwrap();
        (kernels.visit_matrix(&stream, config(grid, block), y, &mut owners)).unwrap();

        let mut expected = [0; 60];
        (0..rows * cols).for_each(|i| expected[i / cols * down + i % cols * right] = 111);
        assert_eq!(
            stream.clone_dtoh(&all).unwrap(),
            expected,
            "{grid:?} {block:?} {layout:?}"
        );
        assert_eq!(stream.clone_dtoh(&owners).unwrap(), vec![111; rows * cols]);
    }
}

#[test]
fn a_thread_knows_where_it_is() {
    let (kernels, stream) = open();
    let wave = stream.context().properties().warp_size();
    let (width, height, depth) = (2 * 5, 3 * 4, 2 * 7);
    let mut seen = stream
        .alloc_zeros::<u32>(14 * (width * height * depth) as usize)
        .unwrap();
    (kernels.positions(&stream, config((2, 3, 2), (5, 4, 7)), &mut seen)).unwrap();
    for (index, seen) in (0..).zip(stream.clone_dtoh(&seen).unwrap().chunks(14)) {
        let (x, y, z) = (
            index % width,
            index / width % height,
            index / width / height,
        );
        let rank = (z % 7 * 4 + y % 4) * 5 + x % 5;
        let expected = [
            x % 5,
            y % 4,
            z % 7,
            x / 5,
            y / 4,
            z / 7,
            5,
            4,
            7,
            2,
            3,
            2,
            rank,
            rank % wave,
        ];
        assert_eq!(seen, expected);
    }
}

#[test]
fn values_and_structs_arrive_whole() {
    let (kernels, stream) = open();
    let particle = |mass, tag| Particle {
        position: [1.5, -2.5, 1e300],
        mass,
        tag,
    };
    let x = stream
        .clone_htod(&[particle(10.0, [9, 8, 0, 0]); 5])
        .unwrap();
    let mut y = stream.alloc_zeros::<Particle>(5).unwrap();
    let (row, given) = (LaunchConfig::new(1, 4), particle(0.0, [9, 8, 7, 6]));
    (kernels.load_(&stream, row, 200, given, [1, 2, 3], -3, 0.5, &x, &mut y)).unwrap();
    let expected = [1, 1, 1, 0, 0].map(|is_equal| particle(7.0, [1, 3, 200, is_equal]));
    assert_eq!(stream.clone_dtoh(&y).unwrap(), expected);
}

#[test]
fn a_launch_that_cannot_be_right_is_refused() {
    let (kernels, stream) = open();
    let problem = |result| match result {
        Err(Error::Launch { problem, .. }) => problem,
        other => panic!("{other:?}"),
    };
    // Its threads would be numbered modulo 2³², and two would own one element.
    let wraps = LaunchConfig::new((1 << 22) + 1, 1024);
    let mut y = stream.alloc_zeros::<u32>(8).unwrap();
    let refusal = problem(kernels.positions(&stream, wraps, &mut y));
    assert!(matches!(refusal, LaunchProblem::GridDimension { .. }));
    for block in [(0, 1, 1), (1025, 1, 1), (u32::MAX, u32::MAX, u32::MAX)] {
        let refusal = problem(kernels.soil(&stream, config((1, 1, 1), block)));
        assert!(matches!(refusal, LaunchProblem::BlockSize { .. }));
    }

    let examples = rocm_rust_examples::Kernels::load(stream.context()).unwrap();
    let mut sums = stream.alloc_zeros::<f32>(2).unwrap();
    let (x, sums) = sums.split_at_mut(1);
    let refusal = problem(examples.sum(&stream, config((1, 1, 1), (128, 2, 1)), &x, sums));
    assert_eq!(
        refusal.to_string(),
        "it was compiled for blocks of (256, 1, 1)"
    );

    for count in [0, 2] {
        let mut batch =
            Matrix::zeros(&stream, MatrixLayout::row_major(2, 2).batched(count)).unwrap();
        let error = kernels.visit_matrix(&stream, LaunchConfig::new(1, 1), &mut batch, &mut y);
        assert!(
            error
                .unwrap_err()
                .to_string()
                .ends_with(&format!("a batch of {count}"))
        );
    }
}

#[test]
fn launches_are_ordered_between_streams_and_replayed_by_graphs() {
    let (_, stream) = open();
    let kernels = rocm_rust_examples::Kernels::load(stream.context()).unwrap();
    let other = stream.context().new_stream().unwrap();
    let mut x = stream.clone_htod(&[1.0_f32; 300]).unwrap();
    let (mut y, mut sum) = (
        stream.alloc_zeros(300).unwrap(),
        stream.alloc_zeros(1).unwrap(),
    );
    let graph = stream
        .capture(|| {
            kernels.saxpy(&stream, LaunchConfig::new(2, 64), 2.0, &x, &mut y)?;
            kernels.sum(&other, LaunchConfig::new(1, 256), &y, &mut sum)
        })
        .unwrap();
    drop(kernels);
    graph.launch().unwrap();
    other.fill(&mut x, 3.0).unwrap();
    graph.launch().unwrap();
    assert_eq!(other.clone_dtoh(&sum).unwrap(), [300.0 * 8.0]);
}

#[test]
fn an_unsafe_kernel_has_raw_memory_and_may_recurse() {
    let (kernels, stream) = open();
    let mut y = stream.clone_htod(&Vec::from_iter(0..64_u32)).unwrap();
    // SAFETY: it is one row of 64 threads.
    unsafe { kernels.reverse_raw(&stream, LaunchConfig::new(1, 64), &mut y) }.unwrap();
    let expected = (0..64).rev().map(|i| [0, 1, 1, 2, 3, 5, 8][i % 7]);
    assert_eq!(stream.clone_dtoh(&y).unwrap(), Vec::from_iter(expected));
}

#[test]
fn a_kernel_named_as_the_symbol_of_another_is_told_from_it() {
    let (kernels, stream) = open();
    let (mut y, one) = (
        stream.alloc_zeros::<u32>(1).unwrap(),
        LaunchConfig::new(1, 1),
    );
    kernels.twin(&stream, one, &mut y).unwrap();
    kernels.kernel_twin(&stream, one, &mut y).unwrap();
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [11]);
}

#[test]
fn the_host_cannot_overwrite_what_the_panic_handler_trusts() {
    let (kernels, stream) = open();
    for name in ["rocm.panic.link", "rocm.panic.formatters"] {
        let error = kernels.module().get_global(name, &stream).unwrap_err();
        assert!(error.to_string().contains("panic handler's own"), "{error}");
    }
}
