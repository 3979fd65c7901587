"""The stored-graph format: a directory with a JSON header, .npy arrays and Parquet files of ids.

This module reads and writes arrays. _store.py builds graphs from them.
"""

import json
import mmap
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from ._atomic_write import write_atomically
from ._backends import Array
from ._core import MAX_COLUMNS
from ._times import TIME_UNITS

FORMAT, VERSION = "edgewise graph", 2
HEADER_FILE, IDS_FILE, TARGET_IDS_FILE = "graph.json", "ids.parquet", "target_ids.parquet"
REQUIRED_ARRAYS = "offsets", "columns", "edge_ids"
ARRAY_NAMES = *REQUIRED_ARRAYS, "weights", "times", "node_times"
DATA_FILES = *(f"{name}.npy" for name in ARRAY_NAMES), IDS_FILE, TARGET_IDS_FILE
STORED_FILE_NAMES = HEADER_FILE, *DATA_FILES
MAX_STORED_EDGES = 2**63 - 1  # a distributed graph may exceed the limit of one process
CHECKSUM_BLOCK_BYTES = 1 << 20


class Header(NamedTuple):
    """The graph's fields of graph.json. Pickles store them by position."""

    rows: int
    columns: int  # equal to `rows` unless the graph is bipartite
    edges: int
    id_bound: int  # an exclusive upper bound of the edge ids
    directed: bool
    bipartite: bool
    time_unit: str | None = None


Header.__module__ = "edgewise._store"  # the name under which pickles refer to it


class StoredGraph(NamedTuple):
    header: Header
    arrays: dict[str, Array]  # memory-mapped, keyed by the names in ARRAY_NAMES
    checksums: dict[str, int]  # keyed by file name, for every file except the header
    contents: dict[str, Any]  # the memory-mapped bytes of each file


@contextmanager
def create_stored(path: Path, overwrite: bool, header: Header) -> Iterator[Path]:
    """Yield a directory for the data files, then add the header and move it to `path`."""
    with write_atomically(path, overwrite, STORED_FILE_NAMES) as directory:
        yield directory
        write_header(directory, header)


