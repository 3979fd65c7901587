/* Reads lists and NumPy object arrays of strings or of plain numbers into the caller's arrays.
 *
 * No Python code runs during a read, so the objects cannot change. A function returns None if it
 * meets any other object, and the caller then uses the general conversion of objects.py. */
#include "arguments.h"
#include "methods.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PREFETCH_DISTANCE = 16, IDENTITY_CACHE_BITS = 12, CONTENT_CACHE_BITS = 14 };

typedef struct {
    PyObject *list;         /* or NULL */
    PyObject *const *items; /* of an object array */
    int64_t len;
} object_sequence;

static object_sequence parse_objects(argument_list *args) {
    PyObject *objects = parse_object(args, "objects");
    if (PyList_CheckExact(objects))
        return (object_sequence){.list = objects, .len = PyList_Size(objects)};
    Py_buffer buffer;
    if (PyErr_Occurred() ||
        PyObject_GetBuffer(objects, &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0)
        return (object_sequence){0};
    if (strcmp(buffer.format, "O") != 0)
        PyErr_Format(PyExc_TypeError, "objects has the format '%s', not 'O'", buffer.format);
    const object_sequence sequence = {.items = (PyObject *const *)buffer.buf,
                                      .len = buffer.len / buffer.itemsize};
    PyBuffer_Release(&buffer);
    return sequence;
}

static inline PyObject *get_object(const object_sequence *objects, int64_t i) {
    PyObject *object = objects->list ? PyList_GetItem(objects->list, i) : objects->items[i];
    return object ? object : Py_None; /* as NumPy reads an uninitialized element */
}

static inline void prefetch_object(const object_sequence *objects, int64_t i) {
    if (i >= objects->len) return;
    const char *object = (const char *)get_object(objects, i);
    __builtin_prefetch(object);
    __builtin_prefetch(object + 63);
}

/* An output, which the caller has allocated with at least `len` elements of `type`. */
static ew_array parse_output(argument_list *args, const char *name, ew_type type, int64_t len) {
    const ew_array array = parse_array(args, name);
    if (!PyErr_Occurred() && (array.type != type || array.len < len))
        PyErr_Format(PyExc_ValueError, "%s must have %lld elements of type %s", name,
                     (long long)len, ew_type_name(type));
    return array;
}

/* Returns false unless `object` is exactly a `type`, and fits in 64 bits. */
static inline bool read_number(PyObject *object, PyTypeObject *type, void *values, int64_t i) {
    int overflow = 0;
    if (Py_TYPE(object) != type) return false;
    if (type == &PyLong_Type)
        ((int64_t *)values)[i] = PyLong_AsLongLongAndOverflow(object, &overflow);
    else if (type == &PyFloat_Type) ((double *)values)[i] = PyFloat_AsDouble(object);
    else if (type == &PyBool_Type) ((uint8_t *)values)[i] = object == Py_True;
    else return false;
    return !overflow;
}

/* Reads None and numbers of one type: int, float or bool. Returns the type code of the elements
 * that it wrote to the start of `numbers`. */
static PyObject *read_numbers(PyObject *module, PyObject *const *values,
                              Py_ssize_t positional_count, PyObject *keywords) {
    argument_list args = {values, positional_count, keywords};
    const object_sequence objects = parse_objects(&args);
    void *numbers = parse_output(&args, "numbers", EW_INT64, objects.len).data;
    uint8_t *is_none = parse_output(&args, "is_none", EW_BOOL, objects.len).data;
    if (!finish_parsing(&args)) return NULL;
    PyTypeObject *type = NULL;
    for (int64_t i = 0; i < objects.len; i++) {
        PyObject *object = get_object(&objects, i);
        is_none[i] = object == Py_None;
        if (is_none[i]) continue;
        if (!type) type = Py_TYPE(object);
        if (!read_number(object, type, numbers, i)) Py_RETURN_NONE;
    }
    if (!type) Py_RETURN_NONE;
    return PyLong_FromLong(type == &PyLong_Type    ? EW_INT64
                           : type == &PyFloat_Type ? EW_FLOAT64
                                                   : EW_BOOL);
}

/* The first and last 8 bytes, which are the whole of a string of up to 16. */
typedef struct {
    uint64_t head, tail;
} string_ends;

static inline string_ends read_ends(const char *bytes, int64_t size) {
    string_ends ends = {0};
    if (size >= 8) {
        memcpy(&ends.head, bytes, 8);
        memcpy(&ends.tail, bytes + size - 8, 8);
    } else if (size >= 4) {
        memcpy(&ends.head, bytes, 4);
        memcpy(&ends.tail, bytes + size - 4, 4);
    } else if (size > 0) {
        ends.head = (uint8_t)bytes[0] | (uint8_t)bytes[size / 2] << 8;
        ends.tail = (uint8_t)bytes[size - 1];
    }
    return ends;
}

/* Direct-mapped caches of recent strings. A miss only repeats a string in the dictionary, so a
 * weak hash cannot make a read slow or wrong. */
typedef struct {
    struct {
        PyObject *object;
        int32_t code;
    } by_identity[1 << IDENTITY_CACHE_BITS];
    struct content_entry {
        string_ends ends;
        int64_t size_plus_one; /* 0 in an empty entry */
        int32_t code;
    } by_content[1 << CONTENT_CACHE_BITS];
} string_cache;

typedef struct {
    int64_t *offsets;
    char *chars;
    int64_t capacity, count, size; /* `size` keeps growing after it exceeds `capacity` */
} string_builder;

static inline uint64_t mix_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

static inline int32_t append_string(string_builder *builder, const char *bytes, int64_t size) {
    if (builder->size + size <= builder->capacity)
        memcpy(builder->chars + builder->size, bytes, (size_t)size);
    builder->size += size;
    builder->offsets[++builder->count] = builder->size;
    return (int32_t)(builder->count - 1);
}

static inline int32_t find_or_append_string(string_builder *builder, string_cache *cache,
                                            const char *bytes, int64_t size) {
    const string_ends ends = read_ends(bytes, size);
    uint64_t hash = mix_word((uint64_t)size, ends.head);
    for (int64_t offset = 8; offset < size - 8; offset += 8)
        hash = mix_word(hash, read_ends(bytes + offset, 8).head);
    struct content_entry *entry =
        &cache->by_content[mix_word(hash, ends.tail) >> (64 - CONTENT_CACHE_BITS)];
    const bool is_hit = entry->size_plus_one == size + 1 && entry->ends.head == ends.head &&
                        entry->ends.tail == ends.tail &&
                        (size <= 16 || (builder->size <= builder->capacity &&
                                        memcmp(builder->chars + builder->offsets[entry->code],
                                               bytes, (size_t)size) == 0));
    if (!is_hit)
        *entry = (struct content_entry){ends, size + 1, append_string(builder, bytes, size)};
    return entry->code;
}

static bool is_missing(PyObject *object, PyObject *null_objects) {
    if (PyFloat_CheckExact(object)) return isnan(PyFloat_AsDouble(object));
    for (Py_ssize_t k = 0, count = PyList_Size(null_objects); k < count; k++)
        if (object == PyList_GetItem(null_objects, k)) return true;
    return false;
}

/* Returns false if `object` is neither missing nor a string that UTF-8 can encode. */
static inline bool read_string(PyObject *object, PyObject *null_objects, string_builder *builder,
                               string_cache *cache, int32_t *code) {
    if (!PyUnicode_CheckExact(object) && !PyUnicode_Check(object)) {
        if (!cache) append_string(builder, "", 0);
        *code = -1;
        return is_missing(object, null_objects);
    }
    Py_ssize_t size;
    const char *bytes = PyUnicode_AsUTF8AndSize(object, &size);
    if (!bytes) return false;
    *code = cache ? find_or_append_string(builder, cache, bytes, size)
                  : append_string(builder, bytes, size);
    return true;
}

static bool read_all_strings(const object_sequence *objects, PyObject *null_objects,
                             string_builder *builder, string_cache *cache, int32_t *codes) {
    builder->offsets[0] = 0;
    for (int64_t i = 0; i < objects->len; i++) {
        PyObject *object = get_object(objects, i);
        const uint64_t slot = mix_word(0, (uintptr_t)object) >> (64 - IDENTITY_CACHE_BITS);
        if (cache && cache->by_identity[slot].object == object) {
            codes[i] = cache->by_identity[slot].code;
            continue;
        }
        prefetch_object(objects, i + PREFETCH_DISTANCE);
        if (!read_string(object, null_objects, builder, cache, &codes[i])) return false;
        if (!cache) continue;
        cache->by_identity[slot].object = object;
        cache->by_identity[slot].code = codes[i];
    }
    return true;
}

/* Writes a large string array and each object's index in it, which is -1 for NaN and for the
 * `null_objects`. Unless it `deduplicates`, the array has an element for every object. Returns the
 * number of strings and of bytes; if those exceed the length of `chars`, the caller must retry. */
static PyObject *read_strings(PyObject *module, PyObject *const *values,
                              Py_ssize_t positional_count, PyObject *keywords) {
    argument_list args = {values, positional_count, keywords};
    const object_sequence objects = parse_objects(&args);
    PyObject *null_objects = parse_object(&args, "null_objects");
    get_list_length(null_objects);
    int32_t *codes = parse_output(&args, "codes", EW_INT32, objects.len).data;
    int64_t *offsets = parse_output(&args, "offsets", EW_INT64, objects.len + 1).data;
    const ew_array chars = parse_output(&args, "chars", EW_UINT8, 0);
    const bool deduplicates = parse_bool(&args, "deduplicates");
    if (!finish_parsing(&args)) return NULL;
    if (objects.len > INT32_MAX) Py_RETURN_NONE;

    string_cache *cache = deduplicates ? calloc(1, sizeof *cache) : NULL;
    if (deduplicates && !cache) return PyErr_NoMemory();
    string_builder builder = {.offsets = offsets, .chars = chars.data, .capacity = chars.len};
    const bool succeeded = read_all_strings(&objects, null_objects, &builder, cache, codes);
    free(cache);
    if (succeeded) return Py_BuildValue("LL", (long long)builder.count, (long long)builder.size);
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_UnicodeError)) return NULL;
    PyErr_Clear();
    Py_RETURN_NONE;
}

PyMethodDef object_methods[] = {METHOD(read_numbers), METHOD(read_strings), {NULL}};
