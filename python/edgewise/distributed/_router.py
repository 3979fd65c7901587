"""Routing of requests to the ranks that own their keys, and reordering of the responses."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._backends.torch import get_tensor_backend
from ._communicator import Coroutine
from ._messages import Message

# PyTorch cannot index some dtypes, such as the wider unsigned ones.
INTEGER_DTYPES = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def _view_integers(values: Tensor) -> Tensor:
    return values.view(INTEGER_DTYPES.get(values.itemsize, values.dtype))


def gather_rows(values: Tensor, indexes: Tensor) -> Tensor:
    """Return values[indexes], for any dtype."""
    return _view_integers(values).index_select(0, indexes).view(values.dtype)


def scatter_rows(output: Tensor, indexes: Tensor, values: Tensor) -> None:
    """Assign output[indexes] = values, for any dtype."""
    _view_integers(output).index_copy_(0, indexes, _view_integers(values))


def concatenate_messages(messages: Sequence[Message]) -> list[Any]:
    """Concatenate the messages field by field."""
    return [None if field[0] is None else torch.cat(field) for field in zip(*messages, strict=True)]


class Router:
    """Groups keys by owner. Rank k owns the keys in [boundaries[k - 1], boundaries[k]).

    Attributes:
        order: The permutation that stably sorts the keys by rank, which gives the routed order.
        offsets: The start of each rank's keys in that order, followed by the key count.
        key_counts: The number of keys of each rank.
    """

    def __init__(self, keys: Tensor, boundaries: Tensor) -> None:
        backend = get_tensor_backend(keys)
        views = backend.get_view(keys, "keys"), backend.get_view(boundaries, "boundaries")
        self.order, self.offsets = backend.run(_core.shard_route, *views)
        self.key_counts = [end - start for start, end in pairwise(self.offsets.tolist())]

    def split_column(self, column: Tensor | None) -> Any:
        """Return the rows of each rank's keys."""
        if column is None:
            return [None] * len(self.key_counts)
        return gather_rows(column, self.order).split_with_sizes(self.key_counts)

    def create_messages(self, common_fields: Message, *columns: Tensor | None) -> list[Message]:
        """Return a message per rank: `common_fields`, then the rows of its keys in each column."""
        splits = map(self.split_column, columns)
        return [(*common_fields, *fields) for fields in zip(*splits, strict=True)]

    def call_owners(
        self, handler: Callable[..., Message], common_fields: Message, *columns: Tensor | None
    ) -> Coroutine[list[Any]]:
        """Call `handler` on each key's owner. Return the response fields, in routed order."""
        requests = yield self.create_messages(common_fields, *columns)
        return concatenate_messages((yield [handler(*request) for request in requests]))

    def restore_order(self, responses: Tensor) -> Tensor:
        """Permute one row per key from routed order to key order."""
        scatter_rows(output := torch.empty_like(responses), self.order, responses)
        return output
