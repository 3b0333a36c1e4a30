// Writes values of the shape [batches, rows, columns] as [batches, columns, rows].
//
// A block turns one square of SIDE × SIDE in shared memory, so that both its reads and its writes are consecutive.
#include "values.h"

KERNEL transpose(const Words words, bool, u64 batches, u64 rows, u64 columns) {
    const u64 across = (columns + SIDE - 1) / SIDE, down = (rows + SIDE - 1) / SIDE;
    const u64 band = block_index() / across, batch = band / down;
    if (batch >= batches) return;
    const u64 origin = batch * rows * columns, top = band % down * SIDE, left = block_index() % across * SIDE;

    // The extra column puts the elements of a column in different banks.
    __shared__ Value square[SIDE][SIDE + 1];
    constexpr u32 STEP = THREADS / SIDE;
    const u32 x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
#pragma unroll
    for (u32 first = 0; first < SIDE; first += STEP) {
        const u32 row = first + y;
        if (row < SIDE && top + row < rows && left + x < columns) {
            square[row][x] = read_value(words, origin + (top + row) * columns + left + x);
        }
    }
    __syncthreads();
#pragma unroll
    for (u32 first = 0; first < SIDE; first += STEP) {
        const u32 column = first + y;
        if (column < SIDE && left + column < columns && top + x < rows) {
            Outputs::write(words, origin + (left + column) * rows + top + x, square[x][column]);
        }
    }
}
