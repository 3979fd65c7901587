#pragma once

#include "index/key_encoder.h"
#include "index/table.h"
#include "parallel/kernel.h"

/* The order-preserving key of each row. Both arrays start as zeros. */
typedef struct {
    uint64_t *keys;
    uint8_t *is_present;
} recovered_keys;

/* The inverses of ew_mix64 and ew_hash32. The factors are the modular inverses of theirs. */
EW_INLINE uint64_t invert_mix64(uint64_t x) {
    x = (x ^ x >> 31 ^ x >> 62) * UINT64_C(0x319642B2D24D8EC3);
    x = (x ^ x >> 27 ^ x >> 54) * UINT64_C(0x96DE1B173F119089);
    return x ^ x >> 30 ^ x >> 60;
}

EW_INLINE uint32_t invert_hash32(uint64_t key, uint32_t x) {
    x *= 0x7ED1B41DU;
    x = (x ^ x >> 15 ^ x >> 30) * 0xA5CB9243U - (uint32_t)(key >> 32);
    return (x ^ x >> 16) * 0x0E8B2F51U ^ (uint32_t)key;
}

typedef struct {
    ew_table table;
    ew_key_view column; /* without a table, the keys; otherwise only their format is valid */
    recovered_keys output;
} recover_key_args;

/* An item is a slot of a table without duplicates, or a row of the column. */
EW_INLINE void recover_key(const recover_key_args *a, int64_t i) {
    uint32_t row = (uint32_t)i;
    uint64_t key = 0;
    if (a->table.kind == EW_HASH_TABLE) {
        const ew_hash_table *table = &a->table.hash;
        const uint64_t hash = table->hashes[i];
        if (!hash || i % table->stride >= table->probing.slot_count) return;
        row = ~table->first_rows[i];
        key = a->column.format.width == 8 ? invert_mix64(hash) ^ table->salt
                                          : invert_hash32(table->salt, (uint32_t)(hash >> 32));
    } else if (a->table.kind == EW_DIRECT_TABLE) {
        row = ~a->table.direct.primary.words[i];
        if (row == UINT32_MAX) return;
        key = a->table.direct.primary.range.min + (uint64_t)i;
    } else if (a->table.kind == EW_RANGE_TABLE) {
        key = a->table.range.min + (uint64_t)i;
    } else if (!ew_read_key(&a->column, i, &key)) {
        return;
    }
    a->output.keys[row] = key;
    a->output.is_present[row] = 1;
}
EW_KERNEL(recover_key, recover_key_args)

typedef struct {
    ew_digit_format format;
    recovered_keys codes;
} unpack_digit_args;

/* Replaces a tuple's code with the key of one field. */
EW_INLINE void unpack_digit(const unpack_digit_args *a, int64_t i) {
    const uint64_t radix = MAX(a->format.key_count + a->format.has_missing_digit, 1);
    const uint64_t digit = a->codes.keys[i] / a->format.stride % radix;
    a->codes.keys[i] = a->format.min_key + digit;
    a->codes.is_present[i] &= digit < a->format.key_count;
}
EW_KERNEL(unpack_digit, unpack_digit_args)

typedef struct {
    ew_column_view column; /* of a number, only the format is valid */
    recovered_keys rows;   /* absent for decimals. The key of a string is its row in `column` */
    void *values;
    uint8_t *chars, *is_missing;
} export_field_args;

EW_INLINE void export_number(const export_field_args *a, int64_t i) {
    const ew_number_format *format = &a->column.keys.format;
    const bool is_present = a->rows.is_present[i];
    a->is_missing[i] = !is_present;
    ew_write_bits(a->values, format->width, i,
                  is_present ? ew_decode_key(format, a->rows.keys[i]) : 0);
}
EW_KERNEL(export_number, export_field_args)

EW_INLINE void export_decimal(const export_field_args *a, int64_t i) {
    const bool is_present = ew_is_valid(&a->column.keys, i);
    a->is_missing[i] = !is_present;
    for (int64_t half = 2 * i; half < 2 * i + 2; half++)
        ((uint64_t *)a->values)[half] =
            is_present ? ((const uint64_t *)a->column.keys.data)[half] : 0;
}
EW_KERNEL(export_decimal, export_field_args)

/* Returns -1 if row i is missing. */
EW_INLINE int64_t get_string_row(const export_field_args *a, int64_t i) {
    if (a->rows.keys) return a->rows.is_present[i] ? (int64_t)a->rows.keys[i] : -1;
    return ew_is_valid(&a->column.keys, i) ? i : -1;
}

EW_INLINE int64_t export_strings_count(const export_field_args *a, int64_t i) {
    const int64_t row = get_string_row(a, i);
    return row < 0 ? 0 : ew_get_string(&a->column, row).size;
}

EW_INLINE void export_strings_emit(const export_field_args *a, int64_t i, int64_t prefix,
                                   int64_t size) {
    const int64_t row = get_string_row(a, i);
    a->is_missing[i] = row < 0;
    ew_write_offset((int64_t *)a->values, i, prefix, size);
    if (size) memcpy(a->chars + prefix, ew_get_string(&a->column, row).bytes, (size_t)size);
}
EW_SCAN_KERNEL(export_strings, export_field_args)
