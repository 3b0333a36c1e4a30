//! What holds only of AMD's compiler and loader: its targets, headers, messages and faults.

mod behaviour;
mod build_script;
mod cache;
mod dialect;
mod linking;
mod loader;
mod options;
mod refusals;
mod signatures;
mod sources;

const TARGET: &str = "gfx1100";
