/* Selects one edge of a hop and writes its outputs. Both back ends use these. */
#pragma once

#include "sample/hop.h"

EW_INLINE void ew_write_edge(const ew_hop *a, int64_t i, int64_t position) {
    const ew_hop_output *output = &a->output;
    const int64_t nonzero = ew_get_nonzero(&a->sampler.rows, position);
    const int64_t index = ew_load_counter(output->first_edge) + i;
    const int64_t id = output->edge_ids.data ? ew_get_edge_id(&a->sampler.csr, nonzero) : 0;
    uint32_t neighbor = a->sampler.csr.columns[nonzero];
    if (output->mode == EW_APPEND_AND_INSERT)
        neighbor = ew_insert_min(&output->id_map, neighbor, 0, *output->id_count, i, false);
    ew_write_id(output->neighbors, index, neighbor);
    if (output->edge_ids.data) ew_write_id(output->edge_ids, index, id);
}

EW_INLINE int64_t ew_get_sampled_position(const ew_hop *a, const ew_candidates *plan, uint32_t j,
                                          int64_t i) {
    const ew_sampler *s = &a->sampler;
    if (ew_takes_all(s, plan, a->fanout)) return ew_get_candidate(s, plan, j);
    return s->is_weighted ? a->positions[i] : ew_sample_uniformly(s, plan, j);
}

EW_INLINE void ew_write_source(const ew_hop *a, int64_t node, int64_t i) {
    const ew_hop_output *output = &a->output;
    const int64_t source = ew_load_counter(a->frontier.first_node) + node;
    if (output->sources.data)
        ew_write_id(output->sources, ew_load_counter(output->first_edge) + i, source);
    if (output->roots) output->roots[i] = a->frontier.roots[source];
}
