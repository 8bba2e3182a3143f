import re

import flax.linen as nn
import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander

from sacnn import Graph, SAConv, SAGraphConv
from sacnn.errors import InputError
from sacnn.ops import edges, structures, tiling
from tests import reference
from tests.layers.helpers import (
    STRUCTURES,
    assert_close,
    assert_matches_reference,
    forward_and_backward,
)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(
    "grid, kernel, strides, dilations, pads",
    [
        ((3, 4), (3, 3), (1, 1), (1, 1), ((1, 1), (1, 1))),
        ((5, 6), (3, 2), (2, 3), (1, 2), ((2, 0), (0, 1))),
        ((7,), (4,), (2,), (2,), ((5, 4),)),
        ((2, 3, 2), (2, 3, 1), (1, 1, 2), (1, 1, 1), ((0, 1), (0, 0), (0, 0))),
    ],
    ids=["plain", "strided and dilated", "centres in the padding", "three axes"],
)
def test_output_and_gradients_match_the_equations(
    structure, grid, kernel, strides, dilations, pads
):
    rng = np.random.default_rng(0)
    params, x = reference.random_params(rng, 3, 2, 2, structure), rng.normal(size=(*grid, 2))
    assert_matches_reference(
        SAConv(2, kernel, strides, pads, kernel_dilation=dilations, order=3, structure=structure),
        lambda: reference.grid_conv(params, x, kernel, strides, dilations, pads, structure),
        params,
        x,
    )


@pytest.mark.parametrize("structure", ["fixed", "anchored"])
@pytest.mark.parametrize(
    "shape, options",
    [
        ((2, 7, 6, 3), {"kernel_size": (4, 3), "strides": 2}),
        ((2, 1, 7, 6, 3), {"kernel_size": (3, 3), "padding": "VALID", "kernel_dilation": (2, 1)}),
        ((2, 7, 6, 3), {"kernel_size": (3, 2), "padding": "CIRCULAR", "strides": (2, 1)}),
        ((2, 7, 6, 3), {"kernel_size": (3, 3), "padding": "REFLECT"}),
        ((2, 7, 6, 3), {"kernel_size": (1, 1), "padding": 2}),
        ((2, 9, 3), {"kernel_size": 3, "padding": "CAUSAL", "kernel_dilation": 2}),
    ],
)
def test_any_ordinary_convolution_is_a_special_case(structure, shape, options):
    x, conv = np.random.default_rng(0).normal(size=shape), nn.Conv(2, **options, use_bias=False)
    expected, variables = jax.jit(conv.init_with_output)(jax.random.key(0), x)
    taps = variables["params"]["kernel"].reshape(-1, 6)
    m = len(taps)
    basis = chebvander(reference.anchor(np.arange(1, m + 1), m, "chebyshev"), m - 1)
    params = {
        "coefficients": np.linalg.solve(basis, taps).reshape(m, 3, 2),
        "metric": np.zeros((3, 3)),
    }
    layer = SAConv(2, **options, use_bias=False, structure=structure)
    assert_close(jax.jit(layer.apply)({"params": params}, x), expected)


@pytest.mark.parametrize("structure", STRUCTURES)
@hypothesis.settings(max_examples=3)
@hypothesis.given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(1, 4)), min_size=1, max_size=3),
    st.sampled_from(["uniform", "chebyshev"]),
)
@hypothesis.example([(4, 3), (5, 2)], "uniform")
def test_a_grid_equals_the_same_grid_as_a_graph(structure, axes, spacing):
    grid, kernel = zip(*axes, strict=True)
    rng, options = np.random.default_rng(0), {"structure": structure, "spacing": spacing}
    params = reference.random_params(rng, 5, 3, 3, structure)
    x, dy = rng.normal(size=(2, 2, *grid, 3))
    on_grid = forward_and_backward(SAConv(3, kernel, order=5, **options), params, x, dy)
    on_graph = forward_and_backward(
        SAGraphConv(3, 5, **options),
        params,
        x.reshape(2, -1, 3),
        dy.reshape(2, -1, 3),
        Graph.grid(grid, kernel),
    )
    jax.tree.map(lambda a, b: assert_close(a.reshape(b.shape), b), on_graph, on_grid)


def test_gradients_for_each_example_under_vmap():
    rng = np.random.default_rng(0)
    params = reference.random_params(rng, 9, 2, 2, "learned")
    x, dy = rng.normal(size=(2, 3, 4, 4, 2))
    layer = SAConv(2, (3, 3))
    y, d_params, dx = jax.vmap(lambda x, dy: forward_and_backward(layer, params, x, dy))(x, dy)
    summed = jax.tree.map(lambda gradients: gradients.sum(0), d_params)
    jax.tree.map(assert_close, (y, summed, dx), forward_and_backward(layer, params, x, dy))


