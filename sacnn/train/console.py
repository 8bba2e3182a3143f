"""What a run tells the person watching it."""

import contextlib
import itertools
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import jax
from tqdm import tqdm

from sacnn.data import Dataset
from sacnn.models import Network
from sacnn.pages.text import visible
from sacnn.train import hosts

LONG_SECONDS = 600
_STEPS_TO_TIME = 5


def say(label: str, text: str) -> None:
    if hosts.is_writer():
        tqdm.write(f"{label:<12}{visible(text)}")
        sys.stdout.flush()


def introduce(dataset: Dataset, path: str, model: Network, parameters: int) -> None:
    info = dataset.info
    train, validation, test = (s.size for s in (dataset.train, dataset.validation, dataset.test))
    sizes = f"{train:,} train, {validation:,} validation, {test:,} test"
    if info.targets.clustering:
        sizes = f"{test:,} to cluster, training on {'all' if train == test else f'{train:,}'}"
    origin, shape = f" from {path}" * bool(path), "×".join(map(str, info.shape))
    say("Data", f"{info.name}{origin}: {sizes}; each {shape}")
    say("Task", info.targets.describe())
    for number, note in enumerate(dataset.notes):
        say("" if number else "Inferred", note)
    say("Model", f"{model.describe()}, {parameters:,} parameters")
    say("Layer", model.describe_layer())


def say_transfer(donor: str, transfer: dict[str, Any]) -> None:
    layers = dict.fromkeys(name.partition("/")[0] for name in transfer["taken"])
    say("Start", f"from {donor}")
    say("", f"took {sum(transfer['taken'].values()):,} parameters: {', '.join(layers)}")
    for reason in dict.fromkeys(transfer["fresh"].values()):
        names = (name for name, why in transfer["fresh"].items() if why == reason)
        say("", f"left fresh, as {reason}: {', '.join(names)}")


def say_place(devices: int, batch_size: int, workdir: Path) -> None:
    device, processes = jax.local_devices()[0], jax.process_count()
    kind = " ".join(dict.fromkeys([device.platform, device.device_kind]))
    spread = f" in {processes} processes" * (processes > 1)
    say("Device", f"{devices} × {kind}{spread}" if devices > 1 else kind)
    if devices < (count := jax.device_count()):
        say("Note", f"A batch of {batch_size} does not divide between all {count} devices.")
    say("Run folder", str(workdir))


def scores(metrics: dict[str, float]) -> str:
    return ", ".join(
        f"{name.replace('/', ' ')} {value if isinstance(value, int) else f'{value:#.4g}'}"
        for name, value in metrics.items()
        if "_step_" not in name
    )


def conclude(summary: dict[str, Any], warning: str, workdir: Path) -> None:
    say("Test", f"{scores(summary['test'])}, with the weights of epoch {summary['chosen_epoch']}")
    if warning:
        say("Warning", warning)
    say("Saved in", str(workdir))


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds / 60:.0f} minutes"


class ProgressBar(contextlib.AbstractContextManager):
    """Shows the steps and the time left, and warns early of a long wait on a CPU."""

    def __init__(self, step: int, steps: int) -> None:
        # In a log file every redrawing stays, so there it is rare.
        interval = 0.2 if sys.stderr.isatty() else 30
        self._bar = tqdm(
            initial=step,
            total=steps,
            unit="step",
            smoothing=0.02,
            mininterval=interval,
            disable=not hosts.is_writer(),
        )
        self._times: list[float] = []

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def advance(self, loss: float) -> None:
        self._bar.set_postfix_str(f"loss {loss:.3f}", refresh=False)
        self._bar.update()
        if not self._bar.disable and len(self._times) < _STEPS_TO_TIME:
            self._times.append(time.perf_counter())
            if len(self._times) == _STEPS_TO_TIME and jax.default_backend() == "cpu":
                self._warn_if_long()

    def _warn_if_long(self) -> None:
        gaps = (later - earlier for earlier, later in itertools.pairwise(self._times))
        seconds = statistics.median(gaps) * (self._bar.total - self._bar.n)
        if seconds > LONG_SECONDS:
            say(
                "Note",
                f"On this CPU training will take about {duration(seconds)}. For a few minutes "
                "instead, add :quick to the config, as in --config=configs/cifar10.py:quick.",
            )
