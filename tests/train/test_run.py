"""Each kind of data, from raw files through a moved run folder to predictions."""

import csv
import json
import re
import shutil

import jax
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import sacnn
from sacnn import cli
from sacnn.config import load_config
from sacnn.errors import InputError
from sacnn.tasks.predictions import to_csv
from sacnn.train import allocator, loop
from tests.data.samples import write_text

LABELS = np.array(["=cold", "warm, é"] * 40)
SIGNS = np.array([-1, 1] * 40)


def table(folder, rng):
    x = rng.normal(size=80)
    frame = pd.DataFrame({"id": [f"{n:03}" for n in range(80)], "x": x, "c": LABELS})
    frame.assign(price=1000 + 50 * x + 20 * SIGNS).to_csv(folder / "data", index=False)
    frame[:6].iloc[:, ::-1].to_csv(folder / "new", sep=";", index=False)
    return frame[:6], frame.id[:6], 1000 + 50 * x[:6] + 20 * SIGNS[:6]


def text(folder, rng):
    words = {-1: ["ice", "snow", "the"], 1: ["sun", "heat", "the"]}
    texts = [" ".join(rng.choice(words[sign], 8)) for sign in SIGNS]
    for number, (label, content) in enumerate(zip(LABELS, texts, strict=True)):
        write_text(folder / "data" / label / f"{number}.txt", content)
    for number in range(12):
        write_text(folder / "new" / f"{number}.txt", texts[number])
    return texts[:12], [f"{number}.txt" for number in range(12)], LABELS[:12]


def images(folder, rng):
    pixels = (rng.integers(60, 190, (80, 8, 8, 3)) + 50 * SIGNS[:, None, None, None]).astype("u1")
    for number, label in enumerate(LABELS):
        for inside in [folder / "data" / label, folder / "new"][: 1 + (number < 4)]:
            inside.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels[number]).save(inside / f"{number}.png")
    return pixels[:4], [f"{number}.png" for number in range(4)], LABELS[:4]


def skeletons(folder, rng):
    clips = [
        rng.random((1, 4, 3)) + s * np.arange(rng.integers(5, 9))[:, None, None] for s in SIGNS
    ]
    for number, (label, clip) in enumerate(zip(LABELS, clips, strict=True)):
        write_text(folder / "data" / label / f"{number}.json", json.dumps(clip.tolist()))
    for number in range(4):
        write_text(folder / "new" / f"{number}.json", json.dumps(clips[number].tolist()))
    return clips[:4], [f"{number}.json" for number in range(4)], LABELS[:4]


def series(folder, rng):
    steps = np.arange(301)
    frame = pd.DataFrame({"a": 1000 + 90 * np.sin(steps), "b": 900 + 60 * np.cos(steps / 2)})
    frame[:300].to_csv(folder / "data", index=False)
    frame[280:300].iloc[:, ::-1].to_csv(folder / "new", index=False)
    return frame[:300].to_numpy(), ["a", "b"], frame.iloc[300]


def arrays(folder, rng):
    """Paths and cliques of 4 to 6 vertices, which only their own graphs tell apart."""
    x, graphs = np.zeros((80, 6)), np.zeros((80, 6, 6))
    for number, size in enumerate(rng.integers(4, 7, 80)):
        path = np.eye(size, k=1) + np.eye(size, k=-1)
        x[number, :size] = np.arange(size) % 2 + 1
        graphs[number, :size, :size] = path if SIGNS[number] < 0 else 1 - np.eye(size)
    for name, content in [
        ("data", {"x_train": x, "y_train": LABELS, "graph_train": graphs}),
        ("new", {"x": x[:4], "graph": graphs[:4]}),
    ]:
        with (folder / name).open("wb") as file:
            np.savez(file, **content)
    return (x[:4], graphs[:4]), ["1", "2", "3", "4"], LABELS[:4]


def config_for(kind, path, **changes):
    small = {"model.stages": (1,), "model.structure": "fixed", "train.steps": (150, 150)}
    return load_config(f"custom:{kind}", {"data.path": path, **small, **changes})


@pytest.fixture(autouse=True)
def usual_allocator(monkeypatch):
    monkeypatch.setattr(allocator, "keep_freed_memory", lambda: None)


@pytest.fixture(scope="module", params=[table, text, images, skeletons, series, arrays])
def of_each_kind(request, tmp_path_factory):
    write, folder = request.param, tmp_path_factory.mktemp("kind")
    new = write(folder, np.random.default_rng(0))
    changes = {table: {"data.target": "Price"}, skeletons: {"model.stages": (1, 1)}}.get(write, {})
    config = config_for(write.__name__, folder / "data", **changes)
    summary = loop.train(config, folder / "run")
    return write, shutil.move(folder / "run", folder / "moved"), config, summary, new


