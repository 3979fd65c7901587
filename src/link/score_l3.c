/* L3 scores (terms.h) of a list of pairs. The pairs are grouped by one endpoint, the anchor, whose
 * two-hop sums are one row of a product. A group costs the number of two-hop walks from its anchor,
 * and each of its pairs then costs the degree of its other endpoint. The row of a hub beside the
 * anchor is searched instead, if that is cheaper. The anchors are the sources or the targets,
 * whichever is cheaper in total. */
#include "graph/graph.h"
#include "link/score_l3_kernels.h"

static l3_groups group_pairs(ew_context *ctx, ew_node_pairs pairs, bool anchors_targets,
                             int64_t node_count) {
    const int64_t pair_count = pairs.dst.len;
    l3_groups groups = {.pairs = pairs,
                        .anchors_targets = anchors_targets,
                        .sorted = ew_allocate_key_values(ctx, pair_count)};
    ew_key_values temporary = ew_allocate_key_values(ctx, pair_count);
    EW_LAUNCH(ctx, write_anchor_key, ew_make_range(pair_count), &groups);
    ew_sort(ctx, &groups.sorted, &temporary, pair_count, ew_get_id_bit_count(node_count));
    const ew_pending_scan scan =
        EW_COUNT(ctx, find_anchor_groups, ew_make_range(pair_count), &groups);
    groups.count = scan.total;
    groups.offsets = EW_SCRATCH(ctx, int64_t, groups.count + 1);
    EW_EMIT(ctx, find_anchor_groups, scan, &groups);
    return groups;
}

static l3_plan plan_anchors(ew_context *ctx, const ew_graph *graph, const ew_graph *undirected,
                            ew_node_pairs pairs, bool anchors_targets, int64_t *cost) {
    const l3_groups groups = group_pairs(ctx, pairs, anchors_targets, undirected->csr.rows);
    l3_plan plan = {.groups = groups,
                    .product = {.csr = undirected->csr,
                                .terms = ew_get_link_terms(ctx, undirected, EW_L3),
                                .columns = ew_get_side(&graph->csr, anchors_targets),
                                .sum_bytes = sizeof(uint64_t),
                                .rows = EW_SCRATCH(ctx, ew_product_row, groups.count),
                                .row_count = groups.count,
                                .nodes = undirected->csr.columns}};
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    plan.degree_offsets = EW_SCRATCH(ctx, int64_t, pairs.dst.len + 1);
    EW_SCAN(ctx, sum_endpoint_degrees, ew_make_range_with_cost(pairs.dst.len, 4), &plan, NULL);
    EW_LAUNCH(ctx, init_anchor_row, ew_make_range_with_cost(groups.count, 4), &plan);
    ew_measure_product(ctx, &plan.product);
    *cost = EW_COUNT(ctx, sum_l3_costs, ew_make_range(groups.count), &plan).total;
    ew_rewind_scratch(ctx, checkpoint);
    return plan;
}

/* Adds the walks through the anchors' neighbors that the product omits. */
static void add_hub_walks(ew_context *ctx, l3_sum_args args) {
    const int64_t group_count = args.groups.count;
    args.neighbor_offsets = EW_SCRATCH(ctx, int64_t, group_count + 1);
    const ew_pending_scan neighbors =
        EW_COUNT(ctx, list_anchor_neighbors, ew_make_range(group_count), &args);
    if (!neighbors.total) return;
    EW_EMIT(ctx, list_anchor_neighbors, neighbors, &args);
    const ew_pending_scan hubs = EW_COUNT(
        ctx, list_l3_hubs,
        ew_make_segmented_range(args.neighbor_offsets, group_count, neighbors.total), &args);
    args.hubs = EW_SCRATCH(ctx, l3_hub, hubs.total);
    args.hub_offsets = EW_SCRATCH(ctx, int64_t, hubs.total + 1);
    EW_EMIT(ctx, list_l3_hubs, hubs, &args);
    const ew_pending_scan warps = EW_COUNT(ctx, assign_hub_warps, ew_make_range(hubs.total), &args);
    EW_EMIT(ctx, assign_hub_warps, warps, &args);
    ew_range lanes = ew_make_segmented_range(args.hub_offsets, hubs.total, warps.total);
    lanes.cost = 64;
    EW_LAUNCH_CANCELLABLE(ctx, sum_hub_walks, lanes, &args);
}

void ew_score_l3(ew_context *ctx, const ew_graph *graph, ew_node_pairs pairs, double *scores) {
    const ew_graph *undirected = ew_get_simple_undirected_graph(ctx, graph);
    int64_t source_cost, target_cost;
    const l3_plan by_source = plan_anchors(ctx, graph, undirected, pairs, false, &source_cost);
    const l3_plan by_target = plan_anchors(ctx, graph, undirected, pairs, true, &target_cost);
    const l3_plan *anchors = target_cost < source_cost ? &by_target : &by_source;
    l3_sum_args args = {.groups = anchors->groups,
                        .product = anchors->product,
                        .sums = EW_ZEROED_SCRATCH(ctx, ew_wide_sum, pairs.dst.len),
                        .scores = scores};
    const ew_product_plan plan = ew_plan_product(ctx, &args.product);
    ew_run_product(ctx, EW_KERNEL_AND_ARGS(sum_l3_groups, &args), &args.product, &plan);
    add_hub_walks(ctx, args);
    EW_LAUNCH(ctx, write_l3_score, ew_make_range(pairs.dst.len), &args);
}
