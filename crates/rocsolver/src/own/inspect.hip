
// Rounding seldom leaves a singular matrix a pivot of zero. So each pivot is first held against the terms that were
// subtracted to leave it. Errors in earlier rows reach it too, and for the most doubtful pivots those are summed.

// How many of a matrix's pivots are followed so, and the most rows and columns that `inspect_small` takes.
// `inspect.rs` has both.
constexpr u32 SUSPECTS = 4, SMALL = 32;

// A pivot is lost unless it exceeds its likely error by this factor.
constexpr u32 MARGIN = 8;

template <typename Real> struct Record {
    // By what factor cancellation has shrunk the pivot.
    Real doubt;
    // The likely error, over ε, from rounding its element at each step that changed it.
    Real drift;
};

// One matrix's factors.
template <typename T> struct Factors {
    View<const T> a;
    Form form;
    u32 order;

    __device__ bool is_ldl() const { return form == LDL || form == LDL_HERMITIAN; }

    // The column of pivot `k`. A block of LDLᵀ is judged by the element beside its diagonal, which was the largest
    // of its column.
    __device__ u32 column_of(u32 k) const { return k + (is_ldl() && starts_block(a, order, k)); }

    __device__ bool ends_block(u32 k) const { return k > 0 && column_of(k - 1) == k; }

    // What `step` of an elimination subtracted from the element that became pivot `k`.
    __device__ T subtracted(u32 k, u32 step) const {
        if (form == LU) return a(k, step) * a(step, k);
        if (form == CHOLESKY) return a(k, step) * conjugate(a(k, step));
        u32 col = column_of(k);
        auto mirrored = [&](T value) { return conjugate_if(form == LDL_HERMITIAN, value); };
        T upper = a(step, step) * mirrored(a(col, step)) + a(step, step + 1) * mirrored(a(col, step + 1));
        if (step > 0) upper = upper + mirrored(a(step - 1, step) * a(col, step - 1));
        return a(k, step) * upper;
    }

    __device__ void report_lost(u32 k, i32 *status) const {
        report(status, FACTORS, form == CHOLESKY ? NOT_POSITIVE_DEFINITE : SINGULAR, k);
    }
};

// Reports pivot `k` if it is no larger than the error of its own terms. The team's first lane has the record.
template <typename T> __device__ Record<RealOf<T>> judge(Team team, Factors<T> factors, u64 rows, u32 k, i32 *status) {
    using Real = RealOf<T>;
    auto [a, form, order] = factors;
    if (factors.ends_block(k)) return {};
    T pivot = a(k, factors.column_of(k)), total = {};
    Real size = magnitude(pivot), sum = 0, steps = 0;
    for (u32 step = team.lane(); step < k && form != TRIANGULAR; step += team.size) {
        if (form == QR) {
            // Relative to the pivot, so that it overflows only where that is negligible anyway.
            Real ratio = magnitude(a(step, k)) / size;
            sum += ratio * ratio;
        } else {
            T term = factors.subtracted(k, step);
            total = total + term, sum += magnitude(term), steps += magnitude(term) > 0;
        }
    }
    total = team.sum(total), sum = team.sum(sum), steps = team.sum(steps);
    if (team.lane() != 0 || !is_finite(pivot)) return {};

    Real doubt = form == QR ? sqrt(sum) : form == CHOLESKY ? sum / size / size : sum / size;
    // The error of QR grows with the number of reflections, and with the length of their sums.
    Real error = form == QR ? EPSILON<Real> * sqrt(Real(64 * u64(order) + rows)) : EPSILON<Real>;
    bool is_void = form == CHOLESKY ? re(pivot) <= 0 : size == 0;
    if (is_void || ((form == QR || is_finite(sum)) && doubt * error >= 1)) {
        factors.report_lost(k, status);
        return {};
    }
    T left = form == CHOLESKY ? pivot * pivot : pivot;
    return {doubt, sqrt(steps) / 4 * fmax(magnitude(left), magnitude(left + total))};
}

