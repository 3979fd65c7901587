"""Ranking against all candidates, with 30 excluded columns a row, and its splits and negatives."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import edgewise as ew

from ..case import BenchmarkConfig, Case, CaseFactory, Operation, import_optional
from ..workloads import Array

DATA_DIRECTORY = os.environ.get("EDGEWISE_DATA", "")
EXCLUDED_COUNT = 30
VERIFIED_ROW_COUNT = 128

ORDERS: dict[str, Callable[[Array], Array]] = {
    "random": lambda scores: scores,
    "ascending": lambda scores: scores[:1].sort().values.repeat(len(scores), 1),
    "constant": lambda scores: scores.fill_(1),
}


def create_matrix(config: BenchmarkConfig, shape: tuple[int, int], dtype: str, seed: int) -> Array:
    import torch

    generator = torch.Generator(config.device).manual_seed(2 * config.salt + seed)
    return torch.randn(shape, generator=generator, device=config.device).to(getattr(torch, dtype))


def create_exclusions(config: BenchmarkConfig, shape: tuple[int, int]) -> tuple[ew.Graph, Array]:
    """Return a graph, and the matrix of each row's excluded columns."""
    import torch

    count = min(EXCLUDED_COUNT, shape[1] // 3)
    columns = np.random.default_rng(config.salt).integers(0, shape[1], (shape[0], count))
    excluded = torch.tensor(columns, device=config.device)
    rows = torch.arange(shape[0], device=config.device).repeat_interleave(count)
    return ew.Graph.from_edges(rows, excluded.ravel(), num_nodes=shape), excluded


def create_top_k_case(
    config: BenchmarkConfig,
    k: int,
    shape: tuple[int, int],
    dtype: str = "float32",
    order: str = "random",
) -> Case:
    scores = ORDERS[order](create_matrix(config, shape, dtype, 0))
    graph, excluded = create_exclusions(config, shape)
    masked = scores.clone()

    def verify(result: tuple[Array, Array]) -> bool:
        rows = slice(None, None, max(shape[0] // VERIFIED_ROW_COUNT, 1))
        masked.scatter_(1, excluded, -np.inf)
        values, items = masked[rows].sort(descending=True, stable=True)
        return bool(
            result[0][rows].equal(items[:, :k]) and result[1].equal(masked.topk(k).values)
        ) and bool(result[1][rows].equal(values[:, :k]))

    return Case(
        lambda: ew.select_top_k(scores, k, graph),
        verify,
        {"PyTorch": lambda: masked.scatter_(1, excluded, -np.inf).topk(k)},
    )


def create_filtered_rank_case(
    config: BenchmarkConfig, shape: tuple[int, int], dtype: str = "float32"
) -> Case:
    scores = create_matrix(config, shape, dtype, 0)
    graph, excluded = create_exclusions(config, shape)
    masked, targets = scores.clone(), excluded[:, 0].contiguous()

    def rank_with_pytorch() -> Array:
        target_scores = scores.gather(1, targets[:, None])
        masked.scatter_(1, excluded, -np.inf)
        return 1 + ((masked > target_scores).sum(1) + (masked >= target_scores).sum(1)).double() / 2

    return Case(
        lambda: ew.rank_targets(scores, targets, graph),
        lambda ranks: bool(ranks.equal(rank_with_pytorch())),
        {"PyTorch": rank_with_pytorch},
    )


def create_search_baselines(sources: Array, targets: Array, k: int) -> dict[str, Operation]:
    baselines: dict[str, Operation] = {}
    if faiss := import_optional("faiss"):
        baselines["FAISS"] = lambda: faiss.knn(sources, targets, k, faiss.METRIC_INNER_PRODUCT)
    if import_optional("implicit") and (implicit := import_optional("implicit.cpu.topk")):
        baselines["implicit"] = lambda: implicit.topk(targets, sources, k)
    return baselines


def create_recommend_case(
    config: BenchmarkConfig,
    shape: tuple[int, int],
    dimension: int,
    dtype: str,
    k: int = 20,
    uses_numpy: bool = False,
) -> Case:
    import torch

    sources = create_matrix(config, (shape[0], dimension), dtype, 0)
    targets = create_matrix(config, (shape[1], dimension), dtype, 1)
    baselines: dict[str, Operation] = {
        "PyTorch": lambda: [(block @ targets.T).topk(k) for block in sources.split(2048)]
    }
    if not config.on_gpu:
        baselines |= create_search_baselines(sources.numpy(), targets.numpy(), k)

    def verify(result: tuple[Array, Array]) -> bool:
        rows = slice(None, None, max(shape[0] // VERIFIED_ROW_COUNT, 1))
        items, values = torch.as_tensor(result[0][rows]), torch.as_tensor(result[1][rows]).float()
        scores = sources[rows].float() @ targets.float().T
        tolerance = 0.01 if dtype == "bfloat16" else 1e-5
        return bool(
            values.allclose(scores.topk(k).values, tolerance)
            and values.allclose(scores.gather(1, items), tolerance)
            and items.sort().values.diff().all()
        )

    inputs = (sources.numpy(), targets.numpy()) if uses_numpy else (sources, targets)
    return Case(lambda: ew.recommend_items(*inputs, k), verify, baselines)


def create_interactions(config: BenchmarkConfig, shape: tuple[int, int], count: int) -> Array:
    """Return (users, items), with skewed degrees on both sides."""
    rng = np.random.default_rng(config.salt)
    return [config.xp.asarray((size * rng.random(count) ** 2).astype(int)) for size in shape]


def create_metrics_case(config: BenchmarkConfig, row_count: int, k: int = 20) -> Case:
    import torch
    from torch_geometric.metrics import (
        LinkPredMAP,
        LinkPredMetricCollection,
        LinkPredNDCG,
        LinkPredRecall,
    )

    shape = row_count, 1000
    interactions = create_interactions(config, shape, 8 * row_count)
    truth = ew.Graph.from_edges(*map(torch.from_dlpack, interactions), num_nodes=shape).simplify()
    edges = torch.stack(truth.get_edges())
    items, _ = ew.select_top_k(create_matrix(config, (row_count, 100), "float32", 0), k)

    def evaluate_with_pyg() -> list[float]:
        metrics = LinkPredMetricCollection([LinkPredRecall(k), LinkPredNDCG(k), LinkPredMAP(k)])
        metrics.to(config.device).update(items, edges)
        return [*map(float, metrics.compute().values())]

    return Case(
        lambda: ew.evaluate_ranking(items, truth, k=k),
        lambda m: np.allclose([m.recall[k], m.ndcg[k], m.map[k]], evaluate_with_pyg(), rtol=1e-3),
        {"PyG": evaluate_with_pyg},
    )


def create_event_graph(config: BenchmarkConfig, count: int) -> tuple[ew.Graph, Array, Array]:
    """Return a graph whose edge i has the time i, and its edges."""
    shape = count // 50, count // 200
    src, dst = create_interactions(config, shape, count)
    return ew.Graph.from_edges(src, dst, None, config.xp.arange(count), shape), src, dst


def create_leave_last_case(config: BenchmarkConfig, count: int) -> Case:
    xp, (graph, src, _) = config.xp, create_event_graph(config, count)

    def find_last_edges() -> Array:
        order = xp.lexsort(xp.stack([xp.arange(count), src]))
        return xp.sort(order[graph.offsets[1:][graph.degrees > 1] - 1])

    return Case(
        lambda: ew.split_edges(graph, 1, 1, by_time=True, per_source=True, keep_repeats=True),
        lambda split: config.are_equal(split.test_ids, find_last_edges()),
    )


def create_historical_case(config: BenchmarkConfig, count: int) -> Case:
    graph, src, dst = create_event_graph(config, count)
    times = config.xp.arange(count - count // 50, count)
    nodes = src[times]

    def verify(rows: Array) -> bool:
        is_earlier = graph.has_edges(nodes, rows[:, 0])
        return float(is_earlier.mean()) > 0.99 and not (rows == dst[times, None]).any()

    return Case(
        lambda: ew.sample_negatives_for(graph, nodes, 100, times=times, historical=0.5), verify
    )


def create_gowalla_case(config: BenchmarkConfig, user_step: int, k: int = 20) -> Case:
    """The `l3` top `k` of every `user_step`-th user, and their metrics."""
    from scipy.sparse import diags_array

    train, test = (
        ew.read_graph(
            Path(DATA_DIRECTORY, f"gowalla-{name}.txt"), bipartite=True, input_format="adjacency"
        )
        for name in ("train", "test")
    )
    xp, shape, matrix = config.xp, train.num_nodes, train.to_scipy()
    test_users, test_items = test.get_edges()
    test_edges = test.ids[test_users], test.target_ids[test_items]
    graph, truth = (
        ew.Graph.from_edges(*map(xp.asarray, edges), num_nodes=shape)
        for edges in (train.get_edges(), test_edges)
    )
    users = np.arange(0, shape[0], user_step)
    nodes = xp.asarray(users)

    def evaluate_l3() -> ew.RankingMetrics:
        src, dst, _ = ew.predict_links(graph, nodes, k, "l3")
        items = xp.full((len(nodes), k), -1)
        items[src // user_step, xp.arange(len(src)) - xp.searchsorted(src, src)] = dst
        return ew.evaluate_ranking(items, truth, nodes, k)

    def predict_with_scipy() -> list[Array]:
        user_scales, item_scales = (diags_array(matrix.sum(axis) ** -0.5) for axis in (1, 0))
        normalized, blocks = (user_scales @ matrix @ item_scales).T.tocsr(), []
        for rows in np.array_split(users, len(users) // 1000 + 1):
            scores = (matrix[rows] @ normalized @ matrix).toarray()
            scores[matrix[rows].nonzero()] = 0
            blocks.append(np.argpartition(-scores, k)[:, :k].copy())
        return blocks

    def verify(metrics: ew.RankingMetrics) -> bool:
        expected = 0.1672
        if user_step > 1:
            items = np.concatenate(predict_with_scipy())
            expected = ew.evaluate_ranking(items, truth, users, k).recall[k]
        return abs(metrics.recall[k] - expected) < 3e-4

    return Case(evaluate_l3, verify, {"SciPy": predict_with_scipy} if user_step > 1 else {})


def create_cases(long_rows: int, short_rows: int, dtype: str) -> dict[str, CaseFactory]:
    def bind(function: Callable[..., Case], **arguments: Any) -> CaseFactory:
        return functools.partial(function, **arguments)

    shape, name = (long_rows, 100_000), f"{long_rows} x 100000"
    few_rows = 4, long_rows * 25_000
    return {
        f"top 20 of {name}": bind(create_top_k_case, k=20, shape=shape),
        f"top 100 of {short_rows} x 1000": bind(create_top_k_case, k=100, shape=(short_rows, 1000)),
        f"filtered rank, {name}": bind(create_filtered_rank_case, shape=shape),
        f"recommend {4 * long_rows} x 100000 x 128": bind(
            create_recommend_case, shape=(4 * long_rows, 100_000), dimension=128, dtype=dtype
        ),
        **{
            f"top 20, {order} rows": bind(create_top_k_case, k=20, shape=shape, order=order)
            for order in ("ascending", "constant")
        },
        **{
            f"top 20, {other}": bind(create_top_k_case, k=20, shape=shape, dtype=other)
            for other in ("bfloat16", "float64")
        },
        "top 20, 4 long rows": bind(create_top_k_case, k=20, shape=few_rows),
        "top 20, unaligned rows": bind(create_top_k_case, k=20, shape=(2 * long_rows, 40_981)),
        "top 10, rows of 100": bind(create_top_k_case, k=10, shape=(4 * short_rows, 100)),
        f"top 1000 of {name}": bind(create_top_k_case, k=1000, shape=shape),
        "filtered rank, bfloat16": bind(create_filtered_rank_case, shape=shape, dtype="bfloat16"),
        "filtered rank, rows of 1000": bind(create_filtered_rank_case, shape=(short_rows, 1000)),
        "ranking metrics": bind(create_metrics_case, row_count=4 * short_rows),
        "leave-last split": bind(create_leave_last_case, count=64 * short_rows),
        "historical negatives": bind(create_historical_case, count=64 * short_rows),
    }


GPU_CASES = create_cases(4096, 262_144, "bfloat16")
CPU_CASES = create_cases(256, 16_384, "float32")
CPU_CASES["top 3, rows of 10"] = functools.partial(create_top_k_case, k=3, shape=(2**18, 10))
CPU_CASES["filtered rank, rows of 10"] = functools.partial(
    create_filtered_rank_case, shape=(2**18, 10)
)
CPU_CASES["recommend with NumPy"] = functools.partial(
    create_recommend_case, shape=(4096, 40_981), dimension=64, dtype="float32", uses_numpy=True
)
if DATA_DIRECTORY:
    for cases in GPU_CASES, CPU_CASES:
        cases["Gowalla l3, all users"] = functools.partial(create_gowalla_case, user_step=1)
    CPU_CASES["Gowalla l3, every 32nd user"] = functools.partial(create_gowalla_case, user_step=32)
