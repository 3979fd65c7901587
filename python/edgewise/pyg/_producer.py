"""A loader's batches from the pipeline, without PyG's sampler outputs in between."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.sampler import NegativeSampling

from ._batches import PipelineOutput
from ._epochs import BatchSpec, EpochSampler, InputBatcher, derive_seed
from ._padding import Capacities
from ._pipeline import BatchJob, Request
from ._prefetch import SideStreamBackend, record_stream
from ._sampler import NeighborSampler

if TYPE_CHECKING:
    from .._core import Handle

MAX_RESIDENT_INPUTS = 1 << 24  # more stay on the host, and each batch uploads its own
MIN_PILOT_BATCHES, PILOT_BATCHES, MAX_PILOT_ELEMENTS = 32, 256, 1 << 28


@dataclass(frozen=True)
class BatchProducer:
    """Samples the batches of a loader's current attributes."""

    sampler: NeighborSampler
    inputs: Any  # a NodeSamplerInput or an EdgeSamplerInput
    get_neg_sampling: Callable[[], NegativeSampling | None]
    capacities: Capacities | None = None
    with_offsets: bool = False

    def begin_epoch(self, epochs: EpochSampler) -> tuple[Request | None, Iterator[BatchSpec]]:
        """Return the request for all inputs if they are kept on the device, and the specs."""
        batcher, device = epochs.batcher, self.sampler.device
        is_resident = (
            isinstance(batcher, InputBatcher) and batcher.input_count <= MAX_RESIDENT_INPUTS
        )
        request = self.sampler._create_request(self.inputs) if is_resident else None
        specs = epochs.generate_specs(device if is_resident else None)
        first_specs = list(itertools.islice(specs, 1))  # computes the order of the epoch
        if device.type == "cuda":
            torch.cuda.current_stream(device).synchronize()  # other streams will read the inputs
        return request, itertools.chain(first_specs, specs)

    def create_job(
        self, request: Request | None, spec: BatchSpec, backend: SideStreamBackend | None = None
    ) -> BatchJob:
        """Return a job that samples on the stream of `backend`, or else on the current one."""
        indexes, count = spec.indexes, len(spec.indexes)
        if request is None:
            with torch.cuda.stream(backend.stream) if backend else nullcontext():
                request = self.sampler._create_request(self.inputs[torch.from_numpy(indexes)])
            if backend:
                record_stream(request.inputs, torch.cuda.current_stream(backend.device))
            indexes = None
        input_type, neg_sampling = self.inputs.input_type, self.get_neg_sampling()
        negatives = self.sampler._describe_negatives(input_type, neg_sampling, count)
        return BatchJob(request, indexes, spec.seed, negatives, backend)

    def run_job(self, job: BatchJob) -> PipelineOutput:
        with self.sampler._pipelines.borrow_pipeline() as pipeline:
            job.submit(pipeline)
            return job.collect(pipeline, self.capacities, self.with_offsets)

    def generate_outputs(
        self, epochs: EpochSampler, backends: Sequence[SideStreamBackend | None] = (None,)
    ) -> Iterator[PipelineOutput]:
        """Yield the outputs of an epoch, which are written on the current stream.

        Each of `backends` samples with a pipeline of its own, so all others are sampling later
        batches while one is collected.
        """
        request, specs = self.begin_epoch(epochs)
        pending: deque[tuple[BatchJob, Handle]] = deque()

        def collect_next() -> PipelineOutput:
            job, pipeline = pending.popleft()
            return job.collect(pipeline, self.capacities, self.with_offsets)

        with ExitStack() as stack:
            borrow_pipeline = self.sampler._pipelines.borrow_pipeline
            slots = [(stack.enter_context(borrow_pipeline()), backend) for backend in backends]
            for spec, (pipeline, backend) in zip(specs, itertools.cycle(slots)):
                pending.append((job := self.create_job(request, spec, backend), pipeline))
                job.submit(pipeline)
                if len(pending) == len(slots):
                    yield collect_next()
            while pending:
                yield collect_next()

    def estimate_capacities(self, batcher: InputBatcher, seed: int) -> Capacities:
        plan, pilot_sizes = self.sampler._create_plan(), []
        with self.sampler._pipelines.borrow_pipeline() as pipeline:
            element_count = 0
            for job in self._generate_pilot_jobs(batcher, seed):
                job.submit(pipeline)
                pilot_sizes.append(job.wait(pipeline))
                element_count += pilot_sizes[-1].sum()
                if len(pilot_sizes) >= MIN_PILOT_BATCHES and element_count > MAX_PILOT_ELEMENTS:
                    break
        shape = 1, len(plan.node_keys) + len(plan.relations), plan.hop_count + 1
        return Capacities(np.array(pilot_sizes or np.zeros(shape)), len(plan.node_keys))

    def count_node_visits(
        self, batcher: InputBatcher, seed: int, keys: Iterable[Any]
    ) -> dict[Any, Tensor]:
        """Return how often pilot batches contain each node of the types `keys`."""
        plan, device = self.sampler._create_plan(), self.sampler.device
        node_counts = dict(
            zip(plan.node_keys, self.sampler._topology.node_counts.values(), strict=True)
        )
        counts = {k: torch.zeros(node_counts[k], dtype=torch.int32, device=device) for k in keys}
        for job in self._generate_pilot_jobs(batcher, seed):
            fields = self.run_job(job).fields
            for key, visits in counts.items():
                nodes = fields[key]["n_id"]
                visits.index_add_(0, nodes, torch.ones_like(nodes, dtype=torch.int32))
        return counts

    def _generate_pilot_jobs(self, batcher: InputBatcher, seed: int) -> Iterator[BatchJob]:
        """Yield full batches from all parts of an epoch, with seeds that no epoch uses."""
        batch_size = min(batcher.batch_size, batcher.input_count)
        if batch_size == 0:
            return
        batcher = InputBatcher(batcher.input_count, batch_size, batcher.shuffle, drop_last=True)
        epochs = EpochSampler(batcher, derive_seed(seed, "pilot"))
        stride = max(len(batcher) // PILOT_BATCHES, 1)
        for _ in range(-(-PILOT_BATCHES // len(batcher))):
            request, specs = self.begin_epoch(epochs)
            for spec in itertools.islice(specs, 0, None, stride):
                yield self.create_job(request, spec)
