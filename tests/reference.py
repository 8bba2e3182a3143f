"""Eq. 5 and 6 as plain NumPy loops in float64. Nothing here imports sacnn."""

import itertools

import numpy as np
from numpy.polynomial import chebyshev, legendre

VANDERMONDE = {"chebyshev": chebyshev.chebvander, "legendre": legendre.legvander}


def anchor(p, m, spacing):
    """The anchor of slot p = 1..m."""
    return -1 + 2 * p / (m + 1) if spacing == "uniform" else np.cos(np.pi * (p - 0.5) / m)


def edge_term(x_j, x_i, a, m, params, structure, basis):
    """What the edge j -> i adds to y_i."""
    r = a
    if structure == "learned":
        r = np.tanh(x_j @ params["metric"] @ x_i)
    elif structure == "anchored":
        score = x_j @ params["metric"] @ x_i
        r = np.cos(np.arccos(a) + np.pi / (2 * m) * np.tanh(score / np.sqrt(len(x_i))))
    h = VANDERMONDE[basis](r, len(params["coefficients"]) - 1)[0]
    return h @ (x_j @ params["coefficients"])


def graph_conv(params, x, edges, structure, basis="chebyshev", spacing="chebyshev", relations=None):
    """x is [vertices, channels], and `edges` lists (j, i, weight) with every self loop."""
    m = len(params["coefficients"])
    y = np.tile(params["bias"], (len(x), 1))
    for e, (j, i, weight) in enumerate(edges):
        heavier = sum(b == i and a != i and w > weight for a, b, w in edges)
        p = 1 if j == i else min(2 + heavier, m)
        a = anchor(p, m, spacing) if relations is None else relations[e]
        y[i] += edge_term(x[j], x[i], a, m, params, structure, basis)
    return y


def grid_conv(params, x, kernel, strides, dilations, pads, structure, spacing="chebyshev"):
    """x is [*grid, channels], and `pads` gives the zeros before and after each axis."""
    x = np.pad(x, [*pads, (0, 0)])
    kernel, strides, dilations = map(np.array, (kernel, strides, dilations))
    shape = (np.array(x.shape[:-1]) - (kernel - 1) * dilations - 1) // strides + 1
    y = np.tile(params["bias"], (*shape, 1))
    m = kernel.prod()
    for position in np.ndindex(*shape):
        corner = position * strides
        x_i = x[tuple(corner + (kernel - 1) // 2 * dilations)]
        for p, tap in enumerate(itertools.product(*map(range, kernel)), start=1):
            x_j = x[tuple(corner + tap * dilations)]
            a = anchor(p, m, spacing)
            y[position] += edge_term(x_j, x_i, a, m, params, structure, "chebyshev")
    return y


def numerical_gradient(function, array, step=1e-6):
    """Central differences of `function()` in each entry of `array`, which it reads."""
    gradient = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        value = array[index]
        array[index] = value + step
        above = function()
        array[index] = value - step
        gradient[index] = (above - function()) / (2 * step)
        array[index] = value
    return gradient


def random_params(rng, order, channels, features, structure):
    params = {
        "coefficients": rng.normal(size=(order, channels, features)),
        "bias": rng.normal(size=features),
    }
    if structure != "fixed":
        params["metric"] = rng.normal(size=(channels, channels)) / channels
    return params
