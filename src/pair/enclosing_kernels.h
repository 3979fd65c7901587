#pragma once

#include "pair/enclosing_worker.h"
#include "parallel/size_sample.h"

typedef struct {
    uint64_t max_node_count;
    ew_error_index self_loop;
} enclosing_status;

typedef struct {
    ew_enclosing_job job;
    ew_array src, dst;
    int64_t target_offset;
    bool is_sample;
    uint64_t *dequeued_count;
    enclosing_status *status;

    /* Each worker has a bitmap, and lists of `list_capacity` elements. */
    ew_rank_word *bitmaps;
    char *lists;
    int64_t list_capacity;
    uint32_t *index_tables; /* optional: for each worker, an element per bit of its bitmap */

    uint64_t *node_counts, *edge_counts; /* of a sample, the second is their sum */
    ew_enclosing_subgraphs output;
} enclosing_args;

enum {
    MEASURING_LIST_BYTES = sizeof(uint32_t),
    WRITING_LIST_BYTES = sizeof(ew_top_k_item) + sizeof(int64_t) + 4 * sizeof(uint32_t)
};

EW_INLINE ew_enclosing_worker init_enclosing_worker(const enclosing_args *a, ew_worker worker) {
    const ew_enclosing_worker w = {.job = &a->job,
                                   .worker = worker,
                                   .state = (ew_enclosing_state *)worker.memory,
                                   .bitmap = a->bitmaps + worker.index * a->job.word_count};
    return w;
}

/* Returns the index of the next pair and sets its ends, or returns -1. */
EW_INLINE int64_t dequeue_pair(const enclosing_args *a, ew_enclosing_worker *w) {
    ew_worker_sync();
    if (w->worker.thread == 0)
        w->state->pair = ew_poll_in_thread(w->worker)
                             ? INT64_MAX
                             : (int64_t)ew_atomic_add64(a->dequeued_count, 1);
    ew_worker_sync();
    const int64_t i = w->state->pair;
    if (i >= (a->is_sample ? EW_SIZE_SAMPLE_COUNT : a->src.len)) return -1;
    const int64_t pair = a->is_sample ? ew_get_sampled_row(a->src.len, i) : i;
    w->ends[0] = (uint32_t)ew_read_id(a->src, pair);
    w->ends[1] = (uint32_t)(ew_read_id(a->dst, pair) + a->target_offset);
    return i;
}

EW_INLINE void measure_subgraphs(const enclosing_args *a, ew_worker worker) {
    ew_enclosing_worker w = init_enclosing_worker(a, worker);
    w.nodes = (uint32_t *)a->lists + worker.index * a->list_capacity;
    for (int64_t i = dequeue_pair(a, &w); i >= 0; i = dequeue_pair(a, &w)) {
        ew_collect_nodes(&w);
        if (!ew_count_induced_edges(&w, a->src, a->dst)) return;
        ew_clear_bitmap(&w);
        if (worker.thread != 0) continue;
        const uint64_t node_count = (uint64_t)w.node_count;
        a->node_counts[i] = node_count;
        a->edge_counts[i] = w.state->edge_count + (a->is_sample ? node_count : 0);
        ew_atomic_max64(&a->status->max_node_count, node_count);
        if (w.ends[0] == w.ends[1] && !a->is_sample) ew_record_error(&a->status->self_loop, i);
    }
}
EW_WORKER_KERNEL(measure_subgraphs, enclosing_args, EW_ENCLOSING_THREADS)

typedef struct {
    const uint64_t *counts;
    int64_t *offsets;
} subgraph_offset_args;

EW_INLINE int64_t write_subgraph_offsets_count(const subgraph_offset_args *a, int64_t pair) {
    return (int64_t)a->counts[pair];
}

EW_INLINE void write_subgraph_offsets_emit(const subgraph_offset_args *a, int64_t pair,
                                           int64_t prefix, int64_t count) {
    ew_write_offset(a->offsets, pair, prefix, count);
}
EW_SCAN_KERNEL(write_subgraph_offsets, subgraph_offset_args)

/* The label of a node other than the ends, from its distances to them. */
EW_INLINE int64_t compute_double_radius_label(uint32_t src_distance, uint32_t dst_distance) {
    const int64_t sum = (int64_t)src_distance + dst_distance, half = sum >> 1;
    if (MAX(src_distance, dst_distance) == EW_UNREACHED) return 0;
    return 1 + MIN(src_distance, dst_distance) + half * (half + (sum & 1) - 1);
}

EW_INLINE void write_subgraphs(const enclosing_args *a, ew_worker worker) {
    const ew_enclosing_subgraphs *output = &a->output;
    ew_enclosing_worker w = init_enclosing_worker(a, worker);
    w.sort_buffer =
        (ew_top_k_item *)(a->lists + worker.index * a->list_capacity * WRITING_LIST_BYTES);
    w.edge_offsets = (int64_t *)(w.sort_buffer + a->list_capacity);
    w.nodes = (uint32_t *)(w.edge_offsets + a->list_capacity);
    w.sorted = w.nodes + a->list_capacity;
    if (a->index_tables) w.indexes = a->index_tables + 32 * worker.index * a->job.word_count;
    uint32_t *src_distances = w.sorted + a->list_capacity;
    uint32_t *dst_distances = src_distances + a->list_capacity;
    for (int64_t pair = dequeue_pair(a, &w); pair >= 0; pair = dequeue_pair(a, &w)) {
        const int64_t first_node = ((const int64_t *)output->node_offsets.data)[pair];
        ew_collect_nodes(&w);
        if (!ew_number_nodes(&w)) return;
        EW_FOR_WORKER (i, worker, w.node_count)
            ew_write_id(output->nodes, first_node + i, w.nodes[i]);
        const int64_t first_edge = ((const int64_t *)output->edge_offsets.data)[pair];
        if (!ew_find_induced_edges(&w, true, output->src, output->dst, first_edge)) return;
        ew_clear_bitmap(&w);
        for (uint32_t end = 0; end < 2; end++)
            ew_measure_distances(&w, output->dst, end, end ? dst_distances : src_distances);
        EW_FOR_WORKER (i, worker, w.node_count)
            ((int64_t *)output->labels.data)[first_node + i] =
                i < 2 ? 1 : compute_double_radius_label(src_distances[i], dst_distances[i]);
    }
}
EW_WORKER_KERNEL(write_subgraphs, enclosing_args, EW_ENCLOSING_THREADS)
