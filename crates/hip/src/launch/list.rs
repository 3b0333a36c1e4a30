//! A list that is free to make while it is short.

use std::mem::MaybeUninit;

/// Holds up to `N` items in place, and more on the heap.
///
/// `SmallVec` has a `Drop` of its own, which would make the borrows in its items last to the end of the
/// scope. `TinyVec` fills all its room when it is made, which is a good part of what a launch may cost.
pub(crate) struct List<T, const N: usize> {
    len: usize,
    /// The first `len` are the items, if that is at most `N`.
    in_place: [MaybeUninit<T>; N],
    /// All the items, if there are more.
    spilled: Vec<T>,
}

impl<T: Copy, const N: usize> List<T, N> {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self {
            len: 0,
            in_place: [const { MaybeUninit::uninit() }; N],
            spilled: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(super) fn push(&mut self, item: T) {
        let len = self.len;
        match self.in_place.get_mut(len) {
            Some(place) => _ = place.write(item),
            None => self.spill(item),
        }
        self.len = len + 1;
    }

    #[cold]
    #[inline(never)]
    fn spill(&mut self, item: T) {
        if self.len == N {
            self.spilled = self.as_slice().to_vec();
        }
        self.spilled.push(item);
    }

    /// Makes this a list of what `make` gives for each of `sources`.
    #[inline(always)]
    pub(super) fn replace_with<S>(&mut self, sources: &[S], make: impl Fn(&S) -> T) {
        self.len = 0;
        match self.in_place.get_mut(..sources.len()) {
            Some(places) => {
                for (place, source) in places.iter_mut().zip(sources) {
                    place.write(make(source));
                }
            }
            None => self.spilled = collect(sources, make),
        }
        self.len = sources.len();
    }

    #[inline(always)]
    pub(crate) fn as_slice(&self) -> &[T] {
        match self.in_place.get(..self.len) {
            // SAFETY: each was written before `len` took it in, and `MaybeUninit<T>` has the layout of `T`.
            Some(items) => unsafe { &*(std::ptr::from_ref(items) as *const [T]) },
            None => self.as_spilled(),
        }
    }

    #[cold]
    #[inline(never)]
    fn as_spilled(&self) -> &[T] {
        &self.spilled
    }

    /// Where the items start.
    #[inline(always)]
    pub(crate) fn as_mut_ptr(&mut self) -> *mut T {
        if self.len <= N {
            self.in_place.as_mut_ptr().cast()
        } else {
            self.spilled.as_mut_ptr()
        }
    }
}

#[cold]
#[inline(never)]
fn collect<S, T>(sources: &[S], make: impl Fn(&S) -> T) -> Vec<T> {
    sources.iter().map(make).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_what_a_vec_would_on_both_sides_of_its_room() {
        let (mut list, mut expected) = (List::<usize, 3>::new(), Vec::new());
        for item in 10..20 {
            assert_eq!(list.as_slice(), expected);
            assert_eq!(list.as_mut_ptr().cast_const(), list.as_slice().as_ptr());
            let mut doubled = List::<usize, 3>::new();
            doubled.replace_with(&expected, |item| 2 * item);
            assert!((doubled.as_slice().iter().copied()).eq(expected.iter().map(|item| 2 * item)));
            list.push(item);
            expected.push(item);
        }
    }
}
