use super::{HipUnifiedSlice, HipView, HipViewMut, HostMut, HostRef, PinnedHostSlice};

/// Host memory that a copy can read. Sealed.
///
/// A copy from a slice, array or `Vec` is done with it when it returns. One from a
/// [`PinnedHostSlice`] or [`HipUnifiedSlice`] is only queued.
///
/// Code that is generic over it can call `len` and `is_empty`:
///
/// ```
/// fn upload<H: hip::HostSlice<u32> + ?Sized>(stream: &hip::HipStream, from: &H) -> hip::Result<usize> {
///     let mut to = stream.alloc_zeros(from.len())?;
///     stream.memcpy_htod(from, &mut to)?;
///     Ok(to.len())
/// }
/// # let ctx = hip::HipContext::new(0)?;
/// # let stream = ctx.new_stream()?;
/// assert_eq!(upload(&stream, &[1, 2, 3])?, 3);
/// assert_eq!(upload(&stream, &ctx.alloc_pinned(5)?)?, 5);
/// # use hip::HostSlice;
/// # const _: usize = [1, 2].len();
/// # Ok::<(), hip::Error>(())
/// ```
#[doc(alias = "stream_synced_slice")]
#[expect(private_bounds, reason = "that seals it, and hides the methods")]
pub trait HostSlice<T>: Readable<T> + Length<T> {}

/// The methods of [`HostSlice`]. Nobody can import this, so they reach only generic code. In scope,
/// they would win over an array's `len`, which would then no longer compile in a constant.
pub trait Length<T> {
    /// The number of elements.
    fn len(&self) -> usize;

    /// Whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T, H: Readable<T> + ?Sized> Length<T> for H {
    fn len(&self) -> usize {
        Source::len(&self.source())
    }
}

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
            Self::Plain(slice) => <[T]>::len(slice),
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
