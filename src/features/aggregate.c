/* Neighbor aggregation, which is the product of a sparse and a dense matrix, in O(neighbors *
 * width).
 *
 * A thread reduces a few columns of one row, in the order of its neighbors. A long row is split
 * into chunks that are reduced first. The backward pass is the same reduction over the transposed
 * structure, which a stable sort builds, so no floating-point atomics are needed. */
#include "core/call.h"
#include "features/aggregate_kernels.h"

enum { SEARCH_COST = 8 };

typedef struct {
    ew_aggregation request;
    int64_t row_count, feature_rows;
    ew_array result, result_gradient, feature_gradient;
} aggregation_job;

static ew_feature_matrix view_as_matrix(ew_array array, int64_t width) {
    const uintptr_t group_bytes = EW_COLUMNS_ON_GPU * (uintptr_t)ew_get_width(array.type);
    return (ew_feature_matrix){array.data, array.type,
                               width % EW_COLUMNS_ON_GPU == 0 &&
                                   (uintptr_t)array.data % group_bytes == 0};
}

static ew_feature_matrix allocate_matrix(ew_context *ctx, int64_t rows, int64_t width) {
    return view_as_matrix(ew_allocate_scratch_array(ctx, EW_FLOAT32, rows * width), width);
}

/* Returns the cost of one group. */
static int64_t set_column_groups(const ew_context *ctx, reduction_args *args) {
    const int64_t columns = ew_get_warp_size(ctx) == 1 ? EW_COLUMNS_ON_CPU : EW_COLUMNS_ON_GPU;
    args->group_count = EW_CEIL_DIV(args->width, columns);
    return MIN(args->width, columns) / 16 + 1;
}

static void reduce_rows(ew_context *ctx, reduction_args args) {
    const int64_t row_count = args.offsets.len - 1, length = args.neighbors.len;
    if (row_count == 0) return;
    const int64_t neighbor_cost = set_column_groups(ctx, &args);

    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    if (length > CHUNK_SIZE) {
        const int64_t partial_rows = 2 * EW_CEIL_DIV(length, CHUNK_SIZE);
        args.partials = allocate_matrix(ctx, partial_rows, args.width);
        EW_LAUNCH(ctx, reduce_long_row_chunk,
                  ew_make_range_with_cost(partial_rows * args.group_count, CHUNK_SIZE), &args);
    }
    const ew_range range = ew_make_range_with_cost(
        row_count * args.group_count, neighbor_cost * MIN(length / row_count + 1, CHUNK_SIZE));
    switch (args.term) {
    case SUM_TERM: EW_LAUNCH(ctx, sum_neighbor_rows, range, &args); break;
    case MAX_TERM: EW_LAUNCH(ctx, maximize_neighbor_rows, range, &args); break;
    case TIE_TERM: EW_LAUNCH(ctx, divide_by_tie_counts, range, &args); break;
    case MAX_GRADIENT_TERM: EW_LAUNCH(ctx, sum_max_gradients, range, &args); break;
    }
    ew_rewind_scratch(ctx, checkpoint);
}

static reduction_args create_forward_args(const aggregation_job *job) {
    const ew_aggregation *request = &job->request;
    return (reduction_args){.term = request->reduction == EW_REDUCE_MAX ? MAX_TERM : SUM_TERM,
                            .offsets = request->offsets,
                            .neighbors = request->neighbors,
                            .input = view_as_matrix(request->features, request->width),
                            .output = view_as_matrix(job->result, request->width),
                            .input_rows = job->feature_rows,
                            .width = request->width,
                            .is_mean = request->reduction == EW_REDUCE_MEAN};
}

static void enqueue_forward(ew_context *ctx, void *job) {
    reduce_rows(ctx, create_forward_args(job));
}

static structure_args create_structure_args(const aggregation_job *job) {
    return (structure_args){.offsets = job->request.offsets,
                            .neighbors = job->request.neighbors,
                            .feature_rows = job->feature_rows};
}

