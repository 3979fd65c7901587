"""The Graph class."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np

from . import _core
from ._arguments import get_choice, get_type_code
from ._backends import (
    HOST,
    NUMPY,
    Array,
    ArrayBackend,
    as_numpy,
    format_device,
    get_backend,
    parse_device,
    select_backend,
)
from ._core import DEFAULT_TYPE, GRAPH_FIELDS, TYPE_CODES
from ._graph_arrays import (
    GraphInfo,
    create_graph_options,
    describe_graph,
    export_arrays,
    get_csr_arrays,
    get_sparse_size,
)
from ._index import Index
from ._times import encode_edge_times, encode_query_times

if TYPE_CHECKING:
    from ._core import GraphOptions, Handle, Results
    from ._store_format import Header


class Labels(NamedTuple):
    """The meaning of a graph's node numbers and times. The C library does not use it."""

    ids: Array | None = None
    target_ids: Array | None = None
    time_unit: str | None = None


class Graph:
    """An immutable graph in CSR form with sorted rows. Create one with a `from_*` class method.

    An edge's id is its position in the input. Self-loops and parallel edges are kept. An undirected
    edge is stored in the rows of both endpoints under one id, and is counted once. Each access to a
    CSR array returns a new copy, on the graph's device and in the framework of its inputs.
    """

    # Returns the implementation of `from_table`. The package sets it, because _io imports Graph.
    _load_table_reader: ClassVar[Callable[[], Callable[..., Graph]]]

    def __init__(self, handle: Handle, backend: ArrayBackend, labels: Labels) -> None:
        self._handle, self._backend, self._labels = handle, backend, labels
        self._inputs: object = None  # keeps alive the arrays that a zero-copy handle refers to

    @classmethod
    def from_edges(
        cls,
        src: Array,
        dst: Array,
        weights: Array | None = None,
        times: Array | None = None,
        num_nodes: int | tuple[int, int] | None = None,
        directed: bool = True,
        *,
        node_times: Array | None = None,
    ) -> Graph:
        """Build a graph from an edge list, on the device of the arrays.

        Args:
            src: The source node of each edge.
            dst: The target node of each edge.
            weights: The weight of each edge.
            times: The time of each edge, as a number or a timestamp.
            num_nodes: The number of nodes, by default the largest node plus 1. A pair
                (rows, columns) makes the graph bipartite.
            directed: If False, each edge is stored in both directions.
            node_times: Instead of `times`, a time for each node, which applies to the edges to it.
        """
        if isinstance(dst, str):
            raise TypeError(
                f"dst is the string {dst!r}; for the columns of a table, write "
                "Graph.from_table(table, source, target)"
            )
        options = create_graph_options(num_nodes, directed)
        edges = {"src": src, "dst": dst}
        return _build_graph(_core.graph_from_edges, edges, options, weights, times, node_times)

    @classmethod
    def from_csr(
        cls,
        offsets: Array,
        columns: Array,
        weights: Array | None = None,
        directed: bool = True,
        *,
        times: Array | None = None,
        node_times: Array | None = None,
        num_nodes: int | tuple[int, int] | None = None,
    ) -> Graph:
        """Build a graph from CSR arrays, on their device.

        Args:
            offsets: The start of each row in `columns`, followed by the length of `columns`.
            columns: The target node of each edge. Rows need not be sorted.
            weights: The weight of each edge.
            directed: If False, the input must list each edge in both rows, and the first of its
                two positions is its id.
            times: The time of each edge, as a number or a timestamp.
            node_times: Instead of `times`, a time for each node, which applies to the edges to it.
            num_nodes: The number of nodes, or (rows, columns) for a bipartite graph.
        """
        options = create_graph_options(num_nodes, directed)
        csr = {"offsets": offsets, "columns": columns}
        return _build_graph(_core.graph_from_csr, csr, options, weights, times, node_times)

    @classmethod
    def from_sparse(cls, matrix: Any, directed: bool = True) -> Graph:
        """Build a graph from an adjacency matrix, which is bipartite unless the matrix is square.

        Args:
            matrix: A SciPy sparse array or a PyTorch CSR tensor. Each stored value, including zeros
                and duplicates, is the weight of an edge whose id is the value's position.
            directed: If False, `matrix` must be symmetric.
        """
        size = get_sparse_size(matrix)
        if csr := get_csr_arrays(matrix):
            return cls.from_csr(*csr, directed, num_nodes=size)
        coo = matrix.tocoo()  # tocsr would sum duplicates
        options = create_graph_options(size, directed)
        options["symmetric"] = True
        edges = {"src": coo.row, "dst": coo.col}
        return _build_graph(_core.graph_from_edges, edges, options, coo.data)

    @classmethod
    def from_table(
        cls,
        table: Any,
        source: Any,
        target: Any,
        weight: Any = None,
        time: Any = None,
        directed: bool = False,
        bipartite: bool = False,
    ) -> Graph:
        """Build a graph from a table. Nodes are numbered as in `read_graph`; see `ids`.

        Args:
            table: A pandas, Polars or Arrow table, whose row i is edge i.
            source: The name or position of the column of source ids.
            target: The name or position of the column of target ids.
            weight: The name or position of the column of weights.
            time: The name or position of the column of times.
            directed: If False, each edge is stored in both directions.
            bipartite: Whether sources and targets are numbered separately.
        """
        return Graph._load_table_reader()(table, source, target, weight, time, directed, bipartite)

    @property
    def num_nodes(self) -> Any:
        """The number of nodes, or (rows, columns) for a bipartite graph."""
        info = self._info
        return (info.rows, info.columns) if info.bipartite else info.rows

    @property
    def num_edges(self) -> int:
        """The number of edges. An undirected edge counts once."""
        return self._info.edges

    @property
    def num_loops(self) -> int:
        """The number of self-loops."""
        return self._info.self_loops

    @property
    def directed(self) -> bool:
        """Whether each edge is stored only in the row of its source."""
        return self._info.directed

    @property
    def bipartite(self) -> bool:
        """Whether sources and targets are numbered separately."""
        return self._info.bipartite

    @property
    def device(self) -> str:
        """Where the graph is stored: "cpu", "cuda:N" or "pinned"."""
        return "pinned" if self._info.pinned else format_device(self._backend.device)

    @property
    def ids(self) -> Array | None:
        """Each node's id in the input file or table, as a read-only NumPy array, or None."""
        return _get_read_only_view(self._labels.ids)

    @property
    def target_ids(self) -> Array | None:
        """The ids of a bipartite graph's targets, or None. Those of its sources are `ids`."""
        return _get_read_only_view(self._labels.target_ids)

    @property
    def time_unit(self) -> str | None:
        """The unit of `times` ("s", "ms", "us" or "ns") if they were timestamps, or None."""
        return self._labels.time_unit

    @property
    def offsets(self) -> Array:
        """The CSR row offsets: node u has the stored edges offsets[u] to offsets[u + 1]."""
        return self._export_array("offsets")

    @property
    def columns(self) -> Array:
        """The target node of each stored edge."""
        return self._export_array("columns")

    @property
    def edge_ids(self) -> Array:
        """The id of each stored edge."""
        return self._export_array("edge_ids")

    @property
    def weights(self) -> Array | None:
        """The weight of each stored edge, or None."""
        return self._export_array("weights") if self._info.has_weights else None

    @property
    def times(self) -> Array | None:
        """The time of each stored edge, or None."""
        return self._export_array("times") if self._info.has_times else None

    @property
    def node_times(self) -> Array | None:
        """The time of each target node, or None."""
        return self._export_array("node_times") if self._info.has_node_times else None

    @property
    def degrees(self) -> Array:
        """The length of each row: a node's out-degree, or its degree if the graph is undirected."""
        return self._export_array("degrees")

    def get_edges(self, *, dtype: Any = "int64") -> tuple[Array, Array]:
        """Return each edge once as (src, dst), by edge id. An undirected edge has src <= dst.

        Args:
            dtype: The type of the nodes, "int64" or "int32".
        """
        output_type = get_type_code(dtype)
        return self._backend.run(_core.graph_get_edges, self._handle, output_type=output_type)

    def has_edges(self, src: Array, dst: Array) -> Array:
        """Return whether each (src[i], dst[i]) is an edge. It is not if a node is out of range.

        Args:
            src: The source node of each pair.
            dst: The target node of each pair.
        """
        backend = self._select_backend(src)
        views = backend.as_view(src, "src"), backend.as_view(dst, "dst")
        return backend.run(_core.has_edges, self._handle, *views)[0]

    def find_edges(
        self, src: Array, dst: Array, times: Array | None = None, *, dtype: Any = "int64"
    ) -> Array:
        """Return the ids of all edges from src[i] to dst[i], in the order of i.

        Args:
            src: The source node of each pair.
            dst: The target node of each pair.
            times: If provided, only edges with the time times[i] match pair i.
            dtype: The type of the ids, "int64" or "int32".
        """
        backend = self._select_backend(src)
        return backend.run(
            _core.find_edges,
            self._handle,
            backend.as_view(src, "src"),
            backend.as_view(dst, "dst"),
            backend.as_optional_view(encode_query_times(times, self.time_unit), "times"),
            output_type=get_type_code(dtype),
        )[0]

    def find_nodes(self, ids: Array, side: Literal["source", "target"] = "source") -> Array:
        """Return the node with each id, or -1. In a graph without ids, a node's id is its number.

        Args:
            ids: The ids to look up.
            side: In a bipartite graph, whether to search `Graph.ids` or `Graph.target_ids`.
        """
        of_targets = get_choice("side", side, {"source": False, "target": self.bipartite})
        device = format_device(get_backend(ids).device)
        if (of_targets, device) not in self._id_indexes:
            self._id_indexes[of_targets, device] = Index(self._get_ids(of_targets), device=device)
        return self._id_indexes[of_targets, device].find_first(ids)

    def reverse(self) -> Graph:
        """Return the graph with every edge reversed, keeping the edge ids.

        A bipartite graph exchanges its sides and loses its `node_times`.
        """
        if not self.directed:
            return self
        labels = self._labels
        if self.bipartite:
            time_unit = labels.time_unit if self._info.has_times else None
            labels = Labels(ids=labels.target_ids, target_ids=labels.ids, time_unit=time_unit)
        return Graph(self._run(_core.graph_reverse)[0], self._backend, labels)

    def simplify(self) -> Graph:
        """Return the graph without self-loops and parallel edges.

        Of parallel edges it keeps the one of minimum weight, with its id and their earliest time.
        """
        return self._with_handle(self._run(_core.graph_simplify)[0])

    def to(self, device: Any) -> Graph:
        """Return the graph on `device`, copying it if necessary. This needs no GPU framework.

        Args:
            device: "cpu", "cuda", "cuda:N", or "pinned" for host memory that GPUs read in place.
                A call on a pinned graph runs on the device of its node arguments.
        """
        if device == "pinned":
            handle = self._handle if self._info.pinned else self._run(_core.graph_pin)[0]
            return Graph(handle, self._backend.with_device(HOST), self._labels)
        backend = self._backend.with_device(parse_device(device))
        if format_device(backend.device) == self.device:
            return self
        source_context = self._backend.get_execution_context()
        (handle,) = backend.run(_core.graph_copy, self._handle, source_context=source_context)
        return Graph(handle, backend, self._labels)

    def to_scipy(self) -> Any:
        """Return a SciPy CSR array with a value for each stored edge: its weight, or 1."""
        from scipy.sparse import csr_array

        offsets, columns = as_numpy(self.offsets), as_numpy(self.columns)
        values = as_numpy(self.weights) if self._info.has_weights else np.ones(len(columns))
        return csr_array((values, columns, offsets), (self._info.rows, self._info.columns))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Atomically write the graph as a directory that `load_graph` reads.

        Args:
            path: The directory to create. It may exist if it is empty.
            overwrite: Whether to replace a stored graph at `path`.
        """
        from ._store_format import write_stored

        header, arrays = self._create_header(), self._export_host_arrays()
        write_stored(Path(path), overwrite, header, arrays, self.ids, self.target_ids)

    def __reduce__(self) -> tuple[Any, ...]:
        prototype, _ = self._backend.with_device(HOST).allocate(0, TYPE_CODES["int64"])
        header, arrays = self._create_header(), dict(self._export_host_arrays())
        return _unpickle, (header, arrays, self.ids, prototype, self.device, self.target_ids)

    def __repr__(self) -> str:
        sizes = f"num_nodes={self.num_nodes}, num_edges={self.num_edges}"
        return f"Graph({sizes}, directed={self.directed}, device={self.device!r})"

    @cached_property
    def _info(self) -> GraphInfo:
        return describe_graph(self._handle)

    @cached_property
    def _id_indexes(self) -> dict[tuple[bool, str], Index]:
        return {}

    def _get_ids(self, of_targets: bool) -> Array:
        """Return the ids of the sources or of the targets, or their numbers if there are none."""
        ids = self.target_ids if of_targets and self.bipartite else self.ids
        count = self._info.columns if of_targets else self._info.rows
        return np.arange(count) if ids is None else ids

    def _select_backend(self, nodes: Array) -> ArrayBackend:
        """Return the back end for a call on `nodes`: their framework, on the graph's device."""
        if self._backend is NUMPY and type(nodes) is np.ndarray:
            return NUMPY
        backend = get_backend(nodes, self._backend)
        return backend if self._info.pinned else backend.with_device(self._backend.device)

    def _run(self, function: Callable[..., Results], *args: Any) -> Results:
        return self._backend.run(function, self._handle, *args)

    def _export_array(self, name: str, output_type: int = DEFAULT_TYPE) -> Array:
        return self._backend.run(
            _core.graph_export, self._handle, field=GRAPH_FIELDS[name], output_type=output_type
        )[0]

    def _export_host_arrays(self) -> Iterator[tuple[str, Array]]:
        yield from export_arrays(self.to("cpu")._handle, self._info)

    def _create_header(self) -> Header:
        from ._store_format import Header

        values: dict[str, Any] = self._info._asdict() | {"time_unit": self.time_unit}
        return Header(*(values[field] for field in Header._fields))

    def _with_handle(self, handle: Handle) -> Graph:
        return Graph(handle, self._backend, self._labels)

    def _with_ids(
        self, backend: ArrayBackend, ids: Array | None, target_ids: Array | None
    ) -> Graph:
        return Graph(self._handle, backend, self._labels._replace(ids=ids, target_ids=target_ids))


