#pragma once

#include "sample/reservoir.h"
#include "sample/weighted.h"

EW_INLINE void defer_node(const ew_weighted_selection *a, int64_t node) {
    if (ew_needs_selection(a, &a->plans[node])) ew_defer_node(a, node, 0);
}
EW_KERNEL(defer_node, ew_weighted_selection)

/* These determine the samples, so they are the same on all devices. */
enum { MIN_CANDIDATES_PER_SAMPLE = 16, MAX_ROUND_SIZE = 512, MAX_REMOVED_COUNT = 32 };

/* A tile must not exceed EW_MAX_TILE_SIZE. */
enum { WORKER_THREADS = 256 };

typedef struct {
    int64_t count, removed_count;
    uint64_t total;     /* of the CDF without the removed samples */
    uint64_t remaining; /* the same without any sample */
} rejection_state;

/* The start of a worker's local memory. */
typedef struct __attribute__((aligned(16))) {
    ew_select_state select_state;
    rejection_state rejection;
    uint64_t starts[MAX_REMOVED_COUNT];
    uint32_t claimed_count;
} worker_state;

typedef struct {
    ew_weighted_selection selection;
    uint32_t *claimed_count; /* of deferred nodes, beyond each worker's first */
    char *buffers;           /* of all workers; NULL if they follow each worker_state */
} completion_args;

EW_INLINE int64_t get_buffer_bytes(int64_t fanout) {
    return ew_get_entry_capacity(fanout) * (int64_t)sizeof(uint64_t) +
           ew_get_set_capacity(fanout) * (int64_t)sizeof(uint32_t);
}

/* ew_propose_sample for a tile. The binary searches advance together, so their loads overlap. */
EW_INLINE void propose_samples(const ew_sampler *s, const ew_candidates *c,
                               const ew_weighted_state *state, uint64_t counter,
                               ew_tile_items items, ew_weighted_sample *proposals) {
    const uint64_t *cdf = s->rows.cdf + c->begin, base = cdf[0];
    uint64_t points[EW_TILE_ITEMS], offsets[EW_TILE_ITEMS];
    uint32_t indexes[EW_TILE_ITEMS];
    EW_FOR_TILE_ITEMS (k, items.count) {
        points[k] = ew_random_below(c->key, counter + (uint64_t)(items.first + k), state->total);
        offsets[k] = ew_skip_removed_weights(s, c, state, points[k]);
        indexes[k] = 0;
    }
    for (uint32_t size = c->size + c->excluded_count; size > 1; size -= size >> 1)
        EW_FOR_TILE_ITEMS (k, items.count)
            indexes[k] += (size >> 1) * (cdf[indexes[k] + (size >> 1)] - base <= offsets[k]);
    EW_FOR_TILE_ITEMS (k, items.count)
        proposals[items.first + k] =
            ew_make_sample(s, c, points[k], offsets[k], c->begin + indexes[k]);
}

/* One warp accepts the new proposals in order, so the result does not depend on a race. */
EW_INLINE rejection_state accept_proposals(const ew_sampler *s, const ew_candidates *c, int lane,
                                           const ew_weighted_sample *proposals, int proposal_count,
                                           uint32_t *sampled, ew_weighted_state cdf,
                                           rejection_state state) {
    const int64_t set_capacity = ew_get_set_capacity(c->sample_count);
    uint64_t accepted_weight = 0;
    for (int first = 0; first < proposal_count && state.count < c->sample_count;
         first += EW_WARP_SIZE) {
        const ew_weighted_sample sample = proposals[first + lane];
        const uint32_t position = (uint32_t)sample.position;
        const bool is_new = ew_is_first_in_warp(position) &&
                            ew_insert_in_set(sampled, set_capacity, position).is_new;
        const int64_t index = ew_warp_append(lane, is_new, &state.count);
        if (is_new && index < c->sample_count) {
            cdf.positions[index] = position;
            if (index < MAX_REMOVED_COUNT) cdf.starts[index] = sample.start;
            accepted_weight += ew_get_fixed_weight(s, position);
        }
        ew_warp_sync();
    }
    state.remaining -= ew_warp_sum(accepted_weight);
    if (state.count <= MAX_REMOVED_COUNT) ew_remove_samples(s, &cdf, state.count, lane);
    state.removed_count = cdf.removed_count;
    state.total = cdf.total;
    return state;
}

