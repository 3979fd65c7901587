#define EW_CPU_ONLY
#include "parallel/column_conversion.h"

#include "core/call.h"
#include "parallel/batch.h"
#include "parallel/column.h"

enum {
    CACHE_LINE_BYTES = 64,
    PREFETCH_BYTES = 4096,
    GATHERED_ROWS = 128, /* few enough for their prefetches to overlap the computation */
    MAX_COMPARED_CODES = 4,
    MAX_CODE_POINT = 0x10FFFF
};

typedef struct {
    ew_key_view codes;
    ew_array table, results;
    bool packs_bits;
    bool is_sparse; /* `table` is EW_BOOL, and true only at `true_indexes` */
    uint32_t true_indexes[MAX_COMPARED_CODES];
    ew_error_index *error;
} gather_args;

/* An index that does not fit in 32 bits saturates. */
EW_INLINE void read_table_indexes(const void *codes, ew_type type, int64_t begin, int size,
                                  uint32_t *restrict indexes) {
    for (int k = 0; k < size; k++) {
        const int64_t code = ew_read_id((ew_array){(void *)codes, 0, type}, begin + k);
        if (type == EW_UINT32) indexes[k] = MIN((uint32_t)code, UINT32_MAX - 1) + 1;
        else if (ew_get_width(type) < 8) indexes[k] = (uint32_t)code + 1;
        else if (type == EW_UINT64) indexes[k] = (uint32_t)MIN((uint64_t)code, UINT32_MAX - 1) + 1;
        else indexes[k] = (uint32_t)MIN((uint64_t)code + 1, UINT32_MAX);
    }
}

EW_INLINE void gather_elements(const void *restrict table, int width, const uint32_t *indexes,
                               int size, void *restrict results) {
#pragma GCC unroll 8
    for (int k = 0; k < size; k++)
        ew_write_bits(results, width, k, ew_read_bits(table, width, indexes[k]));
}

/* Replaces each index with its element of a table of EW_BOOL. */
EW_INLINE void gather_flags(const gather_args *a, uint32_t *restrict indexes, int size) {
    if (!a->is_sparse) {
#pragma GCC unroll 8
        for (int k = 0; k < size; k++) indexes[k] = ((const uint8_t *)a->table.data)[indexes[k]];
        return;
    }
    for (int k = 0; k < size; k++) {
        uint32_t is_true = 0;
        for (int j = 0; j < MAX_COMPARED_CODES; j++) is_true |= indexes[k] == a->true_indexes[j];
        indexes[k] = is_true;
    }
}

EW_INLINE void pack_flags(uint32_t *restrict flags, int size, uint32_t *restrict words) {
    for (int k = size; k % 32; k++) flags[k] = 0;
    for (int word = 0; word < EW_CEIL_DIV(size, 32); word++) {
        uint32_t bits = 0;
        for (int k = 0; k < 32; k++) bits |= (uint32_t)(flags[32 * word + k] != 0) << k;
        words[word] = bits;
    }
}

EW_INLINE void gather_batch(const gather_args *a, int64_t begin, int size) {
    const ew_key_view *codes = &a->codes;
    uint32_t indexes[GATHERED_ROWS] EW_BATCH_ALIGNED = {0}, max_index = 0;
    for (int k = 0; k < size * codes->format.width; k += CACHE_LINE_BYTES)
        ew_prefetch_on_cpu(codes->data, begin * codes->format.width + PREFETCH_BYTES + k, 1);
    switch (codes->format.type) {
    case EW_INT8: read_table_indexes(codes->data, EW_INT8, begin, size, indexes); break;
    case EW_INT16: read_table_indexes(codes->data, EW_INT16, begin, size, indexes); break;
    case EW_INT32: read_table_indexes(codes->data, EW_INT32, begin, size, indexes); break;
    case EW_UINT8: read_table_indexes(codes->data, EW_UINT8, begin, size, indexes); break;
    case EW_UINT32: read_table_indexes(codes->data, EW_UINT32, begin, size, indexes); break;
    default: read_table_indexes(codes->data, codes->format.type, begin, size, indexes);
    }
    for (int k = 0; codes->validity && k < size; k++)
        indexes[k] &= 0U - ew_is_valid(codes, begin + k);
    for (int k = 0; k < size; k++) max_index = MAX(max_index, indexes[k]);
    if (max_index >= a->table.len) {
        for (int k = 0; k < size; k++)
            if (indexes[k] >= a->table.len) ew_record_error(a->error, begin + k);
        return;
    }
    if (a->packs_bits) {
        gather_flags(a, indexes, size);
        pack_flags(indexes, size, (uint32_t *)a->results.data + begin / 32);
        return;
    }
    const int width = ew_get_width(a->table.type);
    void *results = (char *)a->results.data + begin * width;
    if (width == 1) gather_elements(a->table.data, 1, indexes, size, results);
    else if (width == 2) gather_elements(a->table.data, 2, indexes, size, results);
    else if (width == 4) gather_elements(a->table.data, 4, indexes, size, results);
    else gather_elements(a->table.data, 8, indexes, size, results);
}

