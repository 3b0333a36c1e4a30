// The activation functions and their gradients, in f32 whatever the type of the elements.
#include "prelude.h"

// The values of miopenActivationMode_t.
enum class Mode : u32 { Identity, Sigmoid, Tanh, Relu, Softplus, Abs, Power, ClippedRelu, LeakyRelu, Elu };

__device__ inline f32 sigmoid(f32 x) {
    f32 power = expf(-fabsf(x));
    return (x > 0 ? 1 : power) / (1 + power);
}

struct Activation {
    Mode mode;
    f32 alpha, beta, gamma;

    // A flat part is chosen, and not made by multiplying by 0, which turns infinity into NaN.
    __device__ f32 forward(f32 x) const {
        if (isnan(x)) return x;
        switch (mode) {
        case Mode::Identity: return x;
        case Mode::Sigmoid: return sigmoid(x);
        case Mode::Tanh: return beta * tanhf(alpha * x);
        case Mode::Relu: return x > 0 ? x : 0;
        case Mode::Softplus: return fmaxf(x, 0) + log1pf(expf(-fabsf(x)));
        case Mode::Abs: return fabsf(x);
        case Mode::Power: return base(x) <= 0 ? 0 : powf(base(x), gamma);
        case Mode::ClippedRelu: return fminf(alpha, x > 0 ? x : 0);
        case Mode::LeakyRelu: return x > 0 ? x : alpha == 0 ? 0 : alpha * x;
        default: return x > 0 ? x : alpha * expm1f(x);
        }
    }

    __device__ f32 backward(f32 x, f32 y, f32 dy) const {
        if (isnan(x) && mode != Mode::Identity) return x;
        switch (mode) {
        case Mode::Identity: return dy;
        case Mode::Sigmoid: return dy * y * (1 - y);
        case Mode::Tanh: return beta == 0 ? 0 : dy * alpha * (beta - y) * (1 + y / beta);
        case Mode::Relu: return x > 0 ? dy : 0;
        case Mode::Softplus: return dy * sigmoid(x);
        case Mode::Abs: return x > 0 ? dy : x < 0 ? -dy : 0;
        case Mode::Power: {
            if (base(x) <= 0 || gamma == 0) return 0;
            // The power may be out of range where the result is not, but its root is within.
            f32 root = powf(base(x), (gamma - 1) / 2);
            return dy * beta * gamma * root * root;
        }
        case Mode::ClippedRelu: return x > 0 && x <= alpha ? dy : 0;
        case Mode::LeakyRelu: return x > 0 ? dy : alpha == 0 ? 0 : alpha * dy;
        default: return x > 0 ? dy : dy * (y + alpha);
        }
    }

    __device__ f32 base(f32 x) const { return fmaf(beta, x, alpha); }
};
