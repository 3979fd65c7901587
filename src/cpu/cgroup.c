/* The file `cgroup` of a process has its path in each hierarchy, and `mountinfo` says where each
 * hierarchy, or a subtree of it as in a container, is mounted. See cgroups(7) and proc(5). */
#include "cpu/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_file(const char *directory, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", directory, name) < PATH_MAX ? fopen(path, "re")
                                                                            : NULL;
}

/* The number at `index` in a file's first line, or NaN unless it is positive. "No limit" is an
 * absent file, "max" or -1. */
static double read_number(const char *directory, const char *name, int index) {
    FILE *file = open_file(directory, name);
    if (!file) return NAN;
    char line[64], *cursor = fgets(line, sizeof line, file);
    (void)fclose(file);
    long long number = 0;
    for (int i = 0; cursor && i <= index; i++) number = strtoll(cursor, &cursor, 10);
    return number > 0 ? (double)number : NAN;
}

/* fmin ignores a NaN. A directory has only the files of its version and its controllers. */
static void apply_limits(const char *directory, ew_cgroup_limits *limits) {
    // NOLINTBEGIN(clang-analyzer-optin.taint.TaintedDiv): read_number never returns 0
    const double v1_cores = read_number(directory, "cpu.cfs_quota_us", 0) /
                            read_number(directory, "cpu.cfs_period_us", 0);
    const double v2_cores =
        read_number(directory, "cpu.max", 0) / read_number(directory, "cpu.max", 1);
    // NOLINTEND(clang-analyzer-optin.taint.TaintedDiv)
    const double v1_bytes = read_number(directory, "memory.limit_in_bytes", 0);
    const double v2_bytes = read_number(directory, "memory.max", 0);
    limits->cores = fmin(limits->cores, fmin(v1_cores, v2_cores));
    limits->bytes = fmin(limits->bytes, fmin(v1_bytes, v2_bytes));
}

static bool has_list_item(const char *list, const char *item) {
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(item) && strncmp(list, item, length) == 0) return true;
    }
    return false;
}

/* mountinfo writes white space and backslashes in a path as a backslash and 3 octal digits. */
static char *unescape_path(char *path) {
    char *output = path;
    for (const char *input = path; *input; output++) {
        const bool is_escape = input[0] == '\\' && strspn(input + 1, "01234567") >= 3;
        *output = is_escape ? (char)((input[1] & 7) << 6 | (input[2] & 7) << 3 | (input[3] & 7))
                            : input[0];
        input += is_escape ? 4 : 1;
    }
    *output = '\0';
    return path;
}

/* Applies the limits of `cgroup` and its ancestors, if they are below the mount's `root`. */
static void apply_mounted_limits(const char *root, const char *mount_point, const char *cgroup,
                                 ew_cgroup_limits *limits) {
    const size_t root_length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(cgroup, root, root_length) != 0) return;
    const char *suffix = cgroup + root_length;
    char directory[PATH_MAX];
    if ((*suffix && *suffix != '/') ||
        snprintf(directory, sizeof directory, "%s%s", mount_point, suffix) >= PATH_MAX)
        return;
    for (char *end = strchr(directory, '\0'); end;
         end = strrchr(directory + strlen(mount_point), '/')) {
        *end = '\0';
        apply_limits(directory, limits);
    }
}

/* `controller` is NULL for the v2 hierarchy. A line of mountinfo is
 * "id parent device root mount_point ... - type source options". */
static void apply_hierarchy_limits(const char *process_directory, const char *controller,
                                   const char *cgroup, ew_cgroup_limits *limits) {
    FILE *file = open_file(process_directory, "mountinfo");
    if (!file) return;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        if (!strstr(line, controller ? " - cgroup " : " - cgroup2 ") ||
            (controller && !has_list_item(strrchr(line, ' ') + 1, controller)))
            continue;
        char *cursor = line, *fields[5];
        for (int i = 0; i < 5; i++) fields[i] = strsep(&cursor, " ");
        if (cursor)
            apply_mounted_limits(unescape_path(fields[3]), unescape_path(fields[4]), cgroup,
                                 limits);
    }
    free(line);
    (void)fclose(file);
}

/* A line is "id:controllers:path", without controllers in v2. */
ew_cgroup_limits ew_read_cgroup_limits(const char *process_directory) {
    ew_cgroup_limits limits = {INFINITY, INFINITY};
    FILE *file = open_file(process_directory, "cgroup");
    if (!file) return limits;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        char *path = line;
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path) continue;
        if (!*controllers) apply_hierarchy_limits(process_directory, NULL, path, &limits);
        else if (has_list_item(controllers, "cpu"))
            apply_hierarchy_limits(process_directory, "cpu", path, &limits);
        else if (has_list_item(controllers, "memory"))
            apply_hierarchy_limits(process_directory, "memory", path, &limits);
    }
    free(line);
    (void)fclose(file);
    return limits;
}
