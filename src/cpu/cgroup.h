#pragma once

/* Each is positive, and infinite without a limit. */
typedef struct {
    double cores, bytes;
} ew_cgroup_limits;

/* The least limits of a process's cgroups and of their ancestors, in cgroup v1 and v2.
 * `process_directory` is the process's directory in /proc. */
ew_cgroup_limits ew_read_cgroup_limits(const char *process_directory);
