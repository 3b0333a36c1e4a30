//! `rocarray` against CUB, and against what a device copy reaches.

mod cub;
mod survey;

use std::cell::{OnceCell, RefCell};
use std::time::Instant;

use anyhow::{Result, ensure};
use hip::HipSlice;
use rand::prelude::*;
use rocarray::reduction::Sum;
use rocarray::{Direction, Expr, RocArray, Tile};
use rocm_bench::Target::SpeedAtLeast;
use rocm_bench::{Comparison, Quartiles, Report, Unit, ours};

use self::cub::{Algorithm, Cub};

const LEN: usize = 1 << 28;
const ROUNDS: usize = 20;

/// The same random input for all, and an output for us.
struct Data {
    gpu: RocArray,
    input: HipSlice<u32>,
    output: RefCell<HipSlice<u32>>,
}

impl Data {
    fn new() -> Result<Self> {
        let (stream, mut numbers) = (ours::new_stream()?, vec![0; LEN]);
        StdRng::seed_from_u64(1).fill_bytes(hip::bytemuck::cast_slice_mut(&mut numbers));
        Ok(Self {
            input: stream.clone_htod(&numbers)?,
            output: stream.alloc_zeros(LEN)?.into(),
            gpu: RocArray::new(stream),
        })
    }

    /// The seconds that `work` takes, out of so many in a row.
    fn time(
        &self,
        times: u32,
        work: impl Fn(&mut HipSlice<u32>) -> rocarray::Result<()>,
    ) -> Result<f64> {
        let (stream, output) = (self.gpu.stream(), &mut *self.output.borrow_mut());
        stream.synchronize()?;
        timed(times, |times| {
            (0..times).try_for_each(|_| work(output))?;
            Ok(stream.synchronize()?)
        })
    }

    fn time_map(&self, gpu: &RocArray) -> Result<f64> {
        self.time(10, |output| {
            gpu.update((output, &self.input), |_, x| x * 3 + 1)
        })
    }

    fn time_ours(&self, gpu: &RocArray, algorithm: Algorithm) -> Result<f64> {
        let input = &self.input;
        if algorithm == Algorithm::Sort {
            gpu.stream()
                .memcpy_dtod(input, &mut *self.output.borrow_mut())?;
        }
        self.time(batch(algorithm), |output| match algorithm {
            Algorithm::Sum => gpu.reduce_into(Sum, input, output.slice_mut(..1)),
            Algorithm::Scan => gpu.inclusive_scan_into(Sum, input, output),
            Algorithm::Select => gpu
                .select_into(input, |x| (x & 1).eq(0).then_some(x), output)
                .map(drop),
            Algorithm::Sort => gpu.sort(output, Direction::Ascending),
        })
    }
}

/// Our sort is in place, so it needs new keys each time.
fn batch(algorithm: Algorithm) -> u32 {
    if algorithm == Algorithm::Sort { 1 } else { 10 }
}

fn timed(times: u32, run: impl FnOnce(u32) -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    run(times)?;
    Ok(start.elapsed().as_secs_f64() / f64::from(times))
}

fn made<T>(cell: &OnceCell<T>, make: fn() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}

pub(crate) fn add_to(report: &mut Report) -> Result<()> {
    let (data, cub) = (OnceCell::new(), OnceCell::new());
    let data = || made(&data, Data::new);
    report.add("rocarray: map of 2²⁸ u32", || map(data()?))?;
    for (title, algorithm, target) in [
        ("rocarray: sum of 2²⁸ u32", Algorithm::Sum, 0.97),
        ("rocarray: inclusive scan of 2²⁸ u32", Algorithm::Scan, 0.9),
        ("rocarray: select half of 2²⁸ u32", Algorithm::Select, 0.9),
        ("rocarray: sort 2²⁸ u32", Algorithm::Sort, 0.8),
    ] {
        report.add(title, || {
            against_cub(data()?, made(&cub, Cub::compile)?, algorithm, target)
        })?;
    }
    report.add("rocarray: five element-wise steps on 2²⁸ u32", || {
        chain(data()?)
    })?;
    report.add_on_request("Survey of 2²⁸ elements", || survey::print(data()?))?;
    report.add_on_request("Tiles", || try_tiles(data()?))
}

