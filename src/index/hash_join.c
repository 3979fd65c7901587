/* The build and probe phases of a partitioned hash join, in O(keys + probes) expected work.
 *
 * A HyperLogLog estimate of the cardinality determines the number of partitions. Low-cardinality
 * keys are not partitioned: each worker builds a local table from a chunk of the column, and the
 * tables are merged. A partition that a frequent key makes oversized is built in the same way.
 * Short columns skip the estimate. On the GPU, a sample of a long column replaces the counting pass
 * if the partitions will be balanced, and otherwise finds hot keys, which bypass the partitioning.
 *
 * Manegold, Boncz and Kersten, "Optimizing main-memory join on modern hardware", 2002. */
#include "index/hash_join.h"

#include "core/algorithm.h"
#include "index/dispatch.h"
#include "index/global_table_kernels.h"
#include "index/hash_layout.h"
#include "index/tiled_join.h"
#include "partition/hyperloglog.h"
#include "partition/item_sample.h"
#include "partition/partition.h"

enum {
    EXTRA_KEYS = 16,
    ROWS_PER_MERGED_KEY = 64,
    MIN_TILED_JOIN_KEYS = 1 << 18,
    MAX_TILED_PROBES_PER_KEY = 4
};

static void allocate_table(ew_context *ctx, const ew_build_request *request, ew_hash_table *table) {
    const int64_t capacity = ew_get_table_capacity(table);
    table->hashes = ew_allocate_table_array(ctx, request, capacity, sizeof(uint64_t));
    if (request->with_first_rows)
        table->first_rows = ew_allocate_table_array(ctx, request, capacity, sizeof(uint32_t));
    if (request->with_duplicate_counts)
        table->duplicate_counts = ew_allocate_table_array(ctx, request, capacity, sizeof(uint32_t));
}

static void run_stage(ew_context *ctx, ew_table_job job, ew_table_stage stage, ew_chunks chunks) {
    job.stage = stage;
    job.chunks = chunks;
    if (job.probes.results) job.output = ew_make_raw_output(job.probes.results);
    if (ew_ok(ctx) && chunks.count > 0) ew_get_index_dispatch(ctx)->run_table_job(ctx, &job);
}

/* The size of the arrays that `query` reads. */
static int64_t get_probed_bytes(const ew_hash_table *table, const ew_table_query *query) {
    return ew_get_table_capacity(table) * (query->type == EW_QUERY_CONTAINS ? 8 : 12);
}

static bool should_partition_probes(const ew_context *ctx, const ew_hash_table *table,
                                    const ew_table_query *query) {
    const int64_t probe_count = query->probes.len;
    return table->partition_count > 1 && table->stride < EW_MAX_PARTITION_SLOTS / 4 &&
           ew_can_partition(ctx, probe_count) &&
           get_probed_bytes(table, query) > ew_get_index_dispatch(ctx)->cached_table_bytes &&
           probe_count > ew_get_table_capacity(table) / 8 && ew_is_long_column(ctx, probe_count);
}

static void probe_unpartitioned(ew_context *ctx, const ew_hash_table *table,
                                const ew_table_query *query) {
    const ew_index_dispatch *dispatch = ew_get_index_dispatch(ctx);
    if (dispatch->probe_unpartitioned) {
        dispatch->probe_unpartitioned(ctx, table, query);
        return;
    }
    const ew_key_input probes = ew_make_hashed_input(query->probes, table->salt);
    const int64_t probe_count = query->probes.len;
    const bool fits_locally =
        table->partition_count == 1 &&
        get_probed_bytes(table, query) <= ew_get_partition_limits(ctx).partition_bytes;
    if (fits_locally && ew_is_long_column(ctx, probe_count) && ew_can_partition(ctx, probe_count)) {
        const ew_table_job job = {.table = *table,
                                  .probes = ew_view_as_partition(ctx, &probes),
                                  .query_type = query->type,
                                  .output = query->output};
        run_stage(ctx, job, EW_PROBE_CHUNKS, ew_list_chunks(ctx, &job.probes, NULL));
    } else {
        const find_key_args args = {
            .table = *table, .probes = probes, .query_type = query->type, .output = query->output};
        EW_LAUNCH(ctx, find_table_key, ew_make_range(probe_count), &args);
    }
}

