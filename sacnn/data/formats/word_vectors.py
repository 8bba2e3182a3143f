"""word2vec's text and binary files, and GloVe's, which is the first without its header."""

import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from sacnn.data.formats.files import Entry, reading
from sacnn.errors import InputError


def read_word_vectors(entry: Entry, words: list[str]) -> np.ndarray:
    """[words, dimensions], with zeros for a word that the file lacks. The file is streamed."""
    wanted, found = set(words), {}
    split, parse = (_binary, _floats) if entry.suffix == ".bin" else (_text, _decimals)
    with reading(entry.name, ValueError), entry.stream() as stream:
        for spelling, vector in split(stream):
            word = spelling.decode("utf-8-sig", "replace").strip()
            # The vocabulary is in lower case, and such a spelling is the best match.
            if (key := word.lower()) in wanted and (key not in found or key == word):
                found[key] = parse(vector)
    if len({vector.shape for vector in found.values()}) != 1:
        problem = "vectors of different lengths" if found else "none of the vocabulary's words"
        raise InputError(f"{entry.name} has {problem}. It must be in word2vec's or GloVe's format.")
    absent = np.zeros_like(next(iter(found.values())))
    return np.stack([found.get(word, absent) for word in words])


def _text(stream: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    for number, line in enumerate(stream):
        is_header = number == 0 and re.fullmatch(rb"\W*\d+\s+\d+\s*", line)
        if len(fields := line.split(maxsplit=1)) == 2 and not is_header:
            yield fields[0], fields[1]


def _binary(stream: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    count, dimensions = map(int, stream.readline(100).split())
    for _ in range(count):
        word = b""
        while (byte := stream.read(1)) not in b" ":
            word += byte
        if len(vector := stream.read(4 * min(dimensions, 2**16))) != 4 * dimensions:
            raise ValueError(f"it ends before its {count:,} words.")
        yield word, vector


def _decimals(vector: bytes) -> np.ndarray:
    return np.array(vector.split(), float)


def _floats(vector: bytes) -> np.ndarray:
    return np.frombuffer(vector, "<f4")
