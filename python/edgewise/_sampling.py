"""Neighbor sampling."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, overload

import numpy as np

from . import _core
from ._arguments import check_integer, get_choice, get_type_code, resolve_seed, to_integer_array
from ._backends import Array, ArrayBackend
from ._collective import collective
from ._core import SUBGRAPH_EDGES
from ._graph import Graph, check_graph
from ._results import Result
from ._times import encode_query_times, encode_window
from ._typing import ArrayOf, ArrayT

if TYPE_CHECKING:
    from ._core import RelationView, SampleOptions

EdgeType = tuple[str, str, str]
SubgraphEdges = Literal["sampled", "induced", "bidirectional"]
Window: TypeAlias = float | timedelta | np.timedelta64


@dataclass(slots=True, eq=False, repr=False)
class Neighbors(Result, Generic[ArrayT]):
    """The sampled edges of each input node, in CSR form.

    Attributes:
        offsets: Input node i has the edges offsets[i] to offsets[i + 1].
        neighbors: The target node of each edge.
        sources: The index i of each edge's input node, or None if it was not requested.
        edge_ids: The id of each edge, or None if it was not requested.
    """

    offsets: ArrayT
    neighbors: ArrayT
    sources: ArrayT | None
    edge_ids: ArrayT | None


@dataclass(slots=True, eq=False, repr=False)
class Subgraph(Result, Generic[ArrayT]):
    """A sampled subgraph. In a heterogeneous one, each attribute is a dict keyed by type.

    Attributes:
        nodes: The roots, including duplicates, then the other nodes in order of first occurrence.
        roots: In a disjoint subgraph, the index of each node's root; otherwise None.
        src: The index in `nodes` of each edge's expanded node, or None if it was not requested.
        dst: The index in `nodes` of each edge's sampled neighbor.
        edge_ids: The id of each edge, or None if it was not requested.
        nodes_per_hop: The number of roots, then the number of new nodes in each hop.
        edges_per_hop: The number of edges that each hop sampled.
    """

    nodes: ArrayT
    roots: ArrayT | None
    src: ArrayT | None
    dst: ArrayT
    edge_ids: ArrayT | None
    nodes_per_hop: Any
    edges_per_hop: Any


def create_sample_options(
    time_unit: str | None,
    *,
    seed: int | None,
    weighted: bool,
    replace: bool,
    disjoint: bool,
    edges: SubgraphEdges = "sampled",
    before: bool,
    latest: bool,
    window: Window | None,
    sources: bool,
    edge_ids: bool,
) -> SampleOptions:
    """Validate the scalar options of a neighbor sampler. The result is JSON-serializable."""
    options: SampleOptions = {
        "seed": resolve_seed(seed),
        "weighted": weighted,
        "replace": replace,
        "disjoint": disjoint,
        "edges": get_choice("edges", edges, SUBGRAPH_EDGES),
        "before": before,
        "latest": latest,
        "without_sources": not sources,
        "without_edge_ids": not edge_ids,
    }
    if window is not None:
        length = encode_window(window, time_unit)
        if not length >= 0:
            raise ValueError(f"window must not be negative, but is {length}")
        options["windowed"] = True
        options["window"], options["real_window"] = int(min(length, 2**63 - 1)), float(length)
    return options


def set_filters(
    options: SampleOptions,
    backend: ArrayBackend,
    time_unit: str | None,
    *,
    times: Array | None,
    exclude: Array | None,
) -> None:
    """Add the array options to `options`, as views on the device of `backend`."""
    if exclude is not None:
        options["exclude"] = backend.as_view(exclude, "exclude")
    if times is not None:
        options["times"] = backend.as_view(encode_query_times(times, time_unit), "times")


@overload
def sample_neighbors(
    g: Graph,
    nodes: ArrayOf[ArrayT],
    fanout: int,
    seed: int | None = None,
    weighted: bool = False,
    replace: bool = False,
    *,
    disjoint: bool = False,
    times: Array | None = None,
    exclude: Array | None = None,
    before: bool = False,
    latest: bool = False,
    window: Window | None = None,
    sources: bool = True,
    edge_ids: bool = True,
    dtype: Any = "int64",
) -> Neighbors[ArrayT]: ...
@overload
def sample_neighbors(
    g: Graph,
    nodes: Array,
    fanout: int,
    seed: int | None = None,
    weighted: bool = False,
    replace: bool = False,
    *,
    disjoint: bool = False,
    times: Array | None = None,
    exclude: Array | None = None,
    before: bool = False,
    latest: bool = False,
    window: Window | None = None,
    sources: bool = True,
    edge_ids: bool = True,
    dtype: Any = "int64",
) -> Neighbors: ...
@collective
def sample_neighbors(
    g: Graph,
    nodes: Array,
    fanout: int,
    seed: int | None = None,
    weighted: bool = False,
    replace: bool = False,
    *,
    disjoint: bool = False,
    times: Array | None = None,
    exclude: Array | None = None,
    before: bool = False,
    latest: bool = False,
    window: Window | None = None,
    sources: bool = True,
    edge_ids: bool = True,
    dtype: Any = "int64",
) -> Neighbors:
    """Sample min(fanout, degree) outgoing edges of each node, uniformly without replacement.

    Args:
        g: The graph.
        nodes: The nodes to expand.
        fanout: The number of edges for each node, or -1 for all.
        seed: The random seed. Defaults to a random one.
        weighted: Whether to sample in proportion to edge weights. Weight 0 is never sampled.
        replace: Whether to sample exactly `fanout` edges with replacement, if there is a candidate.
        disjoint: Whether a node's sample depends on its index in `nodes`, so that duplicates are
            sampled independently. By default it depends only on the seed and the node.
        times: A time for each of `nodes`. Only edges that are not later are candidates.
        exclude: The ids of edges that are not candidates.
        before: With `times`, whether candidates must be strictly earlier.
        latest: With `times`, whether only the latest `fanout` edges are candidates.
        window: With `times`, the maximum age of a candidate, as a number or a duration.
        sources: If False, `Neighbors.sources` is not computed.
        edge_ids: If False, `Neighbors.edge_ids` is not computed.
        dtype: The type of the nodes, indexes and edge ids, "int64" or "int32".
    """
    backend, time_unit = check_graph(g)._select_backend(nodes), g.time_unit
    options = create_sample_options(
        time_unit,
        seed=seed,
        weighted=weighted,
        replace=replace,
        disjoint=disjoint,
        before=before,
        latest=latest,
        window=window,
        sources=sources,
        edge_ids=edge_ids,
    )
    set_filters(options, backend, time_unit, times=times, exclude=exclude)
    arrays = backend.run(
        _core.sample_neighbors,
        g._handle,
        backend.as_view(nodes, "nodes"),
        options,
        fanout=check_integer("fanout", fanout),
        output_type=get_type_code(dtype),
    )
    return Neighbors(*arrays)


@overload
def sample_subgraph(
    g: Graph,
    nodes: ArrayOf[ArrayT],
    fanouts: Iterable[int],
    seed: int | None = None,
    weighted: bool = False,
    replace: bool = False,
    disjoint: bool = False,
    times: Array | None = None,
    exclude: Array | None = None,
    *,
    edges: SubgraphEdges = "sampled",
    before: bool = False,
    latest: bool = False,
    window: Window | None = None,
    sources: bool = True,
    edge_ids: bool = True,
    dtype: Any = "int64",
) -> Subgraph[ArrayT]: ...
@overload
def sample_subgraph(
    g: Graph,
    nodes: Array,
    fanouts: Iterable[int],
    seed: int | None = None,
    weighted: bool = False,
    replace: bool = False,
    disjoint: bool = False,
    times: Array | None = None,
    exclude: Array | None = None,
    *,
    edges: SubgraphEdges = "sampled",
    before: bool = False,
    latest: bool = False,
    window: Window | None = None,
    sources: bool = True,
    edge_ids: bool = True,
    dtype: Any = "int64",
) -> Subgraph: ...
@collective
def sample_subgraph(
    g: Graph,
    nodes: Array,
    fanouts: Iterable[int],
    seed: int | None = None,
    weighted: bool = False,
    replace: bool = False,
    disjoint: bool = False,
    times: Array | None = None,
    exclude: Array | None = None,
    *,
    edges: SubgraphEdges = "sampled",
    before: bool = False,
    latest: bool = False,
    window: Window | None = None,
    sources: bool = True,
    edge_ids: bool = True,
    dtype: Any = "int64",
) -> Subgraph:
    """Sample a multi-hop neighborhood. Each hop expands the nodes that the previous hop added.

    Args:
        g: The graph, which must not be bipartite.
        nodes: The roots.
        fanouts: For each hop, the `fanout`: the number of edges for each node, or -1 for all.
        seed: The random seed. Defaults to a random one.
        weighted: Whether to sample in proportion to edge weights. Weight 0 is never sampled.
        replace: Whether to sample exactly `fanout` edges with replacement, if there is a candidate.
        disjoint: Whether each root is sampled independently, with its own copies of the nodes.
        times: A time for each root. Only edges that are not later are candidates in its subgraph.
            It implies `disjoint`.
        exclude: The ids of edges that are not candidates.
        edges: Which edges to return: those that were "sampled", all candidates between the sampled
            nodes ("induced"), or each sampled pair once in both directions ("bidirectional").
        before: With `times`, whether candidates must be strictly earlier.
        latest: With `times`, whether only the latest `fanout` edges are candidates.
        window: With `times`, the maximum age of a candidate, as a number or a duration.
        sources: If False, `Subgraph.src` is not computed.
        edge_ids: If False, `Subgraph.edge_ids` is not computed.
        dtype: The type of the nodes, indexes and edge ids, "int64" or "int32".
    """
    backend, time_unit = check_graph(g)._select_backend(nodes), g.time_unit
    options = create_sample_options(
        time_unit,
        seed=seed,
        weighted=weighted,
        replace=replace,
        disjoint=disjoint,
        edges=edges,
        before=before,
        latest=latest,
        window=window,
        sources=sources,
        edge_ids=edge_ids,
    )
    set_filters(options, backend, time_unit, times=times, exclude=exclude)
    *arrays, hop_counts = backend.run(
        _core.sample_subgraph,
        g._handle,
        backend.as_view(nodes, "nodes"),
        to_integer_array("fanouts", fanouts),
        options,
        output_type=get_type_code(dtype),
    )
    return Subgraph(*arrays, *hop_counts)


def _get_fanouts_by_relation(graphs: Mapping[EdgeType, Graph], fanouts: Any) -> list[Any]:
    if not isinstance(fanouts, Mapping):
        return [to_integer_array("fanouts", fanouts)] * len(graphs)
    if fanouts.keys() != graphs.keys() or len({len(hops) for hops in fanouts.values()}) > 1:
        raise ValueError("fanouts must have a list for each key of graphs, all of equal length")
    return [to_integer_array("fanouts", fanouts[edge_type]) for edge_type in graphs]


def _get_common_time_unit(graphs: Mapping[EdgeType, Graph]) -> str | None:
    units = {check_graph(g).time_unit for g in graphs.values()} - {None}
    if len(units) > 1:
        raise ValueError(f"the graphs' times must have one unit, not {sorted(map(str, units))}")
    return next(iter(units), None)


def sample_heterogeneous(
    graphs: Mapping[EdgeType, Graph],
    nodes: Mapping[str, Array],
    fanouts: Iterable[int] | Mapping[EdgeType, Iterable[int]],
    seed: int | None = None,
    weighted: bool = False,
    replace: bool = False,
    disjoint: bool = False,
    times: Array | None = None,
    exclude: Mapping[EdgeType, Array] | None = None,
    *,
    exclude_roots: Mapping[EdgeType, Array] | None = None,
    edges: SubgraphEdges = "sampled",
    before: bool = False,
    latest: bool = False,
    window: Window | None = None,
    sources: bool = True,
    edge_ids: bool = True,
    dtype: Any = "int64",
) -> Subgraph:
    """Sample a multi-hop neighborhood of a heterogeneous graph, as `sample_subgraph` does.

    A graph without weights is sampled uniformly, and one without times is not filtered by time.

    Args:
        graphs: A graph for each edge type (source type, name, target type). Each hop processes
            them in this order.
        nodes: The roots of each node type. Roots are numbered consecutively across the types.
        fanouts: For each hop, the `fanout`: the number of edges for each node and edge type, or -1
            for all. It may also be a mapping with such a list for each edge type.
        seed: The random seed. Defaults to a random one.
        weighted: Whether to sample in proportion to edge weights. Weight 0 is never sampled.
        replace: Whether to sample exactly `fanout` edges with replacement, if there is a candidate.
        disjoint: Whether each root is sampled independently, with its own copies of the nodes.
        times: A time for each root, by root number. Only edges that are not later are candidates
            in its subgraph. It implies `disjoint`.
        exclude: For each edge type, the ids of edges that are not candidates.
        exclude_roots: In a disjoint subgraph, for each element of `exclude`, the number of the only
            root that it applies to.
        edges: Which edges to return: those that were "sampled", all candidates between the sampled
            nodes ("induced"), or each sampled pair once in both directions ("bidirectional").
        before: With `times`, whether candidates must be strictly earlier.
        latest: With `times`, whether only the latest `fanout` edges are candidates.
        window: With `times`, the maximum age of a candidate, as a number or a duration.
        sources: If False, `Subgraph.src` is not computed.
        edge_ids: If False, `Subgraph.edge_ids` is not computed.
        dtype: The type of the nodes, indexes and edge ids, "int64" or "int32".
    """
    exclude, exclude_roots = exclude or {}, exclude_roots or {}
    if not graphs or not nodes:
        raise ValueError(f"{'nodes' if graphs else 'graphs'} must not be empty")
    if unknown := [key for key in exclude if key not in graphs]:
        raise ValueError(f"exclude has the edge type {unknown[0]!r}, which is not in graphs")
    endpoint_types = (node_type for key in graphs for node_type in (key[0], key[-1]))
    node_types = list(dict.fromkeys([*nodes, *endpoint_types]))
    backend = check_graph(next(iter(graphs.values())))._select_backend(next(iter(nodes.values())))
    roots = [backend.as_optional_view(nodes.get(node_type), "nodes") for node_type in node_types]
    fanouts_by_relation = _get_fanouts_by_relation(graphs, fanouts)
    relations: list[RelationView] = [
        {
            "graph": check_graph(g)._handle,
            "source_type": node_types.index(key[0]),
            "target_type": node_types.index(key[-1]),
            "fanouts": relation_fanouts,
            "exclude": backend.as_optional_view(exclude.get(key), "exclude"),
            "exclude_roots": backend.as_optional_view(exclude_roots.get(key), "exclude_roots"),
        }
        for (key, g), relation_fanouts in zip(graphs.items(), fanouts_by_relation, strict=True)
    ]
    time_unit = None if times is None else _get_common_time_unit(graphs)
    options = create_sample_options(
        time_unit,
        seed=seed,
        weighted=weighted,
        replace=replace,
        disjoint=disjoint,
        edges=edges,
        before=before,
        latest=latest,
        window=window,
        sources=sources,
        edge_ids=edge_ids,
    )
    set_filters(options, backend, time_unit, times=times, exclude=None)
    *arrays, hop_counts = backend.run(
        _core.sample_heterogeneous,
        roots,
        relations,
        options,
        hop_count=len(fanouts_by_relation[0]),
        output_type=get_type_code(dtype),
    )

    # The outputs are two arrays for each node type, followed by three for each edge type.
    type_count = len(node_types)
    node_arrays, edge_arrays = arrays[: 2 * type_count], arrays[2 * type_count :]
    return Subgraph(
        nodes=dict(zip(node_types, node_arrays[0::2], strict=True)),
        roots=dict(zip(node_types, node_arrays[1::2], strict=True)),
        src=dict(zip(graphs, edge_arrays[0::3], strict=True)),
        dst=dict(zip(graphs, edge_arrays[1::3], strict=True)),
        edge_ids=dict(zip(graphs, edge_arrays[2::3], strict=True)),
        nodes_per_hop=dict(zip(node_types, hop_counts[:type_count], strict=True)),
        edges_per_hop=dict(zip(graphs, hop_counts[type_count:], strict=True)),
    )
