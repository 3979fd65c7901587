"""GML, GraphML and Pajek, parsed by NetworkX."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .._backends import Array
from .columns import ATTRIBUTES, DEFAULT_WEIGHT, select_attributes
from .edges import EdgeList, check_node_count
from .ids import IdColumn
from .options import ColumnSpec, format_option, suggest_encoding
from .stream import TextInput
from .values import parse_numbers, parse_timestamps

MAX_MESSAGE_LENGTH = 300  # NetworkX quotes whole lines
MIN_BYTES_PER_NODE = 500  # of a NetworkX graph
GML_START = (
    r"""(?:\s*+(?:#[^\r\n]*+|(?!graph\b)\w++[ \t]++(?:"[^"]*+"|[\d.]++))){0,200}+\s*graph\s*\["""
)
SIGNATURES = {
    "GML": re.compile(GML_START.encode()),
    "GraphML": re.compile(rb"\s*<(?:\?xml|!--|!DOCTYPE|graphml)"),
    "Pajek": re.compile(rb"(?:\s*+%[^\r\n]*+)*+\s*\*(?:network|vertices)\s", re.IGNORECASE),
}


def detect_networkx_format(head: bytes) -> str | None:
    return next((name for name, signature in SIGNATURES.items() if signature.match(head)), None)


def _check_no_dropped_edges(graph: Any, expected_count: int) -> None:
    """NetworkX silently skips or merges some edges."""
    if graph.number_of_edges() != expected_count:
        raise ValueError(
            f"the file lists {expected_count} edges, but NetworkX reads {graph.number_of_edges()}"
        )


def _parse_gml(networkx: Any, text: str) -> Any:
    # Without this key, NetworkX rejects parallel edges.
    text = re.sub(GML_START, r"\g<0> multigraph 1 ", text, count=1)
    graph = networkx.parse_gml(text, label="id")
    # A misplaced bracket moves edges out of the graph's list, or into another edge.
    markup = re.sub(r'"[^"]*+"|#[^\r\n]*+', "", text)
    listed_count = len(re.findall(r"\bedge\s*+\[[^\[\]]*?\bsource\b", markup))
    _check_no_dropped_edges(graph, max(listed_count, graph.number_of_edges()))
    return graph


def _parse_graphml(networkx: Any, text: str) -> Any:
    graph = networkx.parse_graphml(text.lstrip(), force_multigraph=True)
    markup = re.sub(r"<!--.*?-->|<!\[CDATA\[.*?]]>", "", text, flags=re.DOTALL)
    _check_no_dropped_edges(graph, len(re.findall(r"<(?:\w+:)?edge\s", markup)))
    return graph


def _check_networkx_memory(node_count: int) -> None:
    """NetworkX allocates each node separately, so it would take minutes to run out of memory."""
    try:
        np.empty((max(node_count, 0), MIN_BYTES_PER_NODE), np.uint8)  # touches no page
    except MemoryError:
        raise MemoryError(f"the {node_count} nodes of the file do not fit in memory") from None


def _parse_pajek(networkx: Any, text: str) -> Any:
    """Pass NetworkX only numbered vertices and one edge section, as it misreads other input."""
    sections: dict[str, list[str]] = {}
    vertex_headers, keyword = [], ""
    for line in map(str.strip, re.split(r"[\r\n]+", text)):
        if line.startswith("*"):
            keyword, *arguments = line.lower().split()
            if keyword == "*vertices":
                vertex_headers.append([int(argument) for argument in arguments])
        elif line and not line.startswith("%"):
            sections.setdefault(keyword, []).append(line)
    if len(vertex_headers) != 1 or not vertex_headers[0]:
        raise ValueError("expected exactly one *Vertices line, with the vertex count")
    node_count, *mode_sizes = vertex_headers[0]  # a two-mode network adds its first mode's size
    check_node_count(node_count)
    _check_networkx_memory(node_count)
    vertices = [shlex.split(line) for line in sections.pop("*vertices", [])]
    keyword, *extra_keywords = sections or ["*edges"]
    supported = ("*edges", "*arcs") if mode_sizes else ("*edges", "*arcs", "*matrix")
    if extra_keywords or keyword not in supported:
        raise ValueError(f"expected one of {', '.join(supported)}, not {' and '.join(sections)}")
    nodes, lines = range(1, node_count + 1), sections.get(keyword, [])
    graph = networkx.parse_pajek(
        [f"*vertices {node_count}", *(f"{node} {node}" for node in nodes), keyword, *lines]
    )
    if len(graph) != node_count:
        raise ValueError(f"vertex {list(graph)[-1]!r} is outside the range 1 to {node_count}")
    if keyword != "*matrix":
        _check_no_dropped_edges(graph, len(lines))
    for key, *attributes in vertices:
        graph.nodes[key]["label"] = attributes[0] if attributes else None
    for source_count in mode_sizes:
        for node in nodes:
            graph.nodes[str(node)]["bipartite"] = int(node > source_count)
    return graph


PARSERS: dict[str, Callable[[Any, str], Any]] = {
    "GML": _parse_gml,
    "GraphML": _parse_graphml,
    "Pajek": _parse_pajek,
}


def _parse_graph(format_name: str, content: bytes) -> Any:
    try:
        import networkx
    except ImportError:
        raise ImportError(
            f"reading {format_name} requires NetworkX: pip install networkx"
        ) from None
    try:
        return PARSERS[format_name](networkx, content.decode())
    except UnicodeDecodeError:
        raise ValueError(f"the text is not UTF-8; {suggest_encoding()}") from None
    except (
        networkx.NetworkXException,
        SyntaxError,  # the base class of XML parse errors
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise ValueError(f"invalid {format_name}: {str(error)[:MAX_MESSAGE_LENGTH]}") from None


def _get_node_ids(graph: Any, use_labels: bool) -> list[str]:
    """Labels are the ids if every node has a unique one."""
    labels = [label for _, label in graph.nodes(data="label")]
    ids = [str(label) for label in labels]
    if use_labels and None not in labels and all(ids) and len(set(ids)) == len(ids):
        return ids
    return [str(node) for node in graph]


def _find_target_nodes(graph: Any, spec: ColumnSpec) -> set[Any] | None:
    """Return the nodes whose `bipartite` attribute is 1, if that attribute is a bipartition."""
    sides = dict(graph.nodes(data="bipartite"))
    if spec.bipartite is False or not sides:
        return None
    if all(side in (0, 1) for side in sides.values()) and all(
        sides[u] != sides[v] for u, v in graph.edges()
    ):
        return {node for node, side in sides.items() if side}
    if spec.bipartite and not graph.is_directed():
        raise ValueError(
            f"{format_option('bipartite', True)} requires directed edges, or a node attribute "
            "'bipartite' that is 0 at one endpoint of each edge and 1 at the other"
        )
    return None


def _parse_attribute(role: str, key: str, default: Any, records: Sequence[dict[str, Any]]) -> Array:
    values = [record.get(key, default) for record in records]
    column = pa.array(["" if value is None else str(value) for value in values], pa.string())
    is_text = bool(values) and isinstance(values[0], str)
    try:
        if role == "time" and is_text and re.match(r"\d{4}-", values[0]):
            return parse_timestamps(column)
        return parse_numbers(column, role)
    except ValueError as error:
        raise ValueError(f"in the attribute {key!r}, an edge {error}") from None


def read_with_networkx(text: TextInput, format_name: str, spec: ColumnSpec) -> EdgeList:
    graph = _parse_graph(format_name, b"".join([text.head, *text.remaining_blocks]))
    rows, targets = list(graph.edges(data=True)), _find_target_nodes(graph, spec)
    if targets is not None:
        rows = [(v, u, record) if u in targets else (u, v, record) for u, v, record in rows]
        sides = [n for n in graph if n not in targets], [n for n in graph if n in targets]
    else:
        if spec.is_directed and not graph.is_directed():
            rows += [(v, u, record) for u, v, record in rows if u != v]
        # In a bipartite graph without the attribute, isolated nodes are sources.
        sides = (
            [n for n in graph if not spec.bipartite or graph.out_degree(n) or not graph.degree(n)],
            [],
        )
    records = [record for _, _, record in rows]
    defaults = graph.graph.get("edge_default", {})
    is_numeric = {
        key: key != "id" and isinstance(value, int | float) and not isinstance(value, bool)
        for record in (defaults, *records)
        for key, value in record.items()
    }
    is_swapped, labels = select_attributes(spec, is_numeric)

    ids = pa.array(_get_node_ids(graph, use_labels=format_name != "GraphML"), pa.string())
    node_indices = {node: index for index, node in enumerate(graph)}

    def gather_ids(nodes: Iterable[Any]) -> pa.Array:
        return ids.take(np.array([node_indices[node] for node in nodes], np.int64))

    order = (1, 0) if is_swapped else (0, 1)
    source, target = (IdColumn(chunks=[gather_ids(row[i] for row in rows)]) for i in order)
    edges = EdgeList(
        source, target, column_labels=labels, bipartite=targets is not None, has_untyped_ids=True
    )
    edges.listed_sources, edges.listed_targets = ([gather_ids(sides[i])] for i in order)
    for role in labels.keys() & ATTRIBUTES:
        key = str(labels[role])
        default = defaults.get(key, DEFAULT_WEIGHT if role == "weight" else None)
        setattr(edges, role, _parse_attribute(role, key, default, records))
    return edges
