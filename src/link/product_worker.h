/* The computation of a product (product.h) in a worker kernel of EW_PRODUCT_THREADS threads:
 *
 *   ew_product_worker w = ew_init_product_worker(product, worker);
 *   while (ew_dequeue_task(&w))
 *       while (ew_accumulate_next_range(&w)) consume w.table, the sums of the columns w.range
 *
 * All threads must call these functions, and each of them synchronizes the threads. */
#pragma once

#include "link/product.h"

/* The start of a worker's local memory. The arrays of ew_span_batch, a top-k buffer and the table
 * follow it. */
typedef struct {
    int64_t warp_sums[32];
    int64_t first_task;
    uint32_t top_k_size;
    uint32_t inverted_min_column, max_column;
} ew_product_header;

typedef struct {
    const ew_product *product;
    ew_worker worker;
    int64_t next_task, task_end; /* dequeued and not yet begun */

    ew_product_task task;
    const ew_product_row *row;
    int64_t column_end; /* of the task */
    double density;     /* the estimated paths per column after `range` */

    ew_span range;
    ew_accumulator table;
} ew_product_worker;

EW_INLINE ew_product_header *ew_get_product_header(const ew_product_worker *w) {
    return (ew_product_header *)w->worker.memory;
}

/* The local array that follows those of `offset` bytes per thread. */
EW_INLINE char *ew_get_local_array(const ew_product_worker *w, int offset) {
    return (char *)w->worker.memory + EW_PRODUCT_HEADER_BYTES +
           (ptrdiff_t)offset * w->worker.thread_count;
}

enum {
    EW_MIN_NARROWED_PATHS = 1024,
    EW_PREFETCH_DISTANCE = 8,

    /* On the CPU a collision costs a mispredicted branch, so small hash tables get spare capacity:
     * a multiple of their paths, up to a limit. */
    EW_CPU_HASH_SLACK = 2,
    EW_CPU_MAX_SLACK = 4096
};

/* The offsets of the local arrays, in bytes per thread. */
enum { EW_SPAN_TERMS = 0, EW_SPAN_ENDS = 16, EW_SPAN_BASES = 24, EW_TOP_K_BUFFER = 32 };

EW_INLINE ew_product_worker ew_init_product_worker(const ew_product *product, ew_worker worker) {
    if (EW_WARP_SIZE > 1) worker.thread_count = product->launch.thread_count;
    ew_product_worker w = {.product = product, .worker = worker};
    w.table.sum_bytes = product->sum_bytes;
    w.table.memory = product->launch.tables
                         ? product->launch.tables + worker.index * product->launch.table_bytes
                         : ew_get_local_array(&w, EW_PRODUCT_BYTES_PER_THREAD);
    return w;
}

EW_INLINE ew_top_k ew_get_product_top_k(const ew_product_worker *w, bool is_serial) {
    const ew_product_launch *launch = &w->product->launch;
    const ew_top_k top = {.items = launch->buffers
                                       ? launch->buffers + w->worker.index * launch->buffer_capacity
                                       : (ew_top_k_item *)ew_get_local_array(w, EW_TOP_K_BUFFER),
                          .size = &ew_get_product_header(w)->top_k_size,
                          .capacity = launch->buffer_capacity,
                          .k = w->product->k,
                          .is_serial = is_serial};
    return top;
}

/* The first column of part `index` of `count`. Paths end at a column in proportion to its degree,
 * so the parts have equal sums of (degree + mean degree). */
EW_INLINE int64_t ew_find_part_boundary(const ew_product *product, int index, int count) {
    const int64_t *offsets = product->csr.offsets + product->columns.begin;
    const int64_t width = ew_get_span_length(product->columns);
    if (index == 0 || index == count) return index ? product->columns.end : product->columns.begin;
    const double nonzero_count = (double)(offsets[width] - offsets[0]);
    const double mean_degree = nonzero_count / (double)width;
    int64_t column = 0;
    for (int64_t step = INT64_C(1) << ew_bit_width((uint64_t)width); step > 0; step /= 2) {
        const int64_t probe = MIN(column + step, width);
        const double weight = (double)(offsets[probe] - offsets[0]) + mean_degree * (double)probe;
        if (weight * count <= 2 * nonzero_count * index) column = probe;
    }
    return product->columns.begin + column;
}

