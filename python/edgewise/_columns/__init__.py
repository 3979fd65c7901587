"""Conversion of columns of any library and type to views for the C library, and of results back.

field.py defines the layout that the library reads, and dictionary.py its encoded counterpart.
direct.py produces them from common objects and NumPy's strings, and arrow.py from Arrow arrays, to
which objects.py converts all other objects. arrow_device.py reads Arrow arrays on a GPU.
adapters.py has an adapter for each column library, and alignment.py aligns pandas Series by their
index.
"""

from .adapters import is_column, is_nested
from .alignment import align_groups
from .column import NUMERIC_KEY_TYPES, Column, select_column_backend
from .dictionary import Dictionary, get_code_dtype
from .field import Field

__all__ = [
    "NUMERIC_KEY_TYPES",
    "Column",
    "Dictionary",
    "Field",
    "align_groups",
    "get_code_dtype",
    "is_column",
    "is_nested",
    "select_column_backend",
]
