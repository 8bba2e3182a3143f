import flax.linen as nn
import jax
import numpy as np
import pytest

import sacnn
from sacnn.errors import InputError

RANDOM = np.random.default_rng(0)


def trained(conv, x):
    shapes = jax.eval_shape(conv.init, jax.random.key(0), x)
    return jax.tree.map(lambda leaf: RANDOM.normal(size=leaf.shape).astype(leaf.dtype), shapes)


@pytest.mark.parametrize(
    "grid, kernel, options",
    [
        ((7, 8), (3, 3), {}),
        ((7, 8), (1, 1), {"strides": 2, "use_bias": False}),
        ((7, 8), (2, 5), {"strides": (2, 3), "padding": "VALID"}),
        ((7, 8), (3, 2), {"kernel_dilation": (2, 3), "padding": ((0, 4), (2, -1))}),
        ((7, 8), (3, 4), {"padding": "CIRCULAR", "feature_group_count": 2}),
        ((7, 8), (3, 3), {"padding": "REFLECT", "mask": RANDOM.random((3, 3, 4, 6)) < 0.5}),
        ((12, 12), (11, 11), {}),
        ((9,), (4,), {"padding": "CAUSAL", "kernel_dilation": 2}),
        ((4, 5, 3), (2, 3, 2), {"padding": 1}),
    ],
)
def test_the_upgraded_layer_gives_the_convolutions_output(grid, kernel, options):
    x, conv = RANDOM.normal(size=(2, *grid, 4)).astype("f4"), nn.Conv(6, kernel, **options)
    variables = trained(conv, x)
    layer, upgraded = sacnn.from_conv(conv, variables)
    expected = conv.apply(variables, x)
    tolerance = 2e-6 * np.prod(kernel) * expected.std()
    np.testing.assert_allclose(jax.jit(layer.apply)(upgraded, x), expected, atol=tolerance)
    assert jax.tree.map(np.shape, upgraded) == jax.tree.map(np.shape, trained(layer, x))


def test_it_works_under_jit_and_then_the_metric_can_learn():
    x, conv = RANDOM.normal(size=(2, 5, 5, 3)).astype("f4"), nn.Conv(2, (3, 3))

    @jax.jit
    def gradients(variables):
        layer, upgraded = sacnn.from_conv(conv, variables)
        return jax.grad(lambda v: (layer.apply(v, x) ** 2).sum())(upgraded)

    assert np.abs(gradients(trained(conv, x))["params"]["metric"]).min() > 0


@pytest.mark.parametrize(
    "conv, message",
    [
        (nn.ConvTranspose(2, (3, 3)), "takes an nn.Conv; got ConvTranspose"),
        (nn.Conv(2, (3, 3), padding=1, input_dilation=2), "no input_dilation"),
        (nn.Conv(2, (5, 5)), r"a kernel of shape \[5, 5, inputs, 2\]"),
        (nn.Conv(2, (3, 3)), "any bias"),
    ],
)
def test_what_it_cannot_equal_is_refused(conv, message):
    with pytest.raises(InputError, match=message):
        sacnn.from_conv(conv, {"params": {"kernel": np.ones((3, 3, 1, 2))}})


def test_a_changed_call_or_a_complex_kernel_is_refused():
    class Doubled(nn.Conv):
        def __call__(self, x):
            return 2 * super().__call__(x)

    for kind, value, message in [(Doubled, 1.0, "its own __call__"), (nn.Conv, 1j, "real kernel")]:
        variables = {"params": {"kernel": np.full((3, 1, 2), value)}}
        with pytest.raises(InputError, match=message):
            sacnn.from_conv(kind(2, (3,), use_bias=False), variables)


@pytest.mark.parametrize("options", [{"order": 12}, {"basis": "legendre"}])
def test_other_bases_hold_a_small_kernel_too(options):
    layer, kernel = sacnn.SAConv(3, structure="fixed", **options), RANDOM.normal(size=(3, 3, 2, 3))
    np.testing.assert_allclose(layer.kernel_of(layer.parameters_for(kernel)), kernel, atol=1e-4)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"structure": "learned"}, "not learned"),
        ({"structure": "fixed", "order": 9}, "order of 25 or more"),
        ({"structure": "fixed", "spacing": "uniform"}, "cannot hold a kernel of 25 taps"),
    ],
)
def test_a_layer_that_would_lose_the_kernel_says_so(options, message):
    with pytest.raises(InputError, match=message):
        sacnn.SAConv(1, (5, 5), **options).parameters_for(np.ones((5, 5, 1, 1)))
