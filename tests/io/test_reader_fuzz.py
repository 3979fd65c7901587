"""Seeded mutations of valid edge files: `read_graph` must raise or return the right edges."""

import io
import re
import warnings
from collections import Counter
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import edgewise as ew
from tests.support.edge_files import get_edge_tuples, write_file
from tests.support.mutation import choose, mutate_bytes, mutate_text, run_cases

NODES = range(1, 10)
EDGES = [(u, v, u + v / 4) for u in NODES for v in NODES if u < v and (u + v) % 3]
NEIGHBORS = [" ".join(str(a + b - u) for a, b, _ in EDGES if u in (a, b)) for u in NODES]
SIZES = f"{len(NODES)} {len(EDGES)}"
ID, NUMBER = r"([1-9]\d{0,8})", r"(\d{1,8}\.\d{1,8})"
LARGE_NODE_COUNT = re.compile(rb"(?<!\d)(?!4294967297)\d{6,10}(?!\d)")  # valid, but slow


class TextFormat(NamedTuple):
    """A file with one `row` per edge. The fields of `row` are the source, target and weight."""

    row: str
    header: str = ""
    footer: str = ""
    options: dict = {}  # noqa: RUF012
    comment_prefixes: str = "#%"
    id_prefix: str = ""

    def create_content(self):
        rows = "".join(self.row.format(*edge) + "\n" for edge in EDGES)
        return (self.header + rows + self.footer).encode()

    def parse_row(self, line):
        """Return the edges of a line that is exactly of the form of `row`, or None."""
        pattern = re.escape(self.row.format("SRC", "DST", "WEIGHT"))
        pattern = re.sub("SRC|DST", lambda _: ID, pattern).replace("WEIGHT", NUMBER)
        if not (match := re.fullmatch(pattern, line, re.ASCII)):
            return None
        src, dst, *weights = match.groups()
        return [(self.id_prefix + src, self.id_prefix + dst, *map(float, weights))]


class AdjacencyFormat(TextFormat):
    def create_content(self):
        return "".join(f"{u} {row}\n" for u, row in zip(NODES, NEIGHBORS, strict=True)).encode()

    def parse_row(self, line):
        if not re.fullmatch(rf"{ID}( {ID})*", line, re.ASCII):
            return None
        src, *targets = line.split()
        return [(src, dst) for dst in targets]


GML_HEADER = "graph [\ndirected 1\n" + "".join(f"node [ id {u} ]\n" for u in NODES)
GRAPHML_HEADER = (
    '<?xml version="1.0"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    '<key id="w" for="edge" attr.name="weight" attr.type="double"/>\n'
    '<graph edgedefault="directed">\n' + "".join(f'<node id="{u}"/>\n' for u in NODES)
)
PAJEK_HEADER = f"*Vertices {len(NODES)}\n" + "".join(f'{u} "n{u}"\n' for u in NODES) + "*Arcs\n"
TEXT_FORMATS = {
    "csv": TextFormat("{},{},{}", "source,target,weight\n"),
    "quoted csv": TextFormat('"n {}","n {}"', "from,to\n", id_prefix="n "),
    "semicolons": TextFormat("{};{};{}", "src;dst;weight\n"),
    "tabs": TextFormat("n{}\tn{}", "source\ttarget\n", id_prefix="n"),
    "spaces": TextFormat("{} {}", "# FromNodeId ToNodeId\n"),
    "konect": TextFormat("{} {} {}", "% asym positive\n", options={"weight": 2}),
    "timestamps": TextFormat("{},{},2024-05-06T07:08:09.5", "source,target,time\n"),
    "dictionaries": TextFormat("{} {} {{'weight': {}}}"),
    "matrix market": TextFormat(
        "{} {} {}", f"%%MatrixMarket matrix coordinate real general\n{len(NODES)} {SIZES}\n"
    ),
    "dimacs": TextFormat("a {} {} {}", f"c roads\np sp {SIZES}\n", comment_prefixes="c"),
    "gml": TextFormat("edge [ source {} target {} weight {} ]", GML_HEADER, "]\n"),
    "graphml": TextFormat(
        '<edge source="{}" target="{}"><data key="w">{}</data></edge>',
        GRAPHML_HEADER,
        "</graph></graphml>\n",
    ),
    "pajek": TextFormat("{} {} {}", PAJEK_HEADER, id_prefix="n"),
    "adjacency": AdjacencyFormat("", options={"input_format": "adjacency"}),
}


def read_or_reject(directory, content, **options):
    """Return the edges, or None after a ValueError, and whether there was a warning."""
    path = write_file(directory, content)
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("error")
        warnings.simplefilter("always", UserWarning)
        try:
            edges = get_edge_tuples(ew.read_graph(path, directed=True, **options))
        except ValueError as error:
            assert str(error).startswith(f"{path}: ")  # noqa: PT017
            assert len(str(error)) < 1000  # noqa: PT017
            edges = None
    return edges, bool(records)


