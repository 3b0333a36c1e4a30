// The kernel beneath reductions, softmax and normalisation. fold.rs says how it shares out the work.
//
// What it computes is given by a class `Op`, of which each thread makes one for its group:
//
//   Operands                    the kernel's pointers and settings
//   Op(operands, group, start)  `start` is the offset of the group's first member
//   load(member)                reads what the operation needs of a member
//   Sum                         what is known of some members; as constructed, of none
//   add(sum, member, input)     takes in one more
//   merge(a, b)                 joins two sums, in either order
//   finish(sum, count, writes)  takes the sum of the whole group. `writes` is true for one thread.
//   apply(member, input)        if `APPLIES`, is then called for each member

constexpr u32 WORKGROUP_BITS = 8, WORKGROUP = 1 << WORKGROUP_BITS;

struct Fold {
    Walk groups, members;
    u32 group_count, member_count, team_bits, slices, is_team_adjacent;
};

enum class Stage : u32 { Whole, Slices, Rest };

template <typename Operands> struct Task {
    Fold fold;
    Stage stage;
    void *partial_sums;
    Operands operands;
};

struct Member {
    u32 index, offset;
};

// The base of an `Op` whose `Sum` is one number.
struct SumsNumbers {
    struct Sum {
        f64 total = 0;
    };
    __device__ static Sum merge(Sum a, Sum b) { return {a.total + b.total}; }
};

// The members of a group that fall to one thread.
struct Share {
    const Walk &members;
    u32 start, first, step, end;

    __device__ Member member(u32 index) const { return {index, start + members.offset(index)}; }

    // Loads come in batches, so that they wait for memory together.
    template <typename Op, typename Use> __device__ void for_each(const Op &op, Use use) const {
        constexpr u32 BATCH = 4;
        u32 index = first;
        for (; index + (BATCH - 1) * step < end; index += BATCH * step) {
            Member batch[BATCH];
            decltype(op.load(batch[0])) inputs[BATCH];
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) batch[i] = member(index + i * step);
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) inputs[i] = op.load(batch[i]);
#pragma unroll
            for (u32 i = 0; i < BATCH; i++) use(batch[i], inputs[i]);
        }
        for (; index < end; index += step) {
            Member last = member(index);
            use(last, op.load(last));
        }
    }
};

// Merges the sums of a team, whose threads lie `spacing` apart, and gives each of them the result.
template <typename Op, typename Sum>
__device__ Sum merge_team(Sum sum, u32 rank, u32 team, u32 spacing) {
    // Shared memory cannot hold a type with a constructor.
    struct Bits {
        u64 words[sizeof(Sum) / 8];
    };
    __shared__ Bits sums[WORKGROUP];
    if (team == 1) return sum;
    Bits *own = sums + threadIdx.x;
    *own = __builtin_bit_cast(Bits, sum);
    __syncthreads();
    for (u32 half = team / 2; half > 0; half /= 2) {
        if (rank < half) {
            sum = Op::merge(sum, __builtin_bit_cast(Sum, own[half * spacing]));
            *own = __builtin_bit_cast(Bits, sum);
        }
        __syncthreads();
    }
    return __builtin_bit_cast(Sum, *(own - rank * spacing));
}

template <typename Op> __global__ __launch_bounds__(WORKGROUP) void fold(Task<typename Op::Operands> task) {
    using Sum = typename Op::Sum;
    static_assert(sizeof(Sum) <= 16, "fold.rs allocates 16 bytes for each partial sum");
    const Fold &plan = task.fold;
    u32 slice = blockIdx.x % plan.slices;
    if (task.stage == Stage::Rest && slice > 0 && !Op::APPLIES) return;

    u32 thread = threadIdx.x, team = 1 << plan.team_bits;
    u32 teams_bits = WORKGROUP_BITS - plan.team_bits, teams = 1 << teams_bits;
    u32 rank = plan.is_team_adjacent ? thread & (team - 1) : thread >> teams_bits;
    u32 place = plan.is_team_adjacent ? thread >> plan.team_bits : thread & (teams - 1);
    u32 group = blockIdx.x / plan.slices * teams + place;
    // Threads past the last group have no members, but must come to the barriers.
    bool is_spare = group >= plan.group_count;
    if (is_spare) group = 0;

    u32 start = plan.groups.offset(group);
    Share share{plan.members, start, slice * team + rank, plan.slices * team, is_spare ? 0 : plan.member_count};
    Op op(task.operands, group, start);
    Sum sum, *partial_sums = static_cast<Sum *>(task.partial_sums);
    if (task.stage == Stage::Rest) {
        for (u32 i = rank; i < plan.slices; i += team) sum = Op::merge(sum, partial_sums[group * plan.slices + i]);
    } else {
        share.for_each(op, [&](Member member, auto input) { op.add(sum, member, input); });
    }
    sum = merge_team<Op>(sum, rank, team, plan.is_team_adjacent ? 1 : teams);
    if (is_spare) return;

    if (task.stage == Stage::Slices) {
        if (rank == 0) partial_sums[group * plan.slices + slice] = sum;
    } else if constexpr (Op::APPLIES) {
        op.finish(sum, plan.member_count, rank == 0 && slice == 0);
        share.for_each(op, [&](Member member, auto input) { op.apply(member, input); });
    } else if (rank == 0) {
        op.finish(sum, plan.member_count, true);
    }
}
