/* Converts an edge list to CSR on the CPU by an MSD radix partition: the nonzeros are scattered
 * into the graph's own arrays, in buckets of consecutive rows, and each bucket is then sorted in
 * cache. O(n + m), with 4 bytes of scratch per nonzero where a global sort needs 24. */
#include "cpu/sort.h"
#include "cpu/thread_pool.h"
#include "graph/coo.h"
#include "graph/graph.h"
#include "parallel/specialize.h"

enum {
    MAX_BUCKETS = 1 << 10,
    NONZEROS_PER_BUCKET = 1 << 12,
    PREFETCH_DISTANCE = 16,
    MIN_SERIAL_LIMIT = 1 << 15 /* a bucket up to this size is always sorted by one thread */
};

typedef struct {
    ew_coo coo;
    ew_mutable_csr output;
    int slice_count, bucket_count;
    uint64_t row_scale;              /* a nonzero's bucket is row * row_scale >> 32 */
    int64_t (*cursors)[MAX_BUCKETS]; /* per slice of the input */
    int64_t bucket_offsets[MAX_BUCKETS + 1];
    uint32_t *rows;          /* per nonzero */
    int64_t max_serial_size; /* a larger bucket is sorted by all threads together */
    ew_key_values buffers;   /* 2 * max_serial_size elements per thread */
} row_partition;

EW_INLINE void process_edges(const row_partition *p, int64_t slice, bool is_counting,
                             ew_array sources, ew_array targets) {
    const bool is_upper_triangle = p->coo.is_upper_triangle;
    const bool is_undirected = p->coo.metadata.undirected;
    const uint64_t row_scale = p->row_scale;
    int64_t *cursors = p->cursors[slice];
    uint32_t *rows = p->rows, *columns = p->output.columns, *edges = p->output.edge_ids;
    const int64_t end = ew_get_slice_start(sources.len, p->slice_count, slice + 1);
    for (int64_t i = ew_get_slice_start(sources.len, p->slice_count, slice); i < end; i++) {
        const uint32_t src = (uint32_t)ew_read_id(sources, i),
                       dst = (uint32_t)ew_read_id(targets, i);
        if (is_upper_triangle && src == dst) continue;
        uint32_t row = is_upper_triangle ? MIN(src, dst) : src, column = src ^ dst ^ row;
        for (int k = 0; k <= (is_undirected && src != dst); k++) {
            const int64_t index = cursors[row * row_scale >> 32]++;
            if (!is_counting) {
                /* There are more output streams than the hardware prefetcher tracks. */
                ew_prefetch_on_cpu(rows, index + PREFETCH_DISTANCE, 4);
                ew_prefetch_on_cpu(columns, index + PREFETCH_DISTANCE, 4);
                ew_prefetch_on_cpu(edges, index + PREFETCH_DISTANCE, 4);
                rows[index] = row;
                columns[index] = column;
                edges[index] = (uint32_t)i;
            }
            EW_SWAP(uint32_t, row, column);
        }
    }
}

EW_INLINE void process_slice(const row_partition *p, int64_t slice, bool is_counting) {
    EW_SPECIALIZE_ENDPOINTS(p->coo.src, p->coo.dst, process_edges, p, slice, is_counting);
}

EW_VECTORIZED static void count_slice(void *args, int64_t slice, int worker) {
    process_slice(args, slice, true);
}

EW_VECTORIZED static void scatter_slice(void *args, int64_t slice, int worker) {
    process_slice(args, slice, false);
}

static int64_t get_bucket_size(const row_partition *p, int64_t bucket) {
    return p->bucket_offsets[bucket + 1] - p->bucket_offsets[bucket];
}

static int64_t get_first_row(const row_partition *p, int64_t bucket) {
    return MIN((int64_t)EW_CEIL_DIV((uint64_t)bucket << 32, p->row_scale), p->coo.metadata.rows);
}

