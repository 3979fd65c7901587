"""Normalization of a text block for the CSV parser.

A normalized block has no comments, repeated headers, blank rows or padding.
"""

import re
from collections.abc import Callable

from .layout import Layout
from .rows import DELIMITERS, QUOTED_FIELD, WHITESPACE

BLANK_ROW = re.compile(rf"\n[ {DELIMITERS}]+(?=\n)".encode())
UNAMBIGUOUS_COMMENT = re.compile(rb"[#%][\s#%]")


def get_normalized_delimiter(layout: Layout) -> str:
    return "\t" if layout.delimiter == WHITESPACE and layout.uses_tabs else layout.delimiter


def needs_normalization(block: bytes, layout: Layout) -> bool:
    """Return whether the CSV parser could misread `block` without raising an error."""
    patterns = [prefix.encode() for prefix in layout.comment_prefixes if prefix.encode() in block]
    if patterns and layout.has_prefixed_text_ids and not UNAMBIGUOUS_COMMENT.search(block):
        patterns = []
    if layout.header and layout.header[:1] in block:  # a one-byte search is much faster
        patterns.append(layout.header)
    if layout.delimiter == WHITESPACE:
        patterns.append(b" " if layout.uses_tabs else b"\t")
    elif layout.is_padded:
        patterns.append(b" ")
    return any(pattern in block for pattern in patterns)


def _apply_outside_quotes(block: bytes, transform: Callable[[bytes], bytes]) -> bytes:
    if b'"' not in block:
        return transform(block)
    segments = re.split(b"(" + QUOTED_FIELD + b")", block)
    segments[::2] = transform(b"\0".join(segments[::2])).split(b"\0")  # the input has no NUL
    return b"".join(segments)


def _strip_padding(text: bytes, delimiter: bytes) -> bytes:
    paddings = [b" "]  # removing the widest first takes few passes for a long run of spaces
    while 8 * paddings[0] in text:
        paddings.insert(0, 8 * paddings[0])
    for boundary in delimiter, b"\n":
        for padding in paddings:
            for padded in boundary + padding, padding + boundary:
                while padded in text:
                    text = text.replace(padded, boundary)
    return text


def normalize_block(block: bytes, layout: Layout) -> bytes:
    block = b"\n" + block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if layout.header:
        block = re.sub(rb"\n(?:\xef\xbb\xbf)?" + re.escape(layout.header) + rb"(?=\n)", b"", block)
    if layout.comment_prefixes:
        block = re.sub(
            rf"\n[ \t]*[{re.escape(layout.comment_prefixes)}].*".encode(),
            lambda line: (
                b"" if layout.is_comment(line[0][1:].decode(errors="replace")) else line[0]
            ),
            block,
        )
    block = BLANK_ROW.sub(b"", block)
    delimiter = get_normalized_delimiter(layout).encode()
    if layout.delimiter == WHITESPACE:
        return _apply_outside_quotes(
            block,
            lambda text: _strip_padding(text.replace(b"\t", b" "), b" ").replace(b" ", delimiter),
        )
    if layout.is_padded:
        return _apply_outside_quotes(block, lambda text: _strip_padding(text, delimiter))
    return block
