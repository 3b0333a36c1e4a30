use super::{HipUnifiedSlice, HipView, HipViewMut, HostMut, HostRef, PinnedHostSlice};

/// Host memory that a copy can read. Sealed.
///
/// A copy from a slice, array or `Vec` is done with it when it returns. One from a
/// [`PinnedHostSlice`] or [`HipUnifiedSlice`] is only queued.
#[doc(alias = "stream_synced_slice")]
#[expect(private_bounds, reason = "that seals it, and hides the methods")]
pub trait HostSlice<T>: Readable<T> {}

/// Host memory that a copy can write. Sealed.
///
/// A copy into a slice, array or `Vec` waits for the data. One into a [`PinnedHostSlice`] or
/// [`HipUnifiedSlice`] is only queued.
#[doc(alias = "stream_synced_mut_slice")]
#[expect(private_bounds, reason = "that seals it, and hides the methods")]
pub trait HostSliceMut<T>: HostSlice<T> + Writable<T> {}

impl<T, H: Readable<T> + ?Sized> HostSlice<T> for H {}
impl<T, H: Readable<T> + Writable<T> + ?Sized> HostSliceMut<T> for H {}

#[derive(Debug)]
pub(crate) enum Source<'a, T> {
    Plain(&'a [T]),
    Tracked(HipView<'a, T>),
}

#[derive(Debug)]
pub(crate) enum Destination<'a, T> {
    Plain(&'a mut [T]),
    Tracked(HipViewMut<'a, T>),
}

impl<T> Source<'_, T> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Plain(slice) => slice.len(),
            Self::Tracked(view) => view.len(),
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a slice, array, `Vec`, pinned or unified buffer of `{T}`"
)]
pub(crate) trait Readable<T> {
    fn source(&self) -> Source<'_, T>;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a mutable slice, array, `Vec`, pinned or unified buffer of `{T}`"
)]
pub(crate) trait Writable<T> {
    fn destination(&mut self) -> Destination<'_, T>;
}

macro_rules! plain {
    ($([$($generics:tt)*] $host:ty),*) => {$(
        impl<T, $($generics)*> Readable<T> for $host {
            fn source(&self) -> Source<'_, T> {
                Source::Plain(&self[..])
            }
        }

        impl<T, $($generics)*> Writable<T> for $host {
            fn destination(&mut self) -> Destination<'_, T> {
                Destination::Plain(&mut self[..])
            }
        }
    )*};
}

plain!([] [T], [const N: usize] [T; N], [] Vec<T>, [] Box<[T]>, [] HostMut<'_, T>);

macro_rules! tracked {
    ($($host:ty),*) => {$(
        impl<T> Readable<T> for $host {
            fn source(&self) -> Source<'_, T> {
                Source::Tracked(self.as_view())
            }
        }

        impl<T> Writable<T> for $host {
            fn destination(&mut self) -> Destination<'_, T> {
                Destination::Tracked(self.as_view_mut())
            }
        }
    )*};
}

tracked!(PinnedHostSlice<T>, HipUnifiedSlice<T>);

impl<T> Readable<T> for HostRef<'_, T> {
    fn source(&self) -> Source<'_, T> {
        Source::Plain(self)
    }
}

impl<T, H: Readable<T> + ?Sized> Readable<T> for &H {
    fn source(&self) -> Source<'_, T> {
        (**self).source()
    }
}

impl<T, H: Readable<T> + ?Sized> Readable<T> for &mut H {
    fn source(&self) -> Source<'_, T> {
        (**self).source()
    }
}

impl<T, H: Writable<T> + ?Sized> Writable<T> for &mut H {
    fn destination(&mut self) -> Destination<'_, T> {
        (**self).destination()
    }
}
