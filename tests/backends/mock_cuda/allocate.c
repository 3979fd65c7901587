/* allocate 0|1: prints the CUDA calls of the default allocator, without or with memory pools, for
 * an allocation, its release, and an allocation that fails. */
#include "cuda/memory_pool.h"

#include <stdio.h>

static int has_pools;
static char memory[16];

static cudaError_t log_call(const char *name) {
    puts(name);
    return cudaSuccess;
}

static cudaError_t log_allocation(const char *name, void **data, size_t bytes) {
    *data = memory;
    return bytes <= sizeof memory ? log_call(name) : cudaErrorMemoryAllocation;
}

bool ew_cuda_check(ew_context *ctx, cudaError_t error) { return error == cudaSuccess; }

cudaError_t cudaDeviceGetAttribute(int *value, int attribute, int device) {
    *value = has_pools;
    return cudaSuccess;
}
cudaError_t cudaGetLastError(void) { return log_call(__func__); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return log_call(__func__); }
cudaError_t cudaMalloc(void **data, size_t bytes) { return log_allocation(__func__, data, bytes); }
cudaError_t cudaFree(void *data) { return log_call(__func__); }
cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties) {
    return log_call(__func__);
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, int attribute, void *value) {
    return cudaSuccess;
}
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes) { return cudaSuccess; }
cudaError_t cudaMallocFromPoolAsync(void **data, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
    return log_allocation(__func__, data, bytes);
}
cudaError_t cudaFreeAsync(void *data, cudaStream_t stream) { return log_call(__func__); }

int main(int argc, char **argv) {
    has_pools = argc > 1 && argv[1][0] == '1';
    ew_gpu gpu = {0};
    ew_context ctx = {.backend_state = &gpu};
    const ew_allocator allocator = ew_cuda_get_default_allocator(&ctx);
    void *data = allocator.allocate(allocator.user, sizeof memory, NULL);
    allocator.release(allocator.user, data, sizeof memory, NULL);
    return data != memory || allocator.allocate(allocator.user, sizeof memory + 1, NULL);
}
