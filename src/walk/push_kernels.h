#pragma once

#include "core/convert.h"
#include "parallel/hash_set.h"
#include "walk/push.h"

enum {
    PUSH_THREADS = 256,
    MIN_OVERFLOWS_TO_SKIP = 3,
    SLOT_PREFETCH_DISTANCE = 12,
    BATCHES_PER_POLL = 256,
    MAX_CACHED_SLOTS = 1 << 12 /* a larger table is prefetched */
};

#define RESIDUAL_UNIT (UINT64_C(1) << 62)

/* All that a push reads and writes of a node is in one cache line, unlike in an ew_accumulator. */
typedef struct __attribute__((aligned(16))) {
    uint64_t residual;
    uint32_t key;  /* the node plus one, in a hash table */
    uint32_t item; /* the index of its estimate plus one, or 0 before its first push */
} residual_slot;

typedef struct {
    uint64_t dequeued_count, deferred_count;
    uint64_t pool_size;      /* exceeds the capacity once a row did not fit */
    uint64_t overflow_count; /* the sources that exceeded a capacity of the workspace */
} push_status;

/* One launch. A source that exceeds a capacity is deferred to a later one. */
typedef struct {
    ew_ppr_query query;
    uint64_t threshold; /* of a residual, per edge */

    const int64_t *pending; /* indexes of sources; NULL for all */
    int64_t pending_count;
    int64_t *deferred;
    push_status *status;

    int64_t slot_count; /* the table is indexed by node if it has a slot for each */
    int64_t max_volume, list_capacity;
    char *workspaces;
    int64_t workspace_bytes;

    ew_top_k_item *pool;
    int64_t pool_capacity;
} push_args;

/* In local memory. */
typedef struct {
    int64_t warp_sums[32], ends[PUSH_THREADS], bases[PUSH_THREADS];
    uint64_t shares[PUSH_THREADS];
    int64_t source_index, pool_index;
    uint64_t volume; /* the sum of the degrees of the pushed nodes, which bounds the used slots */
    uint32_t frontier_size, item_count, selected_count;
} push_state;

enum { PUSH_LIST_BYTES = sizeof(ew_top_k_item) + sizeof(uint64_t) + 2 * sizeof(uint32_t) };

typedef struct {
    const push_args *args;
    ew_worker worker;
    push_state *state;
    residual_slot *slots;
    bool is_dense;

    ew_top_k_item *items; /* the estimates of the pushed nodes */
    uint32_t *frontier;   /* the nodes that push in the next round */
    uint32_t *nodes;      /* those that push in this round */
    uint64_t *shares;     /* what they add to each neighbor */
} push_worker;

EW_INLINE push_worker init_push_worker(const push_args *a, ew_worker worker) {
    push_worker w = {.args = a, .worker = worker, .state = (push_state *)worker.memory};
    w.slots = (residual_slot *)(a->workspaces + worker.index * a->workspace_bytes);
    w.is_dense = a->slot_count >= a->query.csr.rows;
    w.items = (ew_top_k_item *)(w.slots + a->slot_count);
    w.shares = (uint64_t *)(w.items + a->list_capacity);
    w.frontier = (uint32_t *)(w.shares + a->list_capacity);
    w.nodes = w.frontier + a->list_capacity;
    return w;
}

EW_INLINE int64_t get_first_slot(const push_worker *w, uint32_t node) {
    return w->is_dense ? node : ew_get_initial_set_slot(w->args->slot_count, node);
}

/* The slot of `node`. If it has none, an empty slot, which `inserts` assigns to it. */
EW_INLINE residual_slot *find_slot(const push_worker *w, uint32_t node, bool inserts) {
    if (w->is_dense) return &w->slots[node];
    for (int64_t i = get_first_slot(w, node);; i = i + 1 == w->args->slot_count ? 0 : i + 1) {
        residual_slot *slot = &w->slots[i];
        const uint32_t key =
            EW_WARP_SIZE > 1 && inserts ? ew_atomic_cas32(&slot->key, 0, node + 1) : slot->key;
        if (MIN(key, key ^ (node + 1))) continue;
        if (EW_WARP_SIZE == 1 && inserts) slot->key = node + 1;
        return slot;
    }
}

