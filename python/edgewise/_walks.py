"""Random walks and personalized PageRank."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, overload

from . import _core
from ._arguments import check_integer, check_real, get_type_code, resolve_seed
from ._backends import Array, count_rows
from ._graph import Graph, check_graph
from ._results import Result
from ._times import encode_query_times
from ._typing import ArrayOf, ArrayT

if TYPE_CHECKING:
    from ._core import WalkOptions


@dataclass(slots=True, eq=False, repr=False)
class PageRankScores(Result, Generic[ArrayT]):
    """The personalized PageRank of each source node, in CSR form.

    Attributes:
        offsets: Source i has the elements offsets[i] to offsets[i + 1].
        nodes: The nodes that have a score, by descending score and then by id.
        scores: The float64 score of each.
    """

    offsets: ArrayT
    nodes: ArrayT
    scores: ArrayT


@overload
def sample_walks(
    g: Graph,
    starts: ArrayOf[ArrayT],
    length: int,
    seed: int | None = None,
    p: float = 1.0,
    q: float = 1.0,
    weighted: bool = False,
    times: Array | None = None,
    *,
    dtype: Any = "int64",
) -> ArrayT: ...
@overload
def sample_walks(
    g: Graph,
    starts: Array,
    length: int,
    seed: int | None = None,
    p: float = 1.0,
    q: float = 1.0,
    weighted: bool = False,
    times: Array | None = None,
    *,
    dtype: Any = "int64",
) -> Array: ...
def sample_walks(
    g: Graph,
    starts: Array,
    length: int,
    seed: int | None = None,
    p: float = 1.0,
    q: float = 1.0,
    weighted: bool = False,
    times: Array | None = None,
    *,
    dtype: Any = "int64",
) -> Array:
    """Sample random walks along outgoing edges, as a matrix of shape (len(starts), length + 1).

    A walk that reaches a node without a candidate edge is padded with -1.

    Args:
        g: The graph.
        starts: The first node of each walk. Walks from the same node are independent.
        length: The number of steps.
        seed: The random seed. Defaults to a random one.
        p: node2vec's return parameter, which divides the weight of an edge to the previous node.
        q: node2vec's in-out parameter, which divides the weight of an edge to any other node that
            the previous node has no edge to.
        weighted: Whether to choose edges in proportion to their weights.
        times: A time for each walk. Its first edge is then strictly earlier than that time, and
            each other edge strictly earlier than its predecessor. Requires p = q = 1.
        dtype: The type of the nodes, "int64" or "int32".
    """
    backend = check_graph(g)._select_backend(starts)
    options: WalkOptions = {
        "seed": resolve_seed(seed),
        "weighted": weighted,
        "biased": True,
        "p": check_real("p", p),
        "q": check_real("q", q),
    }
    if times is not None:
        options["times"] = backend.as_view(encode_query_times(times, g.time_unit), "times")
    length = check_integer("length", length)
    (walks,) = backend.run(
        _core.sample_walks,
        g._handle,
        backend.as_view(starts, "starts"),
        options,
        length=length,
        output_type=get_type_code(dtype),
    )
    return walks.reshape((count_rows(starts), length + 1))


@overload
def compute_ppr(
    g: Graph,
    nodes: ArrayOf[ArrayT],
    alpha: float = 0.15,
    epsilon: float = 1e-05,
    top: int | None = None,
    *,
    dtype: Any = "int64",
) -> PageRankScores[ArrayT]: ...
@overload
def compute_ppr(
    g: Graph,
    nodes: Array,
    alpha: float = 0.15,
    epsilon: float = 1e-05,
    top: int | None = None,
    *,
    dtype: Any = "int64",
) -> PageRankScores: ...
def compute_ppr(
    g: Graph,
    nodes: Array,
    alpha: float = 0.15,
    epsilon: float = 1e-5,
    top: int | None = None,
    *,
    dtype: Any = "int64",
) -> PageRankScores:
    """Approximate the personalized PageRank of each node by forward push.

    Args:
        g: The graph. Weights are ignored, and a walk ends at a node without outgoing edges.
        nodes: The source nodes.
        alpha: The restart probability, from 1e-4 to 1.
        epsilon: The tolerance, from 1e-12 to 1. On an undirected graph each score, which is 0 if
            it is omitted, is at most `epsilon * degree` below the exact one.
        top: The maximum number of scores for each source. Defaults to all.
        dtype: The type of the nodes, "int64" or "int32".
    """
    backend = check_graph(g)._select_backend(nodes)
    if top is not None and check_integer("top", top) < 1:
        raise ValueError(f"top must be at least 1, not {top}")
    return PageRankScores(
        *backend.run(
            _core.compute_ppr,
            g._handle,
            backend.as_view(nodes, "nodes"),
            alpha=check_real("alpha", alpha),
            epsilon=check_real("epsilon", epsilon),
            top=-1 if top is None else top,
            output_type=get_type_code(dtype),
        )
    )
