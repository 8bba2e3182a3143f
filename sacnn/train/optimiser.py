"""The optimisers, and the schedules of their learning rate."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from ml_collections import ConfigDict

from sacnn.errors import choose

WARMUP_FRACTION = 0.15
# Parameters that read structure from the input. Adam moves all their entries at once, which at
# the full rate saturates a tanh, or throws a tap off the image.
_SLOW = ("metric", "offset_kernel")
_PLACES = ("offsets", "means", "deviations")
_MATRICES = ("coefficients", "kernel", "pointwise", "root")


def _linear(peak: float, steps: int) -> optax.Schedule:
    """Rises to the peak, then falls to zero just after the last step."""
    rise = max(WARMUP_FRACTION * steps, 1)
    fall = steps + 1 - rise
    return lambda step: peak * jnp.minimum((step + 1) / rise, (steps - step) / fall)


SCHEDULES: dict[str, Callable[[float, int], optax.Schedule]] = {
    "linear": _linear,
    "constant": lambda peak, steps: optax.constant_schedule(peak),
}


def _muon(rate: optax.Schedule, weight_decay: float, mask: Any) -> optax.GradientTransformation:
    """Muon (Jordan et al. 2024) for the convolutions' weights, and Adam for all else."""

    def as_matrix(path: tuple, values: jax.Array) -> Any:
        is_weight = values.ndim > 1 and path[-1].key in _MATRICES
        if is_weight and path[0].key.startswith(("conv_", "gc_")):
            *inputs, outputs = range(values.ndim)
            return optax.contrib.MuonDimensionNumbers(tuple(inputs), outputs)
        return None

    directions = optax.contrib.muon(
        1.0,
        muon_weight_dimension_numbers=functools.partial(jax.tree.map_with_path, as_matrix),
        consistent_rms=0.2,  # Steps of AdamW's size, so that one rate serves both.
    )
    decay = optax.add_decayed_weights(-weight_decay, mask)
    return optax.chain(directions, decay, optax.scale_by_schedule(rate))


OPTIMISERS: dict[str, Callable] = {"adamw": optax.adamw, "muon": _muon}


def make_optimiser(config: ConfigDict, steps: int) -> optax.GradientTransformation:
    """From the `train` group. Only weights are decayed, not biases, scales or places."""
    optimiser = choose("train.optimiser", config.optimiser, OPTIMISERS)(
        choose("train.schedule", config.schedule, SCHEDULES)(config.learning_rate, steps),
        weight_decay=config.weight_decay,
        mask=functools.partial(jax.tree.map_with_path, _is_decayed),
    )
    is_slow = functools.partial(jax.tree.map_with_path, lambda path, _: path[-1].key in _SLOW)
    return optax.chain(optimiser, optax.masked(optax.scale(config.metric_rate), is_slow))


def _is_decayed(path: tuple, values: jax.Array) -> bool:
    return values.ndim > 1 and path[-1].key not in _PLACES
