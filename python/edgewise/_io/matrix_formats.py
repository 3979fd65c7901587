"""Matrix Market and DIMACS: whitespace-delimited rows after a header with the graph's size."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .._core import MAX_COLUMNS
from .columns import ENDPOINTS, select_columns
from .delimited import BlockParser, parse_edges
from .diagnostics import DENSE_MATRIX_MESSAGE
from .edges import EdgeList, check_edge_count, check_node_count
from .ids import IdColumn
from .layout import Layout
from .options import ColumnSpec
from .rows import WHITESPACE, format_excerpt
from .stream import TextInput
from .values import NUMBER_TYPES

BANNER = re.compile(rb"\s*%%?MatrixMarket\b([^\r\n]*)", re.IGNORECASE)
SIZE_LINE = re.compile(rb"(?:\s*+%[^\r\n]*+)*+\s*(\d+)[ \t]+(\d+)[ \t]+(\d+)[ \t]*(?:\r\n?|\n)")
FIELD_TYPES = "pattern", "integer", "unsigned-integer", "real", "double"
# a[j, i] = factor * a[i, j]. A factor of 0 means that the file lists both triangles.
SYMMETRY_FACTORS = {"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}
DIMACS_PROBLEM_LINE = re.compile(
    rb"(?:\s*+c[^\r\n]*+)*+\s*p[ \t]+(sp|edges?|col|tw)[ \t]+(\d+)[ \t]+(\d+)[ \t]*(?:\r\n?|\n)"
)
# The unnamed column is the line descriptor, `a` or `e`.
DIMACS_COLUMNS = {b"sp": ["", *ENDPOINTS, "weight"], b"tw": [*ENDPOINTS]}


class MatrixHeader(NamedTuple):
    column_names: list[str]
    comment_prefix: str
    data_offset: int
    shape: tuple[int, int]
    edge_count: int
    symmetry_factor: int = 0
    is_unsigned: bool = False


def _parse_matrix_market_header(head: bytes, banner: bytes) -> MatrixHeader:
    tokens = banner.decode(errors="replace").lower().split()
    if tokens[:2] == ["matrix", "array"]:
        raise ValueError(DENSE_MATRIX_MESSAGE)
    if len(tokens) < 3 or tokens[:2] != ["matrix", "coordinate"] or tokens[2] not in FIELD_TYPES:
        raise ValueError(
            "expected a Matrix Market 'matrix coordinate' of type pattern, integer, "
            f"unsigned-integer or real, not {format_excerpt(' '.join(tokens))}"
        )
    field_type, symmetry = (*tokens, "general")[2:4]
    is_unsigned, factor = field_type == "unsigned-integer", SYMMETRY_FACTORS.get(symmetry)
    if factor is None or (is_unsigned and factor < 0):
        raise ValueError(
            f"{format_excerpt(symmetry)} is not a valid Matrix Market symmetry for {field_type}"
        )
    size_line = SIZE_LINE.match(head)
    if not size_line:
        raise ValueError("the Matrix Market size line (rows, columns, entries) is missing")
    row_count, column_count, edge_count = map(int, size_line.groups())
    if row_count != column_count and factor:
        raise ValueError(f"a {symmetry} matrix must be square, not {row_count} by {column_count}")
    names = [*ENDPOINTS] if field_type == "pattern" else [*ENDPOINTS, "weight"]
    shape = row_count, column_count
    return MatrixHeader(names, "%", size_line.end(), shape, edge_count, factor, is_unsigned)


def parse_matrix_header(head: bytes) -> MatrixHeader | None:
    """Return None if the file is neither Matrix Market nor DIMACS."""
    if banner := BANNER.match(head):
        return _parse_matrix_market_header(head, banner[1])
    if problem := DIMACS_PROBLEM_LINE.match(head):
        names = DIMACS_COLUMNS.get(problem[1], ["", *ENDPOINTS])
        node_count, edge_count = int(problem[2]), int(problem[3])
        return MatrixHeader(names, "c", problem.end(), (node_count, node_count), edge_count)
    return None


def _append_reverse_edges(edges: EdgeList, factor: int) -> None:
    """Add the other triangle after the listed entries, whose edge ids therefore do not change."""
    src, dst = np.split(edges.concatenate_endpoints(), 2)
    off_diagonal = np.flatnonzero(src != dst)
    edges.source = IdColumn(chunks=[src, dst[off_diagonal]])
    edges.target = IdColumn(chunks=[dst, src[off_diagonal]])
    if edges.time is not None:
        edges.time = np.concatenate([edges.time, edges.time[off_diagonal]])
    if edges.weight is not None:
        weights = edges.weight[off_diagonal]
        if factor < 0 and weights.dtype.kind == "i" and (weights == -(2**63)).any():
            raise ValueError(f"the negation of the skew-symmetric entry {-(2**63)} overflows int64")
        edges.weight = np.concatenate([edges.weight, -weights if factor < 0 else weights])


def read_matrix(text: TextInput, header: MatrixHeader, spec: ColumnSpec) -> EdgeList:
    names, (row_count, column_count) = header.column_names, header.shape
    is_numeric = [bool(name) for name in names]
    layout = Layout(
        WHITESPACE, len(names), header.comment_prefix, is_numeric, names, header.data_offset
    )
    indices = select_columns(spec, layout.create_schema())
    max_ids = {
        role: row_count if names[indices[role]] == "source" else column_count for role in ENDPOINTS
    }
    check_node_count(max_ids["source"])
    check_node_count(max_ids["target"], MAX_COLUMNS)
    number_types = (pa.uint64(),) if header.is_unsigned else NUMBER_TYPES
    parser = BlockParser(layout, indices, max_ids, number_types)
    edges = parse_edges(text, parser, incremental=False)
    check_edge_count(header.edge_count, len(edges))
    edges.column_labels = dict(indices)
    edges.declared_shape = max_ids["source"], max_ids["target"]
    edges.bipartite = row_count != column_count
    if header.symmetry_factor and spec.is_directed:
        _append_reverse_edges(edges, header.symmetry_factor)
    return edges
