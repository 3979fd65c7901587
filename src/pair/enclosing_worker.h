/* The stages in which a worker extracts the enclosing subgraph of one pair. All threads must call
 * each function, and each ends with a barrier. If the call is cancelled, a stage leaves an
 * incomplete result, which the next stage can still read unless the stage returns false. */
#pragma once

#include "core/random.h"
#include "graph/row_span.h"
#include "parallel/radix_select.h"
#include "parallel/rank_word.h"
#include "parallel/top_k.h"

enum {
    EW_ENCLOSING_THREADS = 128,
    EW_MIN_DENSE_DEGREE = 8,
    EW_EDGES_PER_THREAD = EW_WARP_SIZE == 1 ? 64 : 1 /* that are tested before any is written */
};

#define EW_UNREACHED UINT32_MAX

typedef struct {
    ew_csr csr; /* simple and undirected */
    int64_t hops, fanout;
    uint64_t key;
    int64_t word_count;     /* of a bitmap */
    int64_t words_per_node; /* a bitmap with fewer is scanned, which replaces a sort */
    int64_t search_ratio;   /* a row with more elements per node of the subgraph is searched */
} ew_enclosing_job;

/* In local memory. */
typedef struct {
    int64_t warp_sums[32], ends[EW_ENCLOSING_THREADS], bases[EW_ENCLOSING_THREADS];
    bool is_searched[EW_ENCLOSING_THREADS];
    int64_t pair;
    uint64_t edge_count;
    uint32_t list_size;
    uint32_t other_end_indexes[2]; /* in the row of each end; UINT32_MAX if they are not adjacent */
} ew_enclosing_state;

typedef struct {
    const ew_enclosing_job *job;
    ew_worker worker;
    ew_enclosing_state *state;
    uint32_t ends[2];
    int64_t node_count;

    /* Each list has capacity for one more element than any subgraph has nodes. */
    ew_rank_word *bitmap; /* its bits are zero between pairs */
    uint32_t *nodes;      /* the ends come first */
    uint32_t *sorted;     /* the same in ascending order; NULL if edges are only counted */
    uint32_t *indexes;    /* optional: each node's index in `nodes`, faster than a bit rank */
    ew_top_k_item *sort_buffer;
    int64_t *edge_offsets; /* of each node, into the outputs */
} ew_enclosing_worker;

EW_INLINE ew_span_arrays ew_get_span_arrays(const ew_enclosing_worker *w) {
    const ew_span_arrays arrays = {w->state->warp_sums, w->state->ends, w->state->bases};
    return arrays;
}

/* The CPU keeps the size of the list in `*size` until ew_end_appending, and does not branch. */
EW_INLINE void ew_append_if(const ew_enclosing_worker *w, bool appends, uint32_t node,
                            uint32_t *size) {
    if (EW_WARP_SIZE == 1) w->nodes[*size] = node;
    else if (appends) w->nodes[ew_local_add32(&w->state->list_size, 1)] = node;
    *size += appends;
}

EW_INLINE uint32_t ew_end_appending(const ew_enclosing_worker *w, uint32_t size) {
    ew_worker_sync();
    return EW_WARP_SIZE == 1 ? size : w->state->list_size;
}

/* Returns whether the bit was clear. */
EW_INLINE bool ew_mark_node(ew_rank_word *bitmap, uint32_t node) {
    uint32_t *word = &bitmap[node / 32].bits;
    const uint32_t bit = 1U << node % 32;
#ifdef __CUDACC__
    return !(atomicOr(word, bit) & bit);
#else
    const uint32_t old_bits = *word;
    *word = old_bits | bit;
    return !(old_bits & bit);
#endif
}

/* The nonzeros that element i of the list expands, or as many as it samples. */
EW_INLINE ew_span ew_get_expanded_span(const ew_enclosing_worker *w, int64_t i) {
    const ew_csr *csr = &w->job->csr;
    ew_span row = ew_get_row_span(csr, w->nodes[i]);
    if (w->job->fanout < 0) return row;
    if (i < 2) {
        const uint32_t other_end = w->nodes[1 - i];
        const int64_t nonzero = ew_lower_bound_u32(csr->columns, row.begin, row.end, other_end);
        const bool is_adjacent = nonzero < row.end && csr->columns[nonzero] == other_end;
        w->state->other_end_indexes[i] = is_adjacent ? (uint32_t)(nonzero - row.begin) : UINT32_MAX;
        row.end -= is_adjacent;
    }
    row.end = row.begin + MIN(ew_get_span_length(row), w->job->fanout);
    return row;
}

