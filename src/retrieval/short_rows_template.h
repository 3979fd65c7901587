/* The kernels of short_rows_cpu.c. A template; see score_rows.h. */

typedef KEY TYPED(lane_vector)[LANES];

/* Sets keys[column][lane] for `row_count` rows from `first_row`. An excluded score gets the key 0,
 * and the unused lanes repeat the last row. */
EW_INLINE void TYPED(transpose_rows)(const ew_score_rows *scores, int64_t first_row, int row_count,
                                     TYPED(lane_vector) *restrict keys) {
    const int64_t columns = scores->columns;
    for (int lane = 0; lane < LANES; lane++) {
        const KEY *elements =
            (const KEY *)scores->elements.data + (first_row + MIN(lane, row_count - 1)) * columns;
#pragma GCC unroll 4
        for (int64_t column = 0; column < columns; column++) keys[column][lane] = elements[column];
    }
    KEY max_keys[LANES] = {0}; /* minus 1, as in get_max_key */
    for (int64_t column = 0; column < columns; column++)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            keys[column][lane] = TYPED(encode_score)(&scores->format, keys[column][lane]);
            max_keys[lane] = MAX(max_keys[lane], (KEY)(keys[column][lane] - 1));
        }
    for (int lane = 0; lane < row_count; lane++) {
        if (max_keys[lane] >= (KEY)scores->format.max_key)
            ew_record_error(&scores->errors->nan_row, scores->first_row + first_row + lane);
        if (!scores->exclude.rows) continue;
        for (ew_exclusion_cursor cursor = get_exclusions(scores, first_row + lane);
             cursor.column < columns; move_cursor(&cursor, cursor.index + 1))
            keys[cursor.column][lane] = 0;
    }
}

/* Inserts `column` into each lane's descending list of `size` keys, after any equal ones. */
EW_INLINE void TYPED(insert_column)(const KEY *restrict keys, KEY column, int64_t size,
                                    TYPED(lane_vector) *restrict best_keys,
                                    TYPED(lane_vector) *restrict best_columns) {
    KEY carried_keys[LANES], carried_columns[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        carried_keys[lane] = keys[lane];
        carried_columns[lane] = column;
    }
    for (int64_t rank = 0; rank < size; rank++)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            const KEY old_key = best_keys[rank][lane], old_column = best_columns[rank][lane];
            const KEY difference =
                (old_column ^ carried_columns[lane]) & (KEY)(0 - (KEY)(keys[lane] > old_key));
            best_keys[rank][lane] = MAX(old_key, carried_keys[lane]);
            carried_keys[lane] = MIN(old_key, carried_keys[lane]);
            best_columns[rank][lane] = old_column ^ difference;
            carried_columns[lane] ^= difference;
        }
}

/* A listed column is one-based, so that 0 is an absent one. */
EW_INLINE void TYPED(write_rows)(const selection_args *a, int64_t first_row, int row_count,
                                 TYPED(lane_vector) * best_columns, ew_type id_type) {
    const int64_t k = a->k, size = MIN(k, a->scores.columns);
    const ew_array items = {a->items.data, 0, id_type};
    const KEY lowest = (KEY)a->scores.format.lowest;
    for (int lane = 0; lane < row_count; lane++) {
        const int64_t row = first_row + lane, begin = (a->scores.first_row + row) * k;
        const KEY *elements = (const KEY *)a->scores.elements.data + row * a->scores.columns;
        KEY *values = (KEY *)a->values.data + begin;
        for (int64_t rank = 0; rank < k; rank++) {
            const int64_t column = rank < size ? (int64_t)best_columns[rank][lane] - 1 : -1;
            ew_write_id(items, begin + rank, column);
            values[rank] = column < 0 ? lowest : elements[column];
        }
    }
}

EW_INLINE void TYPED(select_transposed)(const selection_args *a, ew_worker worker) {
    const int64_t columns = a->scores.columns, size = MIN(a->k, columns);
    TYPED(lane_vector) *keys = worker.memory, *best_keys = keys + columns;
    TYPED(lane_vector) *best_columns = best_keys + size;
    for (int64_t group = get_first_item(a->work, worker); group < get_item_end(a->work, worker);
         group++) {
        const int64_t first_row = group * LANES;
        const int row_count = (int)MIN(a->scores.rows - first_row, LANES);
        TYPED(transpose_rows)(&a->scores, first_row, row_count, keys);
        memset(best_keys, 0, 2 * (size_t)size * sizeof *best_keys);
        for (int64_t column = 0; column < columns; column++)
            TYPED(insert_column)(keys[column], (KEY)(column + 1), MIN(column + 1, size), best_keys,
                                 best_columns);
        if (a->items.type == EW_INT64)
            TYPED(write_rows)(a, first_row, row_count, best_columns, EW_INT64);
        else TYPED(write_rows)(a, first_row, row_count, best_columns, EW_INT32);
    }
}
EW_ROW_KERNEL(TYPED(select_transposed), selection_args)

/* A target that is out of range gets an arbitrary count, and write_target_rank reports it. */
EW_INLINE void TYPED(compare_transposed)(const comparison_args *a, ew_worker worker) {
    const int64_t columns = a->scores.columns;
    TYPED(lane_vector) *keys = worker.memory;
    for (int64_t group = get_first_item(a->work, worker); group < get_item_end(a->work, worker);
         group++) {
        const int64_t first_row = group * LANES;
        const int row_count = (int)MIN(a->scores.rows - first_row, LANES);
        TYPED(transpose_rows)(&a->scores, first_row, row_count, keys);
        KEY target_keys[LANES] = {0}, counts[LANES] = {0};
        for (int lane = 0; lane < row_count; lane++) {
            const int64_t row = first_row + lane, target = ew_read_id(a->targets, row);
            if (!ew_is_in_range(target, columns)) continue;
            const KEY bits = ((const KEY *)a->scores.elements.data)[row * columns + target];
            target_keys[lane] = TYPED(encode_score)(&a->scores.format, bits);
            keys[target][lane] = 0;
        }
        const KEY first_offset = a->ties == EW_MAX, second_offset = a->ties != EW_MIN;
        for (int64_t column = 0; column < columns; column++)
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++) {
                const KEY key = keys[column][lane], target_key = target_keys[lane];
                counts[lane] += (KEY)(key > (KEY)(target_key - first_offset));
                counts[lane] += (KEY)(key > (KEY)(target_key - second_offset));
            }
        for (int lane = 0; lane < row_count; lane++) a->counts[first_row + lane] = counts[lane];
    }
}
EW_ROW_KERNEL(TYPED(compare_transposed), comparison_args)
