#pragma once

#include "core/atomics.h"
#include "core/search.h"
#include "features/columns.h"
#include "parallel/kernel.h"

/* The chunk size determines the order of summation, so changing it changes results. */
enum { CHUNK_SIZE = 256, NEIGHBOR_PREFETCH_DISTANCE = 8 };
enum { NEIGHBORS_IN_FLIGHT = EW_WARP_SIZE == 1 ? 1 : 4 };

/* What a neighbor's row of `input` contributes to a row of the output. */
typedef enum {
    SUM_TERM,
    MAX_TERM,
    TIE_TERM,         /* 1 where it equals the row of `reference` */
    MAX_GRADIENT_TERM /* where the neighbor's row of `maxima` equals the row of `reference` */
} term_kind;

typedef struct {
    term_kind term;
    ew_array offsets, neighbors;
    ew_feature_matrix input, output;
    int64_t input_rows, width;
    int64_t group_count; /* of columns in a row, one for each thread */
    bool is_mean;
    ew_feature_matrix reference, maxima;
    ew_feature_matrix numerators; /* for TIE_TERM: the output is these divided by the sums */
    ew_feature_matrix partials;   /* two rows for each CHUNK_SIZE positions; see get_partial_row */
} reduction_args;

typedef struct {
    int64_t row, column;
    int count;
} column_group;

EW_INLINE column_group get_column_group(const reduction_args *a, int64_t item) {
    const int64_t row =
        item <= UINT32_MAX ? (uint32_t)item / (uint32_t)a->group_count : item / a->group_count;
    const int64_t column = (item - row * a->group_count) * EW_THREAD_COLUMNS;
    const column_group group = {row, column, (int)MIN(a->width - column, EW_THREAD_COLUMNS)};
    return group;
}

EW_INLINE bool read_row_bounds(ew_array offsets, int64_t length, int64_t row, int64_t *begin,
                               int64_t *end) {
    *begin = ew_read_id(offsets, row);
    *end = ew_read_id(offsets, row + 1);
    return *begin >= 0 && *begin <= *end && *end <= length;
}

/* The last row that begins at or before `position`, or 0. It is in range for any offsets. */
EW_INLINE int64_t find_offset_row(ew_array offsets, int64_t position) {
    int64_t row = 0;
    for (int64_t size = offsets.len - 1; size > 1; size -= size >> 1)
        row += ew_read_id(offsets, row + (size >> 1)) <= position ? size >> 1 : 0;
    return row;
}

EW_INLINE float combine_terms(bool is_max, float total, float term) {
    if (!is_max) return total + term;
    return term > total || term != term ? term : total;
}

EW_INLINE void load_term(const reduction_args *a, term_kind term, ew_type type, column_group g,
                         int64_t id, const float *reference, float *values) {
    const int64_t index = id * a->width + g.column;
    if (ew_is_in_range(id, a->input_rows)) {
        ew_load_columns(a->input, type, index, g.count, values);
    } else {
        const float value = id == -1 ? 0 : ew_float_from_bits(EW_FLOAT_NAN_BITS);
        EW_FOR_COLUMNS(k, g.count) values[k] = value;
    }
    if (term == TIE_TERM) {
        EW_FOR_COLUMNS(k, g.count) values[k] = values[k] == reference[k] ? 1.0F : 0;
    } else if (term == MAX_GRADIENT_TERM) {
        float maxima[EW_THREAD_COLUMNS];
        ew_load_columns(a->maxima, a->maxima.type, index, g.count, maxima);
        EW_FOR_COLUMNS(k, g.count) values[k] = maxima[k] == reference[k] ? values[k] : 0;
    }
}

EW_INLINE void prefetch_neighbor(const reduction_args *a, ew_type type, column_group g, int64_t i) {
    if (EW_WARP_SIZE > 1 || i >= a->neighbors.len) return;
    const uint64_t index =
        (uint64_t)ew_read_id(a->neighbors, i) * (uint64_t)a->width + (uint64_t)g.column;
    for (int k = 0; k < g.count; k += 64 / ew_get_width(type))
        ew_prefetch_on_cpu(a->input.data, (int64_t)(index + (uint64_t)k), ew_get_width(type));
}

/* Issues all loads of the `size` positions from `begin` before it uses one. `size` is a constant.
 */
