"""Types with which a type checker infers the library of a result from that of an input.

Each protocol has a member that only one library's arrays have, and whose type is that library's
array of any element type. So no library is imported, and a result does not inherit the element
type of its input. `item` and `size` exclude a pandas Series, whose __getattr__ provides any member
that it lacks. A function's second overload accepts all other inputs, and returns Any.
"""

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

if TYPE_CHECKING:
    import typing_extensions

    ArrayT = typing_extensions.TypeVar("ArrayT", default=Any)
else:
    ArrayT = TypeVar("ArrayT")  # the default needs Python 3.13
ArrayT_co = TypeVar("ArrayT_co", covariant=True)


class NumPyArray(Protocol[ArrayT_co]):
    @property
    def base(self) -> ArrayT_co | None: ...
    def item(self, index: int, /) -> object: ...


class TorchTensor(Protocol[ArrayT_co]):
    def resolve_neg(self) -> ArrayT_co: ...
    def size(self) -> object: ...


class JaxArray(Protocol[ArrayT_co]):
    def conj(self) -> ArrayT_co: ...
    @property
    def sharding(self) -> object: ...
    def item(self, index: int, /) -> object: ...


class PolarsSeries(Protocol[ArrayT_co]):
    def is_first_distinct(self) -> ArrayT_co: ...
    def item(self, index: int, /) -> object: ...


class PandasSeries(Protocol[ArrayT_co]):
    def case_when(self, caselist: Any, /) -> ArrayT_co: ...


ArrayOf: TypeAlias = NumPyArray[ArrayT] | TorchTensor[ArrayT] | JaxArray[ArrayT]
ColumnOf: TypeAlias = ArrayOf[ArrayT] | PolarsSeries[ArrayT] | PandasSeries[ArrayT]
