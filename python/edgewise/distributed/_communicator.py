"""The execution of collective calls.

A collective call is a coroutine. In each round it yields one message per rank and receives one
from each rank. If it raises, the exception replaces its next messages, so that all ranks raise.
"""

import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeAlias, TypeVar

import torch
import torch.distributed as dist

from .._backends.base import parse_device
from ._messages import Message
from ._transport import Transport, get_transport, track_call

T = TypeVar("T")
Coroutine: TypeAlias = Generator[Sequence[Message], list[Message], T]

HOST_DEVICE = torch.device("cpu")


def all_gather(communicator: "Communicator", value: Any) -> Coroutine[list[Any]]:
    """Return the `value` of every rank, in rank order."""
    return [received for (received,) in (yield [(value,)] * communicator.size)]


def check_equal(communicator: "Communicator", values: dict[str, Any]) -> Coroutine[None]:
    """Raise ValueError unless each of `values` is equal on all ranks."""
    gathered = yield from all_gather(communicator, values)
    for name in values:
        by_rank = [rank_values[name] for rank_values in gathered]
        if any(value != by_rank[0] for value in by_rank):
            raise ValueError(f"{name} must be equal on all processes, but is {by_rank}")


def _check_initialized() -> None:
    if not dist.is_initialized():
        raise ValueError("call torch.distributed.init_process_group first")


def _get_backends(group: Any) -> dict[str, str]:
    """Return the back end of each device type."""
    # get_backend returns "undefined" for a group whose back end PyTorch chose.
    return dict(pair.split(":") for pair in dist.get_backend_config(group).split(","))


def select_device(group: Any, device: Any) -> torch.device:
    """Return `device`, by default a GPU if `group` uses NCCL or has no back end for the CPU."""
    backends = _get_backends(group)
    if device is None and "cpu" in backends and backends.get("cuda") != "nccl":
        device = "cpu"
    elif device is None:
        device = (group or dist.group.WORLD).bound_device_id or "cuda"
    selected = torch.device(device)
    if selected.type not in backends:
        config = dist.get_backend_config(group)
        raise ValueError(
            f"device is {str(selected)!r}, but the process group's back ends are {config!r}"
        )
    return selected


class Communicator:
    """Runs collective coroutines on a process group. Its construction is collective."""

    def __init__(self, group: Any = None, device: Any = None) -> None:
        _check_initialized()
        self.group, self.rank, self.size = group, dist.get_rank(group), dist.get_world_size(group)
        self.bytes_sent = 0
        backends = _get_backends(group)
        # If `device` is invalid, this one transmits the error.
        self._transport_device = (
            HOST_DEVICE
            if "cpu" in backends
            else torch.device("cuda", parse_device(select_device(group, None)))
        )

        def agree_on_backend() -> Coroutine[None]:
            self.device = torch.empty(0, device=select_device(group, device)).device  # has an index
            if "cpu" not in backends:
                self._transport_device = self.device
            yield from check_equal(self, {"the back end of device": backends[self.device.type]})

        self.run("load_graph or convert", agree_on_backend())
        # Gloo sends host memory, so the tensors of a GPU are staged through the slots.
        self._transport_device = (
            HOST_DEVICE if backends[self.device.type] == "gloo" else self.device
        )

    def get_transport(self) -> Transport:
        _check_initialized()
        return get_transport(self.group, self._transport_device)

    def run(self, name: str, coroutine: Coroutine[T]) -> T:
        """Run `coroutine` to completion. All ranks must pass the same `name`. Calls may nest."""
        with track_call(), closing(coroutine):
            try:
                return self._run_rounds(name, coroutine)
            except Exception as error:
                self.get_transport().report_error(name, error)
                raise

    def _run_rounds(self, name: str, coroutine: Coroutine[T]) -> T:
        call_id, received, round_index = zlib.crc32(name.encode()), None, 0
        while True:
            try:
                messages = coroutine.send(received)  # type: ignore[arg-type]
            except StopIteration as stop:
                result: T = stop.value
                break
            with self._count_bytes() as transport:
                received = transport.exchange_messages(
                    name, (call_id, round_index), messages, self.device
                )
            round_index += 1
        with self._count_bytes() as transport:
            transport.finish_call(name, call_id)
        return result

    @contextmanager
    def _count_bytes(self) -> Iterator[Transport]:
        transport = self.get_transport()
        previous_bytes = transport.bytes_sent
        yield transport
        self.bytes_sent += transport.bytes_sent - previous_bytes
