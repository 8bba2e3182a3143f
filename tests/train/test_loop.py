import os
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest

import sacnn
from sacnn.data import load_dataset
from sacnn.errors import DivergenceError, InputError
from sacnn.tasks import Classification
from sacnn.train import console, loop, trainer
from sacnn.train.checkpoints import Checkpoints
from sacnn.train.folder import RunFolder
from tests.train.helpers import contents, log_of, tiny


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    loop.train(tiny(), folder)
    return folder


def test_a_run_learns_and_fills_its_folder(finished):
    summary, log = RunFolder(finished).read("summary.json"), log_of(finished)
    assert summary["format"] == 1
    assert summary["test"]["accuracy"] > 0.7
    assert summary["examples"] == {"train": 197, "validation": 144, "test": 359}
    assert summary["parameters"] == 2 + (9 * 8 + 1 + 8) + 2 * 128 + (128 * 10 + 10)
    assert summary["seconds"].keys() == {"compile", "train", "evaluate"}
    assert [(row["epoch"], row["step"]) for row in log] == [(1, 6), (2, 12), (3, 18)]
    assert summary["validation"]["accuracy"] == max(row["validation/accuracy"] for row in log)
    (events,) = finished.glob("events.out.tfevents.*")
    assert events.read_bytes().count(b"validation/accuracy") == 3


def test_a_moved_run_predicts_and_every_test_example_was_counted_once(finished, tmp_path):
    run = sacnn.load(shutil.copytree(finished, tmp_path / "moved"))
    inputs, labels, *_ = load_dataset(run.config.data, 0).test
    assert len(labels) % run.config.train.batch_size
    at_once = np.asarray(run.model.apply(run.variables, *run.prepare(inputs)))
    summary = RunFolder(finished).read("summary.json")
    assert summary["test"] == pytest.approx(Classification().metrics(at_once, labels), rel=1e-5)
    assert run.predict(inputs[..., 0]).tolist() == at_once.argmax(-1).tolist()
    with pytest.raises(InputError, match="shape"):
        run.predict(inputs[:, :4])
    with pytest.raises(InputError, match="different scales"):
        run.predict(inputs / 255)


def test_a_finished_run_is_left_as_it_is(finished):
    before = contents(finished)
    assert loop.train(tiny(), finished) == RunFolder(finished).read("summary.json")
    assert contents(finished) == before


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_an_interrupted_run_ends_as_an_unbroken_one(optimiser, tmp_path, monkeypatch, capsys):
    """It dies after logging epoch 2 but before saving it, and so resumes in mid-epoch."""
    config, whole, broken = tiny(train__optimiser=optimiser), tmp_path / "a", tmp_path / "b"
    loop.train(config, whole)

    def say(label, text):
        if label == "Epoch 2":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        patch.setattr(console, "say", say)
        loop.train(config, broken)
    assert len(log_of(broken)) == 2

    loop.train(config, broken)
    assert "from step 11 of 18" in capsys.readouterr().out
    assert log_of(broken) == log_of(whole)
    resumed, unbroken = (sacnn.load(folder).variables for folder in (broken, whole))
    jax.tree.map(np.testing.assert_array_equal, resumed, unbroken)


def test_a_run_that_died_after_its_last_save_only_tests(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "run")
    (folder / "summary.json").unlink()
    assert loop.train(tiny(), folder)["test"] == RunFolder(finished).read("summary.json")["test"]
    assert log_of(folder) == log_of(finished)


def test_the_weights_kept_are_those_best_on_validation_data(tmp_path, monkeypatch):
    monkeypatch.setattr(Classification, "merit", lambda _, metrics: metrics["loss"])
    summary = loop.train(tiny(model__conv="classic"), tmp_path)
    worst = max(log_of(tmp_path), key=lambda row: row["validation/loss"])
    assert summary["chosen_epoch"] == worst["epoch"] < 3
    run = sacnn.load(tmp_path)
    inputs, labels, *_ = load_dataset(run.config.data, 0).validation
    logits = np.asarray(run.model.apply(run.variables, *run.prepare(inputs)))
    loss = Classification().metrics(logits, labels)["loss"]
    assert loss == pytest.approx(worst["validation/loss"], rel=1e-5)


