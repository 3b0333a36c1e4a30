use hsaco::{Error, Hsaco};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::{FIXTURES, assert_refused, fixture, invariants};

#[test]
fn every_truncation_is_refused() {
    for name in FIXTURES {
        let bytes = fixture(name);
        assert!(invariants::check(&bytes), "{name}");
        for len in 0..bytes.len() {
            let error = Hsaco::from_binary(bytes[..len].to_vec()).unwrap_err();
            // Shorter than its magic number, it could be anything.
            assert!(
                matches!(error, Error::Truncated { .. }) || len < 24,
                "{name} at {len}: {error}"
            );
        }
    }
}

#[test]
fn no_field_of_any_header_can_point_outside() {
    let original = fixture("gfx1201.hsaco");
    let section_table = u64::from_le_bytes(original[40..48].try_into().unwrap()) as usize;
    let (mut accepted, mut refused) = (0, 0);
    for at in (0..64 + 56 * 9)
        .chain(section_table..original.len())
        .step_by(4)
    {
        for value in [
            0,
            1,
            original.len() as u32 - 1,
            original.len() as u32 + 1,
            u32::MAX,
        ] {
            let mut bytes = original.clone();
            bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
            *if invariants::check(&bytes) {
                &mut accepted
            } else {
                &mut refused
            } += 1;
        }
    }
    assert!(
        accepted > 500 && refused > 500,
        "{accepted} accepted, {refused} refused"
    );
}

#[test]
fn notes_must_be_split_alike_by_segment_and_by_section() {
    const PT_NOTE: u8 = 4;
    let mut bytes = fixture("gfx1201.hsaco");
    let header = (64..)
        .step_by(56)
        .find(|&at| bytes[at..at + 4] == [PT_NOTE, 0, 0, 0])
        .unwrap();
    bytes[header + 48] = 8;
    assert_refused(bytes, "note segments and note sections differ");
}

#[test]
fn lowered_names_must_be_in_order() {
    for text in ["b\0x\0a\0y\0", "a\0x\0a\0y\0"] {
        let len = (text.len() as u64).to_le_bytes();
        let record = [b"HSACO-LOWERED-1\0", &len[..], text.as_bytes()].concat();
        assert_refused(
            [fixture("gfx1201.hsaco"), record].concat(),
            "repeated or out of order",
        );
    }
}

#[test]
fn other_files_are_named() {
    assert_refused(Vec::new(), "no bytes");
    assert_refused(fixture("stripped.hsaco"), "stripped of `.strtab`");
    assert_refused(fixture("kernels.hip"), "source has to be compiled");
    assert_refused(b"BC\xc0\xde\x35\x14".to_vec(), "bitcode");
    assert_refused(
        b"version https://git-lfs.github.com/spec/v1\n".to_vec(),
        "Git LFS",
    );
    for (at, value, reason) in [
        (18, 62, "another kind of processor"),
        (16, 1, "not been linked"),
        (8, 1, "version 4"),
    ] {
        let mut bytes = fixture("gfx1201.hsaco");
        bytes[at] = value;
        assert_refused(bytes, reason);
    }
    let error = Hsaco::from_file("no such file.hsaco").unwrap_err();
    assert!(matches!(error, Error::Io { .. }) && error.to_string().contains("no such file.hsaco"));
}

/// Bytes to write: small ones, and the edges of integers of every width.
fn patch() -> impl Strategy<Value = Vec<u8>> {
    let edge =
        (0..64u32, -2..=2i64).prop_map(|(bit, offset)| (1u64 << bit).wrapping_add_signed(offset));
    prop_oneof![
        any::<u8>().prop_map(|byte| vec![byte]),
        (0..16_000u16).prop_map(|offset| offset.to_le_bytes().to_vec()),
        edge.prop_map(|edge| edge.to_le_bytes().to_vec()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_is_refused_or_contained(
        name in proptest::sample::select(&FIXTURES[..]),
        patches in proptest::collection::vec((any::<Index>(), patch()), 1..4),
    ) {
        let mut bytes = fixture(name);
        for (at, patch) in patches {
            let at = at.index(bytes.len() - patch.len());
            bytes[at..at + patch.len()].copy_from_slice(&patch);
        }
        invariants::check(&bytes);
    }
}
