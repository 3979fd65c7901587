"""What to write in place of the names, keywords and values that pandas, Polars and NumPy use."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_SORT_COUNTS = "values come in order of first appearance; reorder both results by counts.argsort()"
_PASS_COLUMNS = "pass those columns as a tuple, as in (frame['a'], frame['b'])"
_JOIN_COLUMNS = "pass the key columns themselves: Index(right['key']).join(left['key'])"
_SWAP_SIDES = "swap the sides, as in key_rows, probe_rows = Index(probes).join(keys, how='left')"
_RANK_ALL = "pass it to rank, as in rank(values, method='dense', ascending=False, pct=True)"

KEYWORD_HINTS: dict[str, dict[str, str]] = {
    "rank": {
        "axis": "a matrix is ranked along its last axis; for axis=0, write rank(values.T).T",
        "descending": "write ascending=False",
        "nan_policy": "write na_option='keep', 'top' or 'bottom'",
        "numeric_only": "pass one column",
        "percent": "write pct=True",
        "ties": "write method=",
    },
    "factorize": {
        "sort": "for sorted codes, write rank(values, method='dense', dtype='int64') - 1",
        "use_na_sentinel": "write match_missing=True for use_na_sentinel=False",
        "size_hint": "omit it",
        **dict.fromkeys(["method", "ascending", "na_option", "pct"], _RANK_ALL),
    },
    "count_values": {
        "sort": _SORT_COUNTS,
        "ascending": _SORT_COUNTS,
        "normalize": "write counts / counts.sum()",
        "dropna": "write match_missing=True for dropna=False",
        "subset": _PASS_COLUMNS,
    },
    "find_duplicates": {"subset": _PASS_COLUMNS},
    "isin": {
        "values": "write isin(probes, keys)",
        "invert": "write ~isin(probes, keys)",
        "nulls_equal": "write match_missing=True",
    },
    "join": {
        **dict.fromkeys(["on", "left_on", "right_on"], _JOIN_COLUMNS),
        "sort": "the pairs come sorted by probe row and then by key row; omit it",
        "nulls_equal": "write Index(keys, match_missing=True)",
    },
}
CHOICE_HINTS = {
    ("how", "right"): _SWAP_SIDES,
    ("how", "full"): "write how='outer'",
    ("how", "semi"): "select the probes with index.contains(probes)",
    ("how", "anti"): "select the probes with ~index.contains(probes)",
    ("method", "ordinal"): "in rank, write method='first'",
    ("na_option", "first"): "write na_option='top'",
    ("na_option", "last"): "write na_option='bottom'",
    ("keep", "none"): "write keep=False",
}
FUNCTION_HINTS = {
    "value_counts": "write count_values(column)",
    "duplicated": "write find_duplicates(column)",
    "drop_duplicates": "write column[~find_duplicates(column)]",
    "unique": "write factorize(column)[1]",
    "merge": "write Index(keys).join(probes)",
    "join": "write Index(keys).join(probes)",
    "read_csv": "write read_graph(path)",
}


def raise_attribute_error(name: str) -> NoReturn:
    hint = f"; {FUNCTION_HINTS[name]}" if name in FUNCTION_HINTS else ""
    raise AttributeError(f"module 'edgewise' has no attribute {name!r}{hint}")


def explain_keywords(function: Function) -> Function:
    """Make the TypeError for one of the KEYWORD_HINTS of `function` say what to write."""
    hints = KEYWORD_HINTS[function.__name__]

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except TypeError:
            if (keyword := next(filter(hints.__contains__, kwargs), None)) is None:
                raise
        raise TypeError(f"{function.__name__} has no parameter {keyword!r}: {hints[keyword]}")

    return cast(Function, call)
