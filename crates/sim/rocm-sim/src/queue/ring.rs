//! The memory that a queue shares with the program: its descriptor and its ring of packets.

use std::array;
use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rocm_sim_isa::{GROUP_APERTURE_HI, PRIVATE_APERTURE_HI};

use super::packet::{self, Packet};
use crate::memory::{self, Kind, Mapping, PAGE};
use crate::signal::{self, Signal};
use crate::status::Result;

/// The start of `amd_queue_t`, whose own start is `hsa_queue_t`. The rest stays zero.
#[derive(Debug)]
#[repr(C)]
pub(crate) struct Descriptor {
    kind: u32,
    features: u32,
    packets: u64,
    doorbell: &'static Signal,
    size: u32,
    id: u64,
    reserved: [u64; 2],
    pub(crate) write_index: AtomicU64,
    group_aperture: u32,
    private_aperture: u32,
    legacy: [u64; 7],
    pub(crate) read_index: AtomicU64,
}

const _: () = assert!(offset_of!(Descriptor, write_index) == 56);
const _: () = assert!(offset_of!(Descriptor, read_index) == 128);

impl Descriptor {
    /// Whether a writer has claimed a slot that it must wait for. HIP keeps one slot free.
    pub(crate) fn is_full(&self) -> bool {
        let read = self.read_index.load(Relaxed);
        self.write_index.load(Relaxed).saturating_sub(read) >= self.size.into()
    }
}

/// A page for the descriptor, then the packets.
#[derive(Debug)]
pub(super) struct Ring {
    pages: Arc<Mapping>,
    size: u64,
    pub(super) doorbell: &'static Signal,
}

impl Ring {
    pub(super) fn new(kind: u32, size: u32, id: u64) -> Result<Self> {
        const KERNEL_DISPATCH_FEATURE: u32 = 1;
        let mut pages = Mapping::new(PAGE + u64::from(size) * packet::SIZE)?;
        let slots = pages.bytes_mut()[PAGE as usize..].chunks_mut(packet::SIZE as usize);
        slots.for_each(|slot| slot[0] = packet::INVALID);

        let doorbell = Signal::create(signal::Kind::Doorbell, -1);
        let descriptor = Descriptor {
            kind,
            features: KERNEL_DISPATCH_FEATURE,
            packets: pages.start() + PAGE,
            doorbell,
            size,
            id,
            reserved: [0; 2],
            write_index: AtomicU64::new(0),
            group_aperture: GROUP_APERTURE_HI,
            private_aperture: PRIVATE_APERTURE_HI,
            legacy: [0; 7],
            read_index: AtomicU64::new(0),
        };
        // SAFETY: the first page is ours alone, aligned, and large enough.
        unsafe { (pages.start() as *mut Descriptor).write(descriptor) };
        let pages = Arc::new(pages);
        memory::insert(pages.clone(), Kind::Runtime, None);
        Ok(Self {
            pages,
            size: size.into(),
            doorbell,
        })
    }

    /// The address of the descriptor, by which the program knows the queue.
    pub(super) fn address(&self) -> u64 {
        self.pages.start()
    }

    pub(super) fn packet_address(&self, index: u64) -> u64 {
        self.address() + PAGE + index % self.size * packet::SIZE
    }

    fn slot(&self, index: u64) -> &[AtomicU64; 8] {
        // SAFETY: the slot lies within our pages and is aligned.
        unsafe { &*(self.packet_address(index) as *const _) }
    }

    /// The packet at `index`, once it has been written and the doorbell has rung for it.
    pub(super) fn packet(&self, index: u64) -> Option<Packet> {
        let slot = self.slot(index);
        let rung = self.doorbell.load() >= index as i64;
        let ready = rung && slot[0].load(Acquire) as u8 != packet::INVALID;
        ready.then(|| Packet(array::from_fn(|word| slot[word].load(Relaxed))))
    }

    /// Hands the slot at `index` back to the program.
    pub(super) fn retire(&self, index: u64) {
        self.slot(index)[0].store(packet::INVALID.into(), Relaxed);
        // SAFETY: `new` wrote a descriptor there.
        let read_index = unsafe { &(*(self.address() as *const Descriptor)).read_index };
        read_index.store(index + 1, Release);
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // Both were made by `new`, and nothing else ends them.
        let _ = memory::remove(self.address(), |kind| matches!(kind, Kind::Runtime));
        let _ = self.doorbell.release();
    }
}
