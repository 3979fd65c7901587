/* Top-k selection from the rows of a matrix, in O(columns + k log k) per row.
 *
 * A warp scans a row and lists the columns above a bound. A full list is pruned to about k by
 * bisecting the keys, which raises the bound. The last candidates are sorted by the warp or, for a
 * large k, by a radix sort.
 *
 * A long row is first reduced to the maximum of each tile. Its best k columns lie in its best k
 * tiles, which are selected recursively, and only those are scanned. The reduction is parallel
 * within a row, and its time does not depend on the order of the scores. */
#include "core/algorithm.h"
#include "graph/graph.h"
#include "retrieval/short_rows_cpu.h"
#include "retrieval/top_k_kernels.h"

enum {
    MIN_TILES_PER_RESULT = 3, /* with fewer, reducing the tiles saves too little of the scan */
    LIST_SLACK = 256,         /* a list is pruned at 2k plus this many candidates */
    CPU_MIN_SORT_SIZE = 32,   /* fewer candidates are sorted faster than they are pruned */
    MAX_LISTED_K = 1 << 30,
    SORT_SPEEDUP = 32, /* of a radix sort on the whole GPU over the scan of one warp */
    GPU_BATCH_BYTES = 256 << 20,
    CPU_BATCH_BYTES = 8 << 20,
    SORT_BYTES_PER_CANDIDATE = 24
};

static candidate_lists select_candidates(ew_context *ctx, const ew_score_rows *scores, int64_t k);

/* Selects the `k` tiles of each row that have the greatest maxima, if that is worthwhile. */
static candidate_lists select_tiles(ew_context *ctx, const ew_score_rows *scores, int64_t k) {
    const int64_t tile_count = scores->tile_count;
    if (tile_count <= k || tile_count <= 2 ||
        !ew_select_algorithm(ctx, "tile_maxima", tile_count >= MIN_TILES_PER_RESULT * k))
        return (candidate_lists){0};
    const ew_type type = scores->elements.type;
    const ew_array keys = ew_allocate_scratch_array(ctx, type, scores->rows * tile_count);
    tile_maxima_args args = {.scores = *scores, .maxima = keys.data};
    const ew_grid grid =
        ew_assign_warps(ctx, &args.work, scores->rows * count_row_segments(scores),
                        MIN(tile_count, EW_SEGMENT_TILES) * ew_get_tile_length(ctx, type), 0);
    EW_LAUNCH_FOR_TYPE(ctx, compute_tile_maxima, type, grid, &args);

    ew_score_rows maxima = {.rows = scores->rows, .columns = tile_count, .errors = scores->errors};
    ew_set_score_elements(ctx, &maxima, keys);
    maxima.format =
        (ew_score_format){.max_key = UINT64_MAX, .fraction_bits = scores->format.fraction_bits};
    return select_candidates(ctx, &maxima, k);
}

static int64_t get_list_capacity(const ew_context *ctx, const ew_score_rows *scores, int64_t k) {
    const int64_t tile_length = ew_get_tile_length(ctx, scores->elements.type);
    return (EW_CEIL_DIV(MIN(2 * k + LIST_SLACK, scores->columns), tile_length) + 1) * tile_length;
}

static selection_args prepare_selection(ew_context *ctx, const ew_score_rows *scores, int64_t k) {
    return (selection_args){.scores = *scores,
                            .tiles = select_tiles(ctx, scores, k),
                            .lists.capacity = (uint32_t)get_list_capacity(ctx, scores, k),
                            .k = (uint32_t)k,
                            .limit = (uint32_t)(k + k / 4 + 4),
                            .final_limit = (uint32_t)k};
}

static ew_grid assign_rows(const ew_context *ctx, selection_args *args) {
    const int64_t tile_count = args->tiles.columns ? args->k : args->scores.tile_count;
    return ew_assign_warps(ctx, &args->work, args->scores.rows,
                           tile_count * ew_get_tile_length(ctx, args->scores.elements.type),
                           args->local_bytes);
}