def test_without_validation_data_the_last_weights_are_kept_also_in_bfloat16(tmp_path):
    summary = loop.train(tiny(data__validation_fraction=0, model__dtype="bfloat16"), tmp_path)
    assert (summary["validation"], summary["chosen_epoch"]) == ({}, 3)
    assert summary["test"]["accuracy"] > 0.7


def test_divergence_stops_the_run_and_is_not_saved(tmp_path):
    with pytest.raises(DivergenceError, match="not finite at step"):
        loop.train(tiny(model__conv="classic", train__learning_rate=1e30), tmp_path)
    assert not (tmp_path / "summary.json").exists()
    with pytest.raises(InputError, match="no saved epoch"):
        sacnn.load(tmp_path)


def test_a_long_recipe_on_a_cpu_says_how_long(capsys, monkeypatch):
    seconds = iter(range(100))
    monkeypatch.setattr(console.time, "perf_counter", lambda: next(seconds))
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    for steps, warned in [(100, False), (3 * 3600, True)]:
        with console.ProgressBar(0, steps) as bar:
            for _ in range(10):
                bar.advance(1.0)
        out = capsys.readouterr().out
        assert ("about 3.0 hours" in out and ":quick" in out) == warned


def test_another_config_or_other_data_is_refused_and_nothing_changes(finished, tmp_path):
    before = contents(finished)
    with pytest.raises(InputError, match=r"train\.epochs was 3 and is now 4"):
        loop.train(tiny(train__epochs=4), finished)
    np.savez(tmp_path / "other.npz", x_train=np.ones((20, 8, 8)), y_train=np.arange(20) % 2)
    with pytest.raises(InputError, match=r"train examples was 197 and is now 14;.* lost '2', '3'"):
        loop.train(tiny(data__path=str(tmp_path / "other.npz")), finished)
    assert contents(finished) == before


@pytest.mark.parametrize("name", ["config.json", "dataset.json", "notes.txt"])
def test_a_folder_that_is_not_a_run_is_not_written_to(name, tmp_path):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=r"not a (sacnn )?run"):
        loop.train(tiny(), tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"{}"}


def test_a_folder_may_start_with_a_log_but_not_lose_its_config(finished, tmp_path):
    (tmp_path / "train.log").touch()
    RunFolder(tmp_path).check_config(tiny())
    folder = shutil.copytree(finished, tmp_path / "run")
    (folder / "config.json").unlink()
    with pytest.raises(InputError, match=r"has lost its config\.json"):
        loop.train(tiny(seed=1), folder)


def test_two_trainers_cannot_share_a_folder(finished):
    folder = RunFolder(finished)
    config = folder.config()
    with (
        folder.claim(config, load_dataset(config.data, 0), None),
        pytest.raises(InputError, match="Another"),
    ):
        loop.train(tiny(), finished)


def test_a_newer_format_and_a_damaged_checkpoint_are_named(finished, tmp_path):
    folder = RunFolder(shutil.copytree(finished, tmp_path / "run"))
    for file in contents(folder.checkpoints / "18" / "chosen"):
        file.write_bytes(b"")
    with pytest.raises(InputError, match="Cannot read the checkpoint"):
        sacnn.load(folder.path)
    folder.write("dataset.json", {"sacnn_format": 2})
    with pytest.raises(InputError, match="has format 2"):
        sacnn.load(folder.path)


def test_a_checkpoint_from_a_device_that_is_gone_restores(tmp_path):
    save = f"""
import jax, pathlib
from sacnn.train.checkpoints import Checkpoints, Progress
values = {{"w": jax.device_put(jax.numpy.array([1, 2]), jax.devices()[1])}}
with Checkpoints(pathlib.Path({str(tmp_path)!r})) as checkpoints:
    checkpoints.save(values, values, Progress(step=1))
"""
    two_devices = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    subprocess.run([sys.executable, "-c", save], env=os.environ | two_devices, check=True)
    with Checkpoints(tmp_path) as checkpoints:
        assert checkpoints.restore("chosen", {"w": np.zeros(2, np.int32)})["w"].tolist() == [1, 2]
