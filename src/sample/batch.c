/* Multi-hop neighbor sampling (Hamilton, Ying and Leskovec, "Inductive Representation Learning on
 * Large Graphs", 2017), in O(roots + sampled edges) expected time. Each hop samples the edges of
 * its frontier (hop.h) and numbers the new nodes by first appearance (parallel/id_map.h). */
#include "sample/batch.h"

#include "sample/batch_kernels.h"
#include "sample/validation.h"

enum {
    SYNC_FREE_BYTES_PER_EDGE = 96,
    MAX_LOOSE_BOUND = 1 << 20 /* a fanout of -1 makes the bound far too high */
};

static int64_t bound_edges(const ew_batch *b, const ew_relation *relation, int hop,
                           int64_t frontier) {
    const ew_graph *graph = relation->graph;
    int64_t fanout = relation->fanouts[hop];
    if (fanout < 0 || graph->max_degree == 0 || (!b->options.replace && fanout > graph->max_degree))
        fanout = graph->max_degree;
    const int64_t edges = MIN(frontier, EW_MAX_BATCH_SIZE) * fanout;
    /* Only roots can be duplicates, so later hops sample each nonzero at most once. */
    const bool is_unique = hop > 0 && !ew_is_disjoint_batch(b) && !b->options.replace;
    return MIN(edges, is_unique ? graph->csr.nonzero_count : INT64_C(1) << 40);
}

static int64_t bound_distinct_nodes(const ew_batch *b, const ew_node_list *list, int64_t count) {
    return ew_is_disjoint_batch(b) ? count : MIN(count, list->size);
}

static void set_type_size(ew_context *ctx, ew_batch *b, int type, int64_t size) {
    int64_t *type_size = &b->node_lists[type].size;
    if (*type_size >= 0 && *type_size != size)
        ew_fail(ctx, EW_INVALID,
                "node type %d has %" PRId64 " nodes in one graph but %" PRId64 " in another", type,
                *type_size, size);
    *type_size = size;
}

static void check_exclude_roots(ew_context *ctx, const ew_batch *b, const ew_relation *relation) {
    const ew_array roots = relation->exclude_roots;
    if (!ew_is_provided(roots) || !ew_check_ids(ctx, "exclude_roots", roots)) return;
    if (!ew_is_disjoint_batch(b))
        ew_fail(ctx, EW_INVALID, "exclude_roots needs a disjoint subgraph");
    if (roots.len != relation->exclude.len)
        ew_fail(ctx, EW_INVALID, "exclude has %" PRId64 " elements but exclude_roots has %" PRId64,
                relation->exclude.len, roots.len);
}

static bool check_request(ew_context *ctx, ew_batch *b) {
    ew_graph_traits traits = {.has_times = b->allows_unused_times};
    int64_t roots = 0;
    for (int type = 0; type < b->types; type++) {
        if (ew_is_provided(b->roots[type])) ew_check_ids(ctx, "nodes", b->roots[type]);
        b->node_lists[type] = (ew_node_list){.size = -1, .first_root = roots};
        roots += ew_ok(ctx) ? b->roots[type].len : 0;
    }
    for (int r = 0; r < b->relation_count && ew_ok(ctx); r++) {
        const ew_relation *relation = &b->relations[r];
        if (!ew_is_in_range(relation->from, b->types) || !ew_is_in_range(relation->to, b->types))
            return ew_fail(ctx, EW_INVALID,
                           "relation %d joins the node types %d and %d, but there are %d", r,
                           relation->from, relation->to, b->types);
        if (!ew_check_object(ctx, "graph", relation->graph) ||
            (b->hops && !ew_check_not_null(ctx, "fanouts", relation->fanouts)))
            return false;
        if (b->options.edges == EW_BIDIRECTIONAL && relation->from != relation->to)
            ew_fail(ctx, EW_INVALID, "edges between two node types cannot be made bidirectional");
        for (int hop = 0; hop < b->hops; hop++)
            ew_check_fanout(ctx, &b->options, hop, relation->fanouts[hop]);
        check_exclude_roots(ctx, b, relation);
        set_type_size(ctx, b, relation->from, relation->graph->csr.rows);
        set_type_size(ctx, b, relation->to, relation->graph->csr.column_count);
        traits.has_weights |= ew_get_traits(&relation->graph->csr).has_weights;
        traits.has_times |= ew_get_traits(&relation->graph->csr).has_times;
        b->edge_lists[r] = (ew_edge_list){0};
    }
    if ((unsigned)b->options.edges > EW_BIDIRECTIONAL)
        ew_fail(ctx, EW_INVALID, "edges has the unknown value %d", (int)b->options.edges);
    ew_check_batch_size(ctx, roots);
    return ew_check_sample_options(ctx, &b->options, traits, roots);
}

