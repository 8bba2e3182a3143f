import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import distributed
import pytest

from sacnn.errors import InputError
from sacnn.study import run, shares
from sacnn.study.cluster import local_cluster
from tests.study.helpers import read_csv, summaries, write_experiment

ROOT = Path(__file__).parents[2]
ONE = "Panel('P', {'only': {}})"
# Its worker saves at every step, and in the first try stands still in epoch 2 to be killed.
STALLING = """
import os, pathlib, time
from sacnn.config import load_config
from sacnn.train import console, trainer

trainer.CHECKPOINT_SECONDS = 0
say, mark = console.say, pathlib.Path(__file__).with_name("stalled")

def stall(label, text):
    if label == "Epoch 2" and not mark.exists():
        mark.with_suffix(".new").write_text(str(os.getpid()))
        mark.with_suffix(".new").rename(mark)
        time.sleep(600)
    say(label, text)

console.say = stall
get_config = lambda presets="": load_config("digits")
"""


def command(file, *flags):
    work = f"--workdir={file.parent / 'work'}"
    return [sys.executable, ROOT / "launch.py", f"--experiment={file}", work, *flags]


def shared_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=0,
        worker_class=distributed.Nanny,
        scheduler_kwargs={"dashboard": False},
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )


@pytest.mark.slow
def test_a_killed_workers_trial_resumes_on_another_and_ends_as_an_unbroken_one(tmp_path):
    (tmp_path / "stalling.py").write_text(STALLING)
    file = write_experiment(tmp_path / "e.py", ONE, config="stalling.py", data__train_examples=96)
    with shared_cluster(2) as cluster:
        sweep = subprocess.Popen(command(file, f"--scheduler={cluster.scheduler_address}"))
        while not (tmp_path / "stalled").exists():
            assert sweep.poll() is None
            time.sleep(0.1)
        os.kill(int((tmp_path / "stalled").read_text()), signal.SIGKILL)
        assert sweep.wait(300) == 0
    (resumed,) = (tmp_path / "work/trials").iterdir()
    assert "from step 5 of 6" in (resumed / "train.log").read_text()

    resumed = resumed.rename(tmp_path / "resumed")
    subprocess.run(command(file, "--workers=1"), check=True)
    (unbroken,) = (tmp_path / "work/trials").iterdir()
    logs = [(run / "metrics.jsonl").read_text().splitlines() for run in (resumed, unbroken)]
    for one, other in zip(*logs, strict=True):
        assert json.loads(one) == pytest.approx(json.loads(other), rel=1e-4)


@pytest.mark.slow
def test_a_stopped_sweep_leaves_a_shared_worker_to_the_other_sweep(tmp_path, default_handlers):
    def epochs(name):
        return sum(log.stat().st_size for log in (tmp_path / name).rglob("metrics.jsonl"))

    def start(name):
        (tmp_path / name).mkdir()
        file = write_experiment(tmp_path / name / "e.py", ONE, train__epochs=100_000)
        return subprocess.Popen(command(file, f"--scheduler={cluster.scheduler_address}"))

    def wait_until(event, sweep):
        while not event():
            assert sweep.poll() is None
            time.sleep(0.05)

    with shared_cluster(1) as cluster:
        first = start("first")
        wait_until(lambda: epochs("first"), first)
        queued = start("queued")
        wait_until(lambda: len(cluster.scheduler.tasks) == 2, queued)
        queued.terminate()
        assert queued.wait(60) == 143
        so_far = epochs("first")
        wait_until(lambda: epochs("first") > so_far + 10_000, first)
        first.terminate()
        assert first.wait(60) == 143
        assert any(tmp_path.glob("first/work/trials/*/checkpoints/*/state"))

        early = start("early")  # It is stopped before its first step, and must not take one later.
        wait_until(lambda: any(tmp_path.glob("early/work/trials/*/train.log")), early)
        early.terminate()
        assert early.wait(60) == 143
        with distributed.Client(cluster, set_as_default=False) as client:
            client.submit(int).result(timeout=120)
        assert not epochs("queued")


