/* Selects the algorithm for a column of keys, from its size and its profile. In order:
 *
 *   byte_set     for a membership test of 1-byte keys on the CPU (byte_set_cpu.c)
 *   comparison   for a few keys (search.c)
 *   swapped      for a membership test of few probes: they form the table, which the keys probe
 *   consecutive  for keys that ascend in steps of one, whose offsets are their rows (search.c)
 *   direct       for keys in a small range (direct.c)
 *   merge        for sorted keys and probes (search.c)
 *   otherwise    a hash table (hash_join.c) */
#include "index/table.h"

#include "core/algorithm.h"
#include "index/dispatch.h"
#include "index/hash_join.h"
#include "index/search.h"
#include "index/table_kernels.h"
#include "parallel/runs.h"

enum {
    MAX_COMPARED_KEYS = 8,
    MAX_CPU_COMPARED_KEYS = 12,
    MAX_FORCED_COMPARED_KEYS = 4096,
    KEYS_PER_SWAPPED_PROBE = 16,
    KEYS_PER_SEARCH = 32,
    ASSUMED_CPU_PROBES = 1 << 13
};

/* An index of sorted keys is their copy. It builds a hash table only once unsorted probes have
 * cost as much as that would. */
struct ew_sorted_table {
    ew_object base;
    ew_key_view keys;
    uint64_t search_count;
};

typedef struct {
    ew_object base;
    ew_hash_table table;
} cached_hash_table;

static void *build_cached_hash_table(ew_context *ctx, const void *parent, int variant) {
    const struct ew_sorted_table *sorted = parent;
    for (;;) {
        cached_hash_table *cached = ew_object_create(ctx, NULL, sizeof *cached);
        if (!cached) return NULL;
        const ew_build_request request = {.keys = sorted->keys,
                                          .salt = ew_generate_salt(ctx),
                                          .with_first_rows = true,
                                          .with_duplicate_counts = true,
                                          .object = &cached->base};
        const ew_hash_build build =
            ew_build_hash_table(ctx, &request, &(ew_column_profile){0}, false);
        cached->table = build.table;
        if (build.succeeded) return ew_object_finish(ctx, cached);
        ew_object_destroy(cached);
    }
}

static bool is_ascending(ew_context *ctx, ew_key_view probes) {
    return ew_profile_column(ctx, probes, probes.len).is_ascending;
}

static void probe_sorted_table(ew_context *ctx, struct ew_sorted_table *sorted,
                               const ew_table_query *query) {
    const uint64_t probe_count = (uint64_t)query->probes.len;
    if (is_ascending(ctx, query->probes) ||
        ew_atomic_add64(&sorted->search_count, probe_count) + probe_count <
            (uint64_t)sorted->keys.len / KEYS_PER_SEARCH) {
        ew_query_by_merging(ctx, sorted->keys, query);
        return;
    }
    const cached_hash_table *cached = ew_cache_get(ctx, sorted, build_cached_hash_table, 0);
    if (cached) ew_probe_hash_table(ctx, &cached->table, *query);
}

static ew_table create_sorted_table(ew_context *ctx, const ew_build_request *request) {
    struct ew_sorted_table *sorted = ew_object_create(ctx, NULL, sizeof *sorted);
    if (!sorted) return (ew_table){0};
    ew_object_adopt(request->object, &sorted->base);
    const ew_array keys = {(void *)request->keys.data, request->keys.len,
                           request->keys.format.type};
    sorted->keys = ew_view_array_as_keys(ew_copy_to_persistent(ctx, &sorted->base, keys));
    return (ew_table){.kind = EW_SORTED_TABLE, .sorted = sorted};
}

/* The keys flag the first probe of each value that they contain, and the other probes copy it. */
static void query_swapped(ew_context *ctx, ew_key_view keys, const ew_table_query *query) {
    const ew_key_view probes = query->probes;
    copy_flag_args args = {.flags = EW_ZEROED_SCRATCH(ctx, uint8_t, probes.len),
                           .output = query->output};
    args.first_rows = EW_SCRATCH(ctx, uint32_t, probes.len);
    const ew_table_query queries[] = {
        {.probes = keys,
         .type = EW_QUERY_FIRST,
         .output = {.array = {args.flags, keys.len, EW_BOOL}, .encoding = EW_RESULT_SCATTER}},
        {.probes = probes,
         .type = EW_QUERY_FIRST,
         .output = {.array = {args.first_rows, probes.len, EW_UINT32},
                    .encoding = EW_RESULT_INTEGER}}};
    for (int i = 0; i < 2; i++) ew_query_keys(ctx, probes, &queries[i]);
    EW_LAUNCH(ctx, copy_first_flag, ew_make_range(probes.len), &args);
}

/* Returns false if the query needs a table of the keys. */
static bool try_query_without_table(ew_context *ctx, ew_key_view keys,
                                    const ew_table_query *query) {
    const int64_t probe_count = query->probes.len;
    const ew_index_dispatch *dispatch = ew_get_index_dispatch(ctx);
    if (dispatch->query_byte_set && keys.format.width == 1 && query->type == EW_QUERY_CONTAINS &&
        !keys.validity && !query->probes.validity && ew_select_algorithm(ctx, "byte_set", true)) {
        dispatch->query_byte_set(ctx, keys, query);
        return true;
    }
    if (keys.len <= MAX_FORCED_COMPARED_KEYS &&
        ew_select_algorithm(ctx, "comparison",
                            keys.len <=
                                EW_DISPATCH(ctx, MAX_CPU_COMPARED_KEYS, MAX_COMPARED_KEYS))) {
        ew_query_by_comparison(ctx, keys, query);
        return true;
    }
    const bool prefers_swap =
        keys.len > dispatch->short_column_rows &&
        probe_count <= MIN(keys.len / KEYS_PER_SWAPPED_PROBE, dispatch->max_swapped_probes);
    if (query->type != EW_QUERY_CONTAINS || !ew_select_algorithm(ctx, "swapped", prefers_swap))
        return false;
    query_swapped(ctx, keys, query);
    return true;
}

