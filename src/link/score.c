/* Link scores of a list of pairs; see Liben-Nowell and Kleinberg, "The Link Prediction Problem for
 * Social Networks", 2003. Common neighbors, Adamic-Adar, resource allocation and Jaccard all come
 * from one intersection of two rows, in O(d log D) for the degrees d <= D. A pair that would take
 * much longer than the others is divided among several warps. Sums are in fixed point, so pairs
 * whose common neighbors have the same degrees tie exactly. */
#include "core/algorithm.h"
#include "graph/graph.h"
#include "link/score_kernels.h"

enum {
    INTERSECTION_COST = 32,
    GPU_CHUNK_LENGTH = 64,
    CPU_CHUNK_LENGTH = 8192,
    FORCED_CHUNK_LENGTH = 3,

    /* With more pairs than this for each element of its shorter row, a pair is not deferred. */
    PAIRS_PER_ELEMENT = 512,
    BITMAP_BITS_PER_PAIR = 4096 /* zeroing that many costs less than a bitmap saves */
};

static double *prepare_scores(ew_context *ctx, ew_array *output, int64_t pair_count) {
    return output ? ew_prepare_output(ctx, "scores", output, EW_FLOAT64, pair_count).data : NULL;
}

static bool needs_common_neighbors(ew_link_scores scores) {
    return scores.common_neighbors || scores.adamic_adar || scores.resource_allocation ||
           scores.jaccard;
}

bool ew_check_common_neighbor_method(ew_context *ctx, const ew_graph *graph) {
    return !graph->csr.bipartite ||
           ew_fail(ctx, EW_INVALID,
                   "the graph is bipartite, so a source and a target have no common neighbors; "
                   "the method must be l3, preferential_attachment or ppr");
}

/* Scores all pairs but those that it defers. */
static void intersect_rows(ew_context *ctx, const ew_graph *undirected, ew_intersection_job *job) {
    const int64_t pair_count = job->input.pairs.dst.len;
    const bool is_cpu = ew_get_warp_size(ctx) == 1;
    if (job->adamic_adar) job->inverse_logs = ew_get_link_terms(ctx, undirected, EW_ADAMIC_ADAR);
    if (job->resource_allocation)
        job->inverse_degrees = ew_get_link_terms(ctx, undirected, EW_RESOURCE_ALLOCATION);
    job->chunk_length = is_cpu ? CPU_CHUNK_LENGTH : GPU_CHUNK_LENGTH;
    job->max_length = MAX(2 * job->chunk_length, pair_count / PAIRS_PER_ELEMENT);
    if (is_cpu) job->max_length = MAX(job->max_length, pair_count / ctx->processor_count);
    if (ew_select_algorithm(ctx, "chunked_intersection", false))
        job->max_length = job->chunk_length = FORCED_CHUNK_LENGTH;
    if (undirected->max_degree > job->max_length)
        job->deferred_pairs = EW_SCRATCH(ctx, int64_t, pair_count);

    const bool prefers_bitmap =
        undirected->csr.rows * ctx->processor_count / BITMAP_BITS_PER_PAIR < pair_count;
    if (is_cpu && ew_select_algorithm(ctx, "bitmap_intersection", prefers_bitmap))
        ew_score_with_bitmap_cpu(ctx, job);
    else
        EW_LAUNCH_CANCELLABLE(
            ctx, score_common_neighbors,
            ew_make_range_with_cost(pair_count * ew_get_warp_size(ctx), INTERSECTION_COST), job);
}

static void intersect_deferred_rows(ew_context *ctx, const ew_intersection_job *job,
                                    ew_pair_status status) {
    const int64_t count = (int64_t)status.deferred_count;
    const deferred_pair_args args = {.job = *job,
                                     .offsets = EW_SCRATCH(ctx, int64_t, count + 1),
                                     .sums = EW_SCRATCH(ctx, ew_intersection_sums, count)};
    EW_SCAN(ctx, assign_chunk_warps, ew_make_range(count), &args, NULL);
    ew_range lanes = ew_make_segmented_range(
        args.offsets, count, (int64_t)status.deferred_chunk_count * ew_get_warp_size(ctx));
    lanes.cost = (int)job->chunk_length;
    EW_LAUNCH_CANCELLABLE(ctx, intersect_chunk, lanes, &args);
    EW_LAUNCH(ctx, write_deferred_scores, ew_make_range(count), &args);
}

static void score_links(ew_context *ctx, const ew_graph *graph, ew_array src, ew_array dst,
                        ew_link_scores scores) {
    const ew_graph *undirected = ew_get_simple_undirected_graph(ctx, graph);
    if (!undirected) return;
    const int64_t pair_count = dst.len;
    const ew_score_input input = {.csr = undirected->csr,
                                  .pairs = {.src = src,
                                            .dst = dst,
                                            .targets_per_source = src.len ? dst.len / src.len : 0,
                                            .target_offset = ew_get_target_offset(&graph->csr)},
                                  .source_count = graph->csr.rows,
                                  .target_count = graph->csr.column_count,
                                  .status = EW_ZEROED_SCRATCH(ctx, ew_pair_status, 1)};
    if (input.pairs.targets_per_source * src.len != dst.len)
        ew_fail(ctx, EW_INVALID,
                "dst has %" PRId64 " elements, which is not a multiple of the %" PRId64 " of src",
                dst.len, src.len);
    ew_intersection_job job = {.input = input};
    job.common_neighbors = prepare_scores(ctx, scores.common_neighbors, pair_count);
    job.adamic_adar = prepare_scores(ctx, scores.adamic_adar, pair_count);
    job.resource_allocation = prepare_scores(ctx, scores.resource_allocation, pair_count);
    job.jaccard = prepare_scores(ctx, scores.jaccard, pair_count);
    const degree_product_args product_args = {
        .input = input,
        .products = prepare_scores(ctx, scores.preferential_attachment, pair_count)};
    double *l3_scores = prepare_scores(ctx, scores.l3, pair_count);
    double *ppr_scores = prepare_scores(ctx, scores.ppr, pair_count);

    if (needs_common_neighbors(scores)) intersect_rows(ctx, undirected, &job);
    /* Both kernels validate the ids, so at least one must run. */
    if (!needs_common_neighbors(scores) || scores.preferential_attachment)
        EW_LAUNCH(ctx, multiply_degrees, ew_make_range_with_cost(pair_count, 4), &product_args);
    ew_pair_status status;
    ew_copy_to_host(ctx, &status, input.status, sizeof status);
    ew_check_id_error(ctx, "src", status.src_error, src, input.source_count);
    ew_check_id_error(ctx, "dst", status.dst_error, dst, input.target_count);
    if (status.deferred_count) intersect_deferred_rows(ctx, &job, status);
    if (scores.l3 && ew_ok(ctx)) ew_score_l3(ctx, graph, input.pairs, l3_scores);
    if (scores.ppr && ew_ok(ctx)) ew_score_ppr(ctx, &input.csr, input.pairs, ppr_scores);
}

ew_status ew_score_links(ew_context *ctx, const ew_graph *graph, ew_array src, ew_array dst,
                         ew_link_scores scores) {
    if (ew_begin_call(ctx) && ew_check_object(ctx, "graph", graph) &&
        (!needs_common_neighbors(scores) || ew_check_common_neighbor_method(ctx, graph)) &&
        ew_check_ids(ctx, "src", src) && ew_check_ids(ctx, "dst", dst))
        score_links(ctx, graph, src, dst, scores);
    return ew_end_call(ctx);
}
