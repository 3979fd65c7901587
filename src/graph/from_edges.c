/* Converts an edge list to CSR by one stable radix sort of (row, column) keys that are only as wide
 * as the ids, and a binary search for each row's offset. O(m + n log m) for n nodes and m edges.
 * An edge list that is already in CSR order is only copied, in O(m + n log(m / n)). */
#include "core/algorithm.h"
#include "graph/from_edges_kernels.h"
#include "graph/graph.h"

enum { MAX_SMALL_EDGE_COUNT = 1 << 12 }; /* up to here the CPU also uses the portable sort */

static ew_graph *sort_coo(ew_context *ctx, ew_coo coo) {
    nonzero_key_args keys = {.coo = coo};
    const ew_pending_scan scan =
        EW_COUNT(ctx, write_nonzero_keys, ew_make_range(coo.src.len), &keys);
    const int64_t nonzero_count = coo.metadata.nonzero_count = scan.total;
    keys.nonzeros = ew_allocate_key_values(ctx, nonzero_count);
    ew_key_values temporary = ew_allocate_key_values(ctx, nonzero_count);
    EW_EMIT(ctx, write_nonzero_keys, scan, &keys);
    ew_sort(ctx, &keys.nonzeros, &temporary, nonzero_count,
            ew_get_id_bit_count(coo.metadata.rows) + coo.column_bits);

    sorted_coo_args args = {.coo = coo, .nonzeros = keys.nonzeros};
    ew_graph *graph =
        ew_graph_create(ctx, coo.parent, &coo.metadata, true, coo.id_bound, &args.output);
    EW_LAUNCH(ctx, find_row_offset, ew_make_range_with_cost(coo.metadata.rows + 1, 8), &args);
    EW_LAUNCH(ctx, store_sorted_nonzero, ew_make_range(nonzero_count), &args);
    return graph;
}

ew_graph *ew_convert_coo(ew_context *ctx, ew_coo coo) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    coo.column_bits = ew_get_id_bit_count(coo.metadata.column_count);
    ew_graph *graph = coo.src.len > MAX_SMALL_EDGE_COUNT
                          ? EW_DISPATCH(ctx, ew_cpu_sort_coo, sort_coo)(ctx, coo)
                          : sort_coo(ctx, coo);
    ew_rewind_scratch(ctx, checkpoint);
    return coo.is_upper_triangle ? ew_object_finish(ctx, graph) : ew_graph_finish(ctx, graph);
}

ew_graph *ew_copy_sorted_coo(ew_context *ctx, ew_coo coo, ew_graph_profile profile) {
    coo.metadata.nonzero_count = coo.src.len;
    ew_mutable_csr output;
    ew_graph *graph =
        ew_graph_create(ctx, coo.parent, &coo.metadata, coo.edge_ids, coo.id_bound, &output);
    if (!graph) return NULL;
    const sorted_offset_args args = {.src = coo.src,
                                     .row_count = coo.metadata.rows,
                                     .offsets = output.offsets,
                                     .profile = EW_ZEROED_SCRATCH(ctx, ew_graph_profile, 1)};
    EW_LAUNCH(ctx, find_sorted_offsets, ew_make_tile_range(ctx, args.row_count + 1), &args);
    ew_narrow_ids(ctx, coo.dst, coo.metadata.column_count, output.columns, NULL);
    if (coo.edge_ids)
        ew_copy(ctx, output.edge_ids, coo.edge_ids, (size_t)coo.src.len * sizeof *coo.edge_ids);
    ew_profile_weights(ctx, coo.metadata.weights, output.weights, args.profile);
    ew_copy_array(ctx, output.times, coo.metadata.times);
    ew_graph_profile observed;
    ew_copy_to_host(ctx, &observed, args.profile, sizeof observed);
    profile.max_degree = observed.max_degree;
    profile.has_nan_weight = observed.has_nan_weight;
    return ew_graph_finish_profiled(ctx, graph, profile);
}

static endpoint_status check_node_ids(ew_context *ctx, const ew_coo *coo) {
    const endpoint_check_args args = {.src = coo->src,
                                      .dst = coo->dst,
                                      .row_count = coo->metadata.rows,
                                      .column_count = coo->metadata.column_count,
                                      .status = EW_ZEROED_SCRATCH(ctx, endpoint_status, 1)};
    EW_LAUNCH(ctx, check_edge_endpoints, ew_make_tile_range(ctx, args.src.len), &args);
    endpoint_status status;
    ew_copy_to_host(ctx, &status, args.status, sizeof status);
    /* The greater error index encodes the earlier edge. */
    if (status.src_error > status.dst_error)
        ew_check_id_error(ctx, "src", status.src_error, args.src, args.row_count);
    else ew_check_id_error(ctx, "dst", status.dst_error, args.dst, args.column_count);
    return status;
}

ew_coo ew_parse_edge_list(ew_context *ctx, ew_array src, ew_array dst, ew_graph_options options,
                          ew_graph_profile *profile) {
    *profile = (ew_graph_profile){0};
    if (!ew_check_endpoints(ctx, src, dst)) return (ew_coo){0};
    if (ew_is_provided(options.edge_ids))
        ew_fail(ctx, EW_INVALID, "edge_ids is only supported for a graph from CSR arrays");
    ew_coo coo = {.src = src,
                  .dst = dst,
                  .id_bound = src.len,
                  .metadata = ew_parse_graph_options(ctx, &options, src.len)};
    const endpoint_status status = check_node_ids(ctx, &coo);
    if (!options.sized) coo.metadata.rows = coo.metadata.column_count = (int64_t)status.node_count;
    *profile = status.profile;
    return ew_ok(ctx) ? coo : (ew_coo){0};
}

static ew_graph *build_from_edges(ew_context *ctx, ew_array src, ew_array dst,
                                  ew_graph_options options) {
    /* The columns alone may not fit, which need not wait for a pass over the endpoints. */
    if (src.len <= EW_MAX_ROWS) ew_check_capacity(ctx, "the edges", src.len, sizeof(uint32_t));
    ew_graph_profile profile;
    ew_coo coo = ew_parse_edge_list(ctx, src, dst, options, &profile);
    const bool has_reverse_edges = options.symmetric && options.undirected;
    if (has_reverse_edges) coo.metadata.undirected = false;
    const bool is_sorted = !coo.metadata.undirected && !profile.has_inversion;
    ew_graph *graph = is_sorted && ew_select_algorithm(ctx, "sorted_edges", true)
                          ? ew_copy_sorted_coo(ctx, coo, profile)
                          : ew_convert_coo(ctx, coo);
    return has_reverse_edges ? ew_graph_merge_reverse_edges(ctx, graph) : graph;
}

ew_status ew_graph_from_edges(ew_context *ctx, ew_array src, ew_array dst,
                              const ew_graph_options *options, ew_graph **graph) {
    if (ew_begin_call(ctx) && ew_check_not_null(ctx, "graph", graph))
        *graph = build_from_edges(ctx, src, dst, EW_OPTIONS(ew_graph_options, options));
    return ew_end_call(ctx);
}
