"""A PyG node loader for a distributed graph."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.sampler import SamplerOutput

from .._arguments import check_integer, to_integer_array
from .._backends import Array
from .._sampling import sample_subgraph
from .._times import encode_query_times
from .._torch.compat import get_attribute_dict
from ..pyg._batches import assemble_node_batch, get_fields, update_attributes
from ..pyg._epochs import BatchSpec, EpochSampler, InputBatcher, resolve_torch_seed
from ._communicator import Coroutine, all_gather
from ._features import Features
from ._share import Share

EMPTY_BATCH = BatchSpec(np.empty(0, np.int64), 0)


class NeighborLoader:
    """Yields the batches of `edgewise.pyg.NeighborLoader` for this process's input nodes.

    Construction and each iteration step are collective. A process that has exhausted its inputs
    yields empty batches until all have, which keeps DistributedDataParallel synchronized. In
    `edge_index`, edges point from the columns of a graph row to that row's node.

    Args:
        g: This process's shard of the graph.
        num_neighbors: The fanout of each hop, where -1 selects all edges.
        input_nodes: This process's root nodes, as ids or as a boolean mask over all nodes. By
            default they are `g.rows`.
        input_time: The time of each input node. Later edges are not sampled for it.
        replace: Sample with replacement.
        disjoint: Give each root a separate subgraph. `input_time` implies it.
        features: The node attributes of each batch, by name.
        weighted: Sample edges in proportion to the graph's weights.
        batch_size: The number of input nodes per batch on this process.
        shuffle: Shuffle the inputs in each epoch.
        drop_last: Drop the last batch of an epoch if it is incomplete.
        seed: Determines the batches of every epoch. By default it comes from PyTorch's generator.
        transform: A function that is applied to each batch.
    """

    def __init__(
        self,
        g: Share,
        num_neighbors: Iterable[int],
        input_nodes: Array | None = None,
        input_time: Array | None = None,
        replace: bool = False,
        disjoint: bool = False,
        *,
        features: Mapping[str, Features] | None = None,
        weighted: bool = False,
        batch_size: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        seed: int | None = None,
        transform: Callable[[Data], Any] | None = None,
    ) -> None:
        self._graph, self._features, self._transform = g, dict(features or {}), transform
        self._replace, self._disjoint, self._weighted = replace, disjoint, weighted

        # A coroutine, so that an invalid argument on one process raises on all.
        def initialize() -> Coroutine[int]:
            self._fanouts = to_integer_array("num_neighbors", num_neighbors)
            g._check_request(
                self._fanouts, {"replace": replace, "weighted": weighted}, 0, is_subgraph=True
            )
            self._nodes, self._input_ids = _resolve_input_nodes(g, input_nodes)
            input_count = len(self._nodes)
            times = encode_query_times(input_time, g._header.time_unit, "input_time")
            self._times = None if times is None else g._to_tensor(times, "input_time")
            if self._times is not None and len(self._times) != input_count:
                raise ValueError(
                    f"input_time has length {len(self._times)}, but there are {input_count} inputs"
                )
            if check_integer("batch_size", batch_size) < 1:
                raise ValueError(f"batch_size must be positive, not {batch_size}")
            batcher = InputBatcher(input_count, batch_size, shuffle, drop_last)
            self._epoch_sampler = EpochSampler(batcher, resolve_torch_seed(seed))
            batch_counts: list[int] = yield from all_gather(g._communicator, len(batcher))
            return max(batch_counts)

        self._batch_count = g._communicator.run("NeighborLoader", initialize())

    def __len__(self) -> int:
        """Return the number of batches per epoch, which is equal on all processes."""
        return self._batch_count

    def __iter__(self) -> Iterator[Any]:
        """Iterate over the batches of the next epoch."""
        for spec in islice(chain(self._epoch_sampler, repeat(EMPTY_BATCH)), self._batch_count):
            batch = assemble_node_batch(self._sample_batch(spec), self._gather_features)
            yield batch if self._transform is None else self._transform(batch)

    def set_epoch(self, epoch: int) -> None:
        """Select the next epoch.

        Args:
            epoch: The number of the epoch that the next iteration over the loader yields.
        """
        self._epoch_sampler.set_epoch(epoch)

    def _sample_batch(self, spec: BatchSpec) -> SamplerOutput:
        indexes = torch.from_numpy(spec.indexes).to(self._nodes.device)
        times = None if self._times is None else self._times[indexes]
        subgraph = sample_subgraph(  # type: ignore[call-overload]
            self._graph,
            self._nodes[indexes],
            self._fanouts,
            spec.seed,
            weighted=self._weighted,
            replace=self._replace,
            disjoint=self._disjoint,
            times=times,
        )
        return SamplerOutput(
            node=subgraph.nodes,
            row=subgraph.dst,
            col=subgraph.src,
            edge=subgraph.edge_ids,
            batch=subgraph.roots,
            num_sampled_nodes=subgraph.nodes_per_hop,
            num_sampled_edges=subgraph.edges_per_hop,
            metadata=(self._input_ids[indexes], times),
        )

    def _gather_features(self, output: SamplerOutput) -> Data:
        batch = Data(**{name: features[output.node] for name, features in self._features.items()})
        fields = get_fields(output)[None] | {"num_nodes": len(output.node)}
        update_attributes(get_attribute_dict(batch), fields)
        return batch


def _resolve_input_nodes(g: Share, input_nodes: Array | None) -> tuple[Tensor, Tensor]:
    """Return the input nodes and their `input_id`, which for a mask is the node, as in PyG."""
    device, node_count = g._communicator.device, g._header.rows
    if input_nodes is None:
        input_nodes = torch.arange(g.rows.start, g.rows.stop, device=device)
    nodes = g._to_tensor(input_nodes, "input_nodes")
    if nodes.dtype != torch.bool:
        return g._to_ids(nodes, "input_nodes", node_count), torch.arange(len(nodes), device=device)
    if len(nodes) != node_count:
        raise ValueError(
            f"input_nodes is a mask of length {len(nodes)}, but the graph has {node_count} nodes"
        )
    nodes = nodes.nonzero()[:, 0]
    return nodes, nodes
