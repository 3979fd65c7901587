"""Loading of one shard of a stored graph."""

import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .._backends import Array
from .._backends.torch import get_tensor_backend
from .._graph import Graph
from .._graph_arrays import select_id_type
from .._runtime import release_memory
from .._store_format import StoredGraph, open_stored, report_corruption, verify_checksum
from . import _forest, _negatives, _sampling  # noqa: F401  They register the collective calls.
from ._communicator import Communicator, Coroutine, all_gather
from ._share import Share

# CRC-32 polynomials are bit-reversed: the top bit is the coefficient of x^0.
CRC_POLYNOMIAL, CRC_ONE = 0xEDB88320, 1 << 31
MMAP_THRESHOLD_BYTES = 31 << 20  # just below glibc's maximum of 32 MiB
MAX_OPEN_ATTEMPTS = 20


def _multiply_polynomials(a: int, b: int) -> int:
    """Return the product over GF(2), modulo the CRC polynomial."""
    product = 0
    for power in range(32):
        product ^= b if a & CRC_ONE >> power else 0
        b = b >> 1 ^ (CRC_POLYNOMIAL if b & 1 else 0)
    return product


def _combine_checksums(prefix_checksum: int, suffix_checksum: int, suffix_bytes: int) -> int:
    """Return the CRC-32 of a concatenation, in O(log(suffix_bytes)) multiplications."""
    factor = CRC_ONE >> 8  # x^8, which shifts by one byte
    while suffix_bytes:
        if suffix_bytes & 1:
            prefix_checksum = _multiply_polynomials(prefix_checksum, factor)
        factor, suffix_bytes = _multiply_polynomials(factor, factor), suffix_bytes >> 1
    return prefix_checksum ^ suffix_checksum


def _verify_checksums(
    communicator: Communicator, directory: Path, stored: StoredGraph, slices: dict[str, Array]
) -> Coroutine[None]:
    """The processes' `slices` partition each array, so each process reads only its own."""
    local_checksums = {name: (zlib.crc32(array), array.nbytes) for name, array in slices.items()}
    all_checksums = yield from all_gather(communicator, local_checksums)
    for name in slices:
        content = stored.contents[f"{name}.npy"]
        checksum = zlib.crc32(content[: len(content) - stored.arrays[name].nbytes])  # .npy header
        for rank_checksums in all_checksums:
            checksum = _combine_checksums(checksum, *rank_checksums[name])
        with report_corruption(directory):
            verify_checksum(stored, f"{name}.npy", checksum)


def get_local_slice(communicator: Communicator, sequence: Any) -> Any:
    """Return this rank's slice of an even partition of `sequence`."""
    length, rank, size = len(sequence), communicator.rank, communicator.size
    return sequence[length * rank // size : length * (rank + 1) // size]


def _open_same_graph(communicator: Communicator, directory: Path) -> Coroutine[StoredGraph]:
    """Retry, because a concurrent save may replace the graph between two processes' opens."""
    for _ in range(MAX_OPEN_ATTEMPTS):
        stored = open_stored(directory)
        all_checksums = yield from all_gather(communicator, stored.checksums)
        if all(checksums == stored.checksums for checksums in all_checksums):
            return stored
    raise ValueError(f"all processes must load the same graph, but {directory} differs")


def _load_shard(communicator: Communicator, path: str | os.PathLike[str]) -> Coroutine[Share]:
    directory = Path(path)
    stored = yield from _open_same_graph(communicator, directory)
    header, arrays = stored.header, stored.arrays
    nonzero_count = len(arrays["columns"])
    even_starts = [nonzero_count * rank // communicator.size for rank in range(communicator.size)]
    row_offsets = [*np.searchsorted(arrays["offsets"][:-1], even_starts).tolist(), header.rows]
    first_row, end_row = row_offsets[communicator.rank : communicator.rank + 2]
    offsets = np.array(arrays["offsets"][first_row : end_row + 1])

    node_arrays, edge_arrays = {}, {}
    for name, array in arrays.items():
        if name in ("offsets", "node_times"):
            node_arrays[name] = get_local_slice(communicator, array)
        else:
            edge_arrays[name] = array[offsets[0] : offsets[-1]]
    yield from _verify_checksums(communicator, directory, stored, node_arrays | edge_arrays)

    if "node_times" in arrays:  # an edge has the time of its target
        edge_arrays["times"] = arrays["node_times"][edge_arrays["columns"]]
    device = communicator.device
    max_shard_size = int(np.diff(arrays["offsets"][row_offsets]).max())
    id_type = select_id_type(max(header.id_bound, max_shard_size))
    backend = get_tensor_backend(torch.empty(0, device=device))
    # Sampling reads the ids at random, and the library's copy is in huge pages.
    edge_ids = backend.convert_array(np.asarray(edge_arrays.pop("edge_ids"), id_type))
    tensors = {name: torch.tensor(array, device=device) for name, array in edge_arrays.items()}
    local_offsets = torch.tensor(offsets - offsets[0], device=device)
    shape = end_row - first_row, header.columns
    local_graph = Graph.from_csr(local_offsets, **tensors, num_nodes=shape)
    return Share(communicator, header, row_offsets, local_graph, edge_ids, "node_times" in arrays)


def load_graph(path: str | os.PathLike[str], *, group: Any = None, device: Any = None) -> Share:
    """Load this process's shard of a stored graph. All processes of `group` must call it.

    A shard is a range of rows, chosen so that all shards have about the same number of edges.

    Args:
        path: A directory that `Graph.save` or `convert` wrote.
        group: The `torch.distributed` process group. Defaults to the default group.
        device: The device of the shard. Defaults to the CPU or, if the group uses NCCL, to the
            group's GPU or else the current one.
    """
    communicator = Communicator(group, device)
    share = communicator.run("load_graph", _load_shard(communicator, path))
    release_memory()
    # Freeing a block raises glibc's dynamic mmap threshold to its size. Smaller blocks then stay in
    # the heap, so the tensors of each batch do not cause new page faults.
    torch.empty(MMAP_THRESHOLD_BYTES, dtype=torch.uint8, device="cpu")
    return share
