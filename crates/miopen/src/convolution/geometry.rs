use super::task::Geometry;
use crate::descriptor::{Descriptor, int, ints};
use crate::error::ensure;
use crate::result::convolution as raw;
use crate::sys::{miopenConvolutionDescriptor, miopenConvolutionMode_t};
use crate::window::{PerAxis, positions, setting, spatial_axes};
use crate::{Layout, Result, Shape, faults};

/// MIOpen counts in an `int` the inputs under a tile of an image, up to this many outputs a side.
const TILE: usize = 32;

/// The geometry of a 2-D or 3-D convolution, in the sense of deep learning: a cross-correlation.
///
/// Weights are `[outputs, inputs / groups, (D,) H, W]`, or if it is transposed
/// `[inputs, outputs / groups, (D,) H, W]`. Each setting has one entry for each spatial axis.
///
/// ```
/// use miopen::{Convolution, Shape};
///
/// let (x, w) = (Shape::new(&[8, 4, 32, 32])?, Shape::new(&[16, 4, 3, 3])?);
/// let halve = Convolution::new().with_padding(&[1, 1]).with_stride(&[2, 2]);
/// let y = halve.output_shape(&x, &w)?;
/// assert_eq!(y.dims(), [8, 16, 16, 16]);
/// assert_eq!(halve.transposed(&[1, 1]).output_shape(&y, &w)?, x);
/// # Ok::<(), miopen::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[must_use]
pub struct Convolution {
    padding: PerAxis,
    stride: PerAxis,
    dilation: PerAxis,
    groups: usize,
    output_padding: Option<PerAxis>,
}

impl Default for Convolution {
    fn default() -> Self {
        Self::new()
    }
}

impl Convolution {
    /// No padding, a stride and dilation of 1, and one group.
    pub fn new() -> Self {
        Self {
            padding: PerAxis::new(),
            stride: PerAxis::new(),
            dilation: PerAxis::new(),
            groups: 1,
            output_padding: None,
        }
    }

    /// Adds this many zeros at both ends of each axis.
    pub fn with_padding(mut self, padding: &[usize]) -> Self {
        self.padding = padding.into();
        self
    }

    /// Moves the filter this far between outputs.
    pub fn with_stride(mut self, stride: &[usize]) -> Self {
        self.stride = stride.into();
        self
    }

    /// Spaces the taps of the filter this far apart.
    pub fn with_dilation(mut self, dilation: &[usize]) -> Self {
        self.dilation = dilation.into();
        self
    }

    /// Splits the channels into this many independent groups.
    #[doc(alias = "depthwise")]
    pub fn with_groups(mut self, groups: usize) -> Self {
        self.groups = groups;
        self
    }

    /// Makes it the transpose of the convolution so described. Several output sizes would fit:
    /// `output_padding`, less than the stride, is added to the smallest.
    #[doc(alias = "deconvolution")]
    pub fn transposed(mut self, output_padding: &[usize]) -> Self {
        self.output_padding = Some(output_padding.into());
        self
    }

    /// The shape of the result, in the layout that `x` and `w` share.
    ///
    /// # Errors
    ///
    /// If the shapes and settings do not go together.
    pub fn output_shape(&self, x: &Shape, w: &Shape) -> Result<Shape> {
        let layout = Self::layout(x, w)?;
        let [padding, stride, dilation] = self.settings(x)?;
        let (channels, groups) = (x.dims()[1], self.groups);
        let (filters, per_group) = (w.dims()[0], w.dims()[1]);
        ensure!(
            groups > 0 && filters.is_multiple_of(groups),
            "the weights {w} cannot be split into {groups} groups"
        );
        let (inputs, outputs) = match self.is_transposed() {
            false => (per_group * groups, filters),
            true => (filters, per_group * groups),
        };
        ensure!(
            channels == inputs,
            "`x` has {channels} channels, but the weights {w} in {groups} groups take {inputs}"
        );

        let extra = self.output_padding.as_deref().unwrap_or_default();
        let extra = setting("output padding", extra, stride.len(), 0)?;
        let mut dims = vec![x.dims()[0], outputs];
        let mut tile = 1usize;
        for axis in 0..stride.len() {
            let (len, stride, padding) = (x.dims()[axis + 2], stride[axis], padding[axis]);
            let reach = (w.dims()[axis + 2] - 1) * dilation[axis] + 1;
            tile = tile.saturating_mul(reach + TILE * stride);
            dims.push(match self.is_transposed() {
                false => positions(len, reach, padding, stride)?,
                true => {
                    ensure!(
                        extra[axis] < stride,
                        "the output padding {extra:?} must be less than the stride"
                    );
                    let padded = (len - 1) * stride + reach + extra[axis];
                    ensure!(
                        padded > 2 * padding,
                        "a padding of {padding} leaves nothing of {padded} outputs"
                    );
                    padded - 2 * padding
                }
            });
        }
        ensure!(
            x.rank() == 5 || tile <= Shape::MAX_SPAN,
            "the stride {stride:?} and the reach of the weights {w} are too large for MIOpen"
        );
        Shape::with_layout(&dims, layout)
    }

