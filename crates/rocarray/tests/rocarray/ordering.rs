//! The algorithms among streams, threads, graphs and devices.

use std::thread;

use hip::{DevicePtr, HipContext, HipSlice};
use rocarray::Direction::Ascending;
use rocarray::reduction::Sum;
use rocarray::{Error, ErrorKind, Expr, RocArray};

use crate::support::*;

static_assertions::assert_impl_all!(RocArray: Send, Sync, Clone);
static_assertions::assert_impl_all!(Error: Send, Sync);
static_assertions::assert_not_impl_any!(Expr<f32>: Send, Sync);

const LEN: usize = 20_000;

/// Passes data through every kind of kernel, each on the next of `gpus`, and drops each buffer at once.
fn chain(
    gpus: &[RocArray],
    input: &impl DevicePtr<u32>,
) -> rocarray::Result<(HipSlice<u32>, rocarray::IndexCheck)> {
    let mut gpus = gpus.iter().cycle();
    let mut gpu = || gpus.next().unwrap();
    let mut keys = gpu().map(input.as_view(), |x| x % 1000)?;
    gpu().sort(&mut keys, Ascending)?;
    let sums = gpu().inclusive_scan(Sum, &keys)?;
    let mut odd = gpu().full(LEN, 0u32)?;
    gpu().select_into(&sums, |x| (x & 1).eq(1).then_some(x), &mut odd)?;
    let mut picked = gpu().full(LEN, 0u32)?;
    let check = gpu().queue_gather(&odd, &keys, &mut picked)?;
    let total = gpu().reduce_on_device(Sum, &picked)?;
    gpu().update((&mut picked, &total), |x, total| x ^ total)?;
    Ok((picked, check))
}

fn chained(input: &[u32]) -> Vec<u32> {
    let mut keys = Vec::from_iter(input.iter().map(|x| x % 1000));
    keys.sort_unstable();
    let sums = keys.iter().scan(0, |sum, key| {
        *sum += key;
        Some(*sum)
    });
    let odd = Vec::from_iter(sums.filter(|sum| sum % 2 == 1).chain([0; LEN]));
    let picked = Vec::from_iter(keys.into_iter().map(|key| odd[key as usize]));
    let total = picked.iter().fold(0, |sum: u32, &x| sum.wrapping_add(x));
    picked.into_iter().map(|x| x ^ total).collect()
}

#[test]
fn work_is_ordered_across_streams_and_threads() {
    let variables = [("ROCM_SIM_DELAY_SEED", "5"), ("GPU_MAX_HW_QUEUES", "8")];
    let outcome = testkit::isolated(&variables, || {
        // With the caching allocator, which reuses what was dropped.
        let context = HipContext::new(0).unwrap();
        let gpus = [(); 3].map(|()| RocArray::new(context.new_stream().unwrap()));
        let run = |seed| {
            let input = draw::<u32>(&mut random(seed), LEN);
            let (found, check) = chain(&gpus, &gpus[2].up(&input)).unwrap();
            assert_same(&gpus[1].down(&found), &chained(&input), seed);
            check.wait().unwrap();
        };
        run(0);
        thread::scope(|scope| (1..4).for_each(|seed| _ = scope.spawn(move || run(seed))));
    });
    outcome.assert_success();
}

#[test]
fn a_graph_replays_every_algorithm_on_new_data() {
    let outcome = testkit::isolated(&[], || {
        let context = HipContext::new(0).unwrap();
        let gpus = [(); 2].map(|()| RocArray::new(context.new_stream().unwrap()));
        let (gpu, mut input) = (&gpus[0], gpus[0].up(&[0u32; LEN]));
        // The kernels are loaded inside the capture.
        let (graph, (output, check)) = (gpu.stream())
            .capture_with(|| {
                let waiting = [
                    gpus[1].sum(&input).map(drop),
                    gpu.select(&input, |x| x.gt(0)).map(drop),
                    gpu.gather(&input, &input).map(drop),
                ];
                assert!(
                    waiting
                        .iter()
                        .all(|it| it.as_ref().is_err_and(|it| it.kind() == ErrorKind::Capture)),
                    "{waiting:?}"
                );
                chain(&gpus, &input)
            })
            .unwrap();
        for seed in 0..3 {
            let values = draw::<u32>(&mut random(seed), LEN);
            gpu.stream().memcpy_htod(&values, &mut input).unwrap();
            graph.launch().unwrap();
            assert_same(&gpu.down(&output), &chained(&values), seed);
            check.wait().unwrap();
        }
    });
    outcome.assert_success();
}

#[test]
fn a_graph_keeps_scalars_that_are_too_many_for_arguments() {
    let outcome = testkit::isolated(&[], || {
        let (gpu, terms) = (gpu(), draw::<u64>(&mut random(30), 255));
        let horner = |x: Expr<u64>| terms.iter().fold(x, |sum, &term| sum * x + term);
        let (graph, found) = (gpu.stream())
            .capture_with(|| gpu.map(1..2u64, horner))
            .unwrap();
        let sum = terms.iter().fold(1, |sum: u64, &it| sum.wrapping_add(it));
        for _ in 0..2 {
            graph.launch().unwrap();
            assert_eq!(gpu.down(&found), [sum]);
        }
    });
    outcome.assert_success();
}

#[test]
fn pinned_and_unified_buffers_are_operands() -> Outcome {
    let gpu = gpu();
    let context = gpu.stream().context();
    let (mut pinned, mut unified) = (
        context.alloc_pinned::<u32>(3)?,
        context.alloc_unified::<u32>(3)?,
    );
    pinned.as_mut_slice()?.copy_from_slice(&[1001, 2002, 3003]);
    gpu.copy(rocarray::mapped(&pinned, |x| x % 1000), &mut unified)?;
    assert_eq!(*unified.as_slice()?, [1, 2, 3]);
    Ok(())
}

#[testkit::needs(two_gpus)]
#[test]
fn each_device_has_its_own_kernels_and_buffers() -> Outcome {
    let gpus = [gpu(), RocArray::new(HipContext::new(1)?.new_stream()?)];
    let buffers = gpus.each_ref().map(|gpu| gpu.up(&[1u32, 2]));
    assert_eq!(
        [gpus[0].sum(&buffers[0])?, gpus[1].sum(&buffers[1])?],
        [3, 3]
    );
    assert!(matches!(
        gpus[1].sum(&buffers[0]),
        Err(Error::Hip(hip::Error::WrongDevice { .. }))
    ));
    Ok(())
}
