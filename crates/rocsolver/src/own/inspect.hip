
// Rounding seldom leaves a singular matrix a pivot of zero. So each pivot is first held against the terms that were
// subtracted to leave it. Errors in earlier rows reach it too, and for the last and the most doubtful those are summed.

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

// The columns of a triangle up to `last`, combined so that they cancel in each earlier row. Substitution finds the
// coefficients, with a sum for each row.
template <typename T> struct Combination {
    View<const T> upper;
    bool has_unit_diagonal;
    u32 last;
    Sum<T> *sums;

    // All later columns must have been added to the row `col`.
    __device__ T coefficient(u32 col) const {
        if (col == last) return number<T>(1);
        return (T{} - sums[col].value) / (has_unit_diagonal ? number<T>(1) : upper(col, col));
    }

    __device__ void add(u32 row, u32 col) const {
        if (col > last) return;
        T term = upper(row, col) * coefficient(col);
        sums[row] = {sums[row].value + term, hypot(sums[row].norm, magnitude(term))};
    }

    // The norm of the terms that cancel in a row.
    __device__ RealOf<T> norm(u32 row) const { return hypot(sums[row].norm, magnitude(sums[row].value)); }
};

// Pivot `k` as yᵀ·A·x, where y combines the rows up to it and x the columns. An error E in A moves it by yᵀ·E·x.
template <typename T> struct Suspect {
    using Real = RealOf<T>;
    Factors<T> factors;
    u32 k;
    Combination<T> y, x;

    // `sums` has two for each pivot.
    __device__ Suspect(Factors<T> factors, u32 k, Sum<T> *sums) : factors(factors), k(k) {
        auto [a, form, order] = factors;
        y = {a.transposed(), form != CHOLESKY, k, sums};
        x = {form == LU || form == QR ? a : a.transposed(), factors.is_ldl(), factors.column_of(k), sums + order};
    }

    __device__ void add(u32 row, u32 col) const {
        if (factors.form != QR) y.add(row, col);
        x.add(row, col);
    }

    // A block finds the coefficients `first..end`. Later columns must have been added to those rows.
    __device__ void substitute(u32 first, u32 end) const {
        if (end == factors.order) {
            for (u32 row = threadIdx.x; row < end; row += blockDim.x) y.sums[row] = x.sums[row] = {};
            __syncthreads();
        }
        for (u32 col = min(end - 1, x.last); col > first; col--) {
            for (u32 row = first + threadIdx.x; row < col; row += blockDim.x) add(row, col);
            __syncthreads();
        }
    }

    // With all coefficients found, a block reports the pivot if it is within the error of all earlier steps.
    //
    // Each product of the factorisation is taken to add an error at random. Those of the diagonal are taken to have one
    // sign, because equal elements round alike.
    __device__ void weigh(const Record<Real> *records, i32 *status) const {
        __shared__ Real variances[MOST_THREADS], drifts[MOST_THREADS];
        View<const T> a = factors.a;
        Real pivot = magnitude(a(k, x.last)), variance = 0, drift = 0;
        auto share = [&](Real error) { return error / pivot * (MARGIN * EPSILON<Real>) / (factors.form == CHOLESKY ? pivot : 1); };
        auto scatter = [&](Real error) { variance += share(error) * share(error); };
        for (u32 step = threadIdx.x; step <= k; step += blockDim.x) {
            if (factors.form == QR) {
                scatter(x.norm(step));
                continue;
            }
            u32 col = factors.column_of(step);
            drift += share(magnitude(y.coefficient(step)) * records[step].drift * magnitude(x.coefficient(col)));
            scatter(y.norm(step) * (factors.is_ldl() ? magnitude(a(step, step)) : 1) * x.norm(step));
            if (col == step) continue;
            scatter(y.norm(step) * magnitude(a(step, col)) * x.norm(col));
            scatter(y.norm(col) * magnitude(a(step, col)) * x.norm(step));
        }
        // The first thread may still be summing for the last suspect.
        __syncthreads();
        variances[threadIdx.x] = variance, drifts[threadIdx.x] = drift;
        __syncthreads();
        if (threadIdx.x != 0) return;
        for (u32 other = 1; other < blockDim.x; other++) variance += variances[other], drift += drifts[other];
        // Scales that lie far apart can overflow it, so an infinity proves nothing.
        if (Real total = variance + drift * drift; total >= 1 && is_finite(total)) factors.report_lost(k, status);
    }
};

