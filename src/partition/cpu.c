/* Partitioning on the CPU, in one stable counting-sort pass. Each tile of the column computes a
 * histogram, a prefix sum turns the histograms into cursors, and each tile scatters its rows. The
 * gather advances the same cursors again. Missing rows go to an extra partition at the end. */
#include "core/scratch.h"
#include "cpu/kernel_macros.h"
#include "cpu/thread_pool.h"
#include "parallel/batch.h"
#include "partition/hyperloglog.h"
#include "partition/types.h"

enum {
    MAX_PARTITIONS = 2048,
    PARTITION_BYTES = 384 << 10,
    MIN_TILE_SIZE = 1 << 14,
    BUCKETS_PER_PARTITION = 32,
    CACHE_LINE_BYTES = 64
};

/* Maps an item to its range partition. The item's high bits index a lookup table, which shortens
 * the binary search of the splitters to a few steps unless they are clustered. */
typedef struct {
    uint64_t *splitters;    /* padded to twice their number with UINT64_MAX */
    uint16_t *lookup_table; /* the first partition of each bucket */
    uint64_t min, max;
    int shift, first_step;
} splitter_search;

/* The state that the phases of a pass share. */
typedef struct {
    ew_key_input input;
    int64_t row_count, tile_count;
    int partition_count;
    const splitter_search *search; /* NULL unless partitioning by splitters */
    uint32_t *runs;          /* partition_count + 1 for each tile: counts, or initial cursors */
    uint32_t *sketches;      /* one for each tile, or NULL */
    uint16_t *partition_ids; /* of each row, or NULL */
    ew_partitions partitions;
} pass_args;

static ew_partition_limits get_limits(const ew_context *ctx) {
    return (ew_partition_limits){.worker_count = ctx->config.threads,
                                 .max_partitions = MAX_PARTITIONS,
                                 .partition_bytes = PARTITION_BYTES,
                                 .large_partition_bytes = PARTITION_BYTES,
                                 .min_reserving_rows = INT64_MAX,
                                 .max_fanout = MAX_PARTITIONS};
}

static pass_args create_pass(const ew_context *ctx, const ew_key_input *input,
                             int partition_count) {
    const int64_t max_tiles = ew_count_slices(ctx, input->keys.len);
    return (pass_args){.input = *input,
                       .row_count = input->keys.len,
                       .tile_count = MIN(input->keys.len / MIN_TILE_SIZE + 1, max_tiles),
                       .partition_count = partition_count};
}

static int64_t get_tile_start(const pass_args *pass, int64_t tile) {
    return ew_get_slice_start(pass->row_count, pass->tile_count, tile);
}

static uint32_t *get_tile_runs(const pass_args *pass, int64_t tile) {
    return pass->runs + tile * (pass->partition_count + 1);
}

static splitter_search create_splitter_search(ew_context *ctx, const ew_splitters *splitters) {
    const int count = splitters->partition_count, bucket_count = BUCKETS_PER_PARTITION * count;
    splitter_search search = {.splitters = EW_SCRATCH(ctx, uint64_t, 2 * (int64_t)count)};
    search.lookup_table = EW_SCRATCH(ctx, uint16_t, bucket_count + 1);
    if (!ew_ok(ctx)) return search;
    for (int i = 0; i < 2 * count; i++) search.splitters[i] = ew_get_splitter(splitters, i);
    search.min = search.splitters[0];
    search.max = search.splitters[count - 2];
    search.shift =
        MAX(ew_bit_width(search.max - search.min) - ew_bit_width((uint64_t)bucket_count - 1), 0);
    int max_bucket_size = 0;
    for (int bucket = 0, i = 0; bucket < bucket_count; bucket++) {
        search.lookup_table[bucket] = (uint16_t)i;
        while (i < count - 1 &&
               (search.splitters[i] - search.min) >> search.shift == (uint64_t)bucket)
            i++;
        max_bucket_size = MAX(max_bucket_size, i - search.lookup_table[bucket]);
    }
    search.first_step = 1 << (ew_bit_width((uint64_t)max_bucket_size) - 1);
    return search;
}

EW_INLINE void search_splitters(const splitter_search search, const ew_item_batch *batch,
                                uint32_t *restrict ids) {
    for (int i = 0; i < batch->size; i++) {
        const uint64_t item = MIN(MAX(batch->items[i], search.min), search.max);
        ids[i] = (uint32_t)((item - search.min) >> search.shift);
    }
    for (int i = 0; i < batch->size; i++) ids[i] = search.lookup_table[ids[i]];
    for (uint32_t step = (uint32_t)search.first_step; step > 0; step /= 2)
        for (int i = 0; i < batch->size; i++)
            ids[i] += step & (0U - (search.splitters[ids[i] + step - 1] < batch->items[i]));
}

