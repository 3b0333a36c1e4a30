use hsaco::{Error, Hsaco};

use crate::synthetic::empty_object;
use crate::{assert_refused, fixture, only_object, target};

fn compressed(version: u16, method: u16, len: u64, stream: &[u8]) -> Vec<u8> {
    let sizes = match version {
        1 => (len as u32).to_le_bytes().to_vec(),
        _ => [(32 + stream.len() as u64).to_le_bytes(), len.to_le_bytes()].concat(),
    };
    [
        b"CCOB",
        &version.to_le_bytes()[..],
        &method.to_le_bytes(),
        &sizes,
        &[0; 8],
        stream,
    ]
    .concat()
}

#[test]
fn every_form_yields_the_objects_that_went_in() {
    let plain = fixture("bundle.co");
    let zlib = miniz_oxide::deflate::compress_to_vec_zlib(&plain, 6);
    let [first, third] = [1, 3].map(|version| compressed(version, 0, plain.len() as u64, &zlib));
    let ours =
        Hsaco::bundle(["gfx1201.hsaco", "gfx90a.hsaco"].map(|name| only_object(fixture(name))))
            .unwrap();
    for bytes in [
        plain,
        fixture("bundle-zstd.co"),
        fixture("bundle-zstd-v2.co"),
        first,
        third,
        ours.as_bytes().to_vec(),
    ] {
        let bundle = Hsaco::from_binary(bytes).unwrap();
        assert_eq!(bundle.targets().count(), 2);
        for (device, file) in [
            ("gfx1201", "gfx1201.hsaco"),
            ("gfx90a:sramecc+:xnack-", "gfx90a.hsaco"),
        ] {
            assert_eq!(
                bundle.code_object_for(&target(device)).unwrap().as_bytes(),
                fixture(file)
            );
        }
    }
}

#[test]
fn the_wrong_target_names_both_sides() {
    let error = Hsaco::from_binary(fixture("bundle.co"))
        .unwrap()
        .code_object_for(&target("gfx90a:xnack+"))
        .unwrap_err();
    assert!(matches!(error, Error::WrongTarget { .. }));
    assert_eq!(
        error.to_string(),
        "code compiled for gfx1201, gfx90a:xnack- cannot run on a gfx90a:xnack+ device; compile it for gfx90a:xnack+"
    );
}

#[test]
fn the_most_specific_code_wins_in_any_order() {
    let mut ids = [
        "gfx9-4-generic:xnack-",
        "gfx942",
        "gfx942:xnack-",
        "gfx9-4-generic",
    ];
    for _ in 0..ids.len() {
        ids.rotate_left(1);
        let bundle = Hsaco::bundle(ids.map(empty_object)).unwrap();
        let chosen = |device| {
            bundle
                .code_object_for(&target(device))
                .unwrap()
                .target()
                .to_string()
        };
        assert_eq!(chosen("gfx942:sramecc+:xnack-"), "gfx942:xnack-");
        assert_eq!(chosen("gfx942:sramecc+:xnack+"), "gfx942");
        assert_eq!(chosen("gfx950:xnack-"), "gfx9-4-generic:xnack-");
        assert_eq!(chosen("gfx950:xnack+"), "gfx9-4-generic");
    }
}

#[test]
fn a_bundle_has_one_object_for_each_target() {
    assert!(matches!(
        Hsaco::bundle([]),
        Err(Error::NotACodeObject { .. })
    ));
    assert!(matches!(
        Hsaco::bundle(["gfx942", "gfx942"].map(empty_object)),
        Err(Error::DuplicateTarget { .. })
    ));
}

#[test]
fn expansion_is_bounded() {
    let too_large = Hsaco::from_binary(compressed(3, 1, (1 << 30) + 1, &[]));
    assert!(matches!(too_large, Err(Error::TooLarge { .. })));

    // A zstd frame whose 4-byte blocks each repeat one byte 128 Ki times: 32 GiB in all.
    let bomb = |window| {
        [
            &[0x28, 0xb5, 0x2f, 0xfd, 0, window][..],
            &[0x02, 0x00, 0x10, 0].repeat(1 << 18),
        ]
        .concat()
    };
    assert_refused(
        compressed(3, 1, 1000, &bomb(0x38)),
        "does not expand to the size that it states",
    );
    assert_refused(
        compressed(3, 1, 1000, &bomb(0xa0)),
        "cannot be decompressed",
    );

    let zlib = miniz_oxide::deflate::compress_to_vec_zlib(&[0; 100_000], 1);
    assert_refused(compressed(3, 0, 1000, &zlib), "cannot be decompressed");
    assert_refused(
        compressed(3, 0, 100_001, &zlib),
        "does not expand to the size that it states",
    );
    assert_refused(compressed(4, 0, 1000, &zlib), "unknown version 4");
    assert_refused(compressed(3, 2, 1000, &zlib), "unknown method 2");
}

#[test]
fn entries_cannot_multiply_the_same_bytes() {
    let object = fixture("gfx1201.hsaco");
    let entry = [32 + 3 * 24, object.len() as u64, 0]
        .map(u64::to_le_bytes)
        .concat();
    assert_refused(
        [
            b"__CLANG_OFFLOAD_BUNDLE__",
            &3u64.to_le_bytes()[..],
            &entry.repeat(3),
            &object,
        ]
        .concat(),
        "overlap",
    );
}
