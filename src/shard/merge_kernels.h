#pragma once

#include "core/elements.h"
#include "core/search.h"
#include "parallel/kernel.h"

/* The sample of one node in the response of its owner. */
typedef struct {
    const void *neighbors, *edge_ids;
    int64_t count;
} response_segment;

typedef struct {
    const int64_t *order;
    const ew_neighbors *samples;  /* by owner */
    const int64_t *owner_offsets; /* in `order` */
    int64_t owner_count;
    ew_type neighbor_type, id_type; /* of the samples */
    response_segment *segments;     /* by node */

    /* The merged edges. All but `offsets` and `neighbors` may be absent. */
    int64_t *offsets;
    ew_array neighbors, sources, edge_ids;
    int64_t first_source;
    const uint32_t *node_roots;
    uint32_t *edge_roots;
} merge_args;

EW_INLINE const void *get_element_address(ew_array array, int64_t index) {
    return array.data ? (const char *)array.data + index * ew_get_width(array.type) : NULL;
}

EW_INLINE void locate_segment(const merge_args *a, int64_t i) {
    const int64_t owner = ew_lower_bound_i64(a->owner_offsets, 1, a->owner_count, i + 1) - 1;
    const ew_neighbors *sample = &a->samples[owner];
    const int64_t *offsets = (const int64_t *)sample->offsets.data + (i - a->owner_offsets[owner]);
    const response_segment segment = {get_element_address(sample->neighbors, offsets[0]),
                                      get_element_address(sample->edge_ids, offsets[0]),
                                      offsets[1] - offsets[0]};
    a->segments[a->order[i]] = segment;
}
EW_KERNEL(locate_segment, merge_args)

EW_INLINE int64_t sum_segments_count(const merge_args *a, int64_t node) {
    return a->segments[node].count;
}

EW_INLINE void sum_segments_emit(const merge_args *a, int64_t node, int64_t prefix, int64_t count) {
    ew_write_offset(a->offsets, node, prefix, count);
}
EW_SCAN_KERNEL(sum_segments, merge_args)

EW_INLINE int64_t read_signed_id(const void *ids, ew_type type, int64_t index) {
    return type == EW_INT64 ? ((const int64_t *)ids)[index] : ((const int32_t *)ids)[index];
}

EW_INLINE void merge_edge(const merge_args *a, int64_t node, int64_t i) {
    const response_segment *segment = &a->segments[node];
    const int64_t index = i - a->offsets[node];
    ew_write_id(a->neighbors, i, read_signed_id(segment->neighbors, a->neighbor_type, index));
    if (a->sources.data) ew_write_id(a->sources, i, a->first_source + node);
    if (a->edge_ids.data)
        ew_write_id(a->edge_ids, i, read_signed_id(segment->edge_ids, a->id_type, index));
    if (a->edge_roots) a->edge_roots[i] = a->node_roots[a->first_source + node];
}
EW_SEGMENTED_KERNEL(merge_edge, merge_args)

typedef struct {
    ew_array input, output;
} id_conversion_args;

EW_INLINE void narrow_id(const id_conversion_args *a, int64_t i) {
    ((uint32_t *)a->output.data)[i] = (uint32_t)read_signed_id(a->input.data, a->input.type, i);
}
EW_KERNEL(narrow_id, id_conversion_args)

EW_INLINE void widen_id(const id_conversion_args *a, int64_t i) {
    ew_write_id(a->output, i, ((const uint32_t *)a->input.data)[i]);
}
EW_KERNEL(widen_id, id_conversion_args)
