import numpy as np
import pytest

from sacnn.config import load_config
from sacnn.errors import InputError
from sacnn.tasks import Regression
from tests.data.samples import custom, raw, write_text

STEPS = np.arange(100.0)


def test_no_target_crosses_a_split_and_nothing_is_fitted_past_the_training_period(tmp_path):
    np.save(tmp_path / "flows.npy", np.stack([STEPS, -STEPS], 1))
    dataset = custom("series", tmp_path, history=4, horizon=3, validation_fraction=0.125)
    splits = dataset.train, dataset.validation, dataset.test
    targets = [dataset.info.targets.restore(split.targets)[:, 0].round() for split in splits]
    assert [(t.min(), t.max()) for t in targets] == [(4, 67), (68, 78), (79, 99)]
    for split, target in zip(splits, targets, strict=True):
        np.testing.assert_array_equal(split.inputs[:, 0], target[:, :1] + np.arange(-4, 0))
    assert dataset.info.mean[0][0] == dataset.train.inputs[:, 0, 0].mean()


def test_a_season_shows_the_steps_around_the_forecast_and_never_the_future(tmp_path):
    np.save(tmp_path / "flows.npy", np.stack([STEPS, -STEPS], 1))
    settings = {"history": 2, "horizon": 2, "seasons": (3, 10)}
    dataset = custom("series", tmp_path, **settings)
    last = dataset.test.inputs[-1, 0]  # It forecasts steps 98 and 99.
    np.testing.assert_array_equal(last, [94, 95, 96, 97, 87, 88, 89, 90, 96, 97])
    first = dataset.train.inputs[0, 0]
    np.testing.assert_array_equal(first, [np.nan, np.nan, 0, 1, *[np.nan] * 4, 0, 1])

    config = load_config("custom:series", {f"data.{k}": v for k, v in settings.items()}).data
    known = np.stack([STEPS, -STEPS], 1)[:98]
    for steps in (known, known[-11:]):
        np.testing.assert_array_equal(dataset.info.encoder.accept(steps, config).inputs[0, 0], last)
    with pytest.raises(InputError, match="needs the last 11 steps; got 10"):
        dataset.info.encoder.accept(known[-10:], config)


def test_a_season_must_suit_the_training_file_and_only_whole_windows_are_scored_later(tmp_path):
    for name, steps in [("long", 100), ("short", 24), ("shorter", 21)]:
        np.save(tmp_path / f"{name}.npy", STEPS[:steps, None] * [1, 2])
    settings = {"history": 2, "seasons": (20,)}
    with pytest.raises(InputError, match="at most a third of the 24 steps; got 20"):
        custom("series", tmp_path / "short.npy", **settings)
    encoder = custom("series", tmp_path / "long.npy", **settings).info.encoder
    short, shorter = (
        raw("series", tmp_path / f"{n}.npy", **settings) for n in ("short", "shorter")
    )
    scored = encoder.conform(short.splits["train"], short)
    assert scored.inputs[:, 0, 0].tolist() == [0, 1, 2] and scored.ids.tolist() == [22, 23, 24]
    with pytest.raises(InputError, match="too short to score"):
        encoder.conform(shorter.splits["train"], shorter)