/* If node ids have locality, a task's paths end in few of its columns. Finding those costs two
 * loads per node, so it is tried only for many paths in long rows. */
EW_INLINE void ew_narrow_task_columns(ew_product_worker *w) {
    const ew_product *product = w->product;
    const uint64_t width = (uint64_t)(w->column_end - w->range.end),
                   path_count = w->row->path_count;
    if (w->row->task_count > 1 || path_count >= width ||
        path_count < EW_MIN_NARROWED_PATHS + 8 * w->row->node_count)
        return;
    uint32_t inverted_min = 0, max = 0;
    EW_FOR_WORKER (i, w->worker, (int64_t)w->row->node_count) {
        const ew_span row = ew_get_row_span(&product->csr, product->nodes[w->row->first_node + i]);
        inverted_min = MAX(inverted_min, ~product->csr.columns[row.begin]);
        max = MAX(max, product->csr.columns[row.end - 1]);
    }
    ew_product_header *header = ew_get_product_header(w);
    if (w->worker.thread == 0) header->inverted_min_column = header->max_column = 0;
    ew_worker_sync();
    ew_local_max32(&header->inverted_min_column, inverted_min);
    ew_local_max32(&header->max_column, max);
    ew_worker_sync();
    if (header->max_column - ~header->inverted_min_column > width / 2) return;
    w->range.end = (uint32_t)~header->inverted_min_column;
    w->column_end = (int64_t)header->max_column + 1;
}

/* Prefetches the row of one element of a list, and the offsets of a later one. */
EW_INLINE void ew_prefetch_list_node(const ew_product *product, const ew_product_row *row,
                                     int64_t i) {
    const ew_csr *csr = &product->csr;
    const uint32_t *nodes = product->nodes + row->first_node;
    const int64_t count = (int64_t)row->node_count;
    if (EW_WARP_SIZE > 1 || i >= count) return;
    ew_prefetch_on_cpu(csr->offsets, nodes[MIN(i + EW_PREFETCH_DISTANCE, count - 1)],
                       sizeof *csr->offsets);
    ew_prefetch_on_cpu(csr->columns, csr->offsets[nodes[i]], sizeof *csr->columns);
    ew_prefetch_on_cpu(csr->columns, csr->offsets[nodes[i]] + 16, sizeof *csr->columns);
}

/* Returns false if no task is left, or if the call is cancelled. */
EW_INLINE bool ew_dequeue_task(ew_product_worker *w) {
    const ew_product *product = w->product;
    const ew_product_launch *launch = &product->launch;
    ew_worker_sync();
    if (w->next_task == w->task_end) {
        const int64_t task_count = *launch->task_count;
        const int64_t count =
            MIN(task_count / (8 * w->worker.count) + 1, launch->max_tasks_per_dequeue);
        int64_t *first_task = &ew_get_product_header(w)->first_task;
        if (w->worker.thread == 0)
            *first_task = ew_poll_in_thread(w->worker)
                              ? task_count
                              : (int64_t)ew_atomic_add64(launch->dequeued_count, (uint64_t)count);
        ew_worker_sync();
        w->next_task = *first_task;
        w->task_end = MIN(w->next_task + count, task_count);
        if (w->next_task >= task_count) return false;
    }
    w->task = launch->tasks[w->next_task++];
    w->row = &product->rows[w->task.row];
    for (int i = 0; i < EW_PREFETCH_DISTANCE; i++) ew_prefetch_list_node(product, w->row, i);
    w->range.end = ew_find_part_boundary(product, w->task.index, w->row->task_count);
    w->column_end = ew_find_part_boundary(product, w->task.index + 1, w->row->task_count);
    ew_narrow_task_columns(w);
    w->density = (double)w->row->path_count / w->row->task_count /
                 (double)MAX(w->column_end - w->range.end, 1);
    return true;
}

