/* Checks that requests have reached the shard that owns them. */
#pragma once

#include "core/validation.h"
#include "shard/shard.h"

/* Synchronizes, and fails the call if the device value `error` is set. */
bool ew_check_routing(ew_context *ctx, const ew_error_index *error);

/* The shard's row for each node, in scratch. Returns NULL on failure. */
uint32_t *ew_find_local_rows(ew_context *ctx, const ew_shard *shard, ew_array nodes);
