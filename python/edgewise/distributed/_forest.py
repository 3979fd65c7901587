"""Distributed spanning forests and connected components, by filtering.

By the cycle property, an edge that is not in the minimum spanning forest of a subgraph is not in
that of the whole graph. Each process therefore reduces its shard to a forest, and P processes
merge their forests in ceil(log2 P) rounds of recursive doubling, with fewer edges per message than
there are nodes. See Lattanzi, Moseley, Suri and Vassilvitskii, "Filtering: A Method for Solving
Graph Problems in MapReduce", 2011.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import torch
from torch import Tensor

from .._backends import Array
from .._forest import Forest
from .._forest import spanning_forest as compute_local_forest
from .._sampling import sample_neighbors
from ._communicator import Coroutine, check_equal
from ._messages import Message
from ._router import concatenate_messages, gather_rows
from ._share import Share, register_collective

EdgeList: TypeAlias = Message  # (src, dst, weights or None, global edge ids)

MIN_CHUNK_EDGES = 1 << 24


@register_collective
def spanning_forest(
    g: Share,
    maximum: bool = False,
    labels: Array | None = None,
    max_rounds: int | None = None,
    symmetric: bool = False,
    *,
    dtype: Any = "int64",
) -> Coroutine[Forest]:
    cast_output = g._create_output_caster(None, dtype)
    edges = yield from _compute_global_forest_edges(g, bool(maximum), weighted=True)
    options = {"maximum": maximum, "max_rounds": max_rounds, "symmetric": symmetric, "dtype": dtype}
    forest = _compute_forest(g, edges, labels=labels, **options)
    forest.edge_ids = cast_output(forest.edge_ids, g._header.id_bound)
    return forest


@register_collective
def connected_components(g: Share, *, dtype: Any = "int64") -> Coroutine[Tensor]:
    edges = yield from _compute_global_forest_edges(g, maximum=False, weighted=False)
    return _compute_forest(g, edges, dtype=dtype).labels


def _compute_global_forest_edges(
    g: Share, maximum: bool, weighted: bool
) -> Coroutine[list[EdgeList]]:
    """Return the edges of the whole graph's forest, on every process."""
    yield from check_equal(g._communicator, {"maximum": maximum})
    dtype = "int32" if _count_nodes(g) <= 2**31 else "int64"

    def reduce_to_forest(edge_lists: list[EdgeList]) -> EdgeList:
        forest = _compute_forest(g, edge_lists, maximum=maximum, dtype=dtype)
        has_weights = edge_lists[0][2] is not None
        return forest.src, forest.dst, forest.weights if has_weights else None, forest.edge_ids

    merged: list[EdgeList] = []
    for chunk in _iterate_edge_chunks(g, weighted):
        merged = [reduce_to_forest([*merged, chunk])]
    rank, size, distance = g._communicator.rank, g._communicator.size, 1
    while distance < size:
        receiver = (rank + distance) % size
        received = yield [merged[0] if peer == receiver else () for peer in range(size)]
        merged = [reduce_to_forest([*merged, received[rank - distance]])]
        distance *= 2
    return merged


def _iterate_edge_chunks(g: Share, weighted: bool) -> Iterator[EdgeList]:
    """Yield the shard's edges without self-loops, in chunks that bound the peak memory."""
    # A temporary Graph, so that the array copies that it caches are freed afterwards.
    local_graph = g._local_graph._with_handle(g._local_graph._handle)
    weights = local_graph.weights if weighted else None
    if weights is not None and len(nan_indexes := weights.isnan().nonzero()):
        raise ValueError(f"the weight of edge {int(g._edge_ids[nan_indexes[0]])} is NaN")
    chunk_size = max(MIN_CHUNK_EDGES, 2 * _count_nodes(g))
    chunk_indexes = local_graph.offsets[:-1] // chunk_size
    _, row_counts = torch.unique_consecutive(chunk_indexes, return_counts=True)
    all_rows = torch.arange(len(g.rows), device=row_counts.device)
    for rows in all_rows.split(row_counts.tolist() or [0]):
        edges = sample_neighbors(local_graph, rows, -1, seed=0)
        src, dst = gather_rows(rows + g.rows.start, edges.sources), edges.neighbors
        dst += g._header.rows if g._header.bipartite else 0
        selected = (src != dst if g.directed else src < dst).nonzero()[:, 0]
        local_ids = gather_rows(edges.edge_ids, selected)
        chunk_weights = None if weights is None else gather_rows(weights, local_ids)
        yield (
            gather_rows(src, selected),
            gather_rows(dst, selected),
            chunk_weights,
            gather_rows(g._edge_ids, local_ids),
        )


def _compute_forest(g: Share, edge_lists: list[EdgeList], **options: Any) -> Forest:
    # Ties are broken by list index, so sorting by global id reproduces the single-process result.
    columns = concatenate_messages(edge_lists)
    order = torch.argsort(columns[-1])
    *edges, ids = (None if column is None else gather_rows(column, order) for column in columns)
    forest = compute_local_forest(tuple(edges), num_nodes=_count_nodes(g), **options)
    forest.edge_ids = gather_rows(ids, forest.edge_ids)
    return forest


def _count_nodes(g: Share) -> int:
    """Count the nodes of the whole graph, on both sides if it is bipartite."""
    return g._header.rows + (g._header.columns if g._header.bipartite else 0)
