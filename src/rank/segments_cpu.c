/* Ranks whole segments on each CPU thread. In a short segment, SIMD comparisons of 32-bit prefixes
 * count the smaller items of each, in O(size) work per row. A longer one is sorted in cache. */
#define EW_CPU_ONLY
#include "core/algorithm.h"
#include "cpu/sort.h"
#include "cpu/thread_pool.h"
#include "parallel/batch.h"
#include "rank/rank_job.h"
#include "rank/sorted_pairs.h"

enum { MAX_COMPARED_SIZE = 256, LANES = 16, MAX_SERIAL_SIZE = 1 << 16, SORT_BYTES_PER_ROW = 28 };

typedef struct {
    ew_segment_job job;
    const uint32_t *starts; /* NULL if all segments have the job's size */
    int64_t count, max_compared_size;
} segment_args;

EW_INLINE int64_t get_segment_start(const segment_args *a, int64_t segment) {
    return a->starts ? a->starts[segment] : segment * a->job.size;
}

/* Balances the workers by their rows. */
static int64_t find_first_segment(const segment_args *a, int64_t worker, int64_t worker_count) {
    const int64_t row = a->job.input.keys.len * worker / worker_count;
    int64_t begin = 0, end = a->count;
    while (begin < end) {
        const int64_t middle = (begin + end) / 2;
        if (get_segment_start(a, middle) < row) begin = middle + 1;
        else end = middle;
    }
    return begin;
}

static void write_segment(const ew_segment_job *job, int64_t begin, const uint32_t *results,
                          int size) {
    ew_result_output output = job->output;
    for (int i = 0; job->is_percent && i < size; i++)
        output.rank_divisor = job->ties == EW_DENSE ? MAX(output.rank_divisor, results[i] / 2)
                                                    : output.rank_divisor + (results[i] != 0);
    ew_write_batch(&output, begin, results, size);
}

/* Consecutive short segments. */
typedef struct {
    ew_item_batch rows;
    int32_t prefixes[EW_BATCH_SIZE + LANES];
    uint32_t starts[EW_BATCH_SIZE + LANES];         /* of each row's segment */
    uint32_t smaller_counts[EW_BATCH_SIZE + LANES]; /* of prefixes in that segment */
    uint32_t results[EW_BATCH_SIZE];
    int offsets[EW_BATCH_SIZE + 1], segment_count;
} segment_batch;

/* A prefix is the high 32 bits of an item's offset in the batch's range, or the maximum if the row
 * is missing. Returns whether no bits were dropped. */
EW_INLINE bool compute_prefixes(segment_batch *restrict b) {
    const int size = b->rows.size;
    uint64_t min = UINT64_MAX, max = 0;
    for (int i = 0; i < size; i++) {
        const uint64_t mask = 0 - (uint64_t)b->rows.is_present[i];
        min = MIN(min, b->rows.items[i] | ~mask);
        max = MAX(max, b->rows.items[i] & mask);
    }
    const int shift = MAX(ew_bit_width(max - min) - 32, 0);
    for (int i = 0; i < size; i++) {
        const uint32_t prefix = (uint32_t)((b->rows.items[i] - min) >> shift);
        b->prefixes[i] = (int32_t)((prefix | (b->rows.is_present[i] - 1U)) ^ 1U << 31);
    }
    memset(b->prefixes + size, 0, LANES * sizeof *b->prefixes);
    return shift == 0;
}

/* Returns whether a segment has equal prefixes, which a pair of rows then adds to no count. The
 * lanes that extend past a segment are overwritten by the next. */
EW_INLINE bool count_smaller_prefixes(segment_batch *restrict b) {
    uint32_t tied_pair_count = 0;
    for (int segment = 0; segment < b->segment_count; segment++) {
        const int start = b->offsets[segment], end = b->offsets[segment + 1];
        tied_pair_count += (uint32_t)((end - start) * (end - start - 1)) / 2;
        for (int first = start; first < end; first += LANES) {
            const int32_t *prefixes = b->prefixes + first;
            uint32_t counts[LANES] = {0};
#pragma GCC unroll 4
            for (int j = start; j < end; j++)
#pragma omp simd
                for (int lane = 0; lane < LANES; lane++)
                    counts[lane] += b->prefixes[j] < prefixes[lane];
            memcpy(b->smaller_counts + first, counts, sizeof counts);
            for (int lane = 0; lane < LANES; lane++) b->starts[first + lane] = (uint32_t)start;
        }
    }
    for (int i = 0; i < b->rows.size; i++) tied_pair_count -= b->smaller_counts[i];
    return tied_pair_count > 0;
}

