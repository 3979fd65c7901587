"""The binary encoding of messages and of exceptions."""

import builtins
import json
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

Message: TypeAlias = tuple[Any, ...]  # each field is a 1-D tensor or is JSON-serializable

MAX_FIELDS = 6
ALIGNMENT = 16
DTYPES = sorted({t for t in vars(torch).values() if isinstance(t, torch.dtype)}, key=str)
DTYPE_CODES = {dtype: code for code, dtype in enumerate(DTYPES)}
UNUSED_CODE, NONE_CODE, JSON_CODE = -1, -2, -3
# ConnectionError is reserved for the back end. The other omitted types need special handling.
PROPAGATED_ERRORS = {
    error_type.__name__: error_type
    for error_type in [*vars(builtins).values(), torch.OutOfMemoryError]
    if isinstance(error_type, type)
    and not issubclass(
        error_type, ConnectionError | UnicodeError | BaseExceptionGroup | StopIteration
    )
    and issubclass(error_type, Exception)
}


class EncodedMessage(NamedTuple):
    layout: list[int]  # the type code and the byte count of each field
    byte_count: int
    chunks: list[tuple[int, Tensor]]  # the offset and the bytes of each field that has some

    def write_payload(self, payload: Tensor) -> None:
        for offset, data in self.chunks:
            payload[offset : offset + data.shape[0]].copy_(data)


def align_size(byte_count: int) -> int:
    return byte_count + -byte_count % ALIGNMENT


def count_bytes(layout: list[int]) -> int:
    return sum(map(align_size, layout[1::2]))


def _serialize_value(value: Any) -> str:
    return json.dumps(value, default=lambda scalar: scalar.item())


def _encode_field(value: Any) -> tuple[int, Tensor | None]:
    if value is None:
        return NONE_CODE, None
    if isinstance(value, Tensor):
        data = value.contiguous().view(torch.uint8) if value.nbytes else None
        return DTYPE_CODES[value.dtype], data
    return JSON_CODE, torch.frombuffer(
        bytearray(_serialize_value(value), "ascii"), dtype=torch.uint8
    )


def encode_messages(messages: Sequence[Message]) -> list[EncodedMessage]:
    encoded, fields_by_id = [], {}  # a field that several messages contain is encoded once
    for message in messages:
        layout, chunks, offset = [UNUSED_CODE, 0] * MAX_FIELDS, [], 0
        for index, value in enumerate(message):
            if id(value) not in fields_by_id:
                fields_by_id[id(value)] = _encode_field(value)
            layout[2 * index], data = fields_by_id[id(value)]
            if data is not None:
                chunks.append((offset, data))
                layout[2 * index + 1] = data.shape[0]
                offset += align_size(data.shape[0])
        encoded.append(EncodedMessage(layout, offset, chunks))
    return encoded


def decode_message(layout: list[int], payload: Tensor, device: torch.device, copy: bool) -> Message:
    """Without `copy`, the tensors may be views of `payload`."""
    fields: list[Any] = []
    offset = 0
    for code, byte_count in zip(layout[::2], layout[1::2], strict=True):
        if code == NONE_CODE:
            fields.append(None)
        elif code == JSON_CODE:
            fields.append(
                json.loads(payload[offset : offset + byte_count].numpy(force=True).tobytes())
            )
        elif code != UNUSED_CODE:
            data = payload[offset : offset + byte_count]
            fields.append(data.view(DTYPES[code]).to(device, copy=copy))
        offset += align_size(byte_count)
    return tuple(fields)


def normalize_message(message: Message) -> Message:
    """Return `message` as a receiver would decode it, without copying its tensors."""
    return tuple(
        value if value is None or isinstance(value, Tensor) else json.loads(_serialize_value(value))
        for value in message
    )


def serialize_error(error: Exception, max_bytes: int) -> Message:
    """Return the nearest standard type of `error` and as much of its text as `max_bytes` hold."""
    name = next(t.__name__ for t in type(error).__mro__ if t in PROPAGATED_ERRORS.values())
    text = str(error)[:max_bytes]
    while len(_serialize_value([name, text])) > max_bytes:
        text = text[: len(text) * 7 // 8]
    return ([name, text],)


def deserialize_error(message: Message, rank: int) -> Exception:
    ((name, text),) = message
    return PROPAGATED_ERRORS[name](f"on process {rank}: {text}")
