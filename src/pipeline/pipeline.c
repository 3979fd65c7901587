/* The stages of a pipeline. During a stage, its scratch stack replaces that of the context, so the
 * temporary memory of a batch lasts from ew_pipeline_sample to ew_pipeline_write. That memory is
 * reused in stream order, without synchronizing. */
#include "core/algorithm.h"
#include "pipeline/state.h"
#include "sample/validation.h"

#include <stdlib.h>

typedef enum { IDLE, SAMPLING, SAMPLED } pipeline_stage;

enum { STATUS_WORDS = sizeof(ew_input_status) / sizeof(int64_t) };

struct ew_pipeline {
    ew_object base;
    ew_scratch_stack scratch;
    void *stream, *event; /* of the pending work */
    bool has_pending_work;
    pipeline_stage stage;
    ew_pipeline_batch current;

    /* The host memory of `current`. */
    ew_relation *relations;
    int64_t *counters; /* an ew_input_status, then the batch's */
    int64_t *sizes;    /* the matrix of ew_pipeline_wait */
};

static void free_host_memory(ew_pipeline *p) {
    free(p->relations);
    free(p->counters);
    free(p->sizes);
    free(p->current.roots);
    free(p->current.batch.node_lists);
    free(p->current.batch.edge_lists);
    p->relations = NULL;
    p->counters = p->sizes = NULL;
    p->current = (ew_pipeline_batch){0};
}

ew_status ew_pipeline_create(ew_context *ctx, ew_pipeline **result) {
    if (ew_begin_call(ctx) && ew_check_not_null(ctx, "pipeline", result)) {
        ew_pipeline *p = ew_object_create(ctx, NULL, sizeof *p);
        if (p) p->scratch.limit = ctx->scratch.limit;
        *result = ew_object_finish(ctx, p);
    }
    return ew_end_call(ctx);
}

void ew_pipeline_destroy(ew_pipeline *p) {
    if (!p) return;
    ew_free_blocks(p->base.resource, p->scratch.overflow.blocks, p->scratch.overflow.count);
    ew_free_blocks(p->base.resource, (ew_block[]){p->scratch.arena, p->scratch.zeros}, 2);
    /* A forked child cannot call CUDA. */
    if (p->event && p->base.resource.fork_count == ew_get_fork_count())
        p->base.resource.backend->destroy_event(p->event);
    free(p->scratch.overflow.blocks);
    free_host_memory(p);
    ew_object_destroy(p);
}

static bool begin_stage(ew_context *ctx, ew_pipeline *p) {
    if (!ew_begin_call(ctx) || !ew_check_object(ctx, "pipeline", p)) return false;
    EW_SWAP(ew_scratch_stack, ctx->scratch, p->scratch);
    ctx->has_pending_work = p->has_pending_work;
    if (p->has_pending_work && p->stream != ctx->stream)
        ctx->backend->wait_for_event(ctx, p->event);
    p->stream = ctx->stream;
    return true;
}

static void discard_batch(ew_context *ctx, ew_pipeline *p) {
    if (p->stage != IDLE) ew_release_scratch(ctx);
    free_host_memory(p);
    p->stage = IDLE;
}

static ew_status end_stage(ew_context *ctx, ew_pipeline *p) {
    p->has_pending_work = ctx->has_pending_work && ctx->backend->is_async;
    if (p->has_pending_work) ctx->backend->record_event(ctx, &p->event);
    if (!ew_ok(ctx)) {
        ew_synchronize(ctx);
        discard_batch(ctx, p);
        ew_discard_outputs(ctx);
        p->has_pending_work = false;
    }
    EW_SWAP(ew_scratch_stack, ctx->scratch, p->scratch);
    return ew_end_async_call(ctx);
}

static bool check_request(ew_context *ctx, const ew_batch_request *request) {
    if (!ew_check_not_null(ctx, "request", request) ||
        !ew_check_type_counts(ctx, request->types, request->relation_count) ||
        !ew_check_hop_count(ctx, request->hops) ||
        (request->relation_count && !ew_check_not_null(ctx, "relations", request->relations)))
        return false;
    bool has_exclude = request->options.exclude.len;
    for (int r = 0; r < request->relation_count; r++)
        has_exclude |= request->relations[r].exclude.len != 0;
    if (has_exclude) ew_fail(ctx, EW_INVALID, "a pipeline does not support exclude");
    if (request->options.without_sources || request->options.without_edge_ids)
        ew_fail(ctx, EW_INVALID, "a pipeline does not support without_sources or without_edge_ids");
    return ew_ok(ctx);
}

static int64_t count_sizes(const ew_batch *b) {
    return (int64_t)(b->types + b->relation_count) * (b->hops + 1);
}

