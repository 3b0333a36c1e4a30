//! The methods that all buffers and views have, written once. Each type supplies `region()`.

/// Those that need only `&self`. The views that they return live for `$life`.
macro_rules! shared_methods {
    ($life:lifetime) => {
        /// The number of elements.
        #[inline]
        pub fn len(&self) -> usize {
            self.region().len
        }

        /// Whether there are no elements.
        #[inline]
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// The size in bytes.
        #[inline]
        pub fn num_bytes(&self) -> usize {
            self.region().bytes()
        }

        /// The stream that the buffer was made on. Any other stream may use it too.
        #[inline]
        pub fn stream(&self) -> &$life std::sync::Arc<$crate::HipStream> {
            &self.region().owner.stream
        }

        /// The device that the buffer belongs to.
        #[inline]
        pub fn context(&self) -> &$life std::sync::Arc<$crate::HipContext> {
            self.region().resource().context
        }

        /// That device's number.
        pub fn ordinal(&self) -> usize {
            self.context().ordinal()
        }

        /// The address of the first element. Taking it orders nothing: for raw work, see
        /// [`device_ptr`](crate::DevicePtr::device_ptr).
        #[inline]
        pub fn address(&self) -> $crate::DeviceAddress {
            self.region().address
        }

        /// A view of all elements.
        #[inline]
        pub fn as_view(&self) -> $crate::HipView<$life, T> {
            $crate::HipView(self.region())
        }

        /// A view of the elements in `range`.
        ///
        /// # Panics
        ///
        /// Like indexing, if the range is out of bounds. [`try_slice`](Self::try_slice) does not.
        #[inline]
        #[track_caller]
        pub fn slice(&self, range: impl std::ops::RangeBounds<usize>) -> $crate::HipView<$life, T> {
            $crate::memory::in_bounds(self.try_slice(range), self.len())
        }

        /// A view of the elements in `range`, or `None` if that is out of bounds.
        #[inline]
        pub fn try_slice(&self, range: impl std::ops::RangeBounds<usize>) -> Option<$crate::HipView<$life, T>> {
            self.region().slice(range).map($crate::HipView)
        }

        /// Views of the elements before `mid`, and of the rest.
        ///
        /// # Panics
        ///
        /// Like indexing, if `mid` is past the end. [`try_split_at`](Self::try_split_at) does not.
        #[track_caller]
        pub fn split_at(&self, mid: usize) -> ($crate::HipView<$life, T>, $crate::HipView<$life, T>) {
            $crate::memory::in_bounds(self.try_split_at(mid), self.len())
        }

        /// Views of the elements before `mid` and of the rest, or `None` if `mid` is past the end.
        pub fn try_split_at(&self, mid: usize) -> Option<($crate::HipView<$life, T>, $crate::HipView<$life, T>)> {
            let (left, right) = self.region().split_at(mid)?;
            Some(($crate::HipView(left), $crate::HipView(right)))
        }

        /// Views of `size` elements each, the last perhaps fewer, or `None` if `size` is zero.
        #[doc(alias = "chunks_exact")]
        pub fn chunks(&self, size: usize) -> Option<$crate::Chunks<$life, T>> {
            $crate::Chunks::new(self.region(), size)
        }

        /// A view of the start of the buffer as `len` elements of another type, or `None` if they
        /// do not fit or would be misaligned.
        #[inline]
        pub fn transmute<U: bytemuck::Pod>(&self, len: usize) -> Option<$crate::HipView<$life, U>> {
            self.region().cast(len).map($crate::HipView)
        }
    };
}

/// Those that need `&mut self`.
macro_rules! exclusive_methods {
    () => {
        /// A mutable view of all elements.
        #[inline]
        pub fn as_view_mut(&mut self) -> $crate::HipViewMut<'_, T> {
            $crate::HipViewMut(self.region())
        }

        /// A mutable view of the elements in `range`.
        ///
        /// # Panics
        ///
        /// Like indexing, if the range is out of bounds. [`try_slice_mut`](Self::try_slice_mut)
        /// does not.
        #[inline]
        #[track_caller]
        pub fn slice_mut(
            &mut self,
            range: impl std::ops::RangeBounds<usize>,
        ) -> $crate::HipViewMut<'_, T> {
            let len = self.len();
            $crate::memory::in_bounds(self.try_slice_mut(range), len)
        }

        /// A mutable view of the elements in `range`, or `None` if that is out of bounds.
        #[inline]
        pub fn try_slice_mut(
            &mut self,
            range: impl std::ops::RangeBounds<usize>,
        ) -> Option<$crate::HipViewMut<'_, T>> {
            self.as_view_mut().into_slice(range)
        }

        /// Mutable views of the elements before `mid`, and of the rest.
        ///
        /// # Panics
        ///
        /// Like indexing, if `mid` is past the end. [`try_split_at_mut`](Self::try_split_at_mut)
        /// does not.
        #[track_caller]
        pub fn split_at_mut(
            &mut self,
            mid: usize,
        ) -> ($crate::HipViewMut<'_, T>, $crate::HipViewMut<'_, T>) {
            let len = self.len();
            $crate::memory::in_bounds(self.try_split_at_mut(mid), len)
        }

        /// Mutable views of the elements before `mid` and of the rest, or `None` if `mid` is past
        /// the end.
        pub fn try_split_at_mut(
            &mut self,
            mid: usize,
        ) -> Option<($crate::HipViewMut<'_, T>, $crate::HipViewMut<'_, T>)> {
            self.as_view_mut().into_split_at(mid)
        }

        /// Mutable views of `size` elements each, the last perhaps fewer, or `None` if `size` is
        /// zero.
        #[doc(alias = "chunks_exact_mut")]
        pub fn chunks_mut(&mut self, size: usize) -> Option<$crate::ChunksMut<'_, T>> {
            $crate::Chunks::new(self.region(), size).map($crate::ChunksMut)
        }

        /// A mutable view of the start of the buffer as `len` elements of another type, or `None`
        /// if they do not fit or would be misaligned.
        #[inline]
        pub fn transmute_mut<U: bytemuck::Pod>(
            &mut self,
            len: usize,
        ) -> Option<$crate::HipViewMut<'_, U>> {
            self.as_view_mut().into_transmuted(len)
        }
    };
}

/// Implements the buffer traits, and `Debug`, through those methods.
macro_rules! buffer_traits {
    ($name:ident $(<$life:lifetime>)?) => {
        impl<T> $crate::memory::Sealed<T> for $name<$($life,)? T> {}

        impl<T> $crate::DeviceSlice<T> for $name<$($life,)? T> {
            #[inline]
            fn len(&self) -> usize {
                self.region().len
            }

            #[inline]
            fn stream(&self) -> &std::sync::Arc<$crate::HipStream> {
                &self.region().owner.stream
            }
        }

        impl<T> $crate::DevicePtr<T> for $name<$($life,)? T> {
            #[inline]
            fn as_view(&self) -> $crate::HipView<'_, T> {
                $crate::HipView(self.region())
            }
        }

        impl<T> std::fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.region().debug(stringify!($name), f)
            }
        }
    };
    (mut $name:ident $(<$life:lifetime>)?) => {
        buffer_traits!($name $(<$life>)?);

        impl<T> $crate::memory::SealedMut<T> for $name<$($life,)? T> {}

        impl<T> $crate::DevicePtrMut<T> for $name<$($life,)? T> {
            #[inline]
            fn as_view_mut(&mut self) -> $crate::HipViewMut<'_, T> {
                $crate::HipViewMut(self.region())
            }
        }
    };
}