/* The best `k` columns of each row, in ascending order. */
static candidate_lists select_candidates(ew_context *ctx, const ew_score_rows *scores, int64_t k) {
    const ew_type type = scores->elements.type;
    selection_args args = prepare_selection(ctx, scores, k);
    const int64_t total_capacity = scores->rows * args.lists.capacity;
    args.lists.keys = ew_allocate_scratch_array(ctx, type, total_capacity).data;
    args.lists.columns = EW_SCRATCH(ctx, uint32_t, total_capacity);
    args.lists.sizes = EW_SCRATCH(ctx, uint32_t, scores->rows);
    args.lists.bounds = EW_SCRATCH(ctx, uint64_t, scores->rows);
    const ew_grid grid = assign_rows(ctx, &args);
    EW_LAUNCH_FOR_TYPE(ctx, select_unordered, type, grid, &args);
    return args.lists;
}

static void select_in_local_memory(ew_context *ctx, const ew_score_rows *scores, int64_t k,
                                   top_k_output output) {
    const ew_type type = scores->elements.type;
    selection_args args = prepare_selection(ctx, scores, k);
    const uint32_t sort_size =
        k <= EW_FEW_SORTED_CANDIDATES ? EW_FEW_SORTED_CANDIDATES : EW_MAX_SORTED_CANDIDATES;
    args.output = output;
    args.final_limit =
        ew_get_warp_size(ctx) == 1 ? MIN(MAX(args.limit, CPU_MIN_SORT_SIZE), sort_size) : sort_size;
    args.local_bytes = args.lists.capacity * (ew_get_width(type) + sizeof(uint32_t)) +
                       sort_size * sizeof(uint16_t);
    const ew_grid grid = assign_rows(ctx, &args);
    EW_LAUNCH_FOR_TYPE(ctx, select_ordered, type, grid, &args);
}

static void select_by_radix_sort(ew_context *ctx, const ew_score_rows *scores, int64_t k,
                                 bool sorts_all, top_k_output output) {
    candidate_sort_args args = {
        .scores = *scores, .length = (uint32_t)(sorts_all ? scores->columns : k), .output = output};
    if (!sorts_all) args.lists = select_candidates(ctx, scores, k);
    const int64_t count = scores->rows * args.length;
    const int score_bits = 8 * ew_get_width(scores->elements.type);
    const int row_bits = ew_get_id_bit_count(scores->rows);
    args.order = ew_allocate_key_values(ctx, count);
    ew_key_values temporary = ew_allocate_key_values(ctx, count);
    EW_LAUNCH(ctx, encode_candidate, ew_make_range_with_cost(count, 4), &args);
    ew_sort(ctx, &args.order, &temporary, count, MIN(score_bits + row_bits, 64));
    if (score_bits == 64 && row_bits > 0) {
        EW_LAUNCH(ctx, encode_candidate_row, ew_make_range(count), &args);
        ew_sort(ctx, &args.order, &temporary, count, row_bits);
    }
    EW_LAUNCH(ctx, write_sorted_candidate, ew_make_range_with_cost(scores->rows * output.k, 4),
              &args);
}

/* Whether sorting all columns is faster than selecting `k` of them first. */
static bool prefers_full_sort(const ew_context *ctx, const ew_score_rows *scores, int64_t k) {
    const int64_t scanned_tiles = MIN(scores->tile_count, MIN_TILES_PER_RESULT * k);
    return 2 * k > scores->columns ||
           (ew_get_warp_size(ctx) > 1 &&
            scores->rows * scores->tile_count < SORT_SPEEDUP * scanned_tiles);
}

