"""Writes predictions as CSV."""

import csv
import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from sacnn.pages.text import encodable

CSV_SIGNATURE = rb"id,prediction(,(probability|prediction)_|\r\n)"
# What a spreadsheet would run as a formula. A signed number is only a number.
# Japanese Excel takes the full-width signs too.
_FORMULA = re.compile(r"(?![-+][\d.]+(e[-+]?\d+)?$)\s*[-=+@－＝＋＠].+", re.DOTALL | re.IGNORECASE)


def to_csv(columns: Mapping[str, np.ndarray]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows(zip(*(_cells(name, values) for name, values in columns.items()), strict=True))
    return encodable(text.getvalue())


def _cells(name: str, values: np.ndarray) -> list[Any]:
    if values.dtype.kind == "f":
        digits = 6 if name.startswith("probability") else 12
        return [f"{value:.{digits}g}" for value in values.tolist()]
    return ["'" * bool(_FORMULA.fullmatch(text)) + text for text in map(str, values.tolist())]
