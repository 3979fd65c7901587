/* Forward push (Andersen, Chung and Lang, "Local Graph Partitioning using PageRank Vectors", 2006),
 * which costs O(1 / (alpha * epsilon)) per source, whatever the size of the graph.
 *
 * All nodes that are above their threshold push together, in rounds, and residuals are integers, so
 * no result depends on the order of the pushes. A worker computes one source at a time in a private
 * table. Tables start small, and the sources that outgrow them are repeated with larger ones. */
#include "core/algorithm.h"
#include "walk/push_kernels.h"

enum {
    INITIAL_VOLUME = 1 << 11,
    FORCED_VOLUME = 4,
    VOLUME_GROWTH = 4,
    VOLUME_PER_LIST_ITEM = 4,
    MAX_DENSE_SLOTS_PER_VOLUME = 3,
    GPU_WORKERS_PER_PROCESSOR = 6,
    INITIAL_POOL_CAPACITY = 1 << 22,
    MEMORY_DIVISOR = 16, /* of the device's memory, for the workspaces */
    WORKSPACE_ALIGNMENT = 128
};

static int64_t get_max_item_count(const ew_ppr_query *query) {
    return MIN(ew_get_max_push_volume(query), query->csr.rows);
}

/* Sizes and allocates the workspaces for `args->max_volume`. */
static ew_grid prepare_workers(ew_context *ctx, push_args *args) {
    const int64_t node_count = args->query.csr.rows;
    const int64_t hashed_count = args->max_volume + args->max_volume / 2 + 2;
    const bool is_dense =
        hashed_count >= node_count ||
        ew_select_algorithm(ctx, "dense_residuals",
                            MAX_DENSE_SLOTS_PER_VOLUME * args->max_volume >= node_count);
    args->slot_count = is_dense ? node_count : hashed_count;
    args->list_capacity = is_dense ? node_count : args->max_volume / VOLUME_PER_LIST_ITEM;
    const int64_t bytes =
        args->slot_count * (int64_t)sizeof(residual_slot) + args->list_capacity * PUSH_LIST_BYTES;
    args->workspace_bytes = EW_CEIL_DIV(bytes, WORKSPACE_ALIGNMENT) * WORKSPACE_ALIGNMENT;

    const int64_t concurrency =
        (int64_t)ctx->processor_count * (ew_get_warp_size(ctx) > 1 ? GPU_WORKERS_PER_PROCESSOR : 1);
    const int64_t memory_limit =
        (int64_t)(ctx->device_bytes / MEMORY_DIVISOR) / args->workspace_bytes;
    const int64_t worker_count = MIN(MIN(concurrency, args->pending_count), MAX(memory_limit, 1));
    args->workspaces = ew_allocate_scratch(ctx, worker_count, (size_t)args->workspace_bytes);
    const double total_cost =
        (double)args->pending_count / (args->query.alpha * args->query.epsilon);
    return (ew_grid){worker_count, sizeof(push_state), total_cost / (double)worker_count};
}

/* Earlier pools stay allocated. Each is twice as large, and has space for at least one row. */
static void allocate_pool(ew_context *ctx, push_args *args) {
    const int64_t max_row_size = MAX(MIN(get_max_item_count(&args->query), args->query.k), 1);
    const int64_t preferred_capacity =
        ew_select_algorithm(ctx, "small_pools", false) ? 1 : INITIAL_POOL_CAPACITY;
    const int64_t capacity = MAX(preferred_capacity, 2 * args->pool_capacity);
    args->pool_capacity = MIN(capacity / max_row_size + 1, args->pending_count) * max_row_size;
    args->pool = EW_SCRATCH(ctx, ew_top_k_item, args->pool_capacity);
}

void ew_run_forward_push(ew_context *ctx, const ew_ppr_query *query) {
    /* The margin of the threshold covers the rounding of the shares. */
    push_args args = {
        .query = *query,
        .threshold = (uint64_t)(query->epsilon * (1 - 0x1p-10) * (double)RESIDUAL_UNIT),
        .pending_count = query->source_count,
        .max_volume =
            ew_select_algorithm(ctx, "small_residuals", false) ? FORCED_VOLUME : INITIAL_VOLUME};
    int64_t *lists = EW_SCRATCH(ctx, int64_t, 2 * query->source_count);
    bool needs_pool = query->result_rows;
    for (int launch = 0; args.pending_count && ew_ok(ctx); launch++) {
        if (needs_pool) allocate_pool(ctx, &args);
        const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
        args.status = EW_ZEROED_SCRATCH(ctx, push_status, 1);
        args.deferred = lists + launch % 2 * query->source_count;
        const ew_grid grid = prepare_workers(ctx, &args);
        EW_LAUNCH_WORKERS(ctx, push_sources, grid, &args);
        push_status status;
        ew_copy_to_host(ctx, &status, args.status, sizeof status);
        ew_rewind_scratch(ctx, checkpoint);

        args.pending = args.deferred;
        args.pending_count = (int64_t)status.deferred_count;
        needs_pool = (int64_t)status.pool_size > args.pool_capacity;
        if (!needs_pool) args.max_volume *= VOLUME_GROWTH;
        if (!needs_pool && status.pool_size) {
            args.pool += status.pool_size;
            args.pool_capacity -= (int64_t)status.pool_size;
        }
    }
}