def mutate_repeatedly(rng, content, mutate):
    for _ in range(choose(rng, [1, 1, 2, 3])):
        content = mutate(rng, content)
    return content


def check_rows(text_format, content, edges, has_warning):
    """Each well-formed row is an edge, and no other row is dropped without a warning."""
    text = content.decode(errors="replace")
    original = text_format.create_content().decode()
    if not text.startswith(original[: original.index("\n", len(text_format.header)) + 1]):
        return  # the header and the first row determine the meaning of the others
    lines = re.split(r"\r\n|[\r\n]", text.removeprefix(text_format.header))
    rows = [text_format.parse_row(line) for line in lines]
    expected = Counter(edge for row in rows for edge in row or [])
    width = len(next(iter(expected)))
    actual = Counter((str(src), str(dst), *values)[:width] for src, dst, *values in edges)
    if has_warning:
        return
    assert not expected - actual, content
    other_row_count = sum(
        row is None
        and bool(line.strip(' \t,;"'))
        and line.lstrip()[:1] not in text_format.comment_prefixes
        for line, row in zip(lines, rows, strict=True)
    )
    if text_format.row and not text_format.footer:
        assert len(edges) >= expected.total() + other_row_count, content
    if all(row is not None or not line for line, row in zip(lines, rows, strict=True)):
        assert actual == expected, content


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_mutated_text_raises_or_returns_its_rows(tmp_path, monkeypatch, name):
    if name in ("gml", "graphml", "pajek"):
        pytest.importorskip("networkx")
    text_format = TEXT_FORMATS[name]
    original = text_format.create_content()

    def check_case(rng):
        content = mutate_repeatedly(rng, original, mutate_text)
        if LARGE_NODE_COUNT.search(content[: len(text_format.header) + 20]):
            return False
        with monkeypatch.context() as patch:
            if rng.random() < 0.3:
                patch.setattr("edgewise._io.stream.BLOCK_BYTES", 64)
                patch.setattr("edgewise._io.stream.HEAD_BYTES", 128)
            edges, has_warning = read_or_reject(tmp_path, content, **text_format.options)
        if edges is not None:
            check_rows(text_format, content, edges, has_warning)
        return edges is not None

    run_cases(check_case, 100)


def test_mutated_metis_raises_or_returns_its_rows(tmp_path):
    original = "\n".join([SIZES, *NEIGHBORS, ""]).encode()

    def check_case(rng):
        content = mutate_repeatedly(rng, original, mutate_text)
        if LARGE_NODE_COUNT.search(content):
            return False
        edges, _ = read_or_reject(tmp_path, content, input_format="metis")
        lines = [line for line in content.splitlines() if not line.lstrip().startswith(b"%")]
        if edges is not None and lines[0] == SIZES.encode():
            expected = [(u, float(v)) for u, line in enumerate(lines) for v in line.split() if u]
            assert edges == expected, content
        return edges is not None

    run_cases(check_case, 100)


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_mutated_compressed_file_raises_or_equals_its_text(tmp_path, codec):
    original = pa.compress(TEXT_FORMATS["csv"].create_content(), codec, asbytes=True)

    def check_case(rng):
        content = original[:4] + mutate_repeatedly(rng, original[4:], mutate_bytes)
        edges, _ = read_or_reject(tmp_path, content)
        if edges is not None:
            text = pa.CompressedInputStream(pa.BufferReader(content), codec).read()
            assert edges == read_or_reject(tmp_path, text)[0]
        return edges is not None

    run_cases(check_case, 200)


@pytest.mark.parametrize(
    "id_type", [pa.int32(), pa.string(), pa.dictionary(pa.int8(), pa.string())]
)
def test_mutated_parquet_raises_or_returns_its_rows(tmp_path, id_type):
    names = ["source", "target", "weight"]
    src, dst, weights = zip(*EDGES, strict=True)
    columns = [pa.array(map(str, ids)).cast(id_type) for ids in (src, dst)]
    file = io.BytesIO()
    pq.write_table(
        pa.table([*columns, weights], names), file, row_group_size=16, compression="none"
    )

    def check_case(rng):
        content = mutate_repeatedly(rng, file.getvalue(), mutate_bytes)
        edges, _ = read_or_reject(tmp_path, content, source=0, target=1, weight=2)
        if edges is not None:
            table = pq.ParquetFile(pa.BufferReader(content)).read()
            rows = list(zip(*(column.to_pylist() for column in table), strict=True))
            assert edges == rows or table.schema.types[0] != table.schema.types[1]
        return edges is not None

    run_cases(check_case, 200)


@pytest.mark.parametrize(
    ("template", "character", "options"),
    [
        ("src,dst\na,b\n{}x,c\n", "9", {}),
        ("src,dst\n1,2\n3,{}x\n", " ", {}),
        ("1 2{}.\n2 3\n", " ", {"input_format": "adjacency"}),
    ],
)
def test_long_run_of_one_character_does_not_hang(tmp_path, template, character, options):
    """Each of these would take hours in quadratic time."""
    read_or_reject(tmp_path, template.format(character * 2**21), **options)
