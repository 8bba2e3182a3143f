"""Series of values in time, in an array or in a table with one row a step."""

import dataclasses
import re
from typing import NamedTuple

import numpy as np

from sacnn.data.formats import records
from sacnn.data.formats.dates import date_formats, to_days
from sacnn.data.formats.delimited import read_table
from sacnn.data.formats.files import Entry
from sacnn.data.formats.labels import listed, match_key, numbered
from sacnn.data.formats.npy import read_arrays
from sacnn.data.formats.npz import as_numbers
from sacnn.data.formats.tables import LOCAL_NUMBER, Table, parse_numbers
from sacnn.errors import InputError

_TIME_NAMES = {"", "time", "date", "datetime", "timestamp", "step", "unnamed: 0"}
_CALENDAR = {"year", "quarter", "month", "week", "weekday", "day", "hour", "minute", "second"}
# T may be a temperature, so these name the time only in a column that runs one way.
_TIME_WORDS = _TIME_NAMES | _CALENDAR | {"t", "index", "id", "epoch", "frame", "period"}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")  # Such as #DIV/0!


class Flows(NamedTuple):
    """`values` [steps, series, channels] with NaN where missing, and the names of the series."""

    values: np.ndarray
    names: list[str]
    notes: tuple[str, ...] = ()


def read_flows(entry: Entry, encoding: str, ignore: str, strict: bool) -> Flows:
    """Reads a file, without the columns in `ignore`, which must exist if `strict`."""
    if entry.suffix not in (".npy", ".npz"):
        table = dataclasses.replace(read_table(entry, encoding, spaces=True), ignorable=strict)
        table = table.with_header() if _has_header(table) else table
        ignored = records.ignored_columns(table, ignore, strict)
        return from_table(records.without_totals(table), ignored)
    arrays = read_arrays(entry)
    key = next(iter(arrays)) if len(arrays) == 1 else next(iter({"data", "x"} & {*arrays}), None)
    if key is None:
        raise InputError(f"{entry.name} must hold one array, or one called data.")
    return from_array(arrays[key], str(entry.name))


def from_array(array: np.ndarray, where: str) -> Flows:
    array = as_numbers(array[:, None] if array.ndim == 1 else array, where)
    if array.ndim > 3:
        raise InputError(f"{where} must be [steps, series(, channels)]; got shape {array.shape}.")
    return Flows(np.atleast_3d(array).astype(np.float32), numbered(array.shape[1]))


def from_table(table: Table, ignored: list[str]) -> Flows:
    """Every column of numbers is a series, but for times, by which the rows are put in order."""
    columns = [name for name in table.columns if name not in ignored]
    text = [name for name in columns if not table.is_numeric(name)]
    dates = {name: forms for name in text if (forms := date_formats(table.column(name)))}
    clocks = [name for name in columns if name not in text and _is_clock(table, name)]
    others = {*text, *clocks, *(name for name in columns if match_key(name) in _CALENDAR)}
    if not (names := [name for name in columns if name not in others]):
        raise InputError(f"{table.source} has no column of numbers, other than times.")
    values = table.matrix(names).astype(np.float32)[..., None]
    times, notes = [*dates] or clocks[:1], [*table.notes]
    if left_out := [name for name in columns if name in others and name not in times]:
        notes.append(f"left out as text or times: {listed(left_out)}")
    if table.columns == numbered(table.shape[1]):
        names = numbered(len(names))
        notes.append("no header names the series, so they are numbered from 0")
    if not times:
        return Flows(values, names, (*notes, "the rows are taken to be in order of time"))

    moments = _times(table, times[0], dates)
    order = np.argsort(moments, kind="stable")
    gaps = np.diff(moments[order])
    if (gaps == 0).any():
        row = order[1:][gaps == 0][0]
        raise InputError(
            f"{table.source}, line {table.lines[row]}: the time {table.column(times[0])[row]!r} "
            "comes twice. Give one row a step and one column a series."
        )
    notes.append(f"the time is in {times[0]!r}")
    if gaps.size and (jumps := np.count_nonzero(gaps > 1.5 * np.median(gaps))):
        notes.append(f"it jumps ahead in {jumps:,} places, and each row still counts as one step")
    return Flows(values[order], names, tuple(notes))


def _is_clock(table: Table, name: str) -> bool:
    if match_key(name) in _TIME_NAMES:
        return True
    if not _TIME_WORDS & set(re.findall("[a-z]+", name.lower())):
        return False
    steps = np.diff(table.numbers(name))
    return bool((steps > 0).all() or (steps < 0).all())


def _has_header(table: Table) -> bool:
    values, are_text = parse_numbers(table.cells[:200])
    values[abs(values) > 1e300] = np.nan
    first, is_text, below, text_below = values[0], are_text[0], values[1:], are_text[1:]
    if not np.isnan(first).all():  # Beside true numbers, a spoilt one is not a name.
        is_text &= [not _is_spoilt(cell.strip()) for cell in table.cells[0]]
    has_index = not table.cells[0, 0].strip() and all(table.cells[1:200, 0])
    if (
        has_index
        or (is_text & ~text_below.all(0)).any()
        or match_key(table.cells[0, 0]) in _TIME_WORDS - {""}
    ):
        return True
    # Numbers name the columns if they count them, or are IDs that are sorted or dwarf the values.
    counted = np.isin(first[0], (0, 1)) and (np.diff(first) == 1).all()
    rising = np.diff(np.vstack([first, below[:20]])).min(1, initial=np.inf) > 0
    is_sorted = len(first) > 4 and rising[0] and not rising[1:].any()
    ids = (first % 1 == 0).all() and (is_sorted or (first > 10 * np.nanmax(below, initial=0)).all())
    return len(first) > 1 and len(set(first)) == len(first) and bool(counted or ids)


def _is_spoilt(cell: str) -> bool:
    return bool(LOCAL_NUMBER.fullmatch(cell) or _SPREADSHEET_ERROR.fullmatch(cell))


def _times(table: Table, clock: str, dates: dict[str, list[str]]) -> np.ndarray:
    """[rows] numbers that grow with time: the sum of the `dates` columns, which may be a date
    and a time of day, each with its possible formats; or without any, the column `clock`."""
    parts = {} if dates else {clock: table.numbers(clock)}
    for name, forms in dates.items():
        # If 01/02 could be either, the true reading is the one in which the rows are steady steps.
        readings = (to_days(table.column(name), form) for form in forms)
        parts[name] = min(readings, key=lambda days: np.abs(np.diff(days)).max(initial=0))
    for name, values in parts.items():
        if np.isnan(values).any():
            raise table.complaint(int(np.isnan(values).argmax()), name, "is not a time")
    return np.sum([*parts.values()], axis=0)
