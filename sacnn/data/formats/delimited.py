"""Delimited text. Every table in a file is read by `read_table`."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sacnn.data.formats.files import MAX_FILE_BYTES, Entry, walk
from sacnn.data.formats.labels import listed, numbered
from sacnn.data.formats.layout import split_named
from sacnn.data.formats.tables import Table, parse_numbers
from sacnn.errors import InputError

# A row takes some 250 bytes as Python's strings, however short it is in the file.
MAX_ROWS = 50_000_000

_SEPARATORS = ",;\t|"
_HEAD_ROWS = 100  # These settle the separator, and where the table starts.
_STEADY_ROWS = 10
_MAX_TITLE_ROWS = 10
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]++|"")*+"?')
_COMMENT = re.compile(r'\s*"?[#%]')
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n])"?[,;\t|]*(?=[\r\n])', re.IGNORECASE)
_CODE_FENCE = re.compile(r"```\w*([\r\n].*)```\s*", re.DOTALL)


type _Row = tuple[int, list[str]]  # Its line and its cells.


def read_table(entry: Entry, encoding: str, spaces: bool = False, plain: bool = False) -> Table:
    """A file's rows, other than empty ones and a title or comments above the table.

    Its columns are named by number until `with_header`.

    Args:
      spaces: whether spaces may separate the cells, as in a file of numbers.
      plain: whether quotes between tabs are just text, unless the file starts with one.
    """
    _check_length(entry)
    text, notes = entry.text(encoding), []
    if text.startswith("%%MatrixMarket"):  # Its line of sizes would pass for a row.
        raise InputError(f"{entry.name} is in Matrix Market's format. Save it as .npz or CSV.")
    if fenced := _CODE_FENCE.fullmatch(text):
        text = fenced[1]
    if hint := _EXCEL_HINT.match(text):
        text = text[hint.end() :]
        notes.append(f"passed over in {entry.name}: the line {hint[0]!r}")
    file = io.StringIO(text, newline="")
    csv.field_size_limit(MAX_FILE_BYTES - 1)

    def rows(separator: str, strict: bool) -> Iterator[_Row]:
        if plain and separator == "\t" and not text.startswith('"'):
            return _rows(file, entry, delimiter="\t", quoting=csv.QUOTE_NONE)
        return _rows(file, entry, delimiter=separator, skipinitialspace=True, strict=strict)

    lines = _first_lines(text)
    separator = hint[1] if hint and hint[1] in _SEPARATORS else _separator(lines, spaces)
    head = list(itertools.islice(rows(separator, strict=False), _HEAD_ROWS))
    start = _rows_above(head, separator)
    header = _commented_header(*head[start - 1 : start + 1]) if start else []
    if passed := start - len(header):
        title = separator.join(head[0][1]).strip(separator)[:40]
        notes.append(
            f"passed over in {entry.name}: all above line {head[passed][0]}, from {title!r} on"
        )
    if not (start or hint) and lines and separator not in lines[0]:  # One column of sentences.
        separator = _separator(lines[:1], spaces)
    body = itertools.islice(rows(separator, strict=True), start, None)
    cells, numbers = _rectangle(itertools.chain(header, body), entry)
    return Table(str(entry.name), numbered(cells.shape[1]), cells, numbers, tuple(notes))


def _check_length(entry: Entry) -> None:
    lines = 0
    with entry.stream() as stream:
        chunks = iter(functools.partial(stream.read, 2**20), b"")
        for chunk in itertools.islice(chunks, MAX_FILE_BYTES // 2**20):
            if (lines := lines + (chunk.count(b"\n") or chunk.count(b"\r"))) > MAX_ROWS:
                raise InputError(f"{entry.name} is over the limit of {MAX_ROWS:,} lines.")


def _rows(file: io.StringIO, entry: Entry, **dialect: Any) -> Iterator[_Row]:
    file.seek(0)
    reader, line = csv.reader(file, **dialect), 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{entry.name}, line {line}: a quote is out of place ({error}).") from None


def _first_lines(text: str) -> list[str]:
    """Those that are not blank, with a letter in place of whatever is in quotes."""
    lines = re.split("[\r\n]+", _QUOTED.sub("q", text[: 2**20]))
    return list(itertools.islice(filter(str.strip, lines), _HEAD_ROWS))


def _separator(lines: list[str], spaces: bool) -> str:
    """The one that is in most lines; of several, the steadiest, and then the commonest."""
    if lines[1:]:  # A first line that agrees with all the others is no comment, however it starts.
        own = _separator(lines[:1], spaces=False)
        if own in lines[0] and len({line.count(own) for line in lines}) == 1:
            return own
    lines = [line for line in lines if not _COMMENT.match(line)] or lines

    def evidence(separator: str) -> tuple[int, int, int]:
        having = [line for line in lines if separator in line]
        # A comma between digits may be a decimal one.
        first = re.sub(r"(?<=\d),(?=\d)", "", "".join(having[:1])).rstrip(_SEPARATORS + " ")
        return len(having), -len({line.count(separator) for line in having}), first.count(separator)

    if any(evidence(best := max(_SEPARATORS, key=evidence))):
        return best
    return " " if spaces else ","


def _rows_above(head: list[_Row], separator: str) -> int:
    """How many rows come before the table, if they plainly are not part of it; otherwise 0."""
    rows = [cells for _, cells in head]
    # Between spaces a # is a cell. One may be a header's corner, but several start comments.
    is_hashed = separator == " " and [row[0] for row in rows[:2]] == ["#", "#"]
    starts = (n for n, row in enumerate(rows) if not (is_hashed and row[0] == "#"))
    if not (start := next((n for n in starts if _is_regular(rows[n:])), 0)):
        return 0
    is_set_apart, width = head[start][0] > head[start - 1][0] + 1, _width(rows[start])
    # Between spaces, a comment's number of words says nothing.
    above = [row for row in rows[:start] if separator != " " or not _COMMENT.match(row[0])]
    if any(_width(row) == width for row in above):  # The fault is in a row of the table.
        return 0
    above = [row for row in above if not _COMMENT.match(row[0])]
    if len(above) > min(_MAX_TITLE_ROWS, len(rows) - start):
        return 0
    has_header = _names_numbers(rows[start:])
    if all(map(_is_title, above)):
        is_padded = all(len(row) >= width > 2 for row in above)
        return start if is_set_apart or is_padded or has_header else 0
    return start if has_header and (is_set_apart or separator == " ") else 0


def _commented_header(above: _Row, first: _Row) -> list[_Row]:
    """The row above a table of numbers, if it is # and then a name for each column, as
    `numpy.savetxt` writes it."""
    line, (mark, *names) = above
    is_header = mark == "#" and names and _width(above[1]) == _width(first[1]) + 1
    has_own = parse_numbers(np.array(first[1], object))[1].all()
    return [(line, names)] if is_header and not has_own else []


def _is_regular(rows: list[list[str]]) -> bool:
    """Whether they are as wide as the first, but for a few further down that will be named."""
    width = _width(rows[0])
    fit = [_fits(row, width) for row in rows]
    return all(fit[:_STEADY_ROWS]) and sum(fit) >= 0.9 * len(fit)


def _is_title(row: list[str]) -> bool:
    first, *others = filter(str.strip, row)
    return not others and (any(map(str.isalpha, first)) or first.startswith(("---", "===")))


def _names_numbers(rows: list[list[str]]) -> bool:
    """Whether the first row is all words, but for an index column's, and has numbers below it."""
    width = _width(rows[0])
    values, is_text = parse_numbers(np.array([row[:width] for row in rows[:_STEADY_ROWS]], object))
    has_numbers = ~np.isnan(values[1:]).all(0) & ~is_text[1:].any(0)
    return bool(is_text[0, 1:].all() and (is_text[0] & has_numbers).any())


