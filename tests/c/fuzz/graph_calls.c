/* Fuzz targets for the calls that take a graph. */
#include "fuzz.h"

#include <math.h>
#include <stdlib.h>

enum { HOP_COUNT = 3 };

typedef struct {
    ew_graph *graph;
    int64_t row_count, column_count, edge_count;
    ew_array src, dst; /* the input edge list */
    ew_graph_options options;
} random_graph;

static random_graph generate_graph(fuzz_case *fc) {
    random_graph g = {.row_count = generate_length(fc)};
    ew_graph_options *options = &g.options;
    const bool from_csr = sample_one_in(fc, 4);
    options->bipartite = sample_one_in(fc, 6);
    options->undirected =
        (!options->bipartite && !from_csr && sample_one_in(fc, 2)) || inject_invalid(fc);
    g.column_count = !options->bipartite    ? g.row_count
                     : sample_one_in(fc, 4) ? EW_MAX_COLUMNS
                                            : generate_length(fc);
    g.edge_count = g.row_count && g.column_count ? generate_length(fc) : 0;
    options->symmetric = options->undirected && sample_one_in(fc, 8);
    options->sized = true;
    options->nodes = inject_invalid(fc) ? generate_count(fc, 2) : g.row_count;
    options->columns = inject_invalid(fc) ? generate_count(fc, 2) : g.column_count;
    if (!sample_one_in(fc, 3))
        options->weights = generate_numbers(fc, g.edge_count, !sample_one_in(fc, 5));
    if (sample_one_in(fc, 2)) options->times = generate_numbers(fc, g.edge_count, true);
    else if (g.column_count < EW_MAX_COLUMNS && sample_one_in(fc, 3))
        options->node_times = generate_numbers(fc, g.column_count, true);
    g.src = generate_ids(fc, g.edge_count, g.row_count);
    g.dst = generate_ids(fc, g.edge_count, g.column_count);
    if (from_csr) {
        const ew_array offsets = generate_offsets(fc, g.row_count, g.edge_count);
        if (g.edge_count < 2000 && sample_one_in(fc, 4)) {
            options->id_bound =
                inject_invalid(fc) ? generate_count(fc, 9) : g.edge_count * g.edge_count;
            options->edge_ids = generate_ids(fc, g.edge_count, g.edge_count * g.edge_count);
        }
        RUN_CALL(fc, ew_graph_from_csr(fc->ctx, offsets, g.dst, options, &g.graph));
    } else {
        RUN_CALL(fc, ew_graph_from_edges(fc->ctx, g.src, g.dst, options, &g.graph));
    }
    return g;
}

static void hash_and_destroy_graph(fuzz_case *fc, ew_graph *graph) {
    for (ew_graph_field field = EW_OFFSETS; graph && field <= EW_EDGE_IDS; field++) {
        ew_array array;
        register_output(fc, &array);
        RUN_CALL(fc, ew_graph_export(fc->ctx, graph, field, &array));
    }
    ew_graph_destroy(graph);
}

static void fuzz_graph_queries(fuzz_case *fc, const random_graph *g) {
    ew_graph *simple = NULL, *copy = NULL;
    RUN_CALL(fc, ew_graph_simplify(fc->ctx, g->graph, &simple));
    ew_graph *pinned = NULL; /* remains NULL without a GPU */
    if (sample_one_in(fc, 3) && !fc->config.fails_allocations)
        ew_graph_pin(fc->ctx, simple, &pinned);
    RUN_CALL(fc, ew_graph_copy(fc->ctx, fc->ctx, pinned ? pinned : simple, &copy));
    ew_graph_destroy(pinned);
    ew_graph_destroy(simple);
    const ew_graph_field field = (ew_graph_field)generate_choice(fc, EW_DEGREES + 1);
    ew_array array;
    register_output(fc, &array);
    RUN_CALL(fc, ew_graph_export(fc->ctx, copy, field, &array));
    hash_and_destroy_graph(fc, copy);
    ew_graph *reversed = NULL;
    if (g->column_count < EW_MAX_COLUMNS || fc->config.injects_invalid)
        RUN_CALL(fc, ew_graph_reverse(fc->ctx, g->graph, &reversed));
    hash_and_destroy_graph(fc, reversed);
    ew_array second_output;
    register_id_output(fc, &array);
    register_id_output(fc, &second_output);
    RUN_CALL(fc, ew_graph_get_edges(fc->ctx, g->graph, &array, &second_output));
    const ew_array dst = generate_ids(fc, g->edge_count, g->column_count);
    register_output(fc, &array);
    RUN_CALL(fc, ew_has_edges(fc->ctx, g->graph, g->src, dst, &array));
    const ew_array times = sample_one_in(fc, 3) ? g->options.times : (ew_array){0};
    if (g->edge_count > 5000) return; /* the output is quadratic in parallel edges */
    register_id_output(fc, &array);
    register_id_output(fc, &second_output);
    RUN_CALL(fc, ew_match_edges(fc->ctx, g->graph, g->src, g->dst, times, &second_output, &array));
    register_id_output(fc, &array);
    RUN_CALL(fc, ew_find_edges(fc->ctx, g->graph, g->src, dst, times, &array));
}

