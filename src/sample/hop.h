/* One hop over one graph. A scan plans each node's sample and computes its output offset, and the
 * edges are then sampled independently. */
#pragma once

#include "core/context.h"
#include "parallel/id_map.h"
#include "sample/weighted.h"

EW_BEGIN_C

typedef struct {
    ew_error_index node, time;
} ew_hop_errors;

/* The nodes to expand. Here and below, a counter is on the device, and NULL denotes 0. */
typedef struct {
    ew_array nodes;
    const int64_t *first_node; /* a counter */
    const uint32_t *roots;     /* of each node; NULL if each node is its own root */
    bool is_disjoint;
    ew_array rng_counters; /* absent to use ew_get_rng_counter */
} ew_frontier;

typedef enum {
    EW_WRITE_EDGES,      /* from index 0, for a frontier that begins at node 0 */
    EW_APPEND_EDGES,     /* from `first_edge` */
    EW_APPEND_AND_INSERT /* the same, but a neighbor goes into `id_map` and its slot is written */
} ew_output_mode;

typedef struct {
    ew_output_mode mode;
    ew_array neighbors, sources, edge_ids; /* the last two may be absent */
    uint32_t *roots;                       /* of each edge, for a disjoint batch */
    const int64_t *first_edge;             /* a counter */
    ew_id_map id_map;
    const int64_t *id_count; /* a counter: the ids in the map before this hop */
} ew_hop_output;

typedef struct {
    ew_sampler sampler;
    ew_frontier frontier;
    int64_t fanout;
    uint64_t number; /* identifies the hop and its relation */
    uint64_t key;
    const uint64_t *seed; /* on the device; overrides `key` unless NULL */
    ew_hop_errors *errors;
    ew_hop_output output;

    ew_candidates *plans;
    int64_t *offsets;
    int64_t *positions; /* of the samples, if they are selected before they are written */
} ew_hop;

EW_INLINE int64_t ew_load_counter(const int64_t *counter) { return counter ? *counter : 0; }

EW_INLINE uint64_t ew_derive_hop_key(uint64_t seed, uint64_t number) {
    return ew_random(ew_derive_key(seed, EW_STREAM_NEIGHBORS), number);
}

/* `root` is 0 unless sampling is disjoint. */
EW_INLINE uint64_t ew_get_rng_counter(int64_t node, int64_t root) {
    return (uint64_t)node | (uint64_t)root << 32;
}

EW_INLINE EW_HOST_DEVICE bool ew_selects_by_weight(const ew_hop *hop) {
    return hop->sampler.is_weighted && hop->fanout > 0;
}

enum { EW_NODE_PREFETCH_DISTANCE = 16 };

/* `i` counts from the first node of the frontier. */
EW_INLINE ew_candidates ew_plan_node(const ew_hop *a, int64_t i) {
    const ew_sampler *s = &a->sampler;
    const ew_frontier *f = &a->frontier;
    const int64_t index = ew_load_counter(f->first_node) + i, node = ew_read_id(f->nodes, index);
    const int64_t root = f->roots ? f->roots[index] : index;
    if (EW_WARP_SIZE == 1 && index + EW_NODE_PREFETCH_DISTANCE < f->nodes.len)
        ew_prefetch_on_cpu(s->rows.offsets, ew_read_id(f->nodes, index + EW_NODE_PREFETCH_DISTANCE),
                           8);
    int64_t begin = 0, end = 0;
    if (ew_is_in_range(node, s->csr.rows)) {
        begin = s->rows.offsets[node];
        end = s->rows.offsets[node + 1];
    } else {
        ew_record_error(&a->errors->node, index);
    }
    if (s->is_temporal && !ew_apply_time_window(s, root, &begin, &end)) {
        ew_record_error(&a->errors->time, root);
        end = begin;
    }
    ew_candidates plan = ew_plan_sample(s, root, begin, end, a->fanout);
    const uint64_t counter = f->rng_counters.data
                                 ? (uint64_t)ew_read_id(f->rng_counters, index)
                                 : ew_get_rng_counter(node, f->is_disjoint ? root : 0);
    plan.key = ew_random(a->seed ? ew_derive_hop_key(*a->seed, a->number) : a->key, counter);
    return plan;
}

/* Allocates `plans` in scratch and fills `offsets`. Writes first_edge plus the number of edges to
 * the counter `edge_end`. */
void ew_plan_hop(ew_context *ctx, ew_hop *hop, ew_range nodes, int64_t *edge_end);

/* `max_edge_count` is at least the planned number. */
void ew_sample_edges(ew_context *ctx, ew_hop *hop, ew_range nodes, int64_t max_edge_count);

/* Does both, for outputs that hold `max_edge_count` edges, which is an upper bound. */
void ew_run_hop(ew_context *ctx, ew_hop *hop, ew_range nodes, int64_t max_edge_count,
                int64_t *edge_end);

/* The implementations of the stages. */
enum { EW_MAX_FUSED_HOP_FANOUT = 64, EW_MAX_FUSED_HOP_NODES = EW_SCAN_CHUNKS * EW_SCAN_WARPS * 32 };
void ew_cuda_run_fused_hop(ew_context *ctx, const ew_hop *hop, ew_range nodes, int64_t *edge_end);
void ew_cpu_select_with_warps(ew_context *ctx, const ew_weighted_selection *selection,
                              ew_range nodes);
void ew_cuda_select_with_warps(ew_context *ctx, const ew_weighted_selection *selection,
                               ew_range nodes);
void ew_cpu_sample_edges(ew_context *ctx, ew_hop *hop, ew_range nodes, ew_range edges);
void ew_cuda_sample_edges(ew_context *ctx, ew_hop *hop, ew_range nodes, ew_range edges);
enum { EW_SAMPLE_COST = 8 };

EW_END_C
