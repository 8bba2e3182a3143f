"""What a trial's folder says of it: whether it has ended, how, and with which figures."""

import enum
from typing import Any

from sacnn.data.examples import digest
from sacnn.errors import InputError
from sacnn.output import writing
from sacnn.study.experiment import Measure
from sacnn.study.plan import Trial
from sacnn.train.folder import RunFolder

LOG, FAILURE = "train.log", "failure.log"
_GROUPS = ("test", "validation", "seconds", "examples", "curve")
_NUMBERS = ("parameters", "chosen_epoch", "seconds_an_epoch")
_SUMMARY = {*_GROUPS, *_NUMBERS, "data", "environment"} - {"curve", "seconds_an_epoch"}


class Status(enum.StrEnum):
    FINISHED = "finished"
    PENDING = "pending"
    FAILED = "failed"
    MISSING = "no data"


def status(trial: Trial) -> tuple[Status, str]:
    """And for a failure or missing data, the reason."""
    if trial.folder is None:
        return Status.MISSING, trial.problem
    try:
        record = read_record(trial)
    except InputError as error:
        return Status.FAILED, str(error)
    if record and all((trial.folder / measure_file(m)).exists() for m in trial.measures):
        return Status.FINISHED, ""
    if (failure := trial.folder / FAILURE).exists():
        return Status.FAILED, failure.read_text("utf-8", "replace").partition("\n")[0]
    return Status.PENDING, ""


def read_record(trial: Trial) -> dict[str, Any] | None:
    """A finished run's summary, with its `epochs` and its examples' `shape`."""
    if trial.folder is None or not (folder := RunFolder(trial.folder)).has("summary.json"):
        return None
    try:
        summary, epochs = folder.read("summary.json"), folder.read("config.json")["train"]["epochs"]
        record = {key: summary[key] for key in _SUMMARY}
        return record | {"epochs": epochs, "shape": folder.read("dataset.json")["shape"]}
    except (InputError, KeyError, TypeError) as error:
        raise InputError(
            f"The trial {folder.path.name} is damaged. Move it away, and it is trained again."
        ) from error


def record_failure(trial: Trial, reason: str, details: str = "") -> None:
    assert trial.folder
    with writing(trial.folder):
        trial.folder.mkdir(parents=True, exist_ok=True)
        (trial.folder / FAILURE).write_text(f"{reason}\n{details}", "utf-8", "backslashreplace")


def measure_file(measure: Measure) -> str:
    return f"measures/{measure.name}-{digest(repr(measure.levels))[:8]}.json"


def check_value(value: str) -> None:
    group, _, name = value.partition(".")
    if not (value in _NUMBERS or (group in _GROUPS and name)):
        choices = ", ".join([*(f"{group}.NAME" for group in _GROUPS), *_NUMBERS])
        raise InputError(f"A value must be a Measure or one of {choices}; got {value!r}.")


def is_series(value: str | Measure) -> bool:
    return isinstance(value, Measure) or value.startswith("curve.")


def read_value(trial: Trial, value: str | Measure) -> Any:
    """A number, or a series of them by x; or `None` if the trial has not got that far."""
    if not (trial.folder and (summary := read_record(trial))):
        return None
    folder = RunFolder(trial.folder)
    if isinstance(value, Measure):
        name = measure_file(value)
        return dict(folder.read(name)) if folder.has(name) else None
    group, _, name = value.partition(".")
    if value == "seconds_an_epoch":
        return summary["seconds"]["train"] / summary["epochs"]
    if not name:
        return summary[group]
    found = _curves(folder) if group == "curve" else summary[group]
    if name not in found:
        known = ", ".join(f"{group}.{name}" for name in found) or f"no {group} figures"
        raise InputError(f"The run has no {value}; it has {known}.")
    return found[name]


def _curves(folder: RunFolder) -> dict[str, dict[int, float]]:
    try:
        rows = folder.history()
        return {name: {row["epoch"]: row[name] for row in rows} for name in rows[0]}
    except (InputError, LookupError) as error:
        raise InputError(f"Cannot read the metrics.jsonl of {folder.path.name}.") from error