constexpr u32 NO_SUSPECT = ~0u;

// The pivot of a `rank`, for every thread of a block. That of 0 is the last, and the others are the most doubtful in order.
template <typename T> __device__ u32 choose_suspect(Factors<T> factors, const Record<RealOf<T>> *records, u32 rank) {
    using Real = RealOf<T>;
    if (factors.order == 0) return NO_SUSPECT;
    if (rank == 0) return factors.order - 1 - factors.ends_block(factors.order - 1);
    Largest<Real> suspect = {__builtin_inff(), 0};
    for (u32 place = 0; place < rank; place++) {
        suspect = largest<Real>(0, factors.order, [&](u32 k) {
            Real doubt = records[k].doubt;
            return doubt < suspect.value || (doubt == suspect.value && k > suspect.index) ? doubt : 0;
        });
        // None is worth following unless one has lost a quarter of its digits.
        if (place == 0 && suspect.value * suspect.value * sqrt(EPSILON<Real>) < 1) return NO_SUSPECT;
    }
    return suspect.index;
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

// After `inspect`, the pivots are taken in stripes, from the last. This has a block for each suspect of each member.
// With the last stripe it chooses the `suspects`, and with the first it judges them. `sums` has two for each and each pivot.
template <typename T>
__global__ __launch_bounds__(MOST_THREADS) void follow_stripe(Batch batch, const T *data, Form form, u32 first, u32 end,
                                                              u32 *suspects, T *sums, const RealOf<T> *records, i32 *status) {
    u32 order = min(batch.rows, batch.cols);
    for (u64 task = blockIdx.x; task < batch.count * SUSPECTS; task += gridDim.x) {
        u64 member = task / SUSPECTS;
        Factors<T> factors = {batch.member(data, member), form, order};
        auto own = (const Record<RealOf<T>> *)records + member * order;
        u32 k = end == order ? choose_suspect(factors, own, task % SUSPECTS) : suspects[task];
        if (end == order && threadIdx.x == 0) suspects[task] = k;
        if (k == NO_SUSPECT) continue;
        Suspect<T> suspect(factors, k, (Sum<T> *)sums + task * 2 * order);
        suspect.substitute(first, end);
        if (first == 0) suspect.weigh(own, status + member);
    }
}

// Adds a stripe that has been followed to each earlier row.
template <typename T>
__global__ void spread_stripe(Batch batch, const T *data, Form form, u32 first, u32 end, const u32 *suspects, T *sums) {
    u32 order = min(batch.rows, batch.cols);
    for (u64 item = thread_index(); item < batch.count * SUSPECTS * first; item += thread_count()) {
        u64 task = item / first;
        if (suspects[task] == NO_SUSPECT) continue;
        Suspect<T> suspect({batch.member(data, task / SUSPECTS), form, order}, suspects[task], (Sum<T> *)sums + task * 2 * order);
        for (u32 col = first; col < end; col++) suspect.add(item % first, col);
    }
}

// All of that in one launch, with a block for each member.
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
        for (u32 rank = 0; rank < SUSPECTS; rank++) {
            u32 k = choose_suspect(factors, records, rank);
            if (k == NO_SUSPECT) break;
            Suspect<T> suspect(factors, k, sums);
            suspect.substitute(0, factors.order);
            suspect.weigh(records, status + member);
        }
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