/* The residual at which `node` is pushed. */
EW_INLINE uint64_t get_threshold(const push_args *a, uint32_t node) {
    const uint64_t degree = (uint64_t)MAX(ew_get_degree(&a->query.csr, node), 1);
    return ew_mulhi64(degree, a->threshold) ? UINT64_MAX : degree * a->threshold;
}

/* Moves the residual of element i of the frontier into its estimate and its share. */
EW_INLINE void take_residual(const push_worker *w, int64_t i) {
    const push_args *a = w->args;
    const uint32_t node = w->nodes[i] = w->frontier[i];
    const int64_t degree = ew_get_degree(&a->query.csr, node);
    residual_slot *slot = find_slot(w, node, false);
    const double residual = (double)(int64_t)slot->residual;
    slot->residual = 0;
    w->shares[i] = (uint64_t)(int64_t)((1 - a->query.alpha) * residual / (double)MAX(degree, 1));
    const ew_top_k_item gain = {a->query.alpha * residual / (double)RESIDUAL_UNIT, node};
    if (slot->item) {
        w->items[slot->item - 1].score += gain.score;
        return;
    }
    slot->item = ew_local_add32(&w->state->item_count, 1) + 1;
    if (slot->item <= a->list_capacity) w->items[slot->item - 1] = gain;
    if (!w->is_dense) ew_local_add64(&w->state->volume, (uint64_t)degree);
}

/* Returns whether `node` has reached its threshold. Residuals only grow during a round, so exactly
 * one addition does that. */
EW_INLINE bool add_share(const push_worker *w, uint32_t node, uint64_t share) {
    const uint64_t threshold = get_threshold(w->args, node);
    const uint64_t residual = ew_local_add64(&find_slot(w, node, true)->residual, share);
    return (residual < threshold) & (residual + share >= threshold);
}

#ifdef __CUDACC__

EW_INLINE void add_shares(const push_worker *w, const ew_span_batch *batch) {
    EW_FOR_WORKER (i, w->worker, batch->length) {
        const int span = ew_find_span(batch, i);
        const uint32_t node = w->args->query.csr.columns[batch->bases[span] + i];
        if (!add_share(w, node, w->state->shares[span])) continue;
        const uint32_t index = ew_local_add32(&w->state->frontier_size, 1);
        if (index < w->args->list_capacity) w->frontier[index] = node;
    }
}

#else

EW_INLINE void prefetch_node(const push_worker *w, uint32_t node) {
    ew_prefetch_on_cpu(w->slots, get_first_slot(w, node), sizeof *w->slots);
    ew_prefetch_on_cpu(w->args->query.csr.offsets, node, sizeof(int64_t));
}

/* The batch is one row. Appending to the frontier has no unpredictable branch. */
EW_INLINE void add_shares(const push_worker *w, const ew_span_batch *batch) {
    const uint32_t *nodes = w->args->query.csr.columns + batch->bases[0];
    const int64_t prefetched_count = w->args->slot_count > MAX_CACHED_SLOTS ? batch->length : 0;
    const uint64_t share = w->state->shares[0];
    uint32_t size = w->state->frontier_size;
    for (int64_t i = 0; i < MIN(prefetched_count, SLOT_PREFETCH_DISTANCE); i++)
        prefetch_node(w, nodes[i]);
    for (int64_t i = 0; i < batch->length; i++) {
        if (i + SLOT_PREFETCH_DISTANCE < prefetched_count)
            prefetch_node(w, nodes[i + SLOT_PREFETCH_DISTANCE]);
        if (size < w->args->list_capacity) w->frontier[size] = nodes[i];
        size += add_share(w, nodes[i], share);
    }
    w->state->frontier_size = size;
}

#endif