/* The part of an adjacency row whose columns are in the current range. The two binary searches are
 * interleaved, so that their loads overlap. */
EW_INLINE ew_span ew_clip_to_range(const ew_product_worker *w, ew_span nonzeros) {
    const ew_product *product = w->product;
    uint32_t size = (uint32_t)ew_get_span_length(nonzeros), first = 0, last = 0;
    if (!size || (w->range.begin == product->columns.begin && w->range.end == product->columns.end))
        return nonzeros;
    const uint32_t *columns = product->csr.columns + nonzeros.begin;
    const uint32_t begin = (uint32_t)w->range.begin, end = (uint32_t)w->range.end;
    if (columns[0] >= begin && columns[size - 1] < end) return nonzeros;
    for (; size > 1; size -= size / 2) {
        first += columns[first + size / 2 - 1] < begin ? size / 2 : 0;
        last += columns[last + size / 2 - 1] < end ? size / 2 : 0;
    }
    const ew_span clipped = {nonzeros.begin + first + (columns[first] < begin),
                             nonzeros.begin + last + (columns[last] < end)};
    return clipped;
}

/* The batch of each thread's `span` of nonzeros. Its `term` is in the array EW_SPAN_TERMS. */
EW_INLINE ew_span_batch ew_concatenate_spans(const ew_product_worker *w, int64_t span_count,
                                             ew_span span, ew_uint128 term) {
    const ew_span_arrays arrays = {ew_get_product_header(w)->warp_sums,
                                   (int64_t *)ew_get_local_array(w, EW_SPAN_ENDS),
                                   (int64_t *)ew_get_local_array(w, EW_SPAN_BASES)};
    ew_store_span(w->worker, arrays, span);
    ((ew_uint128 *)ew_get_local_array(w, EW_SPAN_TERMS))[w->worker.thread] = term;
    return ew_load_span_batch(w->worker, arrays, span_count);
}

#ifdef __CUDACC__

EW_INLINE void ew_add_spans_to(const ew_product_worker *w, const ew_span_batch *batch,
                               char *memory) {
    const ew_uint128 *terms = (const ew_uint128 *)ew_get_local_array(w, EW_SPAN_TERMS);
    ew_accumulator table = w->table;
    table.memory = memory;
    EW_FOR_WORKER (i, w->worker, batch->length) {
        const int span = ew_find_span(batch, i);
        const uint32_t node = w->product->csr.columns[batch->bases[span] + i];
        ew_add_to_slot(&table, ew_claim_slot(&table, node), terms[span]);
    }
}

/* The two calls let the compiler use the atomics of each address space. */
EW_INLINE void ew_add_spans(const ew_product_worker *w, const ew_span_batch *batch) {
    const ew_product_launch *launch = &w->product->launch;
    if (launch->tables)
        ew_add_spans_to(w, batch, launch->tables + w->worker.index * launch->table_bytes);
    else ew_add_spans_to(w, batch, ew_get_local_array(w, EW_PRODUCT_BYTES_PER_THREAD));
}

#else

EW_INLINE void ew_add_spans_of(const ew_product_worker *w, const ew_span_batch *batch,
                               int sum_bytes) {
    const ew_uint128 term = *(const ew_uint128 *)ew_get_local_array(w, EW_SPAN_TERMS);
    const uint32_t *nodes = w->product->csr.columns + batch->bases[0];
    ew_accumulator table = w->table;
    table.sum_bytes = sum_bytes;
    for (int64_t i = 0; !table.is_hashed && i < batch->length; i++)
        ew_add_to_slot(&table, ew_claim_slot(&table, nodes[i]), term);
    for (int64_t i = 0; table.is_hashed && i < batch->length; i++)
        ew_add_to_slot(&table, ew_claim_slot(&table, nodes[i]), term);
}