def test_from_raw_files_to_predictions(of_each_kind, tmp_path, capsys, request):
    write, moved, config, summary, (values, ids, expected) = of_each_kind
    assert loop.train(config, moved) == summary

    capsys.readouterr()
    cli.main(["sacnn", "--mode=eval", f"--workdir={moved}"])
    scores = {**summary["test"], "examples": summary["examples"]["test"]}
    assert json.loads(capsys.readouterr().out) == pytest.approx(scores, rel=1e-4)

    gone = shutil.move(config.data.path, tmp_path / "gone")
    request.addfinalizer(lambda: shutil.move(gone, config.data.path))
    flags = [f"--workdir={moved}", f"--input={moved.parent}/new", f"--output={tmp_path}/out.csv"]
    cli.main(["sacnn", "--mode=predict", *flags])
    with (tmp_path / "out.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == list(ids)
    written, predicted = [row["prediction"] for row in rows], sacnn.load(moved).predict(values)
    if write in (table, series):
        np.testing.assert_allclose(np.float64(written), predicted, rtol=1e-6)
        np.testing.assert_allclose(predicted, expected, atol=20)
    else:
        assert predicted.tolist() == list(expected) == [label.lstrip("'") for label in written]
        assert float(rows[1]["probability_warm, é"]) > 0.5 > float(rows[1]["probability_=cold"])


def test_each_kind_can_be_inspected(of_each_kind):
    write, folder, *_ = of_each_kind
    cli.main(["sacnn", "--mode=inspect", f"--workdir={folder}"])
    assert re.findall("<h2>(.*)</h2>", (folder / "inspect.html").read_text()) == [
        "Training",
        "Residuals" if write in (table, series) else "Confusion matrix",
        "The worst examples",
        "Filter functions",
        "The spread of r",
        "Relations on one example",
    ]


def test_each_kind_is_exported_with_its_predictions(of_each_kind):
    write, folder, _, _, (values, *_) = of_each_kind
    command = ["sacnn", "--mode=export", f"--workdir={folder}"]
    if write is arrays:
        with pytest.raises(SystemExit, match="a graph for each example cannot be exported"):
            cli.main(command)
        return
    cli.main(command)
    run, exported = sacnn.load(folder), jax.export.deserialize((folder / "model.jax").read_bytes())
    outputs = exported.call(run.encode(values))
    if write in (table, series):
        np.testing.assert_allclose(outputs.ravel(), run.predict(values), rtol=1e-5)
    else:
        expected = run.predictions(values)["probability_warm, é"]
        np.testing.assert_allclose(outputs[:, 1], expected, atol=1e-5)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    table(folder, np.random.default_rng(0))
    graph = write_text(folder / "edges.csv", "source,target\nx,c\n")
    changes = {"data.target": "price", "data.graph": graph, "train.steps": (40, 40)}
    config = config_for("table", folder / "data", **changes)
    loop.train(config, folder / "run")
    return folder, config


def test_other_labelled_data_is_scored_whole_but_never_taken_for_the_test_split(trained, tmp_path):
    folder, _ = trained
    frame = pd.read_csv(folder / "data")[:7]
    frame.to_csv(tmp_path / "other.csv", index=False)
    run = sacnn.load(folder / "run", {"data.path": tmp_path / "other.csv"})
    scores = run.evaluate(tmp_path / "other.csv")
    assert scores["examples"] == 7
    assert scores["mae"] == pytest.approx(np.abs(run.predict(frame) - frame.price).mean(), 1e-4)
    with pytest.raises(InputError, match="not the data that this run was trained on"):
        run.evaluate()
    with pytest.raises(InputError, match="no column 'x'"):
        run.predict(frame.drop(columns="x"))


def test_a_run_does_not_resume_on_a_changed_graph(trained):
    folder, config = trained
    write_text(folder / "edges.csv", "source,target,weight\nx,c,2\n")
    with pytest.raises(InputError, match="different graph"):
        loop.train(config, folder / "run")
    write_text(folder / "edges.csv", "source,target\nx,c\n")


@pytest.mark.parametrize("mode", ["predict", "inspect", "export"])
@pytest.mark.parametrize("output", ["new", "data", "run/config.json", "run", "nowhere/out.csv"])
def test_an_output_overwrites_nothing_else(output, mode, trained):
    folder, _ = trained
    flags = [f"--workdir={folder}/run", f"--output={folder / output}"]
    flags += [f"--input={folder}/new"] * (mode == "predict")
    with pytest.raises(SystemExit, match="--output"):
        cli.main(["sacnn", f"--mode={mode}", *flags])


def test_text_that_a_spreadsheet_would_run_stays_text():
    cells = np.array(["=1+1", "@a", "-2+3", "-1", "+", 'a"b'])
    assert to_csv({"id": cells}).split() == ["id", "'=1+1", "'@a", "'-2+3", "-1", "+", '"a""b"']
