"""Merck's tables of molecular descriptors (Ma et al. 2015)."""

import dataclasses
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from sacnn.data.examples import Source, Split
from sacnn.data.formats.tables import Table
from sacnn.data.kinds.table import Rows, read_rows
from sacnn.errors import InputError

# The rule of Hechtlinger, Chakravarti and Qin (2017).
MIN_MOLECULES = 20


@dataclasses.dataclass(frozen=True)
class Descriptors(Rows):
    """log(1 + count) of each descriptor in `kept`, the ones that enough molecules have."""

    kind = "descriptors"
    shares_archive = True  # Merck's holds fifteen data sets.
    kept: list[str]

    @classmethod
    def fit(
        cls, train: Split, config: ConfigDict, ids: list[str], columns: list[str]
    ) -> Descriptors:
        counted = list(filter(train.inputs[:50].is_numeric, columns))
        molecules = (_counts(train.inputs, counted) > 0).sum(0)
        kept = [name for name, n in zip(counted, molecules, strict=True) if n >= MIN_MOLECULES]
        if not kept:
            raise InputError(f"No descriptor is present in {MIN_MOLECULES} training molecules.")
        return cls(ids, columns, kept)

    def encode(self, inputs: Table) -> np.ndarray:
        # Each of Merck's files has columns only for the descriptors that occur in it.
        present = np.array([inputs.find(name) is not None for name in self.kept])
        if present.mean() < 0.5:
            inputs.column(self.kept[present.argmin()])
        counts = np.zeros((inputs.shape[0], len(self.kept)), np.float32)
        counts[:, present] = _counts(inputs, np.array(self.kept)[present].tolist())
        return np.log1p(counts)[..., None]

    def vertex_columns(self) -> list[str]:
        return self.kept

    def notes(self) -> list[str]:
        return [f"{len(self.kept):,} descriptors are in {MIN_MOLECULES} or more training molecules"]


def _counts(table: Table, names: list[str]) -> np.ndarray:
    counts = table.matrix(names)
    if (counts < 0).any():
        row, column = np.argwhere(counts < 0)[0].tolist()
        raise table.complaint(row, names[column], "is not a count")
    return counts


def read_molecules(path: Path, config: ConfigDict) -> Source:
    return read_rows(path, config, Descriptors)