@pytest.mark.parametrize("structure", ["fixed", "anchored"])
def test_bfloat16_keeps_the_outer_anchors_of_a_large_kernel(structure):
    rng = np.random.default_rng(0)
    params, x = reference.random_params(rng, 49, 2, 2, structure), rng.normal(size=(7, 7, 2))
    layer = SAConv(2, (7, 7), padding="VALID", structure=structure, dtype=jnp.bfloat16)
    y = jax.jit(layer.apply)({"params": params}, x)
    assert y.dtype == jnp.bfloat16
    expected = reference.grid_conv(params, x, (7, 7), (1, 1), (1, 1), [(0, 0)] * 2, structure)
    assert_close(y, expected, 0.03)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_initial_parameters(structure):
    x = np.random.default_rng(0).normal(size=(2, 12, 12, 32))
    layer = SAConv(24, (5, 3), padding="VALID", structure=structure)
    y, variables = jax.jit(layer.init_with_output)(jax.random.key(0), x)
    shapes = {"coefficients": (15, 32, 24), "bias": (24,)}
    if structure != "fixed":
        shapes["metric"] = (32, 32)
        assert variables["params"]["metric"].any() == (structure == "learned")
    assert jax.tree.map(np.shape, variables["params"]) == shapes
    assert 0.7 < y.var() < 1.4


def lower_gradient(layer, shape):
    x = jax.ShapeDtypeStruct(shape, jnp.float32)
    variables = jax.eval_shape(layer.init, jax.random.key(0), x)
    gradient = jax.grad(lambda v, x: jnp.sum(layer.apply(v, x) ** 2), argnums=(0, 1))
    return jax.jit(gradient).lower(variables, x)


def test_fixed_is_an_ordinary_convolution():
    program = lower_gradient(SAConv(4, (3, 3), structure="fixed"), (2, 8, 8, 4)).as_text()
    assert "stablehlo.convolution" in program
    assert "stablehlo.gather" not in program


def test_the_backward_pass_gathers_what_the_edges_send_back():
    """Only the 4×4 centres are scattered, and no two meet, so a GPU's sums have one order."""
    program = lower_gradient(SAConv(4, (3, 3), 2), (2, 8, 8, 4)).as_text()
    assert re.findall(r"\}\) : \(\S+ tensor<\S+xi32>, tensor<(\S+)>\)", program) == ["2x16x4xf32"]


@pytest.mark.parametrize(
    "owner, name, value",
    [
        (tiling, "CPU_TILE", 400),
        (edges, "_MAX_UNROLLED_TERMS", 0),
        (jax, "default_backend", lambda: "gpu"),
    ],
    ids=["tiles within an image", "products for large kernels", "an accelerator's forms"],
)
def test_every_form_gives_the_same(owner, name, value, monkeypatch):
    rng = np.random.default_rng(0)
    params = reference.random_params(rng, 4, 3, 2, "anchored")
    x, dy = rng.normal(size=(2, 9, 5, 3)), rng.normal(size=(2, 7, 5, 2))
    layer = SAConv(2, (3, 2), (2, 1), ((3, 3), (0, 1)), order=4, structure="anchored")
    usual = forward_and_backward(layer, params, x, dy)
    monkeypatch.setattr(owner, name, value)
    jax.clear_caches()
    try:
        jax.tree.map(assert_close, forward_and_backward(layer, params, x, dy), usual)
    finally:
        jax.clear_caches()


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="Accelerators have larger tiles.")
def test_a_large_kernel_is_tiled_within_an_image():
    compiled = lower_gradient(SAConv(8, (11, 11), order=160), (2, 96, 96, 8)).compile()
    one_basis = 96 * 96 * 121 * 160 * 4
    assert compiled.memory_analysis().temp_size_in_bytes < one_basis / 5


@pytest.mark.parametrize("option", ["feature_group_count", "input_dilation", "mask"])
def test_options_that_it_lacks_are_refused_by_name(option):
    with pytest.raises(TypeError, match=option):
        SAConv(2, (3, 3), **{option: 2})


@pytest.mark.parametrize(
    "options, message",
    [
        ({"kernel_size": (3, 3, 3)}, "needs inputs with 3 grid axes"),
        ({"strides": (1, 1, 1)}, "strides must have one size for each of 2 axes"),
        ({"kernel_dilation": 0}, "Each size in kernel_dilation must be a whole number from 1"),
        ({"padding": "CAUSAL"}, "padding must be"),
        ({"kernel_size": (5, 5), "padding": "VALID"}, "does not fit"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        SAConv(2, **options).init(jax.random.key(0), np.ones((4, 4, 1)))


def test_an_empty_batch_gives_an_empty_output_and_no_gradient():
    layer, x = SAConv(2, (2, 2), structure="anchored"), np.ones((0, 4, 4, 3), np.float32)
    params = {"coefficients": np.ones((4, 3, 2)), "metric": np.eye(3), "bias": np.ones(2)}
    y, d_params, dx = forward_and_backward(layer, params, x, np.ones((0, 4, 4, 2)))
    assert (y.shape, dx.shape) == ((0, 4, 4, 2), x.shape)
    assert not any(map(np.any, d_params.values()))


@pytest.mark.parametrize("slots", [1, 2, 3, 9])
def test_an_anchored_relation_never_passes_the_ends(slots):
    anchors = structures.chebyshev_spacing(jnp.arange(slots)[:, None], slots)
    relations = jax.jit(structures.anchored)(jnp.linspace(-30, 30, 2001)[None], anchors, slots, 1)
    assert np.abs(relations).max() <= 1
