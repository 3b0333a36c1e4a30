
enum Take : u32 { KEEP, ZERO, ONE, REAL, MIRROR, CONJUGATE_MIRROR };

struct Part {
    Take below, diagonal, above;
};

constexpr u32 TILE = 16;

// A block takes a square tile, so that both sides are reached in runs whatever their orders.
template <typename T>
__global__ void copy(Batch source, const T *from, u32 conjugates, Part part, Batch target, T *to) {
    u64 down = (target.rows + TILE - 1) / TILE, across = (target.cols + TILE - 1) / TILE;
    for (u64 tile = blockIdx.x; tile < down * across * target.count; tile += gridDim.x) {
        u64 member = tile / down / across, col = tile / down % across * TILE + threadIdx.x / TILE;
        u64 row = tile % down * TILE + threadIdx.x % TILE;
        for (u64 end = min(col - threadIdx.x / TILE + TILE, target.cols); row < target.rows && col < end; col += blockDim.x / TILE) {
            Take take = row > col ? part.below : row < col ? part.above : part.diagonal;
            T value = number<T>(take == ONE);
            if (take != ZERO && take != ONE) {
                auto a = source.member(from, member);
                value = conjugate_if(conjugates != (take == CONJUGATE_MIRROR), take >= MIRROR ? a(col, row) : a(row, col));
            }
            target.member(to, member)(row, col) = take == REAL ? real_part(value) : value;
        }
    }
}

// Exponents are stored with this added, so that the zero which they start as is less than all.
constexpr i32 BIAS = 2000;

// Finds the exponent of the largest element of each column, or of each matrix. Sets `mixes` for each matrix that
// needs a reflection: one that is not upper triangular, or without `per_column` not diagonal.
template <typename T>
__global__ void measure(Team team, Batch batch, const T *data, u32 per_column, i32 *exponents, i32 *mixes, i32 *status) {
    for (u64 column = team.index(); column < batch.cols * batch.count; column += team.count()) {
        u64 member = column / batch.cols, col = column % batch.cols;
        auto a = batch.member(data, member);
        RealOf<T> largest = 0;
        bool are_finite = true, is_reflected = false;
        for (u64 row = team.lane(); row < batch.rows; row += team.size) {
            are_finite &= is_finite(a(row, col));
            largest = fmax(largest, magnitude(a(row, col)));
            is_reflected |= (per_column ? row > col : row != col) && magnitude(a(row, col)) > 0;
        }
        if (is_reflected) atomicMax(mixes + member, 1);
        if (!are_finite) report(status + member, INPUT, NOT_FINITE);
        else if (largest > 0) atomicMax(exponents + (per_column ? column : member), ilogb(largest) + BIAS);
    }
}

// Next to an element at LEVEL, all that are less than this together change nothing that can be represented.
template <typename R> constexpr R NEGLIGIBLE = sizeof(R) == 4 ? 0x1p-22 : 0x1p-200;

// The cascade of rounding errors that `roughen` breaks needs more steps than this to reach an underflow.
constexpr u64 SHORT_REDUCTION = 3;

template <typename R> __device__ R roughen(R value, bool flips) {
    if (fabs(value) < NEGLIGIBLE<R>) return 0;
    if constexpr (sizeof(R) == 4) return __builtin_bit_cast(R, __builtin_bit_cast(u32, value) ^ flips);
    else return __builtin_bit_cast(R, __builtin_bit_cast(u64, value) ^ flips);
}

// The finaliser of SplitMix64.
__device__ inline u64 scramble(u64 bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

// Makes matrices safe for rocSOLVER's reflections. `faults.rs` says why.
template <typename T>
__global__ void normalize(Team team, Batch batch, T *data, u32 per_column, const i32 *exponents, const i32 *mixes,
                          const i32 *status) {
    for (u64 column = team.index(); column < batch.cols * batch.count; column += team.count()) {
        u64 member = column / batch.cols, col = column % batch.cols;
        auto a = batch.member(data, member);
        i32 shift = LEVEL + BIAS - exponents[per_column ? column : member];
        for (u64 row = team.lane(); row < batch.rows; row += team.size) {
            T value = has_bad_input(status[member]) ? T{} : times_power_of_two(a(row, col), shift);
            bool flips = row != col && min(batch.rows, batch.cols) > SHORT_REDUCTION && scramble(row << 32 | col) & 1;
            // A reflection would spread a negligible diagonal over the columns from which the next ones are made.
            bool is_kept = row == col && !mixes[member];
            a(row, col) = number<T>(is_kept ? re(value) : roughen(re(value), flips), roughen(im(value), flips));
        }
    }
}

// Undoes the scaling of `normalize` in a result: with `per_column` in the upper triangle, and else everywhere.
template <typename T>
__global__ void restore(Team team, Batch batch, T *data, u32 per_column, const i32 *exponents, i32 *status) {
    for (u64 column = team.index(); column < batch.cols * batch.count; column += team.count()) {
        u64 member = column / batch.cols, col = column % batch.cols;
        auto a = batch.member(data, member);
        i32 shift = exponents[per_column ? column : member] - BIAS - LEVEL;
        for (u64 row = team.lane(); row < (per_column ? min(col + 1, batch.rows) : batch.rows); row += team.size) {
            a(row, col) = has_bad_input(status[member]) ? number<T>(__builtin_nan("")) : times_power_of_two(a(row, col), shift);
            if (!is_finite(a(row, col))) report(status + member, RESULT, NOT_FINITE);
        }
    }
}
