#include "shard/routing.h"

#include "graph/graph.h"
#include "shard/routing_kernels.h"

ew_status ew_shard_route(ew_context *ctx, ew_array keys, ew_array boundaries, ew_array *order,
                         ew_array *offsets) {
    if (!ew_begin_call(ctx) || !ew_check_ids(ctx, "keys", keys) ||
        !ew_check_count(ctx, "the number of routed keys", keys.len))
        return ew_end_call(ctx);
    const int64_t owner_count = boundaries.len + 1;
    route_args args = {
        .keys = keys, .boundaries = boundaries, .sorted = ew_allocate_key_values(ctx, keys.len)};
    ew_key_values temporary = ew_allocate_key_values(ctx, keys.len);
    args.order = ew_prepare_output(ctx, "order", order, EW_INT64, keys.len).data;
    args.offsets = ew_prepare_output(ctx, "offsets", offsets, EW_INT64, owner_count + 1).data;
    EW_LAUNCH(ctx, find_owner, ew_make_range(keys.len), &args);
    ew_sort(ctx, &args.sorted, &temporary, keys.len, ew_get_id_bit_count(owner_count));
    EW_LAUNCH(ctx, write_routed_order, ew_make_range(keys.len), &args);
    EW_LAUNCH(ctx, write_owner_offset, ew_make_range(owner_count + 1), &args);
    return ew_end_call(ctx);
}

bool ew_check_routing(ew_context *ctx, const ew_error_index *error) {
    if (ew_copy_error_to_host(ctx, error))
        ew_fail(ctx, EW_OUT_OF_RANGE, "a request was sent to the wrong shard of the graph");
    return ew_ok(ctx);
}

uint32_t *ew_find_local_rows(ew_context *ctx, const ew_shard *shard, ew_array nodes) {
    if (!ew_check_ids(ctx, "nodes", nodes)) return NULL;
    const local_row_args args = {.nodes = nodes,
                                 .first_row = shard->first_row,
                                 .row_count = shard->graph->csr.rows,
                                 .rows = EW_SCRATCH(ctx, uint32_t, nodes.len),
                                 .error = EW_ZEROED_SCRATCH(ctx, ew_error_index, 1)};
    EW_LAUNCH(ctx, find_local_row, ew_make_range(nodes.len), &args);
    return ew_check_routing(ctx, args.error) ? args.rows : NULL;
}
