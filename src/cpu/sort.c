/* A stable MSD radix sort, O(n) per level. Each level divides the actual range of its keys among
 * the buckets, so common high bits cost nothing and equal keys stop the recursion. All threads
 * partition a large segment together; smaller ones fit in cache and are sorted by one thread each.
 */
#include "cpu/sort.h"

#include "core/object.h"
#include "cpu/kernel_macros.h"
#include "cpu/thread_pool.h"

enum {
    DIGIT_BITS = 11,
    BUCKETS = 1 << DIGIT_BITS,
    FINE_DIGIT_BITS = 15,
    CACHED_KEYS = 1 << 10,
    INSERTION_LIMIT = 24,
    LANES = 16,
    BLOCK_KEYS = 512,
    SERIAL_LIMIT = 1 << 15
};

typedef struct {
    uint64_t low, high;
} key_range;

/* Keys to sort, a temporary buffer of the same size, and which of the two receives the result. */
typedef struct {
    ew_key_values data, temporary;
    int64_t count;
    bool ends_in_temporary;
} segment;

static ew_key_values get_suffix(ew_key_values pairs, int64_t start) {
    return pairs.values ? ew_offset_key_values(pairs, start) : (ew_key_values){pairs.keys + start};
}

/* The bucket [begin, end) of a segment that has been scattered into its temporary buffer. */
static segment get_bucket(segment parent, int64_t begin, int64_t end) {
    return (segment){get_suffix(parent.temporary, begin), get_suffix(parent.data, begin),
                     end - begin, !parent.ends_in_temporary};
}

EW_VECTORIZED static key_range find_key_range(const uint64_t *keys, int64_t count) {
    key_range range = {UINT64_MAX, 0};
    for (int64_t i = 0; i < count; i++) {
        range.low = MIN(range.low, keys[i]);
        range.high = MAX(range.high, keys[i]);
    }
    return range;
}

static int compute_shift(key_range range, int digit_bits) {
    return MAX(ew_bit_width(range.high - range.low) - digit_bits, 0);
}

/* `dst` may equal `src`. Fast on nearly sorted keys. */
EW_INLINE void insertion_sort(ew_key_values dst, ew_key_values src, int64_t count,
                              bool has_values) {
    for (int64_t i = 0; i < count; i++) {
        const uint64_t key = src.keys[i];
        const uint32_t value = has_values ? src.values[i] : 0;
        int64_t index = i;
        for (; index > 0 && dst.keys[index - 1] > key; index--) {
            dst.keys[index] = dst.keys[index - 1];
            if (has_values) dst.values[index] = dst.values[index - 1];
        }
        dst.keys[index] = key;
        if (has_values) dst.values[index] = value;
    }
}

static void finish_by_insertion(segment p) {
    const ew_key_values dst = p.ends_in_temporary ? p.temporary : p.data;
    if (dst.values) insertion_sort(dst, p.data, p.count, true);
    else insertion_sort(dst, p.data, p.count, false);
}

/* The stable rank of each key among its `distance` neighbors on either side, relative to its index.
 */
EW_VECTORIZED static void compute_displacements(const int64_t *restrict keys, int count,
                                                int distance, int64_t *restrict displacements) {
    for (int first = 0; first < count; first += LANES) {
        int64_t sums[LANES] = {0};
        for (int d = 1; d <= distance; d++)
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++) {
                const int64_t *key = keys + first + lane;
                sums[lane] += (int64_t)(key[d] < *key) - (int64_t)(key[-d] > *key);
            }
        memcpy(displacements + first, sums, sizeof sums);
    }
}

/* For keys that are in order but for groups of at most `group_size`. An insertion sort would
 * mispredict a branch for most of them, so SIMD comparisons count the inversions instead. */
