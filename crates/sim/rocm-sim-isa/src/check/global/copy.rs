//! Copies that no kernel makes.

use super::{Bytes, LINE, Shadow, Viewpoint, span};
use crate::check::state::{Progress, Published};
use crate::check::{Finding, Intent, Place, Work};

/// The start of what a copy reads or writes, and the shadow that covers all of it, if there is one.
pub type Side<'a> = (u64, Option<&'a Shadow>);

impl Work<'_> {
    /// Follows a copy of `len` bytes. What was never written stays so in the copy.
    pub fn copy(&self, (to, target): Side<'_>, (from, source): Side<'_>, len: u64) {
        let viewpoint = Viewpoint {
            work: self,
            published: &Published::new(1),
            progress: Progress::default(),
            threads: 0..1,
            follows: 0,
            ticket: None,
        };
        if let Some(source) = source {
            source.record(from, len, Intent::Read, &viewpoint, |_, _| Bytes::MAX);
        }
        if let Some(target) = target {
            let source = source.filter(|source| source.followed() != 0);
            target.record(to, len, Intent::Write, &viewpoint, |start, len| {
                source.map_or(Bytes::MAX, |source| {
                    source.written(from + (start - to), len)
                })
            });
        }
    }
}

impl Shadow {
    /// `written` says which bytes of each piece of a store are known, from its address and length.
    fn record(
        &self,
        start: u64,
        len: u64,
        intent: Intent,
        viewpoint: &Viewpoint<'_>,
        written: impl Fn(u64, u64) -> Bytes,
    ) {
        let mut has_raced = false;
        for (line, first, len) in self.pieces(start, len) {
            let mut new = viewpoint.record(0, intent);
            new.bytes = span(first.cast_signed(), len);
            let known = written(self.address(line) + first, len) << first;
            let (page, index) = self.page(line);
            let mut locked = page.lock(index);
            if intent.writes() {
                locked.set_written(locked.written() & !new.bytes | known & new.bytes);
            }
            let rival = viewpoint
                .work
                .checks
                .streams
                .then(|| locked.visit(new, viewpoint));
            drop(locked);
            if let Some(rival) = rival.flatten().filter(|_| !has_raced) {
                has_raced = true;
                let byte = (rival.bytes & new.bytes).trailing_zeros();
                viewpoint.work.observer.found(&Finding::Race {
                    accesses: [rival.author(byte), new.author(byte)],
                    place: Place::Global(self.address(line) + u64::from(byte)),
                });
            }
        }
    }

    /// A bit for each of at most 128 bytes, set if it was written.
    fn written(&self, start: u64, len: u64) -> Bytes {
        let (mut written, mut done) = (0, 0);
        for (line, first, len) in self.pieces(start, len) {
            let (page, index) = self.page(line);
            written |= (page.lock(index).written() >> first & span(0, len)) << done;
            done += len;
        }
        written
    }

    /// Each line of a range, with the first byte and the number of bytes that the range has in it.
    fn pieces(&self, start: u64, len: u64) -> impl Iterator<Item = (u64, u64, u64)> {
        let start = start - self.start;
        let end = self.len.min(start + len);
        (start / LINE..end.div_ceil(LINE)).map(move |line| {
            let first = start.max(line * LINE);
            (line, first % LINE, end.min((line + 1) * LINE) - first)
        })
    }
}
