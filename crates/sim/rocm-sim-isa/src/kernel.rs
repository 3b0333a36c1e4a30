//! The kernel descriptor, and the state in which it asks for its waves to start.

use crate::decode::Word;
use crate::decode::fields::{EXEC, TTMP0};
use crate::wave::{LANES, Row, Wave, join};
use crate::{Arch, Code, Dispatch, FaultKind};

const DESCRIPTOR_SIZE: usize = 64;
const MAX_WORKGROUP_THREADS: u64 = 1024;
const MAX_LDS_BYTES: u32 = 64 << 10;
const MAX_SCRATCH_BYTES: u32 = 256 << 10;
/// LDS is allocated in blocks of this size.
pub(crate) const LDS_GRANULE: u32 = 512;

/// The buffer through which gfx90a reaches scratch memory: swizzled, indexed by lane, and as long
/// as can be. Its base is zero, as each wave has a scratch memory of its own here.
const SCRATCH_BUFFER: [u32; 4] = [0, 1 << 31, u32::MAX, 1 << 23];

/// A dispatch, checked and combined with its kernel's descriptor.
#[derive(Debug)]
pub(crate) struct Launch<'a> {
    pub(crate) dispatch: &'a Dispatch<'a>,
    pub(crate) workgroup_count: u64,
    /// Exactly what the kernel and the launch ask for.
    pub(crate) lds_size: u32,
    arch: Arch,
    entry: u64,
    workgroups: [u32; 3],
    scratch_size: u32,
    is_wave64: bool,
    pub(crate) vgpr_count: usize,
    pub(crate) agpr_count: usize,
    mode: u32,
    user_sgprs: Vec<u32>,
    /// `COMPUTE_PGM_RSRC2`, which says what follows the user SGPRs.
    resources: Word,
    /// `v0` of each thread of a whole workgroup.
    thread_ids: Vec<u32>,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(code: &Code, dispatch: &'a Dispatch<'a>) -> Result<Self, FaultKind> {
        let require = |holds: bool, complaint| {
            holds
                .then_some(())
                .ok_or(FaultKind::InvalidDispatch(complaint))
        };
        let (descriptor, size) = code.read::<DESCRIPTOR_SIZE>(dispatch.kernel_object);
        require(
            size == DESCRIPTOR_SIZE,
            "the kernel descriptor is outside the code object",
        )?;
        let word = |offset: usize| u32::from_le_bytes(descriptor.as_chunks().0[offset / 4]);
        let [settings, resources, properties] = [48, 52, 56].map(|offset| Word(word(offset)));

        let workgroup_size = dispatch.workgroup_size.map(u32::from);
        let threads: u64 = workgroup_size.iter().map(|&size| u64::from(size)).product();
        require(
            (1..=MAX_WORKGROUP_THREADS).contains(&threads),
            "a workgroup must have 1 to 1024 threads",
        )?;
        let workgroups =
            [0, 1, 2].map(|axis| dispatch.grid_size[axis].div_ceil(workgroup_size[axis]));
        let workgroup_count = u64::try_from(
            workgroups
                .iter()
                .map(|&count| u128::from(count))
                .product::<u128>(),
        )
        .map_err(|_| FaultKind::InvalidDispatch("too many workgroups"))?;
        let lds_size = dispatch.group_segment_size.max(word(0));
        require(lds_size <= MAX_LDS_BYTES, "more than 64 KiB of LDS")?;
        let scratch_size = dispatch.private_segment_size.max(word(4));
        require(
            scratch_size <= MAX_SCRATCH_BYTES,
            "more than 256 KiB of scratch memory for a thread",
        )?;
        let mode = settings.bits(12, 8) | settings.bits(26, 1) << 23;
        if mode & Wave::UNMODELLED_MODES != 0 {
            return Err(FaultKind::FloatMode);
        }

        let split = |value: u64| [value as u32, (value >> 32) as u32];
        let offered: [&[u32]; 7] = [
            &SCRATCH_BUFFER,
            &split(dispatch.packet_address),
            &split(dispatch.queue_address),
            &split(dispatch.kernarg_address),
            &split(dispatch.dispatch_id),
            &[0; 2],
            &[scratch_size],
        ];
        let requested = offered
            .into_iter()
            .zip(0..)
            .filter(|&(_, bit)| properties.flag(bit));
        let mut user_sgprs: Vec<u32> = requested.flat_map(|(values, _)| values).copied().collect();
        // Arguments are not preloaded, so a kernel that asks for that fetches them in its prologue.
        user_sgprs.resize(resources.bits(1, 5) as usize, 0);

        let is_wave64 = code.arch().is_cdna() || !properties.flag(10);
        let blocks = settings.bits(0, 6) as usize + 1;
        let (vgpr_count, agpr_count) = if code.arch().is_cdna() {
            // The two files share one allocation, and the descriptor says where the second starts.
            let boundary = (Word(word(44)).bits(0, 6) as usize + 1) * 4;
            (boundary, (blocks * 8).saturating_sub(boundary))
        } else {
            (blocks * if is_wave64 { 4 } else { 8 }, 0)
        };
        Ok(Self {
            dispatch,
            workgroup_count,
            lds_size,
            arch: code.arch(),
            entry: dispatch
                .kernel_object
                .wrapping_add(join(word(16), word(20))),
            workgroups,
            scratch_size: scratch_size.next_multiple_of(16),
            is_wave64,
            vgpr_count: vgpr_count.min(256),
            agpr_count: agpr_count.min(256),
            mode,
            user_sgprs,
            resources,
            thread_ids: thread_ids(workgroup_size),
        })
    }

    /// How many scalar registers hold something when a wave starts.
    pub(crate) fn given_sgprs(&self) -> usize {
        // The workgroup's coordinates and size, and gfx90a's offset into scratch memory.
        let system = [7, 8, 9, 10, 0].map(|bit| usize::from(self.resources.flag(bit)));
        self.user_sgprs.len() + system.iter().sum::<usize>()
    }

    pub(crate) fn waves_in_workgroup(&self) -> usize {
        self.thread_ids
            .len()
            .div_ceil(LANES << u8::from(self.is_wave64))
    }

    /// The coordinates of the `index`th workgroup.
    pub(crate) fn workgroup_id(&self, index: u64) -> [u32; 3] {
        let [width, height, _] = self.workgroups.map(u64::from);
        [
            index % width,
            index / width % height,
            index / width / height,
        ]
        .map(|id| id as u32)
    }

    /// Puts the waves of a workgroup into their start state. `resize` provides that many.
    pub(crate) fn start<'w>(
        &self,
        id: [u32; 3],
        resize: impl FnOnce(usize) -> &'w mut [Box<Wave>],
    ) {
        let whole = self.dispatch.workgroup_size.map(u32::from);
        // The last workgroup along an axis may be cut short.
        let size = [0, 1, 2]
            .map(|axis| whole[axis].min(self.dispatch.grid_size[axis] - id[axis] * whole[axis]));
        let partial = (size != whole).then(|| thread_ids(size));
        let threads = partial
            .as_ref()
            .unwrap_or(&self.thread_ids)
            .chunks(LANES << u8::from(self.is_wave64));
        let count = threads.len();
        for ((wave, threads), index) in resize(count).iter_mut().zip(threads).zip(0..) {
            self.start_wave(wave, threads);
            self.identify(wave, id, index, count as u32);
        }
    }

    fn start_wave(&self, wave: &mut Wave, threads: &[u32]) {
        wave.pc = self.entry;
        wave.is_wave64 = self.is_wave64;
        wave.mode = self.mode;
        wave.awaited_arrivals = None;
        wave.scratch_size = self.scratch_size;
        wave.scratch
            .reset(self.scratch_size as usize * wave.lane_count());
        wave.sgprs.0.fill(0);
        wave.sgprs.0[..self.user_sgprs.len()].copy_from_slice(&self.user_sgprs);
        wave.sgprs
            .write(EXEC, u64::MAX >> (64 - threads.len()), true);
        for half in wave.halves() {
            wave.vgprs[half].0[..self.vgpr_count].fill(Row::default());
            wave.agprs[half].0[..self.agpr_count].fill(Row::default());
        }
        for (vgprs, threads) in wave.vgprs.iter_mut().zip(threads.chunks(LANES)) {
            vgprs[0][..threads.len()].copy_from_slice(threads);
        }
    }

    /// Tells a wave which of `count` waves of which workgroup it is.
    fn identify(&self, wave: &mut Wave, [x, y, z]: [u32; 3], index: u32, count: u32) {
        let info = u32::from(index == 0) << 31 | index << 20 | count;
        let requested = [x, y, z, info]
            .into_iter()
            .zip(7..)
            .filter(|&(_, bit)| self.resources.flag(bit));
        for (register, (value, _)) in wave.sgprs.0[self.user_sgprs.len()..]
            .iter_mut()
            .zip(requested)
        {
            *register = value;
        }
        if self.arch == Arch::Gfx1201 {
            wave.sgprs[TTMP0 + 7] = y & 0xffff | z << 16;
            wave.sgprs[TTMP0 + 8] = index << 25;
            wave.sgprs[TTMP0 + 9] = x;
        }
    }
}

fn thread_ids([width, height, depth]: [u32; 3]) -> Vec<u32> {
    let mut ids = Vec::with_capacity((width * height * depth) as usize);
    for z in 0..depth {
        for y in 0..height {
            ids.extend((0..width).map(|x| x | y << 10 | z << 20));
        }
    }
    ids
}
