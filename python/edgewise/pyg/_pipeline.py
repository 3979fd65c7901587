"""The library's batch pipeline, with tensors as its inputs and outputs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._backends import Array, ArrayBackend
from .._backends.torch import get_tensor_backend
from .._row_gather import INT64
from ._batches import Fields, PipelineOutput, append_negative_labels
from ._padding import Capacities

if TYPE_CHECKING:
    from .._core import BatchNegatives, Handle, RelationView, SampleOptions, View

# More id arrays share one allocation, which takes less time. On a GPU they always do.
MAX_SEPARATE_ALLOCATIONS = 8
OPTIONAL_FIELDS = "batch", "num_sampled_nodes", "num_sampled_edges"


class PipelinePool:
    """Idle pipelines, which keep their temporary memory for the next batch."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._backend = get_tensor_backend(torch.empty(0, device=device))
        self._idle: list[Handle] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return PipelinePool, (self._device,)

    @contextmanager
    def borrow_pipeline(self) -> Iterator[Handle]:
        """On exit, the pipeline's work has finished, so its inputs may be freed."""
        try:
            pipeline = self._idle.pop()
        except IndexError:
            (pipeline,) = self._backend.run(_core.pipeline_create)
        try:
            yield pipeline
        finally:
            _core.pipeline_reset((self._backend.device, 0, None), pipeline)
            self._idle.append(pipeline)


@dataclass(frozen=True, kw_only=True)
class SamplingPlan:
    """A sampler's graphs and options, as the library takes them."""

    relations: list[RelationView]
    options: SampleOptions
    hop_count: int
    node_keys: list[Any]  # the key in `Fields` of each node type
    edge_keys: list[Any]  # the same for the first relations; the others have no edges
    is_disjoint: bool
    is_backward: bool
    has_hop_counts: bool


class Inputs(NamedTuple):
    """Nodes or links, on the sampler's device. All but `sources` may be None."""

    sources: Tensor
    source_type: int
    targets: Tensor | None = None
    target_type: int = 0
    input_id: Tensor | None = None
    labels: Tensor | None = None
    times: Tensor | None = None
    returns_times: bool = False
    excludes_links: Array | None = None  # a flag for each relation, on the host


class Request:
    """What the batches of one list of inputs have in common."""

    def __init__(self, plan: SamplingPlan, inputs: Inputs) -> None:
        self.plan, self.inputs = plan, inputs
        self.backend: ArrayBackend = get_tensor_backend(inputs.sources)
        self.members: _core.BatchRequest = {
            "types": len(plan.node_keys),
            "hops": plan.hop_count,
            "sources": self.backend.as_view(inputs.sources, "nodes"),
            "targets": self.backend.as_optional_view(inputs.targets, "edge_label_index"),
            "source_type": inputs.source_type,
            "target_type": inputs.target_type,
        }
        self.options = plan.options.copy()
        self.options["times"] = self.backend.as_optional_view(inputs.times, "times")


