"""The test cases that each process of test_collectives.py runs.

    python collective_cases.py BACKEND DEVICE DIRECTORY RANK WORLD_SIZE CASE...

Every process also has the whole graph, whose single-process results are the reference.
"""

import datetime
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed as dist
from torch_geometric import Index

import edgewise as ew
import edgewise.distributed as ewd
import edgewise.pyg
from edgewise._store_format import open_stored, write_header
from tests.distributed import failure_cases, loader_cases
from tests.distributed.process import (
    DST,
    EDGE_COUNT,
    GRAPHS,
    SRC,
    TIMES,
    Process,
    assert_equal,
    assert_same_result,
)


def check_shard_sizes(process, graph_name):
    shard, graph = process.load_graphs(graph_name)
    assert shard.device.startswith(process.device)
    assert (shard.num_nodes, shard.num_edges) == (graph.num_nodes, graph.num_edges)
    nonzero_count = graph.offsets[shard.rows.stop] - graph.offsets[shard.rows.start]
    imbalance = abs(nonzero_count - len(graph.columns) / process.world_size)
    assert imbalance <= np.diff(graph.offsets).max() + 1


def check_sampling(process, graph_name):
    graphs, rank, rng = process.load_graphs(graph_name), process.rank, process.rng
    graph = graphs[1]
    roots = rng.integers(0, len(graph.offsets) - 1, [20, 0, 45, 1][rank])
    times, excluded = rng.integers(0, 50, len(roots)), rng.choice(graph.edge_ids, 900)
    modes = [{}, {"replace": True}, {"disjoint": True}, {"exclude": excluded, "dtype": "int32"}]
    modes += [{"sources": False, "edge_ids": False}]
    if graph.weights is not None:
        modes += [{"weighted": True}, {"weighted": True, "times": times, "exclude": excluded}]
    if graph.times is not None or graph.node_times is not None:
        modes += [{"times": times, "latest": True}, {"times": times, "before": True, "window": 9}]
    if graph.time_unit:
        modes += [{"times": (1000 * times).astype("M8[ms]"), "window": np.timedelta64(9, "s")}]
    fanouts = [4, -1 if rank else 20, 2]
    if graph.weights is not None:
        hubs = np.argsort(-np.diff(graph.offsets))[:9]
        fanout = int(np.diff(graph.offsets).max()) - 1
        assert_same_result(ew.sample_neighbors, graphs, hubs, fanout, 1, weighted=True)
    for seed, mode in enumerate(modes, 2**63 + 10 * rank):
        assert_same_result(ew.sample_neighbors, graphs, roots, 3 + rank, seed, **mode)
        if not graph_name.startswith("bipartite"):
            assert_same_result(ew.sample_subgraph, graphs, roots, fanouts, seed, **mode)


def check_negatives(process, graph_name):
    graphs, rank = process.load_graphs(graph_name), process.rank
    roots = process.rng.integers(0, len(graphs[1].offsets) - 1, [9, 0, 30, 1][rank])
    for seed, mode in enumerate([{}, {"unique": False}, {"strict": False}], 10 * rank):
        for if_short in "fewer", "pad":
            options = {"seed": seed, "if_short": if_short, **mode}
            assert_same_result(ew.sample_negatives, graphs, 3000 * (rank != 1), **options)
            assert_same_result(ew.sample_negatives_for, graphs, roots, 5 + rank, **options)


def check_forests(process, graph_name):
    graphs = process.load_graphs(graph_name)
    node_count = int(np.sum(graphs[1].num_nodes))
    for mode in {}, {"maximum": True, "symmetric": True}, {"max_rounds": 1, "dtype": "int32"}:
        assert_same_result(ew.spanning_forest, graphs, **mode)
    labels = process.rng.integers(0, node_count, node_count)
    assert_same_result(ew.spanning_forest, graphs, labels=labels)
    assert_same_result(ew.connected_components, graphs)


def check_bipartite_subgraph_raises(process):
    for graph_name in "bipartite", "bipartite_square":
        shard, graph = process.load_graphs(graph_name)
        for g in shard, graph:
            with pytest.raises(ValueError, match="bipartite"):
                ew.sample_subgraph(g, [0], [2, 2])
        with pytest.raises(ValueError, match="bipartite"):
            ewd.NeighborLoader(shard, [2, 2])


def check_pyg_index_is_accepted(process):
    shard, graph = process.load_graphs("undirected")
    roots = torch.tensor([process.rank, 9, 9])
    wrapped = Index(roots.to(process.device))
    expected = ew.sample_subgraph(graph, roots, [3, 3], 1)
    assert_equal(ew.sample_subgraph(shard, wrapped, [3, 3], 1), expected)
    features = ewd.Features(shard, Index(torch.tensor(shard.rows, dtype=torch.int64)))
    assert_equal(features[wrapped], roots)
    assert_equal(next(iter(ewd.NeighborLoader(shard, [3], wrapped, batch_size=3))).n_id[:3], roots)