EW_INLINE void reduce_window(const reduction_args *a, term_kind term, ew_type type, column_group g,
                             int64_t begin, int64_t end, int size, const float *reference,
                             float *totals) {
    int64_t ids[NEIGHBORS_IN_FLIGHT];
    float values[NEIGHBORS_IN_FLIGHT][EW_THREAD_COLUMNS];
    prefetch_neighbor(a, type, g, begin + NEIGHBOR_PREFETCH_DISTANCE);
    EW_UNROLL for (int j = 0; j < size; j++) ids[j] =
        ew_read_id(a->neighbors, MIN(begin + j, end - 1));
    EW_UNROLL for (int j = 0; j < size; j++)
        load_term(a, term, type, g, ids[j], reference, values[j]);
    EW_UNROLL for (int j = 0; j < size; j++) {
        if (begin + j >= end) break;
        EW_FOR_COLUMNS(k, g.count)
        totals[k] = combine_terms(term == MAX_TERM, totals[k], values[j][k]);
    }
}

/* Combines the terms of the positions [begin, end) into `totals`, in order. */
EW_INLINE void reduce_terms(const reduction_args *a, term_kind term, ew_type type, column_group g,
                            int64_t begin, int64_t end, float *totals) {
    float reference[EW_THREAD_COLUMNS];
    if (term == TIE_TERM || term == MAX_GRADIENT_TERM)
        ew_load_columns(a->reference, a->reference.type, g.row * a->width + g.column, g.count,
                        reference);
    /* Most rows of a transposed batch have one element. */
    if (NEIGHBORS_IN_FLIGHT > 1 && end - begin == 1) {
        reduce_window(a, term, type, g, begin, end, 1, reference, totals);
        return;
    }
    for (int64_t i = begin; i < end; i += NEIGHBORS_IN_FLIGHT)
        reduce_window(a, term, type, g, i, end, NEIGHBORS_IN_FLIGHT, reference, totals);
}

EW_INLINE void reduce_typed_terms(const reduction_args *a, term_kind term, column_group g,
                                  int64_t begin, int64_t end, float *totals) {
    if (a->input.type == EW_FLOAT32) reduce_terms(a, term, EW_FLOAT32, g, begin, end, totals);
    else if (a->input.type == EW_BFLOAT16)
        reduce_terms(a, term, EW_BFLOAT16, g, begin, end, totals);
    else reduce_terms(a, term, EW_FLOAT16, g, begin, end, totals);
}

EW_INLINE void init_totals(term_kind term, bool is_empty, int count, float *totals) {
    const float identity = term == MAX_TERM && !is_empty ? ew_float_from_bits(0xFF800000U) : 0;
    EW_FOR_COLUMNS(k, count) totals[k] = identity;
}

/* Chunks are counted from the start of a row that is longer than one. Each window of CHUNK_SIZE
 * positions has at most two chunk starts: one of a row that began earlier, and one of a new row. */
EW_INLINE int64_t get_partial_row(int64_t chunk_begin, bool is_first_chunk) {
    return chunk_begin / CHUNK_SIZE * 2 + is_first_chunk;
}

EW_INLINE void reduce_long_row_chunk(const reduction_args *a, int64_t item) {
    column_group g = get_column_group(a, item);
    const int64_t partial_row = g.row, window = partial_row / 2 * CHUNK_SIZE;
    const bool is_first_chunk = partial_row % 2;
    g.row = find_offset_row(a->offsets, is_first_chunk ? window + CHUNK_SIZE - 1 : window);
    int64_t begin, end;
    if (!read_row_bounds(a->offsets, a->neighbors.len, g.row, &begin, &end) ||
        end - begin <= CHUNK_SIZE || is_first_chunk != (begin >= window))
        return;
    if (!is_first_chunk) begin += EW_CEIL_DIV(window - begin, CHUNK_SIZE) * CHUNK_SIZE;
    float totals[EW_THREAD_COLUMNS];
    init_totals(a->term, false, g.count, totals);
    reduce_typed_terms(a, a->term, g, begin, MIN(begin + CHUNK_SIZE, end), totals);
    ew_store_columns(a->partials, partial_row * a->width + g.column, g.count, totals);
}
EW_KERNEL(reduce_long_row_chunk, reduction_args)