@dataclass(slots=True)
class BatchJob:
    """One batch of a request. It must stay referenced from `submit` until `wait`."""

    request: Request
    indexes: Tensor | None  # of the inputs; None for all
    seed: int
    negatives: BatchNegatives
    sampling_backend: ArrayBackend | None = None  # by default that of the request

    def submit(self, pipeline: Handle) -> None:
        request, indexes = self.request, self.indexes
        (self.sampling_backend or request.backend).run(
            _core.pipeline_sample,
            pipeline,
            request.members,
            request.plan.relations,
            request.options,
            self.negatives,
            excludes_links=request.inputs.excludes_links,
            indexes=None if indexes is None else _view_ids(indexes),
            seed=self.seed,
        )

    def wait(self, pipeline: Handle) -> Array:
        """Return the sizes of the sampled batch."""
        plan = self.request.plan
        sizes = np.empty((len(plan.node_keys) + len(plan.relations), plan.hop_count + 1), np.int64)
        backend = self.sampling_backend or self.request.backend
        _core.pipeline_wait(backend.get_execution_context(), pipeline, sizes)
        return sizes

    def collect(
        self, pipeline: Handle, capacities: Capacities | None = None, with_offsets: bool = False
    ) -> PipelineOutput:
        """Wait for the sampling, and enqueue the writing of the output."""
        request, sizes = self.request, self.wait(pipeline)
        plan, inputs, device = request.plan, request.inputs, request.inputs.sources.device
        source_count, target_count = self._count_endpoints()
        if capacities is not None:
            root_counts = {inputs.target_type: target_count}
            root_counts[inputs.source_type] = source_count + root_counts.get(inputs.source_type, 0)
            sizes = capacities.pad_sizes(sizes, root_counts)
        hop_sizes = sizes.tolist()
        lengths = _get_lengths(plan, hop_sizes, with_offsets)
        arrays = _allocate_ids(lengths, device)
        endpoints = times = None
        if inputs.targets is not None:
            endpoints = torch.empty(source_count + target_count, dtype=torch.int64, device=device)
        if inputs.times is not None:
            times = inputs.times.new_empty(source_count)
        _core.pipeline_write(
            request.backend.get_execution_context(),
            pipeline,
            addresses=[*map(Tensor.data_ptr, arrays)],
            lengths=lengths,
            type_count=len(plan.node_keys),
            relation_count=len(plan.relations),
            is_disjoint=plan.is_disjoint,
            is_src_first=plan.is_backward,
            with_offsets=with_offsets,
            padded_sizes=None if capacities is None else sizes,
            endpoints=None if endpoints is None else _view_ids(endpoints),
            times=None if times is None else request.backend.get_view(times, "times"),
        )
        metadata = self._create_metadata(endpoints, times, source_count)
        fields = _create_fields(plan, hop_sizes, iter(arrays), with_offsets)
        return PipelineOutput(fields, metadata, device, capacities is not None)

    def _count_inputs(self) -> int:
        return int((self.request.inputs.sources if self.indexes is None else self.indexes).shape[0])

    def _count_endpoints(self) -> tuple[int, int]:
        input_count = self._count_inputs()
        if self.request.inputs.targets is None:
            return input_count, 0
        target_count = input_count + self.negatives.get("count", 0)
        return input_count if self.negatives.get("keep_sources") else target_count, target_count

    def _select_inputs(self, values: Tensor | None) -> Tensor | None:
        if values is None or self.indexes is None:
            return values
        return values.index_select(0, self.indexes)

    def _create_metadata(
        self, endpoints: Tensor | None, times: Tensor | None, source_count: int
    ) -> tuple[Any, ...]:
        """Return the `metadata` of PyG's sampler output."""
        inputs, count = self.request.inputs, self._count_inputs()
        input_id = self._select_inputs(inputs.input_id)
        if input_id is None and self.indexes is not None:
            input_id = self.indexes
        times = times if inputs.returns_times else None
        if endpoints is None:
            return input_id, times
        if self.negatives.get("keep_sources"):
            amount = self.negatives["count"] // max(count, 1)
            negatives = endpoints[2 * count :].view(amount, count).t().squeeze(1).contiguous()
            return input_id, endpoints[:count], endpoints[count : 2 * count], negatives, times
        pairs, labels = endpoints.view(2, source_count), self._select_inputs(inputs.labels)
        if self.negatives:
            labels = append_negative_labels(labels, count, pairs)
        return input_id, pairs, labels, times


def _view_ids(ids: Tensor) -> View:
    return ids.data_ptr(), ids.numel(), INT64, None


def _get_lengths(plan: SamplingPlan, hop_sizes: list[list[int]], with_offsets: bool) -> list[int]:
    """Return the lengths of the buffers of `pipeline_write`."""
    type_count = len(plan.node_keys)
    counts = [*map(sum, hop_sizes)]
    lengths = [count for count in counts[:type_count] for _ in range(1 + plan.is_disjoint)]
    for relation, count in zip(plan.relations, counts[type_count:], strict=True):
        lengths += 2 * count, count
        if with_offsets:
            node_type = relation["source_type"]
            lengths.append(counts[node_type] - hop_sizes[node_type][-1] + 1)
    return lengths


def _allocate_ids(lengths: list[int], device: torch.device) -> list[Tensor]:
    if len(lengths) <= MAX_SEPARATE_ALLOCATIONS and device.type == "cpu":
        return [torch.empty(length, dtype=torch.int64, device=device) for length in lengths]
    buffer = torch.empty(sum(lengths), dtype=torch.int64, device=device)
    # Unlike views, the parts do not share a version counter. They do not overlap, so that is safe.
    return [*buffer.unsafe_split_with_sizes(lengths)]


def _create_fields(
    plan: SamplingPlan, hop_sizes: list[list[int]], arrays: Iterator[Tensor], with_offsets: bool
) -> Fields:
    fields: Fields = {}
    for key, sizes in zip(plan.node_keys, hop_sizes, strict=False):
        # As in PyG, a homogeneous batch loses the attributes of the data that it does not set.
        values = fields[key] = dict.fromkeys(OPTIONAL_FIELDS) if key is None else {}
        values["n_id"] = next(arrays)
        if plan.is_disjoint:
            values["batch"] = next(arrays)
        if plan.has_hop_counts:
            values["num_sampled_nodes"] = sizes
    for key, sizes in zip(plan.edge_keys, hop_sizes[len(plan.node_keys) :], strict=False):
        values = fields.setdefault(key, {})
        values["edge_index"], values["e_id"] = next(arrays).view(2, sum(sizes)), next(arrays)
        if with_offsets:
            values["offsets"] = next(arrays)
        if plan.has_hop_counts:
            values["num_sampled_edges"] = sizes[:-1]
    return fields