/* Whether the proposals so far and those that are still expected cost less than the keys. */
EW_INLINE bool should_propose(const ew_candidates *c, rejection_state state,
                              int64_t proposal_count) {
    if (state.count >= c->sample_count || !ew_is_precise(c, state.remaining)) return false;
    const int64_t budget = c->size / EW_CANDIDATES_PER_PROPOSAL - proposal_count;
    return (double)(c->sample_count - state.count) * (double)state.total <=
           (double)budget * (double)state.remaining;
}

/* Returns the number of samples, like ew_sample_without_replacement. */
EW_INLINE int64_t sample_by_rejection(const ew_sampler *s, const ew_candidates *c, ew_worker worker,
                                      ew_reservoir reservoir, int64_t *positions) {
    worker_state *local = (worker_state *)worker.memory;
    ew_weighted_sample *proposals = (ew_weighted_sample *)reservoir.entries;
    const uint64_t total = ew_sum_candidate_weights(s, c);
    rejection_state state = {0, 0, total, total};
    for (int64_t counter = 0; should_propose(c, state, counter); state = local->rejection) {
        const ew_weighted_state cdf = {positions, local->starts, state.removed_count, state.total};
        const int64_t min_size = c->sample_count - state.count + counter / 8;
        const int size = (int)MIN(EW_CEIL_DIV(min_size, EW_POINTS_PER_ROUND) * EW_POINTS_PER_ROUND,
                                  MAX_ROUND_SIZE);
        for (int begin = 0; begin < size; begin += ew_get_tile_size(worker))
            propose_samples(s, c, &cdf, (uint64_t)counter, ew_get_tile_items(worker, begin, size),
                            proposals);
        counter += size;
        ew_worker_sync();
        if (worker.thread < EW_WARP_SIZE) {
            state = accept_proposals(s, c, worker.thread, proposals, size, reservoir.sampled, cdf,
                                     state);
            if (worker.thread == 0) local->rejection = state;
        }
        ew_worker_sync();
    }
    return state.count;
}

EW_INLINE void complete_node(const ew_weighted_selection *a, ew_worker worker,
                             ew_reservoir reservoir, ew_deferred_node deferred) {
    const ew_candidates plan = a->plans[deferred.node];
    const int64_t set_capacity = ew_get_set_capacity(plan.sample_count);
    const bool uses_rejection = plan.sample_count > EW_MAX_WARP_FANOUT &&
                                plan.sample_count <= plan.size / MIN_CANDIDATES_PER_SAMPLE;
    int64_t *positions = a->positions + a->offsets[deferred.node], count = deferred.count;
    if (uses_rejection || count) {
        EW_FOR_WORKER (slot, worker, set_capacity) reservoir.sampled[slot] = 0;
        ew_worker_sync();
        EW_FOR_WORKER (j, worker, count)
            ew_insert_in_set(reservoir.sampled, set_capacity, (uint32_t)positions[j]);
        ew_worker_sync();
    }
    if (uses_rejection)
        count = sample_by_rejection(&a->sampler, &plan, worker, reservoir, positions);
    if (count < plan.sample_count)
        ew_sample_by_keys(&a->sampler, &plan, worker, reservoir, positions, count);
}

/* Nodes differ in cost, so each worker claims one at a time. */
EW_INLINE void complete_nodes(const completion_args *a, ew_worker worker) {
    const ew_weighted_selection *selection = &a->selection;
    worker_state *local = (worker_state *)worker.memory;
    uint64_t *entries =
        (uint64_t *)(a->buffers ? a->buffers + worker.index * get_buffer_bytes(selection->fanout)
                                : (char *)(local + 1));
    const ew_reservoir reservoir = {
        entries, (uint32_t *)(entries + ew_get_entry_capacity(selection->fanout)),
        &local->select_state};
    const int64_t node_count = *selection->deferred_count;
    for (int64_t i = worker.index; i < node_count; i = worker.count + local->claimed_count) {
        if (EW_WARP_SIZE == 1 && ew_poll_in_thread(worker)) return;
        /* Its barriers separate the reads of claimed_count from the next write. */
        complete_node(selection, worker, reservoir, selection->deferred[i]);
        if (worker.thread == 0) local->claimed_count = ew_atomic_add32(a->claimed_count, 1);
        ew_worker_sync();
    }
}
EW_WORKER_KERNEL(complete_nodes, completion_args, WORKER_THREADS)
