//! The CTC loss, by kernels of our own: see [`CTC_CUTOFF`](crate::faults::CTC_CUTOFF).

use hip::{DevicePtrMut, LaunchConfig};
use rocm_kernels::KernelFile;

use crate::error::ensure;
use crate::tensor::check_len;
use crate::{Miopen, Result, Shape, TensorView, TensorViewMut};

static KERNELS: KernelFile = KernelFile::new("ctc.hip", include_str!("ctc.hip"));

/// The size of block that the kernels are written for.
const THREADS: u32 = 64;

#[repr(C)]
struct Ctc {
    logits: *const f32,
    gradient: *mut f32,
    losses: *mut f32,
    /// For each sequence its first label's index, its number of labels, and its steps.
    targets: *const [u32; 3],
    labels: *const u32,
    normalizers: *mut [f64; 2],
    lattices: *mut f64,
    dims: [usize; 3],
    width: usize,
    blank: u32,
}

/// What one sequence of a batch should spell, for [`Miopen::ctc_loss`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CtcTarget<'a> {
    /// The classes in order, with no blanks.
    pub labels: &'a [u32],
    /// How many time steps of the input belong to the sequence.
    pub steps: usize,
}

impl CtcTarget<'_> {
    fn check(&self, index: usize, [time, _, classes]: [usize; 3], blank: u32) -> Result<()> {
        let Self { labels, steps } = *self;
        for &label in labels {
            ensure!(
                label != blank && (label as usize) < classes,
                "target {index} has the label {label}, which is the blank or not one of {classes} classes"
            );
        }
        let repeats = labels.windows(2).filter(|pair| pair[0] == pair[1]).count();
        let needed = (labels.len() + repeats).max(1);
        ensure!(
            (needed..=time).contains(&steps),
            "target {index} has {steps} steps, but its labels need {needed} and the input has {time}"
        );
        Ok(())
    }
}

/// Connectionist temporal classification.
impl Miopen {
    /// Computes each sequence's loss, the negative logarithm of the probability of its target, and
    /// the gradient of their sum.
    ///
    /// `logits` and `gradient` are row-major `[time, batch, classes]`, and the softmax is part of
    /// the loss. A logit of −∞ rules its class out. If that leaves a target no path, its loss is ∞
    /// and its gradient NaN.
    ///
    /// # Errors
    ///
    /// If a shape or length is wrong, or a target cannot be spelt in its steps; if the stream is
    /// being captured; and as [every operation](crate#errors).
    pub fn ctc_loss(
        &self,
        logits: TensorView<'_, f32>,
        blank: u32,
        targets: &[CtcTarget<'_>],
        losses: &mut impl DevicePtrMut<f32>,
        gradient: TensorViewMut<'_, f32>,
    ) -> Result<()> {
        let shape = logits.shape();
        let dims @ [time, batch, _] = check(&shape, blank, targets)?;
        gradient.shape().check_is("gradient", &shape)?;
        check_len("losses", losses.len(), targets.len())?;
        let normalize = KERNELS.function(self.context(), "normalize")?;
        let align = KERNELS.function(self.context(), "align")?;
        let (mut labels, mut entries, mut width) = (Vec::new(), Vec::new(), 1);
        for target in targets {
            // A target has no more labels than steps, so all of these fit.
            entries.push([labels.len(), target.labels.len(), target.steps].map(|n| n as u32));
            labels.extend_from_slice(target.labels);
            width = width.max(2 * target.labels.len() + 1);
        }

        let guard = self.guard()?;
        // A graph could not copy the targets from the host.
        guard.refuse_capture("a CTC loss")?;
        let stream = guard.stream();
        let (labels, entries) = (stream.clone_htod(&labels)?, stream.clone_htod(&entries)?);
        let mut normalizers = guard.scratch(time * batch)?;
        let mut lattices = guard.scratch(batch * (time + 2) * width)?;
        let mut operation = guard.operation();
        let work = &mut operation.work;
        let ctc = Ctc {
            logits: work.read_view(logits.data()),
            gradient: work.write_view(gradient.into_data()),
            losses: work.write(losses),
            targets: work.read(&entries),
            labels: work.read(&labels),
            normalizers: work.write(&mut normalizers),
            lattices: work.write(&mut lattices),
            dims,
            width,
            blank,
        };
        let blocks = |count: usize| LaunchConfig::new(count.min(1 << 16) as u32, THREADS);
        // SAFETY: each buffer has the size that the kernels' struct gives for it, and every label
        // and step was checked against the shape.
        operation.submit_kernels(|queue| unsafe {
            queue.launch(&normalize, blocks(time * batch), &ctc)?;
            queue.launch(&align, blocks(batch), &ctc)
        })
    }
}

/// Returns the time, the batch and the classes.
fn check(logits: &Shape, blank: u32, targets: &[CtcTarget<'_>]) -> Result<[usize; 3]> {
    ensure!(
        logits.rank() == 3,
        "`logits` must be [time, batch, classes], not {logits}"
    );
    logits.check_row_major("logits")?;
    let dims @ [_, batch, classes] = [0, 1, 2].map(|axis| logits.dims()[axis]);
    ensure!(
        (blank as usize) < classes,
        "the blank, {blank}, is not one of {classes} classes"
    );
    check_len("targets", targets.len(), batch)?;
    for (index, target) in targets.iter().enumerate() {
        target.check(index, dims, blank)?;
    }
    Ok(dims)
}
