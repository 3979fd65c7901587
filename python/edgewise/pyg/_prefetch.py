"""Batch prefetching: on side streams for a GPU, and on threads for the CPU."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch import Tensor

from .._backends.torch import TorchCudaBackend

T = TypeVar("T")

MAX_PREFETCH_THREADS = 2  # the serial stages of one batch then overlap with those of another


class SideStreamBackend(TorchCudaBackend):
    """Runs calls on a stream of its own, which is cheaper than making that stream current."""

    def __init__(self, device: int) -> None:
        super().__init__(device)
        self.stream = torch.cuda.Stream(device, priority=-1)
        self._handle = int(self.stream.cuda_stream)

    def get_stream(self) -> int:
        return self._handle


@functools.cache
def get_side_backend(device: int, key: int | str) -> SideStreamBackend:
    """All loaders share the streams, because PyTorch caches free memory per stream."""
    return SideStreamBackend(device)


def record_stream(values: Iterable[Any], stream: torch.cuda.Stream) -> None:
    """Defer the reuse of the tensors' memory until `stream` has read them."""
    for value in values:
        if isinstance(value, Tensor) and value.is_cuda:
            value.record_stream(stream)


def prefetch_batches(batches: Iterator[Any], device: torch.device, depth: int) -> Iterator[Any]:
    """Advance `batches` on a side stream, `depth` batches ahead of the consumer.

    On the consumer's stream, a synchronization or a read of host memory would delay its step.
    """
    side_stream = get_side_backend(device.index, "prefetch").stream
    events = itertools.cycle([torch.cuda.Event() for _ in range(depth + 1)])
    queue: deque[tuple[Any, torch.cuda.Event]] = deque()
    previous_step = torch.cuda.current_stream(device).record_event()
    while True:
        main_stream = torch.cuda.current_stream(device.index)
        # Staying within one training step of the consumer bounds the memory in flight.
        side_stream.wait_event(previous_step)
        with torch.cuda.stream(side_stream):
            for batch in itertools.islice(batches, depth + 1 - len(queue)):
                queue.append((batch, side_stream.record_event(next(events))))
        if not queue:
            return
        main_stream.record_event(previous_step)
        batch, ready = queue.popleft()
        main_stream.wait_event(ready)
        for store in batch.stores:
            record_stream(store.values(), main_stream)
        yield batch


def prefetch_on_threads(
    specs: Iterable[T],
    create_task: Callable[[T], Callable[[], Any]],
    get_state: Callable[[], Any],
    depth: int,
) -> Iterator[Any]:
    """Yield the result of each spec's task, which runs `depth` batches ahead of the consumer.

    A result is discarded if `get_state()` has changed since its task was created. The remaining
    tasks then run on the calling thread, because the state will probably change again.
    """
    remaining = iter(specs)
    queue: deque[tuple[T, Any, Future[Any]]] = deque()
    with ThreadPoolExecutor(min(depth, MAX_PREFETCH_THREADS), "edgewise-prefetch") as executor:
        while True:
            state = get_state()
            for spec in itertools.islice(remaining, depth + 1 - len(queue)):
                queue.append((spec, state, executor.submit(create_task(spec))))
            if not queue or queue[0][1] != state:
                break
            yield queue.popleft()[2].result()
    for spec in itertools.chain([spec for spec, _, _ in queue], remaining):
        yield create_task(spec)()