def create_array_file(directory: Path, name: str, dtype: np.dtype[Any], length: int) -> None:
    """Create the file for `length` elements, which `write_array_slice` then writes."""
    npy_header = {"descr": dtype.str, "fortran_order": False, "shape": (length,)}
    with (directory / f"{name}.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, npy_header)
        file.truncate(file.tell() + length * dtype.itemsize)


def write_array_slice(directory: Path, name: str, values: Array, start: int, length: int) -> None:
    """Write `values` from index `start` of an array file with `length` elements.

    Processes may write disjoint slices concurrently. Unlike np.save, a failure keeps its errno.
    """
    with (directory / f"{name}.npy").open("r+b") as file:
        file.seek((start - length) * values.itemsize, os.SEEK_END)
        file.write(values.data)


def write_stored(
    path: Path,
    overwrite: bool,
    header: Header,
    arrays: Iterable[tuple[str, Array]],
    ids: Array | None,
    target_ids: Array | None,
) -> None:
    """Write a whole graph from one process."""
    with create_stored(path, overwrite, header) as directory:
        for name, array in arrays:
            create_array_file(directory, name, array.dtype, len(array))
            write_array_slice(directory, name, array, 0, len(array))
        for file_name, values in (IDS_FILE, ids), (TARGET_IDS_FILE, target_ids):
            if values is not None:
                _write_ids(directory / file_name, values)


def _write_ids(path: Path, ids: Array) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    from ._columns.arrow import to_arrow

    pyarrow.parquet.write_table(pa.Table.from_arrays([to_arrow(ids)], ["id"]), path)


def _compute_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(CHECKSUM_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum


def write_header(directory: Path, header: Header) -> None:
    """Write graph.json, with the size and checksum of each data file that is in `directory`."""
    files = {
        path.name: {"bytes": path.stat().st_size, "crc32": _compute_checksum(path)}
        for path in (directory / name for name in DATA_FILES)
        if path.exists()
    }
    document = {"format": FORMAT, "version": VERSION, **header._asdict(), "files": files}
    (directory / HEADER_FILE).write_text(json.dumps(document, indent=2) + "\n")


@contextmanager
def report_corruption(directory: Path) -> Iterator[None]:
    """Convert the errors that invalid file contents cause to a ValueError that names the graph."""
    try:
        yield
    except (ValueError, TypeError, LookupError, EOFError, FileNotFoundError) as error:
        cause = f"{HEADER_FILE} lacks the key {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{directory} is corrupt: {cause}") from None


def _map_file(directory_fd: int, name: str) -> Any:
    def open_in_directory(path: str, flags: int) -> int:
        return os.open(path, flags, dir_fd=directory_fd)

    with open(name, "rb", opener=open_in_directory) as file:
        is_empty = os.fstat(file.fileno()).st_size == 0
        return b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _map_snapshot(directory: Path) -> dict[str, Any]:
    """Map the files of one graph, even while another process replaces the directory."""
    while True:
        directory_fd = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
        try:
            contents = {}
            for name in STORED_FILE_NAMES:
                with suppress(FileNotFoundError):
                    contents[name] = _map_file(directory_fd, name)
            # A save deletes files only from a directory that is no longer at the path.
            if os.path.samestat(os.fstat(directory_fd), directory.stat()):
                return contents
        finally:
            os.close(directory_fd)


def _read_header(directory: Path, contents: dict[str, Any]) -> tuple[Header, dict[str, Any]]:
    """Return the header, and the size and checksum of each data file."""
    if HEADER_FILE not in contents:
        raise ValueError(
            f"{directory} is not a stored graph: expected a directory with a {HEADER_FILE}"
        )
    with report_corruption(directory):
        try:
            document = json.loads(bytes(contents[HEADER_FILE]))
        except (ValueError, RecursionError):
            raise ValueError(f"{HEADER_FILE} is not JSON") from None
        file_format, version = document["format"], document["version"]
        if file_format != FORMAT or version < 1:
            raise ValueError(
                f"{HEADER_FILE} has the unknown format {file_format!r}, version {version}"
            )
    if version > VERSION:
        raise ValueError(
            f"{directory} has format version {version}, which is newer than the supported "
            f"version {VERSION}; upgrade edgewise"
        )
    with report_corruption(directory):
        if version == 1:
            document["time_unit"] = None
        for field, field_type in get_type_hints(Header).items():
            value = document[field]
            if field == "time_unit":
                is_valid = value is None or value in TIME_UNITS
            else:
                limit = MAX_COLUMNS if field in ("rows", "columns") else MAX_STORED_EDGES
                is_valid = type(value) is field_type and 0 <= value <= limit
            if not is_valid:
                raise ValueError(f"{HEADER_FILE} has the invalid value {value!r} for {field}")
        return Header(*(document[field] for field in Header._fields)), document["files"]


def _view_array(file_name: str, content: Any) -> Array:
    npy = np.lib.format
    try:
        is_version_1 = npy.read_magic(content) == (1, 0)
        read_npy_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        shape, _, dtype = read_npy_header(content)
        return np.frombuffer(content, dtype, offset=content.tell()).reshape(shape)
    except MemoryError:
        raise
    except Exception:  # NumPy propagates any error of Python's parser
        raise ValueError(f"{file_name} is not a NumPy array") from None


def _check_arrays(header: Header, arrays: Mapping[str, Array]) -> None:
    nonzero_count = arrays["columns"].size
    lengths = {"offsets": header.rows + 1, "node_times": header.columns}
    for name, array in arrays.items():
        expected_shape = (lengths.get(name, nonzero_count),)
        if array.shape != expected_shape:
            raise ValueError(f"{name}.npy has the shape {array.shape}, not {expected_shape}")
        if array.dtype.kind not in ("iu" if name in REQUIRED_ARRAYS else "biuf"):
            raise ValueError(f"{name}.npy has the type {array.dtype}, which is not supported")


def open_stored(path: str | os.PathLike[str]) -> StoredGraph:
    """Map a stored graph, and check its header, file sizes and shapes. No array data is read."""
    directory = Path(path)
    contents = {} if directory.is_file() else _map_snapshot(directory)
    header, files = _read_header(directory, contents)
    with report_corruption(directory):
        required_names = {*contents, *files, *(f"{name}.npy" for name in REQUIRED_ARRAYS)}
        names = [name for name in DATA_FILES if name in required_names]
        for name in names:
            if name not in contents:
                raise ValueError(f"{name} is missing")
            size, expected_size = len(contents[name]), files[name]["bytes"]
            if size != expected_size:
                raise ValueError(f"{name} has {size} bytes, not {expected_size}")
        arrays = {
            Path(name).stem: _view_array(name, contents[name])
            for name in names
            if name.endswith(".npy")
        }
        _check_arrays(header, arrays)
        return StoredGraph(header, arrays, {name: files[name]["crc32"] for name in names}, contents)


def verify_checksum(stored: StoredGraph, file_name: str, checksum: int) -> None:
    if checksum != (expected := stored.checksums[file_name]):
        raise ValueError(f"{file_name} has the checksum {checksum}, not {expected}")


def read_ids(stored: StoredGraph, file_name: str, node_count: int) -> Array | None:
    """Return the ids in IDS_FILE or TARGET_IDS_FILE, or None if the graph has no such file."""
    if file_name not in stored.checksums:
        return None
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(bytes(stored.contents[file_name])))
        column = file.read().column(0).combine_chunks()
        column.validate(full=True)
    except (OSError, pyarrow.ArrowException):
        raise ValueError(f"{file_name} is not a Parquet table") from None
    if column.null_count:
        raise ValueError(f"{file_name} has a null id")
    # DLPack avoids PyArrow's slow import of pandas.
    ids = np.from_dlpack(column) if pyarrow.types.is_integer(column.type) else np.asarray(column)
    if len(ids) != node_count:
        raise ValueError(f"{file_name} has {len(ids)} ids for {node_count} nodes")
    is_ascending = ids.dtype.kind in "iu" and (ids[:-1] < ids[1:]).all()
    if not is_ascending and len(set(ids.tolist())) != node_count:
        raise ValueError(f"{file_name} has a duplicate id")
    return ids
