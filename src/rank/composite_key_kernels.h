#pragma once

#include "core/search.h"
#include "parallel/kernel.h"
#include "parallel/key_input.h"
#include "parallel/result_output.h"
#include "rank/ties.h"

/* The low bits of the group field. A sentinel precedes each group, and one follows the last. */
enum { SENTINEL_CLASS, MISSING_TOP_CLASS, VALUE_CLASS, MISSING_BOTTOM_CLASS, CLASS_BITS = 2 };

typedef struct {
    ew_key_input values; /* offsets */
    ew_key_input group_ids;
    bool has_groups;
    int64_t segment; /* replaces `group_ids` unless 0 */
    ew_missing_rule missing;
    int group_bits, value_bits, row_bits;
    int64_t key_count; /* the rows, followed by the sentinels */

    /* The doubled rank of each key by the bits that earlier rounds have consumed; 0 for none. */
    ew_array ranks;
} composite_column;

/* Returns false if the row has no group. */
EW_INLINE bool read_group(const composite_column *c, int64_t row, uint64_t *group) {
    if (!c->segment) return ew_read_item(&c->group_ids, row, group);
    *group = (uint32_t)row / (uint32_t)c->segment;
    return true;
}

/* A thread's loads depend on each other, so the GPU prefetches for its next wave of threads. */
enum { PREFETCH_ROWS = 1 << 18 };

EW_INLINE void prefetch_input(const ew_key_input *input, int64_t row) {
    if (row % 4 == 0)
        ew_prefetch_on_gpu(input->keys.data, row + PREFETCH_ROWS, input->keys.len,
                           input->keys.format.width);
}

EW_INLINE uint64_t shift_field(uint64_t field, int shift) {
#ifdef __CUDACC__
    return shift >= 64 || shift <= -64 ? 0 : shift >= 0 ? field << shift : field >> -shift;
#else
    const uint64_t mask = 0 - (uint64_t)(shift < 64 && shift > -64); /* branches prevent SIMD */
    return field << (MAX(shift, 0) & 63) >> (MAX(-shift, 0) & 63) & mask;
#endif
}

/* A round's key is the previous rank, followed by `count` bits of the composite key that end
 * `remaining` bits before its last. */
typedef struct {
    bool has_prefix;
    int count, remaining;
} key_window;

EW_INLINE uint64_t get_value_class(const composite_column *c, bool is_present) {
    return is_present                     ? VALUE_CLASS
           : c->missing == EW_MISSING_TOP ? MISSING_TOP_CLASS
                                          : MISSING_BOTTOM_CLASS;
}

/* The window's bits of the composite key, without the previous rank. */
EW_INLINE uint64_t extract_window(const composite_column *c, key_window window,
                                  uint64_t group_field, uint64_t value, uint64_t row) {
    const uint64_t key = shift_field(group_field, c->value_bits + c->row_bits - window.remaining) |
                         shift_field(value, c->row_bits - window.remaining) |
                         shift_field(row, -window.remaining);
    return key & ((UINT64_C(1) << window.count) - 1);
}

/* Returns false if key i is not ranked. */
EW_INLINE bool read_window(const composite_column *c, key_window window, int64_t i, uint64_t *key) {
    const int64_t row_count = c->values.keys.len;
    uint64_t group = (uint64_t)(i - row_count), kind = SENTINEL_CLASS, value = 0, row = 0;
    bool is_ranked = true;
    if (i < row_count) {
        const bool is_present = ew_read_item(&c->values, i, &value);
        group = 0;
        is_ranked = !c->has_groups || read_group(c, i, &group);
        is_ranked &= is_present || c->missing != EW_MISSING_KEEP;
        kind = get_value_class(c, is_present);
        value = is_present ? value : 0;
        row = c->row_bits ? (uint64_t)i - group * (uint64_t)c->segment : 0;
    }
    *key = extract_window(c, window, group << CLASS_BITS | kind, value, row);
    if (window.has_prefix) *key |= (uint64_t)ew_read_id(c->ranks, i) >> 1 << window.count;
    return is_ranked;
}

typedef struct {
    composite_column column;
    key_window window;
    uint64_t *keys;
} round_key_args;

/* The keys are bit patterns of positive float64s, so that NaN leaves a row unranked. */
EW_INLINE void write_round_key(const round_key_args *a, int64_t i) {
    uint64_t key;
    prefetch_input(&a->column.values, i);
    prefetch_input(&a->column.group_ids, i);
    a->keys[i] = read_window(&a->column, a->window, i, &key) ? key : UINT64_MAX;
}
EW_KERNEL(write_round_key, round_key_args)

typedef struct {
    composite_column column;
    key_window window;
    ew_key_values pairs; /* the (key, row) of the tied rows */
    int64_t count;
    ew_tie_rule ties;
} tied_rows_args;

EW_INLINE int64_t compact_tied_rows_count(const tied_rows_args *a, int64_t i) {
    return ew_read_id(a->column.ranks, i) & 1;
}

EW_INLINE void compact_tied_rows_emit(const tied_rows_args *a, int64_t i, int64_t prefix,
                                      int64_t is_tied) {
    if (!is_tied) return;
    read_window(&a->column, a->window, i, &a->pairs.keys[prefix]);
    a->pairs.values[prefix] = (uint32_t)i;
}
EW_SCAN_KERNEL(compact_tied_rows, tied_rows_args)

/* The first index up to `last` whose key is at least `key`, by an exponential search backwards. */
EW_INLINE int64_t find_run_start(const uint64_t *keys, int64_t last, uint64_t key) {
    int64_t stride = 1;
    for (; last >= stride && keys[last - stride] >= key; stride *= 2) last -= stride;
    return ew_lower_bound_u64(keys, MAX(last - stride + 1, 0), last, key);
}

EW_INLINE void rank_tied_row(const tied_rows_args *a, int64_t i) {
    const uint64_t *keys = a->pairs.keys, key = keys[i], previous_rank = key >> a->window.count;
    const int64_t offset =
        (int64_t)previous_rank - 1 - find_run_start(keys, i, previous_rank << a->window.count);
    const ew_tie_range range = {.position = offset + i,
                                .begin = offset + find_run_start(keys, i, key),
                                .end = offset + ew_gallop_u64(keys, i + 1, a->count, key + 1)};
    ew_write_id(a->column.ranks, a->pairs.values[i], ew_compute_doubled_rank(a->ties, range));
}
EW_KERNEL(rank_tied_row, tied_rows_args)

typedef struct {
    composite_column column;
    bool is_percent; /* within each group */
    ew_result_output output;
} composite_rank_args;

/* The rank of a group's sentinel is the group's offset. */
EW_INLINE void write_composite_rank(const composite_rank_args *a, int64_t i) {
    const composite_column *c = &a->column;
    ew_result_output output = a->output;
    uint64_t group = 0;
    const bool has_group = c->has_groups && read_group(c, i, &group);
    int64_t doubled_rank = ew_read_id(c->ranks, i);
    if (has_group && doubled_rank) {
        const int64_t sentinel = c->values.keys.len + (int64_t)group,
                      offset = ew_read_id(c->ranks, sentinel);
        doubled_rank -= offset;
        if (a->is_percent)
            output.rank_divisor = (ew_read_id(c->ranks, sentinel + 1) - offset) / 2 - 1;
    }
    ew_write_rank(&output, i, doubled_rank);
}
EW_KERNEL(write_composite_rank, composite_rank_args)
