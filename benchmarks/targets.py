"""The targets, and how each one's figure follows from the measurements."""

import contextlib
import dataclasses
import fnmatch
import statistics
from collections.abc import Callable, Sequence

from benchmarks.forms import Measurement
from sacnn.train.trainer import CHECKPOINT_SECONDS

Figure = Callable[[Measurement, str], float]
"""(one shape's measurement, our form's name) -> its figure. `LookupError` if there is none."""


@dataclasses.dataclass(frozen=True)
class Target:
    """One line of the table. It has no bound if it is only for information."""

    row: int
    work: str
    beside: str
    family: str
    ours: Sequence[str]
    figure: Figure
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "×"

    @property
    def bound(self) -> float | None:
        return self.at_least or self.at_most

    def figures(self, measurements: Sequence[Measurement]) -> dict[str, list[float]]:
        """For each of our forms that was measured, a figure for each shape."""
        figures: dict[str, list[float]] = {}
        for name in self.ours:
            for measurement in (m for m in measurements if m.family == self.family):
                with contextlib.suppress(LookupError):
                    figure = self.figure(measurement, name)
                    figures.setdefault(name, []).append(figure)
        return figures

    def margin(self, figures: Sequence[float]) -> float:
        """One or more if the geometric mean meets the bound."""
        mean = statistics.geometric_mean(figures)
        return mean / self.at_least if self.at_least else (self.at_most or mean) / mean


def _gain(*patterns: str, of: str = "milliseconds") -> Figure:
    """The best of the forms that match, over ours. In a pattern, {} is our form's name."""

    def figure(measurement: Measurement, ours: str) -> float:
        values = getattr(measurement, of)
        names = [name for p in patterns for name in fnmatch.filter(values, p.format(ours))]
        return sorted(values[name] for name in names)[0] / values[ours]

    return figure


def _cost(pattern: str) -> Figure:
    return lambda measurement, ours: 1 / _gain(pattern)(measurement, ours)


def _gigabytes(measurement: Measurement, ours: str) -> float:
    return measurement.megabytes[ours] / 1e3


def _cost_with_checkpoints(measurement: Measurement, ours: str) -> float:
    share = measurement.milliseconds["checkpoint"] / 1e3 / CHECKPOINT_SECONDS
    return _cost("bare steps")(measurement, ours) * (1 + share)


PYG_METHODS = "cheb", "gcn", "dfn", "ecc", "monet"
OTHER_METHODS = "classic", "separable", "active", "deformable", "lcn", "spectral"
_BOTH, _PYG = ("learned", "anchored"), ("FeaStConv", "GMMConv")
_GRID, _GRAPH, _STEP = "Layer on grids", "Layer on graphs", "Step of MNIST and CIFAR-10"

# fmt: off
TARGETS = [
    Target(1, f"{_GRID}: speed-up", "the layer in torch, compiled",
           "grids", _BOTH, _gain("torch {},*"), at_least=2),
    Target(2, f"{_GRID}: speed-up", "gather and einsum in JAX",
           "grids", _BOTH, _gain("einsum {}"), at_least=3),
    Target(3, f"{_GRID}: time", "`nn.Conv`",
           "grids", _BOTH, _cost("nn.Conv"), at_most=2),
    Target(3, f"{_GRID}: time", "torch's `Conv2d`",
           "grids", (*_BOTH, "nn.Conv"), _cost("Conv2d")),
    Target(4, f"{_GRAPH}: speed-up", "the quicker of `FeaStConv` and `GMMConv`",
           "graphs", _BOTH, _gain(*_PYG), at_least=10),
    Target(4, f"{_GRAPH}: saving in memory", "the smaller of `FeaStConv` and `GMMConv`",
           "graphs", _BOTH, _gain(*_PYG, of="megabytes"), at_least=10),
    Target(5, f"{_GRAPH}: speed-up", "the layer in torch, compiled",
           "graphs", _BOTH, _gain("torch {},*"), at_least=2),
    Target(6, f"{_STEP}: time", "`model.conv=classic`",
           "steps", _BOTH, _cost("classic"), at_most=1.8),
    Target(7, f"{_STEP}: time", "`model.conv=classic`",
           "steps", ["fixed"], _cost("classic"), at_most=1.05),
    Target(8, "Compared methods: speed-up", "their PyG layers",
           "rivals", PYG_METHODS, _gain("peer {}"), at_least=2),
    Target(8, "Compared methods: speed-up", "the same in torch",
           "rivals", OTHER_METHODS, _gain("peer {}*")),
    Target(9, "Step at 11×11, order 160, 96×96, batch 32: memory", "",
           "large_kernel", ["anchored"], _gigabytes, at_most=4, unit=" GB"),
    Target(10, "Epoch through `launch.py`: time", "its bare compiled steps",
           "epochs", ["epoch"], _cost_with_checkpoints, at_most=1.05),
    Target(10, "Validation after that epoch: time", "the same",
           "epochs", ["validation"], _cost("bare steps")),
]
# fmt: on
