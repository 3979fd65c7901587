#pragma once

#include "core/atomics.h"
#include "parallel/kernel.h"
#include "pipeline/link_exclusions.h"

typedef struct {
    ew_csr csr;
    ew_sampling_csr rows;
} sampler_rows;

EW_INLINE uint32_t get_position_column(const sampler_rows *g, int64_t position) {
    return g->csr.columns[ew_get_nonzero(&g->rows, position)];
}

typedef struct {
    sampler_rows graph;
    uint32_t *max_length;
} run_length_args;

EW_INLINE bool continues_run(const sampler_rows *g, int64_t position) {
    return get_position_column(g, position - 1) == get_position_column(g, position) &&
           (!g->rows.times || g->rows.times[position - 1] == g->rows.times[position]);
}

EW_INLINE void measure_duplicate_run(const run_length_args *a, int64_t row, int64_t i) {
    const int64_t *offsets = a->graph.rows.offsets;
    if (i > offsets[row] && continues_run(&a->graph, i)) return;
    int64_t end = i + 1;
    while (end < offsets[row + 1] && continues_run(&a->graph, end)) end++;
    ew_atomic_max32(a->max_length, (uint32_t)(end - i));
}
EW_SEGMENTED_KERNEL(measure_duplicate_run, run_length_args)

typedef struct {
    sampler_rows graph;
    ew_link_list links;
    ew_key_values runs; /* (first position, length), for each direction of each link or root */
    uint32_t *positions, *roots;
} link_run_args;

EW_INLINE int64_t search_column(const sampler_rows *g, int64_t begin, int64_t end, int64_t column) {
    while (begin < end) {
        const int64_t middle = (begin + end) / 2;
        if (get_position_column(g, middle) < column) begin = middle + 1;
        else end = middle;
    }
    return begin;
}

/* The link whose edges a root excludes, or -1. An index below the link count is its own link. */
EW_INLINE int64_t get_root_link(const link_run_args *a, int64_t root) {
    if (root < a->links.source_count) return root < a->links.link_count ? root : -1;
    const int64_t target = root - a->links.source_count;
    return target < a->links.link_count || a->links.keeps_sources ? target % a->links.link_count
                                                                  : -1;
}

/* The time that the edges of a link have. Returns false if there is none. */
EW_INLINE bool encode_link_time(const link_run_args *a, int64_t link, int64_t row, uint32_t column,
                                uint64_t *time) {
    const ew_csr *csr = &a->graph.csr;
    if (a->links.has_target_times)
        return ew_has_edge(csr, row, column) &&
               ew_encode_nonzero_time(csr, ew_search_row(csr, row, column), time);
    const bool has_edge_times = csr->times.type;
    return ew_encode_time(has_edge_times ? a->links.times : csr->node_times,
                          has_edge_times ? link : column, a->graph.rows.has_float_times, time);
}

/* Of two directions, the lower row comes first, so that a root's positions are ascending. */
EW_INLINE void find_link_run(const link_run_args *a, int64_t i) {
    const sampler_rows *g = &a->graph;
    const bool has_two_directions = a->links.direction_count == 2;
    const int64_t link = get_root_link(a, i >> has_two_directions);
    a->runs.keys[i] = (uint64_t)g->rows.position_count;
    a->runs.values[i] = 0;
    if (link < 0) return;
    int64_t row = a->links.row_nodes[link], column = a->links.column_nodes[link];
    if (has_two_directions && (row < column) == (i & 1)) EW_SWAP(int64_t, row, column);
    if (has_two_directions && i & 1 && row == column) return;
    row = (int64_t)((uint64_t)row - (uint64_t)a->links.first_row);
    if (!ew_is_in_range(row, g->csr.rows) || !ew_is_in_range(column, g->csr.column_count)) return;
    int64_t begin = g->rows.offsets[row], end = g->rows.offsets[row + 1];
    if (g->rows.times) {
        uint64_t time;
        if (!encode_link_time(a, link, row, (uint32_t)column, &time)) return;
        begin = ew_lower_bound_u64(g->rows.times, begin, end, time);
        if (time < UINT64_MAX) end = ew_gallop_u64(g->rows.times, begin, end, time + 1);
    }
    begin = search_column(g, begin, end, column);
    if (begin == end || get_position_column(g, begin) != column) return;
    const bool has_duplicates = begin + 1 < end && get_position_column(g, begin + 1) == column;
    a->runs.keys[i] = (uint64_t)begin;
    a->runs.values[i] =
        has_duplicates ? (uint32_t)(search_column(g, begin, end, column + 1) - begin) : 1;
}
EW_KERNEL(find_link_run, link_run_args)

EW_INLINE int64_t expand_link_runs_count(const link_run_args *a, int64_t i) {
    return !a->links.is_disjoint && i > 0 && a->runs.keys[i - 1] == a->runs.keys[i]
               ? 0
               : a->runs.values[i];
}

EW_INLINE void expand_link_runs_emit(const link_run_args *a, int64_t i, int64_t prefix,
                                     int64_t length) {
    for (int64_t k = 0; k < length; k++) {
        a->positions[prefix + k] = (uint32_t)(a->runs.keys[i] + (uint64_t)k);
        if (a->roots) a->roots[prefix + k] = (uint32_t)(i >> (a->links.direction_count - 1));
    }
}
EW_SCAN_KERNEL(expand_link_runs, link_run_args)
