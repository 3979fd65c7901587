"""Adjacency lists and METIS: one line per node, with its neighbors."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._backends import Array
from .._columns.arrow import to_arrow
from .attributes import concatenate_values
from .blocks import parse_blocks, split_lines
from .columns import ATTRIBUTES, select_attributes
from .conversion import to_numpy
from .edges import EdgeList, check_edge_count, check_node_count
from .ids import IdColumn
from .options import ColumnSpec, Dialect, format_option, suggest_skip_lines
from .rows import (
    WHITESPACE,
    Row,
    create_ambiguous_comment_error,
    format_excerpt,
    get_comment_prefixes,
    get_delimiter,
    sample_rows,
)
from .stream import TextInput
from .values import parse_ids, parse_numbers

LETTER = re.compile(r"[^\W\d]")
METIS_HEADER = re.compile(  # n m [fmt [ncon]]
    rb"(?:\s*+%[^\r\n]*+)*+\s*(\d+)[ \t]+(\d+)(?:[ \t]+([01]{1,3})(?:[ \t]+(\d{1,9}))?)?"
    rb"[ \t]*(?:\r\n?|\n)"
)


class Tokens(NamedTuple):
    """The non-empty fields of all lines, concatenated."""

    values: pa.Array
    line_indices: Array
    field_indices: Array  # within the line

    def select(self, mask: Array) -> pa.Array:
        return self.values.take(to_arrow(np.flatnonzero(mask)))


def _tokenize_lines(lines: pa.Array, delimiter: str) -> Tokens:
    if delimiter == WHITESPACE:
        lists = pc.ascii_split_whitespace(lines)
        values = lists.flatten()
    else:
        lists = pc.split_pattern(lines, delimiter)
        values = pc.ascii_trim_whitespace(lists.flatten())
    if not len(values):
        return Tokens(values, np.empty(0, np.int64), np.empty(0, np.int64))
    non_empty = np.flatnonzero(to_numpy(pc.binary_length(values)))
    line_indices = to_numpy(pc.list_parent_indices(lists))[non_empty]
    counts = np.bincount(line_indices)
    field_indices = np.arange(len(non_empty)) - (counts.cumsum() - counts)[line_indices]
    return Tokens(values.take(to_arrow(non_empty)), line_indices, field_indices)


def _remove_comments(lines: pa.Array, prefixes: str) -> pa.Array:
    is_comment = pc.match_substring_regex(lines, rf"^[ \t]*[{re.escape(prefixes)}]")
    return lines.filter(pc.invert(is_comment))


def _check_integer_rows(rows: list[Row], delimiter: str) -> None:
    """In a file of numbers, reject a header or a field such as `2:0.5`, which is not an id."""
    if len(rows) < 2 or any(LETTER.search(row.text) for row in rows[1:]):
        return
    separator = r"\s++" if delimiter == WHITESPACE else rf"\s*+(?:{re.escape(delimiter)}\s*+)++"
    node = r"-?\d+(?:\.0+)?"
    pattern = re.compile(rf"\s*{node}(?::\s+{node}|:)?(?:{separator}{node})*+(?:{separator})?\s*+")
    for row in rows:
        if not pattern.fullmatch(row.text):
            suggestion = f"; {suggest_skip_lines(row.last_line)}" if LETTER.search(row.text) else ""
            raise ValueError(
                f"line {row.first_line} is not a list of integer ids: {format_excerpt(row.text)}"
                f"{suggestion}; to read ids verbatim, pass {format_option('delimiter')}"
            )


def _check_delimiter_is_consistent(rows: list[Row], delimiter: str) -> None:
    """Reject a delimiter that would turn most rows into isolated nodes with spaces in their ids."""
    lines = [row.text.strip() for row in rows]
    ids = {field.strip() for line in lines if delimiter in line for field in line.split(delimiter)}
    unsplit = [line for line in lines if delimiter not in line and " " in line and line not in ids]
    if 2 * len(unsplit) > len(lines):
        raise ValueError(
            f"some rows contain {delimiter!r}, but most have only spaces, as in "
            f"{format_excerpt(unsplit[0])}; pass {format_option('delimiter')}"
        )


def _detect_delimiter(rows: list[Row]) -> str:
    text = "".join(row.text.strip() for row in rows)
    candidates = "\t;," if LETTER.search(text) else ";,"  # text ids may contain spaces
    delimiter = next((candidate for candidate in candidates if candidate in text), WHITESPACE)
    _check_integer_rows(rows, delimiter)
    if delimiter != WHITESPACE:
        _check_delimiter_is_consistent(rows, delimiter)
    return delimiter


def _parse_adjacency_block(
    block: bytes, delimiter: str, dialect: Dialect
) -> tuple[Array, Array, Array]:
    """Return the node of each line, and the sources and the targets of the edges."""
    lines, prefixes = split_lines(block), get_comment_prefixes(dialect)
    if any(prefix.encode() in block for prefix in prefixes):
        if dialect.comments is None:  # `#a #b` may be an edge between prefixed ids
            pattern = rf"^[ \t]*[#%][^\s#%].*(\s|{re.escape(delimiter)})[#%][^\s#%]"
            ambiguous = lines.filter(pc.match_substring_regex(lines, pattern))
            if len(ambiguous):
                raise create_ambiguous_comment_error(ambiguous[0].as_py())
        lines = _remove_comments(lines, prefixes)
    if b'"' in block and pc.match_substring(lines, '"').true_count:
        raise ValueError("has a quote, which is not supported in an adjacency list")
    if b":" in block:  # as in `7: 1 2`
        lines = pc.replace_substring_regex(lines, r"^(\s*[^\s:]+):(\s|$)", rf"\1{delimiter}")
    tokens = _tokenize_lines(lines, delimiter)
    is_source = tokens.field_indices == 0
    nodes = parse_ids(tokens.select(is_source), "source")
    node_indices = (is_source.cumsum() - 1)[~is_source]
    src = nodes.take(node_indices if isinstance(nodes, np.ndarray) else to_arrow(node_indices))
    return nodes, src, parse_ids(tokens.select(~is_source), "target")


def read_adjacency_list(
    text: TextInput, spec: ColumnSpec, dialect: Dialect, incremental: bool
) -> EdgeList:
    is_swapped, labels = select_attributes(spec, {})
    rows, _ = sample_rows(text.head, dialect)
    data_offset = rows.pop(0).end_offset if dialect.header and rows else 0
    delimiter = get_delimiter(dialect) or _detect_delimiter(rows)
    parse = partial(_parse_adjacency_block, delimiter=delimiter, dialect=dialect)
    edges = EdgeList(
        IdColumn(incremental), IdColumn(incremental), column_labels=labels, has_untyped_ids=True
    )
    for nodes, src, dst in parse_blocks(text, data_offset, parse):
        (edges.listed_targets if is_swapped else edges.listed_sources).append(nodes)
        edges.source.append(dst if is_swapped else src)
        edges.target.append(src if is_swapped else dst)
    return edges


def _parse_metis_block(
    block: bytes, node_count: int, node_field_count: int, has_weights: bool
) -> tuple[Array, Array, Array | None]:
    """Return the degree of each line, all neighbors, and their edge weights.

    Each line starts with `node_field_count` fields for the node's size and weights.
    """
    lines = _remove_comments(split_lines(block), "%")
    tokens = _tokenize_lines(lines, WHITESPACE)
    indices, stride = tokens.field_indices - node_field_count, 1 + has_weights
    is_neighbor = (indices >= 0) & (indices % stride == 0)
    neighbors = parse_ids(tokens.select(is_neighbor), "neighbor", node_count)
    degrees = np.bincount(tokens.line_indices[is_neighbor], minlength=len(lines))
    if not has_weights:
        return degrees, neighbors, None
    weights = tokens.select((indices >= 0) & ~is_neighbor)
    if len(weights) != len(neighbors):
        raise ValueError("has a neighbor without a weight")
    return degrees, neighbors, parse_numbers(weights, "weight")


def _check_symmetric(src: Array, dst: Array) -> None:
    forward, reverse = (
        np.sort(high.astype(np.uint64) << np.uint64(32) | low.astype(np.uint64))
        for high, low in ((src, dst), (dst, src))
    )
    if (is_mismatch := forward != reverse).any():
        index = is_mismatch.argmax()
        u, v = divmod(int(min(forward[index], reverse[index])), 2**32)
        raise ValueError(f"the adjacency lists of nodes {u} and {v} are not symmetric")


def read_metis(text: TextInput, spec: ColumnSpec) -> EdgeList:
    header = METIS_HEADER.match(text.head)
    if not header:
        raise ValueError("expected a METIS header with the node and edge counts, such as '34 78'")
    node_count, edge_count = int(header[1]), int(header[2])
    check_node_count(node_count)
    has_sizes, has_node_weights, has_weights = map(int, (header[3] or b"").decode().zfill(3))
    is_swapped, labels = select_attributes(spec, {"weight": True} if has_weights else {})
    parse = partial(
        _parse_metis_block,
        node_count=node_count,
        node_field_count=has_sizes + has_node_weights * int(header[4] or 1),
        has_weights=bool(has_weights),
    )
    blocks = parse_blocks(text, header.end(), parse)
    degree_chunks, neighbor_chunks, weight_chunks = zip(*blocks, strict=True)
    degrees, dst = np.concatenate(degree_chunks), np.concatenate(neighbor_chunks)
    if degrees[node_count:].any():
        raise ValueError(f"the file declares {node_count} nodes, but more lines list neighbors")
    src = np.repeat(np.arange(1, len(degrees) + 1), degrees)
    _check_symmetric(src, dst)
    is_canonical = src <= dst
    check_edge_count(edge_count, int(np.count_nonzero(is_canonical)))

    selection = slice(None) if spec.is_directed else is_canonical
    if is_swapped:
        src, dst = dst, src
    edges = EdgeList(
        IdColumn(chunks=[src[selection]]),
        IdColumn(chunks=[dst[selection]]),
        column_labels=labels,
        bipartite=False,
        declared_shape=(node_count, node_count),
    )
    for role in labels.keys() & ATTRIBUTES:
        setattr(edges, role, concatenate_values(role, weight_chunks)[selection])
    return edges