static void compute_bucket_offsets(row_partition *p) {
    ew_convert_counts_to_cursors((int64_t *)p->cursors, MAX_BUCKETS, p->slice_count,
                                 p->bucket_count, p->bucket_offsets);
    const int64_t nonzero_count = p->bucket_offsets[p->bucket_count];
    const int64_t serial_limit = MAX(nonzero_count / p->slice_count / 2, MIN_SERIAL_LIMIT);
    for (int bucket = 0; bucket < p->bucket_count; bucket++) {
        const int64_t size = get_bucket_size(p, bucket);
        if (size <= serial_limit) p->max_serial_size = MAX(p->max_serial_size, size);
    }
}

/* Copies the `size` nonzeros from `begin` to `pairs`. */
EW_VECTORIZED static void load_nonzeros(const row_partition *p, int64_t begin, int64_t size,
                                        ew_key_values pairs) {
    const uint32_t *rows = p->rows + begin, *columns = p->output.columns + begin;
    const int column_bits = p->coo.column_bits;
    for (int64_t k = 0; k < size; k++)
        pairs.keys[k] = (uint64_t)rows[k] << column_bits | columns[k];
    memcpy(pairs.values, p->output.edge_ids + begin, (size_t)size * sizeof *pairs.values);
}

EW_INLINE void gather_elements(void *output, const void *input, const uint32_t *indexes,
                               int64_t count, int width) {
    for (int64_t k = 0; k < count; k++)
        ew_write_bits(output, width, k, ew_read_bits(input, width, indexes[k]));
}

/* One tight loop per attribute keeps many cache misses in flight. */
static void gather_attribute(ew_array output, int64_t begin, ew_array input, const uint32_t *edges,
                             int64_t count) {
    if (!output.data) return;
    const int width = ew_get_width(input.type);
    EW_SPECIALIZE(width, 4, 8, gather_elements, (char *)output.data + begin * width, input.data,
                  edges, count);
}

EW_VECTORIZED static void store_nonzeros(const row_partition *p, int64_t begin, int64_t size,
                                         ew_key_values pairs) {
    const ew_coo coo = p->coo;
    const ew_mutable_csr output = p->output;
    for (int64_t k = 0; k < size; k++)
        output.columns[begin + k] = ew_get_key_column(&coo, pairs.keys[k]);
    if (coo.edge_ids) gather_elements(output.edge_ids + begin, coo.edge_ids, pairs.values, size, 4);
    else memcpy(output.edge_ids + begin, pairs.values, (size_t)size * sizeof *pairs.values);
    gather_attribute(output.weights, begin, coo.metadata.weights, pairs.values, size);
    gather_attribute(output.times, begin, coo.metadata.times, pairs.values, size);
}

/* Writes the end offset of each of the bucket's rows. A running maximum fills in those of the empty
 * rows. */
EW_VECTORIZED static void write_row_ends(const row_partition *p, int64_t bucket,
                                         const uint64_t *keys) {
    const int64_t begin = p->bucket_offsets[bucket], size = get_bucket_size(p, bucket);
    const int64_t begin_row = get_first_row(p, bucket);
    const int64_t end_row = get_first_row(p, bucket + 1);
    const int column_bits = p->coo.column_bits;
    int64_t *row_ends = p->output.offsets + 1, max_end = begin;
    memset(row_ends + begin_row, 0, (size_t)(end_row - begin_row) * sizeof *row_ends);
    for (int64_t k = 0; k < size; k++) row_ends[keys[k] >> column_bits] = begin + k + 1;
    for (int64_t row = begin_row; row < end_row; row++)
        row_ends[row] = max_end = MAX(max_end, row_ends[row]);
}

