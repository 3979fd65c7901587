#include "parallel/id_map_kernels.h"

enum { MIN_PARALLEL_LENGTH = 1 << 20, MIN_PARALLEL_THREADS = 6, PREFETCH_DISTANCE = 48 };

void ew_reserve_slots(ew_context *ctx, ew_id_map *map, int64_t capacity, int64_t id_count) {
    const int64_t slot_count = capacity + capacity / 2 + 1;
    if (slot_count <= map->slot_count) return;
    map->slots = EW_SCRATCH(ctx, uint64_t, slot_count);
    map->slot_count = (uint32_t)slot_count;
    map->salt = ew_generate_salt(ctx);
    ew_fill(ctx, map->slots, 0xFF, (size_t)slot_count * sizeof *map->slots);
    EW_LAUNCH(ctx, reinsert_id, ew_make_range_with_cost(id_count, 4), map);
}

void ew_insert_ids(ew_context *ctx, const ew_relabel_args *args, ew_range list) {
    EW_LAUNCH(ctx, insert_id, list, args);
}

void ew_number_new_ids(ew_context *ctx, const ew_relabel_args *args, ew_range list,
                       int64_t *new_id_count) {
    ew_launch_scan(ctx, EW_KERNEL_AND_ARGS(number_new_ids, args),
                   (ew_launch){.range = list, .total = new_id_count, .base = args->id_count});
}

void ew_resolve_slots(ew_context *ctx, const ew_relabel_args *args, ew_range list) {
    EW_LAUNCH(ctx, resolve_slot, list, args);
}

bool ew_prefers_serial_relabelling(const ew_context *ctx, int64_t length) {
    return !ctx->backend->is_async &&
           (length < MIN_PARALLEL_LENGTH || ctx->config.threads < MIN_PARALLEL_THREADS);
}

int64_t ew_relabel_serially(ew_context *ctx, ew_relabel_args args, int64_t length) {
    const ew_id_map *map = &args.map;
    uint32_t *values = get_list_element(&args, 0);
    int64_t count = *args.id_count;
    for (int64_t i = 0; i < length && !ew_poll_cancellation_at(ctx, i); i++) {
        const int64_t next = MIN(i + PREFETCH_DISTANCE, length - 1);
        ew_prefetch_on_cpu(map->slots,
                           ew_get_initial_slot(map, values[next], get_list_root(&args, next)), 8);
        const uint32_t id = values[i], root = get_list_root(&args, i);
        uint64_t *slot = &map->slots[ew_find_in_id_map(map, id, root)];
        /* Branchless: an empty slot's index is UINT32_MAX, and ids[count] is overwritten later. */
        const uint32_t index = MIN((uint32_t)*slot, (uint32_t)count);
        *slot = (uint64_t)id << 32 | index;
        map->ids[count] = id;
        if (map->roots) map->roots[count] = root;
        values[i] = index;
        count += index == count;
    }
    return count;
}
