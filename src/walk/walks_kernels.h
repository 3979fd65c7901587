#pragma once

#include "core/convert.h"
#include "walk/step.h"

enum {
    WALK_THREADS = 128,
    STEPS_PER_POLL = 4096,
    STAGED_NODES = 16,     /* per GPU thread; a power of 2 */
    INTERLEAVED_WALKS = 32 /* per CPU thread; a power of 2 */
};

/* Per GPU thread. It is odd, against bank conflicts, and lets four blocks share a Hopper processor.
 * Five would leave too little L1 cache for their outstanding loads. */
enum { LOCKSTEP_NODES = 91 };

#define NO_NODE UINT32_MAX

typedef struct {
    ew_error_index start, time;
} walk_errors;

typedef struct {
    ew_walk_graph graph;
    ew_array starts, times, walks;
    int64_t length, walks_per_worker;
    uint64_t key;
    walk_errors *errors;
} walk_args;

typedef struct {
    ew_walker walker;
    int64_t output_index;     /* of the next node */
    uint32_t remaining_count; /* the nodes that are not written yet; 0 for no walk */
    int staged_count;
} active_walk;

#ifdef __CUDACC__

/* Writes the staged nodes from `slot` to `end_slot`, with 16-byte stores where those are aligned.
 * `output` is the address of slot 0, and `width` is a compile-time constant. */
EW_INLINE void flush_nodes(const uint32_t *staged, int slot, int end_slot, char *output,
                           int width) {
    const int vector_length = (int)sizeof(ew_uint128) / width;
    while (slot < end_slot) {
        const bool is_vector = slot % vector_length == 0 && slot + vector_length <= end_slot;
        ew_uint128 vector = 0;
        EW_UNROLL for (int k = 0; k < vector_length; k++) {
            const uint32_t node = k == 0 || is_vector ? staged[(slot + k) * WALK_THREADS] : 0;
            const uint64_t id = width == 8 && node == NO_NODE ? UINT64_MAX : node;
            vector |= (ew_uint128)id << 8 * width * k;
        }
        if (is_vector) *(ew_uint128 *)(output + slot * width) = vector;
        else ew_write_bits(output, width, slot, (uint64_t)vector);
        slot += is_vector ? vector_length : 1;
    }
}

/* A thread collects each aligned group of its nodes in shared memory, because memory is several
 * times slower for writes of partial sectors. */
EW_INLINE void write_node(const walk_args *a, ew_worker worker, active_walk *walk, uint32_t node) {
    uint32_t *staged = (uint32_t *)worker.memory + worker.thread;
    const bool is_wide = a->walks.type == EW_INT64;
    const int64_t index = walk->output_index++;
    const int slot =
        (int)((((uintptr_t)a->walks.data >> (is_wide ? 3 : 2)) + index) % STAGED_NODES);
    staged[slot * WALK_THREADS] = node;
    walk->staged_count++;
    if (--walk->remaining_count && slot + 1 < STAGED_NODES) return;
    const int first_slot = slot + 1 - walk->staged_count;
    char *output = (char *)a->walks.data + (index - slot) * (is_wide ? 8 : 4);
    if (is_wide) flush_nodes(staged, first_slot, slot + 1, output, 8);
    else flush_nodes(staged, first_slot, slot + 1, output, 4);
    walk->staged_count = 0;
}

#else

EW_INLINE void write_node(const walk_args *a, ew_worker worker, active_walk *walk, uint32_t node) {
    ew_write_id(a->walks, walk->output_index++, node == NO_NODE ? -1 : (int64_t)node);
    walk->remaining_count--;
}

#endif

/* An invalid walk has no candidates. */
EW_INLINE active_walk start_walk(const walk_args *a, int64_t i) {
    const ew_walk_graph *g = &a->graph;
    const int64_t start = ew_read_id(a->starts, i);
    active_walk walk = {.output_index = i * (a->length + 1),
                        .remaining_count = (uint32_t)(a->length + 1)};
    walk.walker.key = ew_random(ew_random(a->key, (uint64_t)i), (uint64_t)start);
    uint64_t time = 0;
    if (!ew_is_in_range(start, g->csr.rows)) ew_record_error(&a->errors->start, i);
    else if (g->rows.times && !ew_encode_time(a->times, i, g->rows.has_float_times, &time))
        ew_record_error(&a->errors->time, i);
    else walk.walker.current = ew_load_walk_node(g, (uint32_t)start);
    if (g->rows.times) ew_restrict_to_earlier(g, &walk.walker.current, time);
    return walk;
}

