"""Times whole iterations of a training loop, sampling included, and the loaders alone.

The graph is rmat 22 with 128 float32 features on the GPU, and rmat 16 on the CPU. The cases run in
a child process, which is replaced after a failure.
"""

import argparse
import faulthandler
import functools
import itertools
import multiprocessing
import statistics
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GraphSAGE

from edgewise import aggregate_neighbors
from edgewise.pyg import LinkNeighborLoader, NeighborLoader, capture_step
from examples.fused_training import run_fused_layers

from . import loaders
from .case import BenchmarkConfig
from .loaders import BATCH_SIZE, FANOUTS, FEATURE_COUNT, ROUND_COUNT, TrainingStep

HIDDEN_COUNT, CLASS_COUNT, LINK_COUNT = 256, 47, 2**20
VERIFIED_STEP_COUNT, LOSS_TOLERANCE = 8, 2e-3
NODE_TYPE_COUNT, RELATIONS_PER_TYPE = 8, 4


@dataclass(frozen=True)
class Settings:
    config: BenchmarkConfig
    scale: int
    batch_count: int  # of each timed round
    profiles: bool

    @property
    def loader_options(self) -> dict[str, Any]:
        device = self.config.device
        return {
            "batch_size": BATCH_SIZE,
            "shuffle": True,
            "drop_last": True,
            "seed": 0,
            "device": device,
        }


@dataclass
class Result:
    ms: float
    baseline_ms: float | None = None
    details: str = ""


@functools.cache
def create_data(settings: Settings) -> tuple[Data, Tensor]:
    data, nodes = loaders.create_data(settings.config, settings.scale)
    device = settings.config.device
    data.x = torch.randn(data.num_nodes, FEATURE_COUNT, device=device)
    data.y = torch.randint(CLASS_COUNT, (data.num_nodes,), device=device)
    return data, nodes


def create_node_loader(settings: Settings, data: Data | None = None, **options: Any) -> Any:
    default_data, nodes = create_data(settings)
    data = default_data if data is None else data
    return NeighborLoader(data, FANOUTS, nodes, **settings.loader_options, **options)


def measure_loop(settings: Settings, loader: Any, step: TrainingStep | None = None) -> float:
    """Return the median milliseconds per batch. The first round is a warm-up."""
    config, batches, count = settings.config, loaders.cycle_batches(loader), settings.batch_count
    times = [
        loaders.measure_ms_per_batch(config, batches, count, step) for _ in range(ROUND_COUNT + 1)
    ]
    return statistics.median(times[1:])


def measure_with_profile(
    settings: Settings, loader: Any, step: TrainingStep | None = None
) -> float:
    ms = measure_loop(settings, loader, step)
    if settings.profiles:
        config, batches = settings.config, loaders.cycle_batches(loader)
        next(batches)
        with torch.profiler.profile() as profile:
            loaders.measure_ms_per_batch(config, batches, 20, step)
        events = sorted(profile.key_averages(), key=lambda event: -event.self_device_time_total)
        print("microseconds of GPU time per batch, and launches per batch:")
        for event in events[:14]:
            print(
                f"{event.self_device_time_total / 20:8.1f} {event.count / 20:5.1f} {event.key[:70]}"
            )
    return ms


def create_step(settings: Settings, kind: str, reads_loss: bool = False) -> TrainingStep:
    """`kind` is "eager", or else captured: "captured", "compiled", "fused" or "fused compiled"."""
    torch.manual_seed(0)
    config, (data, _) = settings.config, create_data(settings)
    model = GraphSAGE(FEATURE_COUNT, HIDDEN_COUNT, len(FANOUTS), CLASS_COUNT).to(config.device)
    is_fused, is_capturable = "fused" in kind, config.on_gpu and kind != "eager"
    optimizer = torch.optim.Adam(model.parameters(), fused=True, capturable=is_capturable)
    forward = run_fused_layers if is_fused else model
    forward = torch.compile(forward, dynamic=False) if "compiled" in kind else forward

    def run_step(batch: Data) -> Tensor:
        optimizer.zero_grad()
        if is_fused:
            logits = forward(model, data.x, batch)
        else:
            logits = forward(
                batch.x,
                batch.edge_index,
                num_sampled_nodes_per_hop=batch.num_sampled_nodes,
                num_sampled_edges_per_hop=batch.num_sampled_edges,
            )
        loss = F.cross_entropy(logits[: batch.batch_size], batch.y[: batch.batch_size])
        loss.backward()
        optimizer.step()
        return loss.detach()

    step = run_step if kind == "eager" else capture_step(run_step)
    return (lambda batch: step(batch).item()) if reads_loss else step


