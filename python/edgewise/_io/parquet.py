"""Edges in a Parquet file, or in a directory of Parquet files."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from .arrow import Columns, convert_tables, has_fractional_values, is_numeric_type, validate_column
from .columns import (
    ColumnLabels,
    Schema,
    find_endpoint_columns,
    select_columns,
    select_other_columns,
)
from .edges import EdgeList
from .options import ColumnSpec
from .rows import SAMPLE_ROW_COUNT

EXPECTED_DIRECTORY = "expected a directory with graph.json (a stored graph) or with Parquet files"
ROWS_PER_BATCH = BUFFER_BYTES = 1 << 20
PANDAS_INDEX = re.compile(r"__index_level_\d+__")

Partition = dict[str, Any]  # the constant columns that a Hive-style path such as year=2024 adds


def _create_schema(file: Any, partition: Partition) -> Schema:
    names, data_types = file.schema_arrow.names, file.schema_arrow.types
    non_id_columns = [
        index
        for index, name in enumerate(names)
        if PANDAS_INDEX.fullmatch(name) or pa.types.is_temporal(data_types[index])
    ]
    if len(names) > 2 and not find_endpoint_columns(names):
        sample = next(file.iter_batches(SAMPLE_ROW_COUNT), None)
        columns = [] if sample is None else sample.columns
        non_id_columns += [i for i, column in enumerate(columns) if has_fractional_values(column)]
    is_numeric = [
        is_numeric_type(data_type) and not PANDAS_INDEX.fullmatch(name)
        for name, data_type in zip(names, data_types, strict=True)
    ]
    is_numeric += [isinstance(value, int) for value in partition.values()]
    return Schema([*names, *partition], is_numeric, non_id_columns)


def _read_table(file: Any, names: list[str]) -> Any:
    """Read in batches, between which signal handlers run. They would not run within `list`."""
    batches = [batch for batch in file.iter_batches(ROWS_PER_BATCH, columns=names)]  # noqa: C416
    return pa.Table.from_batches(batches) if batches else file.read(names)


def _read_columns(
    source: str | pa.Buffer, partition: Partition, spec: ColumnSpec
) -> tuple[Columns, ColumnLabels]:
    """Return the columns by role, then any others by name, and the label of each role."""
    try:
        file = pyarrow.parquet.ParquetFile(source, buffer_size=BUFFER_BYTES, pre_buffer=False)
        stored_names = file.schema_arrow.names
        partition = {name: value for name, value in partition.items() if name not in stored_names}
        names = [*stored_names, *partition]
        schema = _create_schema(file, partition)
        indices = select_columns(spec, schema)
        labels = {role: names[index] for role, index in indices.items()}
        other_labels = {
            name: names[index]
            for name, index in select_other_columns(schema, indices).items()
            if spec.reads_other_columns and names.count(names[index]) == 1
            if not PANDAS_INDEX.fullmatch(name)
        }
        read_names = dict.fromkeys((labels | other_labels).values())
        table = _read_table(file, [name for name in read_names if name not in partition])
        table.validate(full=True)  # the reader does not check that strings are UTF-8
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        raise ValueError(f"the Parquet data cannot be read ({error})") from None
    if duplicates := [name for name in labels.values() if names.count(name) > 1]:
        raise ValueError(f"the column name {duplicates[0]!r} is not unique")
    for name in partition.keys() & read_names:
        table = table.append_column(name, pa.repeat(partition[name], file.metadata.num_rows))
    columns = {role: validate_column(table[name], role, name) for role, name in labels.items()}
    return columns | {name: table[label] for name, label in other_labels.items()}, labels


def read_parquet(source: str | pa.Buffer, spec: ColumnSpec, incremental: bool) -> EdgeList:
    columns, labels = _read_columns(source, {}, spec)
    return convert_tables([columns], labels, incremental)


def _list_files(directory: str) -> list[tuple[str, Partition]]:
    """Return the path and the partition of each file, sorted by path."""
    from pyarrow.dataset import dataset, get_partition_keys

    if Path(directory, "graph.json").exists():
        raise ValueError("this is a stored graph, not an edge file; use load_graph")
    try:
        fragments = dataset(directory, format="parquet", partitioning="hive").get_fragments()
    except pa.ArrowInvalid as error:
        raise ValueError(f"{EXPECTED_DIRECTORY} ({error})") from None
    files = {
        fragment.path: get_partition_keys(fragment.partition_expression) for fragment in fragments
    }
    if not files:
        raise ValueError(f"{EXPECTED_DIRECTORY}, but found neither")
    return sorted(files.items())


def read_parquet_directory(directory: str, spec: ColumnSpec, incremental: bool) -> EdgeList:
    tables: list[Columns] = []
    expected_labels: ColumnLabels = {}
    for path, partition in _list_files(directory):
        try:
            columns, labels = _read_columns(path, partition, spec)
            if expected_labels and labels != expected_labels:
                raise ValueError(
                    f"the columns are {labels}, but {expected_labels} in the first file"
                )
        except ValueError as error:
            raise ValueError(f"in {Path(path).name}, {error}") from None
        expected_labels = labels
        spec = spec._replace(source=labels["source"], target=labels["target"])
        tables.append(columns)
    return convert_tables(tables, expected_labels, incremental)
