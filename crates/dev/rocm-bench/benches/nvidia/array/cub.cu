// CUB's algorithms on unsigned integers, behind one C function.
#include <cub/cub.cuh>

enum class Algorithm : int { Sum, Scan, Select, Sort };

struct IsEven {
    __device__ bool operator()(unsigned value) const { return value % 2 == 0; }
};

// Queues one on the default stream. With no `scratch`, it only sets `bytes` to what that must have.
extern "C" cudaError_t run(Algorithm algorithm, void *scratch, size_t *bytes, const unsigned *in, unsigned *out,
                           long long *count, int len) {
    switch (algorithm) {
    case Algorithm::Sum: return cub::DeviceReduce::Sum(scratch, *bytes, in, out, len);
    case Algorithm::Scan: return cub::DeviceScan::InclusiveSum(scratch, *bytes, in, out, len);
    case Algorithm::Select: return cub::DeviceSelect::If(scratch, *bytes, in, out, count, len, IsEven{});
    case Algorithm::Sort: return cub::DeviceRadixSort::SortKeys(scratch, *bytes, in, out, len);
    }
    return cudaErrorInvalidValue;
}

extern "C" cudaError_t synchronize() { return cudaDeviceSynchronize(); }
