/* A warp's list of the columns that may be among a row's best, in ascending order. Its capacity is
 * a multiple of the tile length. A template; see score_rows.h. */

typedef struct {
    KEY *keys;
    uint32_t *columns;
    uint32_t size;
    KEY bound; /* a later column can be selected only with a greater key */
    int lane;
} TYPED(candidate_list);

#ifndef __CUDACC__
EW_INLINE ew_vector_mask TYPED(get_mask_above)(const KEY *keys, KEY bound) {
    uint8_t flags[VECTOR_LENGTH];
    for (int j = 0; j < VECTOR_LENGTH; j++) flags[j] = keys[j] > bound;
    return pack_flags(flags);
}
#endif

/* Appends those elements of each lane's vector, which starts at `column`, that are in `mask` and
 * above the bound. */
EW_INLINE void TYPED(append_candidates)(TYPED(candidate_list) * list, const ew_score_format *format,
                                        const KEY *elements, uint32_t column, ew_vector_mask mask) {
    KEY keys[VECTOR_LENGTH];
    EW_UNROLL for (int j = 0; j < VECTOR_LENGTH; j++) keys[j] =
        TYPED(encode_score)(format, elements[j]);
#ifdef __CUDACC__
    EW_UNROLL for (int j = 0; j < VECTOR_LENGTH; j++) {
        if (keys[j] <= list->bound) mask &= ~(1U << j);
    }
    const uint32_t count = __popc(mask), end = list->size + ew_warp_inclusive_sum32(count);
    uint32_t index = end - count;
    EW_UNROLL for (int j = 0; j < VECTOR_LENGTH; j++) {
        if (!(mask >> j & 1)) continue;
        list->keys[index] = keys[j];
        list->columns[index++] = column + j;
    }
    list->size = __shfl_sync(~0U, end, 31);
#else
    mask &= TYPED(get_mask_above)(keys, list->bound);
    KEY *kept_keys = list->keys + list->size;
    uint32_t *kept_columns = list->columns + list->size;
    list->size += (uint32_t)__builtin_popcountll(mask);
    if (mask == UINT64_MAX) {
        memcpy(kept_keys, keys, sizeof keys);
        for (uint32_t j = 0; j < VECTOR_LENGTH; j++) kept_columns[j] = column + j;
        return;
    }
    for (; mask; mask &= mask - 1) {
        const uint32_t j = (uint32_t)__builtin_ctzll(mask);
        *kept_keys++ = keys[j];
        *kept_columns++ = column + j;
    }
#endif
}

/* Fills the last tile with absent keys, so that loops over the list need no remainder. */
EW_INLINE void TYPED(pad_candidates)(const TYPED(candidate_list) * list) {
    const uint32_t end = EW_CEIL_DIV(list->size, TILE_LENGTH) * TILE_LENGTH;
    for (uint32_t i = list->size + list->lane; i < end; i += EW_WARP_SIZE) list->keys[i] = 0;
    ew_warp_sync();
}

/* Narrows [*low, *high] to the keys that it contains, of which there is at least one. */
EW_INLINE void TYPED(narrow_key_range)(const TYPED(candidate_list) * list, KEY *low, KEY *high) {
    const KEY below = (KEY)(*low - 1), above = (KEY)(*high + 1);
    KEY low_distance = 0, high_distance = 0; /* negated, so that keys in the range are greatest */
    FOR_EACH_KEY(list, key, {
        low_distance = MAX(low_distance, (KEY)(below - key));
        high_distance = MAX(high_distance, (KEY)(key - above));
    });
    *low = (KEY)(below - get_lane_max(low_distance, SCORE_BITS));
    *high = (KEY)(above + get_lane_max(high_distance, SCORE_BITS));
}

EW_INLINE uint32_t TYPED(count_keys_from)(const TYPED(candidate_list) * list, KEY pivot) {
    uint32_t count = 0;
    FOR_EACH_KEY(list, key, count += key >= pivot);
    return sum_lanes(count);
}

#ifdef __CUDACC__

/* Keeps the keys above `pivot` and those equal to it: all, or if `limits_ties` the first
 * `tie_limit`. */
EW_INLINE void TYPED(compact_candidates)(TYPED(candidate_list) * list, KEY pivot, bool limits_ties,
                                         uint32_t tie_limit) {
    int64_t size = 0, tie_count = 0;
    for (uint32_t base = 0; base < list->size; base += EW_WARP_SIZE) {
        const KEY key = list->keys[base + list->lane];
        const uint32_t column =
            base + list->lane < list->size ? list->columns[base + list->lane] : 0;
        bool is_kept = key >= pivot;
        if (limits_ties)
            is_kept &=
                (ew_warp_append(list->lane, key == pivot, &tie_count) < tie_limit) | (key > pivot);
        ew_warp_sync();
        const uint32_t index = (uint32_t)ew_warp_append(list->lane, is_kept, &size);
        if (!is_kept) continue;
        list->keys[index] = key;
        list->columns[index] = column;
    }
    list->size = (uint32_t)size;
    ew_warp_sync();
}

#else

/* The same, in time linear in the kept keys. */
EW_INLINE void TYPED(compact_candidates)(TYPED(candidate_list) * list, KEY pivot, bool limits_ties,
                                         uint32_t tie_limit) {
    KEY *keys = list->keys;
    uint32_t *columns = list->columns;
    size_t size = 0;
    for (size_t base = 0, end = list->size; base < end; base += VECTOR_LENGTH) {
        ew_vector_mask mask = TYPED(get_mask_above)(keys + base, (KEY)(pivot - 1));
        if (limits_ties) {
            ew_vector_mask ties = mask & ~TYPED(get_mask_above)(keys + base, pivot);
            for (; ties && tie_limit > 0; tie_limit--) ties &= ties - 1;
            mask ^= ties;
        }
        for (; mask; mask &= mask - 1) {
            const size_t i = base + (size_t)__builtin_ctzll(mask);
            keys[size] = keys[i];
            columns[size++] = columns[i];
        }
    }
    list->size = (uint32_t)size;
}

