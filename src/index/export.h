/* Recovers the keys of an index, which is how the Python package pickles one. */
#pragma once

#include "edgewise.h"

/* One field of the keys. The arrays are outputs. */
typedef struct {
    ew_type type; /* EW_LARGE_STRING for strings of any layout */
    int scale;
    ew_array values;     /* EW_UINT8: the bytes of the elements, or of the offsets of strings */
    ew_array chars;      /* EW_UINT8; only for strings */
    ew_array is_missing; /* EW_BOOL */
} ew_exported_field;

/* An index of the exported fields, with the same options, gives the same results. A missing value
 * has zero bytes. If a missing field makes its row match nothing, the others may be missing too. */
ew_status ew_export_index_field(ew_context *ctx, const ew_index *index, int field_index,
                                ew_exported_field *field);
