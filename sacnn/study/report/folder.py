"""A report's folder: which of its files are ours, and how they are replaced."""

import contextlib
import fcntl
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from sacnn import pages
from sacnn.errors import InputError
from sacnn.output import write_output, writing
from sacnn.pages.text import visible

# A panel's files are known by their place in this one.
_INDEX = "report.md"
_KEY = "Each cell is our mean"
# How each of the other files starts, in every release.
_SIGNATURES = {
    _INDEX: f"# .*\n{_KEY}",
    "report.tex": rf"\\documentclass.*\n{_KEY}",
    "report.html": f"{pages.SIGNATURE}.*<p>{_KEY}",
    "results.csv": "panel,row,column,mean,deviation,",
    "trials.csv": "panel,row,column,seed,value,",
}


def panel_name(number: int, title: str) -> str:
    """Of its files, without their suffixes."""
    words = re.findall(r"[a-z0-9]+", visible(title).lower())
    return "-".join([str(number), *words])[:48].rstrip("-")


def replace_report(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes each file whole, or none of them if one would replace a file that is not ours."""
    with _locked(folder):
        ours = _earlier_files(folder)
        for name in files:
            if name not in ours and (folder / name).exists():
                raise InputError(
                    f"{folder / name} exists, and is not part of an earlier report. Move it away, "
                    "and the same command draws the report."
                )
        # In this order, the index lists every panel of ours wherever a crash may come.
        for name in ours - files.keys():  # A paper must not go on including a renamed panel.
            with writing(folder / name):
                (folder / name).unlink(missing_ok=True)
        for name in dict.fromkeys([_INDEX, *files]):
            write_output(folder / name, files[name])


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Two sweeps that share their trials also end together."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _earlier_files(folder: Path) -> set[str]:
    def read(name: str) -> str:
        return (folder / name).read_text("utf-8", "replace") if (folder / name).is_file() else ""

    ours = {name for name, start in _SIGNATURES.items() if re.match(start, read(name), re.DOTALL)}
    if _INDEX in ours:
        for title, name, number in re.findall(r"(?m)^!\[(.*)\]\(((\d+).*)\.png\)$", read(_INDEX)):
            if name == panel_name(int(number), title):  # The user may have added a picture.
                ours |= {f"{name}.{kind}" for kind in ("png", "pdf", "tex")}
    return ours
