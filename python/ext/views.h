/* Python objects as the library's arrays and graphs, without copies.
 *
 * Errors are sticky throughout the extension: while an exception is set, readers return zeros. */
#pragma once

#include <Python.h>

#include "dlpack_abi.h"
#include "edgewise.h"

/* The headers of Python 3.12 and 3.13.0 omit the new reference, which Python 3.11 needs. */
#undef Py_RETURN_NONE
#define Py_RETURN_NONE return Py_NewRef(Py_None)

/* A view is an object with the buffer protocol, a DLPack capsule, a tuple (address, length, type,
 * owner), or None for an absent array. The result is valid while `view` is alive. */
ew_array read_array(PyObject *view);

const ew_graph *read_graph(PyObject *capsule);

/* Returns a capsule that owns `graph`, or NULL if `graph` is NULL or an exception was raised. */
PyObject *create_graph_capsule(ew_graph *graph);

/* The same for a weight table. */
const ew_weight_table *read_weight_table(PyObject *capsule);
PyObject *create_weight_table_capsule(ew_weight_table *table);

uint8_t get_dlpack_code(ew_type type);

/* The capsule is not consumed: it keeps its name, and with it the ownership of the tensor. Both
 * return zero with an exception set on failure. */
const dl_view *read_dlpack_view(PyObject *capsule);
ew_type read_dlpack_type(const dl_view *view);

/* For lengths that the library takes as an int and checks against a smaller limit. */
static inline int get_clamped_length(ew_array array) {
    return array.len < INT_MAX ? (int)array.len : INT_MAX;
}
