/* Relabelling: numbers 32-bit ids by first appearance, in an open-addressing hash table.
 *
 * A slot is id << 32 | index. While a list is inserted, a new id holds count + i, where `count` ids
 * are already numbered and i is its first position in the list. A scan then assigns the final
 * indexes. With roots, the key is (root, id), and the root is found through the index. */
#pragma once

#include "core/atomics.h"
#include "core/context.h"
#include "core/random.h"

EW_BEGIN_C

#define EW_EMPTY_SLOT UINT64_MAX

typedef struct {
    uint64_t *slots;
    uint32_t slot_count;
    uint64_t salt;
    uint32_t *ids;              /* by index, with capacity for one more */
    uint32_t *roots;            /* the same; NULL if keys have no root */
    const uint32_t *list_roots; /* of the list that is being inserted */
} ew_id_map;

/* One list to relabel. The counters are on the device. */
typedef struct {
    ew_id_map map;
    uint32_t *values;        /* in turn: ids, their slots, and their indexes */
    const int64_t *first;    /* the list begins at values[*first] */
    const int64_t *id_count; /* before this list */
} ew_relabel_args;

/* Allocates slots in scratch for `capacity` distinct keys, unless there are enough, and then
 * inserts the first `id_count` ids. Of equal ones, the first keeps its index. */
void ew_reserve_slots(ew_context *ctx, ew_id_map *map, int64_t capacity, int64_t id_count);

/* The three stages of relabelling. The second writes the new number of ids to `new_id_count`. */
void ew_insert_ids(ew_context *ctx, const ew_relabel_args *args, ew_range list);
void ew_number_new_ids(ew_context *ctx, const ew_relabel_args *args, ew_range list,
                       int64_t *new_id_count);
void ew_resolve_slots(ew_context *ctx, const ew_relabel_args *args, ew_range list);

/* All three on the calling thread, without atomics or a scan. Returns the new number of ids. */
int64_t ew_relabel_serially(ew_context *ctx, ew_relabel_args args, int64_t length);
bool ew_prefers_serial_relabelling(const ew_context *ctx, int64_t length);

EW_INLINE uint32_t ew_get_initial_slot(const ew_id_map *map, uint32_t id, uint32_t root) {
    return ew_mulhi32(ew_hash32(map->salt + root * EW_GOLDEN64, id), map->slot_count);
}

EW_INLINE uint32_t ew_get_next_slot(const ew_id_map *map, uint32_t slot) {
    return slot + 1 == map->slot_count ? 0 : slot + 1;
}

EW_INLINE bool ew_matches_key(const ew_id_map *map, uint64_t stored, uint32_t id, uint32_t root,
                              int64_t id_count) {
    const uint32_t index = (uint32_t)stored;
    if (stored >> 32 != id || !map->roots) return stored >> 32 == id;
    return root == (index < id_count ? map->roots[index] : map->list_roots[index - id_count]);
}

/* The key's slot, or the empty slot where it would be inserted. */
EW_INLINE uint32_t ew_find_in_id_map(const ew_id_map *map, uint32_t id, uint32_t root) {
    uint32_t slot = ew_get_initial_slot(map, id, root);
    while (map->slots[slot] != EW_EMPTY_SLOT &&
           !ew_matches_key(map, map->slots[slot], id, root, INT64_MAX))
        slot = ew_get_next_slot(map, slot);
    return slot;
}

/* Inserts element i of a list and returns its slot, which keeps the minimum index. `is_unique`
 * asserts that no other element has the same key. */
EW_INLINE uint32_t ew_insert_min(const ew_id_map *map, uint32_t id, uint32_t root, int64_t id_count,
                                 int64_t i, bool is_unique) {
    const uint64_t value = (uint64_t)id << 32 | (uint64_t)(id_count + i);
    for (uint32_t slot = ew_get_initial_slot(map, id, root);; slot = ew_get_next_slot(map, slot)) {
        uint64_t stored = ew_atomic_load64(&map->slots[slot]);
        if (stored == EW_EMPTY_SLOT)
            stored = ew_atomic_cas64(&map->slots[slot], EW_EMPTY_SLOT, value);
        if (stored == EW_EMPTY_SLOT) return slot;
        if (!is_unique && ew_matches_key(map, stored, id, root, id_count)) {
            if (value < stored) ew_atomic_min64(&map->slots[slot], value);
            return slot;
        }
    }
}

/* Inserts ids[index], which is already numbered. Such keys are distinct if they have roots. */
EW_INLINE void ew_insert_numbered_id(const ew_id_map *map, int64_t index) {
    ew_insert_min(map, map->ids[index], map->roots ? map->roots[index] : 0, 0, index, map->roots);
}

EW_END_C
