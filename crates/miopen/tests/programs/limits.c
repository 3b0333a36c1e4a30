/* Shows, with no Rust, what a build of MIOpen cannot run.
 * Usage: limits winograd|fusion|clamp|relu. It prints the first call that fails. */
#include <hip/hip_runtime_api.h>
#include <stdbool.h>
/* The header uses this name without declaring it for C. */
typedef struct miopenTensorArgument_t miopenTensorArgument_t;
#include <miopen/miopen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TRY(function, ...)                                         \
    do {                                                           \
        int status = function(__VA_ARGS__);                        \
        if (status != 0) {                                         \
            printf("%s returned %d\n", #function, status);         \
            exit(1);                                               \
        }                                                          \
    } while (0)

typedef struct {
    miopenTensorDescriptor_t shape;
    void *data;
} Tensor;

static Tensor zeros(int n, int c, int h, int w) {
    Tensor tensor;
    size_t bytes = sizeof(float) * n * c * h * w;
    TRY(miopenCreateTensorDescriptor, &tensor.shape);
    TRY(miopenSet4dTensorDescriptor, tensor.shape, miopenFloat, n, c, h, w);
    TRY(hipMalloc, &tensor.data, bytes);
    TRY(hipMemset, tensor.data, 0, bytes);
    return tensor;
}

int main(int argc, char **argv) {
    const char *name = argc == 2 ? argv[1] : "";
    const float one = 1, zero = 0;
    miopenHandle_t handle;
    miopenConvolutionDescriptor_t convolution;
    TRY(miopenCreate, &handle);
    TRY(miopenCreateConvolutionDescriptor, &convolution);
    TRY(miopenInitConvolutionDescriptor, convolution, miopenConvolution, 1, 1, 1, 1, 1, 1);
    Tensor x = zeros(1, 4, 8, 8), w = zeros(4, 4, 3, 3), y = zeros(1, 4, 8, 8);

    if (strcmp(name, "winograd") == 0) {
        miopenConvAlgoPerf_t best;
        int count;
        TRY(miopenFindConvolutionForwardAlgorithm, handle, x.shape, x.data, w.shape, w.data,
            convolution, y.shape, y.data, 1, &count, &best, NULL, 0, false);
    } else if (strcmp(name, "fusion") == 0) {
        miopenFusionPlanDescriptor_t plan;
        miopenFusionOpDescriptor_t step;
        TRY(miopenCreateFusionPlan, &plan, miopenVerticalFusion, x.shape);
        TRY(miopenCreateOpConvForward, plan, &step, convolution, w.shape);
        TRY(miopenCreateOpBiasForward, plan, &step, zeros(1, 4, 1, 1).shape);
        TRY(miopenCreateOpActivationForward, plan, &step, miopenActivationRELU);
        TRY(miopenCompileFusionPlan, handle, plan);
    } else if (strcmp(name, "clamp") == 0 || strcmp(name, "relu") == 0) {
        /* The header of ROCm 6.4 has no name for the clamp. */
        miopenActivationMode_t mode = strcmp(name, "relu") == 0 ? miopenActivationRELU : 10;
        miopenActivationDescriptor_t f;
        TRY(miopenCreateActivationDescriptor, &f);
        TRY(miopenSetActivationDescriptor, f, mode, 0, 1, 0);
        TRY(miopenActivationForward, handle, f, &one, x.shape, x.data, &zero, y.shape, y.data);
    } else {
        fprintf(stderr, "usage: limits winograd|fusion|clamp|relu\n");
        return 2;
    }
    TRY(hipDeviceSynchronize);
    printf("%s ran\n", name);
    return 0;
}
