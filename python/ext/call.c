#include "call.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20, SIGNAL_CHECK_MILLISECONDS = 50 };

/* The header that precedes the memory of allocate_temporary. */
struct temporary_allocation {
    struct temporary_allocation *next;
};

/* The first write to huge pages is several times faster, and not every framework requests them. */
static void advise_huge_pages(ew_array array) {
    const size_t bytes = (size_t)array.len * (size_t)ew_type_width(array.type);
    const size_t padding = (0 - (uintptr_t)array.data) % HUGE_PAGE_BYTES;
    if (bytes >= padding + HUGE_PAGE_BYTES)
        madvise((char *)array.data + padding, (bytes - padding) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
                MADV_HUGEPAGE);
}

ew_array advise_output(const call *c, ew_array array) {
    if (array.data && c->context->device == HOST) advise_huge_pages(array);
    return array;
}

static void *allocate_buffer(const call *c, output_slot *slot, PyObject *dtype) {
    slot->object = PyObject_CallFunction(c->empty, "LO", (long long)slot->capacity, dtype);
    Py_buffer buffer;
    if (!slot->object || PyObject_GetBuffer(slot->object, &buffer, PyBUF_WRITABLE) != 0)
        return NULL;
    void *data = buffer.buf;
    PyBuffer_Release(&buffer);
    return data;
}

static void *allocate_array(const call *c, output_slot *slot, ew_type type) {
    PyObject *pair = PyObject_CallFunction(c->allocate, "Li", (long long)slot->capacity, (int)type);
    PyObject *array, *view;
    void *data = NULL;
    if (pair && PyArg_UnpackTuple(pair, "allocate", 2, 2, &array, &view)) {
        slot->object = Py_NewRef(array);
        data = read_array(view).data;
    }
    Py_XDECREF(pair);
    return data;
}

static output_slot *find_output(const call *c, const ew_array *array) {
    for (int i = 0; i < c->output_count; i++)
        if (c->outputs[i].array == array) return &c->outputs[i];
    PyErr_SetString(PyExc_SystemError, "the library requested an unregistered output");
    return NULL;
}

/* An ew_output_allocator, which the library calls without the GIL. */
static void *allocate_output(void *user, ew_array *array, ew_type type, int64_t len) {
    call *c = user;
    PyEval_RestoreThread(c->thread_state);
    output_slot *slot = PyErr_Occurred() ? NULL : find_output(c, array);
    void *data = NULL;
    if (slot) {
        PyObject *dtype = c->dtypes ? PyTuple_GetItem(c->dtypes, type) : Py_None;
        slot->capacity = len;
        data = dtype == Py_None ? allocate_array(c, slot, type) : allocate_buffer(c, slot, dtype);
    }
    c->thread_state = PyEval_SaveThread();
    return advise_output(c, (ew_array){data, len, type}).data;
}

void begin_call(call *c, argument_list *args, const char *name) {
    c->ctx = NULL;
    c->context = NULL;
    c->args = args;
    c->dtypes = NULL;
    c->temporaries = NULL;
    c->outputs = c->inline_outputs;
    c->output_count = 0;
    c->output_capacity = INLINE_OUTPUT_COUNT;

    PyObject *execution_context = parse_object(args, name);
    int device;
    unsigned long long stream;
    if (PyErr_Occurred() || !PyArg_ParseTuple(execution_context, "iKO|OO", &device, &stream,
                                              &c->allocate, &c->empty, &c->dtypes))
        return;
    c->context = acquire_context(device);
    if (!c->context) return;
    c->ctx = c->context->ctx;
    ew_set_stream(c->ctx, (void *)(uintptr_t)stream); // NOLINT(performance-no-int-to-ptr)
    ew_set_output_allocator(c->ctx, allocate_output, c);
}

void *allocate_temporary(call *c, int count, size_t width) {
    if (PyErr_Occurred()) return NULL;
    struct temporary_allocation *header = calloc(1, sizeof *header + (size_t)count * width);
    if (!header) return PyErr_NoMemory();
    header->next = c->temporaries;
    c->temporaries = header;
    return header + 1;
}

void reserve_outputs(call *c, int count) {
    c->outputs = allocate_temporary(c, count, sizeof *c->outputs);
    c->output_capacity = c->outputs ? count : 0;
}

void register_output(call *c, ew_array *array, ew_type type) {
    *array = (ew_array){.type = type};
    if (c->output_count < c->output_capacity)
        c->outputs[c->output_count++] = (output_slot){.array = array};
    else if (!PyErr_Occurred())
        PyErr_Format(PyExc_SystemError, "more than %d outputs were registered", c->output_capacity);
}

void register_neighbors(call *c, ew_neighbors *sample, ew_type type) {
    register_output(c, &sample->offsets, EW_DEFAULT_TYPE);
    register_output(c, &sample->neighbors, type);
    register_output(c, &sample->sources, type);
    register_output(c, &sample->edge_ids, type);
}

/* An ew_cancellation_callback. Taking the GIL can take milliseconds, so it mostly reads a clock.
 * Only the main thread runs signal handlers. Another thread must not take the GIL here at all: at
 * shutdown that would end it while the thread pool still uses its stack. */
static bool run_signal_handlers(void *user) {
    call *c = user;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    const int64_t time = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (time < c->signal_check_time) return false;
    const bool is_first_poll = c->signal_check_time == 0;
    c->signal_check_time = time + SIGNAL_CHECK_MILLISECONDS;
    if (is_first_poll || syscall(SYS_gettid) != getpid()) return false;
    PyEval_RestoreThread(c->thread_state);
    const bool has_raised = PyErr_Occurred() || PyErr_CheckSignals() != 0;
    c->thread_state = PyEval_SaveThread();
    return has_raised;
}

bool enter_library(call *c) {
    if (!finish_parsing(c->args)) return false;
    c->signal_check_time = 0;
    ew_set_cancellation_callback(c->ctx, run_signal_handlers, c);
    c->thread_state = PyEval_SaveThread();
    return true;
}

void leave_library(call *c, ew_status status) {
    PyEval_RestoreThread(c->thread_state);
    ew_set_cancellation_callback(c->ctx, NULL, NULL);
    if (status != EW_OK && !PyErr_Occurred()) raise_status(status, c->ctx);
}

/* An output that was allocated at an upper bound is sliced to its length. */
static PyObject *finish_output(const output_slot *slot) {
    if (!slot->object) return Py_NewRef(Py_None);
    const int64_t len = slot->array->len;
    return len < slot->capacity ? PySequence_GetSlice(slot->object, 0, len)
                                : Py_NewRef(slot->object);
}

static PyObject *create_results(const call *c, PyObject *extra) {
    PyObject *results = PyTuple_New(c->output_count + (extra != NULL));
    for (int i = 0; results && i < c->output_count; i++) {
        PyObject *output = finish_output(&c->outputs[i]);
        if (output) PyTuple_SetItem(results, i, output);
        else Py_CLEAR(results);
    }
    if (results && extra) PyTuple_SetItem(results, c->output_count, Py_NewRef(extra));
    return results;
}

PyObject *end_call(call *c, PyObject *extra) {
    if (c->context) release_context(c->context);
    PyObject *results = PyErr_Occurred() ? NULL : create_results(c, extra);
    Py_XDECREF(extra);
    for (int i = 0; i < c->output_count; i++) Py_XDECREF(c->outputs[i].object);
    while (c->temporaries) {
        struct temporary_allocation *next = c->temporaries->next;
        free(c->temporaries);
        c->temporaries = next;
    }
    return results;
}
