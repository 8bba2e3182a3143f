"""What is to be predicted: classes or numbers, and the way between the user's and the network's."""

import contextlib
import dataclasses
from typing import Any

import numpy as np

from sacnn.data.examples import Source, objects
from sacnn.data.formats.labels import finder, natural_order
from sacnn.data.formats.tables import to_float
from sacnn.data.scaling import moments, unit
from sacnn.errors import InputError, choose

# Up to this many different whole numbers are taken for classes.
MAX_NUMBERED_CLASSES = 20


@dataclasses.dataclass(frozen=True)
class Targets:
    """A network's outputs: a logit for each class or cluster, or standardised numbers.

    Attributes:
      shape: of one example's outputs.
      class_names: empty in regression. In clustering, those of any labels to score by.
      mean, deviation: of each output, over the training examples; `None` in classification.
      steps: for a series, how many steps the last axis spans; the channels vary fastest.
      clustering: whether the outputs are clusters.
    """

    shape: list[int]
    class_names: list[str]
    mean: Any = None
    deviation: Any = None
    steps: int = 0
    clustering: bool = False

    @classmethod
    def of_classes(cls, names: list[str]) -> Targets:
        return cls([len(names)], names)

    @classmethod
    def of_numbers(cls, train: np.ndarray, steps: int) -> Targets:
        mean, deviation = moments(train, train.ndim - 1)
        if not deviation.any():
            raise InputError("The target is the same in every training example.")
        return cls(list(mean.shape), [], mean.tolist(), deviation.tolist(), steps)

    def standardise(self, values: np.ndarray | None) -> np.ndarray | None:
        if self.class_names or self.clustering or values is None:
            return values
        if list(values.shape[1:]) != self.shape:
            raise InputError(f"Each target must have shape {self.shape}; got {values.shape[1:]}.")
        return ((values - self.mean) / unit(self.deviation)).astype(np.float32)

    def restore(self, outputs: np.ndarray) -> np.ndarray:
        """Standardised numbers in the user's units."""
        return outputs.astype(np.float64) * unit(self.deviation) + self.mean

    def describe(self) -> str:
        if self.clustering:
            classes = len(self.class_names)
            labels = f"{classes} classes serve only to score it" if classes else "no labels"
            return f"DAC clustering into {self.shape[0]} clusters; {labels}"
        if not self.class_names:
            size = "×".join(map(str, self.shape))
            return "regression of one value" if size == "1" else f"regression of {size} values"
        names = self.class_names
        listed = ", ".join(names if len(names) <= 6 else [*names[:5], "..."])
        return f"classification into {len(names)} classes ({listed})"


def find_classes(source: Source, task: str) -> list[str]:
    """The names of the classes, in order; none if the task is, or seems to be, regression."""
    raw = source.splits["train"].targets
    classify = choose("data.task", task or "auto", _TASKS)
    if source.steps or raw.ndim > 1:
        if classify:
            raise InputError("Classification needs one label an example, and these have several.")
        return []
    if classify is False:
        return []
    names = list(source.class_names)
    if not names:
        # As objects, since an array of text pads every label to the length of the longest.
        labels = objects([*map(str, raw)]) if raw.dtype == object else raw
        values, counts = np.unique(labels, return_counts=True)
        if classify is None and _look_like_measurements(values, counts):
            return []
        if len(values) > max(len(raw) / 2, MAX_NUMBERED_CLASSES):
            raise InputError(
                f"The target has {len(values):,} different labels in {len(raw):,} examples, such "
                f"as {_text(values[0])[:60]!r}, which is too many to learn. Is data.target right?"
            )
        names = sorted(map(_text, values.tolist()), key=natural_order)
    if len(set(raw.tolist())) < 2:
        raise InputError("Training needs examples of at least two classes.")
    return names


# Whether the targets are classes.
_TASKS = {"auto": None, "classification": True, "regression": False, "clustering": True}


def _look_like_measurements(values: np.ndarray, counts: np.ndarray) -> bool:
    try:
        numbers = np.sort(_floats(values))
    except ValueError:
        return False
    if len(numbers) <= 2:
        return False
    if (numbers != np.round(numbers)).any() or counts.sum() < 2 * len(numbers):
        return True
    # Many classes are numbered without a gap and are of like size; counts and ages are not.
    numbered = numbers[0] in (0, 1) and numbers[-1] - numbers[0] == len(numbers) - 1
    return len(numbers) > MAX_NUMBERED_CLASSES and not (
        numbered and counts.max() <= 3 * counts.min()
    )


def to_numbers(raw: np.ndarray, class_names: list[str], split: str) -> np.ndarray:
    """Raw targets as class numbers [examples], or without classes as values [examples, ...]."""
    if not class_names:
        try:
            values = raw if raw.dtype.kind == "f" else _floats(raw)
        except ValueError as error:
            raise InputError(f"Regression needs numbers for targets, but {error}.") from None
        return values[:, None] if values.ndim == 1 else values
    if raw.ndim != 1:
        raise InputError(f"The {split} split must have one label an example; got {raw.shape}.")
    find = finder(class_names)  # A later file may write a class as 1.0 or as CAT.
    found = {}
    for label in dict.fromkeys(raw.tolist()):
        text = _text(label)
        if (number := find(text)) is None:
            raise InputError(
                f"The {split} split has the label {text!r}, which is not a training class."
            )
        found[label] = number
    return np.fromiter(map(found.get, raw.tolist()), np.int32, len(raw))


def _floats(raw: np.ndarray) -> np.ndarray:
    return np.vectorize(to_float, [float])(raw) if raw.dtype == object else raw.astype(np.float64)


def _text(label: Any) -> str:
    with contextlib.suppress(TypeError):
        if not isinstance(label, bool | np.bool_) and label == round(label):
            return str(round(label))
    return str(label)
