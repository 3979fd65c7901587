"""Saving, loading and pickling of graphs."""

import json
import pickle
import resource
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import edgewise as ew
from edgewise._graph import restore_graph
from edgewise._store_format import ARRAY_NAMES, Header, open_stored, write_header
from tests.support.paths import SAMPLE_DIRECTORY

SAMPLE = SAMPLE_DIRECTORY / "version-1"


def describe_graph(g):
    arrays = {name: getattr(g, name) for name in (*ARRAY_NAMES, "ids")}
    present = {name: np.asarray(array) for name, array in arrays.items() if array is not None}
    return (
        g.num_nodes,
        g.num_edges,
        g.directed,
        {n: (a.dtype, a.tolist()) for n, a in present.items()},
    )


@pytest.fixture(params=["directed", "undirected", "simple", "train", "bipartite", "empty"])
def graph(request, rng, to_device):
    src, dst = (to_device(rng.integers(0, 20, 300)) for _ in range(2))
    weights, times = to_device(rng.random(300, np.float32)), to_device(rng.integers(0, 9, 300))
    if request.param == "bipartite":
        return ew.Graph.from_edges(src, dst, num_nodes=(20, 25), node_times=times[:25])
    if request.param == "empty":
        return ew.Graph.from_edges(src[:0], dst[:0], weights[:0], directed=False)
    g = ew.Graph.from_edges(src, dst, weights, times, 22, request.param == "directed")
    derived = {"simple": g.simplify(), "train": ew.split_edges(g, seed=1).train}
    return derived.get(request.param, g)


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "graph")


def test_save_and_pickle_round_trip(graph, tmp_path, device):
    graph.save(tmp_path / "graph")
    for copy in ew.load_graph(tmp_path / "graph", device=device), pickle.loads(pickle.dumps(graph)):
        assert describe_graph(copy) == describe_graph(graph)
        assert (copy.device, copy._info) == (graph.device, graph._info)
    assert np.array_equal(np.load(tmp_path / "graph" / "edge_ids.npy"), graph.edge_ids)


def test_pickle_preserves_the_array_framework():
    torch = pytest.importorskip("torch")
    weights = torch.tensor([0.5, -3.0], dtype=torch.bfloat16)
    g = ew.Graph.from_edges(torch.tensor([0, 1]), torch.tensor([1, 2]), weights)
    assert torch.equal(pickle.loads(pickle.dumps(g)).weights, weights.float())


def test_pickles_refer_to_the_released_names(graph):
    content = pickle.dumps(graph, protocol=0)
    assert b"edgewise._store\n_unpickle\n" in content
    assert b"edgewise._store\nHeader\n" in content


def test_format_version_2_is_readable(tmp_path):
    ew.load_graph(SAMPLE.with_name("version-2")).save(tmp_path / "copy")
    copy = ew.load_graph(tmp_path / "copy")
    for g in ew.load_graph(SAMPLE.with_name("version-2")), copy, pickle.loads(pickle.dumps(copy)):
        assert (g.num_nodes, g.time_unit) == ((2, 3), "ns")
        assert (g.ids.tolist(), g.target_ids.tolist()) == ([1, 7], ["1", "Zoë", "007"])
        assert (g.offsets.tolist(), g.columns.tolist()) == ([0, 2, 4], [0, 1, 0, 2])
        assert (g.edge_ids.tolist(), g.weights.tolist()) == ([2, 1, 3, 0], [4, 3, 1, 5])
        assert g.times[-1] == 1_577_836_800 * 10**9 + 1


@pytest.mark.parametrize("is_pickled", [False, True])
def test_format_version_1_is_readable(is_pickled):
    g = (
        pickle.loads(SAMPLE.with_suffix(".pickle").read_bytes())
        if is_pickled
        else ew.load_graph(SAMPLE)
    )
    assert g.ids.tolist() == ["007", "7", "Zoë", "NA"]
    assert g.offsets.tolist() == [0, 2, 4, 7, 8]
    assert g.columns.tolist() == [1, 2, 0, 2, 0, 1, 3, 2]
    assert g.edge_ids.tolist() == [2, 3, 2, 1, 3, 1, 5, 5]
    assert g.weights.tolist() == [0.5, -1, 0.5, 1.5, -1, 1.5, 0, 0]
    assert g.times.tolist() == [10, 40, 10, 20, 40, 20, 60, 60]


def test_open_stored_memory_maps_the_arrays(directory):
    arrays = open_stored(directory).arrays
    assert not any(array.flags.owndata or array.flags.writeable for array in arrays.values())
    assert np.array_equal(arrays["columns"], ew.load_graph(directory).columns)


def test_restoring_a_row_range_keeps_the_global_edge_ids(rng, tmp_path, device):
    full_graph = ew.Graph.from_edges(*rng.integers(0, 30, (2, 400)))
    full_graph.save(tmp_path / "graph")
    header, arrays, *_ = open_stored(tmp_path / "graph")
    offsets = arrays["offsets"][10:15]
    rows = {name: arrays[name][offsets[0] : offsets[-1]] for name in ("columns", "edge_ids")}
    shard_header = header._replace(rows=4, bipartite=True)
    shard = restore_graph(shard_header, rows | {"offsets": offsets - offsets[0]}).to(device)
    actual, expected = (
        ew.sample_neighbors(g, nodes, -1) for g, nodes in ((shard, [1, 3]), (full_graph, [11, 13]))
    )
    assert np.array_equal(actual.edge_ids, expected.edge_ids)


