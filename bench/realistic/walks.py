"""Random walk and personalized PageRank cases. The time excludes building cached tables."""

import functools
from typing import Any

import numpy as np

import edgewise as ew

from .. import workloads
from ..case import BenchmarkConfig, Case, CaseFactory, Operation, import_optional
from ..forests import expand_offsets, load_csr
from ..workloads import Array

WALK_LENGTH = 80
WALK_PARAMETERS = {"uniform": (1.0, 1.0), "p 2, q 0.5": (2.0, 0.5), "p 0.25, q 4": (0.25, 4.0)}

# One thread per walk, with rejection sampling and a transposed output.
PLAIN_KERNEL = r"""
__device__ unsigned long long mix(unsigned long long x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
    return x ^ (x >> 31);
}

extern "C" __global__ void run_walks(const long long *offsets, const int *columns,
                                     const int *starts, int *walks, int count, int length,
                                     float returning, float common, float outward) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    unsigned long long state = mix(i + 1);
    int node = walks[i] = starts[i], previous = -1;
    for (int step = 1; step <= length; step++) {
        const long long begin = offsets[node], degree = offsets[node + 1] - begin;
        int next;
        for (float limit = 0, height = 1; height >= limit;) {
            const unsigned long long bits = mix(state += 0x9E3779B97F4A7C15ULL);
            next = columns[begin + ((bits >> 32) * degree >> 32)];
            if (previous < 0 || (returning == common && common == outward)) break;
            height = (bits & 0xFFFFFF) * 0x1p-24f;
            limit = next == previous ? returning : min(common, outward);
            if (next == previous || height < limit || height >= max(common, outward)) continue;
            long long low = offsets[previous], high = offsets[previous + 1] - 1;
            while (low < high) {
                const long long middle = (low + high) / 2;
                if (columns[middle] < next) low = middle + 1;
                else high = middle;
            }
            limit = columns[low] == next ? common : outward;
        }
        previous = node;
        node = walks[(long long)step * count + i] = next;
    }
}
"""


@functools.lru_cache(1)
def load_graph(config: BenchmarkConfig, kind: str, scale: int) -> tuple[ew.Graph, Array, Array]:
    offsets, columns, _ = load_csr(config, kind, scale)
    return ew.Graph.from_csr(offsets, columns), offsets, columns


def select_nodes(config: BenchmarkConfig, offsets: Array, count: int) -> Array:
    """Return random int32 nodes of nonzero degree, with replacement."""
    xp = config.xp
    candidates = xp.flatnonzero(xp.diff(offsets))
    indexes = workloads.generate_integers(xp, count, len(candidates), config.salt)
    return candidates[indexes].astype(xp.int32)


