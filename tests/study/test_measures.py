import jax
import numpy as np
import pytest

import sacnn
from sacnn.config import load_config
from sacnn.data import load_dataset
from sacnn.study import measures
from sacnn.train import loop

IMAGES = np.random.default_rng(0).uniform(0, 255, (3, 7, 7, 2)).astype(np.float32)


def test_turns_shifts_and_scales_agree_with_numpy():
    np.testing.assert_allclose(measures.rotate(IMAGES, 90), np.rot90(IMAGES, 1, (1, 2)), atol=1e-3)
    np.testing.assert_allclose(measures.shift(IMAGES, 2)[:, :, 2:], IMAGES[:, :, :-2])
    np.testing.assert_allclose(measures.scale(IMAGES, 2)[:, 1::2, 1::2], IMAGES[:, 2:5, 2:5])
    np.testing.assert_allclose(measures.scale(IMAGES, 0.5)[:, 2:5, 2:5], IMAGES[:, 1::2, 1::2])


@pytest.mark.parametrize("white", [1, 16, 255])
def test_noise_has_its_variance_on_the_scale_from_0_to_1(white):
    images = np.full((4, 100, 100, 1), white / 2, np.float32)
    images[0, 0, :2, 0] = 0, white
    assert np.var(measures.add_noise(images, 0.01) / white) == pytest.approx(0.01, rel=0.03)
    assert np.ptp(measures.add_noise(images, 0.5)) == white


def test_total_variation_by_hand():
    filters = np.array([[1.0, 2.0], [-1.0, 4.0]])[..., None, None]
    assert measures.total_variation(filters) == (2 + 2 + 1 + 5) / 8
    assert measures.total_variation(np.ones((3, 3, 2, 2))) == 0


@pytest.mark.parametrize("conv", ["sac", "separable"])
def test_a_layers_filter_is_its_response_to_an_impulse(conv, tmp_path):
    settings = {"model.structure": "fixed", "model.spacing": "uniform", "model.stages": (1,)}
    settings |= {"model.conv": conv, "data.train_examples": 64, "train.epochs": 2}
    loop.train(load_config("digits", settings), tmp_path)
    run = sacnn.load(tmp_path)
    params, impulse = run.variables["params"]["conv_0_0"], np.zeros((1, 3, 3, 1), np.float32)
    impulse[0, 1, 1] = 1
    response = jax.jit(run.model.convolution.make(16).apply)({"params": params}, impulse)
    expected = measures.total_variation(np.asarray(response[0]) - np.asarray(params["bias"]))
    dataset = load_dataset(run.config.data, 0)
    assert measures.MEASURES["variation"](run, dataset, ()) == {1: pytest.approx(expected, 1e-4)}
    (initial,) = measures.MEASURES["initial_variation"](run, dataset, ()).values()
    assert initial != pytest.approx(expected, 1e-4) and initial == pytest.approx(expected, 0.1)


def test_layers_are_numbered_from_the_input():
    names = ["conv_0_10", "conv_0_2", "conv_1_0", "conv_stem", "head"]
    layers = measures._convolutions({"params": {name: name for name in names}})
    assert layers == ["conv_stem", "conv_0_2", "conv_0_10", "conv_1_0"]
