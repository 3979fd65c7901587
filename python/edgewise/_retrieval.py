"""Ranking against all candidates: top-k selection, filtered ranks and their metrics."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from . import _core
from ._arguments import check_integer, get_choice, get_type_code, to_integer_array
from ._backends import (
    HOST,
    Array,
    ArrayBackend,
    DeviceArray,
    as_array,
    format_device,
    get_backend,
    select_backend,
)
from ._graph import Graph, check_graph
from ._link import TIE_RULES, Ties
from ._results import Result
from ._typing import ArrayOf, ArrayT

if TYPE_CHECKING:
    from ._core import Handle, View

GPU_BLOCK_BYTES = 3 << 29
CPU_BLOCK_BYTES = 1 << 25
BLOCK_ROW_MULTIPLE = 128  # a matrix product is fastest on whole tiles


@dataclass(slots=True, repr=False)
class RankingMetrics(Result):
    """The quality of ranked lists. Each attribute maps a cutoff k to a mean over the rows.

    Attributes:
        recall: The fraction of the relevant items that are in the top k.
        precision: The fraction of the top k that is relevant.
        ndcg: The discounted cumulative gain, divided by that of an ideal list.
        map: The mean average precision.
        hit_rate: The fraction of the rows with a relevant item in the top k.
    """

    recall: dict[int, float]
    precision: dict[int, float]
    ndcg: dict[int, float]
    map: dict[int, float]
    hit_rate: dict[int, float]


def _as_matrix(values: Array, name: str) -> Array:
    matrix = as_array(values)
    if matrix.ndim != 2:
        raise ValueError(f"{name} must have two dimensions, not the shape {tuple(matrix.shape)}")
    return matrix


def _get_matrix_view(backend: ArrayBackend, matrix: Array, name: str) -> tuple[View, int, int]:
    row_count, column_count = matrix.shape
    return backend.as_view(matrix, name, max_ndim=2), row_count, column_count


def _resolve_exclusions(
    scores: Array, exclude: Graph | None, nodes: Array | None
) -> tuple[ArrayBackend, Handle, View]:
    """Return the back end of a call on `scores`, the handle of `exclude` and a view of `nodes`."""
    if exclude is None:
        return select_backend(scores), None, None
    backend = check_graph(exclude)._select_backend(scores)
    return backend, exclude._handle, backend.as_optional_view(nodes, "nodes")


@overload
def select_top_k(
    scores: ArrayOf[ArrayT],
    k: int,
    exclude: Graph | None = None,
    nodes: Array | None = None,
    *,
    dtype: Any = "int64",
) -> tuple[ArrayT, ArrayT]: ...
@overload
def select_top_k(
    scores: Array,
    k: int,
    exclude: Graph | None = None,
    nodes: Array | None = None,
    *,
    dtype: Any = "int64",
) -> tuple[Array, Array]: ...
def select_top_k(
    scores: Array,
    k: int,
    exclude: Graph | None = None,
    nodes: Array | None = None,
    *,
    dtype: Any = "int64",
) -> tuple[Array, Array]:
    """Select the `k` highest-scoring columns of each row, best first.

    Args:
        scores: A floating-point matrix with a row per query and a column per candidate.
        k: The number of columns for each row. A tie goes to the smaller column.
        exclude: A graph whose targets are the columns. A row skips the neighbors of its node.
        nodes: The node of each row in `exclude`. By default, row r has node r.
        dtype: The type of the items, "int64" or "int32".

    Returns:
        (items, values), each of shape (rows, k). A row with fewer than `k` candidates ends in the
        item -1, with the value -inf.
    """
    scores = _as_matrix(scores, "scores")
    backend, handle, nodes_view = _resolve_exclusions(scores, exclude, nodes)
    items, values = backend.run(
        _core.select_top_k,
        *_get_matrix_view(backend, scores, "scores"),
        handle,
        nodes_view,
        k=check_integer("k", k),
        output_type=get_type_code(dtype),
    )
    return items.reshape((len(scores), k)), values.reshape((len(scores), k))


@overload
def rank_targets(
    scores: ArrayOf[ArrayT],
    targets: Array,
    exclude: Graph | None = None,
    nodes: Array | None = None,
    ties: Ties = "average",
) -> ArrayT: ...
@overload
def rank_targets(
    scores: Array,
    targets: Array,
    exclude: Graph | None = None,
    nodes: Array | None = None,
    ties: Ties = "average",
) -> Array: ...
def rank_targets(
    scores: Array,
    targets: Array,
    exclude: Graph | None = None,
    nodes: Array | None = None,
    ties: Ties = "average",
) -> Array:
    """Return the float64 rank of one column of each row, from 1, among the columns not excluded.

    Args:
        scores: A floating-point matrix with a row per query and a column per candidate.
        targets: The column to rank in each row. It is never excluded.
        exclude: A graph whose targets are the columns. A row skips the neighbors of its node.
        nodes: The node of each row in `exclude`. By default, row r has node r.
        ties: Whether the target precedes the columns with an equal score ("optimistic"), follows
            them ("pessimistic"), or gets the mean of those two ranks ("average").
    """
    scores = _as_matrix(scores, "scores")
    backend, handle, nodes_view = _resolve_exclusions(scores, exclude, nodes)
    return backend.run(
        _core.rank_targets,
        *_get_matrix_view(backend, scores, "scores"),
        handle,
        nodes_view,
        targets=backend.as_view(targets, "targets"),
        ties=get_choice("ties", ties, TIE_RULES),
    )[0]


def _get_block_rows(row_count: int, targets: Array) -> int:
    """Each block reads all of `targets`, so a block is never much smaller than that matrix."""
    target_count, dimension = targets.shape
    block_bytes = CPU_BLOCK_BYTES if get_backend(targets).device == HOST else GPU_BLOCK_BYTES
    max_rows = max(block_bytes // max(target_count * targets.dtype.itemsize, 1), dimension, 1)
    unit = BLOCK_ROW_MULTIPLE if max_rows >= BLOCK_ROW_MULTIPLE else 1
    # The blocks are about equal, because a short last one is slow for its size.
    unit_count = max(math.ceil(row_count / unit), 1)
    return unit * math.ceil(unit_count / math.ceil(unit_count / (max_rows // unit)))


@overload
def recommend_items(
    source_embeddings: ArrayOf[ArrayT],
    target_embeddings: Array,
    k: int,
    exclude: Graph | None = None,
    nodes: Array | None = None,
    *,
    dtype: Any = "int64",
) -> tuple[ArrayT, ArrayT]: ...
@overload
def recommend_items(
    source_embeddings: Array,
    target_embeddings: Array,
    k: int,
    exclude: Graph | None = None,
    nodes: Array | None = None,
    *,
    dtype: Any = "int64",
) -> tuple[Array, Array]: ...
def recommend_items(
    source_embeddings: Array,
    target_embeddings: Array,
    k: int,
    exclude: Graph | None = None,
    nodes: Array | None = None,
    *,
    dtype: Any = "int64",
) -> tuple[Array, Array]:
    """Return `select_top_k` of `source_embeddings @ target_embeddings.T`, in bounded memory.

    The array library multiplies one block of rows at a time, so the result is as deterministic as
    its matrix product.

    Args:
        source_embeddings: A floating-point matrix with a row per query.
        target_embeddings: A matrix of the same library, type and width, with a row per candidate.
        k: The number of candidates for each query.
        exclude: A graph whose targets are the candidates. A query skips the neighbors of its node.
        nodes: The node of each query in `exclude`. By default, row r has node r.
        dtype: The type of the items, "int64" or "int32".
    """
    sources = _as_matrix(source_embeddings, "source_embeddings")
    targets = _as_matrix(target_embeddings, "target_embeddings")
    if sources.shape[1] != targets.shape[1]:
        raise ValueError(
            f"source_embeddings has {sources.shape[1]} columns, "
            f"but target_embeddings has {targets.shape[1]}"
        )
    if isinstance(sources, DeviceArray) or isinstance(targets, DeviceArray):
        raise TypeError(
            "on a GPU, the embeddings must be PyTorch, CuPy or JAX arrays, whose library "
            "multiplies them; convert them with torch.from_dlpack or cupy.asarray"
        )
    library = get_backend(sources)
    if get_backend(targets).device != library.device or sources.dtype != targets.dtype:
        raise TypeError(
            f"source_embeddings is {sources.dtype} on {format_device(library.device)}, but "
            f"target_embeddings is {targets.dtype} on {format_device(get_backend(targets).device)}"
        )
    backend, handle, nodes_view = _resolve_exclusions(sources, exclude, nodes)
    block: Array = None
    view: View = None

    def compute_block(first_row: int, row_count: int) -> View:
        nonlocal block, view
        if not (backend is library and library.is_stream_ordered):
            backend.synchronize()  # the previous block is about to be overwritten or freed
        rows = sources[first_row : first_row + row_count]
        block = library.multiply(rows, targets.T, block if first_row else None)
        view = backend.as_view(block, "scores", max_ndim=2)
        return view

    items, values = backend.run(
        _core.recommend_items,
        compute_block,
        len(sources),
        len(targets),
        handle,
        nodes_view,
        block_rows=_get_block_rows(len(sources), targets),
        k=check_integer("k", k),
        output_type=get_type_code(dtype),
    )
    return items.reshape((len(sources), k)), values.reshape((len(sources), k))


def evaluate_ranking(
    items: Array, truth: Graph, nodes: Array | None = None, k: int | Iterable[int] = (20,)
) -> RankingMetrics:
    """Compute recall, precision, NDCG, MAP and hit rate, over the rows that have a truth edge.

    Args:
        items: An integer matrix whose rows list targets, best first, as `select_top_k` returns.
            -1 is ignored, and a repeated item counts once.
        truth: The graph of the relevant items: a row's are the distinct neighbors of its node.
        nodes: The node of each row in `truth`. By default, row r has node r.
        k: The cutoffs, none of which may exceed the number of columns of `items`.
    """
    items = _as_matrix(items, "items")
    backend = check_graph(truth)._select_backend(items)
    is_scalar = isinstance(k, SupportsIndex) and not getattr(k, "ndim", 0)
    cutoffs = to_integer_array("k", [k] if is_scalar else k)  # type: ignore[arg-type, list-item]
    (rows,) = backend.run(
        _core.evaluate_ranking,
        *_get_matrix_view(backend, items, "items"),
        truth._handle,
        backend.as_optional_view(nodes, "nodes"),
        cutoffs,
    )
    return RankingMetrics(
        *(
            {cutoff: row[field] for cutoff, row in zip(cutoffs, rows, strict=True)}
            for field in range(len(RankingMetrics.__slots__))
        )
    )
