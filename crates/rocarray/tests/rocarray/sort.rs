//! Sorts and top-k, against the standard library's stable sort.

use rocarray::Direction::{self, Ascending, Descending};
use rocarray::{ArrayView, ArrayViewMut, Error, RocArray, bf16, f16, mapped};

use crate::support::*;

/// For each row, its positions in sorted order.
fn order_of<T: Sample>(keys: &[T], row_len: usize, direction: Direction) -> Vec<usize> {
    let of_row = |row: &[T]| {
        let mut order = Vec::from_iter(0..row_len);
        order.sort_by(|&a, &b| match direction {
            Ascending => row[a].order(&row[b]),
            Descending => row[b].order(&row[a]),
        });
        order
    };
    keys.chunks(row_len.max(1)).flat_map(of_row).collect()
}

fn arranged<T: Copy>(values: &[T], order: &[usize], row_len: usize) -> Vec<T> {
    Vec::from_iter(
        order
            .iter()
            .enumerate()
            .map(|(at, from)| values[at - at % row_len + from]),
    )
}

fn direction(turn: usize) -> Direction {
    [Ascending, Descending][turn % 2]
}

#[test]
fn keys_and_pairs_of_any_length_are_sorted_stably() -> Outcome {
    let mut random = random(24);
    for gpu in both() {
        for (len, turn) in lengths().into_iter().zip(0..) {
            // Random, few distinct, and all the same as the padding.
            let (set, cleared) = [
                (0, 0),
                (0, !0x0300_0102),
                (u32::MAX, 0),
                (0, 0),
                (0, u32::MAX),
            ][turn % 5];
            let keys = Vec::from_iter(
                draw::<u32>(&mut random, len)
                    .into_iter()
                    .map(|it| (it | set) & !cleared),
            );
            let (values, order) = (
                draw::<f32>(&mut random, len),
                order_of(&keys, len, direction(turn)),
            );
            let expected = arranged(&keys, &order, len);

            let mut guarded = gpu.up(&[&[7], &keys[..]].concat());
            gpu.sort(guarded.slice_mut(1..), direction(turn))?;
            assert_same(&gpu.down(&guarded), &[&[7], &expected[..]].concat(), len);

            let (mut keys, mut payloads) = (gpu.up(&keys), gpu.up(&values));
            gpu.sort_pairs(&mut keys, &mut payloads, direction(turn))?;
            assert_same(&gpu.down(&keys), &expected, len);
            assert_identical(&gpu.down(&payloads), &arranged(&values, &order, len), len);
        }
    }
    Ok(())
}

/// One for each kernel, with several rows and with none.
const SHAPES: [[usize; 2]; 8] = [
    [700, 1],
    [99, 7],
    [5, 128],
    [3, 129],
    [2, 600],
    [3, 8200],
    [0, 9],
    [4, 0],
];

fn sorts_rows<T: Sample>(gpu: &RocArray) -> Outcome {
    let mut random = random(25);
    for (shape, direction) in SHAPES
        .into_iter()
        .flat_map(|shape| [(shape, Ascending), (shape, Descending)])
    {
        let keys = draw::<T>(&mut random, shape[0] * shape[1]);
        let mut buffer = gpu.up(&keys);
        gpu.sort(ArrayViewMut::new(&mut buffer, shape)?, direction)?;
        let expected = arranged(&keys, &order_of(&keys, shape[1], direction), shape[1]);
        assert_identical(&gpu.down(&buffer), &expected, (shape, direction));
    }
    Ok(())
}

#[test]
fn each_type_is_sorted_row_by_row_in_its_total_order() -> Outcome {
    // Types of one size have the same turn, and so the same kernels.
    for_types!(sorts_rows: u8, u16, i8, i16, i32, f16, f32, bf16, u32, u64, u32, i64, f32, f64)
}

fn argsorts_rows<T: Sample>(gpu: &RocArray) -> Outcome {
    let mut random = random(26);
    for (shape, turn) in SHAPES.into_iter().zip(0..) {
        let keys = draw::<T>(&mut random, shape[0] * shape[1]);
        let (mut buffer, order) = (gpu.up(&keys), order_of(&keys, shape[1], direction(turn)));
        let found = gpu.argsort(ArrayView::new(&buffer, shape)?, direction(turn))?;
        assert_same(&gpu.down(&found), &order, shape);

        let values = draw::<i64>(&mut random, keys.len());
        let mut payloads = gpu.up(&values);
        gpu.sort_pairs(
            ArrayViewMut::new(&mut buffer, shape)?,
            ArrayViewMut::new(&mut payloads, shape)?,
            direction(turn),
        )?;
        assert_same(
            &gpu.down(&payloads),
            &arranged(&values, &order, shape[1]),
            shape,
        );
    }
    Ok(())
}

