"""Graphs sharded across a torch.distributed group, with the results of a single process."""

from typing import TYPE_CHECKING, Any

import torch.distributed

from ._converting import convert
from ._features import Features
from ._loading import load_graph
from ._share import Share

if TYPE_CHECKING:
    from ._link_loader import LinkNeighborLoader
    from ._loader import NeighborLoader

# PyG imports this module, which binds the current process group as a default argument. A group
# bound that way is never destroyed, and its threads can abort the process at exit. Importing the
# module before a group exists binds None instead.
if not torch.distributed.is_initialized():
    import torch.distributed.nn

__all__ = ["Features", "LinkNeighborLoader", "NeighborLoader", "Share", "convert", "load_graph"]


def __getattr__(name: str) -> Any:
    """Import the loaders lazily, because only they require PyTorch Geometric."""
    if name not in ("LinkNeighborLoader", "NeighborLoader"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._link_loader import LinkNeighborLoader
    from ._loader import NeighborLoader

    return NeighborLoader if name == "NeighborLoader" else LinkNeighborLoader
