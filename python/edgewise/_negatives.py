"""Negative sampling."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from . import _core
from ._arguments import check_integer, get_choice, get_type_code, resolve_seed
from ._backends import Array, ArrayBackend, count_rows
from ._collective import collective
from ._core import SHORTFALL_RULES
from ._graph import Graph, check_graph
from ._times import encode_query_times
from ._typing import ArrayOf, ArrayT

if TYPE_CHECKING:
    from ._core import NegativeOptions

IfShort = Literal["error", "fewer", "pad"]


class WeightTable:
    """A prepared copy of node weights. As `weights`, it saves each call from reading all nodes."""

    def __init__(self, weights: Array, backend: ArrayBackend) -> None:
        """Build the table on the device of `backend`, which must be that of the calls."""
        (self.handle,) = backend.run(_core.weight_table_create, backend.as_view(weights, "weights"))


def _set_weights(
    options: NegativeOptions,
    backend: ArrayBackend,
    source_weights: Array | None,
    target_weights: Array | None,
) -> None:
    if isinstance(target_weights, WeightTable):
        options["weight_table"] = target_weights.handle
    else:
        options["weights"] = backend.as_optional_view(target_weights, "weights")
    if isinstance(source_weights, WeightTable):
        options["source_weight_table"] = source_weights.handle
    else:
        options["source_weights"] = backend.as_optional_view(source_weights, "weights")


def create_negative_options(
    *, seed: int | None, unique: bool, strict: bool, if_short: IfShort
) -> NegativeOptions:
    """Validate the options that all negative samplers have. The result is JSON-serializable."""
    return {
        "seed": resolve_seed(seed),
        "repeats": not unique,
        "unchecked": not strict,
        "if_short": get_choice("if_short", if_short, SHORTFALL_RULES),
    }


@collective
def sample_negatives(
    g: Graph,
    count: int,
    seed: int | None = None,
    unique: bool = True,
    strict: bool = True,
    if_short: IfShort = "error",
    *,
    weights: Array | tuple[Array | None, Array | None] | None = None,
    dtype: Any = "int64",
) -> tuple[Array, Array]:
    """Sample node pairs (src, dst) uniformly from those that are neither edges nor self-loops.

    Args:
        g: The graph.
        count: The number of pairs.
        seed: The random seed. Defaults to a random one.
        unique: Whether to sample without replacement.
        strict: If False, edges may be sampled too.
        if_short: What to do if fewer than `count` pairs exist: raise ValueError ("error"), return
            only those ("fewer"), or add pairs that may be edges ("pad").
        weights: A weight for each node, or a tuple (source weights, target weights). A pair is
            sampled in proportion to the product of its endpoints' weights.
        dtype: The type of the nodes, "int64" or "int32".
    """
    backend = check_graph(g)._backend
    options = create_negative_options(seed=seed, unique=unique, strict=strict, if_short=if_short)
    if weights is not None:
        source_weights, target_weights = weights if isinstance(weights, tuple) else (weights,) * 2
        _set_weights(options, backend, source_weights, target_weights)
    return backend.run(
        _core.sample_negatives,
        g._handle,
        options,
        count=check_integer("count", count),
        output_type=get_type_code(dtype),
    )


@overload
def sample_negatives_for(
    g: Graph,
    nodes: ArrayOf[ArrayT],
    count: int,
    seed: int | None = None,
    unique: bool = True,
    hard: bool = False,
    *,
    strict: bool = True,
    if_short: IfShort = "error",
    weights: Array | None = None,
    times: Array | None = None,
    historical: float = 0.0,
    history: Graph | None = None,
    dtype: Any = "int64",
) -> ArrayT: ...
@overload
def sample_negatives_for(
    g: Graph,
    nodes: Array,
    count: int,
    seed: int | None = None,
    unique: bool = True,
    hard: bool = False,
    *,
    strict: bool = True,
    if_short: IfShort = "error",
    weights: Array | None = None,
    times: Array | None = None,
    historical: float = 0.0,
    history: Graph | None = None,
    dtype: Any = "int64",
) -> Array: ...
@collective
def sample_negatives_for(
    g: Graph,
    nodes: Array,
    count: int,
    seed: int | None = None,
    unique: bool = True,
    hard: bool = False,
    *,
    strict: bool = True,
    if_short: IfShort = "error",
    weights: Array | None = None,
    times: Array | None = None,
    historical: float = 0.0,
    history: Graph | None = None,
    dtype: Any = "int64",
) -> Array:
    """Sample non-neighbors of each node uniformly, as a matrix of shape (len(nodes), count).

    Args:
        g: The graph.
        nodes: The source nodes. Their rows are sampled independently.
        count: The number of targets for each node.
        seed: The random seed. Defaults to a random one.
        unique: Whether to sample each row without replacement.
        hard: Whether to sample first from the nodes two hops away, or three in a bipartite graph.
        strict: If False, neighbors may be sampled too.
        if_short: What to do if a node has fewer than `count` non-neighbors: raise ValueError
            ("error"), fill its row with -1 ("fewer"), or add nodes that may be neighbors ("pad").
        weights: A weight for each node. Targets are sampled in proportion to it.
        times: A time for each node. Only its edges at exactly that time then count as neighbors.
        historical: The fraction of each row, rounded down, that comes from the node's earlier
            targets. The rest comes from its other targets; each kind fills in for the other.
        history: The graph of the earlier targets. Defaults to the edges of `g` before `times`.
        dtype: The type of the nodes, "int64" or "int32".
    """
    backend = check_graph(g)._select_backend(nodes)
    options = create_negative_options(seed=seed, unique=unique, strict=strict, if_short=if_short)
    options["hard"] = hard
    if weights is not None:
        _set_weights(options, backend, None, weights)
    if times is not None:
        options["times"] = backend.as_view(encode_query_times(times, g.time_unit), "times")
    if historical:
        options["historical"] = historical
    if history is not None:
        options["history"] = check_graph(history)._handle
    (dst,) = backend.run(
        _core.sample_negatives_for,
        g._handle,
        backend.as_view(nodes, "nodes"),
        options,
        count=check_integer("count", count),
        output_type=get_type_code(dtype),
    )
    return dst.reshape((count_rows(nodes), count))
