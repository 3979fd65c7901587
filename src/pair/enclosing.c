/* Enclosing subgraphs with double-radius labels (Zhang and Chen, "Link Prediction Based on Graph
 * Neural Networks", 2018).
 *
 * A worker extracts one pair at a time, with a private bitmap of the graph's nodes. A first pass
 * only counts, so that the second writes straight to the outputs. Each of a subgraph's n nodes
 * costs O(min(degree, n log degree)), so a hub beside a small subgraph is cheap. */
#include "core/algorithm.h"
#include "graph/graph.h"
#include "pair/enclosing_kernels.h"
#include "pair/validation.h"

enum {
    GPU_WORKERS_PER_PROCESSOR = 8,
    MIN_PAIRS_PER_CPU_WORKER = 4,
    MEMORY_DIVISOR = 16, /* of the device's memory, for the workers */
    SCANNED_WORDS_PER_NODE = 32,
    SEARCH_RATIO = 32,
    MAX_INDEX_TABLE_LENGTH = 1 << 20,
    LIST_ALIGNMENT = 32 /* in elements, so that workers share no cache line */
};

static int64_t get_list_capacity(int64_t node_count) {
    return (node_count / LIST_ALIGNMENT + 1) * LIST_ALIGNMENT;
}

static int64_t compute_max_node_count(const ew_graph *undirected, int64_t hops, int64_t fanout) {
    const int64_t degree = undirected->max_degree, limit = undirected->csr.rows + 1;
    const double growth = (double)(fanout < 0 ? degree : MIN(fanout, degree));
    if (growth < 2) return growth ? MIN(2 * MIN(hops, limit) + 2, limit) : 2;
    double count = 2;
    for (int64_t hop = 0; hop < hops && count < (double)limit; hop++) count = count * growth + 2;
    return (int64_t)MIN(count, (double)limit);
}

/* The number of workers that fit in memory, with `bytes` each. */
static int64_t count_workers(const ew_context *ctx, int64_t pair_count, int64_t bytes) {
    const int64_t concurrency =
        ew_get_warp_size(ctx) > 1
            ? MIN((int64_t)ctx->processor_count * GPU_WORKERS_PER_PROCESSOR, pair_count)
            : MIN(ctx->processor_count, EW_CEIL_DIV(pair_count, MIN_PAIRS_PER_CPU_WORKER));
    return MIN(concurrency, MAX((int64_t)(ctx->device_bytes / MEMORY_DIVISOR) / bytes, 1));
}

static void launch_pass(ew_context *ctx, const ew_worker_kernel *kernel, enclosing_args args,
                        int64_t worker_count, int64_t list_bytes) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    const int64_t bytes = args.list_capacity * list_bytes;
    worker_count = MIN(worker_count, count_workers(ctx, args.src.len, bytes));
    args.lists = ew_allocate_scratch(ctx, worker_count, (size_t)bytes);
    args.dequeued_count = EW_ZEROED_SCRATCH(ctx, uint64_t, 1);
    const double pair_cost = MIN((double)args.job.csr.nonzero_count,
                                 (double)args.list_capacity * (double)args.list_capacity);
    ew_launch_workers(ctx, kernel, &args,
                      (ew_grid){worker_count, sizeof(ew_enclosing_state),
                                pair_cost * (double)args.src.len / (double)MAX(worker_count, 1)});
    ew_rewind_scratch(ctx, checkpoint);
}

/* Returns the total. */
static int64_t write_offsets(ew_context *ctx, const char *name, const uint64_t *counts,
                             int64_t pair_count, ew_array *offsets) {
    const subgraph_offset_args args = {
        counts, ew_prepare_output(ctx, name, offsets, EW_INT64, pair_count + 1).data};
    if (!pair_count) ew_fill(ctx, args.offsets, 0, sizeof *args.offsets);
    const ew_pending_scan scan =
        EW_COUNT(ctx, write_subgraph_offsets, ew_make_range(pair_count), &args);
    EW_EMIT(ctx, write_subgraph_offsets, scan, &args);
    return scan.total;
}

static void prepare_outputs(ew_context *ctx, enclosing_args *args, int64_t max_node_count,
                            ew_enclosing_subgraphs *output) {
    const int64_t pair_count = args->src.len;
    const int64_t node_count =
        write_offsets(ctx, "node_offsets", args->node_counts, pair_count, &output->node_offsets);
    const int64_t edge_count =
        write_offsets(ctx, "edge_offsets", args->edge_counts, pair_count, &output->edge_offsets);
    ew_prepare_id_output(ctx, "nodes", &output->nodes, node_count, args->job.csr.rows - 1);
    ew_prepare_output(ctx, "labels", &output->labels, EW_INT64, node_count);
    ew_prepare_id_output(ctx, "src", &output->src, edge_count, max_node_count - 1);
    ew_prepare_id_output(ctx, "dst", &output->dst, edge_count, max_node_count - 1);
    args->output = *output;
}

