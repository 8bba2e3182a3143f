import numpy as np
import pytest

from sacnn.config import load_config
from sacnn.data.diffusion import connected_random_graph, source_localization


def generate(seed, **settings):
    config = load_config("source_localization", {f"data.{k}": v for k, v in settings.items()})
    return source_localization(config.data, seed)


def test_signals_are_diffusions_from_their_labels_after_1_to_14_steps():
    data = generate(3)
    shift, state = data["adjacency"] / np.linalg.norm(data["adjacency"], 2), np.eye(15)
    errors = []
    for _ in range(14):
        state = state @ shift
        errors.append(np.abs(state[data["y_train"]] - data["x_train"][..., 0]).max(1))
    assert np.min(errors, 0).max() < 1e-12
    assert np.bincount(np.argmin(errors, 0), minlength=14).min() > 600


def test_noise_touches_only_the_test_signals():
    clean, noisy = generate(0, noise=0), generate(0)
    assert np.var(noisy.pop("x_test") - clean.pop("x_test")) == pytest.approx(1e-6, rel=0.02)
    np.testing.assert_equal(noisy, clean)
    assert (generate(1)["adjacency"] != clean["adjacency"]).any()


def test_graphs_are_connected_and_of_the_stated_density():
    rng = np.random.default_rng(0)
    graphs = np.stack([connected_random_graph(rng) for _ in range(500)])
    assert (np.linalg.matrix_power(graphs + np.eye(15), 14) > 0).all()
    assert graphs.sum() / (500 * 15 * 14) == pytest.approx(0.4, abs=0.01)