def test_local_workers_run_ones_own_parts_and_a_transfer_and_seeds_compile_once(tmp_path):
    own = {"config": str(ROOT / "examples/own_rule.py"), "model.conv": "sac"}
    rows = {"later": {"seeds": 3, "start_from": {}, "train.epochs": 1}}
    file = write_experiment(tmp_path / "e.py", f"Panel('P', {rows})", **own)
    done = subprocess.run(command(file, "--workers=2"), capture_output=True, text=True, check=True)
    assert "Workers     2" in done.stdout and not done.stderr
    assert len(summaries(tmp_path / "work")) == 6
    assert len([*tmp_path.glob("work/trials/*/transfer.json")]) == 3
    assert float(read_csv(tmp_path / "work/reports/e/results.csv")[0]["mean"]) > 0.5
    # Each seed has its own sample, and so its own means. The two lengths have two schedules.
    assert len([*tmp_path.glob("cache/sacnn/compiled/*/jit_step-*-cache")]) == 2


def test_the_last_trial_of_a_resumed_sweep_gets_no_more_cores(monkeypatch):
    def start(given):
        raise InputError(str([share.cores for share in given]))

    monkeypatch.setattr(shares, "usable_cores", lambda: [0, 1, 2, 3])
    monkeypatch.setattr(shares, "find_devices", lambda: ("cpu", 1))
    monkeypatch.setattr("sacnn.study.cluster.local_cluster", start)
    with pytest.raises(InputError, match=r"^\[\[0, 1]]$"), run._carrying_out(["last"], 4, 2, None):
        pass


def test_the_local_cluster_gives_each_worker_its_share_and_lets_no_stranger_in():
    (core, *_) = shares.usable_cores()
    with local_cluster([shares.Share({"SHARE": "mine"}, [core])]) as client:
        seen = client.submit(lambda: (os.environ["SHARE"], shares.usable_cores())).result()
        assert seen == ("mine", [core] if sys.platform == "linux" else shares.usable_cores())
        address = client.scheduler.address
        assert address.startswith("tls://127.0.0.1:")
        with pytest.raises(OSError):
            stranger = distributed.Security.temporary()
            distributed.Client(address, security=stranger, timeout=2, set_as_default=False)


def test_each_accelerator_gets_one_worker(monkeypatch):
    monkeypatch.setattr(shares, "usable_cores", lambda: [0, 1, 2, 3, 4, 5])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5,7")
    gpus = shares.divide("gpu", 3, None, trials=9)
    assert [share.environment["CUDA_VISIBLE_DEVICES"] for share in gpus] == ["2", "5", "7"]
    assert [share.cores for share in gpus] == [[0, 1], [2, 3], [4, 5]]
    tpus = shares.divide("tpu", 4, None, trials=2)
    assert [share.environment["TPU_VISIBLE_CHIPS"] for share in tpus] == ["0", "1"]
    assert [share.cores for share in shares.divide("cpu", 1, 4, trials=9)] == [[0], [1], [2], [3]]
    with pytest.raises(InputError, match="3 gpus"):
        shares.divide("gpu", 3, 4, trials=9)


def test_a_trial_that_kills_every_worker_is_marked_and_the_report_is_drawn(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    (tmp_path / "fatal.py").write_text(
        "import os\nfrom sacnn.config import load_config\nfrom sacnn.train import loop\n"
        "loop.train = lambda *_: os._exit(9)\nget_config = lambda: load_config('digits')"
    )
    file = write_experiment(tmp_path / "e.py", ONE, config="fatal.py")
    assert subprocess.run(command(file)).returncode == 1
    assert "worker died" in read_csv(tmp_path / "work/reports/e/results.csv")[0]["gaps"]
