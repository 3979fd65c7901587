/* The GIL guards the free lists, so there is no lock that a fork could leave locked. */
#include "contexts.h"
#include "core/algorithm.h"
#include "cpu/resources.h"
#include "methods.h"

#include <stdio.h>
#include <stdlib.h>

static pooled_context *free_lists[1 + MAX_DEVICES]; /* indexed by device + 1 */
static ew_context *allocation_contexts[MAX_DEVICES], *deallocation_contexts[MAX_DEVICES];
static int thread_count;

/* Incremented by release_memory, so that contexts in use at that time are destroyed on release. */
static unsigned generation;

/* For tests; see core/algorithm.h. */
static char forced_names[256];
static bool is_forcing;
static long forced_selection_count;

void raise_status(ew_status status, const ew_context *ctx) {
    PyObject *const exceptions[] = {
        [EW_INVALID] = PyExc_ValueError,        [EW_WRONG_TYPE] = PyExc_TypeError,
        [EW_OUT_OF_RANGE] = PyExc_IndexError,   [EW_TOO_SMALL] = PyExc_ValueError,
        [EW_NO_MEMORY] = PyExc_MemoryError,     [EW_DEVICE_ERROR] = PyExc_OSError,
        [EW_CANCELLED] = PyExc_InterruptedError};
    PyErr_SetString(exceptions[status], ew_message(ctx));
}

static bool check_device(int device, int min_device) {
    if (device >= min_device && device < MAX_DEVICES) return true;
    PyErr_Format(PyExc_ValueError, "CUDA device %d is outside the range [0, %d)", device,
                 MAX_DEVICES);
    return false;
}

static ew_context *create_context(int device) {
    const ew_config config = {
        .device = device == HOST ? EW_CPU : EW_CUDA, .device_id = device, .threads = thread_count};
    ew_context *ctx = NULL;
    const ew_status status = ew_context_create(&config, &ctx);
    if (status == EW_OK) return ctx;
    raise_status(status, ctx);
    ew_context_destroy(ctx);
    return NULL;
}

static pooled_context *pop_or_create_context(int device) {
    if (!check_device(device, HOST)) return NULL;
    pooled_context *context = free_lists[1 + device];
    if (context) {
        free_lists[1 + device] = context->next;
        return context;
    }
    context = malloc(sizeof *context);
    if (!context) return (pooled_context *)PyErr_NoMemory();
    *context =
        (pooled_context){.ctx = create_context(device), .device = device, .generation = generation};
    if (context->ctx) return context;
    free(context);
    return NULL;
}

pooled_context *acquire_context(int device) {
    pooled_context *context = pop_or_create_context(device);
    if (context && is_forcing) ew_force_algorithms(context->ctx, forced_names);
    return context;
}

void release_context(pooled_context *context) {
    forced_selection_count += ew_force_algorithms(context->ctx, NULL);
    if (context->generation == generation) {
        context->next = free_lists[1 + context->device];
        free_lists[1 + context->device] = context;
    } else {
        ew_context_destroy(context->ctx);
        free(context);
    }
}

static ew_context *get_or_create_context(ew_context **contexts, int device) {
    if (!check_device(device, 0)) return NULL;
    if (!contexts[device]) contexts[device] = create_context(device);
    return contexts[device];
}

ew_context *get_allocation_context(int device) {
    return get_or_create_context(allocation_contexts, device);
}

ew_context *get_deallocation_context(int device) {
    return get_or_create_context(deallocation_contexts, device);
}

static PyObject *release_memory(PyObject *module, PyObject *unused) {
    generation++;
    for (int i = 0; i <= MAX_DEVICES; i++) {
        while (free_lists[i]) {
            pooled_context *context = free_lists[i];
            free_lists[i] = context->next;
            release_context(context);
        }
    }
    for (int device = 0; device < MAX_DEVICES; device++) {
        ew_context_destroy(allocation_contexts[device]);
        allocation_contexts[device] = NULL;
    }
    return Py_NewRef(Py_None);
}

static PyObject *set_num_threads(PyObject *module, PyObject *args) {
    int count;
    if (!PyArg_ParseTuple(args, "i", &count)) return NULL;
    if (count < 0 || count > EW_MAX_THREADS)
        return PyErr_Format(PyExc_ValueError, "the number of threads must be from 0 to %d, not %d",
                            EW_MAX_THREADS, count);
    thread_count = count;
    return release_memory(module, NULL);
}

static PyObject *get_thread_count(PyObject *module, PyObject *unused) {
    return PyLong_FromLong(thread_count ? thread_count : ew_get_default_thread_count());
}

/* Returns the number of forced selections since the previous call. No call may be running. */
static PyObject *force_algorithms(PyObject *module, PyObject *args) {
    const char *names;
    if (!PyArg_ParseTuple(args, "z", &names)) return NULL;
    is_forcing = names;
    if (names) (void)snprintf(forced_names, sizeof forced_names, "%s", names);
    const long count = forced_selection_count;
    forced_selection_count = 0;
    return PyLong_FromLong(count);
}

static PyObject *cuda_device_count(PyObject *module, PyObject *unused) {
    return PyLong_FromLong(ew_cuda_device_count());
}

PyMethodDef context_methods[] = {{"release_memory", release_memory, METH_NOARGS},
                                 {"set_num_threads", set_num_threads, METH_VARARGS},
                                 {"get_thread_count", get_thread_count, METH_NOARGS},
                                 {"force_algorithms", force_algorithms, METH_VARARGS},
                                 {"cuda_device_count", cuda_device_count, METH_NOARGS},
                                 {NULL}};
