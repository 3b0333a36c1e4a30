// `cuda::std` is the host's C++ library. clang lets device code call all of it that is `constexpr`.
#pragma once

#include <cuda_runtime.h>

namespace cuda {
namespace std {
using namespace ::std;
}
}  // namespace cuda
