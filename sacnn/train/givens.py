"""What a compiled function is told of the data."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from sacnn.data import DatasetInfo
from sacnn.graph.graclus import Pyramid


class Givens(NamedTuple):
    """Arguments rather than constants, so that one program serves every sample of the data.

    Attributes:
      pyramid: the graphs that all examples share, if any.
      mean, deviation: as in `DatasetInfo`.
    """

    pyramid: Pyramid | None
    mean: Any
    deviation: Any

    @classmethod
    def of(cls, info: DatasetInfo, pyramid: Pyramid | None) -> Givens:
        return cls(pyramid, np.array(info.mean, np.float32), np.array(info.deviation, np.float32))

    def bind(self, info: DatasetInfo) -> DatasetInfo:
        """`info`, standardising with these arrays."""
        return dataclasses.replace(info, mean=self.mean, deviation=self.deviation)
