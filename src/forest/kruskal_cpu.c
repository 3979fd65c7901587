/* Kruskal's algorithm (Kruskal, "On the Shortest Spanning Subtree of a Graph and the Traveling
 * Salesman Problem", 1956): a sort, unless the edges are in order, and O(m) union-find operations
 * without atomics. */
#define EW_CPU_ONLY
#include "forest/kruskal.h"
#include "graph/row_cursor.h"

enum { PREFETCH_DISTANCE = 24 };

/* Path halving, for the parents of union_find.h. */
EW_INLINE uint32_t find_root(uint32_t *parents, uint32_t node) {
    for (uint32_t parent; (parent = parents[node]);) {
        const uint32_t grandparent = parents[parent - 1];
        if (!grandparent) return parent - 1;
        parents[node] = grandparent;
        node = grandparent - 1;
    }
    return node;
}

/* Adds the edge from the root `u` to the supernode `v` if it merges two components. Returns the
 * root of both. */
EW_INLINE uint32_t add_edge(const ew_forest_mask *forest, uint32_t u, uint32_t v, int64_t edge) {
    uint32_t *parents = forest->components.parents;
    if (parents[v] == u + 1) return u;
    v = find_root(parents, v);
    if (u == v) return u;
    if (ew_is_linked_below(u, v)) EW_SWAP(uint32_t, u, v);
    parents[v] = u + 1;
    forest->bitmap[edge / 32].bits |= 1U << edge % 32;
    return u;
}

EW_INLINE void add_rows(ew_context *ctx, const ew_forest_mask *forest, bool is_reversed) {
    const ew_csr *csr = &forest->csr;
    const ew_components *components = &forest->components;
    const int64_t step = is_reversed ? -1 : 1;
    for (int64_t row = is_reversed ? csr->rows - 1 : 0; ew_is_in_range(row, csr->rows);
         row += step) {
        const int64_t begin = forest->edge_offsets[row], end = forest->edge_offsets[row + 1];
        if (begin == end) continue;
        const int64_t shift = ew_get_nonzero_index(forest, row, 0);
        uint32_t root = find_root(components->parents, ew_get_supernode(components, row));
        for (int64_t edge = is_reversed ? end - 1 : begin; edge != (is_reversed ? begin - 1 : end);
             edge += step) {
            if (ew_poll_cancellation_at(ctx, edge)) return;
            const int64_t future = edge + shift + step * PREFETCH_DISTANCE;
            if (ew_is_in_range(future, csr->nonzero_count))
                ew_prefetch_on_cpu(components->parents, csr->columns[future], 4);
            root = add_edge(forest, root, ew_get_supernode(components, csr->columns[edge + shift]),
                            edge);
        }
    }
}

void ew_run_presorted_kruskal(ew_context *ctx, const ew_forest_mask *shared_forest,
                              bool is_reversed) {
    const ew_forest_mask forest = *shared_forest; /* so that no store can change it */
    if (!ew_ok(ctx)) return;
    if (is_reversed) add_rows(ctx, &forest, true);
    else add_rows(ctx, &forest, false);
}

typedef struct {
    uint32_t u, v;
} supernode_pair;

typedef struct {
    ew_forest_mask forest;
    ew_edge_order order;
    ew_key_values edges; /* weight keys and indexes */
    supernode_pair *pairs;
} kruskal_args;

EW_INLINE void load_tile(const kruskal_args *a, ew_tile tile, ew_type type) {
    const ew_forest_mask *forest = &a->forest;
    const ew_edge_order order = ew_with_weight_type(a->order, type);
    const ew_range edges = ew_get_edge_range(forest);
    ew_row_cursor cursor;
    ew_open_row_cursor(&cursor, &edges, tile);
    while (ew_load_next_rows(&cursor, &edges, tile)) {
        for (int k = 0; k < cursor.count; k++) {
            const int64_t row = cursor.rows[k], edge = cursor.begin + k;
            const int64_t nonzero = ew_get_nonzero_index(forest, row, edge);
            a->pairs[edge] = (supernode_pair){
                ew_get_supernode(&forest->components, row),
                ew_get_supernode(&forest->components, forest->csr.columns[nonzero])};
            a->edges.keys[edge] = ew_get_weight_key(&order, nonzero);
            a->edges.values[edge] = (uint32_t)edge;
        }
    }
}

EW_INLINE void load_edges(const kruskal_args *a, int64_t item) {
    EW_SPECIALIZE(a->order.weights.format.type, EW_FLOAT32, EW_FLOAT64, load_tile, a,
                  ew_get_tile(item, a->forest.edge_count));
}
EW_KERNEL(load_edges, kruskal_args)

/* Replaces the sorted keys by their edges' endpoints, which takes those cache misses out of the
 * serial loop. */
EW_INLINE void gather_pair(const kruskal_args *a, int64_t i) {
    const supernode_pair pair = a->pairs[a->edges.values[i]];
    a->edges.keys[i] = (uint64_t)pair.u << 32 | pair.v;
}
EW_KERNEL(gather_pair, kruskal_args)

void ew_run_kruskal(ew_context *ctx, const ew_forest_mask *shared_forest, ew_edge_order order) {
    const ew_forest_mask forest = *shared_forest;
    const int64_t count = forest.edge_count;
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    kruskal_args args = {.forest = forest,
                         .order = order,
                         .edges = ew_allocate_key_values(ctx, count),
                         .pairs = EW_SCRATCH(ctx, supernode_pair, count)};
    ew_key_values temporary = ew_allocate_key_values(ctx, count);
    EW_LAUNCH(ctx, load_edges, ew_make_tile_range(ctx, count), &args);
    ew_sort(ctx, &args.edges, &temporary, count, 64);
    EW_LAUNCH(ctx, gather_pair, ew_make_range(count), &args);
    const ew_key_values edges = args.edges;
    uint32_t *parents = forest.components.parents;
    for (int64_t i = 0, end = ew_ok(ctx) ? count : 0; i < end && !ew_poll_cancellation_at(ctx, i);
         i++) {
        const uint64_t future = edges.keys[MIN(i + PREFETCH_DISTANCE, end - 1)];
        ew_prefetch_on_cpu(parents, (int64_t)(future >> 32), 4);
        ew_prefetch_on_cpu(parents, (uint32_t)future, 4);
        add_edge(&forest, find_root(parents, (uint32_t)(edges.keys[i] >> 32)),
                 (uint32_t)edges.keys[i], edges.values[i]);
    }
    ew_rewind_scratch(ctx, checkpoint);
}
