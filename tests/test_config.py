import re
from pathlib import Path

import numpy as np
import pytest

from sacnn.config import DEFAULTS, PAPER, bundled, flatten, load_config
from sacnn.errors import InputError


@pytest.mark.parametrize(
    "name", sorted(bundled("config").keys() - {"custom", "source_localization", "news20_nvgf"})
)
def test_presets_combine_in_either_order_and_quick_keeps_the_papers_method(name):
    both = flatten(load_config(f"{name}:paper,quick"))
    assert both == flatten(load_config(f"{bundled('config')[name]}:quick,paper"))
    # DAC cannot do without augmentation.
    stated = {
        k: v for k, v in PAPER.items() if both["data.task"] != "clustering" or "augment" not in k
    }
    assert both.items() >= stated.items()
    assert both["data.name"] == name.removesuffix("_graph")
    assert both["train.epochs"] < load_config(name).train.epochs


@pytest.mark.parametrize("spec", ["mnist:clustering,", "custom:images,clustering,", "image10:"])
def test_clustering_keeps_its_augmentation_under_the_papers_method(spec):
    config = load_config(spec + "paper")
    assert (config.model.structure, config.augment.rotate) == ("learned", 20)


def test_the_cpu_preset_leaves_clustering_its_own_recipe():
    assert flatten(load_config("mnist:clustering,cpu")) == flatten(load_config("mnist:clustering"))


@pytest.mark.parametrize(
    "key, text, expected",
    [
        ("train.learning_rate", "1", 1.0),
        ("train.learning_rate", "3e-4", 0.0003),
        ("augment.flip", "False", False),
        ("train.epochs", "auto", None),
        ("model.stages", "3", (3,)),
        ("model.stages", "(1, 2)", (1, 2)),
        ("data.path", "2019", "2019"),
        ("data.path", Path("a/b"), "a/b"),
        ("model.stages", [np.int64(1), 2], (1, 2)),
        ("train.learning_rate", np.float32(0.5), 0.5),
    ],
)
def test_a_value_is_read_as_the_keys_type(key, text, expected):
    value = flatten(load_config("cifar10", {key: text}))[key]
    assert (value, type(value)) == (expected, type(expected))


def test_a_users_own_config_is_checked_too(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sacnn.config import load_config\n"
        "def get_config():\n"
        "    config = load_config('digits')\n"
        "    config.train.epochs = -1\n"
        "    return config\n"
    )
    with pytest.raises(InputError, match=r"train\.epochs must be from 1"):
        load_config(str(tmp_path / "mine.py"))


@pytest.mark.parametrize(
    "body, message",
    [
        ("make_config({})", "which returns a config"),
        ("make_config({}).train.epoch = 1", r"mine\.py, line 3: .*epoch"),
        ("return make_config({}", "SyntaxError"),
    ],
)
def test_a_mistake_in_a_config_file_is_located(body, message, tmp_path):
    code = f"from sacnn.config import make_config\ndef get_config(presets):\n    {body}\n"
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(InputError, match=message):
        load_config(str(tmp_path / "mine.py"))


def test_the_manual_lists_every_key():
    page = (Path(__file__).parents[1] / "docs/configs.md").read_text()
    assert set(re.findall(r"^\| `(seed|\w+\.\w+)`", page, re.MULTILINE)) == DEFAULTS.keys()
