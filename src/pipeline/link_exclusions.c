/* Excludes the edges of a batch's links, in O(log degree) for each. In a sampler's rows, the edges
 * between two nodes at one time are a run of positions. The graph caches the length of its longest
 * run, which bounds the exclusions, so that their count can stay on the device. */
#include "pipeline/link_exclusions_kernels.h"
#include "pipeline/state.h"

enum { SEARCH_COST = 16, MAX_SYNC_FREE_POSITIONS = 1 << 23 };
enum { BY_WEIGHT = 1, BY_TIME = 2 };

typedef struct {
    ew_object base;
    uint32_t value;
} cached_run_length;

static void *build_max_run_length(ew_context *ctx, const void *parent, int variant) {
    const ew_graph *graph = parent;
    const ew_sampling_csr rows =
        ew_get_sampling_csr(ctx, graph, variant & BY_WEIGHT, variant & BY_TIME);
    cached_run_length *length = ew_object_create(ctx, &graph->base, sizeof *length);
    if (!length) return NULL;
    const run_length_args args = {{graph->csr, rows}, EW_ZEROED_SCRATCH(ctx, uint32_t, 1)};
    EW_LAUNCH(ctx, measure_duplicate_run,
              ew_make_segmented_range(rows.offsets, graph->csr.rows, rows.position_count), &args);
    ew_copy_to_host(ctx, &length->value, args.max_length, sizeof length->value);
    return ew_object_finish(ctx, length);
}

static int64_t get_max_run_length(ew_context *ctx, const ew_graph *graph,
                                  const ew_sampling_csr *rows) {
    if (!graph->duplicate_count) return 1;
    const int variant = (rows->cdf ? BY_WEIGHT : 0) | (rows->times ? BY_TIME : 0);
    const cached_run_length *length = ew_cache_get(ctx, graph, build_max_run_length, variant);
    return length ? length->value : 0;
}

static ew_exclusions expand_runs(ew_context *ctx, const ew_graph *graph, link_run_args args,
                                 int64_t run_count, bool is_sync_free) {
    int64_t *count = EW_SCRATCH(ctx, int64_t, 1);
    const ew_range runs = ew_make_range(run_count);
    int64_t capacity = is_sync_free && run_count <= MAX_SYNC_FREE_POSITIONS
                           ? run_count * get_max_run_length(ctx, graph, &args.graph.rows)
                           : INT64_MAX;
    if (capacity > MAX_SYNC_FREE_POSITIONS)
        capacity = EW_COUNT(ctx, expand_link_runs, runs, &args).total;
    ew_check_count(ctx, "the number of excluded edges", capacity);
    args.positions = EW_SCRATCH(ctx, uint32_t, capacity);
    if (args.links.is_disjoint) args.roots = EW_SCRATCH(ctx, uint32_t, capacity);
    EW_SCAN(ctx, expand_link_runs, runs, &args, count);
    return (ew_exclusions){
        .positions = args.positions, .roots = args.roots, .count = count, .max_count = capacity};
}

ew_exclusions ew_find_link_exclusions(ew_context *ctx, const ew_graph *graph,
                                      const ew_sample_options *options, ew_link_list links,
                                      bool is_sync_free) {
    if (!ew_check_count(ctx, "the number of nonzeros, for sampling with exclusions",
                        graph->csr.nonzero_count))
        return (ew_exclusions){0};
    link_run_args args = {.graph = {graph->csr, ew_get_sampler_rows(ctx, graph, options)},
                          .links = links};
    const int64_t run_count =
        links.direction_count *
        (links.is_disjoint ? links.source_count + links.target_count : links.link_count);
    args.runs = ew_allocate_key_values(ctx, run_count);
    EW_LAUNCH(ctx, find_link_run, ew_make_range_with_cost(run_count, SEARCH_COST), &args);
    if (!links.is_disjoint) {
        ew_key_values temporary = ew_allocate_key_values(ctx, run_count);
        ew_sort(ctx, &args.runs, &temporary, run_count,
                ew_bit_width((uint64_t)args.graph.rows.position_count));
    }
    return expand_runs(ctx, graph, args, run_count, is_sync_free);
}

void ew_exclude_links(ew_context *ctx, ew_pipeline_batch *p, int r) {
    const ew_batch *b = &p->batch;
    const ew_relation *relation = &b->relations[r];
    const int source_type = p->request.source_type, target_type = p->request.target_type;
    const bool is_forward = relation->from == source_type && relation->to == target_type,
               is_backward = relation->from == target_type && relation->to == source_type;
    if (!(is_forward || is_backward) || p->input_count == 0) return;
    const ew_link_list links = {.row_nodes = is_forward ? p->sources.data : p->targets.data,
                                .column_nodes = is_forward ? p->targets.data : p->sources.data,
                                .times = p->times,
                                .link_count = p->input_count,
                                .source_count = p->sources.len,
                                .target_count = p->targets.len,
                                .direction_count = is_forward + is_backward,
                                .is_disjoint = ew_is_disjoint_batch(b),
                                .keeps_sources = p->request.negatives.keep_sources};
    b->edge_lists[r].exclusions =
        ew_find_link_exclusions(ctx, relation->graph, &b->options, links, b->is_sync_free);
}