int64_t ew_compute_batch_bounds(ew_context *ctx, ew_batch *b) {
    if (!check_request(ctx, b)) return 0;
    int64_t *expanded = b->sizes, *reached = b->sizes + b->types, total = 0;
    for (int type = 0; type < b->types; type++) {
        ew_node_list *list = &b->node_lists[type];
        if (list->size < 0) list->size = EW_MAX_ROWS;
        if (list->size == 0 && b->roots[type].len)
            ew_check_id_error(ctx, "nodes", ew_encode_error_index(0), b->roots[type], 0);
        list->capacity = b->roots[type].len;
        reached[type] = 0;
    }
    for (int hop = 0; hop < b->hops; hop++) {
        for (int type = 0; type < b->types; type++) {
            expanded[type] = reached[type];
            reached[type] = b->node_lists[type].capacity;
        }
        for (int r = 0; r < b->relation_count; r++) {
            const ew_relation *relation = &b->relations[r];
            const int64_t edges =
                bound_edges(b, relation, hop, reached[relation->from] - expanded[relation->from]);
            ew_node_list *list = &b->node_lists[relation->to];
            list->capacity += bound_distinct_nodes(b, list, edges);
            b->edge_lists[r].capacity += edges;
            total += edges;
        }
    }
    return total;
}

bool ew_can_be_sync_free(const ew_context *ctx, const ew_batch *b, int64_t max_edge_count) {
    if (b->options.edges) return false;
    for (int r = 0; r < b->relation_count && max_edge_count > MAX_LOOSE_BOUND; r++)
        for (int hop = 0; hop < b->hops; hop++)
            if (b->relations[r].fanouts[hop] < 0) return false;
    return (size_t)max_edge_count < ctx->device_bytes / 8 / SYNC_FREE_BYTES_PER_EDGE;
}

static uint32_t *grow_list(ew_context *ctx, const uint32_t *list, int64_t length,
                           int64_t capacity) {
    uint32_t *new_list = EW_SCRATCH(ctx, uint32_t, capacity);
    ew_copy(ctx, new_list, list, (size_t)length * sizeof *new_list);
    return new_list;
}

/* Capacity at least doubles, so that many relations do not copy a list many times. */
static int64_t grow_capacity(ew_context *ctx, int64_t capacity, int64_t min_capacity) {
    ew_check_batch_size(ctx, min_capacity);
    return MAX(min_capacity, MIN(2 * capacity, EW_MAX_BATCH_SIZE));
}

static void reserve_edges(ew_context *ctx, const ew_batch *b, ew_edge_list *list,
                          int64_t min_capacity) {
    if (list->dst && min_capacity <= list->capacity) return;
    const int64_t length = b->sizes[list->end];
    const bool is_bidirectional = b->options.edges == EW_BIDIRECTIONAL;
    list->capacity = grow_capacity(ctx, list->dst ? list->capacity : 0, min_capacity);
    list->dst = grow_list(ctx, list->dst, length, list->capacity);
    if (!b->options.without_sources || is_bidirectional)
        list->src = grow_list(ctx, list->src, length, list->capacity);
    if (!b->options.without_edge_ids) list->ids = grow_list(ctx, list->ids, length, list->capacity);
}

static void reserve_nodes(ew_context *ctx, const ew_batch *b, ew_node_list *list,
                          int64_t min_capacity) {
    if (list->id_map.ids && min_capacity <= list->capacity) return;
    const int64_t length = b->sizes[list->end];
    list->capacity = grow_capacity(ctx, list->id_map.ids ? list->capacity : 0, min_capacity);
    list->id_map.ids = grow_list(ctx, list->id_map.ids, length, list->capacity + 1);
    if (ew_is_disjoint_batch(b))
        list->id_map.roots = grow_list(ctx, list->id_map.roots, length, list->capacity + 1);
    ew_reserve_slots(ctx, &list->id_map, bound_distinct_nodes(b, list, list->capacity), length);
}

/* A new counter, whose value exceeds that of `previous` by at most `max_count`. */
static int add_counter(ew_batch *b, int previous, int64_t max_count) {
    b->sizes[b->counter_count] = b->sizes[previous] + max_count;
    return b->counter_count++;
}

static void read_counter(ew_context *ctx, ew_batch *b, int counter) {
    if (!b->is_sync_free)
        ew_copy_to_host(ctx, &b->sizes[counter], &b->counters[counter], sizeof *b->sizes);
}

static ew_range make_counter_range(const ew_batch *b, int first, int end) {
    return (ew_range){.count = b->sizes[end] - b->sizes[first],
                      .device_end = &b->counters[end],
                      .device_begin = &b->counters[first],
                      .cost = 2};
}