def test_restore_graph_sorts_edge_ids_with_their_columns(to_device):
    arrays = {"offsets": [0, 2, 3, 4], "columns": [2, 1, 0, 0], "edge_ids": [7, 4, 4, 7]}
    backend = ew.Graph.from_edges(to_device([0]), to_device([0]))._backend
    g = restore_graph(Header(3, 3, 2, 8, False, False), arrays, backend)
    assert np.asarray(g.edge_ids).tolist() == [4, 7, 4, 7]


@pytest.mark.parametrize(
    ("edge_ids", "message"),
    [
        ([4, 8, 4, 8], r"edge_ids\[1\] is 8"),
        ([4, -1, 4, -1], r"edge_ids\[1\] is -1"),
        ([4, 7, 7, 4], "id 4 has no reverse"),
        ([4, 4, 4, 4], "2 edges but 1 different"),
        ([4, 7, 4], "4 columns but 3"),
        ([4.0, 7.0, 4.0, 7.0], "integers"),
    ],
)
def test_invalid_edge_ids_raise(to_device, edge_ids, message):
    arrays = {"offsets": [0, 2, 3, 4], "columns": [1, 2, 0, 0], "edge_ids": edge_ids}
    backend = ew.Graph.from_edges(to_device([0]), to_device([0]))._backend
    with pytest.raises((ValueError, IndexError, TypeError), match=message):
        restore_graph(Header(3, 3, 2, 8, False, False), arrays, backend)


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLE.glob("*")))
def test_corruption_of_any_file_raises(directory, name):
    original = (directory / name).read_bytes()
    flipped = [
        original[:index] + bytes([original[index] ^ 0x55]) + original[index:][1:]
        for index in (0, 11, -3)
    ]
    for content in b"", original[:-2], *flipped:
        (directory / name).write_bytes(content)
        with pytest.raises(ValueError, match="corrupt"):
            ew.load_graph(directory)
    (directory / name).unlink()
    with pytest.raises(ValueError, match=name):
        ew.load_graph(directory)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"version": 3}, "newer"),
        ({"rows": 5}, "offsets.npy"),
        ({"rows": "4"}, "rows"),
        ({"id_bound": 2}, "edge_ids"),
        ({"id_bound": 2**40}, "edgewise.distributed"),
        ({"id_bound": 2**63}, "corrupt"),
        ({"directed": True}, "corrupt"),
        ({"edges": 3}, "but the arrays have"),
        ({"files": {}}, "lacks"),
    ],
)
def test_invalid_header_raises(directory, overrides, message):
    path = directory / "graph.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | overrides))
    with pytest.raises(ValueError, match=message):
        ew.load_graph(directory)


def test_invalid_arrays_with_valid_checksums_raise(directory):
    header = open_stored(directory).header
    np.save(directory / "columns.npy", np.full(8, 2**31 - 1))
    write_header(directory, header)
    with pytest.raises(ValueError, match=r"corrupt: columns\[0\]"):
        ew.load_graph(directory)


def test_duplicate_ids_with_valid_checksums_raise(directory):
    header = open_stored(directory).header
    pq.write_table(pa.table({"id": ["a", "b", "c", "a"]}), directory / "ids.parquet")
    write_header(directory, header)
    with pytest.raises(ValueError, match=r"ids\.parquet has a duplicate id"):
        ew.load_graph(directory)


def test_file_that_the_header_omits_raises(directory):
    document = json.loads((directory / "graph.json").read_text())
    del document["files"]["weights.npy"]
    (directory / "graph.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"lacks the key 'weights\.npy'"):
        ew.load_graph(directory)


def test_deeply_nested_header_raises(directory):
    (directory / "graph.json").write_text("[" * 100_000)
    with pytest.raises(ValueError, match="is not JSON"):
        ew.load_graph(directory)


def test_save_overwrites_only_a_stored_graph_and_only_on_request(directory):
    replacement = ew.Graph.from_edges([0], [1])
    with pytest.raises(FileExistsError):
        replacement.save(directory)
    (directory / "notes.txt").touch()
    with pytest.raises(FileExistsError, match=r"notes\.txt"):
        replacement.save(directory, overwrite=True)
    (directory / "notes.txt").unlink()
    assert ew.load_graph(directory).num_nodes == 4
    replacement.save(directory, overwrite=True)
    assert describe_graph(ew.load_graph(directory)) == describe_graph(replacement)


def test_a_failed_save_leaves_only_the_old_graph(directory):
    large = ew.Graph.from_edges(np.arange(10**6), np.arange(10**6))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        with pytest.raises(OSError, match=r"cannot write .*graph: File too large"):
            large.save(directory, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(directory.parent.iterdir()) == [directory]
    assert ew.load_graph(directory).num_nodes == 4
