"""Clustering through the one loop."""

import json
import shutil

import jax
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import sacnn
from sacnn.config import load_config
from sacnn.errors import InputError
from sacnn.train import loop

KINDS = np.arange(60) % 2
PIXELS = np.random.default_rng(0).integers(0, 60, (60, 8, 8, 3), np.uint8)
PIXELS[KINDS == 0, ::2] += 150  # Stripes one way, or the other.
PIXELS[KINDS == 1, :, ::2] += 150


def cluster(path, workdir, **settings):
    settings = {
        "data.path": path,
        "data.clusters": 2,
        "model.conv": "classic",
        "model.stages": (1,),
        "train.batch_size": 20,
        "train.epochs": 12,
        **{key.replace("__", "."): value for key, value in settings.items()},
    }
    return loop.train(load_config("custom:images,clustering", settings), workdir)


def test_an_unlabelled_folder_gets_an_assignment_for_each_file_and_sheets(tmp_path):
    (tmp_path / "photos/more").mkdir(parents=True)
    names = [f"{'more/' * (n >= 50)}{n}.png" for n in range(60)]
    for name, pixels in zip(names, PIXELS, strict=True):
        Image.fromarray(pixels).save(tmp_path / "photos" / name)
    summary = cluster(tmp_path / "photos", tmp_path / "run")
    assert summary["test"] == {"clusters_used": 2, "largest_share": 0.5, "collapsed": False}

    table = pd.read_csv(tmp_path / "run/clusters.csv")
    assert table.id.tolist() == names
    assert table.prediction.tolist() in (KINDS.tolist(), (1 - KINDS).tolist())
    assert sorted(file.name for file in (tmp_path / "run/clusters").iterdir()) == ["0.png", "1.png"]
    run = sacnn.load(shutil.move(tmp_path / "run", tmp_path / "moved"))
    assert run.predict(tmp_path / "photos").tolist() == table.prediction.tolist()
    assert run.evaluate() == {**summary["test"], "examples": 60}
    np.savez(tmp_path / "labelled.npz", x=PIXELS, y=KINDS)
    assert run.evaluate(tmp_path / "labelled.npz")["accuracy"] == 1


def test_labels_change_the_scores_and_nothing_else(tmp_path):
    results = {}
    for name, labels in {"true": KINDS, "false": np.arange(60) // 7, "none": None}.items():
        arrays = {"x_train": PIXELS[:40], "x_test": PIXELS[40:]}
        if labels is not None:
            arrays |= {"y_train": labels[:40], "y_test": labels[40:]}
        np.savez(tmp_path / name, **arrays)
        summary = cluster(tmp_path / f"{name}.npz", tmp_path / name, data__train_examples=45)
        log = (tmp_path / name / "metrics.jsonl").read_text()
        results[name] = summary["test"].get("accuracy"), log, sacnn.load(tmp_path / name).variables
        assert (summary["chosen_epoch"], summary["examples"]["test"]) == (12, 60)
    assert results["true"][0] == 1 and results["false"][0] < 0.3
    for other in ("false", "none"):
        jax.tree.map(np.testing.assert_array_equal, results["true"][1:], results[other][1:])


def test_a_collapse_is_reported(tmp_path, capsys):
    np.save(tmp_path / "same.npy", PIXELS[[0] * 20])
    cluster(tmp_path / "same.npy", tmp_path / "run", train__epochs=1)
    assert "has collapsed: one cluster holds 100%" in capsys.readouterr().out
    assert json.loads((tmp_path / "run/summary.json").read_text())["test"]["collapsed"] is True


@pytest.mark.parametrize(
    "x, settings, message",
    [
        (PIXELS[:3], {"data__clusters": 4}, "3 images are too few for data.clusters=4"),
        (PIXELS[:, 0, 0], {"data__name": "arrays"}, "clustering is for images"),
    ],
)
def test_what_cannot_be_clustered_is_refused(x, settings, message, tmp_path):
    np.save(tmp_path / "x.npy", x)
    with pytest.raises(InputError, match=message):
        cluster(tmp_path / "x.npy", tmp_path / "run", **settings)
