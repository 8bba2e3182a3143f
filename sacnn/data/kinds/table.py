"""Tables with one example a row, as signals on a graph of columns."""

import abc
import collections
import dataclasses
import functools
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from ml_collections import ConfigDict

from sacnn.data.examples import Source, Split
from sacnn.data.formats import records
from sacnn.data.formats.dates import date_formats, example, to_days
from sacnn.data.formats.delimited import find_tables, read_table
from sacnn.data.formats.labels import listed, match_key, tidy, usual_spelling
from sacnn.data.formats.tables import MISSING, Table, from_frame
from sacnn.data.kinds.encoder import Encoder, check_encoded_size
from sacnn.data.scaling import moments
from sacnn.errors import InputError
from sacnn.graph.edges import check_size

MAX_CATEGORIES = 32


@dataclasses.dataclass(frozen=True)
class Rows(Encoder):
    """An encoder of a table's rows, whose columns are matched by name.

    Attributes:
      ids: the columns that name the rows.
      columns: all the others but the target, in the training file's order.
      shares_archive: whether its tables may lie among other data sets', under `data.name`.
    """

    shares_archive: ClassVar[bool] = False
    ids: list[str]
    columns: list[str]

    @classmethod
    def read_tables(cls, path: Path, config: ConfigDict) -> dict[str, Table]:
        if not (entries := find_tables(path, prefer=config.name if cls.shares_archive else "")):
            raise InputError(f"{path} holds no CSV file.")
        return {
            split: records.with_header(read_table(entry, config.encoding))
            for split, entry in entries.items()
        }

    def read(self, path: Path, config: ConfigDict) -> Split:
        tables = self.read_tables(path, config)
        return self._named(tables.get("test", tables["train"]))

    def accept(self, inputs: Any, config: ConfigDict) -> Split:
        return self._named(from_frame(inputs))

    def node_names(self) -> list[str]:
        return self.columns

    def spread(self, adjacency: Any, given: bool) -> Any:
        if not given:
            return adjacency
        places = {name: place for place, name in enumerate(self.columns)}
        nodes = [places[name] for name in self.vertex_columns()]
        adjacency, copies = scipy.sparse.csr_array(adjacency), np.bincount(nodes, None, len(places))
        edges = int(copies @ (adjacency != 0) @ copies)
        check_size("With a vertex for each category, data.graph", len(nodes), edges)
        return adjacency[nodes][:, nodes]

    @abc.abstractmethod
    def vertex_columns(self) -> list[str]:
        """The column that each vertex comes from."""

    def _named(self, table: Table) -> Split:
        return Split(table, names=records.row_names(table, self.ids))


@dataclasses.dataclass(frozen=True)
class Columns(Rows):
    """A vertex for each numeric column, for each gap in one, and for each common category.

    Attributes:
      numeric: the columns of numbers, which are standardised here, before float32 rounds them.
      dates: the formats of those of them that hold dates, which count as days.
      gapped: those of them that had missing values in training.
      categories: each text column's common values. Any other value has no vertex.
    """

    kind = "columns"
    numeric: list[str]
    mean: list[float]
    deviation: list[float]
    dates: dict[str, str]
    gapped: list[str]
    categories: dict[str, list[str]]

    @classmethod
    def fit(cls, train: Split, config: ConfigDict, ids: list[str], columns: list[str]) -> Columns:
        table, numeric, gapped, categories = train.inputs, {}, [], {}
        dates = {name: form for name in columns if (form := _date_format(table, name))}
        for name in columns:
            if name in dates or table.is_numeric(name):
                values = _values(table, name, dates)
                known = values[~np.isnan(values)]
                if known.size and known.min() < known.max():
                    numeric[name] = np.ravel(moments(values[:, None]))
                if 0 < known.size < values.size:
                    gapped.append(name)
            else:
                counts = collections.Counter(_categories(table.column(name), []).tolist())
                common = [value for value, count in counts.most_common(MAX_CATEGORIES) if count > 1]
                if common and 1 < len(counts) <= max(train.size / 2, 10):
                    categories[name] = sorted(common)
        if not (numeric or gapped or categories):
            raise InputError(
                f"{table.source} has no column to learn from: all are constant or IDs."
            )
        mean, deviation = np.reshape([*numeric.values()], (-1, 2)).T.tolist()
        return cls(ids, columns, [*numeric], mean, deviation, dates, gapped, categories)

    def encode(self, inputs: Table) -> np.ndarray:
        rows, vertices = inputs.shape[0], len(self.vertex_columns())
        check_encoded_size(
            f"{inputs.source}: {rows:,} rows of {vertices:,} numbers and categories",
            rows * vertices,
            "Give fewer rows, or train with some columns of text in data.ignore.",
        )
        values = {
            name: _values(inputs, name, self.dates)
            for name in dict.fromkeys(self.numeric + self.gapped)
        }
        parts = [
            np.nan_to_num((values[name][:, None] - mean) / deviation).clip(-1e6, 1e6)
            for name, mean, deviation in zip(self.numeric, self.mean, self.deviation, strict=True)
        ]
        parts += [np.isnan(values[name])[:, None] for name in self.gapped]
        for name, common in self.categories.items():
            parts.append(
                _categories(inputs.column(name), common)[:, None] == np.array(common, object)
            )
        return np.concatenate(parts, axis=1, dtype=np.float32)[..., None]

    def vertex_columns(self) -> list[str]:
        repeated = [name for name, common in self.categories.items() for _ in common]
        return self.numeric + self.gapped + repeated

    def notes(self) -> list[str]:
        used = set(self.vertex_columns())
        notes = [f"{len(self.numeric):,} columns of numbers, {len(self.categories)} of categories"]
        if self.gapped:
            notes.append(f"values are missing in {listed(self.gapped)}")
        if unused := [name for name in self.columns if name not in used]:
            notes.append(f"left out as constant or as text that seldom repeats: {listed(unused)}")
        return notes