def compute_losses(loader: Any, step: TrainingStep) -> Tensor:
    batches = itertools.islice(loaders.cycle_batches(loader), VERIFIED_STEP_COUNT)
    return torch.tensor([float(step(batch)) for batch in batches])


@functools.cache
def measure_baseline(settings: Settings, reads_loss: bool) -> tuple[float, Tensor]:
    loader, step = create_node_loader(settings), create_step(settings, "eager", reads_loss)
    losses = compute_losses(loader, step)
    return measure_loop(settings, loader, step), losses


def create_host_data(settings: Settings, is_pinned: bool) -> Data:
    data, _ = create_data(settings)
    x = data.x.cpu()
    return Data(
        x.pin_memory() if is_pinned and settings.config.on_gpu else x, data.edge_index, y=data.y
    )


def run_training(
    settings: Settings, kind: str, reads_loss: bool = False, is_cached: bool = False
) -> Result:
    baseline_ms, expected_losses = measure_baseline(settings, reads_loss)
    options: dict[str, Any] = {"csr": True, "gather": False} if "fused" in kind else {}
    if is_cached:
        data = create_host_data(settings, is_pinned=True)
        options = {"data": data, "cache_bytes": data.x.nbytes // 10}
    loader = create_node_loader(settings, pad=True, **options)
    step = create_step(settings, kind, reads_loss)
    losses = compute_losses(loader, step)
    torch.testing.assert_close(losses, expected_losses, rtol=LOSS_TOLERANCE, atol=0)
    ms, batch = measure_with_profile(settings, loader, step), next(iter(loader))
    fixed_ms = measure_loop(settings, [batch], step)
    padding = float((batch.n_id < 0).float().mean())
    return Result(ms, baseline_ms, f"{fixed_ms:.3g} ms on one batch; {padding:.0%} padding")


def run_loader(settings: Settings, data: Data | HeteroData, loader: Any) -> Result:
    batch = next(iter(loader))
    for original, store in zip(data.node_stores, batch.node_stores, strict=True):
        expected = original.x[store.n_id.to(original.x.device)]
        assert torch.equal(store.x, expected.to(store.x.device)), "wrong features"
    is_heterogeneous = isinstance(data, HeteroData)
    for key in data.edge_types if is_heterogeneous else [None]:
        original, store = (data[key], batch[key]) if key else (data, batch)
        src, dst = (batch[name] for name in key[::2]) if key else (batch, batch)
        edges = torch.stack([src.n_id[store.edge_index[0]], dst.n_id[store.edge_index[1]]])
        assert torch.equal(edges, original.edge_index[:, store.e_id]), "wrong edges"
    details = f"{batch.num_nodes} nodes, {batch.num_edges} edges"
    return Result(measure_with_profile(settings, loader), details=details)


def run_node_loader(settings: Settings) -> Result:
    return run_loader(settings, create_data(settings)[0], create_node_loader(settings))


def run_link_loader(settings: Settings, is_temporal: bool = False) -> Result:
    data, _ = create_data(settings)
    data = Data(data.x, data.edge_index)
    edges = torch.randint(data.num_edges, (LINK_COUNT,), device=settings.config.device)
    options: dict[str, Any] = {"num_neighbors": FANOUTS}
    if is_temporal:
        data.time = torch.randint(2**30, (data.num_edges,), device=edges.device)
        options = {"num_neighbors": [10, 10], "time_attr": "time", "temporal_strategy": "last"}
        options["edge_label_time"] = data.time[edges]
    options |= {"edge_label_index": data.edge_index[:, edges], "neg_sampling": "binary"}
    return run_loader(
        settings, data, LinkNeighborLoader(data, **options, **settings.loader_options)
    )


def run_heterogeneous_loader(settings: Settings) -> Result:
    source, data = create_data(settings)[0], HeteroData()
    node_count = source.num_nodes // NODE_TYPE_COUNT
    for node_type, x in enumerate(source.x.split(node_count)):
        data[f"t{node_type}"].x = x
    parts = source.edge_index.chunk(NODE_TYPE_COUNT * RELATIONS_PER_TYPE, 1)
    for index, edges in enumerate(parts):
        dst, offset = divmod(index, RELATIONS_PER_TYPE)
        key = f"t{(dst + 2 * offset + 1) % NODE_TYPE_COUNT}", f"r{index}", f"t{dst}"
        data[key].edge_index = torch.stack([edges[0], edges[1].flip(0) + edges[0]]) % node_count
    return run_loader(settings, data, NeighborLoader(data, [5, 5], "t0", **settings.loader_options))


def run_cached_loader(settings: Settings, is_pinned: bool = True) -> Result:
    data = create_host_data(settings, is_pinned)
    loader = create_node_loader(settings, data, cache_bytes=data.x.nbytes // 10)
    result = run_loader(settings, data, loader)
    result.details += f", hit rate {loader.cache_hit_rate:.0%}"
    if is_pinned:
        result.baseline_ms = measure_loop(settings, create_node_loader(settings, data))
    return result


def run_aggregation(settings: Settings, has_backward: bool) -> Result:
    """The mean over the edges of one batch. The baseline is `embedding_bag`."""
    batch = next(iter(create_node_loader(settings, csr=True)))
    x, neighbors = batch.x.requires_grad_(has_backward), batch.edge_index[0]
    gradient = torch.randn(len(batch.offsets) - 1, FEATURE_COUNT, device=x.device)
    functions = [
        lambda: aggregate_neighbors(x, batch.offsets, neighbors),
        lambda: F.embedding_bag(neighbors, x, batch.offsets, include_last_offset=True),
    ]

    def run_passes(function: Callable[[], Tensor]) -> Tensor:
        return torch.autograd.grad(function(), x, gradient)[0] if has_backward else function()

    torch.testing.assert_close(*map(run_passes, functions), rtol=1e-4, atol=1e-4)
    ms, baseline_ms = (measure_loop(settings, [function], run_passes) for function in functions)
    return Result(ms, baseline_ms, f"{len(gradient)} rows, {len(neighbors)} neighbors")


# Each case with its target in milliseconds on an H100, if it has one.
CASES: dict[str, tuple[Callable[[Settings], Result], float | None]] = {
    "loader, nodes": (run_node_loader, 0.2),
    "loader, links": (run_link_loader, 0.6),
    "loader, temporal links": (functools.partial(run_link_loader, is_temporal=True), 0.4),
    "loader, 32 relations": (run_heterogeneous_loader, 0.7),
    "loader, cached features": (run_cached_loader, 1.0),
    "loader, cached pageable features": (
        functools.partial(run_cached_loader, is_pinned=False),
        None,
    ),
    "aggregate_neighbors, forward": (functools.partial(run_aggregation, has_backward=False), None),
    "aggregate_neighbors, both passes": (
        functools.partial(run_aggregation, has_backward=True),
        None,
    ),
    "train, fused aggregation": (functools.partial(run_training, kind="fused"), 1.0),
    "train, fused and compiled": (functools.partial(run_training, kind="fused compiled"), 1.0),
    "train, fused with loss.item()": (
        functools.partial(run_training, kind="fused", reads_loss=True),
        None,
    ),
    "train, uncompiled model": (functools.partial(run_training, kind="captured"), None),
    "train, uncompiled with cached features": (
        functools.partial(run_training, kind="captured", is_cached=True),
        None,
    ),
    "train, PyG model": (functools.partial(run_training, kind="compiled"), 1.9),
}


def run_case(settings: Settings, name: str, timeout_seconds: float) -> None:
    faulthandler.enable()
    faulthandler.dump_traceback_later(timeout_seconds, exit=True)
    torch.set_float32_matmul_precision("high")
    run, target_ms = CASES[name]
    result = run(settings)
    faulthandler.cancel_dump_traceback_later()
    times = result.baseline_ms, result.ms, target_ms if settings.config.on_gpu else None
    columns = " | ".join("-" if ms is None else f"{ms:.3g}" for ms in times)
    print(f"| {name} | {columns} | {result.details} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.training", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"parts of these names: {'; '.join(CASES)}")
    parser.add_argument(
        "--device", choices=("cpu", "cuda"), help="by default a GPU if there is one"
    )
    parser.add_argument("--salt", type=int, default=0, help="seed of the graph generator")
    parser.add_argument("--scale", type=int, help="log2 of the node count")
    parser.add_argument("--batches", type=int, help="the number of batches in each timed round")
    parser.add_argument("--timeout", type=float, default=120, help="in seconds, for each case")
    parser.add_argument("--profile", action="store_true", help="also print the slowest kernels")
    options = parser.parse_args()
    device = options.device or ("cuda" if torch.cuda.device_count() else "cpu")
    config = BenchmarkConfig(device, options.salt)
    scale, batch_count = (22, 60) if config.on_gpu else (16, 3)
    settings = Settings(
        config, options.scale or scale, options.batches or batch_count, options.profile
    )
    names = [name for name in CASES if any(part in name for part in options.cases or [""])]
    if not names:
        parser.error(f"no case matches {options.cases}")

    print(
        "| case | baseline, ms | edgewise, ms | target, ms | |\n|---|--:|--:|--:|---|", flush=True
    )
    failed = []
    while names:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            while names:
                name = names.pop(0)
                try:
                    executor.submit(run_case, settings, name, options.timeout).result()
                except Exception:
                    traceback.print_exc()
                    failed.append(name)
                    break
    sys.exit(f"failed: {'; '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
