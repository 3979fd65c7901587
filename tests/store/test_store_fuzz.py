"""Random corruption of stored graphs, mostly with updated checksums to reach the later checks."""

import io
import json
import shutil
import zlib
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest

import edgewise as ew
from tests.support.mutation import choose, mutate_bytes, mutate_text, run_cases
from tests.support.oracles import to_list
from tests.support.paths import SAMPLE_DIRECTORY

NUMBERS = [-1, 0, 1, 3, 4, 5, 8, 2**31 - 1, 2**31, 2**32, 2**32 + 1, 2**63 - 1]
VALUES = [*NUMBERS, 2**70, 0.5, float("nan"), True, False, None, "", "1", [], [[]], {}, {"a": 1}]
DTYPES = ["?", "i1", "u1", "<i4", ">i4", "<u4", ">i8", "<u8", "f2", ">f8", "g", "c8", "M8[s]", "U1"]


def mutate_array(rng, content):
    array = np.load(io.BytesIO(content))
    if rng.random() < 0.7:
        array[rng.integers(len(array))] = np.array(choose(rng, NUMBERS)).astype(array.dtype)
    else:
        shape = choose(rng, [array.shape, array.shape, (), 0, len(array) - 1, (1, len(array))])
        with np.errstate(over="ignore"):
            array = np.resize(array, shape).astype(choose(rng, DTYPES))
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def mutate_header(rng, header):
    fields = choose(rng, [header, header, header["files"], *header["files"].values()])
    name = choose(rng, list(fields))
    if rng.random() < 0.2:
        del fields[name]
    else:
        fields[name] = choose(rng, VALUES)


def corrupt_files(rng, originals):
    files, header = dict(originals), json.loads(originals["graph.json"])
    for _ in range(rng.integers(3)):
        name = choose(rng, list(header["files"]))
        is_array = name.endswith(".npy") and rng.random() < 0.6
        mutate = mutate_array if is_array else choose(rng, [mutate_bytes, mutate_text])
        files[name] = mutate(rng, originals[name])
        header["files"][name] = {"bytes": len(files[name]), "crc32": zlib.crc32(files[name])}
    if rng.random() < 0.4:
        mutate_header(rng, header)
    files["graph.json"] = json.dumps(header).encode()
    if rng.random() < 0.15:
        files["graph.json"] = choose(rng, [mutate_bytes, mutate_text])(rng, files["graph.json"])
    return files


def check_graph(g, directory):
    """The graph has the contents of every file, and is consistent."""
    stored = {path.stem: np.load(path) for path in directory.glob("*.npy")}
    rows = np.repeat(np.arange(len(g.degrees)), g.degrees)
    for name, array in stored.items():
        actual = getattr(g, name)
        if name not in ("offsets", "node_times"):  # loading sorts each row
            actual = actual[np.lexsort([g.edge_ids, g.columns, rows])]
            array = array[np.lexsort([stored["edge_ids"], stored["columns"], rows])]
        assert np.array_equal(actual, array, equal_nan=True), name
    for path in directory.glob("*.parquet"):
        ids = to_list(getattr(g, path.stem))
        assert ids == pq.ParquetFile(path).read().column(0).to_pylist(), path.name
        assert len(set(ids)) == len(ids), path.name
    sample = ew.sample_neighbors(g, np.arange(len(g.offsets) - 1), -1)
    assert np.array_equal(sample.neighbors, g.columns)
    if not g.directed:
        edges = Counter(zip(rows, g.columns, g.edge_ids, strict=True))
        assert edges == Counter(zip(g.columns, rows, g.edge_ids, strict=True))


@pytest.mark.parametrize("sample", ["version-1", "version-2", "node times"])
def test_load_graph_raises_or_returns_the_stored_graph(tmp_path, sample):
    directory = tmp_path / "graph"
    if sample == "node times":
        ends = np.random.default_rng(0).integers(6, size=(2, 12))
        ew.Graph.from_edges(*ends, num_nodes=6, node_times=np.arange(6.0)).save(directory)
    else:
        shutil.copytree(SAMPLE_DIRECTORY / sample, directory)
    originals = {path.name: path.read_bytes() for path in sorted(directory.iterdir())}

    def check_case(rng):
        for name, content in corrupt_files(rng, originals).items():
            (directory / name).write_bytes(content)
        try:
            g = ew.load_graph(directory)
        except ValueError as error:
            assert str(directory) in str(error)  # noqa: PT017
            return False
        check_graph(g, directory)
        return True

    run_cases(check_case, 400)
