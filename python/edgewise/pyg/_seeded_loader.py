"""The code common to both neighbor loaders: seeded epochs, batch layout and prefetching."""

# mypy: disallow-subclassing-any=False
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch_geometric.sampler import BaseSampler

from .._arguments import check_count
from .._backends.torch import unwrap_pyg_index
from .._torch.compat import IndexSamplerMixin, replace_dataset
from ._adjacency import convert_matrices
from ._batches import Output, PipelineOutput, convert_edge_ids
from ._epochs import (
    BatchSpec,
    BatchSpecDataset,
    EpochSampler,
    InputBatcher,
    derive_seed,
    resolve_torch_seed,
)
from ._feature_cache import CachedTable, fill_caches
from ._features import FeatureSource, get_write_state
from ._options import LayoutOptions, SamplerOptions
from ._padding import Capacities
from ._prefetch import MAX_PREFETCH_THREADS, get_side_backend, prefetch_batches, prefetch_on_threads
from ._producer import BatchProducer
from ._sampler import NeighborSampler

EXTRA_SAMPLING_STREAMS = 2  # beyond prefetch_factor
MIN_THREADED_BATCH_SIZE = 128  # a smaller batch takes less time than handing it to a thread


class BatchIterator:
    """Like the iterator of a DataLoader, it has a length."""

    def __init__(self, batches: Iterator[Any], loader: Any) -> None:
        self._batches, self._loader = batches, loader

    def __iter__(self) -> "BatchIterator":
        return self

    def __next__(self) -> Any:
        return next(self._batches)

    def __len__(self) -> int:
        return len(self._loader)


