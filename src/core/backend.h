/* The interface that a device implements. All algorithms are written on top of it. */
#pragma once

#include "core/portable.h"
#include "edgewise.h"

EW_BEGIN_C

/* The index space of a kernel: [0, count), optionally divided into the rows of a CSR structure. */
typedef struct {
    int64_t count;          /* an upper bound if `device_end` or `offsets` is set */
    const int64_t *offsets; /* for segmented kernels */
    int64_t rows;

    /* Optional device counters. The actual number of items, or of rows if there are `offsets`, is
     * their difference. */
    const int64_t *device_end, *device_begin;
    int cost; /* relative cost per item. The CPU chunk size is ITEMS_PER_CHUNK / cost */
} ew_range;

/* Reads the actual sizes of `range` from its device counters. Call it on the device only. */
EW_INLINE ew_range ew_resolve_range(ew_range range) {
    if (range.device_end)
        range.rows = range.count =
            *range.device_end - (range.device_begin ? *range.device_begin : 0);
    if (range.offsets) range.count = range.rows ? range.offsets[range.rows] : 0;
    return range;
}

/* A scan stores one partial sum per chunk. On the GPU these are followed by one per warp. */
enum {
    EW_SCAN_CHUNKS = 2048,
    EW_FUSED_SCAN_CHUNKS = 1024,
    EW_SCAN_WARPS = 8,
    EW_SCAN_SUMS = EW_SCAN_CHUNKS * (1 + EW_SCAN_WARPS)
};

/* A scan first counts, which fills the partial sums, and then emits. One launch can do both: on the
 * CPU if there is one chunk, and on the GPU if the sums are zeroed. */
typedef enum { EW_COUNTING = 1, EW_EMITTING = 2, EW_COUNTING_AND_EMITTING = 3 } ew_scan_phase;

/* How a kernel learns that its call is cancelled. */
typedef union {
    ew_context *ctx;               /* on the CPU */
    const volatile uint32_t *flag; /* on the GPU; NULL unless the launch may be long */
} ew_cancellation;

/* The parameters of one launch. */
typedef struct {
    ew_range range;

    /* For a map; see EW_LAUNCH_CANCELLABLE. The GPU back end sets `cancellation`. */
    bool is_cancellable;
    ew_cancellation cancellation;

    /* For a scan. */
    int64_t *sums;
    ew_scan_phase phase;
    int64_t *total;      /* on the device, or NULL; written while emitting */
    const int64_t *base; /* on the device, or NULL; added to the total */
} ew_launch;

EW_INLINE void ew_write_total(const ew_launch *launch, int64_t sum) {
    if (launch->total) *launch->total = sum + (launch->base ? *launch->base : 0);
}

typedef struct {
    /* Processes the items [begin, end). A scan starts from `prefix` and returns the next prefix. */
    int64_t (*cpu_loop)(const void *args, const ew_launch *launch, int64_t begin, int64_t end,
                        int64_t prefix);
    const void *const *cuda_function;
} ew_kernel;

/* A worker is a block on the GPU, and a task of one thread on the CPU. */
typedef struct {
    int64_t index, count;
    int thread, thread_count;
    void *memory; /* local to the worker and uninitialized, aligned to 16 bytes */
    ew_cancellation cancellation;
} ew_worker;

typedef struct {
    void (*cpu_function)(const void *args, ew_worker worker);
    const void *const *cuda_function;
    int cuda_thread_count;
} ew_worker_kernel;

typedef struct {
    int64_t worker_count;
    size_t local_bytes; /* on the GPU, at most the context's `local_bytes` */

    /* For a kernel that polls for cancellation: an upper estimate of the memory accesses of one
     * worker. If they may take long, a GPU launch waits for the kernel, so that it can stop it. */
    double worker_cost;
} ew_grid;

typedef struct {
    uint64_t *keys;
    uint32_t *values; /* NULL to sort keys only */
} ew_key_values;

/* Functions that take a context report failure through ew_fail. */
typedef struct {
    int warp_size;
    bool fuses_scans; /* a scan can count and emit in one launch, at any size */
    bool is_async;    /* work may still be running when a launch returns */

    /* Sets the context's state, memory sizes and, unless the caller provided one, its allocator. */
    void (*open)(ew_context *ctx);
    void (*close)(ew_context *ctx);

    /* Makes `device_id` current. Returns the value that restores the previous device, or -1. */
    int (*select_device)(int device_id);
    bool (*can_read)(const ew_context *ctx, const void *data);
    void (*fill)(ew_context *ctx, void *data, int byte, size_t bytes);
    void (*copy)(ew_context *ctx, void *dst, const void *src, size_t bytes);

    /* Also synchronizes the stream, even if `bytes` is 0. */
    void (*copy_to_host)(ew_context *ctx, void *dst, const void *src, size_t bytes);

    /* These order work across streams, and are NULL unless `is_async`. `*event` begins as NULL. */
    void (*record_event)(ew_context *ctx, void **event);
    void (*wait_for_event)(ew_context *ctx, void *event);
    void (*destroy_event)(void *event);

    int (*count_chunks)(const ew_context *ctx, const ew_range *range);
    void (*launch)(ew_context *ctx, const ew_kernel *kernel, const void *args,
                   const ew_launch *launch);
    void (*launch_workers)(ew_context *ctx, const ew_worker_kernel *kernel, const void *args,
                           ew_grid grid);

    /* Stable, for keys below 2^bits. It may swap `pairs` and `temporary`. */
    void (*sort)(ew_context *ctx, ew_key_values *pairs, ew_key_values *temporary, int64_t count,
                 int bits);
} ew_backend;

extern const ew_backend ew_cpu_backend;
extern const ew_backend ew_cuda_backend;

/* Like malloc, but backed by huge pages if `bytes` is large. */
void *ew_allocate_host(size_t bytes);

/* Host memory that every GPU can read. Fails the call if there is no GPU. */
ew_allocator ew_get_pinned_allocator(ew_context *ctx);

/* Selects the implementation for the context's device. */
#ifdef EW_WITH_CUDA
#define EW_DISPATCH(ctx, cpu, cuda) ((ctx)->config.device == EW_CUDA ? (cuda) : (cpu))
#else
#define EW_DISPATCH(ctx, cpu, cuda) (cpu)
#endif

EW_END_C