EW_INLINE void gather_by_code(const gather_args *a, ew_worker worker) {
    const ew_row_range rows = ew_get_worker_rows(worker, a->codes.len);
    int64_t begin = rows.begin;
    for (; begin + GATHERED_ROWS <= rows.end; begin += GATHERED_ROWS)
        gather_batch(a, begin, GATHERED_ROWS);
    if (begin < rows.end) gather_batch(a, begin, (int)(rows.end - begin));
}
EW_BATCH_KERNEL(gather_by_code, gather_args)

/* Comparing with a few indexes vectorizes, which a gather does not. */
static bool list_true_indexes(ew_array table, uint32_t *indexes) {
    memset(indexes, 0xFF, MAX_COMPARED_CODES * sizeof *indexes);
    int count = 0;
    for (int64_t index = 0; index < table.len; index++) {
        if (!((const uint8_t *)table.data)[index]) continue;
        if (count == MAX_COMPARED_CODES) return false;
        indexes[count++] = (uint32_t)index;
    }
    return true;
}

static bool begin_cpu_call(ew_context *ctx) {
    return ew_begin_call(ctx) &&
           (ctx->config.device == EW_CPU || ew_fail(ctx, EW_INVALID, "context must be on the CPU"));
}

ew_status ew_gather_by_code(ew_context *ctx, ew_column codes, ew_array table, bool packs_bits,
                            ew_array *results) {
    if (begin_cpu_call(ctx) && ew_check_ids(ctx, "codes", codes.values) &&
        ew_check_array(ctx, "table", table) && ew_check_count(ctx, "table", table.len)) {
        gather_args args = {.codes = ew_view_column_as_keys(codes),
                            .table = table,
                            .packs_bits = packs_bits,
                            .error = EW_ZEROED_SCRATCH(ctx, ew_error_index, 1)};
        if (packs_bits && table.type != EW_BOOL)
            ew_fail(ctx, EW_WRONG_TYPE, "table must be bool with packs_bits, not %s",
                    ew_type_name(table.type));
        const int64_t len = packs_bits ? EW_CEIL_DIV(codes.values.len, 32) : codes.values.len;
        args.results =
            ew_prepare_output(ctx, "results", results, packs_bits ? EW_UINT32 : table.type, len);
        args.is_sparse = packs_bits && list_true_indexes(table, args.true_indexes);
        EW_LAUNCH_WORKERS(ctx, gather_by_code, ew_make_batch_grid(ctx, codes.values.len), &args);
        ew_check_id_error(ctx, "dictionary indices", ew_copy_error_to_host(ctx, args.error),
                          codes.values, table.len - 1);
    }
    return ew_end_call(ctx);
}

typedef struct {
    const uint32_t *code_points;
    int64_t row_count, width;
    uint8_t *bytes;
    int64_t byte_width;
    uint32_t *max_code_point; /* a surrogate counts as UINT32_MAX */
} utf8_args;

/* Converts ASCII. For other text, it only finds the maximum code point. */
EW_INLINE void narrow_code_points(const utf8_args *a, ew_worker worker) {
    const ew_row_range units = ew_get_worker_rows(worker, a->row_count * a->width);
    const uint32_t *restrict code_points = a->code_points;
    uint8_t *restrict bytes = a->bytes;
    uint32_t max = 0;
    EW_FOR_ROWS (i, worker, units) {
        bytes[i] = (uint8_t)code_points[i];
        max = MAX(max, code_points[i] | (0U - (code_points[i] >> 11 == 0xD800 >> 11)));
    }
    ew_atomic_max32(a->max_code_point, max);
}
EW_BATCH_KERNEL(narrow_code_points, utf8_args)

EW_INLINE int get_utf8_size(uint32_t code_point) {
    return 1 + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
}

EW_INLINE void encode_utf8_row(const utf8_args *a, int64_t row) {
    uint8_t *bytes = a->bytes + row * a->byte_width;
    memset(bytes, 0, (size_t)a->byte_width);
    for (int64_t i = row * a->width; i < (row + 1) * a->width; i++) {
        const uint32_t code_point = a->code_points[i];
        if (code_point < 0x80) {
            *bytes++ = (uint8_t)code_point;
            continue;
        }
        const int size = get_utf8_size(code_point);
        *bytes++ = (uint8_t)(0xF00 >> size | code_point >> 6 * (size - 1));
        for (int k = size - 2; k >= 0; k--) *bytes++ = 0x80 | (code_point >> 6 * k & 0x3F);
    }
}
EW_KERNEL(encode_utf8_row, utf8_args)

