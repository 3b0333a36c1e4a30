//! ROCm's libraries of device code under hipRTC, and CUB on top of them.

use hiprtc::CompileOptions;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{Loaded, on_both_waves, usual_wave};

/// Three warps, which is not a whole number of waves of 64.
const THREADS: usize = 96;

fn numbers(len: usize) -> Vec<i32> {
    let mut random = StdRng::seed_from_u64(3);
    (0..len).map(|_| random.random_range(-1000..1000)).collect()
}

/// The running sums, which start anew every `group` values.
fn scan(values: &[i32], group: usize) -> Vec<i32> {
    let sum = |index: usize| values[index / group * group..=index].iter().sum();
    (0..values.len()).map(sum).collect()
}

const CUB: &str = r#"
#include <cub/block/block_reduce.cuh>
#include <cub/cub.cuh>
#include <cuda_bf16.h>

#define KERNEL(name, ...) \
    extern "C" __global__ void name(int* x) { \
        using Primitive = __VA_ARGS__; \
        __shared__ typename Primitive::TempStorage storage[4]; \
        const int i = threadIdx.x; \
        Primitive block(storage[0]), warp(storage[i / 32]); \
        int items[2] = {x[2 * i], x[2 * i + 1]}; \
        __syncthreads();
#define STORE_ITEMS x[2 * i] = items[0], x[2 * i + 1] = items[1];

KERNEL(warp_reduce, cub::WarpReduce<int>) x[i] = __shfl_sync(~0u, warp.Sum(x[i]), 0); }
KERNEL(warp_scan, cub::WarpScan<int>) warp.InclusiveSum(x[i], x[i]); }
KERNEL(block_max, cub::BlockReduce<__nv_bfloat16, 96>) x[i] = block.Reduce(__nv_bfloat16(x[i] / 4), cub::Max()); }
KERNEL(block_scan, cub::BlockScan<int, 96>) block.InclusiveSum(items, items); STORE_ITEMS }
KERNEL(block_sort, cub::BlockRadixSort<__half, 128, 2>)
    __half keys[2] = {items[0], items[1]};
    block.Sort(keys);
    x[2 * i] = keys[0], x[2 * i + 1] = keys[1];
}
KERNEL(block_load, cub::BlockLoad<int, 96, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>)
    block.Load(x + 1, items, 150, -1);
    __syncthreads();
    STORE_ITEMS
}
KERNEL(to_warp_striped, cub::BlockExchange<int, 96, 2>) block.BlockedToWarpStriped(items); STORE_ITEMS }
KERNEL(from_warp_striped, cub::BlockExchange<int, 96, 2>)
    cub::LoadDirectWarpStriped(i, x, items);
    block.WarpStripedToBlocked(items);
    __syncthreads();
    items[0] += 1, items[1] += 1;
    STORE_ITEMS
}
"#;

on_both_waves!(cub_has_warps_of_32);
fn cub_has_warps_of_32(wave: u32) {
    let loaded = Loaded::new(CompileOptions::cuda(), CUB, wave);
    let (x, long) = (numbers(2 * THREADS), numbers(256));
    let run_on_x = |kernel| loaded.run_block(kernel, THREADS, &x);
    let by_index = |value: &dyn Fn(usize) -> i32| Vec::from_iter((0..x.len()).map(value));

    let sums = scan(&x, 32);
    assert_eq!(run_on_x("warp_scan")[..THREADS], sums[..THREADS]);
    assert_eq!(
        run_on_x("warp_reduce")[..THREADS],
        by_index(&|index| sums[index | 31])[..THREADS]
    );
    assert_eq!(
        run_on_x("block_max")[0],
        x[..THREADS].iter().max().unwrap() / 4
    );
    assert_eq!(run_on_x("block_scan"), scan(&x, x.len()));
    assert_eq!(
        run_on_x("block_load"),
        by_index(&|index| if index < 150 { x[index + 1] } else { -1 })
    );
    let striped = by_index(&|index| x[index / 64 * 64 + index % 2 * 32 + index % 64 / 2]);
    assert_eq!(run_on_x("to_warp_striped"), striped);
    assert_eq!(
        run_on_x("from_warp_striped"),
        by_index(&|index| x[index] + 1)
    );

    let mut sorted = long.clone();
    sorted.sort_unstable();
    assert_eq!(loaded.run_block("block_sort", 128, &long), sorted);
}

#[test]
fn a_part_of_rocprim_in_cuda_source_is_refused() {
    let error = CompileOptions::cuda()
        .compile("#include <rocprim/config.hpp>", "gfx942")
        .unwrap_err();
    assert!(
        error.to_string().contains("include <rocprim/rocprim.hpp>"),
        "{error}"
    );
}

#[test]
fn waves_of_64_are_refused_where_rocprim_would_be_wrong() {
    for (options, source) in [
        (CompileOptions::cuda(), CUB),
        (CompileOptions::new(), ROCPRIM),
    ] {
        let error = options
            .option("-mwavefrontsize64")
            .compile(source, "gfx1100")
            .unwrap_err();
        assert!(error.to_string().contains("would be wrong"), "{error}");
    }
}

#[test]
fn they_compile_for_gfx942() {
    for (options, source) in [
        (CompileOptions::cuda(), CUB),
        (CompileOptions::new(), ROCPRIM),
    ] {
        options
            .compile(source, "gfx942")
            .unwrap_or_else(|error| panic!("{error}"));
    }
}

const ROCPRIM: &str = r#"
#include <hipcub/block/block_reduce.hpp>
#include <rocprim/block/block_scan.hpp>
#include <rocprim/warp/warp_scan.hpp>

extern "C" __global__ void block_scan(int* x) { rocprim::block_scan<int, 96>().inclusive_scan(x[threadIdx.x], x[threadIdx.x]); }
extern "C" __global__ void warp_scan(int* x) {
    using Scan = rocprim::warp_scan<int, 16>;
    __shared__ Scan::storage_type storage[6];
    Scan().inclusive_scan(x[threadIdx.x], x[threadIdx.x], storage[threadIdx.x / 16]);
}
extern "C" __global__ void block_sum(int* x) { x[threadIdx.x] = hipcub::BlockReduce<int, 96>().Sum(x[threadIdx.x]); }
"#;

on_both_waves!(rocprim_and_hipcub_work_in_hip_source);
fn rocprim_and_hipcub_work_in_hip_source(wave: u32) {
    let (loaded, x) = (
        Loaded::new(CompileOptions::new(), ROCPRIM, wave),
        numbers(THREADS),
    );
    assert_eq!(
        loaded.run_block("block_scan", THREADS, &x),
        scan(&x, THREADS)
    );
    assert_eq!(loaded.run_block("warp_scan", THREADS, &x), scan(&x, 16));
    assert_eq!(
        loaded.run_block("block_sum", THREADS, &x)[0],
        x.iter().sum()
    );
}

const ROCRAND: &str = r#"
#include <rocrand/rocrand_kernel.h>

extern "C" __global__ void draw(unsigned* x) {
    rocrand_state_philox4x32_10 state;
    rocrand_init(0, 0, 0, &state);
    for (int index = 0; index < 4; index++) x[index] = rocrand(&state);
}
"#;

#[test]
fn rocrand_works_in_both_dialects() {
    for options in [CompileOptions::new(), CompileOptions::cuda()] {
        let drawn = Loaded::new(options, ROCRAND, usual_wave()).run_block("draw", 1, &[0u32; 4]);
        // The known answer of Philox's authors, for a key and a counter of zero.
        assert_eq!(drawn, [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    }
}
