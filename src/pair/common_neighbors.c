/* The common neighbors of pairs, in O(d log D) for the degrees d <= D. The shorter row is divided
 * into chunks, so that the work is balanced. Each chunk records its matches in a bit mask, and a
 * scan of the masks writes them. */
#include "graph/graph.h"
#include "pair/common_neighbor_sample_kernels.h"
#include "pair/common_neighbors_kernels.h"
#include "pair/validation.h"

enum { CHUNK_COST = 32, MIN_WARP_COUNT = 1 << 15 };

/* A chunk has at most one match for each bit of its mask. */
static void check_output_size(ew_context *ctx, const common_neighbor_args *pairs,
                              int64_t chunk_count, size_t width) {
    const int64_t pair_count = pairs->src.len;
    const double max_bytes = 32 * (double)chunk_count * (double)width;
    if (!ew_needs_size_sample(ctx, pair_count, max_bytes / (double)MAX(pair_count, 1))) return;
    const pair_sample_args args = {pairs->csr, pairs->src, pairs->dst,
                                   EW_ZEROED_SCRATCH(ctx, uint64_t, EW_SIZE_SAMPLE_COUNT)};
    const int64_t item_count = (int64_t)EW_SIZE_SAMPLE_COUNT * ITEMS_PER_SAMPLED_PAIR;
    EW_LAUNCH(ctx, count_sampled_neighbors, ew_make_range_with_cost(item_count, CHUNK_COST), &args);
    ew_check_sampled_sizes(ctx, "the common neighbors, estimated from a sample of the pairs",
                           args.counts, pair_count, width);
}

static void find_common_neighbors(ew_context *ctx, const ew_graph *graph, ew_array src,
                                  ew_array dst, ew_array *offsets, ew_array *nodes) {
    const ew_graph *undirected = ew_get_simple_undirected_graph(ctx, graph);
    if (!undirected) return;
    const int64_t pair_count = src.len, warp_size = ew_get_warp_size(ctx);
    common_neighbor_args args = {.csr = undirected->csr, .src = src, .dst = dst};
    args.offsets = ew_prepare_output(ctx, "offsets", offsets, EW_INT64, pair_count + 1).data;
    if (!pair_count) ew_fill(ctx, args.offsets, 0, sizeof *args.offsets);
    args.rows = EW_SCRATCH(ctx, pair_rows, pair_count);
    args.chunk_offsets = EW_SCRATCH(ctx, int64_t, pair_count + 1);
    const ew_pending_scan chunks =
        EW_COUNT(ctx, divide_into_chunks, ew_make_range_with_cost(pair_count, 4), &args);
    EW_EMIT(ctx, divide_into_chunks, chunks, &args);
    check_output_size(ctx, &args, chunks.total, ew_get_id_width(nodes));

    args.masks = EW_SCRATCH(ctx, uint32_t, chunks.total);
    args.chunk_count = chunks.total;
    args.chunks_per_warp = (int)MIN(chunks.total / MIN_WARP_COUNT + 1, warp_size);
    const ew_range chunk_range =
        ew_make_segmented_range(args.chunk_offsets, pair_count, chunks.total);
    ew_range lanes =
        warp_size == 1 ? chunk_range
                       : ew_make_range(EW_CEIL_DIV(chunks.total, args.chunks_per_warp) * warp_size);
    lanes.cost = CHUNK_COST;
    EW_LAUNCH_CANCELLABLE(ctx, match_chunks, lanes, &args);
    const ew_pending_scan matches = EW_COUNT(ctx, write_matches, chunk_range, &args);
    args.nodes = ew_prepare_id_output(ctx, "nodes", nodes, matches.total, graph->csr.rows - 1);
    EW_EMIT(ctx, write_matches, matches, &args);
}

ew_status ew_find_common_neighbors(ew_context *ctx, const ew_graph *graph, ew_array src,
                                   ew_array dst, ew_array *offsets, ew_array *nodes) {
    if (ew_begin_call(ctx) && ew_check_unipartite(ctx, graph, "common neighbors") &&
        ew_check_endpoints(ctx, src, dst) && ew_check_pairs_in_range(ctx, graph, src, dst))
        find_common_neighbors(ctx, graph, src, dst, offsets, nodes);
    return ew_end_call(ctx);
}
