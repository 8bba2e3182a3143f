"""The training state, and one step."""

from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import optax
from ml_collections import ConfigDict

from sacnn.data import DatasetInfo
from sacnn.data.augment import augment
from sacnn.tasks import Task
from sacnn.train.batches import Batches
from sacnn.train.givens import Givens


class State(NamedTuple):
    """What a step changes: the model's `params` and `batch_stats`, and the optimiser's state."""

    variables: Any
    optimiser: Any

    @property
    def steps_taken(self) -> jax.Array:
        """The schedule counts them on the device, so the host need not number each step."""
        (*_, schedule), _ = self.optimiser
        return schedule.count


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
