#pragma once

#include "graph/row_span.h"

enum {
    CHUNK_LENGTH = 32, /* the bits of a mask */
    PAIR_PREFETCH_DISTANCE = 8,
    MAX_COMPARED_LENGTH = 96
};

typedef struct {
    int64_t shorter_begin, longer_begin;
    uint32_t shorter_length, longer_length;
} pair_rows;

typedef struct {
    ew_csr csr;
    ew_array src, dst;
    pair_rows *rows;
    int64_t *chunk_offsets; /* each pair has at least one chunk of its shorter row */
    int64_t chunk_count;
    int chunks_per_warp;
    uint32_t *masks; /* the elements of each chunk that the longer row has too */
    int64_t *offsets;
    ew_array nodes;
} common_neighbor_args;

EW_INLINE void divide_into_chunks_plan(const common_neighbor_args *a, int64_t pair) {
    const int64_t later_pair = MIN(pair + 2 * PAIR_PREFETCH_DISTANCE, a->src.len - 1);
    ew_prefetch_on_cpu(a->csr.offsets, ew_read_id(a->src, later_pair), sizeof(int64_t));
    ew_prefetch_on_cpu(a->csr.offsets, ew_read_id(a->dst, later_pair), sizeof(int64_t));
    const ew_span ends[] = {ew_get_row_span(&a->csr, ew_read_id(a->src, pair)),
                            ew_get_row_span(&a->csr, ew_read_id(a->dst, pair))};
    const int64_t src_length = ew_get_span_length(ends[0]),
                  dst_length = ew_get_span_length(ends[1]);
    const int64_t swap = (ends[0].begin ^ ends[1].begin) & -(int64_t)(src_length > dst_length);
    const pair_rows rows = {ends[0].begin ^ swap, ends[1].begin ^ swap,
                            (uint32_t)MIN(src_length, dst_length),
                            (uint32_t)MAX(src_length, dst_length)};
    a->rows[pair] = rows;
}

EW_INLINE int64_t divide_into_chunks_count(const common_neighbor_args *a, int64_t pair) {
    return EW_CEIL_DIV((int64_t)MAX(a->rows[pair].shorter_length, 1), CHUNK_LENGTH);
}

EW_INLINE void divide_into_chunks_emit(const common_neighbor_args *a, int64_t pair, int64_t prefix,
                                       int64_t count) {
    ew_write_offset(a->chunk_offsets, pair, prefix, count);
}
EW_PLANNED_SCAN_KERNEL(divide_into_chunks, common_neighbor_args)

/* The operands of one chunk: `key_count` may be 0, and otherwise the row is not empty. */
typedef struct {
    const uint32_t *keys, *row;
    uint32_t key_count, row_length;
} chunk_operands;

EW_INLINE chunk_operands get_operands(const common_neighbor_args *a, int64_t pair, int64_t chunk) {
    const pair_rows rows = a->rows[pair];
    const int64_t first = (chunk - a->chunk_offsets[pair]) * CHUNK_LENGTH;
    const chunk_operands operands = {
        a->csr.columns + rows.shorter_begin + first, a->csr.columns + rows.longer_begin,
        (uint32_t)MIN(rows.shorter_length - first, CHUNK_LENGTH), rows.longer_length};
    return operands;
}

#ifdef __CUDACC__

/* Each lane has one chunk, and gets its mask. The keys of all chunks are distributed over the
 * lanes, so short chunks leave no lane idle. */
EW_INLINE uint32_t match_keys(chunk_operands own, int lane) {
    const int end = (int)ew_warp_inclusive_sum32(own.key_count), begin = end - (int)own.key_count;
    const int key_count = __shfl_sync(~0U, end, 31);
    uint32_t mask = 0;
    for (int base = 0; base < key_count; base += 32) {
        const int i = MIN(base + lane, key_count - 1);
        int owner = 0;
        for (int half = 16; half > 0; half /= 2)
            owner += __shfl_sync(~0U, end, owner + half - 1) <= i ? half : 0;
        const uint32_t *keys =
            (const uint32_t *)__shfl_sync(~0U, (uint64_t)(own.keys - begin), owner);
        const uint32_t *row = (const uint32_t *)__shfl_sync(~0U, (uint64_t)own.row, owner);
        const uint32_t key = __ldg(keys + i);
        for (uint32_t length = __shfl_sync(~0U, own.row_length, owner); length > 1;
             length -= length / 2)
            row += __ldg(row + length / 2) <= key ? length / 2 : 0;
        const uint32_t matches = ew_warp_ballot(__ldg(row) == key);
        if (begin < base + 32 && end > base)
            mask |= begin >= base ? matches >> (begin - base) : matches << (base - begin);
    }
    return mask & (uint32_t)((UINT64_C(1) << own.key_count) - 1);
}

