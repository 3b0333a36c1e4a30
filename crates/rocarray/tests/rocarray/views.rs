//! Strides, broadcasting and transposes, against a list of each view's offsets.

use hip::matrix::{Matrix, MatrixLayout, VectorView, VectorViewMut};
use rocarray::{ArrayView, ArrayViewMut, Error, MAX_RANK, RocArray, mapped};

use crate::support::*;

/// An array of numbers, with its elements listed in row-major order.
#[derive(Clone)]
pub(crate) struct Model {
    pub(crate) shape: Vec<usize>,
    pub(crate) values: Vec<usize>,
}

impl Model {
    /// The array of `shape` that has at each place the element at `source(place)`.
    pub(crate) fn rearranged(&self, shape: Vec<usize>, source: impl Fn(&mut Vec<usize>)) -> Self {
        let element = |mut index: usize| {
            let mut place = vec![0; shape.len()];
            for (at, len) in place.iter_mut().zip(&shape).rev() {
                (*at, index) = (index % len, index / len);
            }
            source(&mut place);
            self.values[place
                .iter()
                .zip(&self.shape)
                .fold(0, |index, (at, len)| index * len + at)]
        };
        let values = (0..shape.iter().product()).map(element).collect();
        Self { shape, values }
    }

    pub(crate) fn permuted(&self, order: &[usize]) -> Self {
        self.rearranged(
            order.iter().map(|&axis| self.shape[axis]).collect(),
            |place| {
                let given = place.clone();
                order
                    .iter()
                    .zip(given)
                    .for_each(|(&axis, at)| place[axis] = at);
            },
        )
    }
}

/// Changes a view and its model in the same random ways.
macro_rules! scramble {
    ($view:ident, $model:ident, $random:expr) => {
        for _ in 0..4 {
            let (mut shape, axis) = (
                $model.shape.clone(),
                $random.random_range(0..$model.shape.len()),
            );
            let len = shape[axis];
            ($view, $model) = match $random.random_range(0..4) {
                0 => {
                    let start = $random.random_range(0..=len / 2);
                    shape[axis] = $random.random_range((len - start) / 2..=len - start);
                    (
                        $view.slice(axis, start..start + shape[axis])?,
                        $model.rearranged(shape, |it| it[axis] += start),
                    )
                }
                1 => {
                    shape[axis] = len.div_ceil(3);
                    (
                        $view.step_by(axis, 3)?,
                        $model.rearranged(shape, |it| it[axis] *= 3),
                    )
                }
                2 => (
                    $view.reversed(axis)?,
                    $model.rearranged(shape, |it| it[axis] = len - 1 - it[axis]),
                ),
                _ => {
                    let mut order = Vec::from_iter(0..shape.len());
                    order.shuffle(&mut $random);
                    ($view.permuted(&order)?, $model.permuted(&order))
                }
            };
        }
    };
}

fn numbered(random: &mut StdRng, rank: usize) -> Model {
    let shape =
        Vec::from_iter((0..rank).map(|_| random.random_range(1..[0, 9000, 130, 28, 12][rank])));
    let values = (0..shape.iter().product()).collect();
    Model { shape, values }
}

#[test]
fn any_view_is_read_in_row_major_order() -> Outcome {
    let (gpu, mut random) = (gpu(), random(5));
    for turn in 0..120 {
        let mut model = numbered(&mut random, 1 + turn % 4);
        let numbers = gpu.up(&model.values);
        let mut view = ArrayView::new(&numbers, &model.shape)?;
        scramble!(view, model, random);
        assert_eq!(view.shape(), model.shape);
        assert_same(&gpu.down(&gpu.collect(view)?), &model.values, view);
    }
    Ok(())
}

#[test]
fn any_view_is_written_and_nothing_else() -> Outcome {
    let (gpu, mut random) = (other_gpu(), random(6));
    for turn in 0..60 {
        let mut model = numbered(&mut random, 1 + turn % 2);
        let (mut expected, mut numbers) = (model.values.clone(), gpu.up(&model.values));
        let mut view = ArrayViewMut::new(&mut numbers, &model.shape)?;
        scramble!(view, model, random);
        gpu.update((view, 0usize..), |x, index| x << 20 | index)?;
        for (index, &offset) in model.values.iter().enumerate() {
            expected[offset] = offset << 20 | index;
        }
        assert_same(&gpu.down(&numbers), &expected, &model.shape);
    }
    Ok(())
}

#[test]
fn operands_are_broadcast_as_in_numpy() -> Outcome {
    let gpu = gpu();
    let (column, table, one) = (gpu.up(&[100, 200]), gpu.collect(0..1500)?, gpu.up(&[-1]));
    let column = ArrayView::new(&column, [2])?
        .insert_axis(1)?
        .insert_axis(1)?;
    let operands = (column, ArrayView::new(&table, [3, 500])?, 0..500, &one);
    let found = gpu.map(operands, |a, b, c, d| (a * b + c) * d)?;
    let expected = [100, 200].map(|a| Vec::from_iter((0..1500).map(|b| -(a * b + b % 500))));
    assert_same(&gpu.down(&found), &expected.concat(), "a broadcast");

    assert!(gpu.map((&one, 0..0), |a, b| a + b)?.is_empty());
    let scalar = ArrayView::new(&one, [])?;
    assert_eq!(gpu.down(&gpu.collect(scalar)?), [-1]);
    assert_eq!(
        gpu.down(&gpu.collect(scalar.broadcast_to([2, 2])?)?),
        [-1; 4]
    );
    Ok(())
}