def _width(row: list[str]) -> int:
    """Separators at the end of a row are not cells."""
    return next(n for n in range(len(row), 0, -1) if row[n - 1].strip())


def _fits(row: list[str], width: int) -> bool:
    return len(row) >= width and not any(map(str.strip, row[width:]))


def _rectangle(found: Iterable[_Row], entry: Entry) -> tuple[np.ndarray, np.ndarray]:
    """The cells [rows, columns], and the line of each row."""
    lines, rows = [], []
    for line, row in found:
        lines.append(line)
        rows.append(row)
    if not rows:
        raise InputError(f"{entry.name} is empty.")
    if (width := _width(rows[0])) < len(rows[0]) and len(set(map(len, rows))) == 1:
        width = max(map(_width, rows))  # The first row's last values may be missing.
    for line, row in zip(lines, rows, strict=True):
        if len(row) != width:
            if not _fits(row, width):
                raise InputError(
                    f"{entry.name}: line {line} has {len(row)} cells, from {row[0][:20]!r} on, but "
                    f"line {lines[0]} has {width}. Every row needs the same columns, with no "
                    "title or notes among them."
                )
            del row[width:]
    return np.array(rows, object), np.array(lines)


def find_tables(path: Path, prefer: str = "") -> dict[str, Entry]:
    """The table that `path` is, or those in it, by the split that their names give.

    Args:
      prefer: if some names have this in them, the other tables are passed over.
    """
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".json", ".npz", ".npy"):
        raise InputError(f"{path} is not delimited text. Save the table as CSV.")

    def tables_with(word: str) -> list[Entry]:
        tables = (entry for entry in walk(path) if _is_table(entry) or entry.name.name == path.name)
        return [entry.held() for entry in tables if word in entry.name.name.lower()]

    entries = (prefer and tables_with(prefer)) or tables_with("")
    if len(entries) <= 1:
        return dict(zip(["train"], entries, strict=False))
    named = [(split, entry) for entry in entries if (split := split_named(entry.name.name))]
    if "train" not in dict(named) or len(dict(named)) < len(named):
        raise InputError(
            f"{path} holds the tables {listed([str(entry.name) for entry in entries])}. Give one "
            "of them, or have one each with train, validation or test in its name."
        )
    return dict(sorted(named, key=lambda pair: pair[0] != "train"))


def _is_table(entry: Entry) -> bool:
    """By its name. A `.txt` file counts if it is a split, as R8's are."""
    is_split = entry.suffix == ".txt" and bool(split_named(entry.name.name))
    return is_split or entry.suffix in (".csv", ".tsv", ".tab")
