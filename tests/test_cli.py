import json
import subprocess
import sys
from pathlib import Path

import jax
import pytest

from sacnn import cli
from sacnn.train import allocator, loop

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(allocator, "keep_freed_memory", lambda: None)


@pytest.fixture
def launch(monkeypatch):
    """Gives the config and the folder that a command would train with."""
    calls = []
    monkeypatch.setattr(loop, "train", lambda *arguments: calls.append(arguments))
    return lambda *flags: cli.main(["sacnn", *flags]) or calls[-1]


def test_the_readmes_first_run(tmp_path):
    command = [sys.executable, ROOT / "launch.py", f"--config={ROOT}/configs/digits.py"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    (folder,) = (tmp_path / "runs").iterdir()
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["test"]["accuracy"] >= 0.97
    first_lines = "\n".join(result.stdout.splitlines()[:6])
    for fact in ("digits", "4 convolutions", "anchored", f"{summary['parameters']:,}", "Device"):
        assert fact in first_lines
    assert str(folder) in result.stdout.splitlines()[-1]
    assert "600/600" in result.stderr
    assert len([*tmp_path.glob("cache/sacnn/compiled/*/jit_step-*-cache")]) == 1


def test_a_reader_that_has_gone_ends_the_command_quietly():
    command = [sys.executable, "-u", ROOT / "launch.py", "--help"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_overrides_may_stand_anywhere_and_in_a_flag_file(launch):
    Path("flags").write_text("--config.seed=3\n--workdir=here\n--config.train.epochs 2\n")
    config, workdir = launch(
        "--config.model.order", "5", "--config.augment.flip", "--config=digits", "--flagfile=flags"
    )
    assert (config.seed, config.model.order, config.augment.flip, workdir) == (3, 5, True, "here")
    assert config.train.epochs == 2


def test_the_default_folder_follows_the_config(launch):
    first, again, other = (launch("--config=digits", f"--config.seed={s}")[1] for s in (0, 0, 1))
    assert first == again != other
    assert first == Path("runs/digits-1d71788b")  # As in release 0.1.0.
    assert launch("--config=digits", "--config.augment.zoom=0.1")[1] != first


@pytest.mark.parametrize(
    "flag, message",
    [
        ("--config=", "Give a config"),
        ("--config=configs/cifar11.py", "no config file 'configs/cifar11.py'"),
        ("--config=digits:fast", "paper, quick; got 'fast'"),
        ("--config.model.ordr=5", "Did you mean 'model.order'?"),
        ("--config.epochs=5", "Did you mean 'train.epochs'?"),
        ("--config.train.epochs", "needs a value"),
        ("--config.train.epochs=0.5", "train.epochs must be a whole number"),
        ("--config.train.batch_size=0", "train.batch_size must be from 2"),
        ("--config.train.learning_rate=nan", "train.learning_rate must be above 0"),
        ("--config.train.schedule=step", "train.schedule must be one of"),
        ("--config.model.stages=2,x", "model.stages must be"),
        ("--config.model.structure=free", "learned, fixed, anchored; got 'free'"),
        ("--config.model.conv=gat", "model.conv must be one of"),
        ("--config.model.conv=gcn", "on a grid. For pixels on a graph, set data.graph=position"),
        ("--config.model.own.depth=2", "no config key 'model.own.depth'"),
        ("--config.data.clusters=3", "data.clusters is for clustering"),
        ("--config.data.task=cluster", "data.task must be one of"),
        ("--config.data.name=svhn", "data.name must be one of"),
        ("--config.data.path=nowhere", "no file or folder nowhere"),
        ("--config.data.train_examples=1", "Too few examples"),
        ("--config.data.path=~nobody_here/x", "no file or folder ~nobody_here"),
        ("--workdir=gs://bucket/run", "must be on this machine"),
        ("--config.model.vertex_bias", "model.vertex_bias is for graphs"),
        ("--config.model.readout=vertex", "model.readout must be one of mean, dense;"),
        ("--config.data.graph=nearest", "must be a file or one of euclidean"),
        ("--config=custom", "Name one kind of data"),
        ("--config=custom:table", "Give a CSV file with --config.data.path"),
        ("--mode=guess", "--mode must be one of"),
        ("--mode=predict", "needs --input"),
        ("--output=x.csv", "takes no --output"),
        ("--wrkdir=x", "Did you mean: workdir"),
        ("--flagfile=nowhere", "nowhere"),
        ("--config.data.path=\x1b[2Jgone", r"no file or folder \x1b[2Jgone"),
        ("stray", "Unexpected argument 'stray'"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(flag, message, tmp_path, monkeypatch):
    monkeypatch.setattr(jax, "jit", lambda *_, **__: pytest.fail("It went on to compile."))
    monkeypatch.setattr(loop.Trainer, "start", lambda *_: pytest.fail("It went on to compile."))
    with pytest.raises(SystemExit) as exit_:
        cli.main(["sacnn", "--config=digits", flag])
    assert message in exit_.value.code
    assert "\n" not in exit_.value.code
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "code, unwanted",
    [
        ("from sacnn.cli import main; main(['sacnn', '--help'])", {"jax"}),
        ("from sacnn import Graph, SAConv", {"orbax.checkpoint", "scipy.sparse", "scipy.linalg"}),
        ("import sacnn.train.run", {"tensorboardX", "tensorflow_datasets", "sklearn", "pandas"}),
    ],
)
def test_nothing_is_imported_before_it_is_needed(code, unwanted):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert "sacnn" in loaded.split()
    assert not unwanted & set(loaded.split())