static void fuzz_forest(fuzz_case *fc, const random_graph *g) {
    ew_forest_options options = {.maximum = sample_one_in(fc, 2)};
    if (sample_one_in(fc, 4)) options.labels = generate_ids(fc, g->row_count, g->row_count);
    options.capped = sample_one_in(fc, 4);
    options.max_rounds = generate_count(fc, 4);
    options.symmetric = sample_one_in(fc, 4);
    ew_forest forest;
    ew_array *ids[] = {&forest.src, &forest.dst, &forest.edge_ids, &forest.labels};
    for (int k = 0; k < 4; k++) register_id_output(fc, ids[k]);
    register_output(fc, &forest.weights);
    if (sample_one_in(fc, 4))
        RUN_CALL(fc, ew_spanning_forest_of_edges(fc->ctx, g->src, g->dst, &g->options, &options,
                                                 &forest));
    else RUN_CALL(fc, ew_spanning_forest(fc->ctx, g->graph, &options, &forest));
    int64_t component_count = 0;
    register_id_output(fc, &forest.labels);
    RUN_CALL(fc, ew_connected_components(fc->ctx, g->graph, &forest.labels, &component_count));
    if (!fc->status) update_digest(fc, &component_count, sizeof component_count);
    register_output(fc, &forest.weights);
    RUN_CALL(fc, ew_single_linkage(fc->ctx, g->graph, &forest.weights));
}

static ew_sample_options generate_sample_options(fuzz_case *fc, const random_graph *g,
                                                 int64_t root_count) {
    ew_sample_options options = {.seed = (uint64_t)generate_below(fc, INT64_MAX)};
    options.weighted = (g->options.weights.type && sample_one_in(fc, 2)) || inject_invalid(fc);
    options.replace = sample_one_in(fc, 4);
    options.disjoint = sample_one_in(fc, 4);
    options.without_sources = sample_one_in(fc, 8);
    options.without_edge_ids = sample_one_in(fc, 8);
    if (g->edge_count && sample_one_in(fc, 3))
        options.exclude = generate_ids(fc, generate_length(fc), g->edge_count);
    if (!((g->options.times.type || g->options.node_times.type) && sample_one_in(fc, 2)) &&
        !inject_invalid(fc))
        return options;
    options.times = sample_one_in(fc, 4) ? generate_numbers(fc, root_count, true)
                                         : generate_ids(fc, root_count, 128);
    options.before = sample_one_in(fc, 3);
    options.latest = sample_one_in(fc, 3);
    options.windowed = sample_one_in(fc, 3);
    options.window = generate_count(fc, 64);
    options.real_window = inject_invalid(fc) ? NAN : (double)options.window;
    return options;
}

static void register_subgraph_outputs(fuzz_case *fc, ew_sampled_nodes *nodes,
                                      ew_sampled_edges *edges) {
    ew_array *ids[] = {&nodes->ids, &nodes->roots, &edges->src, &edges->dst, &edges->ids};
    for (int k = 0; k < 5; k++) register_id_output(fc, ids[k]);
}

