#include "cpu/resources.h"

#include "cpu/cgroup.h"
#include "edgewise.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static ew_cgroup_limits cgroup_limits;
static pthread_once_t cgroup_once = PTHREAD_ONCE_INIT;

static void read_cgroup_limits(void) { cgroup_limits = ew_read_cgroup_limits("/proc/self"); }

static ew_cgroup_limits get_cgroup_limits(void) {
    pthread_once(&cgroup_once, read_cgroup_limits);
    return cgroup_limits;
}

/* The variable lists a count for each nesting level, from the outermost. Other libraries read it
 * too, so a value that is not valid here is ignored. */
static double read_openmp_thread_count(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    if (!text) return INFINITY;
    char *end;
    const long count = strtol(text, &end, 10);
    end += strspn(end, " \t");
    return count > 0 && (*end == ',' || *end == '\0') ? (double)count : INFINITY;
}

int ew_get_default_thread_count(void) {
    cpu_set_t cores;
    const int core_count =
        sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : EW_MAX_THREADS;
    return (int)fmin(fmin(core_count, ceil(get_cgroup_limits().cores)), read_openmp_thread_count());
}

static double get_resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? (double)limit.rlim_cur : INFINITY;
}

size_t ew_get_usable_bytes(void) {
    const double bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    const double process_limit =
        fmin(get_resource_limit(RLIMIT_AS), get_resource_limit(RLIMIT_DATA));
    return (size_t)fmin(fmin(bytes, process_limit), get_cgroup_limits().bytes);
}
