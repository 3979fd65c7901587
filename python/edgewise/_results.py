"""The base class of results, whose repr summarizes arrays and rounds metrics."""

import dataclasses
from typing import Any

from ._backends import HOST, format_device, get_backend

MAX_ITEMS = 6


def _summarize(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, dict):
        return _join("{}", [f"{key!r}: {_summarize(item)}" for key, item in value.items()])
    if isinstance(value, tuple | list):
        return _join("()" if isinstance(value, tuple) else "[]", [*map(_summarize, value)])
    if not getattr(value, "shape", None):
        return repr(value)
    summary = f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
    device = get_backend(value).device
    return summary if device == HOST else f"{summary} on {format_device(device)}"


def _join(brackets: str, items: list[str]) -> str:
    shown = items if len(items) <= MAX_ITEMS else [*items[:MAX_ITEMS], "..."]
    return brackets[0] + ", ".join(shown) + brackets[1]


class Result:
    """A subclass is a dataclass with `repr=False`."""

    __slots__ = ()

    def __repr__(self: Any) -> str:
        names = (field.name for field in dataclasses.fields(self))
        fields = ", ".join(f"{name}={_summarize(getattr(self, name))}" for name in names)
        return f"{type(self).__name__}({fields})"
