// Cooperative groups: the grid, the block, and tiles and coalesced groups within a warp of 32 threads.
#pragma once
#pragma clang system_header

#include <cuda_runtime.h>

extern "C" __device__ void __ockl_grid_sync();
extern "C" __device__ int __ockl_grid_is_valid();

namespace cooperative_groups {

struct thread_block {
  static __CUDA_DEVICE void sync() { __syncthreads(); }
  static __CUDA_DEVICE unsigned thread_rank() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  }
  static __CUDA_DEVICE unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static __CUDA_DEVICE unsigned size() { return num_threads(); }
  static __CUDA_DEVICE dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
  static __CUDA_DEVICE dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
  static __CUDA_DEVICE dim3 dim_threads() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
  static __CUDA_DEVICE dim3 group_dim() { return dim_threads(); }
};

// `sync` needs a cooperative launch.
struct grid_group {
  static __CUDA_DEVICE bool is_valid() { return __ockl_grid_is_valid(); }
  static __CUDA_DEVICE void sync() { __ockl_grid_sync(); }
  static __CUDA_DEVICE unsigned long long block_rank() {
    return blockIdx.x + gridDim.x * (blockIdx.y + (unsigned long long)gridDim.y * blockIdx.z);
  }
  static __CUDA_DEVICE unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static __CUDA_DEVICE unsigned long long num_blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
  static __CUDA_DEVICE unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
  static __CUDA_DEVICE unsigned long long size() { return num_threads(); }
  static __CUDA_DEVICE dim3 block_index() { return thread_block::group_index(); }
  static __CUDA_DEVICE dim3 dim_blocks() { return dim3(gridDim.x, gridDim.y, gridDim.z); }
  static __CUDA_DEVICE dim3 group_dim() { return dim_blocks(); }
};

// Some threads of one warp, ranked in the order of their lanes. `Group` has their `__mask()`, and maps a
// rank to a lane (`__lane_of`) and a mask of lanes to one of ranks (`__ranks_of`).
template <class Group> struct __warp_part {
  __CUDA_DEVICE void sync() const { __syncwarp(); }
  __CUDA_DEVICE int any(int holds) const { return __any_sync(group().__mask(), holds); }
  __CUDA_DEVICE int all(int holds) const { return __all_sync(group().__mask(), holds); }
  __CUDA_DEVICE unsigned ballot(int holds) const { return group().__ranks_of(__ballot_sync(group().__mask(), holds)); }

  template <class Value> __CUDA_DEVICE Value shfl(Value value, unsigned rank) const {
    return __cuda_dialect::read_lane(value, group().__lane_of(rank % group().size()));
  }
  template <class Value> __CUDA_DEVICE Value shfl_up(Value value, unsigned delta) const {
    unsigned rank = group().thread_rank();
    return shfl(value, delta <= rank ? rank - delta : rank);
  }
  template <class Value> __CUDA_DEVICE Value shfl_down(Value value, unsigned delta) const {
    unsigned rank = group().thread_rank();
    return shfl(value, delta < group().size() - rank ? rank + delta : rank);
  }

  template <class Value> __CUDA_DEVICE unsigned match_any(Value value) const {
    return group().__ranks_of(__match_any_sync(group().__mask(), value));
  }
  template <class Value> __CUDA_DEVICE unsigned match_all(Value value, int& is_same) const {
    return group().__ranks_of(__match_all_sync(group().__mask(), value, &is_same));
  }

  // Its rank among the parts that its parent was split into, and their number.
  __CUDA_DEVICE unsigned meta_group_rank() const { return __part; }
  __CUDA_DEVICE unsigned meta_group_size() const { return __parts; }

  unsigned __part = 0, __parts = 1;

 private:
  __CUDA_DEVICE const Group& group() const { return static_cast<const Group&>(*this); }
};

struct coalesced_group : __warp_part<coalesced_group> {
  explicit __CUDA_DEVICE coalesced_group(unsigned lanes) : lanes(lanes) {}

