/* Counts the common neighbors of a sample of the pairs, for parallel/size_sample.h. */
#pragma once

#include "core/atomics.h"
#include "graph/row_span.h"
#include "parallel/size_sample.h"

enum { ITEMS_PER_SAMPLED_PAIR = 256 };

typedef struct {
    ew_csr csr;
    ew_array src, dst;
    uint64_t *counts;
} pair_sample_args;

/* Each item searches a slice of the shorter row. */
EW_INLINE void count_sampled_neighbors(const pair_sample_args *a, int64_t i) {
    const int64_t sample = i / ITEMS_PER_SAMPLED_PAIR, slice = i % ITEMS_PER_SAMPLED_PAIR;
    const int64_t pair = ew_get_sampled_row(a->src.len, sample);
    const ew_span first = ew_get_row_span(&a->csr, (uint32_t)ew_read_id(a->src, pair));
    const ew_span second = ew_get_row_span(&a->csr, (uint32_t)ew_read_id(a->dst, pair));
    const bool is_first_shorter = ew_get_span_length(first) < ew_get_span_length(second);
    const ew_span shorter = is_first_shorter ? first : second;
    ew_span longer = is_first_shorter ? second : first;
    const int64_t length = ew_get_span_length(shorter);
    const int64_t end = shorter.begin + length * (slice + 1) / ITEMS_PER_SAMPLED_PAIR;
    uint64_t count = 0;
    for (int64_t j = shorter.begin + length * slice / ITEMS_PER_SAMPLED_PAIR; j < end; j++) {
        longer.begin = ew_gallop_u32(a->csr.columns, longer.begin, longer.end, a->csr.columns[j]);
        count += longer.begin < longer.end && a->csr.columns[longer.begin] == a->csr.columns[j];
    }
    ew_atomic_add64(&a->counts[sample], count);
}
EW_KERNEL(count_sampled_neighbors, pair_sample_args)