ew_hop ew_create_hop(const ew_batch *b, int relation, int first) {
    const ew_node_list *from = &b->node_lists[b->relations[relation].from];
    return (ew_hop){.sampler = b->edge_lists[relation].sampler,
                    .frontier = {.nodes = {from->id_map.ids, b->sizes[from->end], EW_UINT32},
                                 .first_node = &b->counters[first],
                                 .roots = from->id_map.roots,
                                 .is_disjoint = ew_is_disjoint_batch(b)},
                    .fanout = -1,
                    .seed = b->seed,
                    .errors = (ew_hop_errors *)&b->counters[EW_ERROR_COUNTERS]};
}

static void sample_and_relabel(ew_context *ctx, ew_batch *b, int r, ew_hop *hop, ew_range frontier,
                               int edge_end) {
    ew_edge_list *edges = &b->edge_lists[r];
    ew_node_list *nodes = &b->node_lists[b->relations[r].to];
    const ew_range samples = make_counter_range(b, edges->end, edge_end);
    const bool is_serial = !b->is_sync_free && ew_prefers_serial_relabelling(ctx, samples.count);
    uint32_t *roots = ew_is_disjoint_batch(b) ? EW_SCRATCH(ctx, uint32_t, samples.count) : NULL;
    nodes->id_map.list_roots = roots;
    const ew_relabel_args args = {.map = nodes->id_map,
                                  .values = edges->dst,
                                  .first = &b->counters[edges->end],
                                  .id_count = &b->counters[nodes->end]};
    /* A disjoint insertion reads the roots of other edges, so it needs a launch of its own. */
    hop->output = (ew_hop_output){
        .mode = is_serial || ew_is_disjoint_batch(b) ? EW_APPEND_EDGES : EW_APPEND_AND_INSERT,
        .neighbors = {edges->dst, 0, EW_UINT32},
        .sources = {edges->src, 0, EW_UINT32},
        .edge_ids = {edges->ids, 0, EW_UINT32},
        .roots = roots,
        .first_edge = args.first,
        .id_map = args.map,
        .id_count = args.id_count};
    if (b->is_sync_free) ew_run_hop(ctx, hop, frontier, samples.count, &b->counters[edge_end]);
    else ew_sample_edges(ctx, hop, frontier, samples.count);

    const int node_end = add_counter(b, nodes->end, bound_distinct_nodes(b, nodes, samples.count));
    if (!is_serial) {
        if (ew_is_disjoint_batch(b)) ew_insert_ids(ctx, &args, samples);
        ew_number_new_ids(ctx, &args, samples, &b->counters[node_end]);
        if (!b->is_sync_free) ew_resolve_slots(ctx, &args, samples);
    } else if (ew_ok(ctx)) {
        b->counters[node_end] = ew_relabel_serially(ctx, args, samples.count);
    }
    read_counter(ctx, b, node_end);
    nodes->end = node_end;
    edges->end = edge_end;
}

static void sample_relation(ew_context *ctx, ew_batch *b, int r, int number) {
    const ew_relation *relation = &b->relations[r];
    ew_edge_list *edges = &b->edge_lists[r];
    ew_node_list *nodes = &b->node_lists[relation->to];
    const int *ends = b->node_lists[relation->from].ends,
              first = number ? ends[number - 1] : EW_ZERO_COUNTER;
    const ew_range frontier = make_counter_range(b, first, ends[number]);
    const int64_t max_count = bound_edges(b, relation, number, frontier.count);
    if (max_count == 0) return;

    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    ew_hop hop = ew_create_hop(b, r, first);
    hop.fanout = relation->fanouts[number];
    hop.number = (uint64_t)r * EW_MAX_HOPS + (uint64_t)number;
    hop.key = ew_derive_hop_key(b->options.seed, hop.number);
    const int edge_end = add_counter(b, edges->end, max_count);
    if (!b->is_sync_free) {
        hop.output.first_edge = &b->counters[edges->end];
        hop.offsets = EW_SCRATCH(ctx, int64_t, frontier.count + 1);
        ew_plan_hop(ctx, &hop, frontier, &b->counters[edge_end]);
        read_counter(ctx, b, edge_end);
        const int64_t edge_count = b->sizes[edge_end] - b->sizes[edges->end];
        reserve_edges(ctx, b, edges, b->sizes[edge_end]);
        reserve_nodes(ctx, b, nodes,
                      b->sizes[nodes->end] + bound_distinct_nodes(b, nodes, edge_count));
    }
    if (ew_ok(ctx)) sample_and_relabel(ctx, b, r, &hop, frontier, edge_end);
    if (b->is_sync_free) ew_rewind_scratch(ctx, checkpoint);
}

