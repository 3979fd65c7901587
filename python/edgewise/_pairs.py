"""The structure of node pairs: common neighbors, enclosing subgraphs and hard negatives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, overload

from . import _core
from ._arguments import check_integer, get_choice, get_type_code, resolve_seed
from ._backends import Array, count_rows
from ._graph import Graph, check_graph
from ._results import Result
from ._typing import ArrayOf, ArrayT

if TYPE_CHECKING:
    from ._core import HardNegativeOptions

SHORTFALL_RULES = {name: _core.SHORTFALL_RULES[name] for name in ("error", "fewer")}


@dataclass(slots=True, eq=False, repr=False)
class CommonNeighbors(Result, Generic[ArrayT]):
    """The common neighbors of each pair, in CSR form.

    Attributes:
        offsets: Pair i has the nodes offsets[i] to offsets[i + 1].
        nodes: The common neighbors, in ascending order for each pair.
    """

    offsets: ArrayT
    nodes: ArrayT


@dataclass(slots=True, eq=False, repr=False)
class EnclosingSubgraphs(Result, Generic[ArrayT]):
    """The enclosing subgraph of each pair, concatenated.

    Attributes:
        node_offsets: Pair i has the nodes node_offsets[i] to node_offsets[i + 1].
        nodes: Each pair's source and target, then its other nodes in ascending order.
        labels: The double-radius label of each node, as int64: 1 for the two ends, and 0 for a node
            that one end cannot reach without passing the other.
        edge_offsets: Pair i has the edges edge_offsets[i] to edge_offsets[i + 1].
        src: The source of each edge, as an index among its pair's nodes.
        dst: The target of each edge, likewise. Each edge is listed in both directions.
    """

    node_offsets: ArrayT
    nodes: ArrayT
    labels: ArrayT
    edge_offsets: ArrayT
    src: ArrayT
    dst: ArrayT


@overload
def find_common_neighbors(
    g: Graph, src: ArrayOf[ArrayT], dst: Array, *, dtype: Any = "int64"
) -> CommonNeighbors[ArrayT]: ...
@overload
def find_common_neighbors(
    g: Graph, src: Array, dst: Array, *, dtype: Any = "int64"
) -> CommonNeighbors: ...
def find_common_neighbors(
    g: Graph, src: Array, dst: Array, *, dtype: Any = "int64"
) -> CommonNeighbors:
    """List the common neighbors of each node pair.

    Args:
        g: The graph, which is treated as simple and undirected.
        src: The source node of each pair.
        dst: The target node of each pair.
        dtype: The type of the nodes, "int64" or "int32".
    """
    backend = check_graph(g)._select_backend(src)
    return CommonNeighbors(
        *backend.run(
            _core.find_common_neighbors,
            g._handle,
            backend.as_view(src, "src"),
            backend.as_view(dst, "dst"),
            output_type=get_type_code(dtype),
        )
    )


@overload
def extract_enclosing_subgraphs(
    g: Graph,
    src: ArrayOf[ArrayT],
    dst: Array,
    hops: int = 1,
    fanout: int = -1,
    seed: int | None = None,
    *,
    dtype: Any = "int64",
) -> EnclosingSubgraphs[ArrayT]: ...
@overload
def extract_enclosing_subgraphs(
    g: Graph,
    src: Array,
    dst: Array,
    hops: int = 1,
    fanout: int = -1,
    seed: int | None = None,
    *,
    dtype: Any = "int64",
) -> EnclosingSubgraphs: ...
def extract_enclosing_subgraphs(
    g: Graph,
    src: Array,
    dst: Array,
    hops: int = 1,
    fanout: int = -1,
    seed: int | None = None,
    *,
    dtype: Any = "int64",
) -> EnclosingSubgraphs:
    """Extract the subgraph around each node pair, without the pair's own edge, as SEAL does.

    Args:
        g: The graph, which is treated as simple and undirected. In the result, target t of a
            bipartite graph is numbered source count + t.
        src: The source node of each pair.
        dst: The target node of each pair, which must differ from its source.
        hops: The subgraph is induced by the nodes within this distance of either end.
        fanout: The number of neighbors that each node samples, or -1 for all.
        seed: The random seed for `fanout`. Defaults to a random one.
        dtype: The type of `nodes`, `src` and `dst`, "int64" or "int32".
    """
    backend = check_graph(g)._select_backend(src)
    return EnclosingSubgraphs(
        *backend.run(
            _core.extract_enclosing_subgraphs,
            g._handle,
            backend.as_view(src, "src"),
            backend.as_view(dst, "dst"),
            hops=check_integer("hops", hops),
            fanout=check_integer("fanout", fanout),
            seed=resolve_seed(seed),
            output_type=get_type_code(dtype),
        )
    )


@overload
def select_hard_negatives(
    g: Graph,
    src: ArrayOf[ArrayT],
    dst: Array,
    count: int = 250,
    seed: int | None = None,
    *,
    exclude: Graph | None = None,
    if_short: Literal["error", "fewer"] = "error",
    dtype: Any = "int64",
) -> ArrayT: ...
@overload
def select_hard_negatives(
    g: Graph,
    src: Array,
    dst: Array,
    count: int = 250,
    seed: int | None = None,
    *,
    exclude: Graph | None = None,
    if_short: Literal["error", "fewer"] = "error",
    dtype: Any = "int64",
) -> Array: ...
def select_hard_negatives(
    g: Graph,
    src: Array,
    dst: Array,
    count: int = 250,
    seed: int | None = None,
    *,
    exclude: Graph | None = None,
    if_short: Literal["error", "fewer"] = "error",
    dtype: Any = "int64",
) -> Array:
    """Select replacements of each `dst`, as HeaRT does, as a matrix of shape (len(src), count).

    A row has the non-neighbors of its source with the best rank by resource allocation (L3 in a
    bipartite graph) or by personalized PageRank, and then random ones if too few have a score.

    Args:
        g: The training graph, which is treated as simple and undirected.
        src: The source node of each pair.
        dst: The target node of each pair, which is never selected.
        count: The number of targets for each pair.
        seed: The random seed. Defaults to a random one.
        exclude: A graph on the same nodes whose edges are not selected either, such as the graph
            before its split. It affects no score.
        if_short: What to do if a pair has fewer than `count` candidates: raise ValueError
            ("error"), or fill its row with -1 ("fewer").
        dtype: The type of the nodes, "int64" or "int32".
    """
    backend = check_graph(g)._select_backend(src)
    options: HardNegativeOptions = {
        "seed": resolve_seed(seed),
        "if_short": get_choice("if_short", if_short, SHORTFALL_RULES),
    }
    if exclude is not None:
        options["exclude"] = check_graph(exclude)._handle
    count = check_integer("count", count)
    (targets,) = backend.run(
        _core.select_hard_negatives,
        g._handle,
        backend.as_view(src, "src"),
        backend.as_view(dst, "dst"),
        options,
        count=count,
        output_type=get_type_code(dtype),
    )
    return targets.reshape((count_rows(src), count))
