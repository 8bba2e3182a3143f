"""A trained network, opened from its run folder."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np

from sacnn.config import Settings, load_config, update
from sacnn.data import Split
from sacnn.data.catalogue import existing, read_source
from sacnn.data.clustering import all_examples
from sacnn.data.dataset import split_source
from sacnn.data.scaling import check_scale
from sacnn.data.targets import to_numbers
from sacnn.errors import InputError, UnknownNameError
from sacnn.models import Domain, make_model
from sacnn.tasks import make_task
from sacnn.train.checkpoints import chosen_variables
from sacnn.train.evaluate import make_predictor
from sacnn.train.folder import RunFolder
from sacnn.train.givens import Givens
from sacnn.train.placement import Placement
from sacnn.train.pyramids import stack_graphs

_CHANGEABLE = ("data.path", "data.encoding")


class Run:
    """A run's network, with the weights that were chosen on validation data.

    Raw inputs are a path, or a Python value of the run's kind: an array of images or signals, a
    list of texts or clips, a DataFrame, or a series' last steps.

    Attributes:
      config: the run's config.
      info: the fitted preprocessing, and the class names.
      model, variables: for `model.apply(variables, *run.prepare(inputs))`.
      pyramid: the graphs that all examples share; `None` on a grid, or if each has its own.
    """

    def __init__(self, folder: RunFolder, overrides: Settings) -> None:
        self.folder = folder
        self.config, self.info, self.pyramid = (
            folder.config(),
            folder.dataset_info(),
            folder.pyramid(),
        )
        if fixed := [key for key in overrides if key not in _CHANGEABLE]:
            raise InputError(
                f"A trained run keeps its {fixed[0]}. Only {' and '.join(_CHANGEABLE)} may change."
            )
        update(self.config, overrides)
        problem = self.info.problem(self.config.data)
        if problem.domain is Domain.SHARED_GRAPH and self.pyramid is None:
            raise InputError(f"{folder.path} has lost its graph.npz.")
        with _own_parts():
            self.model = make_model(self.config.model, problem)
        self.task = make_task(self.info, self.config.train)
        self.variables: Any = jax.device_put(chosen_variables(folder))
        placement = Placement.single()
        givens = placement.copy(Givens.of(self.info, self.pyramid))
        self._predict = make_predictor(
            self.model, self.info, givens, self.config.train.batch_size, placement
        )

    def predict(self, inputs: Any) -> np.ndarray:
        """Each input's likeliest class or cluster, or its numbers: [inputs] if it has only one."""
        columns = self.predictions(inputs)
        values = [column for name, column in columns.items() if name.startswith("prediction")]
        return values[0] if len(values) == 1 else np.stack(values, axis=1)

    def predictions(self, inputs: Any) -> dict[str, np.ndarray]:
        """The columns of the table that `--mode=predict` writes, which has a row an input."""
        raw = self._raw(inputs)
        return self.task.columns(raw.ids, self.outputs(self.encoded(raw)))

    def prepare(self, inputs: Any) -> tuple[jax.Array, Any]:
        """The arguments of `model.apply`, which gives logits or standardised numbers."""
        batch = self.encoded(self._raw(inputs)).batch(slice(None))
        return self.info.standardise(batch.inputs), batch.graphs or self.pyramid

    def encode(self, inputs: Any) -> np.ndarray:
        """Float32 [inputs, *info.shape], as an exported network takes them."""
        return np.asarray(self.encoded(self._raw(inputs)).batch(slice(None)).inputs, np.float32)

    def evaluate(self, path: str | os.PathLike[str] | None = None) -> dict[str, float]:
        """Scores the run's own test split; or the labelled examples at `path`, which are laid out
        as the training data was. If they include a test split, only that is scored."""
        split = self.encoded(self.labelled(path))
        return {**self.score(split), "examples": split.size}

    def labelled(self, path: str | os.PathLike[str] | None = None) -> Split:
        """The raw examples that `evaluate` scores, with their targets as numbers."""
        config, info = self.config.data, self.info
        given = None if path is None else existing("--input", os.fspath(path))
        with _own_parts():
            source = read_source(config, self.config.seed, given)
        is_own = source.digest() == info.sha256
        if path is None and not is_own:
            raise InputError(
                f"{config.path or config.name} is not the data that this run was trained on. Give "
                "that with --config.data.path, or score other data with --input."
            )
        if info.targets.clustering:
            raw, _ = all_examples(source)
        elif is_own:
            *_, raw = split_source(source, info.class_names, config, self.config.seed)
        else:
            name = next(name for name in ("test", "validation", "train") if name in source.splits)
            raw = info.encoder.conform(source.splits[name], source)
            raw = raw._replace(targets=to_numbers(raw.targets, info.class_names, "given"))
        return raw

    def score(self, split: Split) -> dict[str, float]:
        """The metrics of encoded examples, whose own graphs, if any, have been stacked."""
        return self.task.metrics(self.outputs(split), split.targets)

    def _raw(self, inputs: Any) -> Split:
        if isinstance(inputs, str | os.PathLike):
            return self.info.encoder.read(existing("--input", os.fspath(inputs)), self.config.data)
        return self.info.encoder.accept(inputs, self.config.data)

    def encoded(self, raw: Split) -> Split:
        """Raw examples as `score` and `outputs` take them."""
        if not raw.size:
            raise InputError(
                f"The input holds no examples that a run on {self.info.name} can read."
            )
        split = self.info.encode(raw)
        if self.info.encoder.kind == "images":
            check_scale(split.inputs, self.info.mean, self.info.deviation, "These images")
        return stack_graphs(split, self.model)

    def outputs(self, split: Split) -> np.ndarray:
        """Logits or standardised numbers."""
        outputs = self._predict(self.variables, split)
        if not (finite := np.isfinite(outputs).reshape(split.size, -1).all(1)).all():
            raise InputError(f"Input {finite.argmin() + 1} is too large: the network overflows.")
        return outputs


@contextlib.contextmanager
def _own_parts() -> Iterator[None]:
    try:
        yield
    except UnknownNameError as error:
        raise InputError(
            f"{error} If a config file added that, give the file again: --config=FILE, or "
            "sacnn.load(workdir, config=FILE)."
        ) from None


def load(
    workdir: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Run:
    """Opens a run folder, which may have been moved. Nothing in it is run or unpickled.

    Args:
      overrides: new values for `data.path` or `data.encoding`.
      config: the config file that registered any parts of your own. It is run for those alone,
        and the settings are the folder's.
    """
    if config:
        load_config(os.fspath(config))
    return Run(RunFolder(workdir), overrides or {})
