// A recurrent network's matrix products, and its cells one step at a time. All data is f32.

constexpr u32 TILE = 32, CHUNK = 16, SIDE = 4, THREADS = (TILE / SIDE) * (TILE / SIDE);
// After this many terms a sum moves to f64, so that it stays exact enough over any number of steps.
constexpr u32 RUN = 4 * CHUNK;

// One factor of a product, as lines that are multiplied term by term. Null stands for ones.
struct Lines {
    const f32 *start;
    u64 count, terms, line_step, term_step;

    // Fills `tile` from this line and term on, with zeros beyond the ends.
    __device__ void load(f32 (&tile)[CHUNK][TILE], u64 first_line, u64 first_term) const {
        for (u32 i = threadIdx.x; i < CHUNK * TILE; i += THREADS) {
            // Neighbouring threads read neighbouring elements.
            u32 line = term_step == 1 ? i / CHUNK : i % TILE, term = term_step == 1 ? i % CHUNK : i / TILE;
            u64 at_line = first_line + line, at_term = first_term + term;
            f32 value = 0;
            if (at_line < count && at_term < terms)
                value = start ? start[at_line * line_step + at_term * term_step] : 1;
            tile[term][line] = value;
        }
    }
};

// `result` is row-major, with a row for each line of `a` and a column for each line of `b`.
struct Product {
    Lines a, b;
    f32 *result;
    bool adds;
};

// A block for each tile of the result, and a thread for each SIDE × SIDE of its elements.
extern "C" __global__ __launch_bounds__(THREADS) void multiply(Product p) {
    __shared__ f32 a[CHUNK][TILE], b[CHUNK][TILE];
    u64 across = (p.b.count + TILE - 1) / TILE, down = (p.a.count + TILE - 1) / TILE;
    u32 row = threadIdx.x / (TILE / SIDE) * SIDE, column = threadIdx.x % (TILE / SIDE) * SIDE;
    for (u64 tile = blockIdx.x; tile < across * down; tile += gridDim.x) {
        u64 top = tile / across * TILE, left = tile % across * TILE;
        bool is_inside = top + row < p.a.count && left + column < p.b.count;
        f64 totals[SIDE * SIDE] = {};
        for (u64 run = 0; run < p.a.terms; run += RUN) {
            f32 sums[SIDE * SIDE] = {};
            for (u64 first = run; first < run + RUN && first < p.a.terms; first += CHUNK) {
                __syncthreads();
                p.a.load(a, top, first);
                p.b.load(b, left, first);
                __syncthreads();
                for (u32 term = 0; is_inside && term < CHUNK && first + term < p.a.terms; term++)
                    for (u32 i = 0; i < SIDE * SIDE; i++)
                        sums[i] += a[term][row + i / SIDE] * b[term][column + i % SIDE];
            }
            for (u32 i = 0; i < SIDE * SIDE; i++) totals[i] += sums[i];
        }
#pragma unroll
        for (u32 i = 0; i < SIDE * SIDE; i++) {
            u64 y = top + row + i / SIDE, x = left + column + i % SIDE, at = y * p.b.count + x;
            if (y < p.a.count && x < p.b.count) p.result[at] = totals[i] + (p.adds ? p.result[at] : 0);
        }
    }
}

// In the order of `RnnCell`.
enum Cell : u32 { RELU, TANH, LSTM, GRU };

// One step of one direction of a layer. Each address is that of the step's first sequence.
struct Step {
    // [sequences, gates, hidden]: `W x` before the forward pass, and each gate's value after it.
    f32 *gates;
    // [sequences, hidden]: the hidden state before the step.
    f32 *previous;
    // [sequences, hidden]: an LSTM's cell state before the step, or `R h + c` of a GRU's candidate.
    f32 *extra;
    // [sequences, hidden]: the running states, or their gradients in the backward pass.
    f32 *h, *c;
    // [sequences, features]: the layer's output, or its gradient.
    f32 *output;
    u64 sequences, hidden, gate_count, features;
    Cell cell;
};

struct Forward {
    Step step;
    // [sequences, gates, hidden]: `R h`.
    const f32 *recurrent;
    // [gates, hidden], or null.
    const f32 *input_bias, *recurrent_bias;
};

