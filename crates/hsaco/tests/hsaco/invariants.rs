//! What must hold of any input, checked without the crate's own parser. The fuzzer uses it too.

use hsaco::{CodeObject, Hsaco};

/// Parses `bytes`, and panics if what is accepted breaks a promise. Returns whether it is accepted.
pub(crate) fn check(bytes: &[u8]) -> bool {
    let Ok(hsaco) = Hsaco::from_binary(bytes.to_vec()) else {
        return false;
    };
    assert_eq!(hsaco.as_bytes(), bytes);
    for object in hsaco.code_objects() {
        read_like_a_loader(object.as_bytes());
        check_metadata(object);
        assert!(hsaco.code_object_for(object.target()).is_ok());
        let image = object.as_bytes();
        assert!(Hsaco::from_binary(image[..image.len() - 1].to_vec()).is_err());
    }
    if hsaco.code_objects().is_empty() {
        assert!(hsaco.spirv().is_some());
        return true;
    }
    let rebundled = Hsaco::bundle(hsaco.code_objects().iter().cloned()).unwrap();
    let reread = Hsaco::from_binary(rebundled.as_bytes().to_vec()).unwrap();
    assert!(reread.targets().eq(hsaco.targets()));
    true
}

fn check_metadata(object: &CodeObject) {
    for kernel in object.kernels() {
        assert!(
            kernel
                .arguments()
                .iter()
                .all(|argument| argument.offset() + argument.size() <= kernel.kernarg_size())
        );
        for argument in kernel.arguments() {
            let size = argument.ty().and_then(hsaco::Type::size);
            assert!(size.is_none_or(|size| size == argument.size()));
        }
        let is_typed = kernel.arguments().iter().all(|a| a.ty().is_some());
        assert_eq!(kernel.signature().is_some(), is_typed);
    }
    for global in object.globals() {
        assert!(global.alignment().is_power_of_two());
        assert_eq!(global.address() % global.alignment() as u64, 0);
    }
}

/// Follows every offset with no check of its own, so that a bad one panics on a slice.
fn read_like_a_loader(image: &[u8]) {
    let number = |bytes: &[u8], at: usize, len: usize| {
        bytes[at..][..len]
            .iter()
            .rfold(0, |n, &byte| n << 8 | usize::from(byte))
    };
    let string_at = |table: &[u8], at: usize| assert!(table[at..].contains(&0));
    let section = |index: usize| {
        &image[number(image, 40, 8)..][..64 * number(image, 60, 2)][64 * index..][..64]
    };
    let contents = |header: &[u8]| {
        let len = if number(header, 4, 4) == 8 {
            0
        } else {
            number(header, 32, 8)
        };
        &image[number(header, 24, 8)..][..len]
    };

    for index in 0..number(image, 56, 2) {
        let header = &image[number(image, 32, 8) + index * number(image, 54, 2)..][..56];
        let segment = &image[number(header, 8, 8)..][..number(header, 32, 8)];
        assert!(number(header, 0, 4) != 1 || segment.len() <= number(header, 40, 8));
    }
    for header in (0..number(image, 60, 2)).map(section) {
        string_at(
            contents(section(number(image, 62, 2))),
            number(header, 0, 4),
        );
        let (data, linked) = (contents(header), contents(section(number(header, 40, 4))));
        match number(header, 4, 4) {
            2 | 11 => data
                .chunks(24)
                .for_each(|symbol| string_at(linked, number(symbol, 0, 4))),
            4 => data
                .chunks(24)
                .for_each(|relocation| assert!(24 * number(relocation, 12, 4) < linked.len())),
            7 if !data.is_empty() => {
                assert!(12 + number(data, 0, 4) + number(data, 4, 4) <= data.len())
            }
            _ => {}
        }
    }
}
