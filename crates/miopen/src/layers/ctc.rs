use hip::DevicePtrMut;

use crate::descriptor::{Descriptor, int};
use crate::error::ensure;
use crate::result::layers as raw;
use crate::tensor::check_len;
use crate::{Element, Miopen, Result, Shape, Softmax, TensorView, TensorViewMut};

/// What one sequence of a batch should spell, for [`Miopen::ctc_loss`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CtcTarget<'a> {
    /// The classes in order: at least one, and no blanks.
    pub labels: &'a [u32],
    /// How many time steps of the input belong to the sequence.
    pub steps: usize,
}

impl CtcTarget<'_> {
    fn check(&self, index: usize, [time, _, classes]: [usize; 3], blank: u32) -> Result<()> {
        let Self { labels, steps } = *self;
        // The kernel would index before the start of an empty one.
        ensure!(
            !labels.is_empty(),
            "target {index} has no labels, which MIOpen cannot score"
        );
        let wrong = labels
            .iter()
            .find(|&&label| label == blank || label as usize >= classes);
        ensure!(
            wrong.is_none(),
            "target {index} has the label {}, which is the blank or not one of {classes} classes",
            wrong.unwrap_or(&blank)
        );
        let needed = labels.len() + labels.windows(2).filter(|pair| pair[0] == pair[1]).count();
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
    /// the loss. MIOpen copies the targets synchronously, so this waits for the stream. It compiles
    /// a kernel for each number of labels.
    ///
    /// # Errors
    ///
    /// If a shape or length is wrong, or a target cannot be spelt in its steps; during any capture;
    /// and as [every operation](crate#errors).
    pub fn ctc_loss(
        &self,
        logits: TensorView<'_, f32>,
        blank: u32,
        targets: &[CtcTarget<'_>],
        losses: &mut impl DevicePtrMut<f32>,
        gradient: TensorViewMut<'_, f32>,
    ) -> Result<()> {
        let shape = logits.shape();
        check(&shape, blank, targets)?;
        gradient.shape().check_is("gradient", &shape)?;
        check_len("losses", losses.len(), targets.len())?;
        let labels = targets.iter().flat_map(|target| target.labels);
        let labels = Vec::from_iter(labels.map(|&label| int(label as usize)));
        let counts = Vec::from_iter(targets.iter().map(|target| int(target.labels.len())));
        let steps = Vec::from_iter(targets.iter().map(|target| int(target.steps)));
        // SAFETY: the descriptor is new, and this is its destructor.
        let ctc = unsafe { Descriptor::own(raw::create_ctc()?, raw::destroy_ctc) };
        // SAFETY: the descriptor is live.
        unsafe { raw::describe_ctc(ctc.raw(), f32::DATA_TYPE, int(blank as usize), true) }?;

        let guard = self.lock()?;
        let mut workspace;
        let mut operation = guard.operation();
        let seen = Shape::new(shape.dims())?;
        let (x, dx) = (
            operation.read(logits.recast(seen)?)?,
            operation.write(gradient.recast(seen)?)?,
        );
        let losses = operation.work.write(losses).cast();
        // SAFETY: the handle is locked, and the lists have an entry for each label or sequence.
        let bytes = guard.set_up(|handle| unsafe {
            raw::ctc_workspace_size(handle, ctc.raw(), x.0, &labels, &counts, &steps)
        })?;
        workspace = guard.scratch::<u8>(bytes)?;
        let workspace = operation.write_bytes(workspace.as_view_mut());
        // SAFETY: every label and step lies within the shape, and MIOpen is done with the lists
        // when it returns.
        operation.submit_alone("a CTC loss", |handle| unsafe {
            // The kernel leaves out the steps after the end of a sequence.
            hip::result::memory::set_32_async(dx.1, 0, seen.span(), guard.stream().hip_stream())?;
            raw::ctc_loss(
                handle,
                ctc.raw(),
                x,
                &labels,
                &counts,
                &steps,
                losses,
                dx,
                workspace,
            )
        })
    }
}

fn check(logits: &Shape, blank: u32, targets: &[CtcTarget<'_>]) -> Result<()> {
    ensure!(
        logits.rank() == 3,
        "`logits` must be [time, batch, classes], not {logits}"
    );
    logits.check_row_major("logits")?;
    Softmax::along(2).arrange::<f32>("logits", logits)?;
    let dims @ [time, batch, classes] = [0, 1, 2].map(|axis| logits.dims()[axis]);
    ensure!(
        (blank as usize) < classes,
        "the blank, {blank}, is not one of {classes} classes"
    );
    check_len("targets", targets.len(), batch)?;
    for (index, target) in targets.iter().enumerate() {
        target.check(index, dims, blank)?;
    }
    // For each sequence the workspace has a row for each step and a few more, of at most this width.
    let longest = targets
        .iter()
        .map(|target| target.labels.len())
        .max()
        .unwrap_or(0);
    let workspace = (time + 6) * batch * (2 * longest + 1 + classes);
    ensure!(
        workspace <= Shape::MAX_SPAN,
        "a CTC loss of {logits} and {longest} labels is too large for MIOpen"
    );
    Ok(())
}