/* An end samples from its row without the other end, so no node reveals whether they are adjacent.
 */
EW_INLINE int64_t ew_sample_nonzero(const ew_enclosing_worker *w, int64_t i, int64_t nonzero,
                                    uint64_t pair_key) {
    const ew_span row = ew_get_row_span(&w->job->csr, w->nodes[i]);
    const uint32_t skipped = i < 2 ? w->state->other_end_indexes[i] : UINT32_MAX;
    const int64_t size = ew_get_span_length(row) - (skipped != UINT32_MAX);
    uint64_t index = (uint64_t)(nonzero - row.begin);
    if (size > w->job->fanout)
        index = ew_permute_index(ew_random(pair_key, w->nodes[i]), (uint64_t)size, index);
    return row.begin + (int64_t)index + (index >= skipped);
}

/* A breadth-first search from both ends, which lists the nodes and marks them in the bitmap. */
EW_INLINE void ew_collect_nodes(ew_enclosing_worker *w) {
    const ew_enclosing_job *job = w->job;
    const uint64_t pair_key = ew_random(job->key, (uint64_t)w->ends[0] << 32 | w->ends[1]);
    if (w->worker.thread == 0) {
        ew_mark_node(w->bitmap, w->nodes[0] = w->ends[0]);
        ew_mark_node(w->bitmap, w->nodes[1] = w->ends[1]);
        w->state->list_size = 2;
        w->state->edge_count = 0;
    }
    uint32_t size = ew_end_appending(w, 2);
    for (int64_t hop = 0, begin = 0; hop < job->hops && begin < size; hop++) {
        const int64_t end = size;
        for (int64_t base = begin; base < end && !ew_poll_in_worker_at(w->worker, base - begin);
             base += w->worker.thread_count) {
            const int64_t i = base + w->worker.thread;
            const ew_span empty = {0, 0};
            ew_prefetch_listed_rows(&job->csr, w->nodes, i, end);
            ew_store_span(w->worker, ew_get_span_arrays(w),
                          i < end ? ew_get_expanded_span(w, i) : empty);
            const ew_span_batch batch =
                ew_load_span_batch(w->worker, ew_get_span_arrays(w), end - base);
            EW_FOR_WORKER (j, w->worker, batch.length) {
                const int span = ew_find_span(&batch, j);
                int64_t nonzero = batch.bases[span] + j;
                if (job->fanout >= 0)
                    nonzero = ew_sample_nonzero(w, base + span, nonzero, pair_key);
                const uint32_t node = job->csr.columns[nonzero];
                ew_append_if(w, ew_mark_node(w->bitmap, node), node, &size);
            }
        }
        begin = end;
        size = ew_end_appending(w, size);
    }
    w->node_count = size;
}

EW_INLINE void ew_list_marked_nodes(const ew_enclosing_worker *w) {
    int64_t count = 0;
    for (int64_t word = w->worker.thread; count < w->node_count; word += w->worker.thread_count) {
        uint32_t bits = word < w->job->word_count ? w->bitmap[word].bits : 0;
        int64_t index = ew_reserve_in_thread_order((uint32_t)ew_popcount(bits), &count);
        for (; bits; bits &= bits - 1)
            w->sorted[index++] = (uint32_t)(32 * word + ew_bit_width(bits & -bits) - 1);
    }
}

/* Items of equal score are ordered by id. */
EW_INLINE void ew_sort_listed_nodes(const ew_enclosing_worker *w) {
    EW_FOR_WORKER (i, w->worker, w->node_count) {
        const ew_top_k_item item = {1, w->nodes[i]};
        w->sort_buffer[i] = item;
    }
    ew_worker_sync();
    if (EW_WARP_SIZE == 1) ew_heapsort(w->sort_buffer, w->node_count, w->worker);
    else ew_bitonic_sort(w->sort_buffer, w->node_count, w->worker);
    EW_FOR_WORKER (i, w->worker, w->node_count) w->sorted[i] = w->sort_buffer[i].id;
}

