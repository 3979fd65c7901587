"""Spanning forests, connected components and single-linkage clustering."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _core
from ._arguments import check_count, get_type_code
from ._backends import Array, as_numpy, select_backend
from ._collective import collective
from ._graph import Graph, check_graph, view_sparse
from ._results import Result

if TYPE_CHECKING:
    from ._core import ForestOptions, GraphOptions


@dataclass(slots=True, eq=False, repr=False)
class Forest(Result):
    """The edges of a spanning forest, sorted by (src, dst).

    Attributes:
        src: The smaller endpoint of each edge, or either endpoint with `symmetric`.
        dst: The other endpoint.
        weights: The weight of each edge, or float32 ones if the graph has no weights.
        edge_ids: The id of each edge in the graph.
        labels: For each node, the smallest node of its tree.
    """

    src: Array
    dst: Array
    weights: Array
    edge_ids: Array
    labels: Array

    def to_scipy(self) -> Any:
        """Return the edges as a SciPy CSR array. An edge of weight 0 is an explicit zero."""
        from scipy.sparse import csr_array

        src, dst, weights = map(as_numpy, (self.src, self.dst, self.weights))
        return csr_array((weights, (src, dst)), (len(self.labels),) * 2)


def _as_graph(g: Any, with_weights: bool = True) -> Graph:
    is_sparse = hasattr(g, "tocoo") or hasattr(g, "crow_indices")
    return view_sparse(g, with_weights) if is_sparse else check_graph(g)


@collective
def spanning_forest(
    g: Graph | tuple[Array, ...] | Any,
    maximum: bool = False,
    labels: Array | None = None,
    max_rounds: int | None = None,
    symmetric: bool = False,
    *,
    num_nodes: int | None = None,
    dtype: Any = "int64",
) -> Forest:
    """Compute the minimum spanning forest, treating every edge as undirected.

    Edges are ordered by (weight, smaller endpoint, larger endpoint, id), so the forest is unique.
    Without weights, every edge has weight 1.

    Args:
        g: A graph, a sparse matrix, or an edge list (src, dst) or (src, dst, weights).
        maximum: Whether to compute the maximum spanning forest instead.
        labels: A label for each node. Nodes with equal labels start in one component.
        max_rounds: The maximum number of rounds of Borůvka's algorithm. Passing the resulting
            labels to another call gives the remaining edges.
        symmetric: Whether to return each edge in both directions.
        num_nodes: The number of nodes of an edge list, by default the largest node plus 1.
        dtype: The type of the nodes, edge ids and labels, "int64" or "int32".
    """
    output_type = get_type_code(dtype)
    options: ForestOptions = {"maximum": maximum, "symmetric": symmetric}
    if max_rounds is not None:
        options["capped"], options["max_rounds"] = True, check_count("max_rounds", max_rounds)

    if not isinstance(g, tuple):
        if num_nodes is not None:
            raise TypeError("num_nodes is allowed only if g is an edge list")
        graph = _as_graph(g)
        backend = graph._backend
        options["labels"] = backend.as_optional_view(labels, "labels")
        arrays = backend.run(_core.spanning_forest, graph._handle, options, output_type=output_type)
        return Forest(*arrays)

    src, dst, weights = (*g, None) if len(g) == 2 else g
    backend = select_backend(*g)
    views = backend.as_view(src, "src"), backend.as_view(dst, "dst")
    graph_options: GraphOptions = {"weights": backend.as_optional_view(weights, "weights")}
    if num_nodes is not None:
        graph_options["sized"], graph_options["nodes"] = True, check_count("num_nodes", num_nodes)
    options["labels"] = backend.as_optional_view(labels, "labels")
    arrays = backend.run(
        _core.spanning_forest_of_edges, *views, graph_options, options, output_type=output_type
    )
    return Forest(*arrays)


@collective
def connected_components(g: Graph | Any, *, dtype: Any = "int64") -> Array:
    """Label each node with the smallest node of its component, treating every edge as undirected.

    Args:
        g: A graph or a sparse matrix.
        dtype: The type of the labels, "int64" or "int32".
    """
    graph, output_type = _as_graph(g, with_weights=False), get_type_code(dtype)
    return graph._backend.run(_core.connected_components, graph._handle, output_type=output_type)[0]


def count_components(g: Graph) -> int:
    return int(g._run(_core.count_components)[0])


def single_linkage(g: Graph | Any) -> Array:
    """Compute single-linkage clustering, as SciPy's linkage matrix.

    The components of a disconnected graph are merged last, at an infinite distance.

    Args:
        g: A graph or a sparse matrix, whose weights are non-negative distances.
    """
    (matrix,) = _as_graph(g)._run(_core.single_linkage)
    return matrix.reshape((len(matrix) // 4, 4))
