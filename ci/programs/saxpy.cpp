// A HIP program that uses none of our crates. It needs only the host's C++ compiler.
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#define CHECK(call)                                                \
  if (int status = (call)) {                                       \
    std::fprintf(stderr, "%s failed with %d\n", #call, status);    \
    std::exit(1);                                                  \
  }

static const char *const source = R"(
extern "C" __global__ void saxpy(unsigned n, float a, const float *x, float *y) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
})";

static std::vector<char> compile(const std::string &target) {
  hiprtcProgram program;
  CHECK(hiprtcCreateProgram(&program, source, "saxpy.hip", 0, nullptr, nullptr));
  const std::string option = "--offload-arch=" + target;
  const char *options[] = {option.c_str()};
  CHECK(hiprtcCompileProgram(program, 1, options));
  size_t size;
  CHECK(hiprtcGetCodeSize(program, &size));
  std::vector<char> code(size);
  CHECK(hiprtcGetCode(program, code.data()));
  CHECK(hiprtcDestroyProgram(&program));
  return code;
}

int main() {
  hipDeviceProp_t device;
  CHECK(hipGetDeviceProperties(&device, 0));
  std::printf("%s\n", device.name);

  const std::vector<char> code = compile(device.gcnArchName);
  hipModule_t module;
  hipFunction_t saxpy;
  CHECK(hipModuleLoadData(&module, code.data()));
  CHECK(hipModuleGetFunction(&saxpy, module, "saxpy"));

  // Doubling is exact, so the result is the same whether or not the multiplication is fused.
  unsigned n = 100003;
  float a = 2;
  std::mt19937 random;
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> xs(n), ys(n), result(n);
  for (unsigned i = 0; i < n; i++) xs[i] = uniform(random), ys[i] = uniform(random);

  void *x, *y;
  const size_t bytes = n * sizeof(float);
  CHECK(hipMalloc(&x, bytes));
  CHECK(hipMalloc(&y, bytes));
  CHECK(hipMemcpy(x, xs.data(), bytes, hipMemcpyHostToDevice));
  CHECK(hipMemcpy(y, ys.data(), bytes, hipMemcpyHostToDevice));
  void *arguments[] = {&n, &a, &x, &y};
  CHECK(hipModuleLaunchKernel(saxpy, (n + 255) / 256, 1, 1, 256, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK(hipMemcpy(result.data(), y, bytes, hipMemcpyDeviceToHost));

  unsigned wrong = 0;
  for (unsigned i = 0; i < n; i++) wrong += result[i] != a * xs[i] + ys[i];
  std::printf("%u of %u results differ from the CPU's\n", wrong, n);
  return wrong != 0;
}
