//! Reduces narrow floats as `f32`, where [`faults::BF16_EXTREMES`] or [`faults::FNUZ_SUMS`] calls
//! for it.

use hip::interop::Work;
use hip::{HipFunction, HipSlice, HipStream, HipView, HipViewMut};
use rocm_kernels::{KernelFile, grid_stride};

use crate::operation::{Addresses, Buffers, Kind, Operation};
use crate::sys::ncclDataType_t;
use crate::{Comm, ReduceOp, Result, faults};

static KERNELS: KernelFile = KernelFile::new("widen.hip", include_str!("widen.hip"));

/// A rank's input as `f32`, which is reduced in place, and where the result then goes.
#[derive(Debug)]
pub(crate) struct Widened<'a> {
    wide: HipSlice<f32>,
    /// The element of `wide` at which this rank's result starts.
    result_at: usize,
    /// The bytes of the narrow numbers, unless this rank receives nothing.
    recv: Option<HipViewMut<'a, u8>>,
    narrow: HipFunction,
}

/// A type of `widen.hip`.
struct Narrow {
    name: &'static str,
    size: usize,
}

impl Narrow {
    /// The type for `data_type`, if RCCL would get `op` wrong in it.
    fn to_widen(comm: &Comm, data_type: ncclDataType_t, op: ReduceOp) -> Option<Self> {
        use ReduceOp::{Avg, Max, Min, Sum};
        let is_fnuz = || comm.context().target().processor() == "gfx942";
        let (name, size, fault) = match (data_type, op) {
            (ncclDataType_t::ncclBfloat16, Max | Min) => ("bf16", 2, faults::BF16_EXTREMES),
            (ncclDataType_t::ncclFloat8e4m3, Sum | Avg) if is_fnuz() => {
                ("E4M3Fnuz", 1, faults::FNUZ_SUMS)
            }
            (ncclDataType_t::ncclFloat8e5m2, Sum | Avg) if is_fnuz() => {
                ("E5M2Fnuz", 1, faults::FNUZ_SUMS)
            }
            _ => return None,
        };
        (comm.world_size() > 1 && fault.is_present()).then_some(Self { name, size })
    }
}

impl Operation<'_> {
    /// The operation itself, or one on a copy of its input in `f32`, which this queues.
    pub(crate) fn widened_if_needed(self) -> Result<Self> {
        let Self { comm, call, .. } = self;
        let (op, receives, result_at) = match call.kind {
            Kind::AllReduce(op) => (op, true, 0),
            Kind::Reduce { op, root } => (op, root == comm.rank(), 0),
            Kind::ReduceScatter(op) => (op, true, comm.rank() * call.count),
            _ => return Ok(self),
        };
        let Some(Narrow { name, size }) = Narrow::to_widen(comm, call.data_type, op) else {
            return Ok(self);
        };

        let (stream, context) = (comm.stream(), comm.context());
        let widen = |send: HipView<'_, u8>| -> hip::Result<_> {
            let kernel = KERNELS.function(context, &format!("convert<{name}, f32>"))?;
            let len = send.len() / size;
            // SAFETY: the kernel reads the `len` numbers of `send`, and writes all of `wide`.
            unsafe {
                let mut wide = stream.alloc::<f32>(len)?;
                let mut launch = stream.launch_builder(&kernel);
                launch.arg(len as u64).arg(send).arg(&mut wide);
                launch.launch(grid_stride(len))?;
                Ok(wide)
            }
        };
        let (wide, recv) = match self.buffers {
            Buffers::Apart {
                send: Some(send),
                recv,
            } => (widen(send)?, recv),
            Buffers::InPlace(buffer, [_, recv_at]) => {
                let wide = widen(buffer.as_view())?;
                let from_result = buffer.into_split_at(recv_at).map(|(_, rest)| rest);
                (wide, from_result.filter(|_| receives))
            }
            buffers => return Ok(Self { buffers, ..self }),
        };
        let buffers = Buffers::Widened(Widened {
            wide,
            result_at,
            recv,
            narrow: KERNELS.function(context, &format!("convert<f32, {name}>"))?,
        });
        Ok(Self { buffers, ..self })
    }
}

impl Widened<'_> {
    /// Names the buffers in `work`.
    pub(crate) fn declare<'w>(&'w mut self, work: &mut Work<'w>) -> Addresses {
        // If the output is to be refused, that must happen before the collective is queued.
        if let Some(recv) = &mut self.recv {
            work.write(recv);
        }
        let start = work.write(&mut self.wide);
        (start.cast(), start.wrapping_add(self.result_at).cast())
    }

    /// Queues the way back of the `count` elements of the result.
    pub(crate) fn narrow(&mut self, count: usize, stream: &HipStream) -> Result<()> {
        let Some(recv) = &mut self.recv else {
            return Ok(());
        };
        let result = self.wide.slice(self.result_at..);
        let mut launch = stream.launch_builder(&self.narrow);
        launch.arg(count as u64).arg(result).arg(recv);
        // SAFETY: the group checked that the result and `recv` both have `count` elements.
        Ok(unsafe { launch.launch(grid_stride(count)) }?)
    }
}