#ifdef __CUDACC__

/* Each iteration is one trial, so a lane does not wait for the rejections of the others. */
EW_INLINE void run_walks(const walk_args *a, ew_worker worker, bool is_biased) {
    const int64_t i = worker.index * a->walks_per_worker + worker.thread;
    if (i >= a->starts.len || ew_poll_in_thread(worker)) return;
    active_walk walk = start_walk(a, i);
    ew_walker *w = &walk.walker;
    for (bool has_moved = true;;) {
        if (has_moved) write_node(a, worker, &walk, w->current.node);
        if (walk.remaining_count % STEPS_PER_POLL == 0 &&
            (!walk.remaining_count || ew_poll_in_thread(worker)))
            return;
        if (w->current.degree) {
            ew_propose_edge(&a->graph, w, is_biased);
            ew_load_target(&a->graph, w, is_biased);
            has_moved = ew_resolve_trial(&a->graph, w, is_biased);
        } else {
            w->current.node = NO_NODE;
        }
    }
}

/* A uniform step is never rejected, so a warp's walks advance in lockstep. It collects a block of
 * their nodes in shared memory, and writes each walk's part of that contiguously. */
EW_INLINE void run_uniform_walks(const walk_args *a, ew_worker worker) {
    const int lane = ew_get_lane();
    const int64_t first = worker.index * WALK_THREADS + worker.thread - lane;
    const int walk_count = (int)MIN(a->starts.len - first, EW_WARP_SIZE);
    uint32_t *staged = (uint32_t *)worker.memory + (worker.thread - lane) * LOCKSTEP_NODES;
    ew_walk_graph g = a->graph;
    g.rows.cdf = g.rows.times = NULL;
    ew_walker w = {};
    if (lane < walk_count) w = start_walk(a, first + lane).walker;
    for (int64_t step = 0; step <= a->length && !ew_poll_in_worker(worker);
         step += LOCKSTEP_NODES) {
        const int count = (int)MIN(a->length + 1 - step, LOCKSTEP_NODES);
        for (int k = 0; k < count; k++) {
            staged[lane * LOCKSTEP_NODES + k] = w.current.node;
            if (w.current.degree && step + k < a->length) {
                ew_propose_edge(&g, &w, false);
                ew_load_target(&g, &w, false);
                ew_resolve_trial(&g, &w, false);
            } else {
                w.current.node = NO_NODE;
            }
        }
        ew_warp_sync();
        for (int i = lane; i < walk_count * count; i += EW_WARP_SIZE) {
            const int walk = i / count, k = i - walk * count;
            const uint32_t node = staged[walk * LOCKSTEP_NODES + k];
            ew_write_id(a->walks, (first + walk) * (a->length + 1) + step + k,
                        node == NO_NODE ? -1 : (int64_t)node);
        }
        ew_warp_sync();
    }
}

#else

/* Writes the current node, and pads the walk at a dead end. Returns whether the walk continues. */
EW_INLINE bool record_step(const walk_args *a, ew_worker worker, active_walk *walk) {
    write_node(a, worker, walk, walk->walker.current.node);
    while (!walk->walker.current.degree && walk->remaining_count)
        write_node(a, worker, walk, NO_NODE);
    return walk->remaining_count;
}

/* Interleaves a ring of walks, so that each stage's prefetch has half a revolution to complete
 * (Sun et al., "ThunderRW: An In-Memory Graph Random Walk Engine", 2021). */
