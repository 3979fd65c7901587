/* A kernel that stops early leaves its outputs incomplete, so nothing may be enqueued behind it.
 * The host therefore waits, which only a long kernel amortizes. Short kernels run to their end.
 *
 * The flag is in device memory, where polling it costs an L2 hit. A copy on a second stream sets
 * it, because that needs none of the multiprocessors that the kernel occupies. */
#include "cuda/cancellation.h"

#include <sched.h>

static void clear_flag(ew_context *ctx) {
    ew_cuda_check_enqueue(
        ctx, cudaMemsetAsync(ew_get_gpu(ctx)->cancellation_flag, 0, sizeof(uint32_t), ctx->stream));
    ew_cuda_check(ctx, cudaStreamSynchronize(ctx->stream));
}

static void set_flag(ew_context *ctx) {
    const ew_gpu *gpu = ew_get_gpu(ctx);
    *(uint32_t *)gpu->staging_buffer = 1;
    ew_cuda_check(ctx,
                  cudaMemcpyAsync(gpu->cancellation_flag, gpu->staging_buffer, sizeof(uint32_t),
                                  cudaMemcpyHostToDevice, gpu->cancellation_stream));
    ew_cuda_check(ctx, cudaStreamSynchronize(gpu->cancellation_stream));
}

ew_cancellation ew_cuda_begin_cancellable_launch(ew_context *ctx, bool may_be_long) {
    if (!may_be_long || !ctx->should_cancel || ctx->mode != EW_BLOCKING)
        return (ew_cancellation){.flag = NULL};
    ew_gpu *gpu = ctx->backend_state;
    if (!gpu->cancellation_stream)
        ew_cuda_check(ctx,
                      cudaStreamCreateWithFlags(&gpu->cancellation_stream, cudaStreamNonBlocking));
    if (!gpu->cancellation_flag &&
        ew_cuda_check(ctx, cudaMalloc((void **)&gpu->cancellation_flag, sizeof(uint32_t))))
        clear_flag(ctx);
    return (ew_cancellation){.flag = ew_ok(ctx) ? gpu->cancellation_flag : NULL};
}

void ew_cuda_end_cancellable_launch(ew_context *ctx, ew_cancellation cancellation) {
    if (!cancellation.flag) return;
    while (!ew_poll_cancellation(ctx)) {
        const cudaError_t state = cudaStreamQuery(ctx->stream);
        if (state != cudaErrorNotReady) {
            ew_cuda_check(ctx, state);
            return;
        }
        cudaGetLastError(); /* which CUB would otherwise report from its next call */
        sched_yield();
    }
    set_flag(ctx);
    clear_flag(ctx); /* in stream order, so after the kernel */
}

void ew_cuda_destroy_cancellation(const ew_gpu *gpu) {
    if (gpu->cancellation_flag) cudaFree(gpu->cancellation_flag);
    if (gpu->cancellation_stream) cudaStreamDestroy(gpu->cancellation_stream);
}