#endif

/* Keeps the best `k` to `limit` candidates of a list that has more. The pivot descends from the
 * greatest key in steps that double, starting at two binades, and is then bisected. */
EW_INLINE void TYPED(prune_candidates)(TYPED(candidate_list) * list, const ew_score_format *format,
                                       uint32_t k, uint32_t limit) {
    TYPED(pad_candidates)(list);
    KEY low = 1, high = (KEY)UINT64_MAX, step = (KEY)(UINT64_C(2) << format->fraction_bits);
    uint32_t count = list->size, higher_count = 0; /* of the keys from `low`, and above `high` */
    for (int round = 0; count > limit; round++) {
        if (round % NARROWING_PERIOD == 0) TYPED(narrow_key_range)(list, &low, &high);
        if (low == high) break;
        step = MIN(step, (KEY)((KEY)(high - low - 1) / 2));
        const KEY pivot = (KEY)(high - step);
        const uint32_t pivot_count = TYPED(count_keys_from)(list, pivot);
        if (pivot_count >= k) {
            low = pivot;
            count = pivot_count;
        } else {
            high = (KEY)(pivot - 1);
            higher_count = pivot_count;
            step = (KEY)(2 * step + 1);
        }
    }
    if (count > limit) TYPED(compact_candidates)(list, low, true, k - higher_count);
    else TYPED(compact_candidates)(list, low, false, 0);
    list->bound = low;
}

#ifdef __CUDACC__

/* Sorts 32-bit words of a key's leading bits and an index. Returns false if the truncation of the
 * keys has left candidates out of order. */
EW_INLINE bool TYPED(order_by_leading_bits)(const TYPED(candidate_list) * list, int words_per_lane,
                                            int index_bits, uint16_t *order) {
    KEY low = 1, high = (KEY)UINT64_MAX;
    TYPED(narrow_key_range)(list, &low, &high);
    const int shift = MAX(ew_bit_width((KEY)(high - low)) + index_bits - 32, 0);
    const uint32_t index_mask = (1U << index_bits) - 1;
    uint32_t words[EW_MAX_SORTED_CANDIDATES / 32];
    EW_UNROLL for (int j = 0; j < words_per_lane; j++) {
        const uint32_t i = 32 * j + list->lane;
        words[j] = i < list->size ? (uint32_t)((KEY)(list->keys[i] - low) >> shift) << index_bits |
                                        (index_mask - i)
                                  : 0;
    }
    sort_warp_words(words, words_per_lane, index_bits);
    EW_UNROLL for (int j = 0; j < words_per_lane; j++) order[list->lane * words_per_lane + j] =
        (uint16_t)(~words[j] & index_mask);
    ew_warp_sync();
    bool is_inverted = false;
    for (uint32_t i = list->lane + 1; shift > 0 && i < list->size; i += 32)
        is_inverted |= list->keys[order[i - 1]] < list->keys[order[i]];
    return !ew_warp_ballot(is_inverted);
}

/* Sets order[r] to the index of the candidate of rank r. */
EW_INLINE void TYPED(order_candidates)(const TYPED(candidate_list) * list, uint16_t *order) {
    TYPED(pad_candidates)(list);
    if (list->size <= EW_FEW_SORTED_CANDIDATES
            ? TYPED(order_by_leading_bits)(list, EW_FEW_SORTED_CANDIDATES / 32, 7, order)
            : TYPED(order_by_leading_bits)(list, EW_MAX_SORTED_CANDIDATES / 32, 9, order))
        return;
    ew_warp_sync();
    for (uint32_t i = list->lane; i < list->size; i += 32) {
        const KEY key = list->keys[i];
        uint32_t rank = 0;
        for (uint32_t j = 0; j < list->size; j++) rank += list->keys[j] > (KEY)(key - (j < i));
        order[rank] = (uint16_t)i;
    }
    ew_warp_sync();
}

#else

/* Counts the greater keys of a whole vector of candidates at a time, which has no branches to
 * mispredict. Equal keys take consecutive ranks. */
EW_INLINE void TYPED(order_candidates)(const TYPED(candidate_list) * list, uint16_t *order) {
    TYPED(pad_candidates)(list);
    const uint32_t size = list->size;
    uint16_t tie_counts[EW_MAX_SORTED_CANDIDATES];
    memset(tie_counts, 0, size * sizeof *tie_counts);
    for (uint32_t base = 0; base < size; base += VECTOR_LENGTH) {
        KEY keys[VECTOR_LENGTH], ranks[VECTOR_LENGTH];
        for (int j = 0; j < VECTOR_LENGTH; j++) {
            keys[j] = list->keys[base + j];
            ranks[j] = 0;
        }
        for (uint32_t i = 0; i < size; i++) {
            const KEY key = list->keys[i];
            _Pragma("omp simd")
            for (int j = 0; j < VECTOR_LENGTH; j++) ranks[j] += key > keys[j];
        }
        for (uint32_t j = 0; j < MIN(size - base, VECTOR_LENGTH); j++)
            order[ranks[j] + tie_counts[ranks[j]]++] = (uint16_t)(base + j);
    }
}

#endif
