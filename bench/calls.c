/* edgewise_calls cpu|cuda EDGE_COUNT
 *
 * Prints the median time in milliseconds of each call in bench/interfaces.py. Reads the sources
 * (int64), targets (int64) and weights (float32) from standard input. */
#include <edgewise.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    EDGES_PER_NODE = 4,
    EDGES_PER_ROOT = 10,
    EDGES_PER_QUERY = 1000,
    SCORE_COLUMNS = 25,
    MIN_RUNS = 3,
    MAX_RUNS = 1001
};
static const double min_total_seconds = 0.05;

static ew_context *ctx;

/* The outputs of the timed call. They are freed outside the timed region, as in bench/timing.py. */
static struct {
    ew_array first, second;
    ew_index *index;
    ew_graph *graph;
    ew_forest forest;
    ew_neighbors neighbors;
    ew_subgraph subgraph;
    ew_split split;
    ew_predictions links;
    ew_metrics metrics;
    ew_ranking_metrics ranking_metrics;
    ew_ppr ppr;
    ew_enclosing_subgraphs pairs;
} out;

static void check_status(ew_status status) {
    if (status == EW_OK) return;
    (void)fprintf(stderr, "%s\n", ew_message(ctx));
    exit(1);
}

static void free_outputs(void) {
    ew_array *arrays[] = {&out.first,
                          &out.second,
                          &out.forest.src,
                          &out.forest.dst,
                          &out.forest.weights,
                          &out.forest.edge_ids,
                          &out.forest.labels,
                          &out.neighbors.offsets,
                          &out.neighbors.neighbors,
                          &out.neighbors.sources,
                          &out.neighbors.edge_ids,
                          &out.subgraph.nodes.ids,
                          &out.subgraph.edges.src,
                          &out.subgraph.edges.dst,
                          &out.subgraph.edges.ids,
                          &out.split.valid_src,
                          &out.split.valid_dst,
                          &out.split.test_src,
                          &out.split.test_dst,
                          &out.links.src,
                          &out.links.dst,
                          &out.links.scores,
                          &out.ppr.offsets,
                          &out.ppr.nodes,
                          &out.ppr.scores,
                          &out.pairs.node_offsets,
                          &out.pairs.edge_offsets,
                          &out.pairs.nodes,
                          &out.pairs.labels,
                          &out.pairs.src,
                          &out.pairs.dst};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++) ew_array_destroy(ctx, arrays[k]);
    ew_index_destroy(out.index);
    ew_graph_destroy(out.graph);
    ew_graph_destroy(out.split.train);
    memset(&out, 0, sizeof out);
}

static ew_array read_array(ew_type type, int64_t len) {
    // NOLINTNEXTLINE(clang-analyzer-optin.taint.TaintedAlloc): main validates len
    ew_array host_array = {calloc((size_t)len, (size_t)ew_type_width(type)), len, type},
             device_array = {0};
    if (!host_array.data ||
        fread(host_array.data, (size_t)ew_type_width(type), (size_t)len, stdin) != (size_t)len)
        exit(2);
    check_status(ew_array_copy(ctx, host_array, &device_array));
    free(host_array.data);
    return device_array;
}

