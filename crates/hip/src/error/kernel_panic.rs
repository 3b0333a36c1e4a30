/// Where and why a kernel written in Rust panicked. Of several threads that do, it tells of the first.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "a kernel panicked at {file}:{line}:{column}, in thread {thread:?} of block {block:?}: {message}"
)]
#[non_exhaustive]
pub struct KernelPanic {
    /// The message. Numbers and strings in it are shown without their width or precision, and other values as `_`.
    pub message: String,
    /// The source file, as the compiler was given it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// The block's position in the grid.
    pub block: (u32, u32, u32),
    /// The thread's position in its block.
    pub thread: (u32, u32, u32),
}
