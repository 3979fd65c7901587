#include "views.h"

#include <string.h>

#define GRAPH_CAPSULE "edgewise.Graph"
#define WEIGHT_TABLE_CAPSULE "edgewise.WeightTable"

static const struct {
    uint8_t dlpack_code;
    const char *buffer_formats; /* format characters of the buffer protocol */
} element_types[] = {
    [EW_BOOL] = {DL_BOOL, "?"},     [EW_INT8] = {DL_INT, "b"},       [EW_INT16] = {DL_INT, "h"},
    [EW_INT32] = {DL_INT, "il"},    [EW_INT64] = {DL_INT, "lq"},     [EW_UINT8] = {DL_UINT, "B"},
    [EW_UINT16] = {DL_UINT, "H"},   [EW_UINT32] = {DL_UINT, "IL"},   [EW_UINT64] = {DL_UINT, "LQ"},
    [EW_FLOAT16] = {DL_FLOAT, "e"}, [EW_BFLOAT16] = {DL_BFLOAT, ""}, [EW_FLOAT32] = {DL_FLOAT, "f"},
    [EW_FLOAT64] = {DL_FLOAT, "d"}};

uint8_t get_dlpack_code(ew_type type) { return element_types[type].dlpack_code; }

static ew_array read_buffer(PyObject *object) {
    ew_array array = {0};
    Py_buffer buffer;
    if (PyObject_GetBuffer(object, &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) return array;
    const char *format = buffer.format + (buffer.format[0] == '=' || buffer.format[0] == '<');
    for (ew_type type = EW_BOOL; type <= EW_FLOAT64 && format[0] && !format[1]; type++)
        if (ew_type_width(type) == buffer.itemsize &&
            strchr(element_types[type].buffer_formats, format[0]))
            array = (ew_array){buffer.buf, buffer.len / buffer.itemsize, type};
    if (!array.type)
        PyErr_Format(PyExc_TypeError, "the buffer format '%s' is not supported", buffer.format);
    PyBuffer_Release(&buffer);
    return array;
}

static ew_array read_address(PyObject *view) {
    unsigned long long address;
    long long len;
    int type;
    PyObject *owner;
    if (!PyArg_ParseTuple(view, "KLiO", &address, &len, &type, &owner)) return (ew_array){0};
    return (ew_array){(void *)(uintptr_t)address, len, (ew_type)type}; // NOLINT(*-int-to-ptr)
}

const dl_view *read_dlpack_view(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, DL_VERSIONED_CAPSULE)) {
        const dl_tensor *tensor = PyCapsule_GetPointer(capsule, DL_CAPSULE);
        return tensor ? &tensor->view : NULL;
    }
    const dl_versioned_tensor *tensor = PyCapsule_GetPointer(capsule, DL_VERSIONED_CAPSULE);
    if (tensor->major_version == 1) return &tensor->view;
    PyErr_Format(PyExc_TypeError, "DLPack version %u is not supported", tensor->major_version);
    return NULL;
}

ew_type read_dlpack_type(const dl_view *view) {
    for (ew_type type = EW_BOOL; type <= EW_FLOAT64 && view->lanes == 1; type++)
        if (get_dlpack_code(type) == view->code && 8 * ew_type_width(type) == view->bits)
            return type;
    PyErr_Format(PyExc_TypeError, "the DLPack type (code %d, %d bits, %d lanes) is not supported",
                 view->code, view->bits, view->lanes);
    return EW_DEFAULT_TYPE;
}

static ew_array read_dlpack_capsule(PyObject *capsule) {
    const dl_view *view = read_dlpack_view(capsule);
    const ew_type type = view ? read_dlpack_type(view) : EW_DEFAULT_TYPE;
    if (!type) return (ew_array){0};
    int64_t len = 1;
    bool contiguous = true;
    for (int axis = view->ndim - 1; axis >= 0; len *= view->shape[axis--])
        contiguous &= !view->strides || view->shape[axis] == 1 || view->strides[axis] == len;
    if (contiguous || len == 0)
        return (ew_array){len ? (char *)view->data + view->byte_offset : NULL, len, type};
    PyErr_SetString(PyExc_TypeError, "the DLPack tensor is not contiguous");
    return (ew_array){0};
}

ew_array read_array(PyObject *view) {
    if (view == Py_None || PyErr_Occurred()) return (ew_array){0};
    if (PyTuple_CheckExact(view)) return read_address(view);
    return PyCapsule_CheckExact(view) ? read_dlpack_capsule(view) : read_buffer(view);
}

const ew_graph *read_graph(PyObject *capsule) {
    return PyErr_Occurred() ? NULL : PyCapsule_GetPointer(capsule, GRAPH_CAPSULE);
}

static void destroy_graph_capsule(PyObject *capsule) {
    ew_graph_destroy(PyCapsule_GetPointer(capsule, GRAPH_CAPSULE));
}

PyObject *create_graph_capsule(ew_graph *graph) {
    PyObject *capsule = graph ? PyCapsule_New(graph, GRAPH_CAPSULE, destroy_graph_capsule) : NULL;
    if (!capsule) ew_graph_destroy(graph);
    return capsule;
}

const ew_weight_table *read_weight_table(PyObject *capsule) {
    return PyErr_Occurred() ? NULL : PyCapsule_GetPointer(capsule, WEIGHT_TABLE_CAPSULE);
}

static void destroy_weight_table_capsule(PyObject *capsule) {
    ew_weight_table_destroy(PyCapsule_GetPointer(capsule, WEIGHT_TABLE_CAPSULE));
}

PyObject *create_weight_table_capsule(ew_weight_table *table) {
    PyObject *capsule =
        table ? PyCapsule_New(table, WEIGHT_TABLE_CAPSULE, destroy_weight_table_capsule) : NULL;
    if (!capsule) ew_weight_table_destroy(table);
    return capsule;
}
