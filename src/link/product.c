/* Schedules a sparse matrix product that is computed one row at a time (Gustavson, "Two Fast
 * Algorithms for Sparse Matrices: Multiplication and Permuted Transposition", 1978), in time linear
 * in its paths.
 *
 * The paths of every row are counted first. An expensive row is split by columns into several
 * tasks, which share no sums. Tasks are binned by cost into size classes, each with its own number
 * of threads per worker, and the workers of a class dequeue its tasks dynamically. */
#include "core/algorithm.h"
#include "link/product_kernels.h"

enum {
    TASKS_PER_PROCESSOR = 8,
    MIN_TASK_COST = 1 << 15,
    CPU_SEARCH_COST = 64,
    GPU_SEARCH_COST = 1,

    /* The most bytes per path of a dense table, which must be cleared and scanned. */
    CPU_DENSE_BYTES_PER_PATH = 256,
    GPU_DENSE_BYTES_PER_PATH = 64,

    GPU_RESERVED_BYTES = 1024, /* of shared memory, for each block */
    MAX_TASKS_PER_DEQUEUE = 16,
    MIN_BUFFER_CAPACITY = 256, /* if the worker has as many threads */
    MEMORY_DIVISOR = 8,        /* of the device's memory, for the workers' global memory */
    MIN_TABLE_BYTES = 2048,
    FORCED_TABLE_BYTES = 8192,
    FORCED_TASK_COST = 16
};
static const int workers_per_processor[EW_SIZE_CLASS_COUNT] = {16, 4, 1, 1};

static bool is_gpu(const ew_context *ctx) { return ew_get_warp_size(ctx) > 1; }

static int get_thread_count(const ew_context *ctx, int size_class) {
    return is_gpu(ctx) ? EW_PRODUCT_THREADS / workers_per_processor[size_class] : 1;
}

static int64_t get_header_bytes(const ew_context *ctx, int size_class) {
    return EW_PRODUCT_HEADER_BYTES +
           (int64_t)get_thread_count(ctx, size_class) * EW_PRODUCT_BYTES_PER_THREAD;
}

/* The local memory for the table of each worker, if a processor runs all of its workers at once. */
static int64_t get_local_table_bytes(const ew_context *ctx, int size_class) {
    const int64_t bytes =
        ctx->local_bytes / workers_per_processor[size_class] -
        (is_gpu(ctx) ? GPU_RESERVED_BYTES + get_header_bytes(ctx, size_class) : 0);
    return MAX(bytes & -128, MIN_TABLE_BYTES);
}

void ew_measure_product(ew_context *ctx, const ew_product *product) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    const measure_args args = {.product = *product,
                               .offsets = EW_SCRATCH(ctx, int64_t, product->row_count + 1)};
    const ew_pending_scan scan =
        EW_COUNT(ctx, assign_measuring_warps, ew_make_range(product->row_count), &args);
    EW_EMIT(ctx, assign_measuring_warps, scan, &args);
    ew_range lanes = ew_make_segmented_range(args.offsets, product->row_count, scan.total);
    lanes.cost = NODES_PER_CHUNK / 8;
    EW_LAUNCH(ctx, measure_product_row, lanes, &args);
    ew_rewind_scratch(ctx, checkpoint);
}

ew_product_plan ew_plan_product(ew_context *ctx, ew_product *product) {
    product->min_dense_density =
        (double)product->sum_bytes /
        (is_gpu(ctx) ? GPU_DENSE_BYTES_PER_PATH : CPU_DENSE_BYTES_PER_PATH);
    const ew_range rows = ew_make_range_with_cost(product->row_count, 4);
    const uint64_t total_cost = (uint64_t)EW_COUNT(ctx, sum_product_costs, rows, product).total;
    const uint64_t processor_cost = total_cost / (uint64_t)ctx->processor_count + 1;
    plan_args args = {.product = *product,
                      .task_cost = MAX(processor_cost / TASKS_PER_PROCESSOR, MIN_TASK_COST),
                      .processor_cost = MAX(processor_cost, MIN_TASK_COST),
                      .search_cost = is_gpu(ctx) ? GPU_SEARCH_COST : CPU_SEARCH_COST,
                      .local_table_bytes =
                          (double)get_local_table_bytes(ctx, EW_GLOBAL_SIZE_CLASS - 1),
                      .forces_global_tables = ew_select_algorithm(ctx, "global_accumulator", false),
                      .plan = EW_ZEROED_SCRATCH(ctx, ew_product_plan, 1)};
    if (ew_select_algorithm(ctx, "split_rows", false))
        args.task_cost = args.processor_cost = FORCED_TASK_COST;
    for (int size_class = 0; size_class < EW_GLOBAL_SIZE_CLASS - 1; size_class++)
        args.max_costs[size_class] = (uint64_t)get_local_table_bytes(ctx, size_class) /
                                     (uint64_t)ew_get_slot_bytes(product->sum_bytes, true) / 2;
    EW_LAUNCH(ctx, plan_product_row, rows, &args);
    ew_product_plan plan;
    ew_copy_to_host(ctx, &plan, args.plan, sizeof plan);
    plan.total_cost = total_cost;
    return plan;
}

