/* A most-significant-digit refinement with sorts as its rounds, in O(n log n) expected work
 * whatever the sizes of the groups.
 *
 * A round ranks the keys by as many further bits as fit in a word beside their previous rank, and
 * flags the ties. The first round usually leaves none or few, which a small stable sort resolves.
 */
#include "rank/composite.h"

#include "core/algorithm.h"
#include "core/validation.h"
#include "rank/composite_batch_kernels.h"
#include "rank/dispatch.h"

enum { KEY_BITS = 62, ROWS_PER_SORTED_TIE = 8, MAX_GROUPS = 1000000000 };

bool ew_needs_row_field(ew_context *ctx, ew_tie_rule ties) {
    return ties == EW_FIRST && (ew_select_algorithm(ctx, "row_field", false) ||
                                !ew_get_rank_dispatch(ctx)->sorts_partitions);
}

static bool select_batches(ew_context *ctx, const composite_column *column) {
    return column->has_groups && !column->segment &&
           ew_select_algorithm(ctx, "batched_groups", true);
}

static ew_result_output allocate_ranks(ew_context *ctx, composite_column *column) {
    column->ranks = ew_allocate_scratch_array(
        ctx, column->key_count <= INT32_MAX ? EW_UINT32 : EW_INT64, column->key_count);
    return (ew_result_output){.array = column->ranks, .encoding = EW_RESULT_INTEGER};
}

/* Completes the ranks if few rows are tied. `remaining` bits of the key are not yet consumed. */
static bool try_resolve_ties(ew_context *ctx, const composite_column *column, ew_tie_rule ties,
                             int remaining) {
    const int prefix_bits = ew_bit_width((uint64_t)column->key_count);
    const int value_bits = MAX(remaining - column->row_bits, 0); /* the sort is stable */
    tied_rows_args args = {
        .column = *column,
        .window = {.has_prefix = true, .count = value_bits, .remaining = column->row_bits},
        .ties = ties};
    const ew_pending_scan tied =
        EW_COUNT(ctx, compact_tied_rows, ew_make_range(column->key_count), &args);
    if (tied.total == 0) return true;
    const bool is_preferred = tied.total <= column->key_count / ROWS_PER_SORTED_TIE &&
                              column->key_count > ew_get_rank_dispatch(ctx)->max_unchunked_rows;
    if (ties == EW_DENSE || prefix_bits + value_bits >= 64 ||
        !ew_select_algorithm(ctx, "sorted_ties", is_preferred))
        return false;
    args.count = tied.total;
    args.pairs = ew_allocate_key_values(ctx, tied.total);
    ew_key_values temporary = ew_allocate_key_values(ctx, tied.total);
    EW_EMIT(ctx, compact_tied_rows, tied, &args);
    ew_sort(ctx, &args.pairs, &temporary, tied.total, prefix_bits + value_bits);
    EW_LAUNCH(ctx, rank_tied_row, ew_make_range_with_cost(tied.total, 8), &args);
    return true;
}

/* Consumes the `remaining` bits, with `keys` as temporary storage. */
static void run_rounds(ew_context *ctx, const composite_column *column, ew_tie_rule ties,
                       bool has_prefix, int remaining, void *keys) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    for (; !has_prefix || !try_resolve_ties(ctx, column, ties, remaining); has_prefix = true) {
        ew_rewind_scratch(ctx, checkpoint);
        const int count =
            MIN(remaining, KEY_BITS - (has_prefix ? ew_bit_width((uint64_t)column->key_count) : 0));
        remaining -= count;
        const round_key_args args = {
            .column = *column, .window = {has_prefix, count, remaining}, .keys = keys};
        if (!has_prefix && select_batches(ctx, column))
            EW_LAUNCH_WORKERS(ctx, write_first_round_keys,
                              ew_make_batch_grid(ctx, column->key_count), &args);
        else EW_LAUNCH(ctx, write_round_key, ew_make_range_with_cost(column->key_count, 2), &args);
        ew_ranking ranking = {.input = {.keys = ew_view_array_as_keys(
                                            (ew_array){keys, column->key_count, EW_FLOAT64})},
                              .ties = remaining          ? EW_FLAGGED_MIN
                                      : column->row_bits ? EW_MIN
                                                         : ties,
                              .is_intermediate = !column->has_groups,
                              .output = {.array = column->ranks, .encoding = EW_RESULT_INTEGER}};
        ew_rank_by_sorting(ctx, &ranking);
        if (!remaining) break;
    }
    ew_rewind_scratch(ctx, checkpoint);
}

