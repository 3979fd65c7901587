"""Timestamps. The library stores them as int64, and a graph records their unit."""

from datetime import timedelta
from typing import Any

import numpy as np

from ._backends import Array, as_array, get_backend_resolver

TIME_UNITS = "s", "ms", "us", "ns"


def _to_array(times: Any, name: str) -> Array:
    if get_backend_resolver(times.__class__) and getattr(times, "dtype", None) != np.dtype(object):
        return times
    if getattr(getattr(times, "dtype", None), "tz", None) is not None:  # pandas, with a time zone
        return np.asarray(times, f"M8[{times.dtype.unit}]")
    array = as_array(times)
    if not isinstance(array, np.ndarray) or array.dtype.kind != "O" or array.ndim != 1:
        return array
    from ._columns.arrow import convert_to_arrow

    return np.asarray(convert_to_arrow(array, name))


def _convert_unit(times: Array, unit: str, name: str) -> Array:
    """Return the int64 count of `unit` in each of `times`, which must be exact."""
    if (missing := np.isnat(times)).any():
        raise ValueError(f"{name}[{missing.argmax()}] is NaT")
    converted = times.astype(f"{times.dtype.kind}8[{unit}]", copy=False)
    if converted.dtype != times.dtype and (inexact := converted.astype(times.dtype) != times).any():
        index = inexact.argmax()
        raise ValueError(
            f"{name}[{index}] is {times.flat[index]}, which has no exact int64 value "
            f"in the graph's time unit, {unit!r}"
        )
    return converted.view(np.int64)


def encode_edge_times(times: Any, name: str) -> tuple[Array | None, str | None]:
    """Return `times` as numbers, and their unit if they are timestamps or durations."""
    if times is None:
        return None, None
    array = _to_array(times, name)
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "mM":
        return array, None
    unit = np.datetime_data(array.dtype)[0]
    if unit not in TIME_UNITS:
        unit = "ns" if unit in ("ps", "fs", "as") else "s"
    return _convert_unit(array, unit, name), unit


def encode_query_times(times: Any, unit: str | None, name: str = "times") -> Array | None:
    """Return `times` as numbers that compare with those of a graph whose time unit is `unit`."""
    if times is None:
        return None
    array = _to_array(times, name)
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "mM":
        return array
    if unit is None:
        raise TypeError(f"{name} has the type {array.dtype}, but the graph's times are numbers")
    return _convert_unit(array, unit, name)


def encode_window(window: Any, unit: str | None) -> Any:
    """Return a duration as a count of `unit`, and any other value unchanged."""
    if not isinstance(window, (timedelta, np.timedelta64)):
        return window
    return int(encode_query_times([window], unit, "window")[0])  # type: ignore[index]