EW_INLINE void run_walks(const walk_args *a, ew_worker worker, bool is_biased) {
    int64_t next = worker.index * a->walks_per_worker;
    const int64_t end = MIN(next + a->walks_per_worker, a->starts.len);
    active_walk ring[INTERLEAVED_WALKS];
    for (int k = 0; k < INTERLEAVED_WALKS; k++) ring[k].remaining_count = 0;
    for (unsigned step = 1, active_count = 0; active_count || next < end; step++) {
        if (step % STEPS_PER_POLL == 0 && ew_poll_in_thread(worker)) return;
        const unsigned k = step % INTERLEAVED_WALKS;
        active_walk *walk = &ring[k], *opposite = &ring[k ^ INTERLEAVED_WALKS / 2];
        if (opposite->remaining_count) ew_load_target(&a->graph, &opposite->walker, is_biased);
        if (walk->remaining_count && ew_resolve_trial(&a->graph, &walk->walker, is_biased))
            active_count -= !record_step(a, worker, walk);
        while (!walk->remaining_count && next < end) {
            ew_prefetch_on_cpu(a->graph.rows.offsets,
                               ew_read_id(a->starts, MIN(next + INTERLEAVED_WALKS, end - 1)),
                               sizeof(int64_t));
            *walk = start_walk(a, next++);
            active_count += record_step(a, worker, walk);
        }
        if (walk->remaining_count) ew_propose_edge(&a->graph, &walk->walker, is_biased);
    }
}

/* With a target table, a uniform step is one load and is never rejected, so a batch of walks can
 * advance in lockstep with two words of state each. `type` is that of the output, as a constant. */
EW_INLINE void run_uniform_batch(const walk_args *a, ew_worker worker, int64_t first, int count,
                                 ew_type type) {
    ew_walk_graph g = a->graph;
    g.rows.cdf = g.rows.times = NULL;
    const ew_array output = {a->walks.data, a->walks.len, type};
    const int64_t row_length = a->length + 1;
    uint64_t keys[INTERLEAVED_WALKS];
    int64_t positions[INTERLEAVED_WALKS]; /* -1 after a dead end */
    for (int k = 0; k < count; k++) {
        ew_walker w = start_walk(a, first + k).walker;
        ew_write_id(output, (first + k) * row_length, w.current.node);
        ew_propose_edge(&g, &w, false);
        keys[k] = w.key;
        positions[k] = w.current.degree ? w.position : -1;
    }
    for (int64_t step = 1; step < row_length; step++) {
        if (step % STEPS_PER_POLL == 0 && ew_poll_in_thread(worker)) return;
        for (int64_t k = 0, index = first * row_length + step; k < count;
             k++, index += row_length) {
            if (positions[k] < 0) {
                ew_write_id(output, index, -1);
                continue;
            }
            ew_walker w = {.key = keys[k], .target = g.targets.words[positions[k]]};
            ew_resolve_trial(&g, &w, false);
            ew_write_id(output, index, w.current.node);
            ew_propose_edge(&g, &w, false);
            keys[k] = w.key;
            positions[k] = w.current.degree ? w.position : -1;
        }
    }
}

EW_INLINE void run_uniform_walks(const walk_args *a, ew_worker worker) {
    const int64_t begin = worker.index * a->walks_per_worker;
    const int64_t end = MIN(begin + a->walks_per_worker, a->starts.len);
    for (int64_t first = begin; first < end && !ew_poll_in_thread(worker);
         first += INTERLEAVED_WALKS) {
        const int count = (int)MIN(end - first, INTERLEAVED_WALKS);
        if (a->walks.type == EW_INT64) run_uniform_batch(a, worker, first, count, EW_INT64);
        else run_uniform_batch(a, worker, first, count, EW_INT32);
    }
}

#endif
EW_WORKER_KERNEL(run_uniform_walks, walk_args, WALK_THREADS)

EW_INLINE void run_first_order_walks(const walk_args *a, ew_worker worker) {
    run_walks(a, worker, false);
}
EW_WORKER_KERNEL(run_first_order_walks, walk_args, WALK_THREADS)

EW_INLINE void run_biased_walks(const walk_args *a, ew_worker worker) {
    run_walks(a, worker, true);
}
EW_WORKER_KERNEL(run_biased_walks, walk_args, WALK_THREADS)
