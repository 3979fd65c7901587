"""Every algorithm of the index and of rank, forced on each kind of column that it accepts."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import edgewise as ew
from tests.support.algorithms import force_algorithms
from tests.support.oracles import RANK_METHODS, RANK_OPTIONS, assert_equal, generate_values

INT64 = np.iinfo(np.int64)


def replace_last(values, value):
    values[-1] = value
    return values


COLUMNS = {
    "constant": lambda rng, n: np.full(n, -7),
    "booleans": lambda rng, n: rng.random(n) < 0.3,
    "true": lambda rng, n: np.ones(n, bool),
    "bytes": lambda rng, n: rng.integers(-128, 128, n).astype(np.int8),
    "half floats": lambda rng, n: generate_values(rng, "float16", n, 300),
    "small range": lambda rng, n: rng.integers(-50, 50, n),
    "small range but the last": lambda rng, n: replace_last(rng.integers(0, 50, n), 2**40),
    "highest range": lambda rng, n: INT64.max - rng.integers(0, 999, n),
    "lowest range": lambda rng, n: INT64.min + rng.integers(0, 999, n),
    "unsigned range": lambda rng, n: ~rng.integers(0, 99, n).astype(np.uint64),
    "permutation": lambda rng, n: rng.permutation(n).astype(np.int32),
    "wide range": lambda rng, n: rng.integers(-(10**6), 10**6, n),
    "skewed range": lambda rng, n: (1e6 ** rng.random(n)).astype(np.int64),
    "wide bitmap": lambda rng, n: rng.integers(0, 64 * n + 1, n),
    "sorted": lambda rng, n: np.cumsum(rng.integers(1, 2**40, n)) - 2**45,
    "consecutive": lambda rng, n: np.arange(n) - 300,
    "consecutive but the last": lambda rng, n: replace_last(np.arange(n), n - 2),
    "consecutive but two": lambda rng, n: np.r_[0 : n - 2, n - 1, n - 2][:n],
    "sorted runs": lambda rng, n: np.cumsum(rng.random(n) < 0.3) << 33,
    "sorted to the maximum": lambda rng, n: np.sort(generate_values(rng, "uint64", n, n // 9 + 1)),
    "sorted floats": lambda rng, n: np.sort(rng.normal(size=n).round(2)).astype(np.float32),
    "descending runs": lambda rng, n: -np.cumsum(rng.random(n) < 0.1),
    "sorted but the last": lambda rng, n: replace_last(np.arange(n) // 2 << 33, 2**33),
    "sorted but missing the last": lambda rng, n: replace_last(np.arange(float(n)), np.nan),
    "few values": lambda rng, n: generate_values(rng, "float64", n, 20),
    "few values but the last": lambda rng, n: replace_last(rng.integers(0, 9, n) << 50, 1),
    "few values, then many": lambda rng, n: rng.integers(0, 1 + 2**50 * (np.arange(n) > 0.9 * n)),
    "mostly zeros": lambda rng, n: np.where(rng.random(n) < 0.9, 0, rng.normal(size=n)),
    "rare ties": lambda rng, n: generate_values(rng, "int64", n, 20 * n),
    "all missing": lambda rng, n: np.full(n, np.nan, np.float32),
}
SIZES = 1, 513, 70_001

# The algorithms to force, each with a column on which it must be selected.
INDEX_ALGORITHMS = {
    "": None,
    "comparison": "few values",
    "swapped": "mostly zeros",
    "consecutive": "consecutive",
    "direct": "wide range",
    "direct direct_local": "small range",
    "direct direct_partitioned": "wide range",
    "merge": "sorted runs",
    "sampled_cardinality": None,
    "tiled_join": None,
    "runs": "descending runs",
    "prefix": "mostly zeros",
    "prefix direct direct_local serial": "small range",
}
RANK_ALGORITHMS = {
    "": None,
    "runs": "descending runs",
    "direct direct_local": "small range",
    "direct direct_partitioned": "wide range",
    "hashed_counts sampled_cardinality": "few values",
    "narrowed": "wide range",
    "radix_sort": "rare ties",
    "row_field": "mostly zeros",
    "row_field sorted_ties": "rare ties",
}


def check_index(to_device, keys, probes):
    codes, uniques = pd.factorize(keys.astype("f") if keys.dtype == np.float16 else keys)
    first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    actual_codes, actual_uniques = ew.factorize(to_device(keys))
    assert_equal(actual_codes, codes)
    assert np.asarray(actual_uniques).tobytes() == keys[first_rows].tobytes()
    probe_codes = pd.Index(uniques).get_indexer(probes.astype(uniques.dtype))
    assert_equal(ew.isin(to_device(probes), to_device(keys)), probe_codes >= 0)
    index, counts = ew.Index(to_device(keys)), np.append(np.bincount(codes[codes >= 0]), 0)
    assert_equal(index.contains(to_device(probes)), probe_codes >= 0)
    assert_equal(index.find_first(to_device(probes)), np.append(first_rows, -1)[probe_codes])
    assert_equal(index.count(to_device(probes), dtype="int32"), counts[probe_codes])
    if len(keys) * int(counts.max()) < 10**6:
        probe_rows, key_rows = map(np.asarray, index.join(to_device(probes)))
        assert_equal(probe_rows, np.repeat(np.arange(len(probes)), counts[probe_codes]))
        assert_equal(codes[key_rows], probe_codes[probe_rows])
        assert np.all(np.diff(probe_rows * len(keys) + key_rows) > 0)


@pytest.mark.parametrize("algorithms", INDEX_ALGORITHMS)
def test_index_algorithm_matches_pandas(to_device, rng, algorithms):
    for name, generate in COLUMNS.items():
        with force_algorithms(algorithms, INDEX_ALGORITHMS[algorithms] == name):
            for size in SIZES:
                keys = generate(rng, size)
                extremes = generate_values(rng, keys.dtype, 50, 5)
                probes = np.concatenate([generate(rng, size), keys[::3], extremes, keys[-1:]])
                check_index(to_device, keys, probes if size % 3 else np.sort(probes))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("unmatched_row", [None, 0, 9999])
def test_optimistic_join_drops_unmatched_probes(gpu, rng, dtype, unmatched_row):
    keys = rng.permutation(3000) * 11
    key_rows = rng.integers(0, len(keys), 10_000)
    probes = np.where(np.arange(len(key_rows)) == unmatched_row, 1, keys[key_rows])
    with force_algorithms("optimistic_join"):
        actual = ew.Index(gpu(keys)).join(gpu(probes), dtype=dtype)
    assert_equal(actual, [np.flatnonzero(probes != 1), key_rows[probes != 1]])


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8"])
def test_byte_set_matches_numpy(rng, dtype):
    probes = rng.integers(0, 256, 70_001, np.uint8).view(dtype)  # any nonzero byte is true
    intervals = [[0], [255], [1, 2], [0, 7], [0, 127, 128, 255], range(256), range(255)]
    for members in intervals + [range(0, 256, step) for step in (2, 60, 70)]:
        keys = rng.choice(np.array(members[:-1] or members, np.uint8), 150_000)
        keys = replace_last(keys, members[-1]).view(dtype)
        with force_algorithms("byte_set"):
            found = ew.isin(probes, keys)
        assert_equal(found, np.isin(probes.astype(int), keys.astype(int)))


def test_partitioned_bitmap_matches_numpy(to_device, rng):
    keys, probes = rng.integers(0, 15_000_000, (2, 250_000))
    with force_algorithms("direct direct_partitioned"):
        found = ew.isin(to_device(probes), to_device(keys))
    assert_equal(found, np.isin(probes, keys))


@pytest.mark.parametrize("algorithms", INDEX_ALGORITHMS)
def test_index_algorithm_ignores_values_under_nulls(rng, device, algorithms):
    values = np.sort(rng.integers(0, 3000, 5000))
    is_null = rng.random(len(values)) < 0.2
    column, series = pa.array(values, mask=is_null)[3:], pd.Series(values).mask(is_null)[3:]
    with force_algorithms(algorithms, is_required=False):
        assert_equal(ew.factorize(column, device=device)[0], pd.factorize(series)[0])
        assert_equal(ew.isin(values, column[:999], device=device), np.isin(values, series[:999]))
        assert_equal(ew.isin(column, values[::9], device=device), series.isin(values[::9]))


def test_sorted_index_answers_unsorted_probes_before_and_after_hashing(to_device, rng):
    keys = np.cumsum(rng.integers(0, 2**30, 100_000))
    with force_algorithms("merge"):
        index = ew.Index(to_device(keys))
    for probe_count in 10, 1000, 50_000, 10:
        probes = rng.choice(keys, probe_count)
        assert_equal(index.find_first(to_device(probes)), np.searchsorted(keys, probes))


def to_series(values):
    return pd.Series(values.astype("f") if values.dtype == np.float16 else values)


@pytest.mark.parametrize("algorithms", RANK_ALGORITHMS)
def test_rank_algorithm_matches_pandas(to_device, rng, algorithms):
    for name, generate in COLUMNS.items():
        with force_algorithms(algorithms, RANK_ALGORITHMS[algorithms] == name):
            for size in 1, 513, 40_001:
                values = generate(rng, size)
                for method in RANK_METHODS:
                    options = rng.choice(RANK_OPTIONS) | {"method": method}
                    actual = ew.rank(to_device(values), **options)
                    assert_equal(actual, to_series(values).rank(**options))


def rank_groups_with_pandas(values, groups, method, ascending, na_option, pct):
    """pandas' grouped rank confuses missing values with the extremes of their type."""
    codes = to_series(values).rank(method="dense", ascending=ascending, na_option=na_option)
    return codes.groupby(groups).rank(method=method, pct=pct)


