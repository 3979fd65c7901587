/* Portable kernels with local memory: shared memory on the GPU, and cache on the CPU.
 *
 *   EW_WORKER_KERNEL(name, args, gpu_threads)
 *       void name(const args *, ew_worker), which every thread of each worker runs
 *
 * A worker that may run for long polls for cancellation. It may then return at once, because no
 * later kernel reads its outputs. */
#pragma once

#include "core/atomics.h"
#include "parallel/kernel.h"

#define EW_WORKER_KERNEL(name, args, gpu_threads) EW_DEFINE_WORKER(name, args, gpu_threads, 0)

/* Distributes [0, count) over the threads of a worker. */
// NOLINTBEGIN(bugprone-macro-parentheses): `i` is declared here
#define EW_FOR_WORKER(i, worker, count) \
    for (int64_t i = (worker).thread; i < (count); i += (worker).thread_count)
// NOLINTEND(bugprone-macro-parentheses)

#ifdef __CUDACC__

EW_INLINE void ew_worker_sync(void) { __syncthreads(); }

/* Both return whether the call is cancelled. All threads of the worker must call the second, and
 * get the same result. */
EW_INLINE bool ew_poll_in_thread(ew_worker worker) {
    return worker.cancellation.flag && *worker.cancellation.flag;
}
EW_INLINE bool ew_poll_in_worker(ew_worker worker) {
    return worker.cancellation.flag &&
           __syncthreads_or(worker.thread == 0 && *worker.cancellation.flag);
}

/* Operations on memory that only one worker accesses. The CPU needs no atomics for those. */
EW_INLINE uint32_t ew_local_add32(uint32_t *address, uint32_t value) {
    return ew_atomic_add32(address, value);
}
EW_INLINE uint64_t ew_local_add64(uint64_t *address, uint64_t value) {
    return ew_atomic_add64(address, value);
}
EW_INLINE void ew_local_max32(uint32_t *address, uint32_t value) {
    ew_atomic_max32(address, value);
}
EW_INLINE void ew_local_or32(uint32_t *address, uint32_t bits) { ew_atomic_or32(address, bits); }

#else

EW_INLINE void ew_worker_sync(void) {}

EW_INLINE bool ew_poll_in_thread(ew_worker worker) {
    return ew_poll_cancellation(worker.cancellation.ctx);
}
EW_INLINE bool ew_poll_in_worker(ew_worker worker) { return ew_poll_in_thread(worker); }

EW_INLINE uint32_t ew_local_add32(uint32_t *address, uint32_t value) {
    return (*address += value) - value;
}
EW_INLINE uint64_t ew_local_add64(uint64_t *address, uint64_t value) {
    return (*address += value) - value;
}
EW_INLINE void ew_local_max32(uint32_t *address, uint32_t value) {
    *address = MAX(*address, value);
}
EW_INLINE void ew_local_or32(uint32_t *address, uint32_t bits) { *address |= bits; }

static inline void ew_launch_workers(ew_context *ctx, const ew_worker_kernel *kernel,
                                     const void *args, ew_grid grid) {
    if (ew_ok(ctx) && grid.worker_count > 0) ctx->backend->launch_workers(ctx, kernel, args, grid);
}

#define EW_LAUNCH_WORKERS(ctx, name, grid, args) \
    ew_launch_workers(ctx, EW_KERNEL_AND_ARGS(name, args), grid)

#endif

/* Both poll only after some numbers of iterations. The first is for a loop that is short on the
 * GPU. All threads of the worker must call the second, whose `iteration` advances by a power of 2.
 */
EW_INLINE bool ew_poll_on_cpu(ew_worker worker, int64_t iteration) {
    return EW_WARP_SIZE == 1 && __builtin_expect(iteration % EW_ITERATIONS_PER_POLL == 0, 0) &&
           iteration > 0 && ew_poll_in_thread(worker);
}
EW_INLINE bool ew_poll_in_worker_at(ew_worker worker, int64_t iteration) {
    return iteration % EW_ITERATIONS_PER_POLL == 0 && iteration > 0 && ew_poll_in_worker(worker);
}
