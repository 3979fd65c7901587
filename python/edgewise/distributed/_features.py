"""Node features, sharded like the graph's rows."""

import os
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._backends import Array
from .._backends.torch import unwrap_tensor
from .._index import Index
from .._row_gather import RowGather
from .._torch.compat import get_tensor_version
from ._communicator import Coroutine, all_gather
from ._router import Router, scatter_rows
from ._share import Share


class RowCache:
    """Copies of some rows that other processes store. The first fetch loads them."""

    def __init__(self, nodes: Tensor) -> None:
        self.nodes, self.index = nodes, Index(nodes)
        self.rows = nodes.new_empty(0)
        self.versions: list[int | None] = []  # of each rank's rows, when they were copied
        self.hit_count = self.miss_count = 0


class Features:
    """A node feature matrix, of which each process stores the rows of its shard.

    Construction and indexing are collective. Gradients are not propagated.

    Args:
        g: This process's shard of the graph.
        rows: An array with a row for each node in `g.rows`, or the path of a .npy file with a row
            for each node of the whole graph, from which only the shard's rows are read. A
            contiguous array on the shard's device is not copied.
    """

    def __init__(self, g: Share, rows: Array | str | os.PathLike[str]) -> None:
        self._graph = g
        self._local_rows = g._communicator.run("Features", self._load_rows(rows))

    def __getitem__(self, nodes: Array) -> Tensor:
        """Fetch feature rows from the processes that store them.

        Args:
            nodes: Nodes of the whole graph, in any order and possibly with duplicates.
        """
        # The communicator predicts message sizes by call name, so the name includes the row type.
        name = f"features[nodes] of {self._row_type}"
        return self._graph._communicator.run(name, self._fetch_rows(nodes))

    def _load_rows(self, rows: Any) -> Coroutine[Tensor]:
        g = self._graph
        if isinstance(rows, str | os.PathLike):
            path, rows = rows, np.lib.format.open_memmap(rows, "r")
            if rows.shape[:1] != (g._header.rows,):
                raise ValueError(
                    f"{path} has shape {rows.shape}, but the graph has {g._header.rows} nodes"
                )
            rows = np.array(rows[g.rows.start : g.rows.stop])
        rows = unwrap_tensor(torch.as_tensor(rows, device=g._communicator.device), "rows").detach()
        if rows.shape[:1] != (len(g.rows),):
            raise ValueError(
                f"rows has shape {tuple(rows.shape)}, but the shard has {len(g.rows)} nodes"
            )
        self._row_type = f"{rows.dtype} {tuple(rows.shape[1:])}"
        row_types = dict.fromkeys((yield from all_gather(g._communicator, self._row_type)))
        if len(row_types) > 1:
            raise ValueError(
                "rows must have the same dtype and row shape on all processes, "
                f"not {', '.join(row_types)}"
            )
        return rows.resolve_conj().resolve_neg().contiguous()

    def _fetch_rows(self, nodes: Array, cache: RowCache | None = None) -> Coroutine[Tensor]:
        """All processes must pass a `cache`, or none."""
        g, rank, table = self._graph, self._graph._communicator.rank, self._local_rows
        nodes = keys = g._to_ids(nodes, "nodes", g._header.rows)
        if cache is not None:
            slots = cache.index.find_first(nodes)
            keys = torch.where(slots < 0, nodes, slots + g._header.rows)
        # The cache is one more owner, whose keys follow those of the graph.
        router = Router(keys, keys.new_tensor(g._row_offsets[1:]))
        *rank_keys, cache_keys = router.split_column(keys)
        *rank_indexes, cache_indexes = router.order.split_with_sizes(router.key_counts)

        version = None if cache is None else get_tensor_version(table)
        rank_keys[rank] = keys[:0]  # local rows are gathered directly into the output
        requests = yield [(requested.to(g._node_dtype), version) for requested in rank_keys]
        versions = [version for _, version in requests]
        is_stale = None if cache is None else cache.versions != versions
        responses = yield [
            (_gather_table_rows(table, requested - g.rows.start).view(-1), is_stale)
            for requested, _ in requests
        ]
        output = _gather_table_rows(table, nodes - g.rows.start)
        for owner, (indexes, (values, _)) in enumerate(zip(rank_indexes, responses, strict=True)):
            if owner != rank:
                scatter_rows(output, indexes, values.view(len(indexes), *table.shape[1:]))
        if cache is None:
            return output

        if any(is_stale for _, is_stale in responses):
            cache.rows = yield from self._fetch_rows(cache.nodes)
            cache.versions = versions
        scatter_rows(
            output, cache_indexes, _gather_table_rows(cache.rows, cache_keys - g._header.rows)
        )
        cache.hit_count += len(cache_keys)
        cache.miss_count += sum(map(len, rank_keys))
        return output


def _gather_table_rows(table: Tensor, indexes: Tensor) -> Tensor:
    """Return table[indexes] of a contiguous table. An index that is out of range gives zeros."""
    gather = RowGather()
    output = gather.add_table(table, indexes, {})
    gather.enqueue()
    return output
