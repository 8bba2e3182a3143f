import flax.linen as nn
import jax
import numpy as np
import pytest

from sacnn.data import DatasetInfo, Split
from sacnn.data.targets import Targets
from sacnn.tasks import Regression
from sacnn.train.evaluate import make_predictor
from sacnn.train.givens import Givens
from sacnn.train.placement import Placement


def metrics(predicted, actual, steps=1):
    predicted, actual = (np.reshape(values, (-1, steps)) * 1.0 for values in (predicted, actual))
    targets = Targets([steps], [], [5] * steps, [4] * steps, steps)
    return Regression(targets, None).metrics(*map(targets.standardise, (predicted, actual)))


def test_scores_are_in_the_targets_units_over_the_whole_split():
    expected = {"rmse": 6**0.5, "mae": 2, "pearson_r2": 25 / 28}
    assert metrics([1, 2, 6], [0, 1, 2]) == pytest.approx(expected)
    assert metrics([3, 3], [0, 1])["pearson_r2"] == 0


@pytest.mark.parametrize("batch_size", [1, 2, 4])
def test_neither_batches_nor_their_padding_change_a_score(batch_size):
    info = DatasetInfo("errors", "", "", None, [1], [0], [1], Targets([1], [], [0], [1]))
    echo = nn.Sequential([lambda inputs, _: inputs])
    predict = make_predictor(echo, info, Givens.of(info, None), batch_size, Placement.single())
    outputs = predict({}, Split(np.float32([[1], [1], [4]])))
    scores = Regression(info.targets, None).metrics(outputs, np.zeros((3, 1)))
    assert (scores["mae"], scores["rmse"]) == pytest.approx((2, 6**0.5))


def test_each_step_ahead_is_scored_alone_and_the_mean_apart():
    scores = metrics([1, 2, 6], [0, 0, 0], steps=3)
    assert (scores["mae_step_3"], scores["mae"]) == (6, 3)


def test_zero_is_a_true_value_and_nan_a_missing_one():
    assert metrics([4, 12], [0, 10])["mae"] == 3
    assert metrics([4, 12], [np.nan, 10])["mae"] == 2
    loss = jax.value_and_grad(Regression(None, None).loss)(
        np.array([4.0, 12]), np.array([np.nan, 10])
    )
    assert (loss[0], loss[1].tolist()) == (4, [0, 4])
