#include "partition/partition.h"

#include "core/algorithm.h"
#include "partition/hyperloglog.h"
#include "partition/partition_kernels.h"

#include <math.h>

enum { CHUNKS_PER_WORKER = 4, MIN_CHUNK_SIZE = 1 << 15 };

static const ew_partitioner *get_partitioner(const ew_context *ctx) {
    return EW_DISPATCH(ctx, &ew_cpu_partitioner, &ew_cuda_partitioner);
}

ew_partition_limits ew_get_partition_limits(const ew_context *ctx) {
    return get_partitioner(ctx)->get_limits(ctx);
}

bool ew_can_partition(const ew_context *ctx, int64_t row_count) {
    return row_count <= INT32_MAX && ew_get_partition_limits(ctx).max_partitions > 0;
}

ew_histogram ew_compute_histogram(ew_context *ctx, const ew_key_input *input, int partition_count,
                                  ew_hot_keys hot_keys) {
    ew_histogram histogram = {.bin_count = partition_count, .hot_keys = hot_keys};
    if (!partition_count) {
        histogram.bin_count = ew_get_partition_limits(ctx).max_partitions;
        histogram.sketch = EW_ZEROED_SCRATCH(ctx, uint32_t, EW_HLL_REGISTERS);
    }
    get_partitioner(ctx)->compute_histogram(ctx, input, &histogram);
    return histogram;
}

int64_t ew_estimate_distinct(ew_context *ctx, const uint32_t *device_sketch) {
    uint32_t sketch[EW_HLL_REGISTERS];
    ew_copy_to_host(ctx, sketch, device_sketch, sizeof sketch);
    int64_t sum = 0, empty_count = 0; /* `sum` is the harmonic sum, scaled by 2^33 */
    for (int i = 0; i < EW_HLL_REGISTERS; i++) {
        sum += INT64_C(1) << (sketch[i] ? ew_bit_width(~sketch[i]) : 33);
        empty_count += !sketch[i];
    }
    const double m = EW_HLL_REGISTERS, estimate = 0.7211 * m * m * 0x1p33 / (double)sum;
    const bool use_linear_counting = empty_count && estimate < 2.5 * m;
    return (int64_t)(use_linear_counting ? m * log(m / (double)empty_count) : estimate);
}

ew_partitions ew_view_as_partition(const ew_context *ctx, const ew_key_input *input) {
    const int64_t rows_per_worker = input->keys.len / ew_get_partition_limits(ctx).worker_count;
    const uint32_t size = (uint32_t)MIN(
        MAX(rows_per_worker / CHUNKS_PER_WORKER + 1, MIN_CHUNK_SIZE), EW_MAX_CHUNK_SIZE);
    return (ew_partitions){.input = *input, .count = 1, .chunk_size = size, .max_size = size};
}

bool ew_can_reserve_capacity(ew_context *ctx, int64_t row_count) {
    const int64_t min_rows = ew_get_partition_limits(ctx).min_reserving_rows;
    return min_rows < INT64_MAX && row_count <= INT32_MAX / 2 &&
           ew_select_algorithm(ctx, "reserved_capacity", row_count >= min_rows);
}

static bool try_partition(ew_context *ctx, const ew_key_input *input,
                          const ew_partition_options *options, ew_partitioning *partitioning) {
    const int64_t row_count = input->keys.len, mean_size = row_count / options->partition_count;
    const int64_t length =
        options->capacity ? (int64_t)options->capacity * options->partition_count : row_count;
    const ew_type type = ew_get_item_width(input) == 4 ? EW_UINT32 : EW_UINT64;
    const ew_array items = ew_allocate_scratch_array(ctx, type, length);
    ew_partitions partitions = ew_view_as_partition(ctx, input);
    partitions.input = (ew_key_input){.keys = ew_view_array_as_keys(items)};
    partitions.count = options->partition_count;
    partitions.offsets = EW_SCRATCH(ctx, uint32_t, options->partition_count + 1);
    partitions.stride = options->capacity;
    partitions.max_size =
        (uint32_t)MAX(MAX(partitions.chunk_size, options->capacity), mean_size + mean_size / 4);
    if (options->with_rows) partitions.rows = EW_SCRATCH(ctx, uint32_t, length);
    *partitioning = (ew_partitioning){.partitions = partitions, .row_count = row_count};
    return !ew_ok(ctx) || get_partitioner(ctx)->scatter(ctx, input, options, partitioning);
}

ew_partitioning ew_partition_input(ew_context *ctx, const ew_key_input *input,
                                   ew_partition_options options) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    ew_partitioning partitioning;
    while (!try_partition(ctx, input, &options, &partitioning)) {
        ew_rewind_scratch(ctx, checkpoint);
        options.capacity = 0;
    }
    return partitioning;
}

void ew_gather_results(ew_context *ctx, const ew_partitioning *partitioning,
                       ew_result_output output) {
    if (ew_ok(ctx)) get_partitioner(ctx)->gather(ctx, partitioning, output);
}

ew_chunks ew_list_chunks(ew_context *ctx, const ew_partitions *partitions,
                         const ew_partitions *filter) {
    list_chunks_args args = {.partitions = *partitions,
                             .filter = filter ? *filter : (ew_partitions){0}};
    if (!partitions->offsets) return (ew_chunks){.count = list_chunks_count(&args, 0)};
    if (partitions->stride && (!filter || filter->stride))
        return (ew_chunks){.count = filter ? 0 : partitions->count};
    const ew_pending_scan chunks =
        EW_COUNT(ctx, list_chunks, ew_make_range(partitions->count), &args);
    args.chunks = EW_SCRATCH(ctx, ew_chunk, chunks.total);
    if (chunks.total) EW_EMIT(ctx, list_chunks, chunks, &args);
    return (ew_chunks){.list = args.chunks, .count = chunks.total};
}
