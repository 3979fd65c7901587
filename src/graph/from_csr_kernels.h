#pragma once

#include "graph/csr.h"
#include "graph/profile.h"
#include "parallel/tile.h"

typedef struct {
    ew_array offsets, columns;
    ew_array edge_ids; /* optional */
    int64_t id_bound;
    bool zero_copy; /* as in ew_graph_options */
} csr_input;

typedef struct {
    ew_error_index offset_error, column_error, edge_id_error;
    ew_graph_profile profile;
} csr_status;

typedef struct {
    ew_array input;
    int64_t *output;
    int64_t nonzero_count;
    csr_status *status;
} copy_offset_args;

EW_INLINE bool is_valid_offset(const copy_offset_args *a, int64_t row) {
    const int64_t offset = ew_read_id(a->input, row);
    return (row == 0 ? offset == 0 : offset >= ew_read_id(a->input, row - 1)) &&
           (row == a->input.len - 1 ? offset == a->nonzero_count : offset <= a->nonzero_count);
}

/* Copies the end offsets of a tile of rows, and returns the maximum degree. That exceeds the number
 * of nonzeros if an offset is out of range or decreases. */
EW_INLINE uint64_t copy_row_ends(const copy_offset_args *a, ew_tile tile, ew_type type) {
    const ew_array input = ew_with_type(a->input, type);
    uint64_t max_degree = 0, max_end = 0;
    EW_FOR_TILE (row, tile) {
        const uint64_t end = (uint64_t)ew_read_id(input, row + 1);
        a->output[row + 1] = (int64_t)end;
        max_degree = MAX(max_degree, end - (uint64_t)ew_read_id(input, row));
        max_end = MAX(max_end, end);
    }
    return max_end > (uint64_t)a->nonzero_count ? UINT64_MAX : max_degree;
}

/* Runs over the tiles of the offsets, of which there is one more than there are rows. */
EW_INLINE void copy_csr_offsets(const copy_offset_args *a, int64_t item) {
    const int64_t row_count = a->input.len - 1;
    const ew_tile tile = ew_get_tile(item, row_count);
    const uint64_t max_degree =
        EW_SPECIALIZE(a->input.type, EW_INT32, EW_INT64, copy_row_ends, a, tile);
    ew_reduce_tile_max(tile, &a->status->profile.max_degree, max_degree);
    if (max_degree > (uint64_t)a->nonzero_count)
        EW_FOR_TILE (row, tile)
            if (!is_valid_offset(a, row + 1)) ew_record_error(&a->status->offset_error, row + 1);
    if (item > 0) return;
    a->output[0] = 0;
    if (!is_valid_offset(a, row_count)) ew_record_error(&a->status->offset_error, row_count);
    if (!is_valid_offset(a, 0)) ew_record_error(&a->status->offset_error, 0);
}
EW_KERNEL(copy_csr_offsets, copy_offset_args)

typedef struct {
    const uint32_t *edge_ids;
    uint32_t *bitmap; /* one bit per id */
} used_id_args;

EW_INLINE void set_used_id_bit(const used_id_args *a, int64_t i) {
    const uint32_t id = a->edge_ids[i];
    ew_atomic_or32(&a->bitmap[id / 32], 1U << id % 32);
}
EW_KERNEL(set_used_id_bit, used_id_args)

EW_INLINE int64_t sum_used_ids_count(const used_id_args *a, int64_t word) {
    return ew_popcount(a->bitmap[word]);
}
EW_REDUCE_KERNEL(sum_used_ids, used_id_args)

typedef struct {
    ew_csr csr;
    ew_array attribute; /* absent to sort by (row, column) */
    int column_bits;
    uint32_t *rows;      /* per nonzero */
    ew_key_values order; /* the values are nonzero indexes */
} nonzero_order_args;

EW_INLINE void init_nonzero_order(const nonzero_order_args *a, int64_t row, int64_t i) {
    a->rows[i] = (uint32_t)row;
    a->order.values[i] = (uint32_t)i;
}
EW_SEGMENTED_KERNEL(init_nonzero_order, nonzero_order_args)

EW_INLINE void gather_nonzero_key(const nonzero_order_args *a, int64_t i) {
    const uint32_t nonzero = a->order.values[i];
    a->order.keys[i] = a->attribute.data
                           ? ew_get_attribute_key(a->attribute, nonzero)
                           : (uint64_t)a->rows[nonzero] << a->column_bits | a->csr.columns[nonzero];
}
EW_KERNEL(gather_nonzero_key, nonzero_order_args)

