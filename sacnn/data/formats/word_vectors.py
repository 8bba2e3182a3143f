"""word2vec's text and binary files, and GloVe's, which is the first without its header."""

import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from sacnn.data.formats.files import Entry, reading
from sacnn.data.formats.labels import tidy
from sacnn.errors import InputError

_HEADER = re.compile(rb"\W*(\d+)\s+(\d+)\s*")
_MAX_DIMENSIONS = 2**16
_MAX_WORD_BYTES = 2**16
_ADVICE = "It must be in word2vec's or GloVe's format."


def read_word_vectors(entry: Entry, words: list[str]) -> np.ndarray:
    """[words, dimensions], with zeros for a word that the file lacks. The file is streamed."""
    wanted, found = set(words), dict[str, np.ndarray]()
    is_binary = entry.suffix == ".bin"
    unit, split, parse = ("word", _binary, _floats) if is_binary else ("line", _text, _decimals)
    with reading(entry.name, ValueError), entry.stream() as stream:
        for number, spelling, raw in split(stream):
            word = tidy(spelling.decode("utf-8-sig", "replace"))
            # The vocabulary is in lower case, and such a spelling is the best match.
            if (key := word.lower()) not in wanted or (key in found and key != word):
                continue
            size = len(next(iter(found.values()), ()))
            if not is_binary and _is_phrase(raw, size):
                continue
            try:
                found[key] = _checked(parse(raw), size)
            except ValueError as error:
                raise InputError(f"{entry.name}, {unit} {number}: {error}. {_ADVICE}") from None
    if not found:
        raise InputError(f"{entry.name} has none of the vocabulary's words. {_ADVICE}")
    absent = np.zeros_like(next(iter(found.values())))
    return np.stack([found.get(word, absent) for word in words])


def _text(stream: IO[bytes]) -> Iterator[tuple[int, bytes, bytes]]:
    lines = (line for block in stream for line in block.splitlines())
    for number, line in enumerate(lines, start=1):
        is_header = number == 1 and _HEADER.fullmatch(line)
        if len(fields := line.split(maxsplit=1)) == 2 and not is_header:
            yield number, fields[0], fields[1]


def _binary(stream: IO[bytes]) -> Iterator[tuple[int, bytes, bytes]]:
    if not (header := _HEADER.fullmatch(stream.readline(100))):
        raise ValueError("it does not start with word2vec's numbers of words and dimensions.")
    count, dimensions = map(int, header.groups())
    if not 0 < dimensions <= _MAX_DIMENSIONS:
        raise ValueError(f"a vector may have 1 to {_MAX_DIMENSIONS:,} numbers; got {dimensions}.")
    for number in range(1, count + 1):
        word = b""
        while len(word) < _MAX_WORD_BYTES and (byte := stream.read(1)) not in b" ":
            word += byte
        if len(word) == _MAX_WORD_BYTES or len(raw := stream.read(4 * dimensions)) < 4 * dimensions:
            raise ValueError(f"it breaks off at word {number:,} of {count:,}.")
        yield number, word, raw


def _is_phrase(raw: bytes, size: int) -> bool:
    """Whether the entry is several words, such as "at home", and so is not the first of them."""
    fields = raw.split()
    return 0 < size < len(fields) and not re.fullmatch(rb"[-+\d.,e]*\d", fields[0])


def _checked(vector: np.ndarray, size: int) -> np.ndarray:
    if size and len(vector) != size:
        raise ValueError(f"this vector has {len(vector)} numbers, and those above have {size}")
    if not np.isfinite(vector).all():
        raise ValueError("this vector is not finite")
    return vector


def _decimals(raw: bytes) -> np.ndarray:
    return np.array(raw.decode("utf-8", "replace").split(), float)


def _floats(raw: bytes) -> np.ndarray:
    return np.frombuffer(raw, "<f4")