GROUP_ALGORITHMS = (
    "",
    "direct",
    "batched_groups direct",
    "direct sorted_ties",
    "row_field",
    "row_field sorted_ties",
)


@pytest.mark.parametrize("algorithms", GROUP_ALGORITHMS)
def test_rank_by_groups_matches_pandas(to_device, rng, algorithms):
    with force_algorithms(algorithms):
        for generate in COLUMNS.values():
            for size, group_count in (1, 1), (700, 300), (9000, 3):
                values, by = generate(rng, size), rng.integers(-2, group_count, size)
                for method in RANK_METHODS:
                    options = rng.choice(RANK_OPTIONS) | {"method": method}
                    actual = ew.rank(to_device(values), by=to_device(by), **options)
                    assert_equal(actual, rank_groups_with_pandas(values, by, **options))


@pytest.mark.parametrize("algorithms", ["segments", "segments comparison"])
def test_rank_by_sorted_groups_matches_pandas(to_device, rng, algorithms):
    by = np.repeat(np.arange(300), (600 ** rng.random(300) ** 3).astype(int))
    values_with_equal_prefixes = rng.integers(-2, 2, len(by)) << 62 | rng.integers(0, 9, len(by))
    with force_algorithms(algorithms):
        for values in values_with_equal_prefixes, *(g(rng, len(by)) for g in COLUMNS.values()):
            for method, groups in zip(RANK_METHODS, [by, -by, by, -by, by], strict=True):
                options = rng.choice(RANK_OPTIONS) | {"method": method, "na_option": "keep"}
                actual = ew.rank(to_device(values), by=to_device(groups), **options)
                assert_equal(actual, rank_groups_with_pandas(values, groups, **options))


