#pragma once

#include "core/atomics.h"
#include "graph/csr.h"
#include "parallel/kernel.h"

/* The two simplifying modes drop self-loops, and differ in which duplicate edge gives the id. */
typedef enum { FILTER_BY_MASK, SIMPLIFY_BY_WEIGHT, SIMPLIFY_BY_TIME } filter_mode;

typedef struct {
    ew_csr csr;
    filter_mode mode;
    const uint8_t *drop_mask; /* for FILTER_BY_MASK */
    int64_t *prefix_counts;   /* the exclusive scan of the retained nonzeros, and their total */
    ew_mutable_csr output;
    int64_t max_run_length; /* of the duplicate edges that one thread reduces */
    uint32_t *has_long_run; /* NULL if there are no duplicates to reduce */
} compact_csr_args;

EW_INLINE int64_t compact_nonzeros_count(const compact_csr_args *a, int64_t row, int64_t i) {
    if (a->drop_mask) return !a->drop_mask[i];
    return !ew_is_self_loop(&a->csr, row, i) && !ew_is_duplicate_edge(&a->csr, row, i);
}

/* The nonzero in [begin, end) with the least `attribute`, and then edge id. */
EW_INLINE int64_t find_run_minimum(const ew_csr *csr, ew_array attribute, int64_t begin,
                                   int64_t end) {
    int64_t best = begin;
    uint64_t best_key = ew_get_attribute_key(attribute, begin);
    for (int64_t i = begin + 1; i < end; i++) {
        const uint64_t key = ew_get_attribute_key(attribute, i);
        const bool is_less =
            (key < best_key) |
            ((key == best_key) & (ew_get_edge_id(csr, i) < ew_get_edge_id(csr, best)));
        best = is_less ? i : best;
        best_key = MIN(key, best_key);
    }
    return best;
}

/* Overwrites output nonzero `index` with the minima of the run of duplicates from `begin`. */
EW_INLINE void reduce_short_run(const compact_csr_args *a, int64_t row, int64_t begin,
                                int64_t index) {
    const ew_csr *csr = &a->csr;
    const int64_t limit = MIN(csr->offsets[row + 1], begin + a->max_run_length + 1);
    int64_t end = begin + 1, id = ew_get_edge_id(csr, begin);
    for (; end < limit && csr->columns[end] == csr->columns[begin]; end++)
        id = MIN(id, ew_get_edge_id(csr, end));
    if (end == begin + 1) return;
    if (end - begin > a->max_run_length) {
        ew_atomic_max32(a->has_long_run, 1);
        return;
    }
    if (csr->times.data) {
        const int64_t earliest = find_run_minimum(csr, csr->times, begin, end);
        ew_copy_element(a->output.times, index, csr->times, earliest);
        if (a->mode == SIMPLIFY_BY_TIME) id = ew_get_edge_id(csr, earliest);
    }
    if (csr->weights.data && a->mode == SIMPLIFY_BY_WEIGHT) {
        const int64_t lightest = find_run_minimum(csr, csr->weights, begin, end);
        ew_copy_element(a->output.weights, index, csr->weights, lightest);
        id = ew_get_edge_id(csr, lightest);
    }
    a->output.edge_ids[index] = (uint32_t)id;
}

EW_INLINE void compact_nonzeros_emit(const compact_csr_args *a, int64_t row, int64_t i,
                                     int64_t prefix, int64_t is_retained) {
    ew_write_offset(a->prefix_counts, i, prefix, is_retained);
    if (!is_retained) return;
    ew_copy_nonzero(&a->output, prefix, &a->csr, i);
    if (a->has_long_run) reduce_short_run(a, row, i, prefix);
}
EW_SEGMENTED_SCAN_KERNEL(compact_nonzeros, compact_csr_args)

EW_INLINE void compact_row_offset(const compact_csr_args *a, int64_t row) {
    a->output.offsets[row] = a->csr.nonzero_count ? a->prefix_counts[a->csr.offsets[row]] : 0;
}
EW_KERNEL(compact_row_offset, compact_csr_args)

typedef struct {
    ew_csr csr;
    const int64_t *prefix_counts;
    ew_array attribute; /* optional, per nonzero */

    /* Per run of duplicate edges. */
    ew_array minima;
    uint64_t *min_keys;
    uint32_t *min_ids;
} duplicate_run_args;

/* A run's index is that of the nonzero that it is compacted to. */
EW_INLINE int64_t get_run_index(const duplicate_run_args *a, int64_t i) {
    return a->prefix_counts[i + 1] - 1;
}

EW_INLINE void reduce_run_key(const duplicate_run_args *a, int64_t row, int64_t i) {
    if (!ew_is_self_loop(&a->csr, row, i))
        ew_atomic_min64(&a->min_keys[get_run_index(a, i)], ew_get_attribute_key(a->attribute, i));
}
EW_SEGMENTED_KERNEL(reduce_run_key, duplicate_run_args)

EW_INLINE void reduce_run_id(const duplicate_run_args *a, int64_t row, int64_t i) {
    if (!ew_is_self_loop(&a->csr, row, i) &&
        (!a->attribute.data ||
         ew_get_attribute_key(a->attribute, i) == a->min_keys[get_run_index(a, i)]))
        ew_atomic_min32(&a->min_ids[get_run_index(a, i)], (uint32_t)ew_get_edge_id(&a->csr, i));
}
EW_SEGMENTED_KERNEL(reduce_run_id, duplicate_run_args)

EW_INLINE void copy_run_minimum(const duplicate_run_args *a, int64_t row, int64_t i) {
    const int64_t run = get_run_index(a, i);
    if (!ew_is_self_loop(&a->csr, row, i) && ew_get_edge_id(&a->csr, i) == a->min_ids[run])
        ew_copy_element(a->minima, run, a->attribute, i);
}
EW_SEGMENTED_KERNEL(copy_run_minimum, duplicate_run_args)