/* Passes a workspace that is too small: ew_sample_subgraph_into must fail instead of allocating. */
static void fuzz_sample_subgraph_into(fuzz_case *fc, const random_graph *g, ew_array roots,
                                      const int64_t *fanouts, const ew_sample_options *options) {
    ew_subgraph_room bounds = {0};
    RUN_CALL(fc,
             ew_subgraph_bounds(fc->ctx, g->graph, roots, fanouts, HOP_COUNT, options, &bounds));
    static const uint8_t zeros[sizeof(ew_subgraph_sizes)];
    const ew_capture capture = {.workspace = to_device(fc, zeros, 16, EW_UINT8),
                                .sizes = to_device(fc, zeros, sizeof zeros, EW_UINT8).data};
    ew_subgraph subgraph;
    register_subgraph_outputs(fc, &subgraph.nodes, &subgraph.edges);
    RUN_CALL(fc, ew_sample_subgraph_into(fc->ctx, g->graph, roots, fanouts, HOP_COUNT, options,
                                         capture, &subgraph));
}

static void fuzz_heterogeneous(fuzz_case *fc, const random_graph *g, ew_array roots,
                               const int64_t *fanouts, int hop_count, ew_sample_options options) {
    const int dst_type = inject_invalid(fc) ? 2 : g->options.bipartite;
    const bool has_lengths = options.exclude.len >= 0 && roots.len >= 0;
    const ew_array exclude_roots = options.disjoint && sample_one_in(fc, 2) && has_lengths
                                       ? generate_ids(fc, options.exclude.len, roots.len + 1)
                                       : (ew_array){0};
    const ew_relation relations[] = {
        {g->graph, 0, dst_type, fanouts, options.exclude, exclude_roots},
        {g->graph, 0, 1, fanouts}};
    ew_sampled_nodes nodes[2];
    ew_sampled_edges edges[2];
    options.exclude = (ew_array){0};
    for (int k = 0; k < 2; k++) register_subgraph_outputs(fc, &nodes[k], &edges[k]);
    RUN_CALL(fc, ew_sample_heterogeneous(fc->ctx, (ew_array[]){roots, {0}}, 2, relations, 2,
                                         hop_count, &options, nodes, edges));
}

static void fuzz_sampling(fuzz_case *fc, const random_graph *g) {
    const int64_t count = g->row_count ? generate_length(fc) / 8 : 0;
    const ew_array roots = generate_ids(fc, count, g->row_count);
    ew_sample_options options = generate_sample_options(fc, g, count);
    int64_t fanouts[HOP_COUNT];
    for (int hop = 0; hop < HOP_COUNT; hop++)
        fanouts[hop] =
            count < 20 && hop < 2 && sample_one_in(fc, 4) ? -1 : generate_count(fc, hop ? 4 : 40);
    if (options.weighted && count < 20 && sample_one_in(fc, 2))
        fanouts[0] = generate_count(fc, 400);
    ew_neighbors sample;
    ew_array *ids[] = {&sample.neighbors, &sample.sources, &sample.edge_ids};
    for (int k = 0; k < 3; k++) register_id_output(fc, ids[k]);
    register_output(fc, &sample.offsets);
    RUN_CALL(fc, ew_sample_neighbors(fc->ctx, g->graph, roots, fanouts[0], &options, &sample));
    if (sample_one_in(fc, 8)) fuzz_sample_subgraph_into(fc, g, roots, fanouts, &options);

    const int hop_count =
        inject_invalid(fc) ? EW_MAX_HOPS + 1 : (int)generate_below(fc, HOP_COUNT + 1);
    options.edges = count < 100 && sample_one_in(fc, 2)
                        ? (ew_subgraph_edges)generate_choice(fc, EW_BIDIRECTIONAL + 1)
                        : EW_SAMPLED;
    if (g->graph && count < 2000 && sample_one_in(fc, 2)) {
        fuzz_pipeline(fc, g->graph,
                      (ew_batch_request){.hops = hop_count, .options = options, .sources = roots},
                      fanouts);
    } else if (g->options.bipartite || sample_one_in(fc, 4)) {
        fuzz_heterogeneous(fc, g, roots, fanouts, hop_count, options);
    } else {
        ew_subgraph subgraph;
        register_subgraph_outputs(fc, &subgraph.nodes, &subgraph.edges);
        RUN_CALL(fc, ew_sample_subgraph(fc->ctx, g->graph, roots, fanouts, hop_count, &options,
                                        &subgraph));
        if (!fc->status)
            update_digest(fc, subgraph.nodes.per_hop, (size_t)(hop_count + 1) * sizeof(int64_t));
    }
}