/* Returns false if the call is cancelled. `batch_count` counts the batches of all rounds. */
EW_INLINE bool distribute_shares(const push_worker *w, int64_t node_count, uint32_t *batch_count) {
    const ew_csr *csr = &w->args->query.csr;
    const ew_span_arrays arrays = {w->state->warp_sums, w->state->ends, w->state->bases};
    for (int64_t base = 0; base < node_count; base += w->worker.thread_count) {
        const int64_t i = base + w->worker.thread;
        const ew_span empty = {0, 0};
        ew_prefetch_listed_rows(csr, w->nodes, i, node_count);
        ew_store_span(w->worker, arrays,
                      i < node_count ? ew_get_row_span(csr, w->nodes[i]) : empty);
        w->state->shares[w->worker.thread] = i < node_count ? w->shares[i] : 0;
        const ew_span_batch batch = ew_load_span_batch(w->worker, arrays, node_count - base);
        add_shares(w, &batch);
        if (++*batch_count % BATCHES_PER_POLL == 0 && ew_poll_in_worker(w->worker)) return false;
    }
    return true;
}

/* Returns false if the source exceeds a capacity, or if the call is cancelled. */
EW_INLINE bool push_from(const push_worker *w, uint32_t source) {
    const push_args *a = w->args;
    push_state *state = w->state;
    if (EW_WARP_SIZE == 1) memset(w->slots, 0, (size_t)a->slot_count * sizeof *w->slots);
    else
        EW_FOR_WORKER (i, w->worker, a->slot_count) ((ew_uint128 *)w->slots)[i] = 0;
    ew_worker_sync();
    if (w->worker.thread == 0) {
        find_slot(w, source, true)->residual = RESIDUAL_UNIT;
        w->frontier[0] = source;
        state->frontier_size = 1;
        state->volume = state->item_count = state->selected_count = 0;
    }
    for (uint32_t batch_count = 0;;) {
        ew_worker_sync();
        const int64_t node_count = state->frontier_size;
        if (!node_count || node_count > a->list_capacity) return !node_count;
        EW_FOR_WORKER (i, w->worker, node_count) {
            if (ew_poll_on_cpu(w->worker, i)) return false;
            take_residual(w, i);
        }
        ew_worker_sync();
        /* A source below its threshold still gets its first gain, but its shares are negligible. */
        if (get_threshold(a, source) > RESIDUAL_UNIT) return true;
        if (state->item_count > a->list_capacity || state->volume > (uint64_t)a->max_volume)
            return false;
        if (w->worker.thread == 0) state->frontier_size = 0;
        if (!distribute_shares(w, node_count, &batch_count)) return false;
    }
}

/* On an undirected graph, ppr(node, source) = ppr(source, node) * degree(source) / degree(node). */
EW_INLINE double compute_score(const ew_ppr_query *query, uint32_t source, ew_top_k_item estimate) {
    if (!query->is_symmetric) return estimate.score;
    const double ratio = (double)MAX(ew_get_degree(&query->csr, source), 1) /
                         (double)MAX(ew_get_degree(&query->csr, estimate.id), 1);
    return estimate.score + estimate.score * ratio;
}

EW_INLINE void look_up_scores(const push_worker *w, int64_t source_index) {
    const ew_ppr_query *query = &w->args->query;
    const int64_t first = query->lookup_offsets[source_index];
    EW_FOR_WORKER (i, w->worker, query->lookup_offsets[source_index + 1] - first) {
        const uint32_t item = find_slot(w, query->lookup_nodes[first + i], false)->item;
        query->lookup_scores[first + i] =
            item ? compute_score(query, query->sources[source_index], w->items[item - 1]) : 0;
    }
}

/* Converts the estimates to scores, which are 0 for skipped nodes. Returns the size of the row. */
EW_INLINE int64_t filter_items(const push_worker *w, uint32_t source) {
    const ew_ppr_query *query = &w->args->query;
    EW_FOR_WORKER (i, w->worker, w->state->item_count) {
        ew_top_k_item *item = &w->items[i];
        const bool is_skipped =
            query->skips_neighbors && (item->id == source || item->id < query->min_node ||
                                       ew_has_edge(&query->csr, source, item->id));
        item->score = is_skipped ? 0 : compute_score(query, source, *item);
        if (!is_skipped) ew_local_add32(&w->state->selected_count, 1);
    }
    ew_worker_sync();
    return MIN(w->state->selected_count, query->k);
}

