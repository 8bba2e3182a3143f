"""The one training loop."""

import contextlib
import dataclasses
import importlib.metadata
import math
import os
import platform
import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from sacnn.data import Dataset, Split, load_dataset
from sacnn.data.augment import check_augmentation
from sacnn.data.graphs import make_pyramid, stack_graphs
from sacnn.errors import DivergenceError
from sacnn.graph.graclus import Pyramid
from sacnn.models import check_options, make_model
from sacnn.tasks import make_task
from sacnn.train import console
from sacnn.train.batches import Batches
from sacnn.train.checkpoints import Checkpoints, Progress
from sacnn.train.evaluate import make_predictor
from sacnn.train.folder import FORMAT, RunFolder
from sacnn.train.logs import MetricsLog
from sacnn.train.sizing import settle
from sacnn.train.step import State, make_optimiser, make_step

CHECKPOINT_SECONDS = 30.0
EPOCH_LINES = 30


def train(config: ConfigDict, workdir: str | os.PathLike[str]) -> dict[str, Any]:
    """Trains and tests, or carries on with the run in `workdir`. Returns its summary."""
    folder = RunFolder(workdir)
    # Whatever is wrong with the options is found before the data is downloaded or read.
    check_options(config.model)
    make_optimiser(config.train, steps=1)
    folder.check_config(config)

    dataset = load_dataset(config.data, config.seed)
    config = settle(config, dataset)
    check_augmentation(config.augment, dataset.info)
    folder.check_data(dataset.info)
    folder.check_config(config)
    # A graph built on another machine could differ in a tie, so a resumed run keeps its own.
    trainer = Trainer(config, dataset, folder.pyramid())
    with folder.claim(config, dataset.info, trainer.pyramid):
        console.introduce(dataset, config.data.path, trainer.model, trainer.parameters, folder.path)
        if not folder.has("summary.json"):
            with Checkpoints(folder.checkpoints) as checkpoints:
                trainer.start(checkpoints)
                with MetricsLog(folder, trainer.progress.step) as log:
                    trainer.fit(checkpoints, log)
            trainer.conclude(folder)
    summary = folder.read("summary.json")
    console.conclude(summary, trainer.task.warning(summary["test"]), folder.path)
    return summary