static ew_partitioning partition_probes(ew_context *ctx, const ew_hash_table *table,
                                        const ew_table_query *query, const ew_item_sample *sample) {
    const ew_key_input probes = ew_make_hashed_input(query->probes, table->salt);
    ew_partition_options options = {.partition_count = table->partition_count,
                                    .with_results = true};
    ew_plan_partitions(ctx, &probes, sample, &options);
    return ew_partition_input(ctx, &probes, options);
}

static ew_item_sample sample_hashes(ew_context *ctx, ew_key_view keys, uint64_t salt) {
    const ew_key_input input = ew_make_hashed_input(keys, salt);
    return ew_sample_items(ctx, &input);
}

static const uint32_t *find_hot_keys(ew_context *ctx, const ew_hash_table *table,
                                     ew_query_type query_type, ew_hot_keys hot_keys) {
    uint32_t *results = EW_SCRATCH(ctx, uint32_t, EW_HOT_SLOTS);
    const find_key_args args = {.table = *table,
                                .probes = {.keys = ew_view_array_as_keys((ew_array){
                                               hot_keys.hashes, EW_HOT_SLOTS, EW_UINT64})},
                                .query_type = query_type,
                                .output = ew_make_raw_output(results)};
    EW_LAUNCH(ctx, find_table_key, ew_make_range(EW_HOT_SLOTS), &args);
    return results;
}

void ew_probe_hash_table(ew_context *ctx, const ew_hash_table *table, ew_table_query query) {
    if (query.type == EW_QUERY_COUNT && !table->duplicate_counts) query.type = EW_QUERY_CONTAINS;
    if (!should_partition_probes(ctx, table, &query)) {
        probe_unpartitioned(ctx, table, &query);
        return;
    }
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    const ew_item_sample sample = sample_hashes(ctx, query.probes, table->salt);
    ew_partitioning probes = partition_probes(ctx, table, &query, &sample);
    if (sample.hot_keys.hashes)
        probes.hot_results = find_hot_keys(ctx, table, query.type, sample.hot_keys);
    const ew_table_job job = {
        .table = *table, .probes = probes.partitions, .query_type = query.type};
    run_stage(ctx, job, EW_PROBE_CHUNKS, ew_list_chunks(ctx, &probes.partitions, NULL));
    ew_gather_results(ctx, &probes, query.output);
    ew_rewind_scratch(ctx, checkpoint);
}

/* Inserts every row with atomics on global memory. */
static ew_hash_table build_globally(ew_context *ctx, const ew_build_request *request,
                                    uint32_t *build_status) {
    ew_hash_table table = ew_lay_out_global_table(ctx, request);
    allocate_table(ctx, request, &table);
    const size_t capacity = (size_t)ew_get_table_capacity(&table);
    ew_fill(ctx, table.hashes, 0, capacity * sizeof(uint64_t));
    if (table.first_rows) ew_fill(ctx, table.first_rows, 0, capacity * sizeof(uint32_t));
    if (table.duplicate_counts)
        ew_fill(ctx, table.duplicate_counts, 0, capacity * sizeof(uint32_t));
    const insert_key_args args = {.table = table,
                                  .keys = ew_make_hashed_input(request->keys, request->salt),
                                  .build_status = build_status};
    EW_LAUNCH(ctx, insert_table_key, ew_make_range(request->keys.len), &args);
    if (request->query) probe_unpartitioned(ctx, &table, request->query);
    return table;
}

/* Every chunk merges its distinct keys, and merging a key costs several times as much as inserting
 * a row. */
