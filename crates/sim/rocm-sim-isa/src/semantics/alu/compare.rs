//! Comparisons.

use crate::number::{F16, Float, Value};
use crate::semantics::operation::{Operation, fast};

const LESS: u32 = 1;
const EQUAL: u32 = 2;
const GREATER: u32 = 4;
const UNORDERED: u32 = 8;

/// Each name's index is the set of relations for which the test holds.
const TESTS: [&str; 16] = [
    "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt",
    "t",
];

/// The comparison called `name`, such as `lt_f32`.
pub(super) fn operation(name: &str) -> Option<Operation> {
    let (test, kind) = name.split_once('_')?;
    if test == "class" {
        return Some(match kind {
            "f16" => fast(|a: F16, classes: u16| u32::from(classes) >> a.class() & 1 != 0),
            // Taken as bits, since a subnormal stays one in every mode.
            "f32" => fast(|a: u32, classes: u32| classes >> f32::from_bits(a).class() & 1 != 0),
            _ => fast(|a: f64, classes: u32| classes >> a.class() & 1 != 0),
        });
    }
    let relations = if test == "ne" {
        LESS | GREATER
    } else {
        TESTS.iter().position(|&known| known == test)? as u32
    };
    Some(match kind {
        "u16" => compare(relations, |a: u16| u32::from(a)),
        "i16" => compare(relations, |a: i16| i32::from(a)),
        "u32" => compare(relations, |a: u32| a),
        "i32" => compare(relations, |a: i32| a),
        "u64" => compare(relations, |a: u64| a),
        "i64" => compare(relations, |a: i64| a),
        "f16" => compare(relations, F16::to_f32),
        "f32" => compare(relations, |a: f32| a),
        "f64" => compare(relations, |a: f64| a),
        _ => return None,
    })
}

fn compare<T: Value, K: PartialOrd>(
    relations: u32,
    key: impl Fn(T) -> K + Copy + Send + Sync + 'static,
) -> Operation {
    fast(
        #[inline(always)]
        move |a: T, b: T| {
            let (a, b) = (key(a), key(b));
            let ordered = (u32::from(a < b) * LESS)
                | (u32::from(a == b) * EQUAL)
                | (u32::from(a > b) * GREATER);
            relations & if ordered == 0 { UNORDERED } else { ordered } != 0
        },
    )
}
