use std::marker::PhantomData;

use hip::HipSlice;

use crate::descriptor::Descriptor;
use crate::element::refuse_bf16;
use crate::error::ensure;
use crate::result::layers as raw;
use crate::sys::miopenDropoutDescriptor;
use crate::{Element, Miopen, Result, Shape, TensorView, TensorViewMut};

/// MIOpen uses a generator for each thread, and checks that there are enough.
const WORKGROUP: usize = 256;
/// More than the size of one.
const GENERATOR_BYTES: usize = 64;

/// What [`Miopen::dropout`] saved: its rate, and which elements it kept.
#[derive(Debug)]
pub struct DropoutState<T> {
    miopen: Miopen,
    rate: f32,
    shape: Shape,
    mask: HipSlice<u8>,
    /// The backward kernel has no use for them, but its source reads them.
    generators: HipSlice<u8>,
    element: PhantomData<T>,
}

/// Dropout.
impl Miopen {
    /// Zeroes each element with the probability `rate`, divides the others by `1 - rate`, and saves
    /// what the backward pass needs.
    ///
    /// The seed and the shape decide which, so give every call its own seed. A graph replays the
    /// seed that it captured.
    ///
    /// # Errors
    ///
    /// If `rate` is not from 0 to 1; if the shapes differ or have gaps; for bf16; and as
    /// [every operation](crate#errors).
    pub fn dropout<T: Element>(
        &self,
        rate: f32,
        seed: u64,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<DropoutState<T>> {
        refuse_bf16::<T>("dropout")?;
        ensure!(
            (0.0..=1.0).contains(&rate),
            "a dropout's rate is from 0 to 1, not {rate}"
        );
        let (shape, row) = (x.shape(), x.shape().flat("x")?);
        let (x, y) = (x.recast(row)?, y.expect("y", &shape, row)?);
        let dropout = create()?;
        let guard = self.lock()?;
        // SAFETY: the handle is locked.
        let most = guard.set_up(|handle| unsafe { raw::dropout_generators_size(handle) })?;
        let needed = row.span().next_multiple_of(WORKGROUP) * GENERATOR_BYTES;
        let mut generators = guard.scratch(most.min(needed))?;
        let mut mask = guard.scratch(row.span())?;
        let mut operation = guard.operation();
        let (x, y) = (operation.read(x)?, operation.write(y)?);
        let states = operation.write_bytes(generators.as_view_mut());
        let saved = operation.write_bytes(mask.as_view_mut());
        // SAFETY: the shapes are equal, the mask has a byte for each element, and MIOpen is told
        // the size of the generators.
        operation.submit(|handle| unsafe {
            // The kernel never advances the generators, so they are seeded for every call. MIOpen
            // would also keep a kernel for each seed that it saw it run with.
            raw::seed_dropout(handle, dropout.raw(), rate, states, seed)?;
            raw::restore_dropout(handle, dropout.raw(), rate, states, 0)?;
            raw::dropout_forward(handle, dropout.raw(), x, y, saved)
        })?;
        Ok(DropoutState {
            miopen: self.clone(),
            rate,
            shape,
            mask,
            generators,
            element: PhantomData,
        })
    }
}

impl<T: Element> DropoutState<T> {
    /// Computes `dx` from `dy`.
    ///
    /// # Errors
    ///
    /// Unless both have the shape of the forward pass, and as [every operation](crate#errors).
    pub fn backward(&self, dy: TensorView<'_, T>, dx: TensorViewMut<'_, T>) -> Result<()> {
        let (shape, row) = (&self.shape, self.shape.flat("dy")?);
        let dropout = create()?;
        let guard = self.miopen.lock()?;
        let mut operation = guard.operation();
        let dy = operation.read(dy.expect("dy", shape, row)?)?;
        let dx = operation.write(dx.expect("dx", shape, row)?)?;
        let generators = operation.read_bytes(self.generators.as_view());
        let mask = operation.read_bytes(self.mask.as_view());
        // SAFETY: the shapes are that of the forward pass, whose buffers the kernel only reads.
        operation.submit(|handle| unsafe {
            raw::restore_dropout(handle, dropout.raw(), self.rate, generators, 0)?;
            raw::dropout_backward(handle, dropout.raw(), dy, dx, mask)
        })
    }
}

fn create() -> Result<Descriptor<miopenDropoutDescriptor>> {
    // SAFETY: the descriptor is new, and this is its destructor.
    Ok(unsafe { Descriptor::own(raw::create_dropout()?, raw::destroy_dropout) })
}