static void enlarge_chunks(const ew_context *ctx, int64_t distinct_count, ew_partitions *column) {
    const int64_t size = MIN(column->input.keys.len / ctx->config.threads + 1, EW_MAX_CHUNK_SIZE);
    if (column->chunk_size < MIN(ROWS_PER_MERGED_KEY * distinct_count, size))
        column->chunk_size = column->max_size = (uint32_t)size;
}

static bool is_same_column(const ew_key_view *a, const ew_key_view *b) {
    return a->data == b->data && a->len == b->len && a->validity == b->validity &&
           a->validity_offset == b->validity_offset;
}

typedef struct {
    int64_t distinct_count;
    ew_partition_options partitioning; /* whose `partition_count` may be 1 */
} build_plan;

/* Checks a sampled estimate against the sketch that the partitioning has filled. */
static bool revise_estimate(ew_context *ctx, const ew_build_request *request, build_plan *plan) {
    const int partition_count = plan->partitioning.partition_count;
    const int64_t estimate =
        MIN(EW_HLL_SUBSAMPLING * ew_estimate_distinct(ctx, plan->partitioning.sketch),
            request->keys.len);
    if (ew_fits_in_partitions(ctx, request, estimate, partition_count)) {
        plan->distinct_count = MAX(plan->distinct_count, estimate);
        return true;
    }
    return 9 * estimate <= 10 * plan->distinct_count;
}

static ew_hash_build read_status(ew_context *ctx, ew_hash_table table,
                                 const uint32_t *device_status) {
    uint32_t status;
    ew_copy_to_host(ctx, &status, device_status, sizeof status);
    return (ew_hash_build){.table = table,
                           .succeeded = status < EW_BUILD_FAILED,
                           .has_duplicates = status == EW_BUILD_HAS_DUPLICATES};
}

/* Probes each partition while it is still in local memory. The keys' hot keys are in no partition,
 * so the probes must omit the same ones. */
static void build_and_probe(ew_context *ctx, const ew_table_query *query, ew_table_job job,
                            const ew_partitioning *self_probes, ew_hot_keys hot_keys) {
    ew_partitioning probes;
    if (self_probes) {
        probes = *self_probes;
    } else {
        ew_item_sample sample = {0};
        if (!hot_keys.hashes) sample = sample_hashes(ctx, query->probes, job.table.salt);
        if (sample.hot_keys.hashes) sample = (ew_item_sample){0};
        sample.hot_keys.hashes = hot_keys.hashes;
        probes = partition_probes(ctx, &job.table, query, &sample);
    }
    probes.hot_results = query->type == EW_QUERY_FIRST ? hot_keys.first_rows : hot_keys.counts;
    job.probes = probes.partitions;
    job.query_type = query->type;
    run_stage(ctx, job, EW_BUILD_PARTITIONS, (ew_chunks){.count = job.table.partition_count});
    run_stage(ctx, job, EW_MERGE_CHUNKS, ew_list_chunks(ctx, &job.keys, &job.keys));
    run_stage(ctx, job, EW_PROBE_CHUNKS, ew_list_chunks(ctx, &job.probes, &job.keys));
    ew_gather_results(ctx, &probes, query->output);
}

/* If the keys are probably unique, only the partitions with duplicates store their counts. */
static ew_hash_build build_and_store(ew_context *ctx, const ew_build_request *request,
                                     ew_table_job job, const build_plan *plan) {
    const int partition_count = job.table.partition_count;
    if (job.table.duplicate_counts && job.keys.stride &&
        plan->distinct_count == request->keys.len && request->object)
        job.has_counts = EW_SCRATCH(ctx, uint8_t, partition_count);
    run_stage(ctx, job, EW_BUILD_PARTITIONS, (ew_chunks){.count = partition_count});
    run_stage(ctx, job, EW_MERGE_CHUNKS, ew_list_chunks(ctx, &job.keys, &job.keys));
    const insert_hot_key_args args = {.table = job.table,
                                      .hot_keys = plan->partitioning.histogram.hot_keys,
                                      .build_status = job.build_status};
    if (args.hot_keys.hashes) EW_LAUNCH(ctx, insert_hot_key, ew_make_range(EW_HOT_SLOTS), &args);
    if (request->query) probe_unpartitioned(ctx, &job.table, request->query);
    ew_hash_build build = read_status(ctx, job.table, job.build_status);
    if (!job.has_counts) return build;
    if (build.has_duplicates)
        EW_LAUNCH_WORKERS(ctx, clear_missing_counts, ((ew_grid){.worker_count = partition_count}),
                          &job);
    else build.table.duplicate_counts = NULL;
    return build;
}

