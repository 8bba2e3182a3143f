import flax.linen as nn
import jax
import numpy as np
import pytest

from sacnn.config import load_config
from sacnn.models import Domain, Problem, make_model
from sacnn.models.convnet import max_pool, with_coordinates

SMALL = {"model.channels": 4, "model.stages": (1, 1), "model.order": 9}
IMAGES = np.random.default_rng(0).normal(size=(2, 8, 8, 3))
# Convolutions 3 -> 4 -> 8, batch norm on 3, 4 and 8 channels, and a head of 8 -> 10.
CLASSIC = (9 * 3 * 4 + 4) + (9 * 4 * 8 + 8) + 2 * (3 + 4 + 8) + (8 * 10 + 10)


def build(spec, settings):
    return make_model(load_config(spec, SMALL | settings).model, Problem(Domain.GRID, (10,)))


@pytest.mark.parametrize(
    "settings, expected",
    [
        ({"model.conv": "classic"}, CLASSIC),
        ({"model.structure": "fixed"}, CLASSIC),
        ({"model.structure": "learned"}, CLASSIC + 3 * 3 + 4 * 4),
        ({"model.conv": "classic", "model.coordinates": True}, CLASSIC + 9 * 4 * (4 + 8)),
        ({"model.structure": "fixed", "model.order": 5}, CLASSIC - 4 * (3 * 4 + 4 * 8)),
    ],
)
def test_parameter_counts(settings, expected):
    variables = jax.eval_shape(build("cifar10", settings).init, jax.random.key(0), IMAGES)
    assert sum(p.size for p in jax.tree.leaves(variables["params"])) == expected


def test_the_paper_preset_starts_every_weight_in_its_stated_range():
    params = jax.jit(build("cifar10:paper", {}).init)(jax.random.key(0), IMAGES)["params"]
    assert params["head"]["kernel"].shape == (2 * 2 * 8, 10)
    for weights in jax.tree.leaves([params["conv_1_0"], params["head"]]):
        assert 0.04 < np.abs(weights).max() <= 0.1


@pytest.mark.parametrize("structure, blind", [("learned", True), ("anchored", False)])
def test_with_global_pooling_eq_6_cannot_tell_an_image_from_its_mirror(structure, blind):
    model = build("cifar10", {"model.structure": structure})
    both = np.stack([IMAGES[0], IMAGES[0, :, ::-1]])
    logits, _ = jax.jit(model.init_with_output)(jax.random.key(0), both)
    assert np.allclose(*logits, atol=1e-4) == blind


def test_with_coordinates_one_metric_gives_each_tap_its_own_score_at_every_pixel():
    waves = np.asarray(with_coordinates(IMAGES))[0, ..., 3:]
    metric = np.zeros((4, 4))
    metric[[2, 0, 3, 1], [0, 2, 1, 3]] = 1.5, -1.5, 0.5, -0.5
    for down, right in np.ndindex(3, 3):
        neighbours = waves[down : down + 6, right : right + 6]
        scores = np.einsum("hwj,ji,hwi->hw", neighbours, metric, waves[1:7, 1:7])
        np.testing.assert_allclose(scores, 3 * (down - 1) + (right - 1), atol=1e-5)


def test_batch_norm_starts_from_a_plain_mean():
    model = build("cifar10", {"model.conv": "classic"})
    variables = model.init(jax.random.key(0), IMAGES)
    for step, offset in enumerate([3, 5]):
        variables |= model.apply(variables, IMAGES + offset, step=step, mutable="batch_stats")[1]
    mean = variables["batch_stats"]["norm_0_0"]["mean"]
    np.testing.assert_allclose(mean, IMAGES.mean((0, 1, 2)) + 4, rtol=1e-5)


def test_max_pool_matches_flax_on_odd_sizes():
    x = IMAGES[:, :7, :5] - 10
    np.testing.assert_allclose(max_pool(x), nn.max_pool(x, (2, 2), (2, 2), "SAME"), rtol=1e-6)


def test_the_papers_initialisation_takes_a_range():
    settings = {"model.init": "paper", "model.init_range": 0.7, "model.order": 9}
    model = make_model(load_config("digits", settings).model, Problem(Domain.GRID, (10,)))
    params = jax.jit(model.init)(jax.random.key(0), np.zeros((2, 8, 8, 1)))["params"]
    assert 0.69 < np.abs(params["conv_1_1"]["coefficients"]).max() <= 0.7