def check_64_bit_edge_ids(process):
    """Offsetting the ids simulates a graph with more edges than one process can store."""
    graph, offset, path = GRAPHS["undirected"](), 2**40, process.directory / "large_ids"
    if process.rank == 0:
        graph.save(path)
        header = open_stored(path).header
        np.save(path / "edge_ids.npy", graph.edge_ids.astype(np.int64) + offset)
        write_header(path, header._replace(id_bound=header.id_bound + offset))
    dist.barrier()
    shard, roots = ewd.load_graph(path), [process.rank, 9]
    excluded = process.rng.choice(EDGE_COUNT, 900)
    actual = ew.sample_subgraph(shard, roots, [4, 4], 1, exclude=excluded + offset)
    expected = ew.sample_subgraph(graph, roots, [4, 4], 1, exclude=excluded)
    assert_equal(actual.edge_ids - offset, expected.edge_ids)
    assert_equal(ew.spanning_forest(shard).edge_ids - offset, ew.spanning_forest(graph).edge_ids)
    with pytest.raises(ValueError, match="int32"):
        ew.sample_neighbors(shard, [0], 1, dtype="int32")


def check_corrupt_or_missing_graph_raises(process):
    process.load_graphs("undirected")
    directory = process.directory
    if process.rank == 0:
        path = shutil.copytree(directory / "undirected", directory / "corrupt") / "weights.npy"
        path.write_bytes(path.read_bytes()[:-9] + b"\x01" * 9)
    dist.barrier()
    with pytest.raises(ValueError, match=r"weights\.npy"):
        ewd.load_graph(directory / "corrupt")
    with pytest.raises(OSError, match="nonexistent"):
        ewd.load_graph(directory / ("nonexistent" if process.is_last else "undirected"))


def check_convert_matches_save(process):
    directory = process.directory
    paths = [directory / f"shard{i}.csv" for i in range(3)]
    rows = [f"{u},{v},{u * v % 7},{t}\n" for u, v, t in zip(SRC, DST, TIMES, strict=True)]
    if process.rank == 0:
        for path, file_rows in zip(paths, (rows[:100], [], rows[100:]), strict=True):
            path.write_text("src,dst,weight,time\n" + "".join(file_rows))
        (directory / "strings.csv").write_text("src,dst\na,b\n")
    for directed in True, False:
        saved, converted = directory / f"saved_{directed}", directory / f"converted_{directed}"
        if process.rank == 0:
            ew.Graph.from_edges(SRC, DST, SRC * DST % 7, TIMES, directed=directed).save(saved)
        dist.barrier()
        ewd.convert(paths, converted, directed=directed)
        for file in saved.iterdir():
            assert (converted / file.name).read_bytes() == file.read_bytes()
    with pytest.raises(OSError, match="exists"):
        ewd.convert(paths, converted)
    with pytest.raises(ValueError, match=r"strings\.csv"):
        ewd.convert([*paths, directory / "strings.csv"], directory / "invalid")
    assert not (directory / "invalid").exists()


CASES = (
    {
        f"{check.__name__.removeprefix('check_')}-{name}": partial(check, graph_name=name)
        for name in GRAPHS
        for check in (check_shard_sizes, check_sampling, check_negatives, check_forests)
    }
    | {
        f"link_loader-{name}": partial(loader_cases.check_link_loader, graph_name=name)
        for name in loader_cases.LINK_MODES
    }
    | {
        check.__name__.removeprefix("check_"): check
        for check in (
            check_bipartite_subgraph_raises,
            check_pyg_index_is_accepted,
            check_64_bit_edge_ids,
            check_corrupt_or_missing_graph_raises,
            check_convert_matches_save,
            loader_cases.check_loader_matches_pyg_loader_and_trains,
            loader_cases.check_negatives_avoid_the_links_of_all_ranks,
            loader_cases.check_default_links_are_hidden,
            loader_cases.check_features_of_any_type,
            loader_cases.check_feature_cache,
            failure_cases.check_error_on_one_rank_raises_on_all,
            failure_cases.check_invalid_constructor_argument_raises_on_all,
            failure_cases.check_allocation_failure_raises_on_all,
            failure_cases.check_transform_error_raises_on_all,
            failure_cases.check_backend_error_keeps_its_type,
            failure_cases.check_timeout_raises_connection_error,
            failure_cases.check_shutdown,  # must be last
        )
    }
)


def run_cases(backend, device, directory, rank, world_size, case_names):
    """Run until a case fails. The file progress<rank> holds the index of the current case."""
    dist.init_process_group(
        None if backend == "default" else backend,
        f"file://{directory}/rendezvous",
        datetime.timedelta(seconds=60),
        world_size,
        rank,
    )
    process = Process(device, directory, rank, world_size)
    for index, name in enumerate(case_names):
        (directory / f"progress{rank}").write_text(str(index))
        CASES[name](process)


if __name__ == "__main__":
    run_cases(*sys.argv[1:3], Path(sys.argv[3]), *map(int, sys.argv[4:6]), sys.argv[6:])
