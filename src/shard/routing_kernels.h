#pragma once

#include "core/atomics.h"
#include "core/elements.h"
#include "core/search.h"
#include "parallel/kernel.h"

typedef struct {
    ew_array keys, boundaries;
    ew_key_values sorted; /* (owner, key index) */
    int64_t *order, *offsets;
} route_args;

EW_INLINE void find_owner(const route_args *a, int64_t i) {
    a->sorted.keys[i] = (uint64_t)ew_lower_bound_i64((const int64_t *)a->boundaries.data, 0,
                                                     a->boundaries.len, ew_read_id(a->keys, i) + 1);
    a->sorted.values[i] = (uint32_t)i;
}
EW_KERNEL(find_owner, route_args)

EW_INLINE void write_routed_order(const route_args *a, int64_t i) {
    a->order[i] = a->sorted.values[i];
}
EW_KERNEL(write_routed_order, route_args)

EW_INLINE void write_owner_offset(const route_args *a, int64_t owner) {
    a->offsets[owner] = ew_lower_bound_u64(a->sorted.keys, 0, a->keys.len, (uint64_t)owner);
}
EW_KERNEL(write_owner_offset, route_args)

typedef struct {
    ew_array nodes;
    int64_t first_row, row_count;
    uint32_t *rows;
    ew_error_index *error;
} local_row_args;

EW_INLINE void find_local_row(const local_row_args *a, int64_t i) {
    const int64_t row = ew_read_id(a->nodes, i) - a->first_row;
    if (!ew_is_in_range(row, a->row_count)) ew_record_error(a->error, i);
    a->rows[i] = (uint32_t)row;
}
EW_KERNEL(find_local_row, local_row_args)
