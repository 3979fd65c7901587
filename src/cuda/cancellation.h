/* Stops a running kernel when its call is cancelled. */
#pragma once

#include "cuda/launch.h"

/* Returns the argument for a kernel that polls. It has a flag only if `may_be_long` is set and the
 * context has a cancellation callback. */
ew_cancellation ew_cuda_begin_cancellable_launch(ew_context *ctx, bool may_be_long);

/* If there is a flag, waits for the kernel, and sets the flag if the call is cancelled. */
void ew_cuda_end_cancellable_launch(ew_context *ctx, ew_cancellation cancellation);

void ew_cuda_destroy_cancellation(const ew_gpu *gpu);
