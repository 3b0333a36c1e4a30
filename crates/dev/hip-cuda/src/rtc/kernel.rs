//! What CUDA reveals of compiled code.

#[derive(Debug, Default)]
pub(super) struct Kernel {
    pub(super) name: String,
    pub(super) parameters: Vec<Parameter>,
    /// From `__launch_bounds__`.
    pub(super) max_threads: Option<u32>,
    pub(super) registers: u32,
    pub(super) shared_bytes: u32,
    pub(super) stack_bytes: u32,
}

#[derive(Debug, PartialEq)]
pub(super) struct Parameter {
    pub(super) offset: u32,
    pub(super) size: u32,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Pointer,
    Value,
    /// A pointer or a 64-bit integer.
    Unknown,
}

/// A `__device__`, `__constant__` or `__managed__` variable.
#[derive(Debug)]
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) size: u64,
    pub(super) alignment: u64,
}

impl Kernel {
    pub(super) fn has_unknown_parameter(&self) -> bool {
        self.parameters
            .iter()
            .any(|parameter| parameter.kind == Kind::Unknown)
    }

    pub(super) fn parameter_bytes(&self) -> u32 {
        self.parameters
            .last()
            .map_or(0, |last| last.offset + last.size)
    }
}