static void fuzz_walks(fuzz_case *fc, const random_graph *g) {
    static const double parameters[] = {1, 0.25, 3, 1e9, 1e-9, 0.5};
    const int64_t count = g->row_count ? generate_length(fc) / 8 : 0;
    const ew_sample_options filters = generate_sample_options(fc, g, count);
    ew_walk_options options = {filters.seed, filters.weighted, .times = filters.times};
    options.biased = (!filters.times.type && !sample_one_in(fc, 4)) || inject_invalid(fc);
    options.p = inject_invalid(fc) ? 0 : parameters[generate_below(fc, 6)];
    options.q = inject_invalid(fc) ? NAN : parameters[generate_below(fc, 6)];
    const ew_array starts = generate_ids(fc, count, g->row_count);
    const int64_t length = count ? generate_count(fc, 20) : generate_below(fc, 20);
    ew_array walks;
    register_id_output(fc, &walks);
    RUN_CALL(fc, ew_sample_walks(fc->ctx, g->graph, starts, length, &options, &walks));

    const ew_array sources = generate_ids(fc, count % 16, g->row_count);
    const double alpha = inject_invalid(fc) ? -1 : 0.2 * (double)(1 + generate_below(fc, 5));
    const double epsilon = inject_invalid(fc) ? NAN : 1 / (double)(1 << generate_below(fc, 18));
    const int64_t top = sample_one_in(fc, 2) ? -1 : generate_count(fc, 50);
    ew_ppr ppr;
    register_output(fc, &ppr.offsets);
    register_id_output(fc, &ppr.nodes);
    register_output(fc, &ppr.scores);
    RUN_CALL(fc, ew_compute_ppr(fc->ctx, g->graph, sources, alpha, epsilon, top, &ppr));
}

static void fuzz_pairs(fuzz_case *fc, const random_graph *g) {
    const int64_t count = g->row_count && g->column_count ? generate_length(fc) % 12 : 0;
    const ew_array src = generate_ids(fc, count, g->row_count);
    const ew_array dst = generate_ids(fc, count, g->column_count);
    const uint64_t seed = (uint64_t)generate_below(fc, INT64_MAX);
    ew_enclosing_subgraphs s;
    register_output(fc, &s.node_offsets);
    register_id_output(fc, &s.nodes);
    RUN_CALL(fc, ew_find_common_neighbors(fc->ctx, g->graph, src, dst, &s.node_offsets, &s.nodes));

    const int64_t hops = generate_count(fc, 4);
    const int64_t fanout = sample_one_in(fc, 2) ? -1 : generate_count(fc, 9);
    ew_array *outputs[] = {&s.node_offsets, &s.edge_offsets, &s.labels, &s.nodes, &s.src, &s.dst};
    for (int k = 0; k < 6; k++) (k < 3 ? register_output : register_id_output)(fc, outputs[k]);
    RUN_CALL(fc,
             ew_extract_enclosing_subgraphs(fc->ctx, g->graph, src, dst, hops, fanout, seed, &s));

    ew_hard_negative_options options = {seed,
                                        (ew_shortfall)generate_choice(fc, EW_SHORT_FEWER + 1)};
    options.exclude = sample_one_in(fc, 2) ? g->graph : NULL;
    const int64_t target_count = generate_count(fc, 40);
    ew_array array;
    register_id_output(fc, &array);
    RUN_CALL(fc,
             ew_select_hard_negatives(fc->ctx, g->graph, src, dst, target_count, &options, &array));
    const ew_link_scores scores = {.ppr = register_output(fc, &array)};
    RUN_CALL(fc, ew_score_links(fc->ctx, g->graph, src, dst, scores));
}

