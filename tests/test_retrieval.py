"""select_top_k, rank_targets, recommend_items and evaluate_ranking, against their definitions."""

import math

import numpy as np
import pytest

import edgewise as ew
from edgewise import _retrieval

from .support.algorithms import force_algorithms

FLOAT_TYPES = np.float16, np.float32, np.float64
SELECTION_ALGORITHMS = (
    "local_sort",
    "local_sort tile_maxima small_batches",
    "tile_maxima",
    "full_sort small_batches",
)


def create_scores(rng, column_count, dtype):
    """Return a row for each distribution that takes another path through the kernels."""
    normal = rng.standard_normal(column_count)
    limits = np.finfo(dtype)
    extremes = [-np.inf, limits.min, -1, -limits.smallest_subnormal, -0.0, 0.0, limits.max, np.inf]
    close_values = 1 + limits.eps * rng.integers(0, 50, column_count).astype(dtype)
    close_values[column_count // 2 : column_count // 2 + 1] = np.inf
    rows = [
        normal,
        np.sort(normal),
        -np.sort(np.abs(normal)),
        np.full(column_count, -np.inf),
        rng.integers(-2, 1, column_count),
        rng.choice([-0.0, 0.0], column_count),
        rng.choice(extremes, column_count),
        np.where(rng.random(column_count) < 5 / max(column_count, 1), normal, -np.inf),
        close_values,
    ]
    return np.array(rows, dtype)


def create_exclusions(rng, to_device, scores):
    """Return a graph with duplicate edges, a node for each row, and the mask that they define."""
    row_count, column_count = scores.shape
    mask = rng.random(scores.shape) < rng.choice([0, 0.02, 0.5, 0.99], (row_count, 1))
    mask[np.arange(row_count)[:, None], np.argsort(-scores)[:, :6:2]] = True
    mask[:, : column_count // 3] |= rng.random((row_count, 1)) < 0.5
    nodes = rng.permutation(row_count + 2)[:row_count]
    rows, columns = (np.append(indexes, indexes[::3]) for indexes in np.nonzero(mask))
    shape = row_count + 2, column_count
    graph = ew.Graph.from_edges(to_device(nodes[rows]), to_device(columns), num_nodes=shape)
    return graph, to_device(nodes), mask


def check_selection(result, scores, k, mask=None):
    items, values = map(np.asarray, result)
    assert items.shape == values.shape == (len(scores), k)
    for row, row_scores in enumerate(scores):
        order = np.argsort(-row_scores, kind="stable")
        order = (order if mask is None else order[~mask[row, order]])[:k]
        assert items[row].tolist() == order.tolist() + [-1] * (k - len(order)), row
        expected = np.append(row_scores[order], np.full(k - len(order), -np.inf, scores.dtype))
        assert values[row].tobytes() == expected.tobytes(), row


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("algorithms", SELECTION_ALGORITHMS)
def test_select_top_k_matches_a_stable_sort(rng, to_device, dtype, algorithms):
    with force_algorithms(algorithms):
        for column_count, k in (0, 2), (1, 1), (7, 9), (257, 1), (1000, 100), (1501, 3), (900, 300):
            scores = create_scores(rng, column_count, dtype)
            graph, nodes, mask = create_exclusions(rng, to_device, scores)
            check_selection(ew.select_top_k(to_device(scores), k), scores, k)
            check_selection(ew.select_top_k(to_device(scores), k, graph, nodes), scores, k, mask)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_select_top_k_of_many_short_rows(rng, to_device, device, dtype):
    with force_algorithms("transposed_rows local_sort" if device == "cuda" else "transposed_rows"):
        for column_count, k in (0, 2), (1, 1), (7, 9), (10, 3), (40, 40), (256, 5):
            scores = np.concatenate([create_scores(rng, column_count, dtype) for _ in range(5)])
            graph, nodes, mask = create_exclusions(rng, to_device, scores)
            check_selection(ew.select_top_k(to_device(scores), k, dtype="int32"), scores, k)
            check_selection(ew.select_top_k(to_device(scores), k, graph, nodes), scores, k, mask)
        for nan in np.nan, -np.nan:
            scores[41:, 200] = nan
            with pytest.raises(ValueError, match="NaN in row 41"):
                ew.select_top_k(to_device(scores), 2)


@pytest.mark.parametrize(
    ("column_count", "k", "dtype"),
    [
        (30_001, 2, np.float64),  # two levels of tile maxima
        (20_003, 20, np.float16),
        (3000, 128, np.float32),
        (3000, 129, np.float32),
        (3000, 512, np.float64),
        (3000, 513, np.float32),
        (700, 600, np.float64),
    ],
)
def test_select_top_k_with_the_default_algorithms(rng, to_device, column_count, k, dtype):
    scores = create_scores(rng, column_count, dtype)
    graph, nodes, mask = create_exclusions(rng, to_device, scores)
    result = ew.select_top_k(to_device(scores), k, graph, nodes, dtype="int32")
    assert np.asarray(result[0]).dtype == np.int32
    check_selection(result, scores, k, mask)


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("column_count", [1, 5, 32, 128, 9001])
def test_rank_targets_counts_the_preceding_columns(rng, to_device, dtype, column_count):
    scores = create_scores(rng, column_count, dtype).repeat(4, axis=0)
    graph, nodes, mask = create_exclusions(rng, to_device, scores)
    rows, targets = np.arange(len(scores)), rng.integers(0, column_count, len(scores))
    for exclusions, is_counted in ((graph, nodes), ~mask), ((), np.ones_like(mask)):
        is_counted[rows, targets] = False
        higher_count = ((scores > scores[rows, targets, None]) & is_counted).sum(1)
        tie_count = ((scores == scores[rows, targets, None]) & is_counted).sum(1)
        for ties, weight in ("optimistic", 0), ("average", 0.5), ("pessimistic", 1):
            ranks = ew.rank_targets(to_device(scores), to_device(targets), *exclusions, ties=ties)
            assert np.array_equal(ranks, 1 + higher_count + weight * tie_count)


def test_bfloat16_tensors(rng, device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    scores = torch.tensor(create_scores(rng, 20_001, np.float32), device=device).bfloat16()
    exact = scores.float()
    items, values = ew.select_top_k(scores, 10)
    check_selection((items.cpu(), values.float().cpu()), exact.cpu().numpy(), 10)
    assert torch.equal(ew.rank_targets(scores, items[:, 9]), ew.rank_targets(exact, items[:, 9]))
    scores[3, 777] = torch.nan
    with pytest.raises(ValueError, match="NaN in row 3"):
        ew.select_top_k(scores, 10)


def test_rows_default_to_their_own_nodes(build_graph, to_device):
    graph = build_graph([(0, 0), (0, 2), (2, 1)], directed=False)
    scores = to_device([[3.0, 2, 1], [1, 2, 3]])
    assert np.asarray(ew.select_top_k(scores, 2, graph)[0]).tolist() == [[1, -1], [1, 0]]
    assert np.asarray(ew.rank_targets(scores, [2, 0], graph)).tolist() == [2, 2]


def test_empty_inputs(to_device):
    assert ew.select_top_k(to_device(np.zeros((0, 5))), 3)[0].shape == (0, 3)
    assert ew.select_top_k(to_device(np.zeros((4, 5))), 0)[1].shape == (4, 0)
    assert ew.rank_targets(to_device(np.zeros((0, 5))), []).shape == (0,)
    assert ew.recommend_items(np.zeros((0, 2)), np.zeros((5, 2)), 3)[0].shape == (0, 3)
    assert ew.recommend_items(np.zeros((1, 2)), np.zeros((0, 2)), 1)[0].tolist() == [[-1]]


@pytest.mark.parametrize("dtype", FLOAT_TYPES)
def test_nan_is_reported_with_its_row(to_device, dtype):
    unsigned = np.dtype(f"u{np.dtype(dtype).itemsize}")
    smallest_nans = np.array([np.inf, -np.inf], dtype).view(unsigned) + 1
    for nan, column in zip([*smallest_nans.view(dtype), np.nan], [0, 555, 1000], strict=True):
        scores = np.ones((5, 1001), dtype)
        scores[3:, column] = nan
        for algorithms in SELECTION_ALGORITHMS:
            with force_algorithms(algorithms), pytest.raises(ValueError, match="NaN in row 3"):
                ew.select_top_k(to_device(scores), 2)
        with pytest.raises(ValueError, match="NaN in row 3"):
            ew.rank_targets(to_device(scores), [0] * 5)


def test_invalid_arguments(build_graph, to_device):
    scores, graph = to_device(np.zeros((3, 4))), build_graph([(0, 1)], num_nodes=(2, 4))
    with pytest.raises(IndexError, match=r"targets\[1\] is 4, outside the range \[0, 4\)"):
        ew.rank_targets(scores, [0, 4, -1])
    with pytest.raises(ValueError, match="targets must have one element for each of 3 rows"):
        ew.rank_targets(scores, [0])
    with pytest.raises(ValueError, match="ties must be one of"):
        ew.rank_targets(scores, [0, 0, 0], ties="min")
    with pytest.raises(IndexError, match=r"nodes\[2\] is 2"):
        ew.select_top_k(scores, 1, graph, [0, 1, 2])
    with pytest.raises(ValueError, match="nodes must have one element for each of 3 rows, not 1"):
        ew.select_top_k(scores, 1, graph, [0])
    with pytest.raises(ValueError, match="row 2 has no node in exclude"):
        ew.select_top_k(scores, 1, graph)
    with pytest.raises(
        ValueError, match="exclude has 5 target nodes, but each row of scores has 4"
    ):
        ew.select_top_k(scores, 1, build_graph([(0, 4)]))
    with pytest.raises(ValueError, match="k must not be negative"):
        ew.select_top_k(scores, -1)
    with pytest.raises(ValueError, match="scores must have two dimensions"):
        ew.select_top_k([1.0], 1)
    with pytest.raises(TypeError, match="scores must hold floating-point numbers, not int64"):
        ew.select_top_k([[1]], 1)
    with pytest.raises(ValueError, match="has 4 columns, but target_embeddings has 2"):
        ew.recommend_items(np.zeros((1, 4)), np.zeros((1, 2)), 1)
    with pytest.raises(TypeError, match="target_embeddings is float32 on cpu"):
        ew.recommend_items(np.zeros((1, 2)), np.zeros((1, 2), np.float32), 1)


def get_converter(library, device):
    """Return a function that copies a NumPy array to `library` on `device`."""
    module = pytest.importorskip(library)
    if library == "torch":
        if device == "cuda" and not module.cuda.is_available():
            pytest.skip("PyTorch has no GPU")
        return lambda array: module.tensor(array, device=device)
    if library == "jax":
        if device == "cuda" and module.default_backend() == "cpu":
            pytest.skip("JAX has no GPU")
        return lambda array: module.device_put(array, module.devices(device)[0])
    if library == "cupy" and device == "cpu":
        pytest.skip("CuPy has no CPU arrays")
    return module.asarray


@pytest.mark.parametrize("library", ["numpy", "torch", "jax", "cupy"])
def test_recommend_items_selects_from_each_block(rng, device, to_device, monkeypatch, library):
    monkeypatch.setattr(_retrieval, "CPU_BLOCK_BYTES", 1)
    monkeypatch.setattr(_retrieval, "GPU_BLOCK_BYTES", 1)
    convert = get_converter(library, device)
    sources, targets = (rng.integers(-5, 6, (count, 4)).astype(np.float32) for count in (11, 900))
    graph, nodes, mask = create_exclusions(rng, to_device, sources @ targets.T)
    items, values = ew.recommend_items(convert(sources), convert(targets), 3, graph, nodes)
    assert type(items) is type(convert(sources))
    result = items.tolist(), np.array(values.tolist(), np.float32) + 0  # adding 0 replaces -0.0
    check_selection(result, sources @ targets.T + 0, 3, mask)
    sources[9, 0] = np.nan
    with pytest.raises(ValueError, match="NaN in row 9"):
        ew.recommend_items(convert(sources), convert(targets), 3)


def test_recommend_items_accepts_parameters_under_autocast():
    torch = pytest.importorskip("torch")
    embeddings = torch.nn.Parameter(torch.eye(3))
    with torch.autocast("cpu"):
        items, values = ew.recommend_items(embeddings, embeddings, 1)
    assert items.tolist() == [[0], [1], [2]]
    assert values.dtype == torch.float32


def test_recommend_items_propagates_an_error_of_the_product():
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        ew.recommend_items(np.full((2, 2), 1e300), np.full((2, 2), 1e300), 1)


def compute_row_metrics(items, relevant, k):
    hits = [j for j, item in enumerate(items[:k]) if item in relevant and item not in items[:j]]
    ideal_count = min(k, len(relevant))
    ideal_dcg = sum(1 / math.log2(j + 2) for j in range(ideal_count))
    return {
        "recall": len(hits) / len(relevant),
        "precision": len(hits) / k,
        "ndcg": sum(1 / math.log2(j + 2) for j in hits) / ideal_dcg,
        "map": sum((i + 1) / (j + 1) for i, j in enumerate(hits)) / ideal_count,
        "hit_rate": bool(hits),
    }


def test_evaluate_ranking_matches_the_definitions(rng, to_device):
    src, dst = rng.integers(0, 60, 500) ** 2 // 60, rng.integers(0, 40, 500)
    truth = ew.Graph.from_edges(to_device(src), to_device(dst), num_nodes=(60, 40))
    items, nodes = rng.integers(-1, 40, (150, 30)), rng.integers(0, 60, 150)
    metrics = ew.evaluate_ranking(to_device(items), truth, to_device(nodes), k=(1, 7, 30))
    for k in 1, 7, 30:
        rows = [
            compute_row_metrics(row.tolist(), set(dst[src == node]), k)
            for row, node in zip(items, nodes, strict=True)
            if node in src
        ]
        assert len(rows) < len(items)
        for name in rows[0]:
            expected = np.mean([row[name] for row in rows])
            assert getattr(metrics, name)[k] == pytest.approx(expected, rel=1e-13)


def test_evaluate_ranking_validates_its_arguments(build_graph, to_device):
    truth = build_graph([(1, 2)])
    assert ew.evaluate_ranking(to_device([[2], [2]]), truth, k=1).ndcg == {1: 1}
    assert math.isnan(ew.evaluate_ranking(to_device([[2]]), truth, k=[1]).recall[1])
    with pytest.raises(IndexError, match="row 1 of items has 3"):
        ew.evaluate_ranking(to_device([[0, 1], [1, 3]]), truth, k=2)
    with pytest.raises(IndexError, match=r"nodes\[0\] is 3"):
        ew.evaluate_ranking(to_device([[0]]), truth, [3], k=1)
    with pytest.raises(ValueError, match="k must be from 1 to the 1 columns of items, not 20"):
        ew.evaluate_ranking(to_device([[0]]), truth)
    with pytest.raises(TypeError, match="items must hold integers"):
        ew.evaluate_ranking(to_device([[0.5]]), truth, k=1)