def test_rank_by_groups_separates_values_that_differ_in_low_bits(to_device, rng):
    values = rng.integers(-2, 2, 30_000) << 62 | rng.integers(0, 3000, 30_000)
    by = rng.integers(0, 2000, len(values))
    for algorithms in GROUP_ALGORITHMS:
        for method in RANK_METHODS:
            with force_algorithms(algorithms, is_required=False):
                actual = ew.rank(to_device(values), method, by=to_device(by))
            assert_equal(actual, pd.Series(values).groupby(by).rank(method=method))


@pytest.mark.parametrize("algorithms", ["row_field", "segments", "segments comparison"])
@pytest.mark.parametrize("width", [1, 2, 7, 32, 100, 256, 1001, 1024, 2500, 8192, 8193])
def test_rank_of_matrix_rows_matches_pandas(to_device, rng, algorithms, width):
    row_count = 3 + 3000 // width
    groups = np.repeat(np.arange(row_count), width)
    with force_algorithms(algorithms):
        for dtype in "bool", "int16", "float32", "uint32", "int64", "float64":
            for method in RANK_METHODS:
                values = generate_values(rng, dtype, len(groups), rng.choice([3, 10 * width]))
                options = rng.choice(RANK_OPTIONS) | {"method": method}
                options["na_option"] = rng.choice(["keep", options["na_option"]])
                actual = ew.rank(to_device(values.reshape(-1, width)), **options)
                expected = rank_groups_with_pandas(values, groups, **options)
                assert_equal(np.asarray(actual).ravel(), expected)


