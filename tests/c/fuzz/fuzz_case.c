/* Runs one fuzz case: allocation tracking, failure injection and the digest. */
#include "fuzz.h"

#include "core/algorithm.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXHAUSTIVE_POLLS = 256, POLL_STEP = 16 };
enum { MAX_BYTES = 1 << 29, PER_THREAD_STREAM = 2 /* cudaStreamPerThread */ };

/* The names that the calls pass to ew_select_algorithm. */
static const char algorithm_names[] =
    "batched_groups bitmap_intersection byte_set chunked_intersection chunked_rows comparison "
    "consecutive dense_residuals direct direct_local direct_partitioned edge_filter full_sort "
    "fused_hop giant_component global_accumulator hashed_counts hooking hot_keys in_place_forest "
    "index_table induced_search kruskal local_reservoir local_sort local_totals long_prefix merge "
    "narrowed nearest_neighbors negative_histogram optimistic_join packed_tuples "
    "positive_histogram prefix presorted_kruskal private_totals radix_sort reserved_capacity "
    "row_field row_sets runs sampled_cardinality saturated_degrees searched_rows segments serial "
    "serial_runs serial_top_k small_accumulator small_batches small_pools small_residuals "
    "sorted_edges sorted_nodes sorted_ties sorted_weights split_rows string_table swapped "
    "sync_free_batch target_table tile_maxima tiled_join transposed_rows tree_contraction "
    "two_phases two_stage_load";

static _Thread_local uint64_t current_seed;
static _Thread_local int64_t allocations_until_failure = -1; /* negative disables injection */
static _Thread_local bool has_injected_failure;

static void require(bool condition, const char *message, const ew_context *ctx) {
    if (condition) return;
    (void)fprintf(stderr, "seed %llu: %s (%s)\n", (unsigned long long)current_seed, message,
                  ew_message(ctx));
    abort();
}

static bool allow_allocation(void) {
    const bool is_allowed = allocations_until_failure != 0;
    allocations_until_failure -= allocations_until_failure >= 0;
    has_injected_failure |= !is_allowed;
    return is_allowed;
}

/* Makes the poll after `polls_until_cancellation` others cancel the call. */
static bool should_cancel(void *user) {
    fuzz_case *fc = user;
    if (fc->polls_until_cancellation < 0) return false;
    return fc->polls_until_cancellation-- == 0;
}

/* The linker's --wrap option redirects the library's host allocations to these functions. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,misc-use-internal-linkage)
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *data, size_t bytes);
int __real_posix_memalign(void **data, size_t alignment, size_t bytes);
void *__wrap_calloc(size_t count, size_t size) {
    return allow_allocation() ? __real_calloc(count, size) : NULL;
}
void *__wrap_realloc(void *data, size_t bytes) {
    return allow_allocation() ? __real_realloc(data, bytes) : NULL;
}
int __wrap_posix_memalign(void **data, size_t alignment, size_t bytes) {
    return allow_allocation() ? __real_posix_memalign(data, alignment, bytes) : ENOMEM;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,misc-use-internal-linkage)

static void *allocate(void *user, size_t bytes, void *stream) {
    fuzz_fixture *fixture = user;
    if (!allow_allocation() || bytes > (size_t)(MAX_BYTES - fixture->bytes)) return NULL;
    const int64_t saved_count = allocations_until_failure;
    allocations_until_failure = -1;
    ew_array block;
    require(!ew_array_create(fixture->transfer_ctx, EW_UINT8, (int64_t)bytes, &block),
            "cannot allocate device memory", fixture->transfer_ctx);
    allocations_until_failure = saved_count;
    fixture->bytes += (int64_t)bytes;
    return block.data;
}

/* `transfer_ctx` frees on another stream, so an empty call first synchronizes the thread's stream.
 */
static void release(void *user, void *data, size_t bytes, void *stream) {
    fuzz_fixture *fixture = user;
    const int64_t saved_count = allocations_until_failure;
    allocations_until_failure = -1;
    ew_array empty;
    require(!ew_array_create(fixture->transfer_ctx, EW_UINT8, 0, &empty), "cannot synchronize",
            fixture->transfer_ctx);
    allocations_until_failure = saved_count;
    fixture->bytes -= (int64_t)bytes;
    ew_array_destroy(fixture->transfer_ctx, &(ew_array){data, (int64_t)bytes, EW_UINT8});
}

