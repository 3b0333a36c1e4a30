#![doc = include_str!("../README.md")]
#![cfg(target_os = "linux")]
#![allow(non_snake_case, reason = "the names are C's")]

#[macro_use]
mod export;
#[macro_use]
mod table;

mod blaslt;
mod rtc;
mod runtime;
