/* Invertible partitioning of a column, on which the hash index and rank are built.
 *
 * Both would be bound by random access to main memory. Instead the column is scattered, by the high
 * bits of a hash or by sampled splitters, into partitions that fit in shared memory or cache. A
 * worker computes a 32-bit result for each item of a partition, and a gather returns the results to
 * row order. Each pass takes O(n) work and moves contiguous runs of items.
 *
 * Missing rows are in no partition, and their result is 0. Nor are the rows of hot keys.
 *
 * Manegold, Boncz and Kersten, "Optimizing main-memory join on modern hardware", 2002. */
#pragma once

#include "partition/types.h"

EW_BEGIN_C

/* Bounds the time of a CPU task, and so that of a cancellation. */
enum { EW_MAX_CHUNK_SIZE = 1 << 24 };

ew_partition_limits ew_get_partition_limits(const ew_context *ctx);

/* False if offsets or doubled ranks could overflow 32 bits, or shared memory is too small. */
bool ew_can_partition(const ew_context *ctx, int64_t row_count);

/* Counts the items by their high bits. If `partition_count` is 0, the histogram suits any number of
 * partitions and has a sketch. */
ew_histogram ew_compute_histogram(ew_context *ctx, const ew_key_input *input, int partition_count,
                                  ew_hot_keys hot_keys);

/* Evaluates a sketch. Synchronizes. */
int64_t ew_estimate_distinct(ew_context *ctx, const uint32_t *device_sketch);

/* Whether to set the `capacity` of the options, if the partitions are balanced. */
bool ew_can_reserve_capacity(ew_context *ctx, int64_t row_count);

/* The result is in scratch. It is stable on the CPU only. */
ew_partitioning ew_partition_input(ew_context *ctx, const ew_key_input *input,
                                   ew_partition_options options);
void ew_gather_results(ew_context *ctx, const ew_partitioning *partitioning,
                       ew_result_output output);

/* The input as one partition, without a copy. */
ew_partitions ew_view_as_partition(const ew_context *ctx, const ew_key_input *input);

/* Lists the chunks of all non-empty partitions. With a `filter`, lists only those of the partitions
 * that are oversized in `partitions` or in `filter`. */
ew_chunks ew_list_chunks(ew_context *ctx, const ew_partitions *partitions,
                         const ew_partitions *filter);

EW_END_C