class SeededLoader(IndexSamplerMixin, torch.utils.data.DataLoader):
    """It precedes PyG's loader among the base classes of a loader."""

    def _initialize(
        self,
        data: Any,
        options: SamplerOptions,
        layout: LayoutOptions,
        sampler: BaseSampler | None,
        seed: int | None,
        /,
        **kwargs: Any,
    ) -> None:
        """Create or check the sampler, and initialize PyG's loader with `kwargs`."""
        _check_loader_arguments(kwargs, seed, options.device)
        layout.check_data(data, options.device)
        if sampler is None:
            kwargs.setdefault("share_memory", kwargs.get("num_workers", 0) > 0)
        overrides = {name: kwargs.pop(name) for name in vars(options) if name in kwargs}
        options = dataclasses.replace(options, **overrides)
        converted_data = convert_matrices(data)
        if sampler is None:
            sampler = options.create_sampler(converted_data)
        else:
            if seed is not None and not isinstance(sampler, NeighborSampler):
                raise ValueError(
                    "seed requires neighbor_sampler to be an edgewise.pyg.NeighborSampler, "
                    f"not {type(sampler).__module__}.{type(sampler).__name__}"
                )
            options.check_sampler(sampler)
            seed = getattr(sampler, "seed", None) if seed is None else seed

        self._layout = layout
        self._capacities: Capacities | None = None
        self._features = FeatureSource(
            data,
            options.device,
            kwargs.get("custom_cls"),
            has_cache=layout.cache_bytes is not None,
            omits_features=not layout.gather,
        )
        is_gpu = options.device is not None and options.device.type == "cuda"
        self._gpu = options.device if is_gpu else None
        prefetch_factor = None if kwargs.get("num_workers") else kwargs.pop("prefetch_factor", None)
        super().__init__(
            converted_data,
            options.num_neighbors,
            time_attr=options.time_attr,
            neighbor_sampler=sampler,
            **kwargs,
        )
        for name, value in list(vars(self.input_data).items()):
            setattr(self.input_data, name, unwrap_pyg_index(value))
        self.data, input_count = data, len(self.dataset)
        replace_dataset(self, BatchSpecDataset(input_count))

        batcher = self.batch_sampler
        if kwargs.get("sampler") is None and kwargs.get("batch_sampler") is None:
            shuffle = bool(kwargs.get("shuffle"))
            batcher = InputBatcher(input_count, self.batch_size, shuffle, self.drop_last)
        self._epoch_sampler = EpochSampler(batcher, resolve_torch_seed(seed, self.generator))
        if isinstance(batcher, InputBatcher):
            # Trainers such as Lightning announce an epoch to the sampler, not to the loader.
            self.sampler.set_epoch = self._epoch_sampler.set_epoch
        self._prefetch_depth = self._resolve_prefetch_depth(prefetch_factor)

    @property
    def seed(self) -> int:
        """The `seed` argument, or the seed that was taken from PyTorch's generator."""
        return self._epoch_sampler.seed

    @property
    def epoch(self) -> int:
        """The epoch that the next iteration over the loader yields."""
        return self._epoch_sampler.epoch

    @property
    def cache_hit_rate(self) -> float | None:
        """The fraction of the rows so far that came from the cache, or None if there were none."""
        counts = [table.get_counts() for table in self._get_cached_tables()]
        read_count = sum(reads for _, reads in counts)
        return sum(hits for hits, _ in counts) / read_count if read_count else None

    def set_epoch(self, epoch: int) -> None:
        """Select the next epoch, also in a `sampler` or `batch_sampler` that has `set_epoch`.

        Args:
            epoch: The number of the epoch that the next iteration over the loader yields.
        """
        self._epoch_sampler.set_epoch(epoch)
        for sampler in (self.sampler, self.batch_sampler):
            if hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)

    def state_dict(self) -> dict[str, int]:
        """Return the seed, and the epoch and the index of the batch after the last one yielded."""
        return self._epoch_sampler.get_state()

    def load_state_dict(self, state_dict: Mapping[str, int]) -> None:
        """Make the next iteration over the loader continue from a saved position.

        Args:
            state_dict: The result of `state_dict` for a loader with the same inputs.
        """
        self._epoch_sampler.set_state(state_dict)
        self.set_epoch(self.epoch)

    def __iter__(self) -> Any:
        """Iterate over the batches of the next epoch, which is selected at the first batch."""
        return BatchIterator(self._iterate_epoch(), self)

    def collate_fn(self, index: Any) -> Any:
        """Sample a subgraph, and with `filter_per_worker` convert it to a batch.

        Args:
            index: The indexes of the batch's inputs, as a list or a tensor.
        """
        if not isinstance(index, BatchSpec):
            indexes = torch.as_tensor(index, dtype=torch.int64).numpy(force=True)
            index = BatchSpec(indexes, derive_seed(self.seed, self.epoch, indexes.tobytes()))
        output = self._sample_batch(index)
        return self.filter_fn(output) if self.filter_per_worker else output

    def filter_fn(self, out: Output) -> Any:
        """Gather the features of a sampled subgraph, and apply the transforms.

        Args:
            out: The sampler's output.
        """
        return self._finalize_batch(self._assemble_batch(out))

    def _get_index_sampler(self) -> EpochSampler:
        return self._epoch_sampler

    def _get_sampler(self) -> BaseSampler:
        raise NotImplementedError

    def _sample_inputs(self, inputs: Any, seed: int) -> Output:
        raise NotImplementedError

    def _assemble_batch(self, output: Output) -> Any:
        raise NotImplementedError

    def _finish_initialization(self) -> None:
        layout = self._layout
        if (names := layout.get_changed_names()) and (conflict := self._find_pipeline_conflict()):
            raise ValueError(f"{names[0]} is not supported with {conflict}")
        layout.check_sampler(self._get_sampler())
        tables, producer = self._features.cached_tables, self._create_producer()
        if layout.pad:
            self._capacities = producer.estimate_capacities(self._get_pilot_batcher(), self.seed)
        if tables and layout.cache_bytes is not None:
            visits = producer.count_node_visits(self._get_pilot_batcher(), self.seed, tables)
            fill_caches(tables, visits, layout.cache_bytes)
        if self.num_workers and len(self.dataset):
            # Workers then inherit the caches that the graph builds on first use.
            self._sample_inputs(self.input_data[[0]], 0)

    def _get_pilot_batcher(self) -> InputBatcher:
        batcher = self._epoch_sampler.batcher
        if isinstance(batcher, InputBatcher):
            return batcher
        batch_size = self.batch_size or len(next(iter(batcher), ()))
        return InputBatcher(len(self.dataset), batch_size, shuffle=True)

    def _get_cached_tables(self) -> list[CachedTable]:
        by_type = self._features.cached_tables.values()
        return [table for by_name in by_type for table in by_name.values()]

    def _has_overridden_hooks(self) -> bool:
        hooks = type(self).collate_fn, type(self).filter_fn
        return hooks != (SeededLoader.collate_fn, SeededLoader.filter_fn)

    def _find_pipeline_conflict(self) -> str | None:
        """Name what needs one of PyG's sampler outputs, if anything does."""
        sampler = self._get_sampler()
        if type(sampler) is not NeighborSampler:
            return f"a neighbor_sampler of the class {type(sampler).__name__}"
        if self.transform_sampler_output:
            return "transform_sampler_output"
        if sampler._adds_reverse_types():
            return "subgraph_type='bidirectional' on a heterogeneous graph"
        return "an overridden collate_fn or filter_fn" if self._has_overridden_hooks() else None

    def _create_producer(self) -> BatchProducer:
        return BatchProducer(
            self._get_sampler(),
            self.input_data,
            lambda: getattr(self, "neg_sampling", None),
            self._capacities,
            self._layout.csr,
        )

    def _resolve_prefetch_depth(self, prefetch_factor: int | None) -> int:
        features = self._features
        if prefetch_factor is None and self._gpu is not None:
            return int(features.supports_prefetch)
        if prefetch_factor is None:
            is_large = (self.batch_size or 0) >= MIN_THREADED_BATCH_SIZE
            is_safe = features.supports_prefetch and features.detects_writes
            return MAX_PREFETCH_THREADS if is_large and is_safe else 0
        if check_count("prefetch_factor", prefetch_factor) and not features.supports_prefetch:
            raise ValueError(
                f"prefetch_factor is {prefetch_factor}, but must be 0 if a feature is sparse, is a "
                "TensorFrame or requires a gradient"
            )
        return prefetch_factor

    def _iterate_epoch(self) -> Iterator[Any]:
        if isinstance(sampler := self._get_sampler(), NeighborSampler):
            sampler._begin_epoch()
        for table in self._get_cached_tables():
            table.refresh()
        epochs = self._epoch_sampler
        epoch, first_batch = epochs.epoch, epochs.first_batch
        for batch_count, batch in enumerate(self._iterate_batches(), first_batch + 1):
            epochs.position = epoch, batch_count
            yield batch
        epochs.position = None

    def _iterate_batches(self) -> Any:
        if self.num_workers or self.pin_memory or self._has_overridden_hooks():
            return super().__iter__()
        if self._find_pipeline_conflict() is None:
            return map(self._finalize_batch, self._iterate_pipeline())
        if self._gpu is None:
            return super().__iter__()
        batches: Any = map(self._assemble_batch, map(self._sample_batch, self._epoch_sampler))
        if self._prefetch_depth:
            batches = prefetch_batches(batches, self._gpu, self._prefetch_depth)
        return map(self._finalize_batch, batches)

    def _iterate_pipeline(self) -> Iterator[Any]:
        producer, epochs, depth = self._create_producer(), self._epoch_sampler, self._prefetch_depth
        if depth and self._gpu is not None:
            stream_count = depth + EXTRA_SAMPLING_STREAMS
            backends = [get_side_backend(self._gpu.index, i) for i in range(stream_count)]
            batches = map(self._assemble_batch, producer.generate_outputs(epochs, backends))
            is_slow = self._features.reads_host_memory
            yield from prefetch_batches(batches, self._gpu, depth) if is_slow else batches
        elif depth and producer.sampler.device.type == "cpu" and self._features.is_on_host:
            request, specs = producer.begin_epoch(epochs)

            def create_task(spec: BatchSpec) -> Callable[[], Any]:
                job = producer.create_job(request, spec)
                return lambda: self._assemble_batch(producer.run_job(job))

            yield from prefetch_on_threads(specs, create_task, self._get_data_state, depth)
        else:
            yield from map(self._assemble_batch, producer.generate_outputs(epochs))

    def _get_data_state(self) -> list[Any]:
        neg_sampling = getattr(self, "neg_sampling", None)
        settings = vars(neg_sampling).values() if neg_sampling else ()
        return [*self._features.get_state(), *map(get_write_state, settings)]

    def _sample_batch(self, spec: BatchSpec) -> Output:
        if self._layout.pad or self._layout.csr:
            producer = self._create_producer()
            return producer.run_job(producer.create_job(None, spec))
        return self._sample_inputs(self.input_data[torch.from_numpy(spec.indexes)], spec.seed)

    def _prepare_output(self, output: Output) -> Output:
        sampler = self._get_sampler()
        if self.transform_sampler_output and not isinstance(output, PipelineOutput):
            output = self.transform_sampler_output(output)
        elif type(sampler) is NeighborSampler:
            return output  # its edge ids need no conversion
        return convert_edge_ids(output, sampler.edge_permutation)

    def _finalize_batch(self, batch: Any) -> Any:
        batch = self._features.finalize(batch)
        return batch if self.transform is None else self.transform(batch)


def _check_loader_arguments(
    kwargs: dict[str, Any], seed: int | None, device: torch.device | None
) -> None:
    if seed is not None and kwargs.get("generator") is not None:
        raise ValueError("seed and generator are mutually exclusive")
    if kwargs.get("batch_size", 1) is None:
        raise ValueError("batch_size must be an integer, not None")
    # Lightning reconstructs a loader from its attributes, which include the bound collate_fn.
    collate_fn = kwargs.get("collate_fn")
    owner = getattr(collate_fn, "__self__", None)
    if collate_fn is not None and not isinstance(owner, SeededLoader):
        raise ValueError("collate_fn is not supported; use transform instead")
    for name in ("num_workers", "pin_memory"):
        if kwargs.get(name) and device is not None and device.type == "cuda":
            raise ValueError(f"{name}={kwargs[name]} is not supported with device='{device}'")