/* Each kind of table gets its own loop. */
EW_INLINE void ew_add_spans(const ew_product_worker *w, const ew_span_batch *batch) {
    if (w->table.sum_bytes == 4) ew_add_spans_of(w, batch, 4);
    else if (w->table.sum_bytes == 8) ew_add_spans_of(w, batch, 8);
    else ew_add_spans_of(w, batch, 16);
}

#endif

/* Adds the paths that end in the current range. Returns their number, or stops as soon as it is
 * known to exceed `max_path_count`. */
EW_INLINE int64_t ew_add_paths(const ew_product_worker *w, int64_t max_path_count) {
    const ew_product *product = w->product;
    const int64_t first_node = w->row->first_node, node_count = (int64_t)w->row->node_count;
    int64_t path_count = 0;
    for (int64_t base = 0; base < node_count; base += w->worker.thread_count) {
        const int64_t i = base + w->worker.thread;
        ew_span span = {0, 0};
        ew_uint128 term = 0;
        if (i < node_count) {
            ew_prefetch_list_node(product, w->row, i + EW_PREFETCH_DISTANCE);
            span = ew_get_row_span(&product->csr, product->nodes[first_node + i]);
            term = ew_get_term(&product->terms, ew_get_span_length(span));
            if (product->weights) term *= product->weights[first_node + i];
            if (ew_get_span_length(span) > w->row->degree_limit)
                span.end = span.begin + w->row->prefix_length;
            span = ew_clip_to_range(w, span);
        }
        const ew_span_batch batch = ew_concatenate_spans(w, node_count - base, span, term);
        path_count += batch.length;
        if (path_count > max_path_count) break;
        /* One task of a hub may read the whole graph. */
        if (ew_poll_on_cpu(w->worker, base)) break;
        ew_add_spans(w, &batch);
    }
    return path_count;
}

/* Chooses the table, and the widest range from `w->range.begin` that is expected to fit in it. */
EW_INLINE void ew_select_range(ew_product_worker *w) {
    ew_accumulator *table = &w->table;
    table->is_hashed = w->density < w->product->min_dense_density;
    table->first_node = (uint32_t)w->range.begin;
    const int64_t max_capacity =
        w->product->launch.table_bytes / ew_get_slot_bytes(table->sum_bytes, table->is_hashed) &
        -EW_SLOT_ALIGNMENT;
    int64_t width = w->column_end - w->range.begin;
    if (table->is_hashed) {
        const double path_count = w->density * (double)width;
        if (2 * path_count > (double)max_capacity)
            width = (int64_t)((double)max_capacity / 2 / w->density);
        table->capacity = ew_get_hash_capacity(
            EW_WARP_SIZE == 1 ? path_count + MIN(EW_CPU_HASH_SLACK * path_count, EW_CPU_MAX_SLACK)
                              : path_count);
    } else {
        table->capacity = ew_align_slot_count(width);
        width = MIN(width, max_capacity);
    }
    table->capacity = MIN(table->capacity, max_capacity);
    w->range.end = w->range.begin + width;
}

/* Sums the next range of the task's columns, or returns false if there is none. If a hash table
 * could exceed a load factor of 3/4, the range is retried with a higher estimate of the density. A
 * dense table cannot overflow, which ends the retries. */
EW_INLINE bool ew_accumulate_next_range(ew_product_worker *w) {
    w->range.begin = w->range.end;
    while (w->range.begin < w->column_end) {
        ew_select_range(w);
        const int64_t max_path_count = w->table.is_hashed ? w->table.capacity / 4 * 3 : INT64_MAX;
        ew_worker_sync();
        ew_clear_accumulator(&w->table, w->worker);
        const int64_t path_count = ew_add_paths(w, max_path_count);
        const double density = (double)(path_count + 1) / (double)ew_get_span_length(w->range);
        const bool has_overflowed = path_count > max_path_count;
        w->density = has_overflowed ? 2 * w->density : MAX(density, w->density / 4);
        if (has_overflowed) continue;
        ew_worker_sync();
        return true;
    }
    return false;
}
