/* The layouts of DLPack's tensors, as its specification defines them. */
#pragma once

#include <stdint.h>

#define DL_CAPSULE "dltensor"
#define DL_VERSIONED_CAPSULE "dltensor_versioned"

enum { DL_CUDA = 2 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_BOOL = 6 };

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL for a contiguous array */
    uint64_t byte_offset;
} dl_view;

/* In a DL_CAPSULE. */
typedef struct dl_tensor {
    dl_view view;
    void *manager;
    void (*deleter)(struct dl_tensor *self);
} dl_tensor;

/* In a DL_VERSIONED_CAPSULE, if the major version is 1. */
typedef struct dl_versioned_tensor {
    uint32_t major_version, minor_version;
    void *manager;
    void (*deleter)(struct dl_versioned_tensor *self);
    uint64_t flags;
    dl_view view;
} dl_versioned_tensor;
