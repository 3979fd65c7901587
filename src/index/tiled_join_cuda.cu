/* A partitioned semi-join without a histogram, global atomics or a synchronization.
 *
 * Each tile of either column drops its repeated hashes and sorts the rest by partition, so a
 * partition is one run in every tile. A block builds a partition's table in shared memory and
 * probes it. The runs shorten as the partitions multiply, which limits this to short columns. */
#include "core/scratch.h"
#include "cuda/kernel_macros.cuh"
#include "index/hash_table.h"
#include "index/tiled_join.h"
#include "parallel/items.cuh"

enum {
    THREADS = 512,
    DEPTH = 8,
    TILE_SIZE = THREADS * DEPTH,
    MAX_PARTITIONS = THREADS - 1, /* each thread computes one offset */
    BLOCKS_PER_PROCESSOR = 3,
    KEYS_PER_PARTITION = 3072, /* a higher load lengthens the longest probe sequence of a warp */
    SLOT_COUNT = 7933,         /* the table fits in 64 KB; see ew_probing */
    STEP_MASK = 0xFFF,
    LANES_PER_RUN = 4,
    MISSING_POSITION = UINT16_MAX
};

typedef struct {
    ew_key_input keys, probes;
    int key_tile_count, tile_count; /* the tiles of the keys precede those of the probes */
    int partition_count;
    uint64_t *hashes;
    uint16_t *run_offsets; /* partition_count + 1 for each tile */
    uint16_t *positions;   /* of each probe's hash in its tile */
    uint8_t *matches;      /* of each hash in the probes' tiles */
    uint32_t *build_status;
    ew_result_output output;
} join_args;

typedef struct {
    uint64_t hashes[TILE_SIZE];
    uint32_t indexes[TILE_SIZE]; /* first an item for each hash slot, then each item's position */
    uint32_t run_sizes[THREADS]; /* later the offsets */
} tile_memory;

EW_INLINE ew_thread_rows get_thread_rows(int64_t tile, int64_t row_count) {
    const int64_t first = tile * TILE_SIZE + threadIdx.x;
    const int64_t count = EW_CEIL_DIV(MAX(row_count - first, 0), THREADS);
    const ew_thread_rows rows = {first, THREADS, DEPTH, (int)MIN(count, DEPTH)};
    return rows;
}

static __global__ void __launch_bounds__(THREADS, BLOCKS_PER_PROCESSOR)
    sort_tile(const __grid_constant__ join_args a) {
    tile_memory *shared = (tile_memory *)ew_get_shared_memory();
    shared->run_sizes[threadIdx.x] = 0;
    ew_grid_dependency_sync();
    const int tile = blockIdx.x;
    const bool has_probes = tile >= a.key_tile_count;
    const ew_key_input *input = has_probes ? &a.probes : &a.keys;
    const ew_thread_rows rows =
        get_thread_rows(has_probes ? tile - a.key_tile_count : tile, input->keys.len);
    uint64_t hashes[DEPTH];
    const uint32_t present_mask = ew_load_items(input, ew_get_item_width(input), rows, hashes);
    EW_FOR_UNROLLED (k, DEPTH) {
        const uint32_t item = k * THREADS + threadIdx.x;
        shared->hashes[item] = hashes[k] = ew_widen_hash(hashes[k], ew_get_item_width(input));
        if (present_mask >> k & 1) atomicExch(&shared->indexes[hashes[k] % TILE_SIZE], item);
    }
    __syncthreads();

    /* The item that stands for this one, and above it the rank in its run. */
    uint32_t states[DEPTH];
    EW_FOR_UNROLLED (k, DEPTH) {
        const uint32_t item = k * THREADS + threadIdx.x;
        states[k] = MISSING_POSITION;
        if (!(present_mask >> k & 1)) continue;
        states[k] = shared->indexes[hashes[k] % TILE_SIZE];
        if (states[k] != item && shared->hashes[states[k]] == hashes[k]) continue;
        const uint32_t partition = ew_get_hash_partition(hashes[k], a.partition_count);
        states[k] = item | atomicAdd(&shared->run_sizes[partition], 1U) << 16;
    }
    __syncthreads();
    const uint32_t offset = ew_block_exclusive_sum(shared->run_sizes[threadIdx.x]);
    shared->run_sizes[threadIdx.x] = offset;
    if (threadIdx.x <= a.partition_count)
        a.run_offsets[tile * (a.partition_count + 1) + threadIdx.x] = (uint16_t)offset;
    __syncthreads();

    EW_FOR_UNROLLED (k, DEPTH) {
        const uint32_t item = k * THREADS + threadIdx.x;
        if ((uint16_t)states[k] != item) continue;
        const uint32_t partition = ew_get_hash_partition(hashes[k], a.partition_count);
        const uint32_t position = shared->run_sizes[partition] + (states[k] >> 16);
        shared->hashes[position] = hashes[k];
        shared->indexes[item] = position;
    }
    __syncthreads();
    EW_FOR_UNROLLED (k, DEPTH) {
        const uint32_t item = k * THREADS + threadIdx.x, representative = (uint16_t)states[k];
        if (item < shared->run_sizes[a.partition_count])
            a.hashes[(int64_t)tile * TILE_SIZE + item] = shared->hashes[item];
        if (has_probes && k < rows.count)
            a.positions[rows.first + k * THREADS] = representative == MISSING_POSITION
                                                        ? representative
                                                        : shared->indexes[representative];
    }
}