/* The index of the node that is element `rank` of the sorted list. */
EW_INLINE uint32_t ew_compute_local_index(const ew_enclosing_worker *w, uint32_t node,
                                          uint32_t rank) {
    const uint32_t index = rank + (node < w->ends[0]) + (node < w->ends[1]);
    const uint32_t is_end = (node == w->ends[0]) | (node == w->ends[1]);
    return (index & (is_end - 1)) | (node == w->ends[1]);
}

/* Puts the list into its final order, and completes the bitmap for ew_get_bit_rank. */
EW_INLINE bool ew_number_nodes(const ew_enclosing_worker *w) {
    if (w->job->word_count <= w->job->words_per_node * w->node_count) ew_list_marked_nodes(w);
    else ew_sort_listed_nodes(w);
    ew_worker_sync();
    if (w->node_count > EW_ITERATIONS_PER_POLL && ew_poll_in_worker(w->worker)) return false;
    EW_FOR_WORKER (i, w->worker, w->node_count) {
        const uint32_t node = w->sorted[i];
        if (i == 0 || w->sorted[i - 1] / 32 != node / 32) w->bitmap[node / 32].prefix = (uint32_t)i;
        const uint32_t index = ew_compute_local_index(w, node, (uint32_t)i);
        w->nodes[index] = node;
        if (EW_WARP_SIZE == 1 && w->indexes) w->indexes[node] = index;
    }
    ew_worker_sync();
    return true;
}

/* Stores the neighbors of element i of the list that are among `candidates` and in the subgraph.
 * Those are nonzeros, or indexes of the subgraph's nodes if `is_searched`. `is_end` is i < 2.
 * Returns their number. */
EW_INLINE uint32_t ew_match_neighbors(const ew_enclosing_worker *w, int64_t i, ew_span candidates,
                                      bool is_searched, bool is_end, uint32_t *matches) {
    const ew_csr *csr = &w->job->csr;
    const uint32_t other_end = i == 0 ? w->ends[1] : w->ends[0];
    uint32_t count = 0;
    const int64_t end = MIN(candidates.begin + EW_EDGES_PER_THREAD, candidates.end);
    for (int64_t j = candidates.begin; j < end; j++) {
        const uint32_t node = is_searched ? (w->sorted ? w->sorted : w->nodes)[j] : csr->columns[j];
        matches[EW_EDGES_PER_THREAD == 1 ? 0 : count] = node;
        const bool is_edge = is_searched ? ew_has_edge(csr, w->nodes[i], node)
                                         : w->bitmap[node / 32].bits >> node % 32 & 1;
        count += is_edge & !(is_end & (node == other_end));
    }
    return count;
}

/* Every node gets a nonempty span, so that some thread records its edge offset. */
EW_INLINE ew_span_batch ew_load_edge_candidates(const ew_enclosing_worker *w, int64_t base) {
    const int64_t i = base + w->worker.thread;
    ew_span span = {0, 0};
    ew_prefetch_listed_rows(&w->job->csr, w->nodes, i, w->node_count);
    if (i < w->node_count) span = ew_get_row_span(&w->job->csr, w->nodes[i]);
    const int64_t degree = ew_get_span_length(span);
    const bool is_searched =
        i < w->node_count && (!degree || degree > w->job->search_ratio * w->node_count);
    const ew_span all_nodes = {0, w->node_count};
    ew_store_span(w->worker, ew_get_span_arrays(w), is_searched ? all_nodes : span);
    w->state->is_searched[w->worker.thread] = is_searched;
    return ew_load_span_batch(w->worker, ew_get_span_arrays(w), w->node_count - base);
}

