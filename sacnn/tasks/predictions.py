"""Writes predictions as CSV."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sacnn.errors import InputError

# What a spreadsheet would run as a formula. A signed number is only a number.
_FORMULA = re.compile(r"(?![-+][\d.]+(e[-+]?\d+)?$)\s*[-=+@].+", re.DOTALL | re.IGNORECASE)


def check_output(path: Path, source: Path) -> None:
    """Only earlier predictions may be overwritten, and never by predictions made from them."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise InputError(f"--output must name a file in a folder that exists; got {path}.")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            is_ours = re.match(
                rb"id,prediction(,(probability|prediction)_|\r\n)", file.readline(64)
            )
        if not is_ours or path.resolve() == source.resolve():
            raise InputError(
                f"{path} exists, and is not earlier predictions. Choose another --output."
            )


def to_csv(columns: Mapping[str, np.ndarray]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows(zip(*(_cells(name, values) for name, values in columns.items()), strict=True))
    return text.getvalue()


def write_csv(text: str, path: Path) -> None:
    """Replaces a file at a stroke, so that a failure leaves no half of a table."""
    content = text.encode(errors="surrogateescape")  # A file name need not be valid text.
    if path.exists() and not path.is_file():  # A device or a pipe.
        path.write_bytes(content)
        return
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _cells(name: str, values: np.ndarray) -> list[Any]:
    if values.dtype.kind == "f":
        digits = 6 if name.startswith("probability") else 12
        return [f"{value:.{digits}g}" for value in values.tolist()]
    return ["'" * bool(_FORMULA.fullmatch(text)) + text for text in map(str, values.tolist())]