static void finish_by_enumeration(segment p, int group_size) {
    if (p.count < 2 * (int64_t)LANES || group_size < 2) {
        finish_by_insertion(p);
        return;
    }
    const int distance = MIN(group_size, INSERTION_LIMIT) - 1;
    for (int64_t begin = 0; begin < p.count; begin += BLOCK_KEYS) {
        int64_t buffer[INSERTION_LIMIT + BLOCK_KEYS + INSERTION_LIMIT], displacements[BLOCK_KEYS];
        int64_t *keys = buffer + INSERTION_LIMIT;
        const int count = (int)MIN(p.count - begin, BLOCK_KEYS),
                  end = EW_CEIL_DIV(count, LANES) * LANES + distance;
        const int first = (int)MAX(-begin, -distance), last = (int)MIN(p.count - begin, end);
        for (int i = -distance; i < first; i++) keys[i] = INT64_MIN;
        for (int i = first; i < last; i++)
            keys[i] = (int64_t)(p.data.keys[begin + i] ^ UINT64_C(1) << 63);
        for (int i = last; i < end; i++) keys[i] = INT64_MAX;
        compute_displacements(keys, count, distance, displacements);
        for (int64_t i = begin; i < begin + count; i++) {
            p.temporary.keys[i + displacements[i - begin]] = p.data.keys[i];
            if (p.data.values) p.temporary.values[i + displacements[i - begin]] = p.data.values[i];
        }
    }
    if (p.ends_in_temporary) return;
    memcpy(p.data.keys, p.temporary.keys, (size_t)p.count * sizeof *p.data.keys);
    if (p.data.values)
        memcpy(p.data.values, p.temporary.values, (size_t)p.count * sizeof *p.data.values);
}

static void count_digits(segment p, uint64_t low, int shift, int64_t *counts) {
    for (int64_t i = 0; i < p.count; i++) counts[(p.data.keys[i] - low) >> shift]++;
}

static void scatter(ew_key_values dst, segment p, uint64_t low, int shift, int64_t *cursors) {
    for (int64_t i = 0; i < p.count; i++) {
        const uint64_t key = p.data.keys[i];
        const int64_t index = cursors[(key - low) >> shift]++;
        dst.keys[index] = key;
        if (dst.values) dst.values[index] = p.data.values[i];
    }
}

static void sort_serially(segment p);

/* Scatters into about as many buckets as there are keys, which leaves few inversions. One further
 * pass then sorts each run of small buckets. */
static void sort_in_cache(segment p, key_range range) {
    const int shift =
        compute_shift(range, MIN(ew_bit_width((uint64_t)p.count) + 1, FINE_DIGIT_BITS));
    const int buckets = (int)((range.high - range.low) >> shift) + 1;
    uint16_t cursors[buckets];
    memset(cursors, 0, sizeof cursors);
    for (int64_t i = 0; i < p.count; i++) cursors[(p.data.keys[i] - range.low) >> shift]++;
    uint16_t start = 0, max_count = 0;
    for (int b = 0; b < buckets; b++) {
        const uint16_t count = cursors[b];
        cursors[b] = start;
        start += count;
        max_count = MAX(max_count, count);
    }
    for (int64_t i = 0; i < p.count; i++) {
        const uint64_t key = p.data.keys[i];
        const int64_t index = cursors[(key - range.low) >> shift]++;
        p.temporary.keys[index] = key;
        if (p.temporary.values) p.temporary.values[index] = p.data.values[i];
    }
    int64_t sorted = 0, begin = 0;
    for (int b = 0; shift > 0 && max_count > INSERTION_LIMIT && b < buckets; begin = cursors[b++]) {
        if (cursors[b] - begin <= INSERTION_LIMIT) continue;
        finish_by_enumeration(get_bucket(p, sorted, begin), max_count);
        sort_serially(get_bucket(p, begin, cursors[b]));
        sorted = cursors[b];
    }
    finish_by_enumeration(get_bucket(p, sorted, p.count), shift > 0 ? max_count : 1);
}

static __attribute__((noinline)) void split_serially(segment p, key_range range) {
    const int shift =
        compute_shift(range, MIN(ew_bit_width((uint64_t)p.count / CACHED_KEYS) + 2, DIGIT_BITS));
    const int buckets = (int)((range.high - range.low) >> shift) + 1;
    int64_t cursors[buckets + 1];
    memset(cursors, 0, sizeof cursors);
    count_digits(p, range.low, shift, cursors + 1);
    for (int b = 0; b < buckets; b++) cursors[b + 1] += cursors[b];
    scatter(p.temporary, p, range.low, shift, cursors);
    for (int b = 0; b < buckets; b++)
        sort_serially(get_bucket(p, b ? cursors[b - 1] : 0, cursors[b]));
}

/* Each level consumes as many key bits as it has cursors for, which bounds the stack size. */
static void sort_serially(segment p) {
    const key_range range =
        p.count > INSERTION_LIMIT ? find_key_range(p.data.keys, p.count) : (key_range){0, 0};
    if (range.low == range.high) finish_by_insertion(p);
    else if (p.count <= UINT16_MAX) sort_in_cache(p, range);
    else split_serially(p, range);
}

void ew_cpu_sort_serially(ew_key_values pairs, ew_key_values temporary, int64_t count) {
    sort_serially((segment){pairs, temporary, count, false});
}

