/* Bindings of the hash index and of rank. */
#include "call.h"
#include "index/export.h"
#include "methods.h"
#include "options.h"
#include "parallel/column_conversion.h"

#define INDEX_CAPSULE "edgewise.Index"

/* One field of a column. A nonzero `type` reinterprets `values` as `row_count` such elements. */
typedef struct {
    ew_type type;
    int64_t row_count;
    ew_array values, validity;
    int64_t validity_offset;
    int scale;
    PyObject *buffers; /* a list of views */
} field_view;

static ew_column read_field(call *c, PyObject *dict) {
    static struct_member members[] = {MEMBER(field_view, type),
                                      MEMBER(field_view, row_count),
                                      MEMBER(field_view, values),
                                      MEMBER(field_view, validity),
                                      MEMBER(field_view, validity_offset),
                                      MEMBER(field_view, scale),
                                      MEMBER(field_view, buffers),
                                      {0}};
    field_view field = {.buffers = Py_None};
    read_struct(dict, members, &field);
    const int buffer_count = get_list_length(field.buffers);
    ew_array *buffers = allocate_temporary(c, buffer_count, sizeof *buffers);
    for (int k = 0; buffers && k < buffer_count; k++)
        buffers[k] = read_array(PyList_GetItem(field.buffers, k));
    if (field.type) field.values = (ew_array){field.values.data, field.row_count, field.type};
    return (ew_column){.values = field.values,
                       .validity = field.validity.data,
                       .validity_offset = field.validity_offset,
                       .scale = field.scale,
                       .buffers = buffers,
                       .buffer_count = buffer_count};
}

/* A column is the view of an array, or a list of field views. */
static ew_column read_column(call *c, PyObject *view) {
    if (!PyList_CheckExact(view)) return (ew_column){.values = read_array(view)};
    const int field_count = (int)PyList_Size(view);
    ew_column *fields = allocate_temporary(c, field_count, sizeof *fields);
    for (int k = 0; fields && k < field_count; k++)
        fields[k] = read_field(c, PyList_GetItem(view, k));
    return (ew_column){.fields = fields, .field_count = field_count};
}

static ew_column parse_column(call *c, argument_list *args, const char *name) {
    return read_column(c, parse_object(args, name));
}

static const ew_index *parse_index(argument_list *args) {
    PyObject *capsule = parse_object(args, "index");
    return PyErr_Occurred() ? NULL : PyCapsule_GetPointer(capsule, INDEX_CAPSULE);
}

static void destroy_index_capsule(PyObject *capsule) {
    ew_index_destroy(PyCapsule_GetPointer(capsule, INDEX_CAPSULE));
}

DEFINE_CALL(index_create) {
    const ew_column keys = parse_column(c, args, "keys");
    const ew_index_options options = parse_index_options(args, "options");
    ew_index *index = NULL;
    CALL_LIBRARY(c, ew_index_create(c->ctx, keys, &options, &index));
    PyObject *capsule = index ? PyCapsule_New(index, INDEX_CAPSULE, destroy_index_capsule) : NULL;
    if (!capsule) ew_index_destroy(index);
    return end_call(c, capsule);
}

/* Returns the values, the chars or None, the missing flags, and (type, scale). */
DEFINE_CALL(index_export_field) {
    const ew_index *index = parse_index(args);
    const int field_index = parse_int(args, "field_index");
    ew_exported_field field = {0};
    register_output(c, &field.values, EW_DEFAULT_TYPE);
    register_output(c, &field.chars, EW_DEFAULT_TYPE);
    register_output(c, &field.is_missing, EW_DEFAULT_TYPE);
    CALL_LIBRARY(c, ew_export_index_field(c->ctx, index, field_index, &field));
    return end_call(c, PyErr_Occurred() ? NULL : Py_BuildValue("ii", field.type, field.scale));
}

typedef ew_status (*query_function)(ew_context *, const ew_index *, ew_column, ew_array *);

static PyObject *query_index(call *c, argument_list *args, query_function query) {
    const ew_index *index = parse_index(args);
    const ew_column probes = parse_column(c, args, "probes");
    ew_array results;
    register_output(c, &results, parse_output_type(args));
    CALL_LIBRARY(c, query(c->ctx, index, probes, &results));
    return end_call(c, NULL);
}

DEFINE_CALL(index_contains) { return query_index(c, args, ew_index_contains); }
DEFINE_CALL(index_count) { return query_index(c, args, ew_index_count); }
DEFINE_CALL(index_find_first) { return query_index(c, args, ew_index_find_first); }

typedef ew_status (*join_function)(ew_context *, const ew_index *, ew_column, ew_array *,
                                   ew_array *);

static PyObject *join_index(call *c, argument_list *args, join_function join) {
    const ew_index *index = parse_index(args);
    const ew_column probes = parse_column(c, args, "probes");
    const ew_type type = parse_output_type(args);
    ew_array probe_rows, key_rows;
    register_output(c, &probe_rows, type);
    register_output(c, &key_rows, type);
    CALL_LIBRARY(c, join(c->ctx, index, probes, &probe_rows, &key_rows));
    return end_call(c, NULL);
}