static void fuzz_negatives(fuzz_case *fc, const random_graph *g) {
    ew_negative_options options = {.seed = (uint64_t)generate_below(fc, INT64_MAX)};
    options.repeats = sample_one_in(fc, 3);
    options.unchecked = sample_one_in(fc, 4);
    options.if_short = (ew_shortfall)generate_choice(fc, EW_SHORT_PAD + 1);
    if (g->column_count < EW_MAX_COLUMNS && sample_one_in(fc, 5))
        options.weights = generate_numbers(fc, g->column_count, true);
    ew_array src, dst;
    int64_t count =
        generate_count(fc, 1 + (options.weights.type ? g->row_count / 8 : generate_length(fc)));
    ew_weight_table *table = NULL;
    if (options.weights.type && sample_one_in(fc, 2)) {
        RUN_CALL(fc, ew_weight_table_create(fc->ctx, options.weights, &table));
        options.weight_table = table;
        if (sample_one_in(fc, 2) && !g->options.bipartite) options.source_weight_table = table;
        if (!inject_invalid(fc)) options.weights = (ew_array){0};
    }
    register_id_output(fc, &src);
    register_id_output(fc, &dst);
    RUN_CALL(fc, ew_sample_negatives(fc->ctx, g->graph, count, &options, &src, &dst));
    const int64_t node_count = g->row_count ? generate_length(fc) / 8 : 0;
    const ew_array nodes = generate_ids(fc, node_count, g->row_count);
    options.hard = sample_one_in(fc, 2);
    if (!inject_invalid(fc)) options.source_weight_table = NULL;
    count = generate_count(fc, 12);
    if ((g->options.times.type && !options.hard && !options.weights.type && !table) ||
        inject_invalid(fc)) {
        if (!sample_one_in(fc, 4)) options.times = generate_ids(fc, node_count, 128);
        options.historical = (double)generate_count(fc, 5) / 4;
        if (sample_one_in(fc, 2)) options.history = g->graph;
    }
    register_id_output(fc, &dst);
    RUN_CALL(fc, ew_sample_negatives_for(fc->ctx, g->graph, nodes, count, &options, &dst));
    ew_weight_table_destroy(table);
}

static void fuzz_link_prediction(fuzz_case *fc, const random_graph *g) {
    ew_split_options options = {.valid = inject_invalid(fc) ? NAN : 0.1};
    options.test = (double)generate_count(fc, 8) / 10;
    options.seed = (uint64_t)generate_below(fc, INT64_MAX);
    options.by_time = g->options.times.type && sample_one_in(fc, 2);
    options.connected = options.by_time ? inject_invalid(fc) : sample_one_in(fc, 3);
    options.with_ids = sample_one_in(fc, 2);
    options.keep_repeats = options.by_time ? sample_one_in(fc, 2) : inject_invalid(fc);
    options.per_source =
        options.connected || g->options.undirected ? inject_invalid(fc) : sample_one_in(fc, 2);
    options.valid_count = generate_count(fc, options.per_source ? 3 : 1);
    options.test_count = generate_count(fc, options.per_source ? 3 : 1);
    ew_split split = {0};
    ew_array *ids[] = {&split.valid_src, &split.valid_dst, &split.test_src,
                       &split.test_dst,  &split.valid_ids, &split.test_ids};
    for (int k = 0; k < 6; k++) register_id_output(fc, ids[k]);
    RUN_CALL(fc, ew_split_edges(fc->ctx, g->graph, &options, &split));
    hash_and_destroy_graph(fc, split.train);

    const int64_t count = g->row_count && g->column_count ? generate_length(fc) / 8 : 0;
    const ew_array src = generate_ids(fc, count, g->row_count);
    const ew_array dst = generate_ids(fc, count * (1 + generate_below(fc, 3)), g->column_count);
    ew_array scores[6], *outputs[6];
    for (int k = 0; k < 6; k++)
        outputs[k] = k >= 4 || !g->options.bipartite || inject_invalid(fc)
                         ? register_output(fc, &scores[k])
                         : NULL;
    const ew_link_scores requested = {outputs[0], outputs[1], outputs[2],
                                      outputs[3], outputs[4], outputs[5]};
    RUN_CALL(fc, ew_score_links(fc->ctx, g->graph, src, dst, requested));
    const ew_array nodes = generate_ids(fc, count % 64, g->row_count);
    const ew_link_method method = (ew_link_method)generate_choice(fc, EW_PPR + 1);
    const int64_t top = generate_count(fc, 12);
    ew_predictions predictions;
    register_id_output(fc, &predictions.src);
    register_id_output(fc, &predictions.dst);
    register_output(fc, &predictions.scores);
    RUN_CALL(fc, ew_predict_links(fc->ctx, g->graph, nodes, top, method, &predictions));
}

void fuzz_graph(fuzz_case *fc) {
    void (*const targets[])(fuzz_case *, const random_graph *) = {
        fuzz_graph_queries, fuzz_forest,          fuzz_sampling, fuzz_sampling,
        fuzz_negatives,     fuzz_link_prediction, fuzz_walks,    fuzz_pairs};
    const random_graph g = generate_graph(fc);
    for (int k = 0; k < 2; k++)
        targets[generate_below(fc, sizeof targets / sizeof *targets)](fc, &g);
    ew_graph_destroy(g.graph);
}
