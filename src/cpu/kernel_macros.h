/* The CPU definitions of the macros in parallel/kernel.h. */
#pragma once

#include "core/backend.h"
#include "core/search.h"

/* A file that only the CPU runs defines EW_CPU_ONLY, and needs no CUDA kernels. */
#if defined(EW_WITH_CUDA) && !defined(EW_CPU_ONLY)
#define EW_CUDA_FUNCTION(name) (&ew_kernel_##name)
#else
#define EW_CUDA_FUNCTION(name) NULL
#endif

/* Hot loops are compiled for several instruction sets, and the loader picks one. A native build
 * defines EW_CPU_TARGET, and compiles only the one that the loader would pick. */
#if !defined(__x86_64__) || !defined(__GLIBC__) || defined(__clang__) || __GNUC__ < 12 || \
    defined(__SANITIZE_THREAD__)
#define EW_VECTORIZED
#elif defined(EW_CPU_TARGET)
#define EW_VECTORIZED __attribute__((target(EW_CPU_TARGET)))
#else
#define EW_VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif

/* Runs the following statement for each i in [begin, end), with the `row` that contains it. */
#define EW_FOR_ITEMS(is_segmented, range) \
    for (int64_t i = begin, row = (is_segmented) \
                                      ? ew_find_segment((range).offsets, (range).rows, 0, begin) \
                                      : 0; \
         i < end; row++) \
        for (const int64_t row_end = (is_segmented) ? MIN((range).offsets[row + 1], end) : end; \
             i < row_end; i++)

EW_INLINE int64_t ew_warp_find_row(const ew_range *range, int64_t position) {
    return ew_lower_bound_i64(range->offsets, 1, range->rows, position + 1) - 1;
}

EW_INLINE int64_t ew_advance_row_cursor(const ew_range *range, int64_t *cursor, int64_t position) {
    return *cursor = ew_find_segment(range->offsets, range->rows, *cursor, position);
}

#define EW_DEFINE_KERNEL(name, args) \
    extern const void *const ew_kernel_##name; \
    static const ew_kernel name##_descriptor = {name##_loop, EW_CUDA_FUNCTION(name)}; \
    static inline const void *name##_check_args(const args *a) { return a; }

/* The arguments are copied so that the compiler knows that no store changes them. */
#define EW_DEFINE_MAP(name, args, is_segmented, process_item) \
    EW_VECTORIZED static int64_t name##_loop(const void *shared_args, const ew_launch *launch, \
                                             int64_t begin, int64_t end, int64_t prefix) { \
        const args a = *(const args *)shared_args; \
        EW_FOR_ITEMS (is_segmented, launch->range) process_item(&a, row, i); \
        return prefix; \
    } \
    EW_DEFINE_KERNEL(name, args)

#define EW_DEFINE_SCAN(name, args, is_segmented, plan, count_item, emit_item) \
    EW_VECTORIZED static int64_t name##_loop(const void *shared_args, const ew_launch *launch, \
                                             int64_t begin, int64_t end, int64_t prefix) { \
        const args a = *(const args *)shared_args; \
        for (int64_t i = begin; launch->phase & EW_COUNTING && i < end; i++) plan(&a, i); \
        if (launch->phase == EW_COUNTING) { \
            EW_FOR_ITEMS (is_segmented, launch->range) \
                prefix = ew_add_wrapping(prefix, count_item(&a, row, i)); \
            return prefix; \
        } \
        EW_FOR_ITEMS (is_segmented, launch->range) { \
            const int64_t count = count_item(&a, row, i); \
            emit_item(&a, row, i, prefix, count); \
            prefix = ew_add_wrapping(prefix, count); \
        } \
        return prefix; \
    } \
    EW_DEFINE_KERNEL(name, args)

#define EW_DEFINE_WORKER(name, args, gpu_threads, min_blocks) \
    EW_VECTORIZED static void name##_task(const void *shared_args, ew_worker worker) { \
        const args a = *(const args *)shared_args; \
        worker.thread = 0; \
        worker.thread_count = 1; \
        name(&a, worker); \
    } \
    extern const void *const ew_kernel_##name; \
    static const ew_worker_kernel name##_descriptor = {name##_task, EW_CUDA_FUNCTION(name), \
                                                       gpu_threads}; \
    static inline const void *name##_check_args(const args *a) { return a; }
