/* The cores and the memory that the process may use. */
#pragma once

#include <stddef.h>

/* See ew_config. */
int ew_get_default_thread_count(void);

/* A cgroup's limit may be below the machine's memory, and exceeding it kills the process. */
size_t ew_get_usable_bytes(void);
