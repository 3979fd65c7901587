/* Single-linkage clustering, whose merges are the edges of the minimum spanning forest in order of
 * weight (Gower and Ross, "Minimum Spanning Trees and Single Linkage Cluster Analysis", 1969). A
 * merge refers to the clusters of earlier merges. dendrogram.c finds those in parallel. For the
 * CPU, and for small graphs, one host thread finds them in O(n) union-find operations. */
#include "core/algorithm.h"
#include "forest/dendrogram.h"
#include "forest/forest.h"
#include "forest/linkage_kernels.h"
#include "graph/graph.h"

#include <math.h>
#include <stdlib.h>

enum { PREFETCH_DISTANCE = 16, MIN_GPU_DENDROGRAM_NODES = 1 << 14 };

/* A node of a serial union-find, with union by size and path halving. */
typedef struct {
    uint32_t parent, size;
    int64_t cluster_id; /* at a root: its cluster in SciPy's numbering */
} cluster_node;

static uint32_t find_cluster_root(cluster_node *nodes, uint32_t node) {
    while (nodes[node].parent != node) node = nodes[node].parent = nodes[nodes[node].parent].parent;
    return node;
}

static void merge_clusters(cluster_node *nodes, ew_linkage_edge edge, int64_t cluster_id,
                           double *row) {
    cluster_node *u = &nodes[find_cluster_root(nodes, edge.src)];
    cluster_node *v = &nodes[find_cluster_root(nodes, edge.dst)];
    ew_write_linkage_row(row, u->cluster_id, v->cluster_id, edge.distance, u->size + v->size);
    if (u->size < v->size) EW_SWAP(cluster_node *, u, v);
    v->parent = u->parent;
    u->size += v->size;
    u->cluster_id = cluster_id;
}

static void fill_matrix(ew_context *ctx, const ew_linkage_edge *edges, int64_t edge_count,
                        cluster_node *nodes, int64_t node_count, double *matrix) {
    for (int64_t i = 0; i < node_count; i++) {
        if (ew_poll_cancellation_at(ctx, i)) return;
        nodes[i] = (cluster_node){.parent = (uint32_t)i, .size = 1, .cluster_id = i};
    }
    for (int64_t i = 0; i < edge_count; i++) {
        if (ew_poll_cancellation_at(ctx, i)) return;
        /* Two stages: the endpoints, then their parents. */
        const ew_linkage_edge first_stage = edges[MIN(i + 2 * PREFETCH_DISTANCE, edge_count - 1)];
        const ew_linkage_edge second_stage = edges[MIN(i + PREFETCH_DISTANCE, edge_count - 1)];
        ew_prefetch_on_cpu(nodes, first_stage.src, sizeof *nodes);
        ew_prefetch_on_cpu(nodes, first_stage.dst, sizeof *nodes);
        ew_prefetch_on_cpu(nodes, nodes[second_stage.src].parent, sizeof *nodes);
        ew_prefetch_on_cpu(nodes, nodes[second_stage.dst].parent, sizeof *nodes);
        merge_clusters(nodes, edges[i], node_count + i, matrix + 4 * i);
    }
    /* The components of a disconnected graph are merged at an infinite distance. */
    int64_t row = edge_count;
    for (uint32_t node = 1; row < node_count - 1 && !ew_poll_cancellation_at(ctx, node); node++) {
        if (find_cluster_root(nodes, node) == find_cluster_root(nodes, 0)) continue;
        const ew_linkage_edge edge = {.src = 0, .dst = node, .distance = INFINITY};
        merge_clusters(nodes, edge, node_count + row, matrix + 4 * row);
        row++;
    }
}