EW_INLINE void reduce_row(const reduction_args *a, term_kind term, int64_t item) {
    const column_group g = get_column_group(a, item);
    const int64_t index = g.row * a->width + g.column;
    int64_t begin, end;
    const bool is_valid = read_row_bounds(a->offsets, a->neighbors.len, g.row, &begin, &end);
    float totals[EW_THREAD_COLUMNS], values[EW_THREAD_COLUMNS];
    init_totals(term, begin == end, g.count, totals);
    if (!is_valid) {
        EW_FOR_COLUMNS(k, g.count) totals[k] = ew_float_from_bits(EW_FLOAT_NAN_BITS);
    } else if (end - begin <= CHUNK_SIZE) {
        reduce_typed_terms(a, term, g, begin, end, totals);
    } else {
        for (int64_t chunk = begin; chunk < end; chunk += CHUNK_SIZE) {
            const int64_t partial_row = get_partial_row(chunk, chunk == begin);
            ew_load_columns(a->partials, EW_FLOAT32, partial_row * a->width + g.column, g.count,
                            values);
            EW_FOR_COLUMNS(k, g.count)
            totals[k] = combine_terms(term == MAX_TERM, totals[k], values[k]);
        }
    }
    if (term == SUM_TERM && a->is_mean && is_valid && end > begin) {
        const float degree = (float)(end - begin);
        EW_FOR_COLUMNS(k, g.count) totals[k] /= degree;
    } else if (term == TIE_TERM) {
        ew_load_columns(a->numerators, a->numerators.type, index, g.count, values);
        EW_FOR_COLUMNS(k, g.count) totals[k] = values[k] / totals[k];
    }
    ew_store_columns(a->output, index, g.count, totals);
}

#define DEFINE_ROW_REDUCTION(name, term) \
    EW_INLINE void name(const reduction_args *a, int64_t item) { reduce_row(a, term, item); } \
    EW_KERNEL(name, reduction_args)

DEFINE_ROW_REDUCTION(sum_neighbor_rows, SUM_TERM)
DEFINE_ROW_REDUCTION(maximize_neighbor_rows, MAX_TERM)
DEFINE_ROW_REDUCTION(divide_by_tie_counts, TIE_TERM)
DEFINE_ROW_REDUCTION(sum_max_gradients, MAX_GRADIENT_TERM)

/* Scales each row of `input` by the reciprocal of its length in `offsets`. */
EW_INLINE void scale_by_degree(const reduction_args *a, int64_t item) {
    const column_group g = get_column_group(a, item);
    const int64_t index = g.row * a->width + g.column;
    const float scale =
        1.0F / (float)(ew_read_id(a->offsets, g.row + 1) - ew_read_id(a->offsets, g.row));
    float values[EW_THREAD_COLUMNS];
    ew_load_columns(a->input, a->input.type, index, g.count, values);
    EW_FOR_COLUMNS(k, g.count) values[k] *= scale;
    ew_store_columns(a->output, index, g.count, values);
}
EW_KERNEL(scale_by_degree, reduction_args)

typedef struct {
    ew_error_index offset, neighbor;
} aggregation_errors;

typedef struct {
    ew_array offsets, neighbors;
    int64_t feature_rows;
    aggregation_errors *errors;
    ew_key_values pairs; /* (neighbor, row) of each position */
    int64_t *transposed_offsets;
} structure_args;

EW_INLINE bool is_used_position(const structure_args *a, int64_t i) {
    return i >= ew_read_id(a->offsets, 0) && i < ew_read_id(a->offsets, a->offsets.len - 1);
}

EW_INLINE void check_aggregation_item(const structure_args *a, int64_t i) {
    if (i < a->offsets.len) {
        const int64_t offset = ew_read_id(a->offsets, i);
        if (offset < (i ? ew_read_id(a->offsets, i - 1) : 0) || offset > a->neighbors.len)
            ew_record_error(&a->errors->offset, i);
    }
    if (i >= a->neighbors.len || !is_used_position(a, i)) return;
    const int64_t id = ew_read_id(a->neighbors, i);
    if (!ew_is_in_range(id, a->feature_rows) && id != -1) ew_record_error(&a->errors->neighbor, i);
}
EW_KERNEL(check_aggregation_item, structure_args)

/* A position that contributes no gradient gets the key after the last row. */
EW_INLINE void write_transposed_pair(const structure_args *a, int64_t i) {
    const int64_t id = ew_read_id(a->neighbors, i);
    const bool is_used = ew_is_in_range(id, a->feature_rows) && is_used_position(a, i);
    a->pairs.keys[i] = (uint64_t)(is_used ? id : a->feature_rows);
    a->pairs.values[i] = (uint32_t)find_offset_row(a->offsets, i);
}
EW_KERNEL(write_transposed_pair, structure_args)

EW_INLINE void write_transposed_offset(const structure_args *a, int64_t row) {
    a->transposed_offsets[row] =
        ew_lower_bound_u64(a->pairs.keys, 0, a->neighbors.len, (uint64_t)row);
}
EW_KERNEL(write_transposed_offset, structure_args)
