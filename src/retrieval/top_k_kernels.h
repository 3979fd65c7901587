#pragma once

#include "retrieval/candidates.h"

typedef struct {
    ew_score_rows scores;
    ew_warp_work work;
    void *maxima; /* a matrix of keys, with a column per tile */
} tile_maxima_args;

/* A candidate list for each row of a block. */
typedef struct {
    void *keys;
    uint32_t *columns, *sizes;
    uint64_t *bounds; /* no key of the list is lower; 0 unless it has k keys */
    uint32_t capacity;
} candidate_lists;

typedef struct {
    ew_array items, values;
    int64_t k;
} top_k_output;

typedef struct {
    ew_score_rows scores;
    ew_warp_work work;
    candidate_lists tiles; /* optional: the only tiles to read */
    candidate_lists lists;
    uint32_t k;
    uint32_t limit, final_limit; /* the candidates that a full and a finished list may keep */
    size_t local_bytes;          /* per warp */
    top_k_output output;
} selection_args;

#define SCORE_BITS 16
#include "retrieval/top_k_template.h"
#undef SCORE_BITS
#define SCORE_BITS 32
#include "retrieval/top_k_template.h" // NOLINT(readability-duplicate-include)
#undef SCORE_BITS
#define SCORE_BITS 64
#include "retrieval/top_k_template.h" // NOLINT(readability-duplicate-include)
#undef SCORE_BITS

/* Orders `length` candidates of each row by a radix sort of the whole block. */
typedef struct {
    ew_score_rows scores;
    candidate_lists lists; /* optional; by default all columns are candidates */
    uint32_t length;
    ew_key_values order; /* the values are row * length + the index in the row */
    top_k_output output;
} candidate_sort_args;

/* Returns -1 if the candidate is absent. */
EW_INLINE int64_t get_candidate_column(const candidate_sort_args *a, int64_t row, uint32_t index) {
    if (a->lists.columns)
        return index < a->lists.sizes[row]
                   ? (int64_t)a->lists.columns[row * a->lists.capacity + index]
                   : -1;
    const ew_exclusion_cursor cursor = get_exclusions(&a->scores, row);
    const int64_t found = ew_lower_bound_u32(cursor.columns, cursor.index, cursor.end, index);
    return found < cursor.end && cursor.columns[found] == index ? -1 : (int64_t)index;
}

/* The sort key has the row above the inverted score, if both fit. */
EW_INLINE void encode_candidate(const candidate_sort_args *a, int64_t i) {
    const ew_key_view scores = ew_view_array_as_keys(a->scores.elements);
    const int64_t row = (uint32_t)i / a->length;
    const uint32_t index = (uint32_t)i % a->length;
    const int64_t column = get_candidate_column(a, row, index);
    uint64_t key;
    if (!ew_read_key(&scores, row * a->scores.columns + (column < 0 ? index : column), &key))
        ew_record_error(&a->scores.errors->nan_row, a->scores.first_row + row);
    const int width = scores.format.width;
    a->order.keys[i] = (width < 8 ? (uint64_t)row << 8 * width : 0) |
                       (ew_get_key_mask(&scores.format) - (column < 0 ? 0 : key));
    a->order.values[i] = (uint32_t)i;
}
EW_KERNEL(encode_candidate, candidate_sort_args)

EW_INLINE void encode_candidate_row(const candidate_sort_args *a, int64_t i) {
    a->order.keys[i] = a->order.values[i] / a->length;
}
EW_KERNEL(encode_candidate_row, candidate_sort_args)

EW_INLINE void write_sorted_candidate(const candidate_sort_args *a, int64_t i) {
    const int64_t row = i / a->output.k, rank = i - row * a->output.k;
    const int64_t column =
        rank < a->length
            ? get_candidate_column(a, row, a->order.values[row * a->length + rank] % a->length)
            : -1;
    const int width = ew_get_width(a->scores.elements.type);
    const int64_t index = a->scores.first_row * a->output.k + i;
    ew_write_id(a->output.items, index, column);
    ew_write_bits(a->output.values.data, width, index,
                  column < 0 ? a->scores.format.lowest
                             : ew_read_bits(a->scores.elements.data, width,
                                            row * a->scores.columns + column));
}
EW_KERNEL(write_sorted_candidate, candidate_sort_args)
