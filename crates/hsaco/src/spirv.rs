//! The SPIR-V that `--offload-arch=amdgcnspirv` puts into a bundle.

use std::ffi::CStr;
use std::fmt;

use crate::error::ensure;
use crate::{Error, Result};

pub(crate) const MAGIC: &[u8] = &0x0723_0203_u32.to_le_bytes();
/// What stands for the processor in the id of its bundle entry.
pub(crate) const PROCESSOR: &str = "amdgcnspirv";
const HEADER_WORDS: usize = 5;
const OP_ENTRY_POINT: u16 = 15;
/// The opcode, the execution model and the function come before an entry point's name.
const NAME_WORD: usize = 3;

/// Code for no processor in particular, which HIP compiles for a device when it is loaded.
///
/// Each instruction lies within the bytes. What the instructions say is taken on trust.
#[derive(Clone)]
pub struct Spirv {
    bytes: Vec<u8>,
    kernel_names: Vec<Box<str>>,
}

impl Spirv {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let (words, rest) = bytes.as_chunks::<4>();
        ensure(
            rest.is_empty() && words.len() > HEADER_WORDS,
            "its SPIR-V is cut short",
        )?;
        let mut words = &words[HEADER_WORDS..];
        let mut kernel_names = Vec::new();
        while let Some(&[a, b, c, d]) = words.first() {
            let (opcode, len) = (u16::from_le_bytes([a, b]), u16::from_le_bytes([c, d]));
            let instruction;
            (instruction, words) = words
                .split_at_checked(len.into())
                .filter(|_| len != 0)
                .ok_or_else(|| Error::malformed("a SPIR-V instruction has the wrong length"))?;
            if opcode == OP_ENTRY_POINT {
                let name = instruction
                    .get(NAME_WORD..)
                    .and_then(|tail| CStr::from_bytes_until_nul(tail.as_flattened()).ok())
                    .and_then(|name| name.to_str().ok())
                    .ok_or_else(|| Error::malformed("a SPIR-V kernel has no usable name"))?;
                kernel_names.push(name.into());
            }
        }
        kernel_names.sort_unstable();
        Ok(Self {
            bytes: bytes.to_vec(),
            kernel_names,
        })
    }

    /// The SPIR-V module.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The names of its kernels, sorted. The rest is known only once it is compiled.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.kernel_names.iter().map(|name| &**name)
    }
}

impl fmt::Debug for Spirv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spirv")
            .field("len", &self.bytes.len())
            .field("kernels", &self.kernel_names)
            .finish()
    }
}
