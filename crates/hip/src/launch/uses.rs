//! The resources of a launch, in an iterator that fits in two registers.

use super::LaunchArgs;
use crate::order::Use;

/// A launch's buffers, then what it declared, then its module.
///
/// A chain of the standard adapters would do the same, but it has over a hundred bytes, and copying
/// those took a quarter of our share of a launch.
#[derive(Clone)]
pub(super) struct Uses<'l, 'a> {
    launch: &'l LaunchArgs<'a>,
    /// Counts through the arguments, and on through the rest.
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
        let (args, function) = (self.launch.args.as_slice(), self.launch.function);
        while let Some(arg) = args.get(self.place) {
            let parameter = function.parameters().get(self.place);
            self.place += 1;
            if let Some(used) = parameter.and_then(|parameter| arg.used(parameter)) {
                return Some(used);
            }
        }
        let (extra, place) = (self.launch.extra.as_slice(), self.place - args.len());
        self.place += 1;
        let module = (place == extra.len()).then(|| function.execution());
        extra.get(place).copied().or(module)
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, Use<'a>) -> B>(mut self, mut sum: B, mut add: F) -> B {
        let (args, function) = (self.launch.args.as_slice(), self.launch.function);
        if self.place > 0 {
            for used in self.by_ref() {
                sum = add(sum, used);
            }
            return sum;
        }
        for (arg, parameter) in args.iter().zip(function.parameters()) {
            if let Some(used) = arg.used(parameter) {
                sum = add(sum, used);
            }
        }
        for &used in self.launch.extra.as_slice() {
            sum = add(sum, used);
        }
        add(sum, function.execution())
    }
}