@pytest.mark.parametrize("row_count", [300_000, 5_000_000])
@pytest.mark.parametrize("name", ["rare ties", "mostly zeros", "highest range", "permutation"])
def test_reserved_partitions_give_the_result_of_counted_ones(gpu, rng, name, row_count):
    values = COLUMNS[name](rng, row_count)
    values[-row_count // 500 :] = values[0]  # may overflow a partition
    for column in values, values[: -row_count // 500]:
        with force_algorithms("reserved_capacity"):
            ranks = [ew.rank(gpu(column), method) for method in ("average", "first")]
            rows = ew.Index(gpu(column)).find_first(gpu(values))
        assert_equal(ranks, [ew.rank(column, method) for method in ("average", "first")])
        assert_equal(rows, ew.Index(column).find_first(values))


SAMPLED_COLUMNS = {
    "unique": lambda rng, n: rng.permutation(n) * 7919,
    "unique but the last": lambda rng, n: replace_last(rng.permutation(n), 5),
    "repeated": lambda rng, n: rng.integers(0, n // 20, n).astype(np.int32),
    "repeated, then unique": lambda rng, n: np.where(
        np.arange(n) < 0.7 * n, rng.integers(0, n // 90, n), np.arange(n)
    ),
    "Zipf": lambda rng, n: (float(n) ** rng.random(n)).astype(np.int32),
    "mostly zeros": lambda rng, n: np.where(
        rng.random(n) < 0.1, np.nan, COLUMNS["mostly zeros"](rng, n)
    ),
}


def run_index_calls(keys, probes):
    index = ew.Index(keys)
    results = ew.isin(probes, keys), index.count(probes), index.find_first(probes)
    return [*results, *ew.factorize(keys)]


@pytest.mark.parametrize("name", SAMPLED_COLUMNS)
def test_sampled_partitioning_gives_the_cpu_result(gpu, rng, name):
    keys, probes = (SAMPLED_COLUMNS[name](rng, 2_200_000) for _ in range(2))
    expected = run_index_calls(keys, probes)
    for algorithms in (
        "reserved_capacity",
        "hot_keys",
        "long_prefix reserved_capacity",
        "direct direct_partitioned reserved_capacity",
    ):
        with force_algorithms(algorithms, is_required=name == "repeated"):
            actual = run_index_calls(gpu(keys), gpu(probes))
        for actual_result, expected_result in zip(actual, expected, strict=True):
            assert_equal(actual_result, expected_result)
