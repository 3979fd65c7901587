/* Neighbor sampling: one hop without relabelling, in O(nodes + sampled edges). */
#include "sample/neighbors.h"

#include "graph/graph.h"
#include "sample/validation.h"

/* Up to this size, outputs are allocated at their upper bound, which saves a synchronization. */
enum { MAX_BOUNDED_EDGES = 1 << 24 };

typedef struct {
    ew_hop_errors errors;
    ew_error_index exclude_error;
    int64_t edge_count;
} hop_status;

typedef struct {
    const ew_graph *graph;
    const ew_sample_options *options;
    const ew_exclusions *exclusions;
    ew_neighbors *sample;
    ew_hop hop;
    hop_status *status; /* on the device */
} neighbor_request;

/* An upper bound on the edges, or a value above MAX_BOUNDED_EDGES. */
static int64_t compute_bound(const neighbor_request *r) {
    const int64_t fanout = r->hop.fanout;
    if (fanout < 0) return INT64_MAX;
    const int64_t per_node = r->options->replace ? fanout : MIN(fanout, r->graph->max_degree);
    return r->hop.frontier.nodes.len * MIN(per_node, MAX_BOUNDED_EDGES + 1);
}

static void enqueue_plan(ew_context *ctx, neighbor_request *r) {
    ew_hop *hop = &r->hop;
    const int64_t node_count = hop->frontier.nodes.len;
    r->status = EW_ZEROED_SCRATCH(ctx, hop_status, 1);
    hop->errors = &r->status->errors;
    hop->sampler = ew_create_sampler(ctx, r->graph, r->options, r->options->exclude, (ew_array){0},
                                     &r->status->exclude_error);
    if (r->exclusions) ew_set_exclusions(ctx, &hop->sampler, *r->exclusions);
    hop->offsets =
        ew_prepare_output(ctx, "offsets", &r->sample->offsets, EW_INT64, node_count + 1).data;
    if (node_count == 0) ew_fill(ctx, hop->offsets, 0, sizeof *hop->offsets);
    ew_plan_hop(ctx, hop, ew_make_range(node_count), &r->status->edge_count);
}

static void enqueue_edges(ew_context *ctx, neighbor_request *r, int64_t capacity) {
    ew_hop_output *output = &r->hop.output;
    ew_neighbors *sample = r->sample;
    const int64_t node_count = r->hop.frontier.nodes.len;
    output->neighbors = ew_prepare_id_output(ctx, "neighbors", &sample->neighbors, capacity,
                                             r->graph->csr.column_count - 1);
    if (!r->options->without_sources)
        output->sources =
            ew_prepare_id_output(ctx, "sources", &sample->sources, capacity, node_count - 1);
    if (!r->options->without_edge_ids)
        output->edge_ids = ew_prepare_id_output(ctx, "edge_ids", &sample->edge_ids, capacity,
                                                r->graph->id_bound - 1);
    ew_sample_edges(ctx, &r->hop, ew_make_range(node_count), capacity);
}

/* Synchronizes, reports invalid input, and returns the number of edges. */
static int64_t read_status(ew_context *ctx, const neighbor_request *r) {
    hop_status status;
    ew_copy_to_host(ctx, &status, r->status, sizeof status);
    ew_check_id_error(ctx, "nodes", status.errors.node, r->hop.frontier.nodes, r->graph->csr.rows);
    ew_check_id_error(ctx, "exclude", status.exclude_error, r->options->exclude,
                      r->graph->id_bound);
    ew_check_time_error(ctx, status.errors.time);
    return status.edge_count;
}

static void finish(ew_context *ctx, const neighbor_request *r) {
    const int64_t edge_count = r->sample->neighbors.len = read_status(ctx, r);
    if (!r->options->without_sources) r->sample->sources.len = edge_count;
    if (!r->options->without_edge_ids) r->sample->edge_ids.len = edge_count;
}

void ew_sample_hop(ew_context *ctx, const ew_graph *graph, ew_frontier frontier, int number,
                   int64_t fanout, const ew_sample_options *options,
                   const ew_exclusions *exclusions, ew_neighbors *sample) {
    neighbor_request request = {.graph = graph,
                                .options = options,
                                .exclusions = exclusions,
                                .sample = sample,
                                .hop = {.frontier = frontier,
                                        .fanout = fanout,
                                        .key = ew_derive_hop_key(options->seed, (uint64_t)number),
                                        .output.mode = EW_WRITE_EDGES}};
    const int64_t bound = compute_bound(&request);
    const bool is_sync_free =
        ew_can_truncate_outputs(ctx) && !sample->neighbors.data && bound <= MAX_BOUNDED_EDGES;
    enqueue_plan(ctx, &request);
    enqueue_edges(ctx, &request, is_sync_free ? bound : read_status(ctx, &request));
    if (is_sync_free) finish(ctx, &request);
}

ew_status ew_sample_neighbors(ew_context *ctx, const ew_graph *graph, ew_array nodes,
                              int64_t fanout, const ew_sample_options *user_options,
                              ew_neighbors *sample) {
    const ew_sample_options options = EW_OPTIONS(ew_sample_options, user_options);
    if (ew_begin_call(ctx) && ew_check_not_null(ctx, "sample", sample) &&
        ew_check_object(ctx, "graph", graph) && ew_check_ids(ctx, "nodes", nodes) &&
        (!options.edges ||
         ew_fail(ctx, EW_INVALID, "only subgraphs can be induced or bidirectional")) &&
        ew_check_fanout(ctx, &options, 0, fanout) &&
        ew_check_sample_options(ctx, &options, ew_get_traits(&graph->csr), nodes.len))
        ew_sample_hop(ctx, graph, (ew_frontier){.nodes = nodes, .is_disjoint = options.disjoint}, 0,
                      fanout, &options, NULL, sample);
    return ew_end_call(ctx);
}
