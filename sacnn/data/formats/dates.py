"""Dates and times in the cells of a table."""

import datetime
import itertools
import re
import warnings
from collections.abc import Iterator

import numpy as np

_DATE = re.compile(
    r"\d+[-/.]\d+[-/.]\d+|\d{4}-\d\d$|\d+:\d\d|[a-z]{3}.*\b\d{4}\b|\d+-[a-z]{3}-\d", re.I
)
# The forms that pandas does not guess: a year of two digits, and a time of day.
_SHORT = [
    date + time
    for date in ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y")
    for time in ("", " %H:%M", " %H:%M:%S")
] + ["%H:%M", "%H:%M:%S"]


def date_formats(cells: np.ndarray) -> list[str]:
    """The formats that read most of these cells: none if they are not dates, and two if nothing
    shows whether the day or the month comes first."""
    distinct = _distinct(cells)
    start = list(itertools.islice(distinct, 3))  # Most columns are ruled out by these.
    if not (first := next(filter(_DATE.search, start), None)) or len(first) > 40:
        return []
    cells = np.array([*start, *distinct], object)
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It remarks on each guess.
        guesses = {guess_datetime_format(first, dayfirst) for dayfirst in (False, True)} - {None}
    if re.match(r"\d{4}-\d", first):
        guesses = {"ISO8601"}
    forms = sorted(form for form in guesses or _SHORT if not form.startswith("%Y/%d"))
    read = [np.mean(~np.isnan(to_days(cells, form))) for form in forms]
    return [form for form, share in zip(forms, read, strict=True) if 0.5 < share == max(read)]


def to_days(cells: np.ndarray, form: str) -> np.ndarray:
    """Days since 1970, with NaN for a cell that is not a date of this format."""
    import pandas as pd

    times = pd.to_datetime(pd.Index(cells).str.strip(), format=form, errors="coerce", utc=True)
    # Nanoseconds would not reach 9999-12-31, which databases write for "never".
    epoch, day = pd.Timestamp(0, tz="UTC").as_unit("s"), pd.Timedelta(days=1).as_unit("s")
    return np.asarray((times - epoch) / day)


def example(form: str) -> str:
    """A date in this format, for a message."""
    moment = datetime.datetime(2024, 1, 31, 18, 30, tzinfo=datetime.UTC)
    return moment.strftime(form.replace("ISO8601", "%Y-%m-%d"))


def _distinct(cells: np.ndarray) -> Iterator[str]:
    """Each cell that is not blank, the first time that it comes."""
    seen = set()
    for cell in cells:
        if cell not in seen and cell.strip():
            seen.add(cell)
            yield cell.strip()
