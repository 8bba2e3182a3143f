import re
from pathlib import Path

import pytest

from sacnn.config import load_config
from sacnn.study.experiment import load_experiment
from sacnn.study.plan import Plan

DOCS = Path(__file__).parents[1] / "docs"


def example(page):
    return "".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


@pytest.mark.parametrize("page", ["layers.md", "methods.md", "node-varying.md"])
def test_a_pages_example_passes_its_own_assertions(page):
    assert "assert" in example(page)
    exec(example(page), {})


def test_the_config_example_loads(tmp_path):
    (tmp_path / "birds.py").write_text(example("configs.md"))
    config = load_config(f"{tmp_path}/birds.py:quick")
    assert (config.data.image_size, config.train.epochs) == (64, 2)


def test_the_sweep_example_has_its_trials(tmp_path):
    (tmp_path / "rates.py").write_text(example("experiments.md"))
    for presets, trials, epochs in [("", 18, 15), ("quick", 6, 5)]:
        plan = Plan(load_experiment(f"{tmp_path}/rates.py:{presets}"), {})
        assert [trial.settings["train.epochs"] for trial in plan.trials] == [epochs] * trials
