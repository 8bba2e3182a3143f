"""Signals, full disks and damaged files lose nothing, and are named."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import sys

import jax
import numpy as np
import pytest

import sacnn
from sacnn import cli
from sacnn.errors import InputError, Interrupted, WriteError
from sacnn.output import write_output
from sacnn.train import console, loop, stopping, trainer
from sacnn.train.checkpoints import Checkpoints, Progress
from tests.train.helpers import contents, log_of, tiny

CONFIG = tiny(model__conv="classic")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """It has the checkpoints of steps 17 and 18."""
    folder = tmp_path_factory.mktemp("unbroken")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
        loop.train(CONFIG, folder)
    return folder


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "run")


def assert_ends_as(folder, unbroken):
    loop.train(CONFIG, folder)
    assert log_of(folder) == log_of(unbroken)
    jax.tree.map(
        np.testing.assert_array_equal, *(sacnn.load(f).variables for f in (folder, unbroken))
    )


def at_step(step, action, monkeypatch):
    advance = console.ProgressBar.advance

    def act(bar, loss):
        advance(bar, loss)
        if bar._bar.n == step:
            action()

    monkeypatch.setattr(console.ProgressBar, "advance", act)


def test_each_signal_saves_first_and_the_run_ends_as_an_unbroken_one(
    unbroken, tmp_path, default_handlers
):
    for number, step in zip(stopping.SIGNALS, (2, 6, 14), strict=True):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Interrupted) as stopped:
            at_step(step, lambda n=number: [signal.raise_signal(n) for _ in range(2)], patch)
            loop.train(CONFIG, tmp_path)
        assert stopped.value.signal == number
        with Checkpoints(tmp_path / "checkpoints", read_only=True) as checkpoints:
            assert step <= checkpoints.latest_step <= step + 1
    assert_ends_as(tmp_path, unbroken)


@pytest.mark.parametrize("number, error", [(signal.SIGHUP, OSError), (0, BrokenPipeError)])
def test_a_closed_terminal_or_pipe_saves(number, error, tmp_path, monkeypatch, default_handlers):
    def fail(*_):
        raise error

    def hang_up():
        os.kill(os.getpid(), number)
        monkeypatch.setattr(console, "say", fail)
        fail()

    at_step(6, hang_up, monkeypatch)  # The end of the first epoch.
    with pytest.raises(Interrupted):
        loop.train(CONFIG, tmp_path)
    assert (tmp_path / "checkpoints/6").exists()


def test_the_last_step_is_saved_once_though_it_was_also_due_and_is_launched_again(copy):
    before = contents(copy / "checkpoints")
    (copy / "summary.json").unlink()
    loop.train(CONFIG, copy)
    assert sorted(step.name for step in (copy / "checkpoints").iterdir()) == ["17", "18"]
    assert contents(copy / "checkpoints") == before


def test_a_signal_that_nohup_ignores_stays_ignored(default_handlers):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with stopping.deferred() as stop:
        signal.raise_signal(signal.SIGHUP)
        assert not stop.is_due(0)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def test_a_later_signal_does_not_wait(default_handlers, monkeypatch):
    raised, send = [], signal.raise_signal
    monkeypatch.setattr(signal, "raise_signal", raised.append)
    with pytest.raises(Interrupted), stopping.deferred():
        send(signal.SIGTERM)
        monkeypatch.setattr(stopping, "_ECHO_SECONDS", -1)
        send(signal.SIGINT)
        assert raised == [signal.SIGINT] and signal.getsignal(signal.SIGINT) == signal.SIG_DFL


def test_a_full_disk_is_named_and_the_last_checkpoint_survives(copy, unbroken):
    (copy / "summary.json").unlink()
    shutil.rmtree(copy / "checkpoints/18")
    before, limits = contents(copy / "checkpoints"), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        at_step(18, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1])), patch)
        try:
            with pytest.raises(WriteError, match=r"Cannot write .*18: File too large"):
                loop.train(CONFIG, copy)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(copy / "checkpoints") == before
    assert_ends_as(copy, unbroken)


def test_a_failed_write_leaves_the_old_file_and_a_link_stays_a_link(tmp_path, monkeypatch):
    (link := tmp_path / "link").symlink_to(file := tmp_path / "file")
    write_output(link, b"old")
    assert link.is_symlink()

    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(WriteError, match="file: No space left on device"):
        write_output(file, b"new")
    assert contents(tmp_path) == {file: b"old", link: b"old"}


@pytest.mark.parametrize("name", ["GL[10,15]", "a\\b", "é ?*#%20:", "not text \udcff"])
def test_a_checkpoint_restores_whatever_its_folder_is_called(name, tmp_path):
    values, folder = {"w": np.arange(3)}, tmp_path / name / "checkpoints"
    with Checkpoints(folder) as checkpoints:
        checkpoints.save(values, values, Progress(step=1))
    with Checkpoints(folder, read_only=True) as checkpoints:
        assert checkpoints.restore("chosen")["w"].tolist() == [0, 1, 2]
    assert [*tmp_path.iterdir()] == [folder.parent]


def test_a_read_only_folder_predicts_and_is_named_in_training(copy):
    for path in [copy, *copy.rglob("*")]:
        path.chmod(0o555)
    # Without this capability even root must keep to the permissions.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    script = (
        "import sacnn, sys; from sacnn.train import loop\n"
        "run = sacnn.load(sys.argv[1]); print(run.evaluate()); loop.train(run.config, sys.argv[1])"
    )
    done = subprocess.run(
        [*unprivileged, sys.executable, "-c", script, copy], capture_output=True, text=True
    )
    assert "accuracy" in done.stdout
    assert done.stderr.endswith(f"Cannot write {copy}: Permission denied.\n")


@pytest.mark.parametrize(
    "damage", [lambda old: old[: len(old) // 2], lambda old: old[:-1] + bytes([old[-1] ^ 1])]
)
def test_damage_to_any_file_of_the_weights_is_named(damage, copy, capfd):
    files = {file: old for file, old in contents(copy / "checkpoints/18/chosen").items() if old}
    assert len(files) > 4
    for file, old in files.items():
        file.write_bytes(damage(old))
        with pytest.raises(InputError, match=r"Cannot read the checkpoint .*18"):
            sacnn.load(copy)
        file.write_bytes(old)
    assert not capfd.readouterr().err


def test_a_run_goes_back_to_the_checkpoint_before_as_its_messages_say(copy, unbroken, tmp_path):
    (copy / "checkpoints/18").rename(tmp_path / "damaged")
    with pytest.raises(InputError, match=r"lost its last checkpoint\. Remove its summary\.json"):
        sacnn.load(copy)
    (copy / "summary.json").unlink()
    assert_ends_as(copy, unbroken)


@pytest.mark.parametrize(
    "name, content", [("config.json", "[]"), ("dataset.json", '{"sacnn_format": 1}')]
)
def test_json_of_another_form_is_named(name, content, copy):
    (copy / name).write_text(content)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        sacnn.load(copy)


def test_the_weights_are_good_without_their_summary(copy):
    (copy / "summary.json").write_text("{")
    assert sacnn.load(copy).variables


def test_a_network_past_the_limit_is_refused_before_it_is_allocated(tmp_path):
    with pytest.raises(InputError, match="parameters, and the limit is 2,147,483,648"):
        loop.train(tiny(model__conv="classic", model__channels=4096, model__stages=(17,)), tmp_path)


@pytest.mark.parametrize(
    "allocate", [np.empty, lambda size: jax.numpy.empty(size).block_until_ready()]
)
def test_running_out_of_memory_gets_one_line(allocate, monkeypatch):
    monkeypatch.setattr(cli, "_run", lambda _: allocate(2**55))
    with pytest.raises(SystemExit, match=r"^Error: out of memory .* train\.batch_size[^\n]*$"):
        cli.main(["sacnn"])
