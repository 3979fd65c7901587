/* Batched column access for worker kernels. The type is dispatched once per batch. On the CPU the
 * remaining loops run over L1-resident arrays and vectorize. On the GPU a batch is in registers,
 * and a warp's batches interleave, so that its loads coalesce and overlap. */
#pragma once

#include "parallel/key_input.h"
#include "parallel/result_output.h"
#include "parallel/worker.h"

enum {
    EW_BATCH_SIZE = EW_WARP_SIZE == 1 ? 512 : 8,
    EW_BATCH_ROWS = EW_BATCH_SIZE * EW_WARP_SIZE, /* of a warp */
    EW_SHORT_BATCH_SIZE = EW_WARP_SIZE == 1 ? 64 : EW_BATCH_SIZE,
    EW_BATCH_THREADS = 256
};

/* A worker kernel with few enough registers for 1,024 resident threads to saturate memory. */
#define EW_BATCH_KERNEL(name, args) EW_DEFINE_WORKER(name, args, EW_BATCH_THREADS, 4)

/* On the CPU, a vector that spans two cache lines takes two accesses. */
#define EW_BATCH_ALIGNED __attribute__((aligned(EW_WARP_SIZE == 1 ? 64 : 8)))

typedef struct {
    int size;
    uint64_t items[EW_BATCH_SIZE] EW_BATCH_ALIGNED;
    uint8_t is_present[EW_BATCH_SIZE];
} ew_item_batch;

typedef struct {
    int64_t begin, end;
} ew_row_range;

/* Divides the rows equally among the workers, at multiples of the batch size. */
EW_INLINE ew_row_range ew_get_worker_rows(ew_worker worker, int64_t row_count) {
    const int64_t size = EW_CEIL_DIV(row_count, worker.count * EW_BATCH_ROWS) * EW_BATCH_ROWS;
    const ew_row_range rows = {MIN(worker.index * size, row_count),
                               MIN((worker.index + 1) * size, row_count)};
    return rows;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the first arguments are declared here
/* Distributes the batches of `rows` over the warps of a worker. */
#define EW_FOR_BATCHES(first, worker, rows) \
    EW_FOR_SIZED_BATCHES (first, worker, rows, EW_BATCH_SIZE)

/* The same with `size` items for each thread. With EW_SHORT_BATCH_SIZE, a CPU can prefetch a batch
 * of wide rows while it processes the previous one. */
#define EW_FOR_SIZED_BATCHES(first, worker, rows, size) \
    for (int64_t first = \
             (rows).begin + (int64_t)((worker).thread / EW_WARP_SIZE) * (size) * EW_WARP_SIZE; \
         first < (rows).end && !ew_poll_on_cpu(worker, first - (rows).begin); \
         first += (int64_t)(worker).thread_count * (size))

/* Distributes `rows` over the threads of a worker, for a loop that needs no batch. */
#define EW_FOR_ROWS(i, worker, rows) \
    for (int64_t i = (rows).begin + (worker).thread; i < (rows).end; i += (worker).thread_count)

/* On the GPU, this includes the items past the batch's size, which are not present. */
#define EW_FOR_BATCH(k, size) \
    EW_UNROLL for (int k = 0, k##_end = EW_WARP_SIZE == 1 ? (size) : EW_BATCH_SIZE; k < k##_end; \
                   k++)
// NOLINTEND(bugprone-macro-parentheses)

#ifdef __CUDACC__

#include "parallel/items.cuh"

/* Visits the set flags of a batch. All EW_BATCH_SIZE of them are 0 or 1, and 0 from `size` on. */
#define EW_FOR_FLAGGED(k, flags, size) \
    EW_FOR_BATCH (k, size) \
        if ((flags)[k])

/* The row of item k of this thread's batch. */
EW_INLINE int64_t ew_get_batch_row(int64_t begin, int k) {
    return begin + ew_get_lane() + k * EW_WARP_SIZE;
}

EW_INLINE int ew_get_batch_size(int64_t begin, int64_t end) {
    return ((int)MIN(end - begin, EW_BATCH_ROWS) + EW_WARP_SIZE - 1 - ew_get_lane()) / EW_WARP_SIZE;
}

EW_INLINE ew_thread_rows ew_get_batch_rows(int64_t begin, int size) {
    return {.first = ew_get_batch_row(begin, 0),
            .stride = EW_WARP_SIZE,
            .depth = EW_BATCH_SIZE,
            .count = size,
            .is_streamed = true};
}

EW_INLINE void ew_read_batch(const ew_key_input *input, int64_t begin, int64_t end,
                             ew_item_batch *batch) {
    batch->size = ew_get_batch_size(begin, end);
    const uint32_t present_mask = ew_load_items(
        input, ew_get_item_width(input), ew_get_batch_rows(begin, batch->size), batch->items);
    EW_FOR_BATCH (k, batch->size) batch->is_present[k] = present_mask >> k & 1;
}

EW_INLINE void ew_write_batch(const ew_result_output *output, int64_t begin,
                              const uint32_t *results, int size) {
    ew_store_results(output, ew_get_batch_rows(begin, size), results);
}

#else

EW_INLINE int64_t ew_get_batch_row(int64_t begin, int k) { return begin + k; }
EW_INLINE int ew_get_batch_size(int64_t begin, int64_t end) {
    return (int)MIN(end - begin, EW_BATCH_ROWS);
}

/* Reads the rows [begin, end), or the first EW_BATCH_ROWS of them. */
void ew_read_batch(const ew_key_input *input, int64_t begin, int64_t end, ew_item_batch *batch);

void ew_write_batch(const ew_result_output *output, int64_t begin, const uint32_t *results,
                    int size);

/* For an EW_BATCH_KERNEL that streams over `row_count` rows without local memory. */
ew_grid ew_make_batch_grid(const ew_context *ctx, int64_t row_count);

/* Packs 64 flags, each 0 or 1. A product moves 8 of them into its high byte. */
EW_INLINE uint64_t ew_pack_flags(const uint8_t *flags) {
    uint64_t bits = 0;
    for (int k = 0; k < 64; k += 8) {
        uint64_t bytes;
        memcpy(&bytes, flags + k, 8);
        bits |= (bytes * UINT64_C(0x0102040810204080) >> 56) << k;
    }
    return bits;
}

/* Visits the set flags of a batch, without a branch for each. */
// NOLINTBEGIN(bugprone-macro-parentheses): `k` is declared here
#define EW_FOR_FLAGGED(k, flags, size) \
    for (int k##_base = 0, k = 0; k##_base < (size); k##_base += 64) \
        for (uint64_t k##_bits = ew_pack_flags((flags) + k##_base); \
             k##_bits && (k = k##_base + __builtin_ctzll(k##_bits), true); \
             k##_bits &= k##_bits - 1)
// NOLINTEND(bugprone-macro-parentheses)

/* Writes the indices of the set flags and returns their number. `flags` has EW_BATCH_SIZE elements,
 * each 0 or 1, and is 0 from `size` on. */
EW_INLINE int ew_compact_flags(const uint8_t *flags, int size, uint16_t *indices) {
    int count = 0;
    EW_FOR_FLAGGED (k, flags, size) indices[count++] = (uint16_t)k;
    return count;
}

#endif

/* The row of item k or, if that is past the batch's size, another row that exists. */
EW_INLINE int64_t ew_get_readable_row(int64_t begin, int k, int size) {
    return k < size ? ew_get_batch_row(begin, k) : begin;
}
