import numpy as np
import pytest

import edgewise as ew
from tests.support.oracles import assert_equal, generate_edges, to_list, to_tuples


def get_nonzeros(g):
    """Check that the rows are sorted, and return sorted (row, column, edge id, weight) tuples."""
    offsets = np.asarray(g.offsets)
    rows = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    nonzeros = to_tuples(rows, g.columns, g.edge_ids, g.weights)
    assert [nonzero[:2] for nonzero in nonzeros] == sorted(nonzero[:2] for nonzero in nonzeros)
    return sorted(nonzeros)


def compute_expected_nonzeros(src, dst, weights, directed):
    edges = to_tuples(src, dst, range(len(src)), weights)
    return sorted(
        edges + [(v, u, edge_id, w) for u, v, edge_id, w in edges if u != v and not directed]
    )


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(
    ("node_count", "edge_count"), [(1, 0), (1, 3), (6, 40), (9000, 50), (2000, 40_000)]
)
def test_from_edges_and_simplify_match_reference(to_device, rng, directed, node_count, edge_count):
    src, dst = generate_edges(rng, node_count, edge_count)
    weights = rng.integers(-3, 3, edge_count).astype(np.float32)
    arrays = map(to_device, (src, dst.astype(np.int32), weights))
    g = ew.Graph.from_edges(*arrays, None, node_count, directed)
    expected = compute_expected_nonzeros(src, dst, weights, directed)
    assert get_nonzeros(g) == expected
    assert (g.num_nodes, g.num_edges, g.num_loops) == (node_count, edge_count, (src == dst).sum())

    min_weight_edges = {}
    for u, v, edge_id, w in sorted(expected, key=lambda nonzero: (nonzero[3], nonzero[2])):
        if u != v:
            min_weight_edges.setdefault((u, v), (u, v, edge_id, w))
    assert get_nonzeros(g.simplify()) == sorted(min_weight_edges.values())
    assert g.simplify().num_edges == len(min_weight_edges) // (1 if directed else 2)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("node_count", [1, 37, 5000, 3_000_001])
def test_from_edges_matches_stable_sort_on_skewed_degrees(to_device, rng, directed, node_count):
    src, dst = (node_count * rng.random((2, 300_000)) ** 8).astype(np.int64)
    g = ew.Graph.from_edges(to_device(src), to_device(dst), num_nodes=node_count, directed=directed)
    ids = np.r_[: len(src)]
    if not directed:
        has_reverse = src != dst
        src, dst = np.r_[src, dst[has_reverse]], np.r_[dst, src[has_reverse]]
        ids = np.r_[ids, ids[has_reverse]]
    order = np.lexsort((ids, dst, src))
    assert_equal(g.offsets, np.searchsorted(src[order], np.arange(node_count + 1)))
    assert_equal(g.columns, dst[order])
    assert_equal(g.edge_ids, ids[order])


def to_csr(node_count, src, dst, weights):
    order = np.argsort(src, kind="stable")
    return np.searchsorted(src[order], np.arange(node_count + 1)), dst[order], weights[order]


def test_from_csr_sorts_rows_and_uses_input_indexes_as_ids(to_device, rng):
    src, dst = generate_edges(rng, 300, 20_000)
    offsets, columns, weights = to_csr(300, src, dst, rng.random(len(src)))
    g = ew.Graph.from_csr(to_device(offsets), to_device(columns), to_device(weights))
    assert get_nonzeros(g) == compute_expected_nonzeros(np.sort(src), columns, weights, True)


def test_from_csr_undirected_pairs_reverse_edges(to_device, rng):
    src, dst = generate_edges(rng, 30, 600)
    symmetric = np.array(compute_expected_nonzeros(src, dst, rng.integers(0, 4, 600), False))
    symmetric = symmetric[rng.permutation(len(symmetric))]
    offsets, columns, weights = to_csr(30, symmetric[:, 0], symmetric[:, 1], symmetric[:, 3])
    g = ew.Graph.from_csr(*map(to_device, (offsets, columns, weights)), directed=False)
    nonzeros = get_nonzeros(g)
    assert g.num_edges == len({edge_id for _, _, edge_id, _ in nonzeros}) == 600
    assert nonzeros == sorted((v, u, edge_id, w) for u, v, edge_id, w in nonzeros)
    rows = np.sort(symmetric[:, 0])
    for u, v, edge_id, w in nonzeros:
        assert (rows[edge_id], columns[edge_id], weights[edge_id]) == (min(u, v), max(u, v), w)


