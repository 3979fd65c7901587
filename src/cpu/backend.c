#include "core/scratch.h"
#include "cpu/sort.h"
#include "cpu/thread_pool.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    CACHE_LINE = 64,
    HUGE_PAGE = 2 << 20,
    LOCAL_BYTES = 512 << 10, /* a typical L2 cache */
    ITEMS_PER_CHUNK = 8192,  /* fewer items of cost 1 do not justify another thread */
    CHUNKS_PER_THREAD = 32
};

/* Huge pages reduce TLB misses on random access, and page faults on first use. */
void *ew_allocate_host(size_t bytes) {
    const bool huge = bytes >= (size_t)2 * HUGE_PAGE;
    void *data = NULL;
    if (posix_memalign(&data, huge ? HUGE_PAGE : CACHE_LINE, bytes) != 0) return NULL;
    if (huge) madvise(data, bytes, MADV_HUGEPAGE);
    return data;
}

static void *allocate(void *user, size_t bytes, void *stream) { return ew_allocate_host(bytes); }
static void release(void *user, void *data, size_t bytes, void *stream) { free(data); }

static int count_usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

/* A cgroup's limit may be below the machine's memory, and exceeding it kills the process. */
static size_t get_usable_bytes(void) {
    const size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    char text[32] = {0};
    const int file = open("/sys/fs/cgroup/memory.max", O_RDONLY | O_CLOEXEC);
    if (file < 0) return bytes;
    const size_t limit = read(file, text, sizeof text - 1) > 0 ? strtoull(text, NULL, 10) : 0;
    close(file);
    return limit ? MIN(bytes, limit) : bytes; /* "max" reads as 0 */
}

/* RLIM_INFINITY is the greatest value. */
static size_t get_resource_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

static void open_cpu(ew_context *ctx) {
    ctx->device_bytes = get_usable_bytes();
    ctx->device_bytes = MIN(ctx->device_bytes, get_resource_limit(RLIMIT_AS));
    ctx->device_bytes = MIN(ctx->device_bytes, get_resource_limit(RLIMIT_DATA));
    ctx->scratch.limit = MIN(ctx->device_bytes / 16, (size_t)1 << 30);
    if (!ctx->config.threads) ctx->config.threads = count_usable_cores();
    if (!ctx->config.allocator.allocate) ctx->config.allocator = (ew_allocator){allocate, release};
    ctx->processor_count = ctx->config.threads;
    ctx->local_bytes = LOCAL_BYTES;
    ew_retain_thread_pool();
}

static void close_cpu(ew_context *ctx) { ew_release_thread_pool(); }

static int select_cpu(int device_id) { return 0; }
static bool can_read(const ew_context *ctx, const void *data) { return true; }

typedef struct {
    char *dst;
    const char *src; /* NULL to fill with `byte` */
    int byte;
    size_t bytes;
} transfer;

static void transfer_page(void *args, int64_t page, int worker) {
    const transfer *t = args;
    const size_t start = (size_t)page * HUGE_PAGE, bytes = MIN(t->bytes - start, HUGE_PAGE);
    if (t->src) memcpy(t->dst + start, t->src + start, bytes);
    else memset(t->dst + start, t->byte, bytes);
}

static void run_transfer(ew_context *ctx, transfer t) {
    ew_parallel_for(ctx, (int64_t)EW_CEIL_DIV(t.bytes, HUGE_PAGE), transfer_page, &t);
}

static void fill(ew_context *ctx, void *data, int byte, size_t bytes) {
    run_transfer(ctx, (transfer){data, NULL, byte, bytes});
}

static void copy(ew_context *ctx, void *dst, const void *src, size_t bytes) {
    run_transfer(ctx, (transfer){dst, src, 0, bytes});
}

static int count_chunks(const ew_context *ctx, const ew_range *range) {
    if (ctx->config.threads == 1) return 1;
    const int64_t items = MAX(ITEMS_PER_CHUNK / MAX(range->cost, 1), 1);
    const int max_chunks = MIN(ctx->config.threads * CHUNKS_PER_THREAD, EW_SCAN_CHUNKS);
    return (int)MAX(MIN(range->count / items, max_chunks), 1);
}

typedef struct {
    const ew_kernel *kernel;
    const void *args;
    ew_launch launch;
    int chunks;
} chunked_launch;

static void run_chunk(void *args, int64_t chunk, int worker) {
    const chunked_launch *job = args;
    const ew_launch *launch = &job->launch;
    int64_t sum = 0;
    for (int64_t earlier = 0; launch->phase == EW_EMITTING && earlier < chunk; earlier++)
        sum = ew_add_wrapping(sum, launch->sums[earlier]);
    const int64_t begin = ew_get_slice_start(launch->range.count, job->chunks, chunk);
    const int64_t end = ew_get_slice_start(launch->range.count, job->chunks, chunk + 1);
    if (begin < end) sum = job->kernel->cpu_loop(job->args, launch, begin, end, sum);
    if (launch->phase == EW_COUNTING) launch->sums[chunk] = sum;
    if (launch->phase & EW_EMITTING && chunk == job->chunks - 1) ew_write_total(launch, sum);
}

static void launch_kernel(ew_context *ctx, const ew_kernel *kernel, const void *args,
                          const ew_launch *launch) {
    chunked_launch job = {kernel, args, *launch, count_chunks(ctx, &launch->range)};
    job.launch.range = ew_resolve_range(launch->range);
    ew_parallel_for(ctx, job.chunks, run_chunk, &job);
}

typedef struct {
    const ew_worker_kernel *kernel;
    const void *args;
    ew_grid grid;
    char *memory;
} worker_launch;

static void run_worker(void *args, int64_t index, int thread) {
    const worker_launch *job = args;
    job->kernel->cpu_function(
        job->args, (ew_worker){.index = index,
                               .count = job->grid.worker_count,
                               .thread_count = 1,
                               .memory = job->memory + (size_t)thread * job->grid.local_bytes});
}

static void launch_workers(ew_context *ctx, const ew_worker_kernel *kernel, const void *args,
                           ew_grid grid) {
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    grid.local_bytes = EW_CEIL_DIV(grid.local_bytes, CACHE_LINE) * CACHE_LINE;
    worker_launch job = {.kernel = kernel, .args = args, .grid = grid};
    job.memory = EW_SCRATCH(
        ctx, char, (grid.worker_count > 1 ? ctx->config.threads : 1) * (int64_t)grid.local_bytes);
    if (ew_can_execute(ctx)) ew_parallel_for(ctx, grid.worker_count, run_worker, &job);
    ew_rewind_scratch(ctx, checkpoint);
}

const ew_backend ew_cpu_backend = {.warp_size = 1,
                                   .open = open_cpu,
                                   .close = close_cpu,
                                   .select_device = select_cpu,
                                   .can_read = can_read,
                                   .fill = fill,
                                   .copy = copy,
                                   .copy_to_host = copy,
                                   .count_chunks = count_chunks,
                                   .launch = launch_kernel,
                                   .launch_workers = launch_workers,
                                   .sort = ew_cpu_sort};
