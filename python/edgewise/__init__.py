"""Parallel primitives for graphs and columns, bitwise deterministic across CPUs and GPUs."""

import typing as _standard_typing
from collections.abc import Callable as _Callable

from . import _core, _hints
from ._aggregation import aggregate_neighbors
from ._duplicates import count_values, find_duplicates
from ._forest import Forest, connected_components, single_linkage, spanning_forest
from ._graph import Graph
from ._index import Index, factorize, isin
from ._link import Metrics, Split, link_metrics, predict_links, score_links, split_edges
from ._negatives import sample_negatives, sample_negatives_for
from ._pairs import (
    CommonNeighbors,
    EnclosingSubgraphs,
    extract_enclosing_subgraphs,
    find_common_neighbors,
    select_hard_negatives,
)
from ._rank import rank
from ._read import load_graph, read_graph
from ._retrieval import (
    RankingMetrics,
    evaluate_ranking,
    rank_targets,
    recommend_items,
    select_top_k,
)
from ._runtime import cuda_device_count, release_memory, set_num_threads
from ._sampling import Neighbors, Subgraph, sample_heterogeneous, sample_neighbors, sample_subgraph
from ._walks import PageRankScores, compute_ppr, sample_walks

__version__ = _core.VERSION
__all__ = [
    "CommonNeighbors",
    "EnclosingSubgraphs",
    "Forest",
    "Graph",
    "Index",
    "Metrics",
    "Neighbors",
    "PageRankScores",
    "RankingMetrics",
    "Split",
    "Subgraph",
    "aggregate_neighbors",
    "compute_ppr",
    "connected_components",
    "count_values",
    "cuda_device_count",
    "evaluate_ranking",
    "extract_enclosing_subgraphs",
    "factorize",
    "find_common_neighbors",
    "find_duplicates",
    "isin",
    "link_metrics",
    "load_graph",
    "predict_links",
    "rank",
    "rank_targets",
    "read_graph",
    "recommend_items",
    "release_memory",
    "sample_heterogeneous",
    "sample_negatives",
    "sample_negatives_for",
    "sample_neighbors",
    "sample_subgraph",
    "sample_walks",
    "score_links",
    "select_hard_negatives",
    "select_top_k",
    "set_num_threads",
    "single_linkage",
    "spanning_forest",
    "split_edges",
]


def _load_table_reader() -> _Callable[..., Graph]:
    """_io is imported on first use, because PyArrow is slow to import."""
    from ._io import build_graph_from_table

    return build_graph_from_table


Graph._load_table_reader = _load_table_reader

if not _standard_typing.TYPE_CHECKING:  # a type checker would accept every name
    __getattr__ = _hints.raise_attribute_error
