//! A code object, and the cache of its decoded instructions.

use std::fmt::{self, Write};
use std::sync::OnceLock;

use crate::block::Block;
use crate::decode::{Instruction, MAX_SIZE};
use crate::kernel::Launch;
use crate::{Arch, Device, Dispatch, Fault, FaultKind, Region, Stats, memory, schedule};

const PAGE_WORDS: usize = 1024;

/// The block that starts at each word.
type Page = Box<[OnceLock<Block>; PAGE_WORDS]>;

/// A loaded code object, and its instructions as far as they have run.
pub struct Code {
    arch: Arch,
    image: Region,
    pages: Box<[OnceLock<Page>]>,
}

impl Code {
    /// The code object whose loaded and relocated segments are `image`.
    ///
    /// Each instruction is decoded when it first runs; later changes to it have no effect.
    pub fn new(arch: Arch, image: Region) -> Self {
        let pages = (image.len as usize).div_ceil(4 * PAGE_WORDS);
        Self {
            arch,
            image,
            pages: (0..pages).map(|_| OnceLock::new()).collect(),
        }
    }

    /// Runs a kernel of this code object to its end. A short dispatch runs on the calling thread,
    /// and a longer one on every core.
    ///
    /// # Errors
    ///
    /// The first fault of any wave, which stops all the others.
    pub fn run(&self, dispatch: &Dispatch<'_>, device: &dyn Device) -> Result<Stats, Fault> {
        schedule::run(self, &Launch::new(self, dispatch)?, device)
    }

    pub(crate) fn arch(&self) -> Arch {
        self.arch
    }

    /// Up to `N` bytes of the image, and how many there were.
    pub(crate) fn read<const N: usize>(&self, address: u64) -> ([u8; N], usize) {
        let mut bytes = [0; N];
        let inside = |&offset: &usize| self.image.bounds().contains(address, offset as u32 + 1);
        let count = (0..N).take_while(inside).count();
        for (byte, offset) in bytes[..count].iter_mut().zip(0..) {
            // SAFETY: the byte is inside the image, which is readable while `self` holds it.
            *byte = unsafe { memory::load(address + offset, 1) } as u8;
        }
        (bytes, count)
    }

    /// The address of the image's first byte.
    pub(crate) fn start(&self) -> u64 {
        self.image.start
    }

    pub(crate) fn instruction(&self, pc: u64) -> Option<Instruction> {
        let (bytes, count) = self.read::<MAX_SIZE>(pc);
        Instruction::decode(self.arch, &bytes[..count])
    }

    #[inline(always)]
    pub(crate) fn fetch(&self, pc: u64) -> Result<&Block, FaultKind> {
        // Rotating turns a misaligned offset into one that is out of range.
        let word = pc.wrapping_sub(self.image.start).rotate_right(2) as usize;
        let page = self
            .pages
            .get(word / PAGE_WORDS)
            .ok_or(FaultKind::InvalidJump)?;
        let page = page.get_or_init(|| Box::new([const { OnceLock::new() }; PAGE_WORDS]));
        Ok(page[word % PAGE_WORDS].get_or_init(|| Block::compile(self, pc)))
    }

    /// The text and the encoding of the instruction at `pc`.
    pub(crate) fn describe(&self, pc: u64) -> String {
        let (bytes, count) = self.read::<MAX_SIZE>(pc);
        let (mut text, size) = match Instruction::decode(self.arch, &bytes[..count]) {
            Some(instruction) => (format!("{instruction:#} //"), instruction.size()),
            None if count < 4 => return String::new(),
            None => (".long".to_owned(), 4),
        };
        for word in bytes[..size].as_chunks().0 {
            // Writing to a `String` cannot fail.
            let _ = write!(text, " {:#010x}", u32::from_le_bytes(*word));
        }
        text
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Code")
            .field("arch", &self.arch)
            .field("image", &self.image)
            .finish_non_exhaustive()
    }
}
