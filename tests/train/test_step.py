import jax
import numpy as np
import pytest

from sacnn.config import from_settings
from sacnn.train.step import SCHEDULES, make_optimiser

PARAMS = {
    "conv": {"coefficients": np.ones((1, 1, 1)), "metric": np.ones((1, 1)), "bias": np.ones(1)}
}


def first_update(gradient, **settings):
    settings = {"schedule": "constant", "learning_rate": 0.1, **settings}
    optimiser = make_optimiser(
        from_settings({f"train.{k}": v for k, v in settings.items()}).train, 1
    )
    gradients = jax.tree.map(lambda values: gradient * values, PARAMS)
    updates, _ = optimiser.update(gradients, optimiser.init(PARAMS), PARAMS)
    return {name: update.item() for name, update in updates["conv"].items()}


def test_the_linear_schedule_rises_and_falls_and_wastes_no_step():
    rates = [float(SCHEDULES["linear"](18.0, 20)(step)) for step in range(20)]
    assert rates == pytest.approx([6, 12, *range(18, 0, -1)])


def test_biases_are_not_decayed():
    updates = first_update(0, weight_decay=0.5, metric_rate=1)
    assert updates == pytest.approx({"coefficients": -0.05, "metric": -0.05, "bias": 0})


def test_the_metric_learns_at_its_share_of_the_rate():
    updates = first_update(7, weight_decay=0, metric_rate=0.25)
    assert updates == pytest.approx({"coefficients": -0.1, "metric": -0.025, "bias": -0.1}, 1e-4)
