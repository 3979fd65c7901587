/* The lifetime of a context, and of each call on it. */
#include "core/call.h"

#include <stdlib.h>
#include <unistd.h>

#ifdef EW_WITH_CUDA
static bool check_built_with_cuda(ew_context *ctx) { return true; }
#else
static bool check_built_with_cuda(ew_context *ctx) {
    return ew_fail(ctx, EW_DEVICE_ERROR,
                   "edgewise was built without CUDA; install it again with nvcc on the PATH");
}

int ew_cuda_device_count(void) { return 0; }

ew_allocator ew_get_pinned_allocator(ew_context *ctx) {
    check_built_with_cuda(ctx);
    return (ew_allocator){0};
}
#endif

static bool check_config(ew_context *ctx) {
    const ew_config *config = &ctx->config;
    if (config->device != EW_CPU && config->device != EW_CUDA)
        return ew_fail(ctx, EW_INVALID, "unknown device %d", (int)config->device);
    if (config->threads < 0 || config->threads > EW_MAX_THREADS)
        return ew_fail(ctx, EW_INVALID, "threads must be from 0 to %d, not %d", EW_MAX_THREADS,
                       config->threads);
    if (!config->allocator.allocate != !config->allocator.release)
        return ew_fail(ctx, EW_INVALID, "an allocator needs both allocate and release");
    return config->device == EW_CPU || check_built_with_cuda(ctx);
}

ew_status ew_context_create(const ew_config *config, ew_context **context) {
    if (!context) return EW_INVALID;
    ew_context *ctx = *context = calloc(1, sizeof *ctx);
    if (!ctx) return EW_NO_MEMORY;
    ctx->config = EW_OPTIONS(ew_config, config);
    ctx->fork_count = ew_get_fork_count();
    if (getentropy(&ctx->entropy, sizeof ctx->entropy) != 0) ctx->entropy = (uintptr_t)ctx;
    if (!check_config(ctx)) return ctx->status;

    const bool has_custom_allocator = ctx->config.allocator.allocate != NULL;
    const ew_backend *backend = EW_DISPATCH(ctx, &ew_cpu_backend, &ew_cuda_backend);
    if (ctx->config.device == EW_CPU) ctx->config.device_id = 0;
    backend->open(ctx);
    if (has_custom_allocator || EW_SEPARATE_SCRATCH) ctx->scratch.limit = 0;
    if (ew_ok(ctx)) ctx->backend = backend;
    return ctx->status;
}

void ew_context_destroy(ew_context *ctx) {
    if (!ctx) return;
    if (ctx->backend) {
        ew_free_blocks(ew_get_memory_resource(ctx),
                       (ew_block[]){ctx->scratch.arena, ctx->scratch.zeros}, 2);
        ctx->backend->close(ctx);
    }
    free(ctx->scratch.overflow.blocks);
    free(ctx->outputs.blocks);
    free(ctx);
}

bool ew_begin_call(ew_context *ctx) {
    if (!ctx || !ctx->backend) return false;
    ctx->status = EW_OK;
    ctx->message[0] = '\0';
    ctx->outputs.count = 0;
    ctx->output_bytes = 0;
    ctx->calling_thread = pthread_self();
    ctx->is_cancelled = false;
    ctx->previous_device = -1;
    if (ctx->config.device == EW_CUDA && ctx->fork_count != ew_get_fork_count())
        return ew_fail(ctx, EW_DEVICE_ERROR,
                       "CUDA cannot be used in a forked process; start workers with 'spawn'");
    ctx->previous_device = ctx->backend->select_device(ctx->config.device_id);
    return ctx->previous_device >= 0 ||
           ew_fail(ctx, EW_DEVICE_ERROR, "CUDA device %d is not usable", ctx->config.device_id);
}

ew_status ew_end_async_call(ew_context *ctx) {
    if (!ctx) return EW_INVALID;
    ctx->has_pending_work = false;
    if (ctx->backend && ctx->previous_device >= 0 && ctx->previous_device != ctx->config.device_id)
        ctx->backend->select_device(ctx->previous_device);
    return ctx->status;
}

ew_status ew_end_call(ew_context *ctx) {
    if (ctx && ctx->backend && ctx->previous_device >= 0) {
        ew_synchronize(ctx);
        ew_release_scratch(ctx);
        if (!ew_ok(ctx)) ew_discard_outputs(ctx);
    }
    return ew_end_async_call(ctx);
}
