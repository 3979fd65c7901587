"""Loading of stored graphs. Pickled graphs refer to `_unpickle` and `Header` in this module."""

import os
import zlib
from pathlib import Path

from ._backends import NUMPY
from ._core import MAX_ROWS
from ._graph import Graph, _unpickle, restore_graph
from ._store_format import (
    HEADER_FILE,
    IDS_FILE,
    TARGET_IDS_FILE,
    Header,
    open_stored,
    read_ids,
    report_corruption,
    verify_checksum,
)

__all__ = ["Header", "_unpickle", "load_stored_graph"]


def load_stored_graph(path: str | os.PathLike[str]) -> Graph:
    """Load a stored graph on the host, verifying its checksums and validating its arrays."""
    directory = Path(path)
    stored = open_stored(directory)
    header = stored.header
    if max(header.id_bound, len(stored.arrays["columns"])) > MAX_ROWS:
        raise ValueError(
            f"{directory} exceeds one process's limit of {MAX_ROWS} edges; use edgewise.distributed"
        )
    with report_corruption(directory):
        for file_name in stored.checksums:
            verify_checksum(stored, file_name, zlib.crc32(stored.contents[file_name]))
        ids = read_ids(stored, IDS_FILE, header.rows)
        target_ids = read_ids(stored, TARGET_IDS_FILE, header.columns)
        graph = restore_graph(header, stored.arrays, NUMPY, ids, target_ids)
        if (actual := graph._create_header()) != header:
            raise ValueError(f"{HEADER_FILE} has {header}, but the arrays have {actual}")
    return graph