static void sort_bucket(void *args, int64_t bucket, int worker) {
    const row_partition *p = args;
    const int64_t begin = p->bucket_offsets[bucket], size = get_bucket_size(p, bucket);
    if (size > p->max_serial_size) return;
    const ew_key_values pairs = ew_offset_key_values(p->buffers, p->max_serial_size * 2 * worker);
    load_nonzeros(p, begin, size, pairs);
    ew_cpu_sort_serially(pairs, ew_offset_key_values(pairs, p->max_serial_size), size);
    store_nonzeros(p, begin, size, pairs);
    write_row_ends(p, bucket, pairs.keys);
}

typedef struct {
    const row_partition *partition;
    int bucket;
    ew_key_values pairs;
    bool is_sorted;
} oversized_bucket;

static void transfer_slice(void *args, int64_t slice, int worker) {
    const oversized_bucket *b = args;
    const row_partition *p = b->partition;
    const int64_t size = get_bucket_size(p, b->bucket);
    const int64_t first = ew_get_slice_start(size, p->slice_count, slice);
    (b->is_sorted ? store_nonzeros
                  : load_nonzeros)(p, p->bucket_offsets[b->bucket] + first,
                                   ew_get_slice_start(size, p->slice_count, slice + 1) - first,
                                   ew_offset_key_values(b->pairs, first));
}

static void sort_oversized_bucket(ew_context *ctx, const row_partition *p, int bucket) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    const int64_t size = get_bucket_size(p, bucket);
    oversized_bucket b = {
        .partition = p, .bucket = bucket, .pairs = ew_allocate_key_values(ctx, size)};
    ew_key_values temporary = ew_allocate_key_values(ctx, size);
    ew_parallel_for(ctx, p->slice_count, transfer_slice, &b);
    ew_sort(ctx, &b.pairs, &temporary, size, 64);
    b.is_sorted = true;
    ew_parallel_for(ctx, p->slice_count, transfer_slice, &b);
    if (ew_ok(ctx)) write_row_ends(p, bucket, b.pairs.keys);
    ew_rewind_scratch(ctx, checkpoint);
}

ew_graph *ew_cpu_sort_coo(ew_context *ctx, ew_coo coo) {
    if (!ew_ok(ctx)) return NULL; /* there may then be edges but no rows */
    ew_csr metadata = coo.metadata;
    row_partition p = {.coo = coo, .slice_count = ew_count_slices(ctx, 2 * coo.src.len)};
    /* If the buckets had a power-of-two number of rows, those of a regular graph would all begin in
     * the same cache set. */
    const int64_t nonzero_bound = coo.src.len * (1 + metadata.undirected);
    const int64_t max_bucket_count = MIN(nonzero_bound / NONZEROS_PER_BUCKET, MAX_BUCKETS - 1) | 1;
    p.row_scale = (uint64_t)(MIN(max_bucket_count, metadata.rows) << 32) / (uint64_t)metadata.rows;
    p.bucket_count = (int)((uint64_t)(metadata.rows - 1) * p.row_scale >> 32) + 1;
    p.cursors = ew_allocate_zeroed_scratch(ctx, p.slice_count, sizeof *p.cursors);
    ew_parallel_for(ctx, p.slice_count, count_slice, &p);
    if (!ew_ok(ctx)) return NULL;
    compute_bucket_offsets(&p);

    metadata.nonzero_count = p.bucket_offsets[p.bucket_count];
    ew_graph *graph = ew_graph_create(ctx, coo.parent, &metadata, true, coo.id_bound, &p.output);
    if (!graph) return NULL;
    p.output.offsets[0] = 0;
    p.rows = EW_SCRATCH(ctx, uint32_t, metadata.nonzero_count);
    p.buffers = ew_allocate_key_values(ctx, p.max_serial_size * 2 * ctx->config.threads);
    ew_parallel_for(ctx, p.slice_count, scatter_slice, &p);
    ew_parallel_for(ctx, p.bucket_count, sort_bucket, &p);
    for (int bucket = 0; bucket < p.bucket_count; bucket++)
        if (get_bucket_size(&p, bucket) > p.max_serial_size) sort_oversized_bucket(ctx, &p, bucket);
    return graph;
}
