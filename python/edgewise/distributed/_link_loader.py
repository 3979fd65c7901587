"""A PyG link loader for a distributed graph."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.sampler import NegativeSampling, SamplerOutput

from .._backends import Array
from .._backends.torch import unwrap_tensor
from ..pyg._batches import Gather, append_negative_labels, assemble_link_batch
from ..pyg._epochs import resolve_torch_seed
from ._communicator import Coroutine, all_gather, check_equal
from ._epoch_loader import EpochLoader, LoaderOptions, check_input_length
from ._features import Features
from ._negatives import create_link_graph, sample_negatives, sample_negatives_for
from ._router import gather_rows
from ._sampling import ExcludedLinks
from ._share import Share


class LinkNeighborLoader(EpochLoader):
    """Yields the batches of `edgewise.pyg.LinkNeighborLoader` for this process's links.

    It is collective, and yields empty batches at the end, like `NeighborLoader`. Links have the
    direction of the batches' edges: from a column of the graph to a row.

    Args:
        g: This process's shard of the graph.
        num_neighbors: The fanout of each hop, where -1 selects all edges.
        edge_label_index: This process's links, of shape [2, count]. By default they are the edges
            of the rows `g.rows`, so an undirected edge occurs in both directions.
        edge_label: The label of each link. With binary negatives, which have the label 0, all
            labels are incremented if their minimum over all processes is 0.
        edge_label_time: The time of each link. Later edges are not sampled for it.
        replace: Sample with replacement.
        disjoint: Give each root a separate subgraph. `edge_label_time` implies it.
        temporal_strategy: "uniform", or "last" for the most recent eligible edges.
        neg_sampling: A `NegativeSampling` without weights, a dict of its arguments, "binary" or
            "triplet". Negatives are never edges, self-loops or links of any process.
        exclude_targets: Exclude the edges between the endpoints of each link in a batch, which
            would leak its label to the model.
        features: The node attributes of each batch, by name.
        weighted: Sample edges in proportion to the graph's weights.
        batch_size: The number of links per batch on this process.
        shuffle: Shuffle the links in each epoch.
        drop_last: Drop the last batch of an epoch if it is incomplete.
        seed: Determines the batches of every epoch. The rank is added to it, so that processes
            sample different negatives. By default it comes from PyTorch's generator.
        transform: A function that is applied to each batch.
        cache_bytes: The size of the cache of remote feature rows, as in `NeighborLoader`.
    """

    def __init__(
        self,
        g: Share,
        num_neighbors: Iterable[int],
        edge_label_index: Array | None = None,
        edge_label: Array | None = None,
        edge_label_time: Array | None = None,
        replace: bool = False,
        disjoint: bool = False,
        *,
        temporal_strategy: str = "uniform",
        neg_sampling: NegativeSampling | dict[str, Any] | str | None = None,
        exclude_targets: bool = True,
        features: Mapping[str, Features] | None = None,
        weighted: bool = False,
        batch_size: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        seed: int | None = None,
        transform: Callable[[Data], Any] | None = None,
        cache_bytes: int | None = None,
    ) -> None:
        self._graph, self._exclude_targets = g, exclude_targets
        options = LoaderOptions(
            num_neighbors=num_neighbors,
            replace=replace,
            disjoint=disjoint,
            temporal_strategy=temporal_strategy,
            features=features,
            weighted=weighted,
            batch_size=batch_size,
            shuffle=shuffle,
            drop_last=drop_last,
            transform=transform,
            cache_bytes=cache_bytes,
        )

        # A coroutine, so that an invalid argument on one process raises on all.
        def initialize() -> Coroutine[None]:
            self._links = _resolve_links(g, edge_label_index)
            link_count, self._labels = self._links.shape[1], None
            self._times = self._convert_times(edge_label_time, "edge_label_time", link_count)
            if edge_label is not None:
                self._labels = torch.as_tensor(edge_label, device=self._links.device)
                check_input_length("edge_label", self._labels, link_count)
            self._neg_sampling = NegativeSampling.cast(neg_sampling)
            yield from self._prepare_negatives()
            epoch_seed = (resolve_torch_seed(seed) + g._communicator.rank) % 2**64
            yield from self._initialize(options, link_count, self._times, epoch_seed)

        g._communicator.run("LinkNeighborLoader", initialize())

    def _prepare_negatives(self) -> Coroutine[None]:
        g, neg_sampling, labels = self._graph, self._neg_sampling, self._labels
        if g._header.bipartite:
            raise ValueError("g is bipartite, but a loader requires a graph that is not")
        mode = None if neg_sampling is None else neg_sampling.mode.value
        yield from check_equal(g._communicator, {"the mode of neg_sampling": mode})
        if neg_sampling is None:
            return
        if neg_sampling.src_weight is not None or neg_sampling.dst_weight is not None:
            raise ValueError("src_weight and dst_weight are not supported on a distributed graph")
        if self._times is not None and g._has_node_times:
            raise ValueError(
                "neg_sampling with edge_label_time requires a distributed graph with edge times, "
                "but g has node times"
            )
        if labels is not None and neg_sampling.is_triplet():
            raise ValueError("edge_label must be None with triplet negatives")
        min_label = labels.min().item() if labels is not None and labels.numel() else math.inf
        if min((yield from all_gather(g._communicator, min_label))) == 0 and labels is not None:
            self._labels = labels + 1
        self._link_graph = yield from create_link_graph(g, self._links)

    def _has_triplets(self) -> bool:
        return self._neg_sampling is not None and bool(self._neg_sampling.is_triplet())

    def _add_negatives(
        self, sources: Tensor, targets: Tensor, seed: int
    ) -> Coroutine[tuple[Tensor, Tensor]]:
        if self._neg_sampling is None:
            return sources, targets
        graph, amount = self._link_graph, self._neg_sampling.amount
        if self._has_triplets():
            dst = yield from sample_negatives_for(
                graph, sources.repeat(amount), 1, seed, unique=False
            )
            return sources, torch.cat([targets, dst[:, 0]])
        src, dst = yield from sample_negatives(
            graph, math.ceil(len(sources) * amount), seed, unique=False
        )
        return torch.cat([sources, src]), torch.cat([targets, dst])

    def _sample_inputs(self, indexes: Tensor, seed: int) -> Coroutine[SamplerOutput]:
        links, link_count = self._links[:, indexes], len(indexes)
        sources, targets = yield from self._add_negatives(links[0], links[1], seed)
        roots, times, excluded = torch.cat([sources, targets]), None, None
        if self._times is not None:
            # A negative has the time of the link with its index modulo the link count.
            positions = [
                torch.arange(len(ends), device=roots.device) for ends in (sources, targets)
            ]
            times = gather_rows(self._times, indexes[torch.cat(positions) % max(link_count, 1)])
        if self._request.options["disjoint"]:
            endpoints = torch.arange(len(roots), device=roots.device)
        else:
            roots, endpoints = roots.unique(return_inverse=True)
        if self._exclude_targets and link_count:
            excluded = ExcludedLinks(
                links.flatten(), len(sources), len(targets), self._has_triplets()
            )
        output = yield from self._sample_roots(roots, seed, times, excluded)
        if output.batch is not None:
            output.batch %= max(link_count, 1)
        source_times = None if times is None else times[: len(sources)]
        output.metadata = indexes, *self._describe_links(indexes, endpoints), source_times
        return output

    def _describe_links(self, indexes: Tensor, endpoints: Tensor) -> tuple[Tensor | None, ...]:
        """Return the fields of PyG's `metadata` between the input ids and the times."""
        link_count = len(indexes)
        if self._has_triplets():
            rows = endpoints.view(2 + self._neg_sampling.amount, link_count)
            return rows[0], rows[1], rows[2:].t().squeeze(1).contiguous()
        edge_label_index = endpoints.view(2, len(endpoints) // 2)
        labels = None if self._labels is None else self._labels[indexes]
        if self._neg_sampling is not None:
            labels = append_negative_labels(labels, link_count, edge_label_index)
        return edge_label_index, labels

    def _assemble_batch(self, output: SamplerOutput, gather: Gather) -> Any:
        return assemble_link_batch(output, gather, None, self._neg_sampling)


def _resolve_links(g: Share, edge_label_index: Array | None) -> Tensor:
    if edge_label_index is None:
        rows, columns = g._local_graph.get_edges()
        return torch.stack([columns, rows + g.rows.start])
    links = torch.as_tensor(edge_label_index)
    if links.ndim != 2 or len(links) != 2:
        raise ValueError(f"edge_label_index must have shape [2, count], not {list(links.shape)}")
    links = unwrap_tensor(links, "edge_label_index")
    return torch.stack(
        [g._to_ids(links[side], f"edge_label_index[{side}]", g._header.rows) for side in (0, 1)]
    )
