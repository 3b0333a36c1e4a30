use std::fmt;
use std::iter::FusedIterator;

use super::{HipView, HipViewMut, Region};

/// The iterator of [`HipSlice::chunks`](super::HipSlice::chunks).
pub struct Chunks<'a, T> {
    rest: Region<'a, T>,
    size: usize,
}

/// The iterator of [`HipSlice::chunks_mut`](super::HipSlice::chunks_mut).
pub struct ChunksMut<'a, T>(pub(crate) Chunks<'a, T>);

impl<'a, T> Chunks<'a, T> {
    pub(crate) fn new(rest: Region<'a, T>, size: usize) -> Option<Self> {
        (size != 0).then_some(Self { rest, size })
    }
}

impl<'a, T> Iterator for Chunks<'a, T> {
    type Item = HipView<'a, T>;

    fn next(&mut self) -> Option<Self::Item> {
        let (chunk, rest) = self.rest.split_at(self.size.min(self.rest.len))?;
        self.rest = rest;
        (chunk.len != 0).then_some(HipView(chunk))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.rest.len.div_ceil(self.size);
        (count, Some(count))
    }
}

impl<'a, T> Iterator for ChunksMut<'a, T> {
    type Item = HipViewMut<'a, T>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|view| HipViewMut(view.0))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<T> ExactSizeIterator for Chunks<'_, T> {}
impl<T> ExactSizeIterator for ChunksMut<'_, T> {}
impl<T> FusedIterator for Chunks<'_, T> {}
impl<T> FusedIterator for ChunksMut<'_, T> {}

impl<T> fmt::Debug for Chunks<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rest.debug("Chunks", f)
    }
}

impl<T> fmt::Debug for ChunksMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.rest.debug("ChunksMut", f)
    }
}
