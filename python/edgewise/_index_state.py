"""The keys of a pickled Index. Pickles are stored data, so a change here needs a new VERSION.

A field is a dict of plain values and NumPy arrays, in Arrow's layout. The hash table is not stored,
so a pickle depends on no salt, algorithm or device.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._backends import NUMPY
from ._columns import Field
from ._columns.field import set_validity
from ._core import TYPE_CODES, TYPE_WIDTHS

if TYPE_CHECKING:
    from ._core import Handle

VERSION = 1
FieldState = dict[str, Any]


def export_field(handle: Handle, device: int, position: int, type_class: str) -> FieldState:
    values, chars, is_missing, (type_code, scale) = NUMPY.with_device(device).run(
        _core.index_export_field, handle, position
    )
    return {
        "type": next(name for name, code in TYPE_CODES.items() if code == type_code),
        "type_class": type_class,
        "scale": scale,
        "values": values,
        "chars": chars,
        "missing": np.packbits(is_missing, bitorder="little") if is_missing.any() else None,
    }


def restore_field(state: FieldState) -> Field:
    """The row count is derived from the values, and the library validates string offsets."""
    width, is_string = TYPE_WIDTHS[state["type"]], state["type"] == "large_string"
    row_count = len(state["values"]) // width - is_string
    field = Field(
        state["values"].view(f"u{min(width, 8)}"),
        NUMPY,
        state["type_class"],
        TYPE_CODES[state["type"]],
        row_count,
        state["scale"],
        buffers=(state["chars"],) * is_string,
    )
    if state["missing"] is None:
        return field
    is_missing = np.unpackbits(state["missing"], count=row_count, bitorder="little")
    return set_validity(field, is_missing.view(bool))
