// A host launcher in HIP. Like many, it does not check whether the launch was accepted.
#include <vector>

__global__ void count(unsigned* total, unsigned step) { atomicAdd(total, step); }

extern "C" void launch_count(unsigned* total, unsigned threads, hipStream_t stream) {
    for (unsigned step : std::vector<unsigned>{1, 1000}) count<<<1, threads, 0, stream>>>(total, step);
}
