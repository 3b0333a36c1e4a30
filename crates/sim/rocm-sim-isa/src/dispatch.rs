use std::sync::atomic::AtomicBool;

use crate::check::Work;

/// One kernel launch: the fields of its AQL packet, and where the packet came from.
///
/// Start from [`Dispatch::default`] and set the fields.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Dispatch<'a> {
    /// The address of the kernel's 64-byte descriptor, inside the code object.
    pub kernel_object: u64,
    /// The address of the kernel's arguments.
    pub kernarg_address: u64,
    /// The size of the grid in threads (not in workgroups).
    pub grid_size: [u32; 3],
    /// The size of a workgroup in threads.
    pub workgroup_size: [u16; 3],
    /// Bytes of LDS for each workgroup.
    pub group_segment_size: u32,
    /// Bytes of scratch memory for each thread.
    pub private_segment_size: u32,
    /// The address of the packet, which kernels may read.
    pub packet_address: u64,
    /// The address of the queue's `amd_queue_t`, which kernels may read.
    pub queue_address: u64,
    /// The packet's index in its queue.
    pub dispatch_id: u64,
    /// Whether all workgroups must run side by side.
    pub cooperative: bool,
    /// Ends the dispatch with [`FaultKind::Cancelled`](crate::FaultKind::Cancelled) once set.
    pub cancel: Option<&'a AtomicBool>,
    /// Has the [checker](crate::check) watch the dispatch.
    pub checked: Option<&'a Work<'a>>,
    /// Shuffles the order in which workgroups start and waves take turns.
    pub order_seed: Option<u64>,
}

/// What a dispatch executed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Instructions, counted once for each wave.
    pub instructions: u64,
}