  __CUDA_DEVICE unsigned thread_rank() const { return __popc(lanes & ((1u << __cuda_dialect::lane()) - 1)); }
  __CUDA_DEVICE unsigned num_threads() const { return __popc(lanes); }
  __CUDA_DEVICE unsigned size() const { return num_threads(); }

  __CUDA_DEVICE unsigned __mask() const { return lanes; }
  __CUDA_DEVICE unsigned __lane_of(unsigned rank) const { return __fns(lanes, 0, rank + 1); }
  __CUDA_DEVICE unsigned __ranks_of(unsigned mask) const {
    unsigned ranks = 0;
    for (unsigned left = lanes, rank = 0; left != 0; left &= left - 1, rank++)
      ranks |= (mask >> __builtin_ctz(left) & 1) << rank;
    return ranks;
  }

 private:
  unsigned lanes;
};

template <unsigned threads, class Parent = void> struct thread_block_tile;

template <unsigned threads> struct thread_block_tile<threads, void> : __warp_part<thread_block_tile<threads, void>> {
  static_assert(threads != 0 && 32 % threads == 0,
                "a tile has 1, 2, 4, 8, 16 or 32 threads here: for more, use the block and shared memory");

  static __CUDA_DEVICE unsigned thread_rank() { return __cuda_dialect::lane() % threads; }
  static __CUDA_BOTH constexpr unsigned num_threads() { return threads; }
  static __CUDA_BOTH constexpr unsigned size() { return threads; }
  template <class Value> __CUDA_DEVICE Value shfl_xor(Value value, unsigned bits) const {
    return __cuda_dialect::read_lane(value, __cuda_dialect::source_across(bits, threads));
  }

  static __CUDA_DEVICE unsigned __mask() { return ~0u >> (32 - threads) << __lane_of(0); }
  static __CUDA_DEVICE unsigned __lane_of(unsigned rank) { return __cuda_dialect::source_at(rank, threads); }
  static __CUDA_DEVICE unsigned __ranks_of(unsigned mask) { return mask >> __lane_of(0); }
};

template <unsigned threads, class Parent> struct thread_block_tile : thread_block_tile<threads, void> {};

// A block or a part of a warp, where the type does not say which.
struct thread_group {
  __CUDA_DEVICE thread_group(thread_block block) : rank(block.thread_rank()), threads(block.size()), is_block(true) {}
  template <class Group>
  __CUDA_DEVICE thread_group(const __warp_part<Group>& part)
      : thread_group(static_cast<const Group&>(part).thread_rank(), static_cast<const Group&>(part).size()) {}
  __CUDA_DEVICE thread_group(unsigned rank, unsigned threads) : rank(rank), threads(threads), is_block(false) {}

  __CUDA_DEVICE void sync() const { is_block ? __syncthreads() : __syncwarp(); }
  __CUDA_DEVICE unsigned long long thread_rank() const { return rank; }
  __CUDA_DEVICE unsigned long long num_threads() const { return threads; }
  __CUDA_DEVICE unsigned long long size() const { return threads; }

 private:
  unsigned rank, threads;
  bool is_block;
};

__CUDA_DEVICE grid_group this_grid() { return {}; }
__CUDA_DEVICE thread_block this_thread_block() { return {}; }
__CUDA_DEVICE thread_block_tile<1> this_thread() { return {}; }
__CUDA_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <unsigned threads, class Parent>
__CUDA_DEVICE thread_block_tile<threads, Parent> tiled_partition(const Parent& parent) {
  thread_block_tile<threads, Parent> tile;
  tile.__part = parent.thread_rank() / threads;
  tile.__parts = (parent.size() + threads - 1) / threads;
  return tile;
}

// `threads` is a power of two, of at most 32.
__CUDA_DEVICE thread_group tiled_partition(const thread_group& parent, unsigned threads) {
  unsigned rank = parent.thread_rank() % threads;
  return thread_group(rank, umin(threads, parent.size() - (parent.thread_rank() - rank)));
}