/* Builds in the workers' local memory. Fails if the plan's estimate is too low. */
static ew_hash_build build_locally(ew_context *ctx, const ew_build_request *request,
                                   build_plan plan) {
    const ew_index_dispatch *dispatch = ew_get_index_dispatch(ctx);
    const ew_table_query *query = request->query;
    const ew_key_input input = ew_make_hashed_input(request->keys, request->salt);
    ew_table_job job = {.table = ew_lay_out_local_table(ctx, request, plan.distinct_count,
                                                        plan.partitioning.partition_count),
                        .keys = ew_view_as_partition(ctx, &input),
                        .build_status = EW_ZEROED_SCRATCH(ctx, uint32_t, 1)};
    const bool is_self_probe = query && is_same_column(&request->keys, &query->probes);
    const bool is_partitioned = job.table.partition_count > 1;
    const bool is_fused = (is_self_probe && is_partitioned && dispatch->always_fuses_self_probes) ||
                          (query && should_partition_probes(ctx, &job.table, query));
    ew_partitioning keys = {0};
    if (is_partitioned) {
        plan.partitioning.with_rows = request->with_first_rows;
        plan.partitioning.with_results = is_fused && is_self_probe;
        keys = ew_partition_input(ctx, &input, plan.partitioning);
        job.keys = keys.partitions;
    } else if (ew_is_long_column(ctx, request->keys.len) && dispatch->enlarges_merged_chunks) {
        enlarge_chunks(ctx, plan.distinct_count, &job.keys);
    }
    if (plan.partitioning.sketch) {
        if (!revise_estimate(ctx, request, &plan)) return (ew_hash_build){0};
        job.table = ew_lay_out_local_table(ctx, request, plan.distinct_count,
                                           plan.partitioning.partition_count);
    }
    allocate_table(ctx, request, &job.table);
    if (!is_fused) return build_and_store(ctx, request, job, &plan);
    build_and_probe(ctx, query, job, is_self_probe ? &keys : NULL,
                    plan.partitioning.histogram.hot_keys);
    return read_status(ctx, job.table, job.build_status);
}

/* Releases the scratch of a build, unless its table is there and is still needed. */
static ew_hash_build run_plan(ew_context *ctx, const ew_build_request *request, build_plan plan) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    const ew_hash_build build = build_locally(ctx, request, plan);
    if (request->object || request->query || !build.succeeded) ew_rewind_scratch(ctx, checkpoint);
    return build;
}

static ew_hash_build build_unpartitioned(ew_context *ctx, const ew_build_request *request,
                                         int64_t distinct_count) {
    return run_plan(ctx, request, (build_plan){distinct_count, {.partition_count = 1}});
}

/* Without a counting pass, if the sample predicts balanced partitions. */
static ew_hash_build build_from_sample(ew_context *ctx, const ew_build_request *request,
                                       const ew_item_sample *sample) {
    const int64_t row_count = request->keys.len, min_distinct = ew_estimate_min_distinct(sample);
    build_plan plan = {.distinct_count = MIN(min_distinct + min_distinct / 16, row_count)};
    plan.partitioning.partition_count =
        ew_choose_partition_count(ctx, request, plan.distinct_count, true);
    if (plan.partitioning.partition_count == 1 ||
        !ew_reserve_capacity(ctx, sample, &plan.partitioning))
        return (ew_hash_build){0};
    if (plan.distinct_count < row_count)
        plan.partitioning.sketch = EW_ZEROED_SCRATCH(ctx, uint32_t, EW_HLL_REGISTERS);
    return run_plan(ctx, request, plan);
}

