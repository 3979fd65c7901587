"""Collective test cases in which one process fails."""

import datetime
import itertools
import os
from unittest import mock

import pytest
import torch
import torch.distributed as dist

import edgewise as ew
import edgewise.distributed as ewd
from edgewise._backends.torch import TorchBackend
from edgewise.distributed import _transport
from tests.distributed.process import NODE_COUNT, assert_equal, assert_same_result


def check_error_on_one_rank_raises_on_all(process):
    graphs, is_last = process.load_graphs("undirected"), process.is_last
    shard = graphs[0]
    for error_type, pattern, invalid in [
        (IndexError, r"nodes\[1\] is 999", {"nodes": [0, 999]}),
        (TypeError, "integers", {"nodes": [0.5]}),
        (ValueError, "fanout.*1.* -5", {"fanouts": [2, -5]}),
        (TypeError, "unknown_option", {"unknown_option": 1}),
        (ValueError, "induced", {"edges": "induced"}),
    ]:
        arguments = {"nodes": [1], "fanouts": [2, 2]} | (invalid if is_last else {})
        with pytest.raises(error_type, match=pattern):
            ew.sample_subgraph(shard, **arguments)
    with pytest.raises(ValueError, match="node 0 has only"):
        ew.sample_negatives_for(shard, [0] * is_last, NODE_COUNT)
    with pytest.raises(MemoryError):  # on the owner of node 0, which would need 16 TiB
        ew.sample_neighbors(shard, [0] * 4096 * is_last, 2**30, replace=True)
    with pytest.raises(ValueError, match="hard"):
        ew.sample_negatives_for(shard, [0], 1, hard=is_last)
    if process.world_size > 1:
        with pytest.raises(ValueError, match="together"):
            ew.sample_subgraph(shard, [1], [2] * (1 + is_last))
    assert_same_result(ew.sample_subgraph, graphs, [5, 5, 7], [2, 2], 1)


def check_invalid_constructor_argument_raises_on_all(process):
    graphs, is_last = process.load_graphs("undirected"), process.is_last
    shard, path = graphs[0], process.directory / "undirected"
    weighted_negatives = {"mode": "binary", "dst_weight": torch.ones(shard.num_nodes)}
    constructors = {
        ewd.load_graph: {"path": path},
        ewd.convert: {"shards": [], "path": path},
        ewd.NeighborLoader: {"g": shard, "num_neighbors": [2], "cache_bytes": 0},
        ewd.LinkNeighborLoader: {"g": shard, "num_neighbors": [2], "neg_sampling": "binary"},
    }
    for constructor, error_type, pattern, invalid in [
        (ewd.load_graph, TypeError, "int", {"path": 5}),
        (ewd.load_graph, ValueError, "device is 'meta'", {"device": "meta"}),
        (ewd.load_graph, FileNotFoundError, "missing", {"path": path / "missing"}),
        (ewd.convert, TypeError, "int", {"path": 5}),
        (ewd.NeighborLoader, TypeError, "must be a Features", {"features": {"x": [1]}}),
        (ewd.NeighborLoader, ValueError, "cache_bytes.*-1", {"cache_bytes": -1}),
        (
            ewd.LinkNeighborLoader,
            IndexError,
            r"index\[1\]\[0\] is 999",
            {"edge_label_index": [[0], [999]]},
        ),
        (ewd.LinkNeighborLoader, ValueError, r"shape \[2, count\]", {"edge_label_index": [0, 1]}),
        (ewd.LinkNeighborLoader, ValueError, "edge_label has length 1", {"edge_label": [1]}),
        (ewd.LinkNeighborLoader, ValueError, "dst_weight", {"neg_sampling": weighted_negatives}),
    ]:
        with pytest.raises(error_type, match=pattern):
            constructor(**constructors[constructor] | (invalid if is_last else {}))
    if process.world_size > 1:
        with pytest.raises(ValueError, match="neg_sampling must be equal"):
            ewd.LinkNeighborLoader(shard, [2], neg_sampling="binary" if is_last else None)
        with pytest.raises(ValueError, match="cache_bytes is None must be equal"):
            ewd.NeighborLoader(shard, [2], cache_bytes=0 if is_last else None)
    with pytest.raises(ValueError, match="node times"):
        ewd.LinkNeighborLoader(
            process.load_graphs("node_times")[0], [2], [[0], [1]], None, [3], neg_sampling="binary"
        )
    assert_same_result(ew.sample_subgraph, graphs, [5, 5, 7], [2, 2], 1)


def fail_call(function, call_index, error):
    """Return a wrapper of `function` whose call number `call_index` raises `error`."""
    counter = itertools.count()

    def call_or_raise(*args):
        if next(counter) == call_index:
            raise error
        return function(*args)

    return call_or_raise