def create_plain_kernel(
    xp: Any, csr: tuple[Array, Array], starts: Array, p: float, q: float
) -> Any:
    kernel, count = xp.RawKernel(PLAIN_KERNEL, "run_walks"), len(starts)
    factors = np.float32([1 / p, 1, 1 / q]) / np.float32(max(1 / p, 1, 1 / q))

    def run_kernel() -> Array:
        walks = xp.empty((WALK_LENGTH + 1, count), xp.int32)
        sizes = np.int32(count), np.int32(WALK_LENGTH)
        kernel((count // 256 + 1,), (256,), (*csr, starts, walks, *sizes, *factors))
        return walks

    return run_kernel


@functools.lru_cache(1)
def load_ensmallen_graph(config: BenchmarkConfig, kind: str, scale: int) -> Any:
    import ensmallen
    import pandas as pd

    _, offsets, columns = load_graph(config, kind, scale)
    rows = expand_offsets(np, offsets)
    edges = pd.DataFrame({"subject": rows[rows < columns], "object": columns[rows < columns]})
    return ensmallen.Graph.from_pd(directed=False, edges_df=edges.astype(str))


def create_pecanpy_walks(csr: tuple[Array, Array], starts: Array, p: float, q: float) -> Operation:
    """Call the compiled kernel, because the public method converts the walks to strings."""
    from numba_progress import ProgressBar
    from pecanpy import pecanpy

    walker = (pecanpy.FirstOrderUnweighted if p == q == 1 else pecanpy.SparseOTF)(p=p, q=q)
    walker.indptr, walker.indices = (array.astype(np.uint32) for array in csr)
    walker.data = np.ones(len(walker.indices), np.float32)
    functions = walker.get_has_nbrs(), walker.get_move_forward()
    nodes, progress = starts.astype(np.uint32), ProgressBar(total=len(starts), disable=True)
    progress.close()
    run = functools.partial(walker._random_walks, len(nodes), WALK_LENGTH, None, nodes, *functions)
    walker._random_walks(1, WALK_LENGTH, None, nodes[:1], *functions, progress)
    return lambda: run(progress)


def matches_return_rate(g: ew.Graph, walks: np.ndarray, xp: Any, p: float, q: float) -> bool:
    """Compare how often step 4 returns with the exact probability, given the earlier steps."""
    previous, current = xp.asarray(walks[:, 2]), xp.asarray(walks[:, 3])
    neighbors = ew.sample_neighbors(g, current, -1, edge_ids=False)
    is_common = g.has_edges(previous[neighbors.sources], neighbors.neighbors)
    factors = xp.where(is_common, 1, 1 / q)
    totals = xp.bincount(neighbors.sources, factors, len(walks)) + 1 / p - 1 / q
    expected = float((1 / p / totals).sum())
    return bool(abs((walks[:, 4] == walks[:, 2]).sum() - expected) <= 5 * expected**0.5 + 3)


def create_walk_case(
    config: BenchmarkConfig, p: float, q: float, kind: str, scale: int, count: int
) -> Case:
    xp, (g, offsets, columns) = config.xp, load_graph(config, kind, scale)
    starts = select_nodes(config, offsets, count)

    def verify(walks: Array) -> bool:
        sample = walks[:4096].get() if config.on_gpu else walks[:4096]
        return (
            config.are_equal(walks[:, 0], starts)
            and bool(g.has_edges(walks[:, :-1].ravel(), walks[:, 1:].ravel()).all())
            and matches_return_rate(g, sample, xp, p, q)
        )

    baselines: dict[str, Operation] = {}
    if config.on_gpu:
        baselines["plain kernel"] = create_plain_kernel(xp, (offsets, columns), starts, p, q)
    elif import_optional("ensmallen"):
        # By default Ensmallen approximates a step by sampling 100 neighbors, which favors it.
        peer = load_ensmallen_graph(config, kind, scale)
        baselines["Ensmallen"] = lambda: peer.random_walks(
            count, walk_length=WALK_LENGTH + 1, return_weight=1 / p, explore_weight=1 / q
        )
    # PecanPy reads both rows in each biased step, which takes minutes with hubs.
    if not config.on_gpu and import_optional("pecanpy") and (p == q == 1 or kind != "rmat"):
        baselines["PecanPy"] = create_pecanpy_walks((offsets, columns), starts, p, q)
    if not config.on_gpu and p == q == 1 and (pyg_lib := import_optional("pyg_lib")):
        import torch

        tensors = [torch.from_numpy(array).long() for array in (offsets, columns, starts)]
        baselines["pyg-lib"] = lambda: pyg_lib.sampler.random_walk(*tensors, WALK_LENGTH)
    return Case(
        lambda: ew.sample_walks(g, starts, WALK_LENGTH, p=p, q=q, dtype="int32"), verify, baselines
    )


def create_ppr_case(
    config: BenchmarkConfig, kind: str, scale: int, count: int, epsilon: float
) -> Case:
    """The baseline is the compiled kernel of PyG's get_ppr, without its sort and conversions."""
    xp, alpha, (g, offsets, columns) = config.xp, 0.15, load_graph(config, kind, scale)
    sources = select_nodes(config, offsets, count)

    def verify(result: ew.PageRankScores) -> bool:
        """Check the first row. The estimate p leaves the residual s - (p - (1 - a) p P) / a."""
        degrees, size = xp.diff(offsets), int(result.offsets[1])
        estimate = xp.zeros(len(degrees))
        estimate[result.nodes[:size]] = result.scores[:size]
        shares = (estimate / xp.maximum(degrees, 1))[expand_offsets(xp, offsets)]
        residuals = ((1 - alpha) * xp.bincount(columns, shares, len(degrees)) - estimate) / alpha
        residuals[sources[0]] += 1
        return bool(((residuals > -1e-12) & (residuals <= epsilon * degrees)).all())

    baselines: dict[str, Operation] = {}
    if (numba := import_optional("numba")) and import_optional("torch_geometric"):
        from torch_geometric.utils.ppr import _get_ppr

        kernel = numba.jit(nopython=True, parallel=True)(_get_ppr)
        arrays = (array.get() if config.on_gpu else array for array in (offsets, columns, sources))
        host_offsets, host_columns, targets = (array.astype(np.int64) for array in arrays)
        kernel(host_offsets, host_columns, alpha, epsilon, targets[:1])
        baselines["PyG"] = lambda: kernel(host_offsets, host_columns, alpha, epsilon, targets)
    return Case(lambda: ew.compute_ppr(g, sources, alpha, epsilon), verify, baselines)


def _create_ppr_cases(*parameters: tuple[str, int, int, float]) -> dict[str, CaseFactory]:
    return {
        f"ppr, {count} nodes of {kind} {scale}, epsilon {epsilon:g}": functools.partial(
            create_ppr_case, kind=kind, scale=scale, count=count, epsilon=epsilon
        )
        for kind, scale, count, epsilon in parameters
    }


GPU_CASES: dict[str, CaseFactory] = {
    **{
        f"walks, {name}": functools.partial(
            create_walk_case, p=p, q=q, kind="rmat", scale=22, count=2**20
        )
        for name, (p, q) in WALK_PARAMETERS.items()
    },
    **_create_ppr_cases(("rmat", 22, 4096, 1e-5), ("uniform", 20, 4096, 1e-4)),
}
CPU_CASES: dict[str, CaseFactory] = {
    **{
        f"walks, {kind} 17, {name}": functools.partial(
            create_walk_case, p=p, q=q, kind=kind, scale=17, count=2**13
        )
        for kind in ("rmat", "uniform")
        for name, (p, q) in WALK_PARAMETERS.items()
    },
    **_create_ppr_cases(
        ("rmat", 17, 64, 1e-5),
        ("rmat", 17, 512, 1e-4),
        ("uniform", 17, 32, 1e-5),
        ("grid", 16, 32, 1e-5),
    ),
}