typedef struct {
    ew_csr csr;
    const uint32_t *order;
    ew_mutable_csr output;
} permute_nonzero_args;

EW_INLINE void permute_nonzero(const permute_nonzero_args *a, int64_t i) {
    ew_copy_nonzero(&a->output, i, &a->csr, a->order[i]);
}
EW_KERNEL(permute_nonzero, permute_nonzero_args)

typedef struct {
    ew_csr csr;
    uint32_t *merged_ids; /* gets the lower id of both directions; NULL if they must be equal */
    ew_error_index *error;
} reverse_args;

/* Returns -1 if the reverse is missing or differs. */
EW_INLINE int64_t find_reverse_nonzero(const reverse_args *a, int64_t row, int64_t i) {
    const ew_csr *csr = &a->csr;
    const uint32_t column = csr->columns[i];
    const int64_t reverse = ew_search_reverse_nonzero(csr, row, i);
    const bool is_match =
        reverse < csr->offsets[(int64_t)column + 1] && csr->columns[reverse] == row &&
        ew_get_attribute_key(csr->weights, i) == ew_get_attribute_key(csr->weights, reverse) &&
        ew_get_attribute_key(csr->times, i) == ew_get_attribute_key(csr->times, reverse) &&
        (a->merged_ids || csr->edge_ids[reverse] == csr->edge_ids[i]);
    return is_match ? reverse : -1;
}

/* Whether the edge is matched from `row`, whose end has the longer row. */
EW_INLINE bool searches_reverse(const ew_csr *csr, int64_t row, uint32_t column) {
    const int64_t excess = ew_get_degree(csr, row) - ew_get_degree(csr, column);
    return 2 * excess + (row >= column) > 0;
}

enum { REVERSE_PREFETCH_DISTANCE = 16 };

EW_INLINE void prefetch_reverse(const reverse_args *a, int64_t row, int64_t i) {
    const ew_csr *csr = &a->csr;
    if (EW_WARP_SIZE > 1 || i + 2 * REVERSE_PREFETCH_DISTANCE >= csr->nonzero_count) return;
    ew_prefetch_on_cpu(csr->offsets, csr->columns[i + 2 * REVERSE_PREFETCH_DISTANCE],
                       sizeof(int64_t));
    const int64_t later = i + REVERSE_PREFETCH_DISTANCE;
    const uint32_t column = csr->columns[later];
    if (later < csr->offsets[row + 1] && !searches_reverse(csr, row, column)) return;
    /* Interpolation estimates the position. */
    const double fraction = (double)row / (double)csr->rows;
    const int64_t position =
        csr->offsets[column] + (int64_t)(fraction * (double)ew_get_degree(csr, column));
    ew_prefetch_on_cpu(csr->columns, position, sizeof(uint32_t));
    ew_prefetch_on_cpu(a->merged_ids ? a->merged_ids : csr->edge_ids, position, sizeof(uint32_t));
    ew_prefetch_on_cpu(csr->weights.data, position, ew_get_width(csr->weights.type));
}

/* Counts the nonzeros that this one matches. No two match the same reverse, so the graph is
 * symmetric if the total is the number of nonzeros. */
EW_INLINE int64_t match_reverse_edges_count(const reverse_args *a, int64_t row, int64_t i) {
    const ew_csr *csr = &a->csr;
    prefetch_reverse(a, row, i);
    if (!searches_reverse(csr, row, csr->columns[i])) return 0;
    const int64_t reverse = find_reverse_nonzero(a, row, i);
    if (reverse < 0) return 0;
    if (a->merged_ids)
        a->merged_ids[i] = a->merged_ids[reverse] =
            (uint32_t)MIN(ew_get_edge_id(csr, i), ew_get_edge_id(csr, reverse));
    return 1 + (reverse != i);
}
EW_SEGMENTED_REDUCE_KERNEL(match_reverse_edges, reverse_args)

EW_INLINE void report_unmatched_edge(const reverse_args *a, int64_t row, int64_t i) {
    if (find_reverse_nonzero(a, row, i) < 0) ew_record_error(a->error, ew_get_edge_id(&a->csr, i));
}
EW_SEGMENTED_KERNEL(report_unmatched_edge, reverse_args)
