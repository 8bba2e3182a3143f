"""A researcher's own parts, from a config file outside the checkout."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import flax.linen as nn
import jax
import numpy as np
import pytest

import sacnn
from sacnn import register
from sacnn.config import from_settings, load_config
from sacnn.errors import InputError
from sacnn.models import Domain, Problem, make_model
from sacnn.train import loop
from tests.layers.helpers import assert_close, forward_and_backward

ROOT = Path(__file__).parents[1]


def launch(*flags):
    command = [sys.executable, ROOT / "launch.py", *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_worked_example_trains_and_opens_only_with_its_config(tmp_path):
    config, run = shutil.copy(ROOT / "examples/own_rule.py", tmp_path), tmp_path / "run"
    summary = loop.train(load_config(f"{config}:quick"), run)
    assert summary["test"]["accuracy"] >= 0.9

    # Not even a file in the folder is run, under whichever name.
    for name in ("shrunk", "cosine", "config", "own_rule"):
        shutil.copy(config, run / f"{name}.py")
    without = launch("--mode=eval", f"--workdir={run}")
    assert without.returncode == 1
    assert re.fullmatch(r"Error: model.structure .*'shrunk'.* --config=FILE.*\n", without.stderr)
    scored = launch("--mode=eval", f"--workdir={run}", f"--config={config}")
    assert json.loads(scored.stdout)["accuracy"] == summary["test"]["accuracy"]


def test_a_new_rule_and_basis_get_the_fast_backward_pass():
    load_config(str(ROOT / "examples/own_rule.py"))
    fast, plain = (
        sacnn.SAConv(2, structure="shrunk", basis="cosine", custom_vjp=custom_vjp)
        for custom_vjp in (True, False)
    )
    x, dy = np.random.default_rng(0).normal(size=(2, 2, 5, 5, 2))
    params = fast.init(jax.random.key(0), x)["params"] | {"metric": np.float32([[1, 2], [0, -1]])}
    assert "custom_vjp" in str(jax.make_jaxpr(fast.apply)({"params": params}, x))
    jax.tree.map(assert_close, *(forward_and_backward(m, params, x, dy) for m in (fast, plain)))


def test_a_part_that_gives_the_wrong_shape_is_refused():
    register.basis("swapped")(lambda r, order: r[:, None] ** np.arange(order)[None])
    register.structure("summed")(lambda scores, *_: scores.sum(-1))
    for options, part in (({"basis": "swapped"}, "basis"), ({"structure": "summed"}, "rule")):
        with pytest.raises(InputError, match=f"{part} must give the shape"):
            sacnn.SAConv(2, **options).init(jax.random.key(0), np.ones((1, 4, 4, 2)))


def test_signals_shaped_like_images_are_scored_as_signals(tmp_path):
    arrays = {"x": np.random.default_rng(0).normal(size=(20, 9, 8)), "y": np.arange(20) % 2}
    register.dataset("mine")(lambda *_: {**arrays, "adjacency": np.ones((9, 9))})
    settings = {"data.name": "mine", "model.conv": "gcn", "train.epochs": 1}
    loop.train(load_config("custom:arrays", settings), tmp_path / "run")
    np.savez(tmp_path / "new.npz", **arrays)
    assert sacnn.load(tmp_path / "run").evaluate(tmp_path / "new.npz")["examples"] == 20


def test_the_manuals_convolution_network_and_data_set(tmp_path):
    page = (ROOT / "docs/extending.md").read_text()
    config = tmp_path / "mine.py"
    config.write_text("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    summary = loop.train(load_config(str(config), {"model.own.hops": "3"}), tmp_path / "run")
    assert summary["test"]["accuracy"] >= 0.9

    run = sacnn.load(tmp_path / "run", config=config)
    assert run.variables["params"]["conv_0"]["Dense_0"]["kernel"].shape[0] == 4
    assert run.evaluate()["accuracy"] == summary["test"]["accuracy"]
    waves = np.sin(np.outer([1, 3], np.arange(24)) * np.pi / 12)[..., None]
    assert run.predict(waves).tolist() == [1, 3]
    with pytest.raises(InputError, match=r"model\.own\.hops was 3 and is now 2"):
        loop.train(load_config(str(config)), tmp_path / "run")
    with pytest.raises(InputError, match=r"Did you mean 'model\.own\.hops'"):
        load_config(str(config), {"model.own.hop": "3"})


@pytest.mark.parametrize(
    "conv, expected",
    [("lcn", True), ("nvgf", True), ("lsi", False), ("tied", True), ("free", False)],
)
def test_a_convolution_says_whether_it_is_tied_to_the_vertices(conv, expected):
    register.convolution("tied", on="shared graph", per_vertex=True)(sacnn.LocallyConnected)
    register.convolution("free", on="shared graph")(sacnn.GCNConv)
    config = from_settings({"model.conv": conv, "model.order": 2})
    model = make_model(config.model, Problem(Domain.SHARED_GRAPH, (2,)))
    assert model.knows_vertices("conv_0_0") == expected


def test_a_config_may_import_the_file_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    (tmp_path / "beside_the_config.py").write_text("SEED = 7\n")
    (tmp_path / "mine.py").write_text(
        "from sacnn.config import make_config\ndef get_config():\n"
        "    from beside_the_config import SEED\n    return make_config({'seed': SEED})\n"
    )
    assert load_config(str(tmp_path / "mine.py")).seed == 7


@pytest.mark.parametrize(
    "attempt, message",
    [
        (lambda: register.structure("learned"), "model.structure=learned is built in"),
        (lambda: register.basis(np.cos), "needs a name"),
        (lambda: register.convolution("mine", on="images"), "on must be one of grid, graph"),
        (lambda: register.convolution("mine", on="grid")(nn.Dense), "needs the field kernel_size"),
        (lambda: register.convolution("mine", "grid", {"a": 1}), "options must be a function"),
        (lambda: register.dataset("mine")({"x": [1]}), "must be a function or a class; got dict"),
        (lambda: register.network("mine")(nn.Dense), "must be a subclass of sacnn.Network"),
    ],
)
def test_a_mistaken_registration_is_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


@pytest.mark.parametrize(
    "more, message",
    [
        ({"graph_file": "x"}, "gives graph_file, which would be ignored"),
        ({"adjacency": np.ones((4, 4))}, "has 3 vertices in x, and 4 in its graph"),
        ({"y": np.arange(5)}, "one label for each of 20 examples"),
    ],
)
def test_a_data_sets_arrays_are_checked(more, message, tmp_path):
    register.dataset("mine")(lambda *_: {"x": np.eye(20, 3), "y": np.arange(20) % 2, **more})
    with pytest.raises(InputError, match=message):
        loop.train(load_config("custom:arrays", {"data.name": "mine"}), tmp_path)
