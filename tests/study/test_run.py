import contextlib
import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import sacnn
from sacnn import cli
from sacnn.study import sources, worker
from sacnn.study.experiment import load_experiment
from sacnn.study.plan import Plan
from sacnn.train import allocator, loop
from tests.study.helpers import read_csv, summaries, write_digits, write_experiment

ONE = "Panel('P', {'only': {}})"
WIDTHS = "Panel('P', {'net': {}}, sweep('model.channels', 4, 6), paper={'net': [0.5]})"


@pytest.fixture(autouse=True)
def trained(tmp_path, monkeypatch):
    """The folders that have been trained in. The process's own settings are left alone."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(allocator, "keep_freed_memory", lambda: None)
    folders, train = [], loop.train
    monkeypatch.setattr(loop, "train", lambda *run: folders.append(run[1].name) or train(*run))
    return folders


def launch(file, *flags):
    alone = [] if "--mode=report" in flags else ["--workers=1"]
    cli.main(["sacnn", f"--experiment={file}", "--workdir=work", *alone, *flags])


def results(name="e"):
    return read_csv(Path("work/reports", name, "results.csv"))


def test_a_sweep_trains_only_what_is_missing_and_reports_it(trained, capsys):
    file = write_experiment(Path("e.py"), WIDTHS, seeds=2)
    launch(file, "--dry_run")
    assert capsys.readouterr().out.count("pending     digits-classic-seed") == 4
    assert not Path("work").exists()

    launch(write_experiment(Path("other.py"), ONE))
    launch(file, "--mode=report")
    assert [(row["seeds"], row["gaps"]) for row in results()] == [
        ("1", "pending"),
        ("0", "pending"),
    ]

    launch(file)
    launch(file)
    assert len(trained) == len(set(trained)) == 4
    runs = [sacnn.load(folder) for folder in Path("work/trials").iterdir()]
    for row in results():
        own = [run for run in runs if run.config.model.channels == int(row["column"])]
        scores = [run.evaluate()["accuracy"] for run in own]
        assert float(row["mean"]) == pytest.approx(statistics.mean(scores)) and min(scores) > 0.4
        assert float(row["deviation"]) == pytest.approx(statistics.stdev(scores))
        assert "200 to train on" in row["data"] and "JAX" in row["hardware"]
    assert [row["paper"] for row in results()] == ["0.5", ""]
    kinds = {file.suffix for file in Path("work/reports/e").iterdir()}
    assert kinds == {".md", ".csv", ".tex", ".png", ".pdf", ".html"}


def test_a_trial_is_known_by_its_datas_contents_and_not_its_place(trained):
    file = write_experiment(Path("e.py"), ONE, config="mnist", augment__shift=0)
    write_digits(Path("here/mnist/digits.npz"))
    launch(file, "--data_root=here")
    write_digits(Path("there/mnist.npz"))
    launch(file, "--data_root=there")
    assert len(trained) == 1

    shutil.rmtree("here/mnist")
    launch(file, "--data_root=here", "--mode=report")
    assert results()[0]["seeds"] == "1" and "by config alone" in results()[0]["trials"]
    with pytest.raises(SystemExit, match="no file or folder"):
        launch(file, "--set=data.path=typo.npz", "--mode=report")

    write_digits(Path("there/mnist.npz"), examples=280)
    launch(file, "--data_root=there")
    assert len(set(trained)) == 2


def test_failures_and_missing_data_are_marked_and_stop_nothing(trained):
    rows = {
        "diverges": {"train.learning_rate": 1e30},
        "unsuited": {"model.conv": "gcn"},
        "absent": {"config": "cifar10"},
        "no such figure": {"value": "test.rmse"},
        "good": {},
    }
    Path("data").mkdir()
    file = write_experiment(Path("e.py"), f"Panel('P', {rows})")
    with pytest.raises(SystemExit, match=r"Some cells lack results.*3 more"):
        launch(file, "--data_root=data")
    reasons = ["failed: The loss is not finite", "failed: model.conv=gcn needs"]
    reasons += [
        "no data: --data_root has no folder cifar10",
        "failed: The run has no test.rmse",
        "",
    ]
    for row, reason in zip(results(), reasons, strict=True):
        assert row["gaps"].startswith(reason) and bool(row["mean"]) == (not reason)

    before = results()
    with pytest.raises(SystemExit):
        launch(file, "--data_root=data", "--mode=report")
    assert results() == before
    with pytest.raises(SystemExit):
        launch(file, "--data_root=data")
    assert len(trained) == 3 + 2  # The two that failed are tried again.


def test_optional_data_may_be_absent_but_not_broken_nor_all_there_is():
    rows = {"rare": {"config": "image10", "optional": True}}
    with pytest.raises(SystemExit, match="released on request"):
        launch(write_experiment(Path("e.py"), f"Panel('P', {rows})"))
    file = write_experiment(Path("e.py"), f"Panel('P', {rows | {'good': {}}})")
    launch(file)
    assert [row["gaps"][:7] for row in results()] == ["no data", ""]
    Path("data/image10").mkdir(parents=True)
    with pytest.raises(SystemExit, match="has no training images"):
        launch(file, "--data_root=data")


def test_a_dry_run_downloads_nothing(capsys):
    launch(write_experiment(Path("e.py"), ONE, config="mnist"), "--dry_run")
    assert "mnist has not been downloaded" in capsys.readouterr().out
    assert not Path("cache").exists()
    with pytest.raises(SystemExit, match=r"cannot start\. model\.conv must be"):
        launch("e.py", "--dry_run", "--set=model.conv=clasic")


def test_two_sweeps_at_once_share_a_trial_and_a_damaged_one_is_named(trained, monkeypatch):
    monkeypatch.setattr(worker, "_ONE_AT_A_TIME", contextlib.nullcontext())
    plan = Plan(load_experiment(str(write_experiment(Path("e.py"), ONE))), {})
    sources.locate(plan.trials, Path("work/trials").absolute(), None, download=False)
    # Threads would undo each other's redirections.
    with (
        contextlib.redirect_stdout(None),
        contextlib.redirect_stderr(None),
        ThreadPoolExecutor() as pool,
    ):
        list(pool.map(worker.run_trial, plan.trials * 2))
    assert len(trained) == 1 and not [*Path("work").rglob("failure.log")]

    (plan.trials[0].folder / "summary.json").write_text("{}")
    with pytest.raises(SystemExit, match=r"is damaged\. Move it away"):
        launch("e.py")


def test_a_measure_is_added_to_a_finished_run_and_a_curve_is_read_from_its_log(trained):
    launch(write_experiment(Path("e.py"), ONE))
    shifted = "Panel('S', {'only': {}}, value=Measure('shift', (0, 3)))"
    curve = "Panel('C', {'only': {}}, value='curve.validation/accuracy')"
    impossible = "Panel('I', {'only': {}}, value=Measure('scale', [0]))"
    with pytest.raises(SystemExit, match="scale: A scale must be above 0"):
        launch(write_experiment(Path("e.py"), impossible, shifted, curve))
    ((_, summary),) = summaries(Path("work")).items()
    _, still, moved, first, last = results()
    assert len(trained) == 1
    assert float(still["mean"]) == summary["test"]["accuracy"] > 2 * float(moved["mean"])
    assert (first["column"], last["column"]) == ("1", "2")
    assert max(float(first["mean"]), float(last["mean"])) == summary["validation"]["accuracy"]


@pytest.mark.parametrize("home", ["own.py", "e.py"])
def test_editing_a_part_of_ones_own_makes_a_new_trial(home, trained):
    parts, config = (
        (Path(__file__).parents[2] / "examples/own_rule.py").read_text(),
        Path("mine", home),
    )
    config.parent.mkdir()
    settings = {"model__conv": "sac", "model__structure": "shrunk"}
    file = write_experiment(
        Path("mine/e.py"), ONE, config="digits" if home == "e.py" else home, **settings
    )
    config.write_text(parts + file.read_text() * (home == "e.py"))
    launch(file)
    config.write_text(config.read_text().replace("sigmoid(3 -", "sigmoid(1 -"))
    launch(file)
    first, second = summaries(Path("work")).values()
    assert trained[0].startswith("digits-shrunk-") and first["test"] != second["test"]


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--experiment=tabel1", "one of basis, channels"),
        ("--experiment=table1:fast", "A preset must be one of"),
        ("--experiment=table1 --set=train.epoch=3", "Did you mean"),
        ("--experiment=table1 --set=train.epochs", "KEY=VALUE"),
        ("--experiment=table1 --set=config=digits", "the file's to set"),
        ("--experiment=table1 --config.seed=1", "--set=seed=VALUE"),
        ("--experiment=table1 --config=digits", "takes no --config"),
        ("--experiment=table1 --mode=eval", "one of train, report"),
        ("--experiment=table1 --data_root=nowhere", "no folder nowhere"),
        ("--experiment=table1 --mode=report", "holds no trials"),
        ("--experiment=table1 --workers=0", "--workers"),
        ("--config=digits --set=seed=1", "takes no --set"),
        ("--mode=report", "needs --experiment"),
        ("--config=digits --process=0", "go with --coordinator"),
        ("--config=digits --coordinator=localhost", "HOST:PORT"),
        ("--config=digits --coordinator=localhost:1 --processes=2 --process=2", "0 to N - 1"),
    ],
)
def test_a_bad_command_gets_one_line(flags, message):
    with pytest.raises(SystemExit, match=message) as caught:
        cli.main(["sacnn", *flags.split()])
    assert "\n" not in str(caught.value) and not Path("runs").exists()