static void init_lists(ew_context *ctx, ew_batch *b) {
    if (!b->counters)
        b->counters = EW_ZEROED_SCRATCH(ctx, int64_t,
                                        EW_COUNT_COUNTERS(b->types, b->relation_count, b->hops));
    b->counter_count = EW_FIRST_FREE_COUNTER;
    b->sizes[EW_ZERO_COUNTER] = 0;
    if (!ew_ok(ctx)) return;
    for (int type = 0; type < b->types; type++) {
        ew_node_list *list = &b->node_lists[type];
        const ew_array roots = b->roots[type];
        reserve_nodes(ctx, b, list, b->is_sync_free ? list->capacity : roots.len);
        list->root_error = b->counter_count++;
        list->ends[0] = list->end = add_counter(b, EW_ZERO_COUNTER, roots.len);
        const root_args args = {.id_map = list->id_map,
                                .roots = roots,
                                .type_size = list->size,
                                .first_root = list->first_root,
                                .error = (ew_error_index *)&b->counters[list->root_error],
                                .actual_count = list->root_count,
                                .root_count = &b->counters[list->end]};
        const ew_range range = {.count = roots.len, .device_end = list->root_count, .cost = 4};
        EW_LAUNCH(ctx, copy_root, range, &args);
        if (list->root_count) read_counter(ctx, b, list->end);
    }
    for (int r = 0; r < b->relation_count; r++) {
        ew_edge_list *list = &b->edge_lists[r];
        reserve_edges(ctx, b, list, b->is_sync_free ? list->capacity : 0);
        list->exclude_error = b->counter_count++;
        list->sampler = ew_create_sampler(ctx, b->relations[r].graph, &b->options,
                                          b->relations[r].exclude, b->relations[r].exclude_roots,
                                          (ew_error_index *)&b->counters[list->exclude_error]);
        if (list->exclusions.positions) ew_set_exclusions(ctx, &list->sampler, list->exclusions);
    }
}

void ew_enqueue_batch(ew_context *ctx, ew_batch *b) {
    init_lists(ctx, b);
    for (int hop = 0; hop < b->hops && ew_ok(ctx); hop++) {
        for (int r = 0; r < b->relation_count && ew_ok(ctx); r++) {
            sample_relation(ctx, b, r, hop);
            b->edge_lists[r].ends[hop] = b->edge_lists[r].end;
        }
        for (int type = 0; type < b->types; type++)
            b->node_lists[type].ends[hop + 1] = b->node_lists[type].end;
    }
}

void ew_check_batch_errors(ew_context *ctx, const ew_batch *b) {
    for (int type = 0; type < b->types; type++)
        ew_check_id_error(ctx, "nodes", (ew_error_index)b->sizes[b->node_lists[type].root_error],
                          b->roots[type], b->node_lists[type].size);
    for (int r = 0; r < b->relation_count; r++)
        ew_check_id_error(ctx, "exclude", (ew_error_index)b->sizes[b->edge_lists[r].exclude_error],
                          b->relations[r].exclude, b->relations[r].graph->id_bound);
    ew_check_time_error(ctx, (ew_error_index)b->sizes[EW_TIME_ERROR_COUNTER]);
}

void ew_write_batch_outputs(ew_context *ctx, const ew_batch *b) {
    for (int type = 0; type < b->types && ew_ok(ctx); type++) {
        const ew_node_list *list = &b->node_lists[type];
        const ew_range range = make_counter_range(b, EW_ZERO_COUNTER, list->end);
        ew_sampled_nodes *out = &b->nodes[type];
        write_args args = {.inputs = {list->id_map.ids, list->id_map.roots},
                           .outputs = {ew_prepare_id_output(ctx, "nodes", &out->ids, range.count,
                                                            list->size - 1)}};
        if (list->id_map.roots)
            args.outputs[1] = ew_prepare_id_output(ctx, "roots", &out->roots, range.count, 0);
        EW_LAUNCH(ctx, write_lists, range, &args);
    }
    for (int r = 0; r < b->relation_count && ew_ok(ctx); r++) {
        const ew_edge_list *list = &b->edge_lists[r];
        ew_sampled_edges *out = &b->edges[r];
        const ew_range range = make_counter_range(b, EW_ZERO_COUNTER, list->end);
        write_args args = {
            .inputs = {list->dst, list->src, list->ids},
            .outputs = {ew_prepare_id_output(ctx, "dst", &out->dst, range.count, 0)}};
        if (!b->options.without_sources)
            args.outputs[1] = ew_prepare_id_output(ctx, "src", &out->src, range.count, 0);
        if (list->ids)
            args.outputs[2] = ew_prepare_id_output(ctx, "edge_ids", &out->ids, range.count,
                                                   b->relations[r].graph->id_bound - 1);
        if (b->is_sync_free) args.slots = b->node_lists[b->relations[r].to].id_map.slots;
        EW_LAUNCH(ctx, write_lists, range, &args);
    }
}
