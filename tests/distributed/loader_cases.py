"""Collective test cases of the loaders and of features."""

import copy

import numpy as np
import torch
import torch.distributed as dist
from torch_geometric.data import Data
from torch_geometric.nn import SAGEConv
from torch_geometric.sampler import NegativeSampling

import edgewise.distributed as ewd
import edgewise.pyg
from tests.distributed.process import DST, FEATURES, SRC, assert_equal

BINARY, TRIPLET = NegativeSampling("binary", 1.5), NegativeSampling("triplet", 2)
LINK_MODES = {
    "directed": [
        {},
        {"neg_sampling": BINARY, "labels": True},
        {"neg_sampling": "triplet", "weighted": True},
        {"neg_sampling": TRIPLET, "disjoint": True, "replace": True},
        {"neg_sampling": "binary", "times": True, "temporal_strategy": "last"},
        {"exclude_targets": False, "labels": True},
    ],
    "undirected": [
        {"neg_sampling": "binary", "weighted": True},
        {"neg_sampling": TRIPLET, "times": True},
        {"neg_sampling": BINARY, "disjoint": True},
    ],
    "node_times": [{"times": True}],
    "dense": [{"neg_sampling": BINARY}],
}


def create_data(graph):
    """Return the graph as PyG data with an edge for each nonzero, and the ids of those edges."""
    node_count, edge_ids = graph.num_nodes, torch.tensor(graph.edge_ids)
    rows = np.repeat(np.arange(node_count), np.diff(graph.offsets))
    data = Data(torch.arange(node_count)[:, None], torch.tensor(np.stack([graph.columns, rows])))
    for name, values in (
        ("edge_weight", graph.weights),
        ("edge_time", graph.times),
        ("node_time", graph.node_times),
    ):
        if values is not None:
            data[name] = torch.tensor(values)
    return data, edge_ids


def assert_same_batches(loader, reference, edge_ids):
    """After the batches of `reference`, a rank yields empty ones."""
    expected_batches = list(reference)
    for index, batch in enumerate(loader):
        if index >= len(expected_batches):
            assert batch.num_nodes == len(batch.input_id) == 0
            continue
        expected = expected_batches[index]
        expected.e_id = edge_ids[expected.e_id]
        names = set(expected.keys()) - {"edge_weight", "edge_time", "node_time"}
        assert set(batch.keys()) == names | {"num_nodes"}
        for name in names:
            assert_equal(batch[name], expected[name])
    assert len(loader) >= len(expected_batches)


def create_id_features(shard):
    return {"x": ewd.Features(shard, torch.tensor(shard.rows, dtype=torch.int64)[:, None])}


def to_pair_set(edge_index):
    return set(map(tuple, edge_index.t().tolist()))


def check_loader_matches_pyg_loader_and_trains(process):
    shard, _ = process.load_graphs("directed")
    x, y = torch.from_numpy(FEATURES[: shard.num_nodes]), torch.arange(shard.num_nodes) % 3
    path = process.directory / "x.npy"
    if process.rank == 0:
        np.save(path, x)
    dist.barrier()
    features = {"x": ewd.Features(shard, path), "y": ewd.Features(shard, y[shard.rows])}
    inputs = torch.tensor(process.rng.permutation(len(x))[: [50, 7, 0, 20][process.rank]])
    options = {"batch_size": 16, "shuffle": True, "seed": 3}
    loader = ewd.NeighborLoader(shard, [4, 3], inputs, features=features, **options)
    data = Data(x, torch.tensor(np.stack([DST, SRC])), y=y)
    reference = edgewise.pyg.NeighborLoader(data, [4, 3], inputs, **options) if len(inputs) else []
    model = torch.nn.parallel.DistributedDataParallel(SAGEConv(4, 3).to(process.device))
    initial_state = copy.deepcopy(model.state_dict())
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(2):
        expected = list(reference)
        assert len(loader) == 4
        for i, batch in enumerate(loader):
            if i < len(expected):
                for name, value in expected[i]:
                    assert_equal(batch[name], value)
            else:
                assert batch.batch_size == batch.num_nodes == 0
            logits = model(batch.x, batch.edge_index)[: batch.batch_size]
            torch.nn.functional.cross_entropy(logits, batch.y[: batch.batch_size]).backward()
            optimizer.step()
    for name, value in model.state_dict().items():
        rank_0_value = value.clone()
        dist.broadcast(rank_0_value, 0)
        assert torch.equal(rank_0_value, value)  # also fails for NaN
        assert not torch.equal(value, initial_state[name])


def check_link_loader(process, graph_name):
    shard, graph = process.load_graphs(graph_name)
    (data, edge_ids), features = create_data(graph), create_id_features(shard)
    link_count = [45, 17, 0, 20][process.rank]
    indexes = torch.tensor(process.rng.integers(0, data.num_edges, link_count))
    links = data.edge_index[:, indexes]
    for seed, mode in enumerate(LINK_MODES[graph_name]):
        options = mode | {"batch_size": 20, "shuffle": True, "seed": seed}
        attributes = {}
        if options.pop("labels", False):
            options["edge_label"] = torch.arange(link_count) % 3
        if options.pop("times", False):
            has_edge_times = "edge_time" in data
            attributes["time_attr"] = "edge_time" if has_edge_times else "node_time"
            options["edge_label_time"] = data.edge_time[indexes] if has_edge_times else indexes % 50
        loader = ewd.LinkNeighborLoader(shard, [4, 3], links, features=features, **options)
        options["seed"] += process.rank
        if options.pop("weighted", False):
            attributes["weight_attr"] = "edge_weight"
        reference = (
            edgewise.pyg.LinkNeighborLoader(data, [4, 3], links, **options, **attributes)
            if link_count
            else []
        )
        assert_same_batches(loader, reference, edge_ids)


