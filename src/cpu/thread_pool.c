/* Each parallel loop occupies a job slot, from which its caller and the workers claim tasks. A loop
 * ends when its tasks have finished, so the caller never waits for a worker to wake. Kernels follow
 * each other closely, so an idle worker spins briefly before it sleeps. */
#include "cpu/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

enum {
    SPINS_BEFORE_YIELD = 256,
    SPINS_BEFORE_SLEEP = 512,
    MAX_JOBS = 32, /* further concurrent loops run on their callers alone */
    TASK_BITS = 48
};

typedef struct {
    /* thread_count << TASK_BITS | the number of unclaimed tasks. One word holds both, so that a
     * claim is valid even if the slot has been reused since the word was read. */
    _Alignas(64) _Atomic uint64_t queue;
    _Atomic int64_t unfinished_count;
    atomic_bool is_occupied;

    /* Read only after a claim, and constant until that task has finished. */
    ew_context *ctx;
    ew_task run;
    void *args;
    int64_t task_count;
} job_slot;

typedef struct {
    job_slot jobs[MAX_JOBS];
    atomic_int job_bound; /* no slot from here on has been used */
    atomic_int sleeper_count;
    atomic_bool is_stopping;
    pthread_mutex_t sleep_lock;
    pthread_cond_t wake;

    pthread_mutex_t resize_lock;
    atomic_int requested_worker_count;
    int worker_count;
    pthread_t workers[EW_MAX_THREADS];
} thread_pool;

#define EMPTY_POOL \
    {.sleep_lock = PTHREAD_MUTEX_INITIALIZER, \
     .wake = PTHREAD_COND_INITIALIZER, \
     .resize_lock = PTHREAD_MUTEX_INITIALIZER}

static thread_pool pool = EMPTY_POOL;
static int reference_count;
static pthread_once_t fork_handler_once = PTHREAD_ONCE_INIT;

/* A forked child has none of the workers, and the locks may be held. */
static void reset_pool(void) { pool = (thread_pool)EMPTY_POOL; }
static void install_fork_handler(void) { pthread_atfork(NULL, NULL, reset_pool); }

