//! Recognises loads that are meant to meet the stores of other waves, above all one that waits for a flag.
//!
//! An atomic load of LDS is encoded like any other, and so on some processors is one that only concerns a
//! workgroup. But a compiler leaves no ordinary load in a loop that changes neither its address nor memory.

use crate::Code;
use crate::decode::Instruction;
use crate::decode::fields::Fields;

/// The most instructions in such a loop, and between its end and the first turn, which may be peeled off.
const REACH: usize = 40;

/// Whether the `load` at `pc` is in such a loop, or comes shortly before one that repeats it.
pub(super) fn is_polling(code: &Code, pc: u64, load: &Instruction) -> bool {
    let mut ahead = from(code, pc).take_while(|(_, next)| !next.name.starts_with("s_barrier"));
    ahead.any(|(address, next)| match next.fields {
        Fields::Immediate(fields) if next.name.contains("branch") => {
            let end = address + next.size() as u64;
            let start = end.wrapping_add_signed(i64::from(fields.value.cast_signed()) * 4);
            let body = Vec::from_iter(from(code, start).take_while(|&(at, _)| at < end));
            body.last().is_some_and(|&(at, _)| at == address) && waits(&body, load)
        }
        _ => false,
    })
}

/// Whether the load at `pc` comes shortly before an atomic operation on LDS that it may be meant to spare, as in
/// `if (x > largest) atomicMax(&largest, x)`.
pub(super) fn is_guess(code: &Code, pc: u64) -> bool {
    let names = from(code, pc).map(|(_, next)| next.name);
    let spared = [
        "ds_min",
        "ds_max",
        "ds_or",
        "ds_and",
        "ds_cmpst",
        "flat_atomic",
    ];
    (names.take_while(|name| !name.starts_with("s_barrier") && *name != "s_endpgm"))
        .any(|name| spared.iter().any(|prefix| name.starts_with(prefix)))
}

fn from(code: &Code, start: u64) -> impl Iterator<Item = (u64, Instruction)> {
    super::instructions_from(code, start).take(REACH)
}

fn waits(body: &[(u64, Instruction)], load: &Instruction) -> bool {
    let has = |parts: &[&str]| {
        let names = body.iter().map(|(_, instruction)| instruction.to_string());
        names
            .into_iter()
            .any(|name| parts.iter().any(|part| name.contains(part)))
    };
    let repeats =
        |(_, other): &(u64, Instruction)| other.name == load.name && offset(other) == offset(load);
    let advances = has(&[
        "_add", "_sub", "_mad", "_mul", "_lsh", "_ashr", "_store", "_write",
    ]);
    body.iter().any(repeats) && !has(&["s_barrier"]) && (has(&["s_sleep"]) || !advances)
}

fn offset(load: &Instruction) -> Option<i32> {
    match load.fields {
        Fields::Lds(fields) => Some(fields.offset.into()),
        Fields::Flat(fields) => Some(fields.offset),
        _ => None,
    }
}
