// The reductions, as operations for fold.h.

enum class Reduction : u32 { Sum, Product, Min, Max, AbsMax, Mean, Norm1, Norm2 };

template <typename T> struct Reducer {
    static constexpr bool APPLIES = false;

    struct Operands {
        const T *x;
        T *y;
        u32 *indices;  // May be null.
        Walk places;   // Where each group's result goes.
        Reduction reduction;
    };

    const Operands &on;
    u32 place;

    __device__ Reducer(const Operands &on, u32 group, u32) : on(on), place(on.places.offset(group)) {}
    __device__ f32 load(Member member) const { return on.x[member.offset]; }
    __device__ void store(f32 result) const { on.y[place] = T(result); }
};

// Sums, means and norms. An f64 holds the sum of the squares of any f32s.
template <typename T> struct Total : Reducer<T>, SumsNumbers {
    using Reducer<T>::Reducer, Reducer<T>::on;

    __device__ void add(Sum &sum, Member, f32 x) const {
        f64 term = on.reduction == Reduction::Norm1 ? fabsf(x) : x;
        sum.total += on.reduction == Reduction::Norm2 ? term * term : term;
    }

    __device__ void finish(Sum sum, u32 count, bool) const {
        if (on.reduction == Reduction::Mean) sum.total /= count;
        if (on.reduction == Reduction::Norm2) sum.total = sqrt(sum.total);
        this->store(sum.total);
    }
};

// The exponent is kept apart, so that only the result can overflow or vanish.
template <typename T> struct Product : Reducer<T> {
    using Reducer<T>::Reducer;

    struct Sum {
        f64 fraction = 1;
        i64 exponent = 0;
    };

    __device__ void add(Sum &sum, Member, f32 x) const { sum = merge(sum, {x, 0}); }

    __device__ static Sum merge(Sum a, Sum b) {
        i32 exponent;
        f64 fraction = frexp(a.fraction * b.fraction, &exponent);
        return {fraction, a.exponent + b.exponent + exponent};
    }

    __device__ void finish(Sum sum, u32, bool) const {
        constexpr i64 BEYOND_F32 = 200;
        this->store(ldexp(sum.fraction, i32(max(-BEYOND_F32, min(sum.exponent, BEYOND_F32)))));
    }
};

// Picks the member with the largest key. A NaN beats any number, and of equals the first wins.
template <typename T> struct Pick : Reducer<T> {
    using Reducer<T>::Reducer, Reducer<T>::on;

    struct Sum {
        f32 key = -__builtin_inff();
        u32 index = ~0u;
    };

    __device__ void add(Sum &sum, Member member, f32 x) const {
        f32 key = on.reduction == Reduction::Min ? -x : on.reduction == Reduction::AbsMax ? fabsf(x) : x;
        sum = merge(sum, {key, member.index});
    }

    __device__ static Sum merge(Sum a, Sum b) {
        bool is_tie = a.key == b.key || (isnan(a.key) && isnan(b.key));
        return (is_tie ? a.index < b.index : isnan(a.key) || a.key > b.key) ? a : b;
    }

    __device__ void finish(Sum sum, u32, bool) const {
        this->store(on.reduction == Reduction::Min ? -sum.key : sum.key);
        if (on.indices) on.indices[this->place] = sum.index;
    }
};
