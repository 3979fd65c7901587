/* Each context has a private stream-ordered pool, so that the process's default pool keeps its
 * settings. Graphs and indexes can outlive their context, and destroying a pool with live
 * allocations crashes driver 580 in a later synchronization. A closed pool is therefore trimmed and
 * reused. */
#include "cuda/memory_pool.h"

#include <pthread.h>
#include <stdlib.h>

struct ew_gpu_pool {
    cudaMemPool_t handle;
    int device;
    ew_gpu_pool *next;
};

static ew_gpu_pool *closed_pools;
static pthread_mutex_t closed_pools_lock = PTHREAD_MUTEX_INITIALIZER;

static ew_gpu_pool *pop_closed_pool(int device) {
    pthread_mutex_lock(&closed_pools_lock);
    ew_gpu_pool **link = &closed_pools;
    while (*link && (*link)->device != device) link = &(*link)->next;
    ew_gpu_pool *pool = *link;
    if (pool) *link = pool->next;
    pthread_mutex_unlock(&closed_pools_lock);
    return pool;
}

static ew_gpu_pool *create_pool(ew_context *ctx) {
    const int device = ctx->config.device_id;
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = device}};
    ew_gpu_pool *pool = calloc(1, sizeof *pool);
    if (!pool) return NULL;
    pool->device = device;
    if (ew_cuda_check(ctx, cudaMemPoolCreate(&pool->handle, &properties))) return pool;
    free(pool);
    return NULL;
}

static ew_gpu_pool *open_pool(ew_context *ctx) {
    uint64_t release_threshold = ctx->device_bytes / EW_POOL_MEMORY_DIVISOR;
    ew_gpu_pool *pool = pop_closed_pool(ctx->config.device_id);
    if (!pool) pool = create_pool(ctx);
    if (pool)
        cudaMemPoolSetAttribute(pool->handle, cudaMemPoolAttrReleaseThreshold, &release_threshold);
    return pool;
}

/* The pool is opened lazily, so that a context that only frees memory retains none. */
static void *allocate(void *context, size_t bytes, void *stream) {
    ew_context *ctx = context;
    ew_gpu *gpu = ctx->backend_state;
    if (!gpu->pool) gpu->pool = open_pool(ctx);
    void *data = NULL;
    if (gpu->pool &&
        cudaMallocFromPoolAsync(&data, bytes, gpu->pool->handle, stream) == cudaSuccess)
        return data;
    cudaGetLastError();
    return NULL;
}

/* The context may have been destroyed. */
static void release(void *context, void *data, size_t bytes, void *stream) {
    cudaFreeAsync(data, stream);
}

static void *allocate_without_pool(void *user, size_t bytes, void *stream) {
    void *data = NULL;
    if (cudaMalloc(&data, bytes) == cudaSuccess) return data;
    cudaGetLastError();
    return NULL;
}

/* Work on `stream` may still use the memory, and cudaFree is not guaranteed to wait for it. */
static void release_without_pool(void *user, void *data, size_t bytes, void *stream) {
    cudaStreamSynchronize(stream);
    cudaFree(data);
}

ew_allocator ew_cuda_get_default_allocator(ew_context *ctx) {
    int has_pools = 0;
    ew_cuda_check(ctx, cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported,
                                              ctx->config.device_id));
    return has_pools ? (ew_allocator){allocate, release, ctx}
                     : (ew_allocator){allocate_without_pool, release_without_pool};
}

void ew_cuda_close_pool(ew_gpu_pool *pool) {
    if (!pool) return;
    uint64_t release_threshold = 0;
    cudaMemPoolSetAttribute(pool->handle, cudaMemPoolAttrReleaseThreshold, &release_threshold);
    cudaStreamSynchronize(NULL); /* only memory whose release the host has observed is trimmed */
    cudaMemPoolTrimTo(pool->handle, 0);
    pthread_mutex_lock(&closed_pools_lock);
    pool->next = closed_pools;
    closed_pools = pool;
    pthread_mutex_unlock(&closed_pools_lock);
}
