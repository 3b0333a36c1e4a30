//! How a kernel of ours finds the elements of a strided tensor.

use smallvec::SmallVec;

use crate::Shape;

/// The length and the stride of each of a tensor's axes, or of some of them, outermost first.
pub(crate) type Steps = SmallVec<[(usize, usize); Shape::MAX_RANK]>;

/// Gives the offset of each element of some axes, from its row-major index. `walk.h` has its twin.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Walk {
    /// All axes but the outermost, innermost first.
    inner: [Axis; Shape::MAX_RANK - 1],
    inner_count: u32,
    outer_stride: u32,
}

/// A GPU has no instruction for division, so it multiplies. For `i` below 2^31, `i / len` is
/// `((i * multiplier >> 32) + i) >> shift`.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
struct Axis {
    len: u32,
    stride: u32,
    multiplier: u32,
    shift: u32,
}

impl Walk {
    /// Joins the axes that continue one another, so that a dense tensor takes no division.
    pub(crate) fn new(steps: &[(usize, usize)]) -> Self {
        let mut joined = Steps::new();
        for &(len, stride) in steps.iter().rev().filter(|&&(len, _)| len > 1) {
            match joined.last_mut() {
                Some((inner_len, step)) if *inner_len * *step == stride => *inner_len *= len,
                _ => joined.push((len, stride)),
            }
        }
        let mut walk = Self {
            outer_stride: joined.pop().map_or(0, |(_, stride)| stride as u32),
            inner_count: joined.len() as u32,
            ..Self::default()
        };
        for (axis, (len, stride)) in walk.inner.iter_mut().zip(joined) {
            let (len, power) = (len as u64, len.next_power_of_two() as u64);
            *axis = Axis {
                len: len as u32,
                stride: stride as u32,
                multiplier: (((power - len) << 32) / len + 1) as u32,
                shift: power.ilog2(),
            };
        }
        walk
    }
}

impl Shape {
    /// The steps of this tensor along `axes` of `whole`, to which it broadcasts.
    pub(crate) fn steps_along(&self, whole: &Self, axes: &[usize]) -> Steps {
        let step = |&axis: &usize| match self.dims()[axis] {
            1 => (whole.dims()[axis], 0),
            len => (len, self.strides()[axis]),
        };
        axes.iter().map(step).collect()
    }
}
