//! The smallest code object: a header, a metadata note and a `.strtab`. It stands for what an
//! assembler or a tool for another vendor's GPU writes.

use hsaco::{ArgumentKind, CodeObject};

use crate::{assert_refused, only_object, target};

#[derive(Clone)]
enum Value {
    Text(&'static str),
    Number(u64),
    List(Vec<Value>),
    Map(Vec<(&'static str, Value)>),
}
use Value::{List, Map, Number, Text};

fn encode(value: &Value, out: &mut Vec<u8>) {
    match value {
        Text(text) => rmp::encode::write_str(out, text).unwrap(),
        Number(number) => _ = rmp::encode::write_uint(out, *number).unwrap(),
        List(items) => {
            rmp::encode::write_array_len(out, items.len() as u32).unwrap();
            items.iter().for_each(|item| encode(item, out));
        }
        Map(entries) => {
            rmp::encode::write_map_len(out, entries.len() as u32).unwrap();
            for (key, value) in entries {
                encode(&Text(key), out);
                encode(value, out);
            }
        }
    }
}

fn image(flags: u32, notes: &[Value]) -> Vec<u8> {
    let mut bytes = vec![0; 64];
    for note in notes {
        let mut text = Vec::new();
        encode(note, &mut text);
        bytes.extend([7, text.len() as u32, 32].map(u32::to_le_bytes).concat());
        bytes.extend(b"AMDGPU\0\0".iter().chain(&text));
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }
    let notes_end = bytes.len() as u64;
    bytes.extend(b"\0.strtab\0");
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    let section_table = bytes.len() as u64;
    for (name, kind, offset, size) in [
        (0, 0u64, 0, 0),
        (0, 7, 64, notes_end - 64),
        (1, 3, notes_end, 9),
    ] {
        bytes.extend(
            [kind << 32 | name, 0, 0, offset, size, 0, 4, 0]
                .map(u64::to_le_bytes)
                .concat(),
        );
    }
    bytes[..9].copy_from_slice(b"\x7fELF\x02\x01\x01\x40\x03");
    bytes[16..21].copy_from_slice(&[3, 0, 224, 0, 1]);
    bytes[40..48].copy_from_slice(&section_table.to_le_bytes());
    bytes[48..52].copy_from_slice(&flags.to_le_bytes());
    bytes[52..64].copy_from_slice(&[64, 56, 0, 64, 3, 2].map(u16::to_le_bytes).concat());
    bytes
}

fn note(target: &'static str, kernels: Vec<Value>) -> Value {
    Map(vec![
        ("amdhsa.target", Text(target)),
        ("amdhsa.kernels", List(kernels)),
    ])
}

fn kernel(name: &'static str, argument_size: u64) -> Value {
    let argument = Map(vec![
        (".offset", Number(0)),
        (".size", Number(argument_size)),
    ]);
    Map(vec![
        (".name", Text(name)),
        (".kernarg_segment_size", Number(8)),
        (".args", List(vec![argument])),
    ])
}

pub(crate) fn empty_object(target: &'static str) -> CodeObject {
    only_object(image_for(0, target))
}

/// It has one kernel, whose one argument takes `size` bytes.
pub(crate) fn object_with_kernel(name: &'static str, size: u64) -> CodeObject {
    only_object(image(0, &[note("gfx1100", vec![kernel(name, size)])]))
}

pub(crate) fn image_for(flags: u32, target: &'static str) -> Vec<u8> {
    image(flags, &[note(target, vec![])])
}

/// As an assembler writes it: only the header's flags tell the target.
pub(crate) fn bare_image(flags: u32) -> Vec<u8> {
    image(flags, &[Map(vec![("amdhsa.kernels", List(vec![]))])])
}

#[test]
fn any_target_and_unknown_argument_kinds_are_accepted() {
    let object = only_object(image(0, &[note("sm_90", vec![kernel("fill", 8)])]));
    assert!(object.target().runs_on(&target("sm_90")));
    let fill = object.kernel("fill").unwrap();
    assert_eq!(
        (fill.arguments()[0].size(), fill.arguments()[0].kind()),
        (8, ArgumentKind::Unknown)
    );
    assert_eq!((fill.max_workgroup_size(), fill.wave_size()), (None, None));
}

#[test]
fn assembly_has_a_note_for_each_file_and_its_target_in_the_header() {
    let notes = ["b", "a"].map(|name| Map(vec![("amdhsa.kernels", List(vec![kernel(name, 4)]))]));
    let object = only_object(image(0xb3f, &notes));
    assert_eq!(object.target().as_str(), "gfx90a:sramecc-:xnack+");
    assert_eq!(object.kernels().len(), 2);
    assert_refused(image(0, &notes), "names no processor");
}

#[test]
fn metadata_that_contradicts_itself_is_refused() {
    let with = |kernels| image(0, &[note("gfx1100", kernels)]);
    assert_refused(
        with(vec![kernel("a", 9)]),
        "the arguments of `a` end at byte 9",
    );
    assert_refused(with(vec![kernel("a", 1 << 32)]), "32-bit count");
    assert_refused(
        with(vec![kernel("a", 4), kernel("a", 8)]),
        "defines `a` twice",
    );
    assert_refused(with(vec![kernel("", 4)]), "no usable name");
    assert_refused(
        with(vec![Map(vec![
            (".name", Text("a")),
            (".symbol", Text("a.kd")),
        ])]),
        "`a.kd` is missing",
    );
    assert_refused(
        image(0, &[note("gfx1100", vec![]), note("gfx1101", vec![])]),
        "both gfx1100 and gfx1101",
    );
    assert_refused(image(0x41, &[]), "no metadata");

    let deep = (0..100).fold(Number(0), |inner, _| List(vec![inner]));
    assert_refused(image(0x41, &[Map(vec![("deep", deep)])]), "nesting");
}

#[test]
fn a_target_may_have_its_triple_spelled_out() {
    let object = empty_object("amdgcn-amd-amdhsa-unknown-gfx950:xnack-");
    assert_eq!(*object.target(), target("gfx950:xnack-"));
}

#[test]
fn metadata_cannot_claim_many_times_its_size_in_memory() {
    let tiny = Map(vec![(".name", Text("a"))]);
    assert_refused(
        image(0, &[note("gfx1100", vec![tiny; 1000])]),
        "more kernels than",
    );
    let features = format!("gfx1100{}", ":a+".repeat(1000)).leak();
    assert_refused(image(0, &[note(features, vec![])]), "too long");
}

#[test]
fn a_note_that_only_rocm_would_read_is_refused() {
    let initializer = Map(vec![(".name", Text("a")), (".kind", Text("init"))]);
    let original = image(
        0,
        &[note("gfx1100", vec![initializer]), note("gfx1100", vec![])],
    );
    assert!(only_object(original.clone()).has_initializers());
    // The first note's type, and the last byte of its name, which LLVM does not look at.
    for (at, value) in [(72, 10), (72, 13), (82, b'x')] {
        let mut bytes = original.clone();
        bytes[at] = value;
        assert_refused(bytes, "metadata note of a form");
    }
}
