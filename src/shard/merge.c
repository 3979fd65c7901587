/* Distributed neighbor sampling on the requesting process, in O(nodes + edges) for each hop. The
 * owners' responses are read in place, and each edge is written once, in the order of its node. */
#include "core/call.h"
#include "parallel/id_map.h"
#include "sample/validation.h"
#include "shard/merge_kernels.h"
#include "shard/shard.h"

/* Fills `args->offsets`, and returns the range of the edges. */
static ew_range plan_merge(ew_context *ctx, ew_shard_responses responses, merge_args *args) {
    const int64_t node_count = responses.order.len;
    ew_neighbors *samples = EW_SCRATCH(ctx, ew_neighbors, responses.count);
    ew_copy(ctx, samples, responses.samples, (size_t)responses.count * sizeof *samples);
    args->order = responses.order.data;
    args->samples = samples;
    args->owner_offsets = responses.offsets.data;
    args->owner_count = responses.count;
    args->neighbor_type = responses.samples->neighbors.type;
    args->id_type = responses.samples->edge_ids.type;
    args->segments = EW_SCRATCH(ctx, response_segment, node_count);
    ew_fill(ctx, args->offsets, 0, sizeof *args->offsets);
    EW_LAUNCH(ctx, locate_segment, ew_make_range(node_count), args);
    EW_SCAN(ctx, sum_segments, ew_make_range(node_count), args, NULL);

    int64_t edge_count = 0;
    for (int owner = 0; owner < responses.count; owner++)
        edge_count += responses.samples[owner].neighbors.len;
    return ew_make_segmented_range(args->offsets, node_count, edge_count);
}

ew_status ew_shard_merge_neighbors(ew_context *ctx, ew_shard_responses responses,
                                   const ew_sample_options *options, ew_neighbors *sample) {
    if (!ew_begin_call(ctx)) return ew_end_call(ctx);
    merge_args args = {.offsets = ew_prepare_output(ctx, "offsets", &sample->offsets, EW_INT64,
                                                    responses.order.len + 1)
                                      .data};
    const ew_range edges = plan_merge(ctx, responses, &args);
    args.neighbors = ew_prepare_id_output(ctx, "neighbors", &sample->neighbors, edges.count, 0);
    if (!options->without_sources)
        args.sources =
            ew_prepare_id_output(ctx, "sources", &sample->sources, edges.count, edges.rows - 1);
    if (!options->without_edge_ids)
        args.edge_ids = ew_prepare_id_output(ctx, "edge_ids", &sample->edge_ids, edges.count, 0);
    EW_LAUNCH(ctx, merge_edge, edges, &args);
    return ew_end_call(ctx);
}

/* Copies `list` to `output`, of the same type. Returns the `count` elements that follow it. */
static ew_array extend_list(ew_context *ctx, const char *name, ew_array list, int64_t count,
                            ew_array *output) {
    char *data = ew_prepare_id_output(ctx, name, output, list.len + count, 0).data;
    const size_t bytes = (size_t)list.len * ew_get_id_width(output);
    ew_copy(ctx, data, list.data, bytes);
    return (ew_array){data ? data + bytes : NULL, count, output->type};
}

static void append_ids(ew_context *ctx, const char *name, ew_array list, uint32_t *ids,
                       int64_t count, ew_array *output) {
    const id_conversion_args args = {.input = {ids, count, EW_UINT32},
                                     .output = extend_list(ctx, name, list, count, output)};
    EW_LAUNCH(ctx, widen_id, ew_make_range(count), &args);
}

static uint32_t *copy_to_scratch(ew_context *ctx, ew_array ids, int64_t capacity) {
    const id_conversion_args args = {.input = ids,
                                     .output = ew_allocate_scratch_array(ctx, EW_UINT32, capacity)};
    EW_LAUNCH(ctx, narrow_id, ew_make_range(ids.len), &args);
    return args.output.data;
}

/* Returns the number of ids in the map afterwards. */
static int64_t relabel_list(ew_context *ctx, ew_relabel_args args, int64_t id_count,
                            int64_t length) {
    int64_t *counters = EW_SCRATCH(ctx, int64_t, 3);
    ew_copy(ctx, counters, (const int64_t[]){0, id_count, id_count}, 3 * sizeof *counters);
    args.first = &counters[0];
    args.id_count = &counters[1];
    if (ew_ok(ctx) && ew_prefers_serial_relabelling(ctx, length))
        return ew_relabel_serially(ctx, args, length);
    const ew_range list = ew_make_range_with_cost(length, 2);
    ew_insert_ids(ctx, &args, list);
    ew_number_new_ids(ctx, &args, list, &counters[2]);
    ew_resolve_slots(ctx, &args, list);
    ew_copy_to_host(ctx, &id_count, &counters[2], sizeof id_count);
    return id_count;
}

ew_status ew_shard_extend_subgraph(ew_context *ctx, const ew_shard *shard,
                                   ew_shard_responses responses, const ew_sample_options *options,
                                   const ew_shard_subgraph *subgraph, ew_shard_subgraph *extended) {
    if (!ew_begin_call(ctx)) return ew_end_call(ctx);
    const int64_t node_count = subgraph->nodes.len;
    merge_args args = {.offsets = EW_SCRATCH(ctx, int64_t, responses.order.len + 1),
                       .first_source = node_count - responses.order.len};
    const ew_range edges = plan_merge(ctx, responses, &args);
    const int64_t capacity =
        node_count + (options->disjoint ? edges.count : MIN(edges.count, shard->all_rows));
    if (!ew_check_batch_size(ctx, capacity) ||
        !ew_check_batch_size(ctx, subgraph->dst.len + edges.count))
        return ew_end_call(ctx);

    ew_id_map map = {.ids = copy_to_scratch(ctx, subgraph->nodes, capacity + 1)};
    args.neighbors = ew_allocate_scratch_array(ctx, EW_UINT32, edges.count);
    if (options->disjoint) {
        map.roots = copy_to_scratch(ctx, subgraph->roots, capacity + 1);
        map.list_roots = args.edge_roots = EW_SCRATCH(ctx, uint32_t, edges.count);
        args.node_roots = map.roots;
    }
    if (!options->without_sources)
        args.sources = extend_list(ctx, "src", subgraph->src, edges.count, &extended->src);
    if (!options->without_edge_ids)
        args.edge_ids =
            extend_list(ctx, "edge_ids", subgraph->edge_ids, edges.count, &extended->edge_ids);
    EW_LAUNCH(ctx, merge_edge, edges, &args);

    ew_reserve_slots(ctx, &map, capacity, node_count);
    const ew_relabel_args relabel = {.map = map, .values = args.neighbors.data};
    const int64_t new_count = relabel_list(ctx, relabel, node_count, edges.count) - node_count;
    if (!ew_ok(ctx)) return ew_end_call(ctx);
    append_ids(ctx, "dst", subgraph->dst, relabel.values, edges.count, &extended->dst);
    append_ids(ctx, "nodes", subgraph->nodes, map.ids + node_count, new_count, &extended->nodes);
    if (map.roots)
        append_ids(ctx, "roots", subgraph->roots, map.roots + node_count, new_count,
                   &extended->roots);
    return ew_end_call(ctx);
}