def _date_format(table: Table, name: str) -> str | None:
    if len(forms := date_formats(table.column(name))) > 1:
        raise InputError(
            f"{table.source}, column {name!r}: nothing shows whether the day or the month comes "
            "first. Write dates as 2024-01-31, or name the column in data.ignore."
        )
    return forms[0] if forms else None


def _values(table: Table, name: str, dates: dict[str, str]) -> np.ndarray:
    if name not in dates:
        return table.numbers(name)
    cells, form = table.column(name), dates[name]
    days = to_days(cells, form)
    # A spreadsheet saves dates again in its own format.
    if np.isnan(days).all() and len(forms := date_formats(cells)) == 1:
        days = to_days(cells, form := forms[0])
    for row in np.flatnonzero(np.isnan(days)).tolist():
        if cells[row].strip().lower() not in MISSING:
            raise table.complaint(row, name, f"is not a date written like {example(form)}")
    return days


def _categories(cells: np.ndarray, known: list[str]) -> np.ndarray:
    """One spelling for each value. Only in short codes, such as Aa and AA, can case matter."""
    by_spelling = {usual_spelling(value): value for value in known}
    by_key = {match_key(value): value for value in known}

    def category(cell: str) -> str:
        usual, text = usual_spelling(cell), tidy(cell)
        if usual in MISSING - {"none", "na"}:
            return ""
        if text in known:
            return text
        closest = by_spelling.get(usual, by_key.get(match_key(cell)))
        return closest if closest is not None else text if len(usual) <= 2 else usual

    categories = {cell: category(cell) for cell in set(cells.tolist())}
    return np.array([categories[cell] for cell in cells.tolist()], object)


def read_rows(path: Path, config: ConfigDict, encoder: Any = Columns) -> Source:
    """Reads one table, or one for each split, for `encoder`, a subclass of `Rows`."""
    tables = {
        name: dataclasses.replace(table, ignorable=True)
        for name, table in encoder.read_tables(path, config).items()
    }
    first = tables["train"]
    target = records.find_target(first, config.target)
    left_out = {target, *records.ignored_columns(first, config.ignore)}
    ids = records.id_columns(first, [name for name in first.columns if name not in left_out])
    columns = [name for name in first.columns if name not in left_out and name not in ids]
    splits, notes = records.labelled_splits(tables, target, config.task)
    splits = {
        name: rows._replace(groups=records.row_groups(rows.inputs, ids))
        for name, rows in splits.items()
    }
    notes = [f"the target is {target!r}", *[f"left out as IDs: {listed(ids)}"] * bool(ids), *notes]
    fit = functools.partial(encoder.fit, ids=ids, columns=columns)
    return Source(splits, fit, settings={"data.target": target}, notes=notes)
