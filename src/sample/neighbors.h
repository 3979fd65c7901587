#pragma once

#include "sample/hop.h"
#include "sample/sampler.h"

/* ew_sample_neighbors as hop `number` of a subgraph, for a valid request. Unless `exclusions` is
 * NULL, it replaces `options->exclude`. */
void ew_sample_hop(ew_context *ctx, const ew_graph *graph, ew_frontier frontier, int number,
                   int64_t fanout, const ew_sample_options *options,
                   const ew_exclusions *exclusions, ew_neighbors *sample);
