"""The C extension.

A function that takes an execution context returns a tuple: its output arrays, then any other
result. Options are dicts keyed by the member names of the structs in edgewise.h, and an absent key
is zero. The aliases and TypedDicts exist only in this stub.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypedDict

View: TypeAlias = object  # see read_array in views.h
ColumnView: TypeAlias = View | list[FieldView]
AddressView: TypeAlias = tuple[int, int, int, object]  # address, length, type code, owner
Handle: TypeAlias = object  # the capsule of a graph, an index, a weight table or a pipeline
ExecutionContext: TypeAlias = tuple[Any, ...]  # see begin_call in call.h
Results: TypeAlias = tuple[Any, ...]

VERSION: str
HOST: int
DEFAULT_TYPE: int
DLPACK_CUDA: int
MAX_ROWS: int
MAX_COLUMNS: int
MAX_HOPS: int
TYPE_CODES: dict[str, int]
TYPE_WIDTHS: dict[str, int]  # in bytes
TIE_RULES: dict[str, int]
MISSING_RULES: dict[str, int]
KEEP_RULES: dict[str, int]
GRAPH_FIELDS: dict[str, int]
SUBGRAPH_EDGES: dict[str, int]
REDUCTIONS: dict[str, int]
SHORTFALL_RULES: dict[str, int]
LINK_METHODS: dict[str, int]

class FieldView(TypedDict):
    type: int
    row_count: int
    values: View
    validity: View
    validity_offset: int
    scale: int
    buffers: list[View]

class RelationView(TypedDict, total=False):
    graph: Handle
    source_type: int
    target_type: int
    fanouts: View
    exclude: View
    exclude_roots: View

class BatchRequest(TypedDict, total=False):
    types: int
    hops: int
    sources: View
    targets: View
    source_type: int
    target_type: int

class BatchNegatives(TypedDict, total=False):
    graph: Handle
    count: int
    keep_sources: bool
    source_weights: Handle
    target_weights: Handle
    source_timeline: Handle
    target_timeline: Handle

class GatherTable(TypedDict, total=False):
    table: View
    row_bytes: int
    is_pinned: bool
    cache: View
    cache_slots: View
    cache_counts: View

class Aggregation(TypedDict, total=False):
    features: View
    width: int
    offsets: View
    neighbors: View
    reduction: int
    workspace: View

class Shard(TypedDict, total=False):
    graph: Handle
    first_row: int
    all_rows: int
    undirected: bool
    bipartite: bool
    has_target_times: bool
    edge_ids: View
    edges_before: View
    all_edges: int
    edge_hash: int

class ShardLinks(TypedDict):
    sources: View
    targets: View
    source_count: int
    target_count: int
    keeps_sources: bool

class IndexOptions(TypedDict, total=False):
    match_missing: bool
    seed: int

class RankOptions(TypedDict, total=False):
    ties: int
    missing: int
    descending: bool
    percent: bool
    segment: int

class GraphOptions(TypedDict, total=False):
    undirected: bool
    sized: bool
    bipartite: bool
    nodes: int
    columns: int
    weights: View
    times: View
    node_times: View
    edge_ids: View
    id_bound: int
    symmetric: bool
    zero_copy: bool

class ForestOptions(TypedDict, total=False):
    maximum: bool
    labels: View
    capped: bool
    max_rounds: int
    symmetric: bool

class SampleOptions(TypedDict, total=False):
    seed: int
    weighted: bool
    replace: bool
    disjoint: bool
    edges: int
    without_sources: bool
    without_edge_ids: bool
    exclude: View
    times: View
    before: bool
    latest: bool
    windowed: bool
    window: int
    real_window: float

class WalkOptions(TypedDict, total=False):
    seed: int
    weighted: bool
    biased: bool
    p: float
    q: float
    times: View

class HardNegativeOptions(TypedDict, total=False):
    seed: int
    if_short: int
    exclude: Handle

class NegativeOptions(TypedDict, total=False):
    seed: int
    repeats: bool
    hard: bool
    unchecked: bool
    if_short: int
    weights: View
    source_weights: View
    weight_table: Handle
    source_weight_table: Handle
    times: View
    historical: float
    history: Handle

class SplitOptions(TypedDict, total=False):
    valid: float
    test: float
    seed: int
    connected: bool
    by_time: bool
    with_ids: bool
    keep_repeats: bool
    per_source: bool
    valid_count: int
    test_count: int

def release_memory() -> None: ...
def set_num_threads(count: int, /) -> None: ...
def get_thread_count() -> int: ...
def force_algorithms(names: str | None, /) -> int: ...
def cuda_device_count() -> int: ...
def allocate_device_array(*, device: int, length: int, output_type: int) -> AddressView: ...
def export_dlpack(view: View, shape: View, *, device: int) -> object: ...
def describe_dlpack(capsule: object, /) -> tuple[int, int, bytes | None, bytes | None]: ...
def graph_describe(graph: Handle, /) -> dict[str, Any]: ...
def array_copy(context: ExecutionContext, array: View) -> Results: ...
def index_create(context: ExecutionContext, keys: ColumnView, options: IndexOptions) -> Results: ...
def index_export_field(context: ExecutionContext, index: Handle, field_index: int) -> Results: ...
def index_contains(
    context: ExecutionContext, index: Handle, probes: ColumnView, *, output_type: int
) -> Results: ...
def index_count(
    context: ExecutionContext, index: Handle, probes: ColumnView, *, output_type: int
) -> Results: ...
def index_find_first(
    context: ExecutionContext, index: Handle, probes: ColumnView, *, output_type: int
) -> Results: ...
def index_join(
    context: ExecutionContext, index: Handle, probes: ColumnView, *, output_type: int
) -> Results: ...
def index_left_join(
    context: ExecutionContext, index: Handle, probes: ColumnView, *, output_type: int
) -> Results: ...
def index_outer_join(
    context: ExecutionContext, index: Handle, probes: ColumnView, *, output_type: int
) -> Results: ...
def index_join_size(context: ExecutionContext, index: Handle, probes: ColumnView) -> Results: ...
def isin(
    context: ExecutionContext, probes: ColumnView, keys: ColumnView, options: IndexOptions
) -> Results: ...
def factorize(
    context: ExecutionContext,
    values: ColumnView,
    options: IndexOptions,
    *,
    output_type: int,
    return_first_rows: bool,
) -> Results: ...
def count_values(
    context: ExecutionContext,
    values: ColumnView,
    options: IndexOptions,
    *,
    output_type: int,
    return_first_rows: bool,
) -> Results: ...
def find_duplicates(
    context: ExecutionContext, values: ColumnView, keep: int, options: IndexOptions
) -> Results: ...
def rank(
    context: ExecutionContext,
    values: ColumnView,
    by: ColumnView,
    options: RankOptions,
    *,
    output_type: int,
) -> Results: ...
def gather_by_code(
    context: ExecutionContext, codes: FieldView, table: View, packs_bits: bool
) -> Results: ...
def encode_padded_utf8(context: ExecutionContext, code_points: View, width: int) -> Results: ...
def view_padded_strings(
    context: ExecutionContext, data: View, width: int, buffer_rows: int
) -> Results: ...
def read_numbers(objects: object, numbers: View, is_none: View) -> int | None: ...
def read_strings(
    objects: object,
    null_objects: list[object],
    codes: View,
    offsets: View,
    chars: View,
    deduplicates: bool,
) -> tuple[int, int] | None: ...
def graph_from_edges(
    context: ExecutionContext, src: View, dst: View, options: GraphOptions
) -> Results: ...
def graph_from_csr(
    context: ExecutionContext, offsets: View, columns: View, options: GraphOptions
) -> Results: ...
def graph_simplify(context: ExecutionContext, graph: Handle) -> Results: ...
def graph_reverse(context: ExecutionContext, graph: Handle) -> Results: ...
def graph_pin(context: ExecutionContext, graph: Handle) -> Results: ...
def graph_copy(
    context: ExecutionContext, graph: Handle, *, source_context: ExecutionContext
) -> Results: ...
def graph_export(
    context: ExecutionContext, graph: Handle, field: int, output_type: int
) -> Results: ...
def graph_get_edges(context: ExecutionContext, graph: Handle, *, output_type: int) -> Results: ...
def has_edges(context: ExecutionContext, graph: Handle, src: View, dst: View) -> Results: ...
def find_edges(
    context: ExecutionContext,
    graph: Handle,
    src: View,
    dst: View,
    times: View,
    *,
    output_type: int,
) -> Results: ...
def spanning_forest(
    context: ExecutionContext, graph: Handle, options: ForestOptions, *, output_type: int
) -> Results: ...
def spanning_forest_of_edges(
    context: ExecutionContext,
    src: View,
    dst: View,
    graph_options: GraphOptions,
    options: ForestOptions,
    *,
    output_type: int,
) -> Results: ...
def single_linkage(context: ExecutionContext, graph: Handle) -> Results: ...
def connected_components(
    context: ExecutionContext, graph: Handle, *, output_type: int
) -> Results: ...
def count_components(context: ExecutionContext, graph: Handle) -> Results: ...
def sample_neighbors(
    context: ExecutionContext,
    graph: Handle,
    nodes: View,
    options: SampleOptions,
    *,
    fanout: int,
    output_type: int,
) -> Results: ...
def sample_subgraph(
    context: ExecutionContext,
    graph: Handle,
    roots: View,
    fanouts: View,
    options: SampleOptions,
    *,
    output_type: int,
) -> Results: ...
def sample_heterogeneous(
    context: ExecutionContext,
    roots: list[View],
    relations: list[RelationView],
    options: SampleOptions,
    *,
    hop_count: int,
    output_type: int,
) -> Results: ...
def sample_walks(
    context: ExecutionContext,
    graph: Handle,
    starts: View,
    options: WalkOptions,
    *,
    length: int,
    output_type: int,
) -> Results: ...
def compute_ppr(
    context: ExecutionContext,
    graph: Handle,
    nodes: View,
    *,
    alpha: float,
    epsilon: float,
    top: int,
    output_type: int,
) -> Results: ...
def find_common_neighbors(
    context: ExecutionContext, graph: Handle, src: View, dst: View, *, output_type: int
) -> Results: ...
def extract_enclosing_subgraphs(
    context: ExecutionContext,
    graph: Handle,
    src: View,
    dst: View,
    *,
    hops: int,
    fanout: int,
    seed: int,
    output_type: int,
) -> Results: ...
def select_hard_negatives(
    context: ExecutionContext,
    graph: Handle,
    src: View,
    dst: View,
    options: HardNegativeOptions,
    *,
    count: int,
    output_type: int,
) -> Results: ...
def pipeline_create(context: ExecutionContext) -> Results: ...
def pipeline_sample(
    context: ExecutionContext,
    pipeline: Handle,
    request: BatchRequest,
    relations: list[RelationView],
    options: SampleOptions,
    negatives: BatchNegatives,
    *,
    excludes_links: View,
    indexes: View,
    seed: int,
) -> Results: ...
def pipeline_wait(context: ExecutionContext, pipeline: Handle, sizes: View) -> Results: ...
def pipeline_write(
    context: ExecutionContext,
    pipeline: Handle,
    *,
    addresses: list[int],
    lengths: list[int],
    type_count: int,
    relation_count: int,
    is_disjoint: bool,
    is_src_first: bool,
    with_offsets: bool,
    padded_sizes: View,
    endpoints: View,
    times: View,
) -> Results: ...
def pipeline_reset(context: ExecutionContext, pipeline: Handle) -> Results: ...
def shuffle_indexes(context: ExecutionContext, *, count: int, seed: int) -> Results: ...
def gather_rows(
    context: ExecutionContext, gathers: list[tuple[GatherTable, View, View]]
) -> Results: ...
def aggregate_neighbors(context: ExecutionContext, aggregation: Aggregation) -> Results: ...
def aggregate_neighbors_backward(
    context: ExecutionContext, aggregation: Aggregation, *, result: View, result_gradient: View
) -> Results: ...
def aggregation_bounds(
    context: ExecutionContext, aggregation: Aggregation, *, is_backward: bool
) -> Results: ...
def weight_table_create(context: ExecutionContext, weights: View) -> Results: ...
def sample_negatives(
    context: ExecutionContext,
    graph: Handle,
    options: NegativeOptions,
    *,
    count: int,
    output_type: int,
) -> Results: ...
def sample_negatives_for(
    context: ExecutionContext,
    graph: Handle,
    nodes: View,
    options: NegativeOptions,
    *,
    count: int,
    output_type: int,
) -> Results: ...
def split_edges(
    context: ExecutionContext, graph: Handle, options: SplitOptions, *, output_type: int
) -> Results: ...
def score_links(
    context: ExecutionContext, graph: Handle, src: View, dst: View, *, method_mask: int
) -> Results: ...
def predict_links(
    context: ExecutionContext,
    graph: Handle,
    nodes: View,
    *,
    top: int,
    method: int,
    output_type: int,
) -> Results: ...
def link_metrics(
    context: ExecutionContext,
    positive: View,
    negative: View,
    cutoffs: View,
    *,
    paired: bool,
    pooled: bool,
    ties: int,
    offsets: View,
) -> Results: ...
def select_top_k(
    context: ExecutionContext,
    scores: View,
    rows: int,
    columns: int,
    exclude: Handle,
    nodes: View,
    *,
    k: int,
    output_type: int,
) -> Results: ...
def recommend_items(
    context: ExecutionContext,
    compute_block: Callable[[int, int], View],
    rows: int,
    columns: int,
    exclude: Handle,
    nodes: View,
    *,
    block_rows: int,
    k: int,
    output_type: int,
) -> Results: ...
def rank_targets(
    context: ExecutionContext,
    scores: View,
    rows: int,
    columns: int,
    exclude: Handle,
    nodes: View,
    *,
    targets: View,
    ties: int,
) -> Results: ...
def evaluate_ranking(
    context: ExecutionContext,
    items: View,
    rows: int,
    columns: int,
    truth: Handle,
    nodes: View,
    cutoffs: View,
) -> Results: ...
def shard_check_ids(context: ExecutionContext, ids: View, *, name: str, bound: int) -> Results: ...
def shard_check_request(
    context: ExecutionContext,
    shard: Shard,
    fanouts: View,
    options: SampleOptions,
    *,
    is_subgraph: bool,
    root_count: int,
) -> Results: ...
def shard_route(context: ExecutionContext, keys: View, boundaries: View) -> Results: ...
def shard_exclude_links(
    context: ExecutionContext, shard: Shard, links: ShardLinks, options: SampleOptions
) -> Results: ...
def shard_sample_neighbors(
    context: ExecutionContext,
    shard: Shard,
    options: SampleOptions,
    nodes: View,
    roots: View,
    excluded_positions: View,
    excluded_roots: View,
    *,
    is_subgraph: bool,
    hop: int,
    fanout: int,
    output_type: int,
    edge_id_type: int,
) -> Results: ...
def shard_merge_neighbors(
    context: ExecutionContext,
    samples: list[tuple[View, ...]],
    order: View,
    offsets: View,
    options: SampleOptions,
    *,
    output_type: int,
) -> Results: ...
def shard_extend_subgraph(
    context: ExecutionContext,
    shard: Shard,
    samples: list[tuple[View, ...]],
    order: View,
    offsets: View,
    options: SampleOptions,
    nodes: View,
    roots: View,
    src: View,
    dst: View,
    edge_ids: View,
) -> Results: ...
def shard_simplify(context: ExecutionContext, shard: Shard) -> Results: ...
def shard_hash_nodes(context: ExecutionContext, nodes: View) -> Results: ...
def shard_sample_negatives_for(
    context: ExecutionContext,
    shard: Shard,
    nodes: View,
    node_indexes: View,
    options: NegativeOptions,
    *,
    node_hash: int,
    count: int,
    output_type: int,
) -> Results: ...
def shard_propose_pairs(
    context: ExecutionContext,
    shard: Shard,
    options: NegativeOptions,
    *,
    count: int,
    output_type: int,
) -> Results: ...
def shard_find_edges(context: ExecutionContext, shard: Shard, src: View, dst: View) -> Results: ...
def shard_find_replacements(
    context: ExecutionContext, shard: Shard, edge_indexes: View, *, output_type: int
) -> Results: ...
def shard_orient_pairs(
    context: ExecutionContext,
    shard: Shard,
    src: View,
    dst: View,
    *,
    count: int,
    seed: int,
    output_type: int,
) -> Results: ...
