#include "cuda/cancellation.h"
#include "cuda/device.h"
#include "cuda/memory_pool.h"
#include "cuda/sort.h"
#include "cuda/transfer.h"

#include <stdlib.h>

enum {
    STAGING_BYTES = EW_SCAN_CHUNKS * sizeof(int64_t),
    BLOCKS_PER_PROCESSOR = 64,
    RESIDENT_BLOCKS_PER_PROCESSOR = 8,
    MAX_ITEMS_PER_THREAD = 4, /* a larger range gets more blocks */
    MAX_BLOCKS = 1 << 24      /* those of a cancelled launch must still start */
};

/* A launch below these takes at most about 0.1 s, and runs to its end if its call is cancelled. */
static const double min_long_map_cost = 0x1p32, min_long_processor_cost = 0x1p24;
static const size_t copied_bytes_per_poll = 256 << 20;

int ew_cuda_device_count(void) {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

static bool check_device(ew_context *ctx) {
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaErrorInitializationError)
        return ew_fail(ctx, EW_DEVICE_ERROR,
                       "CUDA could not start; a forked process cannot use it, so start workers "
                       "with 'spawn'");
    if (error != cudaSuccess)
        return ew_fail(ctx, EW_DEVICE_ERROR, "no CUDA device is usable: %s",
                       cudaGetErrorString(error));
    if (ctx->config.device_id < 0 || ctx->config.device_id >= count)
        return ew_fail(ctx, EW_INVALID, "there is no CUDA device %d; this machine has %d",
                       ctx->config.device_id, count);
    return true;
}

static void close_gpu(ew_context *ctx) {
    ew_gpu *gpu = ctx->backend_state;
    const int previous =
        ctx->fork_count == ew_get_fork_count() ? ew_cuda_select_device(ctx->config.device_id) : -1;
    if (previous >= 0) {
        ew_cuda_close_pool(gpu->pool);
        ew_cuda_destroy_cancellation(gpu);
        cudaFreeHost(gpu->staging_buffer);
        ew_cuda_select_device(previous);
    }
    free(gpu);
}

static void open_gpu(ew_context *ctx) {
    if (!check_device(ctx)) return;
    ew_gpu *gpu = ctx->backend_state = calloc(1, sizeof *gpu);
    if (!gpu) {
        ew_fail(ctx, EW_NO_MEMORY, "not enough host memory for a context");
        return;
    }
    const int device = ctx->config.device_id, previous = ew_cuda_select_device(device);
    size_t free_bytes = 0;
    if (ew_cuda_check(ctx, cudaMemGetInfo(&free_bytes, &ctx->device_bytes)) &&
        ew_cuda_check(ctx, cudaDeviceGetAttribute(&ctx->processor_count,
                                                  cudaDevAttrMultiProcessorCount, device)) &&
        ew_cuda_check(ctx,
                      cudaDeviceGetAttribute(&ctx->local_bytes,
                                             cudaDevAttrMaxSharedMemoryPerBlockOptin, device)) &&
        ew_cuda_check(ctx, cudaMallocHost(&gpu->staging_buffer, STAGING_BYTES)) &&
        !ctx->config.allocator.allocate)
        ctx->config.allocator = ew_cuda_get_default_allocator(ctx);
    ctx->scratch.limit = ctx->device_bytes / EW_POOL_MEMORY_DIVISOR / 2;
    gpu->overlaps_launches = ew_cuda_supports_dependent_launch();
    ctx->local_bytes -= EW_STATIC_SHARED_BYTES;
    if (!ew_ok(ctx)) close_gpu(ctx);
    if (previous >= 0) ew_cuda_select_device(previous);
}

/* A kernel that read pageable host memory would leave the whole CUDA context unusable. */
static bool can_read(const ew_context *ctx, const void *data) {
    struct cudaPointerAttributes attributes;
    if (cudaPointerGetAttributes(&attributes, data) != cudaSuccess) {
        cudaGetLastError();
        return false;
    }
    if (attributes.type == cudaMemoryTypeDevice) return attributes.device == ctx->config.device_id;
    return attributes.type != cudaMemoryTypeUnregistered;
}

/* A copy of pageable host memory blocks, so a large one polls for cancellation. */
static void copy(ew_context *ctx, void *dst, const void *src, size_t bytes) {
    for (size_t offset = 0; offset < bytes && !(offset && ew_poll_cancellation(ctx));
         offset += copied_bytes_per_poll)
        ew_cuda_check_enqueue(ctx, cudaMemcpyAsync((char *)dst + offset, (const char *)src + offset,
                                                   MIN(bytes - offset, copied_bytes_per_poll),
                                                   cudaMemcpyDefault, ctx->stream));
}

static void copy_to_host(ew_context *ctx, void *dst, const void *src, size_t bytes) {
    void *buffer = bytes <= STAGING_BYTES ? ew_get_gpu(ctx)->staging_buffer : dst;
    if (bytes && buffer != dst) ew_cuda_copy_to_pinned(ctx, buffer, src, bytes);
    else if (bytes) copy(ctx, buffer, src, bytes);
    ew_cuda_check(ctx, cudaStreamSynchronize(ctx->stream));
    if (bytes && buffer != dst) memcpy(dst, buffer, bytes);
    ctx->has_pending_work = false;
    /* Without bytes, the call may already have returned a handle to its caller. */
    if (bytes) ew_poll_cancellation(ctx);
}