/* The CPU selects in place, which is safe because it inserts the items in order. */
EW_INLINE void write_best_items(const push_worker *w, int64_t count, ew_top_k_item *row) {
    const int64_t item_count = w->state->item_count;
    uint32_t size = EW_WARP_SIZE == 1 ? 0 : (uint32_t)item_count;
    ew_top_k top = {
        .items = w->items, .size = &size, .capacity = item_count, .k = count, .is_serial = true};
    for (int64_t i = 0; EW_WARP_SIZE == 1 && i < item_count && !ew_poll_on_cpu(w->worker, i); i++)
        ew_top_k_insert(&top, w->items[i]);
    ew_top_k_finish(&top, w->worker, row);
}

/* Returns false if the row does not fit in the pool. */
EW_INLINE bool select_scores(const push_worker *w, int64_t source_index) {
    const push_args *a = w->args;
    const ew_ppr_query *query = &a->query;
    const int64_t count = filter_items(w, query->sources[source_index]);
    if (w->worker.thread == 0) {
        query->result_counts[source_index] = (uint64_t)count;
        if (!query->results)
            w->state->pool_index = (int64_t)ew_atomic_add64(&a->status->pool_size, (uint64_t)count);
    }
    ew_worker_sync();
    if (!query->results && w->state->pool_index + count > a->pool_capacity) return false;
    ew_top_k_item *row =
        query->results ? query->results + source_index * query->k : a->pool + w->state->pool_index;
    if (!query->results && w->worker.thread == 0) query->result_rows[source_index] = row;
    if (count) write_best_items(w, count, row);
    return true;
}

/* Whether trying further sources is wasted, because the pool is full or because most sources have
 * overflowed. `i` sources have been dequeued, and each other worker is busy with one. */
EW_INLINE bool should_skip(const push_worker *w, int64_t i) {
    push_status *status = w->args->status;
    const int64_t overflow_count = (int64_t)ew_atomic_add64(&status->overflow_count, 0);
    return (int64_t)ew_atomic_add64(&status->pool_size, 0) > w->args->pool_capacity ||
           overflow_count > MAX(i - w->worker.count, w->worker.count) / 2 + MIN_OVERFLOWS_TO_SKIP;
}

EW_INLINE void defer_source(const push_args *a, int64_t source_index) {
    a->deferred[ew_atomic_add64(&a->status->deferred_count, 1)] = source_index;
}

/* Returns the index of the next source, or -1. */
EW_INLINE int64_t dequeue_source(const push_worker *w) {
    const push_args *a = w->args;
    ew_worker_sync();
    for (bool skips = false; w->worker.thread == 0;) {
        const int64_t i = ew_poll_in_thread(w->worker)
                              ? a->pending_count
                              : (int64_t)ew_atomic_add64(&a->status->dequeued_count, 1);
        w->state->source_index = i >= a->pending_count ? -1 : (a->pending ? a->pending[i] : i);
        skips = skips || should_skip(w, i);
        if (i >= a->pending_count || !skips) break;
        defer_source(a, w->state->source_index);
    }
    ew_worker_sync();
    return w->state->source_index;
}

EW_INLINE void push_sources(const push_args *a, ew_worker worker) {
    const push_worker w = init_push_worker(a, worker);
    for (int64_t i = dequeue_source(&w); i >= 0; i = dequeue_source(&w)) {
        const bool has_overflowed = !push_from(&w, a->query.sources[i]);
        if (!has_overflowed && a->query.lookup_offsets) {
            look_up_scores(&w, i);
        } else if ((has_overflowed || !select_scores(&w, i)) && worker.thread == 0) {
            ew_atomic_add64(&a->status->overflow_count, has_overflowed);
            defer_source(a, i);
        }
    }
}
EW_WORKER_KERNEL(push_sources, push_args, PUSH_THREADS)