static bool init_batch(ew_context *ctx, ew_pipeline *p, const ew_batch_request *request) {
    const size_t types = (size_t)request->types, relations = (size_t)request->relation_count;
    const size_t counter_count =
        STATUS_WORDS + EW_COUNT_COUNTERS(types, relations, (size_t)request->hops);
    ew_pipeline_batch *current = &p->current;
    ew_batch *b = &current->batch;
    current->request = *request;
    *b = (ew_batch){.roots = current->roots = calloc(types + 1, sizeof *current->roots),
                    .relations = p->relations = calloc(relations + 1, sizeof *p->relations),
                    .types = request->types,
                    .relation_count = request->relation_count,
                    .hops = request->hops,
                    .options = request->options,
                    .allows_unused_times = true,
                    .node_lists = calloc(types + 1, sizeof *b->node_lists),
                    .edge_lists = calloc(relations + 1, sizeof *b->edge_lists)};
    p->counters = calloc(counter_count, sizeof *p->counters);
    p->sizes = calloc((size_t)count_sizes(b) + 1, sizeof *p->sizes);
    if (!b->roots || !b->relations || !b->node_lists || !b->edge_lists || !p->counters || !p->sizes)
        return ew_fail(ctx, EW_NO_MEMORY, "not enough host memory for a batch");
    for (size_t r = 0; r < relations; r++) p->relations[r] = request->relations[r];
    int64_t *counters = EW_ZEROED_SCRATCH(ctx, int64_t, (int64_t)counter_count);
    current->status = (ew_input_status *)counters;
    b->counters = counters + STATUS_WORDS;
    b->sizes = p->counters + STATUS_WORDS;
    return ew_ok(ctx);
}

static void enqueue_batch(ew_context *ctx, ew_pipeline_batch *p) {
    ew_batch *b = &p->batch;
    ew_select_inputs(ctx, p);
    const int64_t max_edge_count = ew_ok(ctx) ? ew_compute_batch_bounds(ctx, b) : 0;
    if (!ew_ok(ctx)) return;
    b->is_sync_free = ew_can_be_sync_free(ctx, b, max_edge_count) &&
                      ew_select_algorithm(ctx, "sync_free_batch", ctx->backend->is_async);
    if (p->has_links) {
        if (p->request.negatives.graph) ew_add_link_negatives(ctx, p);
        ew_create_link_roots(ctx, p);
        for (int r = 0; p->request.excludes_links && r < b->relation_count && ew_ok(ctx); r++)
            if (p->request.excludes_links[r]) ew_exclude_links(ctx, p, r);
    }
    ew_enqueue_batch(ctx, b);
    ew_replace_batch_edges(ctx, b);
}

ew_status ew_pipeline_sample(ew_context *ctx, ew_pipeline *p, const ew_batch_request *request) {
    if (!begin_stage(ctx, p)) return ew_end_async_call(ctx);
    discard_batch(ctx, p);
    p->stage = SAMPLING;
    if (check_request(ctx, request) && init_batch(ctx, p, request)) enqueue_batch(ctx, &p->current);
    return end_stage(ctx, p);
}

static void compute_sizes(const ew_batch *b, int64_t *sizes) {
    for (int type = 0; type < b->types; type++, sizes += b->hops + 1)
        for (int hop = 0; hop <= b->hops; hop++)
            sizes[hop] = ew_get_hop_size(b, b->node_lists[type].ends, hop);
    for (int r = 0; r < b->relation_count; r++, sizes += b->hops + 1) {
        if (b->options.edges) sizes[0] = b->sizes[b->edge_lists[r].end];
        for (int hop = 0; hop < b->hops && !b->options.edges; hop++)
            sizes[hop] = ew_get_hop_size(b, b->edge_lists[r].ends, hop);
    }
}

ew_status ew_pipeline_wait(ew_context *ctx, ew_pipeline *p, int64_t *sizes, int64_t size_count) {
    if (!begin_stage(ctx, p)) return ew_end_async_call(ctx);
    const ew_batch *b = &p->current.batch;
    if (p->stage != SAMPLING)
        ew_fail(ctx, EW_INVALID, "ew_pipeline_wait must follow ew_pipeline_sample");
    else if (ew_check_not_null(ctx, "sizes", sizes) && size_count != count_sizes(b))
        ew_fail(ctx, EW_INVALID, "size_count is %" PRId64 ", but the batch has %" PRId64 " sizes",
                size_count, count_sizes(b));
    if (!ew_ok(ctx)) return end_stage(ctx, p);
    ew_copy_to_host(ctx, p->counters, p->current.status,
                    (size_t)(STATUS_WORDS + b->counter_count) * sizeof *p->counters);
    ew_input_status status;
    memcpy(&status, p->counters, sizeof status);
    ew_check_input_errors(ctx, &p->current, &status);
    ew_check_batch_errors(ctx, b);
    compute_sizes(b, p->sizes);
    memcpy(sizes, p->sizes, (size_t)size_count * sizeof *sizes);
    p->stage = SAMPLED;
    return end_stage(ctx, p);
}

ew_status ew_pipeline_write(ew_context *ctx, ew_pipeline *p, ew_batch_outputs *outputs) {
    if (!begin_stage(ctx, p)) return ew_end_async_call(ctx);
    if (p->stage != SAMPLED)
        ew_fail(ctx, EW_INVALID, "ew_pipeline_write must follow ew_pipeline_wait");
    else if (ew_check_not_null(ctx, "outputs", outputs))
        ew_write_pipeline_outputs(ctx, &p->current, p->sizes, outputs);
    discard_batch(ctx, p);
    return end_stage(ctx, p);
}

ew_status ew_pipeline_reset(ew_context *ctx, ew_pipeline *p) {
    if (!begin_stage(ctx, p)) return ew_end_async_call(ctx);
    discard_batch(ctx, p);
    ew_synchronize(ctx);
    return end_stage(ctx, p);
}