static void transpose_structure(ew_context *ctx, const aggregation_job *job, reduction_args *args) {
    const int64_t length = job->request.neighbors.len, offset_count = job->feature_rows + 1;
    structure_args structure = create_structure_args(job);
    if (job->row_count == 0) structure.neighbors.len = 0;
    structure.transposed_offsets = EW_SCRATCH(ctx, int64_t, offset_count);
    structure.pairs = ew_allocate_key_values(ctx, length);
    ew_key_values temporary = ew_allocate_key_values(ctx, length);
    EW_LAUNCH(ctx, write_transposed_pair,
              ew_make_range_with_cost(structure.neighbors.len, SEARCH_COST), &structure);
    ew_sort(ctx, &structure.pairs, &temporary, structure.neighbors.len,
            ew_bit_width((uint64_t)job->feature_rows));
    EW_LAUNCH(ctx, write_transposed_offset, ew_make_range_with_cost(offset_count, SEARCH_COST),
              &structure);
    args->offsets = (ew_array){structure.transposed_offsets, offset_count, EW_INT64};
    args->neighbors = (ew_array){structure.pairs.values, structure.neighbors.len, EW_UINT32};
}

static void enqueue_backward(ew_context *ctx, void *job_pointer) {
    const aggregation_job *job = job_pointer;
    const ew_aggregation *request = &job->request;
    const int64_t width = request->width;
    reduction_args args = {.term = SUM_TERM,
                           .input = view_as_matrix(job->result_gradient, width),
                           .output = view_as_matrix(job->feature_gradient, width),
                           .input_rows = job->row_count,
                           .width = width};
    if (request->reduction == EW_REDUCE_MEAN) {
        reduction_args scaling = args;
        scaling.offsets = request->offsets;
        scaling.output = args.input = allocate_matrix(ctx, job->row_count, width);
        const int64_t cost = set_column_groups(ctx, &scaling);
        EW_LAUNCH(ctx, scale_by_degree,
                  ew_make_range_with_cost(job->row_count * scaling.group_count, cost), &scaling);
    } else if (request->reduction == EW_REDUCE_MAX) {
        reduction_args ties = create_forward_args(job);
        ties.term = TIE_TERM;
        ties.reference = args.maxima = view_as_matrix(job->result, width);
        ties.numerators = args.input;
        ties.output = args.input = allocate_matrix(ctx, job->row_count, width);
        reduce_rows(ctx, ties);
        args.term = MAX_GRADIENT_TERM;
        args.reference = ties.input;
    }
    transpose_structure(ctx, job, &args);
    reduce_rows(ctx, args);
}

static void check_structure(ew_context *ctx, const aggregation_job *job) {
    structure_args args = create_structure_args(job);
    args.errors = EW_ZEROED_SCRATCH(ctx, aggregation_errors, 1);
    EW_LAUNCH(ctx, check_aggregation_item, ew_make_range(MAX(args.offsets.len, args.neighbors.len)),
              &args);
    aggregation_errors errors;
    ew_copy_to_host(ctx, &errors, args.errors, sizeof errors);
    const int64_t index = ew_decode_error_index(errors.offset);
    if (errors.offset)
        ew_fail(ctx, EW_INVALID,
                "offsets[%" PRId64 "] is %" PRId64
                ", but offsets must be non-decreasing and from 0 to %" PRId64,
                index, ew_copy_id_to_host(ctx, args.offsets, index), args.neighbors.len);
    ew_check_id_error(ctx, "neighbors", errors.neighbor, args.neighbors, job->feature_rows);
}

