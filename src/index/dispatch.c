#include "index/dispatch.h"

#include "index/byte_set_cpu.h"
#include "index/factorize_cpu.h"
#include "index/tiled_join.h"

static const ew_index_dispatch cpu_dispatch = {
    .short_column_rows = 1 << 15,
    .cached_table_bytes = 4 << 20,
    .cached_direct_bytes = 32 << 20,
    .max_swapped_probes = 1 << 16,
    .window_bits = 17,
    .has_unbounded_local_memory = true,
    .partitions_per_worker = 8,
    .max_overcommit = 3,
    .builds_short_columns_locally = true,
    .always_fuses_self_probes = true,
    .enlarges_merged_chunks = true,
    .run_table_job = ew_cpu_run_table_job,
    .probe_unpartitioned = ew_cpu_probe_table,
    .query_byte_set = ew_cpu_query_byte_set,
    .factorize_serially = ew_cpu_factorize,
};

#ifdef EW_WITH_CUDA
static const ew_index_dispatch cuda_dispatch = {
    .short_column_rows = 1 << 21,
    .cached_table_bytes = 8 << 20,
    .cached_direct_bytes = 20 << 20,
    .max_swapped_probes = 1 << 17,
    .window_bits = 13,
    .max_overcommit = 1,
    .run_table_job = ew_cuda_run_table_job,
    .join_tiles = ew_cuda_join_tiles,
};
#endif

const ew_index_dispatch *ew_get_index_dispatch(const ew_context *ctx) {
    return EW_DISPATCH(ctx, &cpu_dispatch, &cuda_dispatch);
}
