/* A shard: one process's range of rows of a distributed graph.
 *
 * These functions are the local work of edgewise.distributed, which routes nodes to their owners.
 * Each runs the single-machine code with global ids and RNG counters, so results are bitwise equal.
 * They follow the conventions of edgewise.h, but are not part of the C package. */
#pragma once

#include "edgewise.h"

typedef struct {
    const ew_graph *graph; /* bipartite: the shard's rows by all columns, with local edge ids */
    int64_t first_row, all_rows;
    bool undirected, bipartite; /* of the whole graph */
    bool has_target_times;      /* the edge times are copies of the whole graph's node times */
    ew_array edge_ids;          /* the global id of each local one */

    /* Negative sampling needs a simplified shard and these global values. */
    ew_array edges_before; /* for each of the shard's rows, and for their end */
    int64_t all_edges;
    uint64_t edge_hash;
} ew_shard;

/* Validation on the requesting process, so that a single machine's errors are reported before any
 * communication. The first checks that `ids` are in [0, bound). */
ew_status ew_shard_check_ids(ew_context *ctx, const char *name, ew_array ids, int64_t bound);
ew_status ew_shard_check_request(ew_context *ctx, const ew_shard *shard, bool is_subgraph,
                                 int64_t root_count, const int64_t *fanouts, int hops,
                                 const ew_sample_options *options);

/* Groups `keys` by owner, where owner k has those in [boundaries[k - 1], boundaries[k]). `order`
 * receives the indexes of the keys, stably sorted by owner, and `offsets` delimits the owners in
 * it. `boundaries` is EW_INT64. */
ew_status ew_shard_route(ew_context *ctx, ew_array keys, ew_array boundaries, ew_array *order,
                         ew_array *offsets);

/* The links of a batch, and the numbers of its sources and targets, which include the negatives. */
typedef struct {
    ew_array sources, targets; /* EW_INT64 */
    int64_t source_count, target_count;
    bool keeps_sources;
} ew_shard_links;

/* The members of an ew_exclusions, as EW_INT32. `roots` is absent unless sampling is disjoint. */
typedef struct {
    ew_array positions, roots;
} ew_shard_exclusions;

/* Finds the shard's edges between the ends of each of `links`, of which there must be some. */
ew_status ew_shard_exclude_links(ew_context *ctx, const ew_shard *shard, ew_shard_links links,
                                 const ew_sample_options *options, ew_shard_exclusions *exclusions);

/* One process's part of hop `hop`, for the shard that owns `nodes`. */
typedef struct {
    ew_array nodes;
    ew_array roots;   /* of each node, if sampling is disjoint */
    bool is_subgraph; /* the times are those of the roots, and not of `nodes` */
    int hop;
    int64_t fanout;
    ew_shard_exclusions exclusions; /* optional */
} ew_shard_request;

/* The edge ids of `sample` are global, and its type for them must fit the local ones too. */
ew_status ew_shard_sample_neighbors(ew_context *ctx, const ew_shard *shard,
                                    const ew_shard_request *request,
                                    const ew_sample_options *options, ew_neighbors *sample);

/* The samples of all owners, with the results of ew_shard_route for their nodes. */
typedef struct {
    const ew_neighbors *samples; /* a host array, by owner, all with the same types */
    int count;
    ew_array order, offsets;
} ew_shard_responses;

/* Merges `responses` in the order of the nodes, as ew_sample_neighbors returns them. The caller
 * must have checked that the types of `sample` fit the ids; the same holds below. */
ew_status ew_shard_merge_neighbors(ew_context *ctx, ew_shard_responses responses,
                                   const ew_sample_options *options, ew_neighbors *sample);

/* The arrays of an ew_subgraph. Those that the options omit are absent. */
typedef struct {
    ew_array nodes, roots, src, dst, edge_ids;
} ew_shard_subgraph;

/* Writes `subgraph` and one more hop to `extended`. `responses` are those of its last nodes. */
ew_status ew_shard_extend_subgraph(ew_context *ctx, const ew_shard *shard,
                                   ew_shard_responses responses, const ew_sample_options *options,
                                   const ew_shard_subgraph *subgraph, ew_shard_subgraph *extended);

/* `simple` is the shard without self-loops and duplicate edges, or NULL if it has none.
 * `edges_before` counts from the shard's first row. `pair_count` is the number of node pairs in its
 * rows. The shards' `edge_hash` values sum to that of the graph. */
ew_status ew_shard_simplify(ew_context *ctx, const ew_shard *shard, ew_graph **simple,
                            ew_array *edges_before, uint64_t *pair_count, uint64_t *edge_hash);

/* Uniform negatives for local nodes, which are at `indexes` in the caller's list. `node_hash` is
 * the hash of that whole list. */
ew_status ew_shard_hash_nodes(ew_context *ctx, ew_array nodes, uint64_t *node_hash);
ew_status ew_shard_sample_negatives_for(ew_context *ctx, const ew_shard *shard, ew_array nodes,
                                        ew_array indexes, uint64_t node_hash, int64_t count,
                                        const ew_negative_options *options, ew_array *dst);

/* Uniform global negatives take four stages (negatives/non_edges.h). Any shard proposes pairs. The
 * owner of a pair's source returns its rank among the edges, or -1. For each rank, the owner of the
 * replacement non-edge returns that pair. The caller then orients the pairs. */
ew_status ew_shard_propose_pairs(ew_context *ctx, const ew_shard *shard, int64_t count,
                                 const ew_negative_options *options, ew_array *src, ew_array *dst);
ew_status ew_shard_find_edges(ew_context *ctx, const ew_shard *shard, ew_array src, ew_array dst,
                              ew_array *edges);
ew_status ew_shard_find_replacements(ew_context *ctx, const ew_shard *shard, ew_array edges,
                                     ew_array *src, ew_array *dst);
ew_status ew_shard_orient_pairs(ew_context *ctx, const ew_shard *shard, int64_t count,
                                uint64_t seed, ew_array src, ew_array dst, ew_array *oriented_src,
                                ew_array *oriented_dst);
