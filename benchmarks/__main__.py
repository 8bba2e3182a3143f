"""Measures sacnn against its speed targets, and prints them as Markdown tables.

pip install -e '.[peers]' && python -m benchmarks [--rows=1,2,3] [--output=FILE.json]

Rows 1, 4, 5 and 8 need torch and PyG. The exit status is 1 if a measurement failed, or two forms
gave different results. A missed target is not a failure.
"""

import importlib.metadata
import importlib.util
import os
import re
import sys
import tempfile
import time
from pathlib import Path

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The workers share the GPU.

import jax
from absl import app, flags, logging

from benchmarks import workers
from benchmarks.forms import Settings
from benchmarks.report import SIGNATURE, Report
from benchmarks.targets import OTHER_METHODS, PYG_METHODS, TARGETS
from benchmarks.timing import on_accelerator
from sacnn.output import check_output
from sacnn.train.machine import processor_name, usable_cores

_ROWS = [*dict.fromkeys(str(target.row) for target in TARGETS)]
_METHODS = [*PYG_METHODS, *OTHER_METHODS]
_OUT_OF_MEMORY = re.compile("out of memory|RESOURCE_EXHAUSTED|ALLOC_FAILED", re.IGNORECASE)

ROWS = flags.DEFINE_list("rows", _ROWS, "Which rows to measure.")
METHODS = flags.DEFINE_list("methods", [*PYG_METHODS], f"For row 8: any of {', '.join(_METHODS)}.")
SHAPES = flags.DEFINE_string("shapes", "", "Only the shapes whose headings match this pattern.")
DTYPE = flags.DEFINE_enum("dtype", "float32", ["float32", "bfloat16"], "On a GPU, float32 is TF32.")
ROUNDS = flags.DEFINE_integer("rounds", 5, "Timings of each form.", lower_bound=1)
OUTPUT = flags.DEFINE_string("output", None, "A JSON file, written after each shape.")
WORKERS = flags.DEFINE_integer(
    "workers", None, "Shapes that compile at once: one a core, or with a GPU two.", lower_bound=1
)
PATIENCE = flags.DEFINE_float(
    "patience", None, "Seconds to compile a shape: 900, or with a GPU 300."
)
flags.register_validator(ROWS, lambda rows: {*rows} <= {*_ROWS}, "Rows go from 1 to 10.")
flags.register_validator(METHODS, lambda names: {*names} <= {*_METHODS}, f"Choose from {_METHODS}.")


def choose_cases(settings: Settings) -> list[workers.Case]:
    """The large graphs come last, when the other processes have given their memory back."""
    names = "large_kernel", "grids", "rivals", "steps", "epochs", "graphs"
    cases = [
        workers.Case(name, shape)
        for name in names
        if any(target.family == name and target.row in settings.rows for target in TARGETS)
        for shape in workers.load_family(name).shapes(settings)
    ]
    return [case for case in cases if re.search(SHAPES.value, str(case.shape))]


def empty_report(settings: Settings) -> Report:
    processor = f"{processor_name()} (cores: {len(usable_cores())})"
    machine = jax.devices()[0].device_kind if on_accelerator() else processor
    libraries = filter(importlib.util.find_spec, ("jax", "flax", "torch", "torch_geometric"))
    versions = {name: importlib.metadata.version(name) for name in libraries}
    return Report(machine, settings.dtype, versions, settings.rounds, sorted(settings.rows))


def run(settings: Settings) -> Report:
    report, cases, start = empty_report(settings), choose_cases(settings), time.monotonic()
    if not cases:
        raise app.UsageError("No shape is left to measure.")
    size = WORKERS.value or len(usable_cores()) * (2 if on_accelerator() else 1)
    patience = PATIENCE.value or (300 if on_accelerator() else 900)
    groups, done = [cases[n : n + size] for n in range(0, len(cases), size)], {}
    while groups:
        group = groups.pop(0)
        measurements = workers.measure(group, settings, patience)
        for case, measurement in zip(group, measurements, strict=True):
            done[case] = measurement
            report.measurements = [*done.values()]
            if OUTPUT.value:
                report.save(Path(OUTPUT.value))
            if group[1:] and _OUT_OF_MEMORY.search(str(measurement.failures)):
                groups.append([case])  # It may fit when it is alone.
            state = "failed" if measurement.failures else "done"
            print(f"{time.monotonic() - start:.0f} s: {case.shape}: {state}", file=sys.stderr)
    return report


def main(_: list[str]) -> bool:
    logging.set_verbosity(logging.WARNING)
    if OUTPUT.value:
        check_output(Path(OUTPUT.value), SIGNATURE, "earlier measurements")
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # The workers fill the cores.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")  # Workers end by a signal.
    with tempfile.TemporaryDirectory() as scratch:
        rows, methods = frozenset(map(int, ROWS.value)), tuple(METHODS.value)
        report = run(Settings(rows, methods, DTYPE.value, ROUNDS.value, Path(scratch)))
    print(report.markdown())
    return any(measurement.failures for measurement in report.measurements)


if __name__ == "__main__":
    app.run(main)
