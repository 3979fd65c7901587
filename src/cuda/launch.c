#include "cuda/launch.h"

enum { DEFAULT_SHARED_BYTES = 48 << 10 };

bool ew_cuda_check(ew_context *ctx, cudaError_t error) {
    if (error == cudaSuccess) return true;
    /* Clears the error, which CUB would otherwise report from its next call. */
    cudaGetLastError();
    return ew_fail(ctx, error == cudaErrorMemoryAllocation ? EW_NO_MEMORY : EW_DEVICE_ERROR,
                   "CUDA: %s", cudaGetErrorString(error));
}

bool ew_cuda_check_enqueue(ew_context *ctx, cudaError_t error) {
    ctx->has_pending_work = true;
    return ew_cuda_check(ctx, error);
}

/* A capturable call does not use dependent launch, which CUDA graphs support only from 12.3. */
void ew_cuda_enqueue(ew_context *ctx, const void *kernel, int64_t blocks, dim3 threads,
                     size_t shared_bytes, void **parameters) {
    if (!ew_can_execute(ctx) || blocks == 0) return;
    /* The limit is always the maximum, because other threads may be launching this kernel too. */
    if (shared_bytes > DEFAULT_SHARED_BYTES - EW_STATIC_SHARED_BYTES)
        ew_cuda_check(ctx, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                ctx->local_bytes));
    cudaLaunchAttribute overlap = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                   .val.programmaticStreamSerializationAllowed = 1};
    const cudaLaunchConfig_t config = {.gridDim = {(unsigned)blocks, 1, 1},
                                       .blockDim = threads,
                                       .dynamicSmemBytes = shared_bytes,
                                       .stream = ctx->stream,
                                       .attrs = &overlap,
                                       .numAttrs = ew_get_gpu(ctx)->overlaps_launches &&
                                                   ctx->mode == EW_BLOCKING};
    ew_cuda_check_enqueue(ctx, cudaLaunchKernelExC(&config, kernel, parameters));
}

void ew_cuda_launch(ew_context *ctx, const void *kernel, int64_t blocks, dim3 threads,
                    size_t shared_bytes, const void *args) {
    ew_cuda_enqueue(ctx, kernel, blocks, threads, shared_bytes, (void *[]){(void *)args});
}