def check_allocation_failure_raises_on_all(process):
    """Fail each allocation of a link batch in turn, on the last rank."""
    shard, _ = process.load_graphs("directed")
    features = {
        "x": ewd.Features(shard, torch.tensor(shard.rows, dtype=torch.int64)[:, None].repeat(1, 40))
    }
    links = torch.arange(40).view(2, 20) * 7
    options = {"neg_sampling": "binary", "features": features, "batch_size": 20, "seed": 1}
    (expected,) = loader = ewd.LinkNeighborLoader(shard, [3], links, **options)
    for owner, name, error in [
        (TorchBackend, "allocate", MemoryError("injected")),
        (_transport.Transport, "_allocate_bytes", torch.OutOfMemoryError("injected")),
        (_transport, "decode_message", RuntimeError("injected: can't allocate memory")),
    ]:
        for call_index in itertools.count():
            loader.set_epoch(0)
            failing = fail_call(getattr(owner, name), call_index if process.is_last else -1, error)
            # Without padding, each large message needs the buffers of an exact exchange.
            with (
                mock.patch.object(owner, name, failing),
                mock.patch.object(_transport, "MAX_PADDED_BYTES", 0),
            ):
                try:
                    (batch,) = loader
                    break
                except Exception as raised:
                    outcome = type(raised), "injected" in str(raised)
            assert outcome == (type(error), True)
        assert call_index > 0 or process.world_size == 1
        assert_equal(list(batch.to_dict().values()), list(expected.to_dict().values()))


def check_transform_error_raises_on_all(process):
    shard, _ = process.load_graphs("directed")
    other_shard, _ = process.load_graphs("undirected")
    features = ewd.Features(other_shard, torch.tensor(other_shard.rows, dtype=torch.int64))
    errors = []

    def add_features(batch):
        if errors and process.is_last:
            raise errors[0]
        batch.x = features[batch.n_id]  # a collective call inside another
        return batch

    loader = ewd.NeighborLoader(shard, [2], [1, 2], batch_size=2, transform=add_features)
    for error, peer_type in [
        (KeyError("injected"), KeyError),
        (ZeroDivisionError("injected" + "\N{SNOWMAN}" * 9000), ZeroDivisionError),
        (ConnectionResetError("injected"), OSError),  # it is not from the back end
        (UnicodeDecodeError("ascii", b"", 0, 1, "injected"), ValueError),
    ]:
        errors.append(error)
        with pytest.raises(Exception, match="injected") as raised:
            next(iter(loader))
        assert type(raised.value) is (type(error) if process.is_last else peer_type)
        assert process.is_last or f"on process {process.world_size - 1}" in str(raised.value)
        errors.clear()
        (batch,) = loader
        assert_equal(batch.x, batch.n_id)


def check_backend_error_keeps_its_type(process):
    graphs = process.load_graphs("undirected")
    group_sizes = []

    def raise_error(*args, group):
        group_sizes.append(group.size())
        raise dist.DistBackendError("unhandled cuda error")

    with (
        mock.patch.object(dist, "all_to_all_single", raise_error),
        pytest.raises(dist.DistBackendError),
    ):
        ew.sample_subgraph(graphs[0], [1], [2])
    assert group_sizes == [process.world_size]  # the failed group is not used to report the error
    assert_same_result(ew.sample_subgraph, graphs, [5, 5, 7], [2, 2], 1)


def check_timeout_raises_connection_error(process):
    """The last rank does not make a call. The local error of another rank is not replaced."""
    if process.world_size == 1:
        return
    process.load_graphs("undirected")
    group = dist.new_group()
    shard = ewd.load_graph(process.directory / "undirected", group=group)
    group.set_timeout(datetime.timedelta(seconds=0.2))
    if process.rank == 1 and not process.is_last:
        with pytest.raises(IndexError, match="-1"):
            ew.sample_neighbors(shard, [-1], 2)
    elif not process.is_last:
        with pytest.raises(ConnectionError, match="in time"):
            ew.sample_neighbors(shard, [1], 2)
    dist.barrier()


def check_shutdown(process):
    """A single rank releases its group. Otherwise the last rank exits, and the others raise."""
    shard, _ = process.load_graphs("undirected")
    dist.barrier()
    if process.world_size == 1:
        dist.destroy_process_group()
        return
    if not process.is_last:
        with pytest.raises(ConnectionError, match="another process has exited"):
            ew.sample_subgraph(shard, [1], [2])
    os._exit(0)  # a group that has lost a member cannot be destroyed
