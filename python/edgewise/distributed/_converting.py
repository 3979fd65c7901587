"""Distributed conversion of edge files to a stored graph.

It is a sample sort by row: each process reads some files, the processes choose row ranges from a
sample and exchange the edges, and each sorts and writes its range. None holds the whole graph.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._arguments import check_integer
from .._atomic_write import check_destination
from .._backends import Array
from .._core import MAX_ROWS
from .._graph import Graph
from .._graph_arrays import select_id_type
from .._store_format import (
    STORED_FILE_NAMES,
    Header,
    create_array_file,
    create_stored,
    write_array_slice,
)
from ._communicator import Communicator, Coroutine, all_gather
from ._loading import get_local_slice
from ._router import Router, concatenate_messages, gather_rows

if TYPE_CHECKING:
    from .._io import ColumnSpec, Dialect

FilePath = str | os.PathLike[str]
ROLES = "source", "target", "weight", "time"
SAMPLES_PER_PROCESS = 1024


class EdgeFile(NamedTuple):
    """The contents of one input file. Other processes receive it with dtypes as the columns."""

    columns: dict[str, Array]  # keyed by role; empty if the file has no edges
    node_bounds: list[int]  # exclusive upper bounds of the sources and of the targets
    bipartite: bool | None
    warning_messages: list[str]


class LocalEdges(NamedTuple):
    """This process's edges. The other fields describe the files of all processes."""

    columns: list[Any]  # a tensor or None for each of ROLES
    node_bounds: list[int]
    bipartite: bool
    time_unit: str | None
    warning_messages: list[str]


def _parse_node_numbers(path: FilePath, chunks: list[Array]) -> Array:
    import pyarrow as pa

    from .._io.ids import concatenate_ids
    from .._io.values import parse_integer_ids

    column = pa.table({"": concatenate_ids(chunks)})[0]
    try:
        is_string = column.type in (pa.string(), pa.large_string())
        numbers = parse_integer_ids(column) if is_string else None
        numbers = np.asarray(column.cast(pa.int64())) if numbers is None else numbers
    except pa.ArrowException as error:
        raise ValueError(f"{path}: ids must be node numbers: {error}") from None
    if numbers.min(initial=0) < 0:
        raise ValueError(f"{path}: ids must be node numbers, but one is {numbers.min()}")
    return numbers


def _read_edge_file(path: FilePath, column_spec: ColumnSpec, dialect: Dialect) -> EdgeFile:
    from .._io import read_edges

    edges = read_edges(path, column_spec, dialect)
    endpoints = [
        _parse_node_numbers(path, ids.get_chunks()) for ids in (edges.source, edges.target)
    ]
    listed_nodes = [
        _parse_node_numbers(path, ids) for ids in (edges.listed_sources, edges.listed_targets)
    ]
    node_bounds = [
        int(max(endpoints[side].max(initial=-1), listed_nodes[side].max(initial=-1), declared)) + 1
        for side, declared in enumerate(edges.declared_shape or (-1, -1))
    ]
    arrays = zip(ROLES, (*endpoints, edges.weight, edges.time), strict=True)
    columns = {role: column for role, column in arrays if column is not None and len(column)}
    messages = [f"{path}: {message}" for message in edges.warnings]
    return EdgeFile(columns, node_bounds, edges.bipartite, messages)


def _read_local_edges(
    communicator: Communicator, paths: Sequence[FilePath], column_spec: ColumnSpec, dialect: Dialect
) -> Coroutine[LocalEdges]:
    """Read this rank's files, and convert their columns to types that all processes share.

    Ranks read consecutive ranges of `paths`, so edge ids increase with the rank.
    """
    from .._io.attributes import convert_values, find_common_type

    local_paths = get_local_slice(communicator, paths)
    files = [_read_edge_file(path, column_spec, dialect) for path in local_paths]
    local_summaries = [
        file._replace(columns={role: column.dtype.str for role, column in file.columns.items()})
        for file in files
    ]
    gathered = yield from all_gather(communicator, local_summaries)
    summaries = [EdgeFile(*summary) for rank_summaries in gathered for summary in rank_summaries]
    schemas = [summary.columns for summary in summaries if summary.columns]
    schemas = schemas or [dict.fromkeys(ROLES[:2], "i8")]
    for schema in schemas:
        if schema.keys() != schemas[0].keys():
            raise ValueError(f"shards have different columns: {[*schemas[0]]} and {[*schema]}")
    declarations = {summary.bipartite for summary in summaries} | {column_spec.bipartite}
    if {True, False} <= declarations:
        raise ValueError("only some shards are bipartite; pass bipartite=True or bipartite=False")

    columns, time_unit = dict.fromkeys(ROLES), None
    for role in schemas[0]:
        dtype = find_common_type(role, [np.dtype(schema[role]) for schema in schemas])
        chunks = [convert_values(role, file.columns[role], dtype) for file in files if file.columns]
        values = np.concatenate([np.empty(0, dtype), *chunks])
        if dtype.kind in "mM":
            values, time_unit = values.view(np.int64), np.datetime_data(dtype)[0]
        columns[role] = torch.tensor(values, device=communicator.device)
    node_bounds = [max((s.node_bounds[side] for s in summaries), default=0) for side in (0, 1)]
    messages = [message for summary in summaries for message in summary.warning_messages]
    return LocalEdges([*columns.values()], node_bounds, True in declarations, time_unit, messages)


