#pragma once

#include "parallel/kernel.h"
#include "sample/hop.h"

EW_INLINE void plan_nodes_plan(const ew_hop *a, int64_t i) { a->plans[i] = ew_plan_node(a, i); }

EW_INLINE int64_t plan_nodes_count(const ew_hop *a, int64_t i) { return a->plans[i].sample_count; }

EW_INLINE void plan_nodes_emit(const ew_hop *a, int64_t i, int64_t prefix, int64_t count) {
    ew_write_offset(a->offsets, i, prefix, count);
}
EW_PLANNED_SCAN_KERNEL(plan_nodes, ew_hop)
