/* A membership test for short columns on the GPU, in three launches. */
#pragma once

#include "index/query.h"

EW_BEGIN_C

enum { EW_MAX_TILED_JOIN_KEYS = 1 << 21 };

/* Answers `request->query`, whose type is EW_QUERY_CONTAINS. Sets the device word `build_status` to
 * EW_BUILD_FAILED if that needs another salt. */
void ew_cuda_join_tiles(ew_context *ctx, const ew_build_request *request, uint32_t *build_status);

EW_END_C
