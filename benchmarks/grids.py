"""Rows 1 to 3: `SAConv`, forward and backward."""

import functools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

import sacnn
from benchmarks.forms import Builders, Settings, in_thread, jax_pass, noise, structure_aware_params


class Shape(NamedTuple):
    batch: int
    side: int
    channels: int
    kernel: int = 3
    tuned_on: bool = False

    def __str__(self) -> str:
        return "batch {0}, {1}×{1}, {2} channels, {3}×{3}".format(*self)


def shapes(settings: Settings) -> list[Shape]:
    return [
        Shape(32, 32, 16, tuned_on=True),
        Shape(64, 8, 256, tuned_on=True),
        Shape(64, 32, 64, tuned_on=True),
        Shape(64, 28, 24),
        Shape(8, 96, 48),
        Shape(16, 24, 32, kernel=5),
    ]


def gather_and_einsum(structure: str, kernel: int, variables: Any, images: jax.Array) -> jax.Array:
    """The layer as one would first write it, with JAX's own backward pass."""
    p = jax.tree.map(lambda values: values.astype(images.dtype), variables["params"])
    (examples, height, width, channels), taps = images.shape, kernel**2
    pixels = np.arange(height * width).reshape(height, width)
    padded = np.pad(pixels, kernel // 2, constant_values=pixels.size)
    table = np.lib.stride_tricks.sliding_window_view(padded, (kernel, kernel)).reshape(-1, taps)

    x = images.reshape(examples, -1, channels)
    neighbours = jnp.pad(x, ((0, 0), (0, 1), (0, 0)))[:, table]
    scores = jnp.einsum("bnmc,bnc->bnm", neighbours, x @ p["metric"].T).astype(jnp.float32)
    if structure == "learned":
        r = jnp.tanh(scores)
    else:
        r = jnp.cos(jnp.pi / taps * (jnp.arange(taps) + 0.5 + jnp.tanh(scores / channels**0.5) / 2))
    basis = [jnp.ones_like(r), r]
    while len(basis) < taps:
        basis.append(2 * r * basis[-1] - basis[-2])
    moments = jnp.einsum("kbnm,bnmc->bnkc", jnp.stack(basis).astype(x.dtype), neighbours)
    y = jnp.einsum("bnkc,kco->bno", moments, p["coefficients"]) + p["bias"]
    return y.reshape(images.shape)


def builders(shape: Shape, settings: Settings) -> Builders:
    batch, side, channels, kernel, _ = shape
    x, dy = noise(2, batch, side, side, channels, dtype=settings.dtype)
    params = {s: structure_aware_params(s, kernel**2, channels) for s in ("learned", "anchored")}
    forms: Builders = {}
    for structure, p in params.items():
        layer = sacnn.SAConv(channels, (kernel, kernel), structure=structure, dtype=x.dtype)
        forms[structure] = in_thread(jax_pass, layer.apply, p, x, dy)
        if 2 in settings.rows:
            apply = functools.partial(gather_and_einsum, structure, kernel)
            forms[f"einsum {structure}"] = in_thread(jax_pass, apply, p, x, dy, equals=structure)
    classic = {"kernel": noise(kernel, kernel, channels, channels), "bias": noise(channels)}
    conv = nn.Conv(channels, (kernel, kernel), dtype=x.dtype)
    forms["nn.Conv"] = in_thread(jax_pass, conv.apply, classic, x, dy)

    if 1 in settings.rows:  # The other rows need no torch.
        from benchmarks import torch_layer
        from benchmarks.torch_forms import compiled_pass, replayed_pass

        forms["Conv2d"] = lambda: replayed_pass(torch_layer.conv2d, classic, x, dy, "nn.Conv")
        # At 5×5, torch takes minutes to compile the layer.
        for structure, p in params.items() if kernel == 3 else ():
            for name, write in torch_layer.ON_GRIDS.items():
                build = functools.partial(compiled_pass, write(structure, kernel), p, x, dy)
                forms[f"torch {structure}, {name}"] = functools.partial(build, equals=structure)
    return forms
