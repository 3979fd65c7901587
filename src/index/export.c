/* An index keeps a copy of its keys only if it reads them again. Otherwise they are distinct, and
 * the table has each of them, or its bijective hash, with its row. O(rows + slots + bytes). */
#include "index/export.h"

#include "core/call.h"
#include "index/export_kernels.h"
#include "index/index.h"

/* `column` is a numeric column of `keys`. */
static recovered_keys recover_keys(ew_context *ctx, const ew_key_set *keys, ew_key_view column) {
    const int64_t row_count = keys->view.row_count;
    recover_key_args args = {.column = column,
                             .output = {EW_ZEROED_SCRATCH(ctx, uint64_t, row_count),
                                        EW_ZEROED_SCRATCH(ctx, uint8_t, row_count)}};
    if (!keys->has_duplicates && !ew_has_wide_keys(&keys->view) && !ew_get_table_keys(&keys->table))
        args.table = keys->table;
    int64_t count = args.table.kind == EW_HASH_TABLE ? ew_count_hash_slots(&args.table) : row_count;
    if (args.table.kind == EW_DIRECT_TABLE) {
        const ew_key_range range = args.table.direct.primary.range;
        count = (int64_t)(range.max - range.min) + 1;
    }
    if (row_count) EW_LAUNCH(ctx, recover_key, ew_make_range(count), &args);
    return args.output;
}

/* Sets the input members. */
static export_field_args decode_field(ew_context *ctx, const ew_index *index, int k) {
    const ew_key_encoder *encoder = &index->encoder;
    const ew_table_view *view = &index->keys.view;
    if (!encoder->field_count) {
        export_field_args args = {.column = view->columns[k]};
        if (ew_get_column_type(&args.column) < EW_DECIMAL128)
            args.rows = recover_keys(ctx, &index->keys, args.column.keys);
        return args;
    }
    const unpack_digit_args digits = {encoder->digits[k],
                                      recover_keys(ctx, &index->keys, view->columns[0].keys)};
    if (encoder->field_count > 1)
        EW_LAUNCH(ctx, unpack_digit, ew_make_range_with_cost(view->row_count, 4), &digits);
    return (export_field_args){.column = encoder->tables[k].slot_count
                                             ? encoder->tables[k].strings
                                             : index->key_types.columns[k],
                               .rows = digits.codes};
}

static void export_field(ew_context *ctx, const ew_index *index, int k, ew_exported_field *field) {
    const ew_range rows = ew_make_range(index->key_types.row_count);
    export_field_args args = decode_field(ctx, index, k);
    const bool is_string = ew_is_string(ew_get_column_type(&args.column));
    field->type = is_string ? EW_LARGE_STRING : ew_get_column_type(&args.column);
    field->scale = args.column.scale;
    const int64_t bytes = (rows.count + is_string) * ew_get_width(field->type);
    args.values = ew_prepare_output(ctx, "values", &field->values, EW_UINT8, bytes).data;
    args.is_missing =
        ew_prepare_output(ctx, "is_missing", &field->is_missing, EW_BOOL, rows.count).data;
    if (is_string) {
        if (!rows.count) ew_fill(ctx, args.values, 0, (size_t)bytes);
        const ew_pending_scan sizes = EW_COUNT(ctx, export_strings, rows, &args);
        args.chars = ew_prepare_output(ctx, "chars", &field->chars, EW_UINT8, sizes.total).data;
        EW_EMIT(ctx, export_strings, sizes, &args);
    } else if (field->type == EW_DECIMAL128) {
        EW_LAUNCH(ctx, export_decimal, rows, &args);
    } else {
        EW_LAUNCH(ctx, export_number, rows, &args);
    }
}

ew_status ew_export_index_field(ew_context *ctx, const ew_index *index, int field_index,
                                ew_exported_field *field) {
    if (ew_begin_call(ctx) && ew_check_object(ctx, "index", index) &&
        (ew_is_in_range(field_index, index->key_types.column_count) ||
         ew_fail(ctx, EW_INVALID, "field_index is %d, but the keys have %d fields", field_index,
                 index->key_types.column_count)))
        export_field(ctx, index, field_index, field);
    return ew_end_call(ctx);
}
