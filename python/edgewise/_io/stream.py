"""Input from a file or a pipe: decompression, transcoding to UTF-8, and splitting into blocks."""

import codecs
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from .options import Dialect, format_option

STDIN = "-"
BLOCK_BYTES = 1 << 20
HEAD_BYTES = 1 << 19
MAX_LINE_BYTES = 1 << 24
LINE_END = re.compile(rb"[\r\n]")
MAX_LINES_PER_FIELD = 200
CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
UNSUPPORTED_FORMATS = {
    b"PK\x03\x04": "zip archives and spreadsheets are not supported; extract it or export CSV",
    b"\xd0\xcf\x11\xe0": "spreadsheets are not supported; export CSV",
    b"\xfd7zXZ": "xz compression is not supported; pipe the file through xzcat",
    b"BZh91AY": "bzip2 compression is not supported; pipe the file through bzcat",
}

ProgressCallback = Callable[[float], None]  # receives the completed fraction


class TextInput(NamedTuple):
    """UTF-8 text in blocks that end at row boundaries."""

    head: bytes  # the first blocks, from which the format and the layout are detected
    remaining_blocks: Iterator[bytes]
    is_head_complete: bool  # the head is the entire file


class InputStream(io.RawIOBase):
    """A stream that exposes its magic number without consuming it, even if it is a pipe."""

    def __init__(self, stream: Any, report_offset: Callable[[int], None] | None = None) -> None:
        self._stream, self._report_offset, self._offset = stream, report_offset, 0
        self.magic = self._buffer = stream.read(8)
        self.is_compressed = isinstance(stream, pa.CompressedInputStream)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return b"".join(self.read_chunks())
        buffered, self._buffer = self._buffer[:size], self._buffer[size:]
        data: bytes = buffered + self._stream.read(size - len(buffered))
        self._offset += len(data)
        if self._report_offset:
            self._report_offset(self._offset)
        return data

    def read_chunks(self) -> Iterator[bytes]:
        return iter(lambda: self.read(BLOCK_BYTES), b"")


@contextmanager
def open_stream(path: str, report_progress: ProgressCallback) -> Iterator[InputStream]:
    with nullcontext(sys.stdin.buffer) if path == STDIN else Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        stream = InputStream(
            file, (lambda offset: report_progress(offset / size)) if size else None
        )
        for magic, message in UNSUPPORTED_FORMATS.items():
            if stream.magic.startswith(magic):
                raise ValueError(message)
        codec = next((name for magic, name in CODECS.items() if stream.magic.startswith(magic)), "")
        try:
            yield InputStream(pa.CompressedInputStream(stream, codec)) if codec else stream
        except OSError as error:
            if not codec or error.errno:
                raise
            raise ValueError(f"the {codec} data is truncated or corrupt ({error})") from None


def _transcode_to_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    option = format_option("encoding", encoding)
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"{option} is not a known text encoding") from None
    if codecs.lookup(encoding).name == "utf-8":
        yield from chunks
        return
    try:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except UnicodeError:
        raise ValueError(f"the text cannot be decoded with {option}") from None


def _find_last_line_end(data: bytes, stop: int) -> int:
    """Return the offset after the last line terminator in `data[:stop]`, or 0.

    A trailing CR does not count, because it may be the first half of a CRLF.
    """
    return data.rfind(b"\n", 0, stop) + 1 or data.rfind(b"\r", 0, max(stop - 1, 0)) + 1


def _find_last_row_end(data: bytes) -> int:
    """Return the last line end outside quotes, or the last line end if quotes are unbalanced."""
    end = last_end = _find_last_line_end(data, len(data))
    quote_count = data.count(b'"', 0, end) if b'"' in data else 0
    for _ in range(MAX_LINES_PER_FIELD):
        if quote_count % 2 == 0:
            return end or last_end
        previous_end = _find_last_line_end(data, end - 1)
        quote_count -= data.count(b'"', previous_end, end)
        end = previous_end
    return last_end


def _split_blocks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    remainder = b""
    for chunk in chunks:
        if b"\0" in chunk:
            raise ValueError(
                "the file contains NUL bytes, so it is not UTF-8 text; "
                f"if it is UTF-16, pass {format_option('encoding', 'utf-16')}"
            )
        data = remainder + chunk
        if len(data) > MAX_LINE_BYTES and not LINE_END.search(data, 0, MAX_LINE_BYTES + 1):
            raise ValueError(f"a line exceeds the limit of {MAX_LINE_BYTES >> 20} MiB")
        end = _find_last_row_end(data)
        if end:
            yield data[:end]
        remainder = data[end:]
    if remainder:
        yield remainder + b"\n"


def open_text(stream: InputStream, dialect: Dialect) -> TextInput:
    """Read the head. Skipped lines become blank lines, which preserves line numbers."""
    blocks = _split_blocks(_transcode_to_utf8(stream.read_chunks(), dialect.encoding))
    head, skipped_count = b"", 0
    for block in blocks:
        if skipped_count < dialect.skip_lines:
            lines = block.splitlines(keepends=True)
            count = min(len(lines), dialect.skip_lines - skipped_count)
            block, skipped_count = b"".join(lines[count:]), skipped_count + count
        head += block
        if len(head) >= HEAD_BYTES:
            break
    is_complete = len(head) < HEAD_BYTES
    return TextInput(
        b"\n" * skipped_count + head.removeprefix(codecs.BOM_UTF8), blocks, is_complete
    )
