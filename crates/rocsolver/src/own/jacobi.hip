
// The one-sided Jacobi method: columns are rotated in pairs until all are orthogonal. Their norms are then
// the singular values, and the product of the rotations is V.

constexpr u32 MOST_SWEEPS = 60;

template <typename T> __device__ RealOf<T> squared(T value) { return re(value) * re(value) + im(value) * im(value); }

// `versine` is 1 less the cosine. For a small angle the cosine itself would round to 1, and columns would grow.
template <typename T>
__device__ void rotate(Team team, View<T> a, u64 rows, u32 first, u32 second, RealOf<T> versine, T sine) {
    for (u64 row = team.lane(); row < rows; row += team.size) {
        T x = a(row, first), y = a(row, second);
        a(row, first) = x - (number<T>(versine) * x + conjugate(sine) * y);
        a(row, second) = y + (sine * x - number<T>(versine) * y);
    }
}

// A block takes a matrix that has been normalised, and a team a pair. `turns` starts as the identity, or has no rows.
template <typename T>
__global__ __launch_bounds__(256) void orthogonalize(Team team, Batch batch, T *data, Batch turns, T *rotations, i32 *status) {
    using Real = RealOf<T>;
    // The direction of a shorter column is only rounding error.
    constexpr Real SHORTEST = EPSILON<Real> * (1 << LEVEL) / 64;
    Real tolerance = EPSILON<Real> * sqrt(Real(batch.rows));
    u32 seats = (batch.cols + 1) & ~1;
    for (u64 member = blockIdx.x; member < batch.count; member += gridDim.x) {
        auto a = batch.member(data, member);
        u32 unsettled = 1;
        for (u32 sweep = 0; sweep < MOST_SWEEPS && unsettled > 0; sweep++) {
            bool has_rotated = false;
            // As in a tournament: the last seat stays, the others move on, and every pair meets once.
            for (u32 round = 0; round + 1 < seats; round++) {
                for (u32 table = threadIdx.x / team.size; table < seats / 2; table += blockDim.x / team.size) {
                    u32 first = (round + table) % (seats - 1);
                    u32 second = table == 0 ? seats - 1 : (round + seats - 1 - table) % (seats - 1);
                    if (second >= batch.cols) continue;
                    Real left = 0, right = 0;
                    T across = {};
                    for (u64 row = team.lane(); row < batch.rows; row += team.size) {
                        T x = a(row, first), y = a(row, second);
                        left += squared(x), right += squared(y), across = across + conjugate(x) * y;
                    }
                    left = team.sum(left), right = team.sum(right), across = team.sum(across);
                    Real overlap = hypot(re(across), im(across));
                    if (fmin(left, right) < SHORTEST * SHORTEST || !(overlap > tolerance * sqrt(left) * sqrt(right))) continue;
                    Real cotangent = (right - left) / (2 * overlap);
                    Real tangent = copysign(Real(1), cotangent) / (fabs(cotangent) + hypot(Real(1), cotangent));
                    Real secant = sqrt(1 + tangent * tangent), versine = tangent * tangent / (secant * (1 + secant));
                    T sine = across * number<T>(tangent / secant / overlap);
                    rotate(team, a, batch.rows, first, second, versine, sine);
                    rotate(team, turns.member(rotations, member), turns.rows, first, second, versine, sine);
                    has_rotated = true;
                }
                __syncthreads();
            }
            unsettled = __syncthreads_count(has_rotated && team.lane() == 0);
        }
        if (unsettled > 0 && threadIdx.x == 0) report(status + member, RESULT, NO_CONVERGENCE, unsettled);
    }
}

template <typename T> __global__ void column_norms(Team team, Batch batch, const T *data, RealOf<T> *norms) {
    for (u64 column = team.index(); column < batch.cols * batch.count; column += team.count()) {
        auto a = batch.member(data, column / batch.cols);
        RealOf<T> sum = 0;
        for (u64 row = team.lane(); row < batch.rows; row += team.size) sum += squared(a(row, column % batch.cols));
        sum = team.sum(sum);
        if (team.lane() == 0) norms[column] = sqrt(sum);
    }
}

// Copies the columns of a packed batch in the order of their norms, from the largest down.
template <typename T> __global__ void sort_columns(Team team, Batch batch, const T *from, const RealOf<T> *norms, T *to) {
    for (u64 column = team.index(); column < batch.cols * batch.count; column += team.count()) {
        u64 start = column - column % batch.cols;
        u32 ahead = 0;
        for (u64 other = start + team.lane(); other < start + batch.cols; other += team.size) {
            ahead += norms[other] > norms[column] || (norms[other] == norms[column] && other < column);
        }
        u64 place = start + team.sum(ahead);
        for (u64 row = team.lane(); row < batch.rows; row += team.size) to[place * batch.rows + row] = from[column * batch.rows + row];
    }
}

// Negates each column of `data` whose element on the diagonal of `signs` is negative.
template <typename T> __global__ void align(Team team, Batch batch, T *data, Batch triangles, const T *signs) {
    for (u64 column = team.index(); column < batch.cols * batch.count; column += team.count()) {
        u64 member = column / batch.cols, col = column % batch.cols;
        if (!(re(triangles.member(signs, member)(col, col)) < 0)) continue;
        auto a = batch.member(data, member);
        for (u64 row = team.lane(); row < batch.rows; row += team.size) a(row, col) = T{} - a(row, col);
    }
}
