//! Dropout, by kernels of our own: see [`DROPOUT_REPEATS`](crate::faults::DROPOUT_REPEATS).

use std::marker::PhantomData;
use std::ptr;

use hip::{HipSlice, LaunchConfig};
use rocm_kernels::{KernelFile, grid_stride};

use crate::error::ensure;
use crate::handle::HandleGuard;
use crate::{Element, Miopen, Result, Shape, TensorView, TensorViewMut};

static KERNELS: KernelFile = KernelFile::new("dropout.hip", include_str!("dropout.hip"));

#[repr(C)]
struct Masking<T> {
    from: *const T,
    to: *mut T,
    mask: *mut u8,
    len: usize,
    scale: f32,
}

#[repr(C)]
struct Draw<T> {
    masking: Masking<T>,
    seed: u64,
    threshold: u64,
    replay: *const u64,
}

/// What [`Miopen::dropout`] saved: its rate, and which elements it kept.
#[derive(Debug)]
pub struct DropoutState<T> {
    miopen: Miopen,
    scale: f32,
    shape: Shape,
    mask: HipSlice<u8>,
    element: PhantomData<T>,
}

/// Dropout.
impl Miopen {
    /// Zeroes each element with the probability `rate`, divides the others by `1 - rate`, and saves
    /// what the backward pass needs.
    ///
    /// The seed and the shape decide which, so give every call its own seed. In a graph, the first
    /// launch drops what the call would have, and each later one draws anew. The saved state then
    /// holds the mask of the latest launch.
    ///
    /// # Errors
    ///
    /// If `rate` is not from 0 to 1; if the shapes differ or have gaps; and as
    /// [every operation](crate#errors).
    pub fn dropout<T: Element>(
        &self,
        rate: f32,
        seed: u64,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<DropoutState<T>> {
        ensure!(
            (0.0..=1.0).contains(&rate),
            "a dropout's rate is from 0 to 1, not {rate}"
        );
        let (shape, len) = (x.shape(), x.shape().span());
        shape.check_dense("x")?;
        y.shape().check_is("y", &shape)?;
        let draw = KERNELS.function(self.context(), &format!("draw<{}>", T::NAME))?;
        let scale = (1.0 - f64::from(rate)).recip() as f32;

        let guard = self.lock()?;
        let replay = count_replays(&guard)?;
        let mut mask = guard.scratch(len)?;
        let mut operation = guard.operation();
        let work = &mut operation.work;
        let argument = Draw {
            masking: Masking {
                from: work.read_view(x.data()),
                to: work.write_view(y.into_data()),
                mask: work.write(&mut mask),
                len,
                scale,
            },
            seed,
            threshold: (f64::from(rate) * (1u64 << 32) as f64) as u64,
            replay: replay.as_ref().map_or(ptr::null(), |it| work.read(it)),
        };
        let config = grid_stride(len.div_ceil(4));
        // SAFETY: both tensors and the mask hold `len` elements, and `replay` is null or holds one.
        operation.submit_kernels(|queue| unsafe { queue.launch(&draw, config, &argument) })?;
        Ok(DropoutState {
            miopen: self.clone(),
            scale,
            shape,
            mask,
            element: PhantomData,
        })
    }
}

/// During a capture, returns a number that each launch of the graph sets to the count of earlier ones.
fn count_replays(guard: &HandleGuard<'_>) -> Result<Option<HipSlice<u64>>> {
    // Work on the handle is what makes its stream part of the thread's capture.
    guard.work().submit(|_| Ok::<_, hip::Error>(()))?;
    if !guard.stream().is_capturing() {
        return Ok(None);
    }
    let context = guard.stream().context();
    let count = KERNELS.function(context, "count_replay")?;
    // The host zeroes pinned memory now. Zeroing device memory would be part of every launch.
    let mut finished = context.alloc_pinned::<u64>(1)?;
    let mut current = guard.scratch(1)?;
    let mut operation = guard.operation();
    let argument = [
        operation.work.write(&mut finished),
        operation.work.write(&mut current),
    ];
    let one_thread = LaunchConfig::new(1, 1);
    // SAFETY: the kernel's struct is these two addresses, and it touches one number at each.
    operation.submit_kernels(|queue| unsafe { queue.launch(&count, one_thread, &argument) })?;
    Ok(Some(current))
}

impl<T: Element> DropoutState<T> {
    /// Computes `dx` from `dy`.
    ///
    /// # Errors
    ///
    /// Unless both have the shape of the forward pass, and as [every operation](crate#errors).
    pub fn backward(&self, dy: TensorView<'_, T>, dx: TensorViewMut<'_, T>) -> Result<()> {
        dy.shape().check_is("dy", &self.shape)?;
        dx.shape().check_is("dx", &self.shape)?;
        let name = format!("reapply<{}>", T::NAME);
        let reapply = KERNELS.function(self.miopen.context(), &name)?;
        let guard = self.miopen.lock()?;
        let mut operation = guard.operation();
        let masking = Masking {
            from: operation.work.read_view(dy.data()),
            to: operation.work.write_view(dx.into_data()),
            mask: operation.work.read(&self.mask).cast_mut(),
            len: self.mask.len(),
            scale: self.scale,
        };
        let config = grid_stride(masking.len);
        // SAFETY: both tensors are as long as the mask, which this kernel only reads.
        operation.submit_kernels(|queue| unsafe { queue.launch(&reapply, config, &masking) })
    }
}
