/* Builds a graph from CSR arrays. They are validated while they are copied, in O(n + m), and radix
 * sorted only if a row is unsorted. The symmetry check of an undirected graph takes one binary
 * search per edge, in the shorter of its two rows. */
#include "graph/from_csr_kernels.h"
#include "graph/graph.h"

/* A graph without edge ids that refers to the input's columns, weights and times. */
static ew_graph *create_zero_copy_graph(ew_context *ctx, csr_input input, ew_csr metadata,
                                        ew_mutable_csr *output) {
    ew_csr offsets_only = metadata;
    offsets_only.nonzero_count = 0;
    ew_graph *graph = ew_graph_create(ctx, NULL, &offsets_only, false, input.id_bound, output);
    if (!graph) return NULL;
    graph->csr.nonzero_count = metadata.nonzero_count;
    graph->csr.columns = input.columns.data;
    graph->csr.weights = metadata.weights;
    graph->csr.times = metadata.times;
    *output = (ew_mutable_csr){.offsets = output->offsets};
    return graph;
}

static ew_graph *copy_and_validate(ew_context *ctx, csr_input input, ew_csr metadata,
                                   bool *is_sorted) {
    csr_status status, *device_status = EW_ZEROED_SCRATCH(ctx, csr_status, 1);
    ew_mutable_csr output;
    ew_graph *graph = input.zero_copy ? create_zero_copy_graph(ctx, input, metadata, &output)
                                      : ew_graph_create(ctx, NULL, &metadata, input.edge_ids.type,
                                                        input.id_bound, &output);
    if (!graph) return NULL;

    /* The offsets must be valid before a kernel can search them. */
    const copy_offset_args args = {.input = input.offsets,
                                   .output = output.offsets,
                                   .nonzero_count = metadata.nonzero_count,
                                   .status = device_status};
    EW_LAUNCH(ctx, copy_csr_offsets, ew_make_tile_range(ctx, input.offsets.len), &args);
    ew_copy_to_host(ctx, &status, device_status, sizeof status);
    if (status.offset_error) {
        const int64_t row = ew_decode_error_index(status.offset_error);
        ew_fail(ctx, EW_INVALID,
                "offsets must be non-decreasing from 0 to the length of columns, %" PRId64
                ", but offsets[%" PRId64 "] is %" PRId64,
                metadata.nonzero_count, row, ew_copy_id_to_host(ctx, input.offsets, row));
    }
    ew_narrow_ids(ctx, input.columns, metadata.column_count, output.columns,
                  &device_status->column_error);
    ew_narrow_ids(ctx, input.edge_ids, input.id_bound, output.edge_ids,
                  &device_status->edge_id_error);
    ew_profile_weights(ctx, metadata.weights, output.weights, &device_status->profile);
    if (output.times.data) ew_copy_array(ctx, output.times, metadata.times);
    ew_profile_nonzeros(ctx, &graph->csr, &device_status->profile);
    ew_copy_to_host(ctx, &status, device_status, sizeof status);
    ew_check_id_error(ctx, "columns", status.column_error, input.columns, metadata.column_count);
    ew_check_id_error(ctx, "edge_ids", status.edge_id_error, input.edge_ids, input.id_bound);
    *is_sorted = !status.profile.has_inversion;
    return ew_graph_finish_profiled(ctx, graph, status.profile);
}

/* One stable pass over `args->order`: by `attribute`, or by (row, column) if that is absent. */
static void sort_nonzeros(ew_context *ctx, nonzero_order_args *args, ew_key_values *temporary,
                          ew_array attribute, int bits) {
    args->attribute = attribute;
    EW_LAUNCH(ctx, gather_nonzero_key, ew_make_range(args->csr.nonzero_count), args);
    ew_sort(ctx, &args->order, temporary, args->csr.nonzero_count, bits);
}

/* Takes ownership of `graph`. With `orders_duplicates`, duplicate edges are sorted by (weight,
 * time), so that the rows of both endpoints list them in the same order. */
static ew_graph *sort_rows(ew_context *ctx, ew_graph *graph, bool orders_duplicates) {
    const ew_csr *csr = &graph->csr;
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    nonzero_order_args args = {.csr = *csr,
                               .column_bits = ew_get_id_bit_count(csr->column_count),
                               .rows = EW_SCRATCH(ctx, uint32_t, csr->nonzero_count),
                               .order = ew_allocate_key_values(ctx, csr->nonzero_count)};
    ew_key_values temporary = ew_allocate_key_values(ctx, csr->nonzero_count);
    EW_LAUNCH(ctx, init_nonzero_order, ew_make_nonzero_range(csr), &args);
    const ew_array attributes[] = {csr->times, csr->weights};
    for (int k = 0; k < 2 && orders_duplicates; k++)
        if (attributes[k].data)
            sort_nonzeros(ctx, &args, &temporary, attributes[k],
                          8 * ew_get_width(attributes[k].type));
    sort_nonzeros(ctx, &args, &temporary, (ew_array){0},
                  ew_get_id_bit_count(csr->rows) + args.column_bits);

    permute_nonzero_args permute = {.csr = *csr, .order = args.order.values};
    ew_graph *sorted = ew_graph_create(ctx, NULL, csr, true, graph->id_bound, &permute.output);
    ew_copy(ctx, permute.output.offsets, csr->offsets, (size_t)(csr->rows + 1) * sizeof(int64_t));
    EW_LAUNCH(ctx, permute_nonzero, ew_make_range(csr->nonzero_count), &permute);
    ew_rewind_scratch(ctx, checkpoint);
    sorted = ew_graph_finish(ctx, sorted);
    ew_synchronize(ctx);
    ew_graph_destroy(graph);
    return sorted;
}