DEFINE_CALL(index_join) { return join_index(c, args, ew_index_join); }
DEFINE_CALL(index_left_join) { return join_index(c, args, ew_index_left_join); }
DEFINE_CALL(index_outer_join) { return join_index(c, args, ew_index_outer_join); }

DEFINE_CALL(index_join_size) {
    const ew_index *index = parse_index(args);
    const ew_column probes = parse_column(c, args, "probes");
    int64_t size = 0;
    CALL_LIBRARY(c, ew_index_join_size(c->ctx, index, probes, &size));
    return end_call(c, PyLong_FromLongLong(size));
}

DEFINE_CALL(isin) {
    const ew_column probes = parse_column(c, args, "probes");
    const ew_column keys = parse_column(c, args, "keys");
    const ew_index_options options = parse_index_options(args, "options");
    ew_array found;
    register_output(c, &found, EW_DEFAULT_TYPE);
    CALL_LIBRARY(c, ew_isin(c->ctx, probes, keys, &options, &found));
    return end_call(c, NULL);
}

typedef ew_status (*grouping_function)(ew_context *, ew_column, const ew_index_options *,
                                       ew_array *, ew_array *, ew_array *);

/* Returns the codes or counts, and either the distinct values or the first row of each. */
static PyObject *group_values(call *c, argument_list *args, grouping_function group) {
    const ew_column values = parse_column(c, args, "values");
    const ew_index_options options = parse_index_options(args, "options");
    const ew_type type = parse_output_type(args);
    const bool return_first_rows = parse_bool(args, "return_first_rows");
    ew_array results, distinct;
    register_output(c, &results, type);
    register_output(c, &distinct, EW_DEFAULT_TYPE);
    CALL_LIBRARY(c, group(c->ctx, values, &options, &results, return_first_rows ? NULL : &distinct,
                          return_first_rows ? &distinct : NULL));
    return end_call(c, NULL);
}

DEFINE_CALL(factorize) { return group_values(c, args, ew_factorize); }
DEFINE_CALL(count_values) { return group_values(c, args, ew_count_values); }

DEFINE_CALL(find_duplicates) {
    const ew_column values = parse_column(c, args, "values");
    const ew_keep_rule keep = (ew_keep_rule)parse_int(args, "keep");
    const ew_index_options options = parse_index_options(args, "options");
    ew_array is_duplicate;
    register_output(c, &is_duplicate, EW_DEFAULT_TYPE);
    CALL_LIBRARY(c, ew_find_duplicates(c->ctx, values, keep, &options, &is_duplicate));
    return end_call(c, NULL);
}

DEFINE_CALL(rank) {
    const ew_column values = parse_column(c, args, "values");
    PyObject *by = parse_object(args, "by");
    const ew_column groups = read_column(c, by);
    ew_rank_options options = parse_rank_options(args, "options");
    options.by = by == Py_None ? NULL : &groups;
    ew_array ranks;
    register_output(c, &ranks, parse_output_type(args));
    CALL_LIBRARY(c, ew_rank(c->ctx, values, &options, &ranks));
    return end_call(c, NULL);
}

DEFINE_CALL(gather_by_code) {
    const ew_column codes = read_field(c, parse_object(args, "codes"));
    const ew_array table = parse_array(args, "table");
    const bool packs_bits = parse_bool(args, "packs_bits");
    ew_array results;
    register_output(c, &results, EW_DEFAULT_TYPE);
    CALL_LIBRARY(c, ew_gather_by_code(c->ctx, codes, table, packs_bits, &results));
    return end_call(c, NULL);
}

DEFINE_CALL(encode_padded_utf8) {
    const ew_array code_points = parse_array(args, "code_points");
    const int64_t width = parse_int64(args, "width");
    ew_array bytes;
    bool is_encodable = false;
    register_output(c, &bytes, EW_DEFAULT_TYPE);
    CALL_LIBRARY(c, ew_encode_padded_utf8(c->ctx, code_points, width, &bytes, &is_encodable));
    return end_call(c, PyBool_FromLong(is_encodable));
}

DEFINE_CALL(view_padded_strings) {
    const ew_array bytes = parse_array(args, "data");
    const int64_t width = parse_int64(args, "width");
    const int64_t buffer_rows = parse_int64(args, "buffer_rows");
    ew_array views;
    register_output(c, &views, EW_DEFAULT_TYPE);
    CALL_LIBRARY(c, ew_view_padded_strings(c->ctx, bytes, width, buffer_rows, &views));
    return end_call(c, NULL);
}

PyMethodDef column_methods[] = {METHOD(index_create),        METHOD(index_export_field),
                                METHOD(index_contains),      METHOD(index_count),
                                METHOD(index_find_first),    METHOD(index_join),
                                METHOD(index_left_join),     METHOD(index_outer_join),
                                METHOD(index_join_size),     METHOD(isin),
                                METHOD(factorize),           METHOD(count_values),
                                METHOD(find_duplicates),     METHOD(rank),
                                METHOD(gather_by_code),      METHOD(encode_padded_utf8),
                                METHOD(view_padded_strings), {NULL}};