/* Inserts or finds this block's run of each tile in [first_tile, tile_end). */
EW_INLINE void process_runs(const join_args *a, uint64_t *table, int first_tile, int tile_end,
                            bool inserting) {
    const ew_probing probing = {SLOT_COUNT, STEP_MASK};
    for (int tile = first_tile + threadIdx.x / LANES_PER_RUN; tile < tile_end;
         tile += THREADS / LANES_PER_RUN) {
        const uint16_t *offsets = &a->run_offsets[tile * (a->partition_count + 1) + blockIdx.x];
        const uint64_t *hashes = a->hashes + (int64_t)tile * TILE_SIZE;
        const int end = offsets[1];
        for (int first = offsets[0] + threadIdx.x % LANES_PER_RUN; first < end;
             first += LANES_PER_RUN * DEPTH) {
            uint64_t run[DEPTH];
            EW_FOR_UNROLLED (k, DEPTH)
                run[k] = first + k * LANES_PER_RUN < end ? hashes[first + k * LANES_PER_RUN] : 0;
            EW_FOR_UNROLLED (k, DEPTH) {
                const int position = first + k * LANES_PER_RUN;
                if (position >= end) break;
                uint32_t slot = ew_get_initial_slot(probing, run[k]);
                const uint64_t stored = ew_find_slot(table, probing, run[k], inserting, &slot);
                if (!inserting)
                    a->matches[(int64_t)(tile - first_tile) * TILE_SIZE + position] =
                        stored && stored == run[k];
                else if (!run[k] || (stored && stored != run[k]))
                    ew_atomic_max32(a->build_status, EW_BUILD_FAILED);
            }
        }
    }
}

static __global__ void __launch_bounds__(THREADS, BLOCKS_PER_PROCESSOR)
    join_partition(const __grid_constant__ join_args a) {
    uint64_t *table = (uint64_t *)ew_get_shared_memory();
    for (int slot = threadIdx.x; slot < SLOT_COUNT; slot += THREADS) table[slot] = 0;
    ew_grid_dependency_sync();
    __syncthreads();
    process_runs(&a, table, 0, a.key_tile_count, true);
    __syncthreads();
    process_runs(&a, table, a.key_tile_count, a.tile_count, false);
}

static __global__ void __launch_bounds__(THREADS)
    gather_matches(const __grid_constant__ join_args a) {
    ew_grid_dependency_sync();
    const ew_thread_rows rows = get_thread_rows(blockIdx.x, a.probes.keys.len);
    const uint8_t *matches = a.matches + (int64_t)blockIdx.x * TILE_SIZE;
    uint64_t positions[DEPTH];
    uint32_t results[DEPTH];
    ew_load_thread_bits(a.positions, sizeof *a.positions, rows, positions);
    EW_FOR_UNROLLED (k, DEPTH)
        results[k] = k < rows.count && positions[k] != MISSING_POSITION ? matches[positions[k]] : 0;
    ew_store_results(&a.output, rows, results);
}

void ew_cuda_join_tiles(ew_context *ctx, const ew_build_request *request, uint32_t *build_status) {
    const ew_key_view keys = request->keys, probes = request->query->probes;
    const int64_t probe_tile_count = EW_CEIL_DIV(probes.len, TILE_SIZE);
    const int64_t partition_count =
        MAX(EW_CEIL_DIV(keys.len, KEYS_PER_PARTITION), BLOCKS_PER_PROCESSOR * ctx->processor_count);
    join_args args = {.keys = ew_make_hashed_input(keys, request->salt),
                      .probes = ew_make_hashed_input(probes, request->salt),
                      .key_tile_count = (int)EW_CEIL_DIV(keys.len, TILE_SIZE),
                      .partition_count = (int)MIN(partition_count, MAX_PARTITIONS),
                      .build_status = build_status,
                      .output = request->query->output};
    const int64_t tile_count = args.tile_count = args.key_tile_count + (int)probe_tile_count;
    args.hashes = EW_SCRATCH(ctx, uint64_t, tile_count *TILE_SIZE);
    args.run_offsets = EW_SCRATCH(ctx, uint16_t, tile_count *(args.partition_count + 1));
    args.positions = EW_SCRATCH(ctx, uint16_t, probes.len);
    args.matches = EW_SCRATCH(ctx, uint8_t, probe_tile_count *TILE_SIZE);
    ew_cuda_launch(ctx, (const void *)sort_tile, tile_count, THREADS, sizeof(tile_memory), &args);
    ew_cuda_launch(ctx, (const void *)join_partition, args.partition_count, THREADS,
                   SLOT_COUNT * sizeof(uint64_t), &args);
    ew_cuda_launch(ctx, (const void *)gather_matches, probe_tile_count, THREADS, 0, &args);
}
