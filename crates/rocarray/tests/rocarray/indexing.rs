//! Gather and scatter.

use rocarray::{ArrayView, ArrayViewMut, Error, Integer, RocArray};

use crate::support::*;

fn moves_rows<I: Integer + Sample>(gpu: &RocArray) -> Outcome {
    let mut random = random(23);
    // Indices that mostly repeat, and that are few among many rows, so that they are hashed.
    let shapes = [
        [1, 1, 700],
        [100, 1, 2049],
        [127, 7, 300],
        [120, 1000, 3],
        [127, 2, 20],
        [9, 0, 4],
        [9, 2, 0],
    ];
    let large = [[50_000, 1, 9000]]
        .into_iter()
        .filter(|_| size_of::<I>() > 2);
    for [rows, width, count] in shapes.into_iter().chain(large) {
        let picks = Vec::from_iter((0..count).map(|_| random.random_range(0..rows)));
        let indices = gpu.up(&Vec::from_iter(
            picks.iter().map(|&it| I::from_f64(it as f64)),
        ));
        let mut table = draw::<f32>(&mut random, rows * width);
        let mut buffer = gpu.up(&table);
        let expected = Vec::from_iter(
            picks
                .iter()
                .flat_map(|row| table[row * width..][..width].to_vec()),
        );
        let found = gpu.gather(ArrayView::new(&buffer, [rows, width])?, &indices)?;
        assert_identical(&gpu.down(&found), &expected, [rows, width, count]);

        let values = draw::<f32>(&mut random, count * width);
        let outputs = ArrayViewMut::new(&mut buffer, [rows, width])?;
        gpu.scatter(
            ArrayView::new(&gpu.up(&values), [count, width])?,
            &indices,
            outputs,
        )?;
        for (position, row) in picks.into_iter().enumerate() {
            table[row * width..][..width].copy_from_slice(&values[position * width..][..width]);
        }
        assert_identical(&gpu.down(&buffer), &table, [rows, width, count]);
    }
    Ok(())
}

#[test]
fn rows_are_moved_and_the_last_of_a_repeated_index_wins() -> Outcome {
    for_types!(moves_rows: u32, i64, i8)
}

#[test]
fn the_first_index_out_of_range_is_named_and_nothing_is_touched() -> Outcome {
    let gpu = other_gpu();
    let (table, count) = (gpu.up(&[1.0f32; 10]), 3000);
    for (at, bad) in [(0, 10), (1777, -1), (count - 1, i64::MIN), (640, 1 << 32)] {
        let mut indices = vec![9; count];
        (indices[count - 1], indices[at]) = (11, bad);
        let indices = gpu.up(&indices);
        let (mut gathered, mut scattered) = (gpu.up(&vec![7.0f32; count]), gpu.up(&[7.0f32; 10]));
        let outcomes = [
            gpu.gather(&table, &indices).map(drop),
            gpu.queue_gather(&table, &indices, &mut gathered)?.wait(),
            gpu.scatter(&gpu.up(&vec![1.0f32; count]), &indices, &mut scattered),
        ];
        for outcome in outcomes {
            let Err(Error::IndexOutOfRange {
                position,
                index,
                len,
                ..
            }) = outcome
            else {
                panic!("{outcome:?}");
            };
            assert_eq!((position, index, len), (at, bad.into(), 10));
        }
        assert!(
            gpu.down(&gathered)
                .into_iter()
                .chain(gpu.down(&scattered))
                .all(|it| it == 7.0)
        );
    }
    let (nothing, index) = (gpu.up::<f32>(&[]), gpu.up(&[0i64]));
    assert!(matches!(
        gpu.gather(&nothing, &index),
        Err(Error::IndexOutOfRange { .. })
    ));
    let empty_rows = ArrayView::new(&nothing, [0, 0])?;
    assert!(matches!(
        gpu.gather(empty_rows, &index),
        Err(Error::IndexOutOfRange { .. })
    ));
    Ok(())
}

#[test]
fn scattered_values_are_broadcast_or_refused() -> Outcome {
    let gpu = gpu();
    let (indices, mut table) = (gpu.up(&[2u32, 0]), gpu.up(&[0; 6]));
    gpu.scatter(
        5..7,
        &indices,
        ArrayViewMut::new(&mut table, [3, 2])?.reversed(1)?,
    )?;
    assert_eq!(gpu.down(&table), [6, 5, 0, 0, 6, 5]);
    assert!(matches!(
        gpu.scatter(0..3, &indices, &mut table),
        Err(Error::Shape { .. })
    ));
    assert!(matches!(
        gpu.queue_gather(0..3, &indices, &mut table),
        Err(Error::Shape { .. })
    ));
    Ok(())
}