/* Writes the edges from element i of the list to its `count` `neighbors`, from `index` on. */
EW_INLINE void ew_write_edges(const ew_enclosing_worker *w, ew_array src, ew_array dst,
                              int64_t index, int64_t i, const uint32_t *neighbors, uint32_t count) {
    if (EW_WARP_SIZE == 1 && w->indexes && src.type == EW_INT64 && dst.type == EW_INT64) {
        /* The common case on the CPU gets a loop without branches. */
        int64_t *sources = (int64_t *)src.data + index, *targets = (int64_t *)dst.data + index;
        for (uint32_t k = 0; k < count; k++) {
            sources[k] = i;
            targets[k] = w->indexes[neighbors[k]];
        }
        return;
    }
    for (uint32_t k = 0; k < count; k++) {
        const uint32_t node = neighbors[EW_EDGES_PER_THREAD == 1 ? 0 : k];
        ew_write_id(src, index + k, i);
        ew_write_id(dst, index + k,
                    EW_WARP_SIZE == 1 && w->indexes
                        ? w->indexes[node]
                        : ew_compute_local_index(w, node, ew_get_bit_rank(w->bitmap, node)));
    }
}

/* With `writes`, a compile-time constant, writes the edges from `edge_index` on. Otherwise adds
 * their number to the state. */
EW_INLINE bool ew_find_induced_edges(const ew_enclosing_worker *w, bool writes, ew_array src,
                                     ew_array dst, int64_t edge_index) {
    const int64_t tile_size = (int64_t)w->worker.thread_count * EW_EDGES_PER_THREAD;
    uint64_t edge_count = 0;
    for (int64_t base = 0; base < w->node_count; base += w->worker.thread_count) {
        if (ew_poll_in_worker_at(w->worker, base)) return false;
        const ew_span_batch batch = ew_load_edge_candidates(w, base);
        for (int64_t tile = 0; tile < batch.length; tile += tile_size) {
            const int64_t first = tile + (int64_t)w->worker.thread * EW_EDGES_PER_THREAD;
            const int span = ew_find_span(&batch, first);
            const ew_span candidates = {batch.bases[span] + first,
                                        batch.bases[span] + batch.ends[span]};
            uint32_t matches[EW_EDGES_PER_THREAD];
            const int64_t i = base + span;
            const bool is_searched = w->state->is_searched[span];
            const uint32_t count = /* the common case gets its own loop */
                is_searched || i < 2
                    ? ew_match_neighbors(w, i, candidates, is_searched, i < 2, matches)
                    : ew_match_neighbors(w, i, candidates, false, false, matches);
            edge_count += count;
            if (!writes) continue;
            const int64_t index = ew_reserve_in_thread_order(count, &edge_index);
            if (first == (span ? batch.ends[span - 1] : 0)) w->edge_offsets[i] = index;
            ew_write_edges(w, src, dst, index, i, matches, count);
        }
    }
    if (writes && w->worker.thread == 0) w->edge_offsets[w->node_count] = edge_index;
    if (!writes) edge_count = ew_warp_sum(edge_count);
    if (!writes && w->worker.thread % EW_WARP_SIZE == 0)
        ew_local_add64(&w->state->edge_count, edge_count);
    ew_worker_sync();
    return true;
}

/* Sets the state's edge count. One CPU thread counts only the edges to lower nodes, which are half
 * of them. */
EW_INLINE bool ew_count_induced_edges(const ew_enclosing_worker *w, ew_array src, ew_array dst) {
    if (EW_WARP_SIZE > 1) return ew_find_induced_edges(w, false, src, dst, 0);
    const ew_csr *csr = &w->job->csr;
    uint64_t count = 0;
    for (int64_t i = 0; i < w->node_count; i++) {
        if (ew_poll_in_worker_at(w->worker, i)) return false;
        ew_prefetch_listed_rows(csr, w->nodes, i, w->node_count);
        const uint32_t node = w->nodes[i];
        const ew_span row = ew_get_row_span(csr, node);
        if (ew_get_span_length(row) > w->job->search_ratio * w->node_count)
            for (int64_t j = 0; j < w->node_count; j++)
                count += w->nodes[j] < node && ew_has_edge(csr, node, w->nodes[j]);
        else
            for (int64_t j = row.begin; j < row.end && csr->columns[j] < node; j++)
                count += w->bitmap[csr->columns[j] / 32].bits >> csr->columns[j] % 32 & 1;
    }
    w->state->edge_count = 2 * (count - ew_has_edge(csr, w->ends[0], w->ends[1]));
    return true;
}

