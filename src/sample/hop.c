#include "core/algorithm.h"
#include "sample/hop_kernels.h"

void ew_plan_hop(ew_context *ctx, ew_hop *hop, ew_range nodes, int64_t *edge_end) {
    hop->plans = EW_SCRATCH(ctx, ew_candidates, nodes.count);
    nodes.cost = EW_SAMPLE_COST;
    ew_launch_scan(ctx, EW_KERNEL_AND_ARGS(plan_nodes, hop),
                   (ew_launch){.range = nodes, .total = edge_end, .base = hop->output.first_edge});
}

void ew_sample_edges(ew_context *ctx, ew_hop *hop, ew_range nodes, int64_t max_edge_count) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    if (ew_selects_by_weight(hop)) {
        hop->positions = EW_SCRATCH(ctx, int64_t, max_edge_count);
        const ew_weighted_selection selection = {.sampler = hop->sampler,
                                                 .fanout = hop->fanout,
                                                 .plans = hop->plans,
                                                 .offsets = hop->offsets,
                                                 .positions = hop->positions};
        ew_select_by_weight(ctx, selection, nodes, max_edge_count,
                            EW_DISPATCH(ctx, ew_cpu_select_with_warps, ew_cuda_select_with_warps));
    }
    const ew_range edges = {.count = max_edge_count,
                            .offsets = hop->offsets,
                            .rows = nodes.count,
                            .device_end = nodes.device_end,
                            .device_begin = nodes.device_begin,
                            .cost = EW_SAMPLE_COST};
    if (max_edge_count > 0)
        EW_DISPATCH(ctx, ew_cpu_sample_edges, ew_cuda_sample_edges)(ctx, hop, nodes, edges);
    ew_rewind_scratch(ctx, checkpoint);
}

void ew_run_hop(ew_context *ctx, ew_hop *hop, ew_range nodes, int64_t max_edge_count,
                int64_t *edge_end) {
    void (*const run_fused_hop)(ew_context *, const ew_hop *, ew_range, int64_t *) =
        EW_DISPATCH(ctx, NULL, ew_cuda_run_fused_hop);
    if (run_fused_hop && hop->fanout > 0 && hop->fanout <= EW_MAX_FUSED_HOP_FANOUT &&
        nodes.count <= EW_MAX_FUSED_HOP_NODES && !ew_selects_by_weight(hop) &&
        ew_select_algorithm(ctx, "fused_hop", true)) {
        run_fused_hop(ctx, hop, nodes, edge_end);
        return;
    }
    hop->offsets = EW_SCRATCH(ctx, int64_t, nodes.count + 1);
    ew_plan_hop(ctx, hop, nodes, edge_end);
    ew_sample_edges(ctx, hop, nodes, max_edge_count);
}
