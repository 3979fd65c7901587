#include "parallel/kernel.h"

void ew_launch_kernel(ew_context *ctx, const ew_kernel *kernel, const void *args,
                      ew_launch launch) {
    if (ew_can_execute(ctx) && launch.range.count > 0)
        ctx->backend->launch(ctx, kernel, args, &launch);
}

void ew_launch_scan(ew_context *ctx, const ew_kernel *kernel, const void *args, ew_launch launch) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    if (launch.range.count == 0 && launch.total) {
        if (launch.base) ew_copy(ctx, launch.total, launch.base, sizeof *launch.total);
        else ew_fill(ctx, launch.total, 0, sizeof *launch.total);
    }
    const int chunks = ctx->backend->count_chunks(ctx, &launch.range);
    launch.phase = EW_COUNTING_AND_EMITTING;
    if (ctx->backend->fuses_scans) {
        launch.sums = EW_ZEROED_SCRATCH(ctx, int64_t, MIN(chunks, EW_FUSED_SCAN_CHUNKS));
    } else if (chunks > 1) {
        launch.sums = EW_SCRATCH(ctx, int64_t, chunks);
        launch.phase = EW_COUNTING;
        ew_launch_kernel(ctx, kernel, args, launch);
        launch.phase = EW_EMITTING;
    }
    ew_launch_kernel(ctx, kernel, args, launch);
    ew_rewind_scratch(ctx, checkpoint);
}

ew_pending_scan ew_launch_count(ew_context *ctx, const ew_kernel *kernel, const void *args,
                                ew_range range) {
    ew_pending_scan pending = {.launch = {.range = range,
                                          .sums = EW_SCRATCH(ctx, int64_t, EW_SCAN_SUMS),
                                          .phase = EW_COUNTING}};
    if (!ew_ok(ctx) || range.count == 0) return pending;
    ew_launch_kernel(ctx, kernel, args, pending.launch);
    pending.launch.phase = EW_EMITTING;

    int64_t sums[EW_SCAN_CHUNKS];
    const int chunks = ctx->backend->count_chunks(ctx, &range);
    ew_copy_to_host(ctx, sums, pending.launch.sums, (size_t)chunks * sizeof *sums);
    for (int chunk = 0; chunk < chunks; chunk++)
        if (__builtin_add_overflow(pending.total, sums[chunk], &pending.total))
            ew_fail(ctx, EW_NO_MEMORY, "the result has more than 2^63 elements");
    if (!ew_ok(ctx)) pending.total = 0;
    return pending;
}
