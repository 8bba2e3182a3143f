"""What a reader must know of where a report's figures came from."""

from collections.abc import Iterable
from typing import Any

from sacnn.study.outcomes import Status, read_record, status
from sacnn.study.plan import Plan


def provenance(plan: Plan) -> dict[str, str]:
    data: dict[str, list[dict[str, Any]]] = {}
    finished = [trial for trial in plan.trials if status(trial)[0] is Status.FINISHED]
    records = [*filter(None, map(read_record, finished))]
    for record in records:
        data.setdefault(record["data"]["name"], []).append(record)
    hardware = (_hardware(record["environment"]) for record in records)
    count = f"{len(finished)} of {len(plan.trials)} finished"
    if unchecked := sum(trial.is_absent for trial in finished):
        count += f"; {unchecked} found by config alone, since the data is not here"
    presets = ", ".join(plan.experiment.presets) or "none"
    warning = " (small runs, not the paper's scale)" * ("quick" in plan.experiment.presets)
    overrides = ", ".join(f"{key}={value}" for key, value in plan.overrides.items())
    return {
        "Experiment": plan.experiment.path.name,
        "Preset": presets + warning,
        "Overrides": overrides or "none",
        "Trials": count,
        "Data": "; ".join(f"{name} ({_describe(runs)})" for name, runs in data.items()) or "none",
        "Hardware": "; ".join(dict.fromkeys(hardware)) or "none",
    }


def _describe(runs: list[dict[str, Any]]) -> str:
    shapes = dict.fromkeys("×".join(map(str, run["shape"])) for run in runs)
    digests = {run["data"]["sha256"] for run in runs}
    return ", ".join(
        [
            " or ".join(shapes),
            f"{span(run['examples']['train'] for run in runs)} to train on",
            f"{span(run['examples']['test'] for run in runs)} to test",
            f"epochs {span(run['epochs'] for run in runs)}",
            f"SHA-256 {min(digests)[:12]}" if len(digests) == 1 else f"{len(digests)} versions",
        ]
    )


def span(counts: Iterable[int]) -> str:
    """The least and the most, or the one count."""
    ordered = sorted({*counts})
    return f"{ordered[0]:,}" + f" to {ordered[-1]:,}" * (len(ordered) > 1)


def _hardware(environment: dict[str, Any]) -> str:
    device, cores = environment["device"], environment["cores"]
    if device == "cpu":
        device = f"{cores} core{'s' * (cores > 1)} of {environment['processor']}"
    devices = f"{environment['devices']} × " * (environment["devices"] > 1)
    return f"{devices}{device} a trial, JAX {environment['jax']}"
