//! The tables of signatures that `hiprtc` has the compiler write. `docs/code-objects.md` describes
//! their text. Users store them, so a new form needs a new [`SYMBOL`] and a new `MAGIC`.

use super::{MAX_DEPTH, spelling};
use crate::error::{integer, slice};
use crate::{Error, Result, Scalar, Type};

/// What the name of a table's symbol contains. Linked code has a table for each source.
pub(crate) const SYMBOL: &[u8] = b"__hsaco_signatures_1";
/// Starts a table that was added to finished code. Its length follows, as a little-endian `u64`.
const MAGIC: &[u8] = b"HSACO-TYPES-1\0";

#[derive(PartialEq)]
pub(super) struct Row {
    pub(super) subject: Subject,
    pub(super) names: Vec<Option<Box<str>>>,
    pub(super) types: Vec<Type>,
}

/// Which kernels a row is about.
#[derive(PartialEq)]
pub(super) enum Subject {
    /// The `extern "C"` kernel of this name.
    Symbol(String),
    /// The C++ kernel of this qualified name, or all instances of this template.
    Name(String),
    /// The kernel that this name expression was lowered to.
    Expression(String),
}

/// The table that was added at `offset`, if any. Anything else there is padding.
pub(crate) fn read_added(bytes: &[u8], offset: usize) -> Result<Option<&[u8]>> {
    const PART: &str = "table of signatures";
    let tail = &bytes[offset..];
    if tail.is_empty() || !(tail.starts_with(MAGIC) || MAGIC.starts_with(tail)) {
        return Ok(None);
    }
    let at = (offset + MAGIC.len()) as u64;
    slice(bytes, at + 8, integer(bytes, at, 8, PART)?, PART).map(Some)
}

pub(crate) fn append(bytes: &mut Vec<u8>, table: &[u8]) {
    bytes.extend_from_slice(MAGIC);
    bytes.extend_from_slice(&(table.len() as u64).to_le_bytes());
    bytes.extend_from_slice(table);
}

pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Row>> {
    let damaged = |what: &str| Error::malformed(format!("its table of signatures {what}"));
    let text = str::from_utf8(bytes).map_err(|_| damaged("is not UTF-8"))?;
    // The compiler builds it from string literals, and leaves their ends in.
    let text = text.replace('\0', "");
    let lines = text
        .strip_suffix('\n')
        .ok_or_else(|| damaged("is cut short"))?;
    let rows = lines.split('\n').enumerate().map(|(index, line)| {
        row(line).ok_or_else(|| damaged(&format!("cannot be read at line {}", index + 1)))
    });
    rows.collect()
}

fn row(line: &str) -> Option<Row> {
    let mut fields = line.split('\t');
    let subject = match fields.next()?.split_once(' ')? {
        ("symbol", name) => Subject::Symbol(name.into()),
        ("name", name) => Subject::Name(name.into()),
        ("expression", text) => Subject::Expression(text.into()),
        _ => return None,
    };
    let names = fields.next()?.split(' ').filter(|name| !name.is_empty());
    let names = names.map(|name| match name {
        "-" => Some(None),
        _ => is_identifier(name).then(|| Some(name.into())),
    });
    Some(Row {
        subject,
        names: names.collect::<Option<_>>()?,
        types: fields.map(|text| ty(text, 0)).collect::<Option<_>>()?,
    })
}

fn is_identifier(name: &str) -> bool {
    name.bytes()
        .all(|c| c.is_ascii_alphanumeric() || b"_$\\".contains(&c) || !c.is_ascii())
}

fn ty(text: &str, depth: usize) -> Option<Type> {
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    let sized = || {
        let (size, rest) = rest.split_once(' ')?;
        Some((size.parse::<u32>().ok()?, rest))
    };
    let inner = |text| (depth < MAX_DEPTH).then(|| ty(text, depth + 1))?;
    Some(match (word, rest) {
        ("*const" | "*mut", _) => Type::Pointer {
            pointee: Box::new(inner(rest)?),
            is_const: word == "*const",
        },
        ("vector", _) => match (sized()?, inner(sized()?.1)?) {
            ((size, _), Type::Scalar(element)) => Type::Vector {
                element,
                lanes: size / element.size() as u32,
            },
            ((_, name), _) => Type::Unknown {
                name: format!("vector of {name}").into(),
            },
        },
        ("struct", _) => {
            let (size, name) = sized()?;
            let size = (size != 0).then_some(size);
            // A program may have a `half` of its own, of another size.
            let is_same = |ty: &Type| size.is_none_or(|size| ty.size() == Some(size as usize));
            let known = spelling::known(name).filter(is_same);
            known.unwrap_or_else(|| Type::Struct {
                name: name.into(),
                size,
            })
        }
        ("other", name) => {
            spelling::known(name).unwrap_or_else(|| Type::Unknown { name: name.into() })
        }
        ("void", "") => Type::Void,
        (_, "") => Type::Scalar(scalar(word)?),
        _ => return None,
    })
}

fn scalar(word: &str) -> Option<Scalar> {
    Some(match word {
        "bool" => Scalar::Bool,
        "i8" => Scalar::I8,
        "u8" => Scalar::U8,
        "i16" => Scalar::I16,
        "u16" => Scalar::U16,
        "i32" => Scalar::I32,
        "u32" => Scalar::U32,
        "i64" => Scalar::I64,
        "u64" => Scalar::U64,
        "i128" => Scalar::I128,
        "u128" => Scalar::U128,
        "f32" => Scalar::F32,
        "f64" => Scalar::F64,
        _ => return None,
    })
}