class Trainer:
    """A model, a task and their data, and the state of training the one on the others."""

    state: State
    chosen: Any
    """The variables to test and to keep, on the host."""

    def __init__(
        self, config: ConfigDict, dataset: Dataset, pyramid: Pyramid | None = None
    ) -> None:
        """Builds the shared graphs, if there are any and `pyramid` does not give them."""
        self.model = make_model(config.model, dataset.info.problem(config.data))
        if pyramid is None and dataset.graph.adjacency is not None:
            pyramid = make_pyramid(dataset.graph, self.model)
        splits: Any = {
            name: stack_graphs(getattr(dataset, name), self.model)
            for name in ("train", "validation", "test")
        }
        dataset = dataclasses.replace(dataset, **splits)
        self.config, self.dataset, self.pyramid = config, dataset, pyramid
        self.task = make_task(dataset.info, config.train)
        self.init_key, order_key, self.step_key = jax.random.split(jax.random.key(config.seed), 3)
        self.batches = Batches(dataset.train, config.train.batch_size, order_key)
        self.steps = config.train.epochs * self.batches.steps_per_epoch
        self.optimiser = make_optimiser(config.train, self.steps)
        self.predict = make_predictor(self.model, dataset.info, pyramid, self.batches.size)
        self.progress = Progress()
        example = dataset.train.batch(slice(self.batches.size))
        self._init_arguments = self.init_key, example.inputs, example.graphs or pyramid
        self._initialise = jax.jit(self._initial_state)
        self.shapes = self._initialise.eval_shape(*self._init_arguments)
        self.parameters = sum(p.size for p in jax.tree.leaves(self.shapes.variables["params"]))

    def start(self, checkpoints: Checkpoints) -> None:
        """Takes up the latest checkpoint, or initialises."""
        if checkpoints.latest_step is None:
            with self._timing("compile"):
                self.state = self._initialise(*self._init_arguments)
                self.chosen = jax.tree.map(np.array, self.state.variables)
        else:
            self.state = jax.device_put(checkpoints.restore("state", self.shapes))
            self.chosen = checkpoints.restore("chosen", self.shapes.variables)
            self.progress = checkpoints.restore_progress()
            console.say("Resuming", f"from step {self.progress.step:,} of {self.steps:,}")

    def fit(self, checkpoints: Checkpoints, log: MetricsLog) -> None:
        """Takes the remaining steps, pausing at the end of each epoch and to save."""
        progress, per_epoch = self.progress, self.batches.steps_per_epoch
        compiled = self.compile_step()
        with console.ProgressBar(progress.step, self.steps) as bar:
            save_at = time.monotonic() + CHECKPOINT_SECONDS
            while progress.step < self.steps:
                epoch = progress.step // per_epoch + 1
                with self._timing("train"):
                    for loss in self.take_steps(compiled, epoch * per_epoch, save_at):
                        progress.step += 1
                        progress.epoch_loss += loss
                        self._check(math.isfinite(loss), "The loss is")
                        bar.advance(loss)
                finite = (np.isfinite(a).all() for a in jax.device_get(jax.tree.leaves(self.state)))
                self._check(all(finite), "The weights are")
                if progress.step == epoch * per_epoch:
                    self._finish_epoch(epoch, log)
                if progress.step == self.steps or time.monotonic() >= save_at:
                    checkpoints.save(self.state, self.chosen, progress)
                    save_at = time.monotonic() + CHECKPOINT_SECONDS

    def conclude(self, folder: RunFolder) -> None:
        """Runs the chosen weights on the test split, whose targets nothing else looks at."""
        test = self.dataset.test
        outputs = self._outputs(self.chosen, test)
        for name, content in self.task.files(test, outputs):
            folder.write_bytes(name, content)
        folder.write("summary.json", self._summary(self.task.metrics(outputs, test.targets)))

    def _summary(self, test: dict[str, float]) -> dict[str, Any]:
        dataset, device = self.dataset, jax.local_devices()[0]
        libraries = ("jax", "flax", "optax", "orbax-checkpoint", "numpy")
        return {
            "format": FORMAT,
            "test": test,
            "validation": self.progress.validation,
            "chosen_epoch": self.progress.chosen_epoch,
            "parameters": self.parameters,
            "examples": {
                "train": dataset.train.size,
                "validation": dataset.validation.size,
                "test": dataset.test.size,
            },
            "seconds": {name: round(value, 3) for name, value in self.progress.seconds.items()},
            "data": {"name": dataset.info.name, "sha256": dataset.info.sha256},
            "environment": {
                "python": platform.python_version(),
                **{name: importlib.metadata.version(name) for name in libraries},
                "device": device.device_kind,
                "cores": os.cpu_count(),
            },
        }

    def compile_step(self) -> Any:
        with self._timing("compile"):
            info, augmentation = self.dataset.info, self.config.augment
            step = make_step(self.model, self.task, self.optimiser, info, augmentation, self.steps)
            arguments = self.state, self.batches[0], self.pyramid, self.step_key, 0
            return jax.jit(step, donate_argnums=0).lower(*arguments).compile()

    def take_steps(self, step: Any, end: int, deadline: float = math.inf) -> Iterator[float]:
        """Yields each loss one step late, so that the device never waits for the host."""
        pending = None
        for number in range(self.progress.step, end):
            self.state, loss = step(
                self.state, self.batches[number], self.pyramid, self.step_key, number
            )
            if pending is not None:
                yield float(pending)
            pending = loss
            if time.monotonic() >= deadline:
                break
        yield float(loss)

    def _initial_state(self, key: jax.Array, inputs: jax.Array, pyramid: Pyramid | None) -> State:
        variables = self.model.init(key, self.dataset.info.standardise(inputs), pyramid)
        return State(variables, self.optimiser.init(variables["params"]))

    def _finish_epoch(self, epoch: int, log: MetricsLog) -> None:
        progress, validation = self.progress, {}
        metrics = {"train/loss": progress.epoch_loss / self.batches.steps_per_epoch}
        progress.epoch_loss = 0.0
        if (split := self.dataset.validation).size:
            outputs = self._outputs(self.state.variables, split)
            validation = self.task.metrics(outputs, split.targets)
            metrics |= {f"validation/{name}": value for name, value in validation.items()}
        merit = self.task.merit
        if not progress.validation or merit(validation) >= merit(progress.validation):
            # A copy, since the next step is given the state's buffers to overwrite.
            self.chosen = jax.tree.map(np.array, self.state.variables)
            progress.chosen_epoch, progress.validation = epoch, validation
        log.write(progress.step, epoch, metrics)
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