def _resolve_shape(edges: LocalEdges, num_nodes: int | tuple[int, int] | None) -> Sequence[int]:
    """Return the row count and the column count."""
    bounds = edges.node_bounds if edges.bipartite else [max(edges.node_bounds)] * 2
    if num_nodes is None:
        shape: Sequence[int] = bounds
    elif isinstance(num_nodes, tuple | list) == edges.bipartite:
        shape = num_nodes if isinstance(num_nodes, tuple | list) else [num_nodes] * 2
    elif edges.bipartite:
        raise ValueError(
            f"num_nodes is {num_nodes!r}, but a bipartite graph needs (sources, targets)"
        )
    else:
        raise ValueError(f"num_nodes is {num_nodes!r}, but the graph is not bipartite")
    for bound, size in zip(bounds, shape, strict=True):
        if not bound <= size <= MAX_ROWS:
            raise ValueError(f"the ids reach {bound - 1}, but must be below {min(size, MAX_ROWS)}")
    return [check_integer("num_nodes", size) for size in shape]


def _list_nonzeros(src: Tensor, dst: Tensor, directed: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Return the row, the column and the local edge index of each nonzero.

    An undirected edge is followed by its reverse edge, unless it is a self-loop.
    """
    if directed:
        return src, dst, torch.arange(len(src), device=src.device)
    is_stored = torch.stack([torch.ones_like(src, dtype=torch.bool), src != dst], 1)
    indexes = is_stored.view(-1).nonzero()[:, 0]
    endpoints = torch.stack([src, dst], 1).view(-1)
    return gather_rows(endpoints, indexes), gather_rows(endpoints, indexes ^ 1), indexes >> 1


def _partition_rows(
    communicator: Communicator, rows: Tensor, header: Header
) -> Coroutine[list[int]]:
    """Return the offsets of row ranges with about equal nonzero counts, estimated from a sample."""
    size = communicator.size
    stride = header.edges // (SAMPLES_PER_PROCESS * size) | 1  # odd, to include reverse edges
    samples = yield from all_gather(communicator, rows[::stride])
    sample = torch.cat(samples).sort().values.tolist() or [0]
    return [0, *(sample[len(sample) * rank // size] for rank in range(1, size)), header.rows]


def _write_slices(
    communicator: Communicator,
    path: Path,
    overwrite: bool,
    header: Header,
    slices: dict[str, Array],
) -> Coroutine[None]:
    """Rank 0 creates the files, each rank writes its slice of them, and rank 0 commits them."""
    rank = communicator.rank
    local_lengths = {name: len(array) for name, array in slices.items()}
    gathered = yield from all_gather(communicator, local_lengths)
    lengths = {name: [rank_lengths[name] for rank_lengths in gathered] for name in slices}
    with create_stored(path, overwrite, header) if rank == 0 else nullcontext(path) as directory:
        if rank == 0:
            for name, array in slices.items():
                create_array_file(directory, name, array.dtype, sum(lengths[name]))
        directory = Path((yield from all_gather(communicator, str(directory)))[0])
        for name, array in slices.items():
            write_array_slice(directory, name, array, sum(lengths[name][:rank]), sum(lengths[name]))
        yield from all_gather(communicator, None)  # a barrier


def _narrow_ids(ids: Tensor, bound: int) -> Tensor:
    return ids.to(getattr(torch, select_id_type(bound)))


def _convert_files(
    communicator: Communicator,
    shards: Sequence[FilePath],
    path: Path,
    column_spec: ColumnSpec,
    dialect: Dialect,
    num_nodes: int | tuple[int, int] | None,
    overwrite: bool,
) -> Coroutine[list[str]]:
    """Return the reader's warnings for all files."""
    if isinstance(shards, str | os.PathLike):
        raise TypeError(f"shards must be a list of paths, not the single path {shards}")
    arguments = [[str(shard) for shard in shards], column_spec, dialect, num_nodes]
    all_arguments = yield from all_gather(communicator, arguments)
    if any(rank_arguments != all_arguments[0] for rank_arguments in all_arguments):
        raise ValueError("all processes must pass the same options and shards, in the same order")
    check_destination(path, overwrite, STORED_FILE_NAMES)

    rank = communicator.rank
    edges = yield from _read_local_edges(communicator, shards, column_spec, dialect)
    src, dst, *attributes = edges.columns
    row_count, column_count = _resolve_shape(edges, num_nodes)
    edge_counts = yield from all_gather(communicator, len(src))
    header = Header(
        rows=row_count,
        columns=column_count,
        edges=sum(edge_counts),
        id_bound=sum(edge_counts),
        directed=bool(column_spec.directed or edges.bipartite),
        bipartite=edges.bipartite,
        time_unit=edges.time_unit,
    )

    rows, columns, edge_indexes = _list_nonzeros(src, dst, header.directed)
    row_offsets = yield from _partition_rows(communicator, rows, header)
    attributes = [
        None if values is None else gather_rows(values, edge_indexes) for values in attributes
    ]
    edge_ids = _narrow_ids(edge_indexes + sum(edge_counts[:rank]), header.id_bound)
    router = Router(rows, rows.new_tensor(row_offsets[1:-1]))
    columns = _narrow_ids(columns, column_count)
    messages = router.create_messages(
        (), edge_ids, _narrow_ids(rows, row_count), columns, *attributes
    )
    edge_ids, rows, columns, weights, times = concatenate_messages((yield messages))
    first_row, end_row = row_offsets[rank : rank + 2]
    local_shape = end_row - first_row, column_count
    local_graph = Graph.from_edges(rows - first_row, columns, weights, times, local_shape)

    first_nonzero = sum((yield from all_gather(communicator, len(edge_ids)))[:rank])
    tensors = {
        # A rank's first offset is the previous rank's last.
        "offsets": local_graph.offsets[min(rank, 1) :] + first_nonzero,
        "columns": _narrow_ids(local_graph.columns, column_count),
        "edge_ids": gather_rows(edge_ids, local_graph.edge_ids),
        "weights": local_graph.weights,
        "times": local_graph.times,
    }
    slices = {name: t.numpy(force=True) for name, t in tensors.items() if t is not None}
    yield from _write_slices(communicator, path, overwrite, header, slices)
    return edges.warning_messages


def convert(
    shards: Sequence[FilePath],
    path: FilePath,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    time: str | int | None = None,
    directed: bool = False,
    *,
    bipartite: bool | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    comments: str | None = None,
    encoding: str = "utf-8",
    skip_lines: int = 0,
    input_format: str | None = None,
    num_nodes: int | tuple[int, int] | None = None,
    overwrite: bool = False,
    group: Any = None,
    device: Any = None,
) -> None:
    """Convert edge files to a stored graph. All processes of `group` must call it.

    Each file is read as by `read_graph`, and every process emits the warnings of all files. An
    edge's id is its position in the concatenated files.

    Args:
        shards: The paths of the edge files, whose ids must be node numbers.
        path: The directory to create, on a file system that all processes share.
        source: The name or position of the column of sources. Detected by default.
        target: The name or position of the column of targets. Detected by default.
        weight: The name or position of the column of weights. Detected by default.
        time: The name or position of the column of times. Detected by default.
        directed: If False, each edge is stored in both directions, unless the graph is bipartite.
        bipartite: Whether sources and targets are numbered separately. Detected by default.
        header: Whether each file starts with a row of column names. Detected by default.
        delimiter: The field delimiter. Detected by default.
        comments: The characters that start a comment line, or "none". Detected by default.
        encoding: The text encoding.
        skip_lines: The number of lines to skip at the start of each file.
        input_format: "adjacency" or "metis". Other formats are detected.
        num_nodes: The number of nodes, by default the largest node plus 1. A pair
            (sources, targets) makes the graph bipartite.
        overwrite: Whether to replace a stored graph at `path`.
        group: The `torch.distributed` process group. Defaults to the default group.
        device: The device that sorts the edges, with the default of `load_graph`.
    """
    if bipartite is None and isinstance(num_nodes, tuple | list):
        bipartite = True
    communicator = Communicator(group, device)

    # A coroutine, so that an invalid argument on one process raises on all.
    def convert_files() -> Coroutine[list[str]]:
        from .._io import ColumnSpec, Dialect

        column_spec = ColumnSpec(source, target, weight, time, directed, bipartite)
        dialect = Dialect(header, delimiter, comments, encoding, skip_lines, input_format)
        return (
            yield from _convert_files(
                communicator, shards, Path(path), column_spec, dialect, num_nodes, overwrite
            )
        )

    for message in communicator.run("convert", convert_files()):
        warnings.warn(message, stacklevel=2)
