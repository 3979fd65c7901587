/* A column whose keys are transformed into items as they are read. An item is a hashed or an
 * order-preserving key, of 4 bytes if the key fits and otherwise of 8. */
#pragma once

#include "core/keys.h"
#include "core/random.h"

/* Inclusive. It is empty if min > max. */
typedef struct {
    uint64_t min, max;
} ew_key_range;

typedef struct {
    ew_key_view keys;
    bool is_hashed;
    uint64_t salt; /* the hash seed, or else an XOR mask, which can reverse the order of the keys */

    /* If `offset_width` is set, an item of that many bytes is the masked key's offset from `min`,
     * shifted left. A row whose offset exceeds `max_offset` is missing. */
    int offset_width, shift;
    uint64_t min, max_offset;
    bool appends_row; /* in the bits that the shift frees, which makes the items distinct */
} ew_key_input;

EW_INLINE EW_HOST_DEVICE ew_key_input ew_make_hashed_input(ew_key_view keys, uint64_t salt) {
    const ew_key_input input = {.keys = keys, .is_hashed = true, .salt = salt};
    return input;
}

EW_INLINE ew_key_input ew_make_ordered_input(ew_key_view keys, bool descending) {
    const ew_key_input input = {.keys = keys,
                                .salt = descending ? ew_get_key_mask(&keys.format) : 0};
    return input;
}

/* Converts an ordered input to offsets in `range`. The shifted offsets must fit in 64 bits. */
EW_INLINE ew_key_input ew_make_offset_input(ew_key_input input, ew_key_range range, int shift) {
    input.min = input.salt ? range.max ^ input.salt : range.min;
    input.max_offset = range.max - range.min;
    input.shift = shift;
    input.offset_width = ew_bit_width(input.max_offset) + shift <= 32 ? 4 : 8;
    return input;
}

EW_INLINE EW_HOST_DEVICE int ew_get_item_width(const ew_key_input *input) {
    if (input->offset_width) return input->offset_width;
    return input->keys.format.width <= 4 ? 4 : 8;
}

/* Both hash functions are bijections, so equal items imply equal keys. */
EW_INLINE uint64_t ew_encode_item(const ew_key_input *input, int width, uint64_t key) {
    if (width == 8) return input->is_hashed ? ew_mix64(key ^ input->salt) : key ^ input->salt;
    return input->is_hashed ? ew_hash32(input->salt, (uint32_t)key) : (uint32_t)(key ^ input->salt);
}

/* Returns false if `key` is outside the range. */
EW_INLINE bool ew_encode_offset(const ew_key_input *input, uint64_t key, int64_t row,
                                uint64_t *item) {
    const uint64_t offset = (key ^ input->salt) - input->min;
    *item = offset << input->shift | (input->appends_row ? (uint64_t)row : 0);
    return offset <= input->max_offset;
}

/* Returns false if row i is missing. */
EW_INLINE bool ew_read_item(const ew_key_input *input, int64_t i, uint64_t *item) {
    uint64_t key;
    const bool is_present = ew_read_key(&input->keys, i, &key);
    if (input->offset_width) return ew_encode_offset(input, key, i, item) && is_present;
    *item = ew_encode_item(input, ew_get_item_width(input), key);
    return is_present;
}

EW_INLINE uint64_t ew_get_max_item(const ew_key_input *input) {
    return input->offset_width ? UINT64_MAX >> (64 - 8 * input->offset_width)
                               : ew_get_key_mask(&input->keys.format);
}

/* Extends a hashed item to 64 bits with both halves well mixed. The map is injective, and never
 * gives 0 for a 4-byte item. */
EW_INLINE uint64_t ew_widen_hash(uint64_t item, int width) {
    return width == 8 ? item : item << 32 | (uint32_t)((uint32_t)item * 0x9E3779B1U + 1);
}

EW_INLINE uint32_t ew_get_hash_partition(uint64_t hash, int partition_count) {
    return ew_mulhi32((uint32_t)(hash >> 32), (uint32_t)partition_count);
}
