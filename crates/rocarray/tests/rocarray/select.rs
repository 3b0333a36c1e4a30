//! Selection, partition and `unique`.

use rocarray::{ArrayView, RocArray, f16};

use crate::support::*;

#[test]
fn any_share_of_any_length_is_kept_in_order() -> Outcome {
    let mut random = random(18);
    for gpu in both() {
        for (len, turn) in lengths().into_iter().chain([600_001]).zip(0..) {
            let (offset, limit) = (
                turn % 2,
                [u32::MAX / 2, 0, u32::MAX, u32::MAX / 100, u32::MAX / 2][turn % 5],
            );
            let values =
                Vec::from_iter((0..offset + len).map(|_| random.random_range(0..u32::MAX)));
            let buffer = gpu.up(&values);
            let (kept, rejected): (Vec<_>, Vec<_>) =
                values[offset..].iter().partition(|&&it| it < limit);
            let found = gpu.partition(buffer.slice(offset..), |x| x.lt(limit))?;
            assert_same(&gpu.down(&found.0), &kept, (len, limit));
            assert_same(&gpu.down(&found.1), &rejected, (len, limit));
            if len < 10_000 {
                assert_same(
                    &gpu.down(&gpu.select(buffer.slice(offset..), |x| x.lt(limit))?),
                    &kept,
                    (len, limit),
                );
            }
        }
    }
    Ok(())
}

#[test]
fn outputs_get_what_fits_and_keep_their_other_elements() -> Outcome {
    let gpu = other_gpu();
    let values = draw::<u32>(&mut random(19), 5000);
    let buffer = gpu.up(&values);
    let (kept, rejected): (Vec<_>, Vec<_>) = values.iter().partition(|&&it| it < 1 << 31);
    let padded =
        |values: &[u32], room| Vec::from_iter(values.iter().copied().chain([7; 5000]).take(room));
    for room in [0, 1, 1500, kept.len() - 1, kept.len(), 5000] {
        let [mut first, mut second, mut third] =
            [room, room, 5000 - room].map(|room| gpu.up(&vec![7; room]));
        let count = gpu.select_into(&buffer, |x| x.lt(1 << 31).then_some(x), &mut first)?;
        assert_eq!(
            (gpu.down(&count)[0], gpu.down(&first)),
            (kept.len(), padded(&kept, room))
        );

        let count = gpu.partition_into(&buffer, |x| x.lt(1 << 31), &mut second, &mut third)?;
        assert_eq!(
            (gpu.down(&count)[0], gpu.down(&second)),
            (kept.len(), padded(&kept, room))
        );
        assert_eq!(gpu.down(&third), padded(&rejected, 5000 - room));
    }
    Ok(())
}

#[test]
fn records_of_mixed_widths_are_selected() -> Outcome {
    for gpu in both() {
        let bytes = draw::<u8>(&mut random(20), 9000);
        let found = gpu.select_map((&gpu.up(&bytes), 0usize..), |x, i| {
            x.gt(99).then_some((x, i, x.gt(200)))
        })?;
        let kept = bytes.into_iter().zip(0..).filter(|it| it.0 > 99);
        let expected: (Vec<_>, Vec<_>, Vec<_>) =
            kept.map(|(x, i)| (x, i, u8::from(x > 200))).collect();
        assert!((gpu.down(&found.0), gpu.down(&found.1), gpu.down(&found.2)) == expected);
    }
    Ok(())
}

fn dedups<T: Sample>(gpu: &RocArray) -> Outcome {
    let mut random = random(21);
    for len in SOME_LENGTHS {
        let runs = draw::<T>(&mut random, len).into_iter();
        let values =
            runs.flat_map(|value| vec![value; [1, 1, 2, 3, 700][random.random_range(0..400) / 99]]);
        let mut values = Vec::from_iter(values.take(len));
        let buffer = gpu.up(&values);
        values.dedup();
        assert_identical(&gpu.down(&gpu.unique(&buffer)?), &values, len);
    }
    Ok(())
}

#[test]
fn unique_is_dedup() -> Outcome {
    for_types!(dedups: u8, f32, i64, f16)
}

#[test]
fn unique_takes_views_and_ranges() -> Outcome {
    let gpu = gpu();
    let (table, mut output) = (gpu.up(&[1, 1, 2, 1, 2, 3]), gpu.up(&[0; 4]));
    let count = gpu.unique_into(
        ArrayView::new(&table, [2, 3])?.permuted([1, 0])?,
        &mut output,
    )?;
    assert_eq!(
        (gpu.down(&count), gpu.down(&output)),
        (vec![3], vec![1, 2, 3, 0])
    );
    assert_eq!(gpu.down(&gpu.unique(4..7)?), [4, 5, 6]);
    Ok(())
}
