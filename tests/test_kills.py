"""Commands that are killed at random moments end as unbroken ones do."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import sacnn
from tests.study.helpers import TINY, write_experiment

ROOT = Path(__file__).parents[1]
# It spends about half its time in saving.
CONFIG = """
from sacnn.config import load_config
from sacnn.train import trainer

trainer.CHECKPOINT_SECONDS = {seconds}
get_config = lambda presets="": load_config("digits", {settings})
"""


def write_config(folder, seconds, epochs):
    settings = {key: value for key, value in TINY.items() if key != "config"}
    settings |= {"train.epochs": epochs, "model.dropout": 0.1}
    (folder / "c.py").write_text(CONFIG.format(seconds=seconds, settings=settings))
    return folder / "c.py"


def write_sweep(folder, seconds, epochs):
    config = str(write_config(folder, seconds, epochs))
    panel = "Panel('P', {'first': {}, 'later': {'start_from': {}}})"
    return write_experiment(folder / "e.py", panel, config=config, seeds=2, train__epochs=epochs)


def start(flags, workdir):
    """In a group of its own, as a shell starts it, and with the cache that users have."""
    return subprocess.Popen(
        [sys.executable, ROOT / "launch.py", *flags, f"--workdir={workdir}"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    )


def wait_for(event, process):
    deadline = time.monotonic() + 600
    while process.poll() is None and not event():
        assert time.monotonic() < deadline, process.kill()
        time.sleep(0.005)


def log_times(workdir):
    runs = [workdir, *workdir.glob("trials/*")]
    return [log.stat().st_mtime_ns for run in runs if (log := run / "metrics.jsonl").exists()]


def unfinished_saves(workdir):
    return {
        (path, path.stat().st_mtime_ns) for path in workdir.rglob("[0-9]*.orbax-checkpoint-tmp")
    }


def assert_same_runs(workdir, unbroken):
    runs = [summary.parent.relative_to(unbroken) for summary in unbroken.rglob("summary.json")]
    assert runs
    for run in runs:
        pair = workdir / run, unbroken / run
        assert len({(folder / "metrics.jsonl").read_text() for folder in pair}) == 1
        ours, theirs = (json.loads((folder / "summary.json").read_text()) for folder in pair)
        assert ours | {"seconds": 0} == theirs | {"seconds": 0}
        jax.tree.map(np.testing.assert_array_equal, *(sacnn.load(f).variables for f in pair))


@pytest.mark.slow
@pytest.mark.parametrize("workers, kills", [(None, 50), (1, 25), (2, 25)])
def test_sigkill_at_random_moments(workers, kills, tmp_path):
    flags = [f"--config={write_config(tmp_path, 0.1, 300)}"]
    if workers:
        flags = [f"--experiment={write_sweep(tmp_path, 0.1, 100)}", f"--workers={workers}"]
    unbroken = tmp_path / "unbroken"
    assert start(flags, unbroken).wait() == 0

    rng, killed, in_saves, ended = random.Random(0), 0, 0, 0
    while True:
        workdir = tmp_path / str(ended)
        before, earlier = log_times(workdir), unfinished_saves(workdir)
        process = start(flags, workdir)
        if killed < kills:
            if rng.random() < 0.85:
                wait_for(lambda w=workdir, b=before: log_times(w) != b, process)
            else:  # While it starts up.
                time.sleep(rng.uniform(0, 5))
            time.sleep(rng.uniform(0, 1.5))
            if process.poll() is None:  # All of it, or only the process that has the workers.
                rng.choice([os.killpg, os.kill])(process.pid, signal.SIGKILL)
        _, complaints = process.communicate()
        if process.returncode == -signal.SIGKILL:
            killed += 1
            in_saves += bool(unfinished_saves(workdir) - earlier)
            continue
        assert process.returncode == 0, complaints
        assert_same_runs(workdir, unbroken)
        ended += 1
        if killed == kills:
            break
    print(f"{killed} kills, {in_saves} of them in a save; {ended} folders compared")
    assert in_saves or workers == 2  # There too few kills fall in one to count on it.


@pytest.mark.parametrize(
    "workers, send, number",
    [
        (2, os.killpg, signal.SIGINT),
        pytest.param(2, os.kill, signal.SIGTERM, marks=pytest.mark.slow),
        pytest.param(2, os.killpg, signal.SIGTERM, marks=pytest.mark.slow),
        pytest.param(1, os.kill, signal.SIGTERM, marks=pytest.mark.slow),
    ],
)
def test_a_signal_has_each_trial_of_a_sweep_save_first(
    workers, send, number, tmp_path, default_handlers
):
    flags = [f"--experiment={write_sweep(tmp_path, 10**6, 100_000)}", f"--workers={workers}"]
    process = start(flags, workdir := tmp_path / "work")

    def under_way():
        return [log.parent for log in workdir.rglob("metrics.jsonl") if log.stat().st_size]

    wait_for(lambda: len(under_way()) == workers, process)
    send(process.pid, number)
    _, complaints = process.communicate(timeout=120)
    assert (process.returncode, complaints.splitlines()) == (
        128 + number,
        ["Saved and stopped. The same command carries on."],
    )
    assert len(under_way()) == workers and not any(workdir.rglob("failure.log"))
    for run in under_way():
        (saved,) = (run / "checkpoints").iterdir()
        last = json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])
        assert int(saved.name) >= last["step"]
