//! The resources of a launch, in an iterator that fits in two registers.

use super::LaunchArgs;
use crate::order::Use;

/// A launch's buffers, and then its module.
///
/// A chain of the standard adapters would do the same, but is large, and is copied several times on
/// its way to the stream.
#[derive(Clone)]
pub(super) struct Uses<'l, 'a> {
    launch: &'l LaunchArgs<'a>,
    /// How many have been given out.
    place: usize,
}

impl<'l, 'a> Uses<'l, 'a> {
    #[inline(always)]
    pub(super) fn of(launch: &'l LaunchArgs<'a>) -> Self {
        Self { launch, place: 0 }
    }
}

impl<'a> Iterator for Uses<'_, 'a> {
    type Item = Use<'a>;

    #[inline]
    fn next(&mut self) -> Option<Use<'a>> {
        let (buffers, place) = (self.launch.buffers.as_slice(), self.place);
        self.place += 1;
        match buffers.get(place) {
            Some(&(resource, access)) => Some(resource.use_as(access.into())),
            None => (place == buffers.len()).then(|| self.launch.function.execution()),
        }
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, Use<'a>) -> B>(self, mut sum: B, mut add: F) -> B {
        let Some(buffers) = self.launch.buffers.as_slice().get(self.place..) else {
            return sum;
        };
        for &(resource, access) in buffers {
            sum = add(sum, resource.use_as(access.into()));
        }
        add(sum, self.launch.function.execution())
    }
}
