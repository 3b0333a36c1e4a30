//! Feeds the parser arbitrary bytes, and checks what it accepts.
#![no_main]

#[path = "../tests/hsaco/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    invariants::check(bytes);
});
