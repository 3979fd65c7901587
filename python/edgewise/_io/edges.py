"""The result of every reader: edges between the file's original node ids."""

from dataclasses import dataclass, field

from .._backends import Array
from .._core import MAX_ROWS
from .columns import ColumnLabels
from .ids import IdColumn, concatenate_ids


@dataclass
class EdgeList:
    source: IdColumn
    target: IdColumn
    weight: Array | None = None
    time: Array | None = None  # numeric, datetime64 or timedelta64
    column_labels: ColumnLabels = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    bipartite: bool | None = None  # None if neither the file nor the caller specifies it
    # If set, the sources are 1 to declared_shape[0] and the targets are 1 to declared_shape[1].
    declared_shape: tuple[int, int] | None = None
    # Chunks of ids that the file lists as nodes, including isolated ones.
    listed_sources: list[Array] = field(default_factory=list)
    listed_targets: list[Array] = field(default_factory=list)
    has_untyped_ids: bool = False  # the format is text, so "2.0" may be the integer 2
    other_columns: dict[str, Array] = field(default_factory=dict)  # chunked Arrow arrays, by name

    def __len__(self) -> int:
        return self.source.count

    def concatenate_endpoints(self) -> Array:
        """Return all source ids, followed by all target ids."""
        return concatenate_ids(self.source.get_chunks() + self.target.get_chunks())


def check_node_count(node_count: int, limit: int = MAX_ROWS) -> None:
    if node_count > limit:
        raise ValueError(f"the node count {node_count} exceeds the limit of {limit}")


def check_edge_count(declared_count: int, actual_count: int) -> None:
    if actual_count != declared_count:
        raise ValueError(f"the file declares {declared_count} edges, but has {actual_count}")
