//! Each way to panic.

use rocm_device::prelude::*;

#[derive(Debug)]
struct Mine;

/// The thread `who` of the grid panics, in the manner `how`.
#[kernel]
pub fn fail(how: u32, who: usize, x: &[i16], matrix: &Matrix<i16>, tile: &mut Shared<u8>) {
    let tile = tile.share(1);
    if thread::in_grid().x != who {
        return;
    }
    let (first, name) = (x[0], ["even", "odd"][who % 2]);
    match how {
        0 => _ = x[who],
        1 => panic!("plain"),
        2 => panic!(
            "{first} {:5.1} {name} {name:?} {who:#x} {}",
            f32::from(first) / 8.0,
            first < 0
        ),
        3 => assert_eq!(first, 7, "of {who}"),
        4 => _ = x.get(who).expect("it is there"),
        5 => _ = u8::try_from(first).map_err(|_| Mine).unwrap(),
        6 => _ = who / (first + 12) as usize,
        7 => _ = &x[1..who],
        8 => _ = matrix[(0, who)],
        9 => _ = tile.get(who),
        _ => panic!(
            "{who}{}",
            core::str::from_utf8(&[b'x'; 3000]).unwrap_or_default()
        ),
    }
}

/// The threads that `x` has no element for panic, while the others wait for them.
#[kernel]
pub fn fail_among_barriers(x: &[u32], y: &mut Output<u32>, tile: &mut Shared<u32>) {
    for (i, y) in y.tiles() {
        tile.share(1);
        let values = tile.share(x[i]);
        block::barrier();
        y.into_iter().for_each(|y| *y = values.get(0));
    }
}