/* Each lane locates one chunk and prefetches its rows, so those latencies overlap. */
EW_INLINE void match_chunks(const common_neighbor_args *a, int64_t item) {
    const int lane = (int)(item % EW_WARP_SIZE);
    const int64_t chunk = item / EW_WARP_SIZE * a->chunks_per_warp + lane;
    const bool has_chunk = lane < a->chunks_per_warp && chunk < a->chunk_count;
    chunk_operands own = {};
    if (has_chunk) {
        const int64_t pair_count = a->src.len, min_pair = chunk - (a->chunk_count - pair_count);
        const int64_t pair_end = ew_lower_bound_i64(a->chunk_offsets, MAX(min_pair, 0) + 1,
                                                    MIN(chunk + 1, pair_count), chunk + 1);
        own = get_operands(a, pair_end - 1, chunk);
    }
    for (uint32_t half = 0; half <= 2 && own.key_count; half++) {
        ew_prefetch_on_gpu(own.keys, half * (own.key_count - 1) / 2, own.key_count, 4);
        ew_prefetch_on_gpu(own.row, half * (uint64_t)(own.row_length - 1) / 2, own.row_length, 4);
    }
    const uint32_t mask = match_keys(own, lane);
    if (has_chunk) a->masks[chunk] = mask;
}
EW_KERNEL(match_chunks, common_neighbor_args)

#else

/* Compares all pairs, which has no unpredictable branch. It reads whole vectors of keys. */
EW_INLINE uint32_t compare_all_keys(const uint32_t *keys, int count, const uint32_t *row,
                                    uint32_t length) {
    enum { VECTOR_LENGTH = 8 };
    typedef uint32_t vector __attribute__((vector_size(4 * VECTOR_LENGTH)));
    const vector bits = {1, 2, 4, 8, 16, 32, 64, 128};
    vector masks = {0};
    for (int first = 0; first < count; first += 2 * VECTOR_LENGTH) {
        vector low, high, low_hits = {0}, high_hits = {0};
        memcpy(&low, keys + first, sizeof low);
        memcpy(&high, keys + first + VECTOR_LENGTH, sizeof high);
        for (uint32_t i = 0; i < length; i++) {
            low_hits |= (vector)(low == row[i]);
            high_hits |= (vector)(high == row[i]);
        }
        masks |= ((low_hits & bits) | (high_hits & bits) << VECTOR_LENGTH) << first;
    }
    uint32_t mask = 0;
    for (int k = 0; k < VECTOR_LENGTH; k++) mask |= masks[k];
    return mask & UINT32_MAX >> (CHUNK_LENGTH - count);
}

/* The binary searches of all keys advance together, so that their loads overlap. */
EW_INLINE uint32_t match_keys(const common_neighbor_args *a, const uint32_t *keys, int count,
                              const uint32_t *row, uint32_t length) {
    if (length > MAX_COMPARED_LENGTH && count == CHUNK_LENGTH) {
        uint32_t first = 0, last = 0;
        for (; length > 1; length -= length / 2) {
            first += row[first + length / 2] <= keys[0] ? length / 2 : 0;
            last += row[last + length / 2] <= keys[count - 1] ? length / 2 : 0;
        }
        row += first;
        length = last - first + 1;
    }
    if (length <= (uint32_t)MIN(8 * count + 8, 2 * MAX_COMPARED_LENGTH) &&
        keys - a->csr.columns + CHUNK_LENGTH <= a->csr.nonzero_count)
        return compare_all_keys(keys, count, row, length);
    uint32_t indexes[CHUNK_LENGTH] = {0}, mask = 0;
    for (; length > 1; length -= length / 2)
        for (int k = 0; k < count; k++)
            indexes[k] += length / 2 & -(uint32_t)(row[indexes[k] + length / 2] <= keys[k]);
    for (int k = 0; k < count; k++) mask |= (uint32_t)(row[indexes[k]] == keys[k]) << k;
    return mask;
}

EW_INLINE void match_chunks(const common_neighbor_args *a, int64_t pair, int64_t chunk) {
    const pair_rows later = a->rows[MIN(pair + PAIR_PREFETCH_DISTANCE, a->src.len - 1)];
    for (int64_t half = 0; half <= 2; half++) {
        ew_prefetch_on_cpu(a->csr.columns, later.shorter_begin + half * later.shorter_length / 2,
                           4);
        ew_prefetch_on_cpu(a->csr.columns, later.longer_begin + half * later.longer_length / 2, 4);
    }
    const chunk_operands o = get_operands(a, pair, chunk);
    a->masks[chunk] =
        o.key_count ? match_keys(a, o.keys, (int)o.key_count, o.row, o.row_length) : 0;
}
EW_SEGMENTED_KERNEL(match_chunks, common_neighbor_args)

#endif

EW_INLINE int64_t write_matches_count(const common_neighbor_args *a, int64_t pair, int64_t chunk) {
    return ew_popcount(a->masks[chunk]);
}

EW_INLINE void write_matches_emit(const common_neighbor_args *a, int64_t pair, int64_t chunk,
                                  int64_t prefix, int64_t count) {
    if (chunk + 1 == a->chunk_offsets[pair + 1]) ew_write_offset(a->offsets, pair, prefix, count);
    if (!count) return;
    const uint32_t *keys = get_operands(a, pair, chunk).keys;
    for (uint32_t mask = a->masks[chunk]; mask; mask &= mask - 1)
        ew_write_id(a->nodes, prefix++, keys[ew_bit_width(mask & -mask) - 1]);
}
EW_SEGMENTED_SCAN_KERNEL(write_matches, common_neighbor_args)
