import pytest

from sacnn.config import bundled, from_settings
from sacnn.errors import InputError
from sacnn.study.experiment import load_experiment
from sacnn.study.plan import Plan
from sacnn.study.run import Sweep
from sacnn.train import loop
from tests.study.helpers import write_experiment


def plan(spec, **overrides):
    return Plan(load_experiment(str(spec)), {k.replace("__", "."): v for k, v in overrides.items()})


def values(planned, key):
    return [trial.settings[key] for trial in planned.trials]


@pytest.mark.parametrize("name", bundled("experiment"))
def test_a_bundled_experiment_is_valid_under_each_preset(name, tmp_path):
    assert len(plan(f"{name}:quick").trials) < len(plan(name).trials)
    for presets in ("", "quick", "paper"):
        planned = plan(f"{name}:{presets}", seeds=1)
        Sweep(planned, tmp_path, None)
        for trial in planned.trials:
            loop.check(from_settings(trial.settings))


def test_the_tables_have_five_restarts_and_time_the_runs_that_they_score():
    for name, rows, data_sets in [("table1", 7, 8), ("table2", 10, 9)]:
        planned = plan(name)
        assert len(planned.trials) == rows * data_sets * 5
        assert set(values(planned, "model.structure")) == {"fixed", "learned", "anchored"}


def test_no_stand_in_has_a_figure_of_the_papers():
    for name in ("table1", "table2"):
        (panel,) = load_experiment(name).panels
        for figures in panel.paper.values():
            assert not any("stand-in" in column for column in [*panel.columns][: len(figures)])
        assert "SACNN-A (ours)" in panel.rows.keys() - panel.paper.keys()


def test_a_row_follows_its_column_and_an_override_follows_both(tmp_path):
    rows = "{'own': {'model.order': 3, 'train.epochs': 7}, 'free': {}}"
    file = write_experiment(tmp_path / "e.py", f"Panel('P', {rows}, sweep('model.order', 4, 5))")
    assert values(plan(file), "model.order") == [3, 4, 5]
    assert values(plan(file), "train.epochs") == [7, 2, 2]
    assert values(plan(file, train__epochs="9"), "train.epochs") == [9, 9, 9]
    assert values(plan(file, seed="7", seeds="2"), "seed") == [7, 8] * 3
    with pytest.raises(InputError, match=r'cannot fix model\.order, which "P" varies'):
        plan(file, model__order="6")


def test_an_override_may_not_hide_what_presets_vary():
    with pytest.raises(InputError, match=r"cannot fix model\.stages"):
        plan("resnets:quick", model__stages="1,1,1")


def test_seeds_count_from_the_configs_own_and_a_donor_has_no_donor_of_its_experiments(tmp_path):
    (tmp_path / "c.py").write_text(
        "from sacnn.config import load_config\n"
        "get_config = lambda: load_config('digits', {'seed': 7})"
    )
    panel = "Panel('P', sweep('model.stages', [1, 1]))"
    file = write_experiment(tmp_path / "e.py", panel, config="c.py", seeds=2, start_from={})
    assert values(plan(file), "seed") == [7, 7, 8, 8]
    assert values(plan(file), "model.stages") == [(1,), (1, 1)] * 2


def test_presets_add_up():
    trial = plan("resnets:paper,quick").trials[-1]
    assert trial.settings["model.stages"] == (9, 9, 9)
    assert (trial.settings["model.init"], trial.settings["train.epochs"]) == ("paper", 1)


def test_each_seed_starts_from_its_own_donor_which_all_sizes_share():
    planned = plan("transfer")
    users = [trial for trial in planned.trials if trial.donor]
    assert len({trial.donor for trial in users}) * 3 == len(users) == 45
    for trial in users:
        assert trial.donor.settings["data.name"] == "reuters"
        assert trial.donor.settings["data.train_examples"] == 0
        assert planned.trials.index(trial.donor) < planned.trials.index(trial)
        for key in ("seed", "model.structure", "model.stages"):
            assert trial.donor.settings[key] == trial.settings[key]


@pytest.mark.parametrize(
    "panel, message",
    [
        ("Panel('P', sweep('model.chanels', 4))", "Did you mean 'model.channels'"),
        ("Panel('P', [4, 8])", "settings by label"),
        ("Panel('P', {'a': {}}, paper={'b': [1]})", "do not fit"),
        ("Panel('P', {'a': {'seeds': 0}})", "seeds must be"),
        ("Panel('P', {'a': {'config': 'none.py'}})", "no config file"),
        ("Panel('P', {'a': {}}, value='accuracy')", "A value must be"),
        ("Panel('P', {'a': {}}, value=Measure('blur'))", "A measure must be"),
        ("Panel('P', {'a': {}}, value=Measure('noise'))", "needs levels"),
        ("Panel('P', {'a': {}}, sweep('seed', 1, 2), 'curve.train/loss')", "only rows"),
        ("Panel('P', {'a': {}, 'b': {'value': 'curve.train/loss'}})", "mixes series"),
        ("Panel('P', {'a': {'value': Measure('noise', 0.1)}})", "A value is text, or"),
        ("Panel('P', {'a': {'presets': ['quick']}})", "presets must be text"),
        ("Panel('P', {'a': {'start_from': 'reuters'}})", "must be a dictionary"),
        ("Panel('P', {'a': {}}, paper={'a': ['91%']})", "do not fit"),
        ("Panel(8, {'a': {}})", "must be text"),
        ("", "one or more"),
    ],
)
def test_a_slip_is_named_before_any_training(panel, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Sweep(plan(write_experiment(tmp_path / "e.py", panel)), tmp_path, None)
