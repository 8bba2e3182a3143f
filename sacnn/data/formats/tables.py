"""Delimited text. Every table is read by `read_table`, and stays text until a column is used."""

import collections
import csv
import dataclasses
import functools
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from sacnn.data.formats.files import MAX_FILE_BYTES, Entry, walk
from sacnn.data.formats.labels import finder, numbered, tidy
from sacnn.data.formats.layout import split_named
from sacnn.errors import InputError

MISSING = frozenset({"", "?", "-", ".", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat"})
_SEPARATORS = ",;\t|"
_LOCAL_NUMBER = re.compile(r"[-−+(]?[$€£¥]?\d+([.,\s']\d{3})*([.,]\d+)?\s?[%$€£)]?")


@dataclasses.dataclass(frozen=True)
class Table:
    """Rows of text. Like an array, it has a `shape` and gives the rows at some indices.

    Attributes:
      source: the file's name, for messages.
      cells: [rows, columns] of `str`.
      lines: [rows] where each row is in the file.
    """

    source: str
    columns: list[str]
    cells: np.ndarray
    lines: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells.shape

    def __getitem__(self, rows: Any) -> Table:
        return dataclasses.replace(self, cells=self.cells[rows], lines=self.lines[rows])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self.cells

    @functools.cached_property
    def find(self) -> Callable[[str], int | None]:
        """Gives where the column of a name is, in any letter case."""
        return finder(self.columns)

    def column(self, name: str) -> np.ndarray:
        return self.cells[:, self._place(name)]

    def spelling(self, name: str) -> str:
        """A column's name as the header has it."""
        return self.columns[self._place(name)]

    def _place(self, name: str) -> int:
        if (place := self.find(name)) is None:
            raise InputError(
                f"{self.source} has no column {name!r}. It has {listed(self.columns)}."
            )
        return place

    def with_header(self) -> Table:
        """The table below its first row, which names the columns."""
        names = [tidy(cell) for cell in self.cells[0]]
        unnamed = [n for n, name in enumerate(names) if not name]
        if len(self.cells) < 2:
            raise InputError(f"{self.source} has no rows below its header.")
        if unnamed not in ([], [0]):  # Only an index column goes without a name.
            raise InputError(
                f"{self.source}, line {self.lines[0]}: column {unnamed[-1] + 1} has no name. "
                "The first line must name the columns, with no title or other row above it."
            )
        name, count = collections.Counter(names).most_common(1)[0]
        if count > 1:
            raise InputError(
                f"{self.source}, line {self.lines[0]}: two columns are named {name!r}. "
                "The first line must give each column its own name."
            )
        return dataclasses.replace(self[1:], columns=names)

    def numbers(self, name: str) -> np.ndarray:
        """A column's values, with NaN for those that are missing."""
        values, is_text = parse_numbers(self.column(name))
        if (wrong := is_text | np.isinf(values)).any():
            raise self.complaint(int(wrong.argmax()), name, "is not a finite number")
        return values

    def matrix(self, names: Iterable[str]) -> np.ndarray:
        """[rows, names] of `numbers`."""
        names = list(names)
        places: Any = [self.find(name) for name in names]
        if None not in places:  # Row by row is several times faster, if nothing is amiss.
            values, is_text = parse_numbers(self.cells[:, places])
            if not is_text.any() and not np.isinf(values).any():
                return values
        return np.stack([self.numbers(name) for name in names], axis=1)

    def is_numeric(self, name: str) -> bool:
        """Whether a column is meant to hold numbers, even if some are spoilt."""
        cells = self.column(name)
        values, is_text = parse_numbers(cells)
        words = collections.Counter(cells[is_text].tolist())
        numbers = int(np.count_nonzero(~np.isnan(values)))
        local = sum(count for word, count in words.items() if _LOCAL_NUMBER.fullmatch(word.strip()))
        others = words.total() - local
        # A few codes such as 0, 1, 2 and 3+ are categories.
        if others and min(words.values()) > 2 and len(set(cells.tolist())) <= 12:
            return False
        return others <= max((numbers + local) / 10, min(numbers + local - 1, 2))

    def complaint(self, row: int, name: str, problem: str) -> InputError:
        cell = self.column(name)[row]
        advice = "Correct it, or name the column in data.ignore."
        if _LOCAL_NUMBER.fullmatch(cell.strip()):
            advice = "Write numbers with a decimal point, and no thousands separators or units."
        return InputError(
            f"{self.source}, line {self.lines[row]}, column {name!r}: {cell[:60]!r} {problem}. "
            + advice
        )


def parse_numbers(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells' values, NaN where they have none; and which are neither numbers nor missing."""
    try:
        return cells.astype(np.float64), np.zeros(cells.shape, bool)
    except ValueError:
        flat = cells.ravel().tolist()
        parsed = {cell: _parse(cell) for cell in set(flat)}
        values = np.array(list(map(parsed.get, flat)), object).reshape(cells.shape)
        is_text = np.equal(values, None)  # type: ignore[call-overload]
        return np.where(is_text, np.nan, values).astype(np.float64), is_text


def _parse(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return np.nan if cell.strip().lower() in MISSING else None


def read_table(entry: Entry, encoding: str, spaces: bool = False, plain: bool = False) -> Table:
    """A file's rows, other than empty ones. Its columns are named by number until `with_header`.

    Args:
      spaces: whether spaces may separate the cells, as in a file of numbers.
      plain: whether quotes between tabs are just text, unless the file starts with one.
    """
    text = entry.text(encoding)
    first_line = re.search(r"[^\r\n]*\S[^\r\n]*", text)
    unquoted = re.sub('"[^"]*"?', "", first_line[0].strip(" ") if first_line else "")
    separator = max(_SEPARATORS, key=unquoted.count)
    if spaces and separator not in unquoted:
        separator = " "
    csv.field_size_limit(MAX_FILE_BYTES - 1)
    dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True, "strict": True}
    if plain and separator == "\t" and not text.startswith('"'):
        dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE}
    reader = csv.reader(io.StringIO(text, newline=""), **dialect)
    rows, lines, line = [], [], 1
    try:
        for row in reader:
            if any(map(str.strip, row)):
                rows.append(row)
                lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{entry.name}, line {line}: a quote is out of place ({error}).") from None
    if not rows:
        raise InputError(f"{entry.name} is empty.")

    # Separators at the end of a row are not cells.
    width = max(n for n, cell in enumerate(rows[0], start=1) if cell.strip())
    for row, line in zip(rows, lines, strict=True):
        if len(row) != width:
            if len(row) < width or any(map(str.strip, row[width:])):
                raise InputError(
                    f"{entry.name}: line {line} has {len(row)} cells, but line {lines[0]} has "
                    f"{width}. Every row needs the same columns, with no title above them."
                )
            del row[width:]
    return Table(str(entry.name), numbered(width), np.array(rows, object), np.array(lines))


def is_frame(value: Any) -> bool:
    """Whether it has named columns. A pandas Series has keys too, but is one column."""
    return hasattr(value, "keys") and getattr(value, "ndim", 2) == 2


def from_frame(frame: Any) -> Table:
    """A pandas DataFrame, a dictionary of columns or a list of rows, as if it had been saved."""
    if isinstance(frame, list) and frame and isinstance(frame[0], dict):
        frame = {name: [row.get(name) for row in frame] for name in frame[0]}
    names = list(frame.keys()) if hasattr(frame, "keys") else []
    columns = [np.atleast_1d(np.asarray(frame[name], object)).tolist() for name in names]
    if len(set(map(len, columns))) != 1:
        raise InputError("Give a table as a file, a DataFrame, or a dictionary of equal columns.")
    cells = np.array([["" if v is None else str(v) for v in cells] for cells in columns], object).T
    return Table("The table", [*map(str, names)], cells, np.arange(len(cells)) + 1)


def is_table(entry: Entry) -> bool:
    """By its name. A `.txt` file counts if it is a split, as R8's are."""
    is_split = entry.suffix == ".txt" and bool(split_named(entry.name.name))
    return is_split or entry.suffix in (".csv", ".tsv", ".tab")


def find_tables(path: Path, prefer: str = "") -> dict[str, Entry]:
    """The table that `path` is, or those in it, by the split that their names give.

    Args:
      prefer: if some names have this in them, the other tables are passed over.
    """
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".json", ".npz", ".npy"):
        raise InputError(f"{path} is not delimited text. Save the table as CSV.")

    def tables_with(word: str) -> list[Entry]:
        tables = (entry for entry in walk(path) if is_table(entry) or entry.name.name == path.name)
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


def listed(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:40]) for name in names[:most]) + more