static void extract_subgraphs(ew_context *ctx, const ew_graph *graph, enclosing_args args,
                              ew_enclosing_subgraphs *output) {
    const ew_graph *undirected = ew_get_simple_undirected_graph(ctx, graph);
    if (!undirected) return;
    const int64_t pair_count = args.src.len;
    ew_enclosing_job *job = &args.job;
    job->csr = undirected->csr;
    job->word_count = get_list_capacity(job->csr.rows / 32);
    job->words_per_node =
        ew_select_algorithm(ctx, "sorted_nodes", false) ? 0 : SCANNED_WORDS_PER_NODE;
    job->search_ratio = ew_select_algorithm(ctx, "searched_rows", false) ? 0 : SEARCH_RATIO;
    args.list_capacity =
        get_list_capacity(compute_max_node_count(undirected, job->hops, job->fanout));
    const int64_t worker_count = count_workers(ctx, pair_count,
                                               job->word_count * (int64_t)sizeof(ew_rank_word) +
                                                   args.list_capacity * MEASURING_LIST_BYTES);
    args.bitmaps = EW_ZEROED_SCRATCH(ctx, ew_rank_word, worker_count * job->word_count);
    args.status = EW_ZEROED_SCRATCH(ctx, enclosing_status, 1);
    args.node_counts = EW_SCRATCH(ctx, uint64_t, pair_count);
    args.edge_counts = EW_SCRATCH(ctx, uint64_t, pair_count);

    const size_t width = 2 * ew_get_id_width(&output->src);
    const double max_size = (double)(job->csr.rows + job->csr.nonzero_count);
    args.is_sample = ew_needs_size_sample(ctx, pair_count, max_size * (double)width);
    if (args.is_sample) {
        launch_pass(ctx, &measure_subgraphs_descriptor, args, worker_count, MEASURING_LIST_BYTES);
        ew_check_sampled_sizes(ctx, "the subgraphs, estimated from a sample of the pairs",
                               args.edge_counts, pair_count, width);
        args.is_sample = false;
    }
    launch_pass(ctx, &measure_subgraphs_descriptor, args, worker_count, MEASURING_LIST_BYTES);
    enclosing_status status;
    ew_copy_to_host(ctx, &status, args.status, sizeof status);
    if (status.self_loop) {
        const int64_t pair = ew_decode_error_index(status.self_loop);
        ew_fail(ctx, EW_INVALID,
                "src[%" PRId64 "] and dst[%" PRId64 "] must differ, but both are %" PRId64, pair,
                pair, ew_copy_id_to_host(ctx, args.src, pair));
    }
    prepare_outputs(ctx, &args, (int64_t)status.max_node_count, output);
    args.list_capacity = get_list_capacity((int64_t)status.max_node_count);
    if (ew_get_warp_size(ctx) == 1 &&
        ew_select_algorithm(ctx, "index_table", job->csr.rows <= MAX_INDEX_TABLE_LENGTH))
        args.index_tables = EW_SCRATCH(ctx, uint32_t, 32 * worker_count * job->word_count);
    launch_pass(ctx, &write_subgraphs_descriptor, args, worker_count, WRITING_LIST_BYTES);
}

ew_status ew_extract_enclosing_subgraphs(ew_context *ctx, const ew_graph *graph, ew_array src,
                                         ew_array dst, int64_t hops, int64_t fanout, uint64_t seed,
                                         ew_enclosing_subgraphs *subgraphs) {
    if (ew_begin_call(ctx) && ew_check_not_null(ctx, "subgraphs", subgraphs) &&
        ew_check_object(ctx, "graph", graph) && ew_check_endpoints(ctx, src, dst) &&
        ew_check_count(ctx, "hops", hops) &&
        (fanout >= -1 ||
         ew_fail(ctx, EW_INVALID, "fanout must be -1 or more, not %" PRId64, fanout)) &&
        ew_check_pairs_in_range(ctx, graph, src, dst)) {
        const enclosing_args args = {
            .job = {.hops = hops,
                    .fanout = fanout,
                    .key = ew_derive_key(seed, EW_STREAM_ENCLOSING_SUBGRAPHS)},
            .src = src,
            .dst = dst,
            .target_offset = ew_get_target_offset(&graph->csr)};
        extract_subgraphs(ctx, graph, args, subgraphs);
    }
    return ew_end_call(ctx);
}
