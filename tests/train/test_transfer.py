import json
import shutil

import jax
import numpy as np
import pytest

import sacnn
from sacnn.config import load_config
from sacnn.data import load_dataset
from sacnn.errors import InputError
from sacnn.train import loop
from sacnn.train.trainer import Trainer
from sacnn.train.transfer import Donor

SMALL = {
    "data.graph": "position",
    "data.train_examples": 200,
    "model.structure": "fixed",
    "model.order": 5,
    "model.channels": 4,
    "model.stages": (2,),
    "model.readout": "dense",
    "model.vertex_bias": True,
    "train.epochs": 2,
    "train.learning_rate": 0.02,
}


def small(**changes):
    return load_config("digits", SMALL | {k.replace("__", "."): v for k, v in changes.items()})


@pytest.fixture(scope="module")
def donor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("donor")
    loop.train(small(), folder)
    return folder


def started(donor, **changes):
    config = small(train__start_from=donor, seed=1, **changes)
    return Trainer(config, load_dataset(config.data, 1), donor=Donor(config))


def test_on_another_graph_of_the_same_size_only_what_is_free_of_vertices_is_taken(donor):
    trainer = started(donor, data__graph="correlation", model__structure="anchored")
    assert trainer.transfer.fresh == {
        "conv_0_0/metric": "not in that run",
        "conv_0_1/metric": "not in that run",
        "head": "tied to other vertices",
        "vertex_bias": "tied to other vertices",
    }
    trainer.start()
    ours, theirs = trainer.state.variables["params"], sacnn.load(donor).variables["params"]
    np.testing.assert_array_equal(*(p["conv_0_1"]["coefficients"] for p in (ours, theirs)))
    assert np.any(theirs["vertex_bias"]) and not np.any(ours["vertex_bias"])


def test_a_head_is_for_its_classes_and_a_layer_is_taken_whole_or_not_at_all(donor, tmp_path):
    images, labels, *_ = load_dataset(small().data, 0).train
    np.savez(tmp_path / "letters.npz", x_train=images, y_train=np.array([*"abcdefghij"])[labels])
    assert started(donor, data__path=tmp_path / "letters.npz").transfer.fresh == {
        "head": "for other targets"
    }
    assert started(donor, model__order=4).transfer.fresh == {
        "conv_0_0": "of another shape",
        "conv_0_1": "of another shape",
    }


def test_a_run_says_what_it_took_and_keeps_to_those_weights(donor, tmp_path, capsys):
    config = small(train__start_from=donor, train__learning_rate=1e-12, train__epochs=1)
    summary = loop.train(config, tmp_path / "run")
    assert f"took {summary['parameters']:,} parameters: conv_0_0, " in capsys.readouterr().out
    record = json.loads((tmp_path / "run/transfer.json").read_text())
    assert sum(record["taken"].values()) == summary["parameters"] and not record["fresh"]
    ours, theirs = (sacnn.load(run).variables["params"] for run in (tmp_path / "run", donor))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), ours, theirs)

    config.train.start_from = str(shutil.copytree(donor, tmp_path / "moved"))
    assert loop.train(config, tmp_path / "run") == summary
    loop.train(small(seed=2), tmp_path / "other")
    config.train.start_from = str(tmp_path / "other")
    with pytest.raises(InputError, match="started from other weights"):
        loop.train(config, tmp_path / "run")
    with pytest.raises(InputError, match=r"train\.start_from was"):
        loop.train(small(train__start_from=donor), donor)


def test_a_classic_run_is_upgraded_whole_and_gives_the_same_outputs(tmp_path):
    resnet = {"model.network": "resnet", "model.channels": 4, "model.stages": (1, 1)}
    resnet |= {"data.train_examples": 64, "train.epochs": 1}
    loop.train(load_config("digits", resnet | {"model.conv": "classic"}), tmp_path)
    classic, config = sacnn.load(tmp_path), load_config("digits", resnet)
    config.train.start_from = str(tmp_path)
    dataset = load_dataset(config.data, 0)
    trainer = Trainer(config, dataset, donor=Donor(config))
    params = trainer.transfer.into(trainer.shapes.variables["params"])
    assert not trainer.transfer.fresh and "metric" in params["conv_1_0"]
    outputs = trainer.predict({**classic.variables, "params": params}, dataset.validation)
    np.testing.assert_allclose(outputs, classic.outputs(dataset.validation), atol=1e-4)

    with pytest.raises(InputError, match=r"has model\.residual=False"):
        Donor(
            load_config("digits", resnet | {"train.start_from": tmp_path, "model.residual": True})
        )
    config.model.structure = "learned"
    with pytest.raises(InputError, match="must be fixed or anchored"):
        Trainer(config, dataset, donor=Donor(config))


def test_weights_that_would_mean_something_else_are_refused(donor, tmp_path):
    with pytest.raises(InputError, match=r"has model\.basis=chebyshev, and this run legendre"):
        started(donor, model__basis="legendre")
    with pytest.raises(InputError, match="not a sacnn run folder"):
        started(tmp_path)