static bool has_consecutive_keys(ew_context *ctx, ew_key_view keys,
                                 const ew_column_profile *profile, ew_column_bounds *bounds) {
    const uint64_t max_offset = (uint64_t)keys.len - 1;
    if (!profile->is_ascending || profile->singleton_count < profile->sample_size ||
        !ew_may_select_algorithm(ctx, "consecutive", true))
        return false;
    /* The CPU saves a pass: if the keys ascend, their ends are their bounds. */
    if (ew_get_warp_size(ctx) == 1)
        bounds->range = (ew_key_range){ew_get_key(&keys, 0), ew_get_key(&keys, keys.len - 1)};
    else if (!ew_fits_in_range(ctx, keys, profile, max_offset, bounds)) return false;
    if (bounds->range.max - bounds->range.min != max_offset) return false;
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    const ew_runs runs = ew_find_runs(ctx, keys, profile);
    ew_rewind_scratch(ctx, checkpoint);
    return runs.count == keys.len && !runs.is_descending &&
           ew_select_algorithm(ctx, "consecutive", true);
}

ew_build_result ew_build_table(ew_context *ctx, ew_build_request request) {
    const ew_key_view keys = request.keys;
    const ew_table_query *query = request.query;
    if (query && try_query_without_table(ctx, keys, query))
        return (ew_build_result){.succeeded = true};
    /* Even a small index may get many probes, and on the CPU a profile needs no synchronization. */
    const int64_t probe_count = query ? query->probes.len : EW_DISPATCH(ctx, ASSUMED_CPU_PROBES, 0);
    const ew_column_profile profile = ew_profile_column(ctx, keys, keys.len + probe_count);

    ew_column_bounds bounds = {0};
    if (has_consecutive_keys(ctx, keys, &profile, &bounds)) {
        if (query) ew_query_range(ctx, bounds.range, query);
        return (ew_build_result){.table = {.kind = EW_RANGE_TABLE, .range = bounds.range},
                                 .succeeded = true};
    }
    if (ew_may_select_algorithm(ctx, "direct", true) &&
        ew_fits_in_range(ctx, keys, &profile, ew_get_direct_limit(ctx, &request), &bounds) &&
        ew_select_algorithm(ctx, "direct", true)) {
        const ew_direct_table table = ew_build_direct_table(ctx, &request, bounds, &profile);
        if (query) ew_probe_direct_table(ctx, &table, query);
        return (ew_build_result){.table = {.kind = EW_DIRECT_TABLE, .direct = table},
                                 .succeeded = true,
                                 .has_duplicates = table.counts.words};
    }

    /* Few distinct keys are as fast in a small hash table. */
    const bool prefers_merge = profile.is_ascending &&
                               2 * profile.singleton_count > profile.sample_size &&
                               keys.len > ew_get_index_dispatch(ctx)->short_column_rows &&
                               (!query || is_ascending(ctx, query->probes));
    if (ew_may_select_algorithm(ctx, "merge", prefers_merge)) {
        const ew_runs runs = ew_find_runs(ctx, keys, &profile);
        if (runs.count && !runs.is_descending && ew_select_algorithm(ctx, "merge", true)) {
            if (query) ew_query_by_merging(ctx, keys, query);
            return (ew_build_result){.table =
                                         query ? (ew_table){0} : create_sorted_table(ctx, &request),
                                     .succeeded = true,
                                     .has_duplicates = runs.count < keys.len};
        }
    }

    const ew_hash_build build = ew_build_hash_table(ctx, &request, &profile, false);
    return (ew_build_result){.table = {.kind = EW_HASH_TABLE, .hash = build.table},
                             .succeeded = build.succeeded,
                             .has_duplicates = build.has_duplicates};
}

void ew_probe_table(ew_context *ctx, const ew_table *table, const ew_table_query *query) {
    if (table->kind == EW_DIRECT_TABLE) ew_probe_direct_table(ctx, &table->direct, query);
    else if (table->kind == EW_RANGE_TABLE) ew_query_range(ctx, table->range, query);
    else if (table->kind == EW_SORTED_TABLE) probe_sorted_table(ctx, table->sorted, query);
    else ew_probe_hash_table(ctx, &table->hash, *query);
}

void ew_query_keys(ew_context *ctx, ew_key_view keys, const ew_table_query *query) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    for (bool succeeded = false; !succeeded && ew_ok(ctx); ew_rewind_scratch(ctx, checkpoint))
        succeeded = ew_build_table(ctx, ew_make_query_request(keys, ew_generate_salt(ctx), query))
                        .succeeded;
}

const ew_key_view *ew_get_table_keys(const ew_table *table) {
    return table->kind == EW_SORTED_TABLE ? &table->sorted->keys : NULL;
}

int64_t ew_count_hash_slots(const ew_table *table) {
    return table->kind == EW_HASH_TABLE ? ew_get_table_capacity(&table->hash) : 0;
}