void init_fixture(fuzz_fixture *fixture, ew_device device, int thread_count,
                  bool uses_tracking_allocator) {
    *fixture = (fuzz_fixture){0};
    ew_config config = {.device = device, .threads = thread_count};
    require(!ew_context_create(&config, &fixture->transfer_ctx), "cannot create a context",
            fixture->transfer_ctx);
    if (uses_tracking_allocator) config.allocator = (ew_allocator){allocate, release, fixture};
    for (int64_t limit = 0; !fixture->ctx; limit++) {
        allocations_until_failure = limit;
        const ew_status status = ew_context_create(&config, &fixture->ctx);
        allocations_until_failure = -1;
        if (status == EW_OK) break;
        require(status == EW_NO_MEMORY, "cannot create a context", fixture->ctx);
        ew_context_destroy(fixture->ctx);
        fixture->ctx = NULL;
    }
    void *stream = (void *)PER_THREAD_STREAM; // NOLINT(performance-no-int-to-ptr)
    ew_set_stream(fixture->ctx, stream);
    ew_set_stream(fixture->transfer_ctx, stream);
}

void destroy_fixture(fuzz_fixture *fixture) {
    ew_context_destroy(fixture->ctx);
    ew_context_destroy(fixture->transfer_ctx);
}

void update_digest(fuzz_case *fc, const void *data, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + offset, bytes - offset < 8 ? bytes - offset : 8);
        fc->digest = (fc->digest ^ fc->digest >> 29 ^ word) * 0x9E3779B97F4A7C15U + 1;
    }
}

ew_array to_device(fuzz_case *fc, const void *values, int64_t len, ew_type type) {
    require(fc->input_count < MAX_INPUTS, "too many inputs", fc->ctx);
    ew_array *input = &fc->inputs[fc->input_count++];
    const ew_array bytes = {(void *)values, len * ew_type_width(type), EW_UINT8};
    require(!ew_array_copy(fc->fixture->transfer_ctx, bytes, input),
            "cannot copy an input to the device", fc->fixture->transfer_ctx);
    return (ew_array){input->data, len, type};
}

/* An ew_output_allocator. finish_attempt destroys the buffer. */
static void *allocate_caller_buffer(void *user, ew_array *output, ew_type type, int64_t len) {
    fuzz_case *fc = user;
    require(fc->caller_buffer_count < 2 * MAX_OUTPUTS, "too many caller buffers", fc->ctx);
    if (len > MAX_BYTES / ew_type_width(type)) return NULL;
    ew_array *buffer = &fc->caller_buffers[fc->caller_buffer_count++];
    require(!ew_array_create(fc->fixture->transfer_ctx, type, len, buffer),
            "cannot allocate a caller buffer", fc->fixture->transfer_ctx);
    return buffer->data;
}

static bool is_caller_buffer(const fuzz_case *fc, const void *data) {
    for (int i = 0; i < fc->caller_buffer_count; i++)
        if (fc->caller_buffers[i].data == data) return true;
    return false;
}

ew_array *register_output(fuzz_case *fc, ew_array *array) {
    require(fc->output_count < MAX_OUTPUTS, "too many outputs", fc->ctx);
    *array =
        (ew_array){.type = inject_invalid(fc) ? (ew_type)generate_below(fc, 20) : EW_DEFAULT_TYPE};
    if (fc->config.uses_caller_buffers && inject_invalid(fc)) { /* the capacity may be too small */
        array->len = generate_length(fc);
        array->data = allocate_caller_buffer(fc, array, EW_INT64, array->len);
    }
    return fc->outputs[fc->output_count++] = array;
}

ew_array *register_id_output(fuzz_case *fc, ew_array *array) {
    register_output(fc, array);
    if (sample_one_in(fc, 2)) array->type = EW_INT32;
    return array;
}

static void begin_attempt(fuzz_case *fc) {
    has_injected_failure = false;
    fc->bytes_before = fc->fixture->bytes;
    allocations_until_failure = fc->config.fails_allocations ? fc->allocation_limit : -1;
    fc->polls_until_cancellation = fc->config.cancels_calls ? fc->poll_limit : -1;
}

void begin_call(fuzz_case *fc) {
    fc->allocation_limit = fc->poll_limit = 0;
    begin_attempt(fc);
}

static void hash_and_destroy_output(fuzz_case *fc, ew_array *array) {
    if (!array->data || is_caller_buffer(fc, array->data)) return; /* it may be unused */
    const size_t bytes = (size_t)array->len * (size_t)ew_type_width(array->type);
    ew_array copy = {malloc(bytes), array->len};
    require(!ew_array_copy(fc->fixture->transfer_ctx, *array, &copy),
            "cannot copy an output to the host", fc->fixture->transfer_ctx);
    update_digest(fc, copy.data, bytes);
    free(copy.data);
    ew_array_destroy(fc->ctx, array);
}

