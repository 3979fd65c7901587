/* The number and the size of a hash table's partitions. */
#pragma once

#include "index/dispatch.h"

enum { EW_MAX_PARTITION_SLOTS = 1 << 30 };

static inline bool ew_is_long_column(const ew_context *ctx, int64_t row_count) {
    return row_count > ew_get_index_dispatch(ctx)->short_column_rows;
}

/* The slots of a partition that fit in a worker's local memory. */
int64_t ew_get_local_slot_count(const ew_context *ctx, const ew_build_request *request,
                                int partition_count);
bool ew_fits_in_partitions(const ew_context *ctx, const ew_build_request *request,
                           int64_t distinct_count, int partition_count);
int ew_choose_partition_count(const ew_context *ctx, const ew_build_request *request,
                              int64_t distinct_count, bool is_merge_cheap);

/* A table without its arrays, to be built in global memory or in the workers' local memory. */
ew_hash_table ew_lay_out_global_table(const ew_context *ctx, const ew_build_request *request);
ew_hash_table ew_lay_out_local_table(const ew_context *ctx, const ew_build_request *request,
                                     int64_t distinct_count, int partition_count);
