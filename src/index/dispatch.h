/* The device-specific thresholds and implementations of the index. */
#pragma once

#include "index/table_job.h"

typedef struct {
    int64_t short_column_rows;   /* up to this many rows, no histogram is computed */
    int64_t cached_table_bytes;  /* up to this size, a table is probed without partitioning */
    int64_t cached_direct_bytes; /* the same for direct addressing, which makes one access */
    int64_t max_swapped_probes;
    int window_bits; /* log2 of the words of a direct array that fit in local memory */
    bool has_unbounded_local_memory;
    int partitions_per_worker; /* the minimum, for load balance */
    int max_overcommit; /* a partition may take this multiple of local memory, to lower its load */
    bool builds_short_columns_locally; /* rather than with atomics on global memory */
    bool always_fuses_self_probes;     /* even if the table would stay in cache */
    bool enlarges_merged_chunks;       /* to one per thread, if merging them would dominate */

    void (*run_table_job)(ew_context *ctx, const ew_table_job *job);

    /* These are NULL where the portable kernels are used instead. */
    void (*probe_unpartitioned)(ew_context *ctx, const ew_hash_table *table,
                                const ew_table_query *query);
    void (*query_byte_set)(ew_context *ctx, ew_key_view keys, const ew_table_query *query);
    void (*join_tiles)(ew_context *ctx, const ew_build_request *request, uint32_t *build_status);
    int64_t (*factorize_serially)(ew_context *ctx, ew_key_view keys, ew_array codes,
                                  uint32_t *first_rows);
} ew_index_dispatch;

const ew_index_dispatch *ew_get_index_dispatch(const ew_context *ctx);
