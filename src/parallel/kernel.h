/* Kernels that are written once and run on either back end.
 *
 * A module's *_kernels.h holds inline functions of an argument struct and an index. A macro after
 * each one defines a CPU loop when the driver includes the header, and a CUDA kernel when the
 * module's kernels.cu does.
 *
 *   EW_KERNEL(name, args)
 *       void name(const args *, i)
 *   EW_SCAN_KERNEL(name, args)
 *       int64_t name_count(const args *, i)
 *       void name_emit(const args *, i, prefix, count), with the sum of all earlier counts
 *   EW_PLANNED_SCAN_KERNEL(name, args)
 *       a scan that first calls void name_plan(const args *, i) once for each item
 *   EW_REDUCE_KERNEL(name, args)
 *       only name_count
 *
 * The EW_SEGMENTED_ forms take (row, i) in place of i, for each position of a CSR structure.
 *
 * Items run in any order. name_count may be called twice for an item and must return the same
 * value, even while other items are emitted. */
#pragma once

#include "core/object.h"
#include "core/warp.h"

#ifdef __CUDACC__
#include "cuda/kernel_macros.cuh"
#else
#include "cpu/kernel_macros.h"

static inline ew_range ew_make_range(int64_t count) { return (ew_range){.count = count}; }

static inline ew_range ew_make_range_with_cost(int64_t count, int64_t cost) {
    return (ew_range){.count = count, .cost = (int)MIN(cost, INT32_MAX)};
}

static inline ew_range ew_make_segmented_range(const int64_t *offsets, int64_t rows,
                                               int64_t positions) {
    return (ew_range){.count = positions, .offsets = offsets, .rows = rows};
}

/* A scan that has counted its items and not yet emitted them. */
typedef struct {
    ew_launch launch;
    int64_t total;
} ew_pending_scan;

void ew_launch_kernel(ew_context *ctx, const ew_kernel *kernel, const void *args, ew_launch launch);
void ew_launch_scan(ew_context *ctx, const ew_kernel *kernel, const void *args, ew_launch launch);
ew_pending_scan ew_launch_count(ew_context *ctx, const ew_kernel *kernel, const void *args,
                                ew_range range);

#define EW_KERNEL_AND_ARGS(name, args) (&name##_descriptor), name##_check_args(args)

#define EW_LAUNCH(ctx, name, items, args) \
    ew_launch_kernel(ctx, EW_KERNEL_AND_ARGS(name, args), (ew_launch){.range = (items)})

/* For a map whose time is not bounded by the size of its arrays. A long GPU launch then waits for
 * the kernel, so that it can stop it. Every CPU launch is cancellable. */
#define EW_LAUNCH_CANCELLABLE(ctx, name, items, args) \
    ew_launch_kernel(ctx, EW_KERNEL_AND_ARGS(name, args), \
                     (ew_launch){.range = (items), .is_cancellable = true})

/* Counts and emits without synchronizing. Writes the total to `device_total` unless that is NULL.
 * Only the low 63 bits of the total and of each prefix are defined. */
#define EW_SCAN(ctx, name, items, args, device_total) \
    ew_launch_scan(ctx, EW_KERNEL_AND_ARGS(name, args), \
                   (ew_launch){.range = (items), .total = (device_total)})

/* A scan in two launches, for when the host needs the total to allocate the output. */
#define EW_COUNT(ctx, name, items, args) ew_launch_count(ctx, EW_KERNEL_AND_ARGS(name, args), items)
#define EW_EMIT(ctx, name, pending, args) \
    ew_launch_kernel(ctx, EW_KERNEL_AND_ARGS(name, args), (pending).launch)
#endif

#define EW_KERNEL(name, args) \
    EW_INLINE void name##_in_row(const args *a, int64_t row, int64_t i) { \
        (void)row; \
        name(a, i); \
    } \
    EW_DEFINE_MAP(name, args, false, name##_in_row)

#define EW_SEGMENTED_KERNEL(name, args) EW_DEFINE_MAP(name, args, true, name)

#define EW_DEFINE_UNSEGMENTED_COUNT(name, args) \
    EW_INLINE int64_t name##_count_in_row(const args *a, int64_t row, int64_t i) { \
        (void)row; \
        return name##_count(a, i); \
    }

#define EW_NO_OP(...) ((void)0)

#define EW_SCAN_KERNEL_WITH_PLAN(name, args, plan) \
    EW_DEFINE_UNSEGMENTED_COUNT(name, args) \
    EW_INLINE void name##_emit_in_row(const args *a, int64_t row, int64_t i, int64_t prefix, \
                                      int64_t count) { \
        (void)row; \
        name##_emit(a, i, prefix, count); \
    } \
    EW_DEFINE_SCAN(name, args, false, plan, name##_count_in_row, name##_emit_in_row)

#define EW_SCAN_KERNEL(name, args) EW_SCAN_KERNEL_WITH_PLAN(name, args, EW_NO_OP)
#define EW_PLANNED_SCAN_KERNEL(name, args) EW_SCAN_KERNEL_WITH_PLAN(name, args, name##_plan)

#define EW_SEGMENTED_SCAN_KERNEL(name, args) \
    EW_DEFINE_SCAN(name, args, true, EW_NO_OP, name##_count, name##_emit)

#define EW_SEGMENTED_REDUCE_KERNEL(name, args) \
    EW_DEFINE_SCAN(name, args, true, EW_NO_OP, name##_count, EW_NO_OP)
#define EW_REDUCE_KERNEL(name, args) \
    EW_DEFINE_UNSEGMENTED_COUNT(name, args) \
    EW_DEFINE_SCAN(name, args, false, EW_NO_OP, name##_count_in_row, EW_NO_OP)
