#pragma once

#include "cuda/launch.h"

/* A pool retains at most 1 / EW_POOL_MEMORY_DIVISOR of the GPU's memory while it is free. */
enum { EW_POOL_MEMORY_DIVISOR = 4 };

/* A memory pool, or cudaMalloc on a device that has none, such as some vGPUs. */
ew_allocator ew_cuda_get_default_allocator(ew_context *ctx);
void ew_cuda_close_pool(ew_gpu_pool *pool);
