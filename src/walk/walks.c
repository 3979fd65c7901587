/* Random walks. A uniform step costs O(1), and a weighted or temporal one O(log degree).
 *
 * A node2vec step (Grover and Leskovec, "node2vec: Scalable Feature Learning for Networks", 2016)
 * is sampled by rejection, with a separate region of the envelope for the return edges (Yang et
 * al., "KnightKing: A Fast Distributed Graph Random Walk Engine", 2019). That takes at most about
 * max(q, 1 / q) trials, and falls back to an intersection of the two rows once that is cheaper. */
#include "graph/graph.h"
#include "sample/validation.h"
#include "walk/walks_kernels.h"

enum { TASKS_PER_CPU_THREAD = 16, MIN_STEPS_PER_TASK = 4096, BIASED_STEP_COST = 16 };

static bool is_biased(const ew_walk_options *options) {
    return options->biased && (options->p != 1 || options->q != 1);
}

static bool check_bias_parameter(ew_context *ctx, const char *name, double value) {
    return (value > 0 && ew_is_valid_weight(value)) ||
           ew_fail(ctx, EW_INVALID, "%s must be positive and finite, not %g", name, value);
}

static bool check_options(ew_context *ctx, const ew_graph *graph, int64_t walk_count,
                          const ew_walk_options *options) {
    if (options->biased) {
        check_bias_parameter(ctx, "p", options->p);
        check_bias_parameter(ctx, "q", options->q);
    }
    if (is_biased(options) && ew_is_provided(options->times))
        ew_fail(ctx, EW_INVALID, "with times, p and q must be 1, not %g and %g", options->p,
                options->q);
    const ew_sample_options filters = {.weighted = options->weighted, .times = options->times};
    return ew_check_sample_options(ctx, &filters, ew_get_traits(&graph->csr), walk_count);
}

/* The limits keep its products with any mass normal and finite. */
static double compute_factor(double parameter) {
    return 1 / MIN(MAX(parameter, 0x1p-900), 0x1p900);
}

static ew_walk_graph prepare_graph(ew_context *ctx, const ew_graph *graph,
                                   const ew_walk_options *options, int64_t step_count) {
    const bool by_time = ew_is_provided(options->times);
    ew_walk_graph result = {.csr = graph->csr,
                            .rows = ew_get_sampling_csr(ctx, graph, options->weighted, by_time),
                            .has_unit_weights = !options->weighted && ew_is_simple_graph(graph)};
    result.targets = ew_get_target_table(ctx, graph, options->weighted, by_time, step_count);
    if (!is_biased(options)) return result;
    result.bias = (ew_walk_bias){compute_factor(options->p), 1, compute_factor(options->q)};
    if (options->q != 1) result.row_sets = ew_get_row_sets(ctx, graph, step_count);
    return result;
}

static int64_t get_walks_per_worker(const ew_context *ctx, int64_t walk_count, int64_t length) {
    if (ew_get_warp_size(ctx) > 1) return WALK_THREADS;
    const int64_t count = MAX(walk_count / ctx->processor_count / TASKS_PER_CPU_THREAD,
                              MIN_STEPS_PER_TASK / (length + 1));
    return (count / INTERLEAVED_WALKS + 1) * INTERLEAVED_WALKS;
}

static void sample_walks(ew_context *ctx, const ew_graph *graph, ew_array starts, int64_t length,
                         const ew_walk_options *options, ew_array *walks) {
    if (!ew_check_capacity(ctx, "walks", starts.len, (size_t)(length + 1) * ew_get_id_width(walks)))
        return;
    walk_args args = {.starts = starts,
                      .times = options->times,
                      .length = length,
                      .walks_per_worker = get_walks_per_worker(ctx, starts.len, length),
                      .key = ew_derive_key(options->seed, EW_STREAM_WALKS),
                      .errors = EW_ZEROED_SCRATCH(ctx, walk_errors, 1)};
    args.walks =
        ew_prepare_id_output(ctx, "walks", walks, starts.len * (length + 1), graph->csr.rows - 1);
    args.graph = prepare_graph(ctx, graph, options, starts.len * length);
    const bool is_uniform = args.graph.targets.words && !args.graph.rows.cdf &&
                            !args.graph.rows.times && !is_biased(options);
    const size_t staged_nodes = is_uniform ? LOCKSTEP_NODES : STAGED_NODES;
    const ew_grid grid = {EW_CEIL_DIV(starts.len, args.walks_per_worker),
                          ew_get_warp_size(ctx) > 1 ? sizeof(uint32_t) * staged_nodes * WALK_THREADS
                                                    : 0,
                          (double)args.walks_per_worker * (double)length *
                              (is_biased(options) ? BIASED_STEP_COST : 1)};
    if (is_uniform) EW_LAUNCH_WORKERS(ctx, run_uniform_walks, grid, &args);
    else if (is_biased(options)) EW_LAUNCH_WORKERS(ctx, run_biased_walks, grid, &args);
    else EW_LAUNCH_WORKERS(ctx, run_first_order_walks, grid, &args);
    walk_errors errors;
    ew_copy_to_host(ctx, &errors, args.errors, sizeof errors);
    ew_check_id_error(ctx, "starts", errors.start, starts, graph->csr.rows);
    ew_check_time_error(ctx, errors.time);
}

ew_status ew_sample_walks(ew_context *ctx, const ew_graph *graph, ew_array starts, int64_t length,
                          const ew_walk_options *options, ew_array *walks) {
    const ew_walk_options resolved = EW_OPTIONS(ew_walk_options, options);
    if (ew_begin_call(ctx) && ew_check_unipartite(ctx, graph, "walks") &&
        ew_check_ids(ctx, "starts", starts) && ew_check_count(ctx, "length", length) &&
        check_options(ctx, graph, starts.len, &resolved))
        sample_walks(ctx, graph, starts, length, &resolved, walks);
    return ew_end_call(ctx);
}
