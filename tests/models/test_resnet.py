import jax
import numpy as np
import pytest

from sacnn.config import load_config
from sacnn.models import Domain, Problem, make_model

IMAGES = np.random.default_rng(0).normal(size=(2, 9, 8, 3)).astype(np.float32)
KEY = jax.random.key(0)


def build(preset, **settings):
    settings = {f"model.{key}": value for key, value in {"order": 9, **settings}.items()}
    return make_model(load_config(f"cifar10:{preset}", settings).model, Problem(Domain.GRID, (10,)))


# He et al. round these to 0.27, 0.46, 0.66, 0.85 and 1.7 million.
@pytest.mark.parametrize(
    "depth, expected",
    [(20, 269_722), (32, 464_154), (44, 658_586), (56, 853_018), (110, 1_727_962)],
)
def test_the_classic_parameter_counts(depth, expected):
    model = build(f"resnet{depth}", conv="classic")
    params = jax.eval_shape(model.init, KEY, IMAGES)["params"]
    assert sum(p.size for p in jax.tree.leaves(params)) == expected
    assert model.describe().startswith(f"ResNet-{depth} ")


@pytest.mark.parametrize("conv", ["sac", "classic", "separable", "active", "deformable"])
def test_every_parameter_of_any_grid_convolution_gets_a_gradient(conv):
    model = build("resnet20", conv=conv, stages=(1, 1), channels=4)
    variables = jax.jit(model.init)(KEY, IMAGES)

    def loss(params):
        return model.apply({**variables, "params": params}, IMAGES).var()

    for gradient in jax.tree.leaves(jax.jit(jax.grad(loss))(variables["params"])):
        assert 0 < np.abs(gradient).max() < np.inf


def test_a_strided_window_is_centred_on_its_shortcut():
    model = build("resnet20", conv="classic", stages=(1, 1), channels=4)
    variables = model.init(KEY, IMAGES)
    variables["params"]["conv_1_0"]["kernel"] = np.pad(
        np.eye(4, 8)[None, None], [(1, 1)] * 2 + [(0, 0)] * 2
    )
    seen = model.apply(variables, IMAGES, capture_intermediates=True)[1]["intermediates"]
    stem, block, strided = (
        seen[name]["__call__"][0] for name in ("norm_stem", "norm_0_1", "conv_1_0")
    )
    x = np.maximum(np.maximum(stem, 0) + block, 0)
    np.testing.assert_allclose(strided[..., :4], x[:, ::2, ::2], atol=1e-6)


def test_with_a_block_scale_of_zero_every_block_starts_as_the_identity():
    shallow, deep = (
        build("resnet20", conv="classic", stages=(blocks,), channels=4, block_scale=0.0)
        for blocks in (1, 3)
    )
    outputs = (model.apply(jax.jit(model.init)(KEY, IMAGES), IMAGES) for model in (shallow, deep))
    np.testing.assert_allclose(*outputs, atol=1e-6)