/* Returns the lowest id of a nonzero without a matching reverse, if there is one. */
static ew_error_index match_directions(ew_context *ctx, reverse_args args) {
    const ew_range nonzeros = ew_make_nonzero_range(&args.csr);
    if (EW_COUNT(ctx, match_reverse_edges, nonzeros, &args).total == args.csr.nonzero_count)
        return 0;
    args.error = EW_ZEROED_SCRATCH(ctx, ew_error_index, 1);
    EW_LAUNCH(ctx, report_unmatched_edge, nonzeros, &args);
    return ew_copy_error_to_host(ctx, args.error);
}

ew_graph *ew_graph_merge_reverse_edges(ew_context *ctx, ew_graph *graph) {
    if (graph && graph->duplicate_count && (graph->csr.weights.type || graph->csr.times.type))
        graph = sort_rows(ctx, graph, true);
    if (!graph) return NULL;
    ew_csr *csr = &graph->csr;
    csr->undirected = true;
    reverse_args args = {.csr = *csr};
    if (csr->edge_ids) {
        /* The ids are overwritten in place, so the kernel reads a copy. */
        args.merged_ids = (uint32_t *)csr->edge_ids;
        uint32_t *directed_ids = EW_SCRATCH(ctx, uint32_t, csr->nonzero_count);
        ew_copy(ctx, directed_ids, csr->edge_ids, (size_t)csr->nonzero_count * sizeof(uint32_t));
        args.csr.edge_ids = directed_ids;
    } else {
        csr->edge_ids = args.merged_ids = EW_PERSISTENT(ctx, graph, uint32_t, csr->nonzero_count);
    }
    const ew_error_index error = match_directions(ctx, args);
    if (error)
        ew_fail(ctx, EW_INVALID,
                "each edge of an undirected graph needs a reverse edge with the same weight and "
                "time, but the edge at position %" PRId64 " has no such reverse edge",
                ew_decode_error_index(error));
    return ew_object_finish(ctx, graph);
}

static void check_reverse_edge_ids(ew_context *ctx, const ew_csr *csr) {
    const ew_error_index error = match_directions(ctx, (reverse_args){.csr = *csr});
    if (error)
        ew_fail(ctx, EW_INVALID,
                "the undirected edge with id %" PRId64
                " has no reverse edge with the same id, weight and time",
                ew_decode_error_index(error));
}

static void check_unique_edge_ids(ew_context *ctx, const ew_graph *graph) {
    const int64_t word_count = EW_CEIL_DIV(graph->id_bound, 32);
    const used_id_args args = {.edge_ids = graph->csr.edge_ids,
                               .bitmap = EW_ZEROED_SCRATCH(ctx, uint32_t, word_count)};
    EW_LAUNCH(ctx, set_used_id_bit, ew_make_range(graph->csr.nonzero_count), &args);
    const int64_t id_count = EW_COUNT(ctx, sum_used_ids, ew_make_range(word_count), &args).total;
    const int64_t edge_count = ew_graph_describe(graph).edges;
    if (id_count != edge_count)
        ew_fail(ctx, EW_INVALID, "there are %" PRId64 " edges but %" PRId64 " different edge_ids",
                edge_count, id_count);
}

static ew_graph *build_from_csr(ew_context *ctx, ew_array offsets, ew_array columns,
                                ew_graph_options options) {
    if (offsets.len == 0 || (options.sized && options.nodes != offsets.len - 1))
        ew_fail(ctx, EW_INVALID,
                "offsets has %" PRId64 " elements, but must have one more than the number of nodes",
                offsets.len);
    options.sized = options.sized || !options.bipartite;
    options.nodes = offsets.len - 1;
    ew_csr metadata = ew_parse_graph_options(ctx, &options, columns.len);
    metadata.nonzero_count = columns.len;

    const bool has_edge_ids = ew_is_provided(options.edge_ids);
    const csr_input input = {.offsets = offsets,
                             .columns = columns,
                             .edge_ids = options.edge_ids,
                             .id_bound = has_edge_ids ? options.id_bound : columns.len,
                             .zero_copy = options.zero_copy && !has_edge_ids && columns.len > 0 &&
                                          ew_get_width(columns.type) == 4};
    if (has_edge_ids && ew_check_ids(ctx, "edge_ids", input.edge_ids) &&
        ew_check_count(ctx, "id_bound", input.id_bound) && input.edge_ids.len != columns.len)
        ew_fail(ctx, EW_INVALID, "there are %" PRId64 " columns but %" PRId64 " edge_ids",
                columns.len, input.edge_ids.len);

    bool is_sorted = true;
    ew_graph *graph = copy_and_validate(ctx, input, metadata, &is_sorted);
    if (graph && !is_sorted) graph = sort_rows(ctx, graph, false);
    if (!graph) return NULL;
    if (!has_edge_ids)
        return metadata.undirected ? ew_graph_merge_reverse_edges(ctx, graph) : graph;
    if (metadata.undirected) check_reverse_edge_ids(ctx, &graph->csr);
    check_unique_edge_ids(ctx, graph);
    return ew_object_finish(ctx, graph);
}

ew_status ew_graph_from_csr(ew_context *ctx, ew_array offsets, ew_array columns,
                            const ew_graph_options *options, ew_graph **graph) {
    if (ew_begin_call(ctx) && ew_check_not_null(ctx, "graph", graph) &&
        ew_check_ids(ctx, "offsets", offsets) && ew_check_ids(ctx, "columns", columns))
        *graph = build_from_csr(ctx, offsets, columns, EW_OPTIONS(ew_graph_options, options));
    return ew_end_call(ctx);
}
