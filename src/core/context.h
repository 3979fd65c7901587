/* The context: its status, and the operations that it forwards to its back end.
 *
 * The status is sticky. After ew_fail, launches, copies and allocations do nothing until the call
 * ends, and copies to the host give zeros. A driver therefore tests ew_ok only before it
 * dereferences device memory or acts on a value from the device. Any launch or copy can fail,
 * because it polls for cancellation, and its outputs are then incomplete. */
#pragma once

#include "core/backend.h"

#include <inttypes.h>
#include <pthread.h>

EW_BEGIN_C

enum { EW_MESSAGE_BYTES = 320, EW_ITERATIONS_PER_POLL = 1 << 14 };

typedef struct {
    void *data;
    size_t bytes;
} ew_block;

typedef struct {
    ew_block *blocks;
    int count, capacity;
} ew_block_list;

/* A stack allocator for temporary memory. A request that does not fit in the arena is allocated
 * separately. The arena grows after that call, up to `limit`, so that the next allocates nothing.
 */
typedef struct {
    ew_block arena;
    size_t limit;
    ew_block_list overflow;
    size_t top;     /* includes the overflow blocks */
    size_t peak;    /* the highest `top` of this call that is within `limit` */
    ew_block zeros; /* zeroed in advance, which saves a launch for each small counter */
    size_t zeros_used;
} ew_scratch_stack;

typedef enum {
    EW_BLOCKING,
    EW_CAPTURABLE, /* scratch is the caller's workspace; nothing allocates or synchronizes */
    EW_DRY_RUN     /* the same, but scratch is only measured and nothing is launched */
} ew_execution_mode;

struct ew_context {
    ew_config config;
    const ew_backend *backend; /* NULL if the context could not be opened */
    void *backend_state;
    void *stream;
    size_t device_bytes;
    int processor_count; /* CPU threads or GPU multiprocessors */
    int local_bytes;     /* the cache or shared memory that a worker may use */
    ew_output_allocator allocate_output;
    void *output_user;
    ew_cancellation_callback should_cancel;
    void *cancellation_user;
    ew_scratch_stack scratch;
    uint64_t entropy;
    unsigned fork_count;           /* at the time of creation */
    const char *forced_algorithms; /* see algorithm.h */
    int forced_selection_count;

    /* The state of the current call. */
    ew_status status;
    char message[EW_MESSAGE_BYTES];
    ew_execution_mode mode;
    pthread_t calling_thread;
    bool is_cancelled; /* atomic: unlike `status`, any thread may read it */
    int previous_device;
    bool has_pending_work;
    size_t output_bytes;
    ew_block_list outputs; /* the ew_arrays that were allocated, to be freed if the call fails */
};

/* Records the call's first failure. Returns false, for use in conditions. */
bool ew_fail(ew_context *ctx, ew_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static inline bool ew_ok(const ew_context *ctx) { return ctx->status == EW_OK; }

/* False after a failure and in a dry run, where allocations are not accessible. */
static inline bool ew_can_execute(const ew_context *ctx) {
    return ew_ok(ctx) && ctx->mode != EW_DRY_RUN;
}

/* Returns whether the call is cancelled. Any thread of the call may poll. The calling thread also
 * runs the callback, and fails the call if that returns true. */
bool ew_poll_cancellation(ew_context *ctx);

/* The same for a serial loop, which polls only at some values of its counter. */
static inline bool ew_poll_cancellation_at(ew_context *ctx, int64_t iteration) {
    return iteration % EW_ITERATIONS_PER_POLL == 0 && ew_poll_cancellation(ctx);
}

static inline int ew_get_warp_size(const ew_context *ctx) { return ctx->backend->warp_size; }

/* The number of forks since the first call of this function, which detects a child process. */
unsigned ew_get_fork_count(void);

/* Unpredictable bits, for choices that do not affect results. */
uint64_t ew_generate_salt(ew_context *ctx);

void ew_fill(ew_context *ctx, void *data, int byte, size_t bytes);
void ew_copy(ew_context *ctx, void *dst, const void *src, size_t bytes);
void ew_copy_array(ew_context *ctx, ew_array dst, ew_array src);

/* Synchronizes the stream. */
void ew_copy_to_host(ew_context *ctx, void *dst, const void *src, size_t bytes);
void ew_synchronize(ew_context *ctx);

/* A stable sort by the low `bits` of the keys. It may swap `pairs` and `temporary`. */
void ew_sort(ew_context *ctx, ew_key_values *pairs, ew_key_values *temporary, int64_t count,
             int bits);

#define EW_OPTIONS(type, options) ((options) ? *(options) : (type){0})

EW_END_C
