"""Validation and conversion of scalar arguments."""

import operator
import os
from array import array
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from ._core import TYPE_CODES
from ._hints import CHOICE_HINTS

T = TypeVar("T")

ID_TYPES = {name: TYPE_CODES[name] for name in ("int64", "int32")}


def get_choice(name: str, value: Any, choices: Mapping[str, T]) -> T:
    try:
        return choices[value]
    except (KeyError, TypeError):
        names = ", ".join(map(repr, choices))
        message = f"{name} must be one of {names}, not {value!r}"
        hint = CHOICE_HINTS.get((name, str(value)))
        raise ValueError(f"{message}; {hint}" if hint else message) from None


def get_type_code(dtype: Any, choices: Mapping[str, int] = ID_TYPES) -> int:
    """Return the library's code for a type name, a NumPy dtype or a PyTorch dtype."""
    if not isinstance(dtype, str):
        name = str(dtype)
        dtype = name.removeprefix("torch.") if name.startswith("torch.") else np.dtype(dtype).name
    return get_choice("dtype", dtype, choices)


def check_integer(name: str, value: Any, limit: int = 2**63) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if not -(2**63) <= number < limit:
        raise ValueError(f"{name} is {number}, which does not fit in 64 bits")
    return number


def check_real(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


def check_count(name: str, value: Any) -> int:
    if (count := check_integer(name, value)) < 0:
        raise ValueError(f"{name} must not be negative, but is {value}")
    return count


def to_integer_array(name: str, values: Iterable[int]) -> "array[int]":
    try:
        return array("q", iter(values))
    except OverflowError:
        raise ValueError(f"{name} holds a number that does not fit in 64 bits") from None
    except TypeError:
        raise TypeError(f"{name} must be a sequence of integers, not {values!r}") from None


def resolve_seed(seed: int | None) -> int:
    """Return `seed`, or a random 64-bit seed if it is None."""
    return int.from_bytes(os.urandom(8)) if seed is None else check_integer("seed", seed, 2**64)