fn map(data: &Data) -> Result<bool> {
    let (gpu, input) = (&data.gpu, &data.input);
    data.time_map(gpu)?;
    let ends =
        [input, &*data.output.borrow()].map(|it| gpu.stream().clone_dtoh(&it.slice(LEN - 9999..)));
    let [before, after] = ends;
    ensure!(
        before?
            .into_iter()
            .map(|x| x.wrapping_mul(3).wrapping_add(1))
            .eq(after?),
        "the map is wrong"
    );
    Comparison::new(Unit::Bytes(2 * input.num_bytes()), ROUNDS)
        .with("copy", || {
            data.time(10, |output| Ok(gpu.stream().memcpy_dtod(input, output)?))
        })
        .with("ours", || data.time_map(gpu))
        .ratio("ours", "copy", SpeedAtLeast(0.95))
        .run()
}

fn against_cub(data: &Data, cub: &Cub, algorithm: Algorithm, target: f64) -> Result<bool> {
    let (gpu, stream) = (&data.gpu, data.gpu.stream());
    let mut theirs = stream.alloc_zeros(LEN)?;
    stream.memset_zeros(&mut *data.output.borrow_mut())?;
    let mut planned = cub.plan(stream, algorithm, &data.input, &mut theirs)?;
    let is_met = Comparison::new(Unit::Microseconds, ROUNDS)
        .with("CUB", move || timed(batch(algorithm), &mut planned))
        .with("ours", || data.time_ours(gpu, algorithm))
        .ratio("ours", "CUB", SpeedAtLeast(target))
        .run()?;
    let is_same = stream.clone_dtoh(&theirs)? == stream.clone_dtoh(&*data.output.borrow())?;
    ensure!(is_same, "our result is not CUB's");
    Ok(is_met)
}

fn chain(data: &Data) -> Result<bool> {
    const STEPS: [fn(Expr<u32>) -> Expr<u32>; 5] = [
        |x| x + 7,
        |x| x ^ (x >> 16),
        |x| x * 0x45d9_f3b5,
        |x| x.max(1000),
        |x| x - 3,
    ];
    let (gpu, input) = (&data.gpu, &data.input);
    let fused = |output: &mut HipSlice<u32>| {
        gpu.update((output, input), |_, x| {
            STEPS.iter().fold(x, |x, step| step(x))
        })
    };
    let apart = |output: &mut HipSlice<u32>| {
        gpu.update((&mut *output, input), |_, x| STEPS[0](x))?;
        STEPS[1..]
            .iter()
            .try_for_each(|step| gpu.update(&mut *output, step))
    };
    let (mut first, mut second) = (gpu.full(LEN, 0)?, gpu.full(LEN, 1)?);
    fused(&mut first).and(apart(&mut second))?;
    ensure!(
        gpu.all((&first, &second), |a, b| a.eq(b))?,
        "the two ways differ"
    );
    Comparison::new(Unit::Microseconds, ROUNDS)
        .with("five kernels", || data.time(4, apart))
        .with("fused", || data.time(4, fused))
        .ratio("fused", "five kernels", SpeedAtLeast(4.0))
        .run()
}

/// Prints what each algorithm takes with other tiles, from which to choose a processor's tuning.
fn try_tiles(data: &Data) -> Result<bool> {
    println!("  threads bytes       map       sum      scan    select      sort");
    for (threads, bytes) in [256, 384, 512]
        .into_iter()
        .flat_map(|it| [16, 32, 64, 80, 96, 128].map(|bytes| (it, bytes)))
    {
        let (mut tuning, tile) = (data.gpu.tuning(), Tile::new(threads, bytes)?);
        (
            tuning.map,
            tuning.reduce,
            tuning.scan,
            tuning.select,
            tuning.sort,
        ) = (tile, tile, tile, tile, tile);
        let gpu = RocArray::with_tuning(data.gpu.stream().clone(), tuning)?;
        print!("  {threads:>7} {bytes:>5}");
        for algorithm in [
            None,
            Some(Algorithm::Sum),
            Some(Algorithm::Scan),
            Some(Algorithm::Select),
            Some(Algorithm::Sort),
        ] {
            let once =
                |_| algorithm.map_or_else(|| data.time_map(&gpu), |it| data.time_ours(&gpu, it));
            let seconds = (0..7).map(once).collect::<Result<Vec<_>>>()?;
            print!(
                " {:>6.0} µs",
                Quartiles::of(seconds.into_iter()).median * 1e6
            );
        }
        println!();
    }
    Ok(true)
}
