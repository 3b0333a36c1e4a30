//! Memory for kernels whose freedom from races only their author can show.

/// A buffer of which any thread may write any element, as a scatter does. The host passes `&mut buffer` or a
/// mutable view.
///
/// ```
/// use rocm_device::{RawSlice, kernel, thread};
///
/// /// # Safety
/// ///
/// /// No place may occur twice, and the launch must lie along x.
/// #[kernel]
/// pub unsafe fn scatter(values: &[f32], places: &[u32], y: &RawSlice<f32>) {
///     let i = thread::in_grid().x;
///     if let Some(&place) = places.get(i) {
///         // SAFETY: no other thread has this place.
///         unsafe { y.write(place as usize, values[i]) };
///     }
/// }
/// ```
///
/// ```compile_fail,E0133
/// fn race(y: &rocm_device::RawSlice<f32>) { y.write(0, 1.0) }
/// ```
#[derive(Debug)]
pub struct RawSlice<T> {
    pub(crate) start: *mut T,
    pub(crate) len: usize,
}

impl<T: Copy> RawSlice<T> {
    /// How many elements it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The address of the first element.
    #[inline]
    pub fn as_ptr(&self) -> *mut T {
        self.start
    }

    #[inline]
    #[track_caller]
    fn place(&self, index: usize) -> *mut T {
        let len = self.len;
        assert!(
            index < len,
            "index out of bounds: the len is {len} but the index is {index}"
        );
        self.start.wrapping_add(index)
    }

    /// The element at `index`.
    ///
    /// # Panics
    ///
    /// If there is none.
    ///
    /// # Safety
    ///
    /// No other thread may write it, unless a barrier lies between.
    #[inline]
    #[track_caller]
    pub unsafe fn read(&self, index: usize) -> T {
        // SAFETY: the place is inside the buffer, and the caller rules out a race.
        unsafe { self.place(index).read() }
    }

    /// Replaces the element at `index`.
    ///
    /// # Panics
    ///
    /// If there is none.
    ///
    /// # Safety
    ///
    /// No other thread may read or write it, unless a barrier lies between.
    #[inline]
    #[track_caller]
    pub unsafe fn write(&self, index: usize, value: T) {
        // SAFETY: the place is inside the buffer, and the caller rules out a race.
        unsafe { self.place(index).write(value) }
    }
}

/// Shared memory for one `T`, usually an array, as C++ has it: uninitialised, and with no rules of ours.
/// The host passes nothing for it.
#[derive(Debug)]
pub struct RawShared<T>(pub(crate) *mut T);

impl<T> RawShared<T> {
    /// Its address, which is the same for all threads of the block.
    #[inline]
    pub fn as_ptr(&self) -> *mut T {
        self.0
    }
}
