//! Tells the panic handler which functions format a number or a string, so that it can report their values.
//!
//! `rocm-device` reads the table in `panic/message.rs`, and `hip` shows each kind in `device/kernel_panic.rs`.

use object::{Object, ObjectSymbol};

use crate::description::place_of;
use crate::{Error, Result};

const TABLE: &str = "rocm.panic.formatters";

#[derive(Debug, PartialEq, Eq)]
struct Formatter {
    kind: u8,
    /// How many thin references lead to the value.
    references: u8,
    size: u16,
}

/// Fills the image's table. A formatter that finds no room there has its values shown as unknown.
pub(crate) fn list(image: &mut [u8]) -> Result<()> {
    let elf = object::File::parse(&*image).map_err(Error::unreadable)?;
    let table = elf.symbol_by_name(TABLE);
    let Some((table, place)) =
        table.and_then(|table| Some((table.address(), place_of(&elf, &table)?)))
    else {
        return Err(Error::unreadable(
            "they do not have rocm-device's panic handler",
        ));
    };
    let entry = |symbol: object::Symbol<'_, '_>| {
        let name = rustc_demangle::try_demangle(symbol.name().ok()?).ok()?;
        let formatter = symbol
            .is_definition()
            .then(|| classify(&format!("{name:#}")))??;
        let [a, b, c, d] = i32::try_from(symbol.address().wrapping_sub(table).cast_signed())
            .ok()?
            .to_le_bytes();
        let [low, high] = formatter.size.to_le_bytes();
        Some([a, b, c, d, formatter.kind, formatter.references, low, high])
    };
    let functions = elf
        .symbols()
        .filter(|symbol| symbol.kind() == object::SymbolKind::Text);
    let entries = Vec::from_iter(functions.filter_map(entry));
    let room = image.get_mut(place).unwrap_or_default();
    for (place, entry) in room.chunks_exact_mut(8).zip(entries) {
        place.copy_from_slice(&entry);
    }
    Ok(())
}

/// What a function such as `<&u32 as core::fmt::Debug>::fmt` formats.
fn classify(function: &str) -> Option<Formatter> {
    let inside = function.strip_prefix('<')?.strip_suffix(">::fmt")?;
    let (mut ty, style) = inside.rsplit_once(" as core::fmt::")?;
    let mut references = 0_u8;
    while let Some(rest) = ty.strip_prefix("&mut ").or(ty.strip_prefix('&')) {
        (ty, references) = (rest, references.checked_add(1)?);
    }
    let size = match ty {
        "bool" => 1,
        "char" => 4,
        "usize" | "isize" => 8,
        _ => (ty
            .strip_prefix(['u', 'i', 'f'])
            .and_then(|bits| bits.parse().ok()))
        .map_or(0, |bits: u16| bits / 8),
    };
    let is_integer = size != 0 && ty.starts_with(['u', 'i']);
    let kind = match (ty, style) {
        ("str", "Display") => b't',
        ("str", "Debug") => b'q',
        ("dyn core::fmt::Display", "Display") | ("dyn core::fmt::Debug", "Debug") => b'd',
        ("core::fmt::Arguments", "Display" | "Debug") => b'a',
        ("bool", "Display" | "Debug") => b'b',
        ("char", "Display") => b'c',
        ("char", "Debug") => b'C',
        ("f32" | "f64", "Display") => b'f',
        ("f32" | "f64", "Debug" | "LowerExp") => b'F',
        (_, "Display" | "Debug") if is_integer => *ty.as_bytes().first()?,
        (_, "LowerHex" | "UpperHex") if is_integer => b'x',
        _ => return None,
    };
    // The last reference to a string or a `dyn` is wide, and is the value.
    let is_wide = matches!(kind, b't' | b'q' | b'd');
    Some(Formatter {
        references: references.checked_sub(is_wide.into())?,
        kind,
        size,
    })
}

#[cfg(test)]
mod tests {
    use super::classify;

    #[test]
    fn only_types_of_a_known_layout_are_listed() {
        let of = |ty, style| {
            let formatter = classify(&format!("<{ty} as core::fmt::{style}>::fmt"))?;
            Some((formatter.kind, formatter.references, formatter.size))
        };
        assert_eq!(of("usize", "Display"), Some((b'u', 0, 8)));
        assert_eq!(of("&mut &i16", "Debug"), Some((b'i', 2, 2)));
        assert_eq!(of("&&str", "Debug"), Some((b'q', 1, 0)));
        for unknown in [
            "str",
            "u8::Mine",
            "units::Metres",
            "[u8; 4]",
            "f16",
            "core::option::Option<u8>",
        ] {
            assert_eq!(of(unknown, "Debug"), None, "{unknown}");
        }
    }
}
