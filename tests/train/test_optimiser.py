import jax
import numpy as np
import pytest

from sacnn.config import from_settings
from sacnn.train.optimiser import OPTIMISERS, SCHEDULES, make_optimiser

PARAMS = {
    "conv_0": {"coefficients": np.ones((1, 1, 1)), "metric": np.ones((1, 1)), "bias": np.ones(1)}
}


def first_update(gradient, **settings):
    settings = {"schedule": "constant", "learning_rate": 0.1, **settings}
    optimiser = make_optimiser(
        from_settings({f"train.{k}": v for k, v in settings.items()}).train, 1
    )
    gradients = jax.tree.map(lambda values: gradient * values, PARAMS)
    updates, _ = optimiser.update(gradients, optimiser.init(PARAMS), PARAMS)
    return {name: update.item() for name, update in updates["conv_0"].items()}


def test_the_linear_schedule_rises_and_falls_and_wastes_no_step():
    rates = [float(SCHEDULES["linear"](18.0, 20)(step)) for step in range(20)]
    assert rates == pytest.approx([6, 12, *range(18, 0, -1)])


@pytest.mark.parametrize("optimiser", OPTIMISERS)
def test_biases_are_not_decayed(optimiser):
    updates = first_update(0, weight_decay=0.5, metric_rate=1, optimiser=optimiser)
    assert updates == pytest.approx({"coefficients": -0.05, "metric": -0.05, "bias": 0})


def test_the_metric_learns_at_its_share_of_the_rate():
    updates = first_update(7, weight_decay=0, metric_rate=0.25)
    assert updates == pytest.approx({"coefficients": -0.1, "metric": -0.025, "bias": -0.1}, 1e-4)


def test_muon_steps_along_each_singular_direction_of_a_convolution_about_equally():
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(rows, 4)))[0] for rows in (18, 4))
    gradient = (left * [10, 3, 1, 0.5] @ right.T).reshape(9, 2, 4).astype(np.float32)
    gradients = {"conv_0": {"coefficients": gradient}, "head": {"kernel": gradient[0]}}
    settings = {"train.optimiser": "muon", "train.schedule": "constant", "train.learning_rate": 1}
    optimiser = make_optimiser(from_settings(settings).train, 1)
    params = jax.tree.map(np.zeros_like, gradients)
    updates, _ = optimiser.update(gradients, optimiser.init(params), params)

    along = left.T @ np.reshape(updates["conv_0"]["coefficients"], (18, 4)) @ right
    # Five Newton-Schulz steps bring each singular value within about 0.3 of one.
    np.testing.assert_allclose(along / (0.2 * 18**0.5), -np.eye(4), atol=0.35)
    head = updates["head"]["kernel"]
    np.testing.assert_allclose(head / np.abs(head).max(), -np.sign(gradient[0]), rtol=1e-4)