EW_INLINE void classify_batch(const pass_args *pass, const ew_item_batch *batch, int64_t first_row,
                              uint16_t *restrict partition_ids) {
    const int width = ew_get_item_width(&pass->input), count = pass->partition_count;
    uint32_t ids[EW_BATCH_SIZE];
    if (pass->search) search_splitters(*pass->search, batch, ids);
    else
        for (int i = 0; i < batch->size; i++)
            ids[i] = ew_get_hash_partition(ew_widen_hash(batch->items[i], width), count);
    for (int i = 0; i < batch->size; i++)
        partition_ids[i] = (uint16_t)(batch->is_present[i] ? ids[i] : (uint32_t)count);
}

EW_INLINE void add_to_sketch(uint32_t *sketch, const ew_item_batch *batch, int width) {
    const int size = batch->size;
    uint32_t registers[EW_BATCH_SIZE], values[EW_BATCH_SIZE];
    for (int i = 0; i < size; i++) {
        const uint64_t hash = ew_widen_hash(batch->items[i], width);
        registers[i] = ew_get_hll_register(hash);
        values[i] = ew_get_hll_value(hash) & (0U - batch->is_present[i]);
    }
    for (int i = 0; i < size; i++) sketch[registers[i]] = MAX(sketch[registers[i]], values[i]);
}

EW_VECTORIZED static void count_tile(void *args, int64_t tile, int worker) {
    const pass_args *pass = args;
    uint32_t counts[MAX_PARTITIONS + 1];
    uint32_t *sketch = pass->sketches ? pass->sketches + tile * EW_HLL_REGISTERS : NULL;
    uint16_t local_ids[EW_BATCH_SIZE] = {0};
    memset(counts, 0, (size_t)(pass->partition_count + 1) * sizeof *counts);
    if (sketch) memset(sketch, 0, EW_HLL_REGISTERS * sizeof *sketch);
    ew_item_batch batch;
    for (int64_t row = get_tile_start(pass, tile), end = get_tile_start(pass, tile + 1); row < end;
         row += EW_BATCH_SIZE) {
        ew_read_batch(&pass->input, row, end, &batch);
        uint16_t *ids = pass->partition_ids ? pass->partition_ids + row : local_ids;
        classify_batch(pass, &batch, row, ids);
        for (int i = 0; i < batch.size; i++) counts[ids[i]]++;
        if (sketch) add_to_sketch(sketch, &batch, ew_get_item_width(&pass->input));
    }
    memcpy(get_tile_runs(pass, tile), counts, (size_t)(pass->partition_count + 1) * sizeof *counts);
}

EW_VECTORIZED static void merge_sketch(uint32_t *restrict dst, const uint32_t *restrict src) {
    for (int i = 0; i < EW_HLL_REGISTERS; i++) dst[i] = MAX(dst[i], src[i]);
}

static uint32_t *allocate_runs(ew_context *ctx, const pass_args *pass) {
    return EW_SCRATCH(ctx, uint32_t, (pass->partition_count + 1) * pass->tile_count);
}

static ew_histogram count_tiles(ew_context *ctx, pass_args pass) {
    pass.runs = allocate_runs(ctx, &pass);
    ew_parallel_for(ctx, pass.tile_count, count_tile, &pass);
    return (ew_histogram){.bin_count = pass.partition_count, .counts = pass.runs};
}

static void compute_histogram(ew_context *ctx, const ew_key_input *input, ew_histogram *histogram) {
    pass_args pass = create_pass(ctx, input, histogram->bin_count);
    const int64_t register_count = histogram->sketch ? pass.tile_count * EW_HLL_REGISTERS : 0;
    if (register_count) pass.sketches = EW_SCRATCH(ctx, uint32_t, register_count);
    histogram->counts = count_tiles(ctx, pass).counts;
    for (int64_t i = 0; i < register_count && ew_ok(ctx); i += EW_HLL_REGISTERS)
        merge_sketch(histogram->sketch, pass.sketches + i);
}

/* The exclusive prefix sum of the tiles' histograms, by partition and then by tile. */
static void compute_offsets(const pass_args *pass, ew_histogram histogram, uint32_t *offsets) {
    const int bins_per_partition = histogram.bin_count / pass->partition_count;
    uint32_t offset = 0;
    for (int partition = 0; partition <= pass->partition_count; partition++) {
        const int first_bin = partition * bins_per_partition;
        const int last_bin = MIN(first_bin + bins_per_partition - 1, histogram.bin_count);
        offsets[partition] = offset;
        for (int64_t tile = 0; tile < pass->tile_count; tile++) {
            get_tile_runs(pass, tile)[partition] = offset;
            for (int bin = first_bin; bin <= last_bin; bin++)
                offset += histogram.counts[tile * (histogram.bin_count + 1) + bin];
        }
    }
}

/* There are more cursors than the hardware prefetcher can track. */
EW_INLINE void prefetch_next_line(const void *address) {
    __builtin_prefetch((const char *)address + CACHE_LINE_BYTES);
}

