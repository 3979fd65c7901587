"""One process's shard of a distributed graph."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from .. import _core
from .._arguments import ID_TYPES, get_type_code
from .._backends import Array, as_array, check_shape, get_backend
from .._backends.torch import unwrap_tensor
from .._collective import DistributedGraph
from .._graph import Graph
from .._index import Index
from .._store_format import Header
from ._communicator import Communicator, Coroutine
from ._router import Router

if TYPE_CHECKING:
    from .._core import SampleOptions, Shard

COLLECTIVES: dict[str, Callable[..., Coroutine[Any]]] = {}


class SimplifiedShard(NamedTuple):
    """A shard without self-loops and parallel edges, with its offsets in the whole graph."""

    shard: Shard
    non_edge_count: int  # in the whole graph
    # Edge k is replaced by the k-th non-edge from the end, so the rank that owns it increases with
    # -k. These are the boundaries between the ranks' ranges of -k.
    replacement_boundaries: Tensor


def register_collective(function: Callable[..., Coroutine[Any]]) -> Callable[..., Coroutine[Any]]:
    """Register `function` as the distributed implementation of the public call with its name."""
    COLLECTIVES[function.__name__] = function
    return function


class Share(DistributedGraph):
    """This process's shard of a graph: a contiguous range of rows. `load_graph` creates it.

    Neighbor sampling, negative sampling, spanning forests and connected components are collective
    on a shard: every process makes the call, with its own nodes and seed, and receives the result
    that the whole graph would give in a single process.

    Args:
        communicator: The process group and its device.
        header: The metadata of the whole graph.
        row_offsets: The first row of each rank's shard, followed by the total row count.
        local_graph: The shard's rows, numbered from 0, with the columns of the whole graph.
        edge_ids: The global id of each edge of `local_graph`. It may exceed 32 bits. Its dtype is
            the same on all ranks, and fits the local ids too.
        has_node_times: Whether the edge times of `local_graph` are the times of their targets.

    Attributes:
        rows: The range of nodes whose rows are in this shard.
    """

    def __init__(
        self,
        communicator: Communicator,
        header: Header,
        row_offsets: list[int],
        local_graph: Graph,
        edge_ids: Tensor,
        has_node_times: bool = False,
    ) -> None:
        self._communicator, self._header = communicator, header
        self._local_graph, self._edge_ids = local_graph, edge_ids
        self._row_offsets, self._has_node_times = row_offsets, has_node_times
        self._boundaries = torch.tensor(
            row_offsets[1:-1], dtype=torch.int64, device=communicator.device
        )
        self._simplified_shard: SimplifiedShard | None = None
        self.rows = range(row_offsets[communicator.rank], row_offsets[communicator.rank + 1])

    @property
    def num_nodes(self) -> Any:
        """The node count of the whole graph, or (rows, columns) if it is bipartite."""
        header = self._header
        return (header.rows, header.columns) if header.bipartite else header.rows

    @property
    def num_edges(self) -> int:
        """The edge count of the whole graph."""
        return self._header.edges

    @property
    def directed(self) -> bool:
        """Whether the graph is directed."""
        return self._header.directed

    @property
    def device(self) -> str:
        """The device that stores the shard."""
        return self._local_graph.device

    @property
    def bytes_sent(self) -> int:
        """The number of bytes that all calls on this shard have sent to other processes."""
        return self._communicator.bytes_sent

    def __repr__(self) -> str:
        sizes = f"num_nodes={self.num_nodes}, num_edges={self.num_edges}"
        return f"Share(rows={self.rows}, {sizes}, device={self.device!r})"

    def _run_collective(self, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        # Arguments are bound inside the coroutine, so that a TypeError reaches all processes.
        def run_collective() -> Coroutine[Any]:
            return (yield from COLLECTIVES[name](self, *args, **options))

        return self._communicator.run(name, run_collective())

    def _describe(self) -> Shard:
        return {
            "graph": self._local_graph._handle,
            "first_row": self.rows.start,
            "all_rows": self._header.rows,
            "undirected": not self._header.directed,
            "bipartite": self._header.bipartite,
            "has_target_times": self._has_node_times,
            "edge_ids": self._local_graph._backend.get_view(self._edge_ids, "edge_ids"),
        }

    @cached_property
    def _edge_id_index(self) -> Index:
        """An index from global to local edge ids."""
        return Index(self._edge_ids)

    @property
    def _node_dtype(self) -> torch.dtype:
        """The dtype of node ids in messages."""
        return torch.int32 if max(self._header.rows, self._header.columns) <= 2**31 else torch.int64

    def _check_request(
        self, fanouts: Array, options: SampleOptions, root_count: int, *, is_subgraph: bool
    ) -> None:
        """Raise the error that a single machine would raise for this sampling request."""
        self._local_graph._backend.run(
            _core.shard_check_request,
            self._describe(),
            fanouts,
            options,
            is_subgraph=is_subgraph,
            root_count=root_count,
        )

    def _create_router(self, nodes: Tensor) -> Router:
        return Router(nodes, self._boundaries)

    def _to_tensor(self, values: Array, name: str) -> Tensor:
        """Convert the 1-D argument `name` to a tensor on the shard's device."""
        values = as_array(values)
        check_shape(values, name, 1)
        if isinstance(values, Tensor):
            values = unwrap_tensor(values, name)
        return self._local_graph._backend.convert_array(values).detach()

    def _to_ids(self, values: Array, name: str, bound: int) -> Tensor:
        """Convert the argument `name` to an int64 tensor, and check that it is in [0, bound)."""
        ids, backend = self._to_tensor(values, name), self._local_graph._backend
        backend.run(_core.shard_check_ids, backend.as_view(ids, name), name=name, bound=bound)
        return ids.long()

    def _create_output_caster(
        self, like: Array, dtype: Any
    ) -> Callable[[Tensor | None, int], Array]:
        """Return a function that casts ids below a bound to `dtype` and to the type of `like`."""
        backend = get_backend(like, self._local_graph._backend)
        is_int32 = get_type_code(dtype) == ID_TYPES["int32"]

        def cast_output(ids: Tensor | None, bound: int) -> Array:
            if ids is None:
                return None
            if is_int32 and bound > 2**31:
                raise ValueError(f"dtype is int32, but ids can be as large as {bound - 1}")
            return backend.convert_array(ids.int() if is_int32 else ids.long())

        return cast_output
