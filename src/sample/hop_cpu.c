/* A hop's edges on the CPU. All are selected first and gathered in a separate loop, in which many
 * cache misses overlap. */
#define EW_CPU_ONLY
#include "parallel/kernel.h"
#include "sample/edge.h"

enum { WEIGHTED_COST = 16, PREFETCH_DISTANCE = 64 };

EW_INLINE void select_with_warp(const ew_weighted_selection *a, int64_t node) {
    if (ew_needs_selection(a, &a->plans[node])) ew_select_with_warp(a, a->plans[node], node, 0);
}
EW_KERNEL(select_with_warp, ew_weighted_selection)

void ew_cpu_select_with_warps(ew_context *ctx, const ew_weighted_selection *selection,
                              ew_range nodes) {
    nodes.cost = WEIGHTED_COST * (int)MIN(selection->fanout, 1 << 20);
    EW_LAUNCH(ctx, select_with_warp, nodes, selection);
}

EW_INLINE void select_edge(const ew_hop *a, int64_t node, int64_t i) {
    const ew_candidates plan = a->plans[node];
    a->positions[i] = ew_get_sampled_position(a, &plan, (uint32_t)(i - a->offsets[node]), i);
    ew_write_source(a, node, i);
}
EW_SEGMENTED_KERNEL(select_edge, ew_hop)

/* Loads the counters once, so that the loop vectorizes. */
EW_INLINE void write_sources(const ew_hop *a, int64_t node, int64_t first, int64_t count) {
    const int64_t first_node = ew_load_counter(a->frontier.first_node),
                  first_edge = ew_load_counter(a->output.first_edge);
    const ew_hop hop = {.frontier = {.first_node = &first_node, .roots = a->frontier.roots},
                        .output = {.sources = a->output.sources,
                                   .roots = a->output.roots,
                                   .first_edge = &first_edge}};
    for (int64_t i = first; i < first + count; i++) ew_write_source(&hop, node, i);
}

/* Selects all of a node's edges at once, unless they are selected by weight already. */
EW_INLINE void select_node_edges(const ew_hop *a, int64_t node) {
    const ew_sampler *s = &a->sampler;
    const ew_candidates plan = a->plans[node];
    const int64_t first = a->offsets[node];
    int64_t *positions = a->positions + first;
    write_sources(a, node, first, plan.sample_count);
    if (ew_takes_all(s, &plan, a->fanout)) {
        for (uint32_t j = 0; j < plan.sample_count; j++)
            positions[j] = ew_get_candidate(s, &plan, j);
    } else if (s->is_weighted) {
        return;
    } else if (plan.size <= EW_MAX_SHUFFLE_BUFFER) {
        ew_shuffle_prefix(plan.key, plan.size, plan.sample_count, positions);
        for (uint32_t j = 0; j < plan.sample_count; j++)
            positions[j] = ew_get_candidate(s, &plan, positions[j]);
    } else {
        for (uint32_t j = 0; j < plan.sample_count; j++)
            positions[j] = ew_sample_uniformly(s, &plan, j);
    }
}
EW_KERNEL(select_node_edges, ew_hop)

typedef struct {
    ew_hop hop;
    int64_t edge_count;
} gather_args;

EW_INLINE void gather_edge(const gather_args *args, int64_t i) {
    const ew_hop *a = &args->hop;
    const ew_sampler *s = &a->sampler;
    const int64_t future_position = a->positions[MIN(i + PREFETCH_DISTANCE, args->edge_count - 1)];
    ew_prefetch_on_cpu(s->rows.nonzeros ? s->rows.nonzeros : s->csr.columns, future_position, 4);
    if (s->csr.edge_ids && !s->rows.nonzeros && a->output.edge_ids.data)
        ew_prefetch_on_cpu(s->csr.edge_ids, future_position, 4);
    ew_write_edge(a, i, a->positions[i]);
}
EW_KERNEL(gather_edge, gather_args)

void ew_cpu_sample_edges(ew_context *ctx, ew_hop *hop, ew_range nodes, ew_range edges) {
    const bool weighted = ew_selects_by_weight(hop);
    if (!weighted) hop->positions = EW_SCRATCH(ctx, int64_t, edges.count);
    if (!ew_can_execute(ctx)) return;
    nodes.cost = EW_SAMPLE_COST * EW_MAX_SHUFFLE_FANOUT / 2;
    if (weighted ||
        (!hop->sampler.replace && hop->fanout > 0 && hop->fanout <= EW_MAX_SHUFFLE_FANOUT))
        EW_LAUNCH(ctx, select_node_edges, nodes, hop);
    else EW_LAUNCH(ctx, select_edge, edges, hop);
    const gather_args gather = {.hop = *hop, .edge_count = ew_resolve_range(edges).count};
    EW_LAUNCH(ctx, gather_edge, ew_make_range_with_cost(gather.edge_count, 4), &gather);
}
