"""A pure-Python tokenizer for the sample of rows from which a layout is detected."""

import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .options import Dialect, format_alternatives, format_option

WHITESPACE = " "  # as a delimiter, any run of spaces and tabs
DELIMITERS = "\t;,"  # the others that are detected
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": WHITESPACE}
UNIT_SEPARATOR = "\x1f"  # replaces a multi-byte delimiter, which CSV parsers do not support
DEFAULT_COMMENT_PREFIXES = "#%"
SAMPLE_ROW_COUNT = 200
NUMBER = re.compile(r"[+-]?((\d++[.,]?\d*+|\.\d+)(e[+-]?\d+)?|inf|nan)", re.IGNORECASE)
QUOTED_FIELD = rb'(?<![^\s;,|])"(?:[^"]|"")*+"(?![^\s;,|])'
ROW = re.compile(rb"(?:[#%][^\r\n]*+|(?:" + QUOTED_FIELD + rb"|[^\r\n])*+)(?:\r\n?|\n)")


class Row(NamedTuple):
    first_line: int  # one-based
    last_line: int  # greater than first_line if a quoted field contains a line break
    end_offset: int  # in bytes
    text: str
    fields: list[str]  # empty until the delimiter is known


def is_number(text: str) -> bool:
    return NUMBER.fullmatch(text.strip()) is not None


def is_fractional(text: str) -> bool:
    return is_number(text) and not float(text.replace(",", ".")).is_integer()


def is_majority(flags: Sequence[bool]) -> bool:
    """Return whether at least half of the flags, and at least one, are set."""
    return any(flags) and 2 * sum(flags) >= len(flags)


def format_excerpt(text: str) -> str:
    return repr(text[:80])


def count_lines(text: bytes) -> int:
    characters = np.frombuffer(text, np.uint8)
    is_lf = characters == ord("\n")
    if b"\r" not in text:
        return int(np.count_nonzero(is_lf))
    is_cr = characters == ord("\r")
    return int(np.count_nonzero(is_lf | is_cr) - np.count_nonzero(is_cr[:-1] & is_lf[1:]))


def get_delimiter(dialect: Dialect) -> str | None:
    """Return the requested delimiter, or None if it is to be detected."""
    name = dialect.delimiter
    if name and re.search(r'["\r\n]', name):
        raise ValueError(f"{format_option('delimiter', name)} contains a quote or a line break")
    return DELIMITER_NAMES.get(name, name) if name else None


def get_comment_prefixes(dialect: Dialect) -> str:
    if dialect.comments is None:
        return DEFAULT_COMMENT_PREFIXES
    return "" if dialect.comments == "none" else dialect.comments


def create_ambiguous_comment_error(line: str) -> ValueError:
    options = format_alternatives("comments", line.lstrip()[0], "none")
    return ValueError(f"may be a comment or an edge; pass {options}")


def split_fields(line: str, delimiter: str) -> list[str]:
    if len(delimiter) > 1:
        fields = split_fields(line.replace(delimiter, UNIT_SEPARATOR), UNIT_SEPARATOR)
        return [text.replace(UNIT_SEPARATOR, delimiter) for text in fields]
    if delimiter == WHITESPACE:
        line = line.replace("\t", " ").strip(" ")
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # the block parser reports the invalid field, with its line number
        return line.split(delimiter)


def sample_rows(head: bytes, dialect: Dialect) -> tuple[list[Row], list[Row]]:
    """Return the first non-blank rows: those without a comment prefix, and those with one."""
    prefixes = tuple(get_comment_prefixes(dialect))
    rows: list[Row] = []
    comments: list[Row] = []
    last_line = 0
    for match in ROW.finditer(head):
        first_line, last_line = last_line + 1, last_line + len(match[0].splitlines())
        text = match[0].decode(errors="replace").rstrip("\r\n")
        if text.strip(WHITESPACE + DELIMITERS):
            row = Row(first_line, last_line, match.end(), text, [])
            (comments if text.lstrip().startswith(prefixes) else rows).append(row)
            if len(rows) == SAMPLE_ROW_COUNT:
                break
    return rows, comments


def get_full_rows(rows: Sequence[Row], field_count: int) -> list[list[str]]:
    """Return the fields of the rows that have exactly `field_count`."""
    return [row.fields for row in rows if len(row.fields) == field_count]


def detect_numeric_columns(rows: Sequence[Row], field_count: int) -> list[bool]:
    """Return, for each column, whether the majority of its values are numbers."""
    full_rows = get_full_rows(rows, field_count)
    return [is_majority([is_number(row[i]) for row in full_rows]) for i in range(field_count)]
