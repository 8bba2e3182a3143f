"""The optimiser, the training state, and one step."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from ml_collections import ConfigDict

from sacnn.data import DatasetInfo
from sacnn.data.augment import augment
from sacnn.errors import choose
from sacnn.tasks import Task
from sacnn.train.batches import Batches
from sacnn.train.givens import Givens

WARMUP_FRACTION = 0.15
# Parameters that read structure from the input. Adam moves all their entries at once, which at
# the full rate saturates a tanh, or throws a tap off the image.
_SLOW = ("metric", "offset_kernel")
_PLACES = ("offsets", "means", "deviations")


class State(NamedTuple):
    """What a step changes: the model's `params` and `batch_stats`, and the optimiser's state."""

    variables: Any
    optimiser: Any

    @property
    def steps_taken(self) -> jax.Array:
        """Adam counts them on the device, so the host need not send each step its number."""
        (adam, *_), _ = self.optimiser
        return adam.count


def _linear(peak: float, steps: int) -> optax.Schedule:
    """Rises to the peak, then falls to zero just after the last step."""
    rise = max(WARMUP_FRACTION * steps, 1)
    fall = steps + 1 - rise
    return lambda step: peak * jnp.minimum((step + 1) / rise, (steps - step) / fall)


SCHEDULES: dict[str, Callable[[float, int], optax.Schedule]] = {
    "linear": _linear,
    "constant": lambda peak, steps: optax.constant_schedule(peak),
}


def make_optimiser(config: ConfigDict, steps: int) -> optax.GradientTransformation:
    """AdamW, from the `train` group. Only weights are decayed, not biases, scales or places."""
    adamw = optax.adamw(
        choose("train.schedule", config.schedule, SCHEDULES)(config.learning_rate, steps),
        weight_decay=config.weight_decay,
        mask=functools.partial(jax.tree.map_with_path, _is_decayed),
    )
    is_slow = functools.partial(jax.tree.map_with_path, lambda path, _: path[-1].key in _SLOW)
    return optax.chain(adamw, optax.masked(optax.scale(config.metric_rate), is_slow))


def _is_decayed(path: tuple, values: jax.Array) -> bool:
    return values.ndim > 1 and path[-1].key not in _PLACES


def make_step(
    model: nn.Module,
    task: Task,
    optimiser: optax.GradientTransformation,
    info: DatasetInfo,
    augmentation: ConfigDict,
    batches: Batches,
    steps: int,
) -> Callable[[State, Any, Givens, jax.Array], tuple[State, jax.Array]]:
    """Makes the function (state, `batches.feed`, givens, the run's key) -> (state, loss)."""

    def step(state: State, feed: Any, givens: Givens, key: jax.Array) -> tuple[State, jax.Array]:
        number = state.steps_taken
        batch, key = batches.take(feed, number), jax.random.fold_in(key, number)
        bound, pyramid = givens.bind(info), batch.graphs or givens.pyramid
        inputs = augment(key, batch.inputs, bound, augmentation)
        options: Any = {"mutable": "batch_stats", "rngs": {"dropout": jax.random.fold_in(key, 3)}}

        def forward(params: Any, inputs: jax.Array) -> tuple[jax.Array, Any]:
            variables = {**state.variables, "params": params}
            return model.apply(variables, inputs, pyramid, number, **options)

        def objective(params: Any) -> tuple[jax.Array, Any]:
            outputs, changed = forward(params, inputs)
            return task.loss(outputs, aims), changed

        params, targets = state.variables["params"], batch.targets
        plain_statistics: Any = {}
        if task.self_taught:  # This pass's statistics are kept, as they suit the images to assign.
            targets, plain_statistics = forward(params, bound.standardise(batch.inputs))
        aims = task.aims(targets, number / steps)
        (loss, changed), gradients = jax.value_and_grad(objective, has_aux=True)(params)
        updates, optimiser_state = optimiser.update(gradients, state.optimiser, params)
        params = optax.apply_updates(params, updates)
        variables = {**state.variables, **changed, **plain_statistics, "params": params}
        return State(variables, optimiser_state), loss

    return step