bool finish_attempt(fuzz_case *fc, ew_status status) {
    allocations_until_failure = -1;
    const bool has_cancelled = fc->config.cancels_calls && fc->polls_until_cancellation < 0;
    fc->polls_until_cancellation = -1;
    const char *message = ew_message(fc->ctx);
    require(status != EW_DEVICE_ERROR && !status == !*message,
            "device error, or status and message disagree", fc->ctx);
    for (int i = 0; status && i < fc->output_count; i++)
        require(!fc->outputs[i]->data || is_caller_buffer(fc, fc->outputs[i]->data),
                "a failed call allocated an output", fc->ctx);
    if (has_injected_failure && status == EW_NO_MEMORY) {
        /* A completed table stays in the graph cache, so the next attempt makes fewer allocations
         * and the limit restarts at 0. */
        fc->allocation_limit =
            fc->fixture->bytes == fc->bytes_before ? fc->allocation_limit + 1 : 0;
        fc->fixture->failed_allocation_count++;
        begin_attempt(fc);
        return true;
    }
    /* A call that had already failed keeps its first error. */
    require(has_cancelled ? status != EW_OK : status != EW_CANCELLED,
            "the status and the cancellation callback disagree", fc->ctx);
    if (status == EW_CANCELLED) {
        /* Long loops poll thousands of times, so the step grows with the limit. */
        fc->poll_limit = fc->fixture->bytes == fc->bytes_before
                             ? fc->poll_limit + 1 + fc->poll_limit / EXHAUSTIVE_POLLS * POLL_STEP
                             : 0;
        fc->fixture->cancellation_count++;
        begin_attempt(fc);
        return true;
    }
    fc->status = status;
    fc->is_out_of_memory |= status == EW_NO_MEMORY;
    fc->fixture->call_count++;
    fc->fixture->error_count += status != EW_OK;
    update_digest(fc, &status, sizeof status);
    if (getenv("EDGEWISE_FUZZ_TRACE"))
        printf("%016llx %s\n", (unsigned long long)fc->digest, message);
    for (int i = 0; i < fc->output_count; i++) hash_and_destroy_output(fc, fc->outputs[i]);
    for (int i = 0; i < fc->caller_buffer_count; i++)
        ew_array_destroy(fc->fixture->transfer_ctx, &fc->caller_buffers[i]);
    fc->output_count = fc->caller_buffer_count = 0;
    return false;
}

/* Writes a random subset of the algorithms to `names`, which has the size of `algorithm_names`. */
static void generate_algorithm_names(fuzz_case *fc, char *names) {
    const int64_t odds = 2 + generate_below(fc, 3);
    bool is_included = sample_one_in(fc, odds);
    for (const char *source = algorithm_names; *source; source++) {
        if (is_included) *names++ = *source;
        if (*source == ' ') is_included = sample_one_in(fc, odds);
    }
    *names = 0;
}

uint64_t run_fuzz_case(fuzz_fixture *fixture, fuzz_config config, uint64_t seed) {
    void (*const targets[])(fuzz_case *) = {
        fuzz_index,    fuzz_index, fuzz_rank,  fuzz_rank,  fuzz_metrics, fuzz_retrieval,
        fuzz_features, fuzz_graph, fuzz_graph, fuzz_graph, fuzz_graph,   fuzz_graph};
    current_seed = seed;
    fuzz_case fc = {.fixture = fixture, .ctx = fixture->ctx, .config = config, .rng_state = seed};
    char names[sizeof algorithm_names];
    generate_algorithm_names(&fc, names);
    if (sample_one_in(&fc, 2) && config.forces_algorithms) ew_force_algorithms(fc.ctx, names);
    fc.polls_until_cancellation = -1;
    ew_set_cancellation_callback(fc.ctx, should_cancel, &fc);
    if (config.uses_caller_buffers && sample_one_in(&fc, 4))
        ew_set_output_allocator(fc.ctx, allocate_caller_buffer, &fc);
    targets[generate_below(&fc, sizeof targets / sizeof *targets)](&fc);
    ew_set_output_allocator(fc.ctx, NULL, NULL);
    ew_set_cancellation_callback(fc.ctx, NULL, NULL);
    ew_force_algorithms(fc.ctx, NULL);
    for (int i = 0; i < fc.input_count; i++) ew_array_destroy(fixture->transfer_ctx, &fc.inputs[i]);
    require(fixture->bytes == 0, "memory leak", fixture->ctx);
    return fc.is_out_of_memory ? 0 : fc.digest | 1;
}
