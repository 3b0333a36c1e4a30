//! Gives the kernels' arguments their names and types.
//!
//! There are two sources: the tables that `hiprtc` records, and mangled names. A table knows more,
//! so it goes first. Launches are refused on the strength of a type, so a wrong one is worse than
//! none: a list of types is taken only if it agrees with the metadata in number and in every size.

mod mangled;
mod spelling;
pub(crate) mod table;

use std::collections::HashMap;

use self::table::{Row, Subject};
use crate::names::Names;
use crate::{Argument, ArgumentKind, Kernel, Result, Type};

/// Real types have two or three levels. This bounds every recursion over a [`Type`].
const MAX_DEPTH: usize = 32;

pub(crate) fn apply(kernels: &mut [Kernel], tables: &[&[u8]], lowered: &Names) -> Result<()> {
    let rows = tables.iter().map(|bytes| table::parse(bytes));
    let rows = rows.collect::<Result<Vec<_>>>()?;
    let (mut by_symbol, mut by_name) = (HashMap::new(), HashMap::new());
    for row in rows.iter().flatten() {
        match &row.subject {
            Subject::Expression(text) => {
                by_symbol.extend(lowered.get(text).map(|symbol| (symbol, row)));
            }
            Subject::Symbol(symbol) => drop(by_symbol.insert(symbol, row)),
            // Overloads share a name, and then it says nothing about either.
            Subject::Name(name) => {
                let known = by_name.entry(name.as_str()).or_insert(Some(row));
                *known = known.filter(|known| *known == row);
            }
        }
    }
    for kernel in kernels {
        let demangled = mangled::demangle(&kernel.name);
        let exact = by_symbol.get(&*kernel.name).copied();
        let named = demangled.as_ref().and_then(|demangled| {
            let row: &Row = (*by_name.get(demangled.declared_name().as_str())?)?;
            // A template's row has no types, and a function's says nothing about a template.
            (row.types.is_empty() == demangled.is_template()).then_some(row)
        });
        let rows = || exact.into_iter().chain(named);

        let arguments = &mut kernel.arguments;
        if let Some(row) = rows().find(|row| row.names.len() == arguments.len()) {
            for (argument, name) in arguments.iter_mut().zip(&row.names) {
                argument.name = name.clone().or(argument.name.take());
            }
        }
        let recorded = rows().map(|row| &row.types);
        let mut candidates = recorded.chain(demangled.as_ref().map(|demangled| &demangled.types));
        if let Some(types) = candidates.find(|types| agrees(types, arguments)) {
            for (argument, ty) in arguments.iter_mut().zip(types) {
                argument.ty = Some(match ty.clone() {
                    Type::Struct { name, size: None } => Type::Struct {
                        name,
                        size: Some(argument.size),
                    },
                    ty => ty,
                });
            }
        }
        kernel.source_name = demangled.map(|demangled| demangled.name.into());
    }
    Ok(())
}

fn agrees(types: &[Type], arguments: &[Argument]) -> bool {
    types.len() == arguments.len()
        && types.iter().zip(arguments).all(|(ty, argument)| {
            let is_number = matches!(ty, Type::Scalar(_) | Type::Vector { .. });
            *ty != Type::Void
                && ty.size().is_none_or(|size| size == argument.size())
                && !(is_number && argument.kind == ArgumentKind::Pointer)
        })
}
