/* Each function returns false, without writing its output, on a GPU or if the rows are too long. */
#pragma once

#include "retrieval/score_rows.h"

/* `items` and `values` have `k` columns, and cover the whole matrix. */
bool ew_cpu_select_from_short_rows(ew_context *ctx, const ew_score_rows *scores, int64_t k,
                                   ew_array items, ew_array values);

/* Sets each row's count to twice the number of columns that precede its target. */
bool ew_cpu_compare_in_short_rows(ew_context *ctx, const ew_score_rows *scores, ew_array targets,
                                  ew_tie_rule ties, uint64_t *counts);
