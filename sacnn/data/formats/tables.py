"""A table in memory. Its cells stay text until a column is used."""

import collections
import dataclasses
import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from sacnn.data.formats.labels import finder, listed, numbered, tidy
from sacnn.errors import InputError

MISSING = frozenset({"", "?", "-", ".", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat"})
# A number as a spreadsheet shows it, which could be read in two ways.
LOCAL_NUMBER = re.compile(
    r"[-−–+(]?([$€£¥]\s?-?)?\d+([.,\s'’]\d{3})*([.,]\d+-?)?([eE][-+]\d+)?\s?[%$€£)]?"
)
_PLAIN_SIGNS = str.maketrans("−－＋．", "--+.")
_LARGEST_TO_SQUARE = 1e150
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


@dataclasses.dataclass(frozen=True)
class Table:
    """Rows of text. Like an array, it has a `shape` and gives the rows at some indices.

    Attributes:
      source: the file's name, for messages.
      cells: [rows, columns] of `str`.
      lines: [rows] where each row is in the file.
      notes: what the user should hear of how it was read.
      ignorable: whether `data.ignore` could leave out a column that is at fault.
    """

    source: str
    columns: list[str]
    cells: np.ndarray
    lines: np.ndarray
    notes: tuple[str, ...] = ()
    ignorable: bool = False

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
                "The header must be one row that names every column."
            )
        name, count = collections.Counter(names).most_common(1)[0]
        if count > 1:
            raise InputError(
                f"{self.source}, line {self.lines[0]}: two columns are named {name!r}. "
                "The header must give each column its own name."
            )
        return dataclasses.replace(self[1:], columns=names)

    def numbers(self, name: str, largest: float = _LARGEST_TO_SQUARE) -> np.ndarray:
        """A column's values, with NaN for those that are missing."""
        values, is_text = parse_numbers(self.column(name))
        if (wrong := is_text | np.isinf(values)).any():
            raise self.complaint(int(wrong.argmax()), name, "is not a finite number")
        if (wrong := abs(values) > largest).any():
            raise self.complaint(int(wrong.argmax()), name, "is too large")
        return values

    def matrix(self, names: Iterable[str]) -> np.ndarray:
        """[rows, names] of `numbers` that fit in float32."""
        names = list(names)
        places: Any = [self.find(name) for name in names]
        if None not in places:  # Row by row is several times faster, if nothing is amiss.
            values, is_text = parse_numbers(self.cells[:, places])
            if not is_text.any() and not (abs(values) > _LARGEST_FLOAT32).any():
                return values
        return np.stack([self.numbers(name, _LARGEST_FLOAT32) for name in names], axis=1)

    def is_numeric(self, name: str) -> bool:
        """Whether a column is meant to hold numbers, even if some are spoilt."""
        cells = self.column(name)
        values, is_text = parse_numbers(cells)
        words = collections.Counter(cells[is_text].tolist())
        numbers = int(np.count_nonzero(~np.isnan(values)))
        local = sum(count for word, count in words.items() if LOCAL_NUMBER.fullmatch(word.strip()))
        others = words.total() - local
        # A few codes such as 0, 1, 2 and 3+ are categories.
        if others and min(words.values()) > 2 and len(set(cells.tolist())) <= 12:
            return False
        return others <= max((numbers + local) / 10, min(numbers + local - 1, 2))

    def complaint(self, row: int, name: str, problem: str) -> InputError:
        cell = self.column(name)[row]
        advice = " Correct it, or name the column in data.ignore." * self.ignorable
        if LOCAL_NUMBER.fullmatch(cell.strip()) and _parse(cell) is None:
            advice = (
                " Write numbers like -1234.5, with a decimal point, and no thousands separators "
                "or units."
            )
        is_unnamed = self.columns == numbered(self.shape[1]) and not self.ignorable
        column = self._place(name) + 1 if is_unnamed else repr(name)
        return InputError(
            f"{self.source}, line {self.lines[row]}, column {column}: {cell[:60]!r} {problem}."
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


def to_float(value: Any) -> float:
    """`float`, which also takes a typographic minus sign and a full-width point."""
    return float(value.translate(_PLAIN_SIGNS) if isinstance(value, str) else value)


def _parse(cell: str) -> float | None:
    try:
        return to_float(cell)
    except ValueError:
        return np.nan if cell.strip().lower() in MISSING else None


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
