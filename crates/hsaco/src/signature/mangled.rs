//! Reads a kernel's name and its parameters' types out of its mangled name.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};

use super::{MAX_DEPTH, spelling};
use crate::Type;

/// A mangled name refers back to its own parts, so its text can grow exponentially.
const MAX_GROWTH: usize = 64;

pub(super) struct Demangled {
    /// With its namespaces and template arguments.
    pub(super) name: String,
    pub(super) types: Vec<Type>,
}

impl Demangled {
    pub(super) fn is_template(&self) -> bool {
        self.name.ends_with('>')
    }

    /// The name as a table has it: with no template arguments, and no anonymous namespaces.
    pub(super) fn declared_name(&self) -> String {
        let name = self.name.split('<').next().unwrap_or_default();
        name.replace("(anonymous namespace)::", "")
    }
}

/// `None` unless `symbol` is the mangled name of a function.
pub(super) fn demangle(symbol: &str) -> Option<Demangled> {
    // A suffix makes the name of a `static` kernel unique.
    let symbol = symbol.split('.').next().filter(|s| s.starts_with("_Z"))?;
    let mut text = Bounded {
        text: String::new(),
        limit: symbol.len().saturating_mul(MAX_GROWTH),
    };
    let options = DemangleOptions::new().no_return_type();
    let parsed = Symbol::new(symbol).ok()?;
    parsed.structured_demangle(&mut text, &options).ok()?;

    let text = text.text.strip_suffix(')')?;
    let open = outermost_from_the_end(text).find(|&(_, c)| c == '(')?.0;
    let (name, mut list) = (&text[..open], &text[open + 1..]);
    let is_template = name.ends_with('>');
    let mut types = Vec::new();
    while !list.is_empty() {
        let comma = outermost_from_the_end(list).find(|&(_, c)| c == ',');
        let (rest, last) = list.split_at(comma.map_or(0, |(at, _)| at));
        let last = last.trim_start_matches([',', ' ']);
        // An empty pack leaves an empty place.
        types.extend((!last.is_empty()).then(|| parse(last, is_template, 0)));
        list = rest;
    }
    types.reverse();
    let name = name.to_owned();
    Some(Demangled { name, types })
}

/// The characters of `text`, last first, that no bracket after them encloses.
fn outermost_from_the_end(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0_usize;
    text.char_indices().rev().filter(move |&(_, c)| {
        let is_outermost = depth == 0;
        match c {
            ')' | '>' | ']' | '}' => depth += 1,
            '(' | '<' | '[' | '{' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_outermost
    })
}

/// A type as the demangler prints it, such as `float const*`.
fn parse(text: &str, in_template: bool, depth: usize) -> Type {
    let text = unqualified(text).0;
    let pointee = ["*", "&&", "&"]
        .iter()
        .find_map(|end| text.strip_suffix(end));
    if let Some(pointee) = pointee.filter(|_| depth < MAX_DEPTH) {
        return Type::Pointer {
            is_const: unqualified(pointee).1,
            pointee: Box::new(parse(pointee, in_template, depth + 1)),
        };
    }
    spelling::known(text).unwrap_or_else(|| {
        let name = text.replace("(anonymous namespace)::", "");
        // In a template, `Traits<T>::Sum` is mangled as it was written, and may be a typedef.
        let is_plain =
            |c: char| c.is_alphanumeric() || "_>".contains(c) || (c == ':' && !in_template);
        match outermost_from_the_end(&name).all(|(_, c)| is_plain(c))
            && !spelling::is_builtin(&name)
        {
            true => Type::Struct {
                name: name.into(),
                size: None,
            },
            false => Type::Unknown { name: text.into() },
        }
    })
}

/// `text` without its outermost qualifiers, and whether `const` was one.
fn unqualified(mut text: &str) -> (&str, bool) {
    let mut is_const = false;
    while let Some((rest, word @ ("const" | "volatile" | "restrict"))) = text.rsplit_once(' ') {
        is_const |= word == "const";
        text = rest;
    }
    (text, is_const)
}

struct Bounded {
    text: String,
    limit: usize,
}

impl fmt::Write for Bounded {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        if self.text.len() + piece.len() > self.limit {
            return Err(fmt::Error);
        }
        self.text.push_str(piece);
        Ok(())
    }
}
