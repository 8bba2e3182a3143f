"""The one training loop."""

import contextlib
import dataclasses
import importlib.metadata
import math
import platform
import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from sacnn.data import Dataset, Split
from sacnn.errors import DivergenceError, InputError
from sacnn.graph.graclus import Pyramid
from sacnn.models import make_model
from sacnn.tasks import make_task
from sacnn.train import console, hosts, stopping
from sacnn.train.batches import Batches
from sacnn.train.checkpoints import Progress
from sacnn.train.evaluate import make_predictor
from sacnn.train.folder import FORMAT, count_examples
from sacnn.train.givens import Givens
from sacnn.train.machine import processor_name, usable_cores
from sacnn.train.optimiser import make_optimiser
from sacnn.train.placement import Placement
from sacnn.train.pyramids import make_pyramid, stack_graphs
from sacnn.train.records import Records
from sacnn.train.step import State, make_step
from sacnn.train.transfer import Donor

CHECKPOINT_SECONDS = 30.0
EPOCH_LINES = 30
MAX_PARAMETERS = 2**31
MAX_STEPS = 2**31 - 1  # Optax counts them in 32 bits.


class Trainer:
    """A model, a task and their data, and the state of training the one on the others."""

    state: State
    chosen: Any
    """The variables to test and to keep, on the host."""

    def __init__(
        self,
        config: ConfigDict,
        dataset: Dataset,
        pyramid: Pyramid | None = None,
        donor: Donor | None = None,
    ) -> None:
        """Builds the shared graphs, if there are any and `pyramid` does not give them."""
        self.model = make_model(config.model, dataset.info.problem(config.data))
        if pyramid is None and dataset.graph.adjacency is not None:
            pyramid = hosts.from_writer(make_pyramid, dataset.graph, self.model)
        splits: Any = {
            name: stack_graphs(getattr(dataset, name), self.model)
            for name in ("train", "validation", "test")
        }
        dataset = dataclasses.replace(dataset, **splits)
        self.config, self.dataset, self.pyramid = config, dataset, pyramid
        self.task = make_task(dataset.info, config.train)
        self.init_key, order_key, step_key = jax.random.split(jax.random.key(config.seed), 3)
        batch_size = min(config.train.batch_size, dataset.train.size)
        self.placement = placement = Placement.for_batch(batch_size)
        self.batches = Batches(dataset.train, batch_size, order_key, placement)
        self.steps = config.train.epochs * self.batches.steps_per_epoch
        if self.steps > MAX_STEPS:
            raise InputError(f"A run may take {MAX_STEPS:,} steps; this one {self.steps:,}.")
        self.optimiser = make_optimiser(config.train, self.steps)
        self.givens = placement.copy(Givens.of(dataset.info, pyramid))
        self.step_key = jax.random.wrap_key_data(placement.copy(jax.random.key_data(step_key)))
        self.predict = make_predictor(self.model, dataset.info, self.givens, batch_size, placement)
        self.progress = Progress()
        example = dataset.train.batch(slice(batch_size))
        self._init_arguments = self.init_key, example, self.givens
        # It runs once, and takes under half as long to compile unoptimised.
        hasty = {"xla_backend_optimization_level": 0} if jax.default_backend() == "cpu" else None
        self._initialise = jax.jit(
            self._initial_state, out_shardings=placement.whole, compiler_options=hasty
        )
        self.shapes = self._initialise.eval_shape(*self._init_arguments)
        params = self.shapes.variables["params"]
        self.parameters = sum(p.size for p in jax.tree.leaves(params))
        if self.parameters > MAX_PARAMETERS:
            raise InputError(
                f"This network has {self.parameters:,} parameters, and the limit is "
                f"{MAX_PARAMETERS:,}. Lower model.channels, model.order or model.hidden."
            )
        self.transfer = donor and donor.give(self.model, params, dataset.info, pyramid)

    def start(self, saved: tuple[State, Any, Progress] | None = None) -> None:
        """Takes up a checkpoint, or initialises."""
        if saved:
            state, self.chosen, self.progress = saved
            console.say("Resuming", f"from step {self.progress.step:,} of {self.steps:,}")
        else:
            with self._timing("compile"):
                state = _to_host(self._initialise(*self._init_arguments))
            if self.transfer:
                state.variables["params"] = self.transfer.into(state.variables["params"])
            self.chosen = _to_host(state.variables)
        self.state = self.placement.copy(state)

    def fit(self, records: Records) -> None:
        """Takes the remaining steps, pausing at the end of each epoch and to save.

        Raises:
          Interrupted: after a signal, once it has saved.
        """
        progress, per_epoch = self.progress, self.batches.steps_per_epoch
        compiled = self.compile_step()
        with stopping.deferred() as stop, console.ProgressBar(progress.step, self.steps) as bar:
            save_at = time.monotonic() + CHECKPOINT_SECONDS
            is_stopping = False
            while progress.step < self.steps and not is_stopping:
                epoch = progress.step // per_epoch + 1
                with self._timing("train"):
                    for loss in self.take_steps(compiled, epoch * per_epoch, save_at, stop):
                        progress.step += 1
                        progress.epoch_loss += loss
                        self._check(math.isfinite(loss), "The loss is")
                        with stop.printing():
                            bar.advance(loss)
                if progress.step == epoch * per_epoch:
                    metrics = self._finish_epoch(epoch, records)
                    with stop.printing():
                        self._say_epoch(epoch, metrics)
                is_stopping = bool(stop.signal)
                if is_stopping or progress.step == self.steps or time.monotonic() >= save_at:
                    state = _to_host(self.state)
                    finite = (np.isfinite(array).all() for array in jax.tree.leaves(state))
                    self._check(all(finite), "The weights are")
                    records.save(state, self.chosen, progress)
                    save_at = time.monotonic() + CHECKPOINT_SECONDS

    def conclude(self, records: Records) -> None:
        """Runs the chosen weights on the test split, whose targets nothing else looks at."""
        test = self.dataset.test
        outputs = self._outputs(self.placement.copy(self.chosen), test)
        summary = self._summary(self.task.metrics(outputs, test.targets))
        records.conclude(self.task.files(test, outputs), summary)

    def _summary(self, test: dict[str, float]) -> dict[str, Any]:
        dataset, device = self.dataset, jax.local_devices()[0]
        libraries = ("jax", "flax", "optax", "orbax-checkpoint", "numpy")
        return {
            "format": FORMAT,
            "test": test,
            "validation": self.progress.validation,
            "chosen_epoch": self.progress.chosen_epoch,
            "parameters": self.parameters,
            "examples": count_examples(dataset),
            "seconds": {name: round(value, 3) for name, value in self.progress.seconds.items()},
            "data": {"name": dataset.info.name, "sha256": dataset.info.sha256},
            "environment": {
                "python": platform.python_version(),
                **{name: importlib.metadata.version(name) for name in libraries},
                "device": device.device_kind,
                "devices": self.placement.mesh.size,
                "processes": jax.process_count(),
                "processor": processor_name(),
                "cores": len(usable_cores()),
            },
        }

    def compile_step(self) -> Any:
        with self._timing("compile"):
            step, arguments = self.step_and_arguments()
            return step.lower(*arguments).compile()

    def step_and_arguments(self) -> tuple[Any, tuple]:
        """The training step under `jit`, and the arguments of its first call."""
        info, augment, batches = self.dataset.info, self.config.augment, self.batches
        step = make_step(self.model, self.task, self.optimiser, info, augment, batches, self.steps)
        jitted = jax.jit(step, donate_argnums=0, out_shardings=self.placement.whole)
        return jitted, (self.state, batches.feed(0), self.givens, self.step_key)

    def take_steps(
        self, step: Any, end: int, deadline: float = math.inf, stop: stopping.Stop | None = None
    ) -> Iterator[float]:
        """Yields each loss one step late, so that the device never waits for the host."""
        pending = None
        for number in range(self.progress.step, end):
            self.state, loss = step(
                self.state, self.batches.feed(number), self.givens, self.step_key
            )
            loss.copy_to_host_async()
            if pending is not None:
                yield float(pending)
            pending = loss
            if (stop and stop.is_due(number)) or time.monotonic() >= deadline:
                break
        yield float(loss)

    def _initial_state(self, key: jax.Array, example: Split, givens: Givens) -> State:
        inputs = givens.bind(self.dataset.info).standardise(example.inputs)
        variables = self.model.init(key, inputs, example.graphs or givens.pyramid)
        return State(variables, self.optimiser.init(variables["params"]))

    def _finish_epoch(self, epoch: int, records: Records) -> dict[str, float]:
        progress, validation = self.progress, {}
        metrics = {"train/loss": progress.epoch_loss / self.batches.steps_per_epoch}
        progress.epoch_loss = 0.0
        if (split := self.dataset.validation).size:
            outputs = self._outputs(self.state.variables, split)
            validation = self.task.metrics(outputs, split.targets)
            metrics |= {f"validation/{name}": value for name, value in validation.items()}
        merit = self.task.merit
        if not progress.validation or merit(validation) >= merit(progress.validation):
            self.chosen = _to_host(self.state.variables)
            progress.chosen_epoch, progress.validation = epoch, validation
        records.log(progress.step, epoch, metrics)
        return metrics

    def _say_epoch(self, epoch: int, metrics: dict[str, float]) -> None:
        epochs = self.config.train.epochs
        if (epochs - epoch) % math.ceil(epochs / EPOCH_LINES) == 0:
            console.say(f"Epoch {epoch}", console.scores(metrics))

    def _outputs(self, variables: Any, split: Split) -> np.ndarray:
        with self._timing("evaluate"):
            outputs = self.predict(variables, split)
        self._check(np.isfinite(outputs).all(), "The network's outputs are")
        return outputs

    def _check(self, finite: Any, subject: str) -> None:
        if not finite:
            raise DivergenceError(
                f"{subject} not finite at step {self.progress.step}, so training has stopped. "
                "Try a lower train.learning_rate."
            )

    @contextlib.contextmanager
    def _timing(self, activity: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds = self.progress.seconds
        seconds[activity] = seconds.get(activity, 0.0) + time.perf_counter() - start


def _to_host(arrays: Any) -> Any:
    """Fetched all at once, and copied, since a step is given the state's buffers to overwrite."""
    return jax.tree.map(np.array, jax.device_get(arrays))