#[test]
fn vectors_and_matrices_are_arrays() -> Outcome {
    let gpu = gpu();
    let mut numbers = gpu.collect(0..7usize)?;
    assert_eq!(
        gpu.down(&gpu.collect(VectorView::new(&numbers, 3, -2)?)?),
        [4, 2, 0]
    );
    gpu.copy(20..23usize, VectorViewMut::new(&mut numbers, 3, -3)?)?;
    assert_eq!(gpu.down(&numbers), [22, 1, 2, 21, 4, 5, 20]);

    let layout = MatrixLayout::column_major(2, 2)
        .with_leading_dimension(3)
        .batched(2);
    let matrices = Matrix::from_buffer(gpu.collect(0..12usize)?, layout)?;
    assert_eq!(
        gpu.down(&gpu.collect(&matrices)?),
        [0, 3, 1, 4, 6, 9, 7, 10]
    );
    Ok(())
}

#[test]
fn offsets_pass_32_bits() -> Outcome {
    const STEP: usize = (1 << 31) + 1;
    let gpu = gpu();
    // SAFETY: only the three elements that are written are read.
    let mut bytes = unsafe { gpu.stream().alloc::<u8>(2 * STEP + 1) }?;
    gpu.copy(
        1..4u8,
        ArrayViewMut::strided(&mut bytes, [3], [-(STEP as isize)])?,
    )?;
    assert_eq!(
        [0, 1, 2].map(|step| gpu.down(&bytes.slice(step * STEP..=step * STEP))[0]),
        [3, 2, 1]
    );
    Ok(())
}

#[test]
fn a_view_that_would_leave_its_buffer_or_overlap_is_refused() -> Outcome {
    let gpu = gpu();
    let mut six = gpu.up(&[0u8; 6]);
    assert!(matches!(
        ArrayView::new(&six, [2, 2]),
        Err(Error::Shape { .. })
    ));
    assert!(ArrayView::new(&six, [usize::MAX, usize::MAX, 0]).is_err());
    assert!(ArrayView::new(six.slice(..1), [1; MAX_RANK + 1]).is_err());
    assert!(ArrayView::strided(&six, [2, 3], [-4, 1]).is_err());
    assert!(ArrayView::strided(&six, [3], [isize::MIN]).is_err());
    assert!(ArrayView::strided(&six, [2, 3], [1]).is_err());
    assert!(ArrayView::strided(&six, [2, 3], [2, 1]).is_ok());
    assert!(ArrayViewMut::strided(&mut six, [2, 3], [2, 1]).is_err());

    let view = ArrayView::new(&six, [2, 3])?;
    let refused = [
        view.slice(1, 2..4),
        view.slice(1, ..=usize::MAX),
        view.slice(2, ..),
        view.step_by(0, 0),
        view.reversed(2),
        view.permuted([0, 0]),
        view.permuted([0]),
        view.insert_axis(3),
        view.broadcast_to([3]),
        view.broadcast_to([4, 3]),
        view.broadcast_to([1 << 62, 2, 3]),
    ];
    assert!(refused.iter().all(Result::is_err), "{refused:?}");
    let corner = view
        .step_by(0, usize::MAX)?
        .step_by(1, 1 << 63)?
        .reversed(0)?
        .reversed(1)?;
    assert_eq!(gpu.down(&gpu.collect(corner)?), [0]);
    Ok(())
}

fn transposes<T: Sample>(gpu: &RocArray) -> Outcome {
    let mut random = random(7);
    for shape in [
        [1, 64, 64],
        [3, 65, 31],
        [2, 8, 129],
        [1, 200, 3],
        [0, 9, 9],
        [2, 0, 9],
    ] {
        let values = draw::<T>(&mut random, shape.iter().product());
        let model = Model {
            shape: shape.into(),
            values: (0..values.len()).collect(),
        };
        let expected = Vec::from_iter(
            model
                .permuted(&[0, 2, 1])
                .values
                .into_iter()
                .map(|at| values[at]),
        );
        let found = gpu.transpose(ArrayView::new(&gpu.up(&values), shape)?)?;
        assert_identical(&gpu.down(&found), &expected, shape);
    }
    Ok(())
}

#[test]
fn the_last_two_axes_are_swapped() -> Outcome {
    for_types!(transposes: f32, u8, f64)
}

#[test]
fn a_transpose_takes_a_map_and_the_widest_record() -> Outcome {
    let gpu = other_gpu();
    let numbers = gpu.collect(0..20 * 33usize)?;
    let wide = mapped(ArrayView::new(&numbers, [20, 33])?, |x| {
        (x, x, x, x, x, x, x, x + 1)
    });
    let (.., last) = gpu.transpose(wide)?;
    assert_eq!(
        gpu.down(&last),
        Vec::from_iter((0..660).map(|at| at % 20 * 33 + at / 20 + 1))
    );
    assert!(
        gpu.transpose(&numbers)
            .unwrap_err()
            .to_string()
            .contains("no two axes")
    );
    Ok(())
}
