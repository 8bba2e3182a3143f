"""One run on many devices and hosts, and its step on accelerators that are not here."""

import ipaddress
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import sacnn
from sacnn.config import load_config
from sacnn.data import load_dataset
from sacnn.train import loop
from sacnn.train.sizing import settle
from sacnn.train.trainer import Trainer

ROOT = Path(__file__).parents[2]
SMALL = {
    "data.train_examples": 96,
    "augment.shift": 1,
    "augment.drop": 0.1,
    "model.channels": 4,
    "model.stages": (1, 1),
    "model.readout": "dense",
    "model.dropout": 0.2,
    # With biases of zero the first norm's scale has no gradient, and Adam's step follows rounding.
    "model.init": "paper",
    "train.epochs": 2,
}
# Gloo, which joins CPU processes, listens on the address of the machine's own name.
needs_loopback = pytest.mark.skipif(
    socket.gethostname() not in Path("/etc/hosts").read_text().split()
    or not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback,
    reason="This machine's name is not a loopback address in /etc/hosts.",
)


def start(workdir, devices, *flags, script=ROOT / "launch.py"):
    settings = [f"--config.{key}={value}" for key, value in SMALL.items()]
    return subprocess.Popen(
        [sys.executable, script, "--config=digits", f"--workdir={workdir}", *settings, *flags],
        env=os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def on_two_hosts(workdirs, flags=((), ()), meanwhile=lambda hosts: None):
    """Each one's exit status and output."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        job = f"--coordinator=127.0.0.1:{server.getsockname()[1]}", "--processes=2"
    hosts = [start(workdirs[n], 2, *job, f"--process={n}", *flags[n]) for n in range(2)]
    try:
        meanwhile(hosts)
        outputs = [host.communicate(timeout=400)[0] for host in hosts]
    finally:
        for host in hosts:
            host.kill()
    return [host.returncode for host in hosts], outputs


def assert_same_run(folder, reference):
    logs = [(run / "metrics.jsonl").read_text().splitlines() for run in (folder, reference)]
    for ours, theirs in zip(*logs, strict=True):
        assert json.loads(ours) == pytest.approx(json.loads(theirs), rel=1e-4)
    ours, theirs = (json.loads((run / "summary.json").read_text()) for run in (folder, reference))
    assert ours["test"] == pytest.approx(theirs["test"], rel=1e-4)
    variables = (sacnn.load(run).variables for run in (folder, reference))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-4), *variables)
    return ours["environment"]


@pytest.fixture(scope="module")
def on_one_device(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one")
    loop.train(load_config("digits", SMALL), folder)
    return folder


def test_eight_devices_give_the_weights_and_batch_statistics_of_one(on_one_device, tmp_path):
    output, _ = start(tmp_path / "run", 8).communicate()
    assert "8 × cpu" in output, output
    assert assert_same_run(tmp_path / "run", on_one_device)["devices"] == 8

    moved = shutil.copytree(tmp_path / "run", tmp_path / "moved")
    (moved / "summary.json").unlink()
    loop.train(load_config("digits", SMALL), moved)  # Restores all its state, on one device.
    assert assert_same_run(moved, on_one_device)["devices"] == 1


@needs_loopback
def test_two_hosts_resume_one_devices_run_and_only_the_first_writes(
    on_one_device, tmp_path, monkeypatch
):
    """It also crosses from one device to four, which have no folder in common."""

    def stop(label, text):
        if label == "Epoch 1":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("sacnn.train.trainer.CHECKPOINT_SECONDS", 0)
        patch.setattr("sacnn.train.console.say", stop)
        loop.train(load_config("digits", SMALL), tmp_path / "first")
    statuses, (first, second) = on_two_hosts([tmp_path / "first", tmp_path / "second"])
    assert statuses == [0, 0], first + second
    assert "4 × cpu in 2 processes" in first and "from step 2 of 6" in first
    assert "Epoch" not in second and not (tmp_path / "second").exists()
    assert assert_same_run(tmp_path / "first", on_one_device)["processes"] == 2


@pytest.mark.slow
@needs_loopback
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_one_host_has_both_stop_and_the_first_save(number, tmp_path, default_handlers):
    def interrupt(hosts):
        log = tmp_path / "metrics.jsonl"
        while hosts[0].poll() is None and not (log.exists() and log.stat().st_size):
            time.sleep(0.1)
        hosts[1].send_signal(number)

    long = ["--config.train.epochs=100000", "--config.model.conv=classic"]
    statuses, outputs = on_two_hosts([tmp_path] * 2, [long] * 2, interrupt)
    assert statuses == [128 + signal.SIGTERM] * 2, outputs
    last = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert max(int(step.name) for step in (tmp_path / "checkpoints").iterdir()) >= last["step"]


@pytest.mark.slow
@needs_loopback
def test_two_hosts_give_one_devices_result_on_a_graph(tmp_path):
    loop.train(load_config("digits", SMALL | {"data.graph": "position"}), tmp_path / "one")
    statuses, outputs = on_two_hosts([tmp_path / "two"] * 2, [["--config.data.graph=position"]] * 2)
    assert statuses == [0, 0], outputs
    assert_same_run(tmp_path / "two", tmp_path / "one")


@needs_loopback
@pytest.mark.parametrize(
    "slip, message",
    [
        ("--config.seed=1", "Processes 0 and 1 differ in their config"),
        ("--config.data.path=nowhere", "Process 1: data.path: there is no file"),
    ],
)
def test_one_hosts_slip_stops_both_with_its_reason(slip, message, tmp_path):
    statuses, outputs = on_two_hosts([tmp_path / "run"] * 2, [(), [slip]])
    assert statuses == [1, 1] and all(message in output for output in outputs)
    assert not (tmp_path / "run").exists()


SHARDED_STEPS = """
import re, sys
import numpy as np
from sacnn.config import load_config
from sacnn.data import load_dataset
from sacnn.ops import tiling
from sacnn.train.sizing import settle
from sacnn.train.trainer import Trainer

tiling.CPU_TILE = 2**12
rng = np.random.default_rng(0)
x, graphs = rng.normal(size=(60, 6, 2)), rng.random((60, 6, 6)) < 0.4
np.savez(sys.argv[1], x_train=x, y_train=np.arange(60) % 2, graph_train=graphs)
small = {"model.stages": (1, 1), "model.channels": 4}
for spec, settings in [
    ("digits", {**small, "augment.shift": 1, "augment.cutout": 2, "augment.rotate": 9.0}),
    ("digits", {**small, "data.graph": "position", "model.structure": "learned"}),
    ("custom:arrays", {**small, "data.path": sys.argv[1]}),
    ("source_localization", {}),
]:
    config = load_config(spec, settings)
    dataset = load_dataset(config.data, 0)
    trainer = Trainer(settle(config, dataset), dataset)
    trainer.start()
    found = re.findall(r" (all-\\w+|collective-\\w+)[-\\w]*\\(", trainer.compile_step().as_text())
    print(trainer.placement.mesh.size, *set(found))
"""


@pytest.mark.slow
def test_a_sharded_step_only_adds_up_and_takes_the_devices_that_divide_its_batch(tmp_path):
    eight = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "8"}
    command = [sys.executable, "-c", SHARDED_STEPS, tmp_path / "own.npz"]
    output = subprocess.run(command, env=eight, stdout=subprocess.PIPE, text=True, check=True)
    assert output.stdout.splitlines() == ["8 all-reduce"] * 3 + ["5 all-reduce"]


@pytest.mark.parametrize(
    "spec, settings",
    [
        ("digits", {"model.dtype": "bfloat16", "augment.rotate": 9.0, "augment.shift": 1}),
        ("digits:paper", {"data.graph": "position"}),
        ("digits", {"model.structure": "fixed", "model.network": "resnet"}),
        ("source_localization", {}),
    ],
)
def test_the_training_step_lowers_for_tpu_and_cuda(spec, settings, monkeypatch):
    config = load_config(spec, {**settings, "model.stages": (1, 1)})
    dataset = load_dataset(config.data, 0)
    trainer = Trainer(settle(config, dataset), dataset)
    trainer.state = trainer.shapes
    step, arguments = trainer.step_and_arguments()
    # The layers choose their tiles by the back end, so they are traced again as they would be.
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    jax.clear_caches()
    try:
        exported = jax.export.export(step, platforms=["tpu", "cuda"])(*arguments)
    finally:
        jax.clear_caches()
    assert exported.platforms == ("tpu", "cuda")
    assert "dot_general" in exported.mlir_module() and "callback" not in exported.mlir_module()
