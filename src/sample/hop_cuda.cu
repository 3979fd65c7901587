/* A hop's edges on the GPU. Each warp has an interval of edges and keeps the plans of the next 32
 * nodes in shared memory, where an edge finds its node with two warp collectives. Sampling is
 * instruction-bound, and a segmented kernel would spend more on finding the row than on the sample.
 */
#include "core/scratch.h"
#include "cuda/kernel_macros.cuh"
#include "sample/edge.h"

typedef struct {
    ew_hop hop;
    ew_range range;
} sample_args;

/* The nodes with at least one sample. Edge indexes are relative to the window's first edge. */
typedef struct {
    ew_candidates plans[32];
    uint2 first_edge_and_lane[32];
} window;

/* Samples at most `max_count` edges from `begin` that belong to the 32 nodes from `node`, and
 * returns their number. The edges of this lane's node begin at `begin + start`. */
EW_INLINE int64_t sample_window(const ew_hop *hop, int64_t node, ew_candidates lane_plan,
                                int64_t begin, int64_t start, int64_t max_count, bool is_basic) {
    __shared__ window windows[EW_SCAN_WARPS];
    window *shared = &windows[ew_get_warp()];
    const int64_t stop = start + lane_plan.sample_count;
    const uint32_t count = __shfl_sync(~0U, (uint32_t)MIN(stop, max_count), 31);
    const bool has_samples = lane_plan.sample_count && stop > 0 && start < count;
    const uint32_t first = has_samples ? (uint32_t)MAX(start, 0) : UINT32_MAX;
    const uint32_t lanes_le_mask = ~0U >> (31 - ew_get_lane());
    const int slot = __popc(__ballot_sync(~0U, has_samples) & lanes_le_mask) - 1;
    __syncwarp();
    if (has_samples) {
        shared->plans[slot] = lane_plan;
        shared->first_edge_and_lane[slot] = make_uint2((uint32_t)start, ew_get_lane());
    }
    __syncwarp();
    int last_slot = -1;
    EW_NO_UNROLL for (uint32_t base = 0; base < count; base += 32) {
        const uint32_t starts = ew_warp_or(first - base < 32 ? 1U << (first - base) : 0);
        const int index = last_slot + __popc(starts & lanes_le_mask);
        last_slot += __popc(starts);
        const uint32_t i = base + ew_get_lane();
        if (i >= count) break;
        ew_candidates plan = shared->plans[index];
        if (is_basic) plan.excluded_count = 0;
        const uint2 source = shared->first_edge_and_lane[index];
        ew_write_source(hop, node + source.y, begin + i);
        ew_write_edge(hop, begin + i, ew_get_sampled_position(hop, &plan, i - source.x, begin + i));
    }
    return count;
}

EW_INLINE void sample_interval(const ew_hop *hop, ew_range range, bool is_basic) {
    ew_interval interval = ew_get_warp_interval(range.count);
    for (int64_t node = 0, count = 0; interval.begin < interval.end; interval.begin += count) {
        /* A search finds the first node, and skips a run of nodes without samples. */
        node = count ? node + 32 : ew_warp_find_row(&range, interval.begin);
        const int64_t lane_node = node + ew_get_lane();
        const int64_t start = hop->offsets[MIN(lane_node, range.rows)] - interval.begin;
        ew_candidates plan = hop->plans[MIN(lane_node, range.rows - 1)];
        if (lane_node >= range.rows) plan.sample_count = 0;
        ew_prefetch_on_gpu(hop->plans, lane_node + 32, range.rows, sizeof plan);
        count = sample_window(hop, node, plan, interval.begin, start, interval.end - interval.begin,
                              is_basic);
    }
}

typedef struct {
    int64_t first_node, first_edge, id_count;
} hop_counters;

/* Returns a copy of `hop` that reads its counters from registers. */
EW_INLINE ew_hop cache_counters(ew_hop hop, hop_counters *counters) {
    counters->first_node = ew_load_counter(hop.frontier.first_node);
    counters->first_edge = ew_load_counter(hop.output.first_edge);
    counters->id_count = ew_load_counter(hop.output.id_count);
    hop.frontier.first_node = &counters->first_node;
    hop.output.first_edge = &counters->first_edge;
    hop.output.id_count = &counters->id_count;
    return hop;
}

static __global__ void __launch_bounds__(EW_BLOCK_SIZE)
    sample_edges(const __grid_constant__ sample_args a) {
    ew_grid_dependency_sync();
    hop_counters counters;
    const ew_hop hop = cache_counters(a.hop, &counters);
    sample_interval(&hop, ew_resolve_range(a.range), false);
}

/* A specialization for a single hop without options. The launch bound allows 40 registers. */
static __global__ void __launch_bounds__(EW_BLOCK_SIZE, 6)
    sample_basic_edges(const __grid_constant__ sample_args a) {
    ew_grid_dependency_sync();
    ew_hop hop = {{a.hop.sampler.csr}};
    hop.plans = a.hop.plans;
    hop.offsets = a.hop.offsets;
    hop.output.neighbors = a.hop.output.neighbors;
    hop.output.sources = a.hop.output.sources;
    hop.output.edge_ids = a.hop.output.edge_ids;
    sample_interval(&hop, ew_resolve_range(a.range), true);
}

typedef struct {
    ew_hop hop;
    ew_launch scan;
    int min_nodes_per_warp, resident_warp_count;
} fused_hop_args;

enum { FUSED_BLOCKS_PER_PROCESSOR = 4 };

/* Plans a few nodes per warp and samples their edges. A small hop is bound by latency, and this
 * saves it a launch and the search for each warp's first node. */