@pytest.mark.parametrize("run_length", [2, 256, 257])
@pytest.mark.parametrize("has_weights", [False, True])
def test_simplify_reduces_short_and_long_runs(to_device, rng, run_length, has_weights):
    src = rng.permutation(np.repeat(np.arange(5), run_length))
    weights, times = rng.integers(0, 9, (2, len(src)))
    arrays = src, src + 1, weights if has_weights else None, times
    g = ew.Graph.from_edges(*(a if a is None else to_device(a) for a in arrays)).simplify()
    runs = [np.flatnonzero(src == node) for node in range(5)]
    assert to_list(g.edge_ids) == [run[np.argmin(weights[run] * has_weights)] for run in runs]
    assert to_list(g.times) == [times[run].min() for run in runs]


def test_simplify_keeps_bipartite_edges_with_equal_ids(build_graph):
    g = build_graph([(0, 0), (1, 2**32 - 1), (0, 0)], num_nodes=(2, 2**32)).simplify()
    assert (g.num_nodes, to_list(g.columns)) == ((2, 2**32), [0, 2**32 - 1])


def test_from_edges_infers_num_nodes_from_max_id(build_graph):
    assert (build_graph([(2, 7)]).num_nodes, build_graph([]).num_nodes) == (8, 0)


@pytest.mark.parametrize(
    ("arrays", "options", "error", "message"),
    [
        (([0, -1], [1, 1]), {}, IndexError, r"src\[1\] is -1"),
        (([0, 1, 9], [1, 5, 1]), {"num_nodes": 3}, IndexError, r"dst\[1\] is 5"),
        (([0], [2**40]), {}, IndexError, r"dst\[0\]"),
        (([0, 1], [1]), {}, ValueError, "src has 2"),
        (([0.0], [1]), {}, TypeError, "src must hold integers"),
        (([[0]], [[1]]), {}, ValueError, "one dimension"),
        (([0], [1], [1.0, 2.0]), {}, ValueError, "2 weights"),
        (([0], [1]), {"num_nodes": -1}, ValueError, "negative"),
        (([0], [1]), {"num_nodes": 2**40}, ValueError, "limit"),
        (([0], [1]), {"num_nodes": (2, 2), "directed": False}, ValueError, "bipartite"),
    ],
)
def test_from_edges_raises_for_invalid_input(to_device, arrays, options, error, message):
    with pytest.raises(error, match=message):
        ew.Graph.from_edges(*map(to_device, arrays), **options)


@pytest.mark.parametrize(
    ("arrays", "directed", "error", "message"),
    [
        (([1, 2], [0, 0]), True, ValueError, r"offsets\[0\]"),
        (([0, 2, 1, 2], [0, 0]), True, ValueError, r"offsets\[2\]"),
        (([0, 2**40, 2], [0, 0]), True, ValueError, r"offsets\[1\]"),
        (([0, 1], [0, 0]), True, ValueError, r"offsets\[1\]"),
        (([0, 1, 2], [1, 2]), True, IndexError, r"columns\[1\] is 2"),
        (([0, 1, 1], [1]), False, ValueError, "position 0 has no such reverse"),
        (([0, 1, 2], [1, 0], [1.0, 2.0]), False, ValueError, "no such reverse"),
    ],
)
def test_from_csr_raises_for_invalid_input(to_device, arrays, directed, error, message):
    with pytest.raises(error, match=message):
        ew.Graph.from_csr(*map(to_device, arrays), directed=directed)


def test_graph_does_not_alias_input_or_output_arrays():
    inputs = np.array([0, 1, 1]), np.array([1]), np.array([2.0])
    g = ew.Graph.from_csr(*inputs, times=np.array([3]))
    names = "offsets", "columns", "weights", "times", "edge_ids", "degrees"
    for array in (
        *inputs,
        *(getattr(g, name) for name in names),
        *g.get_edges(),
        g.to_scipy().data,
    ):
        array += 10
    assert [to_list(getattr(g, name)) for name in names] == [[0, 1, 1], [1], [2], [3], [0], [1, 0]]
    assert to_list(g.to_scipy().toarray()) == [[0, 2], [0, 0]]
    assert to_list(ew.sample_neighbors(g, [0], -1).neighbors) == [1]


def test_graph_to_copies_between_devices(gpu, rng):
    src, dst = generate_edges(rng, 50, 400)
    g = ew.Graph.from_edges(src, dst, rng.random(400), np.arange(400), directed=False)
    gpu_graph = g.to("cuda")
    assert (gpu_graph.device, gpu_graph.to("cpu").device) == ("cuda:0", "cpu")
    assert get_nonzeros(gpu_graph) == get_nonzeros(gpu_graph.to("cpu")) == get_nonzeros(g)
    assert_equal(gpu_graph.times, g.times)
    with pytest.raises(ValueError, match="nodes is on cuda:0, but the call runs on cpu"):
        ew.sample_neighbors(g, gpu([0]), 1)
