"""A table with one example a row: its target column, and the columns that only name the rows."""

import dataclasses
import re

import numpy as np

from sacnn.data.examples import Split, objects
from sacnn.data.formats.dates import date_formats
from sacnn.data.formats.labels import listed, match_key, tidy, two_spellings
from sacnn.data.formats.tables import MISSING, Table, parse_numbers
from sacnn.errors import InputError

MIN_GROUPS = 20
_TARGET_NAMES = ("label", "target", "class", "y", "category")
_ID_NAME = re.compile(r"(?i:|index|idx|key|uuid|unnamed: 0|(.*[^a-z])?id|id[^a-z].*)|.*[a-z]I[dD]")


def with_header(table: Table) -> Table:
    """`Table.with_header`, after checking that there is one and that no totals follow the rows."""
    table = table.with_header()
    values, _ = parse_numbers(objects(table.columns))
    known = values[~np.isnan(values)]
    if len(known) > len(values) / 2 and not (known[1:] > known[:-1]).all():
        raise InputError(f"{table.source} has no header: its first line must name the columns.")
    if min(table.shape) > 1 and not "".join(table.cells[0]).strip("- "):  # A rule, or no units.
        note = f"passed over in {table.source}: the dashes on line {table.lines[0]}"
        table = dataclasses.replace(table[1:], notes=(*table.notes, note))
    return without_totals(table)


def without_totals(table: Table) -> Table:
    """The same table, after checking that its last row is not a spreadsheet's totals."""
    for name, cell in zip(table.columns, table.cells[-1], strict=True):
        is_total = match_key(cell).rstrip(":") in ("total", "totals", "grand total", "sum")
        if is_total and table.shape[0] > 2 and cell not in table.column(name)[:-1]:
            raise InputError(
                f"{table.source}, line {table.lines[-1]} is a row of totals. Remove it."
            )
    return table


def find_target(table: Table, given: str) -> str:
    if given:
        return table.spelling(given)
    for name in _TARGET_NAMES:
        if table.find(name) is not None:
            return table.spelling(name)
    raise InputError(
        f"Say which column to predict with --config.data.target=NAME. {table.source} has "
        f"{listed(table.columns)}."
    )


def labelled_splits(
    tables: dict[str, Table], target: str, task: str
) -> tuple[dict[str, Split], list[str]]:
    """Each table's rows that have a target, and notes of whatever is left out."""
    splits, notes = {}, []
    for name, table in tables.items():
        if name == "test" and table.find(target) is None:
            notes.append(f"{table.source} has no target, and is left out")
            continue
        splits[name] = _labelled_rows(table, target, task)
        notes += table.notes
        if unlabelled := table.shape[0] - splits[name].size:
            notes.append(f"{unlabelled:,} rows of {table.source} have no target and are left out")
    return splits, notes


def _labelled_rows(table: Table, target: str, task: str) -> Split:
    """The rows that have a target, which is given as text with one spelling for each value."""
    is_clean = not parse_numbers(table.column(target))[1].any()
    if table.is_numeric(target) and (is_clean or task != "classification"):
        values = dataclasses.replace(table, ignorable=False).numbers(target)
        table, values = table[~np.isnan(values)], values[~np.isnan(values)]
        _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
        return Split(table, objects([*map(str.strip, table.column(target)[first])])[inverse])

    labels = objects([*map(tidy, table.column(target))])
    distinct = dict.fromkeys(labels.tolist())
    # "None" is a common answer, and among codes such as EU, NA is North America.
    are_codes = all(re.fullmatch("[A-Z]{2,4}|", label) for label in distinct)
    gaps = {label for label in distinct if label.lower() in MISSING - {"none", "-", "."}}
    gaps -= {"NA"} if are_codes else set()
    if clash := two_spellings(label for label in distinct if label not in gaps):
        (label, line), (usual, earlier) = ((s, table.lines[np.argmax(labels == s)]) for s in clash)
        raise InputError(
            f"{table.source}, line {line}: the label {label[:60]!r} is spelt {usual[:60]!r} on "
            f"line {earlier}. Use one spelling for each class."
        )
    return Split(table, labels).take(np.array([label not in gaps for label in labels], bool))


def id_columns(table: Table, candidates: list[str]) -> list[str]:
    """Those that only identify something, with the best names for the rows first."""
    named, others = [], []
    for name in candidates:
        cells = table.column(name)
        if _ID_NAME.fullmatch(name):
            named.append(name)
        elif len(cells) >= 10 and _all_differ(cells[:100]) and _all_differ(cells):
            values, is_text = parse_numbers(cells)
            values[abs(values) > 2**53] = np.nan
            # Shuffled, or in order with a few rows deleted.
            slack = 0.2 * len(values) * (np.diff(values) > 0).all()
            row_numbers = np.ptp(values) < len(values) + slack and (values % 1 == 0).all()
            is_words = is_text.any() and not table.is_numeric(name) and not date_formats(cells)
            if row_numbers or is_words:
                others.append(name)
    return sorted(named, key=lambda name: not _all_differ(table.column(name))) + others


def is_row_id(table: Table, name: str) -> bool:
    """Whether a column is named like an ID, and has another value in each row."""
    return bool(_ID_NAME.fullmatch(name)) and _all_differ(table.column(name))


def row_groups(table: Table, ids: list[str]) -> np.ndarray | None:
    """The first ID that many rows share, such as a patient's, if there are enough to split by."""
    for name in filter(lambda name: table.find(name) is not None, ids):
        values, groups = np.unique(table.column(name), return_inverse=True)
        if MIN_GROUPS <= len(values) < len(groups):
            return groups
    return None


def row_names(table: Table, ids: list[str]) -> np.ndarray:
    """The cells of the first of these columns that the table has, or else row numbers from 1."""
    for name in [*ids, *filter(_ID_NAME.fullmatch, table.columns)]:
        if table.find(name) is not None:
            return table.column(name)
    return np.arange(table.shape[0]) + 1


def ignored_columns(table: Table, ignore: str, strict: bool = True) -> list[str]:
    """The columns that `data.ignore` names, which if `strict` must all be there."""
    names = filter(None, map(str.strip, ignore.split(",")))
    return [table.spelling(name) for name in names if strict or table.find(name) is not None]


def _all_differ(cells: np.ndarray) -> bool:
    return len(set(cells.tolist())) == len(cells)
