//! Sorts the rows of dense arrays in place, with the kernel that suits their length.

use hip::HipViewMut;

use super::Direction;
use crate::handle::grid;
use crate::kernel::{Call, Kernel, Sorted, widest};
use crate::operand::Arrays;
use crate::tuning::Geometry;
use crate::{Result, RocArray};

/// The values of a byte.
const DIGITS: usize = 256;
/// Counting costs each key a step for each other, so longer rows are sorted by digits.
pub(super) const SHORT_ROW: usize = 128;
/// Each block of `sort_count` adds all its counts to the result, so there are only enough to fill a large GPU.
const COUNTING_BLOCKS: usize = 2048;
/// Keeps a block's counts within 32 bits.
const MOST_COUNTING_STEPS: usize = 1 << 16;

/// What the second array is to get, if there is one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Payload {
    /// Its own elements, moved with their keys.
    Values,
    /// Each key's position in its row. The array is not read.
    Positions,
}

/// Keys, and their payloads if they have any, as bytes.
struct Table<'a> {
    keys: HipViewMut<'a, u8>,
    payloads: Option<HipViewMut<'a, u8>>,
}

struct Sort<'g> {
    gpu: &'g RocArray,
    sorted: Sorted,
    payload: Payload,
    ordering: [u64; 2],
    geometry: Geometry,
    rows: usize,
    row_len: usize,
}

/// `arrays` are one or two that are dense, mutable, and of one length, which is a multiple of `row_len`.
pub(super) fn sort(
    gpu: &RocArray,
    arrays: Arrays<'_>,
    payload: Payload,
    row_len: usize,
    direction: Direction,
) -> Result<()> {
    let (len, key) = (arrays.shape().count(), arrays.places[0].ty);
    if len == 0 {
        return Ok(());
    }
    let sort = Sort {
        gpu,
        sorted: Sorted {
            key: key.bits(),
            payload: arrays.places.get(1).map(|place| place.ty.bits()),
        },
        payload,
        ordering: direction.ordering(key),
        geometry: gpu.tuning.sort.staged().unpacked(widest(arrays.types())),
        rows: len / row_len,
        row_len,
    };
    let mut bytes = arrays.into_dense_bytes();
    let table = Table {
        keys: bytes.next().expect("there are keys"),
        payloads: bytes.next(),
    };
    if row_len <= sort.geometry.len() {
        sort.in_blocks(table)
    } else {
        sort.in_passes(table)
    }
}

impl Sort<'_> {
    fn in_blocks(&self, table: Table<'_>) -> Result<()> {
        let threads = self.geometry.threads;
        let (kernel, rows_per_block) = match self.row_len {
            ..=SHORT_ROW => (Kernel::SortShort(self.sorted), threads / self.row_len),
            _ => (Kernel::SortTile(self.sorted), 1),
        };
        let function = Call::new(self.gpu, kernel, self.geometry.shrunk_to(self.row_len)).load()?;
        let mut launch = self.gpu.stream.launch_builder(&function);
        launch
            .arg(table.keys)
            .arg(table.payloads)
            .arg(self.payload == Payload::Positions);
        launch
            .arg(&self.ordering)
            .arg(self.rows)
            .arg(self.row_len as u32);
        // SAFETY: the table has `rows` rows of `row_len`, which is no more than this kernel takes.
        Ok(unsafe { launch.launch(grid(self.rows.div_ceil(rows_per_block), threads)) }?)
    }

    /// Passes go back and forth between the table and a copy. Everything is compiled and allocated before
    /// the table is changed, and the first launches name all its memory, so a failure leaves it as it was.
    fn in_passes(&self, mut table: Table<'_>) -> Result<()> {
        let (stream, geometry, rows, row_len) =
            (&self.gpu.stream, self.geometry, self.rows, self.row_len);
        let (passes, tiles) = (self.sorted.key.size(), row_len.div_ceil(geometry.len()));
        let load = |kernel| Call::new(self.gpu, kernel, geometry).load();
        let count = load(Kernel::SortCount(Sorted {
            payload: None,
            ..self.sorted
        }))?;
        let sort_pass = load(Kernel::SortPass(self.sorted))?;

        // SAFETY: each is written, by a copy or a pass, before it is read.
        let like = |bytes: &HipViewMut<'_, u8>| unsafe { stream.alloc::<u8>(bytes.len()) };
        let (mut keys, mut payloads) = (
            like(&table.keys)?,
            table.payloads.as_ref().map(like).transpose()?,
        );
        let mut copy = Table {
            keys: keys.as_view_mut(),
            payloads: payloads.as_mut().map(|it| it.as_view_mut()),
        };
        let mut zeros = stream.alloc_zeros::<u64>(rows * (passes + tiles) * DIGITS + passes)?;
        let (mut counts, mut rest) = zeros.split_at_mut(rows * passes * DIGITS);
        let (mut board, mut tickets) = rest.split_at_mut(rows * tiles * DIGITS);

        let steps = tiles
            .div_ceil(COUNTING_BLOCKS.div_ceil(rows))
            .min(MOST_COUNTING_STEPS);
        let parts = tiles.div_ceil(steps);
        let mut launch = stream.launch_builder(&count);
        launch
            .arg(&table.keys)
            .arg(&self.ordering)
            .arg(rows)
            .arg(row_len);
        launch
            .arg(parts)
            .arg(steps * geometry.len())
            .arg(&mut counts);
        if let Some(payloads) = &mut table.payloads {
            launch.writes(payloads);
        }
        // SAFETY: there are `rows` rows of `row_len` keys, each part starts inside its row, and `counts` has a
        // word for each row, pass and digit.
        unsafe { launch.launch(grid(rows * parts, geometry.threads)) }?;
        drop(launch);

        // The last pass must end in the table.
        if passes % 2 == 1 {
            stream.memcpy_dtod(&table.keys, &mut copy.keys)?;
            if let (Some(from), Some(to), Payload::Values) =
                (&table.payloads, &mut copy.payloads, self.payload)
            {
                stream.memcpy_dtod(from, to)?;
            }
        }
        for pass in 0..passes {
            let mut launch = stream.launch_builder(&sort_pass);
            let is_made_up = pass == 0 && self.payload == Payload::Positions;
            let is_from_table = (passes - pass) % 2 == 0;
            let (from, to) = match is_from_table {
                true => (table.reborrow(), copy.reborrow()),
                false => (copy.reborrow(), table.reborrow()),
            };
            launch
                .arg(from.keys)
                .arg(to.keys)
                .arg(from.payloads.filter(|_| !is_made_up))
                .arg(to.payloads);
            launch
                .arg(&self.ordering)
                .arg(pass as u32)
                .arg(rows)
                .arg(row_len)
                .arg(tiles);
            launch.arg(&counts).arg(&mut tickets).arg(&mut board);
            // SAFETY: both tables have `rows` rows of `row_len`. The kernel keeps each key inside its
            // row, whatever the counts are. The board was zeroed, and passes use it in order.
            unsafe { launch.launch(grid(rows * tiles, geometry.threads)) }?;
        }
        Ok(())
    }
}

impl Table<'_> {
    fn reborrow(&mut self) -> Table<'_> {
        Table {
            keys: self.keys.as_view_mut(),
            payloads: self.payloads.as_mut().map(|it| it.as_view_mut()),
        }
    }
}
