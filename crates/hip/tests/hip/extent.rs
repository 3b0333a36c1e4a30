//! `Extent`, against listing the elements one by one.

use std::collections::HashSet;

use hip::Error;
use hip::interop::Extent;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

#[test]
fn agrees_with_listing_every_offset() {
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..5000 {
        let axes: Vec<(usize, usize)> = (0..rng.random_range(0..4))
            .map(|_| (rng.random_range(0..5), rng.random_range(0..14)))
            .collect();
        let offsets = axes
            .iter()
            .fold(vec![0], |offsets: Vec<usize>, &(count, stride)| {
                (0..count)
                    .flat_map(|i| offsets.iter().map(move |offset| offset + i * stride))
                    .collect()
            });
        let extent = Extent::new(axes);
        assert_eq!(
            extent.span(),
            Some(offsets.iter().max().map_or(0, |last| last + 1)),
            "{extent:?}"
        );
        let repeats = offsets.iter().collect::<HashSet<_>>().len() < offsets.len();
        assert!(extent.may_overlap() || !repeats, "{extent:?}");
    }
}

#[test]
fn overflow_is_an_error_unless_the_extent_is_empty() {
    let huge = Extent::contiguous(2).axis(3, usize::MAX / 2);
    assert!(matches!(
        huge.check("a", usize::MAX),
        Err(Error::ExtentOverflow { buffer: "a", .. })
    ));
    assert!(huge.axis(0, 1).check_output("a", 0).is_ok());
}
