"""A run's measurements, as JSON and as Markdown."""

import dataclasses
import json
import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks.forms import Measurement
from benchmarks.targets import TARGETS, Target
from sacnn.output import write_output

SIGNATURE = rb'\{\n "machine"'


@dataclasses.dataclass
class Report:
    machine: str
    dtype: str
    versions: dict[str, str]
    rounds: int
    rows: list[int]
    measurements: list[Measurement] = dataclasses.field(default_factory=list)

    def save(self, path: Path) -> None:
        write_output(path, json.dumps(dataclasses.asdict(self), indent=1).encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> Report:
        fields = json.loads(path.read_text())
        return cls(**fields | {"measurements": [Measurement(**m) for m in fields["measurements"]]})

    def targets(self) -> list[Target]:
        return [target for target in TARGETS if target.row in self.rows]

    def markdown(self) -> str:
        """The targets come last, where a terminal leaves them in view."""
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        families = dict.fromkeys(m.family for m in self.measurements)
        header = "Row", "Work", "Beside", "Target", "Geometric mean (range over shapes)", "Met"
        parts = [
            "Cells are milliseconds, with megabytes in brackets. † marks a shape not tuned on.",
            *map(self._times, families),
            *(
                f"Failed: {m.shape}: {name}: {why}"
                for m in self.measurements
                for name, why in m.failures.items()
            ),
            f"{self.machine}; {self.dtype}; {versions}; medians of {self.rounds} rounds.",
            _table(header, self._verdicts()),
        ]
        return "\n\n".join(parts)

    def _times(self, family: str) -> str:
        shapes = [m for m in self.measurements if m.family == family]
        names = dict.fromkeys(
            name
            for m in shapes
            for name in (*m.milliseconds, *m.megabytes, *m.too_large, *m.failures)
        )
        lines = ([name, *(_cell(m, name) for m in shapes)] for name in names)
        return _table([family.replace("_", " ").capitalize(), *(m.shape for m in shapes)], lines)

    def _verdicts(self) -> Iterator[list[str]]:
        for target in self.targets():
            figures, aim, verdict = target.figures(self.measurements), "", ""
            if target.bound:
                aim = f"{'≥' if target.at_least else '≤'} {target.bound:g}{target.unit}"
                missed = [name for name, values in figures.items() if target.margin(values) < 1]
                verdict = f"no: {', '.join(missed)}" if missed else "yes"
                verdict = "no" if len(missed) == len(figures) else verdict
                verdict = verdict if figures else "not measured"
                if any(m.failures for m in self.measurements if m.family == target.family):
                    verdict += " (see the failures)"
            elif not figures:
                continue
            cell = "; ".join(f"{name} {_mean(v, target.unit)}" for name, v in figures.items())
            yield [str(target.row), target.work, target.beside, aim, cell, verdict]


def _mean(values: Sequence[float], unit: str) -> str:
    spread = f" ({min(values):.2f}–{max(values):.2f})" if values[1:] else ""
    return f"**{statistics.geometric_mean(values):.2f}{unit}**{spread}"


def _cell(measurement: Measurement, name: str) -> str:
    parts = []
    if time := measurement.milliseconds.get(name):
        parts.append(f"{time:.3g}" if time < 100 else f"{time:,.0f}")
    if memory := measurement.megabytes.get(name):
        parts.append(f"({memory:,.0f})")
    parts += ["does not fit"] * (name in measurement.too_large)
    return " ".join(parts + ["failed"] * (name in measurement.failures))


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rows = [header, ["---"] * len(header), *lines]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
