//! The arithmetic of every ALU instruction, by mnemonic less its `v_` or `s_`.

mod compare;
mod convert;
mod float;
mod integer;
mod packed;
mod scalar;

use super::operation::Operation;
use crate::decode::fields::Vector;

/// Modifiers that choose between operations, such as `clamp` on integers, are taken out of
/// `fields`.
pub(super) fn vector(name: &str, fields: &mut Vector) -> Option<Operation> {
    if let Some(test) = name
        .strip_prefix("cmp_")
        .or_else(|| name.strip_prefix("cmpx_"))
    {
        return compare::operation(test);
    }
    if let Some(conversion) = name.strip_prefix("cvt_") {
        return convert::operation(conversion, fields);
    }
    if let Some(operation) = fields.clamp.then(|| integer::saturating(name)).flatten() {
        fields.clamp = false;
        return Some(operation);
    }
    integer::operation(name)
        .or_else(|| packed::operation(name, fields))
        .or_else(|| float::operation(name))
}

pub(super) fn scalar(name: &str) -> Option<Operation> {
    if let Some(test) = name.strip_prefix("cmp_") {
        return compare::operation(test);
    }
    // Scalar floating point is vector floating point on one lane.
    scalar::operation(name).or_else(|| match name.strip_prefix("cvt_") {
        Some(conversion) => convert::operation(conversion, &mut Vector::default()),
        None => float::operation(name),
    })
}