static double get_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare_times(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The first run is a warm-up. */
#define TIME(name, call) \
    do { \
        double times[1 + MAX_RUNS], total = 0; \
        int run_count = 0; \
        for (; run_count <= MIN_RUNS || (total < min_total_seconds && run_count <= MAX_RUNS); \
             run_count++) { \
            const double start = get_seconds(); \
            check_status(call); \
            total += times[run_count] = get_seconds() - start; \
            free_outputs(); \
        } \
        qsort(times + 1, (size_t)run_count - 1, sizeof *times, compare_times); \
        printf("%s %g\n", name, 1e3 * times[1 + (run_count - 1) / 2]); \
    } while (0)

static void time_columns(ew_column keys, ew_column probes, ew_array weights) {
    ew_index *index = NULL;
    check_status(ew_index_create(ctx, keys, NULL, &index));
    TIME("isin", ew_isin(ctx, probes, keys, NULL, &out.first));
    TIME("Index", ew_index_create(ctx, keys, NULL, &out.index));
    TIME("contains", ew_index_contains(ctx, index, probes, &out.first));
    TIME("count", ew_index_count(ctx, index, probes, &out.first));
    TIME("find_first", ew_index_find_first(ctx, index, probes, &out.first));
    TIME("join", ew_index_join(ctx, index, probes, &out.first, &out.second));
    TIME("factorize", ew_factorize(ctx, keys, NULL, &out.first, &out.second, NULL));
    TIME("count_values", ew_count_values(ctx, keys, NULL, &out.first, &out.second, NULL));
    TIME("find_duplicates", ew_find_duplicates(ctx, keys, EW_KEEP_FIRST, NULL, &out.first));
    TIME("rank", ew_rank(ctx, (ew_column){weights}, NULL, &out.first));
    TIME("link_metrics",
         ew_link_metrics(ctx, weights, weights,
                         &(ew_metric_options){.cutoff_count = 3, .cutoffs = {1, 10, 50}},
                         &out.metrics));
    ew_index_destroy(index);
}

static void time_structure(const ew_graph *g, ew_array roots, ew_array targets,
                           int64_t query_count) {
    const ew_array queries = {roots.data, query_count, roots.type},
                   query_targets = {targets.data, query_count, targets.type};
    TIME("sample_walks", ew_sample_walks(ctx, g, roots, 10, NULL, &out.first));
    TIME("compute_ppr", ew_compute_ppr(ctx, g, queries, 0.15, 1e-4, 10, &out.ppr));
    TIME("find_common_neighbors",
         ew_find_common_neighbors(ctx, g, roots, targets, &out.first, &out.second));
    TIME("extract_enclosing_subgraphs",
         ew_extract_enclosing_subgraphs(ctx, g, roots, targets, 1, -1, 0, &out.pairs));
    TIME("select_hard_negatives",
         ew_select_hard_negatives(ctx, g, queries, query_targets, 5, NULL, &out.first));
}

/* The weights serve as a matrix of scores, and as one of features. */
static void time_matrices(const ew_graph *g, ew_array roots, ew_array weights) {
    const ew_matrix scores = {weights, weights.len / SCORE_COLUMNS, SCORE_COLUMNS};
    ew_array best = {0}, values = {0};
    ew_neighbors sample = {0};
    check_status(ew_select_top_k(ctx, scores, 1, NULL, &best, &values));
    check_status(ew_sample_neighbors(ctx, g, roots, 5, NULL, &sample));
    const ew_aggregation aggregation = {.features = weights,
                                        .width = EDGES_PER_NODE,
                                        .offsets = sample.offsets,
                                        .neighbors = sample.neighbors,
                                        .reduction = EW_REDUCE_MEAN};
    TIME("select_top_k", ew_select_top_k(ctx, scores, 5, NULL, &out.first, &out.second));
    TIME("rank_targets", ew_rank_targets(ctx, scores, best, EW_AVERAGE, NULL, &out.first));
    TIME("evaluate_ranking", ew_evaluate_ranking(ctx, (ew_matrix){best, best.len, 1}, g,
                                                 (ew_array){roots.data, best.len, roots.type},
                                                 (int64_t[]){1}, 1, &out.ranking_metrics));
    TIME("aggregate_neighbors", ew_aggregate_neighbors(ctx, &aggregation, &out.first));
    ew_array *inputs[] = {&best,           &values,         &sample.offsets, &sample.neighbors,
                          &sample.sources, &sample.edge_ids};
    for (size_t k = 0; k < sizeof inputs / sizeof *inputs; k++) ew_array_destroy(ctx, inputs[k]);
}

static void time_graphs(ew_array src, ew_array dst, ew_array weights) {
    const ew_graph_options options = {
        .undirected = true, .sized = true, .nodes = src.len / EDGES_PER_NODE, .weights = weights};
    const ew_array roots = {src.data, src.len / EDGES_PER_ROOT, src.type};
    const ew_array targets = {dst.data, roots.len, dst.type};
    ew_graph *multigraph = NULL, *g = NULL;
    check_status(ew_graph_from_edges(ctx, src, dst, &options, &multigraph));
    check_status(ew_graph_simplify(ctx, multigraph, &g));
    TIME("from_edges", ew_graph_from_edges(ctx, src, dst, &options, &out.graph));
    TIME("simplify", ew_graph_simplify(ctx, multigraph, &out.graph));
    TIME("get_edges", ew_graph_get_edges(ctx, g, &out.first, &out.second));
    TIME("has_edges", ew_has_edges(ctx, g, roots, targets, &out.first));
    TIME("find_edges", ew_find_edges(ctx, g, roots, targets, (ew_array){0}, &out.first));
    TIME("spanning_forest", ew_spanning_forest(ctx, g, NULL, &out.forest));
    TIME("connected_components", ew_connected_components(ctx, g, &out.first, NULL));
    TIME("single_linkage", ew_single_linkage(ctx, g, &out.first));
    TIME("sample_neighbors", ew_sample_neighbors(ctx, g, roots, 5, NULL, &out.neighbors));
    TIME("sample_subgraph",
         ew_sample_subgraph(ctx, g, roots, (int64_t[]){3, 2}, 2, NULL, &out.subgraph));
    TIME("sample_negatives", ew_sample_negatives(ctx, g, src.len, NULL, &out.first, &out.second));
    TIME("sample_negatives_for", ew_sample_negatives_for(ctx, g, roots, 5, NULL, &out.first));
    TIME("split_edges",
         ew_split_edges(ctx, g, &(ew_split_options){.valid = 0.05, .test = 0.1}, &out.split));
    TIME("score_links",
         ew_score_links(ctx, g, roots, targets, (ew_link_scores){.adamic_adar = &out.first}));
    TIME("predict_links", ew_predict_links(ctx, g, roots, 10, EW_ADAMIC_ADAR, &out.links));
    time_structure(g, roots, targets, src.len / EDGES_PER_QUERY + 1);
    time_matrices(g, roots, weights);
    ew_graph_destroy(multigraph);
    ew_graph_destroy(g);
}

int main(int argc, char **argv) {
    const int64_t edge_count = argc == 3 ? strtoll(argv[2], NULL, 10) : 0;
    if (edge_count < 1 || edge_count > EW_MAX_ROWS) return 2;
    const ew_device device = strcmp(argv[1], "cuda") == 0 ? EW_CUDA : EW_CPU;
    check_status(ew_context_create(&(ew_config){.device = device}, &ctx));
    const ew_array src = read_array(EW_INT64, edge_count), dst = read_array(EW_INT64, edge_count);
    const ew_array weights = read_array(EW_FLOAT32, edge_count);
    time_columns((ew_column){src}, (ew_column){dst}, weights);
    time_graphs(src, dst, weights);
    return 0;
}