#[test]
fn positions_count_within_each_row() -> Outcome {
    for_types!(argsorts_rows: f32, i8)
}

#[test]
fn strided_views_are_sorted_where_they_lie() -> Outcome {
    let gpu = gpu();
    let (mut table, mut names) = (
        gpu.up(&[3u32, 1, 9, 2, 8, 9, 1, 4, 9]),
        gpu.up(&[0f32, 1., 2., 3., 4., 5.]),
    );
    let columns = ArrayViewMut::new(&mut table, [3, 3])?
        .slice(1, ..2)?
        .permuted([1, 0])?;
    gpu.sort_pairs(columns, ArrayViewMut::new(&mut names, [2, 3])?, Ascending)?;
    assert_eq!(gpu.down(&table), [1, 1, 9, 2, 4, 9, 3, 8, 9]);
    assert_eq!(gpu.down(&names), [2., 1., 0., 3., 5., 4.]);
    Ok(())
}

#[test]
fn what_cannot_be_sorted_is_refused() -> Outcome {
    let gpu = gpu();
    let (mut two, mut three) = (gpu.up(&[2, 1]), gpu.up(&[1, 2, 3]));
    assert!(matches!(
        gpu.sort_pairs(&mut two, &mut three, Ascending),
        Err(Error::Shape { .. })
    ));
    assert!(matches!(
        gpu.top_k(&two, 3, Ascending),
        Err(Error::TooFew { .. })
    ));
    assert_eq!(gpu.down(&two), [2, 1]);
    let error = gpu.argsort_as::<i8>(0..129, Descending).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("`i8` cannot hold the positions of 129 keys"),
        "{error}"
    );
    assert_eq!(
        gpu.down(&gpu.argsort_as::<i8>(0..128, Descending)?),
        Vec::from_iter((0..=127).rev())
    );
    Ok(())
}

fn finds_top<T: Sample>(gpu: &RocArray) -> Outcome {
    let mut random = random(27);
    let cases = [
        [1, 1, 1],
        [3, 50, 50],
        [40, 128, 3],
        [3, 129, 129],
        [2, 256, 8],
        [2, 257, 200],
        [2, 1024, 8],
        [2, 1025, 8],
        [2, 4097, 5],
        [2, 1281, 1],
        [1, 30_000, 150],
        [2, 9000, 2500],
        [2, 9, 0],
        [0, 9, 2],
    ];
    for ([rows, len, k], turn) in cases.into_iter().flat_map(|case| [case; 3]).zip(0..) {
        let mut keys = draw::<T>(&mut random, rows * len);
        if turn % 3 == 2 {
            // Nearly all tie, with each other and perhaps with the padding.
            let last = T::edges()
                .into_iter()
                .chain([hip::bytemuck::pod_read_unaligned(&vec![
                    0xff;
                    size_of::<T>()
                ])]);
            let ties = [last.clone().max_by(T::order), last.min_by(T::order)][turn % 2].unwrap();
            keys.iter_mut()
                .filter(|_| !random.random_ratio(1, 5000))
                .for_each(|key| *key = ties);
        }
        let order = order_of(&keys, len, direction(turn));
        let starts =
            |all: &[usize]| Vec::from_iter(all.chunks(len).flat_map(|row| row[..k].to_vec()));
        let indices = starts(&arranged(&Vec::from_iter(0..keys.len()), &order, len));

        let buffer = gpu.up(&keys);
        let (best, positions) =
            gpu.top_k(ArrayView::new(&buffer, [rows, len])?, k, direction(turn))?;
        assert_same(&gpu.down(&positions), &starts(&order), (rows, len, k, turn));
        assert_identical(
            &gpu.down(&best),
            &Vec::from_iter(indices.into_iter().map(|at| keys[at])),
            (len, k),
        );
    }
    Ok(())
}

#[test]
fn top_k_is_the_start_of_a_stable_sort() -> Outcome {
    for_types!(finds_top: f32, i8, u64)
}

#[test]
fn top_k_takes_a_map() -> Outcome {
    let gpu = gpu();
    let (distances, nearest) = gpu.top_k(
        mapped(0..9000, |i| (i.cast::<f32>() - 4096.25).abs()),
        3,
        Ascending,
    )?;
    assert_eq!(
        (gpu.down(&distances), gpu.down(&nearest)),
        (vec![0.25, 0.75, 1.25], vec![4096, 4097, 4095])
    );
    Ok(())
}