static __global__ void __launch_bounds__(EW_BLOCK_SIZE, FUSED_BLOCKS_PER_PROCESSOR)
    run_fused_hop(const __grid_constant__ fused_hop_args a) {
    ew_grid_dependency_sync();
    hop_counters counters;
    const ew_hop hop = cache_counters(a.hop, &counters);
    const int node_count = (int)ew_resolve_range(a.scan.range).count;
    const int nodes_per_warp =
        MIN(MAX(EW_CEIL_DIV(node_count, a.resident_warp_count), a.min_nodes_per_warp), 32);
    const int block_count = MAX(EW_CEIL_DIV(node_count, nodes_per_warp * EW_SCAN_WARPS), 1);
    if (blockIdx.x >= block_count) return;
    const int node = (blockIdx.x * EW_SCAN_WARPS + ew_get_warp()) * nodes_per_warp;
    ew_candidates plan = {};
    if (ew_get_lane() < MIN(nodes_per_warp, node_count - node))
        plan = ew_plan_node(&hop, node + ew_get_lane());
    const uint32_t stop = ew_warp_inclusive_sum32(plan.sample_count);
    const int64_t begin = ew_look_back_warp_prefix(&a.scan, plan.sample_count);
    if (blockIdx.x == block_count - 1 && threadIdx.x == EW_BLOCK_SIZE - 1)
        ew_write_total(&a.scan, begin + stop);
    sample_window(&hop, node, plan, begin, stop - plan.sample_count, INT32_MAX, false);
}

void ew_cuda_run_fused_hop(ew_context *ctx, const ew_hop *hop, ew_range nodes, int64_t *edge_end) {
    const int min_nodes_per_warp = (int)MAX(32 / hop->fanout, 1);
    const int64_t resident_blocks =
        MIN(EW_CEIL_DIV(nodes.count, min_nodes_per_warp * EW_SCAN_WARPS),
            FUSED_BLOCKS_PER_PROCESSOR * ctx->processor_count);
    const int64_t blocks = MAX(resident_blocks, EW_CEIL_DIV(nodes.count, EW_BLOCK_SIZE));
    const fused_hop_args args = {.hop = *hop,
                                 .scan = {.range = nodes,
                                          .sums = EW_ZEROED_SCRATCH(ctx, int64_t, blocks),
                                          .total = edge_end,
                                          .base = hop->output.first_edge},
                                 .min_nodes_per_warp = min_nodes_per_warp,
                                 .resident_warp_count = (int)resident_blocks * EW_SCAN_WARPS};
    ew_cuda_launch(ctx, (const void *)run_fused_hop, blocks, EW_BLOCK_SIZE, 0, &args);
}

typedef struct {
    ew_weighted_selection selection;
    ew_range nodes;
    int nodes_per_warp;
} selection_args;

/* Nodes differ in cost, so blocks are small. The launch bound allows 64 registers. */
enum { SELECTION_WARPS = 2, MIN_WARP_COUNT = 1 << 15 };

/* A warp has several nodes, so that those which take all candidates cost little. */
static __global__ void __launch_bounds__(32 * SELECTION_WARPS, 32 / SELECTION_WARPS)
    select_with_warps(const __grid_constant__ selection_args a) {
    ew_grid_dependency_sync();
    const int64_t first =
        ((int64_t)blockIdx.x * SELECTION_WARPS + ew_get_warp()) * a.nodes_per_warp;
    const int64_t count = MIN(ew_resolve_range(a.nodes).count - first, a.nodes_per_warp);
    const ew_candidates *plans = a.selection.plans + first;
    uint32_t pending = ew_warp_ballot(ew_get_lane() < count &&
                                      ew_needs_selection(&a.selection, &plans[ew_get_lane()]));
    for (; pending; pending &= pending - 1) {
        const int lane_node = __ffs(pending) - 1;
        const ew_candidates plan = plans[lane_node];
        /* One memory latency covers a short row, or five search steps in a longer one. */
        const int64_t position = plan.begin + (int64_t)plan.size * ew_get_lane() / 32;
        asm volatile("prefetch.global.L1 [%0];" ::"l"(a.selection.sampler.rows.cdf + position));
        ew_select_with_warp(&a.selection, plan, first + lane_node, ew_get_lane());
    }
}

void ew_cuda_select_with_warps(ew_context *ctx, const ew_weighted_selection *selection,
                               ew_range nodes) {
    const selection_args args = {.selection = *selection,
                                 .nodes = nodes,
                                 .nodes_per_warp = (int)MIN(nodes.count / MIN_WARP_COUNT + 1, 32)};
    ew_cuda_launch(ctx, (const void *)select_with_warps,
                   EW_CEIL_DIV(nodes.count, SELECTION_WARPS * args.nodes_per_warp),
                   32 * SELECTION_WARPS, 0, &args);
}

/* Short intervals keep the rows in use within the L2 cache. */
enum { EDGES_PER_THREAD = 6, BLOCKS_PER_PROCESSOR = 12 };

void ew_cuda_sample_edges(ew_context *ctx, ew_hop *hop, ew_range nodes, ew_range edges) {
    const ew_sampler *s = &hop->sampler;
    const bool is_basic = hop->output.mode == EW_WRITE_EDGES && !s->has_exclusions &&
                          !s->is_weighted && !s->is_temporal && !s->replace;
    const sample_args args = {.hop = *hop, .range = edges};
    const int64_t blocks = EW_CEIL_DIV(edges.count, EW_BLOCK_SIZE);
    const int64_t max_blocks =
        MAX(blocks / EDGES_PER_THREAD, BLOCKS_PER_PROCESSOR * ctx->processor_count);
    ew_cuda_launch(ctx, is_basic ? (const void *)sample_basic_edges : (const void *)sample_edges,
                   MIN(blocks, max_blocks), EW_BLOCK_SIZE, 0, &args);
}