/* At least one bit, so that it also denotes the presence of the field. */
static int count_row_bits(int64_t row_count) { return ew_bit_width((uint64_t)(row_count - 1) | 1); }

void ew_rank_with_rows(ew_context *ctx, ew_ranking *ranking, const ew_column_profile *profile) {
    const ew_key_view keys = ranking->input.keys;
    const int row_bits = count_row_bits(keys.len);
    ew_column_bounds bounds = {0};
    if (keys.format.width < 8) bounds.range.max = ew_get_key_mask(&keys.format);
    if (keys.format.width < 8 ||
        ew_fits_in_range(ctx, keys, profile, UINT64_MAX >> row_bits, &bounds)) {
        ew_ranking untied = {.input = ew_make_offset_input(ranking->input, bounds.range, row_bits),
                             .ties = EW_MIN,
                             .output = ranking->output};
        untied.input.appends_row = true;
        ew_rank_by_sorting(ctx, &untied);
        return;
    }
    /* The first round sorts the values themselves. */
    composite_column column = {
        .values = ranking->input, .value_bits = 64, .row_bits = row_bits, .key_count = keys.len};
    ew_ranking flagged = {.input = ranking->input,
                          .ties = EW_FLAGGED_MIN,
                          .is_intermediate = true,
                          .output = allocate_ranks(ctx, &column)};
    ew_rank_by_sorting(ctx, &flagged);
    /* The output is written last, so it can hold the keys until then if it is wide enough. */
    const ew_array output = ranking->output.array;
    run_rounds(ctx, &column, EW_FIRST, true, row_bits,
               ew_get_width(output.type) == 8 ? output.data : EW_SCRATCH(ctx, uint64_t, keys.len));
    const composite_rank_args args = {.column = column, .output = ranking->output};
    EW_LAUNCH(ctx, write_composite_rank, ew_make_range(keys.len), &args);
}

void ew_rank_with_groups(ew_context *ctx, ew_key_view values, ew_groups groups,
                         ew_rank_options options, ew_array ranks) {
    if (groups.count > MAX_GROUPS)
        ew_fail(ctx, EW_INVALID, "%s gives %" PRId64 " groups, but the limit is %d",
                options.segment ? "segment" : "by", groups.count, MAX_GROUPS);
    const int64_t key_count = values.len + groups.count + 1;
    if (!ew_check_count(ctx, "the number of rows and groups", key_count)) return;
    const ew_column_bounds bounds = ew_find_bounds(ctx, values);
    const ew_key_range range = bounds.present_count ? bounds.range : (ew_key_range){0, 0};
    composite_column column = {
        .values = ew_make_offset_input(ew_make_ordered_input(values, options.descending), range, 0),
        .group_ids = groups.ids,
        .has_groups = true,
        .segment = options.segment,
        .missing = options.missing,
        .group_bits = ew_bit_width((uint64_t)groups.count) + CLASS_BITS,
        .value_bits = ew_bit_width(range.max - range.min),
        .key_count = key_count};
    if (ew_needs_row_field(ctx, options.ties))
        column.row_bits = count_row_bits(options.segment ? options.segment : values.len);
    allocate_ranks(ctx, &column);
    run_rounds(ctx, &column, options.ties, false,
               column.group_bits + column.value_bits + column.row_bits,
               EW_SCRATCH(ctx, uint64_t, key_count));
    const composite_rank_args args = {.column = column,
                                      .is_percent = options.percent,
                                      .output = {.array = ranks, .encoding = EW_RESULT_RANK}};
    if (!options.percent && column.ranks.type == EW_UINT32 && select_batches(ctx, &column))
        EW_LAUNCH_WORKERS(ctx, write_group_ranks, ew_make_batch_grid(ctx, values.len), &args);
    else EW_LAUNCH(ctx, write_composite_rank, ew_make_range(values.len), &args);
}