// Reports what is not finite in column `k` of a member, and judges its pivot. `records` may be null.
template <typename T>
__device__ void inspect_column(Team team, Batch batch, Factors<T> factors, u64 k, Record<RealOf<T>> *records, i32 *status) {
    auto [a, form, order] = factors;
    for (u64 row = team.lane(); row < batch.rows; row += team.size) {
        // A complex division by a factor whose weight overflows would give 0.
        if (form == GENERAL ? is_finite(a(row, k)) : is_finite(weight(a(row, k)))) continue;
        report(status, form == GENERAL ? RESULT : FACTORS, NOT_FINITE, min(row, k));
        break;
    }
    if (form == GENERAL || k >= order) return;
    auto record = judge(team, factors, batch.rows, k, status);
    if (team.lane() == 0 && records) records[k] = record;
}

// A sum, and the Euclidean norm of its terms.
template <typename T> struct Sum {
    T value;
    RealOf<T> norm;
};

// The columns of a triangle up to `last`, combined so that they cancel in each earlier row. A block finds the
// coefficients by substitution, with a sum for each row.
template <typename T> struct Combination {
    View<const T> upper;
    bool has_unit_diagonal;
    u32 last;
    Sum<T> *sums;

    __device__ T coefficient(u32 col) const {
        if (col == last) return number<T>(1);
        return (T{} - sums[col].value) / (has_unit_diagonal ? number<T>(1) : upper(col, col));
    }

    // All later columns must have been added, before a barrier.
    __device__ void add(u32 col) const {
        if (col > last) return;
        T factor = coefficient(col);
        for (u32 row = threadIdx.x; row < col; row += blockDim.x) {
            T term = upper(row, col) * factor;
            sums[row] = {sums[row].value + term, hypot(sums[row].norm, magnitude(term))};
        }
    }

    // The norm of the terms that cancel in a row.
    __device__ RealOf<T> norm(u32 row) const { return hypot(sums[row].norm, magnitude(sums[row].value)); }
};

// Reports pivot `k` if it is within the error of all earlier steps. `sums` has two for each pivot.
//
// The pivot is yᵀ·A·x, where y combines the rows up to it and x the columns. An error E in A moves it by yᵀ·E·x, and each
// product of the factorisation is taken to add one of its own, at random. Scaling rows or columns changes nothing.
template <typename T>
__device__ void follow_errors(Factors<T> factors, const Record<RealOf<T>> *records, u32 k, Sum<T> *sums, i32 *status) {
    using Real = RealOf<T>;
    View<const T> a = factors.a;
    Form form = factors.form;
    u32 last = factors.column_of(k);
    Combination<T> y = {a.transposed(), form != CHOLESKY, k, sums};
    Combination<T> x = {form == LU || form == QR ? a : a.transposed(), factors.is_ldl(), last, sums + factors.order};
    for (u32 row = threadIdx.x; row <= last; row += blockDim.x) y.sums[row] = x.sums[row] = {};
    __syncthreads();
    for (u32 col = last; col > 0; col--) {
        if (form != QR) y.add(col);
        x.add(col);
        __syncthreads();
    }

    __shared__ Real variances[MOST_THREADS];
    Real pivot = magnitude(a(k, last)), variance = 0;
    auto add = [&](Real error) {
        error = error / pivot * (MARGIN * EPSILON<Real>) / (form == CHOLESKY ? pivot : 1);
        variance += error * error;
    };
    for (u32 step = threadIdx.x; step <= k; step += blockDim.x) {
        if (form == QR) {
            add(x.norm(step));
            continue;
        }
        u32 col = factors.column_of(step);
        add(magnitude(y.coefficient(step)) * records[step].drift * magnitude(x.coefficient(col)));
        add(y.norm(step) * (factors.is_ldl() ? magnitude(a(step, step)) : 1) * x.norm(step));
        if (col == step) continue;
        add(y.norm(step) * magnitude(a(step, col)) * x.norm(col));
        add(y.norm(col) * magnitude(a(step, col)) * x.norm(step));
    }
    variances[threadIdx.x] = variance;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (u32 other = 1; other < blockDim.x; other++) variance += variances[other];
    // Scales that lie far apart can overflow it, so an infinity proves nothing.
    if (variance >= 1 && is_finite(variance)) factors.report_lost(k, status);
}

