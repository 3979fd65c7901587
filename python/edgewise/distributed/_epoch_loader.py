"""The code common to the distributed loaders: epochs, features and their cache."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.sampler import SamplerOutput

from .._arguments import check_integer, get_choice, to_integer_array
from .._backends import Array
from .._duplicates import count_values
from .._times import encode_query_times
from .._torch.compat import get_attribute_dict
from ..pyg._batches import Gather, get_fields, update_attributes
from ..pyg._epochs import BatchSpec, EpochSampler, InputBatcher, derive_seed
from ._communicator import Coroutine, all_gather, check_equal
from ._features import Features, RowCache
from ._sampling import ExcludedLinks, create_request, expand_roots
from ._share import Share

EMPTY_BATCH = BatchSpec(np.empty(0, np.int64), 0)
PILOT_BATCHES = 64


@dataclass(frozen=True, kw_only=True)
class LoaderOptions:
    """The arguments that both loaders have, before validation."""

    num_neighbors: Iterable[int]
    replace: bool
    disjoint: bool
    temporal_strategy: str
    features: Mapping[str, Features] | None
    weighted: bool
    batch_size: int
    shuffle: bool
    drop_last: bool
    transform: Callable[[Data], Any] | None
    cache_bytes: int | None


class EpochLoader:
    """Each batch is one collective call, so a failure at any stage reaches all processes."""

    _graph: Share

    @property
    def cache_hit_rate(self) -> float | None:
        """The fraction of the remote rows so far that came from the cache, or None without any."""
        hit_count = sum(cache.hit_count for cache in self._caches.values())
        read_count = hit_count + sum(cache.miss_count for cache in self._caches.values())
        return hit_count / read_count if read_count else None

    def __len__(self) -> int:
        """Return the number of batches per epoch, which is equal on all processes."""
        return self._batch_count

    def __iter__(self) -> Iterator[Any]:
        """Iterate over the batches of the next epoch."""
        specs, name = (
            chain(self._epoch_sampler, repeat(EMPTY_BATCH)),
            f"next({type(self).__name__})",
        )
        for _ in range(self._batch_count):
            yield self._graph._communicator.run(name, self._load_batch(specs))

    def set_epoch(self, epoch: int) -> None:
        """Select the next epoch.

        Args:
            epoch: The number of the epoch that the next iteration over the loader yields.
        """
        self._epoch_sampler.set_epoch(epoch)

    def _sample_inputs(self, indexes: Tensor, seed: int) -> Coroutine[SamplerOutput]:
        raise NotImplementedError

    def _assemble_batch(self, output: SamplerOutput, gather: Gather) -> Any:
        raise NotImplementedError

    def _convert_times(self, times: Array | None, name: str, input_count: int) -> Tensor | None:
        g = self._graph
        if times is None:
            return None
        times = g._to_tensor(encode_query_times(times, g._header.time_unit, name), name)
        check_input_length(name, times, input_count)
        return times

    def _initialize(
        self, options: LoaderOptions, input_count: int, times: Tensor | None, seed: int
    ) -> Coroutine[None]:
        """Validate the options, and fill the cache. `_sample_inputs` must be ready."""
        g, communicator = self._graph, self._graph._communicator
        strategies = {"uniform": False, "last": True}
        self._request = create_request(
            g,
            {
                "replace": options.replace,
                "weighted": options.weighted,
                "disjoint": options.disjoint or times is not None,
                "latest": get_choice("temporal_strategy", options.temporal_strategy, strategies),
            },
            to_integer_array("num_neighbors", options.num_neighbors),
            input_count,
            times,
            None,
            is_subgraph=True,
        )
        if check_integer("batch_size", options.batch_size) < 1:
            raise ValueError(f"batch_size must be positive, not {options.batch_size}")
        batcher = InputBatcher(input_count, options.batch_size, options.shuffle, options.drop_last)
        self._epoch_sampler, self._transform = EpochSampler(batcher, seed), options.transform
        self._features = dict(sorted((options.features or {}).items()))
        for name, features in self._features.items():
            _check_features(g, name, features)
        settings = {
            "the length of num_neighbors": len(self._request.fanouts),
            "features": {name: features._row_type for name, features in self._features.items()},
            "whether cache_bytes is None": options.cache_bytes is None,
        }
        yield from check_equal(communicator, settings)
        self._batch_count: int = max((yield from all_gather(communicator, len(batcher))))
        self._caches: dict[str, RowCache] = {}
        if options.cache_bytes is not None:
            yield from self._create_caches(batcher, seed, options.cache_bytes)

    def _create_caches(self, batcher: InputBatcher, seed: int, cache_bytes: int) -> Coroutine[None]:
        """Select the remote rows that pilot batches contain most often."""
        cache_bytes = check_integer("cache_bytes", cache_bytes)
        if cache_bytes < 0:
            raise ValueError(f"cache_bytes must not be negative, but is {cache_bytes}")
        pilot_batcher = InputBatcher(batcher.input_count, batcher.batch_size, shuffle=True)
        epochs = repeat(EpochSampler(pilot_batcher, derive_seed(seed, "pilot")), PILOT_BATCHES)
        visited = []
        for spec in islice(chain(*epochs, repeat(EMPTY_BATCH)), PILOT_BATCHES):
            visited.append((yield from self._sample_batch(spec)).node.to(self._graph._node_dtype))
        nodes, counts = count_values(torch.cat(visited))
        nodes = nodes[counts.argsort(descending=True, stable=True)].long()
        tables = [features._local_rows for features in self._features.values()]
        node_bytes = sum(table.itemsize * math.prod(table.shape[1:]) for table in tables)
        for name, features in self._features.items():
            rows = features._graph.rows
            remote_nodes = nodes[(nodes < rows.start) | (nodes >= rows.stop)]
            self._caches[name] = RowCache(remote_nodes[: cache_bytes // max(node_bytes, 1)].clone())
            yield from features._fetch_rows(nodes[:0], self._caches[name])

    def _sample_batch(self, spec: BatchSpec) -> Coroutine[SamplerOutput]:
        indexes = torch.from_numpy(spec.indexes).to(self._graph._communicator.device)
        return self._sample_inputs(indexes, spec.seed)

    def _sample_roots(
        self, roots: Tensor, seed: int, times: Tensor | None, links: ExcludedLinks | None = None
    ) -> Coroutine[SamplerOutput]:
        options = self._request.options | {"seed": seed}
        request = self._request._replace(options=options, root_times=times, links=links)
        subgraph = yield from expand_roots(self._graph, request, roots)
        return SamplerOutput(
            node=subgraph.nodes,
            row=subgraph.dst,
            col=subgraph.src,
            edge=subgraph.edge_ids,
            batch=subgraph.roots,
            num_sampled_nodes=subgraph.nodes_per_hop,
            num_sampled_edges=subgraph.edges_per_hop,
        )

    def _load_batch(self, specs: Iterator[BatchSpec]) -> Coroutine[Any]:
        output, rows = (yield from self._sample_batch(next(specs))), {}
        for name, features in self._features.items():
            rows[name] = yield from features._fetch_rows(output.node, self._caches.get(name))
        data = Data(**rows)
        fields = get_fields(output)[None] | {"num_nodes": len(output.node)}
        update_attributes(get_attribute_dict(data), fields)
        batch = self._assemble_batch(output, lambda _: data)
        return batch if self._transform is None else self._transform(batch)


def check_input_length(name: str, column: Tensor, input_count: int) -> None:
    if len(column) != input_count:
        raise ValueError(f"{name} has length {len(column)}, but there are {input_count} inputs")


def _check_features(g: Share, name: str, features: Any) -> None:
    if not isinstance(features, Features):
        raise TypeError(f"features[{name!r}] must be a Features, not {type(features).__name__}")
    other = features._graph
    if (
        other.device != g.device
        or other._communicator.get_transport() is not g._communicator.get_transport()
    ):
        raise ValueError(f"features[{name!r}] must have the process group and the device of g")
