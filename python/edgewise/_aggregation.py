"""Neighbor aggregation."""

import sys
from typing import overload

from ._aggregation_calls import run_aggregation
from ._arguments import get_choice
from ._backends import Array
from ._backends.base import as_array
from ._core import REDUCTIONS
from ._typing import ArrayOf, ArrayT


@overload
def aggregate_neighbors(
    features: ArrayOf[ArrayT], offsets: Array, neighbors: Array, reduce: str = "mean"
) -> ArrayT: ...
@overload
def aggregate_neighbors(
    features: Array, offsets: Array, neighbors: Array, reduce: str = "mean"
) -> Array: ...
def aggregate_neighbors(
    features: Array, offsets: Array, neighbors: Array, reduce: str = "mean"
) -> Array:
    """Reduce `features[neighbors[offsets[i]:offsets[i + 1]]]` for each i, without copying the rows.

    An empty row gives zeros. For PyTorch tensors this is a custom operator, which has a
    deterministic backward pass and works under `torch.compile` and in a CUDA graph.

    Args:
        features: A matrix of float32, float16 or bfloat16. The reduction is computed in float32.
        offsets: The CSR offsets, one more than the result has rows. They need not span `neighbors`.
        neighbors: Row indexes into `features`, where -1 denotes a row of zeros.
        reduce: "mean", "sum" or "max".

    Returns:
        A matrix of shape [len(offsets) - 1, features.shape[1]] with the type of `features`.
    """
    get_choice("reduce", reduce, REDUCTIONS)
    torch = sys.modules.get("torch")
    is_tensor = torch is not None and isinstance(features, torch.Tensor)
    if not is_tensor:
        features, offsets = as_array(features), as_array(offsets)
    if features.ndim != 2 or features.shape[1] == 0:
        shape = tuple(features.shape)
        raise ValueError(f"features must be a matrix with columns, but has the shape {shape}")
    if not is_tensor:
        return run_aggregation(features, offsets, neighbors, reduce)
    from ._aggregation_operator import aggregate_tensors

    return aggregate_tensors(features, offsets, neighbors, reduce)