static void compute_matrix_on_host(ew_context *ctx, const ew_linkage_edge *device_edges,
                                   int64_t edge_count, int64_t node_count, ew_array output) {
    ew_linkage_edge *edges = ew_allocate_host((size_t)node_count * sizeof *edges);
    cluster_node *nodes = ew_allocate_host((size_t)node_count * sizeof *nodes);
    double *matrix = ew_allocate_host((size_t)output.len * sizeof *matrix);
    if (edges && nodes && matrix) {
        ew_copy_to_host(ctx, edges, device_edges, (size_t)edge_count * sizeof *edges);
        if (ew_ok(ctx)) fill_matrix(ctx, edges, edge_count, nodes, node_count, matrix);
        ew_copy(ctx, output.data, matrix, (size_t)output.len * sizeof *matrix);
        ew_synchronize(ctx);
    } else {
        ew_fail(ctx, EW_NO_MEMORY, "not enough host memory for the linkage of %" PRId64 " nodes",
                node_count);
    }
    free(edges);
    free(nodes);
    free(matrix);
}

static void compute_matrix_on_cpu(ew_context *ctx, const ew_linkage_edge *edges, int64_t edge_count,
                                  int64_t node_count, ew_array output) {
    cluster_node *nodes = EW_SCRATCH(ctx, cluster_node, node_count);
    if (ew_ok(ctx)) fill_matrix(ctx, edges, edge_count, nodes, node_count, output.data);
}

static void sort_edges(ew_context *ctx, linkage_args args) {
    const int64_t edge_count = args.forest.src.len;
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    args.sorted = ew_allocate_key_values(ctx, edge_count);
    ew_key_values temporary = ew_allocate_key_values(ctx, edge_count);
    EW_LAUNCH(ctx, write_distance_key, ew_make_range(edge_count), &args);
    ew_sort(ctx, &args.sorted, &temporary, edge_count, 8 * ew_get_width(args.forest.weights.type));
    EW_LAUNCH(ctx, gather_linkage_edge, ew_make_range_with_cost(edge_count, 4), &args);
    ew_rewind_scratch(ctx, checkpoint);
}

static void check_min_distance(ew_context *ctx, const ew_linkage_edge *sorted_edges) {
    ew_linkage_edge edge;
    ew_copy_to_host(ctx, &edge, sorted_edges, sizeof edge);
    if (edge.distance < 0)
        ew_fail(ctx, EW_INVALID,
                "weights are distances and must not be negative, but nodes %u and %u are %g apart",
                edge.src, edge.dst, edge.distance);
}

ew_status ew_single_linkage(ew_context *ctx, const ew_graph *graph, ew_array *matrix) {
    if (!ew_begin_call(ctx) || !ew_check_object(ctx, "graph", graph)) return ew_end_call(ctx);
    const int64_t node_count = ew_count_all_nodes(ctx, &graph->csr);
    const bool is_parallel = node_count <= EW_MAX_DENDROGRAM_NODES &&
                             ew_select_algorithm(ctx, "tree_contraction",
                                                 ctx->config.device == EW_CUDA &&
                                                     node_count >= MIN_GPU_DENDROGRAM_NODES);
    linkage_args args = {.forest = ew_compute_scratch_forest(ctx, graph, is_parallel)};
    const int64_t edge_count = args.forest.src.len;
    const ew_array output =
        ew_prepare_output(ctx, "matrix", matrix, EW_FLOAT64, 4 * MAX(node_count - 1, 0));
    if (!ew_ok(ctx) || node_count < 2) return ew_end_call(ctx);
    args.edges = EW_SCRATCH(ctx, ew_linkage_edge, node_count - 1);
    sort_edges(ctx, args);
    if (edge_count) check_min_distance(ctx, args.edges);
    if (is_parallel) {
        if (edge_count < node_count - 1)
            EW_SCAN(ctx, append_infinite_edges, ew_make_range(node_count), &args, NULL);
        ew_build_dendrogram(ctx, args.edges, node_count, output.data);
    } else {
        (ctx->config.device == EW_CPU ? compute_matrix_on_cpu : compute_matrix_on_host)(
            ctx, args.edges, edge_count, node_count, output);
    }
    return ew_end_call(ctx);
}
