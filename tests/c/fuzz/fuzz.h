/* A fuzz case is a few random calls on random inputs, determined by one seed. Their statuses and
 * outputs are hashed into a digest, so that two runs of a case can be compared. */
#pragma once

#include "edgewise.h"

enum { MAX_INPUTS = 96, MAX_OUTPUTS = 16, MAX_FIELDS = 3 };

/* The last three fields do not affect the digest; the others do. */
typedef struct {
    int scale;                  /* lengths are below 2^scale */
    bool injects_invalid;       /* some arguments are invalid */
    bool requests_huge_outputs; /* some counts are valid but exhaust the memory */
    bool uses_caller_buffers;   /* some outputs are preallocated, or use an output allocator */
    bool fails_allocations;     /* each allocation of a call fails once before it succeeds */
    bool cancels_calls;         /* a call is cancelled at each of its polls before it succeeds */
    bool forces_algorithms;     /* some cases run with a random set of algorithms */
} fuzz_config;

/* The contexts and statistics of one worker thread. */
typedef struct {
    ew_context *ctx;          /* under test */
    ew_context *transfer_ctx; /* copies inputs and outputs, without injected failures */
    int64_t bytes;            /* allocated by `ctx`, if it uses the tracking allocator */
    int64_t call_count, error_count, failed_allocation_count, cancellation_count;
} fuzz_fixture;

void init_fixture(fuzz_fixture *fixture, ew_device device, int thread_count,
                  bool uses_tracking_allocator);
void destroy_fixture(fuzz_fixture *fixture);

typedef struct {
    fuzz_fixture *fixture;
    ew_context *ctx;
    fuzz_config config;
    uint64_t rng_state, digest;
    bool is_out_of_memory; /* depends on the device, so the digest is not comparable */
    ew_status status;
    int64_t allocation_limit, poll_limit, bytes_before;
    int64_t polls_until_cancellation; /* negative disables cancellation */
    ew_array inputs[MAX_INPUTS], *outputs[MAX_OUTPUTS];
    ew_array caller_buffers[2 * MAX_OUTPUTS]; /* of the outputs of the current call */
    int input_count, output_count, caller_buffer_count;
} fuzz_case;

/* Returns the digest, or 0 if a call ran out of memory. */
uint64_t run_fuzz_case(fuzz_fixture *fixture, fuzz_config config, uint64_t seed);

/* Runs `call`, retrying after each injected allocation failure or cancellation, and adds its status
 * and outputs to the digest. finish_attempt returns true if the call must be retried. */
#define RUN_CALL(fc, call) for (begin_call(fc); finish_attempt(fc, call);)
void begin_call(fuzz_case *fc);
bool finish_attempt(fuzz_case *fc, ew_status status);

/* Registers `array` as an output of the next RUN_CALL, which hashes and destroys it. */
ew_array *register_output(fuzz_case *fc, ew_array *array);
ew_array *register_id_output(fuzz_case *fc, ew_array *array);
void update_digest(fuzz_case *fc, const void *data, size_t bytes);

/* Argument generators. With `injects_invalid`, each occasionally returns an invalid value. Arrays
 * are destroyed at the end of the case. */
int64_t generate_below(fuzz_case *fc, int64_t bound);
bool sample_one_in(fuzz_case *fc, int64_t odds);
bool inject_invalid(fuzz_case *fc);
int64_t generate_length(fuzz_case *fc);
int64_t generate_count(fuzz_case *fc, int64_t bound);
int generate_choice(fuzz_case *fc, int choice_count);
ew_array to_device(fuzz_case *fc, const void *values, int64_t len, ew_type type);
ew_array generate_ids(fuzz_case *fc, int64_t len, int64_t bound);
ew_array encode_ids(fuzz_case *fc, const int64_t *ids, int64_t len);
ew_array generate_offsets(fuzz_case *fc, int64_t row_count, int64_t edge_count);
ew_tie_rule generate_metric_ties(fuzz_case *fc);
ew_array generate_typed_numbers(fuzz_case *fc, ew_type type, int64_t len, bool are_weights);
ew_array generate_numbers(fuzz_case *fc, int64_t len, bool are_weights);

typedef struct {
    ew_column column, fields[MAX_FIELDS];
    ew_array buffers[MAX_FIELDS];
} random_column;

/* Columns of the same `type_class` are comparable: 0 to 3 are numbers, 4 and 5 are strings, and 6
 * and 7 are tuples. */
void generate_column(fuzz_case *fc, random_column *out, int64_t len, int64_t type_class);

void fuzz_index(fuzz_case *fc);
void fuzz_rank(fuzz_case *fc);
void fuzz_metrics(fuzz_case *fc);
void fuzz_retrieval(fuzz_case *fc);
void fuzz_features(fuzz_case *fc);
void fuzz_graph(fuzz_case *fc);

/* `request` has the options, the sources and the hops. `graph` is that of both relations. */
void fuzz_pipeline(fuzz_case *fc, const ew_graph *graph, ew_batch_request request,
                   const int64_t *fanouts);