def check_negatives_avoid_the_links_of_all_ranks(process):
    """The links are half of all non-edges, so unchecked negatives would often be links."""
    for graph_name in "dense", "sparse_undirected":
        shard, graph = process.load_graphs(graph_name)
        data, edge_ids = create_data(graph)
        pairs = to_pair_set(torch.combinations(torch.arange(graph.num_nodes)).t())
        non_edges = sorted((pairs | {pair[::-1] for pair in pairs}) - to_pair_set(data.edge_index))
        rank_links = torch.tensor(non_edges[::2]).t().tensor_split(process.world_size, 1)
        links = rank_links[process.rank]
        options = {"neg_sampling": NegativeSampling("binary", 30), "seed": 5}
        loader = ewd.LinkNeighborLoader(
            shard, [2], links, features=create_id_features(shard), batch_size=999, **options
        )
        options["seed"] += process.rank
        all_links = torch.cat([links, *rank_links], 1)
        batches = [list(range(links.shape[1]))]
        reference = edgewise.pyg.LinkNeighborLoader(
            data, [2], all_links, batch_sampler=batches, **options
        )
        assert_same_batches(loader, reference, edge_ids)
        (batch,) = loader
        assert to_pair_set(batch.n_id[batch.edge_label_index[:, batch.edge_label == 0]]) <= set(
            non_edges[1::2]
        )


def check_default_links_are_hidden(process):
    shard, graph = process.load_graphs("undirected")
    edge_index = create_data(graph)[0].edge_index
    torch.manual_seed(1)
    visited, negatives = set(), []
    for batch in ewd.LinkNeighborLoader(shard, [-1], neg_sampling="binary", batch_size=1500):
        pairs = batch.n_id[batch.edge_label_index]
        links, roots = to_pair_set(pairs[:, batch.edge_label == 1]), set(pairs.flatten().tolist())
        expected = {
            (u, v) for u, v in to_pair_set(edge_index) - links if v in roots and (v, u) not in links
        }
        assert to_pair_set(batch.n_id[batch.edge_index]) == expected
        visited |= links
        negatives += pairs[:, batch.edge_label == 0].t().tolist()
    assert visited == {(u, v) for u, v in to_pair_set(edge_index) if v in shard.rows}
    dist.all_gather_object(first_negatives := [None] * process.world_size, str(negatives[:9]))
    assert len(set(first_negatives)) == process.world_size


def check_features_of_any_type(process):
    shard, _ = process.load_graphs("directed")
    nodes = process.rng.integers(0, shard.num_nodes, [900, 0, 5, 1][process.rank])
    values = FEATURES[: shard.num_nodes]
    tables = [
        values.T.copy().T,
        values[:, :0],
        values[:, 0] > 0.5,
        values.view(np.uint16).reshape(-1, 2, 4),
    ]
    for table in [*tables, values * 1j, np.tile(values, 600)]:
        features = ewd.Features(shard, table[shard.rows.start : shard.rows.stop])
        for _ in range(2):  # the second call predicts its message sizes
            assert_equal(features[nodes], table[nodes])


def check_feature_cache(process):
    shard, _ = process.load_graphs("undirected")
    x = torch.arange(shard.num_nodes, dtype=torch.float32)[:, None].repeat(1, 30)
    local_x = x[shard.rows].to(process.device)
    features = {"x": ewd.Features(shard, local_x), "y": create_id_features(shard)["x"]}
    row_bytes, hit_rates = 30 * 4 + 8, []

    def run_epoch(loader):
        remote_nodes = []
        for batch in loader:
            assert_equal(batch.x, x[batch.n_id.cpu()])
            assert_equal(batch.y[:, 0], batch.n_id)
            remote_nodes += [node for node in batch.n_id.tolist() if node not in shard.rows]
        return np.array(remote_nodes, int)

    for row_count in 20 * (process.rank != 2), shard.num_nodes:
        options = {"features": features, "batch_size": 20, "shuffle": True, "seed": process.rank}
        inputs = torch.arange(100)
        loader = ewd.NeighborLoader(
            shard, [3], inputs, cache_bytes=row_count * row_bytes, **options
        )
        assert loader.cache_hit_rate is None
        remote_nodes = run_epoch(loader)
        hit_rates.append(loader.cache_hit_rate)
        if len(remote_nodes):
            best_hit_rate = np.sort(np.bincount(remote_nodes))[::-1][:row_count].sum() / len(
                remote_nodes
            )
            assert 0.6 * best_hit_rate <= loader.cache_hit_rate <= best_hit_rate
    assert hit_rates[1] is None if process.world_size == 1 else hit_rates[1] > 0.9

    # An update on one rank must reach the caches of the others.
    dist.broadcast_object_list(updated_rows := [shard.rows], 0)
    x[updated_rows[0]] += 1
    if process.rank == 0:
        local_x += 1
    run_epoch(loader)
