//! Vectors and matrices on the device, in buffers that end with their last element.

use std::cell::Cell;
use std::ops::{Index, IndexMut, Range};
use std::rc::Rc;
use std::sync::Arc;

use hip::{HipSlice, HipStream, HipView, HipViewMut};

use crate::dense::{Dense, cells};
use crate::number::{Exact, Number};

/// How far from an element padding is filled and watched.
const MARGIN: usize = 64;

/// Where the elements of a batch of matrices lie.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Placement {
    pub(crate) shape: [usize; 2],
    pub(crate) count: usize,
    /// The elements of the buffer before the view.
    pub(crate) offset: usize,
    pub(crate) inc: isize,
    pub(crate) ld: usize,
    pub(crate) stride: usize,
}

impl Placement {
    /// The index in the buffer of each element, matrix by matrix.
    fn indices(self) -> impl Iterator<Item = usize> {
        (0..self.count).flat_map(move |batch| {
            cells(self.shape).map(move |(i, j)| {
                let i = if self.inc < 0 {
                    self.shape[0] - 1 - i
                } else {
                    i
                };
                self.offset + batch * self.stride + j * self.ld + i * self.inc.unsigned_abs()
            })
        })
    }

    /// The length of a buffer that ends with the last element.
    pub(crate) fn len(self) -> usize {
        self.indices().max().map_or(self.offset, |last| last + 1)
    }

    /// The parts of the buffer that are near an element. The rest may be gigabytes.
    fn windows(self) -> Vec<Range<usize>> {
        let (mut indices, len) = (Vec::from_iter(self.indices()), self.len());
        indices.sort_unstable();
        let mut windows = Vec::<Range<usize>>::new();
        for near in indices
            .iter()
            .map(|index| index.saturating_sub(MARGIN)..len.min(index + MARGIN))
        {
            match windows.last_mut() {
                Some(last) if last.end >= near.start => last.end = near.end,
                _ => windows.push(near),
            }
        }
        windows
    }
}

/// A value for each element of some windows of a buffer.
struct Image<T>(Vec<(Range<usize>, Vec<T>)>);

impl<T: Clone> Image<T> {
    fn filled(windows: Vec<Range<usize>>, value: T) -> Self {
        Self(
            windows
                .into_iter()
                .map(|window| (window.clone(), vec![value.clone(); window.len()]))
                .collect(),
        )
    }
}

impl<T> Image<T> {
    fn window_of(&self, index: usize) -> usize {
        self.0.partition_point(|(window, _)| window.end <= index)
    }
}

impl<T> Index<usize> for Image<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        let (window, values) = &self.0[self.window_of(index)];
        &values[index - window.start]
    }
}

impl<T> IndexMut<usize> for Image<T> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        let position = self.window_of(index);
        let (window, values) = &mut self.0[position];
        &mut values[index - window.start]
    }
}

pub(crate) struct Operand<T> {
    pub(crate) at: Placement,
    /// Set while its views are to be one element too short.
    pub(crate) is_short: Rc<Cell<bool>>,
    /// Whether its trial has hard data, which is judged by [`is_close`].
    pub(crate) is_hard: bool,
    buffer: HipSlice<T>,
    before: Image<T>,
}

impl<T: Number> Operand<T> {
    /// Uploads `value(row, column)` for each element, and poison around them.
    pub(crate) fn new(
        stream: &Arc<HipStream>,
        at: Placement,
        mut value: impl FnMut(usize, usize) -> T,
    ) -> Self {
        let mut before = Image::filled(at.windows(), T::poison());
        let coordinates = (0..at.count).flat_map(|_| cells(at.shape));
        for (index, (i, j)) in at.indices().zip(coordinates) {
            before[index] = value(i, j);
        }
        // SAFETY: only the windows are read back, and they are written here.
        let mut buffer = unsafe { stream.alloc(at.len()) }.unwrap();
        for (window, values) in &before.0 {
            stream
                .memcpy_htod(values, &mut buffer.slice_mut(window.clone()))
                .unwrap();
        }
        Self {
            at,
            is_short: Rc::default(),
            is_hard: false,
            buffer,
            before,
        }
    }

    pub(crate) fn view(&self) -> HipView<'_, T> {
        self.buffer.slice(self.range())
    }

    pub(crate) fn view_mut(&mut self) -> HipViewMut<'_, T> {
        self.buffer.slice_mut(self.range())
    }

    fn range(&self) -> Range<usize> {
        self.at.offset..self.buffer.len() - usize::from(self.is_short.get())
    }

    /// What it held at first.
    pub(crate) fn dense(&self) -> Dense {
        self.member(0)
    }

    /// What one matrix of the batch held at first.
    pub(crate) fn member(&self, batch: usize) -> Dense {
        let size = self.at.shape[0] * self.at.shape[1];
        let mut values = self
            .at
            .indices()
            .skip(batch * size)
            .take(size)
            .map(|index| self.before[index].exact());
        Dense::new(self.at.shape, |_, _| values.next().unwrap())
    }

    /// Checks that the elements are `expected`, to within `slack` and one rounding. Where that is
    /// NaN and the data is not hard, and in the padding, no bit may have changed.
    #[track_caller]
    pub(crate) fn expect(&self, expected: &[Dense], slack: f64) {
        assert!(
            expected.len() == self.at.count
                && expected.iter().all(|dense| dense.shape == self.at.shape)
        );
        let values = expected
            .iter()
            .flat_map(|dense| dense.values.iter().zip(&dense.magnitudes));
        let mut wanted = Image::filled(self.at.windows(), None);
        for (index, (&value, &magnitude)) in self.at.indices().zip(values) {
            wanted[index] = (self.is_hard || !value.is_nan()).then_some((value, magnitude));
        }
        for window in self.at.windows() {
            let found = self
                .buffer
                .stream()
                .clone_dtoh(&self.buffer.slice(window.clone()))
                .unwrap();
            for (index, found) in window.zip(found) {
                let before = self.before[index];
                match wanted[index] {
                    Some((wanted, magnitude)) => assert!(
                        match self.is_hard {
                            true => is_close(found, wanted, slack, magnitude),
                            false =>
                                (found.exact() - wanted).norm()
                                    <= slack + T::EPSILON * wanted.norm(),
                        },
                        "element {index} is {found:?}, not {wanted}, and was {before:?}"
                    ),
                    None => assert!(
                        bytemuck::bytes_of(&found) == bytemuck::bytes_of(&before),
                        "element {index} changed from {before:?} to {found:?}"
                    ),
                }
            }
        }
    }
}

/// Whether `found` is a sum of hard data whose exact value is `wanted`, to within `slack` for each
/// unit of its terms' `magnitude`, and one rounding.
pub(crate) fn is_close<T: Number>(found: T, wanted: Exact, slack: f64, magnitude: f64) -> bool {
    let (found, rounded) = (found.exact(), T::round(wanted).exact());
    if !rounded.is_finite() {
        // Complex arithmetic does not keep infinities and NaN apart.
        return match T::HAS_PARTS {
            true => !found.is_finite(),
            false => found == rounded || found.is_nan() && rounded.is_nan(),
        };
    }
    let least = T::LIMITS[0];
    let is_within = |magnitude: f64| {
        (found - wanted).norm()
            <= slack * (magnitude + least) + T::EPSILON * (wanted.norm() + least)
    };
    match magnitude.is_nan() {
        true => !found.is_finite() || is_within(1.0),
        false => is_within(magnitude),
    }
}