def check_graph(graph: Graph) -> Graph:
    if not isinstance(graph, Graph):
        is_table = hasattr(type(graph), "columns")
        hint = "; build one with Graph.from_table(table, source, target)" if is_table else ""
        raise TypeError(f"expected an edgewise.Graph, not {type(graph).__name__}{hint}")
    return graph


def _get_read_only_view(array: Array | None) -> Array | None:
    if array is None:
        return None
    array.flags.writeable = False
    return array.view()


def _build_graph(
    constructor: Callable[..., Results],
    topology: Mapping[str, Array],
    options: GraphOptions,
    weights: Array | None = None,
    times: Array | None = None,
    node_times: Array | None = None,
) -> Graph:
    """`topology` has the two array arguments of `constructor`, keyed by parameter name."""
    backend = select_backend(*topology.values(), weights, times, node_times)
    times, edge_time_unit = encode_edge_times(times, "times")
    node_times, node_time_unit = encode_edge_times(node_times, "node_times")
    first, second = map(backend.as_optional_view, topology.values(), topology)
    options["weights"] = backend.as_optional_view(weights, "weights")
    options["times"] = backend.as_optional_view(times, "times")
    options["node_times"] = backend.as_optional_view(node_times, "node_times")
    (handle,) = backend.run(constructor, first, second, options)
    graph = Graph(handle, backend, Labels(time_unit=edge_time_unit or node_time_unit))
    if options.get("zero_copy"):
        graph._inputs = second, options
    return graph


