"""The graphs of the collective test cases, and the state of the process that runs them."""

import dataclasses
from functools import partial

import numpy as np
import torch
import torch.distributed as dist

import edgewise as ew
import edgewise.distributed as ewd

NODE_COUNT, EDGE_COUNT = 300, 4000
RNG = np.random.default_rng(1)  # for data that is equal on all ranks
# The skew produces hubs, self-loops and duplicate edges.
SRC, DST = (NODE_COUNT * RNG.random((2, EDGE_COUNT)) ** 3).astype(np.int64)
WEIGHTS = RNG.choice([0, 1e-9, 0.5, 2, 2, 1e7], EDGE_COUNT).astype(np.float32)
TIMES = RNG.integers(0, 50, EDGE_COUNT)
DENSE_EDGES = np.argwhere(RNG.random((12, 12)) < 0.9).T
FEATURES = RNG.random((NODE_COUNT, 4), np.float32)

define_graph = partial(partial, ew.Graph.from_edges)
GRAPHS = {
    "undirected": define_graph(SRC, DST, WEIGHTS, TIMES, NODE_COUNT + 3, directed=False),
    "directed": define_graph(SRC, DST, (WEIGHTS > 1).astype(np.uint32), TIMES / 2),
    "bipartite": define_graph(SRC % 40, DST, num_nodes=(40, NODE_COUNT)),
    "bipartite_square": define_graph(SRC, DST, num_nodes=(NODE_COUNT, NODE_COUNT)),
    "dense": define_graph(*DENSE_EDGES),
    "dense_undirected": define_graph(*DENSE_EDGES, directed=False),
    "sparse_undirected": define_graph(SRC[:40] % 12, DST[:40] % 12, directed=False),
    "single_edge": define_graph([0], [1]),
    "node_times": define_graph(SRC, DST, num_nodes=NODE_COUNT, node_times=TIMES[:NODE_COUNT]),
    "datetimes": define_graph(SRC, DST, times=TIMES.astype("M8[s]")),
    "split": lambda: ew.split_edges(GRAPHS["undirected"](), seed=1).train,
}


class Process:
    """The state of one rank."""

    def __init__(self, device, directory, rank, world_size):
        self.directory, self.rank, self.world_size = directory, rank, world_size
        self.device = device
        self._device_argument = device if (dist.get_backend(), device) == ("gloo", "cuda") else None
        self.is_last = rank == world_size - 1
        self.rng = np.random.default_rng(100 + rank)
        self._graphs = {}

    def load_graphs(self, name):
        """Return this rank's shard of the graph `name`, and the whole graph."""
        if name not in self._graphs:
            graph = GRAPHS[name]()
            if self.rank == 0:
                graph.save(self.directory / name)
            dist.barrier()
            self._graphs[name] = (
                ewd.load_graph(self.directory / name, device=self._device_argument),
                graph,
            )
            if dist.get_backend() != "gloo":
                # NCCL allows one rank per GPU, so it sends payloads only if none is taken as local.
                self._graphs[name][0]._communicator.get_transport()._rank = None
        return self._graphs[name]


def assert_equal(actual, expected):
    if dataclasses.is_dataclass(expected):
        for field in dataclasses.fields(expected):
            assert_equal(getattr(actual, field.name), getattr(expected, field.name))
    elif isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_equal(*pair)
    elif hasattr(expected, "dtype"):
        actual, expected = torch.as_tensor(actual).cpu(), torch.as_tensor(expected).cpu()
        assert actual.dtype == expected.dtype
        assert torch.equal(actual, expected)
    else:
        assert actual == expected


def assert_same_result(function, graphs, *args, **options):
    assert_equal(*(function(g, *args, **options) for g in graphs))
