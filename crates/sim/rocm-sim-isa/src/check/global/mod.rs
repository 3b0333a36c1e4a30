//! Who has accessed device memory, and which of its bytes were never written.
//!
//! Memory is followed in *lines* of 128 bytes, so that the lanes of an instruction mostly come to one or two
//! visits. Each line keeps a few [records](record) of accesses. Where there are more, some are
//! forgotten, which can hide a race but not invent one.

mod copy;
mod crowd;
mod page;
mod record;
mod scattered;
mod visit;

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use self::copy::Side;
pub(super) use self::crowd::{Author, Ticket};
use self::page::Page;
pub(super) use self::record::{Record, Viewpoint};
pub(super) use self::scattered::{Pass, is_scattered};
pub(super) use self::visit::{Visit, visits};

/// Bytes in a line.
pub(super) const LINE: u64 = 128;
/// Lines in a [`Page`].
const PAGE_LINES: u64 = 32;
/// Pages in a section, which is what a shadow first sets up on an access.
const SECTION_PAGES: u64 = 64;
/// Bytes in a section.
const SECTION: u64 = LINE * PAGE_LINES * SECTION_PAGES;

/// One bit for each byte of a line.
pub(super) type Bytes = u128;

/// The `len` bytes from `first` on, as far as they are in a line. `first` may lie before it.
#[inline(always)]
pub(super) fn span(first: i64, len: u64) -> Bytes {
    let below = |limit: i64| match limit {
        ..=0 => 0,
        1..128 => (1 << limit) - 1,
        _ => Bytes::MAX,
    };
    below(first.saturating_add_unsigned(len)) & !below(first)
}

/// A bit for each word of a line that has any of `bytes`.
#[inline(always)]
fn words_of(bytes: Bytes) -> u32 {
    let half = |bytes: u64| {
        let mut bits = (bytes | bytes >> 1 | bytes >> 2 | bytes >> 3) & 0x1111_1111_1111_1111;
        bits = (bits | bits >> 3) & 0x0303_0303_0303_0303;
        bits = (bits | bits >> 6) & 0x000f_000f_000f_000f;
        bits = (bits | bits >> 12) & 0x0000_00ff_0000_00ff;
        u32::from((bits | bits >> 24) as u16)
    };
    half(bytes as u64) | half((bytes >> 64) as u64) << 16
}

type Section = Box<[Page]>;

/// What the checker knows of a range of memory. It takes room only where the memory is accessed.
pub struct Shadow {
    start: u64,
    len: u64,
    sections: Box<[OnceLock<Section>]>,
    is_shared: AtomicBool,
    is_all_written: AtomicBool,
}

impl Shadow {
    /// That of `len` bytes at `start`, which were never written.
    pub fn new(start: u64, len: u64) -> Self {
        let sections = len.div_ceil(SECTION);
        Self {
            start,
            len,
            sections: (0..sections).map(|_| OnceLock::new()).collect(),
            is_shared: AtomicBool::new(false),
            is_all_written: AtomicBool::new(false),
        }
    }

    /// Any byte may have been written, by something that the checker does not watch.
    pub fn assume_written(&self) {
        self.is_all_written.store(true, Relaxed);
    }

    /// The host or another process can write it at any time.
    pub fn share(&self) {
        self.assume_written();
        self.is_shared.store(true, Relaxed);
    }

    pub(super) fn is_shared(&self) -> bool {
        self.is_shared.load(Relaxed)
    }

    /// All bytes of a line if it is known which were written, and otherwise none.
    #[inline(always)]
    pub(super) fn followed(&self) -> Bytes {
        if self.is_all_written.load(Relaxed) {
            0
        } else {
            Bytes::MAX
        }
    }

    /// The address of the `line`th line.
    pub(super) fn address(&self, line: u64) -> u64 {
        self.start + line * LINE
    }

    /// The page of the `line`th line, which must exist, and the line's index in it.
    #[inline(always)]
    pub(super) fn page(&self, line: u64) -> (&Page, usize) {
        let page = line / PAGE_LINES;
        let page = &self.section(page / SECTION_PAGES)[(page % SECTION_PAGES) as usize];
        (page, (line % PAGE_LINES) as usize)
    }

    #[inline(always)]
    fn section(&self, index: u64) -> &[Page] {
        self.sections[index as usize].get_or_init(|| {
            let pages = self.len.div_ceil(LINE * PAGE_LINES).min(SECTION_PAGES);
            (0..pages).map(|_| Page::default()).collect()
        })
    }
}

impl fmt::Debug for Shadow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shadow")
            .field("start", &self.start)
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