typedef struct {
    segment parent;
    int slices;
    key_range *ranges;
    int64_t (*cursors)[BUCKETS];
    uint64_t low;
    int shift;
    int64_t starts[BUCKETS + 1];
    int64_t serial_limit;
} parallel_level;

static segment get_slice(const parallel_level *s, int64_t slice) {
    const int64_t begin = ew_get_slice_start(s->parent.count, s->slices, slice);
    const int64_t end = ew_get_slice_start(s->parent.count, s->slices, slice + 1);
    return (segment){get_suffix(s->parent.data, begin), get_suffix(s->parent.temporary, begin),
                     end - begin, s->parent.ends_in_temporary};
}

static void find_slice_range(void *args, int64_t slice, int worker) {
    const parallel_level *s = args;
    const segment p = get_slice(s, slice);
    s->ranges[slice] = find_key_range(p.data.keys, p.count);
}

static void copy_slice(void *args, int64_t slice, int worker) {
    finish_by_insertion(get_slice(args, slice));
}

static void count_slice(void *args, int64_t slice, int worker) {
    const parallel_level *s = args;
    memset(s->cursors[slice], 0, sizeof *s->cursors);
    count_digits(get_slice(s, slice), s->low, s->shift, s->cursors[slice]);
}

static void scatter_slice(void *args, int64_t slice, int worker) {
    const parallel_level *s = args;
    scatter(s->parent.temporary, get_slice(s, slice), s->low, s->shift, s->cursors[slice]);
}

static void sort_small_bucket(void *args, int64_t bucket, int worker) {
    const parallel_level *s = args;
    const segment p = get_bucket(s->parent, s->starts[bucket], s->starts[bucket + 1]);
    if (p.count <= s->serial_limit) sort_serially(p);
}

void ew_convert_counts_to_cursors(int64_t *counts, int64_t stride, int slices, int buckets,
                                  int64_t *starts) {
    int64_t start = 0;
    for (int b = 0; b < buckets; b++) {
        starts[b] = start;
        for (int slice = 0; slice < slices; slice++) {
            const int64_t count = counts[slice * stride + b];
            counts[slice * stride + b] = start;
            start += count;
        }
    }
    starts[buckets] = start;
}

/* The recursive calls reuse the buffers of `s`. */
static void sort_in_parallel(ew_context *ctx, parallel_level s) {
    ew_parallel_for(ctx, s.slices, find_slice_range, &s);
    if (!ew_ok(ctx)) return;
    key_range range = s.ranges[0];
    for (int slice = 1; slice < s.slices; slice++) {
        range.low = MIN(range.low, s.ranges[slice].low);
        range.high = MAX(range.high, s.ranges[slice].high);
    }
    if (range.low == range.high) {
        if (s.parent.ends_in_temporary) ew_parallel_for(ctx, s.slices, copy_slice, &s);
        return;
    }
    s.low = range.low;
    s.shift = compute_shift(range, DIGIT_BITS);
    ew_parallel_for(ctx, s.slices, count_slice, &s);
    if (!ew_ok(ctx)) return;
    ew_convert_counts_to_cursors((int64_t *)s.cursors, BUCKETS, s.slices, BUCKETS, s.starts);
    ew_parallel_for(ctx, s.slices, scatter_slice, &s);
    ew_parallel_for(ctx, BUCKETS, sort_small_bucket, &s);

    const segment parent = s.parent;
    for (int b = 0; b < BUCKETS; b++) {
        s.parent = get_bucket(parent, s.starts[b], s.starts[b + 1]);
        if (s.parent.count > s.serial_limit) sort_in_parallel(ctx, s);
    }
}

void ew_cpu_sort(ew_context *ctx, ew_key_values *pairs, ew_key_values *temporary, int64_t count,
                 int bits) {
    if (count <= SERIAL_LIMIT) {
        if (ew_can_execute(ctx)) ew_cpu_sort_serially(*pairs, *temporary, count);
        return;
    }
    const ew_checkpoint checkpoint = ew_checkpoint_scratch(ctx);
    parallel_level s = {.parent = {*pairs, *temporary, count, false},
                        .slices = ew_count_slices(ctx, count)};
    s.serial_limit = MAX(count / s.slices, SERIAL_LIMIT);
    s.ranges = EW_SCRATCH(ctx, key_range, s.slices);
    s.cursors = ew_allocate_scratch(ctx, s.slices, sizeof *s.cursors);
    if (ew_can_execute(ctx)) sort_in_parallel(ctx, s);
    ew_rewind_scratch(ctx, checkpoint);
}
