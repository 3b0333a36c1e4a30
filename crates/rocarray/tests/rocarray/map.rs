//! Maps and fills.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rocarray::{ArrayView, Error, ErrorKind, Expr, RocArray};

use crate::support::*;

#[test]
fn any_length_at_any_offset_is_mapped_and_its_neighbours_stay() -> Outcome {
    let mut random = random(3);
    for gpu in both() {
        for (len, turn) in lengths().into_iter().zip(0..) {
            let offsets = [turn % 3 * 2, turn / 3 % 2, turn / 6 % 3 * 2];
            let bytes = draw::<u8>(&mut random, offsets[0] + len);
            let mut words = draw::<u32>(&mut random, offsets[1] + len + turn % 2);
            let mut shorts = draw::<i16>(&mut random, offsets[2] + len + turn % 2);
            let (x, mut y, mut z) = (gpu.up(&bytes), gpu.up(&words), gpu.up(&shorts));
            let [from, first, second] = offsets.map(|offset| offset..offset + len);

            let operands = (
                y.slice_mut(first.clone()),
                x.slice(from.clone()),
                z.slice_mut(second.clone()),
                5u32..,
            );
            gpu.update(operands, |y, x, _, i| {
                (y * 3 + x.cast::<u32>() + i, y.cast::<i16>())
            })?;
            for (((y, &x), z), i) in words[first]
                .iter_mut()
                .zip(&bytes[from])
                .zip(&mut shorts[second])
                .zip(5..)
            {
                (*y, *z) = (y.wrapping_mul(3).wrapping_add(u32::from(x) + i), *y as i16);
            }
            assert_same(&gpu.down(&y), &words, (len, offsets));
            assert_same(&gpu.down(&z), &shorts, (len, offsets));
        }
    }
    Ok(())
}

#[test]
fn only_a_new_expression_loads_a_kernel() {
    let outcome = testkit::isolated(&[], || {
        let affine = |len: u32, offset, slope: f32| {
            let gpu = gpu();
            let x = gpu.up(&Vec::from_iter((0..len).map(|i| i as f32)));
            let y = gpu.map(x.slice(offset..), |x| slope * x + 1.0).unwrap();
            assert_eq!(gpu.down(&y).last(), Some(&(slope * (len - 1) as f32 + 1.0)));
            RocArray::kernels_loaded()
        };
        assert_eq!(
            [affine(9, 0, 2.0), affine(5000, 1, -0.5), affine(1, 0, 1.0)],
            [1, 1, 1]
        );

        let gpu = gpu();
        for (constant, loaded) in [(2, 2), (3, 3), (2, 3)] {
            let y = gpu.map(6..7, |x| x / Expr::constant(constant)).unwrap();
            assert_eq!(
                (gpu.down(&y)[0], RocArray::kernels_loaded()),
                (6 / constant, loaded)
            );
        }
    });
    outcome.assert_success();
}

#[test]
fn any_number_of_scalars_can_be_captured() -> Outcome {
    let gpu = gpu();
    // Each of the ways in which they are passed, at its limit. There are two words besides.
    for count in [6, 7, 30, 254, 255] {
        let terms = draw::<u64>(&mut random(4), count);
        let found = gpu.map(0..3u64, |x| {
            terms.iter().fold(x, |sum, &term| sum * x + term)
        })?;
        let horner = |x| {
            terms
                .iter()
                .fold(x, |sum: u64, &term| sum.wrapping_mul(x).wrapping_add(term))
        };
        assert_eq!(gpu.down(&found), [0, 1, 2].map(horner), "{count}");
    }
    Ok(())
}

#[test]
#[expect(clippy::reversed_empty_ranges, reason = "that is the case in hand")]
fn ranges_are_counted_as_in_rust() -> Outcome {
    let gpu = gpu();
    for range in [-128..127i8, 5..5, 9..-9] {
        assert_eq!(
            gpu.down(&gpu.collect(range.clone())?),
            Vec::from_iter(range)
        );
    }
    let (_, wrapped) = gpu.collect((0..300u16, 250u8..))?;
    assert_eq!(
        gpu.down(&wrapped),
        Vec::from_iter((250..550).map(|i| i as u8))
    );
    assert_eq!(gpu.down(&gpu.full(3, -7i64)?), [-7; 3]);

    assert!(
        gpu.collect(0u32..)
            .unwrap_err()
            .to_string()
            .contains("no end")
    );
    assert!(
        gpu.collect(0..u64::MAX)
            .unwrap_err()
            .to_string()
            .contains("too many elements")
    );
    assert_eq!(
        gpu.collect(0..1u64 << 50).unwrap_err().kind(),
        ErrorKind::OutOfMemory
    );
    Ok(())
}

#[test]
fn linspace_has_its_ends_exactly_and_never_turns_back() -> Outcome {
    let gpu = gpu();
    for (first, last) in [(0.1, 0.7), (f64::MIN, f64::MAX), (3.0, 3.0), (-1e-300, 1.0)] {
        for len in [0, 1, 2, 3, 1000] {
            let found = gpu.down(&gpu.linspace(first, last, len)?);
            assert_eq!(
                (found.len(), found.first()),
                (len, Some(&first).filter(|_| len > 0))
            );
            assert!(
                found.is_sorted() && (len < 2 || found[len - 1] == last),
                "{found:?}"
            );
            for (index, value) in found.into_iter().enumerate().skip(1) {
                let share = index as f64 / (len - 1) as f64;
                assert!((value - (first * (1.0 - share) + last * share)).abs() <= 1e-15 * last);
            }
        }
    }
    Ok(())
}

#[test]
fn shapes_that_do_not_fit_are_refused_and_nothing_is_written() -> Outcome {
    let gpu = gpu();
    let (six, mut three) = (gpu.up(&[1; 6]), gpu.up(&[7; 3]));
    let error = gpu.map((&six, &three), |a, b| a + b).unwrap_err();
    assert_eq!(
        error.to_string(),
        "an array of shape [3] does not fit the shape [6]"
    );
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(matches!(
        gpu.copy(&six, &mut three),
        Err(Error::Shape { .. })
    ));

    let error = gpu
        .update((&mut three, ArrayView::new(&six, [2, 3])?), |a, b| a + b)
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("[2, 3], which a mutable one does not fill"),
        "{error}"
    );
    assert_eq!(gpu.down(&three), [7; 3]);
    Ok(())
}

#[test]
fn an_expr_from_elsewhere_is_refused() -> Outcome {
    let gpu = gpu();
    let (outside, escaped) = (Expr::constant(1), Cell::new(None));
    assert!(matches!(
        gpu.map(0..2, |x| x + outside),
        Err(Error::StrayExpr)
    ));
    gpu.map(0..2, |x| *escaped.replace(Some(x)).get_or_insert(x))?;
    assert!(matches!(
        gpu.map(0..2, |_| escaped.get().unwrap()),
        Err(Error::StrayExpr)
    ));

    let found = gpu.map(0..2, |x| {
        let doubled = x * 2;
        assert!(matches!(gpu.map(0..2, |y| y + x), Err(Error::StrayExpr)));
        let panicking = || gpu.map(0..2, |y| -> Expr<i32> { panic!("{:?} on purpose", y + 1) });
        assert!(catch_unwind(AssertUnwindSafe(panicking)).is_err());
        doubled + gpu.down(&gpu.collect(7..8).unwrap())[0]
    })?;
    assert_eq!(gpu.down(&found), [7, 9]);
    Ok(())
}
