"""A device cache of the most often sampled rows of feature tables that stay on the host."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._backends.torch import get_tensor_backend
from .._row_gather import RowGather, is_row_table, view_bytes
from .._torch.compat import get_tensor_version

MISS, PADDING = -1, -2  # the slots of a row that is not cached, and of the id -1


def as_host_table(value: Any) -> Tensor | None:
    """Return a node attribute as a tensor without copying it, or None if it is not cacheable."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        with warnings.catch_warnings(action="ignore"):  # a mapped file may be read-only
            value = torch.from_numpy(value)
    is_dense = type(value) is Tensor and value.layout is torch.strided and not value.requires_grad
    return value if is_dense and value.is_cpu and value.ndim > 1 and value.numel() else None


class CachedTable:
    """One node attribute. Its misses are read in place, or are copied by the host if need be."""

    def __init__(self, table: Tensor, device: torch.device) -> None:
        self.table, self.row_bytes, self._device = table, table[0].nbytes, device
        self._is_gpu = device.type == "cuda"
        self._is_accessible = is_row_table(table) and (not self._is_gpu or table.is_pinned())
        self._device_counts = torch.zeros(2, dtype=torch.int64).to(device)
        self._host_counts = [0, 0]

    def set_rows(self, ids: Tensor) -> None:
        slots = torch.full((len(self.table) + 1,), MISS, dtype=torch.int32)
        slots[ids], slots[-1] = torch.arange(len(ids), dtype=torch.int32), PADDING
        self._ids, self._slots = ids, slots.to(self._device)
        self._row_slots = self._slots[:-1]
        self._load_rows()

    def refresh(self) -> None:
        if self._version != get_tensor_version(self.table):
            self._load_rows()

    def get_counts(self) -> list[int]:
        """Return the number of hits, and the number of reads."""
        counts = zip(self._device_counts.tolist(), self._host_counts, strict=True)
        return [*map(sum, counts)]

    def select_rows(self, ids: Tensor, gather: RowGather) -> Tensor:
        if not self._is_accessible:
            return self._stage_rows(ids)
        backend = get_tensor_backend(ids)
        return gather.add_table(
            self.table,
            ids,
            {
                "is_pinned": self._is_gpu,
                "cache": view_bytes(self._rows),
                "cache_slots": backend.get_view(self._row_slots, "cache_slots"),
                "cache_counts": backend.get_view(self._device_counts, "cache_counts"),
            },
        )

    def _load_rows(self) -> None:
        self._version = get_tensor_version(self.table)
        self._rows = self.table.index_select(0, self._ids).contiguous().to(self._device)

    def _stage_rows(self, ids: Tensor) -> Tensor:
        slots, gather = self._slots[ids], RowGather()
        misses = (slots == MISS).nonzero()[:, 0]
        missing_ids, hit_count = ids[misses].cpu(), int((slots >= 0).sum())
        rows = gather.add_table(self._rows, slots, {})
        gather.enqueue()
        shape = len(misses), *rows.shape[1:]
        staged = torch.empty(shape, dtype=rows.dtype, device="cpu", pin_memory=self._is_gpu)
        torch.index_select(self.table, 0, missing_ids, out=staged)
        self._host_counts[0] += hit_count
        self._host_counts[1] += hit_count + len(misses)
        return rows.index_copy_(0, misses, staged.to(self._device, non_blocking=True))


def fill_caches(
    tables: Mapping[Any, Mapping[str, CachedTable]],
    frequencies: Mapping[Any, Tensor],
    byte_count: int,
) -> None:
    """Cache the nodes of the highest `frequencies`, over all types, that fit in `byte_count`."""
    counts = [frequencies[key].cpu() for key in tables]
    node_bytes = [sum(table.row_bytes for table in by_name.values()) for by_name in tables.values()]
    lengths = [*map(len, counts)]
    costs = torch.tensor(node_bytes).repeat_interleave(torch.tensor(lengths))
    order = torch.cat(counts).argsort(descending=True, stable=True)
    is_cached = torch.empty(len(order), dtype=torch.bool)
    is_cached[order] = costs[order].cumsum(0) <= byte_count
    for by_name, mask in zip(tables.values(), is_cached.split(lengths), strict=True):
        for table in by_name.values():
            table.set_rows(mask.nonzero()[:, 0])
