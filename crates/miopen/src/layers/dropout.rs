//! Dropout, by kernels of our own: see [`DROPOUT_REPEATS`](crate::faults::DROPOUT_REPEATS).

use std::marker::PhantomData;
use std::ptr;

use hip::{HipSlice, LaunchConfig};
use rocm_kernels::KernelFile;

use crate::error::ensure;
use crate::guard::Guard;
use crate::{Element, Miopen, Result, Shape, TensorView, TensorViewMut};

static KERNELS: KernelFile = KernelFile::new("dropout.hip", include_str!("dropout.hip"));

#[repr(C)]
struct Masking<T> {
    from: *const T,
    to: *mut T,
    mask: *mut u8,
    len: u32,
    scale: f32,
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
        let scale = (1.0 - f64::from(rate)).recip() as f32;

        let guard = self.guard()?;
        let replay = count_replays(&guard)?;
        let mut mask = guard.scratch(len)?;
        let mut operation = guard.operation();
        let argument = Masking {
            from: operation.work.read_view(x.data()),
            to: operation.write("y", &shape, y)?,
            mask: operation.work.write(&mut mask),
            len: len as u32,
            scale,
            seed,
            threshold: (f64::from(rate) * (1u64 << 32) as f64) as u64,
            replay: replay
                .as_ref()
                .map_or(ptr::null(), |it| operation.work.read(it)),
        };
        // SAFETY: both tensors and the mask hold `len` elements, and `replay` is null or holds one.
        unsafe { operation.launch::<T>(&KERNELS, "draw", len.div_ceil(4), &argument) }?;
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
fn count_replays(guard: &Guard<'_>) -> Result<Option<HipSlice<u64>>> {
    if !guard.stream().is_capturing() {
        return Ok(None);
    }
    let context = guard.context();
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
        let guard = self.miopen.guard()?;
        let mut operation = guard.operation();
        let masking = Masking {
            from: operation.read("dy", &self.shape, dy)?,
            to: operation.write("dx", &self.shape, dx)?,
            mask: operation.work.read(&self.mask).cast_mut(),
            len: self.mask.len() as u32,
            scale: self.scale,
            seed: 0,
            threshold: 0,
            replay: ptr::null(),
        };
        // SAFETY: both tensors are as long as the mask, which this kernel only reads.
        unsafe { operation.launch::<T>(&KERNELS, "reapply", self.mask.len(), &masking) }
    }
}
