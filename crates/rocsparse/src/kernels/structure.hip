// Checking and rearranging indices.

template <typename I> __global__ void first_outside(u64 count, const I *indices, u64 bound, u64 *first) {
    FOR_EACH(k, count) if (u64(i64(indices[k])) >= bound) atomicMin(first, k);
}

// Offsets start at 0, never fall, and end at `entries`.
template <typename I> __global__ void first_bad_offset(u64 count, const I *offsets, u64 entries, u64 *first) {
    FOR_EACH(k, count) {
        bool is_in_order = k == 0 ? offsets[0] == 0 : offsets[k - 1] <= offsets[k];
        if (!is_in_order || (k + 1 == count && u64(i64(offsets[k])) != entries)) atomicMin(first, k);
    }
}

template <typename I>
__global__ void first_unsorted(u64 count, u64 rows, const I *offsets, const I *indices, u64 *first) {
    FOR_EACH(k, count) {
        if (k > 0 && indices[k - 1] >= indices[k] && u64(offsets[row_holding(offsets, rows, k)]) != k) {
            atomicMin(first, k);
        }
    }
}

// The row and the column of each value.
template <typename I>
__global__ void coordinates(u64 count, u64 block_rows, u64 block, const I *offsets, const I *indices, I *rows,
                            I *cols) {
    FOR_EACH(k, count) {
        u64 entry = k / (block * block);
        rows[k] = row_holding(offsets, block_rows, entry) * block + k / block % block;
        cols[k] = indices[entry] * block + k % block;
    }
}

// The opposite of `coordinates`.
template <typename I>
__global__ void locate(u64 count, const I *rows, const I *cols, u64 block, const I *offsets, const I *indices,
                       i64 *positions) {
    FOR_EACH(k, count) {
        u64 row = rows[k], col = cols[k];
        i64 entry = position_of(offsets, indices, row / block, col / block);
        positions[k] = entry == ABSENT ? ABSENT : (entry * block + row % block) * block + col % block;
    }
}

template <typename I> __global__ void offsets_of(u64 count, u64 entries, const I *sorted_rows, I *offsets) {
    FOR_EACH(row, count) offsets[row] = lower_bound(sorted_rows, 0, entries, row);
}

template <typename I> __global__ void count_up(u64 count, I *out) { FOR_EACH(k, count) out[k] = k; }

template <typename From, typename To> __global__ void divide(u64 count, const From *from, u64 divisor, To *to) {
    FOR_EACH(k, count) to[k] = u64(from[k]) / divisor;
}

// One digit of each key, taken in `order`.
template <typename I>
__global__ void digits(u64 count, const I *keys, const i64 *order, u32 shift, u64 mask, i32 *out) {
    FOR_EACH(k, count) out[k] = u64(keys[order[k]]) >> shift & mask;
}

__global__ void reorder(u64 count, const i32 *by, const i64 *order, i64 *out) {
    FOR_EACH(k, count) out[k] = order[by[k]];
}

// Marks the entries that differ from the one before.
template <typename I> __global__ void mark_distinct(u64 count, const I *rows, const I *cols, u8 *marks) {
    FOR_EACH(k, count) marks[k] = k == 0 || rows[k] != rows[k - 1] || cols[k] != cols[k - 1];
}

template <typename I>
__global__ void mark_less(u64 count, const I *left, const I *right, bool or_equal, u8 *marks) {
    FOR_EACH(k, count) marks[k] = left[k] < right[k] || (or_equal && left[k] == right[k]);
}

__global__ void count_marks(u64 chunks, u64 chunk, u64 count, const u8 *marks, u64 *totals) {
    FOR_EACH(c, chunks) {
        u64 total = 0;
        for (u64 k = c * chunk; k < count && k < (c + 1) * chunk; k++) total += marks[k];
        totals[c] = total;
    }
}

__global__ void list_marks(u64 chunks, u64 chunk, u64 count, const u8 *marks, const u64 *starts, i64 *positions) {
    FOR_EACH(c, chunks) {
        u64 next = starts[c];
        for (u64 k = c * chunk; k < count && k < (c + 1) * chunk; k++) {
            if (marks[k]) positions[next++] = k;
        }
    }
}
