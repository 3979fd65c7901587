/* edgewise_fuzz MODE cpu|cuda CASES SCALE [FIRST_SEED [THREADS]]
 *
 *   fuzz              invalid arguments return errors, without crashes or leaks
 *   fail-allocations  a call returns its normal result after each allocation has failed once
 *   cancel            the same after it has been cancelled at each of its polls
 *   compare           the outputs are bitwise equal to those of one CPU thread
 *
 * If EDGEWISE_FUZZ_TRACE is set, each call prints the running digest and its error message. */
#include "fuzz.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77, MAX_WORKERS = 64, CPU_THREAD_COUNT = 3 };

typedef enum { FUZZ, FAIL_ALLOCATIONS, CANCEL, COMPARE, MODE_COUNT } fuzz_mode;
static const char *const mode_names[] = {[FUZZ] = "fuzz",
                                         [FAIL_ALLOCATIONS] = "fail-allocations",
                                         [CANCEL] = "cancel",
                                         [COMPARE] = "compare"};

typedef struct {
    fuzz_mode mode;
    ew_device device;
    int scale;
    uint64_t first_seed, end_seed, stride;
    fuzz_fixture fixture;
    int64_t mismatch_count, out_of_memory_count;
} fuzz_worker;

static void *run_worker(void *argument) {
    fuzz_worker *worker = argument;
    const bool is_fuzz_mode = worker->mode == FUZZ;
    const bool fails_allocations = worker->mode == FAIL_ALLOCATIONS;
    fuzz_fixture reference;
    init_fixture(&reference, EW_CPU, 1, false);
    init_fixture(&worker->fixture, worker->device, CPU_THREAD_COUNT, worker->mode != COMPARE);
    for (uint64_t seed = worker->first_seed; seed < worker->end_seed; seed += worker->stride) {
        fuzz_config config = {.scale = worker->scale,
                              .injects_invalid = is_fuzz_mode || seed % 4 == 0,
                              .requests_huge_outputs = is_fuzz_mode,
                              .uses_caller_buffers = is_fuzz_mode,
                              .fails_allocations = fails_allocations,
                              .cancels_calls = worker->mode == CANCEL,
                              .forces_algorithms = true};
        const uint64_t digest = run_fuzz_case(&worker->fixture, config, seed);
        worker->out_of_memory_count += !digest;
        config.fails_allocations = config.cancels_calls = config.forces_algorithms = false;
        if (is_fuzz_mode || !digest || digest == run_fuzz_case(&reference, config, seed)) continue;
        if (worker->mismatch_count++ < 5)
            printf("seed %llu: digests differ\n", (unsigned long long)seed);
    }
    destroy_fixture(&worker->fixture);
    destroy_fixture(&reference);
    return NULL;
}

/* Returns MODE_COUNT for an unknown name. */
static fuzz_mode parse_mode(const char *name) {
    fuzz_mode mode = FUZZ;
    while (mode < MODE_COUNT && strcmp(name, mode_names[mode]) != 0) mode++;
    return mode;
}

static int report_usage_error(const char *message, const char *argument) {
    (void)fprintf(stderr,
                  "%s%s\nusage: edgewise_fuzz fuzz|fail-allocations|cancel|compare cpu|cuda CASES "
                  "SCALE [FIRST_SEED [THREADS]]\n",
                  message, argument);
    return 2;
}

int main(int argc, char **argv) {
    if (argc < 5 || argc > 7) return report_usage_error("expected 4 to 6 arguments", "");
    const fuzz_mode mode = parse_mode(argv[1]);
    if (mode == MODE_COUNT) return report_usage_error("unknown mode: ", argv[1]);
    const ew_device device = strcmp(argv[2], "cuda") == 0 ? EW_CUDA : EW_CPU;
    if (device == EW_CPU && strcmp(argv[2], "cpu") != 0)
        return report_usage_error("unknown device: ", argv[2]);
    uint64_t numbers[] = {0, 0, 0, 1};
    for (int k = 3; k < argc; k++) {
        char *end = NULL;
        numbers[k - 3] = strtoull(argv[k], &end, 10);
        if (*end || !isdigit((unsigned char)argv[k][0]))
            return report_usage_error("not a non-negative integer: ", argv[k]);
    }
    const uint64_t case_count = numbers[0], scale = numbers[1];
    const uint64_t first_seed = numbers[2], worker_count = numbers[3];
    if (!case_count || !scale || scale > 26 || !worker_count || worker_count > MAX_WORKERS)
        return report_usage_error("CASES must be positive, SCALE 1 to 26 and THREADS 1 to 64", "");
    if (device == EW_CUDA && ew_cuda_device_count() == 0) return EXIT_SKIPPED;

    static fuzz_worker workers[MAX_WORKERS];
    pthread_t threads[MAX_WORKERS];
    for (uint64_t k = 0; k < worker_count; k++) {
        workers[k] = (fuzz_worker){.mode = mode,
                                   .device = device,
                                   .scale = (int)scale,
                                   .first_seed = first_seed + k,
                                   .end_seed = first_seed + case_count,
                                   .stride = worker_count};
        if (pthread_create(&threads[k], NULL, run_worker, &workers[k]) != 0) return 2;
    }
    long long call_count = 0, error_count = 0, failed_allocation_count = 0;
    long long cancellation_count = 0, out_of_memory_count = 0, mismatch_count = 0;
    for (uint64_t k = 0; k < worker_count; k++) {
        pthread_join(threads[k], NULL);
        call_count += workers[k].fixture.call_count;
        error_count += workers[k].fixture.error_count;
        failed_allocation_count += workers[k].fixture.failed_allocation_count;
        cancellation_count += workers[k].fixture.cancellation_count;
        out_of_memory_count += workers[k].out_of_memory_count;
        mismatch_count += workers[k].mismatch_count;
    }
    printf("%lld calls, %lld errors, %lld failed allocations, %lld cancellations, "
           "%lld out-of-memory cases, %lld mismatches\n",
           call_count, error_count, failed_allocation_count, cancellation_count,
           out_of_memory_count, mismatch_count);
    if ((mode == FAIL_ALLOCATIONS || mode == CANCEL) &&
        failed_allocation_count + cancellation_count == 0) {
        (void)fputs("no failure was injected\n", stderr);
        return 1;
    }
    /* If most calls return errors, the generators no longer reach the algorithms. */
    return mismatch_count || 2 * error_count > call_count;
}
