/* The state of a CUDA context, error handling and kernel launches. */
#pragma once

#include "core/context.h"

#include <cuda_runtime_api.h>

EW_BEGIN_C

enum {
    EW_BLOCK_SIZE = 32 * EW_SCAN_WARPS,
    EW_STATIC_SHARED_BYTES = 512 /* the limit for a kernel that also has dynamic shared memory */
};

typedef struct ew_gpu_pool ew_gpu_pool;

typedef struct {
    ew_gpu_pool *pool;    /* NULL until the first allocation from it */
    void *staging_buffer; /* pinned, for small copies to the host */
    bool overlaps_launches;

    /* Created by the first cancellable launch. The stream sets the flag while that runs. */
    uint32_t *cancellation_flag;
    cudaStream_t cancellation_stream;
} ew_gpu;

static inline const ew_gpu *ew_get_gpu(const ew_context *ctx) {
    return (const ew_gpu *)ctx->backend_state;
}

/* Both fail the call with CUDA's message. The second also records that work is pending. */
bool ew_cuda_check(ew_context *ctx, cudaError_t error);
bool ew_cuda_check_enqueue(ew_context *ctx, cudaError_t error);

/* Launches `kernel`, which must begin with ew_grid_dependency_sync, unless the call has failed or
 * `blocks` is 0. */
void ew_cuda_enqueue(ew_context *ctx, const void *kernel, int64_t blocks, dim3 threads,
                     size_t shared_bytes, void **parameters);

/* The same for a kernel of one parameter. */
void ew_cuda_launch(ew_context *ctx, const void *kernel, int64_t blocks, dim3 threads,
                    size_t shared_bytes, const void *args);

#ifdef __CUDACC__
/* With programmatic dependent launch (Hopper and later), a kernel starts while its predecessor
 * still runs, which hides the launch latency. This waits until the predecessor has finished. */
EW_INLINE void ew_grid_dependency_sync(void) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}
#endif

EW_END_C