static bool check_padded_rows(ew_context *ctx, const char *name, ew_array units, ew_type type,
                              int64_t width) {
    if (units.type != type)
        return ew_fail(ctx, EW_WRONG_TYPE, "%s must be %s, not %s", name, ew_type_name(type),
                       ew_type_name(units.type));
    if (width < 1 || width > INT32_MAX || units.len % width)
        return ew_fail(ctx, EW_INVALID,
                       "width is %" PRId64 ", but must be a divisor of the length %" PRId64
                       " of %s, and below 2^31",
                       width, units.len, name);
    return ew_check_array(ctx, name, units);
}

ew_status ew_encode_padded_utf8(ew_context *ctx, ew_array code_points, int64_t width,
                                ew_array *bytes, bool *is_encodable) {
    if (begin_cpu_call(ctx) &&
        check_padded_rows(ctx, "code_points", code_points, EW_UINT32, width)) {
        uint32_t max_code_point = 0;
        utf8_args args = {.code_points = code_points.data,
                          .row_count = code_points.len / width,
                          .width = width,
                          .max_code_point = &max_code_point};
        args.bytes = ew_prepare_output(ctx, "bytes", bytes, EW_UINT8, 4 * code_points.len).data;
        EW_LAUNCH_WORKERS(ctx, narrow_code_points, ew_make_batch_grid(ctx, code_points.len), &args);
        args.byte_width = width * get_utf8_size(max_code_point);
        *is_encodable = max_code_point <= MAX_CODE_POINT;
        if (*is_encodable && args.byte_width > width)
            EW_LAUNCH(ctx, encode_utf8_row, ew_make_range_with_cost(args.row_count, width), &args);
        if (ew_ok(ctx)) bytes->len = args.row_count * args.byte_width;
    }
    return ew_end_call(ctx);
}

typedef struct {
    ew_array bytes;
    int64_t width, buffer_rows;
    uint64_t *view_words;
} padded_view_args;

/* The size without trailing zeros. `head` is the first word. */
EW_INLINE int64_t get_trimmed_size(const uint8_t *bytes, int64_t size, uint64_t head) {
    for (; size > 8; size -= 8) {
        const uint64_t word = ew_load_word(bytes + size - 8);
        if (word) return size - __builtin_clzll(word) / 8;
    }
    return EW_CEIL_DIV(ew_bit_width(head), 8);
}

EW_INLINE void view_padded_string(const padded_view_args *a, int64_t row) {
    const ew_string padded = {.bytes = (const uint8_t *)a->bytes.data + row * a->width,
                              .size = a->width,
                              .readable_size = a->bytes.len - row * a->width};
    const uint64_t head = ew_load_string_word(padded, 0);
    const uint64_t size = (uint64_t)get_trimmed_size(padded.bytes, a->width, head);
    a->view_words[2 * row] = size | head << 32;
    if (size <= EW_INLINE_STRING_BYTES) {
        a->view_words[2 * row + 1] = ew_load_string_word(padded, 4);
    } else {
        const int64_t buffer = row < a->buffer_rows ? 0 : row / a->buffer_rows;
        a->view_words[2 * row + 1] =
            (uint64_t)(buffer | (row - buffer * a->buffer_rows) * a->width << 32);
    }
}
EW_KERNEL(view_padded_string, padded_view_args)

ew_status ew_view_padded_strings(ew_context *ctx, ew_array bytes, int64_t width,
                                 int64_t buffer_rows, ew_array *views) {
    if (begin_cpu_call(ctx) && check_padded_rows(ctx, "bytes", bytes, EW_UINT8, width)) {
        if (buffer_rows < 1 || buffer_rows > INT32_MAX / width)
            ew_fail(ctx, EW_INVALID,
                    "buffer_rows is %" PRId64 ", outside the range [1, %" PRId64 "]", buffer_rows,
                    INT32_MAX / width);
        const int64_t row_count = bytes.len / width;
        const padded_view_args args = {
            .bytes = bytes,
            .width = width,
            .buffer_rows = buffer_rows,
            .view_words = ew_prepare_output(ctx, "views", views, EW_UINT64, 2 * row_count).data};
        EW_LAUNCH(ctx, view_padded_string, ew_make_range(row_count), &args);
    }
    return ew_end_call(ctx);
}
