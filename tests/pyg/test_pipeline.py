"""The batch pipeline under the loaders: its schedules, its link stages and its failures."""

import pytest

pytest.importorskip("torch_geometric")

import torch
from torch_geometric.data import Data

import edgewise as ew
from edgewise.pyg import LinkNeighborLoader, NeighborLoader, _pipeline, _producer
from tests.pyg.helpers import (
    LOADER_CONFIGS,
    collect_epoch,
    create_data,
    create_loader,
    generate_integers,
)
from tests.support.algorithms import force_algorithms


@pytest.mark.parametrize("config", LOADER_CONFIGS)
def test_all_schedules_yield_the_same_batches(config, monkeypatch):
    expected = collect_epoch(create_loader(config, prefetch_factor=0))
    assert collect_epoch(create_loader(config, prefetch_factor=3)) == expected
    loader = create_loader(config)
    outputs = loader._create_producer().generate_outputs(loader._epoch_sampler, [None] * 3)
    assert collect_epoch(map(loader._assemble_batch, outputs)) == expected
    monkeypatch.setattr(_producer, "MAX_RESIDENT_INPUTS", 0)
    assert collect_epoch(create_loader(config)) == expected


@pytest.mark.parametrize("config", ["weighted", "binary", "temporal", "heterogeneous"])
@pytest.mark.parametrize("algorithm", ["sync_free_batch fused_hop", "sync_free_batch", ""])
def test_batches_do_not_depend_on_synchronization(device, config, algorithm):
    expected = collect_epoch(create_loader(config, pad=True, csr=True))
    loader = create_loader(config, pad=True, csr=True, device=device)
    with force_algorithms(algorithm):
        assert collect_epoch(loader) == expected


@pytest.mark.parametrize("time_attr", [None, "edge_time", "time"])
@pytest.mark.parametrize("weight_attr", [None, "edge_weight"])
def test_link_exclusions_equal_those_by_edge_id(device, time_attr, weight_attr):
    """The graph has 8 nodes, so most pairs have parallel edges, and some are self-loops."""
    data = create_data()
    data = Data(
        edge_index=data.edge_index % 8,
        edge_weight=data.edge_weight,
        edge_time=data.edge_time % 3,
        time=data.time[:8] % 3,
        num_nodes=8,
    )
    times = data.edge_time[:24] if time_attr else None
    options = {
        "time_attr": time_attr,
        "weight_attr": weight_attr,
        "batch_size": 6,
        "device": device,
    }
    loader = LinkNeighborLoader(data, [-1], data.edge_index[:, :24], None, times, **options)
    (src, dst), is_sampleable = data.edge_index, data.edge_weight > (0 if weight_attr else -1)
    for batch in (batch.cpu() for batch in loader):
        for root in range(batch.num_sampled_nodes[0]):
            is_expected = is_sampleable & (dst == batch.n_id[root])
            for link in batch.input_id[[root % 6]] if time_attr else batch.input_id:
                is_link = (src == src[link]) & (dst == dst[link]) | (src == dst[link]) & (
                    dst == src[link]
                )
                if time_attr == "edge_time":
                    is_link &= data.edge_time == times[link]
                if time_attr:
                    is_expected &= (
                        data.time[src] if time_attr == "time" else data.edge_time
                    ) <= times[link]
                is_expected &= ~is_link
            actual = batch.e_id[batch.edge_index[1] == root].sort()[0]
            assert actual.tolist() == is_expected.nonzero()[:, 0].tolist()


def test_weighted_sampling_around_excluded_links_matches_sample_subgraph(device):
    data = create_data()
    links = data.edge_index[:, :30]
    loader = LinkNeighborLoader(data, [2, 2], links, weight_attr="edge_weight", device=device)
    output = loader.link_sampler.sample_from_edges(loader.input_data[torch.arange(30)], seed=5)
    g = ew.Graph.from_edges(*data.edge_index.flip(0), data.edge_weight, num_nodes=data.num_nodes)
    exclude = g.find_edges(*torch.cat([links, links.flip(0)], 1))
    expected = ew.sample_subgraph(g, links.unique(), [2, 2], 5, weighted=True, exclude=exclude)
    assert output.edge.tolist() == expected.edge_ids.tolist()


@pytest.mark.parametrize("neg_sampling", [None, "binary", "triplet"])
@pytest.mark.parametrize("disjoint", [False, True])
def test_out_of_range_link_raises(device, neg_sampling, disjoint):
    loader = LinkNeighborLoader(create_data(), [2], disjoint=disjoint, device=device)
    inputs = loader.input_data[torch.arange(4)]
    inputs.row[2] = 99
    neg_sampling = (
        neg_sampling
        and LinkNeighborLoader(create_data(), [], neg_sampling=neg_sampling).neg_sampling
    )
    with pytest.raises(IndexError, match=r"\[2\] is 99"):
        loader.link_sampler.sample_from_edges(inputs, neg_sampling)


def test_source_without_a_negative_raises(device):
    data = Data(edge_index=torch.tensor([[0, 0], [1, 2]]), num_nodes=3)
    with pytest.raises(ValueError, match="node 0 has only 0 non-neighbors"):
        list(LinkNeighborLoader(data, [1], neg_sampling="triplet", device=device))


@pytest.mark.parametrize("prefetch_factor", [0, 2])
def test_loader_is_usable_after_running_out_of_memory(device, monkeypatch, prefetch_factor):
    loader = create_loader("binary", device=device, prefetch_factor=prefetch_factor)
    batches = iter(loader)
    next(batches)
    with monkeypatch.context() as patch:
        patch.setattr(_pipeline, "_get_lengths", lambda *args: [2**58])
        with pytest.raises(RuntimeError, match=r"alloc|memory"):
            list(batches)
    loader.set_epoch(0)
    assert collect_epoch(loader) == collect_epoch(create_loader("binary"))


def test_interleaved_and_abandoned_iterations_are_independent(device):
    loader, reference = create_loader("temporal", device=device), create_loader("temporal")
    expected = [collect_epoch(reference) for _ in range(3)]
    next(iter(loader))
    first, second = zip(*zip(loader, loader, strict=True), strict=True)
    assert [collect_epoch(first), collect_epoch(second)] == expected[1:]


def test_thread_prefetching_sees_a_write_to_the_features():
    data = Data(x=torch.zeros(900, 2), edge_index=generate_integers(900, 2, 3000))
    loader = NeighborLoader(data, [2], batch_size=128)
    assert loader._prefetch_depth
    assert len(iter(loader)) == 8
    for index, batch in enumerate(loader):
        assert torch.equal(batch.x, data.x[batch.n_id])
        if index >= 3:
            data.x += 1
    assert index == 7


@pytest.mark.parametrize("config", ["binary", "temporal", "heterogeneous"])
@pytest.mark.parametrize("max_resident_inputs", [0, 1 << 24])
def test_sampling_streams_wait_for_a_slow_consumer(gpu, config, max_resident_inputs, monkeypatch):
    """A pipeline must not sample again before the consumer's stream has written its batch."""
    expected, batches = collect_epoch(create_loader(config)), []
    monkeypatch.setattr(_producer, "MAX_RESIDENT_INPUTS", max_resident_inputs)
    with torch.cuda.stream(torch.cuda.Stream()):
        for batch in create_loader(config, device="cuda"):
            torch.cuda._sleep(5_000_000)
            batches.append(batch)
        assert collect_epoch(batches) == expected
