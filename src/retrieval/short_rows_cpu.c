/* Top-k selection in O(columns * k) per row, and target ranks, for short rows on the CPU. A group
 * of rows is transposed, so that each SIMD lane processes one row without branches. */
#define EW_CPU_ONLY
#include "retrieval/short_rows_cpu.h"

#include "core/algorithm.h"
#include "retrieval/score_vector.h"

enum {
    LANES = 32,
    MAX_COLUMNS = 256,
    MAX_COMPARED_COLUMNS = 32,
    MAX_INSERTION_BYTES = 8192 /* columns * k * the width of a score */
};

typedef struct {
    ew_score_rows scores;
    ew_warp_work work; /* an item is a group of LANES rows */
    int64_t k;
    ew_array items, values;
} selection_args;

typedef struct {
    ew_score_rows scores;
    ew_warp_work work;
    ew_array targets;
    ew_tie_rule ties;
    uint64_t *counts;
} comparison_args;

#define SCORE_BITS 16
#include "retrieval/short_rows_template.h"
#undef SCORE_BITS
#define SCORE_BITS 32
#include "retrieval/short_rows_template.h" // NOLINT(readability-duplicate-include)
#undef SCORE_BITS
#define SCORE_BITS 64
#include "retrieval/short_rows_template.h" // NOLINT(readability-duplicate-include)
#undef SCORE_BITS

static bool select_transposition(ew_context *ctx, const ew_score_rows *scores, bool is_preferred) {
    return ew_get_warp_size(ctx) == 1 && scores->columns <= MAX_COLUMNS &&
           ew_select_algorithm(ctx, "transposed_rows", is_preferred && scores->rows >= LANES / 2);
}

/* A worker has local memory for the keys of a group, and for two lists of at most that size. */
static ew_grid assign_groups(const ew_context *ctx, const ew_score_rows *scores,
                             ew_warp_work *work) {
    const int64_t key_count = LANES * scores->columns;
    return ew_assign_warps(ctx, work, EW_CEIL_DIV(scores->rows, LANES), key_count,
                           (size_t)(3 * key_count * ew_get_width(scores->elements.type)));
}

bool ew_cpu_select_from_short_rows(ew_context *ctx, const ew_score_rows *scores, int64_t k,
                                   ew_array items, ew_array values) {
    const ew_type type = scores->elements.type;
    const int64_t column_bytes = MIN(k, scores->columns) * ew_get_width(type);
    if (!select_transposition(ctx, scores,
                              scores->columns <= MAX_INSERTION_BYTES / MAX(column_bytes, 1)))
        return false;
    selection_args args = {.scores = *scores, .k = k, .items = items, .values = values};
    const ew_grid grid = assign_groups(ctx, scores, &args.work);
    EW_LAUNCH_FOR_TYPE(ctx, select_transposed, type, grid, &args);
    return true;
}

bool ew_cpu_compare_in_short_rows(ew_context *ctx, const ew_score_rows *scores, ew_array targets,
                                  ew_tie_rule ties, uint64_t *counts) {
    if (!select_transposition(ctx, scores, scores->columns <= MAX_COMPARED_COLUMNS)) return false;
    comparison_args args = {.scores = *scores, .targets = targets, .ties = ties, .counts = counts};
    const ew_grid grid = assign_groups(ctx, scores, &args.work);
    EW_LAUNCH_FOR_TYPE(ctx, compare_transposed, scores->elements.type, grid, &args);
    return true;
}