/* Rows have the same slot if they are in one segment and have equal prefixes. */
EW_INLINE uint32_t get_slot(const segment_batch *b, int i) {
    return b->starts[i] + b->smaller_counts[i];
}

EW_INLINE bool are_tied_items_equal(const segment_batch *b) {
    uint64_t items[EW_BATCH_SIZE + 1], difference = 0;
    const int size = b->rows.size;
    for (int i = 0; i < size; i++)
        items[b->rows.is_present[i] ? get_slot(b, i) : EW_BATCH_SIZE] = b->rows.items[i];
    for (int i = 0; i < size; i++)
        difference |= b->rows.is_present[i] ? items[get_slot(b, i)] ^ b->rows.items[i] : 0;
    return !difference;
}

/* A histogram of the slots gives the size of each tie range. */
EW_INLINE void rank_tied_rows(ew_tie_rule ties, segment_batch *restrict b) {
    const int size = b->rows.size;
    uint32_t slot_counts[EW_BATCH_SIZE + 1] = {0};
    uint32_t *tie_data = b->results; /* the one number that the rule needs besides the count */
    for (int i = 0; i < size; i++) {
        tie_data[i] = slot_counts[get_slot(b, i)];
        slot_counts[get_slot(b, i)] += b->rows.is_present[i];
    }
    if (ties == EW_DENSE) {
        for (uint32_t slot = 0, distinct_count = 0; slot < (uint32_t)size; slot++) {
            const bool is_occupied = slot_counts[slot] > 0;
            slot_counts[slot] = distinct_count;
            distinct_count += is_occupied;
        }
        for (int i = 0; i < size; i++)
            tie_data[i] = slot_counts[get_slot(b, i)] - slot_counts[b->starts[i]];
    } else if (ties != EW_FIRST) {
        for (int i = 0; i < size; i++) tie_data[i] = slot_counts[get_slot(b, i)];
    }
    for (int i = 0; i < size; i++) {
        const uint32_t begin = b->smaller_counts[i];
        const ew_tie_range range = {.position = begin + tie_data[i],
                                    .begin = begin,
                                    .end = begin + tie_data[i],
                                    .dense_index = tie_data[i]};
        b->results[i] = (uint32_t)ew_compute_doubled_rank(ties, range);
    }
}

/* Returns false, without writing the output, if prefixes do not determine the order. */
EW_INLINE bool compare_segments(const ew_segment_job *job, int64_t begin,
                                segment_batch *restrict b) {
    ew_read_batch(&job->input, begin, begin + b->offsets[b->segment_count], &b->rows);
    const int size = b->rows.size;
    const bool is_exact = compute_prefixes(b), has_ties = count_smaller_prefixes(b);
    if (has_ties && !is_exact && !are_tied_items_equal(b)) return false;
    if (has_ties && job->ties != EW_MIN) rank_tied_rows(job->ties, b);
    else
        for (int i = 0; i < size; i++) b->results[i] = 2 * b->smaller_counts[i] + 2;
    for (int i = 0; i < size; i++) b->results[i] &= 0U - b->rows.is_present[i];
    if (!job->is_percent) ew_write_batch(&job->output, begin, b->results, size);
    for (int k = 0; job->is_percent && k < b->segment_count; k++)
        write_segment(job, begin + b->offsets[k], b->results + b->offsets[k],
                      b->offsets[k + 1] - b->offsets[k]);
    return true;
}