EW_INLINE void scatter_batch(const ew_item_batch *batch, const uint16_t *ids, uint32_t first_row,
                             int width, uint32_t *restrict cursors, void *restrict items,
                             uint32_t *restrict rows) {
    for (int i = 0; i < batch->size; i++) {
        const uint32_t index = cursors[ids[i]]++;
        ew_write_bits(items, width, index, batch->items[i]);
        prefetch_next_line((char *)items + (size_t)index * (size_t)width);
        if (!rows) continue;
        rows[index] = first_row + (uint32_t)i;
        prefetch_next_line(&rows[index]);
    }
}

EW_VECTORIZED static void scatter_tile(void *args, int64_t tile, int worker) {
    const pass_args *pass = args;
    void *items = (void *)pass->partitions.input.keys.data;
    uint32_t cursors[MAX_PARTITIONS + 1];
    uint16_t local_ids[EW_BATCH_SIZE] = {0};
    memcpy(cursors, get_tile_runs(pass, tile),
           (size_t)(pass->partition_count + 1) * sizeof *cursors);
    ew_item_batch batch;
    for (int64_t row = get_tile_start(pass, tile), end = get_tile_start(pass, tile + 1); row < end;
         row += EW_BATCH_SIZE) {
        ew_read_batch(&pass->input, row, end, &batch);
        uint16_t *ids = pass->partition_ids ? pass->partition_ids + row : local_ids;
        /* With splitters, count_tile has stored the ids. */
        if (!pass->search) classify_batch(pass, &batch, row, ids);
        if (ew_get_item_width(&pass->input) == 8)
            scatter_batch(&batch, ids, (uint32_t)row, 8, cursors, items, pass->partitions.rows);
        else scatter_batch(&batch, ids, (uint32_t)row, 4, cursors, items, pass->partitions.rows);
    }
}

static bool scatter_items(ew_context *ctx, const ew_key_input *input,
                          const ew_partition_options *options, ew_partitioning *partitioning) {
    ew_partitions *partitions = &partitioning->partitions;
    pass_args pass = create_pass(ctx, input, options->partition_count);
    splitter_search search;
    if (options->with_results || options->splitters.partition_count)
        pass.partition_ids = EW_SCRATCH(ctx, uint16_t, pass.row_count);
    if (options->splitters.partition_count) {
        search = create_splitter_search(ctx, &options->splitters);
        pass.search = &search;
    }
    const ew_histogram histogram = pass.search ? count_tiles(ctx, pass) : options->histogram;
    if (options->with_results) partitions->results = EW_SCRATCH(ctx, uint32_t, pass.row_count);
    pass.partitions = *partitions;
    pass.runs = allocate_runs(ctx, &pass);
    if (!ew_ok(ctx)) return true;
    compute_offsets(&pass, histogram, (uint32_t *)partitions->offsets);
    ew_parallel_for(ctx, pass.tile_count, scatter_tile, &pass);
    const uint32_t present_count = partitions->offsets[pass.partition_count];
    if (partitions->results)
        ew_fill(ctx, partitions->results + present_count, 0,
                (size_t)(pass.row_count - present_count) * sizeof(uint32_t));
    partitioning->pass_count = 1;
    partitioning->gather_maps[0] = (ew_gather_map){.fanout = pass.partition_count,
                                                   .tile_count = pass.tile_count,
                                                   .destinations = pass.partition_ids,
                                                   .runs = pass.runs,
                                                   .results = partitions->results};
    return true;
}

typedef struct {
    ew_gather_map map;
    int64_t row_count;
    ew_result_output output;
} gather_args;

static void gather_tile(void *args, int64_t tile, int worker) {
    const gather_args *a = args;
    const ew_gather_map *map = &a->map;
    const int64_t begin = ew_get_slice_start(a->row_count, map->tile_count, tile),
                  end = ew_get_slice_start(a->row_count, map->tile_count, tile + 1);
    uint32_t cursors[MAX_PARTITIONS + 1], results[EW_BATCH_SIZE];
    memcpy(cursors, map->runs + tile * (map->fanout + 1),
           (size_t)(map->fanout + 1) * sizeof *cursors);
    for (int64_t row = begin; row < end; row += EW_BATCH_SIZE) {
        const int size = (int)MIN(end - row, EW_BATCH_SIZE);
        for (int i = 0; i < size; i++) {
            const uint32_t *result = &map->results[cursors[map->destinations[row + i]]++];
            results[i] = *result;
            prefetch_next_line(result);
        }
        ew_write_batch(&a->output, row, results, size);
    }
}

static void gather_results(ew_context *ctx, const ew_partitioning *partitioning,
                           ew_result_output output) {
    gather_args args = {.map = partitioning->gather_maps[0],
                        .row_count = partitioning->row_count,
                        .output = output};
    ew_parallel_for(ctx, args.map.tile_count, gather_tile, &args);
}

const ew_partitioner ew_cpu_partitioner = {.get_limits = get_limits,
                                           .compute_histogram = compute_histogram,
                                           .scatter = scatter_items,
                                           .gather = gather_results};