static bool init_job(ew_context *ctx, const ew_aggregation *request, bool reads_features,
                     aggregation_job *job) {
    *job = (aggregation_job){0};
    if (!ew_check_not_null(ctx, "aggregation", request) || !request) return false;
    const ew_array features = request->features;
    if (reads_features) ew_check_array(ctx, "features", features);
    else ew_check_shape(ctx, "features", features.type, features.len);
    if (!ew_is_float(features.type) || features.type == EW_FLOAT64)
        ew_fail(ctx, EW_WRONG_TYPE, "features must be float32, float16 or bfloat16, not %s",
                ew_type_name(features.type));
    if (request->width < 1 || request->width > INT32_MAX || features.len % request->width)
        return ew_fail(ctx, EW_INVALID,
                       "width is %" PRId64 ", but features has %" PRId64 " elements",
                       request->width, features.len);
    if ((unsigned)request->reduction > EW_REDUCE_MAX)
        ew_fail(ctx, EW_INVALID, "reduction has the unknown value %d", (int)request->reduction);
    if (ew_check_ids(ctx, "offsets", request->offsets) && request->offsets.len == 0)
        ew_fail(ctx, EW_INVALID, "offsets must not be empty");
    if (!ew_ok(ctx)) return false;
    *job = (aggregation_job){.request = *request,
                             .row_count = request->offsets.len - 1,
                             .feature_rows = features.len / request->width};
    return ew_check_ids(ctx, "neighbors", request->neighbors) &&
           ew_check_count(ctx, "the rows of features", job->feature_rows);
}

static void check_like_result(ew_context *ctx, const char *name, ew_array array,
                              const aggregation_job *job) {
    const ew_type type = job->request.features.type;
    const int64_t len = job->row_count * job->request.width;
    if (ew_check_array(ctx, name, array) && (array.type != type || array.len != len))
        ew_fail(ctx, EW_INVALID, "%s must have %" PRId64 " elements of %s, not %" PRId64 " of %s",
                name, len, ew_type_name(type), array.len, ew_type_name(array.type));
}

static ew_status run_and_end_call(ew_context *ctx, ew_enqueue_function enqueue,
                                  aggregation_job *job) {
    const ew_array workspace = job->request.workspace;
    if (!ew_ok(ctx)) return ew_end_call(ctx);
    if (!ew_is_provided(workspace)) {
        enqueue(ctx, job);
        return ew_end_call(ctx);
    }
    if (ew_check_array(ctx, "the workspace", workspace) && (uintptr_t)workspace.data % 16)
        ew_fail(ctx, EW_INVALID, "the workspace is not aligned to 16 bytes");
    ew_run_in_workspace(ctx, (ew_block){workspace.data, (size_t)workspace.len}, enqueue, job);
    return ew_ok(ctx) ? ew_end_async_call(ctx) : ew_end_call(ctx);
}

ew_status ew_aggregate_neighbors(ew_context *ctx, const ew_aggregation *request, ew_array *result) {
    aggregation_job job;
    if (!ew_begin_call(ctx) || !init_job(ctx, request, true, &job)) return ew_end_call(ctx);
    if (!ew_is_provided(request->workspace)) check_structure(ctx, &job);
    job.result = ew_prepare_output(ctx, "result", result, request->features.type,
                                   job.row_count * request->width);
    return run_and_end_call(ctx, enqueue_forward, &job);
}

ew_status ew_aggregate_neighbors_backward(ew_context *ctx, const ew_aggregation *request,
                                          ew_array result, ew_array result_gradient,
                                          ew_array *feature_gradient) {
    aggregation_job job;
    const bool is_max = request && request->reduction == EW_REDUCE_MAX;
    if (!ew_begin_call(ctx) || !init_job(ctx, request, is_max, &job)) return ew_end_call(ctx);
    if (is_max) check_like_result(ctx, "result", result, &job);
    check_like_result(ctx, "result_gradient", result_gradient, &job);
    job.result = result;
    job.result_gradient = result_gradient;
    job.feature_gradient = ew_prepare_output(ctx, "feature_gradient", feature_gradient,
                                             request->features.type, request->features.len);
    return run_and_end_call(ctx, enqueue_backward, &job);
}

ew_status ew_aggregation_bounds(ew_context *ctx, const ew_aggregation *request, bool is_backward,
                                int64_t *bytes) {
    aggregation_job job;
    if (ew_begin_call(ctx) && ew_check_not_null(ctx, "bytes", bytes) &&
        init_job(ctx, request, false, &job))
        *bytes = (int64_t)ew_measure_scratch(ctx, is_backward ? enqueue_backward : enqueue_forward,
                                             &job);
    return ew_end_async_call(ctx);
}
