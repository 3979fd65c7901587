"""Random columns of every Arrow type, each with Python values that compare as its rows do."""

import pickle
from decimal import Decimal

import numpy as np
import pyarrow as pa

import edgewise as ew
from tests.support.oracles import FLOAT_DTYPES, INTEGER_DTYPES, generate_values, to_list, to_pairs

STRING_TYPES = [pa.string(), pa.large_string(), pa.string_view()]
BINARY_TYPES = [pa.binary(), pa.large_binary(), pa.binary_view()]
TEMPORAL_TYPES = [
    pa.date32(),
    pa.time32("ms"),
    pa.time64("ns"),
    pa.timestamp("us"),
    pa.timestamp("ns", "Asia/Tokyo"),
    pa.duration("s"),
]
ARROW_TYPES = [
    *(pa.from_numpy_dtype(np.dtype(name)) for name in ("bool", *INTEGER_DTYPES, *FLOAT_DTYPES)),
    *STRING_TYPES,
    *BINARY_TYPES,
    *TEMPORAL_TYPES,
    pa.binary(3),
    pa.decimal128(12, 2),
    pa.decimal128(38, 5),
    pa.dictionary(pa.int16(), pa.string()),
    pa.dictionary(pa.int32(), pa.float64()),
]


def generate_strings(rng, count, alphabet):
    """Return short and long strings, many of which are prefixes of others."""
    prefixes = ["".join(rng.choice(alphabet, size)) for size in (0, 0, 5, 11, 30)]
    suffixes = ("".join(rng.choice(alphabet, rng.integers(0, 5))) for _ in range(count))
    return [prefixes[rng.integers(5)] + suffix for suffix in suffixes]


def generate_pool(rng, arrow_type, count):
    if pa.types.is_dictionary(arrow_type):
        return generate_pool(rng, arrow_type.value_type, count)
    if arrow_type in STRING_TYPES:
        return generate_strings(rng, count, np.array(["a", "B", "\0", "é", "😀"], object))
    if arrow_type in BINARY_TYPES:
        alphabet = np.array(["\0", "\x7f", "\x80", "\xff"], object)
        return [text.encode("latin-1") for text in generate_strings(rng, count, alphabet)]
    if pa.types.is_decimal(arrow_type):
        digit_pairs = rng.integers(-3, 3, (count, 2)).tolist()
        scale = 10 ** (arrow_type.precision - 2)
        return [Decimal(f"{high * scale + low}e{-arrow_type.scale}") for high, low in digit_pairs]
    if arrow_type == pa.binary(3):
        return [bytes(rng.integers(0, 3, 3, np.uint8)) for _ in range(count)]
    if arrow_type in TEMPORAL_TYPES:
        return rng.integers(0 if pa.types.is_time(arrow_type) else -80_000, 80_000, count).tolist()
    return generate_values(rng, arrow_type.to_pandas_dtype(), count, count).tolist()


def to_arrow(values, arrow_type):
    if pa.types.is_dictionary(arrow_type):
        return pa.array(values, arrow_type.value_type).dictionary_encode().cast(arrow_type)
    if arrow_type == pa.float16():
        return pa.array(values, pa.float64()).cast(arrow_type)
    return pa.array(values, arrow_type)


def generate_columns(rng, arrow_type, row_count, distinct_count):
    """Return a sliced and a chunked (array, values) pair from one value pool. None is missing."""
    pool = [*generate_pool(rng, arrow_type, distinct_count), None]
    first, second = ([pool[i] for i in rng.integers(0, len(pool), row_count)] for _ in range(2))
    sliced = to_arrow(pool[:1] * 11 + first, arrow_type)[11:]
    chunked = pa.chunked_array(
        [to_arrow(chunk, arrow_type) for chunk in (second[:3], [], second[3:])]
    )
    return [
        (array, [value if value == value else None for value in values])
        for array, values in ((sliced, first), (chunked, second))
    ]


def check_index(device, keys, probes, key_values, probe_values, match_missing):
    """Compare the queries, a pickle, isin and factorize with a dict of values. None is missing."""

    def is_matchable(value):
        return match_missing or None not in (value if isinstance(value, tuple) else (value,))

    rows = {}
    for row, value in enumerate(key_values):
        if is_matchable(value):
            rows.setdefault(value, []).append(row)
    matches = [rows.get(value, []) for value in probe_values]
    index = ew.Index(keys, match_missing=match_missing, device=device)
    assert to_list(index.count(probes)) == list(map(len, matches))
    assert to_list(index.find_first(probes)) == [[*key_rows, -1][0] for key_rows in matches]
    assert to_list(index.contains(probes)) == list(map(bool, matches))
    assert to_list(ew.isin(probes, keys, match_missing, device=device)) == list(map(bool, matches))
    pairs = [(position, row) for position, key_rows in enumerate(matches) for row in key_rows]
    for instance in index, pickle.loads(pickle.dumps(index)):
        assert len(instance) == len(key_values)
        assert to_pairs(*instance.join(probes)) == pairs

    codes, uniques = ew.factorize(keys, match_missing, device=device)
    codes_by_value = {value: code for code, value in enumerate(rows)}
    assert to_list(codes) == [codes_by_value.get(value, -1) for value in key_values]
    assert to_list(index.find_first(uniques)) == [key_rows[0] for key_rows in rows.values()]
    return uniques
