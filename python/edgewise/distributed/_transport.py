"""The all-to-all exchange of messages.

`all_to_all_single` requires receivers to know the message sizes. To avoid a separate exchange of
sizes, each message is sent with a header in a slot whose capacity all ranks predict from earlier
rounds. If a message exceeds it, all ranks allocate exact buffers, confirm that they have, and then
exchange those. A rank's message to itself is not copied.

The slots are allocated in advance, so wherever a rank fails, it can send the error in the next
exchange of slots, for which the other ranks are then waiting.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary, ref

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from ._messages import (
    MAX_FIELDS,
    EncodedMessage,
    Message,
    align_size,
    count_bytes,
    decode_message,
    deserialize_error,
    encode_messages,
    normalize_message,
    serialize_error,
)

RoundTag: TypeAlias = tuple[int, int]  # (call id, round index or FAILED or FINISHED)

FAILED, FINISHED = -1, -2
# The int64 header: the round tag, the sender's maximum message size, padding, and the layout.
HEADER_BYTES = 8 * (4 + 2 * MAX_FIELDS)
MIN_CAPACITY = 1024  # holds an error
MAX_PADDED_BYTES = 8 << 20  # above this, two more exchanges cost less than the padding
GLOO_TRANSPORT_SOURCE = "gloo/transport/"  # cited by Gloo's errors for a lost peer or a timeout


class Slots(NamedTuple):
    """The result of an exchange of slots, by sender."""

    tags: list[RoundTag]
    layouts: list[list[int]]
    payloads: Tensor
    max_bytes: int  # of any message between two ranks


class CallState(threading.local):
    depth = 0  # of nested collective calls
    reported_error: Exception | None = None  # one that needs no `report_error`


_call_state = CallState()


@contextmanager
def track_call() -> Iterator[None]:
    """Remember a reported error for the enclosing calls only, since it references the group."""
    _call_state.depth += 1
    try:
        yield
    finally:
        _call_state.depth -= 1
        if _call_state.depth == 0:
            _call_state.reported_error = None


def _mark_reported(error: Exception) -> Exception:
    _call_state.reported_error = error
    return error


class Transport:
    """The buffers and the predictions of one process group on one device."""

    def __init__(self, group: Any, device: torch.device) -> None:
        self._get_group, self._device = ref(group), device
        self._rank, self._size = dist.get_rank(group), dist.get_world_size(group)
        self.bytes_sent = 0
        self._empty_messages = encode_messages([()] * self._size)
        self._allocate_slots(MIN_CAPACITY)
        # Every rank receives all headers, so these are equal on all ranks. Predictions are keyed by
        # the previous round's tag, because the ranks may disagree about the current one.
        self._next_capacity = self._max_capacity = MIN_CAPACITY
        self._capacities: dict[RoundTag | None, int] = {}
        self._previous_tag: RoundTag | None = None

    def exchange_messages(
        self, name: str, tag: RoundTag, messages: Sequence[Message], device: torch.device
    ) -> list[Message]:
        """Send messages[k] to rank k. Return the message of each rank, with tensors on `device`."""
        rank, capacity = self._rank, self._next_capacity
        encoded = encode_messages(
            [() if k == rank else message for k, message in enumerate(messages)]
        )
        slots = self._exchange_slots(name, tag, encoded)
        self._check_tags(name, tag, slots)

        prediction = align_size(max(slots.max_bytes * 9 // 8, capacity * 7 // 8, MIN_CAPACITY))
        if prediction * self._size > MAX_PADDED_BYTES:
            prediction = MIN_CAPACITY
        payloads: Any = slots.payloads
        if not (fits := slots.max_bytes <= capacity):
            payloads = self._exchange_exact(name, tag, encoded, slots.layouts, prediction)
        self._capacities[self._previous_tag] = min(prediction, self._max_capacity)
        self._end_round(tag)
        return [
            normalize_message(messages[rank])
            if sender == rank
            else decode_message(layout, payloads[sender], device, fits)
            for sender, layout in enumerate(slots.layouts)
        ]

    def finish_call(self, name: str, call_id: int) -> None:
        """Confirm that the call has succeeded on all ranks. Nothing may fail afterwards."""
        self._confirm_round(name, tag := (call_id, FINISHED))
        self._capacities.pop(self._previous_tag, None)
        self._end_round(tag)

    def report_error(self, name: str, error: Exception) -> None:
        """Make the other ranks raise `error`, unless it came from an exchange."""
        if error is not _call_state.reported_error:
            messages = encode_messages([serialize_error(error, MIN_CAPACITY)] * self._size)
            with suppress(ConnectionError, RuntimeError):  # must not replace `error`
                self._exchange_slots(name, (0, FAILED), messages)
        _mark_reported(error)

    def _confirm_round(self, name: str, tag: RoundTag) -> None:
        self._check_tags(name, tag, self._exchange_slots(name, tag, self._empty_messages))

    def _end_round(self, tag: RoundTag) -> None:
        self._previous_tag, self._next_capacity = tag, self._capacities.get(tag, MIN_CAPACITY)

    def _allocate_bytes(self, byte_count: int) -> Tensor:
        if self._device.type == "cpu" and byte_count:
            return torch.from_numpy(np.empty(byte_count, np.uint8))  # NumPy requests huge pages
        return torch.empty(byte_count, dtype=torch.uint8, device=self._device)

    def _allocate_slots(self, capacity: int) -> None:
        with torch.inference_mode(False):  # they are also written outside of that mode
            byte_count = self._size * (HEADER_BYTES + capacity)
            self._slot_buffers = self._allocate_bytes(byte_count), self._allocate_bytes(byte_count)

    def _call_backend(self, name: str, *arguments: Any) -> None:
        try:
            dist.all_to_all_single(*arguments, group=self._get_group())
        except Exception as error:
            if GLOO_TRANSPORT_SOURCE not in str(error):
                _mark_reported(error)
                raise
            cause = "another process has exited or did not make this call in time"
            raise _mark_reported(
                ConnectionError(f"{name} failed because {cause}: {error}")
            ) from error

    def _exchange_slots(self, name: str, tag: RoundTag, messages: list[EncodedMessage]) -> Slots:
        """A rank sends its payloads only if all of them fit."""
        slot_bytes = HEADER_BYTES + self._next_capacity
        send_slots, receive_slots = (
            buffer.as_strided((self._size, slot_bytes), (slot_bytes, 1))
            for buffer in self._slot_buffers
        )
        max_bytes = max(message.byte_count for message in messages)
        headers = np.array(
            [[*tag, max_bytes, 0, *message.layout] for message in messages], np.int64
        )
        send_slots[:, :HEADER_BYTES] = torch.from_numpy(headers.view(np.uint8))
        for receiver, message in enumerate(messages):
            if message.chunks and max_bytes <= self._next_capacity:
                message.write_payload(send_slots[receiver, HEADER_BYTES:])
        self._call_backend(name, receive_slots, send_slots)
        self._next_capacity = MIN_CAPACITY
        self.bytes_sent += (self._size - 1) * slot_bytes
        received = receive_slots[:, :HEADER_BYTES].view(torch.int64).tolist()
        return Slots(
            tags=[(header[0], header[1]) for header in received],
            layouts=[header[4:] for header in received],
            payloads=receive_slots[:, HEADER_BYTES:],
            max_bytes=max(header[2] for header in received),
        )

    def _exchange_exact(
        self,
        name: str,
        tag: RoundTag,
        messages: list[EncodedMessage],
        layouts: list[list[int]],
        capacity: int,
    ) -> Any:
        """Return the payload of each rank. Also enlarge the slots to `capacity`."""
        send_sizes = [message.byte_count for message in messages]
        receive_sizes = [*map(count_bytes, layouts)]
        send_buffer = self._allocate_bytes(sum(send_sizes))
        receive_buffer = self._allocate_bytes(sum(receive_sizes))
        for message, payload in zip(
            messages, send_buffer.split_with_sizes(send_sizes), strict=True
        ):
            message.write_payload(payload)
        payloads = receive_buffer.split_with_sizes(receive_sizes)
        if capacity > self._max_capacity:
            self._allocate_slots(capacity)
        self._confirm_round(name, tag)
        self._max_capacity = max(self._max_capacity, capacity)
        self._call_backend(name, receive_buffer, send_buffer, receive_sizes, send_sizes)
        self.bytes_sent += sum(send_sizes)
        return payloads

    def _check_tags(self, name: str, tag: RoundTag, slots: Slots) -> None:
        """Raise the error of the first rank that failed, or ValueError if the tags differ."""
        for rank, (_, round_index) in enumerate(slots.tags):
            if round_index == FAILED:
                message = decode_message(
                    slots.layouts[rank], slots.payloads[rank], self._device, False
                )
                raise _mark_reported(deserialize_error(message, rank))
        if any(other_tag != tag for other_tag in slots.tags):
            text = f"all processes must call {name} together, with the same number of hops"
            raise _mark_reported(ValueError(text))


_transports: WeakKeyDictionary[Any, dict[torch.device, Transport]] = WeakKeyDictionary()


def get_transport(group: Any, device: torch.device) -> Transport:
    """All graphs of a group share it, so that ranks in different calls still agree on the sizes."""
    group = group or dist.group.WORLD
    by_device = _transports.setdefault(group, {})
    if device not in by_device:
        by_device[device] = Transport(group, device)
    return by_device[device]
