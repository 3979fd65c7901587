"""The library's row gather, for tensors of any type and shape."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from . import _core
from ._backends.torch import get_tensor_backend

if TYPE_CHECKING:
    from ._core import GatherTable, View

BYTE, INT64 = _core.TYPE_CODES["uint8"], _core.TYPE_CODES["int64"]


def is_row_table(value: Any) -> bool:
    """Return whether copying the bytes of a row of `value` is equivalent to indexing it."""
    return (
        type(value) is Tensor
        and value.layout is torch.strided
        and not (value.requires_grad or value.is_quantized or value.is_conj() or value.is_neg())
        and value.is_contiguous()
        and value.numel() > 0
    )


def view_bytes(tensor: Tensor) -> View:
    return tensor.data_ptr(), tensor.nbytes, BYTE, tensor


class RowGather:
    """Collects the gathers of one batch, which then share a call."""

    def __init__(self) -> None:
        self._gathers: list[tuple[GatherTable, View, View]] = []

    def add_table(self, table: Tensor, ids: Tensor, options: GatherTable) -> Tensor:
        """Return the future `table[ids]` on the device of `ids`. A negative id gives zeros."""
        if ids.dtype is not torch.int64 or not ids.is_contiguous():
            ids = ids.long().contiguous()
        count, shape = ids.shape[0], table.shape
        output = ids.new_empty((count, *shape[1:]), dtype=table.dtype)
        if output.nbytes:
            self._backend = get_tensor_backend(output)
            description = options.copy()
            description["table"] = view_bytes(table)
            description["row_bytes"] = output.nbytes // count
            id_view = ids.data_ptr(), count, INT64, ids
            self._gathers.append((description, id_view, view_bytes(output)))
        return output

    def enqueue(self) -> None:
        if self._gathers:
            self._backend.run(_core.gather_rows, self._gathers)
