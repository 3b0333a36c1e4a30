// What threads do together: shuffles, votes, atomics and cooperative groups.

// The widths 1 to 32, one for each warp, and the mask of the threads that take the first of two branches.
#define WIDTH (1 << thread / 32 % 6)
#define SOME u32(mix(thread / 32) | 1)
#define DIVERGED(result) SOME >> lane & 1 ? [&](u32 mask) { return bits(result); }(SOME) : ~[&](u32 mask) { return bits(result); }(~SOME)

#define SHUFFLE(name)                                                                                \
  CASE(name, int, name(~0u, a, b & 31, WIDTH))                                                       \
  CASE(name##_beyond_31, int, name(~0u, a, b, WIDTH))                                                \
  CASE(name##_types, double, name(~0u, a, 3), name(~0u, float(a), 17), name(~0u, as<i64>(a), 8, 16), name(~0u, short(thread), 1))
SHUFFLE(__shfl_sync) SHUFFLE(__shfl_up_sync) SHUFFLE(__shfl_down_sync) SHUFFLE(__shfl_xor_sync)
CASE(__shfl_sync_diverged, int, DIVERGED(__shfl_sync(mask, a, __ffs(mask) - 1)))
CASE(warpSize, int, warpSize, __activemask())

#define VOTE(name) CASE(name, int, name(~0u, a < b), name(~0u, b), DIVERGED(name(mask, thread & 64 ? a & 1 : b & 2)))
VOTE(__ballot_sync) VOTE(__any_sync) VOTE(__all_sync) VOTE(__uni_sync)
CASE(__match_any_sync, u64, __match_any_sync(~0u, a & 0x100000003), __match_any_sync(~0u, float(b & 1)), DIVERGED(__match_any_sync(mask, int(a & 3))))
STEPS(__match_all_sync, int, int is_same; u64 lanes = DIVERGED(__match_all_sync(mask, b, &is_same)); return bits(lanes, is_same))

#define REDUCTION(name, Value) CASE(name##_##Value, Value, name(~0u, a), DIVERGED(name(mask, a)))
REDUCTION(__reduce_add_sync, int) REDUCTION(__reduce_min_sync, int) REDUCTION(__reduce_max_sync, int)
REDUCTION(__reduce_add_sync, u32) REDUCTION(__reduce_min_sync, u32) REDUCTION(__reduce_max_sync, u32)
REDUCTION(__reduce_and_sync, u32) REDUCTION(__reduce_or_sync, u32) REDUCTION(__reduce_xor_sync, u32)
STEPS(__syncwarp, int, __shared__ int all[BLOCK]; all[threadIdx.x] = a; __syncwarp(); __nanosleep(40); return all[threadIdx.x ^ 21])
CASE(__syncthreads_votes, int, __syncthreads_count(a < b), __syncthreads_and(b != 1), __syncthreads_or(b == 1))

#define ATOMIC_IN(name, ...) [&] { *cell = a; auto old = name(cell, __VA_ARGS__); return bits(old, __ldcv(cell)); }()
#define ATOMIC(name, Value) CASE(name##_##Value, Value, ATOMIC_IN(name, b) ^ mix(ATOMIC_IN(name##_block, b) ^ mix(ATOMIC_IN(name##_system, b))))
#define ATOMIC_CAS(Value) CASE(atomicCAS_##Value, Value, ATOMIC_IN(atomicCAS, b, c))
#define INTEGER_ATOMICS(Value) \
  ATOMIC(atomicMin, Value) ATOMIC(atomicMax, Value) ATOMIC(atomicAnd, Value) ATOMIC(atomicOr, Value) ATOMIC(atomicXor, Value)
INTEGER_ATOMICS(int) INTEGER_ATOMICS(u32) INTEGER_ATOMICS(i64) INTEGER_ATOMICS(u64)
ATOMIC(atomicAdd, int) ATOMIC(atomicAdd, u32) ATOMIC(atomicAdd, u64) ATOMIC(atomicAdd, double)
ATOMIC(atomicExch, int) ATOMIC(atomicExch, u32) ATOMIC(atomicExch, u64) ATOMIC(atomicExch, float)
ATOMIC(atomicSub, int) ATOMIC(atomicSub, u32) ATOMIC(atomicInc, u32) ATOMIC(atomicDec, u32)
ATOMIC_CAS(int) ATOMIC_CAS(u32) ATOMIC_CAS(u64) ATOMIC_CAS(u16)
STEPS(atomicAdd_float, float, *cell = a; atomicAdd(cell, b); return bits(__ldcv(cell)))
// Every thread adds to one of two neighbours. The sums are exact, so their order does not matter.
STEPS(atomicAdd_contended, int, __shared__ half halves[2]; __shared__ bfloat16 floats[2];
      if (threadIdx.x < 2) halves[threadIdx.x] = 0, floats[threadIdx.x] = 0;
      __syncthreads(); atomicAdd(&halves[a & 1], half(b & 3)); atomicAdd(&floats[b & 1], bfloat16(a & 1));
      __syncthreads(); return bits(halves[lane & 1], floats[lane & 1]))

#define STORE(store, load) [&] { store(cell, a); return load(cell); }()
CASE(cache_hints, float2, bits(STORE(__stwb, __ldca)) + bits(STORE(__stcg, __ldcg)) + bits(STORE(__stcs, __ldcs)) + bits(STORE(__stwt, __ldlu)))
__device__ const int table[4] = {3, 1, 4, 1};
CASE(__ldg, int, __ldg(&table[a & 3]))
STEPS(address_spaces, int, __shared__ int all[BLOCK]; int* either = a & 1 ? &all[lane] : cell;
      return bits(__isShared(either), __isGlobal(either), __isLocal(either), __cvta_generic_to_shared(&all[lane]) - __cvta_generic_to_shared(all),
                  __cvta_shared_to_generic(__cvta_generic_to_shared(all)) == all, __cvta_global_to_generic(__cvta_generic_to_global(cell)) == cell))
STEPS(__pipeline_memcpy_async, u64, __shared__ u64 all[BLOCK]; *cell = a; __threadfence();
      __pipeline_memcpy_async(&all[threadIdx.x], cell, 8, 4); __pipeline_commit(); __pipeline_wait_prior(0); return all[threadIdx.x])

namespace cg = cooperative_groups;

#define GROUP(name, ...)                                                                                             \
  STEPS(name##_ranks, int, __VA_ARGS__; return bits(g.thread_rank(), g.size(), g.meta_group_rank(), g.meta_group_size())) \
  STEPS(name##_shuffles, int, __VA_ARGS__; g.sync(); return bits(g.shfl(a, u32(b) % g.size()), g.shfl_up(a, 2), g.shfl_down(a, 3))) \
  STEPS(name##_votes, int, __VA_ARGS__; int is_same; u32 same = g.match_all(b, is_same);                             \
        return bits(g.any(a == 1), g.all(a != 1), g.ballot(a & 1), g.match_any(a & 3), same, is_same))               \
  STEPS(name##_reductions, u32, __VA_ARGS__;                                                                         \
        return bits(cg::reduce(g, a, cg::plus<u32>()), cg::reduce(g, a, cg::less<u32>()), cg::reduce(g, a, cg::greater<u32>()), \
                    cg::reduce(g, a, cg::bit_xor<u32>()), cg::inclusive_scan(g, a), cg::exclusive_scan(g, a)))
#define WARP auto warp = cg::tiled_partition<32>(cg::this_thread_block())
GROUP(tile_32, WARP; auto g = warp)
GROUP(tile_8, auto g = cg::tiled_partition<8>(cg::this_thread_block()))
GROUP(tile_4_of_32, WARP; auto g = cg::tiled_partition<4>(warp))
GROUP(labeled_partition, WARP; auto g = cg::labeled_partition(warp, int(mix(thread) % 3)))
GROUP(binary_partition, WARP; auto g = cg::binary_partition(warp, mix(thread) % 3 == 0 && thread > 64))
STEPS(tile_float_sum, float, WARP; return bits(cg::reduce(warp, a, cg::plus<float>()), warp.shfl_xor(a, 5)))
STEPS(coalesced_threads, int, auto g = cg::coalesced_threads(); return bits(g.thread_rank(), g.size()))
STEPS(block_and_grid, int, auto block = cg::this_thread_block(); auto grid = cg::this_grid(); cg::thread_group any = cg::tiled_partition(block, 16);
      block.sync(); return bits(block.thread_rank(), block.size(), block.group_index().x, block.thread_index().x, grid.thread_rank(),
                                grid.size(), grid.block_rank(), grid.num_blocks(), any.thread_rank(), any.size()))
