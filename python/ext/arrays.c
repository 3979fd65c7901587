/* Array copies, and GPU arrays without a framework: their allocation and their DLPack exchange. */
#define PY_SSIZE_T_CLEAN
#include "call.h"
#include "methods.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    dl_tensor tensor;
    ew_array array;
} managed_array;

static void delete_tensor(dl_tensor *tensor) {
    ew_array_destroy(tensor->manager, &((managed_array *)tensor)->array);
    free(tensor);
}

/* A consumer that takes ownership of the tensor renames the capsule. */
static void destroy_tensor_capsule(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, DL_CAPSULE)) return;
    dl_tensor *tensor = PyCapsule_GetPointer(capsule, DL_CAPSULE);
    tensor->deleter(tensor);
}

static dl_view make_dlpack_view(ew_array array, int device, int ndim, int64_t *shape) {
    return (dl_view){.data = array.data,
                     .device_type = DL_CUDA,
                     .device_id = device,
                     .ndim = ndim,
                     .code = get_dlpack_code(array.type),
                     .bits = (uint8_t)(8 * ew_type_width(array.type)),
                     .lanes = 1,
                     .shape = shape};
}

static PyObject *allocate_device_array(PyObject *module, PyObject *const *values,
                                       Py_ssize_t positional_count, PyObject *keywords) {
    argument_list args = {values, positional_count, keywords};
    const int device = parse_int(&args, "device");
    const int64_t len = parse_int64(&args, "length");
    const ew_type type = parse_output_type(&args);
    ew_context *ctx = finish_parsing(&args) ? get_allocation_context(device) : NULL;
    ew_context *deallocation_ctx = ctx ? get_deallocation_context(device) : NULL;
    if (!deallocation_ctx) return NULL;

    managed_array *managed = calloc(1, sizeof *managed);
    if (!managed) return PyErr_NoMemory();
    const ew_status status = ew_array_create(ctx, type, len, &managed->array);
    if (status != EW_OK) {
        raise_status(status, ctx);
        free(managed);
        return NULL;
    }
    managed->tensor =
        (dl_tensor){.view = make_dlpack_view(managed->array, device, 1, &managed->array.len),
                    .manager = deallocation_ctx,
                    .deleter = delete_tensor};
    PyObject *capsule = PyCapsule_New(managed, DL_CAPSULE, destroy_tensor_capsule);
    if (capsule)
        return Py_BuildValue("KLiN", (unsigned long long)(uintptr_t)managed->array.data,
                             (long long)len, (int)type, capsule);
    delete_tensor(&managed->tensor);
    return NULL;
}

/* A consumer may call this on any thread, and after the interpreter has shut down. */
static void delete_shared_tensor(dl_tensor *tensor) {
    if (Py_IsInitialized()) {
        const PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(tensor->manager);
        PyGILState_Release(state);
    }
    free(tensor);
}

/* Returns a capsule of a tensor that keeps `view` alive. `shape` is an array of int64. */
static PyObject *export_dlpack(PyObject *module, PyObject *const *values,
                               Py_ssize_t positional_count, PyObject *keywords) {
    argument_list args = {values, positional_count, keywords};
    PyObject *view = parse_object(&args, "view");
    const ew_array array = read_array(view), shape = parse_array(&args, "shape");
    const int device = parse_int(&args, "device");
    if (!finish_parsing(&args)) return NULL;
    const size_t shape_bytes = (size_t)shape.len * sizeof(int64_t);
    dl_tensor *tensor = malloc(sizeof *tensor + shape_bytes);
    if (!tensor) return PyErr_NoMemory();
    int64_t *shape_copy = memcpy(tensor + 1, shape.data, shape_bytes);
    *tensor = (dl_tensor){.view = make_dlpack_view(array, device, (int)shape.len, shape_copy),
                          .manager = Py_NewRef(view),
                          .deleter = delete_shared_tensor};
    PyObject *capsule = PyCapsule_New(tensor, DL_CAPSULE, destroy_tensor_capsule);
    if (!capsule) delete_shared_tensor(tensor);
    return capsule;
}

/* Returns (address, type, shape, strides). The last two are the bytes of int64 arrays, or None. */
static PyObject *describe_dlpack(PyObject *module, PyObject *capsule) {
    const dl_view *view = read_dlpack_view(capsule);
    const ew_type type = view ? read_dlpack_type(view) : EW_DEFAULT_TYPE;
    if (!type) return NULL;
    const Py_ssize_t bytes = view->ndim * (Py_ssize_t)sizeof(int64_t);
    const uintptr_t address = (uintptr_t)view->data + view->byte_offset;
    return Py_BuildValue("Kiy#y#", (unsigned long long)address, (int)type, view->shape, bytes,
                         view->strides, bytes);
}

DEFINE_CALL(array_copy) {
    const ew_array array = parse_array(args, "array");
    ew_array copy;
    register_output(c, &copy, EW_DEFAULT_TYPE);
    CALL_LIBRARY(c, ew_array_copy(c->ctx, array, &copy));
    return end_call(c, NULL);
}

PyMethodDef array_methods[] = {METHOD(allocate_device_array),
                               METHOD(export_dlpack),
                               {"describe_dlpack", describe_dlpack, METH_O},
                               METHOD(array_copy),
                               {NULL}};
