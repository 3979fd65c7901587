#include "core/context.h"

#include "core/elements.h"
#include "core/random.h"

#include <stdarg.h>
#include <stdio.h>

static unsigned fork_count;
static pthread_once_t fork_handler_once = PTHREAD_ONCE_INIT;

static void count_fork(void) { fork_count++; }
static void install_fork_handler(void) { pthread_atfork(NULL, NULL, count_fork); }

unsigned ew_get_fork_count(void) {
    pthread_once(&fork_handler_once, install_fork_handler);
    return fork_count;
}

uint64_t ew_generate_salt(ew_context *ctx) { return ctx->entropy = ew_random(ctx->entropy, 0); }

bool ew_fail(ew_context *ctx, ew_status status, const char *format, ...) {
    if (!ew_ok(ctx)) return false;
    va_list values;
    va_start(values, format);
    (void)vsnprintf(ctx->message, sizeof ctx->message, format, values);
    va_end(values);
    ctx->status = status;
    return false;
}

const char *ew_message(const ew_context *ctx) { return ctx ? ctx->message : "the context is NULL"; }

void ew_set_stream(ew_context *ctx, void *stream) {
    if (ctx) ctx->stream = stream;
}

void ew_set_output_allocator(ew_context *ctx, ew_output_allocator allocate, void *user) {
    if (!ctx) return;
    ctx->allocate_output = allocate;
    ctx->output_user = user;
}

void ew_set_cancellation_callback(ew_context *ctx, ew_cancellation_callback should_cancel,
                                  void *user) {
    if (!ctx) return;
    ctx->should_cancel = should_cancel;
    ctx->cancellation_user = user;
}

bool ew_poll_cancellation(ew_context *ctx) {
    if (!ctx->should_cancel) return false;
    if (__atomic_load_n(&ctx->is_cancelled, __ATOMIC_RELAXED)) return true;
    if (!pthread_equal(pthread_self(), ctx->calling_thread)) return false;
    /* If the callback forks, the child has none of the threads that run the rest of the call. */
    const unsigned previous_fork_count = fork_count;
    if (!ctx->should_cancel(ctx->cancellation_user) && fork_count == previous_fork_count)
        return false;
    __atomic_store_n(&ctx->is_cancelled, true, __ATOMIC_RELAXED);
    ew_fail(ctx, EW_CANCELLED, "the call was cancelled");
    return true;
}

void ew_fill(ew_context *ctx, void *data, int byte, size_t bytes) {
    if (ew_can_execute(ctx) && bytes) ctx->backend->fill(ctx, data, byte, bytes);
}

void ew_copy(ew_context *ctx, void *dst, const void *src, size_t bytes) {
    if (ew_can_execute(ctx) && bytes) ctx->backend->copy(ctx, dst, src, bytes);
}

void ew_copy_array(ew_context *ctx, ew_array dst, ew_array src) {
    ew_copy(ctx, dst.data, src.data, (size_t)src.len * (size_t)ew_get_width(src.type));
}

void ew_copy_to_host(ew_context *ctx, void *dst, const void *src, size_t bytes) {
    if (ew_ok(ctx)) ctx->backend->copy_to_host(ctx, dst, src, bytes);
    if (!ew_ok(ctx)) memset(dst, 0, bytes);
}

void ew_synchronize(ew_context *ctx) {
    if (ctx->has_pending_work) ctx->backend->copy_to_host(ctx, NULL, NULL, 0);
}

void ew_sort(ew_context *ctx, ew_key_values *pairs, ew_key_values *temporary, int64_t count,
             int bits) {
    if (ew_ok(ctx) && count > 1 && bits > 0) ctx->backend->sort(ctx, pairs, temporary, count, bits);
}