// Follows the errors of a suspect. That of `rank` 0 is the last pivot, and the others are the most doubtful in order.
// Returns false if there is no cause to.
template <typename T>
__device__ bool try_suspect(Factors<T> factors, const Record<RealOf<T>> *records, u32 rank, Sum<T> *sums, i32 *status) {
    using Real = RealOf<T>;
    if (factors.order == 0) return false;
    auto next = [&](Largest<Real> after) {
        return largest<Real>(0, factors.order, [&](u32 k) {
            Real doubt = records[k].doubt;
            return doubt < after.value || (doubt == after.value && k > after.index) ? doubt : 0;
        });
    };
    Largest<Real> suspect = next({__builtin_inff(), 0});
    // Between them, at most four pivots of a singular matrix are taken to lose all digits. But an exchange of rows can
    // move that cancellation into a multiplier, where no record shows it.
    bool has_cancelled = suspect.value * suspect.value * sqrt(EPSILON<Real>) >= 1;
    if (!has_cancelled && !(rank == 0 && factors.form == LU)) return false;
    for (u32 place = 1; place < rank; place++) suspect = next(suspect);
    u32 last = factors.order - 1 - factors.ends_block(factors.order - 1);
    follow_errors(factors, records, rank == 0 ? last : suspect.index, sums, status);
    return true;
}

// Inspects every column. Unless the matrix is general or triangular, `records` has room for one for each pivot.
template <typename T>
__global__ void inspect(Team team, Batch batch, const T *data, Form form, RealOf<T> *records, i32 *status) {
    u32 order = min(batch.rows, batch.cols);
    for (u64 column = team.index(); column < batch.cols * batch.count; column += team.count()) {
        u64 member = column / batch.cols;
        auto own = form == GENERAL || form == TRIANGULAR ? nullptr : (Record<RealOf<T>> *)records + member * order;
        inspect_column<T>(team, batch, {batch.member(data, member), form, order}, column % batch.cols, own, status + member);
    }
}

// Follows `inspect`, with a block for each suspect of each member. `sums` has room for two for each block and pivot.
template <typename T>
__global__ __launch_bounds__(MOST_THREADS) void try_suspects(Batch batch, const T *data, Form form, const RealOf<T> *records,
                                                             T *sums, i32 *status) {
    u32 order = min(batch.rows, batch.cols);
    for (u64 task = blockIdx.x; task < batch.count * SUSPECTS; task += gridDim.x) {
        u64 member = task / SUSPECTS;
        try_suspect<T>({batch.member(data, member), form, order}, (const Record<RealOf<T>> *)records + member * order,
                       task % SUSPECTS, (Sum<T> *)sums + u64(blockIdx.x) * 2 * order, status + member);
    }
}

// Both in one launch, with a block for each member.
template <typename T>
__global__ __launch_bounds__(MOST_THREADS) void inspect_small(Team team, Batch batch, const T *data, Form form, i32 *status) {
    __shared__ Record<RealOf<T>> records[SMALL];
    __shared__ Sum<T> sums[2 * SMALL];
    for (u64 member = blockIdx.x; member < batch.count; member += gridDim.x) {
        Factors<T> factors = {batch.member(data, member), form, u32(min(batch.rows, batch.cols))};
        for (u32 k = threadIdx.x / team.size; k < batch.cols; k += blockDim.x / team.size) {
            inspect_column(team, batch, factors, k, records, status + member);
        }
        __syncthreads();
        for (u32 rank = 0; rank < SUSPECTS && try_suspect(factors, records, rank, sums, status + member);) rank++;
    }
}

// Turns rocSOLVER's `info` into a status, which yields to what `inspect` finds in the factors. Beyond the first
// `count`, each `info` is that of a later diagonal block.
__global__ void note(u64 len, u64 count, u64 block_order, const i32 *info, Problem problem, i32 *status) {
    for (u64 entry = thread_index(); entry < len; entry += thread_count()) {
        if (info[entry] <= 0) continue;
        u64 index = problem == NO_CONVERGENCE ? min(info[entry], LAST_INDEX) : entry / count * block_order + info[entry] - 1;
        report(status + entry % count, RESULT, problem, index);
    }
}
