/* The CUDA definitions of the macros in parallel/kernel.h.
 *
 * A plain kernel is a grid-stride loop. Scans and segmented kernels give each warp one contiguous
 * interval, so that the prefix sum and the current row stay in registers and the loop needs no
 * barrier. */
#pragma once

#include "core/search.h"
#include "cuda/collectives.cuh"
#include "cuda/launch.h"

typedef struct {
    int64_t begin, end;
} ew_interval;

EW_INLINE ew_interval ew_get_warp_interval(int64_t count) {
    const int64_t warps = (int64_t)gridDim.x * EW_SCAN_WARPS;
    const int64_t size = EW_CEIL_DIV(count, warps * 32) * 32;
    const int64_t begin = ((int64_t)blockIdx.x * EW_SCAN_WARPS + ew_get_warp()) * size;
    const ew_interval interval = {begin, MIN(begin + size, count)};
    return interval;
}

/* The row that contains `position`, by a 32-ary search across the warp. */
EW_INLINE int64_t ew_warp_find_row(const ew_range *range, int64_t position) {
    int64_t row = 0;
    for (int64_t size = range->rows; size > 1;) {
        size = EW_CEIL_DIV(size, 32);
        const int64_t probe = MIN(row + ew_get_lane() * size, range->rows);
        row += (__popc(__ballot_sync(~0U, range->offsets[probe] <= position)) - 1) * size;
    }
    return row;
}

/* The rows of the lanes' ascending positions, none of which is before the row `*cursor`. Each lane
 * holds one of the next 32 row ends; only empty rows can move a position past those. */
EW_INLINE int64_t ew_advance_row_cursor(const ew_range *range, int64_t *cursor, int64_t position) {
    const int64_t row_end = range->offsets[MIN(*cursor + 1 + ew_get_lane(), range->rows)];
    ew_prefetch_on_gpu(range->offsets, *cursor + 64 + ew_get_lane(), range->rows, 8);
    const int64_t first = __shfl_sync(~0U, position, 0);
    const int relative_end = (int)MIN(row_end - first, 32), relative = (int)(position - first);
    int skipped_rows = 0;
    for (int half = 16; half > 0; half /= 2)
        skipped_rows +=
            __shfl_sync(~0U, relative_end, skipped_rows + half - 1) <= relative ? half : 0;
    int64_t row = *cursor + skipped_rows;
    if (skipped_rows == 31) row = ew_find_segment(range->offsets, range->rows, row, position);
    *cursor = __shfl_sync(~0U, row, 31);
    return row;
}

/* Runs the statements for each i of the warp's interval, with its `row`. All lanes run every
 * iteration, and those past the end are not `active`. */
#define EW_FOR_WARP_INTERVAL(is_segmented, ...) \
    const ew_range range = ew_resolve_range(launch.range); \
    const ew_interval interval = ew_get_warp_interval(range.count); \
    int64_t cursor = (is_segmented) && interval.begin < interval.end \
                         ? ew_warp_find_row(&range, interval.begin) \
                         : 0; \
    _Pragma("unroll 2") \
    for (int64_t base = interval.begin; base < interval.end; base += 32) { \
        const bool active = base + ew_get_lane() < interval.end; \
        const int64_t i = active ? base + ew_get_lane() : interval.end - 1; \
        const int64_t row = (is_segmented) ? ew_advance_row_cursor(&range, &cursor, i) : 0; \
        __VA_ARGS__ \
    }

EW_INLINE int64_t *ew_get_warp_sums(const ew_launch *launch) {
    return launch->sums + EW_SCAN_CHUNKS + blockIdx.x * EW_SCAN_WARPS;
}

EW_INLINE void ew_store_sums(const ew_launch *launch, int64_t lane_sum) {
    const int64_t warp_sum = (int64_t)ew_warp_sum(lane_sum), sum = ew_block_sum(lane_sum);
    if (ew_get_lane() == 0) ew_get_warp_sums(launch)[ew_get_warp()] = warp_sum;
    if (threadIdx.x == 0) launch->sums[blockIdx.x] = sum;
}

EW_INLINE int64_t ew_load_warp_prefix(const ew_launch *launch) {
    int64_t blocks = 0;
    for (unsigned block = threadIdx.x; block < blockIdx.x; block += EW_BLOCK_SIZE)
        blocks += launch->sums[block];
    const int64_t warps =
        ew_get_lane() < ew_get_warp() ? ew_get_warp_sums(launch)[ew_get_lane()] : 0;
    return ew_block_sum(blocks) + (int64_t)ew_warp_sum(warps);
}

