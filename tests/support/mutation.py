"""Seeded mutation of file contents, for the fuzz tests of the readers.

EDGEWISE_FUZZ_TRIALS sets the number of cases of each test, and EDGEWISE_FUZZ_SEED the first seed.
"""

import os
import re

import numpy as np

TOKENS = [
    *(bytes([byte]) for byte in b" \t\r\n,;:|\"'#%*-+.0e{}[]<>&\\\0\x0c\xff"),
    *b"-1 007 1e999 nan inf 1_0 0x1f 2.0 1,5 4294967297 9223372036854775808".split(),
    *"é \ufeff ٣ ²".encode().split(b" "),
    "\N{NO-BREAK SPACE}".encode(),
    b"",
    b"9" * 5000,
    b"[" * 3000,
]


def run_cases(check_case, default_count):
    """`check_case` receives a random number generator, and returns whether its input was valid."""
    first_seed = int(os.environ.get("EDGEWISE_FUZZ_SEED", "0"))
    case_count, valid_count = int(os.environ.get("EDGEWISE_FUZZ_TRIALS", default_count)), 0
    for seed in range(first_seed, first_seed + case_count):
        try:
            valid_count += check_case(np.random.default_rng(seed))
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert 0 < valid_count < case_count


def choose(rng, choices):
    return choices[rng.integers(len(choices))]


def mutate_bytes(rng, content):
    """Overwrite or delete a random range."""
    start, length = rng.integers(len(content) + 1), choose(rng, [1, 1, 1, 4, 1000])
    replacement = rng.bytes(choose(rng, [length, length, 0]))
    return content[:start] + replacement + content[start + length :]


def mutate_text(rng, content):
    """Insert a token, replace a word, duplicate or delete a line, or mutate the bytes."""
    kind = choose(rng, ["insert", "insert", "replace", "replace", "line", "bytes"])
    pattern = {"insert": rb"", "replace": rb"[\w.]+|\W", "line": rb".*\n"}.get(kind)
    matches = [] if pattern is None else list(re.finditer(pattern, content))
    if not matches:
        return mutate_bytes(rng, content)
    match = choose(rng, matches)
    choices = [b"", 2 * match[0]] if kind == "line" else [*TOKENS, choose(rng, matches)[0]]
    return content[: match.start()] + choose(rng, choices) + content[match.end() :]