/* Sizes and allocates the memory of the workers of a size class. */
static ew_grid prepare_workers(ew_context *ctx, ew_product *product, const ew_product_plan *plan,
                               int size_class) {
    ew_product_launch *launch = &product->launch;
    const bool has_global_tables = size_class == EW_GLOBAL_SIZE_CLASS;
    launch->thread_count = get_thread_count(ctx, size_class);
    launch->table_bytes = has_global_tables
                              ? MAX((int64_t)plan->global_table_bytes, MIN_TABLE_BYTES)
                          : is_gpu(ctx) ? get_local_table_bytes(ctx, size_class)
                                        : ctx->local_bytes;
    if (ew_select_algorithm(ctx, "small_accumulator", false))
        launch->table_bytes = MIN(launch->table_bytes, FORCED_TABLE_BYTES);
    launch->buffer_capacity = MAX(MIN(2 * product->k, (int64_t)plan->max_path_counts[size_class]),
                                  MIN(launch->thread_count, MIN_BUFFER_CAPACITY));
    const int64_t table_bytes = has_global_tables ? launch->table_bytes : 0;
    const int64_t buffer_bytes = launch->buffer_capacity > launch->thread_count
                                     ? launch->buffer_capacity * (int64_t)sizeof(ew_top_k_item)
                                     : 0;

    const int64_t concurrency =
        is_gpu(ctx) ? (int64_t)ctx->processor_count * workers_per_processor[size_class]
                    : MIN(ctx->processor_count, (int64_t)(plan->total_cost / MIN_TASK_COST) + 1);
    const int64_t memory_limit =
        (int64_t)(ctx->device_bytes / MEMORY_DIVISOR) / (table_bytes + buffer_bytes + 1);
    const int64_t worker_count =
        MIN(MIN(concurrency, product->row_count + (int64_t)plan->part_count), MAX(memory_limit, 1));
    launch->tables =
        table_bytes ? ew_allocate_scratch(ctx, worker_count, (size_t)table_bytes) : NULL;
    launch->buffers =
        buffer_bytes ? ew_allocate_scratch(ctx, worker_count, (size_t)buffer_bytes) : NULL;
    return (ew_grid){.worker_count = worker_count,
                     .local_bytes = (size_t)(get_header_bytes(ctx, size_class) +
                                             launch->table_bytes - table_bytes),
                     .worker_cost = (double)plan->total_cost / (double)worker_count};
}

void ew_run_product(ew_context *ctx, const ew_worker_kernel *kernel, const void *args,
                    ew_product *product, const ew_product_plan *plan) {
    for (int size_class = EW_SIZE_CLASS_COUNT - 1; size_class >= 0; size_class--) {
        if (!plan->max_path_counts[size_class]) continue;
        const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
        const task_list_args list = {
            .rows = product->rows,
            .size_class = size_class,
            .tasks =
                EW_SCRATCH(ctx, ew_product_task, product->row_count + (int64_t)plan->part_count)};
        int64_t *task_count = EW_SCRATCH(ctx, int64_t, 1);
        EW_SCAN(ctx, list_product_tasks, ew_make_range(product->row_count), &list, task_count);
        product->launch = (ew_product_launch){.tasks = list.tasks,
                                              .task_count = task_count,
                                              .dequeued_count = EW_ZEROED_SCRATCH(ctx, uint64_t, 1),
                                              .max_tasks_per_dequeue =
                                                  size_class == 0 ? MAX_TASKS_PER_DEQUEUE : 1};
        const ew_grid grid = prepare_workers(ctx, product, plan, size_class);
        ew_worker_kernel resized = *kernel;
        resized.cuda_thread_count = product->launch.thread_count;
        ew_launch_workers(ctx, &resized, args, grid);
        ew_rewind_scratch(ctx, checkpoint);
    }
}
