//! How each algorithm cuts its work up, as data for each processor.

use hip::DeviceProperties;

use crate::{Error, Result};

/// How many threads run each instruction together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum WaveSize {
    /// That of RDNA, and of NVIDIA's GPUs.
    Of32,
    /// That of CDNA and GCN. RDNA 3 and later can run it too.
    Of64,
}

impl WaveSize {
    pub(crate) const fn lanes(self) -> usize {
        match self {
            Self::Of32 => 32,
            Self::Of64 => 64,
        }
    }

    fn of(device: &DeviceProperties) -> Self {
        if device.warp_size() == 64 {
            Self::Of64
        } else {
            Self::Of32
        }
    }
}

/// What a block of threads works on at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tile {
    threads: usize,
    bytes_per_thread: usize,
}

impl Tile {
    /// A block of `threads`, each of which holds about `bytes_per_thread` of the data. An algorithm takes
    /// less if that would be more than 32 elements, would not fit in shared memory, or is far more than a row has.
    /// Top-k takes at most 64 bytes.
    ///
    /// # Errors
    ///
    /// Unless `threads` is a multiple of 64 from 256 to 512, and `bytes_per_thread` is from 16 to 256.
    pub fn new(threads: usize, bytes_per_thread: usize) -> Result<Self> {
        let is_valid = (256..=512).contains(&threads) && threads.is_multiple_of(64);
        if !is_valid || !(16..=256).contains(&bytes_per_thread) {
            return Err(Error::invalid(format!(
                "a tile has 256 to 512 threads in steps of 64, and 16 to 256 bytes for each, \
                 not {threads} and {bytes_per_thread}"
            )));
        }
        Ok(tile(threads, bytes_per_thread))
    }
}

const fn tile(threads: usize, bytes_per_thread: usize) -> Tile {
    Tile {
        threads,
        bytes_per_thread,
    }
}

/// How the algorithms cut their work up. It changes their speed, and how the sums of floats are rounded.
///
/// **The values for AMD's GPUs have not been tuned on hardware.** They follow from the sizes of each processor's
/// registers and shared memory. Only those for NVIDIA's were measured, on an H100. To try others:
///
/// ```
/// use rocarray::{RocArray, Tile, Tuning};
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let mut tuning = Tuning::for_device(stream.context().properties());
/// tuning.reduce = Tile::new(512, 32)?;
/// let gpu = RocArray::with_tuning(stream, tuning)?;
/// assert_eq!(gpu.sum(0..100u32)?, 4950);
/// # Ok::<(), rocarray::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tuning {
    /// What the kernels are compiled for.
    pub wave: WaveSize,
    /// For maps, fills, gather, scatter and transposes.
    pub map: Tile,
    /// For reductions and histograms.
    pub reduce: Tile,
    /// For scans.
    pub scan: Tile,
    /// For selection, partition and `unique`.
    pub select: Tile,
    /// For sorts and top-k.
    pub sort: Tile,
}

/// The first row whose prefix begins the processor's name counts.
#[rustfmt::skip]
const TABLE: [(&str, [Tile; 5]); 3] = [
    //          map            reduce         scan            select          sort
    // Tuned on an H100.
    ("sm_",  [tile(256, 32), tile(512, 64), tile(384, 96),  tile(256, 128), tile(256, 128)]),
    // CDNA and GCN have 64 KiB for each compute unit, so tiles that are staged there are small enough for three.
    ("gfx9", [tile(256, 32), tile(256, 64), tile(256, 96),  tile(256, 64),  tile(256, 64)]),
    // RDNA has 128 KiB for each pair of them.
    ("",     [tile(256, 32), tile(256, 64), tile(256, 96),  tile(256, 96),  tile(256, 64)]),
];

impl Tuning {
    /// The built-in values for this device's processor.
    pub fn for_device(device: &DeviceProperties) -> Self {
        let processor = device.target().processor();
        let [.., (_, others)] = TABLE;
        let row = TABLE.iter().find(|row| processor.starts_with(row.0));
        let [map, reduce, scan, select, sort] = row.map_or(others, |row| row.1);
        Self {
            wave: WaveSize::of(device),
            map,
            reduce,
            scan,
            select,
            sort,
        }
    }