static void record_event(ew_context *ctx, void **event) {
    cudaEvent_t handle = *event;
    if (!handle && !ew_cuda_check(ctx, cudaEventCreateWithFlags(&handle, cudaEventDisableTiming)))
        return;
    *event = handle;
    ew_cuda_check(ctx, cudaEventRecord(handle, ctx->stream));
}

static void wait_for_event(ew_context *ctx, void *event) {
    ew_cuda_check_enqueue(ctx, cudaStreamWaitEvent(ctx->stream, event, 0));
}

static void destroy_event(void *event) { cudaEventDestroy(event); }

static int count_chunks(const ew_context *ctx, const ew_range *range) {
    return (int)MIN(range->count / EW_BLOCK_SIZE + 1, EW_SCAN_CHUNKS);
}

static void launch_kernel(ew_context *ctx, const ew_kernel *kernel, const void *args,
                          const ew_launch *launch) {
    const int64_t max_blocks =
        MAX((int64_t)ctx->processor_count * BLOCKS_PER_PROCESSOR,
            MIN(launch->range.count / (EW_BLOCK_SIZE * MAX_ITEMS_PER_THREAD), MAX_BLOCKS));
    int64_t blocks = launch->phase
                         ? count_chunks(ctx, &launch->range)
                         : MIN(EW_CEIL_DIV(launch->range.count, EW_BLOCK_SIZE), max_blocks);
    /* An upper bound is usually far too high, and empty blocks take time. */
    if (launch->range.device_end && !launch->phase)
        blocks = MIN(blocks, (int64_t)ctx->processor_count * RESIDENT_BLOCKS_PER_PROCESSOR);
    if (launch->phase == EW_COUNTING_AND_EMITTING) blocks = MIN(blocks, EW_FUSED_SCAN_CHUNKS);
    ew_launch parameters = *launch;
    const double cost = (double)launch->range.count * launch->range.cost;
    parameters.cancellation =
        ew_cuda_begin_cancellable_launch(ctx, launch->is_cancellable && cost >= min_long_map_cost);
    ew_cuda_enqueue(ctx, *kernel->cuda_function, blocks, (dim3){EW_BLOCK_SIZE, 1, 1}, 0,
                    (void *[]){(void *)args, &parameters});
    ew_cuda_end_cancellable_launch(ctx, parameters.cancellation);
}

static void launch_workers(ew_context *ctx, const ew_worker_kernel *kernel, const void *args,
                           ew_grid grid) {
    const int64_t workers_per_processor = EW_CEIL_DIV(grid.worker_count, ctx->processor_count);
    ew_cancellation cancellation = ew_cuda_begin_cancellable_launch(
        ctx, grid.worker_cost * (double)workers_per_processor >= min_long_processor_cost);
    ew_cuda_enqueue(ctx, *kernel->cuda_function, grid.worker_count,
                    (dim3){(unsigned)kernel->cuda_thread_count, 1, 1}, grid.local_bytes,
                    (void *[]){(void *)args, &cancellation});
    ew_cuda_end_cancellable_launch(ctx, cancellation);
}

/* Pinned memory belongs to a context. `user` is the number of its device, so that a thread without
 * a current context does not create one on GPU 0. */
static void *allocate_pinned(void *user, size_t bytes, void *stream) {
    const int previous = ew_cuda_select_device((int)(intptr_t)user);
    void *data = NULL;
    if (previous < 0 ||
        cudaHostAlloc(&data, bytes, cudaHostAllocPortable | cudaHostAllocMapped) != cudaSuccess) {
        cudaGetLastError();
        data = NULL;
    }
    if (previous >= 0) ew_cuda_select_device(previous);
    return data;
}

static void release_pinned(void *user, void *data, size_t bytes, void *stream) {
    const int previous = ew_cuda_select_device((int)(intptr_t)user);
    if (previous < 0) return;
    cudaFreeHost(data);
    ew_cuda_select_device(previous);
}

ew_allocator ew_get_pinned_allocator(ew_context *ctx) {
    const int current = check_device(ctx) ? ew_cuda_get_device() : EW_NO_CUDA_CONTEXT;
    const intptr_t device = current < 0 || current == EW_NO_CUDA_CONTEXT ? 0 : current;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (ew_allocator){allocate_pinned, release_pinned, (void *)device};
}

const ew_backend ew_cuda_backend = {.warp_size = 32,
                                    .fuses_scans = true,
                                    .is_async = true,
                                    .open = open_gpu,
                                    .close = close_gpu,
                                    .select_device = ew_cuda_select_device,
                                    .can_read = can_read,
                                    .fill = ew_cuda_fill,
                                    .copy = copy,
                                    .copy_to_host = copy_to_host,
                                    .record_event = record_event,
                                    .wait_for_event = wait_for_event,
                                    .destroy_event = destroy_event,
                                    .count_chunks = count_chunks,
                                    .launch = launch_kernel,
                                    .launch_workers = launch_workers,
                                    .sort = ew_cuda_sort};
