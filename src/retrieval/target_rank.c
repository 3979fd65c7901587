/* The filtered rank of one column of each row (Bordes et al., "Translating Embeddings for Modeling
 * Multi-relational Data", 2013). Segments of a row count the scores above the target's in parallel,
 * and then subtract the excluded columns. O(columns + excluded columns) per row. */
#include "core/call.h"
#include "link/ties.h"
#include "retrieval/short_rows_cpu.h"
#include "retrieval/target_rank_kernels.h"

static void rank_targets(ew_context *ctx, ew_matrix scores, ew_array targets, ew_tie_rule ties,
                         const ew_ranking_options *options, ew_array *ranks) {
    if (targets.len != scores.rows)
        ew_fail(ctx, EW_INVALID,
                "targets must have one element for each of %" PRId64 " rows, not %" PRId64,
                scores.rows, targets.len);
    target_rank_args args = {.scores =
                                 ew_describe_scores(ctx, scores.rows, scores.columns, options),
                             .targets = targets,
                             .ties = ties,
                             .counts = EW_ZEROED_SCRATCH(ctx, uint64_t, scores.rows)};
    const ew_type type = scores.elements.type;
    ew_set_score_elements(ctx, &args.scores, scores.elements);
    args.ranks = ew_prepare_output(ctx, "ranks", ranks, EW_FLOAT64, scores.rows).data;
    const ew_grid grid = ew_assign_warps(
        ctx, &args.work, scores.rows * count_row_segments(&args.scores),
        MIN(args.scores.tile_count, EW_SEGMENT_TILES) * ew_get_tile_length(ctx, type), 0);
    if (!ew_cpu_compare_in_short_rows(ctx, &args.scores, targets, ties, args.counts))
        EW_LAUNCH_FOR_TYPE(ctx, compare_with_targets, type, grid, &args);
    EW_LAUNCH(ctx, write_target_rank, ew_make_range(scores.rows), &args);
    ew_check_score_errors(ctx, &args.scores, targets);
}

ew_status ew_rank_targets(ew_context *ctx, ew_matrix scores, ew_array targets, ew_tie_rule ties,
                          const ew_ranking_options *options, ew_array *ranks) {
    if (ew_begin_call(ctx) && ew_check_score_matrix(ctx, scores) &&
        ew_check_ids(ctx, "targets", targets) && ew_check_metric_ties(ctx, ties))
        rank_targets(ctx, scores, targets, ties, options, ranks);
    return ew_end_call(ctx);
}
