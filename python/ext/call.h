/* One call into the library: its context, its temporary memory and its outputs.
 *
 * Errors are sticky, as in the library: once an exception is set, the remaining steps do nothing
 * and end_call returns NULL. */
#pragma once

#include "arguments.h"
#include "contexts.h"

enum { INLINE_OUTPUT_COUNT = 8 };

typedef struct {
    ew_array *array;
    PyObject *object; /* NULL until the library allocates the array */
    int64_t capacity;
} output_slot;

typedef struct {
    ew_context *ctx;
    pooled_context *context;
    const argument_list *args;
    PyObject *allocate, *empty, *dtypes; /* borrowed from the execution context */
    PyThreadState *thread_state;         /* saved while the GIL is released */
    int64_t signal_check_time;           /* in milliseconds; 0 until the library first polls */
    struct temporary_allocation *temporaries;
    output_slot *outputs, inline_outputs[INLINE_OUTPUT_COUNT];
    int output_count, output_capacity;
} call;

/* Parses the argument `name`, an execution context: (device, stream, allocate), where
 * allocate(length, type) returns an array and its view. Two more elements, (empty, dtypes), enable
 * a fast path: empty(length, dtypes[type]) returns a buffer, unless dtypes[type] is None. */
void begin_call(call *c, argument_list *args, const char *name);

/* Returns a tuple of the outputs and, unless it is NULL, `extra`, whose reference is stolen. */
PyObject *end_call(call *c, PyObject *extra);

/* Defines a Python function whose first argument is an execution context. The body that follows
 * parses the other arguments from `args`, and returns end_call(c, ...). */
#define DEFINE_CALL(name) \
    static PyObject *name##_body(call *c, argument_list *args); \
    static PyObject *name(PyObject *module, PyObject *const *values, Py_ssize_t positional_count, \
                          PyObject *keywords) { \
        argument_list args = {values, positional_count, keywords}; \
        call c; \
        begin_call(&c, &args, "context"); \
        return name##_body(&c, &args); \
    } \
    static PyObject *name##_body(call *c, argument_list *args)

/* Zeroed host memory that end_call frees. Returns NULL if an exception is set. */
void *allocate_temporary(call *c, int count, size_t width);

/* Allows `count` outputs instead of INLINE_OUTPUT_COUNT. Call it before register_output. */
void reserve_outputs(call *c, int count);

/* Makes `array` the next element of the result; it is None unless the library writes it. */
void register_output(call *c, ew_array *array, ew_type type);
void register_neighbors(call *c, ew_neighbors *sample, ew_type type);

/* Prepares a newly allocated output for its first write, and returns it. */
ew_array advise_output(const call *c, ew_array array);

/* Evaluates `expression`, a library call, without the GIL, and raises its error. On the main
 * thread, signal handlers run during the call, and an exception from one cancels it. */
#define CALL_LIBRARY(c, expression) \
    do { \
        if (enter_library(c)) leave_library(c, expression); \
    } while (0)
bool enter_library(call *c);
void leave_library(call *c, ew_status status);
