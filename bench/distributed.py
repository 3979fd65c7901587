"""Times distributed sampling and loading over loopback, with one thread per process."""

import argparse
import itertools
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

import edgewise as ew
import edgewise.distributed as ewd

from . import workloads

FANOUTS, LOADER_FANOUTS, FEATURE_COUNT, MB = (15, 10, 5), (10, 10), 128, 1e6
WARMUP_BATCHES = 3
SINGLE_MACHINE = 0  # in place of a world size

Row = dict[str, float]


def store_graph(directory: Path, scale: int, salt: int) -> None:
    xp: Any = __import__("cupy") if ew.cuda_device_count() else np  # only for faster generation
    offsets, columns, _ = workloads.generate_graph(xp, "rmat", scale, salt)
    ew.Graph.from_csr(offsets, columns, directed=False).save(directory / "graph")
    xp.save(directory / "roots.npy", workloads.select_roots(xp, offsets, 2**20, salt))


def read_memory_bytes(field: str) -> int:
    lines = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(lines[field].split()[0])


def time_batches(g: Any, edge_counts: Iterator[int], batch_count: int) -> Row:
    """Each element of `edge_counts` is computed by sampling a batch."""
    ew.set_num_threads(1)  # only now, so that the graph loads on all threads
    list(itertools.islice(edge_counts, WARMUP_BATCHES))
    first_bytes, times, counts = getattr(g, "bytes_sent", 0), [time.perf_counter()], []
    for edge_count in itertools.islice(edge_counts, batch_count):
        times.append(time.perf_counter())
        counts.append(edge_count)
    return {
        "ms per batch": 1000 * float(np.median(np.diff(times))),
        "edges per batch": statistics.mean(counts),
        "sent per batch, MB": (getattr(g, "bytes_sent", 0) - first_bytes) / len(counts) / MB,
    }


def measure_sampling(
    load_graph: Callable[[Path], Any], roots: Any, options: argparse.Namespace
) -> Row:
    # Load the code and open the connections before measuring the idle memory.
    ew.sample_subgraph(load_graph(options.directory / "tiny"), torch.arange(2), FANOUTS)
    idle_bytes = read_memory_bytes("VmRSS")
    g = load_graph(options.directory / "graph")
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    edge_counts = (
        len(ew.sample_subgraph(g, nodes, FANOUTS, seed, dtype="int32").dst)
        for seed, nodes in enumerate(itertools.cycle(roots.split(options.batch_size)))
    )
    row = time_batches(g, edge_counts, options.batches)
    return row | {"peak above idle, MB": (read_memory_bytes("VmHWM") - idle_bytes) / MB}


def measure_loader(roots: Any, options: argparse.Namespace) -> Row:
    g = ewd.load_graph(options.directory / "graph")
    arguments: dict[str, Any] = {
        "features": {"x": ewd.Features(g, torch.ones(len(g.rows), FEATURE_COUNT))},
        "batch_size": options.batch_size,
        "shuffle": True,
        "cache_bytes": int(options.cache * g.num_nodes) * 4 * FEATURE_COUNT or None,
    }
    loader: Any
    if options.case == "nodes":
        loader = ewd.NeighborLoader(g, FANOUTS, roots, **arguments)
    else:
        sample = ew.sample_neighbors(g, roots, 1, seed=0)  # type: ignore[arg-type]
        links = torch.stack([sample.neighbors, roots[sample.sources]])
        loader = ewd.LinkNeighborLoader(
            g, LOADER_FANOUTS, links, neg_sampling="binary", **arguments
        )
    row = time_batches(g, (batch.num_edges for batch in loader), options.batches)
    return row | {"cache hit rate": loader.cache_hit_rate or 0}


def run_worker(rank: int, world_size: int, options: argparse.Namespace) -> Row:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    roots = torch.from_numpy(np.load(options.directory / "roots.npy"))
    if world_size == SINGLE_MACHINE:
        return measure_sampling(ew.load_graph, roots, options)
    store = f"file://{options.directory}/rendezvous{os.getppid()}-{world_size}"
    dist.init_process_group("gloo", store, world_size=world_size, rank=rank)
    roots = roots.tensor_split(world_size)[rank]
    if options.case == "sampling":
        row = measure_sampling(ewd.load_graph, roots, options)
    else:
        row = measure_loader(roots, options)
    dist.destroy_process_group()
    return row


def measure_group(world_size: int, options: argparse.Namespace) -> Row:
    """Return the mean of each measurement over the processes."""
    ranks = range(max(world_size, 1))
    with multiprocessing.get_context("fork").Pool(len(ranks)) as pool:
        rows = [
            *pool.imap_unordered(partial(run_worker, world_size=world_size, options=options), ranks)
        ]
    return {title: statistics.mean(row[title] for row in rows) for title in rows[0]}


def print_table(options: argparse.Namespace) -> None:
    if not (options.directory / "roots.npy").exists():
        # A separate process keeps the generator's memory and CUDA state out of the workers.
        generator = multiprocessing.get_context("fork").Process(
            target=store_graph, args=(options.directory, options.scale, options.salt)
        )
        generator.start()
        generator.join()
    ew.Graph.from_edges([0], [1], directed=False).save(options.directory / "tiny", overwrite=True)
    baselines = [SINGLE_MACHINE] if options.case == "sampling" else []
    for index, world_size in enumerate([*baselines, *options.world_sizes]):
        row = measure_group(world_size, options)
        if index == 0:
            print("| processes |", " | ".join(row), "|\n" + "|--:" * (len(row) + 1) + "|")
        cells = [f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in row.values()]
        print(f"| {world_size or 'not distributed'} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.distributed", description=__doc__)
    parser.add_argument("world_sizes", nargs="*", type=int, default=[1, 2, 4, 8])
    parser.add_argument(
        "--case",
        choices=["sampling", "nodes", "links"],
        default="sampling",
        help="sample_subgraph, or a loader with features",
    )
    parser.add_argument(
        "--cache", type=float, default=0, help="the cached fraction of a loader's features"
    )
    parser.add_argument("--scale", type=int, default=22, help="log2 of the node count")
    parser.add_argument("--batches", type=int, default=80, help="batches per process")
    parser.add_argument("--batch-size", type=int, default=1024)
    parser.add_argument("--salt", type=int, default=0)
    parser.add_argument("--directory", type=Path, help="keeps the generated graph for later runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        options.directory = (options.directory or Path(name)).absolute()
        options.directory.mkdir(exist_ok=True)
        print_table(options)


main()
