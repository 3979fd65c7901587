#pragma once

#include "parallel/kernel.h"
#include "sample/hop.h"

typedef struct {
    ew_array values;
    int64_t bound;
    ew_error_index *error;
} validation_args;

EW_INLINE void check_id(const validation_args *a, int64_t i) {
    if (!ew_is_in_range(ew_read_id(a->values, i), a->bound)) ew_record_error(a->error, i);
}
EW_KERNEL(check_id, validation_args)

typedef struct {
    ew_array times;
    bool is_float;
    ew_error_index *error;
} time_args;

EW_INLINE void check_time(const time_args *a, int64_t i) {
    uint64_t key;
    if (!ew_encode_time(a->times, i, a->is_float, &key)) ew_record_error(a->error, i);
}
EW_KERNEL(check_time, time_args)

typedef struct {
    ew_array nodes, roots;
    uint64_t *rng_counters;
    uint32_t *narrow_roots; /* optional */
} rng_counter_args;

EW_INLINE void write_rng_counter(const rng_counter_args *a, int64_t i) {
    const int64_t root = a->roots.data ? ew_read_id(a->roots, i) : 0;
    a->rng_counters[i] = ew_get_rng_counter(ew_read_id(a->nodes, i), root);
    if (a->narrow_roots) a->narrow_roots[i] = (uint32_t)root;
}
EW_KERNEL(write_rng_counter, rng_counter_args)

enum { ID_PREFETCH_DISTANCE = 64 };

typedef struct {
    ew_array ids, global_ids;
} global_id_args;

EW_INLINE void write_global_id(const global_id_args *a, int64_t i) {
    if (EW_WARP_SIZE == 1 && i + ID_PREFETCH_DISTANCE < a->ids.len)
        ew_prefetch_on_cpu(a->global_ids.data, ew_read_id(a->ids, i + ID_PREFETCH_DISTANCE),
                           ew_get_width(a->global_ids.type));
    ew_write_id(a->ids, i, ew_read_id(a->global_ids, ew_read_id(a->ids, i)));
}
EW_KERNEL(write_global_id, global_id_args)
