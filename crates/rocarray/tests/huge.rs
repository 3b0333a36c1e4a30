//! Each algorithm on more than 2³² elements.
//!
//! The data follows a formula, so the host can say what any part of a result must be without holding all of it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use hip::{HipContext, HipSlice};
use rocarray::Direction::{Ascending, Descending};
use rocarray::reduction::Sum;
use rocarray::{ArrayView, Result, RocArray, mapped};

/// The data repeats after this many elements. It is a prime, so no tile is like its neighbour.
const PERIOD: usize = 251;
const PERIODS: usize = 17_111_500;
const LEN: usize = PERIOD * PERIODS;
const _: () = assert!(LEN > (1 << 32) + 10_000);

struct Huge {
    gpu: RocArray,
    /// Element `i` is `i % PERIOD`.
    data: HipSlice<u8>,
    _turn: MutexGuard<'static, ()>,
}

impl Huge {
    /// The tests take turns, so that there is memory for them.
    fn new() -> Result<Self> {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let context = HipContext::new(0)?;
        context.trim()?;
        let stream = context.new_stream()?;
        // SAFETY: the copies fill it.
        let mut data = unsafe { stream.alloc::<u8>(LEN) }?;
        let piece = stream.clone_htod(&Vec::from_iter(0..PERIOD as u8).repeat(PERIODS / 500))?;
        for mut chunk in data.chunks_mut(piece.len()).unwrap() {
            stream.memcpy_dtod(&piece, &mut chunk)?;
        }
        let gpu = RocArray::new(stream);
        Ok(Self { gpu, data, _turn })
    }

    /// Checks the start, the end, and the stretches around 2³¹ and 2³².
    #[track_caller]
    fn check(&self, found: &HipSlice<u8>, len: usize, expected: impl Fn(usize) -> usize) {
        assert_eq!(found.len(), len);
        for middle in [0, 1 << 31, 1 << 32, len]
            .into_iter()
            .filter(|&it| it <= len)
        {
            let range = middle.saturating_sub(20_000)..len.min(middle + 20_000);
            let part = self
                .gpu
                .stream()
                .clone_dtoh(&found.slice(range.clone()))
                .unwrap();
            range
                .zip(part)
                .for_each(|(at, found)| assert_eq!(found, expected(at) as u8, "at {at}"));
        }
    }
}

#[test]
fn map_and_transpose() -> Result<()> {
    let huge = Huge::new()?;
    let found = huge
        .gpu
        .map((&huge.data, 0usize..), |x, i| x + (i >> 29).cast::<u8>())?;
    huge.check(&found, LEN, |i| i % PERIOD + (i >> 29));
    drop(found);
    let found = huge
        .gpu
        .transpose(ArrayView::new(&huge.data, [PERIODS, PERIOD])?)?;
    huge.check(&found, LEN, |i| i / PERIODS);
    Ok(())
}

#[test]
fn reduce() -> Result<()> {
    let Huge { gpu, data, _turn } = &mut Huge::new()?;
    assert_eq!(
        gpu.sum(mapped(&*data, |x| x.cast::<usize>()))?,
        PERIODS * PERIOD * (PERIOD - 1) / 2
    );
    gpu.stream().fill(&mut data.slice_mut(LEN - 5..), 255)?;
    assert_eq!(gpu.argmax(&*data)?, LEN - 5);
    let (best, positions) = gpu.top_k(&*data, 2, Descending)?;
    assert_eq!(
        (Vec::try_from(best)?, Vec::try_from(positions)?),
        (vec![255; 2], vec![LEN - 5, LEN - 4])
    );
    Ok(())
}

#[test]
fn histogram() -> Result<()> {
    let Huge { gpu, data, _turn } = &Huge::new()?;
    let counts = gpu.bincount(mapped(data, |x| x >> 8), 2)?;
    assert_eq!(Vec::try_from(counts)?, [LEN, 0]);
    Ok(())
}

#[test]
fn scan() -> Result<()> {
    let huge = Huge::new()?;
    let triangle = |n: usize| n * n.saturating_sub(1) / 2;
    let found = huge.gpu.exclusive_scan(Sum, &huge.data)?;
    huge.check(&found, LEN, |i| {
        i / PERIOD * triangle(PERIOD) + triangle(i % PERIOD)
    });
    Ok(())
}

#[test]
fn select() -> Result<()> {
    let huge = Huge::new()?;
    let mut kept = huge.gpu.stream().alloc_zeros::<u8>(LEN - 1)?;
    let count = huge.gpu.select_into(
        (&huge.data, 0usize..),
        |x, i| i.ne(7).then_some(x),
        &mut kept,
    )?;
    assert_eq!(Vec::try_from(count)?, [LEN - 1]);
    huge.check(&kept, LEN - 1, |i| (i + usize::from(i >= 7)) % PERIOD);
    Ok(())
}

#[test]
fn gather_and_scatter() -> Result<()> {
    let Huge { gpu, data, _turn } = &mut Huge::new()?;
    let positions = [LEN - 1, 1 << 32, 5];
    let indices = gpu.stream().clone_htod(&positions)?;
    assert_eq!(
        Vec::try_from(gpu.gather(&*data, &indices)?)?,
        positions.map(|at| (at % PERIOD) as u8)
    );
    gpu.scatter(252..255u8, &indices, &mut *data)?;
    assert_eq!(
        gpu.stream().clone_dtoh(&data.slice(1 << 32..=1 << 32))?,
        [253]
    );
    Ok(())
}

#[test]
fn sort() -> Result<()> {
    let mut huge = Huge::new()?;
    huge.gpu.sort(&mut huge.data, Ascending)?;
    huge.check(&huge.data, LEN, |i| i / PERIODS);
    Ok(())
}
