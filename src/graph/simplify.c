/* Filters a graph by stream compaction of its nonzeros, which keeps the rows sorted. O(n + m). */
#include "core/algorithm.h"
#include "graph/graph.h"
#include "graph/simplify_kernels.h"

enum { MAX_SERIAL_RUN_LENGTH = 256 };

/* A segmented argmin over each run of duplicate edges. Writes the minimum of `attribute` to
 * `minima`, and the lowest id that attains it to the compacted edge ids, which initially hold one
 * id of the run. Atomics balance the load even if a run has millions of edges. */
static void reduce_duplicates(ew_context *ctx, const compact_csr_args *compaction,
                              int64_t run_count, ew_array attribute, ew_array minima) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    const ew_range nonzeros = ew_make_nonzero_range(&compaction->csr);
    duplicate_run_args args = {.csr = compaction->csr,
                               .prefix_counts = compaction->prefix_counts,
                               .attribute = attribute,
                               .minima = minima,
                               .min_ids = compaction->output.edge_ids};
    if (attribute.data) {
        args.min_keys = EW_SCRATCH(ctx, uint64_t, run_count);
        ew_fill(ctx, args.min_keys, 0xFF, (size_t)run_count * sizeof *args.min_keys);
        EW_LAUNCH(ctx, reduce_run_key, nonzeros, &args);
        ew_fill(ctx, args.min_ids, 0xFF, (size_t)run_count * sizeof *args.min_ids);
    }
    EW_LAUNCH(ctx, reduce_run_id, nonzeros, &args);
    if (attribute.data) EW_LAUNCH(ctx, copy_run_minimum, nonzeros, &args);
    ew_rewind_scratch(ctx, checkpoint);
}

static ew_graph *compact_graph(ew_context *ctx, const ew_graph *graph, filter_mode mode,
                               const uint8_t *drop_mask) {
    const ew_csr *csr = &graph->csr;
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    compact_csr_args args = {.csr = *csr,
                             .mode = mode,
                             .drop_mask = drop_mask,
                             .prefix_counts = EW_SCRATCH(ctx, int64_t, csr->nonzero_count + 1)};
    if (mode != FILTER_BY_MASK && graph->duplicate_count) {
        args.has_long_run = EW_ZEROED_SCRATCH(ctx, uint32_t, 1);
        args.max_run_length =
            ew_select_algorithm(ctx, "serial_runs", true) ? MAX_SERIAL_RUN_LENGTH : 1;
    }
    const ew_pending_scan scan = EW_COUNT(ctx, compact_nonzeros, ew_make_nonzero_range(csr), &args);
    ew_csr metadata = *csr;
    metadata.nonzero_count = scan.total;
    ew_graph *result =
        ew_graph_create(ctx, &graph->base, &metadata, true, graph->id_bound, &args.output);
    EW_EMIT(ctx, compact_nonzeros, scan, &args);
    EW_LAUNCH(ctx, compact_row_offset, ew_make_range(csr->rows + 1), &args);

    uint32_t has_long_run = 0;
    if (args.has_long_run)
        ew_copy_to_host(ctx, &has_long_run, args.has_long_run, sizeof has_long_run);
    if (has_long_run) {
        /* The last reduction determines the ids. */
        if (csr->times.data)
            reduce_duplicates(ctx, &args, scan.total, csr->times, args.output.times);
        if (mode == SIMPLIFY_BY_WEIGHT)
            reduce_duplicates(ctx, &args, scan.total, csr->weights, args.output.weights);
    }
    ew_rewind_scratch(ctx, checkpoint);
    const bool is_simple = mode != FILTER_BY_MASK || ew_is_simple_graph(graph);
    return is_simple ? ew_graph_finish_simple(ctx, result, graph->has_lower_nonzero)
                     : ew_graph_finish(ctx, result);
}

ew_graph *ew_graph_filter(ew_context *ctx, const ew_graph *graph, const uint8_t *drop_mask) {
    return compact_graph(ctx, graph, FILTER_BY_MASK, drop_mask);
}

ew_graph *ew_graph_simplify_by_time(ew_context *ctx, const ew_graph *graph) {
    return compact_graph(ctx, graph, SIMPLIFY_BY_TIME, NULL);
}

static ew_graph *simplify_graph(ew_context *ctx, const ew_graph *graph) {
    return compact_graph(ctx, graph, SIMPLIFY_BY_WEIGHT, NULL);
}

ew_status ew_graph_simplify(ew_context *ctx, const ew_graph *graph, ew_graph **simple) {
    if (ew_begin_call(ctx) && ew_check_not_null(ctx, "simple", simple) &&
        ew_check_object(ctx, "graph", graph))
        *simple = simplify_graph(ctx, graph);
    return ew_end_call(ctx);
}

ew_graph *ew_graph_simplify_and_destroy(ew_context *ctx, ew_graph *graph) {
    if (!graph || ew_is_simple_graph(graph)) return graph;
    ew_graph *simple = simplify_graph(ctx, graph);
    ew_synchronize(ctx);
    ew_graph_destroy(graph);
    return simple;
}

static void *build_simple_graph(ew_context *ctx, const void *graph, int variant) {
    return simplify_graph(ctx, graph);
}

const ew_graph *ew_get_simple_graph(ew_context *ctx, const ew_graph *graph) {
    return ew_is_simple_graph(graph) ? graph : ew_cache_get(ctx, graph, build_simple_graph, 0);
}

static void *build_simple_undirected_graph(ew_context *ctx, const void *graph, int variant) {
    return ew_graph_simplify_and_destroy(ctx, ew_graph_symmetrize(ctx, graph));
}

const ew_graph *ew_get_simple_undirected_graph(ew_context *ctx, const ew_graph *graph) {
    if (graph->csr.undirected) return ew_get_simple_graph(ctx, graph);
    return ew_cache_get(ctx, graph, build_simple_undirected_graph, 0);
}
