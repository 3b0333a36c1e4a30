//! Which problems meet [`faults::OVERREADING_TILES`]. The lengths follow from rocFFT's tables of
//! kernels and of the ways in which it splits a long axis.

use crate::faults;
use crate::layout::{Layout, Transform};
use crate::route::needs_long_convolution;

/// The rows whose kernel reads whole tiles, each with the number of rows in a tile.
const ROWS: [(usize, usize); 6] = [(17, 120), (169, 12), (192, 8), (243, 8), (289, 7), (343, 5)];
/// The long axes that rocFFT splits into such rows, of which it then has no whole number of tiles.
const LONG_AXES: [usize; 5] = [4913, 17_576, 71_344, 76_832, 83_521];
/// Some of the lengths that rocFFT can transform as columns. A real volume whose outer axes both have
/// one is never transposed.
const COLUMNS: [usize; 12] = [64, 72, 96, 100, 112, 128, 160, 168, 192, 200, 256, 512];
/// The most elements of a tile, doubled for the padding that rocFFT may put between its rows.
const TILE: usize = 2 * 2048;
/// In a volume a tile's rows may lie a plane apart. rocFFT does that for planes of up to so many rows.
const ROWS_OF_A_PLANE: usize = 172;

/// How rocFFT may read past the ends of its buffers.
#[derive(Debug, Default)]
pub(crate) struct Overread {
    /// By how many complex numbers.
    pub(crate) elements: usize,
    /// Whether it may do so to the input and the output, and not only to its work buffer.
    pub(crate) reaches_data: bool,
}

pub(crate) fn overread(layout: &Layout) -> Overread {
    if !faults::OVERREADING_TILES.is_present() {
        return Overread::default();
    }
    let lengths = || layout.lengths.iter().copied();
    let is_split = |length: usize| LONG_AXES.iter().any(|&long| length.is_multiple_of(long));
    if has_ragged_volume(layout) {
        let longest = lengths().fold(0, usize::max);
        Overread {
            elements: TILE * longest.min(ROWS_OF_A_PLANE),
            reaches_data: true,
        }
    } else if lengths().any(|length| is_split(length) || needs_long_convolution(length)) {
        // A convolution is padded to a length of rocFFT's choice, but in the work buffer.
        Overread {
            elements: TILE,
            reaches_data: lengths().any(is_split),
        }
    } else {
        Overread::default()
    }
}

/// Whether there are three axes, of which one has such rows and another may not fill their tiles.
fn has_ragged_volume(layout: &Layout) -> bool {
    let [row, rows, planes] = layout.lengths[..] else {
        return false;
    };
    let is_halved = !matches!(layout.transform, Transform::Complex(_)) && row.is_multiple_of(2);
    if is_halved && COLUMNS.contains(&rows) && COLUMNS.contains(&planes) {
        return false;
    }
    let (transformed, stored) = match is_halved {
        true => ([row / 2, rows, planes], [row / 2 + 1, rows, planes]),
        false => ([row, rows, planes], [row, rows, planes]),
    };
    (0..3).any(|axis| {
        let others = [stored[(axis + 1) % 3], stored[(axis + 2) % 3]];
        ROWS.iter().any(|&(length, tile)| {
            transformed[axis] == length && others.iter().any(|other| !other.is_multiple_of(tile))
        })
    })
}
