/* The edges that a batch of links must not sample. */
#pragma once

#include "sample/sampler.h"

/* The roots of a disjoint batch are its sources and then its targets. In both, the links precede
 * the negatives. */
typedef struct {
    const int64_t *row_nodes, *column_nodes; /* of each link */
    ew_array times;
    int64_t link_count, source_count, target_count;
    int direction_count;
    bool is_disjoint, keeps_sources;

    /* For a shard: the node of row 0, and whether the edge times are copies of node times. */
    int64_t first_row;
    bool has_target_times;
} ew_link_list;

/* The result is in scratch. `links` must not be empty. */
ew_exclusions ew_find_link_exclusions(ew_context *ctx, const ew_graph *graph,
                                      const ew_sample_options *options, ew_link_list links,
                                      bool is_sync_free);
