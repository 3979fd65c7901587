"""Link prediction: edge splits, heuristic scores and ranking metrics."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _core
from ._arguments import check_integer, get_choice, get_type_code, resolve_seed, to_integer_array
from ._backends import Array, as_array, count_rows, select_backend
from ._graph import Graph, check_graph
from ._results import Result
from ._typing import ArrayOf, ArrayT

if TYPE_CHECKING:
    from ._core import SplitOptions

Method = Literal[
    "common_neighbors",
    "adamic_adar",
    "resource_allocation",
    "jaccard",
    "l3",
    "preferential_attachment",
    "ppr",
]
METHODS = _core.LINK_METHODS
Ties = Literal["average", "optimistic", "pessimistic"]
TIE_RULES = {
    "average": _core.TIE_RULES["average"],
    "optimistic": _core.TIE_RULES["min"],
    "pessimistic": _core.TIE_RULES["max"],
}


@dataclass(slots=True, eq=False, repr=False)
class Split(Result):
    """A partition of a graph's edges for training, validation and testing.

    Attributes:
        train: The training graph, whose edges keep their ids. It has self-loops and parallel edges
            only with `keep_repeats`.
        valid: The validation edges, as (src, dst).
        test: The test edges, as (src, dst).
        valid_ids: The id of each validation edge in the original graph.
        test_ids: The id of each test edge in the original graph.
    """

    train: Graph
    valid: tuple[Array, Array]
    test: tuple[Array, Array]
    valid_ids: Array
    test_ids: Array


@dataclass(slots=True, repr=False)
class Metrics(Result):
    """Ranking metrics of positive scores against negative scores.

    Attributes:
        mrr: The mean reciprocal rank.
        hits: Hits@K, keyed by K.
        auc: The area under the ROC curve, or None with `pooled=False`.
        ap: The average precision over all scores, or None with `pooled=False`.
    """

    mrr: float
    hits: dict[int, float]
    auc: float | None
    ap: float | None


def split_edges(
    g: Graph,
    valid: float = 0.05,
    test: float = 0.10,
    seed: int | None = None,
    connected: bool = False,
    by_time: bool = False,
    *,
    per_source: bool = False,
    keep_repeats: bool = False,
    dtype: Any = "int64",
) -> Split:
    """Hold out fractions of the distinct node pairs that have an edge, ignoring self-loops.

    Both directions of a pair belong to the same set.

    Args:
        g: The graph to split.
        valid: The fraction of the pairs for validation.
        test: The fraction of the pairs for testing.
        seed: The random seed. Defaults to a random one, or to 0 with `by_time`.
        connected: Whether to keep a spanning forest in the training graph.
        by_time: Whether to hold out the latest pairs, in time order. The sets are separated between
            timestamps, and the training graph has no edge after its cutoff.
        per_source: Whether to split each source's edges separately, in a directed or bipartite
            graph. An integer `valid` or `test` is then a count. Equal times are ordered by edge
            id. Each source keeps a training edge: `valid` shrinks first, then `test`.
        keep_repeats: With `by_time`, whether to split all edges instead of the distinct pairs.
        dtype: The type of the nodes and edge ids, "int64" or "int32".
    """
    if by_time and seed is None:
        seed = 0  # it only orients undirected pairs, and a temporal split should be reproducible
    options: SplitOptions = {
        "valid": valid,
        "test": test,
        "seed": resolve_seed(seed),
        "connected": connected,
        "by_time": by_time,
        "with_ids": True,
        "per_source": per_source,
        "keep_repeats": keep_repeats,
    }
    if per_source and isinstance(valid, Integral):
        options["valid"], options["valid_count"] = 0, check_integer("valid", valid)
    if per_source and isinstance(test, Integral):
        options["test"], options["test_count"] = 0, check_integer("test", test)
    valid_src, valid_dst, test_src, test_dst, *ids, train = check_graph(g)._backend.run(
        _core.split_edges, g._handle, options, output_type=get_type_code(dtype)
    )
    return Split(g._with_handle(train), (valid_src, valid_dst), (test_src, test_dst), *ids)


def resolve_method(g: Graph, method: Method | None) -> Method:
    """Return `method` after validating it, or the default for `g` if it is None."""
    if method is None:
        return "l3" if check_graph(g).bipartite else "adamic_adar"
    get_choice("method", method, METHODS)
    return method


def compute_scores(g: Graph, src: Array, dst: Array, methods: Collection[str]) -> dict[str, Array]:
    """Return the scores of `score_links` for several methods, from one traversal of the pairs."""
    backend = check_graph(g)._select_backend(src)
    src, dst = as_array(src), as_array(dst)
    views = backend.as_view(src, "src"), backend.as_view(dst, "dst", max_ndim=2)
    if len(src) != len(dst):
        raise ValueError(f"src has {len(src)} rows but dst has {len(dst)}")
    method_mask = 0
    for method in methods:
        method_mask |= 1 << METHODS[method]
    scores = backend.run(_core.score_links, g._handle, *views, method_mask=method_mask)
    return {
        method: scores[code].reshape(tuple(dst.shape)) if dst.ndim > 1 else scores[code]
        for method, code in METHODS.items()
        if method in methods
    }


@overload
def score_links(
    g: Graph, src: ArrayOf[ArrayT], dst: Array, method: Method | None = None
) -> ArrayT: ...
@overload
def score_links(g: Graph, src: Array, dst: Array, method: Method | None = None) -> Array: ...
def score_links(g: Graph, src: Array, dst: Array, method: Method | None = None) -> Array:
    """Return a float64 score for each node pair, in the shape of `dst`.

    Args:
        g: The graph, which is treated as simple and undirected.
        src: The source node of each pair.
        dst: The target node of each pair, or a matrix with a row of targets for each source, as
            `sample_negatives_for` returns.
        method: "common_neighbors", "adamic_adar", "resource_allocation", "jaccard", "l3",
            "preferential_attachment" or "ppr". Defaults to "adamic_adar", or to "l3" for a
            bipartite graph, which supports only the last three.
    """
    method = resolve_method(g, method)
    return compute_scores(g, src, dst, [method])[method]


@overload
def predict_links(
    g: Graph,
    nodes: ArrayOf[ArrayT],
    top: int = 10,
    method: Method | None = None,
    *,
    dtype: Any = "int64",
) -> tuple[ArrayT, ArrayT, ArrayT]: ...
@overload
def predict_links(
    g: Graph, nodes: Array, top: int = 10, method: Method | None = None, *, dtype: Any = "int64"
) -> tuple[Array, Array, Array]: ...
def predict_links(
    g: Graph, nodes: Array, top: int = 10, method: Method | None = None, *, dtype: Any = "int64"
) -> tuple[Array, Array, Array]:
    """Find the highest-scoring non-neighbors of each node.

    Args:
        g: The graph, which is treated as simple and undirected.
        nodes: The source nodes.
        top: The maximum number of links for each node. Links with a score of 0 are omitted.
        method: The score, as in `score_links`.
        dtype: The type of the nodes, "int64" or "int32".

    Returns:
        (src, dst, score), in the order of `nodes`, then by descending score, then by dst.
    """
    backend = check_graph(g)._select_backend(nodes)
    return backend.run(
        _core.predict_links,
        g._handle,
        backend.as_view(nodes, "nodes"),
        top=check_integer("top", top),
        method=METHODS[resolve_method(g, method)],
        output_type=get_type_code(dtype),
    )


def link_metrics(
    positive: Array,
    negative: Array,
    hits: Iterable[int] = (1, 10, 50),
    *,
    pooled: bool = True,
    ties: Ties = "average",
    offsets: Array | None = None,
) -> Metrics:
    """Compute MRR, Hits@K, AUC and average precision.

    Args:
        positive: The score of each positive pair.
        negative: The scores of the negative pairs: a matrix with a row for each positive, or a flat
            array that all positives share. Against a flat array, a hit must score strictly above
            the K-th best negative, as in OGB.
        hits: The values of K.
        pooled: Whether to compute AUC and average precision. Without them, a matrix of negatives
            is read once and nothing is sorted.
        ties: Whether a positive precedes the negatives with an equal score ("optimistic"), follows
            them ("pessimistic"), or gets the mean of those two ranks ("average").
        offsets: Divides a flat `negative` into rows of different lengths: positive i has the
            negatives from offsets[i] to offsets[i + 1].
    """
    backend = select_backend(positive, negative)
    negative, cutoffs = as_array(negative), to_integer_array("hits", hits)
    views = backend.as_view(positive, "positive"), backend.as_view(negative, "negative", max_ndim=2)
    paired = negative.ndim == 2
    if paired and offsets is not None:
        raise ValueError(f"offsets requires a flat negative, not the shape {tuple(negative.shape)}")
    if paired and len(negative) != count_rows(positive):
        raise ValueError(
            f"positive has {count_rows(positive)} rows but negative has {len(negative)}"
        )
    ((mrr, hit_rates, auc, ap),) = backend.run(
        _core.link_metrics,
        *views,
        cutoffs,
        paired=paired,
        pooled=pooled,
        ties=get_choice("ties", ties, TIE_RULES),
        offsets=backend.as_optional_view(offsets, "offsets"),
    )
    if not pooled:
        auc = ap = None
    return Metrics(mrr, dict(zip(cutoffs, hit_rates, strict=True)), auc, ap)
