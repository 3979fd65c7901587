/* The local stages of distributed neighbor sampling. */
#include "graph/graph.h"
#include "sample/neighbors.h"
#include "sample/validation.h"
#include "shard/routing.h"
#include "shard/sampling_kernels.h"

ew_status ew_shard_check_ids(ew_context *ctx, const char *name, ew_array ids, int64_t bound) {
    if (ew_begin_call(ctx) && ew_check_ids(ctx, name, ids)) {
        const validation_args args = {
            .values = ids, .bound = bound, .error = EW_ZEROED_SCRATCH(ctx, ew_error_index, 1)};
        EW_LAUNCH(ctx, check_id, ew_make_range(ids.len), &args);
        ew_check_id_error(ctx, name, ew_copy_error_to_host(ctx, args.error), ids, bound);
    }
    return ew_end_call(ctx);
}

static void check_times(ew_context *ctx, const ew_csr *csr, ew_array times) {
    const time_args args = {.times = times,
                            .is_float = ew_has_float_times(csr),
                            .error = EW_ZEROED_SCRATCH(ctx, ew_error_index, 1)};
    EW_LAUNCH(ctx, check_time, ew_make_range(times.len), &args);
    ew_check_time_error(ctx, ew_copy_error_to_host(ctx, args.error));
}

ew_status ew_shard_check_request(ew_context *ctx, const ew_shard *shard, bool is_subgraph,
                                 int64_t root_count, const int64_t *fanouts, int hops,
                                 const ew_sample_options *options) {
    if (!ew_begin_call(ctx) || !ew_check_object(ctx, "shard", shard->graph) ||
        !ew_check_hop_count(ctx, hops))
        return ew_end_call(ctx);
    ew_graph global = *shard->graph;
    global.csr.bipartite = shard->bipartite;
    if (is_subgraph) ew_check_unipartite(ctx, &global, "homogeneous subgraphs");
    for (int hop = 0; hop < hops; hop++) ew_check_fanout(ctx, options, hop, fanouts[hop]);
    if (ew_check_sample_options(ctx, options, ew_get_traits(&global.csr), root_count) &&
        options->times.len)
        check_times(ctx, &global.csr, options->times);
    return ew_end_call(ctx);
}

ew_status ew_shard_sample_neighbors(ew_context *ctx, const ew_shard *shard, ew_array rng_counters,
                                    int hop, int64_t fanout, const ew_sample_options *options,
                                    ew_neighbors *sample) {
    if (ew_begin_call(ctx) && ew_check_object(ctx, "shard", shard->graph)) {
        const ew_array rows = {ew_find_local_rows(ctx, shard, rng_counters), rng_counters.len,
                               EW_UINT32};
        if (ew_ok(ctx))
            ew_sample_hop(ctx, shard->graph, rows, rng_counters, hop, fanout, options, sample);
    }
    return ew_end_call(ctx);
}

static key_args split_keys(ew_context *ctx, ew_array keys, bool has_roots, int64_t capacity) {
    const key_args args = {.keys = keys,
                           .ids = EW_SCRATCH(ctx, uint32_t, capacity),
                           .roots = has_roots ? EW_SCRATCH(ctx, uint32_t, capacity) : NULL};
    EW_LAUNCH(ctx, split_key, ew_make_range(keys.len), &args);
    return args;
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

ew_status ew_shard_relabel(ew_context *ctx, ew_array node_keys, ew_array keys, bool is_disjoint,
                           ew_array *indexes, ew_array *new_keys) {
    const int64_t node_count = node_keys.len, capacity = node_count + keys.len;
    if (!ew_begin_call(ctx) || !ew_check_ids(ctx, "node_keys", node_keys) ||
        !ew_check_ids(ctx, "keys", keys) || !ew_check_batch_size(ctx, capacity))
        return ew_end_call(ctx);
    key_args nodes = split_keys(ctx, node_keys, is_disjoint, capacity + 1);
    const key_args list = split_keys(ctx, keys, is_disjoint, keys.len);
    ew_relabel_args args = {
        .map = {.ids = nodes.ids, .roots = nodes.roots, .list_roots = list.roots},
        .values = list.ids};
    ew_reserve_slots(ctx, &args.map, capacity, node_count);
    const int64_t new_count = relabel_list(ctx, args, node_count, keys.len) - node_count;
    if (!ew_ok(ctx)) return ew_end_call(ctx);

    const key_args output = {.keys = ew_prepare_id_output(ctx, "indexes", indexes, keys.len, 0),
                             .ids = list.ids};
    EW_LAUNCH(ctx, join_key, ew_make_range(keys.len), &output);
    nodes.keys = ew_prepare_id_output(ctx, "new_keys", new_keys, new_count, 0);
    nodes.ids += node_count;
    if (is_disjoint) nodes.roots += node_count;
    EW_LAUNCH(ctx, join_key, ew_make_range(new_count), &nodes);
    return ew_end_call(ctx);
}
