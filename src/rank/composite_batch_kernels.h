/* Batched forms of two kernels of composite_key_kernels.h, for rows with group ids. */
#pragma once

#include "parallel/batch.h"
#include "rank/composite_key_kernels.h"

/* The window's bits come from shifts by constant distances, so the loop vectorizes. */
EW_INLINE void write_first_round_keys(const round_key_args *a, ew_worker worker) {
    const composite_column *c = &a->column;
    const ew_row_range keys = ew_get_worker_rows(worker, c->key_count);
    const ew_row_range rows = {keys.begin, MIN(keys.end, c->values.keys.len)};
    const ew_row_range sentinels = {MAX(keys.begin, rows.end), keys.end};
    const uint64_t ranks_missing = c->missing != EW_MISSING_KEEP;
    const uint64_t missing_class = get_value_class(c, false),
                   row_mask = c->row_bits ? UINT64_MAX : 0;
    uint64_t *__restrict output = a->keys;
    EW_FOR_BATCHES (begin, worker, rows) {
        ew_item_batch values, groups;
        ew_read_batch(&c->values, begin, rows.end, &values);
        ew_read_batch(&c->group_ids, begin, rows.end, &groups);
        EW_FOR_BATCH (k, values.size) {
            const int64_t row = ew_get_batch_row(begin, k);
            const uint64_t is_present = values.is_present[k];
            const uint64_t group_field =
                groups.items[k] << CLASS_BITS | (is_present ? VALUE_CLASS : missing_class);
            const uint64_t is_ranked = groups.is_present[k] & (is_present | ranks_missing);
            const uint64_t key =
                extract_window(c, a->window, group_field, values.items[k] & (0 - is_present),
                               (uint64_t)row & row_mask);
            if (EW_WARP_SIZE == 1 || k < values.size) output[row] = key | (is_ranked - 1);
        }
    }
    EW_FOR_ROWS (i, worker, sentinels) write_round_key(a, i);
}
EW_BATCH_KERNEL(write_first_round_keys, round_key_args)

/* Needs 32-bit ranks, and does not compute percentiles. */
EW_INLINE void write_group_ranks(const composite_rank_args *a, ew_worker worker) {
    const composite_column *c = &a->column;
    const uint32_t *ranks = (const uint32_t *)c->ranks.data,
                   *group_offsets = ranks + c->values.keys.len;
    const ew_row_range rows = ew_get_worker_rows(worker, c->values.keys.len);
    EW_FOR_BATCHES (begin, worker, rows) {
        ew_item_batch groups;
        uint32_t results[EW_BATCH_SIZE];
        ew_read_batch(&c->group_ids, begin, rows.end, &groups);
        EW_FOR_BATCH (k, groups.size)
            results[k] = group_offsets[groups.items[k] & (0 - (uint64_t)groups.is_present[k])];
        EW_FOR_BATCH (k, groups.size) {
            const uint32_t rank =
                ranks[EW_WARP_SIZE == 1 ? begin + k : ew_get_readable_row(begin, k, groups.size)];
            results[k] = (rank - results[k]) & (0U - (rank != 0));
        }
        ew_write_batch(&a->output, begin, results, groups.size);
    }
}
EW_BATCH_KERNEL(write_group_ranks, composite_rank_args)