/* Look-back, for a scan in one launch. A block publishes its sum with the low bit set, and spins on
 * the sums of the earlier blocks, which were scheduled before it and never wait for later ones. */
EW_INLINE int64_t ew_look_back_warp_prefix(const ew_launch *launch, int64_t lane_sum) {
    __shared__ uint64_t warp_sums[EW_SCAN_WARPS];
    volatile uint64_t *published = (volatile uint64_t *)launch->sums;
    const uint64_t warp_sum = ew_warp_sum((uint64_t)lane_sum);
    if (ew_get_lane() == 0) warp_sums[ew_get_warp()] = warp_sum;
    __syncthreads();
    uint64_t warps = 0, blocks = 0;
    for (int warp = 0; warp < ew_get_warp(); warp++) warps += warp_sums[warp];
    if (threadIdx.x == EW_BLOCK_SIZE - 1) published[blockIdx.x] = (warps + warp_sum) << 1 | 1;
    __syncwarp();
    for (unsigned block = threadIdx.x; block < blockIdx.x; block += EW_BLOCK_SIZE) {
        uint64_t sum = published[block];
        while (!sum) sum = published[block];
        blocks += sum >> 1;
    }
    return (int64_t)warps + ew_block_sum((int64_t)blocks);
}

#define EW_KERNEL_SIGNATURE(name, args) \
    static __global__ void __launch_bounds__(EW_BLOCK_SIZE) \
        name##_kernel(const __grid_constant__ args a, const __grid_constant__ ew_launch launch)

#define EW_EXPORT_KERNEL(name) \
    extern "C" const void *const ew_kernel_##name = (const void *)name##_kernel;

#define EW_DEFINE_MAP(name, args, is_segmented, process_item) \
    EW_KERNEL_SIGNATURE(name, args) { \
        ew_grid_dependency_sync(); \
        if (launch.cancellation.flag && __any_sync(~0U, *launch.cancellation.flag)) return; \
        if (is_segmented) { \
            EW_FOR_WARP_INTERVAL(is_segmented, if (active) process_item(&a, row, i);) \
        } else { \
            const int64_t count = ew_resolve_range(launch.range).count; \
            for (int64_t i = (int64_t)blockIdx.x * EW_BLOCK_SIZE + threadIdx.x; i < count; \
                 i += (int64_t)gridDim.x * EW_BLOCK_SIZE) \
                process_item(&a, 0, i); \
        } \
    } \
    EW_EXPORT_KERNEL(name)

#define EW_DEFINE_SCAN(name, args, is_segmented, plan, count_item, emit_item) \
    EW_KERNEL_SIGNATURE(name, args) { \
        ew_grid_dependency_sync(); \
        int64_t sum = 0; \
        if (launch.phase & EW_COUNTING) { \
            EW_FOR_WARP_INTERVAL( \
                is_segmented, if (active) { \
                    plan(&a, i); \
                    sum += count_item(&a, row, i); \
                }) \
        } \
        if (launch.phase == EW_COUNTING) { \
            ew_store_sums(&launch, sum); \
            return; \
        } \
        int64_t prefix = launch.phase == EW_EMITTING ? ew_load_warp_prefix(&launch) \
                                                     : ew_look_back_warp_prefix(&launch, sum); \
        EW_FOR_WARP_INTERVAL(is_segmented, { \
            const int64_t count = active ? count_item(&a, row, i) : 0; \
            const int64_t inclusive = ew_warp_inclusive_sum(count); \
            if (active) emit_item(&a, row, i, prefix + inclusive - count, count); \
            prefix += __shfl_sync(~0U, inclusive, 31); \
        }) \
        if (blockIdx.x == gridDim.x - 1 && threadIdx.x == EW_BLOCK_SIZE - 1) \
            ew_write_total(&launch, prefix); \
    } \
    EW_EXPORT_KERNEL(name)

#define EW_DEFINE_WORKER(name, args, gpu_threads, min_blocks) \
    static __global__ void __launch_bounds__(gpu_threads, min_blocks) name##_kernel( \
        const __grid_constant__ args a, const __grid_constant__ ew_cancellation cancellation) { \
        ew_grid_dependency_sync(); \
        const ew_worker worker = { \
            blockIdx.x,  gridDim.x, (int)threadIdx.x, gpu_threads, ew_get_shared_memory(), \
            cancellation}; \
        name(&a, worker); \
    } \
    EW_EXPORT_KERNEL(name)
