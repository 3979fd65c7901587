#include "index/hash_layout.h"

#include "partition/partition.h"

enum {
    EXTRA_SLOTS = 32,
    SPARSE_SLOTS_PER_KEY = 16,
    ROWS_PER_SPARSE_SLOT = 64,
    SMALL_TABLE_ROWS = 1 << 21
};
static const double max_load_factor = 0.74;

static bool is_prime(uint32_t odd) {
    for (uint32_t divisor = 3; divisor * divisor <= odd; divisor += 2)
        if (odd % divisor == 0) return false;
    return true;
}

/* A pass slows down near its maximum
 * fanout, so larger partitions are faster in that range. */
int64_t ew_get_local_slot_count(const ew_context *ctx, const ew_build_request *request,
                                int partition_count) {
    const ew_partition_limits limits = ew_get_partition_limits(ctx);
    const int slot_bytes = 8 + 4 * (request->with_first_rows + request->with_duplicate_counts);
    const bool is_large =
        partition_count <= limits.max_fanout && 2 * partition_count >= limits.max_fanout;
    return (is_large ? limits.large_partition_bytes : limits.partition_bytes) / slot_bytes - 4;
}

/* The slots per partition for a `preferred` total. A low load factor shortens probe sequences, but
 * a large persistent table is limited to 24 bytes per row. */
static int64_t compute_slot_count(const ew_build_request *request, int64_t preferred,
                                  int partition_count) {
    const int64_t row_count = request->keys.len;
    const bool is_limited = request->object && row_count > SMALL_TABLE_ROWS;
    return (is_limited ? MIN(preferred, row_count * 148 / 100) : preferred) / partition_count +
           EXTRA_SLOTS;
}

static ew_hash_table lay_out_table(const ew_build_request *request, int partition_count,
                                   int64_t max_slots, bool linear_probing) {
    uint32_t slot_count = ((uint32_t)max_slots - 1) | 1;
    while (!linear_probing && !is_prime(slot_count)) slot_count -= 2;
    const uint32_t step_mask =
        linear_probing ? 0 : MIN((1U << (ew_bit_width(slot_count) - 1)) - 1, 0xFFFU);
    return (ew_hash_table){.partition_count = partition_count,
                           .stride = (slot_count + 3) / 4 * 4,
                           .probing = {.slot_count = slot_count, .step_mask = step_mask},
                           .salt = request->salt};
}

static void set_typical_probe_length(ew_hash_table *table, int64_t distinct_count) {
    const int64_t capacity = ew_get_table_capacity(table);
    table->typical_probe_length = 8 * distinct_count <= capacity   ? 1
                                  : 3 * distinct_count <= capacity ? 2
                                                                   : 3;
}

/* A table that many rows access is worth extra slots, which shorten its probe sequences. */
static int64_t get_sparse_slot_count(const ew_build_request *request, int64_t distinct_count) {
    const int64_t row_count = request->keys.len + (request->query ? request->query->probes.len : 0);
    return MIN(row_count / ROWS_PER_SPARSE_SLOT, SPARSE_SLOTS_PER_KEY * distinct_count);
}

bool ew_fits_in_partitions(const ew_context *ctx, const ew_build_request *request,
                           int64_t distinct_count, int partition_count) {
    const int64_t capacity =
        partition_count * ew_get_local_slot_count(ctx, request, partition_count);
    return (double)distinct_count <= max_load_factor * (double)capacity;
}

int ew_choose_partition_count(const ew_context *ctx, const ew_build_request *request,
                              int64_t distinct_count, bool is_merge_cheap) {
    const ew_partition_limits limits = ew_get_partition_limits(ctx);

    if (ew_fits_in_partitions(ctx, request, distinct_count, 1) && is_merge_cheap) return 1;
    const int min_count =
        MAX(limits.worker_count * ew_get_index_dispatch(ctx)->partitions_per_worker,
            limits.worker_count * 3 / 4);
    int count = 2;
    while (count < limits.max_partitions &&
           (count < min_count || !ew_fits_in_partitions(ctx, request, distinct_count, count)))
        count *= 2;
    return count;
}

ew_hash_table ew_lay_out_global_table(const ew_context *ctx, const ew_build_request *request) {
    const int64_t slot_count = MAX(compute_slot_count(request, 3 * request->keys.len, 1),
                                   MIN(get_sparse_slot_count(request, request->keys.len),
                                       ew_get_local_slot_count(ctx, request, 1)));
    const int partition_count = 1 << ew_bit_width((uint64_t)(slot_count / EW_MAX_PARTITION_SLOTS));
    const bool linear_probing = slot_count >= 2 * request->keys.len;
    ew_hash_table table =
        lay_out_table(request, partition_count, slot_count / partition_count, linear_probing);
    set_typical_probe_length(&table, request->keys.len);
    return table;
}

ew_hash_table ew_lay_out_local_table(const ew_context *ctx, const ew_build_request *request,
                                     int64_t distinct_count, int partition_count) {
    const int64_t row_count = request->keys.len;
    /* The second term applies only on the CPU, whose partitions may be too few to fit in cache. */
    const int64_t max_slots =
        MAX(ew_get_index_dispatch(ctx)->max_overcommit *
                ew_get_local_slot_count(ctx, request, partition_count),
            (int64_t)((double)distinct_count / partition_count / max_load_factor));
    int64_t slot_count = MAX(
        compute_slot_count(request, MIN(4 * distinct_count, 5 * row_count / 2), partition_count),
        MIN(get_sparse_slot_count(request, distinct_count) / partition_count, max_slots));
    if (ew_is_long_column(ctx, row_count)) slot_count = MIN(slot_count, max_slots);
    ew_hash_table table = lay_out_table(request, partition_count, slot_count, false);
    set_typical_probe_length(&table, distinct_count);
    return table;
}