/* Returns the number of present rows. */
EW_INLINE uint32_t load_pairs(const ew_key_input *input, ew_row_range rows, ew_key_values pairs) {
    uint32_t count = 0;
    for (int64_t begin = rows.begin; begin < rows.end; begin += EW_BATCH_SIZE) {
        ew_item_batch batch;
        ew_read_batch(input, begin, rows.end, &batch);
        const uint32_t offset = (uint32_t)(begin - rows.begin);
        const int size = batch.size;
        if (!memchr(batch.is_present, 0, (size_t)size)) {
            memcpy(pairs.keys + count, batch.items, (size_t)size * sizeof *batch.items);
            uint32_t *values = pairs.values + count;
            for (int i = 0; i < size; i++) values[i] = offset + (uint32_t)i;
            count += (uint32_t)size;
            continue;
        }
        for (int i = 0; i < size; count += batch.is_present[i++]) {
            pairs.keys[count] = batch.items[i];
            pairs.values[count] = offset + (uint32_t)i;
        }
    }
    return count;
}

EW_INLINE void sort_segment(const segment_args *a, int64_t segment, uint64_t *memory) {
    const ew_row_range rows = {get_segment_start(a, segment), get_segment_start(a, segment + 1)};
    const int64_t size = rows.end - rows.begin;
    const ew_key_values pairs = {memory, (uint32_t *)(memory + 2 * size)};
    const ew_key_values temporary = ew_offset_key_values(pairs, size);
    uint32_t *results = temporary.values + size;
    const uint32_t count = load_pairs(&a->job.input, rows, pairs);
    memset(results, 0, (size_t)size * sizeof *results);
    ew_cpu_sort_serially(pairs, temporary, count);
    if (count) ew_dispatch_sorted_pairs(a->job.ties, pairs, count, 0, temporary.values, results);
    write_segment(&a->job, rows.begin, results, (int)size);
}

/* Lists the short segments from `first` on that fit in a batch, and returns their number. */
EW_INLINE int list_short_segments(const segment_args *a, int64_t first, int64_t end, int *offsets) {
    const int64_t begin = get_segment_start(a, first);
    int count = 0;
    for (offsets[0] = 0; first + count < end; count++) {
        const int64_t offset = get_segment_start(a, first + count + 1) - begin;
        if (offset > EW_BATCH_SIZE || offset - offsets[count] > a->max_compared_size) break;
        offsets[count + 1] = (int)offset;
    }
    return count;
}

EW_INLINE void rank_worker_segments(const segment_args *a, ew_worker worker) {
    const int64_t end = find_first_segment(a, worker.index + 1, worker.count);
    segment_batch batch = {0};
    for (int64_t first = find_first_segment(a, worker.index, worker.count);
         first < end && !ew_poll_in_thread(worker);) {
        const int count = batch.segment_count = list_short_segments(a, first, end, batch.offsets);
        const int64_t next = first + MAX(count, 1);
        if (count && compare_segments(&a->job, get_segment_start(a, first), &batch)) first = next;
        for (; first < next; first++) sort_segment(a, first, worker.memory);
    }
}
EW_WORKER_KERNEL(rank_worker_segments, segment_args, 1)

static bool rank_segments(ew_context *ctx, segment_args args, int64_t max_size) {
    const int64_t row_count = args.job.input.keys.len;
    if (max_size >
        MAX(MIN(row_count / 4 / ctx->processor_count, EW_MAX_SLICE_LENGTH), MAX_SERIAL_SIZE))
        return false;
    if (ew_select_algorithm(ctx, "comparison", true)) args.max_compared_size = MAX_COMPARED_SIZE;
    const ew_grid grid = {MIN(ew_make_batch_grid(ctx, row_count).worker_count, args.count),
                          SORT_BYTES_PER_ROW * (size_t)max_size};
    EW_LAUNCH_WORKERS(ctx, rank_worker_segments, grid, &args);
    return true;
}

bool ew_cpu_rank_segments(ew_context *ctx, const ew_segment_job *job) {
    return rank_segments(ctx, (segment_args){.job = *job, .count = job->input.keys.len / job->size},
                         job->size);
}

bool ew_cpu_rank_ragged_segments(ew_context *ctx, const ew_segment_job *job, const uint32_t *starts,
                                 int64_t segment_count) {
    if (!ew_ok(ctx)) return true;
    uint32_t max_size = 0;
    for (int64_t k = 0; k < segment_count; k++) max_size = MAX(max_size, starts[k + 1] - starts[k]);
    return rank_segments(ctx, (segment_args){.job = *job, .starts = starts, .count = segment_count},
                         max_size);
}