    /// Whether MIOpen's fused kernels take it for the input `x`, and would get it right.
    pub(crate) fn suits_fusion(&self, x: &Shape, processor: &str) -> bool {
        let upsets_winograd = self.groups > 1
            && processor.starts_with("gfx12")
            && faults::WINOGRAD_GROUPS.is_present();
        x.rank() == 4 && !self.is_transposed() && !upsets_winograd
    }

    pub(super) fn is_transposed(&self) -> bool {
        self.output_padding.is_some()
    }

    fn layout(x: &Shape, w: &Shape) -> Result<Layout> {
        ensure!(
            x.rank() == w.rank(),
            "`x` ({x}) and the weights ({w}) need as many dimensions"
        );
        let layouts = [x.check_layout("x")?, w.check_layout("w")?];
        let is_shared = |&layout: &Layout| x.has_layout(layout) && w.has_layout(layout);
        match layouts.into_iter().find(is_shared) {
            Some(layout) => Ok(layout),
            None => Err(w.mismatch("w", &Shape::with_layout(w.dims(), layouts[0])?)),
        }
    }

    fn settings(&self, x: &Shape) -> Result<[PerAxis; 3]> {
        let axes = spatial_axes("a convolution", x)?;
        Ok([
            setting("padding", &self.padding, axes, 0)?,
            setting("stride", &self.stride, axes, 1)?,
            setting("dilation", &self.dilation, axes, 1)?,
        ])
    }

    /// The untransposed convolution between the same tensors, which if this is transposed leads
    /// from its output to its input.
    pub(super) fn untransposed(&self, x: &Shape, w: &Shape) -> Result<Geometry> {
        let y = self.output_shape(x, w)?;
        let [input, output] = swapped_if(self.is_transposed(), [*x, y]);
        Ok(Geometry {
            x: input,
            w: *w,
            y: output,
            layout: Self::layout(x, w)?,
            settings: self.settings(x)?,
            groups: self.groups,
            descriptor: self.describe(x)?,
        })
    }

    /// Describes it untransposed. Call [`output_shape`](Self::output_shape) first, which checks it.
    pub(crate) fn describe(&self, x: &Shape) -> Result<Descriptor<miopenConvolutionDescriptor>> {
        let settings = self.settings(x)?.map(|setting| ints(&setting));
        let [padding, stride, dilation] = settings.each_ref().map(|setting| setting.as_ptr());
        let mode = miopenConvolutionMode_t::miopenConvolution;
        let axes = int(x.rank() - 2);
        // SAFETY: the descriptor is new, this is its destructor, and each array has `axes` entries.
        unsafe {
            let convolution = Descriptor::own(raw::create()?, raw::destroy);
            raw::describe(convolution.raw(), mode, axes, padding, stride, dilation)?;
            raw::set_groups(convolution.raw(), int(self.groups))?;
            Ok(convolution)
        }
    }
}

pub(super) fn swapped_if<I>(is_transposed: bool, [a, b]: [I; 2]) -> [I; 2] {
    if is_transposed { [b, a] } else { [a, b] }
}
