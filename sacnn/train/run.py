"""A trained network, opened from its run folder."""

import os
import re
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import scipy.special

from sacnn.config import Settings, update
from sacnn.data import Split
from sacnn.data.catalogue import existing, read_source
from sacnn.data.dataset import split_source
from sacnn.data.graphs import stack_graphs
from sacnn.data.scaling import check_scale
from sacnn.data.targets import to_numbers
from sacnn.errors import InputError
from sacnn.models import make_model
from sacnn.tasks import make_task
from sacnn.train.checkpoints import Checkpoints
from sacnn.train.evaluate import make_predictor
from sacnn.train.folder import RunFolder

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
        encoder, targets = self.info.encoder, self.info.targets
        on_graph = bool(encoder.default_graph or self.config.data.graph)
        if on_graph and self.pyramid is None and not encoder.own_graphs:
            raise InputError(f"{folder.path} has lost its graph.npz.")
        self.model = make_model(self.config.model, targets.shape, on_graph, targets.steps)
        if not folder.checkpoints.exists():
            raise InputError(f"{folder.path} has no checkpoints folder, which holds the weights.")
        with Checkpoints(folder.checkpoints, read_only=True) as checkpoints:
            if checkpoints.latest_step is None or not checkpoints.restore_progress().chosen_epoch:
                raise InputError(f"{folder.path} has no saved epoch yet. Train it further first.")
            self.variables: Any = jax.device_put(checkpoints.restore("chosen"))
        self._predict = make_predictor(
            self.model, self.info, self.pyramid, self.config.train.batch_size
        )

    def predict(self, inputs: Any) -> np.ndarray:
        """Each input's likeliest class by name, or its numbers: [inputs] if it has only one."""
        columns = self.predictions(inputs)
        values = [column for name, column in columns.items() if name.startswith("prediction")]
        return values[0] if len(values) == 1 else np.stack(values, axis=1)

    def predictions(self, inputs: Any) -> dict[str, np.ndarray]:
        """The columns of the table that `--mode=predict` writes, which has a row an input."""
        raw = self._raw(inputs)
        outputs = self._outputs(self._encoded(raw))
        names = np.arange(raw.size) + 1 if raw.names is None else raw.names
        if classes := self.info.class_names:
            probabilities = scipy.special.softmax(outputs.astype(np.float64), axis=-1).T
            return {
                "id": names,
                "prediction": _labels(classes)[outputs.argmax(-1)],
                **{f"probability_{c}": p for c, p in zip(classes, probabilities, strict=True)},
            }
        names, values = self.info.encoder.rows(names, self.info.targets.restore(outputs))
        later = {f"prediction_{n}": column for n, column in enumerate(values.T[1:], start=2)}
        return {"id": names, "prediction": values[:, 0], **later}

    def prepare(self, inputs: Any) -> tuple[jax.Array, Any]:
        """The arguments of `model.apply`, which gives logits or standardised numbers."""
        batch = self._encoded(self._raw(inputs)).batch(slice(None))
        return self.info.standardise(batch.inputs), batch.graphs or self.pyramid

    def evaluate(self, path: str | os.PathLike[str] | None = None) -> dict[str, float]:
        """Scores the run's own test split; or the labelled examples at `path`, which are laid out
        as the training data was. If they include a test split, only that is scored."""
        config, info = self.config.data, self.info
        source = read_source(config, None if path is None else existing("--input", os.fspath(path)))
        if source.digest() == info.sha256:
            *_, raw = split_source(source, info.class_names, config, self.config.seed)
        elif path is None:
            raise InputError(
                f"{config.path} is not the data that this run was trained on. Give that with "
                "--config.data.path, or score other data with --input."
            )
        else:
            name = next(name for name in ("test", "validation", "train") if name in source.splits)
            raw = info.encoder.conform(source.splits[name], source)
            raw = raw._replace(targets=to_numbers(raw.targets, info.class_names, "given"))
        split = self._encoded(raw)
        metrics = make_task(info.targets, self.config.train).metrics(
            self._outputs(split), split.targets
        )
        return {**metrics, "examples": split.size}

    def _raw(self, inputs: Any) -> Split:
        if isinstance(inputs, str | os.PathLike):
            return self.info.encoder.read(existing("--input", os.fspath(inputs)), self.config.data)
        return self.info.encoder.accept(inputs, self.config.data)

    def _encoded(self, raw: Split) -> Split:
        if not raw.size:
            raise InputError(
                f"The input holds no examples that a run on {self.info.name} can read."
            )
        split = self.info.encode(raw)
        if self.info.encoder.kind == "images":
            check_scale(split.inputs, self.info.mean, self.info.deviation, "These images")
        return stack_graphs(split, self.config.model)

    def _outputs(self, split: Split) -> np.ndarray:
        outputs = self._predict(self.variables, split)
        if not (finite := np.isfinite(outputs).reshape(split.size, -1).all(1)).all():
            raise InputError(f"Input {finite.argmin() + 1} is too large: the network overflows.")
        return outputs


def _labels(class_names: list[str]) -> np.ndarray:
    """Whole numbers if they are written as such, so that they compare with the user's own."""
    are_numbers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in class_names)
    return np.array(class_names).astype(int if are_numbers else str)


def load(workdir: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Run:
    """Opens a run folder, which may have been moved. Nothing in it is run or unpickled.

    Args:
      overrides: new values for `data.path` or `data.encoding`.
    """
    return Run(RunFolder(workdir), overrides or {})