def view_sparse(matrix: Any, with_weights: bool) -> Graph:
    """Return a graph for one call that ignores directions. It may refer to the matrix's arrays."""
    size = get_sparse_size(matrix)
    is_square_csc = getattr(matrix, "format", None) == "csc" and isinstance(size, int)
    if not (csr := get_csr_arrays(matrix.T if is_square_csc else matrix)):
        return Graph.from_sparse(matrix)
    options = create_graph_options(size, directed=True)
    options["zero_copy"] = True
    topology = {"offsets": csr[0], "columns": csr[1]}
    return _build_graph(_core.graph_from_csr, topology, options, csr[2] if with_weights else None)


def restore_graph(
    header: Header,
    arrays: Mapping[str, Array],
    backend: ArrayBackend = NUMPY,
    ids: Array | None = None,
    target_ids: Array | None = None,
) -> Graph:
    """Rebuild a graph, with its edge ids, from exported arrays. They are validated and copied."""
    views = {name: backend.as_view(array, name) for name, array in arrays.items()}
    num_nodes = (header.rows, header.columns) if header.bipartite else header.rows
    options = create_graph_options(num_nodes, header.directed)
    options["id_bound"] = header.id_bound
    for name in "edge_ids", "weights", "times", "node_times":
        options[name] = views.get(name)
    (handle,) = backend.run(_core.graph_from_csr, views["offsets"], views["columns"], options)
    return Graph(handle, backend, Labels(ids, target_ids, header.time_unit))


def _unpickle(
    header: Header,
    arrays: dict[str, Array],
    ids: Array | None,
    prototype: Array,
    device: str,
    target_ids: Array | None = None,
) -> Graph:
    """`prototype` is an empty array of the graph's framework. Pickles fix the parameter order."""
    return restore_graph(header, arrays, get_backend(prototype), ids, target_ids).to(device)


_unpickle.__module__ = "edgewise._store"  # the name under which pickles refer to it