    pub(crate) fn check(&self, device: &DeviceProperties) -> Result<()> {
        let processor = device.target().processor();
        let has_both = ["gfx11", "gfx120"]
            .iter()
            .any(|it| processor.starts_with(it));
        if self.wave != WaveSize::of(device) && !has_both {
            let lanes = self.wave.lanes();
            let message = format!("these kernels cannot run in waves of {lanes} on {processor}");
            return Err(Error::invalid(message));
        }
        Ok(())
    }
}

/// A [`Tile`] worked out for the types of one call. `kernels/operands.h` explains the terms.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub(crate) threads: usize,
    pub(crate) items: usize,
    pub(crate) pack: usize,
}

impl Geometry {
    /// The elements of a tile.
    #[inline]
    pub(crate) fn len(self) -> usize {
        self.threads * self.items
    }

    /// With fewer items if the tile would still hold `len` single elements, so that more blocks run at once.
    /// The steps are long, as each makes another kernel.
    pub(crate) fn shrunk_to(mut self, len: usize) -> Self {
        const STEP: usize = 4;
        while self.items >= STEP && self.threads * self.items.div_ceil(STEP) >= len {
            self.items = self.items.div_ceil(STEP);
        }
        self
    }
}

/// The most that one instruction loads.
const PACK_BYTES: usize = 16;
/// Kernels keep a bit for each of a thread's items in one word.
const MOST_ITEMS: usize = 32;
/// With their other needs, that stays within the 48 KiB of shared memory that every GPU gives a block.
const STAGING_BYTES: usize = 32 << 10;
/// A record of eight fields of 64 bits.
const LARGEST_ITEM: usize = 64;

impl Tile {
    /// For kernels that load packs, where the widest element in memory has `widest` bytes and an item takes
    /// `item_bytes` of a thread's registers.
    #[inline]
    pub(crate) fn packed(self, widest: usize, item_bytes: usize) -> Geometry {
        let room = (self.bytes_per_thread.max(LARGEST_ITEM) / item_bytes).max(1);
        let pack = (PACK_BYTES / widest).min(1 << room.ilog2());
        let rounds = (self.bytes_per_thread / (pack * item_bytes)).clamp(1, MOST_ITEMS / pack);
        Geometry {
            threads: self.threads,
            items: rounds * pack,
            pack,
        }
    }

    /// For kernels that load single elements. Each takes at least a register.
    pub(crate) fn unpacked(self, item_bytes: usize) -> Geometry {
        self.packed(PACK_BYTES, item_bytes.max(size_of::<u32>()))
    }

    /// For kernels that hold the tile in shared memory.
    pub(crate) fn staged(self) -> Self {
        self.at_most(STAGING_BYTES / self.threads)
    }

    pub(crate) fn at_most(self, bytes_per_thread: usize) -> Self {
        tile(self.threads, self.bytes_per_thread.min(bytes_per_thread))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_only_what_a_user_could_choose() {
        for tile in TABLE.iter().flat_map(|row| row.1) {
            assert_eq!(
                Tile::new(tile.threads, tile.bytes_per_thread).unwrap(),
                tile
            );
        }
    }

    #[test]
    fn every_tile_gives_a_geometry_that_the_kernels_can_take() {
        let tiles = (256..=512)
            .step_by(64)
            .flat_map(|it| (16..=256).map(move |bytes| tile(it, bytes)));
        for (tile, widest) in tiles.flat_map(|tile| [1, 2, 4, 8].map(|widest| (tile, widest))) {
            for item_bytes in 1..=LARGEST_ITEM {
                let staged = tile.staged();
                for geometry in [
                    staged.packed(widest, item_bytes),
                    staged.unpacked(item_bytes),
                ] {
                    let Geometry { items, pack, .. } = geometry;
                    assert!(pack.is_power_of_two() && pack * widest <= PACK_BYTES);
                    assert!((1..=MOST_ITEMS).contains(&items) && items % pack == 0);
                    assert!(
                        geometry.len() * item_bytes <= STAGING_BYTES,
                        "{tile:?} {item_bytes}"
                    );
                }
            }
        }
    }
}
