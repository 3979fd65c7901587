/* The process's thread pool, which all CPU contexts share. Its workers start on first use, also in
 * a forked child, and stop when the last context is destroyed. */
#pragma once

#include "core/context.h"

/* `worker` is below the context's thread count, and is unique among a loop's running tasks. */
typedef void (*ew_task)(void *args, int64_t task, int worker);

/* Runs the tasks [0, count) on the caller and the pool, unless the call has failed. It polls for
 * cancellation before each task, so a task should take at most about 0.1 s, or poll too. */
void ew_parallel_for(ew_context *ctx, int64_t count, ew_task run, void *args);

void ew_retain_thread_pool(void);
void ew_release_thread_pool(void);

enum { EW_SLICES_PER_THREAD = 4, EW_MAX_SLICE_LENGTH = 1 << 22 };

/* The tasks for a pass over `count` items: enough to balance the load and to keep each short. */
static inline int ew_count_slices(const ew_context *ctx, int64_t count) {
    const int64_t round_count = count / EW_MAX_SLICE_LENGTH / ctx->config.threads + 1;
    return ctx->config.threads * (int)MAX(round_count, EW_SLICES_PER_THREAD);
}

/* The first item of slice `index`, when `count` items are divided into `slices` equal ones. */
static inline int64_t ew_get_slice_start(int64_t count, int64_t slices, int64_t index) {
    return count / slices * index + MIN(index, count % slices);
}
