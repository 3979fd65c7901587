#pragma once

#include "core/elements.h"
#include "parallel/worker.h"

enum { TOTAL_CACHE_SLOTS = 4096, AGGREGATE_THREADS = 1024, TOTAL_PREFETCH_ROWS = 32 };

/* Where a worker aggregates. */
typedef enum {
    LOCAL_TOTALS,   /* in local memory, with a slot for each code */
    PRIVATE_TOTALS, /* the same in scratch, which a second kernel merges */
    CACHED_TOTALS   /* in a cache in local memory, and with global atomics on a miss */
} aggregation_method;

typedef struct {
    const uint32_t *codes; /* UINT32_MAX for a missing row */
    int64_t row_count;
    bool finds_last_rows; /* instead of counts */
    aggregation_method method;
    ew_array totals; /* indexed by code. Last rows are EW_UINT32 */
    uint32_t *private_totals;
    int64_t worker_count;
} aggregate_codes_args;

EW_INLINE void update_global_total(const aggregate_codes_args *a, uint32_t code, uint32_t value) {
    if (a->finds_last_rows) ew_atomic_max32((uint32_t *)a->totals.data + code, value);
    else if (a->totals.type == EW_INT64) ew_atomic_add64((uint64_t *)a->totals.data + code, value);
    else ew_atomic_add32((uint32_t *)a->totals.data + code, value);
}

/* A cache slot belongs to the first code that claims it, which a frequent code almost always is. */
EW_INLINE bool claim_cache_slot(uint32_t *tag, uint32_t code) {
    uint32_t owner = ew_atomic_load32(tag);
    if (owner == UINT32_MAX) owner = ew_atomic_cas32(tag, UINT32_MAX, code);
    return owner == code || owner == UINT32_MAX;
}

/* Rows are visited in descending order, so that most maxima need no atomic. */
EW_INLINE void aggregate_rows(const aggregate_codes_args *a, ew_worker worker, bool is_cached,
                              bool finds_last_rows, uint32_t *slots, uint32_t *tags) {
    const int64_t size = EW_CEIL_DIV(a->row_count, worker.count);
    const int64_t end = a->row_count - worker.index * size;
    EW_FOR_WORKER (k, worker, MIN(size, end)) {
        if (ew_poll_on_cpu(worker, k)) return;
        const int64_t row = end - 1 - k;
        const uint32_t code = a->codes[row], value = finds_last_rows ? (uint32_t)row : 1;
        if (a->method != LOCAL_TOTALS)
            ew_prefetch_on_cpu(is_cached ? a->totals.data : slots,
                               a->codes[MAX(row - TOTAL_PREFETCH_ROWS, 0)],
                               is_cached && a->totals.type == EW_INT64 ? 8 : 4);
        if (code == UINT32_MAX) continue;
        const uint32_t slot = is_cached ? code % TOTAL_CACHE_SLOTS : code;
        if (is_cached && !claim_cache_slot(&tags[slot], code)) update_global_total(a, code, value);
        else if (finds_last_rows) ew_local_max32(&slots[slot], value);
        else ew_local_add32(&slots[slot], 1);
    }
}

EW_INLINE void aggregate_in_slots(const aggregate_codes_args *a, ew_worker worker, bool is_cached,
                                  uint32_t *slots, int64_t slot_count) {
    uint32_t *tags = slots + slot_count;
    EW_FOR_WORKER (slot, worker, slot_count) {
        slots[slot] = 0;
        if (is_cached) tags[slot] = UINT32_MAX;
    }
    ew_worker_sync();
    if (a->finds_last_rows) aggregate_rows(a, worker, is_cached, true, slots, tags);
    else aggregate_rows(a, worker, is_cached, false, slots, tags);
    if (a->method == PRIVATE_TOTALS) return;
    ew_worker_sync();
    EW_FOR_WORKER (slot, worker, slot_count)
        if (slots[slot])
            update_global_total(a, is_cached ? tags[slot] : (uint32_t)slot, slots[slot]);
}

EW_INLINE void aggregate_codes(const aggregate_codes_args *a, ew_worker worker) {
    const int64_t code_count = a->totals.len;
    uint32_t *local_slots = (uint32_t *)worker.memory;
    if (a->method == LOCAL_TOTALS) aggregate_in_slots(a, worker, false, local_slots, code_count);
    else if (a->method == CACHED_TOTALS)
        aggregate_in_slots(a, worker, true, local_slots, TOTAL_CACHE_SLOTS);
    else
        aggregate_in_slots(a, worker, false, a->private_totals + worker.index * code_count,
                           code_count);
}
EW_WORKER_KERNEL(aggregate_codes, aggregate_codes_args, AGGREGATE_THREADS)

EW_INLINE void merge_private_totals(const aggregate_codes_args *a, int64_t code) {
    uint32_t total = 0;
    for (int64_t worker = 0; worker < a->worker_count; worker++) {
        const uint32_t value = a->private_totals[worker * a->totals.len + code];
        total = a->finds_last_rows ? MAX(total, value) : total + value;
    }
    ew_write_id(a->totals, code, total);
}
EW_KERNEL(merge_private_totals, aggregate_codes_args)

typedef struct {
    const uint32_t
        *groups; /* first rows with EW_KEEP_FIRST, or else codes; UINT32_MAX if missing */
    const uint32_t *totals; /* indexed by code: last rows with EW_KEEP_LAST, or else counts */
    ew_keep_rule keep;
    uint8_t *flags;
} flag_duplicate_args;

EW_INLINE void flag_duplicate(const flag_duplicate_args *a, int64_t i) {
    const uint32_t group = a->groups[i], row = (uint32_t)i;
    if (a->keep == EW_KEEP_FIRST) a->flags[i] = group < row;
    else
        a->flags[i] = group != UINT32_MAX && a->totals[group] > (a->keep == EW_KEEP_LAST ? row : 1);
}
EW_KERNEL(flag_duplicate, flag_duplicate_args)