/* Processes the rows in batches, which bounds the scratch memory. */
static void select_block(ew_context *ctx, const ew_score_rows *block, top_k_output output) {
    if (ew_cpu_select_from_short_rows(ctx, block, output.k, output.items, output.values)) return;
    const int64_t k = MIN(output.k, block->columns), width = ew_get_width(block->elements.type);
    const bool is_local =
        k <= EW_MAX_SORTED_CANDIDATES && ew_select_algorithm(ctx, "local_sort", true);
    const bool sorts_all =
        !is_local && (k > MAX_LISTED_K ||
                      ew_select_algorithm(ctx, "full_sort", prefers_full_sort(ctx, block, k)));
    const int64_t sorted_count = is_local ? 0 : sorts_all ? block->columns : k;
    int64_t row_bytes = sorted_count * SORT_BYTES_PER_CANDIDATE + block->tile_count * width;
    if (!is_local || block->tile_count > k)
        row_bytes += get_list_capacity(ctx, block, k) * (width + 4);
    const int64_t batch_bytes = ew_get_warp_size(ctx) == 1
                                    ? (int64_t)CPU_BATCH_BYTES * ctx->processor_count
                                    : GPU_BATCH_BYTES;
    const int64_t batch_rows =
        ew_select_algorithm(ctx, "small_batches", false) ? 2 : batch_bytes / (row_bytes + 1) + 1;
    for (int64_t row = 0; row < block->rows && ew_ok(ctx); row += batch_rows) {
        const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
        ew_score_rows batch = *block;
        if (row > 0)
            batch.elements.data = (char *)block->elements.data + row * batch.columns * width;
        batch.first_row += row;
        batch.rows = MIN(batch_rows, block->rows - row);
        if (is_local) select_in_local_memory(ctx, &batch, k, output);
        else select_by_radix_sort(ctx, &batch, k, sorts_all, output);
        ew_rewind_scratch(ctx, checkpoint);
    }
}

/* Makes `block` the rows of `blocks` from its `first_row`. */
static bool compute_block(ew_context *ctx, const ew_score_blocks *blocks, ew_score_rows *block) {
    block->rows = MIN(blocks->block_rows, blocks->rows - block->first_row);
    ew_matrix matrix = {.rows = block->rows, .columns = block->columns};
    if (!blocks->compute_block(blocks->user, block->first_row, block->rows, &matrix.elements))
        return ew_fail(ctx, EW_INVALID, "compute_block failed at row %" PRId64, block->first_row);
    if (!ew_check_score_matrix(ctx, matrix)) return false;
    if (block->first_row > 0 && matrix.elements.type != block->elements.type)
        return ew_fail(ctx, EW_WRONG_TYPE, "the scores from row %" PRId64 " are %s, not %s",
                       block->first_row, ew_type_name(matrix.elements.type),
                       ew_type_name(block->elements.type));
    ew_set_score_elements(ctx, block, matrix.elements);
    return true;
}

static void select_from_blocks(ew_context *ctx, const ew_score_blocks *blocks, int64_t k,
                               const ew_ranking_options *options, ew_array *items,
                               ew_array *values) {
    ew_score_rows block = ew_describe_scores(ctx, blocks->rows, blocks->columns, options);
    if (!ew_check_count(ctx, "k", k) || !compute_block(ctx, blocks, &block)) return;
    int64_t len;
    if (__builtin_mul_overflow(blocks->rows, k, &len)) len = INT64_MAX;
    top_k_output output = {.k = k};
    output.items = ew_prepare_id_output(ctx, "items", items, len, blocks->columns - 1);
    output.values = ew_prepare_output(ctx, "values", values, block.elements.type, len);
    while (len > 0 && ew_ok(ctx)) {
        select_block(ctx, &block, output);
        block.first_row += block.rows;
        if (block.first_row == blocks->rows || !compute_block(ctx, blocks, &block)) break;
    }
    ew_check_score_errors(ctx, &block, (ew_array){0});
}

ew_status ew_recommend_items(ew_context *ctx, ew_score_blocks blocks, int64_t k,
                             const ew_ranking_options *options, ew_array *items, ew_array *values) {
    if (!ew_begin_call(ctx)) return ew_end_call(ctx);
    if (!blocks.compute_block) ew_fail(ctx, EW_INVALID, "compute_block must not be NULL");
    else if (blocks.block_rows < 1)
        ew_fail(ctx, EW_INVALID, "block_rows must be at least 1, not %" PRId64, blocks.block_rows);
    else select_from_blocks(ctx, &blocks, k, options, items, values);
    return ew_end_call(ctx);
}

static bool get_whole_matrix(void *elements, int64_t first_row, int64_t row_count,
                             ew_array *scores) {
    *scores = *(const ew_array *)elements;
    return true;
}

ew_status ew_select_top_k(ew_context *ctx, ew_matrix scores, int64_t k,
                          const ew_ranking_options *options, ew_array *items, ew_array *values) {
    const ew_score_blocks blocks = {scores.rows, scores.columns, INT64_MAX, get_whole_matrix,
                                    &scores.elements};
    return ew_recommend_items(ctx, blocks, k, options, items, values);
}
