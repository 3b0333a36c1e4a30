//! Runs compiled kernels straight on the interpreter, so that one process can cover every
//! architecture and wave size, and compares the decoder with LLVM's.

pub mod audit;
pub mod cases;
mod clock;
mod disassembler;
pub mod kernel_files;
mod module;
pub mod syntax;

pub use clock::cpu_time;
pub use disassembler::Disassembler;
pub use module::{Buffer, Config, Launch, Module};