static ew_hash_build build_from_histogram(ew_context *ctx, const ew_build_request *request,
                                          ew_hot_keys hot_keys, bool requires_low_cardinality) {
    const ew_key_input keys = ew_make_hashed_input(request->keys, request->salt);
    if (hot_keys.hashes) {
        hot_keys.counts = EW_ZEROED_SCRATCH(ctx, uint32_t, EW_HOT_SLOTS);
        if (request->with_first_rows)
            hot_keys.first_rows = EW_ZEROED_SCRATCH(ctx, uint32_t, EW_HOT_SLOTS);
    }
    const ew_histogram histogram = ew_compute_histogram(ctx, &keys, 0, hot_keys);
    const int64_t estimate = ew_estimate_distinct(ctx, histogram.sketch),
                  distinct_count = MIN(estimate, request->keys.len);
    const bool is_merge_cheap = requires_low_cardinality ||
                                4 * distinct_count <= ew_view_as_partition(ctx, &keys).chunk_size;
    const int partition_count =
        ew_choose_partition_count(ctx, request, distinct_count, is_merge_cheap);
    if (partition_count == 1) return build_unpartitioned(ctx, request, distinct_count);
    if (requires_low_cardinality) return (ew_hash_build){0};
    return run_plan(
        ctx, request,
        (build_plan){distinct_count, {.partition_count = partition_count, .histogram = histogram}});
}

static bool should_join_tiles(ew_context *ctx, const ew_build_request *request) {
    const ew_table_query *query = request->query;
    const int64_t key_count = request->keys.len;
    return ew_get_index_dispatch(ctx)->join_tiles && query && query->type == EW_QUERY_CONTAINS &&
           key_count <= EW_MAX_TILED_JOIN_KEYS &&
           ew_select_algorithm(ctx, "tiled_join",
                               key_count >= MIN_TILED_JOIN_KEYS &&
                                   query->probes.len <= MAX_TILED_PROBES_PER_KEY * key_count);
}

ew_hash_build ew_build_hash_table(ew_context *ctx, const ew_build_request *request,
                                  const ew_column_profile *profile, bool requires_low_cardinality) {
    const bool is_long = ew_is_long_column(ctx, request->keys.len);
    const bool is_local = ew_can_partition(ctx, request->keys.len) &&
                          (is_long || ew_get_index_dispatch(ctx)->builds_short_columns_locally);
    if (requires_low_cardinality &&
        !(is_local && is_long &&
          profile->distinct_estimate < ew_get_local_slot_count(ctx, request, 1)))
        return (ew_hash_build){0};
    if (!is_local) {
        uint32_t *status = EW_ZEROED_SCRATCH(ctx, uint32_t, 1);
        ew_hash_table table = {0};
        if (should_join_tiles(ctx, request))
            ew_get_index_dispatch(ctx)->join_tiles(ctx, request, status);
        else table = build_globally(ctx, request, status);
        return read_status(ctx, table, status);
    }
    if (!is_long) return build_unpartitioned(ctx, request, request->keys.len);

    /* If the profile has every key repeatedly, the column probably has no others, and the estimate
     * is skipped. Otherwise the small table overflows, which fails the build early. */
    ew_hash_build build = {0};
    if (profile->distinct_count && !profile->singleton_count &&
        ew_select_algorithm(ctx, "sampled_cardinality", true))
        build = build_unpartitioned(ctx, request, profile->distinct_count + EXTRA_KEYS);
    ew_item_sample sample = {0};
    if (!build.succeeded && !requires_low_cardinality)
        sample = sample_hashes(ctx, request->keys, request->salt);
    if (sample.size) build = build_from_sample(ctx, request, &sample);
    return build.succeeded
               ? build
               : build_from_histogram(ctx, request, sample.hot_keys, requires_low_cardinality);
}