def test_files_beside_each_other_are_channels_and_a_graph(tmp_path):
    np.savez(tmp_path / "inflow.npz", np.stack([STEPS] * 4, 1))
    np.savez(tmp_path / "outflow.npz", np.stack([-STEPS] * 4, 1))
    write_text(tmp_path / "W_adj.csv", "0,3\n")
    dataset = custom("series", tmp_path, history=2)
    assert dataset.train.inputs[1, 0].tolist() == [1, -1, 2, -2]
    assert np.argwhere(dataset.graph.adjacency.toarray()).tolist() == [[0, 3], [3, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "1,10\n2,\n3,0\n4,40\n",
        "# Exported: today\n# Source: meter\n1,10\n2,\n3,0\n4,40\n",
        "Flows by hour\n\na b\n1 10\n2 NA\n3 0\n4 40\n",
        "0,1\n1,10\n2,NA\n3,0\n4,40\n",
        "773869,767541\n1,10\n2,\n3,0\n4,40\n",
        "day,time,a,b,note\n1 Jan 2024,23:00,1,10,x\n2 Jan 2024,01:00,3,0,x\n"
        "2 Jan 2024,00:00,2,,x\n2 Jan 2024,02:00,4,40,x\n",
        "Time (s),a,b\n9,4,40\n6,3,0\n3,2,\n0,1,10\n",
        "year,month,a,T\n2023,11,1,10\n2023,12,2,\n2024,1,3,0\n2024,2,4,40\n",
        "Step;a;b\n0;1;10\n1;2;\n2;3;0\n3;4;40\n",
        "when,a,b\n2024-01-04,4,40\n2024-01-03,3,0\n2024-01-01,1,10\n2024-01-02,2,\n",
        "when,a,b\n30/01/2024,1,10\n31/01/2024,2,\n01/02/2024,3,0\n02/02/2024,4,40\n",
        ",5,7\n1/1/24 23:00,1,10\n1/2/24 0:00,2,\n1/2/24 1:00,3,0\n1/2/24 2:00,4,40\n",
    ],
)
def test_rows_are_put_in_order_and_gaps_are_filled_only_in_the_inputs(text, tmp_path):
    path = write_text(tmp_path / "series.csv", text)
    inputs, targets, *_ = raw("series", path, history=1).splits["train"]
    assert inputs[..., 0].tolist() == [[1, 10], [2, 10], [3, 0]]
    np.testing.assert_array_equal(targets[..., 0], [[2, np.nan], [3, 0], [4, 40]])
    targets = raw("series", path, history=1, zero_is_missing=True).splits["train"].targets
    assert np.isnan(targets[1, 1])


@pytest.mark.parametrize(
    "text, settings, message",
    [
        ("date,a\n2024-01-01,1\n2024-01-01,2\n", {}, "line 3.*comes twice"),
        ("on,a\n2024-01-01,1\n2024-01-02,2\nsoon,3\n", {}, "'soon' is not a time"),
        ("a\n" + "1\n2\n" * 9, {"seasons": (2,), "horizon": 2}, "above data.horizon, 2"),
        ("1.5,#DIV/0!\n2,3\n4,5\n", {}, "line 1, column '1': '#DIV/0!'"),
        ("1.5,inf\n2,3\n4,5\n", {}, "line 1, column '1': 'inf'"),
        ("7;0,5;2,5\n9;1,5;3,5\n", {}, "line 1.*'0,5'.*decimal point"),
        ("a,b\n1,2\n3,1e39\n", {}, "line 3, column 'b': '1e39' is too large"),
        ("a,b\n1,2\n3,4\n", {}, "2 steps.*too few"),
        ("a,b\n1,2\n3,4\n", {"history": 1, "target": "c"}, "must be one of 'a', 'b'"),
    ],
)
def test_mistakes_are_named(text, settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        raw("series", write_text(tmp_path / "series.csv", text), **settings)


@pytest.mark.parametrize("zero_is_missing, mae, loss", [(True, 2, 4), (False, 3, 10)])
def test_a_zero_is_scored_unless_it_is_said_to_be_missing(zero_is_missing, mae, loss, tmp_path):
    path = write_text(tmp_path / "flow.csv", "flow\n" + "1\n3\n" * 4 + "1\n0\n10\n")
    dataset = custom("series", path, history=1, zero_is_missing=zero_is_missing)
    targets, actual = dataset.info.targets, dataset.test.targets
    predicted = targets.standardise(np.reshape([4, 12], actual.shape))
    task = Regression(targets, None)
    assert task.metrics(predicted, actual)["mae"] == pytest.approx(mae)
    assert task.loss(predicted, actual) == pytest.approx(loss)


def test_the_test_period_is_not_in_the_scaling(tmp_path):
    # The windows 0 -> 2 and 2 -> 0 are trained on, and the last is tested on.
    for last in (100, -7000):
        path = write_text(tmp_path / "flow.csv", f"flow\n0\n2\n0\n{last}\n")
        info = custom("series", path, history=1).info
        assert (info.mean, info.deviation) == ([[1]], [[1]])
        assert (info.targets.mean, info.targets.deviation) == ([[1]], [[1]])


def test_windows_that_would_not_fit_in_memory_are_refused(tmp_path):
    np.save(tmp_path / "flows.npy", np.zeros((20_000, 100), np.uint8))
    with pytest.raises(InputError, match=r"24\.3 GiB, and the limit is 16 GiB.*data\.horizon"):
        raw("series", tmp_path, horizon=4096)