EW_INLINE void ew_clear_bitmap(const ew_enclosing_worker *w) {
    EW_FOR_WORKER (i, w->worker, w->node_count) w->bitmap[w->nodes[i] / 32].bits = 0;
    ew_worker_sync();
}

/* Returns whether the node had no distance. */
EW_INLINE bool ew_reach_node(uint32_t *distance, uint32_t level) {
    const uint32_t old_distance = *distance;
    if (EW_WARP_SIZE > 1)
        return old_distance == EW_UNREACHED &&
               ew_atomic_cas32(distance, EW_UNREACHED, level) == EW_UNREACHED;
    *distance = MIN(old_distance, level);
    return old_distance == EW_UNREACHED;
}

/* Both append the nodes at distance `level` to the list, and return its size. The first follows the
 * edges of the list's `frontier`. */
EW_INLINE uint32_t ew_expand_top_down(const ew_enclosing_worker *w, ew_array dst, ew_span frontier,
                                      uint32_t level, uint32_t *distances) {
    uint32_t size = (uint32_t)frontier.end;
    for (int64_t base = frontier.begin; base < frontier.end; base += w->worker.thread_count) {
        if (ew_poll_in_worker_at(w->worker, base - frontier.begin)) break;
        const int64_t i = base + w->worker.thread;
        const int64_t *offsets = w->edge_offsets + (i < frontier.end ? w->nodes[i] : 0);
        const ew_span edges = {offsets[0], offsets[i < frontier.end]};
        ew_store_span(w->worker, ew_get_span_arrays(w), edges);
        const ew_span_batch batch =
            ew_load_span_batch(w->worker, ew_get_span_arrays(w), frontier.end - base);
        EW_FOR_WORKER (j, w->worker, batch.length) {
            const int64_t edge = batch.bases[ew_find_span(&batch, j)] + j;
            const uint32_t node = (uint32_t)ew_read_id(dst, edge);
            ew_append_if(w, ew_reach_node(&distances[node], level), node, &size);
        }
    }
    return ew_end_appending(w, size);
}

/* Each unreached node stops at its first edge to the previous level, which is not level 0 (Beamer
 * et al., "Direction-Optimizing Breadth-First Search", 2012). */
EW_INLINE uint32_t ew_expand_bottom_up(const ew_enclosing_worker *w, ew_array dst, uint32_t size,
                                       uint32_t level, uint32_t *distances) {
    ew_worker_sync();
    EW_FOR_WORKER (i, w->worker, w->node_count) {
        if (ew_poll_on_cpu(w->worker, i)) break;
        if (distances[i] != EW_UNREACHED) continue;
        int64_t edge = w->edge_offsets[i];
        const int64_t end = w->edge_offsets[i + 1];
        while (edge < end && distances[ew_read_id(dst, edge)] != level - 1) edge++;
        if (edge < end) distances[i] = level;
        ew_append_if(w, edge < end, (uint32_t)i, &size);
    }
    return ew_end_appending(w, size);
}

/* A breadth-first search from one end that avoids the other. It uses the list as its queue. In a
 * dense subgraph, levels 2 and 3 have nearly all of the nodes. */
EW_INLINE void ew_measure_distances(const ew_enclosing_worker *w, ew_array dst, uint32_t end_index,
                                    uint32_t *distances) {
    EW_FOR_WORKER (i, w->worker, w->node_count) distances[i] = i < 2 ? 0 : EW_UNREACHED;
    if (w->worker.thread == 0) {
        w->nodes[0] = end_index;
        w->state->list_size = 1;
    }
    const bool is_dense =
        w->edge_offsets[w->node_count] - w->edge_offsets[0] > EW_MIN_DENSE_DEGREE * w->node_count;
    ew_span frontier = {0, ew_end_appending(w, 1)};
    for (uint32_t level = 1; frontier.begin < frontier.end && frontier.end < w->node_count - 1;
         level++) {
        const uint32_t size =
            is_dense && (level == 2 || level == 3)
                ? ew_expand_bottom_up(w, dst, (uint32_t)frontier.end, level, distances)
                : ew_expand_top_down(w, dst, frontier, level, distances);
        frontier.begin = frontier.end;
        frontier.end = size;
    }
    ew_worker_sync();
}
