"""Times each call through C and through Python, and each command, on random edges.

The graph has four edges per node, and there is one root per ten edges. PPR and hard
negatives have one query per 1,000 edges, and a score matrix has 25 columns.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import edgewise as ew

from . import workloads
from .case import BenchmarkConfig, Operation
from .timing import measure_median_ms, time_once
from .workloads import Array

COMMANDS = "info", "evaluate", "split", "predict", "forest", "convert"
MAX_SMALL_EDGE_COUNT, SMALL_INPUT_ROUNDS = 10**4, 5


def create_python_calls(src: Array, dst: Array, weights: Array) -> dict[str, Operation]:
    """Return the Python equivalent of each call in calls.c."""
    roots, targets, node_count = src[: len(src) // 10], dst[: len(src) // 10], len(src) // 4
    multigraph = ew.Graph.from_edges(src, dst, weights, None, node_count, False)
    index, g = ew.Index(src), multigraph.simplify()
    queries, query_targets = src[: len(src) // 1000 + 1], dst[: len(src) // 1000 + 1]
    scores, features = weights.reshape(-1, 25), weights.reshape(-1, 4)
    best, sample = ew.select_top_k(scores, 1)[0], ew.sample_neighbors(g, roots, 5, 0)
    best_columns, best_roots = best.ravel(), roots[: len(best)]
    return {
        "isin": lambda: ew.isin(dst, src),
        "Index": lambda: ew.Index(src),
        "contains": lambda: index.contains(dst),
        "count": lambda: index.count(dst),
        "find_first": lambda: index.find_first(dst),
        "join": lambda: index.join(dst),
        "factorize": lambda: ew.factorize(src),
        "count_values": lambda: ew.count_values(src),
        "find_duplicates": lambda: ew.find_duplicates(src),
        "rank": lambda: ew.rank(weights),
        "link_metrics": lambda: ew.link_metrics(weights, weights),
        "from_edges": lambda: ew.Graph.from_edges(src, dst, weights, None, node_count, False),
        "simplify": multigraph.simplify,
        "get_edges": g.get_edges,
        "has_edges": lambda: g.has_edges(roots, targets),
        "find_edges": lambda: g.find_edges(roots, targets),
        "spanning_forest": lambda: ew.spanning_forest(g),
        "connected_components": lambda: ew.connected_components(g),
        "single_linkage": lambda: ew.single_linkage(g),
        "sample_neighbors": lambda: ew.sample_neighbors(g, roots, 5, 0),
        "sample_subgraph": lambda: ew.sample_subgraph(g, roots, (3, 2), 0),
        "sample_negatives": lambda: ew.sample_negatives(g, len(src), 0),
        "sample_negatives_for": lambda: ew.sample_negatives_for(g, roots, 5, 0),
        "split_edges": lambda: ew.split_edges(g, seed=0),
        "score_links": lambda: ew.score_links(g, roots, targets),
        "predict_links": lambda: ew.predict_links(g, roots),
        "sample_walks": lambda: ew.sample_walks(g, roots, 10, 0),
        "compute_ppr": lambda: ew.compute_ppr(g, queries, epsilon=1e-4, top=10),
        "find_common_neighbors": lambda: ew.find_common_neighbors(g, roots, targets),
        "extract_enclosing_subgraphs": lambda: ew.extract_enclosing_subgraphs(g, roots, targets),
        "select_hard_negatives": lambda: ew.select_hard_negatives(g, queries, query_targets, 5, 0),
        "select_top_k": lambda: ew.select_top_k(scores, 5),
        "rank_targets": lambda: ew.rank_targets(scores, best_columns),
        "evaluate_ranking": lambda: ew.evaluate_ranking(best, g, best_roots, 1),
        "aggregate_neighbors": lambda: ew.aggregate_neighbors(
            features, sample.offsets, sample.neighbors
        ),
    }


def format_three_digits(number: float) -> str:
    return np.format_float_positional(number, 3, fractional=False, trim="-")


def time_calls(config: BenchmarkConfig, program: Path, edges: list[Array]) -> dict[str, str]:
    """For small CPU calls, alternate C and Python and take the minimum, to cancel machine load."""
    command = [program, config.device, str(len(edges[0]))]
    calls = create_python_calls(*map(config.xp.asarray, edges))
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in calls}
    is_noisy = len(edges[0]) <= MAX_SMALL_EDGE_COUNT and not config.on_gpu
    for _ in range(SMALL_INPUT_ROUNDS if is_noisy else 1):
        output = subprocess.check_output(command, input=b"".join(edges)).decode()
        for name, c_ms in map(str.split, output.splitlines()):
            time_once(config, calls[name])
            times[name].append((float(c_ms), measure_median_ms(config, calls[name], 3)))
    return {
        name: ", ".join(map(format_three_digits, np.min(rounds, 0)))
        for name, rounds in times.items()
    }


def time_commands(config: BenchmarkConfig, edges: list[Array]) -> dict[str, str]:
    cells = {}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "edges.csv")
        pyarrow.csv.write_csv(pa.table(edges, ["source", "target", "weight"]), path)
        for name in COMMANDS:
            output = [] if name in ("info", "evaluate") else ["-o", Path(directory, name)]
            command = [sys.executable, "-m", "edgewise", name, path, "--device", config.device]
            start = time.perf_counter()
            subprocess.check_output([*command, *output])
            cells[f"edgewise {name}"] = f"{1000 * (time.perf_counter() - start):.0f}"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.interfaces", description=__doc__)
    parser.add_argument("program", type=Path, help="edgewise_calls, built with -DEW_TESTS=ON")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--salt", type=int, default=11)
    parser.add_argument("--powers", type=int, nargs="*", help="log10 of the edge counts")
    options = parser.parse_args()
    config, columns = BenchmarkConfig(options.device, options.salt), {}
    for power in options.powers or (2, 4, 6, 8 if config.on_gpu else 7):
        edge_count, node_count = 10**power, 10**power // 4
        src = workloads.generate_integers(np, edge_count, node_count, config.salt)
        steps = workloads.generate_integers(np, edge_count, node_count - 1, config.salt + 1) + 1
        weights = workloads.generate_uniform(np, edge_count, config.salt + 2).astype(np.float32)
        edges = [src, (src + steps) % node_count, weights]  # without self-loops
        cells = time_calls(config, options.program, edges) | time_commands(config, edges)
        columns[f"10^{power}"] = cells
    print("| ms in C, in Python |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for name in cells:
        print(f"| `{name}` |", " | ".join(column[name] for column in columns.values()), "|")


main()
