import re
import shlex
import tarfile
from pathlib import Path

import numpy as np
import pytest

import sacnn
from sacnn import cli
from sacnn.config import DEFAULTS, load_config
from sacnn.study.experiment import load_experiment
from sacnn.study.plan import Plan
from sacnn.train.export import write_export

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def example(page, language="python"):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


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


def test_the_examples_that_use_a_trained_run_and_its_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tarfile.open(ROOT / "tests/train/format1.tar.xz") as archive:
        archive.extractall(filter="data")
    Path("runs").mkdir()
    Path("grid").rename("runs/custom-0123abcd")
    names = {"sacnn": sacnn, "inputs": np.load("grid.npz")["x_train"]}
    exec(example("run-folder.md", "py"), names)

    run = names["run"]
    expected = run.predictions(names["inputs"])["probability_1"]
    write_export(run, Path("model.jax"))
    names["inputs"] = run.encode(names["inputs"])
    exec(example("inspect-and-export.md", "py"), names)
    np.testing.assert_allclose(names["probabilities"][:, 1], expected, atol=1e-5)


def commands(text):
    """The flags of each `sacnn` or `launch.py` that stands in a block of shell."""
    shell = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    found = re.findall(
        r"(?:launch\.py|\bsacnn) (--(?:config|mode|experiment)[^\n']*(?:'.*'.*)?)", shell
    )
    return [shlex.split(flags, comments=True) for flags in found]


def test_every_command_has_flags_that_its_mode_takes_and_a_config_that_loads(monkeypatch):
    def load(options, overrides):
        if options.config:
            load_config(options.config.replace("mine.py", "examples/own_rule.py"), overrides)
        if options.experiment:
            load_experiment(options.experiment)
        loaded.append(options)

    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(cli.allocator, "keep_freed_memory", lambda: None)
    for modes in (cli._MODES, cli._EXPERIMENT_MODES):
        for mode, (_, takes) in modes.items():
            monkeypatch.setitem(modes, mode, (load, takes))
    loaded, every = [], [flags for page in PAGES for flags in commands(page.read_text())]
    for flags in every:
        cli.main(["sacnn", *flags])
    assert len(loaded) == len(every) > 40


def test_every_key_is_described():
    described = re.findall(r"^\| `([\w.]+)` \|", (DOCS / "configs.md").read_text(), re.MULTILINE)
    assert {*DEFAULTS} <= {*described}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for name, anchor in re.findall(r"]\(([\w./-]*)(?:#([^)]+))?\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