template <class Group, class Label> __CUDA_DEVICE coalesced_group labeled_partition(const Group& group, Label label) {
  coalesced_group part(__match_any_sync(group.__mask(), label));
  unsigned leaders = __ballot_sync(group.__mask(), part.thread_rank() == 0);
  part.__part = __popc(leaders & ((part.__mask() & -part.__mask()) - 1));
  part.__parts = __popc(leaders);
  return part;
}

__CUDA_DEVICE coalesced_group tiled_partition(const coalesced_group& parent, unsigned threads) {
  return labeled_partition(parent, parent.thread_rank() / threads);
}

template <class Group> __CUDA_DEVICE coalesced_group binary_partition(const Group& group, bool side) {
  unsigned chosen = __ballot_sync(group.__mask(), side), others = __ballot_sync(group.__mask(), !side);
  coalesced_group part(side ? chosen : others);
  part.__parts = (chosen != 0) + (others != 0);
  part.__part = side && others != 0;
  return part;
}

template <class Group> __CUDA_DEVICE void sync(const Group& group) { group.sync(); }
template <class Group> __CUDA_DEVICE void synchronize(const Group& group) { group.sync(); }
template <class Group> __CUDA_DEVICE auto thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> __CUDA_DEVICE auto group_size(const Group& group) { return group.size(); }

template <class Group, class Function, class... Arguments>
__CUDA_DEVICE void invoke_one(const Group& group, Function&& function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments&&>(arguments)...);
}

// What <cooperative_groups/reduce.h> and <cooperative_groups/scan.h> add.
#define __CUDA_COMBINER(name, result)                                         \
  template <class Value> struct name {                                        \
    __CUDA_DEVICE Value operator()(Value a, Value b) const { return result; } \
  };
__CUDA_COMBINER(plus, a + b)
__CUDA_COMBINER(less, b < a ? b : a)
__CUDA_COMBINER(greater, a < b ? b : a)
__CUDA_COMBINER(bit_and, a& b)
__CUDA_COMBINER(bit_or, a | b)
__CUDA_COMBINER(bit_xor, a ^ b)
#undef __CUDA_COMBINER

template <class Group, class Value, class Combine = plus<Value>>
__CUDA_DEVICE Value inclusive_scan(const Group& group, Value value, Combine combine = {}) {
  for (unsigned delta = 1; delta < group.size(); delta *= 2) {
    Value before = group.shfl_up(value, delta);
    if (group.thread_rank() >= delta) value = combine(value, before);
  }
  return value;
}

template <class Group, class Value, class Combine = plus<Value>>
__CUDA_DEVICE Value exclusive_scan(const Group& group, Value value, Combine combine = {}) {
  Value before = group.shfl_up(cooperative_groups::inclusive_scan(group, value, combine), 1);
  return group.thread_rank() == 0 ? Value{} : before;
}

template <unsigned threads, class Value, class Combine>
__CUDA_DEVICE Value reduce(const thread_block_tile<threads>& tile, Value value, Combine combine) {
  for (unsigned bit = threads / 2; bit != 0; bit /= 2) value = combine(value, tile.shfl_xor(value, bit));
  return value;
}

template <class Value, class Combine>
__CUDA_DEVICE Value reduce(const coalesced_group& group, Value value, Combine combine) {
  return group.shfl(cooperative_groups::inclusive_scan(group, value, combine), group.size() - 1);
}

// What <cooperative_groups/memcpy_async.h> adds. The copy is made at once, and `wait` shows it to the group.
template <class Group, class Value>
__CUDA_DEVICE void memcpy_async(const Group& group, Value* to, const Value* from, size_t bytes) {
  for (size_t at = group.thread_rank(); at < bytes; at += group.size()) ((char*)to)[at] = ((const char*)from)[at];
}
template <class Group> __CUDA_DEVICE void wait(const Group& group) { group.sync(); }
template <unsigned, class Group> __CUDA_DEVICE void wait_prior(const Group& group) { group.sync(); }

}  // namespace cooperative_groups