extern "C" __global__ void step_forward(Forward f) {
    const Step &s = f.step;
    for (u64 i = thread_index(); i < s.sequences * s.hidden; i += thread_count()) {
        u64 sequence = i / s.hidden, unit = i % s.hidden;
        auto at = [&](u32 gate) { return (sequence * s.gate_count + gate) * s.hidden + unit; };
        auto bias = [&](const f32 *biases, u32 gate) { return biases ? biases[gate * s.hidden + unit] : 0; };
        auto from_x = [&](u32 gate) { return s.gates[at(gate)] + bias(f.input_bias, gate); };
        auto from_h = [&](u32 gate) { return f.recurrent[at(gate)] + bias(f.recurrent_bias, gate); };
        auto sum = [&](u32 gate) { return from_x(gate) + from_h(gate); };
        auto keep = [&](u32 gate, f32 value) { return s.gates[at(gate)] = value; };

        f32 h = s.previous[i] = s.h[i];
        if (s.cell == RELU) {
            h = keep(0, sum(0) < 0 ? 0 : sum(0));
        } else if (s.cell == TANH) {
            h = keep(0, tanhf(sum(0)));
        } else if (s.cell == LSTM) {
            f32 input = keep(0, sigmoid(sum(0))), forget = keep(1, sigmoid(sum(1)));
            s.extra[i] = s.c[i];
            s.c[i] = forget * s.c[i] + input * keep(3, tanhf(sum(3)));
            h = keep(2, sigmoid(sum(2))) * tanhf(s.c[i]);
        } else {
            f32 update = keep(0, sigmoid(sum(0))), reset = keep(1, sigmoid(sum(1)));
            s.extra[i] = from_h(2);
            h = update * h + (1 - update) * keep(2, tanhf(from_x(2) + reset * s.extra[i]));
        }
        s.output[sequence * s.features + unit] = s.h[i] = h;
    }
}

struct Backward {
    Step step;
    // [sequences, gates, hidden]: the gradients of `W x + b`, and of `R h + c`.
    f32 *from_x, *from_h;
};

// It leaves in `h` only what does not pass through `R`.
extern "C" __global__ void step_backward(Backward b) {
    const Step &s = b.step;
    for (u64 i = thread_index(); i < s.sequences * s.hidden; i += thread_count()) {
        u64 sequence = i / s.hidden, unit = i % s.hidden;
        auto at = [&](u32 gate) { return (sequence * s.gate_count + gate) * s.hidden + unit; };
        auto value = [&](u32 gate) { return s.gates[at(gate)]; };
        auto set = [&](u32 gate, f32 slope) { return b.from_x[at(gate)] = b.from_h[at(gate)] = slope; };
        auto through_sigmoid = [&](u32 gate, f32 slope) { set(gate, slope * value(gate) * (1 - value(gate))); };
        auto through_tanh = [&](u32 gate, f32 slope) { return set(gate, slope * (1 - value(gate) * value(gate))); };

        f32 dh = s.h[i] + s.output[sequence * s.features + unit];
        s.h[i] = 0;
        if (s.cell == RELU) {
            set(0, value(0) <= 0 ? 0 : dh);
        } else if (s.cell == TANH) {
            through_tanh(0, dh);
        } else if (s.cell == LSTM) {
            f32 squashed = tanhf(value(1) * s.extra[i] + value(0) * value(3));
            f32 dc = s.c[i] + dh * value(2) * (1 - squashed * squashed);
            through_sigmoid(0, dc * value(3));
            through_sigmoid(1, dc * s.extra[i]);
            through_sigmoid(2, dh * squashed);
            through_tanh(3, dc * value(0));
            s.c[i] = dc * value(1);
        } else {
            f32 candidate = through_tanh(2, dh * (1 - value(0)));
            b.from_h[at(2)] = candidate * value(1);
            through_sigmoid(0, dh * (s.previous[i] - value(2)));
            through_sigmoid(1, candidate * s.extra[i]);
            s.h[i] = dh * value(0);
        }
    }
}
