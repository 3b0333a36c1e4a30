use hip::{DevicePtr, DevicePtrMut, HipView, HipViewMut};

use crate::Result;
use crate::operation::Operation;
use crate::tensor::check_len;

/// Defines two buffers of one length, whose names keep them from being swapped.
macro_rules! pair {
    ($doc:literal $name:ident { $a_doc:literal $a:ident, $b_doc:literal $b:ident }) => {
        #[doc = $doc]
        #[derive(Debug, Clone, Copy)]
        pub struct $name<V> {
            #[doc = $a_doc]
            pub $a: V,
            #[doc = $b_doc]
            pub $b: V,
        }

        impl<'a, T> $name<HipView<'a, T>> {
            /// Borrows both for reading.
            pub fn new($a: &'a impl DevicePtr<T>, $b: &'a impl DevicePtr<T>) -> Self {
                Self {
                    $a: $a.as_view(),
                    $b: $b.as_view(),
                }
            }

            /// Declares both, which must hold `len` elements.
            pub(crate) fn read(
                self,
                operation: &mut Operation<'a>,
                len: usize,
            ) -> Result<[*const T; 2]> {
                check_len(stringify!($a), self.$a.len(), len)?;
                check_len(stringify!($b), self.$b.len(), len)?;
                Ok([self.$a, self.$b].map(|buffer| operation.work.read_view(buffer)))
            }
        }

        impl<'a, T> $name<HipViewMut<'a, T>> {
            /// Borrows both for writing.
            pub fn new_mut(
                $a: &'a mut impl DevicePtrMut<T>,
                $b: &'a mut impl DevicePtrMut<T>,
            ) -> Self {
                Self {
                    $a: $a.as_view_mut(),
                    $b: $b.as_view_mut(),
                }
            }

            /// Declares both, which must hold `len` elements.
            pub(crate) fn write(
                self,
                operation: &mut Operation<'a>,
                len: usize,
            ) -> Result<[*mut T; 2]> {
                check_len(stringify!($a), self.$a.len(), len)?;
                check_len(stringify!($b), self.$b.len(), len)?;
                Ok([self.$a, self.$b].map(|buffer| operation.work.write_view(buffer)))
            }
        }
    };
}

pair! {
    "What a normalisation learns, `y = scale * normalised + bias`, or the gradients of that."
    Affine { "The factors." scale, "What is added." bias }
}

pair! {
    "The running estimates of a batch normalisation."
    Statistics { "The means." mean, "The unbiased variances." variance }
}
