/* Top-k selection by a worker. Items that precede the k-th best so far are appended to a buffer,
 * which is cut back to k items by a bitonic sort when it is full (Batcher, "Sorting Networks and
 * Their Applications", 1968). A single thread can instead keep a sorted array, or for a large k a
 * binary heap. The order is total, so the result does not depend on the order of insertion.
 *
 *   do insert items until ew_top_k_insert fails; while (ew_top_k_flush(...));
 *
 * All threads of the worker must call the functions that take it. Scores must be positive. */
#pragma once

#include "parallel/worker.h"

enum { EW_MAX_SORTED_K = 32 };

typedef struct {
    double score; /* 0 for an empty item */
    uint32_t id;
} ew_top_k_item;

typedef struct {
    ew_top_k_item *items;
    uint32_t *size;   /* in local memory; failed insertions raise it above `capacity` */
    int64_t capacity; /* above `k`, or at least the number of insertions */
    int64_t k;
    bool is_serial;          /* uses a sorted array or a heap; only for a worker of one thread */
    ew_top_k_item threshold; /* only items that precede it can be selected */
} ew_top_k;

/* By descending score, then by ascending id. */
EW_INLINE bool ew_top_k_precedes(ew_top_k_item x, ew_top_k_item y) {
    return (x.score > y.score) | ((x.score == y.score) & (x.id < y.id));
}

EW_INLINE bool ew_top_k_is_serial(const ew_top_k *top) {
    return EW_WARP_SIZE == 1 && top->is_serial;
}

/* The root of a heap is its worst item. Replaces heap[index] with `item`, and restores the order of
 * that subtree. */
EW_INLINE void ew_sift_down(ew_top_k_item *heap, int64_t size, int64_t index, ew_top_k_item item) {
    for (int64_t child = 2 * index + 1; child < size; child = 2 * index + 1) {
        child += ew_top_k_precedes(heap[child], heap[MIN(child + 1, size - 1)]);
        if (!ew_top_k_precedes(item, heap[child])) break;
        heap[index] = heap[child];
        index = child;
    }
    heap[index] = item;
}

EW_INLINE void ew_build_heap(ew_top_k_item *items, int64_t size) {
    for (int64_t index = size / 2 - 1; index >= 0; index--)
        ew_sift_down(items, size, index, items[index]);
}

/* Both sorts leave the items in any order if the call is cancelled. */
EW_INLINE void ew_heapsort(ew_top_k_item *items, int64_t size, ew_worker worker) {
    ew_build_heap(items, size);
    for (int64_t last = size - 1; last > 0 && !ew_poll_on_cpu(worker, last); last--) {
        const ew_top_k_item worst = items[0];
        ew_sift_down(items, last, 0, items[last]);
        items[last] = worst;
    }
}

/* Every comparator moves the better item to the lower index, so `size` need not be a power of 2. */
EW_INLINE void ew_bitonic_sort(ew_top_k_item *items, int64_t size, ew_worker worker) {
    for (int64_t run = 1; run < size; run *= 2) {
        if (size > EW_ITERATIONS_PER_POLL && ew_poll_in_worker(worker)) return;
        for (int64_t distance = run; distance > 0; distance /= 2) {
            for (int64_t comparator = worker.thread;; comparator += worker.thread_count) {
                const int64_t i = comparator + (comparator & -distance);
                const int64_t j = distance == run ? i ^ (2 * run - 1) : i + distance;
                if (i >= size) break;
                if (j < size && ew_top_k_precedes(items[j], items[i]))
                    EW_SWAP(ew_top_k_item, items[i], items[j]);
            }
            ew_worker_sync();
        }
    }
}

/* A barrier must separate this from earlier uses of `top`, and from the first insertion. */
EW_INLINE void ew_top_k_reset(ew_top_k *top, ew_worker worker) {
    const ew_top_k_item empty = {0, 0};
    top->threshold = empty;
    if (worker.thread == 0) *top->size = 0;
}

EW_INLINE void ew_top_k_insert_sorted(ew_top_k *top, ew_top_k_item item) {
    *top->size += *top->size < top->k;
    int64_t index = (int64_t)*top->size - 1;
    for (; index > 0 && ew_top_k_precedes(item, top->items[index - 1]); index--)
        top->items[index] = top->items[index - 1];
    top->items[index] = item;
    if (*top->size == top->k) top->threshold = top->items[top->k - 1];
}

EW_INLINE void ew_top_k_insert_in_heap(ew_top_k *top, ew_top_k_item item) {
    if (*top->size == top->k) {
        ew_sift_down(top->items, top->k, 0, item);
    } else {
        top->items[(*top->size)++] = item;
        if (*top->size < top->k) return;
        ew_build_heap(top->items, top->k);
    }
    top->threshold = top->items[0];
}

/* Returns false if the buffer is full. The item must then be inserted again after a flush. */
EW_INLINE bool ew_top_k_insert(ew_top_k *top, ew_top_k_item item) {
    if (!ew_top_k_precedes(item, top->threshold)) return true;
    if (ew_top_k_is_serial(top)) {
        if (top->k <= EW_MAX_SORTED_K) ew_top_k_insert_sorted(top, item);
        else ew_top_k_insert_in_heap(top, item);
        return true;
    }
    const int64_t index = ew_local_add32(top->size, 1);
    if (index < top->capacity) top->items[index] = item;
    return index < top->capacity;
}

/* Returns whether an insertion of any thread has failed, and then frees part of the buffer.
 * Otherwise a barrier must precede the next insertion. */
EW_INLINE bool ew_top_k_flush(ew_top_k *top, ew_worker worker) {
    ew_worker_sync();
    if (*top->size <= top->capacity) return false;
    ew_bitonic_sort(top->items, top->capacity, worker);
    top->threshold = top->items[top->k - 1];
    if (worker.thread == 0) *top->size = (uint32_t)top->k;
    ew_worker_sync();
    return true;
}

/* After the last flush, writes the selected items to `output`, best first. Returns their number. */
EW_INLINE int64_t ew_top_k_finish(const ew_top_k *top, ew_worker worker, ew_top_k_item *output) {
    ew_worker_sync();
    const int64_t size = *top->size, count = MIN(size, top->k);
    if (!ew_top_k_is_serial(top)) ew_bitonic_sort(top->items, size, worker);
    else if (top->k > EW_MAX_SORTED_K) ew_heapsort(top->items, size, worker);
    EW_FOR_WORKER (i, worker, count) output[i] = top->items[i];
    return count;
}
