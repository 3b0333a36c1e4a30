// CUB, as hipCUB. Where hipCUB would take a warp to be a whole wave, it is 32 threads here.
#pragma once
#pragma clang system_header

#include <hipcub/hipcub.hpp>

#define CUB_VERSION 200500
#define CUB_PTX_WARP_THREADS 32
#define CUB_PTX_LOG_WARP_THREADS 5

namespace cub {

using namespace hipcub;

template <class Value, int threads = 32, int = 0> using WarpReduce = hipcub::WarpReduce<Value, threads>;
template <class Value, int threads = 32, int = 0> using WarpScan = hipcub::WarpScan<Value, threads>;
template <class Value, int items, int threads = 32, int = 0>
using WarpExchange = hipcub::WarpExchange<Value, items, threads>;
template <class Value, int items, WarpLoadAlgorithm algorithm = WARP_LOAD_DIRECT, int threads = 32, int = 0>
using WarpLoad = hipcub::WarpLoad<Value, items, algorithm, threads>;
template <class Value, int items, WarpStoreAlgorithm algorithm = WARP_STORE_DIRECT, int threads = 32, int = 0>
using WarpStore = hipcub::WarpStore<Value, items, algorithm, threads>;
template <class Key, int items, int threads = 32, class Value = NullType, int = 0>
using WarpMergeSort = hipcub::WarpMergeSort<Key, items, threads, Value>;

// These would need a block of whole waves. A transpose by the block leaves the items in the same places.
constexpr BlockLoadAlgorithm BLOCK_LOAD_WARP_TRANSPOSE = BLOCK_LOAD_TRANSPOSE;
constexpr BlockLoadAlgorithm BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED = BLOCK_LOAD_TRANSPOSE;
constexpr BlockStoreAlgorithm BLOCK_STORE_WARP_TRANSPOSE = BLOCK_STORE_TRANSPOSE;
constexpr BlockStoreAlgorithm BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED = BLOCK_STORE_TRANSPOSE;

__CUDA_DEVICE unsigned LaneId() { return __cuda_dialect::lane(); }
__CUDA_DEVICE unsigned WarpId() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) / 32; }
__CUDA_DEVICE unsigned LaneMaskLt() { return (1u << LaneId()) - 1; }
__CUDA_DEVICE unsigned LaneMaskLe() { return (2u << LaneId()) - 1; }
__CUDA_DEVICE unsigned LaneMaskGt() { return ~LaneMaskLe(); }
__CUDA_DEVICE unsigned LaneMaskGe() { return ~LaneMaskLt(); }
template <int threads, int = 0> __CUDA_BOTH unsigned WarpMask(unsigned warp) {
  constexpr unsigned first = ~0u >> (32 - threads);
  return threads < 32 && (threads & (threads - 1)) == 0 ? first << (warp * threads) : first;
}

// The place in a block's tile of an item of a thread, when each warp's part is striped over the warp.
template <int items> __CUDA_DEVICE int __warp_striped(int thread, int item, int warp_threads = 32) {
  return (thread & ~31) * items + item * warp_threads + (thread & 31);
}

template <class Value, int items, class Input>
__CUDA_DEVICE void LoadDirectWarpStriped(int thread, Input input, Value (&values)[items], int valid = INT_MAX) {
  for (int item = 0; item < items; item++) {
    if (int place = __warp_striped<items>(thread, item); place < valid) values[item] = input[place];
  }
}
template <class Value, class Default, int items, class Input>
__CUDA_DEVICE void LoadDirectWarpStriped(int thread, Input input, Value (&values)[items], int valid,
                                         Default otherwise) {
  for (Value& value : values) value = otherwise;
  cub::LoadDirectWarpStriped(thread, input, values, valid);
}
template <class Value, int items, class Output>
__CUDA_DEVICE void StoreDirectWarpStriped(int thread, Output output, Value (&values)[items], int valid = INT_MAX) {
  for (int item = 0; item < items; item++) {
    if (int place = __warp_striped<items>(thread, item); place < valid) output[place] = values[item];
  }
}

template <class Value, int x, int items, bool = false, int y = 1, int z = 1, int = 0>
struct BlockExchange : hipcub::BlockExchange<Value, x, items, false, y, z> {
  using hipcub::BlockExchange<Value, x, items, false, y, z>::BlockExchange;

  template <class Output> __CUDA_DEVICE void WarpStripedToBlocked(Value (&input)[items], Output (&output)[items]) {
    int places[items];
    for (int item = 0; item < items; item++) places[item] = __warp_striped<items>(thread(), item, warp_threads);
    this->ScatterToBlocked(input, output, places);
  }

  template <class Output> __CUDA_DEVICE void BlockedToWarpStriped(Value (&input)[items], Output (&output)[items]) {
    // Where each item goes, counted in the blocked order that the scatter uses.
    int places[items];
    for (int item = 0; item < items; item++) {
      int in_warp = (thread() & 31) * items + item;
      places[item] = ((thread() & ~31) + in_warp % warp_threads) * items + in_warp / warp_threads;
    }
    this->ScatterToBlocked(input, output, places);
  }

  __CUDA_DEVICE void WarpStripedToBlocked(Value (&values)[items]) { WarpStripedToBlocked(values, values); }
  __CUDA_DEVICE void BlockedToWarpStriped(Value (&values)[items]) { BlockedToWarpStriped(values, values); }

 private:
  static constexpr int warp_threads = x * y * z < 32 ? x * y * z : 32;
  static __CUDA_DEVICE int thread() { return threadIdx.x + x * (threadIdx.y + y * threadIdx.z); }
};

}  // namespace cub