static void back_off(int spins) {
    if (spins >= SPINS_BEFORE_YIELD) {
        sched_yield();
        return;
    }
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static int get_thread_count(uint64_t queue) { return (int)(queue >> TASK_BITS); }
static int64_t get_unclaimed_count(uint64_t queue) {
    return (int64_t)(queue & ((UINT64_C(1) << TASK_BITS) - 1));
}

static bool can_claim(uint64_t queue, int worker) {
    return get_unclaimed_count(queue) > 0 && worker < get_thread_count(queue);
}

/* Concurrent tasks are far apart. Adjacent ones would fault on the same new huge page of an output,
 * and the kernel would clear one page for each of them. */
static int64_t interleave_task(int64_t index, int64_t task_count, int stripes) {
    const int64_t length = task_count / stripes;
    return index < stripes * length ? index % stripes * length + index / stripes : index;
}

static void run_tasks(job_slot *job, int worker) {
    for (uint64_t queue = atomic_load(&job->queue); can_claim(queue, worker);) {
        if (!atomic_compare_exchange_weak(&job->queue, &queue, queue - 1)) continue;
        const int64_t index = job->task_count - get_unclaimed_count(queue);
        if (!ew_poll_cancellation(job->ctx))
            job->run(job->args, interleave_task(index, job->task_count, get_thread_count(queue)),
                     worker);
        atomic_fetch_sub(&job->unfinished_count, 1);
        queue = atomic_load(&job->queue);
    }
}

/* Workers begin at different slots, which spreads them over concurrent loops. */
static job_slot *find_job(int worker) {
    const int bound = atomic_load(&pool.job_bound);
    for (int i = 0; i < bound; i++) {
        job_slot *job = &pool.jobs[(worker + i) % bound];
        if (can_claim(atomic_load(&job->queue), worker)) return job;
    }
    return NULL;
}

static void sleep_until_needed(int worker) {
    pthread_mutex_lock(&pool.sleep_lock);
    atomic_fetch_add(&pool.sleeper_count, 1);
    while (!find_job(worker) && !atomic_load(&pool.is_stopping))
        pthread_cond_wait(&pool.wake, &pool.sleep_lock);
    atomic_fetch_sub(&pool.sleeper_count, 1);
    pthread_mutex_unlock(&pool.sleep_lock);
}

static void wake_workers(void) {
    pthread_mutex_lock(&pool.sleep_lock);
    pthread_cond_broadcast(&pool.wake);
    pthread_mutex_unlock(&pool.sleep_lock);
}

/* Worker 0 is the caller of each loop, so the pool's begin at 1. */
static void *run_worker(void *number) {
    const int worker = (int)(intptr_t)number;
    for (int spins = 0; !atomic_load(&pool.is_stopping);) {
        job_slot *job = find_job(worker);
        if (!job && spins < SPINS_BEFORE_SLEEP) {
            back_off(spins++);
            continue;
        }
        if (job) run_tasks(job, worker);
        else sleep_until_needed(worker);
        spins = 0;
    }
    return NULL;
}

/* If a thread cannot be created, loops run on fewer. */
static void start_workers(int count) {
    if (count <= atomic_load(&pool.requested_worker_count)) return;
    pthread_mutex_lock(&pool.resize_lock);

    /* Workers inherit this mask, so that signals reach only the program's own threads. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (; pool.worker_count < count; pool.worker_count++) {
        void *worker = (void *)(intptr_t)(pool.worker_count + 1); // NOLINT(*-int-to-ptr)
        if (pthread_create(&pool.workers[pool.worker_count], NULL, run_worker, worker) != 0) break;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    atomic_store(&pool.requested_worker_count, MAX(count, pool.worker_count));
    pthread_mutex_unlock(&pool.resize_lock);
}

static void stop_workers(void) {
    atomic_store(&pool.is_stopping, true);
    wake_workers();
    while (pool.worker_count > 0) pthread_join(pool.workers[--pool.worker_count], NULL);
    atomic_store(&pool.requested_worker_count, 0);
    atomic_store(&pool.is_stopping, false);
}

void ew_retain_thread_pool(void) {
    pthread_once(&fork_handler_once, install_fork_handler);
    pthread_mutex_lock(&pool.resize_lock);
    reference_count++;
    pthread_mutex_unlock(&pool.resize_lock);
}

void ew_release_thread_pool(void) {
    pthread_mutex_lock(&pool.resize_lock);
    if (--reference_count == 0) stop_workers();
    pthread_mutex_unlock(&pool.resize_lock);
}

static job_slot *occupy_job_slot(void) {
    for (int i = 0; i < MAX_JOBS; i++) {
        if (atomic_exchange(&pool.jobs[i].is_occupied, true)) continue;
        int bound = atomic_load(&pool.job_bound);
        while (bound <= i && !atomic_compare_exchange_weak(&pool.job_bound, &bound, i + 1)) {
        }
        return &pool.jobs[i];
    }
    return NULL;
}

void ew_parallel_for(ew_context *ctx, int64_t count, ew_task run, void *args) {
    if (!ew_ok(ctx)) return;
    const int thread_count = ctx->config.threads;
    job_slot *job = count > 1 && thread_count > 1 ? occupy_job_slot() : NULL;
    if (!job) {
        for (int64_t task = 0; task < count && !ew_poll_cancellation(ctx); task++)
            run(args, task, 0);
        return;
    }
    start_workers(thread_count - 1);
    job->ctx = ctx;
    job->run = run;
    job->args = args;
    job->task_count = count;
    atomic_store(&job->unfinished_count, count);
    atomic_store(&job->queue, (uint64_t)thread_count << TASK_BITS | (uint64_t)count);
    if (atomic_load(&pool.sleeper_count) > 0) wake_workers();
    run_tasks(job, 0);
    for (int spins = 0; atomic_load(&job->unfinished_count) > 0;
         spins += spins < SPINS_BEFORE_YIELD) {
        if (spins == SPINS_BEFORE_YIELD) ew_poll_cancellation(ctx);
        back_off(spins);
    }
    atomic_store(&job->is_occupied, false);
}
