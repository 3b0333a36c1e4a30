use hip::{DevicePtr, DevicePtrMut, LaunchConfig};
use rocm_kernels::KernelFile;

use crate::tensor::check_len;
use crate::{BinaryOp, Element, Miopen, Result, Shape, TensorView, TensorViewMut};

static KERNELS: KernelFile = KernelFile::new("bias.hip", include_str!("bias.hip"));

#[repr(C)]
struct Channels<T> {
    dy: *const T,
    db: *mut T,
    /// The lengths before, of and after the axis of the channels.
    lens: [u32; 3],
}

/// The bias of a convolution: one value for each channel, which is axis 1.
impl Miopen {
    /// Adds `bias` to the dense tensor `y`.
    ///
    /// # Errors
    ///
    /// Unless there is one bias for each channel, and as [`combine`](Self::combine).
    pub fn add_bias<T: Element>(
        &self,
        bias: &impl DevicePtr<T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let shape = y.shape().around("y", 1)?;
        let bias = per_channel(&shape, "bias", bias.len())?.view(bias)?;
        self.combine_in_place(BinaryOp::Add, (1.0, y.recast(shape)?), (1.0, bias))
    }

    /// Computes the gradient of the bias: the sum of the dense tensor `dy` for each channel.
    ///
    /// # Errors
    ///
    /// Unless `db` has one element for each channel, and as [every operation](crate#errors).
    pub fn bias_backward<T: Element>(
        &self,
        dy: TensorView<'_, T>,
        db: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let shape = dy.shape().around("dy", 1)?;
        check_len("db", db.len(), shape.dims()[1])?;
        // MIOpen's is not called, because of `faults::NO_BIAS_GRADIENT`.
        let kernel = KERNELS.function(self.context(), &format!("sum_channels<{}>", T::NAME))?;
        let lens @ [outer, channels, inner] = [0, 1, 2].map(|axis| shape.dims()[axis] as u32);
        let threads = (outer * inner).next_power_of_two().min(256);
        let config = LaunchConfig::new(channels.min(1 << 16), threads);
        let guard = self.lock()?;
        let mut operation = guard.operation();
        let argument = Channels {
            dy: operation.work.read_view(dy.data()),
            db: operation.work.write(db),
            lens,
        };
        // SAFETY: `dy` is dense with these lengths, and `db` has an element for each channel. The
        // size of the block is a power of two that the kernel's shared memory holds.
        operation.submit_kernels(|queue| unsafe { queue.launch(&kernel, config, &argument) })
    }
}

fn per_channel(shape: &Shape, name: &'static str, len: usize) -> Result<Shape> {
    check_len(name, len, shape.dims()[1])?;
    Shape::new(&[1, len, 1, 1])
}
