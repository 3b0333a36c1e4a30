// Everything in GPT-2 but its matrix products. THREADS is the size of every block.

#include <hip/hip_fp16.h>

// The sum or the maximum of one value from each thread of the block.
template <bool MAXIMUM> __device__ float reduce(float value) {
    __shared__ float values[THREADS];
    __syncthreads();
    values[threadIdx.x] = value;
    __syncthreads();
    for (unsigned step = THREADS / 2; step > 0; step /= 2) {
        if (threadIdx.x < step) {
            float a = values[threadIdx.x], b = values[threadIdx.x + step];
            values[threadIdx.x] = MAXIMUM ? fmaxf(a, b) : a + b;
        }
        __syncthreads();
    }
    return values[0];
}

extern "C" __global__ void narrow(size_t len, const float *from, __half *to) {
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < len; i += gridDim.x * THREADS)
        to[i] = __float2half(from[i]);
}

// One block. x = the embedding of the current token, plus that of its position.
extern "C" __global__ void embed(unsigned width, const unsigned *position, const unsigned *tokens,
                                 const __half *words, const float *places, float *x) {
    size_t place = *position, word = tokens[place];
    for (unsigned i = threadIdx.x; i < width; i += THREADS)
        x[i] = __half2float(words[word * width + i]) + places[place * width + i];
}

// One block.
extern "C" __global__ void layer_norm(unsigned width, float epsilon, const float *x,
                                      const float *weight, const float *bias, __half *normed) {
    float sum = 0, squares = 0;
    for (unsigned i = threadIdx.x; i < width; i += THREADS) sum += x[i];
    float mean = reduce<false>(sum) / width;
    for (unsigned i = threadIdx.x; i < width; i += THREADS) squares += (x[i] - mean) * (x[i] - mean);
    float scale = rsqrtf(reduce<false>(squares) / width + epsilon);
    for (unsigned i = threadIdx.x; i < width; i += THREADS)
        normed[i] = __float2half((x[i] - mean) * scale * weight[i] + bias[i]);
}

// A block for each head, with a float of shared memory for each position. It appends the current
// key and value to the cache, whose rows are a key and then a value, and attends to all rows so far.
extern "C" __global__ void attend(unsigned width, const unsigned *position, const __half *qkv,
                                  __half *cache, __half *mixed) {
    extern __shared__ float weights[];
    unsigned size = width / gridDim.x, head = blockIdx.x * size, seen = *position + 1;
    size_t row = 2 * width;
    __half *keys = cache + head, *values = keys + width;
    for (unsigned i = threadIdx.x; i < size; i += THREADS) {
        keys[*position * row + i] = qkv[width + head + i];
        values[*position * row + i] = qkv[2 * width + head + i];
    }
    __syncthreads();

    float top = -3.4e38f, total = 0;
    for (unsigned t = threadIdx.x; t < seen; t += THREADS) {
        float dot = 0;
        for (unsigned i = 0; i < size; ++i) dot += __half2float(qkv[head + i]) * __half2float(keys[t * row + i]);
        weights[t] = dot * rsqrtf(size);
        top = fmaxf(top, weights[t]);
    }
    top = reduce<true>(top);
    for (unsigned t = threadIdx.x; t < seen; t += THREADS) total += weights[t] = expf(weights[t] - top);
    total = reduce<false>(total);

    for (unsigned i = threadIdx.x; i < size; i += THREADS) {
        float sum = 0;
        for (unsigned t = 0; t < seen; ++t) sum += weights[t] * __half2float(values[t * row + i]);
        mixed[head + i] = __float2half(sum / total);
    }
}

// One block. Moves to the next position and, past the prompt, puts the likeliest token there.
extern "C" __global__ void choose(unsigned vocabulary, unsigned prompt_len, const float *logits,
                                  unsigned *position, unsigned *tokens) {
    float best = -3.4e38f;
    unsigned token = 0;
    for (unsigned i = threadIdx.x; i < vocabulary; i += THREADS)
        if (logits[i] > best) best = logits[i], token = i;

    __shared__ unsigned first;
    if (threadIdx.x == 0) first = vocabulary - 1;
    if (reduce<true>(best) == best) atomicMin(&first, token);
    __syncthreads();
    if (threadIdx.x == 0 && ++*position >= prompt_len) tokens[*position] = first;
}
